// What a rule cannot say with roles alone: arithmetic, and results of another shape.
#pragma once

#include "model/demand/demand.h"
#include "model/demand/inputs.h"

typedef struct {
  const char *name;
  const ks_inputs *in;
  const ks_inputs *related;  // with none, its count is 0
  const int *at;             // the rule's own numbers: each formula says what they are
  unsigned signs;            // of the call's kernels
  ks_demand *demand;
} ks_sum;

enum { KS_NO_INPUT = -1 };

// Adds the bytes of so many elements.
static inline void ks_sum_move(const ks_sum *sum, double elements, ks_element element) {
  if (elements == 0) return;
  sum->demand->bytes += element.bytes ? elements * element.bytes : __builtin_nan("");
  if (element.precision == KS_FP32_MATRIX) sum->demand->fp32_bytes += elements * element.bytes;
}

// Adds to the demand. False where the inputs do not tell, or do not fit.
typedef bool ks_formula(const ks_sum *sum);

// In matrix.c.
ks_formula ks_product, ks_grouped_product, ks_linear, ks_convolution, ks_transposed_convolution,
    ks_convolution_backward, ks_input_gradient, ks_weight_gradient, ks_attention;

// In movement.c.
ks_formula ks_reduction, ks_pooling, ks_resizing, ks_row_lookup, ks_element_lookup, ks_sequence,
    ks_fused_by_triton;
