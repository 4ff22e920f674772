#include <math.h>

#include "reports/runs/two_runs.h"

static bool add_row(ks_query *query, const ks_run_change *runs, const ks_run_figure *figure) {
  bool first = figure == runs->figures.items;
  const char *explanation = first ? ks_say_explanation(runs) : NULL;
  ks_row_text(query, figure->section);
  ks_row_text(query, figure->item);
  ks_row_text(query, figure->verdict);
  ks_row_real(query, figure->before);
  ks_row_real(query, figure->after);
  ks_row_real(query, figure->after - figure->before);
  ks_row_real(query, ks_figure_change_pct(figure));
  ks_row_real(query, figure->p_value);
  ks_row_text(query, figure->note);
  ks_row_real(query, figure->low_pct);
  ks_row_real(query, figure->high_pct);
  ks_row_text(query, first ? ks_say_verdict(runs) : NULL);
  ks_row_text(query, explanation && *explanation ? explanation : NULL);
  for (int side = KS_BEFORE; side < KS_SIDES; side++)
    ks_row_integer(query, runs->by_step
                              ? (int64_t)ks_sample_count(&runs->sides[side].loop.durations)
                              : KS_NULL);
  for (int side = KS_BEFORE; side < KS_SIDES; side++)
    ks_row_real(query, ks_compares_steps(runs) ? runs->turns[side] : NAN);
  return ks_row_end(query);
}

static bool run(ks_query *query) {
  ks_run_change runs;
  KS_TRY(ks_read_run_change(query, NAN, &runs));
  for (size_t i = 0; i < runs.figures.count; i++)
    KS_TRY(add_row(query, &runs, &runs.figures.items[i]));
  return true;
}

static const ks_column columns[] = {
    KS_ONE_OF("section", "step, span, kind, gpu, category, op, idle, range, api",
              "step, or span where there are no steps: the answer. Then kind, for each kind of "
              "step; and gpu, category, op, idle, range and api, which explain it."),
    KS_COLUMN("item", TEXT, "What the row is the time of."),
    KS_ONE_OF("verdict", "slower, faster, same, unsure",
              "slower, faster, same or unsure; only of the answer and of the kind and gpu rows."),
    KS_COLUMN("before_ns", REAL,
              "The mean for one step of one GPU, unless the first row's item is another whole."),
    KS_COLUMN("after_ns", REAL, "The same mean in the later run."),
    KS_COLUMN("delta_ns", REAL, "After minus before."),
    KS_COLUMN("change_pct", REAL, "delta_ns as a share of before_ns."),
    KS_COLUMN("p_value", REAL, "Of Welch's test on the mean steps; two-sided."),
    KS_COLUMN("note", TEXT,
              "Why a verdict is unsure and what to record, or what else it needs said."),
    KS_COLUMN("low_pct", REAL, "The least that the change may be: the 95 % interval's lower end."),
    KS_COLUMN("high_pct", REAL, "The upper end of that interval."),
    KS_HIDDEN("summary", TEXT, "In the first row, the verdict as a sentence."),
    KS_HIDDEN("explanation", TEXT, "In the first row, where the change is, if there is one."),
    KS_HIDDEN("steps_before", INTEGER,
              "The earlier run's steps that were compared; NULL for spans."),
    KS_HIDDEN("steps_after", INTEGER, "The later run's."),
    KS_HIDDEN("gpu_steps_before", REAL,
              "Those steps, summed over the GPUs. NULL where steps cannot be compared."),
    KS_HIDDEN("gpu_steps_after", REAL, "The later run's."),
    {0},
};

static const ks_argument arguments[] = {KS_TWO_RUN_ARGUMENTS,
                                        KS_WINDOW_ARGUMENTS,
                                        KS_OVERVIEW_PART_ARGUMENTS,
                                        KS_MIN_CHANGE_ARGUMENT,
                                        {0}};

const ks_table ks_run_diff_table = {
    .name = "run_diff",
    .help = "Whether a step got faster between two runs, and what explains it. Other arguments "
            "apply to both.",
    .columns = columns,
    .arguments = arguments,
    .positional = 2,
    .run = run,
};
