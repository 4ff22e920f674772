// cpu_hotspots: the functions that take the CPU's time, from the samples in a GPU profile.
#include "analysis/sampled/cpu_samples.h"
#include "reports/hotspot_rows.h"
#include "reports/timeline/shared.h"

#define PARTS "file, pid, nvtx, step"

typedef struct {
  ks_views *all;
  ks_sample_choice choice;
  ks_cpu_tally *files, pooled;
} tallies;

static bool read_choice(ks_query *query, ks_sample_choice *choice) {
  int cause = ks_argument_choice(query, "idle_cause");
  *choice = (ks_sample_choice){ks_argument_integer(query, "while_idle", cause > 0),
                               cause ? (ks_cause)(cause - 1) : KS_CAUSE_COUNT, false};
  return choice->while_idle || !cause ||
         ks_fail(query->job, "idle_cause chooses among gaps, and while_idle is 0; leave one out");
}

static bool tally_file(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const tallies *at = context;
  // Here ranges choose samples, and not the work that ends a gap.
  ks_view by_place = *view;
  if (ks_selects_ranges(view->selection)) by_place.reasons = KS_OTHER_PLACE;
  return ks_cpu_tally_file(&at->files[file], trace, &by_place, at->choice);
}

static bool has_chosen_process(const ks_seen *seen, const ks_selection *selection) {
  for (size_t i = 0; i < seen->places.count; i++) {
    if (ks_keys_at(&seen->places, i)[0] == selection->pid) return true;
  }
  return selection->pid == KS_NULL;
}

// Where there are samples, and none is kept for want of gaps or of launches.
static bool check_gpu_side(tallies *at) {
  ks_views *all = at->all;
  ks_job *job = all->profiles.job;
  ks_seen *seen = &at->pooled.parts.seen;
  if (!seen->possible || seen->selected ||
      (!at->choice.while_idle && all->selection.device == KS_NULL))
    return true;
  // The other arguments' own faults come first.
  ks_seen others = *seen;
  others.selected = 1;
  ks_seen_merge_ranges(&others, &all->kernels.seen);
  KS_TRY(ks_views_check(all, false) && ks_check_gpu_place(all) &&
         ks_seen_check(&others, &all->selection, "CPU sample"));
  bool has_calls = false;
  for (size_t i = 0; i < all->profiles.files.count; i++)
    has_calls |= all->files[i].launches.seen.calls > 0;
  if (!has_calls)
    return ks_fail(job, KS_NO_ROWS "the launching threads are not known, because %s",
                   ks_say_unrecorded(job, all->kernels.seen.help, KS_CALL_RECORDS));
  if (!at->choice.while_idle || !has_chosen_process(seen, &all->selection)) return true;
  bool by_cause = at->choice.cause != KS_CAUSE_COUNT;
  return ks_fail(job,
                 KS_NO_ROWS "no %sCPU sample of a launching thread falls in a gap%s%s. A thread "
                            "that sleeps takes none; gpu_idle says why the GPU waited, and without "
                            "%s all samples count",
                 ks_selects_part(&all->selection) || all->selection.steps.which ? "selected " : "",
                 by_cause ? " whose cause is " : "",
                 by_cause ? ks_cause_name(at->choice.cause) : "",
                 by_cause ? "idle_cause" : "while_idle");
}

static void add_part(ks_query *query, const void *context, const ks_hotspot *spot) {
  const tallies *at = context;
  const ks_groups *parts = &at->pooled.parts;
  ks_part part = ks_group_part(at->all, parts, &parts->all.items[spot->event]);
  ks_row_split(query, &part);
  ks_row_parts(query, &part, KS_NVTX);
}

static bool run(ks_query *query) {
  tallies at = {.all = ks_read_views(query, PARTS, 0)};
  KS_TRY(at.all && read_choice(query, &at.choice));
  size_t count = at.all->profiles.files.count;
  at.all->needs = ks_cpu_tally_needs(at.choice, &at.all->selection);
  return (at.files = ks_alloc(query->job, count, sizeof *at.files)) &&
         ks_views_visit(at.all, tally_file, &at) &&
         ks_cpu_tally_pool(&at.pooled, query->job, at.files, count,
                           at.all->selection.parts & KS_FILE) &&
         check_gpu_side(&at) &&
         ks_check_summary(at.all, &at.pooled.parts.seen, "CPU sample", KS_CPU_SAMPLE_RECORDS) &&
         ks_add_hotspot_rows(query, &at.pooled.functions, add_part, &at);
}

static const ks_column columns[] = {
    KS_HOTSPOT_COLUMNS("Always cpu-samples. Shares are of the selected samples, or of its split "
                       "where split_by is given.",
                       "Samples in its own code."),
    KS_SPLIT_COLUMN,
    KS_PROCESS_COLUMNS,
    KS_NVTX_COLUMN,
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT,
    KS_ARGUMENT("while_idle", KS_FLAG,
                "1 keeps the samples in a GPU's gaps, of the threads that launch on it."),
    KS_CHOICES("idle_cause", "any, " KS_CAUSE_NAMES,
               "Keep the samples in gaps of this cause, of the thread whose launch ends each."),
    KS_WINDOW_ARGUMENTS,
    KS_PROCESS_ARGUMENTS,
    KS_ARGUMENT("device", KS_INTEGER,
                "Keep only the threads that launch on this GPU, and its gaps."),
    KS_RANGE_ARGUMENTS,
    KS_STEP_ARGUMENTS,
    KS_SPLIT_BY(PARTS),
    {0},
};

const ks_table ks_cpu_hotspots_table = {
    .name = "cpu_hotspots",
    .help = "The functions that take the CPU's time, from a profile's own samples, biggest first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
