// The calls of PyTorch's operators in one file, and the modules that they belong to.
//
// They are operator records, or the ranges that emit_nvtx makes.
#pragma once

#include "model/host/modules.h"
#include "model/host/range_index.h"

// What calls of one operator on like inputs share. Each is a text, or KS_NO_INDEX.
typedef struct {
  uint32_t name, shapes, values, types, strides;
} ks_operator;

typedef struct {
  ks_ranges calls;  // the title of each is among `all`
  ks_range_index index;

  // Under KS_ORIGINS more calls follow those of the index: the captures', and for each replay one
  // for each of those that it repeats. That has no length, and the captured one as its `thread`.
  size_t indexed;
  KS_VECTOR(ks_operator) all;
  ks_strings texts;
  bool has_shapes;
  ks_modules modules;

  // Until they are arranged.
  ks_autograd_marks marks;
  const uint32_t *of_title;  // where they are ranges: among `all`, or KS_NO_INDEX
} ks_operators;

#define KS_REPLAYED_AT (-KS_TIME_LIMIT)

// The texts go in the trace's `keep` job, and the rest in the threads'. `ranges` are the file's.
bool ks_operators_read(ks_operators *operators, ks_trace *trace, ks_threads *threads,
                       const ks_ranges *ranges);

// Then this, on any thread. It only reads the threads.
bool ks_operators_arrange(ks_operators *operators, const ks_threads *threads,
                          const ks_ranges *ranges);

// The innermost call that holds an interval of a thread, or KS_NO_INDEX.
static inline uint32_t ks_operator_call_around(const ks_operators *operators, uint32_t thread,
                                               ks_interval held, ks_hints *hints) {
  return ks_range_index_at(&operators->index,
                           ks_range_index_inner(&operators->index, thread, held, hints));
}

// The calls that this file recorded, without those that captures add.
static inline ks_range_list ks_recorded_operator_calls(const ks_operators *operators) {
  return (ks_range_list){operators->calls.all.items, operators->indexed, 0};
}

// The call itself or, of a replay's, the captured one, which lies among those around it.
static inline uint32_t ks_operator_call_as_made(const ks_operators *operators, uint32_t call) {
  const ks_range *own = &operators->calls.all.items[call];
  return call >= operators->indexed && own->start == KS_REPLAYED_AT ? own->thread : call;
}

// The next call out from one as it was made, or KS_NO_INDEX.
uint32_t ks_operator_caller(const ks_operators *operators, uint32_t call);

// From a call's innermost operator to the one that the program called: aten::item, where the
// innermost is aten::_local_scalar_dense. Takes KS_NO_INDEX too.
uint32_t ks_operator_called(const ks_operators *operators, uint32_t call);

// NULL for KS_NO_INDEX.
static inline const char *ks_operator_text(const ks_operators *operators, uint32_t text) {
  return text == KS_NO_INDEX ? NULL : ks_strings_at(&operators->texts, text);
}

// Likewise.
static inline const char *ks_operator_call_name(const ks_operators *operators, uint32_t call) {
  if (call == KS_NO_INDEX) return NULL;
  return ks_operator_text(operators,
                          operators->all.items[operators->calls.all.items[call].title].name);
}
