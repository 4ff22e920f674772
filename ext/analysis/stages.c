#include "analysis/stages.h"

#include <stdlib.h>

#include "analysis/sampled/cpu_samples.h"
#include "names/label.h"
#include "query/owned.h"
#include "util/units.h"

enum {
  LAST_CALLS = 4096,   // one that begins before so many others is not looked at for its end
  TOLD_STAGE_PCT = 5,  // of the run: for less, nobody asks what the host did
  MOST_PCT = 50,       // of a stage, from which a call or a range explains it
  SOME_PCT = 20,
  FEWEST_SAMPLES = 10,
};

typedef struct {
  ks_run *run;
  ks_trace *trace;
  const ks_model *model;
  ks_selection all;
  ks_view whole;
  double *times;  // by kernel; 0 between uses
} surveyor;

static void widen(ks_interval *hull, const ks_calls *calls, size_t most) {
  const ks_api_calls *all = &calls->all;
  if (all->count) hull->start = KS_MIN(hull->start, all->items->start);
  for (size_t i = all->count - KS_MIN(all->count, most); i < all->count; i++)
    hull->end = KS_MAX(hull->end, all->items[i].end);
}

static void widen_to_ranges(ks_interval *hull, ks_range_list all) {
  for (const ks_range *own = all.items; own < KS_END(&all); own++)
    *hull = (ks_interval){KS_MIN(hull->start, own->start), KS_MAX(hull->end, own->end)};
}

static ks_interval find_records(const ks_model *model, const ks_ledger *ledger) {
  const ks_host *host = &model->host;
  ks_interval hull = {model->operations.items->start, INT64_MIN};
  for (const ks_account *gpu = ledger->accounts.items; gpu < KS_END(&ledger->accounts); gpu++) {
    if (gpu->usages.count) hull.end = KS_MAX(hull.end, KS_END(&gpu->usages)[-1].end);
  }
  widen(&hull, &host->calls, LAST_CALLS);
  widen(&hull, &host->os_calls, SIZE_MAX);
  widen(&hull, &host->mpi_calls, SIZE_MAX);
  widen(&hull, &host->cpu_samples, 1);
  widen_to_ranges(&hull, ks_recorded_operator_calls(&host->operators));
  widen_to_ranges(&hull, host->ranges.all);
  return hull;
}

static bool is_staged(const surveyor *at, const ks_account *gpu) {
  return memcmp(&gpu->lane, &at->model->steps->staged, sizeof(ks_lane)) == 0;
}

// Adds each kernel's launches to `times`, and finds the one with most. A `sign` of 0 clears them.
static void add_kernels(const surveyor *at, const ks_account *gpu, bool in_steps, double sign,
                        ks_run_stage *into) {
  for (const ks_entry *entry = gpu->entries.items; entry < KS_END(&gpu->entries); entry++) {
    uint32_t type = ks_owner_of(gpu, entry)->type;
    if (type == KS_NO_INDEX || at->model->types.items[type].work == KS_COPY ||
        (in_steps && !ks_step_of_slot(gpu, entry->slot)))
      continue;
    uint32_t kernel = ks_kernel_of(&at->whole, &at->model->types.items[type]);
    double time = at->times[kernel] = sign * (at->times[kernel] + (double)entry->durations);
    if (time > into->top_time) into->top_kernel = kernel, into->top_time = time;
  }
}

// The steps' own stage is a slice of the whole file's ledger. Any other is swept by itself.
static bool measure_gpu(surveyor *at, const ks_ledger *whole, ks_run_stage *own) {
  bool in_steps = own->stage.loop && own->stage.loop->gives_steps;
  ks_ledger ledger = *whole;
  ks_run *run = at->run;
  at->all.from = own->time.start, at->all.to = own->time.end;
  KS_TRY(in_steps || ks_ledger_of(&ledger, at->trace->job, &at->whole,
                                  (ks_ledger_request){KS_LAUNCH_OWNERS, .parts = KS_PID}));
  for (const ks_account *gpu = ledger.accounts.items; gpu < KS_END(&ledger.accounts); gpu++) {
    if (!is_staged(at, gpu)) continue;
    for (const ks_usage *usage = gpu->usages.items; usage < KS_END(&gpu->usages); usage++)
      own->busy += !in_steps || ks_step_of_slot(gpu, usage->step) ? usage->busy : 0;
    add_kernels(at, gpu, in_steps, 1, own);
    own->time_of_top = run->top_kernel == KS_NO_INDEX ? 0 : at->times[run->top_kernel];
    add_kernels(at, gpu, in_steps, 0, own);
  }
  return true;
}

typedef struct {
  const char *name;
  double time;
} host_use;

static void add_use(host_use *most, double *times, const ks_strings *names, uint32_t name,
                    ks_interval time, ks_interval stage) {
  times[name] += (double)ks_length(ks_clip(time, stage));
  if (times[name] > most->time) *most = (host_use){ks_strings_at(names, name), times[name]};
}

// Of the process's main thread, the call with most of a stage and the outermost range that has.
static bool find_uses(const surveyor *at, ks_interval stage, host_use *call, host_use *range) {
  const ks_host *host = &at->model->host;
  ks_job *job = at->trace->job;
  size_t process;
  if (!ks_keys_find(&host->threads.processes, &at->model->steps->staged.pid, &process)) return true;
  uint32_t thread = ks_main_thread(host, process);
  double *times =
      ks_alloc(job, host->calls.names.all.count + host->ranges.names.all.count, sizeof *times);
  KS_TRY(times);
  const ks_api_calls *calls = &host->calls.all;
  for (size_t i = KS_COUNT_BEFORE(calls, stage.start); i < calls->count; i++) {
    const ks_api_call *own = &calls->items[i];
    if (own->start >= stage.end) break;
    if (own->thread == thread)
      add_use(call, times, &host->calls.names, own->name, (ks_interval){own->start, own->end},
              stage);
  }
  int64_t reach = INT64_MIN;
  for (size_t i = KS_COUNT_BEFORE(&host->ranges.all, stage.start); i < host->ranges.all.count;
       i++) {
    const ks_range *own = &host->ranges.all.items[i];
    if (own->start >= stage.end) break;
    // One that mostly lies beyond the stage is of what follows.
    if (own->thread != thread || own->start < reach ||
        own->end - stage.end > stage.end - own->start)
      continue;
    add_use(range, times + host->calls.names.all.count, &host->ranges.names,
            host->ranges.titles.items[own->title].folded, (ks_interval){own->start, own->end},
            stage);
    reach = own->end;
  }
  ks_free(job, times);
  return true;
}

// Of the main thread's samples, the program's own innermost function that has most, in percent.
static bool find_own_function(const surveyor *at, ks_interval stage, host_use *most) {
  const ks_host *host = &at->model->host;
  const ks_api_calls *samples = &host->cpu_samples.all;
  size_t process, all = 0;
  if (!samples->count ||
      !ks_keys_find(&host->threads.processes, &at->model->steps->staged.pid, &process))
    return true;
  KS_TRY(ks_view_need(&at->whole, at->trace, KS_FRAMES));
  const ks_stacks *stacks = &host->code.stacks;
  uint32_t thread = ks_main_thread(host, process);
  double *counts = ks_alloc(at->trace->job, stacks->frames.all.count, sizeof *counts);
  ks_code_hints hints = {0};
  ks_code_evidence evidence;
  KS_TRY(counts);
  for (size_t i = KS_COUNT_BEFORE(samples, stage.start);
       i < samples->count && samples->items[i].start < stage.end; i++) {
    if (samples->items[i].thread != thread) continue;
    uint32_t stack =
        ks_code_at(&host->code, thread, samples->items[i].start, &hints, &(int64_t){0}, &evidence);
    all++;
    if (stack != KS_NO_INDEX && ++counts[stacks->all.items[stack].frame] > most->time)
      *most = (host_use){ks_stack_name(stacks, stack), counts[stacks->all.items[stack].frame]};
  }
  most->time = all < FEWEST_SAMPLES ? 0 : 100 * most->time / (double)all;
  ks_free(at->trace->job, counts);
  return true;
}

static bool say_share_of_samples(const surveyor *at, ks_run_stage *own, host_use use) {
  own->function = use.name;
  return use.name && (own->host = ks_format(at->trace->keep, "%s %% of its CPU samples in %s",
                                            ks_format_real(use.time, 0).text, use.name));
}

// The program's own function, with the libraries' that it calls; but `main` says less than those.
static bool say_samples(surveyor *at, ks_run_stage *own) {
  ks_cpu_tally tally;
  host_use code = {0};
  KS_TRY(find_own_function(at, own->time, &code));
  if (code.name && code.time >= SOME_PCT && strcmp(code.name, "main") != 0)
    return say_share_of_samples(at, own, code);
  at->all.pid = at->model->steps->staged.pid;
  KS_TRY(ks_cpu_tally_file(&tally, at->trace, &at->whole,
                           (ks_sample_choice){false, KS_CAUSE_COUNT, true}));
  at->all.pid = KS_NULL;
  const ks_hotspot *top = NULL;
  int64_t all = 0;
  for (const ks_hotspot *spot = tally.functions.spots.items; spot < KS_END(&tally.functions.spots);
       spot++) {
    all += spot->self;
    if (spot->symbol && strcmp(spot->symbol, KS_UNKNOWN_SYMBOL) != 0 &&
        (!top || spot->self > top->self))
      top = spot;
  }
  if (!top || all < FEWEST_SAMPLES || ks_percent(top->self, all) < SOME_PCT) return true;
  return say_share_of_samples(
      at, own, (host_use){ks_short_name(at->trace->keep, top->symbol), ks_percent(top->self, all)});
}

static bool say_host(surveyor *at, ks_run_stage *own) {
  host_use call = {0}, range = {0};
  double length = (double)ks_length(own->time);
  KS_TRY(find_uses(at, own->time, &call, &range));
  const host_use *most =
      100 * range.time >= MOST_PCT * length || range.time > call.time ? &range : &call;
  if (100 * most->time < MOST_PCT * length) KS_TRY(say_samples(at, own));
  host_use unseen = {
      "before the first call",
      (double)ks_length(ks_clip((ks_interval){own->time.start, at->run->first_record}, own->time))};
  if (100 * unseen.time >= MOST_PCT * length) most = &unseen;
  if ((own->host && most != &unseen) || 100 * most->time < SOME_PCT * length) return true;
  own->function = NULL;
  own->host = ks_format(at->trace->keep,
                        most == &range  ? "%s %% in the range '%s'"
                        : most == &call ? "%s %% in %s"
                                        : "%s %% %s",
                        ks_format_real(100 * most->time / length, 0).text, most->name);
  return own->host;
}

// The outermost range that is about the same time as a stage, on the host.
static const char *find_name(const surveyor *at, const ks_run_stage *own) {
  const ks_host *host = &at->model->host;
  const ks_process_steps *loop = own->stage.loop;
  ks_interval time =
      loop ? (ks_interval){KS_MAX(loop->bounds[0], own->time.start - ks_length(own->time)),
                           loop->bounds[loop->count]}
           : own->time;
  int64_t leeway = ks_length(time) / 4;
  for (size_t i = KS_COUNT_BEFORE(&host->ranges.all, time.start - leeway);
       i < host->ranges.all.count; i++) {
    const ks_range *range = &host->ranges.all.items[i];
    if (range->start > time.start + leeway) break;
    // That of the stage before may begin within the leeway too, if it is short, but ends early.
    if (llabs(range->end - time.end) <= 2 * leeway &&
        (!loop || range->end > loop->bounds[loop->count - 1]) &&
        host->threads.all.items[range->thread].pid == at->model->steps->staged.pid)
      return ks_title_name(&host->ranges, range->title);
  }
  return loop ? loop->family : NULL;
}

bool ks_run_measure(ks_run *run, ks_trace *trace, const ks_view *view) {
  const ks_model *model = view->model;
  surveyor at = {run,   trace,
                 model, ks_select_all_like(view->selection),
                 *view, ks_alloc(trace->job, view->launches.names.all.count, sizeof(double))};
  ks_ledger whole;
  ks_run_stage file = {.top_kernel = KS_NO_INDEX};
  *run = (ks_run){.top_kernel = KS_NO_INDEX};
  if (!model->operations.count) return true;
  at.all.name_kind = view->selection->name_kind;
  at.whole.selection = &at.all;
  at.whole.mask = NULL, at.whole.filters_steps = at.whole.launches.graphs_left_out = false;
  KS_TRY(at.times && ks_ledger_of(&whole, trace->job, &at.whole,
                                  (ks_ledger_request){KS_LAUNCH_OWNERS, .parts = KS_PID}));
  for (size_t i = 0; i < whole.accounts.count; i++)
    add_kernels(&at, &whole.accounts.items[i], false, 1, &file);
  for (size_t i = 0; i < view->launches.names.all.count; i++)
    run->kernel_time += at.times[i], at.times[i] = 0;
  ks_interval records = find_records(model, &whole);
  run->top_kernel = file.top_kernel, run->top_time = file.top_time;
  run->first_record = records.start;
  for (size_t n = 1; n <= model->steps->stages.count; n++) {
    ks_run_stage own = {model->steps->stages.items[n - 1], ks_stage_time(model->steps, n),
                        .top_kernel = KS_NO_INDEX};
    if (n == 1) own.time.start = KS_MIN(0, records.start);
    if (n == model->steps->stages.count && (own.time.end = records.end) <= own.time.start) break;
    KS_TRY(measure_gpu(&at, &whole, &own) && KS_PUSH(trace->keep, &run->stages, own));
  }
  for (ks_run_stage *own = run->stages.items; own < KS_END(&run->stages); own++) {
    own->name = find_name(&at, own);
    at.all.from = own->time.start, at.all.to = own->time.end;
    if (!own->stage.loop && own->busy < ks_length(own->time) / 2 &&
        ks_percent(ks_length(own->time), ks_run_length(run)) >= TOLD_STAGE_PCT)
      KS_TRY(say_host(&at, own));
  }
  return true;
}

const char *ks_stage_evidence(ks_job *job, const ks_run_stage *stage) {
  const ks_process_steps *loop = stage->stage.loop;
  if (!loop) return stage->host;
  return ks_format(job, "found by %s%s%s", loop->found_by, loop->runner_up ? "; or else " : "",
                   loop->runner_up ? loop->runner_up : "");
}
