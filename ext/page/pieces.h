// What the page of one run and the page of two both show.
#pragma once

#include "analysis/overview.h"
#include "page/file_names.h"
#include "page/plot.h"

// "rank0.sqlite to rank3.sqlite". Not escaped, nor is the next.
const char *ks_profile_title(const ks_overview *overview);

// "4 GPUs (NVIDIA H100) in 4 files".
const char *ks_profile_hardware(const ks_overview *overview);

// One term of a <dl>. `style` is a kind of work, to show its colour, or NULL.
void ks_write_figure(ks_text *out, const char *style, const char *term, ks_short_text figure);

extern const char *const ks_part_styles[KS_STEP_PART_COUNT],
    *const ks_part_terms[KS_STEP_PART_COUNT];

// Files with the same warning share an entry.
void ks_write_warning_list(ks_text *out, const ks_overview *overview);

// The kernels that a `kernel_names` argument keeps.
typedef struct {
  const char *names;  // NULL chooses all
  ks_strings lines;
} ks_kernel_choice;

bool ks_kernel_choice_read(ks_kernel_choice *choice, ks_job *job, const char *kernel_names);
bool ks_kernel_is_chosen(const ks_kernel_choice *choice, const char *name);

// Fails, as no kernel is among them.
bool ks_kernel_choice_fail(const ks_kernel_choice *choice, ks_job *job);
