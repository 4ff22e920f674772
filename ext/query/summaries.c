#include "query/summaries.h"

#include "model/steps/steps.h"

// Remembers rows by the numbers that decide them, so that text is looked up once a row.
typedef struct {
  ks_groups *groups;
  const ks_view *view;
  unsigned parts;
  ks_keys keys;  // a type or a call's name, its thread, its innermost range's name and its step
  KS_VECTOR(size_t) rows;
  uint32_t *direct;  // where the first of those is all: by that, a row plus 1
  ks_host_cursor cursor;
  ks_keys callers;  // a call's name, code and operator
} row_cache;

// `subjects` are the types or the names.
static bool make_cache(row_cache *cache, ks_groups *groups, const ks_view *view, unsigned parts,
                       size_t subjects, bool by_thread) {
  *cache = (row_cache){groups, view, parts, .keys = {.job = groups->job, .width = 4},
                       .callers = {.job = groups->job, .width = 3}};
  return parts & (KS_NVTX | KS_STEP | KS_CALLING_CODE) || by_thread ||
         (cache->direct = ks_alloc(groups->job, subjects, sizeof *cache->direct));
}

static bool make_type_cache(row_cache *cache, ks_groups *groups, const ks_view *view,
                            unsigned parts) {
  return make_cache(cache, groups, view, parts, view->model->types.count, false);
}

// NULL where it must be looked up.
static inline ks_group *direct_row(const row_cache *cache, size_t subject) {
  size_t row = cache->direct ? cache->direct[subject] : 0;
  return row ? &cache->groups->all.items[row - 1] : NULL;
}

static inline int64_t range_name(row_cache *cache, uint32_t call) {
  const ks_host *host = &cache->view->model->host;
  if (!(cache->parts & KS_NVTX)) return KS_NULL;
  return ks_range_number(cache->view, ks_host_innermost(host, &cache->cursor, call));
}

static inline ks_group *cached_row(const row_cache *cache, const int64_t key[4]) {
  size_t number;
  if (!ks_keys_find(&cache->keys, key, &number)) return NULL;
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each key has a row
  return &cache->groups->all.items[cache->rows.items[number]];
}

// `texts` are the row's name, unless it is of a kernel, and its kinds.
static ks_group *add_row(row_cache *cache, const int64_t key[4], ks_group_key own,
                         const char *const texts[3]) {
  ks_groups *groups = cache->groups;
  const ks_strings *ranges = &cache->view->model->host.ranges.names;
  size_t number, row;
  own.step = key[3];
  bool added =
      (!texts[0] || ks_groups_add_text(groups, texts[0], &own.name)) &&
      (!texts[1] || ks_groups_add_text(groups, texts[1], &own.kinds[0])) &&
      (!texts[2] || ks_groups_add_text(groups, texts[2], &own.kinds[1])) &&
      ks_groups_add_text(groups, key[2] == KS_NULL ? NULL : ks_strings_at(ranges, (size_t)key[2]),
                         &own.nvtx) &&
      ks_groups_find(groups, &own, &row) &&
      (cache->direct
           ? (cache->direct[key[0]] = (uint32_t)row + 1)
           : ks_keys_insert(&cache->keys, key, &number) && KS_PUSH(groups->job, &cache->rows, row));
  return added ? &groups->all.items[row] : NULL;
}

// But for the texts of a copy.
static ks_group_key key_of_type(const ks_view *view, const ks_operation_type *type,
                                unsigned parts) {
  ks_group_key own = {0};
  if (parts & KS_PID) own.pid = type->pid;
  if (parts & KS_DEVICE) own.device = type->device;
  if (parts & KS_STREAM) own.stream = type->stream;
  if (type->work == KS_COPY) return own;
  if (parts & KS_SHAPE) {
    memcpy(own.grid, type->grid, sizeof type->grid);
    memcpy(own.block, type->block, sizeof type->block);
  }
  own.kernel = ks_kernel_of(view, type);
  if (parts & KS_SM_COUNT && type->sm_count > 0) own.sm_count = type->sm_count;
  return own;
}

static ks_group *add_operation_row(row_cache *cache, const int64_t key[4],
                                   const ks_operation_type *type) {
  ks_group_key own = key_of_type(cache->view, type, cache->parts);
  if (type->work == KS_COPY) {
    return add_row(cache, key, own,
                   (const char *[]){ks_direction_name(type->direction), ks_memory_name(type->from),
                                    ks_memory_name(type->to)});
  }
  cache->groups->of_kernels = true;
  return add_row(cache, key, own, (const char *[3]){0});
}

static ks_group *row_of_operation(row_cache *cache, const ks_operation *operation) {
  int64_t key[] = {
      operation->type, 0, range_name(cache, operation->call),
      cache->parts & KS_STEP
          ? ks_step_of(cache->view->model, operation - cache->view->model->operations.items)
          : 0};
  ks_group *row = cached_row(cache, key);
  return row ? row : add_operation_row(cache, key, ks_type_of(cache->view->model, operation));
}

bool ks_group_launches(ks_groups *groups, const ks_view *view, unsigned parts, unsigned ignored,
                       uint32_t *group_of) {
  row_cache cache;
  KS_TRY(make_type_cache(&cache, groups, view, parts));
  for (size_t i = 0; i < view->model->operations.count; i++) {
    const ks_operation *launch = &view->model->operations.items[i];
    group_of[i] = KS_NO_INDEX;
    KS_TRY(ks_poll_step(groups->job, i));
    if (ks_left_out(view, launch) & ~ignored || ks_type_of(view->model, launch)->work == KS_COPY)
      continue;
    const ks_group *row = direct_row(&cache, launch->type);
    KS_TRY(row || (row = row_of_operation(&cache, launch)));
    group_of[i] = (uint32_t)(row - groups->all.items);
  }
  return true;
}

typedef struct {
  size_t first, end;
  double part;  // of a whole group, for which its lists start with room
  ks_slab room;
} share;

// A summary whose records are cut into shares, one for each thread.
typedef struct shared_sum {
  bool (*sum)(ks_groups *groups, const struct shared_sum *all, share *part);
  const ks_view *view;
  const ks_calls *calls;      // of a summary of those
  ks_kernel_summary kernels;  // likewise
  const size_t *sizes;        // by type or name, how many its whole group can have; or NULL
  size_t record_count, share_count;
  size_t record_size, subject_count;  // what the lists take for each record; the types or names
  ks_groups *shares;
  ks_slab *rooms;  // by share
} shared_sum;

// With room for all from the start, no list is moved as it grows or when the shares are joined.
static bool count_by_group(shared_sum *all, ks_job *job, unsigned parts) {
  const ks_model *model = all->view->model;
  enum { WORTH_ROOM = 256 };  // launches of the mean type
  if (parts & (KS_NVTX | KS_STEP) || model->operations.count / WORTH_ROOM < model->types.count)
    return true;
  ks_keys groups = {.job = job, .width = sizeof(ks_group_key) / sizeof(int64_t)};
  size_t *sizes = ks_alloc(job, model->types.count, 2 * sizeof *sizes);
  KS_TRY(all->sizes = sizes);
  size_t *of_group = sizes + model->types.count;
  for (size_t i = 0; i < model->types.count; i++) {
    int64_t words[sizeof(ks_group_key) / sizeof(int64_t)];
    ks_group_key key = key_of_type(all->view, &model->types.items[i], parts);
    KS_TRY(ks_keys_add(&groups, memcpy(words, &key, sizeof key), &sizes[i]));
    of_group[sizes[i]] += model->types.items[i].launches;
  }
  for (size_t i = 0; i < model->types.count; i++) sizes[i] = of_group[sizes[i]];
  ks_keys_free(&groups);
  return true;
}

#define MAKE_ROOM(job, vector, all, subject)                                      \
  (!(all)->sizes || (vector)->capacity ||                                         \
   ((vector)->capacity = (size_t)((double)(all)->sizes[subject] * own->part) + 1, \
    (vector)->items = ks_slab_take(&own->room, job, (vector)->capacity, sizeof *(vector)->items)))

static bool sum_launches(ks_groups *groups, const shared_sum *all, share *own) {
  const ks_view view = *all->view;
  const ks_model model = *view.model;
  ks_job *job = groups->job;
  row_cache cache;
  KS_TRY(make_type_cache(&cache, groups, all->view, view.selection->parts));
  for (size_t i = own->first, end = own->end; i < end; i++) {
    const ks_operation *launch = &model.operations.items[i];
    ks_read_ahead(launch);
    ks_read_ahead(ks_call_of(&model, launch));
    KS_TRY(ks_poll_step(job, i));
    if (view.mask && view.mask[i] & view.reasons) continue;
    ks_group *row = direct_row(&cache, launch->type);
    if (!row) {
      if (ks_type_of(&model, launch)->work == KS_COPY) continue;
      KS_TRY((row = row_of_operation(&cache, launch)) &&
             MAKE_ROOM(job, &row->durations.small, all, launch->type) &&
             MAKE_ROOM(job, &row->sums->waits.small, all, launch->type));
    }
    // Read first: for all the compiler knows, the sums overwrite the launch.
    int64_t api = ks_api_time(&model, launch), queue = ks_queue_time(&model, launch);
    ks_sums *sums = row->sums;
    KS_TRY(ks_add(job, &sums->kernel_ns, launch->end - launch->start));
    sums->kernels++;
    if (api != KS_NULL) KS_TRY(ks_sample_add(job, &row->durations, api));
    if (queue != KS_NULL) KS_TRY(ks_sample_add(job, &sums->waits, queue));
  }
  return true;
}

static bool sum_kernels(ks_groups *groups, const shared_sum *all, share *own) {
  const ks_view view = *all->view;
  const ks_operation *operations = view.model->operations.items;
  const ks_kernel_summary summary = all->kernels;
  ks_job *job = groups->job;
  row_cache cache;
  ks_stream_sweep sweep = {0};
  KS_TRY(make_type_cache(&cache, groups, all->view, summary.parts) &&
         (!summary.overlap || ks_stream_sweep_make(&sweep, job, view.model)));
  for (size_t i = own->first, end = own->end; i < end; i++) {
    const ks_operation *launch = &operations[i];
    ks_read_ahead(launch);
    unsigned left_out = view.mask ? view.mask[i] & view.reasons : 0;
    KS_TRY(ks_poll_step(job, i));
    ks_group *row = direct_row(&cache, launch->type);
    if (!row && ks_type_of(view.model, launch)->work == KS_COPY) continue;
    ks_timed run = {launch->start, launch->end - launch->start};
    int64_t overlap = summary.overlap ? run.duration - ks_exclusive_time(&sweep, launch) : 0;
    if (left_out && !(summary.warmup_groups && left_out == KS_WARMUP)) continue;
    if (!row)
      KS_TRY((row = row_of_operation(&cache, launch)) &&
             (!summary.timed || MAKE_ROOM(job, &row->launches, all, launch->type)) &&
             (!summary.durations || MAKE_ROOM(job, &row->durations.small, all, launch->type)));
    if (left_out) continue;
    if (summary.overlap == KS_DROP_OVERLAP) run.duration -= overlap;
    if (summary.overlap == KS_SUM_OVERLAP) KS_TRY(ks_add(job, &row->overlap, overlap));
    if (summary.timed) KS_TRY(ks_timed_add(job, &row->launches, run));
    if (summary.durations) KS_TRY(ks_sample_add(job, &row->durations, run.duration));
  }
  return true;
}

bool ks_summarize_copies(ks_groups *groups, const ks_view *view) {
  ks_job *job = groups->job;
  row_cache cache;
  KS_TRY(make_type_cache(&cache, groups, view, view->selection->parts));
  for (size_t i = 0; i < view->model->copy_bytes.count; i++) {
    const ks_operation *copy = &view->model->operations.items[view->model->copy_operations[i]];
    KS_TRY(ks_poll_step(job, i));
    int64_t bytes = view->model->copy_bytes.items[i];
    if (ks_left_out(view, copy)) continue;
    ks_group *row = direct_row(&cache, copy->type);
    KS_TRY((row || (row = row_of_operation(&cache, copy))) &&
           ks_sample_add(job, &row->durations, copy->end - copy->start));
    row->sums->unsized += bytes == KS_NULL;
    if (bytes != KS_NULL) KS_TRY(ks_add(job, &row->sums->bytes, bytes));
  }
  return true;
}

// `subject` is a number for its `texts`.
static ks_group *find_call_row(row_cache *cache, const ks_api_call *call, int64_t subject,
                               size_t step, const char *const texts[3]) {
  const ks_host *host = &cache->view->model->host;
  int64_t key[] = {
      subject, call->thread,
      cache->parts & KS_NVTX ? ks_range_around(cache->view, &cache->cursor, call) : KS_NULL,
      cache->parts & KS_STEP ? (int64_t)step : 0};
  ks_group *row = cached_row(cache, key);
  if (row) return row;
  ks_group_key own = {.pid = cache->parts & KS_PID ? host->threads.all.items[call->thread].pid : 0};
  return add_row(cache, key, own, texts);
}

// Each text is kept once, so its address stands for it.
static ks_group *row_of_caller(row_cache *cache, ks_site_cursor *sites, const ks_calls *calls,
                               const ks_api_call *call, size_t step) {
  const ks_host *host = &cache->view->model->host;
  ks_site_seek_call(sites, call);
  const char *texts[] = {
      ks_strings_at(&calls->names, call->name), ks_stack_name(&host->code.stacks, sites->site.code),
      ks_operator_call_name(&host->operators,
                            ks_operator_called(&host->operators, sites->op_call))};
  size_t caller;
  if (!ks_keys_add(&cache->callers, (int64_t[]){call->name, (intptr_t)texts[1], (intptr_t)texts[2]},
                   &caller))
    return NULL;
  return find_call_row(cache, call, (int64_t)caller, step, texts);
}

static bool sum_calls(ks_groups *groups, const shared_sum *all, share *own) {
  const ks_view *view = all->view;
  const ks_host *host = &view->model->host;
  const ks_selection *selection = view->selection;
  ks_seen *seen = &groups->seen;
  const ks_api_call *calls = all->calls->all.items;
  row_cache cache;
  KS_TRY(make_cache(&cache, groups, view, selection->parts, all->calls->names.all.count,
                    selection->parts & KS_PID));
  size_t step = 0, selected = 0;
  ks_site_cursor sites =
      ks_site_cursor_make(view->model, selection->parts & KS_CALLING_CODE ? KS_CODE : 0);
  bool filters = ks_selects_part(selection);
  for (uint32_t i = (uint32_t)own->first, end = (uint32_t)own->end; i < end; i++) {
    const ks_api_call *call = &calls[i];
    KS_TRY(ks_poll_step(groups->job, i));
    if (filters) {
      int64_t pid = host->threads.all.items[call->thread].pid;
      KS_TRY(ks_seen_note(seen, call->start, pid, selection->device, selection->stream));
      if (!ks_selects(selection, call->start, pid, selection->device, selection->stream) ||
          !ks_ranges_keep(view, &cache.cursor, call))
        continue;
    }
    if (view->steps &&
        !ks_steps_keep(view, host->threads.all.items[call->thread].pid, call->start, &step))
      continue;
    selected++;
    ks_group *row = direct_row(&cache, call->name);
    if (!row)
      KS_TRY((row = selection->parts & KS_CALLING_CODE
                        ? row_of_caller(&cache, &sites, all->calls, call, step)
                        : find_call_row(
                              &cache, call, call->name, step,
                              (const char *[3]){ks_strings_at(&all->calls->names, call->name)})) &&
             (!cache.direct || MAKE_ROOM(groups->job, &row->durations.small, all, call->name)));
    KS_TRY(ks_sample_add(groups->job, &row->durations, call->end - call->start));
  }
  seen->selected += selected;
  return true;
}

// The first share's lists take in the others'.
static bool sum_share(void *context, size_t number) {
  static const double leeway = 1.125;
  const shared_sum *all = context;
  ks_groups groups = all->shares[number];  // a copy, off the other threads' cache lines
  ks_share records = ks_share_of(all->record_count, number, all->share_count);
  share own = {records.first, records.end, number ? leeway / (double)all->share_count : 1, {0}};
  KS_TRY(ks_slab_make(
             &own.room, groups.job, 2 * all->subject_count,
             all->sizes ? (size_t)((double)all->record_count * own.part) * all->record_size : 0) &&
         all->sum(&groups, all, &own));
  all->shares[number] = groups, all->rooms[number] = own.room;
  return true;
}

#define LEAVE_SLAB(job, vector, slab) \
  (!ks_slab_holds(slab, (vector)->items) || KS_VECTOR_TRIM(job, vector))

// Once its share is merged, it holds only the lists of groups that no earlier share had.
static bool free_room(const ks_groups *groups, const ks_slab *room) {
  ks_job *job = groups->job;
  for (ks_group *own = groups->all.items; room->memory && own < KS_END(&groups->all); own++)
    KS_TRY(LEAVE_SLAB(job, &own->launches, room) && LEAVE_SLAB(job, &own->durations.small, room) &&
           (!own->sums || LEAVE_SLAB(job, &own->sums->waits.small, room)));
  ks_free(job, room->memory);
  return true;
}

static bool sum_in_shares(ks_groups *groups, shared_sum all) {
  enum { SMALLEST_SHARE = 20000 };
  ks_job *job = groups->job;
  // Overlap is found in one run.
  size_t threads = all.kernels.overlap ? 1 : (size_t)all.view->model->threads;
  size_t count = KS_MAX(1, KS_MIN(threads, (size_t)all.record_count / SMALLEST_SHARE));
  all.share_count = count;
  KS_TRY((all.shares = ks_alloc(job, count, sizeof *all.shares)) &&
         (all.rooms = ks_alloc(job, count, sizeof *all.rooms)));
  for (size_t i = 0; i < count; i++) all.shares[i] = ks_groups_make(job, groups->summed);
  KS_TRY(ks_parallel(job, count, sum_share, &all));
  for (size_t i = 0; i < count; i++)
    KS_TRY(ks_groups_merge(groups, &all.shares[i], 0, NULL) &&
           (!i || free_room(groups, &all.rooms[i])));
  return !all.rooms->memory || KS_PUSH(job, &groups->slabs, all.rooms->memory);
}

bool ks_summarize_launches(ks_groups *groups, const ks_view *view) {
  shared_sum all = {sum_launches, view, .record_count = view->model->operations.count,
                    .record_size = 2 * sizeof(uint32_t), .subject_count = view->model->types.count};
  return count_by_group(&all, groups->job, view->selection->parts) && sum_in_shares(groups, all);
}

bool ks_summarize_kernels(ks_groups *groups, const ks_view *view, ks_kernel_summary summary) {
  shared_sum all = {
      sum_kernels,
      view,
      .kernels = summary,
      .record_count = view->model->operations.count,
      .record_size = summary.timed * sizeof(ks_timed_offset) + summary.durations * sizeof(uint32_t),
      .subject_count = view->model->types.count};
  return count_by_group(&all, groups->job, summary.parts) && sum_in_shares(groups, all);
}

static bool summarize(ks_groups *groups, const ks_view *view, const ks_calls *calls) {
  groups->seen.calls += calls->all.count;
  groups->seen.possible += calls->all.count;
  groups->seen.impossible += calls->impossible;
  return sum_in_shares(
      groups, (shared_sum){sum_calls, view, calls, .sizes = calls->counts.items,
                           .record_count = calls->all.count, .record_size = sizeof(uint32_t),
                           .subject_count = calls->names.all.count});
}

bool ks_summarize_calls(ks_groups *groups, const ks_view *view) {
  return summarize(groups, view, &view->model->host.calls);
}

bool ks_summarize_os_calls(ks_groups *groups, const ks_view *view) {
  return summarize(groups, view, &view->model->host.os_calls);
}

bool ks_summarize_mpi_calls(ks_groups *groups, const ks_view *view) {
  return summarize(groups, view, &view->model->host.mpi_calls);
}
