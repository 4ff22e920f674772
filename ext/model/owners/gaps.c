#include "model/owners/gaps.h"

#include "model/checks.h"

typedef struct {
  const ks_api_call *calls;
  size_t thread;
  int64_t reach;
} outer_filter;

static bool reaches_further(void *context, size_t thread, size_t call) {
  outer_filter *filter = context;
  KS_TRY(thread != filter->thread || filter->calls[call].end > filter->reach);
  *filter = (outer_filter){filter->calls, thread, filter->calls[call].end};
  return true;
}

bool ks_call_layers_make(ks_model *model) {
  const ks_host *host = &model->host;
  ks_owners *owners = model->owners;
  // The profiler stalls any call, MPI makes CUDA calls, and both make the operating system's.
  const ks_calls *kinds[KS_CALL_LAYERS] = {&host->stalls, &host->mpi_calls, &host->calls,
                                           &host->os_calls};
  for (size_t i = 0; i < KS_CALL_LAYERS; i++) {
    if (!kinds[i]->all.count) continue;
    ks_call_layer *layer = &owners->layers[owners->layer_count++];
    layer->calls = kinds[i];
    KS_TRY(ks_calls_by_thread(kinds[i], &host->threads, model->job, &layer->outer));
    // Those that are left are also in the order of their ends.
    if (!kinds[i]->disjoint)
      ks_partition_filter(&layer->outer, reaches_further,
                          &(outer_filter){kinds[i]->all.items, SIZE_MAX, 0});
  }
  return true;
}

void ks_layer_seek(ks_layer_cursor *cursor, const ks_call_layer *layer, uint32_t thread,
                   int64_t time) {
  const ks_api_call *all = layer->calls->all.items;
  const uint32_t *members = layer->outer.members;
  size_t end = layer->outer.bounds[thread + 1], next = cursor->position + 1;
  // Mostly it is the very next.
  if (cursor->thread != thread || time < cursor->since || next >= end ||
      all[members[next]].end <= time)
    next = ks_partition_seek(&layer->outer, thread, KS_FIELD_ARRAY(all, end), time, &cursor->hints);
  cursor->position = next;
  cursor->thread = thread;
  cursor->since = time;
  cursor->call = next < end ? &all[members[next]] : NULL;
  cursor->time = cursor->call ? (ks_interval){cursor->call->start, cursor->call->end}
                              : (ks_interval){INT64_MAX, INT64_MAX};
}

void ks_gap_splitter_init(ks_gap_splitter *splitter, const ks_model *model, unsigned detail) {
  *splitter = (ks_gap_splitter){.sites = ks_site_cursor_make(model, detail)};
  for (size_t i = 0; i < KS_CALL_LAYERS; i++) splitter->layers[i].thread = KS_NO_INDEX;
}

bool ks_gap_may_hide_work(const ks_model *model, ks_gap gap, const ks_api_call *launch) {
  enum { LAST_FEW = 16 };  // launches, which need not run in the order in which they were made
  ks_interval time = ks_gap_interval(model, gap);
  uint32_t process = model->host.threads.all.items[launch->thread].process;
  int64_t latest = INT64_MIN;
  const ks_api_call *lost = NULL;
  for (size_t i = gap.after; i-- > gap.after - KS_MIN(gap.after, LAST_FEW);) {
    const ks_api_call *call = ks_call_of(model, &model->operations.items[i]);
    if (!call || call->thread != launch->thread || call->start <= latest) continue;
    latest = call->start;
    KS_TRY(lost =
               ks_lost_launch_between(model, process, KS_MIN(latest, time.start), launch->start));
  }
  if (!lost) lost = ks_lost_launch_between(model, process, time.start, launch->start);
  return lost && lost->end <= time.start + ks_length(time) / 2;
}

// The few titles with most time so far.
typedef struct {
  struct {
    uint32_t name, title;
    int64_t time;
  } all[16];
  size_t count;
} title_times;

static void add_title(title_times *titles, const ks_ranges *ranges, uint32_t title, int64_t time) {
  uint32_t name = title < ranges->titles.count ? ranges->titles.items[title].name : title;
  size_t at = 0, least = 0;
  for (; at < titles->count && titles->all[at].name != name; at++)
    least = titles->all[at].time < titles->all[least].time ? at : least;
  if (at == titles->count) {
    at = titles->count < KS_COUNT(titles->all) ? titles->count++ : least;
    titles->all[at].name = name;
    titles->all[at].title = title;
    titles->all[at].time = 0;
  }
  titles->all[at].time += time;
}

ks_gap_story ks_gap_tell(ks_gap_splitter *splitter, ks_gap gap, ks_interval within,
                         ks_cause cause) {
  const ks_model *model = splitter->sites.model;
  struct {
    int64_t time, longest;
    const char *call;
  } causes[KS_CAUSE_COUNT] = {0};
  title_times titles;
  const ks_api_call *last = NULL;
  int64_t unbroken = 0;
  titles.count = 0;
  for (ks_gap_split(splitter, gap, within); ks_gap_next(splitter);) {
    int64_t time = ks_length(splitter->piece);
    unbroken = time + (splitter->call == last ? unbroken : 0);
    last = splitter->call;
    if (cause != KS_CAUSE_COUNT && cause != splitter->cause) continue;
    add_title(&titles, &model->host.ranges, splitter->sites.site.range, time);
    causes[splitter->cause].time += time;
    if (!last || unbroken <= causes[splitter->cause].longest) continue;
    causes[splitter->cause].longest = unbroken;
    causes[splitter->cause].call =
        ks_strings_at(&model->owners->layers[splitter->layer].calls->names, last->name);
  }
  size_t most = 0, title = 0;
  for (size_t i = 1; i < KS_CAUSE_COUNT; i++) most = causes[i].time > causes[most].time ? i : most;
  for (size_t i = 1; i < titles.count; i++)
    title = titles.all[i].time > titles.all[title].time ? i : title;
  return (ks_gap_story){(ks_cause)most, causes[most].call,
                        titles.count ? titles.all[title].title : KS_NO_INDEX};
}
