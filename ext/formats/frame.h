// The frames of a program's stacks: whether one is the user's own, and what it is called.
#pragma once

#include "formats/slice.h"

typedef struct {
  ks_slice file;  // with its folders; of native code, the program or the library
  int64_t line;   // or KS_NULL
  ks_slice function;
} ks_source_frame;

// From "folder/model.py(88): forward". False for anything else, such as a built-in function.
bool ks_python_frame_read(ks_slice text, ks_source_frame *frame);

// Whether a frame is a framework's or a library's. `rules` is the `framework` setting, or NULL.
bool ks_is_python_framework(const char *rules, ks_source_frame frame);
bool ks_is_native_framework(const char *rules, ks_source_frame frame);

bool ks_framework_rules_check(ks_job *job, const char *rules);

bool ks_is_python_interpreter(ks_slice module);
bool ks_is_fortran_file(ks_slice file);

// Adds "model.py:88 forward", or as much of that as is known. It names no folder.
void ks_frame_label(ks_text *label, ks_source_frame frame);

// Whether a name or GLOB pattern means a label: all of it, its function, its file, or its file and
// line; or as sentences have it, "Block.forward (model.py:88)", with or without the place. `class`
// may be NULL. A failure is kept by `scratch`.
bool ks_frame_label_matches(const char *label, const char *class, const char *pattern,
                            ks_text *scratch);

// A C++ function with its namespaces, but no return type, template or parameters. In `job`; "" on
// a failure.
const char *ks_qualified_name(ks_job *job, const char *symbol);

// "Linear" of "Linear_3", as PyTorch and Flax number their modules.
ks_slice ks_module_class(ks_slice name);
