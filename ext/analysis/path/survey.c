// What the builder must know before it takes the first call.
#include "analysis/path/builder.h"
#include "stats/select.h"
#include "util/sort.h"

enum {
  SAMPLE_SIZE = 256,
  USUAL_LATENCY_NS = 1000,
  CUDA_QUEUE_DEPTH = 1024,
  SHALLOWEST_QUEUE = 128,
};

typedef struct {
  ks_builder *builder;
  ks_keys pids, devices, streams;
  ks_keys stream_ids;  // by process and id alone
  KS_VECTOR(uint32_t) stream_of_id;
} surveyor;

static bool find_process(surveyor *survey, int64_t pid, size_t *process) {
  ks_builder *builder = survey->builder;
  KS_TRY(ks_keys_add(&survey->pids, &pid, process));
  return *process < builder->processes.count ||
         KS_PUSH(builder->job, &builder->processes,
                 (ks_process_state){.first_device = KS_NO_INDEX,
                                    .next_unlinked = KS_NO_INDEX,
                                    .blocked = KS_NO_INDEX,
                                    .latest = KS_NO_INDEX,
                                    .latest_other = KS_NO_INDEX,
                                    .latest_leader = KS_NO_INDEX});
}

static bool find_stream(surveyor *survey, ks_lane lane, uint32_t *stream) {
  ks_builder *builder = survey->builder;
  size_t process, device, number, id;
  KS_TRY(find_process(survey, lane.pid, &process) &&
         ks_keys_add(&survey->devices, (int64_t[]){lane.pid, lane.device}, &device) &&
         ks_keys_add(&survey->streams, (int64_t[]){lane.pid, lane.device, lane.stream}, &number) &&
         ks_keys_add(&survey->stream_ids, (int64_t[]){lane.pid, lane.stream}, &id));
  *stream = (uint32_t)number;
  if (id == survey->stream_of_id.count)
    KS_TRY(KS_PUSH(builder->job, &survey->stream_of_id, *stream));
  if (device == builder->devices.count) {
    uint32_t *first = &builder->processes.items[process].first_device;
    KS_TRY(KS_PUSH(builder->job, &builder->devices,
                   (ks_device_state){lane.device, *first, KS_NO_INDEX, KS_NO_INDEX, KS_NO_INDEX,
                                     KS_NO_INDEX}));
    *first = (uint32_t)device;
  }
  return number < builder->streams.count || KS_PUSH(builder->job, &builder->streams,
                                                    (ks_stream_state){.process = (uint32_t)process,
                                                                      .device = (uint32_t)device,
                                                                      .tail = KS_NO_INDEX,
                                                                      .reach = INT64_MIN,
                                                                      .last_thread = KS_NO_INDEX,
                                                                      .last_graph = KS_NO_INDEX,
                                                                      .seen_legacy = KS_NO_INDEX});
}

// An event may be of another device than its wait, and nvprof names none.
static bool find_stream_of_sync(surveyor *survey, const ks_sync *sync, uint32_t *stream) {
  const ks_builder *builder = survey->builder;
  int64_t pid = builder->view->model->host.threads.all.items[builder->calls[sync->call].thread].pid;
  size_t found;
  *stream = KS_NO_INDEX;
  if (sync->stream == KS_NULL) return true;
  if (ks_keys_find(&survey->streams, (int64_t[]){pid, sync->device, sync->stream}, &found) ||
      !ks_keys_find(&survey->stream_ids, (int64_t[]){pid, sync->stream}, &found)) {
    KS_TRY(find_process(survey, pid, &found));
    uint32_t first = builder->processes.items[found].first_device;
    bool named = sync->device != KS_NULL || first == KS_NO_INDEX;
    return find_stream(
        survey,
        (ks_lane){pid, named ? sync->device : builder->devices.items[first].id, sync->stream},
        stream);
  }
  *stream = survey->stream_of_id.items[found];
  return true;
}

static bool list_streams(surveyor *survey) {
  ks_builder *builder = survey->builder;
  const ks_view *view = builder->view;
  const ks_syncs *syncs = builder->file->view->model->syncs;
  for (size_t i = 0; i < view->model->types.count; i++) {
    const ks_operation_type *type = &view->model->types.items[i];
    uint32_t *stream = &builder->stream_of_type[i];
    KS_TRY(find_stream(survey, (ks_lane){type->pid, type->device, type->stream}, stream) &&
           ks_poll_step(builder->job, i));
    builder->processes.items[builder->streams.items[*stream].process].off_clock |= type->off_clock;
  }
  for (size_t i = 0; i < syncs->all.count; i++) {
    builder->event_nodes[i] = KS_NO_INDEX;
    KS_TRY(find_stream_of_sync(survey, &syncs->all.items[i], &builder->stream_of_sync[i]) &&
           ks_poll_step(builder->job, i));
  }
  for (size_t i = 0, id; i < syncs->streams.count; i++) {
    const ks_stream_kind *kind = &syncs->streams.items[i];
    if (!ks_keys_find(&survey->stream_ids, (int64_t[]){kind->pid, kind->stream}, &id)) continue;
    ks_stream_state *stream = &builder->streams.items[survey->stream_of_id.items[id]];
    stream->legacy |= kind->legacy;
    stream->blocking = !stream->legacy;
  }
  for (size_t i = 0, process; i < view->model->host.threads.all.count; i++) {
    KS_TRY(find_process(survey, view->model->host.threads.all.items[i].pid, &process));
    builder->threads[i] = (ks_thread_state){.process = (uint32_t)process,
                                            .partner = KS_NO_INDEX,
                                            .last_stream = KS_NO_INDEX,
                                            .last = KS_NO_INDEX,
                                            .time = -KS_TIME_LIMIT,
                                            .first_woken = KS_NO_INDEX,
                                            .waker = KS_NO_INDEX,
                                            .awaited_by = KS_NO_INDEX};
  }
  return true;
}

// The first values, gradually replaced by later ones.
typedef struct {
  int64_t values[SAMPLE_SIZE];
  size_t offered;
} sample;

static inline void offer(sample *all, int64_t value) {
  enum { STRIDE = 61 };
  size_t number = all->offered++;
  if (number < SAMPLE_SIZE || number % STRIDE == 0) all->values[number % SAMPLE_SIZE] = value;
}

// The lower quartile, as many of the values include a wait for something else.
static bool find_usual(ks_job *job, sample *all, int64_t longest, int64_t *usual) {
  size_t count = KS_MIN(all->offered, (size_t)SAMPLE_SIZE);
  int64_t found[2] = {longest + 1};
  KS_TRY(!count || ks_select(job, all->values, count, (count - 1) / 4, found));
  if (found[0] <= longest) *usual = KS_MAX(found[0], 0);
  return true;
}

typedef struct {
  sample costs, launches, turns;
  int64_t *compute_reach;  // by device
  uint32_t *compute_stream;
} measures;

static inline void link_operation(ks_builder *builder, measures *taken, uint32_t number,
                                  ks_stream_state *stream) {
  const ks_operation *operation = &builder->operations[number];
  const ks_api_call *call = &builder->calls[operation->call];
  ks_thread_state *thread = &builder->threads[call->thread];
  bool copies = ks_type_of(builder->view->model, operation)->work == KS_COPY;
  thread->work += copies ? 1 : (double)(operation->end - operation->start) + 1;
  if (operation->shares_call || copies) return;
  if (stream->last_thread != call->thread && stream->last_thread != KS_NO_INDEX) {
    thread->partner = stream->last_thread;
    builder->threads[stream->last_thread].partner = call->thread;
  }
  stream->last_thread = call->thread;
  offer(&taken->costs, call->end - call->start);
  if (call->start >= stream->reach) offer(&taken->launches, operation->start - call->end);
  if (call->end + KS_PROMPT_NS < stream->reach)
    offer(&taken->turns, operation->start - stream->reach);
}

static void note_unlinked(ks_builder *builder, uint32_t number, ks_process_state *process) {
  if (process->next_unlinked == KS_NO_INDEX) {
    process->next_unlinked = number;
  } else {
    builder->next_of[process->last_unlinked] = number + 1;
  }
  process->last_unlinked = number;
}

static inline void note_sharing(ks_builder *builder, measures *taken, const ks_operation *kernel,
                                const ks_stream_state *stream) {
  int64_t *reach = &taken->compute_reach[stream->device];
  uint32_t own = (uint32_t)(stream - builder->streams.items);
  if (*reach > kernel->start && taken->compute_stream[stream->device] != own)
    builder->graph->doubts.shared +=
        ks_time_in_window(builder, kernel->start, KS_MIN(*reach, kernel->end));
  if (kernel->end > *reach) *reach = kernel->end, taken->compute_stream[stream->device] = own;
}

static bool follow_operations(ks_builder *builder, measures *taken) {
  const ks_view *view = builder->view;
  size_t selected = 0, unlinked = 0;
  for (uint32_t i = 0; i < view->model->operations.count; i++) {
    const ks_operation *operation = &builder->operations[i];
    const ks_operation_type *type = ks_type_of(view->model, operation);
    ks_stream_state *stream = ks_stream_of(builder, i);
    if (ks_is_linked(view, operation)) {
      link_operation(builder, taken, i, stream);
    } else {
      note_unlinked(builder, i, &builder->processes.items[stream->process]);
      unlinked += !ks_left_out(view, operation) && !ks_is_migration(type);
    }
    if (type->work == KS_COMPUTE) note_sharing(builder, taken, operation, stream);
    selected += !ks_left_out(view, operation);
    stream->count++;
    stream->reach = KS_MAX(stream->reach, operation->end);
    KS_TRY(ks_poll_step(builder->job, i));
  }
  builder->graph->doubts.operations += selected;
  builder->graph->doubts.unlinked += unlinked;
  return true;
}

// From the last one back, so that each chain is in the order of the starts.
static bool chain_operations(ks_builder *builder) {
  uint32_t count = (uint32_t)builder->view->model->operations.count;
  uint32_t *members = ks_alloc(builder->job, count, sizeof *members);
  KS_TRY(members);
  for (size_t i = 0, used = 0; i < builder->streams.count; i++) {
    ks_stream_state *stream = &builder->streams.items[i];
    stream->operations = members + (used += stream->count);
    stream->reach = INT64_MIN;
    stream->last_thread = KS_NO_INDEX;
  }
  for (uint32_t i = count; i--;) {
    const ks_operation *operation = &builder->operations[i];
    members[--ks_stream_of(builder, i)->operations - members] = i;
    builder->file->node_of[i] = KS_NO_INDEX;
    KS_TRY(ks_poll_step(builder->job, i));
    if (!ks_is_linked(builder->view, operation)) continue;
    // Most calls have one, and then `next_of` is never touched.
    if (builder->first_of[operation->call])
      builder->next_of[i] = builder->first_of[operation->call];
    builder->first_of[operation->call] = i + 1;
  }
  return true;
}

static bool measure_operations(ks_builder *builder) {
  ks_job *job = builder->job;
  measures *taken = ks_alloc(job, 1, sizeof *taken);
  KS_TRY(taken && (taken->compute_reach = ks_alloc(job, builder->devices.count, sizeof(int64_t))) &&
         (taken->compute_stream = ks_alloc(job, builder->devices.count, sizeof(uint32_t))));
  for (size_t i = 0; i < builder->devices.count; i++) taken->compute_reach[i] = INT64_MIN;
  builder->launch_cost = builder->launch_latency = USUAL_LATENCY_NS;
  KS_TRY(follow_operations(builder, taken) && chain_operations(builder) &&
         find_usual(job, &taken->costs, KS_SKEW_NS, &builder->launch_cost) &&
         find_usual(job, &taken->launches, KS_PROMPT_NS, &builder->launch_latency));
  builder->stream_latency = KS_MIN(builder->launch_latency, USUAL_LATENCY_NS);
  for (size_t i = 0; i < builder->devices.count; i++) {
    if (taken->compute_reach[i] > builder->file->window.start)
      builder->graph->doubts.gpu_time += (double)ks_length(builder->file->window);
  }
  return find_usual(job, &taken->turns, KS_PROMPT_NS / 2, &builder->stream_latency);
}

// The queue is as deep as it ever was, if launches then took long and ended as an operation did.
static void find_depth(const ks_builder *builder, ks_stream_state *stream) {
  enum { ENOUGH_BLOCKED = 4 };
  const ks_operation *all = builder->operations;
  uint32_t deepest = 0, blocked = 0, blocked_at = 0;
  for (uint32_t i = 0, done = 0; stream->count >= SHALLOWEST_QUEUE && i < stream->count; i++) {
    const ks_operation *operation = &all[stream->operations[i]];
    if (operation->call == KS_NO_INDEX || operation->shares_call) continue;
    const ks_api_call *call = &builder->calls[operation->call];
    while (done < i && all[stream->operations[done]].end <= call->end) done++;
    uint32_t pending = i + 1 - done;
    deepest = KS_MAX(deepest, pending);
    if (pending < SHALLOWEST_QUEUE || pending < deepest - deepest / 50 || !done ||
        call->end - call->start < 2 * builder->launch_cost + KS_PROMPT_NS / 2 ||
        call->end - all[stream->operations[done - 1]].end > builder->launch_cost + KS_PROMPT_NS)
      continue;
    if (blocked_at < deepest - deepest / 50) blocked = 0, blocked_at = deepest;
    blocked++;
  }
  bool cuda = builder->file->view->model->help->vendor == &ks_nvidia && deepest <= CUDA_QUEUE_DEPTH;
  bool reached = (blocked >= ENOUGH_BLOCKED && blocked_at >= deepest - deepest / 50) ||
                 (cuda && deepest >= CUDA_QUEUE_DEPTH - CUDA_QUEUE_DEPTH / 50);
  stream->depth = reached ? deepest : cuda ? CUDA_QUEUE_DEPTH : 0;
}

static bool add_pauses(ks_builder *builder, const ks_calls *calls, ks_node_kind kind) {
  bool *wanted = ks_alloc(builder->job, calls->names.all.count, sizeof *wanted);
  KS_TRY(wanted);
  for (size_t i = 0; i < calls->names.all.count; i++)
    wanted[i] = kind == KS_MPI_NODE || calls->kinds.items[i].role == KS_AWAITS_THREAD;
  for (uint32_t i = 0; i < calls->all.count; i++) {
    const ks_api_call *call = &calls->all.items[i];
    if (wanted[call->name])
      KS_TRY(KS_PUSH(builder->job, &builder->pauses,
                     (ks_pause){{call->start, call->end}, i, call->thread, kind}));
  }
  return true;
}

static int compare_pauses(const void *left, const void *right, void *context) {
  (void)context;
  const ks_pause *a = left, *b = right;
  return a->thread != b->thread ? KS_COMPARE(a->thread, b->thread)
                                : KS_COMPARE(a->time.start, b->time.start);
}

static bool list_pauses(ks_builder *builder) {
  const ks_host *host = &builder->view->model->host;
  KS_TRY(add_pauses(builder, &host->mpi_calls, KS_MPI_NODE) &&
         add_pauses(builder, &host->os_calls, KS_OS_NODE) &&
         ks_sort(builder->job, builder->pauses.items, builder->pauses.count, sizeof(ks_pause),
                 compare_pauses, NULL));
  for (size_t i = 0; i < builder->pauses.count; i++) {
    ks_thread_state *thread = &builder->threads[builder->pauses.items[i].thread];
    if (!thread->end_of_pauses) thread->next_pause = i;
    thread->end_of_pauses = i + 1;
  }
  return true;
}

// A call with another inside it, which has the operations or the wait.
static bool find_wrappers(ks_builder *builder) {
  const ks_host *host = &builder->view->model->host;
  const ks_syncs *syncs = builder->file->view->model->syncs;
  if (host->calls.disjoint) return true;
  uint32_t *previous = ks_alloc(builder->job, host->threads.all.count, sizeof *previous);
  KS_TRY(previous &&
         (builder->wrappers = ks_alloc(builder->job, host->calls.all.count, sizeof(bool))));
  for (uint32_t i = 0, sync = 0; i < host->calls.all.count; i++) {
    const ks_api_call *call = &builder->calls[i];
    uint32_t *outer = &previous[call->thread];
    bool has_sync = sync < syncs->all.count && syncs->all.items[sync].call == i;
    bool matters = has_sync || builder->first_of[i];
    bool within = *outer && call->start < builder->calls[*outer - 1].end;
    sync += has_sync;
    if (within && matters) builder->wrappers[*outer - 1] = true;
    if (!within) *outer = matters ? 0 : i + 1;
    KS_TRY(ks_poll_step(builder->job, i));
  }
  return true;
}

static void rank_threads(ks_builder *builder) {
  ks_thread_state *end = builder->threads + builder->view->model->host.threads.all.count;
  for (ks_thread_state *thread = builder->threads; thread < end; thread++) {
    ks_process_state *process = &builder->processes.items[thread->process];
    builder->file->launches[thread - builder->threads] = thread->active = thread->work > 0;
    process->active_threads += thread->active;
    process->most_work = KS_MAX(process->most_work, thread->work);
  }
  for (ks_thread_state *thread = builder->threads; thread < end; thread++) {
    const ks_process_state *process = &builder->processes.items[thread->process];
    thread->helper = 4 * thread->work < process->most_work && thread->partner == KS_NO_INDEX;
  }
}

bool ks_builder_survey(ks_builder *builder) {
  ks_job *job = builder->job;
  const ks_view *view = builder->view;
  ks_graph_file *file = builder->file;
  size_t threads = view->model->host.threads.all.count, operations = view->model->operations.count;
  KS_TRY((builder->threads = ks_alloc(job, threads, sizeof *builder->threads)) &&
         (builder->stream_of_type = ks_alloc(job, view->model->types.count, sizeof(uint32_t))) &&
         (builder->stream_of_sync =
              ks_alloc(job, file->view->model->syncs->all.count, sizeof(uint32_t))) &&
         (builder->event_nodes =
              ks_alloc(job, file->view->model->syncs->all.count, sizeof(uint32_t))) &&
         (builder->first_of = ks_alloc(job, view->model->host.calls.all.count, sizeof(uint32_t))) &&
         (builder->next_of = ks_alloc(job, operations, sizeof(uint32_t))) &&
         (file->node_of = ks_alloc(builder->graph->job, operations, sizeof(uint32_t))) &&
         (file->launches = ks_alloc(builder->graph->job, threads, sizeof(bool))));
  surveyor survey = {.builder = builder,
                     .pids = {.job = job, .width = 1},
                     .devices = {.job = job, .width = 2},
                     .streams = {.job = job, .width = 3},
                     .stream_ids = {.job = job, .width = 2}};
  KS_TRY(list_streams(&survey) && measure_operations(builder) && list_pauses(builder) &&
         find_wrappers(builder));
  for (size_t i = 0; i < builder->streams.count; i++)
    find_depth(builder, &builder->streams.items[i]);
  rank_threads(builder);
  return ks_poll(job);
}
