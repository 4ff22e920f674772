// kernel_share as an aggregate, a window function and a scalar.
#include <stdlib.h>
#include <string.h>

#include "functions/function.h"
#include "query/kernel_groups.h"
#include "util/units.h"

// Auxiliary data under a negative number lasts for the statement, and all its calls share it.
enum { STATEMENT_MEMORY = -0x6B73 };

typedef struct {
  char *profile;  // NULL for the default
  char *name;     // one that finds it, as an argument
  bool graphs;    // whether whole graphs count
  int64_t total;
} denominator;

typedef struct {
  ks_job job;
  KS_VECTOR(denominator) denominators;
  char *json;
} statement_memory;

static void forget(void *pointer) {
  statement_memory *memory = pointer;
  ks_job_release(&memory->job);
  ks_let_go(memory->json);
  free(memory);
}

static statement_memory *recall(sqlite3_context *context) {
  statement_memory *memory = sqlite3_get_auxdata(context, STATEMENT_MEMORY);
  if (!memory && (memory = calloc(1, sizeof *memory))) {
    ks_job_init(&memory->job, 1);
    sqlite3_set_auxdata(context, STATEMENT_MEMORY, memory, forget);
    memory = sqlite3_get_auxdata(context, STATEMENT_MEMORY);
  }
  if (!memory) sqlite3_result_error_nomem(context);
  return memory;
}

// The caller ends the sql.
static bool load_groups(sqlite3_context *context, ks_sql_job *sql, const char *profile, bool graphs,
                        ks_kernel_groups *loaded) {
  ks_connection *connection = ks_function_connection(context);
  ks_sql_job_begin(sql, connection);
  *loaded = (ks_kernel_groups){.selection = ks_select_all()};
  loaded->selection.graphs = graphs;
  bool found =
      ks_profiles_find(&loaded->profiles, &sql->job, connection, profile) &&
      ks_kernel_groups_load(loaded) &&
      (loaded->groups.all.items[0].part_total ||
       ks_fail(&sql->job, "the kernels took no time at all, so there is nothing to share"));
  ks_function_report(context, &sql->job);
  return found;
}

static bool same_profile(const char *a, const char *b) {
  return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool find_denominator(sqlite3_context *context, const char *profile, bool graphs,
                             denominator *found) {
  statement_memory *memory = recall(context);
  KS_TRY(memory);
  for (size_t i = memory->denominators.count; i > 0; i--) {
    *found = memory->denominators.items[i - 1];
    if (same_profile(found->profile, profile) && found->graphs == graphs) return true;
  }
  ks_sql_job sql;
  ks_kernel_groups loaded;
  found->graphs = graphs;
  found->total = load_groups(context, &sql, profile, graphs, &loaded)
                     ? loaded.groups.all.items[0].part_total
                     : 0;
  const char *name = profile ? profile : ks_function_connection(context)->profile;
  if (found->total)
    found->name = ks_format(&memory->job, "%s", name ? name : loaded.profiles.schema);
  ks_sql_job_end(&sql);
  KS_TRY(found->total);
  found->profile = profile ? found->name : NULL;
  bool kept = ks_job_ok(&memory->job) && KS_PUSH(&memory->job, &memory->denominators, *found);
  ks_function_report(context, &memory->job);
  return kept;
}

typedef struct {
  denominator whole;  // looked up by the first step: a finaliser cannot reach the statement
  int64_t sum, count;
  bool any_negative, any_positive;
  bool graphs_checked;
} share;

static bool refuse(sqlite3_context *context, const char *reason) {
  ks_function_fail(context, "%s", reason);
  return false;
}

static bool check_whole(sqlite3_context *context, share *state, int count, sqlite3_value **values) {
  if (count > 1 && sqlite3_value_type(values[1]) != SQLITE_TEXT)
    return refuse(context, "profile must be text: an attached database's name, a path or a glob");
  const char *profile = count > 1 ? (const char *)sqlite3_value_text(values[1]) : NULL;
  if (count > 1 && !profile) {
    sqlite3_result_error_nomem(context);
    return false;
  }
  int64_t graphs = count > 2 ? sqlite3_value_int64(values[2]) : 0;
  if (count > 2 && (sqlite3_value_type(values[2]) != SQLITE_INTEGER || graphs < 0 || graphs > 1))
    return refuse(context, "graphs must be 0 or 1");
  if (!state->whole.total) return find_denominator(context, profile, graphs, &state->whole);
  if (!same_profile(state->whole.profile, profile))
    return refuse(context, "profile differs between the rows of a group; GROUP BY it");
  return state->whole.graphs == graphs ||
         refuse(context, "graphs differs between the rows of a group; GROUP BY it");
}

// Rows that outweigh all kernels, in a profile with whole graphs, most likely hold those graphs.
static void check_graphs(sqlite3_context *context, share *state) {
  denominator with_graphs;
  state->graphs_checked = true;
  if (!find_denominator(context, state->whole.profile, true, &with_graphs) ||
      with_graphs.total == state->whole.total) {
    return;
  }
  ks_function_fail(context,
                   "these rows take longer than all kernels, and the whole leaves out the "
                   "profile's CUDA graphs; count them with kernel_share(duration_ns, %Q, 1), or "
                   "keep them out with kernel_share(duration_ns, %Q, 0)",
                   with_graphs.name, with_graphs.name);
}

static void change(sqlite3_context *context, int count, sqlite3_value **values, int64_t sign) {
  share *state = sqlite3_aggregate_context(context, sizeof *state);
  int type = sqlite3_value_type(values[0]);
  if (!state) {
    sqlite3_result_error_nomem(context);
  } else if (type != SQLITE_INTEGER && type != SQLITE_NULL) {
    ks_function_fail(context,
                     "a duration must be whole nanoseconds, as end - start; for a profile's shares "
                     "by name, use the table: SELECT * FROM kernel_share(profile)");
  } else if (check_whole(context, state, count, values) && type == SQLITE_INTEGER) {
    int64_t duration = sqlite3_value_int64(values[0]);
    state->any_negative |= duration < 0;
    state->any_positive |= duration > 0;
    state->count += sign;
    // A launch that ends before it starts is not in the denominator either.
    if (__builtin_add_overflow(state->sum, sign * KS_MAX(duration, 0), &state->sum)) {
      ks_function_fail(context, "the sum does not fit in 64 bits");
    } else if (count < 3 && state->sum > state->whole.total && !state->graphs_checked) {
      check_graphs(context, state);
    }
  }
}

static void step(sqlite3_context *context, int count, sqlite3_value **values) {
  change(context, count, values, 1);
}
static void inverse(sqlite3_context *context, int count, sqlite3_value **values) {
  change(context, count, values, -1);
}

static void result(sqlite3_context *context) {
  const share *state = sqlite3_aggregate_context(context, 0);
  if (!state || !state->count) return;
  if (state->any_negative && !state->any_positive) {
    ks_function_fail(context, "every duration is negative; write end - start, or for launches "
                              "with impossible times, max(end - start, 0)");
  } else {
    sqlite3_result_double(context, ks_percent(state->sum, state->whole.total));
  }
}

static char *make_json(sqlite3_context *context) {
  ks_sql_job sql;
  ks_kernel_groups loaded;
  char *text = NULL;
  if (load_groups(context, &sql, NULL, true, &loaded)) {
    ks_text json = {.job = &sql.job};
    for (size_t i = 0; i < loaded.groups.all.count; i++) {
      const ks_group *group = &loaded.groups.all.items[i];
      ks_short_text real;
      ks_text_printf(&json, i ? "," : "{");
      ks_text_add_json_string(&json, ks_group_label(&loaded.groups, group));
      ks_text_printf(&json, ":%s",
                     sqlite3_snprintf(sizeof real.text, real.text, "%!.17g",
                                      ks_percent(group->durations.total, group->part_total)));
    }
    ks_text_printf(&json, "}");
    if (ks_text_finish(&json)) text = ks_detach(&sql.job, json.bytes);
    ks_function_report(context, &sql.job);
  }
  ks_sql_job_end(&sql);
  return text;
}

static void scalar(sqlite3_context *context, int count, sqlite3_value **values) {
  (void)count, (void)values;
  statement_memory *memory = recall(context);
  if (memory && !memory->json) memory->json = make_json(context);
  if (memory && memory->json)
    sqlite3_result_text(context, ks_hold_again(memory->json), -1, ks_let_go);
}

const ks_function ks_share_functions[] = {
    {.name = "kernel_share",
     .parameters = "duration_ns [, profile [, graphs]]",
     .help = "These rows' sum as a percentage of all kernel time; with graphs = 1, whole graphs "
             "are in that time, as they are in kernel_launches.",
     .fewest = 1,
     .most = 3,
     .step = step,
     .inverse = inverse,
     .final = result,
     .value = result},
    {.name = "kernel_share",
     .parameters = "",
     .help = "A JSON object of each kernel's label and percentage, biggest first.",
     .scalar = scalar},
    {0},
};
