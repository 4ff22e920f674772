// Nothing is allocated or freed inside the loop.
#include "findings/plan/fix.h"

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  ks_choice calls;
  (void)proposal, (void)outlook;
  return ks_choose_cause(&calls, change->graph, KS_CAUSE_ALLOC) && ks_remove_calls(change, calls);
}

static bool find(ks_proposal *proposal) {
  const ks_review *review = proposal->review;
  const ks_overview *overview = review->overview;
  const char *call = NULL;
  int64_t longest = 0;
  for (size_t i = 0; i < ks_overview_files(overview)->count; i++) {
    const ks_long_gap *gap = &overview->files[i].waits.by_cause[KS_CAUSE_ALLOC].longest;
    if (gap->length > longest) longest = gap->length, call = gap->host_call;
  }
  proposal->stake = ks_idle_time(overview, 1 << KS_CAUSE_ALLOC);
  proposal->sign = ks_per_step(overview, proposal->stake);
  proposal->objection = overview->turns ? NULL : KS_NEEDS_LOOP;
  proposal->may_be_partial = true;
  proposal->whose.causes = 1 << KS_CAUSE_ALLOC;
  if (call && strstr(call, "Async") && !ks_of_framework(proposal))
    proposal->how =
        "The pool gives memory back at each wait: raise its {api}MemPoolAttrReleaseThreshold.";
  return (proposal->summary =
              ks_format(review->job, "The GPU waits %s for %s.",
                        ks_say_cost(review, proposal->stake), call ? call : "allocations")) != NULL;
}

const ks_fix ks_reuse_memory_fix = {
    "Allocate outside the loop",
    "the GPU never waits for an allocation",
    "idle_alloc",
    KS_IDLE_EVIDENCE,
    {[KS_PYTORCH] = "Drop empty_cache(); if shapes vary, set "
                    "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
     [KS_JAX] = "Leave XLA_PYTHON_CLIENT_PREALLOCATE on, and do not use the platform allocator.",
     [KS_TENSORFLOW] = "Turn off memory growth, so that the pool is taken at the start.",
     [KS_NUMBA] =
         "Make the device arrays once, with cuda.device_array, and pass those to the kernels.",
     [KS_CUPY] =
         "Keep the memory pool on, drop free_all_blocks() from the loop, and pass out= arrays.",
     [KS_JULIA] = "Allocate the CuArrays once, and write into them with .= or mul!.",
     [KS_OPENACC] = "Create the arrays once, with acc enter data create(...) before the loop.",
     [KS_OPENMP] = "Map the arrays once, with target enter data map(alloc: ...) before the loop.",
     [KS_CUDA] = "Allocate before the loop and reuse the buffers, or use {api}MallocAsync's pool."},
    find,
    edit,
};
