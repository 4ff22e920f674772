#include "model/collectives.h"

#include "formats/number.h"
#include "formats/slice.h"
#include "util/sort.h"

// A framework and NCCL put no more ranges or records than this around one launch.
enum { DEEPEST = 6 };

typedef KS_VECTOR(ks_collective_record) records;

// What is launched on one GPU within one record or range.
typedef struct {
  size_t scope, kernels;
  bool crosses;       // some of it is a copy between GPUs
  size_t collective;  // its number plus 1, where it is all one and has been listed
} batch;

// An operation that may be a collective's.
typedef struct {
  uint32_t operation, batch, range;
  const ks_collective_record *own, *around;
} candidate;

typedef struct {
  ks_model *model;
  ks_communication *found;
  ks_job *job;
  bool with_copies, has_unlinked;
  records records;  // by process, thread and start
  ks_collective_kind *title_kinds;
  ks_host_cursor cursor;
  KS_VECTOR(candidate) candidates;
  ks_keys scopes, batch_keys, requests, copy_types;
  KS_VECTOR(int64_t) gpu_counts;  // by scope
  KS_VECTOR(batch) batches;
} finder;

static bool is_between_gpus(const ks_operation_type *type) {
  return type->work == KS_COPY &&
         (type->direction == KS_PEER_TO_PEER || type->direction == KS_DEVICE_TO_DEVICE);
}

bool ks_may_copy_for_collectives(const ks_model *model, const ks_trace *trace) {
  for (const ks_operation_type *type = model->types.items; type < KS_END(&model->types); type++) {
    if (is_between_gpus(type) && (type->direction == KS_PEER_TO_PEER || trace->has_collectives))
      return true;
  }
  return false;
}

int64_t ks_rank_of_process(const ks_placement *placement, int64_t pid) {
  const ks_process_rank *all = placement->ranks.items;
  size_t at = KS_COUNT_BEFORE(&placement->ranks, pid);
  if (at < placement->ranks.count && all[at].pid == pid) return all[at].rank;
  return placement->ranks.count && all->pid == KS_NULL ? all->rank : KS_NULL;
}

static bool keep_records(void *job, void *chunk, void *batch_of_records, size_t count) {
  return KS_APPEND(job, (records *)chunk, batch_of_records, count);
}

static int compare_records(const void *left, const void *right, void *context) {
  (void)context;
  const ks_collective_record *a = left, *b = right;
  if (a->pid != b->pid) return KS_COMPARE(a->pid, b->pid);
  return a->tid != b->tid ? KS_COMPARE(a->tid, b->tid) : KS_COMPARE(a->start, b->start);
}

static bool read_records(finder *find, ks_trace *trace) {
  ks_record_scan scan = {.kind = KS_COLLECTIVE_RECORDS,
                         .state_size = sizeof(records),
                         .consume = keep_records,
                         .context = find->job};
  ks_scanned scanned = {0};
  KS_TRY(ks_trace_scan(trace, &scan, &scanned));
  for (size_t i = 0; i < scanned.states.count; i++) {
    records *chunk = scanned.states.items[i];
    KS_TRY(KS_APPEND(find->job, &find->records, chunk->items, chunk->count));
    KS_VECTOR_FREE(find->job, chunk);
  }
  return ks_sort(find->job, find->records.items, find->records.count, sizeof(ks_collective_record),
                 compare_records, NULL);
}

// The innermost of a thread that holds `time`; without a thread, the one with exactly that time.
static const ks_collective_record *find_record(const finder *find, int64_t pid, int64_t tid,
                                               ks_interval time) {
  const ks_collective_record wanted = {time.start, .pid = pid, .tid = tid};
  size_t after = 0;
  for (size_t end = find->records.count; after < end;) {
    size_t middle = after + (end - after) / 2;
    if (compare_records(&find->records.items[middle], &wanted, NULL) <= 0) {
      after = middle + 1;
    } else {
      end = middle;
    }
  }
  for (size_t tried = 0; after-- && tried < DEEPEST; tried++) {
    const ks_collective_record *own = &find->records.items[after];
    if (own->pid != pid || own->tid != tid) break;
    if (tid == KS_NULL ? own->start == time.start && own->end == time.end : own->end >= time.end)
      return own;
  }
  return NULL;
}

// As "nccl:all_reduce" or "ncclAllReduce".
static bool name_titles(finder *find) {
  const ks_ranges *ranges = &find->model->host.ranges;
  KS_TRY(find->title_kinds = ks_alloc(find->job, ranges->titles.count, sizeof *find->title_kinds));
  for (size_t i = 0; i < ranges->titles.count; i++) {
    ks_slice name = ks_slice_of(ks_title_name(ranges, i));
    if (ks_slice_take(&name, "nccl")) find->title_kinds[i] = ks_collective_named(name);
  }
  return ks_poll(find->job);
}

// The outermost that names a collective, since a framework makes one of NCCL's others.
static uint32_t find_range(finder *find, uint32_t call) {
  const ks_host *host = &find->model->host;
  uint32_t found = KS_NO_INDEX;
  ks_holder holder = ks_host_call_holder(host, &host->all, call, &find->cursor.ranges);
  for (int depth = 0; holder.position != KS_NO_INDEX && depth < DEEPEST; depth++) {
    uint32_t number = ks_range_index_at(&host->all, holder.position);
    const ks_range *range = &host->ranges.all.items[number];
    if (range->thread == host->calls.all.items[call].thread && find->title_kinds[range->title])
      found = number;
    holder = ks_host_outer(host, &host->all, holder, call, &find->cursor.ranges);
  }
  return found;
}

static bool join_batch(finder *find, candidate *own, const ks_operation_type *type) {
  size_t scope, number;
  int64_t key[] = {own->around ? own->around - find->records.items : -1,
                   own->around ? 0 : own->range};
  KS_TRY(ks_keys_add(&find->scopes, key, &scope) &&
         (scope < find->gpu_counts.count || KS_PUSH(find->job, &find->gpu_counts, 0)) &&
         ks_keys_add(&find->batch_keys, (int64_t[]){(int64_t)scope, type->device}, &number));
  if (number == find->batches.count) {
    KS_TRY(KS_PUSH(find->job, &find->batches, (batch){.scope = scope}));
    find->gpu_counts.items[scope]++;
  }
  own->batch = (uint32_t)number;
  find->batches.items[number].kernels += type->work != KS_COPY;
  find->batches.items[number].crosses |= type->direction == KS_PEER_TO_PEER;
  return true;
}

static bool add_candidate(finder *find, size_t number) {
  const ks_model *model = find->model;
  const ks_operation *operation = &model->operations.items[number];
  const ks_operation_type *type = ks_type_of(model, operation);
  const ks_api_call *call = ks_call_of(model, operation);
  candidate own = {(uint32_t)number, KS_NO_INDEX, KS_NO_INDEX, NULL, NULL};
  if (type->work != KS_COPY) {
    own.own =
        find_record(find, type->pid, KS_NULL, (ks_interval){operation->start, operation->end});
    find->has_unlinked |= !call;
  }
  int64_t tid = call ? model->host.threads.all.items[call->thread].tid : KS_NULL;
  if (tid != KS_NULL) {
    own.around = find_record(find, type->pid, tid, (ks_interval){call->start, call->end});
    own.range = find_range(find, operation->call);
  }
  bool is_held = own.around || own.range != KS_NO_INDEX;
  if (is_held) KS_TRY(join_batch(find, &own, type));
  return (!is_held && type->work == KS_COPY) || KS_PUSH(find->job, &find->candidates, own);
}

// From "nccl:send 0->1" or "nccl:recv 1<-0".
static void read_peers(ks_slice name, ks_collective_request *request) {
  ks_slice_take_word(&name);
  name = ks_slice_take_word(&name);
  ks_slice_take_end(&name, ",");
  const char *arrow = ks_slice_find(name, request->kind == KS_SEND ? "->" : "<-");
  int64_t own, other;
  if (!arrow || !ks_parse_digits(ks_slice_between(name.bytes, arrow), &own) ||
      !ks_parse_digits(ks_slice_between(arrow + 2, ks_slice_end(name)), &other))
    return;
  request->from = request->kind == KS_SEND ? own : other;
  request->to = request->kind == KS_SEND ? other : own;
}

static ks_collective_request read_request(const finder *find, const candidate *own) {
  const ks_model *model = find->model;
  const ks_operation_type *type = ks_type_of(model, &model->operations.items[own->operation]);
  const ks_collective_record *record = own->own ? own->own : own->around;
  const ks_range *range =
      own->range == KS_NO_INDEX ? NULL : &model->host.ranges.all.items[own->range];
  ks_collective_request request = {
      KS_UNNAMED_COLLECTIVE, KS_NULL, KS_NULL, KS_NULL, 0, KS_NULL, KS_NULL};
  if (record)
    request = (ks_collective_request){record->kind,     record->group, record->ranks, record->bytes,
                                      record->is_share, KS_NULL,       KS_NULL};
  // NCCL knows an all-to-all only as sends and receives, and a barrier as an all-reduce.
  if (range && (!request.kind || ks_collectives[request.kind].meeting == KS_NEIGHBOURS ||
                find->title_kinds[range->title] == KS_BARRIER))
    request.kind = own->own && request.kind ? request.kind : find->title_kinds[range->title];
  if (!request.kind && type->work != KS_COPY)
    request.kind = ks_collective_of_kernel(
        ks_strings_at(&model->names[KS_DEMANGLED], type->names[KS_DEMANGLED]));
  if (request.kind != KS_SEND && request.kind != KS_RECV) return request;
  int64_t rank = ks_rank_of_process(&find->found->placement, type->pid);
  if (record && record->peer >= 0 && rank != KS_NULL) {
    request.from = request.kind == KS_SEND ? rank : record->peer;
    request.to = request.kind == KS_SEND ? record->peer : rank;
  } else if (range) {
    read_peers(ks_slice_of(ks_title_name(&model->host.ranges, range->title)), &request);
  }
  return request;
}

static bool add_request(finder *find, ks_collective_request request, uint32_t *found) {
  int64_t key[sizeof request / sizeof(int64_t)];
  size_t number;
  KS_TRY(ks_keys_add(&find->requests, memcpy(key, &request, sizeof key), &number));
  *found = (uint32_t)number;
  return number < find->found->requests.count ||
         KS_PUSH(find->model->job, &find->found->requests, request);
}

// Gives a copy a type like its own, but one that communicates.
static bool mark_copy(finder *find, ks_operation *copy) {
  ks_model *model = find->model;
  size_t first = model->types.count - find->copy_types.count, number;
  KS_TRY(ks_keys_add(&find->copy_types, (int64_t[]){copy->type}, &number));
  ks_operation_type type = *ks_type_of(model, copy);
  type.communicates = true;
  copy->type = (unsigned)(first + number);
  return first + number < model->types.count || KS_PUSH(model->job, &model->types, type);
}

// A copy within a GPU mostly fills a buffer for a kernel, which may be one that has lost its
// launch. But the memory of a peer that is mapped looks like the GPU's own.
static bool is_done_by_copies(const finder *find, const candidate *own, const batch *work) {
  return work->crosses || (!work->kernels && !find->has_unlinked && own->around &&
                           own->around->kind && own->around->ranks > 1);
}

static bool add_collective(finder *find, const candidate *own) {
  ks_model *model = find->model;
  ks_operation *operation = &model->operations.items[own->operation];
  batch *work = own->batch == KS_NO_INDEX ? NULL : &find->batches.items[own->batch];
  bool is_copy = ks_type_of(model, operation)->work == KS_COPY,
       by_copies = work && is_done_by_copies(find, own, work);
  if (is_copy && !by_copies) return true;
  if (is_copy) KS_TRY(mark_copy(find, operation));
  if (by_copies && work->collective) {
    ks_collective *whole = &find->found->all.items[work->collective - 1];
    if (operation->end > whole->time.end)
      whole->time.end = operation->end, whole->operation = own->operation;
    return true;
  }
  if (by_copies) work->collective = find->found->all.count + 1;
  ks_collective_request request = read_request(find, own);
  // A thread that drives several GPUs makes the same calls for each.
  if (work && !own->own && request.bytes != KS_NULL)
    request.bytes = work->kernels > 1 && !by_copies
                        ? KS_NULL
                        : request.bytes / find->gpu_counts.items[work->scope];
  ks_collective made = {{operation->start, operation->end}, own->operation, 0};
  return add_request(find, request, &made.request) && KS_PUSH(model->job, &find->found->all, made);
}

// One of NCCL's kernels that lacks its group is of its stream's, if that has only one.
static bool inherit_groups(finder *find) {
  const ks_model *model = find->model;
  ks_communication *found = find->found;
  ks_lanes streams;
  KS_TRY(ks_lanes_make(&streams, find->job, model, KS_PID | KS_STREAM));
  struct {
    int64_t group, ranks;
    size_t count;
  } *known = ks_alloc(find->job, streams.all.count, sizeof *known), *stream;
  KS_TRY(known);
  for (const ks_collective *own = found->all.items; own < KS_END(&found->all); own++) {
    const ks_collective_request *request = &found->requests.items[own->request];
    stream = &known[streams.of_type[model->operations.items[own->operation].type]];
    if (request->group != KS_NULL && (!stream->count || request->group != stream->group))
      *stream = (__typeof__(*stream)){request->group, request->ranks, stream->count + 1};
  }
  for (ks_collective *own = found->all.items; own < KS_END(&found->all); own++) {
    const ks_operation *operation = &model->operations.items[own->operation];
    const ks_operation_type *type = ks_type_of(model, operation);
    ks_collective_request request = found->requests.items[own->request];
    stream = &known[streams.of_type[operation->type]];
    if (request.group != KS_NULL || stream->count != 1 || type->work == KS_COPY ||
        !ks_is_nccl_kernel(ks_strings_at(&model->names[KS_DEMANGLED], type->names[KS_DEMANGLED])))
      continue;
    request.group = stream->group, request.ranks = stream->ranks;
    KS_TRY(add_request(find, request, &own->request));
  }
  return ks_poll(find->job);
}

static bool list_collectives(finder *find, ks_trace *trace) {
  const ks_model *model = find->model;
  bool any = find->with_copies;
  for (size_t i = 0; i < model->types.count; i++)
    any |= model->types.items[i].work == KS_COMMUNICATION;
  if (!any) return true;
  KS_TRY(read_records(find, trace) && name_titles(find));
  for (size_t i = 0; i < model->operations.count; i++) {
    const ks_operation_type *type = ks_type_of(model, &model->operations.items[i]);
    if (type->work == KS_COMMUNICATION || (find->with_copies && is_between_gpus(type)))
      KS_TRY(add_candidate(find, i));
    KS_TRY(ks_poll_step(find->job, i));
  }
  for (size_t i = 0; i < find->candidates.count; i++)
    KS_TRY(add_collective(find, &find->candidates.items[i]) && ks_poll_step(find->job, i));
  return !find->records.count || inherit_groups(find);
}

bool ks_collectives_find(ks_model *model, ks_trace *trace) {
  ks_communication *found = ks_alloc(model->job, 1, sizeof *found);
  KS_TRY(model->communication = found);
  found->clock_start = trace->session_start ? trace->session_start : trace->origin;
  ks_placement *placement = &found->placement;
  KS_TRY((!trace->format->placement || trace->format->placement(trace, placement)) &&
         ks_sort_by_key(trace->job, placement->ranks.items, placement->ranks.count,
                        sizeof(ks_process_rank), 0));
  ks_job scratch;
  ks_job_init_child(&scratch, trace->job);
  finder find = {
      model,
      found,
      &scratch,
      ks_may_copy_for_collectives(model, trace),
      .scopes = {.job = &scratch, .width = 2},
      .batch_keys = {.job = &scratch, .width = 2},
      .requests = {.job = &scratch, .width = sizeof(ks_collective_request) / sizeof(int64_t)},
      .copy_types = {.job = &scratch, .width = 1}};
  bool listed = list_collectives(&find, trace);
  ks_job_release(&scratch);
  return listed;
}
