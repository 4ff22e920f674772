// The rule for each operator's demand, as data.
#pragma once

#include "model/demand/formulas.h"

// The call whose inputs tell what an operator's own do not.
typedef enum { KS_NO_RELATION, KS_CALLER, KS_USER /* of its result */ } ks_relation;

typedef struct {
  // Without "aten::", and so without the "_" that ends the form in place, and the "_foreach_" that
  // begins the form for lists. One that ends in * stands for all that begin so.
  const char *names;
  ks_work_kind kind;

  // A letter for each input, in order. r: it is read. w: written. u: both. -: neither.
  // i, m: read, and indices or a mask where its type is not recorded.
  const char *roles;

  // A character for each result. A digit: like that input. =: like the inputs, broadcast together.
  // ?: likewise, but of booleans. #: of indices. f: of floats.
  const char *results;

  int flops;            // for each element of its largest input
  ks_formula *formula;  // optional
  int at[3];
  ks_relation relation;
} ks_shape_rule;

// Ends with {0}.
extern const ks_shape_rule ks_shape_rules[];

// What is known of one call's kernels.
typedef struct {
  ks_kernel_traits traits;
  int64_t launches, blocks;  // of those that work on lists
} ks_call_kernels;

// NULL for none.
const ks_shape_rule *ks_shape_rule_for(const char *name);

// `related` may be NULL. False where the inputs do not tell.
bool ks_shape_rule_apply(const ks_shape_rule *rule, const ks_operators *operators,
                         const ks_operator *op, const ks_operator *related,
                         const ks_call_kernels *kernels, ks_demand *demand);
