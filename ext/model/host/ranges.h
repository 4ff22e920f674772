// The NVTX ranges of one file.
#pragma once

#include "model/host/threads.h"
#include "trace/trace.h"

typedef struct {
  int64_t start, end;
  uint32_t title, thread;  // the thread that opened it
} ks_range;

// What a range is called. The default domain, or one that was never named, is KS_NO_INDEX.
typedef struct {
  uint32_t name, domain;
  uint32_t folded;   // the name with # for its numbers
  bool of_operator;  // emit_nvtx made ranges of this title
} ks_range_title;

typedef KS_VECTOR(ks_range) ks_range_list;

typedef struct {
  ks_range_list all;  // by start, and the longer first: after every range that holds it
  KS_VECTOR(ks_range_title) titles;
  ks_strings names, domains;
  size_t unclosed;       // these end at the last NVTX event, as in nsys
  size_t impossible;     // left out for their timestamps
  bool marks_operators;  // some are emit_nvtx's
} ks_ranges;

// The names go in the trace's `keep` job, and the rest in the threads'.
// With `own_threads`, a range that another thread closes is no thread's.
bool ks_ranges_load(ks_ranges *ranges, ks_trace *trace, ks_threads *threads, bool raw_names,
                    bool own_threads);

// Until it is settled, a range that was never closed has this end.
#define KS_UNCLOSED INT64_MAX

// Ends the unclosed ranges, and puts the longer first among those that start together.
bool ks_ranges_settle(ks_ranges *ranges, ks_job *job, int64_t last_time);

static inline const char *ks_title_name(const ks_ranges *ranges, size_t title) {
  return ks_strings_at(&ranges->names, ranges->titles.items[title].name);
}

// Whether a name or GLOB pattern, perhaps after "domain:", means it. A failure is kept by
// `scratch`.
bool ks_title_matches(const ks_ranges *ranges, size_t title, const char *pattern, ks_text *scratch);

static inline const char *ks_title_domain(const ks_ranges *ranges, size_t title) {
  uint32_t domain = ranges->titles.items[title].domain;
  return domain == KS_NO_INDEX ? NULL : ks_strings_at(&ranges->domains, domain);
}
