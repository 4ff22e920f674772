#include "analysis/overview.h"

#include "query/summaries.h"

enum { MAIN_SHARE_PCT = 5 };

enum { SERIES, COPY_GROUPS, CALL_GROUPS, PHASE_GROUPS, PHASE_KERNELS, GROUP_KINDS };

// By file, what is pooled once all are read.
typedef struct {
  ks_overview *overview;
  ks_groups *groups[GROUP_KINDS];
  ks_file_ranks *ranks;
  ks_warnings *warnings;
  ks_cpu_tally *host_code;
} loader;

typedef struct {
  const loader *load;
  size_t index;
  const ks_trace *trace;
  const ks_view *view;
  ks_view of_kernels;  // the same, which may leave out warm-up launches
  ks_ledger ledger;
  bool has_series;
  int64_t work_begins;  // when the biggest kernel, or one with 5 %, first starts; else KS_NULL
} measuring;

// Independent passes that each take one thread, the longest first.
enum { OPERATORS, FLOORS, KERNELS_BY_PHASE, PHASES, OWNERS, COPIES, PASS_COUNT };

static bool list_series(const measuring *at) {
  ks_kernel_summary summary = {
      .parts = KS_PID | KS_DEVICE | KS_SHAPE | KS_SM_COUNT,
      .timed = true,
      .overlap = at->view->model->doubts.overlap_is_waiting ? KS_DROP_OVERLAP : KS_IGNORE_OVERLAP};
  return ks_summarize_kernels(&at->load->groups[SERIES][at->index], at->view, summary);
}

static bool measure_ranks(const measuring *at) {
  const ks_overview *overview = at->load->overview;
  ks_file_ranks *file = &at->load->ranks[at->index];
  KS_TRY(ks_members_list(file, overview->job, at->view, 0));
  size_t count = 0;
  for (size_t i = 0; i < file->members.count; i++) count += file->members.items[i].is_rank;
  bool alone = count < 2 && !file->arrivals.count && ks_overview_files(overview)->count == 1;
  return alone || ks_selects_place(at->view->selection) ||
         ks_members_measure(file, overview->job, at->view, 0);
}

static bool sum_owners(const measuring *at) {
  const loader *load = at->load;
  const ks_view *view = at->view;
  ks_job *job = load->overview->job;
  ks_file_overview *file = &load->overview->files[at->index];
  file->turns = view->filters_steps && !ks_selects_window(view->selection) ? 0 : -1;
  for (size_t i = 0; file->turns >= 0 && i < at->ledger.accounts.count; i++) {
    const ks_account *account = &at->ledger.accounts.items[i];
    const ks_lane_steps *steps = ks_counted_steps(view, account);
    if (account->usages.count && steps) file->turns += (int64_t)ks_count_selected_steps(steps);
  }
  return ks_usages_of(&file->usages, job, &at->ledger, false) &&
         ks_waits_find(&file->waits, job, view, &at->ledger);
}

static bool run_pass(void *context, size_t pass) {
  const measuring *at = context;
  const loader *load = at->load;
  const ks_limits *limits = &load->overview->limits;
  switch (pass) {
    case OPERATORS:
      return ks_extras_measure_operators(&load->overview->extras, at->index, at->trace,
                                         &at->of_kernels, ks_limits_machines(limits, at->index));
    case FLOORS:
      return ks_limits_sum_floors(limits, at->index, at->trace, &at->of_kernels);
    case KERNELS_BY_PHASE:
      return ks_summarize_time(&load->groups[PHASE_KERNELS][at->index], at->view, &at->ledger,
                               KS_BY(KS_BY_PHASE) | KS_BY(KS_BY_KERNEL));
    case PHASES:
      return ks_summarize_time(&load->groups[PHASE_GROUPS][at->index], at->view, &at->ledger,
                               KS_BY(KS_BY_PHASE));
    case COPIES:
      return ks_summarize_copies(&load->groups[COPY_GROUPS][at->index], at->view);
    default:
      return sum_owners(at);
  }
}

static bool find_beginning(measuring *at, ks_job *job, const ks_groups *series) {
  double *totals = ks_alloc(job, at->view->launches.names.all.count, sizeof *totals);
  double all = 0, biggest = 0;
  KS_TRY(totals);
  for (const ks_group *group = series->all.items; group < KS_END(&series->all); group++) {
    double total = (double)group->launches.total;
    all += total;
    totals[group->key.kernel] += total;
    biggest = KS_MAX(biggest, totals[group->key.kernel]);
  }
  for (const ks_group *group = series->all.items; group < KS_END(&series->all); group++) {
    double total = totals[group->key.kernel];
    int64_t start = ks_timed_at(&group->launches, 0).start;
    if ((total == biggest || 100 * total >= MAIN_SHARE_PCT * all) &&
        (at->work_begins == KS_NULL || start < at->work_begins))
      at->work_begins = start;
  }
  return true;
}

static bool load_file(void *context, size_t index, ks_trace *trace, const ks_view *view) {
  const loader *load = context;
  const ks_overview *overview = load->overview;
  ks_file_overview *file = &overview->files[index];
  measuring at = {load, index, trace, view, *view, .work_begins = KS_NULL};
  for (size_t kind = 0; kind < GROUP_KINDS; kind++)
    load->groups[kind][index] = ks_groups_make(overview->job, kind != SERIES);
  KS_TRY(trace->format->gpus(trace, &file->gpus) &&
         ks_extras_measure_memory(&overview->extras, index, trace, view) &&
         ks_limits_read(&overview->limits, index, trace, view));
  // Without steps, the series show where start-up ends.
  at.has_series = !view->filters_steps || view->selection->warmup;
  if (at.has_series)
    KS_TRY(list_series(&at) && find_beginning(&at, trace->job, &load->groups[SERIES][index]));
  // Warm-up launches keep a GPU as busy as any others.
  overview->views.files[index].reasons &= (uint8_t)~KS_WARMUP;
  ks_ledger_request request = {.detail = ks_time_detail(KS_BY(KS_BY_PHASE))};
  return ks_ledger_of(&at.ledger, trace->job, view, request) && measure_ranks(&at) &&
         (!overview->graph || ks_graph_visit(overview->graph, index, trace, view)) &&
         ks_parallel_on(trace->job, ks_model_threads(view->model), PASS_COUNT, run_pass, &at) &&
         (at.has_series || list_series(&at)) &&
         (!overview->calls || ks_summarize_calls(&load->groups[CALL_GROUPS][index], view)) &&
         (view->filters_steps || at.work_begins == KS_NULL ||
          ks_waits_find_early(&file->waits, overview->job, view, at.work_begins)) &&
         ks_cpu_tally_file(&load->host_code[index], trace, view,
                           (ks_sample_choice){true, KS_CAUSE_HOST, false}) &&
         (!overview->names_code || ks_whose_measure(&overview->whose, index, trace, view)) &&
         ks_overhead_of(&file->overhead, trace, view) &&
         (!overview->complete ||
          ks_warnings_of(trace, view, &file->overhead, &load->warnings[index])) &&
         (!(overview->complete || overview->replays) || ks_run_measure(&file->run, trace, view)) &&
         (!overview->visit || overview->visit(overview->visit_context, index, trace, view));
}

// A process is named only where it shares its device with another.
static bool find_varying(ks_overview *overview) {
  ks_job *job = overview->job;
  ks_keys files = {.job = job, .width = 1}, devices = {.job = job, .width = 2},
          processes = {.job = job, .width = 3};
  for (size_t i = 0, number; i < overview->series.all.count; i++) {
    const ks_group_key *key = &overview->series.all.items[i].key;
    int64_t place[] = {key->file, key->device, key->pid};
    KS_TRY(ks_keys_add(&files, place, &number) && ks_keys_add(&devices, place, &number) &&
           ks_keys_add(&processes, place, &number));
  }
  overview->varying = (ks_overview_files(overview)->count > 1 ? KS_FILE : 0) |
                      (devices.count > files.count ? KS_DEVICE : 0) |
                      (processes.count > devices.count ? KS_PID : 0);
  return true;
}

// A GPU is in several files where a rank that uses it is.
static bool count_gpus(ks_overview *overview) {
  const ks_roster *roster = &overview->ranks.pairing.roster;
  ks_keys again = {.job = overview->job, .width = 2};
  size_t number;
  for (const ks_member_place *own = roster->places.items; own < KS_END(&roster->places); own++) {
    const ks_member *member = ks_member_at(roster, *own);
    if (own > roster->places.items && ks_member_at(roster, own[-1])->rank == member->rank &&
        overview->files[own[-1].file].usages.count)
      KS_TRY(ks_keys_add(&again, (int64_t[]){own->file, member->lane.device}, &number));
  }
  for (size_t i = 0; i < roster->file_count; i++) {
    const ks_usages *usages = &overview->files[i].usages;
    for (const ks_usage *own = usages->items; own < KS_END(usages); own++)
      overview->gpus += !ks_keys_find(&again, (int64_t[]){(int64_t)i, own->lane.device}, &number);
  }
  return true;
}

static bool pool_files(const loader *load) {
  ks_overview *overview = load->overview;
  ks_views *all = &overview->views;
  ks_job *job = overview->job;
  bool all_in_steps = true;
  for (size_t i = 0; i < all->profiles.files.count; i++) {
    const ks_usages *usages = &overview->files[i].usages;
    const ks_doubts *doubts = &all->files[i].doubts;
    if (ks_run_length(&overview->files[i].run) > ks_run_length(ks_overview_run(overview)))
      overview->longest_file = i;
    ks_overhead_add(&overview->overhead, &overview->files[i].overhead);
    overview->has_lost_rows |= doubts->lost.count > 0;
    overview->has_clock_offset |= doubts->off_clock > 0;
    overview->has_device_clash |= doubts->clashing && all->selection.pid == KS_NULL;
    overview->doubts_exposure |= overview->has_device_clash || ks_lost_much(doubts);
    all_in_steps &= overview->files[i].turns >= 0 || !usages->count;
    overview->turns += KS_MAX(overview->files[i].turns, 0);
    overview->devices += (int64_t)usages->count;
    for (size_t k = 0; k < usages->count; k++)
      KS_TRY(ks_usage_add(job, &overview->usage, &usages->items[k]));
  }
  if (!all_in_steps) overview->turns = 0;
  return ks_loop_pool(&overview->loop, all) && ks_whose_pool(&overview->whose, all) &&
         ks_extras_pool(&overview->extras, all) &&
         ks_views_pool(all, load->groups[CALL_GROUPS], &overview->api) &&
         ks_views_pool(all, load->groups[PHASE_GROUPS], &overview->phases) &&
         ks_views_pool(all, load->groups[PHASE_KERNELS], &overview->phase_kernels) &&
         ks_views_pool(all, load->groups[COPY_GROUPS], &overview->copies) &&
         ks_cpu_tally_pool(&overview->host_code, job, load->host_code, all->profiles.files.count,
                           false) &&
         ks_ranks_compare(&overview->ranks, job, load->ranks, all->profiles.files.count) &&
         count_gpus(overview) &&
         (!overview->complete ||
          ks_collectives_pool(&overview->collectives, all, &overview->ranks.pairing, 0)) &&
         ks_warnings_pool(&overview->warnings, &all->profiles, load->warnings, &overview->ranks) &&
         ks_warnings_merge(&overview->warnings, job);
}

static bool pool_series(const loader *load) {
  ks_overview *overview = load->overview;
  ks_views *all = &overview->views;
  overview->series = ks_groups_make(overview->job, false);
  overview->series.kernels = &all->kernels;
  for (size_t i = 0; i < all->profiles.files.count; i++)
    KS_TRY(ks_groups_merge(&overview->series, &load->groups[SERIES][i], i, all->kernel_of[i]));
  return true;
}

bool ks_overview_load(ks_overview *overview) {
  ks_job *job = overview->job;
  ks_views *all = &overview->views;
  size_t count = all->profiles.files.count;
  if (!overview->profile)
    overview->profile =
        all->profiles.schema ? all->profiles.schema : all->profiles.connection->profile;
  overview->one_file_chosen = all->selection.parts & KS_FILE;
  all->selection.working_gpus = true;
  all->selection.parts = 0;  // or the summaries would be split
  all->needs |= KS_RUN_NEEDS | KS_LEDGER | KS_STEP_REASONS | KS_WARNING_SOURCES | KS_MEMBER_NEEDS;
  all->kept |= overview->replays && count == 1;  // the graph holds its model anyway
  if (overview->names_code) KS_TRY(ks_whose_prepare(&overview->whose, all));
  if (overview->replays)
    KS_TRY((overview->graph = ks_alloc(job, 1, sizeof(ks_graph))) &&
           ks_graph_prepare(overview->graph, all, KS_LIMITING_FILES));
  overview->files = ks_alloc(job, count, sizeof *overview->files);
  loader load = {.overview = overview,
                 .host_code = ks_alloc(job, count, sizeof *load.host_code),
                 .ranks = ks_alloc(job, count, sizeof *load.ranks),
                 .warnings = ks_alloc(job, count, sizeof *load.warnings)};
  for (size_t kind = 0; kind < GROUP_KINDS; kind++)
    KS_TRY(load.groups[kind] = ks_alloc(job, count, sizeof(ks_groups)));
  return overview->files && load.host_code && load.ranks && load.warnings &&
         ks_extras_prepare(&overview->extras, all, overview->complete) &&
         ks_limits_prepare(&overview->limits, all) && ks_views_visit(all, load_file, &load) &&
         ks_kernels_check(&all->kernels, &all->selection) && ks_kernels_label(&all->kernels) &&
         pool_files(&load) && pool_series(&load) &&
         ks_kernel_views_make(&overview->series, &overview->kernels) &&
         ks_limits_pool(&overview->limits, all, &overview->series) && find_varying(overview);
}

bool ks_overview_build_graph(const ks_overview *overview) {
  if (overview->graph->body.job) return true;
  if (!overview->draws_launches) ks_groups_drop_launches(&overview->series);
  return ks_graph_build(overview->graph, &overview->loop);
}

bool ks_loop_is_minor(const ks_overview *overview) {
  const ks_loop *loop = &overview->loop;
  if (overview->turns || overview->views.selection.steps.which != KS_STEADY_IF_FOUND) return false;
  if (ks_is_sweep(overview)) return true;
  double compute = 0;
  for (size_t i = 0; i < loop->all.count; i++)
    compute += (double)loop->all.items[i].times[KS_STEP_COMPUTE];
  return 2 * compute * (double)loop->ranks < (double)overview->usage.compute;
}
