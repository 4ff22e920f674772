// kstats_version and kstats_config.
#include <string.h>

#include "analysis/limits/machine.h"
#include "formats/frame.h"
#include "functions/function.h"
#include "names/category.h"
#include "util/text.h"

static void version(sqlite3_context *context, int count, sqlite3_value **values) {
  (void)count, (void)values;
  sqlite3_result_text(context, KSTATS_VERSION, -1, SQLITE_STATIC);
}

// Each of these sets its setting if `value` is given, and then returns the setting or fails.
typedef void setting_call(sqlite3_context *context, ks_connection *connection,
                          sqlite3_value *value);

// 0 for the first choice and 1 for the second, or -1 after failing.
static int read_choice(sqlite3_context *context, const char *name, const char *first,
                       const char *second, sqlite3_value *value) {
  const char *text = (const char *)sqlite3_value_text(value);
  if (text && ks_equal_nocase(text, first)) return 0;
  if (text && ks_equal_nocase(text, second)) return 1;
  ks_function_fail(context, "%s is %Q; it must be %Q or %Q", name, text, first, second);
  return -1;
}

static void threads(sqlite3_context *context, ks_connection *connection, sqlite3_value *value) {
  if (value) {
    int64_t count =
        sqlite3_value_numeric_type(value) == SQLITE_INTEGER ? sqlite3_value_int64(value) : 0;
    if (count < 1 || count > KS_MAX_THREADS) {
      ks_function_fail(context, "threads must be a whole number from 1 to %d", KS_MAX_THREADS);
      return;
    }
    connection->threads = (int)count;
  }
  sqlite3_result_int(context, connection->threads);
}

static void scan(sqlite3_context *context, ks_connection *connection, sqlite3_value *value) {
  int sql = value ? read_choice(context, "scan", "auto", "sql", value) : connection->sql_scan;
  if (sql < 0) return;
  connection->sql_scan = sql;
  sqlite3_result_text(context, sql ? "sql" : "auto", -1, SQLITE_STATIC);
}

static void paths(sqlite3_context *context, ks_connection *connection, sqlite3_value *value) {
  int off = value ? read_choice(context, "paths", "on", "off", value) : connection->paths_off;
  if (off < 0) return;
  if (connection->paths_off && !off) {
    ks_function_fail(context, "paths are off, and stay off for as long as this connection is open");
    return;
  }
  connection->paths_off = off;
  sqlite3_result_text(context, off ? "off" : "on", -1, SQLITE_STATIC);
}

// A text that `check` accepts, or NULL for none.
typedef struct {
  const char **kept;
  bool (*check)(ks_job *job, const char *text);
} checked_text;

static bool set_text(ks_job *job, ks_connection *connection, checked_text setting,
                     sqlite3_value *value) {
  const char *text =
      sqlite3_value_type(value) == SQLITE_NULL ? "" : (const char *)sqlite3_value_text(value);
  if (!text) return ks_fail_memory(job);
  KS_TRY(setting.check(job, text));
  const char *kept = *text ? ks_connection_keep(connection, text) : NULL;
  if (*text && !kept) return ks_fail_memory(job);
  *setting.kept = kept;
  return true;
}

static void configure_text(sqlite3_context *context, ks_connection *connection,
                           checked_text setting, sqlite3_value *value) {
  ks_job job;
  ks_job_init(&job, 1);
  if (!value || set_text(&job, connection, setting, value))
    sqlite3_result_text(context, *setting.kept ? *setting.kept : "", -1, SQLITE_TRANSIENT);
  ks_function_report(context, &job);
  ks_job_release(&job);
}

static void categories(sqlite3_context *context, ks_connection *connection, sqlite3_value *value) {
  configure_text(context, connection,
                 (checked_text){&connection->categories, ks_category_rules_check}, value);
}

static void framework(sqlite3_context *context, ks_connection *connection, sqlite3_value *value) {
  configure_text(context, connection,
                 (checked_text){&connection->framework, ks_framework_rules_check}, value);
}

static void peaks(sqlite3_context *context, ks_connection *connection, sqlite3_value *value) {
  configure_text(context, connection, (checked_text){&connection->peaks, ks_peaks_check}, value);
}

static void cache_mib(sqlite3_context *context, ks_connection *connection, sqlite3_value *value) {
  enum { MOST = 1 << 20 };
  if (value) {
    int64_t size =
        sqlite3_value_numeric_type(value) == SQLITE_INTEGER ? sqlite3_value_int64(value) : -1;
    if (size < 0 || size > MOST) {
      ks_function_fail(context, "cache_mib must be a whole number from 0 to %d", MOST);
      return;
    }
    ks_cache_set_limit(&connection->cache, (uint64_t)size << 20);
  }
  sqlite3_result_int(context, (int)(connection->cache.limit >> 20));
}

static void profile(sqlite3_context *context, ks_connection *connection, sqlite3_value *value) {
  if (value) {
    const char *name =
        sqlite3_value_type(value) == SQLITE_NULL ? "" : (const char *)sqlite3_value_text(value);
    if (name && *name) name = ks_connection_keep(connection, name);
    if (!name) {
      sqlite3_result_error_nomem(context);
      return;
    }
    connection->profile = *name ? name : NULL;
  }
  sqlite3_result_text(context, connection->profile ? connection->profile : "", -1,
                      SQLITE_TRANSIENT);
}

// A setting's name, which is also its function's, and its help.
#define SETTINGS(X)                                                                                \
  X(threads, "1 to 64; by default the usable cores, at most 8")                                    \
  X(scan, "'auto' or 'sql'")                                                                       \
  X(categories,                                                                                    \
    "rules such as 'comm=my_ring*; gemm=mm_*' that come before the built-in ones; '' for none")    \
  X(peaks, "the GPU's, in place of the built-in ones: TFLOP/s and GB/s as "                        \
           "'bf16=989,gb_per_s=3350', or 'gpu=H100 SXM'; '' for none")                             \
  X(framework, "more folders, files or functions that are not your code, or after ! that are, as " \
               "'vllm, !torch/optim'; '' for none")                                                \
  X(profile, "what a table reads when it is given no profile; '' for the only attached one")       \
  X(cache_mib, "the memory for what was read of profiles; 1024 by default, 0 to keep none")        \
  X(paths, "'on', or 'off' for good: no file is then read but the attached ones")

#define SETTING_ROW(name, help) {#name, name},
#define SETTING_NAME(name, help) ", " #name
#define SETTING_HELP(name, help) " " #name " (" help ")."

static const struct {
  const char *name;
  setting_call *call;
} settings[] = {SETTINGS(SETTING_ROW)};

static void configure(sqlite3_context *context, int count, sqlite3_value **values) {
  static const char names[] = SETTINGS(SETTING_NAME);
  const char *name = (const char *)sqlite3_value_text(values[0]);
  for (size_t i = 0; name && i < KS_COUNT(settings); i++) {
    if (!ks_equal_nocase(name, settings[i].name)) continue;
    settings[i].call(context, ks_function_connection(context), count > 1 ? values[1] : NULL);
    return;
  }
  ks_function_fail(context, "no setting %Q; the settings are: %s", name, names + strlen(", "));
}

const ks_function ks_setting_functions[] = {
    {.name = "kstats_config",
     .parameters = "name [, value]",
     .help = "Reads or sets a setting of this connection:" SETTINGS(SETTING_HELP),
     .fewest = 1,
     .most = 2,
     .flags = SQLITE_DIRECTONLY,
     .scalar = configure},
    // Registered last of all: the entry point takes it as the sign of a complete load.
    {.name = "kstats_version",
     .parameters = "",
     .help = "The version of kstats.",
     .flags = KS_PURE,
     .scalar = version},
    {0},
};
