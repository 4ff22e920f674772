// perf_summary: each run's counters summed over intervals and CPUs, and what they mean.
//
// The PMUs of a hybrid CPU are never added: perf scales each to the whole run. A ratio takes only
// readings that were counted in the same interval and place, and over the same code.
#include <math.h>
#include <string.h>

#include "formats/perf/stat.h"
#include "reports/profilers/path_argument.h"
#include "reports/profilers/perf_verdict.h"
#include "util/intern.h"

enum { MEANINGS = KS_PERF_DURATION + 1 };

// The code that an event counts, by its modifier.
typedef enum { ALL_CODE, USER_CODE, KERNEL_CODE, SCOPES } scope;

typedef enum {
  CPI,
  CACHE_RATE,
  LLC_RATE,
  BRANCH_RATE,
  CACHE_MPI,
  LLC_MPI,
  BRANCH_MPI,
  RATIOS
} ratio;

static const ks_perf_meaning terms[RATIOS][2] = {
    [CPI] = {KS_PERF_CYCLES, KS_PERF_INSTRUCTIONS},
    [CACHE_RATE] = {KS_PERF_CACHE_MISSES, KS_PERF_CACHE_REFERENCES},
    [LLC_RATE] = {KS_PERF_LLC_MISSES, KS_PERF_LLC_LOADS},
    [BRANCH_RATE] = {KS_PERF_BRANCH_MISSES, KS_PERF_BRANCHES},
    [CACHE_MPI] = {KS_PERF_CACHE_MISSES, KS_PERF_INSTRUCTIONS},
    [LLC_MPI] = {KS_PERF_LLC_MISSES, KS_PERF_INSTRUCTIONS},
    [BRANCH_MPI] = {KS_PERF_BRANCH_MISSES, KS_PERF_INSTRUCTIONS},
};

// Sums by scope; NaN until something is added.
typedef struct {
  double of[SCOPES];
} sums;

typedef struct {
  const char *name;
  sums totals[MEANINGS];
  sums ratios[RATIOS][2];
  double running_sum;  // of the cycles' running percentages, weighted by the cycles
  double running_weight;
  bool has_hardware_events, counted, unsupported;
} pmu;

// The readings of one PMU, interval, place and scope.
typedef struct {
  size_t pmu;
  scope scope;
  double values[MEANINGS];
} cell;

typedef struct {
  ks_job *job;
  const ks_perf_stat *stat;
  ks_keys pmu_keys, cell_keys;
  KS_VECTOR(pmu) pmus;  // the first is that of events that name none
  KS_VECTOR(cell) cells;
} summary;

static scope scope_of(const char *modifier) {
  bool user = modifier && strchr(modifier, 'u'), kernel = modifier && strchr(modifier, 'k');
  return user == kernel ? ALL_CODE : user ? USER_CODE : KERNEL_CODE;
}

static double plus(double sum, double value) {
  return isnan(sum) ? value : isnan(value) ? sum : sum + value;
}

static double either(double first, double second) {
  return isnan(first) ? second : first;
}

static double widest(const sums *sum) {
  return either(sum->of[ALL_CODE], plus(sum->of[USER_CODE], sum->of[KERNEL_CODE]));
}

static double ratio_of(const pmu *unit, ratio which) {
  double denominator = widest(&unit->ratios[which][1]);
  return denominator > 0 ? widest(&unit->ratios[which][0]) / denominator : NAN;
}

static bool find_pmu(summary *run, const char *name, size_t *number) {
  if (name && strcmp(name, "cpu") == 0) name = NULL;
  int64_t key = (intptr_t)name;
  KS_TRY(ks_keys_add(&run->pmu_keys, &key, number));
  if (*number < run->pmus.count) return true;
  pmu added = {.name = name};
  const sums none = {{NAN, NAN, NAN}};
  for (int i = 0; i < MEANINGS; i++) added.totals[i] = none;
  for (int i = 0; i < RATIOS; i++) added.ratios[i][0] = added.ratios[i][1] = none;
  return KS_PUSH(run->job, &run->pmus, added);
}

static double nanoseconds_in(const char *unit) {
  return !unit || ks_equal_nocase(unit, "ns") ? 1 : ks_equal_nocase(unit, "msec") ? 1e6 : NAN;
}

static bool add_reading(summary *run, const ks_perf_reading *reading) {
  const ks_perf_counter *counter = &run->stat->counters.items[reading->counter];
  if ((int)counter->meaning >= MEANINGS) return true;
  bool hardware = counter->meaning < KS_PERF_TASK_CLOCK;
  cell added = {.scope = scope_of(counter->modifier)};
  // A clock runs on whatever its modifier says.
  if (!hardware) added.scope = ALL_CODE;
  KS_TRY(find_pmu(run, hardware ? counter->pmu : NULL, &added.pmu));
  int64_t key[] = {(int64_t)added.pmu, added.scope, (intptr_t)counter->cpu,
                   (intptr_t)counter->cgroup};
  size_t number;
  KS_TRY(ks_keys_add(&run->cell_keys, key, &number));
  if (number == run->cells.count) {
    for (int i = 0; i < MEANINGS; i++) added.values[i] = NAN;
    KS_TRY(KS_PUSH(run->job, &run->cells, added));
  }
  double value = ks_perf_value(run->stat, reading);
  if (!hardware) value *= nanoseconds_in(counter->unit);
  // An event that is in several groups is counted in each.
  double *slot = &run->cells.items[number].values[counter->meaning];
  *slot = either(*slot, value);

  pmu *unit = &run->pmus.items[added.pmu];
  unit->has_hardware_events |= hardware;
  unit->counted |= reading->status == KS_PERF_COUNTED;
  if (counter->meaning <= KS_PERF_INSTRUCTIONS)
    unit->unsupported |= reading->status == KS_PERF_NOT_SUPPORTED;
  if (counter->meaning == KS_PERF_CYCLES && value > 0) {
    unit->running_sum += value * reading->running_bp;
    unit->running_weight += value * 100;
  }
  return true;
}

static void end_interval(summary *run) {
  double duration = NAN;  // perf repeats it for each CPU
  for (size_t i = 0; i < run->cells.count; i++) {
    const cell *counts = &run->cells.items[i];
    pmu *unit = &run->pmus.items[counts->pmu];
    duration = fmax(duration, counts->values[KS_PERF_DURATION]);
    for (int meaning = 0; meaning < KS_PERF_DURATION; meaning++) {
      double *total = &unit->totals[meaning].of[counts->scope];
      *total = plus(*total, counts->values[meaning]);
    }
    for (int which = 0; which < RATIOS; which++) {
      if (isnan(counts->values[terms[which][0]]) || isnan(counts->values[terms[which][1]]))
        continue;
      for (int term = 0; term < 2; term++) {
        double *sum = &unit->ratios[which][term].of[counts->scope];
        *sum = plus(*sum, counts->values[terms[which][term]]);
      }
    }
  }
  double *total = &run->pmus.items[0].totals[KS_PERF_DURATION].of[ALL_CODE];
  *total = plus(*total, duration);
  run->cells.count = 0;
  ks_keys_free(&run->cell_keys);
}

// Doubles hold whole numbers exactly up to 2^53, which is weeks of one core's cycles.
static int64_t as_integer(double value) {
  return fabs(value) < 0x1p63 ? (int64_t)round(value) : KS_NULL;
}

static int64_t elapsed_of(const summary *run, const ks_perf_run *input) {
  if (input->elapsed_ns != KS_NULL) return input->elapsed_ns;
  int64_t end = run->stat->readings.items[input->first + input->count - 1].time_ns;
  return end != KS_NULL ? end : as_integer(widest(&run->pmus.items[0].totals[KS_PERF_DURATION]));
}

static bool add_row(ks_query *query, const summary *run, size_t number, const pmu *unit) {
  const ks_perf_run *input = &run->stat->runs.items[number];
  const sums *clocks = run->pmus.items[0].totals;
  ks_perf_figures figures = {
      .cpi = ratio_of(unit, CPI),
      .cache_miss_pct = 100 * either(ratio_of(unit, CACHE_RATE), ratio_of(unit, LLC_RATE)),
      .branch_miss_pct = 100 * ratio_of(unit, BRANCH_RATE),
      .cache_mpki = 1000 * either(ratio_of(unit, CACHE_MPI), ratio_of(unit, LLC_MPI)),
      .branch_mpki = 1000 * ratio_of(unit, BRANCH_MPI),
      .running_pct = unit->running_weight > 0 ? unit->running_sum / unit->running_weight : NAN,
      .unsupported = unit->unsupported,
      .unused = unit->name && !unit->counted,
  };
  const char *verdict = ks_perf_verdict(run->job, &figures);
  KS_TRY(verdict);
  ks_row_integer(query, (int64_t)number + 1);
  ks_row_text(query, unit->name);
  ks_row_integer(query, elapsed_of(run, input));
  ks_row_integer(query, as_integer(widest(&unit->totals[KS_PERF_CYCLES])));
  ks_row_integer(query, as_integer(widest(&unit->totals[KS_PERF_INSTRUCTIONS])));
  ks_row_real(query, figures.cpi);
  ks_row_real(query, figures.cache_miss_pct);
  ks_row_real(query, figures.branch_miss_pct);
  ks_row_text(query, verdict);
  ks_row_integer(query, as_integer(either(widest(&clocks[KS_PERF_TASK_CLOCK]),
                                          widest(&clocks[KS_PERF_CPU_CLOCK]))));
  ks_row_real(query, figures.running_pct);
  ks_row_integer(query, input->repeats);
  ks_row_text(query, input->command);
  return ks_row_end(query);
}

static bool summarise(ks_query *query, ks_job *job, const ks_perf_stat *stat, size_t number) {
  summary run = {.job = job,
                 .stat = stat,
                 .pmu_keys = {.job = job, .width = 1},
                 .cell_keys = {.job = job, .width = 4}};
  const ks_perf_run *input = &stat->runs.items[number];
  size_t unnamed;
  KS_TRY(ks_poll(job) && find_pmu(&run, NULL, &unnamed));
  for (size_t i = 0; i < input->count; i++) {
    const ks_perf_reading *reading = &stat->readings.items[input->first + i];
    if (i && reading->time_ns != reading[-1].time_ns) end_interval(&run);
    KS_TRY(ks_poll_step(job, i) && add_reading(&run, reading));
  }
  end_interval(&run);
  for (size_t i = 0; i < run.pmus.count; i++) {
    const pmu *unit = &run.pmus.items[i];
    if (unit->has_hardware_events || run.pmus.count == 1)
      KS_TRY(add_row(query, &run, number, unit));
  }
  return true;
}

static bool run(ks_query *query) {
  ks_input input;
  ks_perf_stat stat;
  KS_TRY(ks_path_argument_open(query, &input) && ks_perf_stat_read(query->job, &input, &stat));
  for (size_t number = 0; number < stat.runs.count; number++) {
    ks_job scratch;
    ks_job_init_child(&scratch, query->job);
    bool done = summarise(query, &scratch, &stat, number);
    ks_job_release(&scratch);
    KS_TRY(done);
  }
  return true;
}

static const ks_column columns[] = {
    KS_COLUMN("run", INTEGER, "Which run of perf stat in the file, from 1."),
    KS_COLUMN("pmu", TEXT, "On a hybrid CPU, the kind of core. Do not add the kinds together."),
    KS_COLUMN("elapsed_ns", INTEGER,
              "Wall time; -x and -j have it only with -I or -e duration_time."),
    KS_COLUMN("cycles", INTEGER, "CPU cycles, over all intervals and CPUs."),
    KS_COLUMN("instructions", INTEGER, "Instructions, over all intervals and CPUs."),
    KS_COLUMN("cpi", REAL, "Cycles per instruction: below 1 is good, above 2 is stalled."),
    KS_COLUMN("cache_miss_pct", REAL,
              "cache-misses of cache-references, else LLC-load-misses of LLC-loads."),
    KS_COLUMN("branch_miss_pct", REAL, "branch-misses of branches."),
    KS_COLUMN("verdict", TEXT, "good, fair, stalled or unknown, then why and what to try."),
    KS_HIDDEN("cpu_ns", INTEGER, "CPU time of the whole run: task-clock, else cpu-clock."),
    KS_HIDDEN("running_pct", REAL, "The share of the time in which cycles were counted."),
    KS_HIDDEN("repeats", INTEGER,
              "Under -r, how many runs were averaged; only the text form says."),
    KS_HIDDEN("command", TEXT, "What was measured; only the text form says."),
    {0},
};

extern const ks_argument ks_perf_stat_arguments[];

const ks_table ks_perf_summary_table = {
    .name = "perf_summary",
    .help = "Whether the CPU was stalled, and on what, for each run of perf stat.",
    .columns = columns,
    .arguments = ks_perf_stat_arguments,
    .positional = 1,
    .reach = KS_READS_FILES,
    .run = run,
};
