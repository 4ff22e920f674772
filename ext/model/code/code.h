// The user's own code behind each moment of each thread: a stack of its functions, without the
// frames of frameworks and libraries (formats/frame.h has that rule). The folder:
//
//   frames.c    makes the part KS_FRAMES, from Python's frames, directives and kernels' names
//   native.c    reads the stacks of CPU samples and backtraces
//   samples.c   says what a sample stands for
//   captures.c  lists the launches that were captured into graphs
//   replays.c   matches the replays of graphs with those
//   origins.c   makes the part KS_ORIGINS, from the replays and from XLA's names
//
// To ask whose a launch, a call or a moment is, use a ks_site_cursor.
#pragma once

#include "formats/directive.h"
#include "model/host/stacks.h"

// How a line of stacks is known, the surest first.
typedef enum {
  KS_TRACED,        // each frame's start and end were recorded
  KS_SEEN_IN_CALL,  // a backtrace or a sample was taken during a call, and holds for all of that
  KS_SEEN_NEARBY,   // a sample stands for the time around it, but for no call there
  KS_UNSEEN,
} ks_code_evidence;

enum { KS_CODE_LAYERS = 6 };

typedef struct {
  ks_stack_line line;
  ks_code_evidence evidence;
} ks_code_layer;

// What is known of all launches of one type.
typedef struct {
  uint32_t stack;
  bool is_named;  // by its kernel's name, which is surer than a sample; else by samples of others
} ks_type_code;

typedef struct {
  ks_stacks stacks;
  ks_code_layer layers[KS_CODE_LAYERS];  // the first that has a stack decides
  size_t layer_count;
  ks_type_code *of_type;  // or NULL
  unsigned languages;     // of KS_IN_PYTHON and its like
  bool has_first_lines;   // a frame's line is its function's first, not the one that was running
} ks_code;

static inline bool ks_has_code(const ks_code *code) {
  return code->stacks.all.count > 0;
}

// Any content is valid.
typedef struct {
  uint32_t by_layer[KS_CODE_LAYERS];
} ks_code_hints;

// A thread's own stack at a time. Lowers `last` to the last time at which that surely holds.
static inline uint32_t ks_code_at(const ks_code *code, uint32_t thread, int64_t time,
                                  ks_code_hints *hints, int64_t *last, ks_code_evidence *evidence) {
  for (size_t i = 0; i < code->layer_count; i++) {
    uint32_t stack =
        ks_stack_line_at(&code->layers[i].line, thread, time, &hints->by_layer[i], last);
    *evidence = code->layers[i].evidence;
    if (stack != KS_NO_INDEX) return stack;
  }
  *evidence = KS_UNSEEN;
  return KS_NO_INDEX;
}

// The same for a call, which a sample beside it says nothing of.
static inline uint32_t ks_code_of_call(const ks_code *code, uint32_t thread, int64_t start,
                                       ks_code_hints *hints) {
  ks_code_evidence evidence;
  uint32_t stack = ks_code_at(code, thread, start, hints, &(int64_t){0}, &evidence);
  return evidence <= KS_SEEN_IN_CALL ? stack : KS_NO_INDEX;
}
