#include <math.h>

#include "analysis/stages.h"
#include "reports/timeline/shared.h"
#include "util/units.h"

static bool measure(void *runs, size_t file, ks_trace *trace, const ks_view *view) {
  return ks_run_measure((ks_run *)runs + file, trace, view);
}

static bool add_row(ks_query *query, const ks_views *all, size_t file, const ks_run *run,
                    size_t number) {
  const ks_run_stage *own = &run->stages.items[number];
  int64_t duration = ks_length(own->time);
  ks_row_integer(query, (int64_t)number + 1);
  ks_row_text(query, ks_stage_kind_name(own->stage.kind));
  ks_row_text(query, own->name);
  ks_row_integer(query, own->time.start);
  ks_row_integer(query, own->time.end);
  ks_row_integer(query, duration);
  ks_row_real(query, ks_percent(duration, ks_run_length(run)));
  ks_row_integer(query, own->stage.loop ? (int64_t)own->stage.steps : KS_NULL);
  ks_row_real(query, own->stage.step_time);
  ks_row_real(query, ks_percent(own->busy, duration));
  ks_row_text(query, own->top_kernel == KS_NO_INDEX
                         ? NULL
                         : all->kernels.labels[all->kernel_of[file][own->top_kernel]]);
  ks_row_text(query, ks_stage_evidence(query->job, own));
  ks_row_text(query, all->profiles.files.items[file]);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_views *all = ks_read_views(query, "", KS_RUN_NEEDS);
  KS_TRY(all);
  ks_run *runs = ks_alloc(query->job, all->profiles.files.count, sizeof *runs);
  KS_TRY(runs && ks_views_visit(all, measure, runs) && ks_views_check(all, false) &&
         ks_kernels_label(&all->kernels));
  for (size_t file = 0; file < all->profiles.files.count; file++) {
    for (size_t i = 0; i < runs[file].stages.count; i++)
      KS_TRY(add_row(query, all, file, &runs[file], i));
  }
  return true;
}

static const ks_column columns[] = {
    KS_COLUMN("stage", INTEGER,
              "The stage's number, from 1. Other tables take it as their stage argument."),
    KS_ONE_OF("kind", "start_up, loop, once, shut_down",
              "start_up, loop, once (GPU work that does not repeat) or shut_down."),
    KS_COLUMN("name", TEXT, "The range around it or, of a loop, those that mark its steps."),
    KS_COLUMN("start_ns", INTEGER, "When it starts. The first starts with the recording."),
    KS_COLUMN("end_ns", INTEGER, "When the next starts. The last ends with the last record."),
    KS_COLUMN("duration_ns", INTEGER, "Its length, host time included."),
    KS_COLUMN("share_pct", REAL, "duration_ns as a share of the recording."),
    KS_COLUMN("steps", INTEGER, "How many steps a loop has, not counting empty ones."),
    KS_COLUMN("step_ns", REAL, "The mean of those that are steady or slow."),
    KS_COLUMN("busy_pct", REAL, "How much of it the busiest process's busiest GPU worked."),
    KS_COLUMN("top_label", TEXT, "The kernel with most time there."),
    KS_COLUMN("evidence", TEXT,
              "How a loop was found, with any close second reading; else what the host did."),
    KS_FILE_COLUMN,
    {0},
};

static const ks_argument arguments[] = {KS_PROFILE_ARGUMENT, KS_STEP_BY_ARGUMENT, {0}};

const ks_table ks_run_stages_table = {
    .name = "run_stages",
    .help =
        "The whole recording in stages: start-up, each loop, work that is done once, and the end.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
