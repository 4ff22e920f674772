// Whether a file is still the one that was read.
#pragma once

#include "util/text.h"

// Adds to `stamp` text that differs once the file is changed, replaced or removed.
//
// File times move in ticks, so a file that changed in this tick could change again unseen. With
// `may_wait`, a short tick is waited out; otherwise `*settled` is cleared.
bool ks_file_stamp(const char *path, bool may_wait, ks_text *stamp, bool *settled);

// Whether the first file was written, and got its name, no later than the second.
bool ks_file_came_first(ks_job *job, const char *first, const char *second);
