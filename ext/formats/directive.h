// Compilers name the kernel of an OpenACC or OpenMP directive after its function and its line.
#pragma once

#include "formats/frame.h"

// What a recording shows its program to be written in.
enum {
  KS_IN_PYTHON = 1 << 0,
  KS_IN_XLA = 1 << 1,  // JAX or TensorFlow
  KS_IN_OPENACC = 1 << 2,
  KS_IN_OPENMP = 1 << 3,
  KS_IN_FORTRAN = 1 << 4,
};

// False for any other kernel. The frame has no file, and its text is in `job` or in `kernel`. Adds
// to `languages`. A failure is kept by the job.
bool ks_directive_of_kernel(ks_job *job, const char *kernel, ks_source_frame *frame,
                            unsigned *languages);
