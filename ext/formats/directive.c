#include "formats/directive.h"

#include "names/mangled.h"

// KS_NULL where it starts with no digit.
static int64_t take_number(ks_slice *text) {
  int64_t number = 0;
  size_t digits = 0;
  for (; digits < KS_MIN(text->size, 9) && ks_is_digit(text->bytes[digits]); digits++)
    number = 10 * number + (text->bytes[digits] - '0');
  *text = ks_slice_after(*text, digits);
  return digits ? number : KS_NULL;
}

// Takes "_l" and "12" from the end of "f_l12".
static bool take_last_line(ks_slice *text, const char *mark, int64_t *line) {
  ks_slice rest = *text;
  while (rest.size && ks_is_digit(rest.bytes[rest.size - 1])) rest.size--;
  ks_slice digits = ks_slice_after(*text, rest.size);
  KS_TRY(digits.size && ks_slice_take_end(&rest, mark));
  *line = take_number(&digits);
  *text = rest;
  return true;
}

// NVIDIA's OpenMP: nvkernel_solve_F1L204_2. The F numbers the file, and the last L is the loop's.
static bool read_nvidia_openmp(ks_slice name, ks_source_frame *frame) {
  KS_TRY(ks_slice_take(&name, "nvkernel_"));
  for (const char *at = name.bytes; (at = strstr(at, "_F")); at++) {
    ks_slice rest = ks_slice_of(at + strlen("_F"));
    if (take_number(&rest) == KS_NULL || !ks_slice_take(&rest, "L")) continue;
    *frame =
        (ks_source_frame){.line = take_number(&rest), .function = ks_slice_between(name.bytes, at)};
    return true;
  }
  return false;
}

// Clang's: __omp_offloading_802_5a1c_main_l12, with the numbers of a disk and a file.
static bool read_clang_openmp(ks_slice name, ks_source_frame *frame) {
  (void)ks_slice_take_end(&name, ".kd");
  KS_TRY(ks_slice_take(&name, "__omp_offloading_"));
  for (int numbers = 0; numbers < 2; numbers++) {
    name = ks_slice_after(name, strspn(name.bytes, "0123456789abcdef"));
    KS_TRY(ks_slice_take(&name, "_"));
  }
  int64_t count;
  if (!take_last_line(&name, "_l", &frame->line))
    KS_TRY(take_last_line(&name, "_", &count) && take_last_line(&name, "_l", &frame->line));
  frame->function = name;
  return true;
}

// NVIDIA's OpenACC: main_58_gpu, main_58_gpu__red for its reduction, and main_58_gpu__1 for
// a line's second kernel.
static bool read_nvidia_openacc(ks_slice name, ks_source_frame *frame) {
  int64_t count;
  (void)ks_slice_take_end(&name, "__red");
  (void)take_last_line(&name, "__", &count);
  KS_TRY(ks_slice_take_end(&name, "_gpu") && take_last_line(&name, "_", &frame->line) &&
         !ks_slice_find(name, "__pgi_uacc"));
  // A static function's name comes after its file's path, and that after its length.
  ks_slice rest = name;
  int64_t path = ks_slice_take(&rest, "_") ? take_number(&rest) : KS_NULL;
  bool is_static = path != KS_NULL && ks_slice_take(&rest, "_") && (size_t)path < rest.size;
  frame->function = is_static ? ks_slice_after(rest, (size_t)path) : name;
  return true;
}

// Cray's, solve_$ck_L12_3, and GCC's, main$_omp_fn$0, are alike for both kinds of directive.
static bool read_others(const char *name, ks_source_frame *frame) {
  const char *cray = strstr(name, "$ck_L"), *gcc = strstr(name, "_omp_fn");
  KS_TRY(cray || (gcc && gcc > name && strchr("$.", gcc[-1])));
  ks_slice line = ks_slice_of(cray ? cray + strlen("$ck_L") : "");
  *frame = (ks_source_frame){.line = take_number(&line), .function = {name, strcspn(name, "$.")}};
  return true;
}

bool ks_directive_of_kernel(ks_job *job, const char *kernel, ks_source_frame *frame,
                            unsigned *languages) {
  ks_slice name = ks_slice_of(kernel);
  *frame = (ks_source_frame){.line = KS_NULL};
  if (read_nvidia_openmp(name, frame) || read_clang_openmp(name, frame)) {
    *languages |= KS_IN_OPENMP;
  } else if (read_nvidia_openacc(name, frame)) {
    *languages |= KS_IN_OPENACC;
  } else {
    KS_TRY(read_others(kernel, frame));
  }
  if (ks_slice_starts(frame->function, "_Z")) {
    const char *symbol = ks_format(job, "%.*s", (int)frame->function.size, frame->function.bytes);
    KS_TRY(symbol && (symbol = ks_readable_name(job, symbol)));
    frame->function = ks_slice_of(ks_qualified_name(job, symbol));
  } else if (ks_slice_take_end(&frame->function, "_")) {
    *languages |= KS_IN_FORTRAN;
  }
  return frame->function.size > 0;
}
