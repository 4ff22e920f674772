#include "model/steps/kinds.h"

#include "names/range_name.h"

// Two turns are of two kinds if one spends this much of its time in kernels that the other lacks,
// and is so much longer or shorter. Other kernels that take as long are the same work, tuned anew.
static const double least_own_work = 0.25, least_work_ratio = 1.5;

enum { TURN_BAG, FIRST_GROUP_BAG, MOST_GROUPS = KS_BAG_COUNT - 2, UNNAMED = KS_MOST_KINDS };

// Turns that are alike, known by the first of them.
typedef struct {
  const ks_bag *bag;
  size_t count, first, last;
  uint8_t kind;
} group;

typedef struct {
  ks_process_steps *steps;
  ks_job *job;
  const ks_turns *loop;
  ks_reader *reader;
  group groups[MOST_GROUPS];
  size_t group_count;
} sorter;

// "" is for a kind with no name. Past the most, kinds are pooled with the first.
static uint8_t number_kind(const sorter *sort, const char *name) {
  ks_process_steps *steps = sort->steps;
  size_t kind = 0;
  while (kind < steps->kind_count &&
         strcmp(name, steps->kinds[kind] ? steps->kinds[kind] : "") != 0)
    kind++;
  if (kind == steps->kind_count && kind < KS_MOST_KINDS)
    steps->kinds[steps->kind_count++] = *name ? ks_format(sort->job, "%s", name) : NULL;
  return (uint8_t)(kind % KS_MOST_KINDS);
}

// A range names the step that it begins in, if it is a server's marker or holds most of that step.
// A range of warm-up that holds the first launch makes warm-up of the steps within it.
static bool read_names(const sorter *sort, const ks_markers *markers) {
  const ks_launch_order *order = sort->reader->order;
  const ks_ranges *all = &order->model->host.ranges;
  const uint32_t *cuts = sort->loop->cuts.items;
  ks_process_steps *steps = sort->steps;
  ks_own_ranges ranges = ks_ranges_of(markers, order->pid);
  int64_t opening =
      ks_time_of_moment(order, ks_moment_of_launch(order, KS_MIN(cuts[0], order->count - 1))).start;
  for (size_t i = 0, step = 0; i < ranges.count; i++) {
    const ks_range *range = &all->all.items[ranges.numbers[i]];
    const ks_step_name *said = &markers->said[range->title];
    if (range->start >= steps->bounds[steps->count]) break;
    if (range->start <= opening && range->end > opening &&
        ks_names_warmup(ks_title_name(all, range->title))) {
      size_t held =
          ks_count_below(cuts, steps->count, sizeof *cuts, ks_position_at(order, 0, range->end));
      steps->warmup = held < steps->count ? KS_MAX(steps->warmup, held) : 0;
    }
    if (!*said->kind || !(step = ks_step_at(steps->bounds, steps->count, range->start, step)))
      continue;
    ks_turn *turn = &steps->turns[step - 1];
    uint32_t first = ks_position_at(order, cuts[step - 1], range->start),
             end = KS_MIN(ks_position_at(order, first, range->end), cuts[step]);
    if (turn->batch < 0 && cuts[step - 1] < cuts[step] &&
        (said->of_server || 2 * ks_work_between(order, first, end) >
                                ks_work_between(order, cuts[step - 1], cuts[step])))
      *turn = (ks_turn){number_kind(sort, said->kind), KS_EMPTY, said->batch, said->tokens};
  }
  return ks_poll(sort->job);
}

// The share of a bag's time that is in kernels that another lacks.
static double own_share(const ks_reader *reader, const ks_bag *bag, const ks_bag *other) {
  double own = 0;
  for (size_t i = 0; i < bag->size; i++) {
    uint32_t token = ks_bag_token(reader, bag, i);
    own += other->of[token].count ? 0 : bag->of[token].work;
  }
  return own / bag->work;
}

static uint8_t find_group(sorter *sort, const uint32_t *cuts) {
  const ks_bag *bag = ks_bag_fill(sort->reader, TURN_BAG, cuts);
  size_t best = 0;
  double nearest = 1;
  for (size_t i = 0; i < sort->group_count; i++) {
    const ks_bag *other = sort->groups[i].bag;
    double own = KS_MAX(own_share(sort->reader, bag, other), own_share(sort->reader, other, bag));
    if (KS_MAX(bag->work, other->work) < least_work_ratio * KS_MIN(bag->work, other->work))
      own = KS_MIN(own, least_own_work);
    if (own < nearest) best = i, nearest = own;
  }
  if (nearest <= least_own_work || sort->group_count == MOST_GROUPS) return (uint8_t)best;
  sort->groups[sort->group_count] = (group){
      ks_bag_fill(sort->reader, FIRST_GROUP_BAG + sort->group_count, cuts), .kind = UNNAMED};
  return (uint8_t)sort->group_count++;
}

// A prompt goes through the same layers as the tokens after it, in other kernels and for longer.
static bool is_prefill(const ks_reader *reader, const group *own, const group *usual) {
  uint32_t has = own->bag->categories;
  return has >> KS_GEMM & 1 && has & (1U << KS_ATTENTION | 1U << KS_SOFTMAX) &&
         !(has >> KS_CONV & 1) && own->first < usual->last && own->count < usual->count &&
         own->bag->work >= least_work_ratio * usual->bag->work &&
         own_share(reader, usual->bag, own->bag) >= least_own_work;
}

// What a group is beside the one with most turns: its name and that one's, "" for a letter, or NULL
// if it is of the same kind. Odd turns that only lead or end the loop are warm-up, or cut.
static const char *name_group(const sorter *sort, const group *own, const group *usual,
                              const char **usual_name) {
  bool leads = own->last < usual->first, trains = ks_bag_learns(sort->reader, own->bag),
       usual_trains = ks_bag_learns(sort->reader, usual->bag);
  if (trains != usual_trains &&
      (own->count > 1 || (!leads && own->last + 1 < sort->steps->count))) {
    *usual_name = trains ? KS_EVAL : KS_TRAIN;
    return trains ? KS_TRAIN : KS_EVAL;
  }
  if (!trains && !usual_trains && is_prefill(sort->reader, own, usual)) {
    *usual_name = KS_DECODE;
    return KS_PREFILL;
  }
  // One that only adds to the usual turn is that turn with something after it.
  bool adds = own_share(sort->reader, usual->bag, own->bag) < least_own_work;
  return own->count >= KS_FEWEST_TURNS && !leads && !adds ? "" : NULL;
}

static void name_groups(sorter *sort) {
  group *groups = sort->groups, *usual = groups;
  const char *names[MOST_GROUPS] = {0}, *usual_name = NULL;
  bool several = false;
  for (size_t i = 0; i < sort->group_count; i++) {
    if (groups[i].count > usual->count) usual = &groups[i];
  }
  for (size_t i = 0; i < sort->group_count; i++) {
    if (&groups[i] != usual) names[i] = name_group(sort, &groups[i], usual, &usual_name);
    several |= names[i] != NULL;
  }
  char letter[] = "A";
  if (usual->kind == UNNAMED)
    usual->kind = number_kind(sort, usual_name ? usual_name : several ? letter : "");
  *letter += !usual_name;
  for (size_t i = 0; i < sort->group_count; i++) {
    if (groups[i].kind != UNNAMED) continue;
    groups[i].kind = names[i] ? number_kind(sort, *names[i] ? names[i] : letter) : usual->kind;
    *letter += names[i] && !*names[i];
  }
}

static double count_blocks(const ks_launch_order *order, const uint32_t cuts[2]) {
  double blocks = 0;
  for (size_t i = cuts[0]; i < cuts[1]; i++) {
    if (order->types[i] >= order->model->types.count) continue;
    const int64_t *grid = order->model->types.items[order->types[i]].grid;
    blocks += grid[0] > 0 ? (double)grid[0] * (double)grid[1] * (double)grid[2] : 0;
  }
  return blocks;
}

// Whether the grids move one way through most parts of the loop, and far.
static int find_trend(const ks_launch_order *order, const ks_turns *loop) {
  enum { PARTS = 5 };
  size_t count = ks_turn_count(loop);
  double blocks[PARTS + 1];
  int rises = 0, falls = 0;
  for (size_t i = 0; count > PARTS && i <= PARTS; i++) {
    blocks[i] = count_blocks(order, loop->cuts.items + i * (count - 1) / PARTS);
    rises += i && blocks[i] > blocks[i - 1], falls += i && blocks[i] < blocks[i - 1];
  }
  if ((rises && falls) || 2 * (rises + falls) < PARTS) return 0;
  return KS_MAX(*blocks, blocks[PARTS]) >= least_work_ratio * KS_MIN(*blocks, blocks[PARTS])
             ? KS_COMPARE(rises, falls)
             : 0;
}

bool ks_kinds_find(ks_process_steps *steps, ks_job *job, const ks_turns *loop,
                   const ks_markers *markers, ks_reader *reader) {
  sorter sort = {.steps = steps, .job = job, .loop = loop, .reader = reader};
  const uint32_t *cuts = loop->cuts.items;
  uint8_t *group_of = ks_alloc(reader->job, steps->count, 1);
  KS_TRY(group_of && (steps->turns = ks_resize(job, NULL, steps->count, sizeof *steps->turns)) &&
         (steps->kinds = ks_alloc(job, KS_MOST_KINDS, sizeof *steps->kinds)));
  for (size_t i = 0; i < steps->count; i++) steps->turns[i] = (ks_turn){UNNAMED, KS_EMPTY, -1, -1};
  KS_TRY(read_names(&sort, markers));
  steps->trend = find_trend(reader->order, loop);
  bool unnamed = false;
  for (size_t i = 0; i < steps->count; i++)
    unnamed |= steps->turns[i].kind == UNNAMED && cuts[i] < cuts[i + 1];
  for (size_t i = 0; unnamed && i < steps->count; i++) {
    if (cuts[i] == cuts[i + 1]) continue;
    bool same = i && ks_turns_equal(reader->order, cuts + i - 1, cuts + i);
    group *own = &sort.groups[group_of[i] = same ? group_of[i - 1] : find_group(&sort, cuts + i)];
    if (!own->count++) own->first = i;
    own->last = i;
    if (own->kind == UNNAMED) own->kind = steps->turns[i].kind;
    KS_TRY(ks_poll_step(job, i));
  }
  if (unnamed) name_groups(&sort);
  if (!steps->kind_count) number_kind(&sort, "");
  for (size_t i = 0; i < steps->count; i++) {
    if (steps->turns[i].kind == UNNAMED) steps->turns[i].kind = sort.groups[group_of[i]].kind;
  }
  ks_free(reader->job, group_of);
  return ks_job_ok(job);
}
