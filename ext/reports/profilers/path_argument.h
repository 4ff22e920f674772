// From a table's `path` argument to the bytes of a file or a BLOB.
#pragma once

#include "analysis/ncu/figures.h"
#include "formats/input.h"
#include "table/table.h"

#define KS_PATH_ARGUMENT(help) KS_REQUIRED("path", KS_ANY, help)
#define KS_NCU_PATH_ARGUMENT \
  KS_PATH_ARGUMENT("A file of ncu's CSV or text, or its content as a BLOB.")
#define KS_NCU_ARGUMENT                                                                    \
  KS_ARGUMENT("ncu", KS_ANY,                                                               \
              "ncu's CSV or text of the same program, by path or as a BLOB, to judge the " \
              "launches of its kernels and shapes.")
#define KS_BASELINE_ARGUMENT \
  KS_ARGUMENT("baseline", KS_ANY, "An earlier report to compare with, by path or as a BLOB.")
#define KS_DECIMAL_MARK_ARGUMENT                   \
  KS_CHOICES("decimal_mark", "auto, point, comma", \
             "Whether 1.234 or 1,234 is the fraction, for a file that does not show it.")

// Reads both arguments, and makes the file's name the subject of the job's errors. The file stays
// open until the job ends.
bool ks_path_argument_open(ks_query *query, ks_input *input);

// Loads the report that an argument names, as ks_ncu_load does. Without one, leaves `ncu` as it is.
bool ks_read_ncu(ks_query *query, const char *name, bool all, const ks_ncu **ncu);
