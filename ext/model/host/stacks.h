// Stacks of code or of modules, and which of them each thread was in at each moment.
#pragma once

#include "model/host/ranges.h"
#include "util/intervals.h"

// A stack is a frame on top of a stack with a lower number. KS_NO_INDEX is the empty one.
typedef struct {
  uint32_t below, frame, depth;
  uint32_t pooled;  // of modules, the stack of their classes; else itself
} ks_stack_top;

typedef struct {
  bool of_modules;
  ks_strings frames;
  KS_VECTOR(ks_stack_top) all;

  // Of code, by frame and as far as it goes: the module's class that it is the forward of, or NULL.
  KS_VECTOR(const char *) classes;

  // Private.
  ks_keys pushes;                // by stack and frame
  KS_VECTOR(uint32_t) outcomes;  // by push
} ks_stacks;

#define KS_STACK_SEPARATOR " > "

// The frames' text goes in `keep`.
static inline ks_stacks ks_stacks_make(ks_job *job, ks_job *keep, bool of_modules) {
  return (ks_stacks){of_modules, ks_strings_make(keep), .pushes = {.job = job, .width = 2}};
}

bool ks_stacks_name(ks_stacks *stacks, ks_slice text, uint32_t *frame);

// Puts a frame on a stack. A function that calls itself stays one frame, and so does a module that
// is entered again from within, as when a checkpoint is recomputed.
bool ks_stacks_push(ks_stacks *stacks, uint32_t *stack, uint32_t frame);

// Both of those.
bool ks_stacks_push_text(ks_stacks *stacks, uint32_t *stack, ks_slice text);

// Puts on a stack the frames of another set's stack, but for its first `skipped`.
bool ks_stacks_graft(ks_stacks *stacks, uint32_t *stack, const ks_stacks *from, uint32_t other,
                     uint32_t skipped);

// What two stacks share.
uint32_t ks_stacks_common(const ks_stacks *stacks, uint32_t a, uint32_t b);

static inline uint32_t ks_stack_depth(const ks_stacks *stacks, uint32_t stack) {
  return stack == KS_NO_INDEX ? 0 : stacks->all.items[stack].depth;
}

static inline uint32_t ks_stack_pooled(const ks_stacks *stacks, uint32_t stack) {
  return stack == KS_NO_INDEX ? stack : stacks->all.items[stack].pooled;
}

// Its innermost frame; NULL for the empty stack.
static inline const char *ks_stack_name(const ks_stacks *stacks, uint32_t stack) {
  return stack == KS_NO_INDEX ? NULL
                              : ks_strings_at(&stacks->frames, stacks->all.items[stack].frame);
}

// Adds its frames, the outermost first; of a very deep one, "..." and the innermost.
void ks_stack_add_path(const ks_stacks *stacks, uint32_t stack, ks_text *path);

// By stack, whether any of its frames is meant by a name or GLOB pattern, in `job`. A module goes
// by its class too. The frames that are meant are added to `names`.
const bool *ks_stacks_match(const ks_stacks *stacks, ks_job *job, const char *pattern,
                            ks_strings *names);

// Lists the names that hold `part`, in any case; if none does, those of the first stacks.
bool ks_stacks_list(const ks_stacks *stacks, ks_job *job, const char *part, ks_text *list);

// From this time on a thread is in this stack.
typedef struct __attribute__((packed, aligned(4))) {
  int64_t time;
  uint32_t stack;
} ks_stack_change;

typedef KS_VECTOR(ks_stack_change) ks_stack_changes;

// A zeroed one has no stack anywhere.
typedef struct {
  ks_stack_changes *threads;
  size_t thread_count;
} ks_stack_line;

// The stack of a thread at a time. Lowers `last` to the last time at which that surely holds.
// `hint` may hold anything.
uint32_t ks_stack_line_at(const ks_stack_line *line, uint32_t thread, int64_t time, uint32_t *hint,
                          int64_t *last);

// Right after that, with its hint: when the thread entered its stack's top frame, or KS_NULL if it
// came back to it.
int64_t ks_stack_line_entry(const ks_stack_line *line, const ks_stacks *stacks, uint32_t thread,
                            uint32_t hint);

// What a range means that ks_stack_line_make is given, by its title.
typedef struct {
  enum {
    KS_ONE_FRAME,    // on top of whatever its thread is in
    KS_WHOLE_STACK,  // in place of that
    KS_EVERY_STACK,  // likewise; between two such, a thread is in what they share
  } kind;
  uint32_t number;  // of the frame or the stack
} ks_stack_entry;

// A call of a backward operator, and where its node of autograd's graph was made.
typedef struct {
  int64_t start, end, made_at;
  uint32_t thread, maker;
} ks_backward_call;

typedef KS_VECTOR(ks_backward_call) ks_backward_calls;

// From ranges in the order of ks_ranges, in the stacks' job. During a backward call, a thread is in
// the stack that made its node. `backward` may be NULL.
bool ks_stack_line_make(ks_stack_line *line, ks_stacks *stacks, const ks_range_list *ranges,
                        const ks_stack_entry *entries, const ks_backward_calls *backward,
                        size_t thread_count);
