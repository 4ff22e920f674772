// Whose the time of an overview is: which code, module and operator owns most of some launches,
// gaps or waits. For any other set of them, go through it with a ks_site_cursor.
#pragma once

#include "query/time_by.h"
#include "query/views.h"

// The calls in which the host waits for the GPU, from one place in the program.
typedef struct {
  const char *call;
  const char *op;    // that the program called, as aten::item; or NULL
  const char *code;  // or NULL
  int64_t count, time;
} ks_wait_site;

typedef KS_VECTOR(ks_wait_site) ks_wait_sites;

typedef struct {
  ks_groups times;       // by all that a ks_time_choice and a ks_culprit have; may be empty
  ks_wait_sites waits;   // those in the selected time with an operator or code, the longest first
  unsigned languages;    // of KS_IN_PYTHON and its like, as far as the files show
  bool has_first_lines;  // as in ks_code
  bool is_mostly_uncaptured;  // most of PyTorch's kernel time is in graphs with no capture

  // Private.
  struct ks_file_whose *files;
  ks_strings forwards;
  KS_VECTOR(const char *) classes;  // by those
} ks_whose;

// Adds to the views' needs. Then a file is measured while it is visited, on any thread.
bool ks_whose_prepare(ks_whose *whose, ks_views *all);
bool ks_whose_measure(const ks_whose *whose, size_t file, ks_trace *trace, const ks_view *view);
bool ks_whose_pool(ks_whose *whose, ks_views *all);

// The class of the module that this code is the forward of, or NULL.
const char *ks_class_of_code(const ks_whose *whose, const char *code);

// Some of the time. A zeroed one is none of it.
typedef struct {
  unsigned work;                                 // a bit for each ks_work
  unsigned causes;                               // of idle time, a bit for each ks_cause
  const char *kernel, *category, *phase, *code;  // each NULL for any; a kernel by its name
} ks_time_choice;

enum { KS_ALL_WORK = (1 << KS_WORK_COUNT) - 1, KS_ALL_CAUSES = (1 << KS_CAUSE_COUNT) - 1 };

typedef struct {
  const char *name;
  int64_t time, idle;  // the second is a part of the first
} ks_owned_time;

typedef struct {
  KS_VECTOR(ks_owned_time) owners;  // the biggest first, and none without a name
  int64_t total;                    // with the time that has no owner
} ks_owned_times;

// By KS_BY_CODE, KS_BY_MODULE or KS_BY_OP.
bool ks_whose_list(ks_owned_times *list, const ks_whose *whose, ks_time_choice choice,
                   ks_dimension by);

// What owns most of the chosen time, and how much of that. A name is NULL where less than a tenth
// has any. The module and the operator are those of the code's part, so that they go together.
typedef struct {
  struct {
    const char *name;
    double pct;
  } code, module, op;
} ks_culprit;

bool ks_culprit_of(ks_culprit *culprit, const ks_whose *whose, ks_time_choice choice);
