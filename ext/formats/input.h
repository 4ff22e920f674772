// The bytes that a reader reads: a file or a BLOB, or what either inflates to.
#pragma once

#include "util/text.h"

typedef struct ks_input {
  const char *path;       // NULL for a BLOB
  const char *full_path;  // the same however the file is named
  uint64_t size;          // as stored
  bool gzipped;           // so its content's size is known only by reading it all
  char decimal_mark;      // '.' or ',' where the user has said which; else 0
  // Reads `*size` bytes, or fails in the job. At the end of the content, which `offset` never
  // passes, it reads fewer and says how many. For one thread at a time.
  bool (*read)(ks_job *job, const struct ks_input *input, uint64_t offset, char *buffer,
               size_t *size);
  const void *handle;
} ks_input;

ks_input ks_input_of_bytes(const void *bytes, size_t size);

// Every refusal of a file that is not the reader's holds this phrase, and no other error does.
#define KS_WRONG_KIND "wrong kind of file"

typedef enum {
  KS_INPUT_OTHER,
  KS_INPUT_PICKLE,
  KS_INPUT_NCU_REPORT,
  KS_INPUT_NSYS_REPORT,
  KS_INPUT_PERF_DATA,
  KS_INPUT_SQLITE,
  KS_INPUT_GZIP,
  KS_INPUT_COMPRESSED,  // in another way
  KS_INPUT_WORKBOOK,
  KS_INPUT_TAR,
  KS_INPUT_POINTER,  // that version control keeps in place of a large file
  KS_INPUT_WEB_PAGE,
  KS_INPUT_COLUMNS,  // HDF5, Arrow or Parquet
} ks_input_kind;

// What the first bytes say.
bool ks_input_sniff(ks_job *job, const ks_input *input, ks_input_kind *kind);

// What a file of a known kind is, after "it is", and what to do with it; else NULL.
const char *ks_input_describe(ks_job *job, const ks_input *input, ks_input_kind kind);

// Fails with KS_WRONG_KIND, what was expected, and what to do with a file of a known kind.
bool ks_input_refuse(ks_job *job, const ks_input *input, const char *expected);
