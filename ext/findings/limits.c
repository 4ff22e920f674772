#include "findings/limits.h"

#include "analysis/ncu/verdict.h"
#include "findings/sampled/bound.h"

// With so many kernels at once on average, a small one leaves no SM idle.
static const double crowded = 1.5;

// Half precision is advised where it would leave no more than this of a kernel's time.
static const double worth_narrowing = 0.7;

#define WHOLE(value) (ks_format_count(llround(fmin(value, 1e18))).text)

static const char *say_floor(ks_job *job, const ks_kernel_limit *limit) {
  const ks_verdict *verdict = &limit->verdict;
  const char *name = limit->launch.machine->name ? limit->launch.machine->name : "GPU";
  if (verdict->bound == KS_UNKNOWN_LIMIT) return "";
  if (verdict->bound == KS_LATENCY_LIMIT)
    return ks_format(job, "its work needs only %s a launch",
                     KS_NS(verdict->floor / limit->floors.launches));
  const char *peak = verdict->bound == KS_MEMORY_LIMIT
                         ? "memory bandwidth"
                         : ks_format(job, "%s peak", ks_precision_name(limit->floors.precision));
  if (!peak) return NULL;
  if (verdict->beats_floor)
    return ks_format(job, "it beats the %s's %s, as %s can", name, peak,
                     verdict->bound == KS_MEMORY_LIMIT ? "data in a cache"
                                                       : "a higher clock or a cleverer method");
  return ks_format(job, "it runs at %s of the %s's %s", KS_PERCENT(verdict->pct_of_peak, 100), name,
                   peak);
}

static const char *say_occupancy(ks_job *job, const ks_launch_facts *launch) {
  const ks_occupancy *own = &launch->occupancy;
  ks_text text = {.job = job};
  if (own->limiter == KS_REGISTERS) {
    ks_text_printf(&text, "its %s registers a thread", WHOLE(launch->size.registers));
  } else if (own->limiter == KS_SHARED_MEMORY) {
    ks_text_printf(&text, "its blocks, with %s of shared memory each,",
                   KS_BYTES(launch->size.shared_bytes));
  } else {
    ks_text_printf(&text, "its blocks of %s threads", WHOLE(launch->size.threads));
  }
  if (own->limiter) ks_text_printf(&text, " hold occupancy to %s", KS_PERCENT(own->pct, 100));
  if (own->lanes_pct <= 50)
    ks_text_printf(&text, "%s use %s of each warp", own->limiter ? " and" : "",
                   KS_PERCENT(own->lanes_pct, 100));
  return ks_text_finish(&text);
}

static bool lacks_blocks(const ks_launch_facts *launch) {
  return launch->size.blocks < launch->size.sm_count;
}

static const char *say_launch(const ks_review *review, const ks_kernel_limit *limit) {
  ks_job *job = review->job;
  const ks_launch_facts *launch = &limit->launch;
  if (limit->verdict.bound == KS_UNKNOWN_LIMIT) return "";
  if (lacks_blocks(launch))
    return ks_format(job, "it has %s for %s %ss",
                     ks_say_count(job, (int64_t)launch->size.blocks, "block", "blocks"),
                     WHOLE(launch->size.sm_count),
                     ks_overview_help(review->overview)->vendor->processor);
  const char *occupancy = launch->occupancy.limiter || limit->verdict.bound == KS_OCCUPANCY_LIMIT
                              ? say_occupancy(job, launch)
                              : "";
  if (!occupancy || limit->verdict.bound == KS_OCCUPANCY_LIMIT) return occupancy;
  return ks_format(job, "its %s blocks are only %s of a wave%s%s", WHOLE(launch->size.blocks),
                   ks_format_real(launch->occupancy.waves, 2).text, *occupancy ? ", and " : "",
                   occupancy);
}

const char *ks_say_limit(const ks_review *review, const ks_kernel_limit *limit) {
  switch (limit->verdict.source) {
    case KS_BY_NCU: {
      const char *verdict = ks_ncu_say_verdict(review->job, limit->ncu);
      return verdict ? ks_format(review->job, "ncu finds it %s", verdict) : NULL;
    }
    case KS_BY_METRICS:
      return ks_say_bound(review->job, &limit->activity);
    case KS_BY_SHAPES:
      return say_floor(review->job, limit);
    default:
      return say_launch(review, limit);
  }
}

const char *ks_say_limit_briefly(ks_job *job, const ks_kernel_limit *limit) {
  const ks_verdict *verdict = &limit->verdict;
  const char *name = ks_limit_name(verdict->bound);
  if (verdict->bound != KS_COMPUTE_LIMIT && verdict->bound != KS_MEMORY_LIMIT) return name;
  return ks_format(job, "%s %s%s%%", name, verdict->beats_floor ? ">" : "",
                   WHOLE(verdict->pct_of_peak));
}

// Has the launches with a floor take `time`.
static void shorten(ks_finding *finding, const ks_kernel_limit *limit, double time,
                    const char *assumption) {
  double saved = fmax(limit->verdict.judged_ns - time, 0);
  finding->mend = (ks_mend){.target = KS_MEND_KERNEL,
                            .factor = fmax(1 - saved / (double)KS_MAX(limit->total, 1), 0),
                            .assumption = assumption ? assumption : ""};
}

static void reach_achievable(const ks_review *review, ks_finding *finding,
                             const ks_kernel_limit *limit) {
  shorten(finding, limit, limit->verdict.achievable,
          ks_format(review->job, "it reached %s of the peak, as good kernels of its kind do",
                    KS_PERCENT(limit->verdict.floor, limit->verdict.achievable)));
}

static void leave_alone(ks_finding *finding, const ks_verdict *verdict, double *impact) {
  finding->advice =
      verdict->bound == KS_MEMORY_LIMIT
          ? "That is about the most that can be reached, so there is nothing to tune: "
            "only fewer bytes would help, by a narrower data type or by fusing it with its "
            "neighbours."
          : "That is about the most that can be reached, so there is nothing to tune: "
            "only less arithmetic or a narrower data type would help.";
  finding->mend = (ks_mend){0};
  *impact = verdict->judged_ns - verdict->achievable;
}

static const char *advise_tuning(const ks_kernel_view *kernel, ks_limit bound) {
  if (kernel->category == KS_ATTENTION)
    return "Attention gains most from a newer implementation for this GPU, and from not attending "
           "to padding.";
  if (kernel->category == KS_CONV)
    return "A convolution gains most from channels_last, channels in multiples of 8, and "
           "autotuning.";
  if (kernel->category == KS_GEMM && bound == KS_MEMORY_LIMIT)
    return "Moving its operands takes longer than its arithmetic: make its sizes multiples of 8, "
           "batch more rows, or fuse it with what uses its result.";
  if (bound == KS_COMPUTE_LIMIT)
    return "A matrix product gains most from sizes that are multiples of 64, from bigger batches, "
           "and from autotuning.";
  return "It should take little longer than its bytes do: keep its inputs contiguous and their "
         "last "
         "size a multiple of 8, or let torch.compile fuse it with its neighbours.";
}

static void advise_on_floor(const ks_review *review, ks_finding *finding,
                            const ks_kernel_limit *limit, double *impact) {
  const ks_verdict *verdict = &limit->verdict;
  const ks_floor_sum *sum = &limit->floors;
  if (verdict->bound == KS_LATENCY_LIMIT) {
    finding->advice = KS_BATCHING_ADVICE;
  } else if (sum->matrix_ns > 0 && sum->half_achievable < worth_narrowing * verdict->achievable) {
    finding->advice =
        "It computes in 32 bits: if accuracy allows, use BF16 or FP16, as torch.autocast does.";
    shorten(finding, limit, verdict->judged_ns * sum->half_achievable / sum->achievable,
            "it came as near the peak in half precision");
  } else if (ks_is_near_achievable(verdict)) {
    leave_alone(finding, verdict, impact);
  } else {
    finding->advice = advise_tuning(finding->kernel, verdict->bound);
    reach_achievable(review, finding, limit);
  }
}

static void advise_on_ncu(const ks_review *review, ks_finding *finding,
                          const ks_kernel_limit *limit, double *impact) {
  const ks_ncu_finding *best = limit->ncu->findings;
  if (best && !best->is_local && best->speedup_pct > 0) {
    // Its estimate for a cache overlooks that DRAM or the SMs would bound the kernel first.
    const char *unit = ks_ncu_memory_unit(limit->ncu);
    const double *of = limit->ncu->of;
    bool of_cache = limit->verdict.bound == KS_MEMORY_LIMIT && unit && strcmp(unit, "DRAM") != 0;
    double left =
        fmax(100 - best->speedup_pct, of_cache ? fmax(of[KS_NCU_DRAM], of[KS_NCU_COMPUTE]) : 0);
    finding->advice = best->text;
    shorten(finding, limit, limit->verdict.judged_ns * left / 100,
            ks_format(review->job, "that took %s off its time, as ncu's figures allow",
                      KS_PERCENT(fmax(100 - left, 0), 100)));
  } else if (ks_is_near_achievable(&limit->verdict)) {
    leave_alone(finding, &limit->verdict, impact);
  } else {
    finding->advice = ks_ncu_first_advice(limit->ncu);
    reach_achievable(review, finding, limit);
  }
}

static void advise_on_launch(const ks_review *review, ks_finding *finding,
                             const ks_kernel_limit *limit) {
  static const char *const by_limiter[] = {
      [KS_NO_LIMITER] = "Give a block a multiple of the warp's size, such as 128 or 256 threads.",
      [KS_BLOCK_SIZE] = "Give a block a multiple of the warp's size, such as 128 or 256 threads.",
      [KS_REGISTERS] =
          "Too few warps are left to hide latency: keep fewer values live in a thread, or cap "
          "its registers with __launch_bounds__ or the compiler's limit.",
      [KS_SHARED_MEMORY] =
          "Too few warps are left to hide latency: use smaller tiles, or more threads for each."};
  const ks_overview *overview = review->overview;
  const ks_launch_facts *launch = &limit->launch;
  const ks_occupancy *own = &launch->occupancy;
  bool of_grid = limit->verdict.bound == KS_GRID_LIMIT;
  if (of_grid && (double)overview->kernels.total >
                     crowded * (double)(overview->usage.compute + overview->usage.communication))
    return;
  finding->advice = !of_grid ? by_limiter[own->lanes_pct <= 50 ? KS_BLOCK_SIZE : own->limiter]
                    : 2 * launch->size.blocks <= launch->size.sm_count
                        ? KS_SMALL_GRID_ADVICE
                        : "Its grid leaves much of the GPU empty: split the work into more blocks, "
                          "with less for each thread.";
  double used =
      of_grid && lacks_blocks(launch)
          ? launch->size.blocks / launch->size.sm_count
          : fmin(own->pct * fmin(own->waves, 1) / KS_ENOUGH_WARPS_PCT, 1) * own->lanes_pct / 100;
  finding->mend = (ks_mend){
      .target = KS_MEND_KERNEL,
      .factor = 1 - (1 - used) * limit->verdict.bound_ns / (double)KS_MAX(limit->total, 1),
      .assumption =
          of_grid && lacks_blocks(launch)
              ? "its work spread over the whole GPU"
              : "its speed grew with its threads, up to half of those that the GPU holds"};
}

void ks_advise_on_limit(const ks_review *review, ks_finding *finding, double *impact) {
  const ks_kernel_limit *limit = ks_limit_of(review->overview, finding->kernel);
  ks_limit_source source = limit->verdict.source;
  if (source == KS_BY_METRICS) ks_advise_on_bound(review, finding);
  // What the kernel's name gives away is the more exact.
  if (source == KS_BY_METRICS || (finding->advice && source != KS_BY_NCU) || !limit->verdict.bound)
    return;
  if (source == KS_BY_NCU) advise_on_ncu(review, finding, limit, impact);
  if (source == KS_BY_SHAPES) advise_on_floor(review, finding, limit, impact);
  if (source == KS_BY_LAUNCH) advise_on_launch(review, finding, limit);
}
