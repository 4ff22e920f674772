#include "analysis/operators/collective_times.h"

#include <inttypes.h>
#include <math.h>

#include "util/sort.h"

enum { NAME, GROUP, MEMBERS, RANKS, BYTES, REQUEST_WIDTH };

// What a row's kernels share, beside its sums.
typedef struct {
  size_t member;
  const char *pairing_name;
} row_place;

typedef struct {
  ks_trace *trace;
  const ks_view *view;
  unsigned parts;
  ks_file_collectives *file;
  ks_keys kernels;               // that have a request, by times and device
  KS_VECTOR(size_t) request_of;  // by those
  ks_keys requests, rows, members;
  KS_VECTOR(row_place) places;  // by row
  ks_strings names;             // to pair by, in the `keep` job
  ks_host_cursor cursor;
} measurer;

typedef KS_VECTOR(ks_collective_record) record_chunk;

static bool consume(void *job, void *chunk, void *records, size_t count) {
  return KS_APPEND(job, (record_chunk *)chunk, records, count);
}

static bool read_requests(measurer *all) {
  ks_job *job = all->trace->job;
  ks_record_scan scan = {.kind = KS_COLLECTIVE_RECORDS,
                         .state_size = sizeof(record_chunk),
                         .consume = consume,
                         .context = job};
  ks_scanned scanned = {0};
  KS_TRY(ks_trace_scan(all->trace, &scan, &scanned));
  for (size_t i = 0; i < scanned.states.count; i++) {
    record_chunk *chunk = scanned.states.items[i];
    for (size_t k = 0, kernel, request; k < chunk->count; k++) {
      const ks_collective_record *own = &chunk->items[k];
      KS_TRY(ks_keys_add(&all->requests,
                         (int64_t[]){own->name, own->group, own->members, own->ranks, own->bytes},
                         &request) &&
             ks_keys_add(&all->kernels, (int64_t[]){own->start, own->end, own->device}, &kernel) &&
             (kernel < all->request_of.count || KS_PUSH(job, &all->request_of, request)) &&
             ks_poll_step(job, k));
    }
    KS_VECTOR_FREE(job, chunk);
  }
  return true;
}

static const char *keep_name(measurer *all, const char *name) {
  size_t number;
  return name && ks_strings_add(&all->names, name, strlen(name), &number)
             ? ks_strings_at(&all->names, number)
             : NULL;
}

static bool find_member(measurer *all, const ks_operation_type *type, const int64_t *request,
                        bool pairs, size_t *number) {
  KS_TRY(ks_keys_add(
      &all->members,
      (int64_t[]){type->pid, type->device, request[GROUP], request[MEMBERS], request[RANKS], pairs},
      number));
  if (*number < all->file->members.count) return true;
  ks_member member = {.size = request[RANKS]};
  const char *group, *members;
  KS_TRY(ks_trace_text(all->trace, KS_DETAIL_TEXT, request[GROUP], &group) &&
         ks_trace_text(all->trace, KS_DETAIL_TEXT, request[MEMBERS], &members));
  if (pairs)
    KS_TRY(member.communicator =
               ks_format(all->trace->keep, "%s%s", group ? group : "", members ? members : ""));
  return KS_PUSH(all->trace->keep, &all->file->members, member);
}

// `key` is a type, a request, a range's name and a step.
static bool add_row(measurer *all, const int64_t *key) {
  static const int64_t unrecorded[] = {KS_NULL, KS_NULL, KS_NULL, KS_NULL, KS_NULL};
  const ks_view *view = all->view;
  const ks_operation_type *type = &view->model->types.items[key[0]];
  const int64_t *request =
      key[1] == KS_NULL ? unrecorded : ks_keys_at(&all->requests, (size_t)key[1]);
  const char *kernel = ks_kernel_name(view, type), *words;
  KS_TRY(ks_trace_text(all->trace, KS_DETAIL_TEXT, request[NAME], &words));
  const ks_collective_kind *kind =
      words ? ks_collective_named(words) : ks_collective_of_kernel(kernel);
  ks_collective_time row = {.part = {.pid = all->parts & KS_PID ? type->pid : 0,
                                     .device = all->parts & KS_DEVICE ? type->device : 0,
                                     .stream = all->parts & KS_STREAM ? type->stream : 0,
                                     .step = key[3],
                                     .kernel = ks_kernel_of(view, type)},
                            .name = kind ? kind->name : keep_name(all, words),
                            .kind = kind,
                            .bytes = request[BYTES],
                            .ranks = request[RANKS],
                            .transfer_ns = KS_NULL};
  if (key[2] != KS_NULL) row.nvtx = ks_strings_at(&view->model->host.ranges.names, (size_t)key[2]);
  row_place place = {.pairing_name = words ? row.name : kernel};
  // Sizes that must agree guard against recordings that began at different collectives.
  if (words && kind && kind->same_size)
    place.pairing_name =
        keep_name(all, ks_format(all->trace->job, "%s %" PRId64, row.name, row.bytes));
  return ks_job_ok(all->trace->job) &&
         find_member(all, type, request, !kind || !kind->two_sided, &place.member) &&
         KS_PUSH(all->trace->job, &all->places, place) &&
         KS_PUSH(all->trace->keep, &all->file->times, row);
}

static bool add_kernel(measurer *all, size_t launch) {
  const ks_view *view = all->view;
  const ks_operation *kernel = &view->model->operations.items[launch];
  const ks_api_call *launcher = all->parts & KS_NVTX ? ks_call_of(view->model, kernel) : NULL;
  int64_t key[] = {kernel->type, KS_NULL, KS_NULL,
                   all->parts & KS_STEP ? view->model->step_of[launch] : 0};
  size_t number;
  if (ks_keys_find(&all->kernels,
                   (int64_t[]){kernel->start, kernel->end, ks_type_of(view->model, kernel)->device},
                   &number))
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each key has a value
    key[1] = (int64_t)all->request_of.items[number];
  if (launcher) key[2] = ks_range_around(view, &all->cursor, launcher);
  KS_TRY(ks_keys_add(&all->rows, key, &number) &&
         (number < all->places.count || add_row(all, key)));
  const row_place *place = &all->places.items[number];
  ks_collective collective = {place->pairing_name,
                              {kernel->start, kernel->end},
                              !ks_left_out(view, kernel),
                              (uint32_t)number};
  ks_collective_time *row = &all->file->times.items[number];
  ks_job *keep = all->trace->keep;
  row->calls += collective.selected;
  return KS_PUSH(keep, &all->file->members.items[place->member].rank.collectives, collective) &&
         (!collective.selected || ks_add(keep, &row->total_ns, ks_length(collective.time)));
}

bool ks_collectives_measure(ks_file_collectives *file, ks_trace *trace, const ks_view *view,
                            unsigned parts) {
  ks_job *job = trace->job;
  measurer all = {.trace = trace,
                  .view = view,
                  .parts = parts,
                  .file = file,
                  .kernels = {.job = job, .width = 3},
                  .requests = {.job = job, .width = REQUEST_WIDTH},
                  .rows = {.job = job, .width = 4},
                  .members = {.job = job, .width = 6},
                  .names = ks_strings_make(trace->keep)};
  KS_TRY(read_requests(&all));
  for (size_t i = 0; i < view->model->operations.count; i++) {
    if (ks_type_of(view->model, &view->model->operations.items[i])->work == KS_COMMUNICATION)
      KS_TRY(add_kernel(&all, i));
    KS_TRY(ks_poll_step(job, i));
  }
  return true;
}

static bool add_transfers(ks_job *job, const ks_rank_list *ranks, ks_file_collectives *files) {
  for (size_t n = 0; n < ranks->items[0].collectives.count; n++) {
    int64_t transfer = ks_ranks_transfer(ranks, n);
    for (const ks_rank_record *rank = ranks->items; rank < KS_END(ranks); rank++) {
      const ks_collective *collective = &rank->collectives.items[n];
      ks_collective_time *row = &files[rank->file].times.items[collective->operation];
      if (!collective->selected) continue;
      row->transfer_ns = KS_MAX(row->transfer_ns, 0) + transfer;  // no more than its total
      if (row->ranks == KS_NULL) row->ranks = (int64_t)ranks->count;
      row->lacks_ranks |= row->ranks > (int64_t)ranks->count;
    }
    KS_TRY(ks_poll_step(job, n));
  }
  return true;
}

static bool pair(ks_job *job, ks_file_collectives *files, size_t file_count) {
  typedef struct {
    ks_rank_list ranks;
    int64_t size;
  } communicator;
  KS_VECTOR(communicator) all = {0};
  ks_strings names = ks_strings_make(job);
  for (size_t file = 0; file < file_count; file++) {
    for (size_t i = 0, number; i < files[file].members.count; i++) {
      ks_member *member = &files[file].members.items[i];
      if (!member->communicator) continue;
      member->rank.file = file;
      const char *name = ks_format(job, "%" PRId64 " %s", member->size, member->communicator);
      KS_TRY(name && ks_strings_add(&names, name, strlen(name), &number) &&
             (number < all.count || KS_PUSH(job, &all, (communicator){.size = member->size})) &&
             KS_PUSH(job, &all.items[number].ranks, member->rank));
    }
  }
  for (size_t i = 0; i < all.count; i++) {
    ks_rank_list *ranks = &all.items[i].ranks;
    // More ranks than it has are of several communicators, or of several runs.
    if (ranks->count < 2 ||
        (all.items[i].size != KS_NULL && (int64_t)ranks->count > all.items[i].size))
      continue;
    for (size_t k = 0; k < ranks->count; k++)
      KS_TRY(ks_rank_order_collectives(job, &ranks->items[k]));
    if (!ks_ranks_obstacle(ranks)) KS_TRY(add_transfers(job, ranks, files));
  }
  return true;
}

static bool pool_row(ks_collective_times *pooled, ks_groups *texts, ks_keys *keys,
                     ks_collective_time from) {
  const ks_group_key *own = &from.part;
  int64_t key[] = {0,        0,           from.bytes,  from.ranks, own->file,
                   own->pid, own->device, own->stream, own->step};
  size_t number;
  KS_TRY(ks_groups_add_text(texts, from.name, &key[0]) &&
         ks_groups_add_text(texts, from.nvtx, &key[1]) && ks_keys_add(keys, key, &number));
  if (number == pooled->count) return KS_PUSH(keys->job, pooled, from);
  ks_collective_time *row = &pooled->items[number];
  KS_TRY(ks_add(keys->job, &row->total_ns, from.total_ns));
  row->calls += from.calls;
  row->lacks_ranks |= from.lacks_ranks;
  bool paired = row->transfer_ns != KS_NULL && from.transfer_ns != KS_NULL;
  row->transfer_ns = paired ? row->transfer_ns + from.transfer_ns : KS_NULL;
  return true;
}

static int compare_totals(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const ks_collective_time *)b)->total_ns,
                    ((const ks_collective_time *)a)->total_ns);
}

bool ks_collectives_pool(ks_collective_times *pooled, const ks_views *all,
                         ks_file_collectives *files, unsigned parts) {
  ks_job *job = all->profiles.job;
  ks_groups texts = ks_groups_make(job, false);
  ks_keys keys = {.job = job, .width = 9};
  *pooled = (ks_collective_times){0};
  KS_TRY(pair(job, files, all->profiles.files.count));
  for (size_t file = 0; file < all->profiles.files.count; file++) {
    for (size_t i = 0; i < files[file].times.count; i++) {
      ks_collective_time row = files[file].times.items[i];
      row.part.file = parts & KS_FILE ? (int64_t)file : 0;
      if (!row.name) row.name = all->kernels.labels[all->kernel_of[file][row.part.kernel]];
      KS_TRY((!row.calls || pool_row(pooled, &texts, &keys, row)) && ks_poll_step(job, i));
    }
  }
  return ks_sort(job, pooled->items, pooled->count, sizeof *pooled->items, compare_totals, NULL);
}

double ks_collective_bandwidth(const ks_collective_time *row) {
  int64_t time = row->transfer_ns == KS_NULL ? row->total_ns : row->transfer_ns;
  bool known = time && row->bytes != KS_NULL && !(row->kind && row->kind->traffic == KS_NO_PAYLOAD);
  return known ? (double)row->bytes * (double)row->calls / (double)time : NAN;
}
