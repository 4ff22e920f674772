// perf_stat: each reading of each counter.
#include "formats/perf/stat.h"

#include "reports/profilers/path_argument.h"

typedef struct {
  ks_perf_stat stat;
  size_t run;  // of the latest row
} readings;

static bool make_row(ks_query *query, void *state, size_t row) {
  static const char *const statuses[] = {"counted", "not counted", "not supported"};
  readings *all = state;
  const ks_perf_run *runs = all->stat.runs.items;
  if (row < runs[all->run].first) all->run = 0;
  while (row >= runs[all->run].first + runs[all->run].count) all->run++;
  const ks_perf_reading *reading = &all->stat.readings.items[row];
  const ks_perf_counter *counter = &all->stat.counters.items[reading->counter];
  ks_row_integer(query, (int64_t)all->run + 1);
  ks_row_integer(query, reading->time_ns);
  ks_row_text(query, counter->cpu);
  ks_row_text(query, counter->pmu);
  ks_row_text(query, counter->event);
  ks_row_text(query, counter->modifier);
  ks_row_real(query, ks_perf_value(&all->stat, reading));
  ks_row_text(query, counter->unit);
  ks_row_real(query, reading->variance_bp / 100.0);
  ks_row_real(query, reading->running_bp / 100.0);
  ks_row_text(query, statuses[reading->status]);
  ks_row_text(query, counter->cgroup);
  ks_row_text(query, runs[all->run].command);
  ks_row_text(query, counter->name);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_input input;
  readings *all = ks_alloc(query->job, 1, sizeof *all);
  KS_TRY(all && ks_path_argument_open(query, &input) &&
         ks_perf_stat_read(query->job, &input, &all->stat));
  if (!all->stat.readings.count)
    return ks_fail(query->job,
                   "it holds no counters; run perf stat without --null or --metric-only");
  return ks_rows_on_demand(query, all->stat.readings.count, make_row, all);
}

static const ks_column columns[] = {
    KS_COLUMN("run", INTEGER, "Which run of perf stat in the file, from 1."),
    KS_COLUMN("time_ns", INTEGER, "Under -I, the end of the interval."),
    KS_COLUMN("cpu", TEXT,
              "Under -A or --per-core and its like, where: CPU0, S0-D0-C0 or a thread."),
    KS_COLUMN("pmu", TEXT,
              "The unit that counted, where perf names it: cpu_core, cpu_atom, power."),
    KS_COLUMN("event", TEXT, "The event, without its PMU and modifier."),
    KS_COLUMN("modifier", TEXT, "The event's modifier: u for user code, k for the kernel."),
    KS_COLUMN("value", REAL, "The count, as perf scaled it; NULL if it was not counted."),
    KS_COLUMN("unit", TEXT, "The unit of value, such as msec; NULL for a plain count."),
    KS_COLUMN("variance_pct", REAL, "Under -r, the standard error as a percentage of the mean."),
    KS_COLUMN("running_pct", REAL,
              "The share of the time that was counted; the rest is estimated."),
    KS_COLUMN("status", TEXT, "counted, not counted or not supported."),
    KS_HIDDEN("cgroup", TEXT, "Under -G, the control group."),
    KS_HIDDEN("command", TEXT, "What was measured; only the text form says."),
    KS_HIDDEN("name", TEXT, "The event as perf printed it."),
    {0},
};

// perf_summary takes these too.
const ks_argument ks_perf_stat_arguments[] = {
    KS_PATH_ARGUMENT(
        "The output of perf stat, as text, -x or -j: a path, or the content as a BLOB."),
    KS_DECIMAL_MARK_ARGUMENT,
    {0},
};

const ks_table ks_perf_stat_table = {
    .name = "perf_stat",
    .help = "Each counter reading in the output of perf stat.",
    .columns = columns,
    .arguments = ks_perf_stat_arguments,
    .positional = 1,
    .reach = KS_READS_FILES,
    .run = run,
};
