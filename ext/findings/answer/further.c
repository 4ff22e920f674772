// The queries that dig further into what this screen says, with its profile and its steps.
#include "analysis/step_parts.h"
#include "findings/answer/answer.h"
#include "findings/answer/commands.h"
#include "findings/sampled/host_code.h"
#include "model/code/captures.h"
#include "util/sort.h"

enum { LEAST_PCT = 5 };  // of the time, for a query beyond the fewest

// Its worth is the share of the time that it explains, in percent.
typedef struct {
  double worth;
  const char *about;
  ks_evidence evidence;
} lead;

typedef KS_VECTOR(lead) leads;

static bool has_owners(const ks_overview *overview, ks_dimension by) {
  ks_owned_times list;
  return ks_whose_list(&list, &overview->whose,
                       (ks_time_choice){.work = KS_ALL_WORK, .causes = KS_ALL_CAUSES}, by) &&
         list.owners.count > 1;
}

static bool add_lead(const ks_answer *answer, leads *all, double worth, const char *about,
                     ks_evidence evidence) {
  const ks_overview *overview = answer->overview;
  const ks_selection *selection = &overview->views.selection;
  ks_job *job = overview->job;
  ks_slice table = ks_slice_of(evidence.table);
  ks_text where = {.job = job};
  ks_text_printf(&where, "%s", evidence.condition ? evidence.condition : "");
  // These two choose the steady steps unasked, and only the first of them one kind.
  int by_default = ks_list_find("profile_findings, time_by", table);
  evidence.all_steps = by_default >= 0 && selection->steps.which == KS_STEADY_IF_FOUND &&
                       (by_default == 0 || !overview->loop.kind);
  if (by_default >= 0 && selection->steps.which == KS_ALL_STEPS)
    ks_text_printf(&where, "%ssteps = 'all'", where.size ? " AND " : "");
  if (selection->captures && !ks_selects_code(selection) &&
      ks_list_find("profile_findings, time_by, op_stats, speed_of_light", table) >= 0)
    ks_text_printf(&where, "%s%s", where.size ? " AND " : "",
                   ks_evidence_equals(job, "capture", selection->captures->argument));
  if (overview->limits.ncu && ks_list_find("profile_findings, speed_of_light", table) >= 0) {
    if (!answer->ncu_path) return true;
    ks_text_printf(&where, "%s%s", where.size ? " AND " : "",
                   ks_evidence_equals(job, "ncu", answer->ncu_path));
  }
  evidence.condition = where.size ? ks_text_finish(&where) : NULL;
  if (!evidence.columns) evidence.columns = "*";
  return ks_job_ok(job) && KS_PUSH(job, all, (lead){worth, about, evidence});
}

#define ADD(worth, about, ...) \
  KS_TRY(add_lead(answer, all, worth, about, (ks_evidence){__VA_ARGS__}))

// Where the screen has only a part of the plan, or of some advice.
static bool has_more_findings(const ks_answer *answer) {
  size_t fixes = 0;
  for (size_t i = 0; i < answer->findings.count; i++)
    fixes += answer->findings.items[i].title != NULL;
  for (size_t i = 0; i < answer->shown_count; i++) {
    const ks_finding *own = answer->shown[i];
    fixes -= own->title != NULL;
    if (own->title ? strlen(own->how) > KS_ITEM_WIDTH : own->fix != KS_MEASURE) return true;
  }
  return fixes;
}

static bool find_leads(const ks_answer *answer, leads *all) {
  const ks_overview *overview = answer->overview;
  const ks_usage *usage = &overview->usage;
  double span = fmax((double)usage->span, 1) / 100, slow = 0,
         compute = (double)usage->compute / span, idle = (double)usage->idle / span,
         waiting = (double)usage->exposed_communication / span,
         copies = (double)ks_usage_part(usage, KS_STEP_COPIES) / span;
  bool has_code = has_owners(overview, KS_BY_CODE);
  if (answer->findings.count > answer->shown_count || has_more_findings(answer))
    ADD(has_more_findings(answer) ? 40 : LEAST_PCT, "the whole plan, and what else was seen",
        .columns = "fix, summary, advice", .table = "profile_findings");
  ADD(idle, "why the GPU is idle, and where the host is then", .table = "time_by",
      .dimensions = has_code                  ? "cause,code"
                    : ks_has_phases(overview) ? "cause,range"
                                              : "cause",
      .ending = has_code || ks_has_phases(overview) ? "LIMIT 15" : NULL);
  if (idle >= 4 * LEAST_PCT)
    ADD(idle / 10 + LEAST_PCT - 2, "the longest gaps", .columns = "duration_ns, cause, host_call",
        .table = "gpu_gaps", .timeline = true, .ending = "ORDER BY 1 DESC LIMIT 10");
  if (ks_knows_host_code(overview))
    ADD((double)overview->host_code.idle_time / span * 0.9,
        "what the host runs while the GPU waits", .table = "cpu_hotspots", .timeline = true,
        .condition = "idle_cause = 'host'", .ending = "LIMIT 10");
  ADD(fmax(compute, LEAST_PCT - 2), "what bounds each kernel", .table = "speed_of_light",
      .ending = "LIMIT 5");
  if (has_code && idle < compute)
    ADD(compute / 2, "which code has the time", .table = "time_by", .dimensions = "code",
        .ending = "LIMIT 15");
  if (ks_extras_have_operators(&overview->extras))
    ADD(compute / 2.5, "which operators have the time", .table = "op_stats", .ending = "LIMIT 10");
  else if (ks_has_phases(overview) && overview->kernels.all.count > 1)
    ADD(compute / 3, "the kernels of each phase", .table = "time_by", .dimensions = "phase,kernel",
        .ending = "LIMIT 15");
  if (overview->copies.all.count)
    ADD(copies, "what is copied, and how fast", .columns = "operation, bytes, total_ns, gb_per_s",
        .table = "memcpy_stats", .timeline = true);
  if (overview->collectives.count && waiting > 0)
    ADD(waiting, "which collectives take the time", .table = "collective_stats", .timeline = true);
  if (overview->ranks.all.count > 1)
    ADD(overview->ranks.late ? 60 : fmax(waiting / 2, LEAST_PCT), "how the ranks differ",
        .table = "rank_stats");
  ADD(ks_is_sweep(overview) ? 50 : LEAST_PCT - 1, "what the whole run does, in order",
      .columns = "stage, name, duration_ns, steps, step_ns", .table = "run_stages",
      .whole_run = true);
  for (size_t i = 0; i < overview->loop.slow.count; i++)
    slow += (double)overview->loop.slow.items[i].excess;
  // A slow step is a fault, so its time counts for more.
  if (overview->turns && slow > 0)
    ADD(5 * slow / span, "why each slow step is slow", .columns = "step, duration_ns, why",
        .table = "gpu_steps", .timeline = true, .no_ranges = true, .condition = "state = 'slow'");
  return true;
}

static int by_worth(const void *left, const void *right, void *context) {
  (void)context;
  return KS_COMPARE(((const lead *)right)->worth, ((const lead *)left)->worth);
}

static bool add_query(const ks_overview *overview, ks_block *block, const char *start, lead own) {
  const char *sql = ks_evidence_sql(overview, own.evidence);
  own.evidence.omits_profile = true;
  const char *brief = ks_evidence_sql(overview, own.evidence);
  return ks_add_query(block, start, brief, sql, own.about);
}

bool ks_answer_further(ks_answer *answer) {
  if (answer->document->for_page) return true;
  const ks_overview *overview = answer->overview;
  leads all = {0};
  ks_block *block = ks_add_further(answer->document);
  KS_TRY(block && find_leads(answer, &all) &&
         ks_sort(overview->job, all.items, all.count, sizeof *all.items, by_worth, NULL));
  for (size_t i = 0; i < answer->shown_count; i++) {
    const char *how = ks_how_of(answer->shown[i]);
    KS_TRY(!how || !ks_is_long_command(how) ||
           KS_ADD_ROW(block, how, NAN, "what bounds the kernel"));
  }
  size_t first = block->rows;
  const char *start = ks_begin_command(&overview->views.profiles, ks_evidence_profile(overview));
  for (size_t i = 0; i < all.count && i < KS_MOST_QUERIES; i++) {
    if (i >= KS_FEWEST_QUERIES && (first || all.items[i].worth < LEAST_PCT)) break;
    KS_TRY(add_query(overview, block, start, all.items[i]));
  }
  block->fewest_rows = first + KS_FEWEST_QUERIES;
  return true;
}
