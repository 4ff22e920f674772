// Text as a terminal shows it. All but ks_one_line take valid UTF-8, and give "" if the job fails.
#pragma once

#include "util/text.h"

#define KS_ELLIPSIS "\xE2\x80\xA6"

// With nothing in it that a terminal would obey.
const char *ks_one_line(ks_job *job, const char *text);

size_t ks_slice_width(ks_slice text);
size_t ks_width(const char *text);

// Takes the next line from text that is not empty. A word too long for it stays whole, so that a
// path or an option can be copied, unless `splits_words`.
ks_slice ks_take_line(const char **text, size_t width, bool splits_words);

// With an ellipsis, which has this share of what is left before it.
const char *ks_cut(ks_job *job, const char *text, size_t width, double head_share);

// Cuts each at the same place, chosen to keep as many of them distinct as it can.
bool ks_cut_names(ks_job *job, const char **texts, size_t count, size_t width);

// Cuts kernels' labels by whole words, and keeps those that say what each kernel does. Labels that
// differ stay different, by a number at the end where their words find no room.
bool ks_cut_labels(ks_job *job, const char **texts, size_t count, size_t width);
