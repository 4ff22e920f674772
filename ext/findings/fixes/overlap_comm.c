// Collectives and messages run beside compute, and no longer in its way.
#include "findings/plan/fix.h"

// The share of the collectives that can move. All gradients but the last can go while later ones
// are made, but a layer's output is needed by the next, so that only a second batch can run beside
// it.
static const double movable[2][KS_OUTLOOKS] = {{0.5, 1, 0.2}, {0.8, 1, 0.4}};

// Where more of it is hidden, the program overlaps by design.
static const double most_hidden = 0.5;

typedef struct {
  double share, *owed;  // the second by key
} thinner;

static bool is_collective(const void *context, size_t file, const ks_operation_type *type) {
  (void)context, (void)file;
  return type->work == KS_COMMUNICATION;
}

// Each rank moves the same ones.
static bool is_moved(void *context, const ks_graph *graph, const ks_node *node) {
  thinner *at = context;
  (void)graph;
  double *owed = &at->owed[node->key];
  KS_TRY(node->kind == KS_WORK_NODE && (*owed += at->share) >= 1);
  --*owed;
  return true;
}

static bool trains(const ks_overview *overview) {
  const ks_groups *phases = &overview->phases;
  for (const ks_group *own = phases->all.items; own < KS_END(&phases->all); own++) {
    if (ks_contains_nocase(ks_time_item(phases, own, KS_BY_PHASE), "backward")) return true;
  }
  return overview->kernels.categories[KS_OPTIMIZER].calls > 0;
}

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  const ks_graph *graph = change->graph;
  bool of_gradients = trains(proposal->review->overview);
  thinner some = {movable[of_gradients][outlook],
                  ks_alloc(graph->job, graph->keys.count, sizeof(double))};
  ks_choice work, messages;
  KS_TRY(some.owed && ks_choose_types(&work, graph, is_collective, NULL) &&
         ks_choose_cause(&messages, graph, KS_CAUSE_MPI) &&
         (work.none || some.share == 1 || ks_narrow_work(&work, graph, is_moved, &some)));
  return ks_move_aside(change, work, of_gradients ? KS_PIPELINED : KS_WHEN_READY) &&
         (messages.none || ks_scale_host(change, messages, KS_IN_MPI, NULL,
                                         ks_use_ratio(proposal, KS_MPI_RATIO, outlook)));
}

static bool is_ddp(const char *range) {
  return strstr(range, "DistributedDataParallel") != NULL;
}

static bool is_fsdp(const char *range) {
  return strstr(range, "FullyShardedDataParallel") || strstr(range, "FSDP::");
}

// For a program whose ranges show that it has the library that the fix would name.
static bool fit_to_wrapper(ks_proposal *proposal) {
  const ks_scope *ddp = ks_scope_of_ranges(proposal->survey->graph, is_ddp),
                 *fsdp = ks_scope_of_ranges(proposal->survey->graph, is_fsdp);
  KS_TRY(ddp && fsdp);
  if (fsdp->names.all.count) {
    proposal->how =
        "Wrap each layer as an FSDP unit, and prefetch the next in forward and backward.";
  } else if (ddp->names.all.count) {
    proposal->how =
        "Lower DDP's bucket_cap_mb, use bf16_compress_hook, and no_sync() while accumulating.";
  }
  return true;
}

static bool find(ks_proposal *proposal) {
  const ks_review *review = proposal->review;
  const ks_overview *overview = review->overview;
  double exposed = (double)overview->usage.exposed_communication,
         in_mpi = ks_idle_time(overview, 1 << KS_CAUSE_MPI);
  double all = (double)overview->usage.communication;
  proposal->stake = exposed + in_mpi;
  proposal->sign = ks_per_step(overview, proposal->stake);
  proposal->objection = overview->doubts_exposure ? "the recording may lack what runs beside it"
                        : exposed > in_mpi && exposed < (1 - most_hidden) * all
                            ? "most communication is hidden already"
                            : NULL;
  if (in_mpi > exposed) {
    proposal->whose.causes = 1 << KS_CAUSE_MPI;
    proposal->how =
        "Post MPI_Irecv and MPI_Isend first, launch the interior's work, and only then wait.";
    proposal->summary =
        ks_format(review->job, "The GPU waits for MPI for %s.", ks_say_cost(review, in_mpi));
  } else {
    proposal->whose.work = 1 << KS_COMMUNICATION;
    if (ks_of_framework(proposal) && review->language != KS_JAX && !trains(overview))
      proposal->how = "Split the batch in two that take turns, or use fewer tensor-parallel GPUs "
                      "and more replicas.";
    KS_TRY(!(exposed > 0) || !trains(overview) || fit_to_wrapper(proposal));
    proposal->summary = ks_format(review->job, "No compute runs beside %s, for %s.",
                                  ks_say_each(review, overview->kernels.categories[KS_COMM].calls,
                                              "collective", "collectives"),
                                  KS_NS(ks_per_step(overview, exposed)));
  }
  return proposal->summary != NULL;
}

const ks_fix ks_overlap_comm_fix = {
    "Communicate beside compute",
    "no collective or message keeps the GPU from computing",
    "exposed_comm, idle_mpi",
    {.columns = "file, device, span_ns, comm_ns, exposed_comm_ns",
     .table = "gpu_usage",
     .timeline = true},
    {[KS_PYTORCH] =
         "Let DistributedDataParallel bucket the gradients, or pass async_op=True and wait later.",
     [KS_JAX] = "Set XLA_FLAGS=--xla_gpu_enable_latency_hiding_scheduler=true.",
     [KS_TENSORFLOW] =
         "Reduce gradients in packs as they are ready: CommunicationOptions(bytes_per_pack=...).",
     [KS_CUDA] =
         "Pool small collectives, and launch them on a stream of their own, ordered by events."},
    find,
    edit,
};
