// A reading cuts some of a process's launches into turns. This is how any reading is judged,
// whether ranges or a kernel gave its cuts. Private to steps/.
//
// The measure is how well each turn describes the next: a kernel that comes as often in both costs
// nothing to describe, one that comes more or less often a little, and one that only one has a lot.
#pragma once

#include "model/steps/launch_order.h"

enum {
  KS_FEWEST_TURNS = 3,
  KS_SAMPLED_TURNS = 8,  // in a row, since turns that lie apart could line up with a longer period
  KS_BAG_COUNT = 12,
};

typedef KS_VECTOR(uint32_t) ks_positions;

typedef struct {
  ks_positions cuts;  // where each turn begins, and the last ends
  double likeness;    // the mean of its turns'
  bool cut_first, cut_last;

  // Only where ranges mark it.
  ks_positions ranges;
  const char *family;
  uint32_t last_moment;  // that its last turn ends before

  // A close second reading, if it has any turns.
  size_t other_turns;
  const char *other_family;
} ks_turns;

typedef KS_VECTOR(ks_turns) ks_loops;  // in order, and apart

static inline size_t ks_turn_count(const ks_turns *turns) {
  return turns->cuts.count - 1;
}

static inline uint32_t ks_turns_end(const ks_turns *turns) {
  return turns->cuts.items[turns->cuts.count - 1];
}

// Its launches.
static inline double ks_loop_size(const ks_turns *turns) {
  return ks_turns_end(turns) - turns->cuts.items[0];
}

// Where its whole turns begin.
static inline ks_positions ks_turn_starts(const ks_turns *turns) {
  return (ks_positions){turns->cuts.items + turns->cut_first,
                        ks_turn_count(turns) - turns->cut_first - turns->cut_last, 0};
}

// The launches of a stretch, in no order.
typedef struct {
  struct {
    int32_t count;
    float work;
  } * of;           // by token
  uint32_t *types;  // one of each of its tokens
  size_t size;
  double kernels, work;
  uint32_t categories;
  uint32_t from, to;
} ks_bag;

// What a search of one file's processes needs, one at a time.
typedef struct {
  ks_job *job;
  const ks_launch_order *order;
  ks_bag bags[KS_BAG_COUNT];
  size_t latest;  // the bag, 0 or 1, that ks_turn_likeness filled last
  size_t effort;  // the launches that have been read
} ks_reader;

bool ks_reader_make(ks_reader *reader, ks_job *job, size_t token_count);

void ks_reader_turn_to(ks_reader *reader, const ks_launch_order *order);

// Fills one of the reader's bags with the launches between two cuts.
ks_bag *ks_bag_fill(ks_reader *reader, size_t number, const uint32_t cuts[2]);

static inline uint32_t ks_bag_token(const ks_reader *reader, const ks_bag *bag, size_t number) {
  return reader->order->table[bag->types[number]].token;
}

// 1 for turns of the same launches. Above 0, one is briefer to describe by the other than afresh.
// Below KS_UNRELATED, most of their kernels differ.
double ks_likeness(const ks_reader *reader, const ks_bag *a, const ks_bag *b);
#define KS_UNRELATED (-1.0)

// A turn's likeness to an earlier one, and in `kernels` its size. It is quickest for one turn after
// another.
double ks_turn_likeness(ks_reader *reader, const uint32_t earlier[2], const uint32_t turn[2],
                        double *kernels);

// Whether two turns launch the same kernels in the same order, sizes and streams.
bool ks_turns_equal(const ks_launch_order *order, const uint32_t a[2], const uint32_t b[2]);

// Whether the host waits for the GPU from a turn's first launch to the next's; with `or_reads`, or
// copies from it, since not every way to wait for that is recorded.
bool ks_turn_waits(const ks_launch_order *order, const uint32_t cuts[2], bool or_reads);

// Some turns from the middle of a reading.
typedef struct {
  const uint32_t *cuts, *usual;  // the second is of the one of median length
  size_t count;
  bool waits;  // nearly all do
} ks_turn_sample;

ks_turn_sample ks_sample_turns(const ks_launch_order *order, const uint32_t *cuts, size_t turns,
                               size_t most);

// Whether a turn is a whole training step; any part of one that shows as such; or a pass through
// all the layers of a model.
bool ks_bag_trains(const ks_bag *bag);
bool ks_bag_learns(const ks_reader *reader, const ks_bag *bag);
bool ks_bag_is_pass(const ks_reader *reader, const ks_bag *bag);

// Which of two readings of the same launches gives the steps.
typedef enum {
  KS_NOT_NESTED,  // the first's turns do not hold several of the second's
  KS_OUTER,
  KS_INNER,
  KS_INNER_IS_WHOLE,  // its turns are steps whatever lies around them
} ks_level;

enum { KS_COMPARED_TURNS = 3 };

// It looks only at the outer's KS_COMPARED_TURNS middle turns, and needs the inner's starts only
// there.
ks_level ks_choose_level(ks_reader *reader, const ks_turns *outer, ks_positions inner);
