// What the name of a range says of the step that it marks, or lies in.
#pragma once

#include "util/text.h"

#define KS_PREFILL "prefill"
#define KS_DECODE "decode"
#define KS_TRAIN "train"
#define KS_EVAL "eval"

typedef struct {
  char kind[24];          // in lower case; empty where the name gives none
  int32_t batch, tokens;  // -1 where it gives none
  bool of_server;         // it is the marker of vLLM, SGLang or TensorRT-LLM
} ks_step_name;

ks_step_name ks_step_name_read(const char *name);
