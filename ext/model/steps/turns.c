#include "model/steps/turns.h"

#include "names/range_name.h"

// Against 1 for a kernel that comes as often. A turn describes the next if two thirds of their
// kernels are the same, or if all are and three in ten come as often, as around a solver.
static const double other_count_cost = 0.4, other_kernel_cost = 2;

// A longer turn is the step if this much of it is its own.
static const double least_own_share = 0.2;

// Steps are what the host waits for. So turns that wait stay the steps, beside a log or a
// checkpoint, unless other kernels that are this much of one of them lie around them.
static const double least_around_waits = 0.25;

// Turns that do not wait are layers or stages as soon as a little lies around them.
static const double least_around = 0.02;

enum {
  FEWEST_OWN_KERNELS = 2,  // one alone is a check or a log, unless it comes every few turns:
  FEW_TURNS = 4,           // the stages of a Runge-Kutta step
  FEW_PASSES = 2,          // those of guided denoising
  FEWEST_LAYERS = 8,       // no block of layers that repeats within a model has so many
  NOISE_PCT = 10,
  COMPARED_AT_ONCE = 8,
};

bool ks_reader_make(ks_reader *reader, ks_job *job, size_t token_count) {
  *reader = (ks_reader){.job = job};
  for (ks_bag *bag = reader->bags; bag < reader->bags + KS_BAG_COUNT; bag++)
    KS_TRY((bag->of = ks_alloc(job, token_count, sizeof *bag->of)) &&
           (bag->types = ks_resize(job, NULL, token_count, sizeof *bag->types)));
  return true;
}

void ks_reader_turn_to(ks_reader *reader, const ks_launch_order *order) {
  for (size_t i = 0; reader->order && i < KS_BAG_COUNT; i++)
    ks_bag_fill(reader, i, (uint32_t[2]){0});
  reader->order = order;
  reader->effort = 0;
}

ks_bag *ks_bag_fill(ks_reader *reader, size_t number, const uint32_t cuts[2]) {
  const ks_launch_order *order = reader->order;
  ks_bag bag = reader->bags[number];
  if (bag.from == cuts[0] && bag.to == cuts[1]) return &reader->bags[number];
  for (size_t i = 0; i < bag.size; i++)
    memset(&bag.of[ks_bag_token(reader, &bag, i)], 0, sizeof *bag.of);
  bag = (ks_bag){.of = bag.of, .types = bag.types, .from = cuts[0], .to = cuts[1]};
  for (size_t i = bag.from; i < bag.to; i++) {
    const ks_launch_type *type = ks_launch_at(order, i);
    if (!bag.of[type->token].count++) bag.types[bag.size++] = order->types[i];
    bag.of[type->token].work += (float)type->work;
  }
  for (size_t i = 0; i < bag.size; i++) {
    const ks_launch_type *type = &order->table[bag.types[i]];
    bag.kernels += (double)type->kernels * bag.of[type->token].count;
    bag.work += bag.of[type->token].work;
    bag.categories |= type->categories;
  }
  reader->effort += bag.to - bag.from;
  reader->bags[number] = bag;
  return &reader->bags[number];
}

double ks_likeness(const ks_reader *reader, const ks_bag *a, const ks_bag *b) {
  double shared = 0, equal = 0;
  for (size_t i = 0; i < a->size; i++) {
    uint32_t token = ks_bag_token(reader, a, i);
    shared += b->of[token].count > 0;
    equal += b->of[token].count == a->of[token].count;
  }
  double all = (double)(a->size + b->size) - shared;
  if (all == 0) return 1;
  return (equal - other_count_cost * (shared - equal) - other_kernel_cost * (all - shared)) / all;
}

bool ks_turns_equal(const ks_launch_order *order, const uint32_t a[2], const uint32_t b[2]) {
  return a[1] - a[0] == b[1] - b[0] &&
         (a[0] == a[1] ||
          memcmp(order->types + a[0], order->types + b[0], (a[1] - a[0]) * sizeof(uint32_t)) == 0);
}

double ks_turn_likeness(ks_reader *reader, const uint32_t earlier[2], const uint32_t turn[2],
                        double *kernels) {
  ks_bag *before = ks_bag_fill(reader, reader->latest, earlier);
  *kernels = before->kernels;
  if (ks_turns_equal(reader->order, earlier, turn)) {
    before->from = turn[0], before->to = turn[1];
    reader->effort += (turn[1] - turn[0]) / COMPARED_AT_ONCE + 1;
    return 1;
  }
  const ks_bag *own = ks_bag_fill(reader, reader->latest ^= 1, turn);
  *kernels = own->kernels;
  return ks_likeness(reader, before, own);
}

bool ks_turn_waits(const ks_launch_order *order, const uint32_t cuts[2], bool or_reads) {
  size_t end = ks_interludes_before(order, ks_moment_of_launch(order, cuts[1]));
  for (size_t i = ks_interludes_before(order, ks_moment_of_launch(order, cuts[0])); i < end; i++) {
    if (order->interludes.items[i].kind >= (or_reads ? KS_OUTPUT : KS_WAIT)) return true;
  }
  return false;
}

ks_turn_sample ks_sample_turns(const ks_launch_order *order, const uint32_t *cuts, size_t turns,
                               size_t most) {
  ks_turn_sample sample = {.count = KS_MIN(turns, most)};
  const uint32_t *own = sample.usual = sample.cuts = cuts + (turns - sample.count) / 2;
  size_t waiting = 0;
  for (size_t i = 0; i < sample.count; i++) {
    size_t shorter = 0;
    for (size_t k = 0; k < sample.count; k++) {
      uint32_t length = own[i + 1] - own[i], other = own[k + 1] - own[k];
      shorter += other < length || (other == length && k < i);
    }
    if (shorter == (sample.count - 1) / 2) sample.usual = own + i;
    waiting += ks_turn_waits(order, own + i, true);
  }
  sample.waits = 4 * waiting >= 3 * sample.count;
  return sample;
}

static bool optimizes(const ks_bag *bag) {
  return bag->categories >> KS_OPTIMIZER & 1;
}

bool ks_bag_trains(const ks_bag *bag) {
  return optimizes(bag) && bag->categories & (1U << KS_GEMM | 1U << KS_CONV);
}

bool ks_bag_learns(const ks_reader *reader, const ks_bag *bag) {
  const ks_strings *names = &reader->order->model->names[KS_DEMANGLED];
  for (size_t i = 0; i < bag->size; i++) {
    uint32_t token = ks_bag_token(reader, bag, i);
    if (token < names->all.count && ks_names_backward(ks_strings_at(names, token))) return true;
  }
  return ks_bag_trains(bag);
}

bool ks_bag_is_pass(const ks_reader *reader, const ks_bag *bag) {
  for (size_t i = 0; i < bag->size; i++) {
    const ks_launch_type *type = &reader->order->table[bag->types[i]];
    if ((double)type->attentions * bag->of[type->token].count >= FEWEST_LAYERS) return true;
  }
  return false;
}

// What each of some outer turns has beyond so many of the usual inner one.
typedef struct {
  double launches, new_kernels;
  bool lacks;  // an inner turn is without some of the usual kernels
} surplus;

static surplus find_surplus(const ks_reader *reader, const ks_bag *const *outer,
                            const int64_t *held, size_t count, const ks_bag *inner) {
  surplus found = {0};
  for (size_t i = 0; i < outer[0]->size; i++) {
    const ks_launch_type *type = &reader->order->table[outer[0]->types[i]];
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t k = 0; k < count; k++) {
      int64_t more = outer[k]->of[type->token].count - held[k] * inner->of[type->token].count;
      least = KS_MIN(least, more), most = KS_MAX(most, more);
    }
    // A reduction only looks at the results.
    if (least <= 0 || 100 * (most - least) > NOISE_PCT * most ||
        type->categories == 1U << KS_REDUCE)
      continue;
    found.launches += (double)least;
    found.new_kernels += !inner->of[type->token].count;
  }
  for (size_t i = 0; i < inner->size; i++) {
    uint32_t token = ks_bag_token(reader, inner, i);
    found.lacks |= outer[0]->of[token].count < held[0] * inner->of[token].count;
  }
  return found;
}

ks_level ks_choose_level(ks_reader *reader, const ks_turns *outer, ks_positions inner) {
  enum { INNER_BAG = 2, OUTER_BAGS };
  const ks_launch_order *order = reader->order;
  size_t count = KS_MIN(ks_turn_count(outer), KS_COMPARED_TURNS), firsts[KS_COMPARED_TURNS + 1];
  const uint32_t *cuts = outer->cuts.items + (ks_turn_count(outer) - count) / 2;
  const ks_bag *bags[KS_COMPARED_TURNS];
  int64_t held[KS_COMPARED_TURNS], fewest = INT64_MAX, most = 0;
  for (size_t k = 0; k <= count; k++)
    firsts[k] = ks_count_below(inner.items, inner.count, sizeof *cuts, cuts[k]);
  for (size_t k = 0; k < count; k++) {
    held[k] = (int64_t)(firsts[k + 1] - firsts[k]);
    fewest = KS_MIN(fewest, held[k]), most = KS_MAX(most, held[k]);
  }
  if (!count || fewest < 2) return KS_NOT_NESTED;
  for (size_t k = 0; k < count; k++) bags[k] = ks_bag_fill(reader, OUTER_BAGS + k, cuts + k);
  ks_turn_sample sample = ks_sample_turns(order, inner.items + firsts[0],
                                          firsts[count] - firsts[0] - 1, KS_SAMPLED_TURNS);
  const ks_bag *usual = ks_bag_fill(reader, INNER_BAG, sample.usual);
  // The sample may have fallen on an evaluation, between training steps.
  if (optimizes(bags[0]) && !optimizes(usual)) {
    const uint32_t *turn = inner.items + firsts[0];
    size_t training = 0;
    for (; training < 2 && turn + 1 < inner.items + firsts[1]; turn++)
      training += ks_bag_trains(ks_bag_fill(reader, INNER_BAG, turn));
    if (training > 1) sample = ks_sample_turns(order, turn - 1, 1, 1);
    usual = ks_bag_fill(reader, INNER_BAG, sample.usual);
  }
  surplus own = find_surplus(reader, bags, held, count, usual);
  // An optimizer ends a training step, however many batches it has gathered.
  if (ks_bag_trains(usual) &&
      (sample.waits || ks_bag_is_pass(reader, usual) || own.new_kernels < FEWEST_OWN_KERNELS))
    return KS_INNER_IS_WHOLE;
  if (optimizes(bags[0]) && !optimizes(usual) && own.launches > 0) return KS_OUTER;
  bool whole = ks_bag_is_pass(reader, usual) || (usual->categories >> KS_GRAPH & 1 && sample.waits);
  if (own.launches > 0 && !own.lacks && most <= (whole ? FEW_PASSES : FEW_TURNS)) return KS_OUTER;
  if (whole) return KS_INNER_IS_WHOLE;
  bool holds = sample.waits ? own.new_kernels >= FEWEST_OWN_KERNELS &&
                                  own.launches >= least_around_waits * (usual->to - usual->from)
                            : own.launches >= KS_MAX(FEWEST_OWN_KERNELS,
                                                     least_around * (usual->to - usual->from));
  return holds || own.launches >= least_own_share * (cuts[1] - cuts[0]) ? KS_OUTER : KS_INNER;
}
