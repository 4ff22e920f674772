#include "analysis/whose.h"

#include "util/sort.h"

enum {
  DIMENSIONS = KS_BY(KS_BY_ACTIVITY) | KS_BY(KS_BY_CAUSE) | KS_BY(KS_BY_CATEGORY) |
               KS_BY(KS_BY_KERNEL) | KS_BY(KS_BY_PHASE) | KS_BY(KS_BY_OP) | KS_BY(KS_BY_MODULE) |
               KS_BY(KS_BY_CODE),
  LEAST_OWNED_PCT = 10,
};

typedef struct {
  const char *code, *class;
} forward;

typedef struct ks_file_whose {
  ks_groups times;
  ks_wait_sites waits;
  unsigned languages;
  bool has_first_lines;
  KS_VECTOR(forward) forwards;
  double work, uncaptured;  // the time of the selected launches, and of a part of them
} ks_file_whose;

bool ks_whose_prepare(ks_whose *whose, ks_views *all) {
  all->needs |= ks_time_needs(DIMENSIONS);
  return (whose->files =
              ks_alloc(all->profiles.job, all->profiles.files.count, sizeof *whose->files)) != NULL;
}

typedef struct {
  ks_job *keep;
  const ks_view *view;
  ks_wait_sites *waits;
  ks_keys known;
  ks_site_cursor sites;
  ks_host_cursor ranges;
  size_t step;
} wait_finder;

static bool is_selected(wait_finder *at, const ks_api_call *call) {
  const ks_selection *selection = at->view->selection;
  int64_t pid = at->view->model->host.threads.all.items[call->thread].pid;
  return ks_selects(selection, call->start, pid, selection->device, selection->stream) &&
         ks_steps_keep(at->view, pid, call->start, &at->step) &&
         ks_ranges_keep(at->view, &at->ranges, call);
}

// `before` is its thread's last call, or NULL.
static bool add_wait(wait_finder *at, const ks_api_call *call, const ks_api_call *before) {
  const ks_host *host = &at->view->model->host;
  ks_site_seek_call(&at->sites, call);
  uint32_t op = ks_operator_called(&host->operators, at->sites.op_call);
  const char *name = ks_strings_at(&host->calls.names, call->name);
  ks_wait_site own = {NULL, ks_operator_call_name(&host->operators, op),
                      ks_stack_name(&host->code.stacks, at->sites.site.code), 0, 0};
  size_t number;
  if (!own.op && !own.code) return true;
  KS_TRY(ks_keys_add(&at->known, (int64_t[]){call->name, (intptr_t)own.op, (intptr_t)own.code},
                     &number) &&
         (number < at->waits->count ||
          ((own.call = ks_format(at->keep, "%s", name)) && KS_PUSH(at->keep, at->waits, own))));
  // A copy to pageable memory does the waiting, and the operator's wait after it finds nothing
  // left.
  bool follows_copy =
      own.op && before && before->start >= host->operators.calls.all.items[op].start &&
      before->end <= call->start && ks_kind_of(&host->calls, before).cause == KS_CAUSE_COPY &&
      ks_kind_of(&host->calls, before).role != KS_AWAITS_COPY;
  at->waits->items[number].count++;
  return ks_add(at->keep, &at->waits->items[number].time,
                call->end - (follows_copy ? before : call)->start);
}

static bool find_waits(ks_wait_sites *waits, ks_trace *trace, const ks_view *view) {
  const ks_host *host = &view->model->host;
  wait_finder at = {trace->keep,
                    view,
                    waits,
                    {.job = trace->job, .width = 3},
                    .sites = ks_site_cursor_make(view->model, KS_CODE)};
  const ks_api_call **last =
      (const ks_api_call **)ks_alloc(trace->job, host->threads.all.count, sizeof *last);
  KS_TRY(last);
  for (size_t i = 0; i < host->calls.all.count; i++) {
    const ks_api_call *call = &host->calls.all.items[i];
    ks_call_role role = ks_kind_of(&host->calls, call).role;
    if ((ks_role_blocks(role) || role == KS_AWAITS_COPY) && is_selected(&at, call))
      KS_TRY(add_wait(&at, call, last[call->thread]));
    last[call->thread] = call;
    KS_TRY(ks_poll_step(trace->job, i));
  }
  return true;
}

static void measure_graphs(ks_file_whose *own, const ks_view *view) {
  const ks_model *model = view->model;
  bool of_pytorch = model->host.operators.indexed;
  for (const ks_operation *work = model->operations.items;
       of_pytorch && work < KS_END(&model->operations); work++) {
    double time = ks_left_out(view, work) ? 0 : (double)(work->end - work->start);
    own->work += time;
    if (ks_is_replayed(model, work) && !ks_type_of(model, work)->graph &&
        ks_origin_of(model, work).call == KS_NO_INDEX)
      own->uncaptured += time;
  }
}

bool ks_whose_measure(const ks_whose *whose, size_t file, ks_trace *trace, const ks_view *view) {
  const ks_code *code = &view->model->host.code;
  ks_file_whose *own = &whose->files[file];
  ks_ledger ledger;
  *own = (ks_file_whose){ks_groups_make(trace->keep, true), .languages = code->languages,
                         .has_first_lines = code->has_first_lines};
  for (size_t i = 0; i < code->stacks.classes.count; i++) {
    forward named = {ks_strings_at(&code->stacks.frames, i), code->stacks.classes.items[i]};
    if (named.class) KS_TRY(KS_PUSH(trace->keep, &own->forwards, named));
  }
  measure_graphs(own, view);
  return !ks_useful_detail(view->model, KS_CODE) ||
         (ks_ledger_of(&ledger, trace->job, view,
                       (ks_ledger_request){.detail = ks_time_detail(DIMENSIONS)}) &&
          ks_summarize_time(&own->times, view, &ledger, DIMENSIONS) &&
          find_waits(&own->waits, trace, view));
}

static int compare_waits(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const ks_wait_site *)b)->time, ((const ks_wait_site *)a)->time);
}

static bool pool_waits(ks_whose *whose, ks_keys *known, const ks_wait_sites *waits) {
  for (const ks_wait_site *own = waits->items; own < KS_END(waits); own++) {
    int64_t key[3];
    size_t number;
    KS_TRY(ks_groups_add_text(&whose->times, own->call, &key[0]) &&
           ks_groups_add_text(&whose->times, own->op, &key[1]) &&
           ks_groups_add_text(&whose->times, own->code, &key[2]) &&
           ks_keys_add(known, key, &number));
    if (number == whose->waits.count)
      KS_TRY(
          KS_PUSH(known->job, &whose->waits, (ks_wait_site){own->call, own->op, own->code, 0, 0}));
    whose->waits.items[number].count += own->count;
    KS_TRY(ks_add(known->job, &whose->waits.items[number].time, own->time));
  }
  return true;
}

static bool pool_classes(ks_whose *whose, const ks_file_whose *file) {
  for (const forward *own = file->forwards.items; own < KS_END(&file->forwards); own++) {
    size_t number;
    KS_TRY(
        ks_strings_share(&whose->forwards, ks_slice_of(own->code), &number) &&
        (number < whose->classes.count || KS_PUSH(whose->times.job, &whose->classes, own->class)));
  }
  return true;
}

const char *ks_class_of_code(const ks_whose *whose, const char *code) {
  size_t number;
  return ks_strings_find(&whose->forwards, code, strlen(code), &number)
             ? whose->classes.items[number]
             : NULL;
}

bool ks_whose_pool(ks_whose *whose, ks_views *all) {
  ks_job *job = all->profiles.job;
  ks_keys waits = {.job = job, .width = 3};
  double work = 0, uncaptured = 0;
  whose->times = ks_groups_make(job, true);
  whose->forwards = ks_strings_make(job);
  for (ks_file_whose *own = whose->files; own && own < whose->files + all->profiles.files.count;
       own++) {
    work += own->work, uncaptured += own->uncaptured;
    whose->languages |= own->languages;
    whose->has_first_lines |= own->has_first_lines;
    KS_TRY(ks_groups_merge(&whose->times, &own->times, 0, NULL) &&
           pool_waits(whose, &waits, &own->waits) && pool_classes(whose, own));
  }
  whose->is_mostly_uncaptured = 2 * uncaptured > work;
  return ks_sort(job, whose->waits.items, whose->waits.count, sizeof(ks_wait_site), compare_waits,
                 NULL);
}

static bool has_value(const ks_groups *times, const ks_group *group, ks_dimension dimension,
                      const char *wanted) {
  const char *value = wanted ? ks_time_value(times, group, dimension) : NULL;
  return !wanted || (value && strcmp(value, wanted) == 0);
}

static bool is_chosen(const ks_groups *times, const ks_group *group, const ks_time_choice *choice) {
  const char *cause = ks_time_value(times, group, KS_BY_CAUSE);
  int work =
      ks_list_find(KS_ACTIVITY_NAMES, ks_slice_of(ks_time_value(times, group, KS_BY_ACTIVITY)));
  return (cause ? choice->causes >> ks_cause_named(cause) : choice->work >> work) & 1 &&
         has_value(times, group, KS_BY_CATEGORY, choice->category) &&
         has_value(times, group, KS_BY_KERNEL, choice->kernel) &&
         has_value(times, group, KS_BY_PHASE, choice->phase) &&
         has_value(times, group, KS_BY_CODE, choice->code);
}

static int compare_owners(const void *left, const void *right, void *context) {
  (void)context;
  const ks_owned_time *a = left, *b = right;
  return a->time != b->time ? KS_COMPARE(b->time, a->time) : strcmp(a->name, b->name);
}

bool ks_whose_list(ks_owned_times *list, const ks_whose *whose, ks_time_choice choice,
                   ks_dimension by) {
  const ks_groups *times = &whose->times;
  ks_job *job = times->job;
  ks_strings names = ks_strings_make(job);
  *list = (ks_owned_times){0};
  for (size_t i = 0, number; i < times->all.count; i++) {
    const ks_group *group = &times->all.items[i];
    KS_TRY(ks_poll_step(job, i));
    if (!is_chosen(times, group, &choice)) continue;
    const char *name = ks_time_value(times, group, by);
    int64_t time =
        group->sums->gpu_busy_ns + group->sums->idle_ns;  // a part of the overview's span
    list->total += time;
    if (!name) continue;
    KS_TRY(
        ks_strings_share(&names, ks_slice_of(name), &number) &&
        (number < list->owners.count || KS_PUSH(job, &list->owners, (ks_owned_time){name, 0, 0})));
    list->owners.items[number].time += time;
    list->owners.items[number].idle += group->sums->idle_ns;
  }
  return ks_sort(job, list->owners.items, list->owners.count, sizeof(ks_owned_time), compare_owners,
                 NULL);
}

bool ks_culprit_of(ks_culprit *culprit, const ks_whose *whose, ks_time_choice choice) {
  static const ks_dimension dimensions[] = {KS_BY_CODE, KS_BY_MODULE, KS_BY_OP};
  __typeof__(culprit->code) *answers[] = {&culprit->code, &culprit->module, &culprit->op};
  *culprit = (ks_culprit){0};
  for (size_t i = 0; i < KS_COUNT(dimensions); i++) {
    ks_owned_times list;
    int64_t owned = 0;
    KS_TRY(ks_whose_list(&list, whose, choice, dimensions[i]));
    for (size_t k = 0; k < list.owners.count; k++) owned += list.owners.items[k].time;
    if (!owned || ks_percent(owned, list.total) < LEAST_OWNED_PCT) continue;
    answers[i]->name = list.owners.items->name;
    answers[i]->pct = ks_percent(list.owners.items->time, list.total);
    choice.code = culprit->code.name;
  }
  return true;
}
