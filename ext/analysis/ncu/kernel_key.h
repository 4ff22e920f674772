// One key for the ways in which nsys, ncu and a demangler spell a kernel's name.
//   nsys: void at::native::fill<(int)2, (bool)1, std::array<char *, (unsigned long)1>>(const T1 *)
//   ncu:  void at::fill<2, 1, std::array<char *, 1>>(const T1 *)
//   key:  fill<2,1,array<char*,1>>(T1*)
#pragma once

#include "util/job.h"

// `name` is demangled.
const char *ks_kernel_key(ks_job *job, const char *name);
