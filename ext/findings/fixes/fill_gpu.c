// A kernel's grid, block or registers let it use the whole GPU.
#include "analysis/path/shares.h"
#include "findings/limits.h"
#include "findings/plan/fix.h"

// No launch gets shorter than this by more threads.
static const double shortest_ns = 2500;

// Less of the kernel time is not worth its own line of code.
static const double least_share = 0.01;

// A GPU starts about one block in a clock cycle, however little it holds: an H200 1.66 a ns. Near
// that rate a kernel takes as long as it has blocks, so it gains by all that a block can grow.
static const double blocks_per_ns = 0.8, usual_block = 256;

// With more kernels than this at once, the longest may be one that nothing waits for.
static const double side_by_side = 1.2;

typedef struct {
  const ks_kernel_limit *row;
  const ks_kernel_view *kernel;
  double used;  // the share that it has of the threads that would hide latency
  ks_ratio_name power;
} launch;

typedef KS_VECTOR(launch) launches;

static double share_used(const ks_launch_facts *facts) {
  const ks_occupancy *own = &facts->occupancy;
  // fmin passes over what is not known.
  double warps = fmin(own->pct * fmin(own->waves, 1) / KS_ENOUGH_WARPS_PCT, 1);
  return fmin(warps, facts->size.blocks / facts->size.sm_count) * fmin(own->lanes_pct / 100, 1);
}

static bool is_bound_by_starts(const ks_kernel_limit *row) {
  return row->launch.size.threads < usual_block &&
         row->launch.size.blocks * (double)row->launches >= blocks_per_ns * (double)row->total;
}

// A framework's user launches no kernel by hand; and its matrix kernels trade occupancy on purpose.
static bool is_users(const ks_proposal *proposal, const ks_kernel_limit *row,
                     const ks_kernel_view *kernel) {
  return !row->launch.tuned && !(ks_of_framework(proposal) &&
                                 (kernel->category <= KS_MOE || strstr(kernel->name, "at::")));
}

// Measured, or by its floor, it is busy enough as it is.
static bool is_saturated(const ks_verdict *verdict) {
  return verdict->pct_of_peak >= 50;
}

static double factor_of(ks_proposal *proposal, const launch *own, const ks_key_sum *sum,
                        ks_outlook outlook) {
  const ks_verdict *verdict = &own->row->verdict;
  double stalled = sum->migrating / ks_ratios[KS_PREFETCH_RATIO].of[KS_LIKELY];
  double least = fmax(fmax(shortest_ns * sum->count, stalled) / sum->time,
                      verdict->achievable / verdict->judged_ns);
  return fmin(fmax(pow(own->used, ks_use_ratio(proposal, own->power, outlook)), least), 1);
}

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  const launches *all = proposal->own;
  double *factors = ks_unit_factors(change->graph);
  KS_TRY(factors);
  for (size_t key = 0; key < change->graph->keys.count; key++) {
    const ks_key_sum *sum = &proposal->survey->keys[key];
    const ks_operation_type *type = ks_key_type(change->graph, key);
    for (const launch *own = all->items; sum->time > 0 && own < KS_END(all); own++) {
      if (own->kernel == sum->kernel &&
          !memcmp(type->grid, own->row->key.grid, sizeof type->grid) &&
          !memcmp(type->block, own->row->key.block, sizeof type->block))
        factors[key] = factor_of(proposal, own, sum, outlook);
    }
  }
  return ks_scale_types(change, ks_everything, factors);
}

static const char *choose_how(ks_language language, const ks_launch_facts *facts, bool of_grid) {
  static ks_wordings blocks = {
      [KS_NUMBA] = "Launch with 128 or 256 threads a block.",
      [KS_JULIA] = "Take threads and blocks from launch_configuration(kernel.fun).",
      [KS_OPENACC] = "Give the loop vector_length(128), and put vector on its innermost level.",
      [KS_OPENMP] =
          "Give the region thread_limit(128), with a parallel for on its innermost level.",
      [KS_CUDA] = "Give a block a multiple of the warp's size, such as 128 or 256 threads."};
  static ks_wordings registers = {
      [KS_NUMBA] =
          "Keep fewer values live, use float32 where it will do, or set max_registers in cuda.jit.",
      [KS_JULIA] = "Keep fewer values live, add @inbounds, or set maxregs in @cuda.",
      [KS_OPENACC] = "Split the loop's body, or cap its registers with -gpu=maxregcount:64.",
      [KS_OPENMP] = "Split the loop's body, or cap its registers with -gpu=maxregcount:64.",
      [KS_CUDA] =
          "Keep fewer values live in a thread, or cap its registers with __launch_bounds__."};
  if (of_grid) return NULL;
  if (facts->occupancy.lanes_pct <= 50 || facts->occupancy.limiter <= KS_BLOCK_SIZE)
    return ks_wording(blocks, language);
  return facts->occupancy.limiter == KS_REGISTERS
             ? ks_wording(registers, language)
             : "Use smaller tiles of shared memory, or more threads for each.";
}

static const ks_kernel_view *kernel_of(const ks_overview *overview, const ks_kernel_limit *row) {
  const ks_kernel_view *own = overview->kernels.all.items;
  while (own->series->key.kernel != row->key.kernel) own++;
  return own;
}

// Moves `top` to the one whose kernel has most of the critical path, if any is on it.
static bool find_most_critical(const ks_proposal *proposal, const launch **top) {
  const launches *all = proposal->own;
  ks_path_shares shares;
  KS_TRY(ks_path_sum(proposal->survey->graph, NULL, false, &shares));
  for (const ks_path_share *share = shares.items; share < KS_END(&shares); share++) {
    for (const launch *own = all->items; share->name && own < KS_END(all); own++) {
      if (strcmp(own->kernel->name, share->name) != 0) continue;
      *top = own;
      return true;
    }
  }
  return true;
}

static bool find(ks_proposal *proposal) {
  enum { MOST_SHAPES = 200 };
  const ks_review *review = proposal->review;
  const ks_overview *overview = review->overview;
  const ks_limits *limits = &overview->limits;
  // Kernels that run side by side fill the GPU together.
  double at_once = fmax((double)overview->kernels.total /
                            (double)(overview->usage.compute + overview->usage.communication),
                        1);
  launches *all;
  KS_TRY(KS_OWN(proposal, all));
  for (size_t i = 0; i < KS_MIN(limits->rows.count, MOST_SHAPES); i++) {
    const ks_kernel_limit *row = &limits->rows.items[i];
    const ks_kernel_view *kernel = kernel_of(overview, row);
    ks_limit bound = ks_launch_limit(&row->launch);
    bool of_grid = bound == KS_GRID_LIMIT;
    bool of_resources = !of_grid && row->launch.occupancy.limiter > KS_BLOCK_SIZE &&
                        row->launch.occupancy.lanes_pct > 50;
    launch own = {row, kernel, share_used(&row->launch) * (of_grid ? at_once : 1),
                  of_resources ? KS_MORE_WARPS_RATIO : KS_MORE_THREADS_RATIO};
    if (bound == KS_OCCUPANCY_LIMIT && !of_resources && is_bound_by_starts(row))
      own.used = fmin(own.used, row->launch.size.threads / usual_block),
      own.power = KS_FEWER_BLOCKS_RATIO;
    if (!bound || !(own.used < 1) || !is_users(proposal, row, kernel) ||
        is_saturated(&row->verdict) ||
        (double)kernel->total < least_share * (double)overview->kernels.total ||
        (double)row->total < 2 * shortest_ns * (double)row->launches)
      continue;
    KS_TRY(KS_PUSH(review->job, all, own) && ks_touch_kernel(proposal, kernel, (double)row->total));
    proposal->sign += ks_per_step(overview, (double)row->total * (1 - own.used));
  }
  if (!all->count) return true;
  size_t count;
  const launch *top = all->items;
  (void)ks_most_touched(proposal, &count);
  bool overlap = count > 1 && at_once > side_by_side;
  KS_TRY(!overlap || find_most_critical(proposal, &top));
  bool of_grid = ks_launch_limit(&top->row->launch) == KS_GRID_LIMIT;
  proposal->how = choose_how(review->language, &top->row->launch, of_grid);
  proposal->may_be_partial = of_grid;  // its algorithm may have no more to do side by side
  proposal->title = count > 1
                        ? ks_format(review->job, "Fill the GPU with %zu kernels, above all %s",
                                    count, top->kernel->label)
                        : ks_format(review->job, "Fill the GPU with %s", top->kernel->label);
  proposal->summary = ks_format(review->job, "%s%s: %s.", ks_say_cost(review, proposal->stake),
                                overlap ? ", some of it side by side" : "",
                                ks_say_launch(review, &top->row->launch));
  return ks_job_ok(review->job);
}

const ks_fix ks_fill_gpu_fix = {
    "Fill the GPU",
    "each of the program's own kernels fills the GPU, as far as its launch shows",
    "hot_kernel, small_grid",
    KS_LIMIT_EVIDENCE,
    {[KS_NUMBA] = "Give each element a thread: i = cuda.grid(1), with ceil(n / 256) blocks of 256.",
     [KS_JULIA] =
         "Give each element a thread, over all dimensions: threads=256, blocks=cld(n, 256).",
     [KS_OPENACC] =
         "Expose more of the nest: parallel loop gang vector collapse(2), with no num_gangs.",
     [KS_OPENMP] =
         "Expose more of the nest: target teams distribute parallel for collapse(2), no num_teams.",
     [KS_CUDA] = "Give each element a thread, in (n + 255) / 256 blocks of 256, or batch several "
                 "launches."},
    find,
    edit,
};
