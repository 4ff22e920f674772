// Whose code and module each stretch of the critical path is. Needs KS_CODE, or for modules alone
// KS_ORIGINS.
#pragma once

#include "analysis/path/shares.h"

// Divides segments wherever their thread enters or leaves code or a module. Start with the first
// two set.
typedef struct {
  const ks_graph *graph;
  unsigned detail;

  // Of the piece in hand; the names may be NULL.
  const char *code, *module;
  int64_t length;

  // Private.
  ks_site_cursor sites;
  const ks_segment *segment;
  int64_t done;
} ks_segment_splitter;

static inline void ks_segment_split(ks_segment_splitter *splitter, const ks_segment *segment) {
  splitter->segment = segment;
  splitter->done = 0;
}

// Moves to the next piece, if there is one.
bool ks_segment_next(ks_segment_splitter *splitter);

// Sets `code` and `module` to those that have most of a segment. `job` is for scratch.
bool ks_segment_tell(ks_segment_splitter *splitter, ks_job *job, const ks_segment *segment);

typedef struct {
  ks_path_share share;
  size_t whole;  // the number of the share that it is a part of
  const char *code, *module;
} ks_path_part;

typedef KS_VECTOR(ks_path_part) ks_path_parts;

// The shares of the recording's path, each with the code and the module that have most of it; or
// divided by code, by module or by both, and then without totals. Biggest first, in the graph's
// job.
bool ks_path_parts_make(ks_path_parts *parts, const ks_graph *graph, const ks_path_shares *shares,
                        unsigned detail, bool by_code, bool by_module);
