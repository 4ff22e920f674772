// What the name of a range says of the step that it marks, or lies in.
#pragma once

#include "util/text.h"

#define KS_PREFILL "prefill"
#define KS_DECODE "decode"
#define KS_TRAIN "train"
#define KS_EVAL "eval"

// Of the ranges that a format itself numbers as steps.
#define KS_STEP_DOMAIN "step_num"

typedef struct {
  char kind[24];          // in lower case; empty where the name gives none
  int32_t batch, tokens;  // -1 where it gives none
  bool of_server;         // it is the marker of vLLM, SGLang or TensorRT-LLM
} ks_step_name;

// How surely ranges of a name mark steps.
typedef enum {
  KS_NO_MARKER,  // they are of warm-up
  KS_UNNAMED_MARKER,
  KS_NAMED_MARKER,
  KS_SERVERS_MARKER,
  KS_PROFILERS_MARKER,
  KS_CHOSEN_MARKER,  // by step_by
} ks_marker_rank;

typedef struct {
  const char *family;  // the folded name, up to any bracketed details
  const char *key;     // the same for all the markers of one loop: train_step and eval_step
  ks_marker_rank rank;
  ks_step_name said;
} ks_marker;

// `domain` may be NULL. The texts are in `scratch`, and NULL on failure.
ks_marker ks_marker_read(const char *name, const char *domain, ks_text *scratch);
