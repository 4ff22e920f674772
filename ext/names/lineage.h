// What stays of a kernel's name from one build of a program to the next.
#pragma once

#include "util/text.h"

// The name with # for each line number, serial number and hash, such as compilers put in the
// kernels that they generate: main_#_gpu. Template arguments and parameters stay. NULL on a
// failure.
const char *ks_kernel_lineage(ks_job *job, const char *name);
