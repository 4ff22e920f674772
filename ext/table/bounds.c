#include "table/bounds.h"

// The tree then takes 2 to 4 bytes a row, and a leaf's rows are tested in the time of making one.
enum { LEAF_ROWS = 32 };

// Node 1 is the root, and node n has the children 2n and 2n + 1.
struct ks_time_tree {
  size_t leaves;
  ks_time_box nodes[];
};

static const ks_interval all_time = {INT64_MIN, INT64_MAX}, no_time = {INT64_MAX, INT64_MIN};

void ks_bounds_clear(ks_bounds *bounds) {
  *bounds = (ks_bounds){.box = {{all_time, all_time}}};
}

// Rounding either way serves both sides, since times are whole and the ends are included.
static int64_t whole(double number) {
  return number >= 0x1p63 ? INT64_MAX : number <= -0x1p63 ? INT64_MIN : (int64_t)number;
}

void ks_bounds_narrow(ks_bounds *bounds, ks_bound bound, sqlite3_value *value) {
  ks_interval *allowed = &bounds->box.of[bound.time];
  int type = sqlite3_value_numeric_type(value);
  if (type == SQLITE_TEXT || type == SQLITE_BLOB) return;
  bounds->apply = true;
  if (type == SQLITE_NULL) {
    *allowed = no_time;
    return;
  }
  int64_t time =
      type == SQLITE_INTEGER ? sqlite3_value_int64(value) : whole(sqlite3_value_double(value));
  if (bound.from_below) allowed->start = KS_MAX(allowed->start, time);
  if (bound.from_above) allowed->end = KS_MIN(allowed->end, time);
}

static int64_t stored_time(const ks_result *result, size_t row, int time) {
  int field = result->layout->times[time];
  const ks_cell *cells = result->cells.items + row * (size_t)result->width;
  const ks_cell *cell = field == KS_NONE ? NULL : ks_result_cell(result, cells, field);
  return cell ? cell->integer : 0;
}

static ks_time_box box_of(const ks_result *result, size_t row) {
  ks_interval times = result->make_row
                          ? result->times_of(result->maker_state, row)
                          : (ks_interval){stored_time(result, row, 0), stored_time(result, row, 1)};
  return (ks_time_box){{{times.start, times.start}, {times.end, times.end}}};
}

static bool meet(const ks_time_box *a, const ks_time_box *b) {
  for (int i = 0; i < KS_MAX_TIMES; i++) {
    ks_interval shared = ks_clip(a->of[i], b->of[i]);
    KS_TRY(shared.start <= shared.end);
  }
  return true;
}

static void widen(ks_time_box *box, ks_time_box other) {
  for (int i = 0; i < KS_MAX_TIMES; i++) {
    box->of[i].start = KS_MIN(box->of[i].start, other.of[i].start);
    box->of[i].end = KS_MAX(box->of[i].end, other.of[i].end);
  }
}

static bool make_tree(ks_result *result) {
  size_t leaves = 1;
  while (leaves * LEAF_ROWS < result->row_count) leaves *= 2;
  size_t size = sizeof *result->time_tree + 2 * leaves * sizeof(ks_time_box);
  struct ks_time_tree *tree = ks_alloc(&result->sql.job, 1, size);
  KS_TRY(tree);
  tree->leaves = leaves;
  for (size_t node = 1; node < 2 * leaves; node++)
    tree->nodes[node] = (ks_time_box){{no_time, no_time}};
  for (size_t row = 0; row < result->row_count; row++) {
    widen(&tree->nodes[leaves + row / LEAF_ROWS], box_of(result, row));
    KS_TRY(ks_result_poll_step(result, row));
  }
  for (size_t node = 2 * leaves - 1; node > 1; node--)
    widen(&tree->nodes[node / 2], tree->nodes[node]);
  result->byte_count += size;
  result->time_tree = tree;
  return true;
}

bool ks_bounds_prepare(ks_bounds *bounds, ks_result *result, bool repeated) {
  bool untimed = result->make_row && !result->times_of;
  // Storing streamed rows does not pay for one reading.
  if (untimed && !repeated) bounds->apply = false;
  if (!bounds->apply || !repeated) return true;
  if (untimed) KS_TRY(ks_result_store(result));
  KS_TRY(result->time_tree || make_tree(result));
  bounds->tree = result->time_tree;
  return true;
}

// The first from `leaf` on that meets the box, or the count of leaves.
static size_t find_leaf(const struct ks_time_tree *tree, const ks_time_box *box, size_t leaf) {
  for (size_t node = tree->leaves + leaf;;) {
    if (meet(&tree->nodes[node], box)) {
      if (node >= tree->leaves) return node - tree->leaves;
      node *= 2;
    } else {
      while (node % 2) node /= 2;
      if (!node++) return tree->leaves;
    }
  }
}

size_t ks_bounds_skip(const ks_bounds *bounds, const ks_result *result, size_t row) {
  // A long stretch is passed over in pieces, between which the caller may be interrupted.
  for (size_t end = KS_MIN(row - row % LEAF_ROWS + LEAF_ROWS, result->row_count); row < end;
       row++) {
    if (bounds->tree && row % LEAF_ROWS == 0) {
      size_t next = find_leaf(bounds->tree, &bounds->box, row / LEAF_ROWS) * LEAF_ROWS;
      if (next > row) return KS_MIN(next, result->row_count);
    }
    ks_time_box own = box_of(result, row);
    if (meet(&own, &bounds->box)) break;
  }
  return row;
}
