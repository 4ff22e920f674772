// Where a thread was in the program, when it launched work or kept a GPU waiting.
#pragma once

#include "model/code/origins.h"
#include "model/owners/owners.h"

// Stands for a title where autograd's thread works and no range says so.
#define KS_BACKWARD_TITLE (KS_NO_INDEX - 1)
#define KS_BACKWARD_NAME "backward"

// Needs KS_PHASES. A thread that was met after those, as a sampled one, never takes over.
static inline bool ks_runs_autograd(const ks_model *model, size_t thread) {
  return model->host.threads.all.items[thread].takes_over && model->owners->runs_autograd[thread];
}

// Each is KS_NO_INDEX where there is none, or it was not asked for.
typedef struct {
  uint32_t range;   // the title of the innermost
  uint32_t phase;   // and of the outermost within a step
  uint32_t op;      // the innermost operator's name, among the operators' texts
  uint32_t module;  // the pooled stack of modules
  uint32_t code;    // the stack of the user's code
  uint32_t unused;  // so that it serves as a key
} ks_site;

static const ks_site ks_nowhere = {KS_NO_INDEX, KS_NO_INDEX, KS_NO_INDEX,
                                   KS_NO_INDEX, KS_NO_INDEX, 0};

// The parts of a model that give a site its first two, its next two, and its code.
enum { KS_SITE_DETAIL = KS_PHASES | KS_ORIGINS | KS_FRAMES };

// Without those of them that say nothing in this file. The model has them.
unsigned ks_useful_detail(const ks_model *model, unsigned detail);

// Mostly a thread is where it was last, so this remembers for how long that holds.
typedef struct {
  const ks_model *model;
  unsigned detail;  // of KS_SITE_DETAIL
  ks_site site;
  size_t moves;        // counts the changes of `site`, other than of its operator
  uint32_t op_call;    // of its operator
  uint32_t instances;  // its stack of modules, not pooled

  // Private.
  uint32_t thread;
  bool taking_over;
  ks_interval least, most;  // an interval between these two, at both ends, has the same site
  ks_interval ranges_least, ranges_most;  // likewise for its ranges, which outlast many operators
  ks_code_evidence evidence;
  ks_hints ranges, phases, operators;
  uint32_t module_hint;
  ks_code_hints code_hints, main_code_hints;
} ks_site_cursor;

static inline ks_site_cursor ks_site_cursor_make(const ks_model *model, unsigned detail) {
  return (ks_site_cursor){model,
                          ks_useful_detail(model, detail) & KS_SITE_DETAIL,
                          ks_nowhere,
                          .op_call = KS_NO_INDEX,
                          .instances = KS_NO_INDEX,
                          .thread = KS_NO_INDEX,
                          .ranges_least = {INT64_MAX, INT64_MAX},
                          .evidence = KS_UNSEEN};
}

// As a struct, the times would go through memory, and the search would wait for them.
void ks_site_search(ks_site_cursor *cursor, uint32_t thread, int64_t start, int64_t end,
                    bool taking_over);

// Moves to the site that holds all of an interval of a thread, which may be KS_NO_INDEX.
// `taking_over` says that another thread launched last, so that this one may not have begun.
__attribute__((always_inline)) static inline void ks_site_seek(ks_site_cursor *cursor,
                                                               uint32_t thread, ks_interval held,
                                                               bool taking_over) {
  if (cursor->detail && (cursor->thread != thread || cursor->taking_over != taking_over ||
                         held.start < cursor->least.start || held.end < cursor->least.end ||
                         held.start > cursor->most.start || held.end > cursor->most.end))
    ks_site_search(cursor, thread, held.start, held.end, taking_over);
}

void ks_site_refine(ks_site_cursor *cursor, const ks_operation *operation);

// `operation` is one that the call launched, or NULL.
__attribute__((always_inline)) static inline void ks_site_seek_launch(
    ks_site_cursor *cursor, const ks_api_call *call, const ks_operation *operation) {
  ks_site_seek(cursor, call ? call->thread : KS_NO_INDEX,
               call ? (ks_interval){call->start, call->end} : (ks_interval){0}, false);
  if (cursor->detail & KS_CODE) ks_site_refine(cursor, operation);
}

// Moves to the site of a call, which may be NULL.
__attribute__((always_inline)) static inline void ks_site_seek_call(ks_site_cursor *cursor,
                                                                    const ks_api_call *call) {
  ks_site_seek_launch(cursor, call, NULL);
}

// Moves to the site of a kernel or a copy: its launch call's, or what its origin says.
__attribute__((always_inline)) static inline void ks_site_seek_operation(
    ks_site_cursor *cursor, const ks_operation *operation) {
  if (cursor->detail) ks_site_seek_launch(cursor, ks_call_of(cursor->model, operation), operation);
}

// After a seek of one nanosecond: when the thread may have left that site.
static inline int64_t ks_site_end(const ks_site_cursor *cursor) {
  if (!cursor->detail) return INT64_MAX;
  return cursor->most.start < cursor->most.end ? cursor->most.start + 1 : cursor->most.end;
}
