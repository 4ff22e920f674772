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

// Up to halfway to its neighbours, but a thread that sleeps takes none. Nor may one that is in the
// kernel, so a short hole between two samples of one stack is that stack's.
static bool spread_nearby(const spreader *at, ks_stack_line *line) {
  enum { MOST_PERIODS_BRIDGED = 16 };
  const ks_range_list *all = &at->samples.all;
  const ks_stack_entry *entries = at->samples.entries;
  ks_ranges slices = {0};
  size_t *last = ks_alloc(at->job, at->model->host.threads.all.count, sizeof *last);  // plus 1
  int64_t period;
  KS_TRY(last && find_period(at, &period) &&
         KS_APPEND(at->job, &slices.all, all->items, all->count));
  period = KS_MIN(period, KS_TIME_LIMIT / 2);
  for (size_t i = 0; i < all->count; i++) {
    ks_range *slice = &slices.all.items[i];
    int64_t time = slice->start;
    slice->start -= period, slice->end += period;
    if (last[slice->thread]) {
      ks_range *before = &slices.all.items[last[slice->thread] - 1];
      int64_t hole = time - all->items[last[slice->thread] - 1].start, middle = time - hole / 2;
      bool is_bridged = hole / MOST_PERIODS_BRIDGED <= period &&
                        entries[before->title].number == entries[slice->title].number;
      before->end = is_bridged ? middle : KS_MIN(before->end, middle);
      slice->start = is_bridged ? middle : KS_MAX(slice->start, middle);
    }
    last[slice->thread] = i + 1;
  }
  return make_line(at, &slices, line);
}

// A call that holds several goes by the first that has a stack.
static bool spread_over_calls(const spreader *at, ks_stack_line *line) {
  const ks_api_calls *calls = &at->model->host.calls.all;
  const ks_api_call **open =
      (const ks_api_call **)ks_alloc(at->job, at->model->host.threads.all.count, sizeof *open);
  const ks_api_call *next = calls->items;
  ks_ranges held = {0};
  KS_TRY(open);
  for (const ks_range *sample = at->samples.all.items; sample < KS_END(&at->samples.all);
       sample++) {
    for (; next < KS_END(calls) && next->start <= sample->start; next++) {
      if (!open[next->thread] || open[next->thread]->end < next->end) open[next->thread] = next;
    }
    const ks_api_call *call = open[sample->thread];
    if (!call || call->end <= sample->start ||
        at->samples.entries[sample->title].number == KS_NO_INDEX)
      continue;
    open[sample->thread] = NULL;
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
