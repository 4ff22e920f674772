#include "reports/profilers/perf_verdict.h"

#include <math.h>

#include "util/units.h"

// Rules of thumb. A core that is kept fed retires more than one instruction a cycle.
enum {
  GOOD_CPI = 1,
  STALLED_CPI = 2,
  HIGH_CACHE_MISS_PCT = 10,
  HIGH_BRANCH_MISS_PCT = 5,
  RARE_MPKI = 1,   // below this, misses cost little whatever their rate
  HIGH_MPKI = 10,  // from this, they cost much whatever their rate
  ROUGH_RUNNING_PCT = 10,
};

static bool is_high(double miss_pct, double limit_pct, double mpki) {
  return mpki >= HIGH_MPKI || (miss_pct >= limit_pct && !(mpki < RARE_MPKI));
}

static void add_misses(ks_text *text, const char *kind, double miss_pct, double mpki,
                       const char *advice) {
  ks_text_printf(text, "; %s misses are high (", kind);
  if (!isnan(miss_pct)) ks_text_printf(text, "%s%%", ks_format_real(miss_pct, 1).text);
  if (!isnan(miss_pct) && !isnan(mpki)) ks_text_printf(text, ", ");
  if (!isnan(mpki)) ks_text_printf(text, "%s per 1000 instructions", ks_format_real(mpki, 1).text);
  ks_text_printf(text, "): %s", advice);
}

static void add_cpi(ks_text *text, const ks_perf_figures *figures) {
  double cpi = figures->cpi;
  if (!isnan(cpi)) {
    const char *word = cpi < GOOD_CPI ? "good" : cpi > STALLED_CPI ? "stalled" : "fair";
    ks_text_printf(text, "%s: %s cycles per instruction", word, ks_format_real(cpi, 2).text);
  } else if (figures->unsupported) {
    ks_text_printf(text, "unknown: the machine has no hardware counters, like many virtual ones");
  } else if (figures->unused) {
    ks_text_printf(text, "unknown: nothing was counted on these cores; the program ran on others");
  } else {
    ks_text_printf(text, "unknown: cycles and instructions were not counted together; use "
                         "perf stat -e cycles,instructions");
  }
}

const char *ks_perf_verdict(ks_job *job, const ks_perf_figures *figures) {
  ks_text text = {.job = job};
  add_cpi(&text, figures);
  bool cache = is_high(figures->cache_miss_pct, HIGH_CACHE_MISS_PCT, figures->cache_mpki);
  bool branch = is_high(figures->branch_miss_pct, HIGH_BRANCH_MISS_PCT, figures->branch_mpki);
  if (cache) {
    add_misses(&text, "cache", figures->cache_miss_pct, figures->cache_mpki,
               "read memory in order, in blocks that fit the cache");
  }
  if (branch) {
    add_misses(&text, "branch", figures->branch_miss_pct, figures->branch_mpki,
               "sort the data or remove the branch");
  }
  if (figures->cpi > STALLED_CPI && !cache && !branch) {
    bool measured = !isnan(figures->cache_mpki) && !isnan(figures->branch_mpki);
    ks_text_printf(&text, "; %s",
                   measured ? "misses do not explain it: look for divisions, atomics and long "
                              "chains of dependent instructions"
                            : "to see why, add -e cache-references,cache-misses,branches,"
                              "branch-misses");
  }
  if (figures->running_pct < ROUGH_RUNNING_PCT) {
    ks_text_printf(&text, "; a rough estimate, counted for only %s%% of the time",
                   ks_format_real(figures->running_pct, 2).text);
  }
  return ks_text_finish(&text);
}
