#include "findings/evidence.h"

#include "model/code/captures.h"

#include <inttypes.h>
#include <string.h>

#include "util/units.h"

const char *ks_evidence_equals(ks_job *job, const char *column, const char *value) {
  ks_text sql = {.job = job};
  ks_text_printf(&sql, "%s = ", column);
  ks_text_add_sql_string(&sql, value);
  return ks_text_finish(&sql);
}

static void add_condition(ks_text *where, const char *condition) {
  if (condition) ks_text_printf(where, " %s %s", where->size ? "AND" : "WHERE", condition);
}

static void add_text(ks_text *where, const char *column, const char *value) {
  if (value) add_condition(where, ks_evidence_equals(where->job, column, value));
}

static void add_integer(ks_text *where, const char *column, int64_t value, int64_t unset) {
  if (value != unset) add_condition(where, ks_format(where->job, "%s = %" PRId64, column, value));
}

static const ks_group_key *place_of(const ks_evidence *evidence) {
  return evidence->series ? &evidence->series->key : evidence->place;
}

// The one file of a glob that the query is about, or NULL.
static const char *file_of(const ks_overview *overview, const ks_evidence *evidence) {
  const ks_profiles *profiles = &overview->views.profiles;
  const ks_group_key *place = place_of(evidence);
  bool one = overview->one_file_chosen || (place && overview->varying & KS_FILE);
  return one && !profiles->schema ? profiles->files.items[place ? place->file : 0] : NULL;
}

const char *ks_evidence_profile(const ks_overview *overview) {
  const char *file = file_of(overview, &(ks_evidence){0});
  return file ? file : overview->profile;
}

static void add_place(ks_text *where, const ks_overview *overview, const ks_evidence *evidence) {
  const ks_selection *selection = &overview->views.selection;
  const ks_group_key *place = place_of(evidence);
  bool by_pid = evidence->series && overview->varying & KS_PID;
  bool by_device = place && overview->varying & KS_DEVICE;
  add_integer(where, "pid", by_pid ? place->pid : selection->pid, KS_NULL);
  add_integer(where, "device", by_device ? place->device : selection->device, KS_NULL);
}

static void add_ranges(ks_text *where, const ks_selection *selection, bool folded) {
  static const char *const scopes[] = {
      [KS_THREAD_SCOPE] = "thread", [KS_PROCESS_SCOPE] = "process"};
  add_text(where, "in_range", selection->in_range);
  add_text(where, "in_code", selection->in_code);
  add_text(where, "in_module", selection->in_module);
  if (selection->captures && ks_selects_code(selection))
    add_text(where, "capture", selection->captures->argument);
  add_text(where, "nvtx_scope", scopes[selection->nvtx_scope]);
  add_text(where, "nvtx_names",
           selection->nvtx_names == KS_RAW_NAMES                ? "raw"
           : folded && selection->nvtx_names == KS_FOLDED_NAMES ? "folded"
                                                                : NULL);
}

static void add_steps(ks_text *where, const ks_overview *overview, bool all) {
  const ks_step_choice *choice = &overview->views.selection.steps;
  if (choice->which == KS_NUMBERED_STEPS && !all)
    add_text(where, "steps",
             ks_format(where->job, "%" PRId64 "-%" PRId64, choice->first, choice->last));
  add_text(where, "steps", all ? NULL : ks_overview_steps(overview));
  add_text(where, "step_by", choice->by);
  add_integer(where, "stage", choice->stage, 0);
}

static void add_shape(ks_text *where, const ks_evidence *evidence) {
  bool one_of_several = evidence->series && evidence->kernel && evidence->kernel->shapes.count > 1;
  if (evidence->by_shape || one_of_several) add_text(where, "split_by", "shape");
  if (!one_of_several) return;
  ks_shape_text buffer;
  add_text(where, "grid", ks_format_shape(evidence->series->key.grid, &buffer));
  add_text(where, "block", ks_format_shape(evidence->series->key.block, &buffer));
}

const char *ks_evidence_sql(const ks_overview *overview, ks_evidence evidence) {
  const ks_selection *selection = &overview->views.selection;
  ks_text where = {.job = overview->job}, sql = {.job = overview->job};
  bool window = evidence.from < evidence.to;
  add_integer(&where, "from_time", window ? evidence.from : selection->from, INT64_MIN);
  add_integer(&where, "to_time", window ? evidence.to : selection->to, INT64_MAX);
  if (!evidence.timeline) add_integer(&where, "warmup", selection->warmup, 0);
  add_place(&where, overview, &evidence);
  if (!evidence.no_ranges) add_ranges(&where, selection, evidence.folded);
  add_steps(&where, overview, evidence.all_steps);
  add_shape(&where, &evidence);
  if (evidence.whole_run) {
    where = (ks_text){.job = overview->job};
    add_text(&where, "step_by", selection->steps.by);
  }
  add_condition(&where, evidence.condition);
  if (evidence.ending) ks_text_printf(&where, " %s", evidence.ending);

  const char *file = file_of(overview, &evidence);
  // Labels depend on the set of kernels, which one file of several may not share.
  bool relabelled = file && overview->varying & KS_FILE;
  const char *operand = !evidence.kernel ? evidence.dimensions
                        : relabelled     ? evidence.kernel->name
                                         : evidence.kernel->label;
  bool has_call = operand || !evidence.omits_profile;
  ks_text_printf(&sql, "SELECT %s FROM %s%s", evidence.columns, evidence.table,
                 has_call ? "(" : "");
  if (operand) ks_text_add_sql_string(&sql, operand);
  if (operand && !evidence.omits_profile) ks_text_printf(&sql, ", ");
  // As a condition, `file` would only filter the rows of the tables that show it.
  if (!evidence.omits_profile) ks_text_add_sql_string(&sql, file ? file : overview->profile);
  ks_text_printf(&sql, "%s%s", has_call ? ")" : "", where.bytes ? where.bytes : "");
  return ks_text_finish(&sql);
}
