#include "analysis/sampled/metrics.h"

#include <math.h>

#include "analysis/sampled/running.h"
#include "model/steps/steps.h"
#include "query/owned.h"
#include "query/summaries.h"
#include "util/sort.h"

typedef struct {
  uint32_t device;  // in running.devices; KS_NO_INDEX for one that ran nothing
  uint32_t column;  // among that device's metrics
} metric_place;

typedef struct {
  ks_job *job;
  const ks_view *view;
  unsigned parts;
  ks_metrics metrics;
  ks_running running;
  ks_groups launches;  // by kernel and part
  uint32_t *group_of;  // by operation
  metric_place *places;
  ks_partition by_device;  // the metrics; the last group is of the GPUs that ran nothing
} metric_reader;

// A block has the sums of a device's metrics, for a group of launches or for a step's idle time.
enum { DEVICE, GROUP, IDLE_STEP, BLOCK_WIDTH };

typedef struct {
  size_t first;     // in the chunk's sums
  size_t last_use;  // so that a sample counts once for launches that overlap
} block;

typedef struct {
  ks_keys keys;
  KS_VECTOR(block) blocks;
  KS_VECTOR(ks_metric_sum) sums;
  bool *overflowed;  // by metric
  bool recorded, of_used_gpu;
  ks_hints hints;

  // Where the samples of the last time and device go.
  int64_t time;
  size_t device, use;
  KS_VECTOR(size_t) targets;
  bool pure;
} metric_chunk;

static bool add_target(const metric_reader *reader, metric_chunk *chunk, int64_t group,
                       size_t idle_step) {
  const size_t *bounds = &reader->by_device.bounds[chunk->device];
  size_t number;
  KS_TRY(ks_keys_add(&chunk->keys, (int64_t[]){(int64_t)chunk->device, group, (int64_t)idle_step},
                     &number));
  if (number == chunk->blocks.count) {
    KS_TRY(KS_PUSH(reader->job, &chunk->blocks, (block){chunk->sums.count, 0}));
    for (size_t i = bounds[0]; i < bounds[1]; i++)
      KS_TRY(KS_PUSH(reader->job, &chunk->sums, (ks_metric_sum){0}));
  }
  block *own = &chunk->blocks.items[number];
  if (own->last_use == chunk->use) return true;
  own->last_use = chunk->use;
  return KS_PUSH(reader->job, &chunk->targets, own->first);
}

static bool add_idle_target(const metric_reader *reader, metric_chunk *chunk) {
  const ks_view *view = reader->view;
  const ks_selection *selection = view->selection;
  ks_lane lane = reader->running.devices.all.items[chunk->device];
  if (!ks_lane_keeps(view, lane, 0, chunk->time) ||
      (selection->device != KS_NULL && selection->device != lane.device))
    return true;
  const ks_lane_steps *steps = reader->parts & KS_STEP ? ks_steps_of_lane(view, lane, 0) : NULL;
  return add_target(reader, chunk, KS_NO_KERNEL,
                    steps ? ks_step_at(steps->times, steps->process->count, chunk->time, 0) : 0);
}

static bool find_targets(const metric_reader *reader, metric_chunk *chunk, size_t device,
                         int64_t time) {
  const ks_view *view = reader->view;
  ks_running_search search = ks_running_seek(&reader->running, device, time, &chunk->hints);
  chunk->time = time, chunk->device = device;
  chunk->use++;
  chunk->targets.count = 0;
  int64_t unchanged_until = search.next_start;
  size_t kernels = 0, copies = 0;
  for (uint32_t i; (i = ks_running_next(&reader->running, &search)) != KS_NO_INDEX;) {
    const ks_operation *operation = &view->model->operations.items[i];
    ++*(ks_type_of(view->model, operation)->work == KS_COPY ? &copies : &kernels);
    unchanged_until = KS_MIN(unchanged_until, operation->end);
    if (reader->group_of[i] != KS_NO_INDEX)
      KS_TRY(add_target(reader, chunk, reader->group_of[i], 0));
  }
  int64_t period = reader->metrics.period;
  chunk->pure = period && kernels <= 1 && !copies &&
                (unchanged_until == INT64_MAX || unchanged_until - time >= period);
  return kernels || add_idle_target(reader, chunk);
}

static inline bool add_sum(ks_job *job, ks_metric_sum *sum, ks_metric_sum more) {
  KS_TRY(ks_add(job, &sum->total, more.total));
  sum->samples += more.samples;
  sum->max = KS_MAX(sum->max, more.max);
  sum->pure_samples += more.pure_samples;
  sum->pure_total += more.pure_total;  // a part of the total, as no value is negative
  return true;
}

static bool consume(void *context, void *state, void *records, size_t count) {
  const metric_reader *reader = context;
  metric_chunk *chunk = state;
  if (!chunk->overflowed) {
    chunk->keys = (ks_keys){.job = reader->job, .width = BLOCK_WIDTH};
    chunk->time = KS_NULL;
    KS_TRY(chunk->overflowed = ks_alloc(reader->job, reader->metrics.all.count, sizeof(bool)));
  }
  chunk->recorded |= count > 0;
  for (const ks_metric_record *row = records; count--; row++) {
    metric_place place = reader->places[row->metric];
    if (place.device == KS_NO_INDEX) continue;
    chunk->of_used_gpu = true;
    if (row->value == KS_NULL) {
      chunk->overflowed[row->metric] = true;
      continue;
    }
    if (row->time != chunk->time || place.device != chunk->device)
      KS_TRY(find_targets(reader, chunk, place.device, row->time));
    ks_metric_sum one = {1, row->value, row->value, chunk->pure, chunk->pure ? row->value : 0};
    for (size_t i = 0; i < chunk->targets.count; i++)
      KS_TRY(add_sum(reader->job, &chunk->sums.items[chunk->targets.items[i] + place.column], one));
  }
  return true;
}

static size_t group_of_metric(const void *context, size_t metric) {
  const metric_reader *reader = context;
  return KS_MIN(reader->places[metric].device, reader->running.devices.all.count);
}

static bool place_metrics(metric_reader *reader) {
  const ks_lanes *devices = &reader->running.devices;
  size_t count = reader->metrics.all.count;
  ks_keys numbers = {.job = reader->job, .width = 1};
  for (size_t i = 0, number; i < devices->all.count; i++)
    KS_TRY(ks_keys_add(&numbers, &devices->all.items[i].device, &number));
  KS_TRY(reader->places = ks_alloc(reader->job, count, sizeof *reader->places));
  for (size_t i = 0, number; i < count; i++) {
    int64_t device = reader->metrics.all.items[i].device;
    bool used = device != KS_NULL && ks_keys_find(&numbers, &device, &number);
    reader->places[i].device = used ? (uint32_t)number : KS_NO_INDEX;
  }
  ks_partition *by_device = &reader->by_device;
  KS_TRY(ks_partition_make(by_device, reader->job, count, devices->all.count + 1, group_of_metric,
                           reader));
  for (size_t i = 0; i < count; i++) {
    size_t metric = by_device->members[i];
    reader->places[metric].column =
        (uint32_t)(i - by_device->bounds[group_of_metric(reader, metric)]);
  }
  return true;
}

// `cells` numbers the subjects and metrics of sums->all.
static bool add_cell(ks_metric_sums *sums, ks_keys *cells, ks_metric_cell cell) {
  size_t number;
  KS_TRY(ks_keys_add(cells, (int64_t[]){(int64_t)cell.subject, (int64_t)cell.metric}, &number));
  return number < sums->all.count ? add_sum(cells->job, &sums->all.items[number].sum, cell.sum)
                                  : KS_PUSH(sums->subjects.job, &sums->all, cell);
}

static bool find_subject(const metric_reader *reader, ks_groups *subjects, const int64_t *block_key,
                         size_t *subject) {
  unsigned parts = reader->parts;
  ks_group_key key = {.kernel = KS_NO_KERNEL, .step = block_key[IDLE_STEP]};
  if (block_key[GROUP] != KS_NO_KERNEL) {
    key = reader->launches.all.items[block_key[GROUP]].key;
    KS_TRY(ks_groups_add_text(subjects, ks_groups_text(&reader->launches, key.nvtx), &key.nvtx));
  } else {
    if (parts & KS_DEVICE) key.device = reader->running.devices.all.items[block_key[DEVICE]].device;
    if (parts & KS_PID) key.pid = KS_NULL;
    if (parts & KS_STREAM) key.stream = KS_NULL;
    for (size_t i = 0; parts & KS_SHAPE && i < KS_COUNT(key.grid); i++)
      key.grid[i] = key.block[i] = KS_NULL;
  }
  return ks_groups_find(subjects, &key, subject);
}

static bool gather(ks_metric_sums *sums, const metric_reader *reader,
                   const ks_scan_states *chunks) {
  const ks_partition *by_device = &reader->by_device;
  bool *overflowed = ks_alloc(reader->job, reader->metrics.all.count, sizeof *overflowed);
  KS_TRY(overflowed);
  for (size_t i = 0; i < chunks->count; i++) {
    const metric_chunk *chunk = chunks->items[i];
    sums->recorded |= chunk->recorded;
    sums->of_used_gpu |= chunk->of_used_gpu;
    for (size_t metric = 0; chunk->overflowed && metric < reader->metrics.all.count; metric++)
      sums->overflowed |= overflowed[metric] |= chunk->overflowed[metric];
  }
  ks_keys cells = {.job = reader->job, .width = 2};
  for (size_t i = 0; i < chunks->count; i++) {
    const metric_chunk *chunk = chunks->items[i];
    for (size_t k = 0, subject; k < chunk->blocks.count; k++) {
      const int64_t *key = ks_keys_at(&chunk->keys, k);
      const ks_metric_sum *sum = &chunk->sums.items[chunk->blocks.items[k].first];
      KS_TRY(find_subject(reader, &sums->subjects, key, &subject) && ks_poll_step(reader->job, k));
      for (size_t at = by_device->bounds[key[DEVICE]]; at < by_device->bounds[key[DEVICE] + 1];
           at++, sum++) {
        size_t metric = by_device->members[at];
        if (sum->samples && !overflowed[metric])
          KS_TRY(add_cell(sums, &cells, (ks_metric_cell){subject, metric, 0, *sum}));
      }
    }
  }
  return true;
}

static bool read_samples(ks_metric_sums *sums, metric_reader *reader, ks_trace *trace) {
  const ks_view *view = reader->view;
  ks_job *job = reader->job;
  ks_record_scan scan = {.kind = KS_METRIC_RECORDS,
                         .state_size = sizeof(metric_chunk),
                         .consume = consume,
                         .context = reader};
  ks_scanned scanned = {0};
  reader->launches = ks_groups_make(job, false);
  return (reader->group_of =
              ks_alloc(job, view->model->operations.count, sizeof *reader->group_of)) &&
         ks_group_launches(&reader->launches, view, reader->parts, 0, reader->group_of) &&
         ks_running_make(&reader->running, job, view) && place_metrics(reader) &&
         ks_trace_scan(trace, &scan, &scanned) && gather(sums, reader, &scanned.states);
}

bool ks_metrics_sum_file(ks_metric_sums *sums, ks_trace *trace, const ks_view *view,
                         unsigned parts) {
  ks_metrics metrics = {0};
  *sums = (ks_metric_sums){.subjects = ks_groups_make(trace->keep, false)};
  if (trace->format->metrics) KS_TRY(trace->format->metrics(trace, &metrics));
  if (!metrics.all.count) return true;
  sums->period = metrics.period;
  ks_job scratch;
  ks_job_init_child(&scratch, trace->job);
  metric_reader reader = {.job = &scratch, .view = view, .parts = parts, .metrics = metrics};
  bool read = read_samples(sums, &reader, trace);
  ks_job_release(&scratch);
  return read && KS_APPEND(trace->keep, &sums->metrics, metrics.all.items, metrics.all.count);
}

// `titles` numbers the pooled metrics.
static bool pool_file(ks_metric_sums *pooled, ks_keys *cells, ks_strings *titles,
                      const ks_metric_sums *own, size_t file, const size_t *kernel_of) {
  ks_job *job = cells->job;
  size_t *metric_of = ks_alloc(job, own->metrics.count, sizeof *metric_of);
  size_t *subject_of = ks_alloc(job, own->subjects.all.count, sizeof *subject_of);
  KS_TRY(metric_of && subject_of);
  for (size_t i = 0; i < own->metrics.count; i++) {
    const ks_metric *metric = &own->metrics.items[i];
    const char *title = ks_format(job, "%s\n%s", metric->name, metric->unit ? metric->unit : "");
    KS_TRY(title && ks_strings_add(titles, title, strlen(title), &metric_of[i]) &&
           (metric_of[i] < pooled->metrics.count || KS_PUSH(job, &pooled->metrics, *metric)));
  }
  for (size_t i = 0; i < own->subjects.all.count; i++) {
    ks_group_key key = own->subjects.all.items[i].key;
    key.file = (int64_t)file;
    if (key.kernel != KS_NO_KERNEL) key.kernel = (int64_t)kernel_of[key.kernel];
    KS_TRY(ks_groups_add_text(&pooled->subjects, ks_groups_text(&own->subjects, key.nvtx),
                              &key.nvtx) &&
           ks_groups_find(&pooled->subjects, &key, &subject_of[i]) && ks_poll_step(job, i));
  }
  for (size_t i = 0; i < own->all.count; i++) {
    const ks_metric_cell *cell = &own->all.items[i];
    KS_TRY(add_cell(pooled, cells,
                    (ks_metric_cell){subject_of[cell->subject], metric_of[cell->metric], 0,
                                     cell->sum}) &&
           ks_poll_step(job, i));
  }
  pooled->period = KS_MAX(pooled->period, own->period);
  pooled->recorded |= own->recorded;
  pooled->overflowed |= own->overflowed;
  pooled->of_used_gpu |= own->of_used_gpu;
  return true;
}

static int compare_cells(const void *left, const void *right, void *context) {
  const ks_metric_cell *a = left, *b = right;
  const ks_groups *subjects = context;
  if (a->subject == b->subject) return KS_COMPARE(a->metric, b->metric);
  const ks_group_key *first = &subjects->all.items[a->subject].key,
                     *second = &subjects->all.items[b->subject].key;
  if ((first->kernel == KS_NO_KERNEL) != (second->kernel == KS_NO_KERNEL))
    return first->kernel == KS_NO_KERNEL ? 1 : -1;
  int order = KS_COMPARE(b->rank, a->rank);
  if (!order) order = ks_group_places_compare(first, second);
  return order ? order : KS_COMPARE(a->subject, b->subject);
}

bool ks_metrics_pool(ks_metric_sums *pooled, const ks_views *all, const ks_metric_sums *files) {
  ks_job *job = all->profiles.job;
  *pooled = (ks_metric_sums){.subjects = ks_groups_make(job, false)};
  ks_keys cells = {.job = job, .width = 2};
  ks_strings titles = ks_strings_make(job);
  for (size_t file = 0; file < all->profiles.files.count; file++)
    KS_TRY(pool_file(pooled, &cells, &titles, &files[file],
                     all->selection.parts & KS_FILE ? file : 0, all->kernel_of[file]));
  int64_t *ranks = ks_alloc(job, pooled->subjects.all.count, sizeof *ranks);
  KS_TRY(ranks);
  ks_metric_cell *cell = pooled->all.items;
  for (size_t i = 0; i < pooled->all.count; i++)
    ranks[cell[i].subject] = KS_MAX(ranks[cell[i].subject], cell[i].sum.samples);
  for (size_t i = 0; i < pooled->all.count; i++) cell[i].rank = ranks[cell[i].subject];
  return ks_sort(job, cell, pooled->all.count, sizeof *cell, compare_cells, &pooled->subjects);
}

double ks_metric_mean(const ks_metric *metric, int64_t total, int64_t samples) {
  return samples ? (double)total / (double)samples / (double)metric->divisor : NAN;
}
