// usage: price_edits PROFILE LAST_STEP (EDIT WHAT NUMBER)...
// Makes the edits of analysis/path/changes/change.h, each after those before it, in the steps from
// 2 on. Prints the mean step before them and after each, and then what has most of the path.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/path/shares.h"
#include "host.h"

// `what` is "all", "copy", "comm" or a part of a kernel's name.
typedef struct {
  const ks_graph *graph;
  const char *what;
} wanted;

static bool is_wanted(const void *context, size_t file, const ks_operation_type *type) {
  const wanted *own = context;
  if (strcmp(own->what, "all") == 0) return true;
  if (type->work != KS_COMPUTE)
    return strcmp(own->what, type->work == KS_COPY ? "copy" : "comm") == 0;
  return strstr(ks_kernel_name(own->graph->files[file].view, type), own->what) != NULL;
}

static bool is_named(const void *pattern, const char *name, ks_call_kind kind) {
  (void)kind;
  return sqlite3_strglob(pattern, name) == 0;
}

static bool add_edit(ks_change *change, const char *edit, const char *what, const double *number) {
  const ks_graph *graph = change->graph;
  ks_choice work, calls;
  ks_launched launched;
  const ks_scope *range = ks_scope_make(graph, KS_RANGE_SCOPE, what, false);
  KS_TRY(range && ks_choose_types(&work, graph, is_wanted, &(wanted){graph, what}) &&
         ks_choose_calls(&calls, graph, is_named, what));
#define IS(name) (strcmp(edit, name) == 0)
  if (IS("scale")) return ks_scale_work(change, work, *number);
  if (IS("remove"))
    return ks_find_launched(&launched, graph, work) && ks_remove_work(change, &launched, *number);
  if (IS("graph"))
    return ks_find_captured(&launched, graph, work, (int64_t)*number, false) &&
           ks_replay_from_graph(change, &launched, 0);
  if (IS("aside")) return ks_move_aside(change, work, *number ? KS_PIPELINED : KS_WHEN_READY);
  if (IS("catch_up"))
    return ks_remove_lateness(change, 0, strtol(what, NULL, 10), (int64_t)*number);
  if (IS("code"))
    return ks_scale_host(change, ks_everything, KS_HOST_CODE, range->names.all.count ? range : NULL,
                         *number);
  if (IS("no_wait")) return ks_remove_waits(change, calls);
  CHECK(IS("no_calls"));
  return ks_choose_cause(&calls, graph, ks_cause_named(what)) && ks_remove_calls(change, calls);
}

static bool print_limit(const ks_change *all, int64_t span) {
  ks_replay replay;
  ks_path_shares shares;
  KS_TRY(ks_replay_make(&replay, all) && ks_path_sum(all->graph, &replay, false, &shares));
  CHECK(replay.prediction.outcome.span == span);
  for (size_t i = 0; i < shares.count; i++) span -= shares.items[i].on_path;
  CHECK(span == 0);
  puts(shares.count ? shares.items->label : "");
  return true;
}

static bool price(ks_views *all, size_t count, char **words) {
  ks_job *job = all->profiles.job;
  ks_graph *graph = ks_alloc(job, 1, sizeof *graph);
  ks_change *changes = ks_alloc(job, count, sizeof *changes);
  ks_prediction *predictions = ks_alloc(job, count, sizeof *predictions);
  double *numbers = ks_alloc(job, count, sizeof *numbers);
  KS_TRY(graph && changes && predictions && numbers &&
         ks_graph_load(graph, all, KS_ALL_FILES, NULL, NULL));
  for (size_t i = 0; i < count; i++, words += 3) {
    changes[i].graph = graph;
    numbers[i] = strtod(words[2], NULL);
    KS_TRY((!i || ks_change_add(&changes[i], &changes[i - 1])) &&
           add_edit(&changes[i], words[0], words[1], &numbers[i]));
  }
  KS_TRY(ks_predict(changes, count, predictions));
  printf("%.1f\n", ks_outcome_of(graph, graph->body.bounds).step);
  for (size_t i = 0; i < count; i++)
    printf("%.1f\n", predictions[i].failed ? NAN : predictions[i].outcome.step);
  return print_limit(&changes[count - 1], predictions[count - 1].outcome.span);
}

int main(int count, char **arguments) {
  CHECK(count > 3 && count % 3 == 0);
  sqlite3 *db = test_open(":memory:");
  ks_connection *connection = ks_connection_create(db);
  CHECK(connection);
  ks_job job;
  ks_job_init(&job, 2);
  ks_views all = {.selection = ks_select_all()};
  all.selection.steps.which = KS_NUMBERED_STEPS;
  all.selection.steps.first = 2;
  all.selection.steps.last = strtol(arguments[2], NULL, 10);
  bool sound = ks_profiles_find(&all.profiles, &job, connection, arguments[1]) &&
               price(&all, (size_t)count / 3 - 1, arguments + 3);
  ks_job_release(&job);
  ks_connection_release(connection);
  test_close(db);
  if (!sound) fprintf(stderr, "%s\n", job.message);
  return !sound;
}
