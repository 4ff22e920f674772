#include "table/plan.h"

#include <string.h>

#include "util/hash.h"

// Costs are on the scale of SQLite's own, where an unanalysed table has a million rows, takes 3e6
// to read, and 1.4e8 to give an automatic index. They rank plans, and predict no time.
//
// Reading all rows. Far above a lookup, so that it is never done for each row of another table.
#define SCAN_COST 1e6
// Enough that SQLite indexes a stored table, and does not read it again for each of these rows.
#define SCAN_ROWS 100000
// A million lookups cost more than SCAN_COST with a real index on the stored side, and less than
// an automatic index: so the first is used where there is one, and the second is never built.
#define LOOKUP_COST 30
// The same reason as SCAN_ROWS: 100 readings of a stored table cost more than indexing it.
#define LOOKUP_ROWS 100
// A plan that leaves an equality unused reads more rows than one that uses them all.
#define UNUSED_FACTOR 8
// The same for a bound on a time, from each side. Bounds from both then outweigh an index on the
// partner's device or stream, which would leave the join quadratic.
#define UNBOUNDED_FACTOR 100
// A streamed table must be stored to be looked up, so its partner is preferred for that.
#define STORING_FACTOR 100
// A plan that can only fail. Unlike SQLITE_CONSTRAINT's "no query solution", it can say why.
#define FAILURE_COST 1e60

// From this operator on, a constraint is a LIMIT, an OFFSET or a function.
enum { FIRST_OTHER_OPERATOR = 73 };

// sqlite3_vtab_in knows of no later ones.
enum { CONSTRAINTS_WITH_ORIGIN = 32 };

static bool host_tells_origin(void) {
  return SQLITE_VERSION_NUMBER >= 3038000 && sqlite3_libversion_number() >= 3038000;
}

static ks_origin origin_of(sqlite3_index_info *info, int constraint) {
  if (!host_tells_origin() || constraint >= CONSTRAINTS_WITH_ORIGIN) return KS_FROM_ANYWHERE;
#if SQLITE_VERSION_NUMBER >= 3038000
  sqlite3_value *literal;
  if (sqlite3_vtab_in(info, constraint, -1)) return KS_FROM_LIST;
  if (sqlite3_vtab_rhs_value(info, constraint, &literal) != SQLITE_NOTFOUND) return KS_FROM_LITERAL;
#endif
  return KS_FROM_EXPRESSION;
}

// -1 for a user's own.
static int collation_of(sqlite3_index_info *info, int constraint) {
  const char *name = sqlite3_vtab_collation(info, constraint);
  if (!name || ks_equal_nocase(name, KS_ARGUMENT_COLLATION)) return KS_BINARY;
  return ks_list_find(KS_COLLATIONS, (ks_slice){name, strlen(name)});
}

// False for a constraint that is of no use. `gives` says that it could.
static bool read_equality(const ks_layout *layout, sqlite3_index_info *info, int constraint,
                          ks_equality *equality) {
  int operation = info->aConstraint[constraint].op, field = info->aConstraint[constraint].iColumn;
  KS_TRY(operation == SQLITE_INDEX_CONSTRAINT_EQ || operation == SQLITE_INDEX_CONSTRAINT_IS);
  int collation = collation_of(info, constraint);
  KS_TRY(field >= 0 && collation >= 0);
  *equality = (ks_equality){.field = (uint8_t)field,
                            .origin = (uint8_t)origin_of(info, constraint),
                            .collation = (uint8_t)collation,
                            .gives = layout->fields[field].argument && collation == KS_BINARY,
                            .matches_null = operation == SQLITE_INDEX_CONSTRAINT_IS};
  if (equality->gives) return true;
  // Looking up one value of a list after another would lose the rows' order. A file's name is worth
  // that, as it has to be checked.
  return layout->fields[field].column != KS_NONE && constraint < CONSTRAINTS_WITH_ORIGIN &&
         (equality->origin != KS_FROM_LIST || field == layout->file);
}

// False for a constraint that is no inequality on a time column.
static bool read_bound(const ks_layout *layout, const struct sqlite3_index_constraint *constraint,
                       ks_bound *bound) {
  int operation = constraint->op, time = ks_layout_time(layout, constraint->iColumn);
  *bound = (ks_bound){
      (uint8_t)time,
      operation == SQLITE_INDEX_CONSTRAINT_GT || operation == SQLITE_INDEX_CONSTRAINT_GE,
      operation == SQLITE_INDEX_CONSTRAINT_LT || operation == SQLITE_INDEX_CONSTRAINT_LE};
  return time != KS_NONE && (bound->from_below || bound->from_above);
}

typedef struct {
  ks_offer offer;
  ks_fields tested;  // in any constraint
  ks_fields given;
  ks_fields joined;    // looked up by a value that may change with another table's row
  ks_fields unusable;  // equated with a value that this order of tables does not have yet
  bool unusable_below, unusable_above;  // likewise a bound on a time
} survey;

static void survey_constraints(const ks_layout *layout, sqlite3_index_info *info, survey *found) {
  // All bits are set where SQLite does not know.
  found->offer.used = info->colUsed >> KS_MAX_FIELDS ? 0 : info->colUsed;
  for (int i = 0; i < info->nConstraint; i++) {
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
    if (constraint->op >= FIRST_OTHER_OPERATOR) continue;
    int64_t words[] = {(int64_t)(found->offer.shape >> 1), constraint->iColumn + 2, constraint->op};
    found->offer.shape = ks_hash_words(words, KS_COUNT(words));
    if (constraint->iColumn >= 0) found->tested |= ks_field_bit(constraint->iColumn);
    ks_bound bound;
    if (!constraint->usable && read_bound(layout, constraint, &bound)) {
      found->unusable_below |= bound.from_below;
      found->unusable_above |= bound.from_above;
    }
    ks_equality equality;
    if (!read_equality(layout, info, i, &equality)) continue;
    ks_fields field = ks_field_bit(equality.field);
    if (equality.gives || equality.origin != KS_FROM_LITERAL) found->offer.equated |= field;
    if (!constraint->usable) found->unusable |= field;
  }
  found->offer.repeats = found->unusable || found->unusable_below || found->unusable_above;
}

static void take_equalities(const ks_layout *layout, sqlite3_index_info *info, ks_origin origin,
                            survey *found, ks_plan *plan) {
  for (int i = 0; i < info->nConstraint && plan->count < KS_MAX_EQUALITIES; i++) {
    ks_equality equality;
    if (!info->aConstraint[i].usable || !read_equality(layout, info, i, &equality) ||
        equality.origin != origin) {
      continue;
    }
    ks_fields field = ks_field_bit(equality.field);
    if (found->given & field) {
      if (origin == KS_FROM_LIST) continue;
      equality.gives = false;
    }
    if (equality.gives) found->given |= field;
    bool finds_rows = field & (layout->parts | ~layout->arguments);
    if (finds_rows && origin != KS_FROM_LITERAL && origin != KS_FROM_LIST) found->joined |= field;
    found->unusable &= ~field;
    plan->equalities[plan->count++] = equality;
    info->aConstraintUsage[i].argvIndex = plan->count;
    // A file may be given by its base name, which SQLite's check would not find equal.
    info->aConstraintUsage[i].omit =
        equality.gives && (!finds_rows || equality.field == layout->file);
  }
}

static void take_bounds(const ks_layout *layout, sqlite3_index_info *info, ks_plan *plan) {
  for (int i = 0; i < info->nConstraint && plan->bound_count < KS_MAX_BOUNDS; i++) {
    ks_bound bound;
    if (!info->aConstraint[i].usable || !read_bound(layout, &info->aConstraint[i], &bound))
      continue;
    plan->bounds[plan->bound_count++] = bound;
    info->aConstraintUsage[i].argvIndex = plan->count + plan->bound_count;
  }
}

// Before 3.38, `name IN (...)` looks like an inner join: both are offered as usable, and then as
// not. A statement's first table is then made to prefer the scan, which keeps the order of its rows
// under IN and puts it in the outer loop of a join. Lookups serve the tables after it, outer joins
// and correlated subqueries.
static bool prefers_scan(ks_planner *planner, const survey *found) {
  if (host_tells_origin()) return false;
  if (!found->offer.repeats) planner->follows_join = planner->connection->join_planned;
  if (found->unusable & ~planner->layout->arguments) planner->connection->join_planned = true;
  return !planner->follows_join;
}

static void estimate(ks_planner *planner, const survey *found, ks_arm arm, const ks_plan *plan,
                     sqlite3_index_info *info) {
  const ks_layout *layout = planner->layout;
  bool splits = found->given & ks_field_bit(layout->split_by);
  ks_fields unanswerable = plan->missing & ~(splits ? layout->parts : 0);
  bool scan_first = prefers_scan(planner, found);
  double cost = SCAN_COST, rows = SCAN_ROWS;
  // Arms stay at the price of a scan: one after another, they would lose the rows' order.
  if (found->joined && !scan_first && !arm.own) {
    cost = layout->table->streams ? LOOKUP_COST * STORING_FACTOR : LOOKUP_COST;
    rows = found->unusable ? LOOKUP_ROWS * UNUSED_FACTOR : LOOKUP_ROWS;
  }
  if (found->unusable) cost *= UNUSED_FACTOR;
  if (scan_first && found->joined && !found->unusable) cost *= 2;
  if (scan_first && found->unusable &&
      !(found->unusable & (layout->arguments | ks_field_bit(layout->file)))) {
    cost = SCAN_COST;
  }
  // A bound lowers no price, since a constant one may leave every row, and cheap arms of an OR
  // would lose the rows' order. An order of tables that cannot use one costs more instead.
  double unbounded = (found->unusable_below ? UNBOUNDED_FACTOR : 1) *
                     (found->unusable_above ? UNBOUNDED_FACTOR : 1);
  // Where a lookup has the price of a scan, this rises with it.
  if (scan_first && found->unusable_below && found->unusable_above)
    unbounded *= 2 * SCAN_COST / (LOOKUP_COST * STORING_FACTOR);
  cost *= unbounded;
  rows *= unbounded;
  // An arm is priced before the arms after it have shown which arguments it may lack.
  if (arm.has_argument) unanswerable &= found->unusable;
  info->estimatedCost = unanswerable ? FAILURE_COST : cost;
  info->estimatedRows = (sqlite3_int64)rows;
}

// In a subquery, `step_number = step` means the outer table's step, but would compare this table's
// column with itself. SQLite does not show that term. Where `step` is tested or grouped by, it is
// taken for an alias of step_number.
static bool confuses_steps(const ks_layout *layout, const survey *found,
                           const sqlite3_index_info *info) {
  KS_TRY(layout->twins && (found->offer.used & layout->twins) == layout->twins);
  int step = ks_layout_find(layout, "step");
  for (int i = 0; i < info->nOrderBy; i++) KS_TRY(info->aOrderBy[i].iColumn != step);
  return !(found->tested & ks_field_bit(step));
}

// Two letters for each byte.
static char *write_plan(const ks_plan *plan) {
  size_t size = offsetof(ks_plan, equalities) + plan->count * sizeof *plan->equalities;
  char *text = sqlite3_malloc64(2 * size + 1), *next = text;
  if (!text) return NULL;
  for (const uint8_t *byte = (const uint8_t *)plan; size--; byte++) {
    *next++ = (char)('a' + *byte / 16);
    *next++ = (char)('a' + *byte % 16);
  }
  *next = '\0';
  return text;
}

void ks_plan_read(const char *text, ks_plan *plan) {
  for (uint8_t *byte = (uint8_t *)plan; *text; text += 2)
    *byte++ = (uint8_t)((text[0] - 'a') * 16 + text[1] - 'a');
}

int ks_plan_choose(ks_planner *planner, sqlite3_index_info *info) {
  const ks_layout *layout = planner->layout;
  survey found = {0};
  ks_plan plan = {.wanted = info->colUsed};
  survey_constraints(layout, info, &found);
  for (ks_origin origin = KS_FROM_LITERAL; origin <= KS_FROM_EXPRESSION; origin++)
    take_equalities(layout, info, origin, &found, &plan);
  take_bounds(layout, info, &plan);
  ks_arm arm = ks_references_note(&planner->references, layout, found.offer);
  plan.is_arm = arm.has_argument;
  plan.confuses_steps = confuses_steps(layout, &found, info);
  // Waiting until it is read is not enough, since another condition can settle every row first.
  plan.missing = (found.offer.used | found.tested) & layout->arguments & ~found.given;
  plan.missing &= found.tested | ~arm.excused;
  estimate(planner, &found, arm, &plan, info);
  info->idxNum = planner->round;
  info->idxStr = write_plan(&plan);
  info->needToFreeIdxStr = 1;
  return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

void ks_planner_end_round(ks_planner *planner) {
  if (planner->references.count) planner->round = (planner->round + 1) % INT32_MAX;
  planner->references.count = 0;
  planner->follows_join = planner->connection->join_planned = false;
}
