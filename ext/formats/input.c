#include "formats/input.h"

#include <string.h>

static bool read_bytes(ks_job *job, const ks_input *input, uint64_t offset, char *buffer,
                       size_t *size) {
  (void)job;
  *size = (size_t)KS_MIN(*size, input->size - offset);
  if (*size) memcpy(buffer, (const char *)input->handle + offset, *size);
  return true;
}

ks_input ks_input_of_bytes(const void *bytes, size_t size) {
  return (ks_input){.size = size, .read = read_bytes, .handle = bytes};
}

#define MAGIC_AT(offset, bytes, kind, what) \
  { offset, bytes, sizeof(bytes) - 1, kind, what }
#define MAGIC(bytes, kind) MAGIC_AT(0, bytes, kind, NULL)
#define PACKED(bytes, name, program)      \
  MAGIC_AT(0, bytes, KS_INPUT_COMPRESSED, \
           "compressed with " name "; unpack it first, with " program)
#define COLUMNS(bytes, name) \
  MAGIC_AT(0, bytes, KS_INPUT_COLUMNS, name "; from Nsight Systems, export with --type sqlite")

enum { TAR_MARK_AT = 257, SNIFFED_BYTES = 264 };

static const struct magic {
  size_t offset;
  const char *bytes;
  size_t size;
  ks_input_kind kind;
  const char *what;  // where that does not depend on the file's name
} magics[] = {
    MAGIC("\x80\x02", KS_INPUT_PICKLE),
    MAGIC("\x80\x03", KS_INPUT_PICKLE),
    MAGIC("\x80\x04", KS_INPUT_PICKLE),
    MAGIC("\x80\x05", KS_INPUT_PICKLE),
    MAGIC("NVR\0", KS_INPUT_NCU_REPORT),
    MAGIC("NVIDIA Tegra Pro", KS_INPUT_NSYS_REPORT),
    MAGIC("PERFILE2", KS_INPUT_PERF_DATA),
    MAGIC("SQLite format 3\0", KS_INPUT_SQLITE),
    MAGIC_AT(0, "\x1F\x8B", KS_INPUT_GZIP, "compressed; unpack it first"),
    PACKED("\x28\xB5\x2F\xFD", "zstd", "unzstd"),
    PACKED("\xFD\x37zXZ", "xz", "unxz"),
    PACKED("\x04\x22\x4D\x18", "lz4", "unlz4"),
    PACKED("7z\xBC\xAF\x27\x1C", "7-Zip", "7z x"),
    // After "BZh" and the digit of its level.
    MAGIC_AT(4, "1AY&SY", KS_INPUT_COMPRESSED,
             "compressed with bzip2; unpack it first, with bunzip2"),
    PACKED("BZh9", "bzip2", "bunzip2"),
    MAGIC_AT(0, "PK\x03\x04", KS_INPUT_WORKBOOK,
             "a zip archive or a workbook; unpack it, or save it as CSV"),
    MAGIC_AT(TAR_MARK_AT, "ustar\0", KS_INPUT_TAR, NULL),
    MAGIC_AT(TAR_MARK_AT, "ustar  \0", KS_INPUT_TAR, NULL),
    MAGIC_AT(0, "version https://git-lfs.", KS_INPUT_POINTER,
             "a Git LFS pointer, and not the file itself; fetch that with: git lfs pull"),
    MAGIC_AT(0, "/annex/objects/", KS_INPUT_POINTER,
             "a git-annex pointer, and not the file itself; fetch that with: git annex get"),
    MAGIC("<!DOCTYPE html", KS_INPUT_WEB_PAGE),
    MAGIC("<!doctype html", KS_INPUT_WEB_PAGE),
    MAGIC("<html", KS_INPUT_WEB_PAGE),
    COLUMNS("\x89HDF\r\n", "an HDF5 file"),
    COLUMNS("ARROW1\0", "an Arrow file"),
    COLUMNS("PAR1\x15", "a Parquet file"),
};

// Leaves NULL for a file of no known kind.
static bool find_magic(ks_job *job, const ks_input *input, const struct magic **found) {
  char head[SNIFFED_BYTES + 1];
  size_t size = sizeof head, blank = 0;
  KS_TRY(input->read(job, input, 0, head, &size));
  while (blank < size && (head[blank] == '\n' || head[blank] == '\r')) blank++;
  for (*found = magics; *found < magics + KS_COUNT(magics); ++*found) {
    size_t at = (*found)->kind == KS_INPUT_WEB_PAGE ? blank : (*found)->offset;
    if (size >= at + (*found)->size && memcmp(head + at, (*found)->bytes, (*found)->size) == 0)
      return true;
  }
  *found = NULL;
  return true;
}

bool ks_input_sniff(ks_job *job, const ks_input *input, ks_input_kind *kind) {
  const struct magic *magic;
  KS_TRY(find_magic(job, input, &magic));
  *kind = magic ? magic->kind : KS_INPUT_OTHER;
  return true;
}

// The path as one word of a command.
static const char *as_word(ks_job *job, const ks_input *input) {
  const char *path = input->path ? input->path : "FILE";
  ks_text word = {.job = job};
  ks_text_add(&word, "./", path[0] == '-' ? 2 : 0);
  ks_text_add_shell_word(&word, path);
  return ks_text_finish(&word) ? word.bytes : "FILE";
}

const char *ks_input_describe(ks_job *job, const ks_input *input, ks_input_kind kind) {
  const char *word = as_word(job, input);
  if (kind == KS_INPUT_TAR)
    return ks_format(job, "a tar archive; unpack it with: tar -xf %s", word);
  if (input->gzipped && kind != KS_INPUT_OTHER && kind != KS_INPUT_PICKLE)
    return "a gzipped binary file; unpack it first";
  switch (kind) {
    case KS_INPUT_NCU_REPORT:
      return ks_format(job,
                       "a binary Nsight Compute report; export it with: ncu --import %s --csv "
                       "--print-units base > report.csv",
                       word);
    case KS_INPUT_NSYS_REPORT:
      return ks_format(job, "an Nsight Systems report; export it with: nsys export -t sqlite %s",
                       word);
    case KS_INPUT_PERF_DATA:
      return ks_format(job, "perf's binary data; export it with: perf script -i %s > script.txt",
                       word);
    case KS_INPUT_PICKLE:
      return "a Python pickle; line_profile reads .lprof files";
    case KS_INPUT_SQLITE:
      return "an SQLite database; kernel_stats reads Nsight Systems exports";
    case KS_INPUT_WEB_PAGE:
      return "a web page; if it was downloaded, fetch the raw file in its place";
    case KS_INPUT_OTHER: {
      size_t size = 1;
      return input->read(job, input, 0, (char[1]){0}, &size) && !size ? "empty" : NULL;
    }
    default: {
      const struct magic *magic;
      return find_magic(job, input, &magic) && magic ? magic->what : NULL;
    }
  }
}

bool ks_input_refuse(ks_job *job, const ks_input *input, const char *expected) {
  ks_input_kind kind;
  KS_TRY(ks_input_sniff(job, input, &kind));
  const char *found = ks_input_describe(job, input, kind);
  if (found) return ks_fail(job, KS_WRONG_KIND ": it is %s", found);
  return ks_fail(job, KS_WRONG_KIND ": expected %s", expected);
}
