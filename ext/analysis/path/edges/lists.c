// Each stretch's operations by stream and by call, and the passage from one stretch to the next.
#include "analysis/path/edges/builder.h"

enum { CUDA_QUEUE_DEPTH = 1024, SHALLOWEST_QUEUE = 128 };

// From the last one back, so that each chain is in the order of the starts.
static bool chain_operations(const ks_builder *builder, const ks_file_stretch *stretch,
                             ks_stretch_lists *lists, uint32_t *node_of) {
  const ks_operation *all = builder->model->operations.items + stretch->first_operation;
  uint32_t count = stretch->end_operation - stretch->first_operation;
  size_t streams = builder->streams.count;
  uint32_t *starts = lists->starts;
  for (uint32_t i = 0; i < count; i++) starts[builder->types[all[i].type].stream]++;
  for (size_t i = 0; i < streams; i++) starts[i + 1] += starts[i];
  for (uint32_t i = count; i--;) {
    const ks_operation *operation = &all[i];
    uint32_t stream = builder->types[operation->type].stream;
    bool linked = ks_has_launch(builder, operation);
    node_of[i] = KS_NO_INDEX;
    KS_TRY(ks_poll_step(builder->job, i));
    lists->members[--starts[stream]] = i;
    uint32_t *first = linked ? &lists->first_of[operation->call - stretch->first_call]
                             : &lists->first_unlinked[builder->streams.items[stream].process];
    // Most calls have one, and then `next_of` is never touched.
    if (*first) lists->next_of[i] = *first;
    *first = i + 1;
  }
  return true;
}

// A call with another inside it, which has the operations or the wait.
static bool find_wrappers(const ks_builder *builder, const ks_file_stretch *stretch,
                          ks_stretch_lists *lists) {
  const ks_host *host = &builder->model->host;
  const ks_syncs *syncs = builder->model->syncs;
  if (host->calls.disjoint) return true;
  uint32_t *previous = ks_alloc(builder->job, host->threads.all.count, sizeof *previous);
  const ks_api_call *calls = builder->calls + stretch->first_call;
  uint32_t count = stretch->end_call - stretch->first_call;
  KS_TRY(previous && (lists->wrappers = ks_alloc(builder->job, count, sizeof(bool))));
  size_t sync = ks_first_sync(syncs, stretch->first_call);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t *outer = &previous[calls[i].thread];
    bool has_sync =
        sync < syncs->all.count && syncs->all.items[sync].call == stretch->first_call + i;
    bool matters = has_sync || lists->first_of[i];
    bool within = *outer && calls[i].start < calls[*outer - 1].end;
    sync += has_sync;
    if (within && matters) lists->wrappers[*outer - 1] = true;
    if (!within) *outer = matters ? 0 : i + 1;
    KS_TRY(ks_poll_step(builder->job, i));
  }
  ks_free(builder->job, previous);
  return true;
}

bool ks_list_stretches(ks_builder *builder) {
  ks_job *job = builder->job;
  ks_graph_file *file = builder->file;
  KS_TRY((builder->all_lists = ks_alloc(job, file->stretches.count, sizeof(ks_stretch_lists))) &&
         (file->node_of = ks_alloc(builder->lists_job, file->stretches.count, sizeof(uint32_t *))));
  for (size_t i = 0; i < file->stretches.count; i++) {
    const ks_file_stretch *own = &file->stretches.items[i];
    ks_stretch_lists *lists = &builder->all_lists[i];
    size_t count = own->end_operation - own->first_operation, size = sizeof(uint32_t);
    KS_TRY((lists->members = ks_resize(job, NULL, count, size)) &&
           (lists->starts = ks_alloc(job, builder->streams.count + 1, size)) &&
           (lists->first_of = ks_alloc(job, own->end_call - own->first_call, size)) &&
           (lists->next_of = ks_alloc(job, count, size)) &&
           (lists->first_unlinked = ks_alloc(job, builder->processes.count, size)) &&
           (file->node_of[i] = ks_resize(builder->lists_job, NULL, count, size)) &&
           chain_operations(builder, own, lists, file->node_of[i]) &&
           find_wrappers(builder, own, lists));
  }
  return true;
}

// The queue is as deep as it ever was, if launches then took long and ended as an operation did.
static void find_depth(const ks_builder *builder, ks_stream_state *stream) {
  enum { ENOUGH_BLOCKED = 4, SHALLOW = SHALLOWEST_QUEUE / 2 };
  const ks_operation *all = builder->operations;
  uint32_t deepest = 0, blocked = 0, blocked_at = 0;
  for (uint32_t i = SHALLOW, done = 0; i < stream->count; i++) {
    const ks_operation *operation = &all[stream->operations[i]];
    if (operation->call == KS_NO_INDEX || operation->shares_call) continue;
    const ks_api_call *call = &builder->calls[operation->call];
    // A shallow queue cannot be deep a few launches later.
    if (all[stream->operations[i - SHALLOW]].end <= call->end) {
      done = KS_MAX(done, i - SHALLOW);
      i += SHALLOW - 2;
      continue;
    }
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
  bool cuda = builder->model->help->vendor == &ks_nvidia && deepest <= CUDA_QUEUE_DEPTH;
  bool reached = (blocked >= ENOUGH_BLOCKED && blocked_at >= deepest - deepest / 50) ||
                 (cuda && deepest >= CUDA_QUEUE_DEPTH - CUDA_QUEUE_DEPTH / 50);
  stream->depth = reached ? deepest : cuda ? CUDA_QUEUE_DEPTH : 0;
}

static int64_t later_by(int64_t time, int64_t skipped, int64_t latest) {
  return time > latest - skipped ? KS_MAX(time, latest) : time + skipped;
}

// What was left out passes in no time and with no shift. So a replay carries over how far the host
// is ahead of the GPU, which may take many steps to settle.
static void resume(ks_builder *builder, const ks_file_stretch *before) {
  const ks_file_stretch *stretch = &builder->stretch;
  bool calls = before->end_call < stretch->end_call;
  int64_t now = calls ? builder->calls[stretch->first_call].start : builder->operations->start,
          then = calls ? builder->calls[before->end_call].start
                       : builder->model->operations.items[before->end_operation].start,
          skipped = ks_length((ks_interval){then, now});
  for (size_t i = 0; calls && i < builder->model->host.threads.all.count; i++) {
    ks_thread_state *thread = &builder->threads[i];
    if (thread->last == KS_NO_INDEX) continue;
    ks_node node = *ks_made(builder, thread->last);
    node.end = thread->time = later_by(thread->time, skipped, now);
    node.own = node.slack = node.wait = 0;
    node.a = thread->last, node.b = KS_NO_INDEX;
    thread->last = ks_graph_add(builder->graph, node);
    thread->queries = 0;
  }
  for (ks_stream_state *own = builder->streams.items; own < KS_END(&builder->streams); own++) {
    if (own->tail == KS_NO_INDEX) continue;
    int64_t next = own->count ? builder->operations[own->operations[0]].start : now;
    own->tail = ks_add_join(builder, own->tail, KS_NO_INDEX,
                            later_by(ks_end_of(builder, own->tail), skipped, next), 0);
  }
}

void ks_begin_stretch(ks_builder *builder, size_t number) {
  const ks_file_stretch *stretch = &builder->file->stretches.items[number];
  builder->stretch = *stretch;
  builder->lists = builder->all_lists[number];
  builder->operations = builder->model->operations.items + stretch->first_operation;
  builder->node_of = builder->file->node_of[number];
  builder->taken_calls = stretch->first_call;
  for (size_t i = 0; i < builder->streams.count; i++) {
    ks_stream_state *stream = &builder->streams.items[i];
    uint32_t start = builder->lists.starts[i];
    stream->operations = builder->lists.members + start;
    stream->count = builder->lists.starts[i + 1] - start;
    stream->placed = stream->done = 0;
    find_depth(builder, stream);
  }
  for (size_t i = 0; i < builder->processes.count; i++) {
    builder->processes.items[i].next_unlinked = builder->lists.first_unlinked[i] - 1;
    if (stretch->first_call) builder->processes.items[i].origin = INT64_MAX;
  }
  if (number) resume(builder, stretch - 1);
}
