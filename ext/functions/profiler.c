// kernel_key.
#include "analysis/ncu/kernel_key.h"
#include "formats/slice.h"
#include "functions/function.h"
#include "names/label.h"
#include "util/os/library.h"

static void kernel_key(sqlite3_context *context, int count, sqlite3_value **values) {
  const char *level = count > 1 ? (const char *)sqlite3_value_text(values[1]) : "signature";
  int choice = level ? ks_list_find("signature, bare", ks_slice_of(level)) : -1;
  if (choice < 0) {
    ks_function_fail(context, "level is %Q; it must be 'signature' or 'bare'", level);
    return;
  }
  int type = sqlite3_value_type(values[0]);
  if (type == SQLITE_NULL) return;
  if (type != SQLITE_TEXT) {
    ks_function_fail(context, "name must be text; for an id, join StringIds and pass its value");
    return;
  }
  ks_job job;
  ks_job_init(&job, 1);
  const char *key = (const char *)sqlite3_value_text(values[0]);
  if (!key) (void)ks_fail_memory(&job);
  if (key) key = ks_demangle(&job, key);
  if (key) key = choice ? ks_short_name(&job, key) : ks_kernel_key(&job, key);
  if (key) sqlite3_result_text(context, key, -1, SQLITE_TRANSIENT);
  ks_function_report(context, &job);
  ks_job_release(&job);
}

const ks_function ks_profiler_functions[] = {
    {
        .name = "kernel_key",
        .parameters = "name [, level]",
        .help = "One key for nsys's and ncu's spellings of a kernel: its name without casts, "
                "namespaces and spaces or, at level 'bare', the function's name alone.",
        .fewest = 1,
        .most = 2,
        .flags = KS_PURE,
        .scalar = kernel_key,
    },
    {0},
};
