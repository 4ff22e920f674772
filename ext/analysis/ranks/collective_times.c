#include "analysis/ranks/collective_times.h"

#include <math.h>

#include "util/sort.h"

typedef struct {
  ks_collective_times *pooled;
  const ks_views *all;
  const ks_pairing *pairing;
  unsigned parts;
  ks_groups texts;
  ks_keys rows;
  ks_keys groups;  // by id and kind
  KS_VECTOR(int64_t)
  sizes;  // by those: the most ranks that met, for one whose size is not recorded
} pooler;

static const int64_t *group_key(const ks_collective_request *request, int64_t key[2]) {
  key[0] = request->group, key[1] = request->group == KS_NULL ? request->kind : 0;
  return key;
}

static bool count_ranks(pooler *pool, const ks_file_ranks *file) {
  for (const ks_arrival *own = file->arrivals.items; own < KS_END(&file->arrivals); own++) {
    const ks_collective_request *request = &ks_form_of(file, own)->request;
    const ks_meeting *meeting = ks_meeting_of(pool->pairing, own);
    size_t number;
    if (!meeting || request->ranks != KS_NULL) continue;
    KS_TRY(ks_keys_add(&pool->groups, group_key(request, (int64_t[2]){0}), &number) &&
           (number < pool->sizes.count || KS_PUSH(pool->groups.job, &pool->sizes, 0)));
    pool->sizes.items[number] = KS_MAX(pool->sizes.items[number], meeting->count);
  }
  return ks_poll(pool->groups.job);
}

// A row with no calls yet. An arrival that lacks its size has that of its partners.
static ks_collective_time describe(const pooler *pool, size_t file, const ks_arrival_form *form,
                                   const ks_meeting *meeting) {
  const ks_collective_request *request = &form->request;
  ks_lane lane = pool->pairing->roster.files[file].members.items[form->member].lane;
  ks_collective_time row = {.part = {.file = pool->parts & KS_FILE ? (int64_t)file : 0,
                                     .pid = pool->parts & KS_PID ? lane.pid : 0,
                                     .device = pool->parts & KS_DEVICE ? lane.device : 0,
                                     .stream = pool->parts & KS_STREAM ? form->stream : 0,
                                     .step = form->step},
                            .name = ks_collectives[request->kind].name,
                            .nvtx = form->range,
                            .kind = (ks_collective_kind)request->kind,
                            .bytes = request->bytes,
                            .ranks = request->ranks};
  if (!row.name)
    row.name = form->kernel_name
                   ? pool->all->kernels.labels[pool->all->kernel_of[file][form->kernel]]
                   : ks_direction_name(KS_PEER_TO_PEER);
  size_t number;
  if (row.ranks == KS_NULL &&
      ks_keys_find(&pool->groups, group_key(request, (int64_t[2]){0}), &number))
    row.ranks = meeting && request->group == KS_NULL ? meeting->count : pool->sizes.items[number];
  bool borrows = row.bytes == KS_NULL && meeting;
  if (borrows) row.bytes = meeting->bytes;
  if ((borrows ? meeting->is_share : request->is_share) && row.bytes != KS_NULL &&
      (row.ranks == KS_NULL || __builtin_mul_overflow(row.bytes, row.ranks, &row.bytes)))
    row.bytes = KS_NULL;
  return row;
}

static bool find_row(pooler *pool, ks_collective_time row, size_t *number) {
  const ks_group_key *own = &row.part;
  int64_t key[] = {0,        0,           row.bytes,   row.ranks, own->file,
                   own->pid, own->device, own->stream, own->step};
  return ks_groups_add_text(&pool->texts, row.name, &key[0]) &&
         ks_groups_add_text(&pool->texts, row.nvtx, &key[1]) &&
         ks_keys_add(&pool->rows, key, number) &&
         (*number < pool->pooled->count || KS_PUSH(pool->rows.job, pool->pooled, row));
}

static bool add_file(pooler *pool, size_t number) {
  const ks_file_ranks *file = &pool->pairing->roster.files[number];
  ks_job *job = pool->rows.job;
  // By form: its last row, which holds while its meetings are alike.
  struct {
    size_t row, count;
    int64_t bytes;
  } *known = ks_alloc(job, file->forms.count, sizeof *known), *last;
  KS_TRY(known);
  for (const ks_arrival *own = file->arrivals.items; own < KS_END(&file->arrivals); own++) {
    const ks_meeting *meeting = ks_meeting_of(pool->pairing, own);
    if (!own->selected) continue;
    last = &known[own->form];
    size_t count = meeting ? meeting->count : 1;
    int64_t bytes = meeting ? meeting->bytes : KS_NULL, length = ks_length(own->time);
    if (last->count != count || last->bytes != bytes)
      KS_TRY(find_row(pool, describe(pool, number, ks_form_of(file, own), meeting), &last->row));
    last->count = count, last->bytes = bytes;
    ks_collective_time *row = &pool->pooled->items[last->row];
    row->calls++;
    KS_TRY(ks_add(job, &row->total_ns, length));
    if (!meeting) continue;
    row->paired++;
    row->transfer_ns += meeting->transfer, row->wait_ns += length - meeting->transfer;
    bool may_be_more = ks_form_of(file, own)->request.ranks == KS_NULL &&
                       file->world > (int64_t)pool->pairing->roster.rank_count;
    row->lacks_ranks |= ks_collectives[row->kind].meeting != KS_NEIGHBOURS &&
                        (row->ranks > meeting->count || may_be_more);
  }
  ks_free(job, known);
  return ks_poll(job);
}

static int compare_totals(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const ks_collective_time *)b)->total_ns,
                    ((const ks_collective_time *)a)->total_ns);
}

bool ks_collectives_pool(ks_collective_times *pooled, const ks_views *all,
                         const ks_pairing *pairing, unsigned parts) {
  ks_job *job = all->profiles.job;
  pooler pool = {pooled,
                 all,
                 pairing,
                 parts,
                 ks_groups_make(job, false),
                 {.job = job, .width = 9},
                 .groups = {.job = job, .width = 2}};
  *pooled = (ks_collective_times){0};
  for (size_t i = 0; i < pairing->roster.file_count; i++)
    KS_TRY(count_ranks(&pool, &pairing->roster.files[i]));
  for (size_t i = 0; i < pairing->roster.file_count; i++) KS_TRY(add_file(&pool, i));
  for (ks_collective_time *row = pooled->items; row < KS_END(pooled); row++) {
    if (!row->paired) row->wait_ns = row->transfer_ns = KS_NULL;
  }
  return ks_sort(job, pooled->items, pooled->count, sizeof *pooled->items, compare_totals, NULL);
}

double ks_collective_bandwidth(const ks_collective_time *row) {
  int64_t time = row->paired ? row->transfer_ns : row->total_ns;
  bool known = time && row->bytes != KS_NULL && ks_collectives[row->kind].traffic != KS_NO_PAYLOAD;
  return known
             ? (double)row->bytes * (double)(row->paired ? row->paired : row->calls) / (double)time
             : NAN;
}
