// Which launch of an ncu report is evidence for a profile's kernel: one of its name and its shape.
#pragma once

#include "analysis/ncu/figures.h"

typedef struct {
  ks_job *job;
  const ks_ncu *ncu;
  ks_strings keys;             // a spelling of a name, with a shape or without
  KS_VECTOR(size_t) launches;  // by key: the longest
} ks_ncu_index;

bool ks_ncu_index_make(ks_ncu_index *index, ks_job *job, const ks_ncu *ncu);

// A profile's kernel, as ncu may spell it.
typedef struct {
  const char *key, *function;
  bool is_only;   // no other kernel of the profile has that function
  bool is_plain;  // it has no template arguments
} ks_spelling;

// One for each name.
const ks_spelling *ks_spellings_make(ks_job *job, const ks_strings *names);

// Sets `figures`, or leaves it. With no `grid`, any shape will do.
bool ks_ncu_index_find(const ks_ncu_index *index, const ks_spelling *kernel, const int64_t *grid,
                       const int64_t *block, const ks_ncu_figures **figures);
