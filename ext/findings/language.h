// What a program is written in, as far as its recording shows, so that advice can speak it.
#pragma once

#include "analysis/overview.h"

// Those before KS_NUMBA are frameworks: their users choose operators, and write no kernels.
typedef enum {
  KS_LLM_SERVER,  // vLLM or SGLang, which are PyTorch programs that are set up by flags
  KS_PYTORCH,
  KS_JAX,
  KS_TENSORFLOW,
  KS_ENGINE,  // TensorRT or ONNX Runtime
  KS_NUMBA,
  KS_CUPY,
  KS_JULIA,
  KS_OPENACC,
  KS_OPENMP,
  KS_CUDA,  // or HIP, in C, C++ or Fortran; and whatever is not known
  KS_LANGUAGES
} ks_language;

ks_language ks_language_of(const ks_overview *overview);

static inline bool ks_is_framework(ks_language language) {
  return language < KS_NUMBA;
}

typedef const char *const ks_wordings[KS_LANGUAGES];

// A server falls back on PyTorch's wording, and all on CUDA's.
static inline const char *ks_wording(ks_wordings wordings, ks_language language) {
  if (!wordings[language] && language == KS_LLM_SERVER) language = KS_PYTORCH;
  return wordings[language] ? wordings[language] : wordings[KS_CUDA];
}
