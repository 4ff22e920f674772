// What the builder must know before it takes the first call.
#include "analysis/path/edges/builder.h"
#include "stats/select.h"
#include "util/sort.h"

enum {
  SAMPLE_SIZE = 256,
  USUAL_LATENCY_NS = 1000,
};

typedef struct {
  ks_builder *builder;
  ks_keys devices, streams;
  ks_keys stream_ids;  // by process and id alone
  KS_VECTOR(uint32_t) stream_of_id;
} surveyor;

static bool find_process(surveyor *survey, int64_t pid, size_t *process) {
  ks_builder *builder = survey->builder;
  KS_TRY(ks_keys_add(&builder->pids, &pid, process));
  return *process < builder->processes.count ||
         KS_PUSH(builder->job, &builder->processes,
                 (ks_process_state){.origin = INT64_MAX,
                                    .first_device = KS_NO_INDEX,
                                    .lock = KS_NO_INDEX,
                                    .launcher = KS_NO_INDEX,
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
  int64_t pid = builder->model->host.threads.all.items[builder->calls[sync->call].thread].pid;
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
  const ks_syncs *syncs = builder->model->syncs;
  for (size_t i = 0; i < view->model->types.count; i++) {
    const ks_operation_type *type = &view->model->types.items[i];
    uint32_t *stream = &builder->types[i].stream;
    builder->types[i] = (ks_type_state){0, (uint8_t)type->work, type->off_clock};
    KS_TRY(find_stream(survey, (ks_lane){type->pid, type->device, type->stream}, stream) &&
           ks_poll_step(builder->job, i));
    builder->processes.items[builder->streams.items[*stream].process].off_clock |= type->off_clock;
  }
  memset(builder->event_nodes, 0xFF, syncs->all.count * sizeof *builder->event_nodes);
  for (size_t k = 0; k < builder->file->stretches.count; k++) {
    const ks_file_stretch *stretch = &builder->file->stretches.items[k];
    size_t end = ks_first_sync(syncs, stretch->end_call);
    for (size_t i = ks_first_sync(syncs, stretch->first_call); i < end; i++)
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
                                            .throttle = KS_NO_INDEX,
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
  int64_t *reach;         // by stream
  uint32_t *last_thread;  // likewise, plus 1
} measures;

static bool follow_launches(ks_builder *builder, const ks_file_stretch *stretch, measures *taken) {
  for (uint32_t i = stretch->first_operation; i < stretch->end_operation; i++) {
    const ks_operation *operation = &builder->model->operations.items[i];
    ks_type_state type = builder->types[operation->type];
    int64_t reach = taken->reach[type.stream];
    taken->reach[type.stream] = KS_MAX(reach, operation->end);
    KS_TRY(ks_poll_step(builder->job, i));
    if (!ks_has_launch(builder, operation)) continue;
    const ks_api_call *call = &builder->calls[operation->call];
    ks_thread_state *thread = &builder->threads[call->thread];
    thread->work += type.work == KS_COPY ? 1 : (double)(operation->end - operation->start) + 1;
    if (operation->shares_call || type.work == KS_COPY) continue;
    uint32_t other = taken->last_thread[type.stream] - 1;
    if (other != call->thread && other != KS_NO_INDEX) {
      thread->partner = other;
      builder->threads[other].partner = call->thread;
    }
    taken->last_thread[type.stream] = call->thread + 1U;
    offer(&taken->costs, call->end - call->start);
    if (call->start >= reach) offer(&taken->launches, operation->start - call->end);
    if (call->end + KS_PROMPT_NS < reach) offer(&taken->turns, operation->start - reach);
  }
  return true;
}

static bool measure_launches(ks_builder *builder) {
  ks_job *job = builder->job;
  size_t streams = builder->streams.count;
  measures *taken = ks_alloc(job, 1, sizeof *taken);
  KS_TRY(taken && (taken->reach = ks_alloc(job, streams, sizeof *taken->reach)) &&
         (taken->last_thread = ks_alloc(job, streams, sizeof *taken->last_thread)));
  for (size_t i = 0; i < streams; i++) taken->reach[i] = INT64_MIN;
  for (size_t i = 0; i < builder->file->stretches.count; i++)
    KS_TRY(follow_launches(builder, &builder->file->stretches.items[i], taken));
  builder->launch_cost = builder->launch_latency = USUAL_LATENCY_NS;
  KS_TRY(find_usual(job, &taken->costs, KS_SKEW_NS, &builder->launch_cost) &&
         find_usual(job, &taken->launches, KS_PROMPT_NS, &builder->launch_latency));
  builder->stream_latency = KS_MIN(builder->launch_latency, USUAL_LATENCY_NS);
  return find_usual(job, &taken->turns, KS_PROMPT_NS / 2, &builder->stream_latency);
}

// Those that end after one stretch's calls begin, and start before they end.
static bool add_pauses(ks_builder *builder, ks_node_kind kind) {
  const ks_calls *calls = ks_calls_of(builder->view, kind);
  const ks_file_stretch *stretch = builder->file->stretches.items,
                        *end = KS_END(&builder->file->stretches);
  for (uint32_t i = 0; i < calls->all.count; i++) {
    const ks_api_call *call = &calls->all.items[i];
    while (stretch < end && (stretch->first_call == stretch->end_call ||
                             builder->calls[stretch->end_call - 1].end < call->start))
      stretch++;
    if (stretch == end) break;
    if ((kind == KS_MPI_NODE || ks_kind_of(calls, call).role == KS_AWAITS_THREAD) &&
        (!stretch->first_call || call->end >= builder->calls[stretch->first_call].start))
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
  KS_TRY(add_pauses(builder, KS_MPI_NODE) && add_pauses(builder, KS_OS_NODE) &&
         ks_sort(builder->job, builder->pauses.items, builder->pauses.count, sizeof(ks_pause),
                 compare_pauses, NULL));
  for (size_t i = 0; i < builder->pauses.count; i++) {
    ks_thread_state *thread = &builder->threads[builder->pauses.items[i].thread];
    if (!thread->end_of_pauses) thread->next_pause = i;
    thread->end_of_pauses = i + 1;
  }
  return true;
}

static void rank_threads(ks_builder *builder) {
  ks_thread_state *end = builder->threads + builder->model->host.threads.all.count;
  for (ks_thread_state *thread = builder->threads; thread < end; thread++) {
    ks_process_state *process = &builder->processes.items[thread->process];
    thread->active = thread->work > 0;
    process->active_threads += thread->active;
    process->most_work = KS_MAX(process->most_work, thread->work);
  }
  for (ks_thread_state *thread = builder->threads; thread < end; thread++) {
    const ks_process_state *process = &builder->processes.items[thread->process];
    thread->helper = 4 * thread->work < process->most_work && thread->partner == KS_NO_INDEX;
  }
}

static bool list_or_measure(void *builder, size_t task) {
  return task ? measure_launches(builder) && list_pauses(builder) : ks_list_stretches(builder);
}

bool ks_survey(ks_builder *builder) {
  ks_job *job = builder->job;
  const ks_model *model = builder->model;
  size_t syncs = model->syncs->all.count;
  builder->pids = (ks_keys){.job = job, .width = 1};
  surveyor survey = {.builder = builder,
                     .devices = {.job = job, .width = 2},
                     .streams = {.job = job, .width = 3},
                     .stream_ids = {.job = job, .width = 2}};
  KS_TRY(
      (builder->threads = ks_alloc(job, model->host.threads.all.count, sizeof *builder->threads)) &&
      (builder->types = ks_alloc(job, model->types.count, sizeof *builder->types)) &&
      (builder->stream_of_sync = ks_alloc(job, syncs, sizeof(uint32_t))) &&
      (builder->event_nodes = ks_alloc(job, syncs, sizeof(uint32_t))) && list_streams(&survey) &&
      ks_parallel(job, 2, list_or_measure, builder));
  rank_threads(builder);
  return ks_poll(job);
}
