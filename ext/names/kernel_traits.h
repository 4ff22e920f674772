// What a kernel's name gives away about how it computes.
#pragma once

#include "util/job.h"

// Each has a peak of its own. All from KS_TF32 on, too, are of the matrix units.
typedef enum {
  KS_FP64,
  KS_FP64_MATRIX,
  KS_FP32,
  KS_FP32_MATRIX,
  KS_TF32,
  KS_FP16,
  KS_BF16,
  KS_FP8,
  KS_INT8,
  KS_FP4,
  KS_PRECISIONS
} ks_precision;

#define KS_PRECISION_KEYS "fp64, fp64_matrix, fp32, fp32_matrix, tf32, fp16, bf16, fp8, int8, fp4"

// "BF16".
const char *ks_precision_name(ks_precision precision);

typedef struct {
  uint8_t bytes;      // 0 where the type is not known
  uint8_t precision;  // of a product of such numbers; KS_PRECISIONS for whole ones but INT8
} ks_element;

enum {
  KS_USES_TF32 = 1 << 0,
  KS_CAUSAL = 1 << 1,  // of attention, as is the next
  KS_NOT_CAUSAL = 1 << 2,
  KS_MAKES_INPUT_GRADIENT = 1 << 3,  // of a convolution, as is the next
  KS_MAKES_WEIGHT_GRADIENT = 1 << 4,
};

typedef struct {
  ks_element element;  // the narrowest that it names
  uint8_t signs;
  uint8_t lists;  // of tensors, in a kernel that works on many at once; else 0
} ks_kernel_traits;

ks_kernel_traits ks_kernel_traits_of(const char *name);

// Whether a library or a compiler chose its launch. Such a kernel often trades occupancy for
// registers on purpose, and its user cannot change either.
bool ks_is_library_kernel(const char *name);
