#include "model/code/samples.h"

#include "util/sort.h"

typedef struct {
  ks_model *model;
  ks_job *job;
  ks_stack_samples samples;
} spreader;

// The median time from one sample of a thread to its next; 0 where none has two.
static bool find_period(const spreader *at, int64_t *period) {
  const ks_range_list *all = &at->samples.all;
  const ks_range **last =
      (const ks_range **)ks_alloc(at->job, at->model->host.threads.all.count, sizeof *last);
  KS_VECTOR(int64_t) periods = {0};
  KS_TRY(last);
  for (const ks_range *sample = all->items; sample < KS_END(all); sample++) {
    if (last[sample->thread])
      KS_TRY(KS_PUSH(at->job, &periods, sample->start - last[sample->thread]->start));
    last[sample->thread] = sample;
  }
  KS_TRY(ks_sort_by_key(at->job, periods.items, periods.count, sizeof *periods.items, 0));
  *period = periods.count ? periods.items[periods.count / 2] : 0;
  return true;
}

static bool make_line(const spreader *at, ks_ranges *ranges, ks_stack_line *line) {
  ks_host *host = &at->model->host;
  return ks_sort_by_key(at->job, ranges->all.items, ranges->all.count, sizeof(ks_range), 0) &&
         ks_stack_line_make(line, &host->code.stacks, &ranges->all, at->samples.entries, NULL,
                            host->threads.all.count);
}

// The calls that are open at each of a series of times, which never go back.
typedef struct {
  const ks_api_calls *all;
  const ks_api_call *next, **open;  // the second by thread
} call_finder;

static bool find_calls(const spreader *at, call_finder *calls) {
  const ks_host *host = &at->model->host;
  *calls = (call_finder){
      &host->calls.all, host->calls.all.items,
      (const ks_api_call **)ks_alloc(at->job, host->threads.all.count, sizeof *calls->open)};
  return calls->open != NULL;
}

// NULL for none.
static const ks_api_call *call_around(call_finder *calls, const ks_range *sample) {
  for (; calls->next < KS_END(calls->all) && calls->next->start <= sample->start; calls->next++) {
    const ks_api_call **open = &calls->open[calls->next->thread];
    if (!*open || (*open)->end < calls->next->end) *open = calls->next;
  }
  const ks_api_call *call = calls->open[sample->thread];
  return call && call->end > sample->start ? call : NULL;
}

// Where one sample's time ends and the next one's begins: halfway, unless just one of them is in a
// long call. A call that cannot miss having a sample says nothing of the time outside it.
static int64_t find_border(ks_interval between, const ks_api_call *first, const ks_api_call *second,
                           int64_t period) {
  if (first && !second && first->end - first->start >= period) return first->end;
  if (second && !first && second->end - second->start >= period) return second->start;
  return between.end - ks_length(between) / 2;
}

// Up to halfway to its neighbours, but a thread that sleeps takes none. Nor may one that is in the
// kernel, so a short hole between two samples of one stack is that stack's.
static bool spread_nearby(const spreader *at, ks_stack_line *line) {
  enum { MOST_PERIODS_BRIDGED = 16 };
  const ks_range_list *all = &at->samples.all;
  const ks_stack_entry *entries = at->samples.entries;
  ks_ranges slices = {0};
  struct {
    size_t number;  // plus 1
    const ks_api_call *call;
  } *last = ks_alloc(at->job, at->model->host.threads.all.count, sizeof *last);
  call_finder calls;
  int64_t period;
  KS_TRY(last && find_calls(at, &calls) && find_period(at, &period) &&
         KS_APPEND(at->job, &slices.all, all->items, all->count));
  period = KS_MIN(period, KS_TIME_LIMIT / 2);
  for (size_t i = 0; i < all->count; i++) {
    ks_range *slice = &slices.all.items[i];
    int64_t time = slice->start;
    const ks_api_call *call = call_around(&calls, slice);
    size_t previous = last[slice->thread].number;
    slice->start -= period, slice->end += period;
    if (previous) {
      ks_range *before = &slices.all.items[previous - 1];
      ks_interval hole = {all->items[previous - 1].start, time};
      int64_t middle = find_border(hole, last[slice->thread].call, call, period);
      bool is_bridged = ks_length(hole) / MOST_PERIODS_BRIDGED <= period &&
                        entries[before->title].number == entries[slice->title].number;
      before->end = is_bridged ? middle : KS_MIN(before->end, middle);
      slice->start = is_bridged ? middle : KS_MAX(slice->start, middle);
    }
    last[slice->thread].number = i + 1, last[slice->thread].call = call;
  }
  return make_line(at, &slices, line);
}

// A call that holds several goes by the first that has a stack.
static bool spread_over_calls(const spreader *at, ks_stack_line *line) {
  call_finder calls;
  ks_ranges held = {0};
  KS_TRY(find_calls(at, &calls));
  for (const ks_range *sample = at->samples.all.items; sample < KS_END(&at->samples.all);
       sample++) {
    const ks_api_call *call = call_around(&calls, sample);
    if (!call || at->samples.entries[sample->title].number == KS_NO_INDEX) continue;
    calls.open[sample->thread] = NULL;
    KS_TRY(KS_PUSH(at->job, &held.all,
                   (ks_range){call->start, call->end, sample->title, sample->thread}));
  }
  return ks_poll(at->job) && make_line(at, &held, line);
}

bool ks_samples_spread(ks_model *model, ks_job *scratch, ks_stack_samples samples,
                       ks_stack_line *in_calls, ks_stack_line *nearby) {
  spreader at = {model, scratch, samples};
  return !samples.all.count || (spread_over_calls(&at, in_calls) && spread_nearby(&at, nearby));
}

bool ks_samples_extend_to_kernels(ks_model *model, ks_job *scratch, size_t fewest) {
  ks_code *code = &model->host.code;
  struct {
    uint32_t stack;
    size_t votes;
  } *kernels = ks_alloc(scratch, model->names[KS_DEMANGLED].all.count, sizeof *kernels);
  ks_code_hints hints = {0};
  KS_TRY(kernels);
  for (size_t i = 0; i < model->operations.count; i++) {
    const ks_operation *launch = &model->operations.items[i];
    const ks_api_call *call = ks_call_of(model, launch);
    uint32_t name = ks_type_of(model, launch)->names[KS_DEMANGLED];
    KS_TRY(ks_poll_step(scratch, i));
    if (!call || name == KS_NO_INDEX) continue;
    uint32_t stack = ks_code_of_call(code, call->thread, call->start, &hints);
    if (stack == KS_NO_INDEX) continue;
    kernels[name].stack =
        kernels[name].votes++ ? ks_stacks_common(&code->stacks, kernels[name].stack, stack) : stack;
  }
  for (size_t i = 0; i < model->types.count; i++) {
    uint32_t name = model->types.items[i].names[KS_DEMANGLED];
    if (name != KS_NO_INDEX && kernels[name].votes >= fewest && !code->of_type[i].is_named)
      code->of_type[i].stack = kernels[name].stack;
  }
  return true;
}
