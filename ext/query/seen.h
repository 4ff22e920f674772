// What a scan met before the selection, so that an empty result can be explained.
#pragma once

#include "query/selection.h"
#include "trace/format.h"
#include "util/intern.h"
#include "util/intervals.h"

// Of the files' code, or of their modules.
typedef struct {
  bool any, known;    // some has the name that in_code or in_module gives
  const char *names;  // else a list of some, for a message
} ks_seen_stacks;

typedef struct {
  const ks_recording_help *help;  // of the first file
  size_t possible, impossible;    // records, by their timestamps
  size_t selected;
  bool has_stacks;       // of Python, whoever's their code is
  size_t launch_calls;   // counted only in a file with no launch
  const char *why_none;  // and what such a file says of that, or NULL
  size_t warmup;         // left out by nothing else, and not counted as selected

  // Noted only under a selection.
  ks_keys places;                 // pid, device and stream
  KS_VECTOR(ks_interval) starts;  // by place: the first and the last
  size_t reaching;  // GPU operations left out only for starting early, which run into the window

  // Noted only where the selection uses ranges.
  size_t ranges, calls;
  size_t steps;                     // the most of any process, where the selection uses steps
  size_t stages;                    // likewise of any file
  ks_strings kinds;                 // of those steps
  bool in_range_known, nvtx_known;  // some range has that name
  const char *range_names;          // a list of some, for a message
  ks_seen_stacks code, modules;     // where those parts are needed
} ks_seen;

ks_seen ks_seen_make(ks_job *job);

bool ks_seen_note(ks_seen *seen, int64_t start, int64_t pid, int64_t device, int64_t stream);
bool ks_seen_merge(ks_seen *into, const ks_seen *from);
void ks_seen_merge_ranges(ks_seen *into, const ks_seen *from);

// Says that a kind of record is missing, and how to record it. "" where the job fails.
const char *ks_say_unrecorded(ks_job *job, const ks_recording_help *help, ks_record_kind kind);

// Fails, naming the argument at fault, where nothing was selected or the selection needs ranges
// that the files lack. `noun` is one record: "launch".
bool ks_seen_check(const ks_seen *seen, const ks_selection *selection, const char *noun);

// Fails where the files have no modules, or no code, and those are asked for: all of them, or the
// one that is `sought`.
bool ks_seen_check_stacks(const ks_seen *seen, bool modules, bool code, const char *sought);

// Says why the files have no modules, and what to do. "" where the job fails.
const char *ks_say_no_modules(const ks_seen *seen);

// Fails only where no record has the selection's device, or none its stream.
bool ks_seen_check_gpu(const ks_seen *seen, const ks_selection *selection, const char *noun);

// Fails where the files have no steps, or not those that are asked for.
bool ks_seen_check_steps(const ks_seen *seen, const ks_selection *selection);
