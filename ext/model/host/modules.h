// Which nn.Module a moment of a thread belongs to. Backward work belongs to the module whose
// forward pass made its node of autograd's graph.
#pragma once

#include "model/host/range_index.h"

// A call of a module, or of an operator that has a sequence number.
typedef struct {
  ks_range call;                     // its title is the text of its name
  int64_t sequence, forward_thread;  // as in ks_operator_record; both KS_NULL for a module
} ks_autograd_mark;

typedef KS_VECTOR(ks_autograd_mark) ks_autograd_marks;

typedef struct {
  ks_ranges scopes;  // of modules and backward operators; the title is a module, or KS_NO_INDEX
  ks_range_index index;
  const char **paths;  // by module: "Net_0 > Block_1 > Linear_3", where it was first called
  bool any;
} ks_modules;

// A module is numbered as its name is among `texts`, in whose job the paths go. Frees the marks.
bool ks_modules_find(ks_modules *modules, ks_autograd_marks *marks, const ks_strings *texts,
                     const ks_threads *threads);

// KS_NO_INDEX for none.
static inline uint32_t ks_module_around(const ks_modules *modules, uint32_t thread,
                                        ks_interval held, ks_hints *hints) {
  uint32_t scope = ks_range_index_at(&modules->index,
                                     ks_range_index_inner(&modules->index, thread, held, hints));
  return scope == KS_NO_INDEX ? KS_NO_INDEX : modules->scopes.all.items[scope].title;
}
