#include "model/steps/choice.h"

// Beside the biggest loop, another is a stage with this much of the kernel time; or as a variant,
// if its turns are about as many and as long.
static const double least_stage = 0.1, most_variant_ratio = 4;

// A program has loops if one holds this much of its kernel time, or several a little more. Many
// turns are a loop with less of that or of the time spent launching, if they are most of the
// launches: one long kernel may have set them up.
static const double least_looped = 0.5, least_swept = 0.7, least_looped_by_many = 0.1;

enum { MANY_TURNS = 10 };

bool ks_loop_chooser_make(ks_loop_chooser *chooser, ks_job *job, const ks_launch_orders *orders) {
  const char *step_by = orders->model->reading.step_by;
  chooser->by_ranges = !step_by || !ks_equal_nocase(step_by, "kernels");
  chooser->by_launches = !step_by || !chooser->by_ranges;
  return ks_reader_make(&chooser->reader, job, orders->token_count) &&
         ks_markers_make(&chooser->markers, job, orders->model,
                         chooser->by_ranges ? step_by : NULL) &&
         (chooser->recurrences = ks_recurrences_make(job, orders->token_count));
}

static double work_share(const ks_launch_order *order, const ks_turns *loop) {
  return ks_work_between(order, loop->cuts.items[0], ks_turns_end(loop)) /
         ks_work_between(order, 0, order->count);
}

static double launching_time(const ks_launch_order *order, size_t from, size_t to) {
  from = KS_MAX(from, ks_launches_before(order, KS_FIRST_MOMENT));
  if (from >= to) return 0;
  return (double)ks_time_of_moment(order, order->moments[to - 1]).end -
         (double)ks_time_of_moment(order, order->moments[from]).start;
}

static bool are_near(double a, double b) {
  return KS_MAX(a, b) <= most_variant_ratio * KS_MIN(a, b);
}

static bool is_long(const ks_launch_order *order, const ks_turns *loop) {
  double work = work_share(order, loop), all = launching_time(order, 0, order->count) +
                                               (1 - work) * ks_work_between(order, 0, order->count);
  return ks_turn_count(loop) >= MANY_TURNS && 2 * ks_loop_size(loop) >= (double)order->count &&
         (work >= least_looped_by_many ||
          launching_time(order, loop->cuts.items[0], ks_turns_end(loop)) >=
              least_looped_by_many * all);
}

// Whether much of its time is in kernels that mostly run elsewhere. It is then a piece of something
// that has too few turns to be found, as a loop over layers is of one or two steps.
static bool is_piece(ks_reader *reader, const ks_turns *loop) {
  const ks_bag *own = ks_bag_fill(reader, 0, (uint32_t[]){loop->cuts.items[0], ks_turns_end(loop)}),
               *all = ks_bag_fill(reader, 1, (uint32_t[]){0, (uint32_t)reader->order->count});
  double alone = 0;
  for (size_t i = 0; i < own->size; i++) {
    uint32_t token = ks_bag_token(reader, own, i);
    alone += own->of[token].work > least_swept * all->of[token].work ? own->of[token].work : 0;
  }
  return alone < least_looped * own->work;
}

static void drop_minor(ks_loops *loops, ks_reader *reader) {
  const ks_launch_order *order = reader->order;
  if (!loops->count) return;
  ks_turns biggest = loops->items[0];
  for (const ks_turns *loop = loops->items; loop < KS_END(loops); loop++) {
    if (work_share(order, loop) > work_share(order, &biggest)) biggest = *loop;
  }
  double looped = 0, turns = (double)ks_turn_count(&biggest);
  bool enough = false, leads = work_share(order, &biggest) >= least_looped;
  size_t kept = 0;
  for (const ks_turns *loop = loops->items; loop < KS_END(loops); loop++) {
    double own = (double)ks_turn_count(loop), work = work_share(order, loop);
    bool sure = loop->family || (!leads && is_long(order, loop));
    if (!sure && work < least_stage &&
        !(are_near(own, turns) &&
          are_near(ks_loop_size(loop) / own, ks_loop_size(&biggest) / turns) &&
          work >= least_stage * least_stage * work_share(order, &biggest)))
      continue;
    looped += work, enough |= sure;
    loops->items[kept++] = *loop;
  }
  loops->count =
      enough || leads || (looped >= least_swept && !is_piece(reader, &biggest)) ? kept : 0;
}

// Of the launches' loops, the one with most of the marked work.
static ks_turns *find_rival(const ks_loops *loops, const ks_turns *marked,
                            const ks_launch_order *order) {
  ks_turns *best = NULL;
  double most = 0;
  for (ks_turns *loop = loops->items; loop < KS_END(loops); loop++) {
    double work = ks_work_between(order, KS_MAX(loop->cuts.items[0], marked->cuts.items[0]),
                                  KS_MIN(ks_turns_end(loop), ks_turns_end(marked)));
    if (work > most) best = loop, most = work;
  }
  return best;
}

bool ks_loops_choose(ks_loops *loops, ks_loop_chooser *chooser, const ks_launch_order *order) {
  ks_reader *reader = &chooser->reader;
  ks_marked marked = {0};
  ks_turns *own = &marked.turns;
  uint32_t count = (uint32_t)order->count;
  *loops = (ks_loops){0};
  ks_reader_turn_to(reader, order);
  if (!count) return true;
  KS_TRY(!chooser->by_ranges || ks_marks_find(&marked, &chooser->markers, reader));
  if (chooser->by_launches && (!own->cuts.count || !marked.certain))
    KS_TRY(ks_loops_find(loops, reader, chooser->recurrences, 0, count));
  ks_turns *rival = own->cuts.count ? find_rival(loops, own, order) : NULL;
  if (rival && ks_marks_yield(&marked, reader, rival)) {
    rival->other_turns = ks_turn_count(own), rival->other_family = own->family;
  } else if (own->cuts.count) {
    if (rival && work_share(order, rival) >= work_share(order, own) / 2 &&
        ks_turn_count(rival) != ks_turn_count(own))
      own->other_turns = ks_turn_count(rival);
    // What lies outside a profiler's or a server's steps is a piece of another.
    bool around = marked.rank <= KS_NAMED_MARKER;
    loops->count = 0;
    KS_TRY(
        (!around || ks_loops_find(loops, reader, chooser->recurrences, 0, own->cuts.items[0])) &&
        ks_marks_split(loops, &marked, &chooser->markers, reader) &&
        (!around || ks_loops_find(loops, reader, chooser->recurrences, ks_turns_end(own), count)));
  }
  drop_minor(loops, reader);
  return true;
}
