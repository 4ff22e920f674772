// Answers that are worded from the rows of a table. `query` gives their SQL its parameters.
#pragma once

#include "findings/answer/document.h"
#include "table/where.h"

// A table of all the rows of a SELECT, in no document yet.
ks_block *ks_block_of_rows(const ks_query *query, const char *sql);

// `sql` gives the one row of what_if.
bool ks_prediction_write(const ks_query *query, const char *sql, ks_document *document);

// Of ncu's, perf's or line_profiler's output, whichever :file is; its table becomes the document's
// question. `refusal` says why it is no GPU profile.
bool ks_other_profiler_write(const ks_query *query, const char *refusal, ks_document *document);

// Of a recording for which the tables of kernels have `refusal`, which starts with KS_NO_ROWS. It
// fails with that where the recording holds nothing else either.
bool ks_without_kernels_write(const ks_query *query, const char *refusal, ks_document *document);
