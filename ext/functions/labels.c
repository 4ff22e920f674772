// kernel_labels: the labels of a set of names that was pooled outside kstats.
#include <string.h>

#include "functions/aggregate.h"
#include "query/kernels.h"

typedef struct {
  ks_aggregate aggregate;
  ks_kernels kernels;
} name_set;

static void step(sqlite3_context *context, int count, sqlite3_value **values) {
  (void)count;
  int type = sqlite3_value_type(values[0]);
  if (type == SQLITE_NULL) return;
  if (type != SQLITE_TEXT) {
    ks_function_fail(context, "a name must be text; for an id, look its value up in StringIds");
    return;
  }
  const char *name = (const char *)sqlite3_value_text(values[0]);
  if (!name) sqlite3_result_error_nomem(context);
  name_set *set = name ? ks_aggregate_state(context, sizeof *set) : NULL;
  if (!set) return;
  if (!set->kernels.job) set->kernels = ks_kernels_make(&set->aggregate.sql.job);
  size_t number;
  ks_strings_add(&set->kernels.names, name, strlen(name), &number);
  ks_aggregate_leave(context, &set->aggregate);
}

static void value(sqlite3_context *context) {
  name_set *set = ks_aggregate_find(context);
  bool labelled = ks_kernels_label(&set->kernels);
  ks_aggregate_leave(context, &set->aggregate);
  if (!labelled) return;
  ks_text json = {.job = set->kernels.job};
  for (size_t i = 0; i < set->kernels.names.all.count; i++) {
    ks_text_printf(&json, i ? "," : "{");
    ks_text_add_json_string(&json, ks_strings_at(&set->kernels.names, i));
    ks_text_printf(&json, ":");
    ks_text_add_json_string(&json, set->kernels.labels[i]);
  }
  ks_text_printf(&json, "}");
  ks_function_give_text(context, json.job, ks_text_finish(&json));
}

static void final(sqlite3_context *context) {
  ks_aggregate_finish(context, value);
}

const ks_function ks_label_functions[] = {
    {.name = "kernel_labels",
     .parameters = "name",
     .help = "A JSON object of each distinct kernel name and its label among these names.",
     .fewest = 1,
     .most = 1,
     .flags = KS_PURE,
     .step = step,
     .final = final},
    {0},
};
