// Time in which a GPU has nothing to do: between tiny kernels, and otherwise by its cause.
//
// Sums over the files are parts of the overview's span, so they do not overflow.
#include "findings/sampled/host_code.h"

static const struct {
  const char *kind, *phrase, *advice;
  bool sample;  // the next step is to record CPU samples
} causes[KS_CAUSE_COUNT] = {
    [KS_CAUSE_SYNC] = {"idle_sync", "while the CPU waits in synchronizing calls",
                       "Each wait drains the queue, and the GPU then waits for the next launch. "
                       "Remove waits from the loop, or order streams and devices with events.",
                       false},
    [KS_CAUSE_COPY] = {"idle_copy", "while the CPU is in copy calls",
                       "A synchronous or pageable copy blocks the thread that launches: use "
                       "asynchronous copies of pinned memory, and read results back less often.",
                       false},
    [KS_CAUSE_ALLOC] = {"idle_alloc", "while the CPU allocates or frees memory",
                        "Allocate once and reuse, or use a pool ({api}MallocAsync, a caching "
                        "allocator); {api}Free also waits for the GPU.",
                        false},
    [KS_CAUSE_LAUNCH] = {"idle_launch", "while the CPU is in launch calls",
                         "A launch that takes milliseconds is loading or compiling its kernel: "
                         "warm up first, or load modules eagerly. Many short ones call "
                         "for a {API} graph or for fused kernels.",
                         false},
    [KS_CAUSE_API] =
        {"idle_api", "while the CPU is in other calls of the GPU's runtime",
         "Move set-up (streams, modules, graph instantiation) and device queries out of the "
         "loop; api_stats lists the calls.",
         false},
    [KS_CAUSE_OS] = {"idle_os", "while the launching thread waits in the operating system",
                     "The thread waits for input, a lock or another thread, often a data loader: "
                     "prefetch, add workers, or move the I/O off this thread.",
                     true},
    [KS_CAUSE_MPI] =
        {"idle_mpi", "while the launching thread is in MPI",
         "The rank waits for a message or for a slower rank. Post sends and receives early "
         "(MPI_Isend, MPI_Irecv) and launch the work that does not need them meanwhile; pass "
         "device buffers to a GPU-aware MPI; and see rank_stats for a slow rank.",
         false},
    [KS_CAUSE_PROFILER] = {"idle_profiler",
                           "while the profiler itself holds up the launching thread",
                           "This is the recording's cost and not the program's: leave that stretch "
                           "out, or record fewer kinds of event.",
                           false},
    [KS_CAUSE_LOADING] = {"idle_loading", "while the driver loads or compiles kernels",
                          "Each kernel is loaded at its first launch: warm up before the part that "
                          "you time, or load them all at the start (CUDA_MODULE_LOADING=EAGER).",
                          false},
    [KS_CAUSE_MIGRATION] = {"idle_migration", "before managed memory moves on demand",
                            "The CPU and the GPU take turns at the same managed pages, and each "
                            "fault stalls one of them: prefetch with {api}MemPrefetchAsync, keep "
                            "the data on one side, or copy it explicitly.",
                            false},
    [KS_CAUSE_HOST] = {"idle_host", "while the CPU runs the program's own code",
                       "The CPU does not keep up: find the code with more ranges or a CPU "
                       "profiler, then speed it up or let it run while the GPU works.",
                       true},
    [KS_CAUSE_QUEUED] = {"idle_queued", "although the next operation was already queued",
                         "Short gaps are the GPU's cost for each launch, which {API} graphs and "
                         "fused kernels lower. In long ones the work waits for an event, another "
                         "device, or another process that shares the GPU.",
                         false},
    [KS_CAUSE_UNKNOWN] = {"idle_unknown", "before operations whose launch calls were not recorded",
                          "Record again with the {API} calls traced, and the cause will show.",
                          true},
};

static ks_fix_name fix_of(ks_cause cause) {
  switch (cause) {
    case KS_CAUSE_SYNC:
    case KS_CAUSE_COPY:
      return KS_NO_SYNC;
    case KS_CAUSE_ALLOC:
      return KS_REUSE_MEMORY;
    case KS_CAUSE_MPI:
      return KS_OVERLAP_COMM;
    case KS_CAUSE_MIGRATION:
      return KS_PREFETCH_MANAGED;
    case KS_CAUSE_API:
    case KS_CAUSE_HOST:
      return KS_FASTER_HOST_CODE;
    default:
      return KS_MEASURE;
  }
}

static ks_evidence gaps_of(ks_review *review, const char *condition) {
  return (ks_evidence){.columns = review->overview->varying & KS_FILE
                                      ? "file, device, start_ns, duration_ns, cause, host_call, "
                                        "nvtx, next_label"
                                      : "device, start_ns, duration_ns, cause, host_call, nvtx, "
                                        "next_label",
                       .table = "gpu_gaps",
                       .timeline = true,
                       .condition = condition};
}

// Sets `explained` to the gaps that the finding accounts for, if there is one.
static bool find_launch_bound(ks_review *review, ks_waits *explained) {
  const ks_overview *overview = review->overview;
  ks_waits all = {0};
  ks_group_key place = {.pid = KS_NULL};
  int64_t idle = 0;
  for (size_t i = 0; i < ks_overview_files(overview)->count; i++) {
    const ks_waits *waits = &overview->files[i].waits;
    all.launches += waits->launches;
    all.work += waits->work;
    for (size_t cause = 0; cause < KS_CAUSE_COUNT; cause++) {
      all.idle[cause] += waits->idle[cause];
      all.gaps[cause] += waits->gaps[cause];
      idle += waits->idle[cause];
    }
    if (waits->worst.idle <= all.worst.idle) continue;
    all.worst = waits->worst;
    place.file = (int64_t)i;
    place.device = waits->worst_device;
  }
  if (!all.launches || !ks_matters_to_span(review, (double)idle)) return true;
  *explained = all;
  review->launch_bound_told = true;

  ks_finding finding = {
      .kind = "launch_bound",
      .fix = ks_is_mostly_replayed(overview) ? KS_FUSE : KS_GRAPHS,
      .whose.causes = 1 << KS_CAUSE_HOST | 1 << KS_CAUSE_LAUNCH | 1 << KS_CAUSE_API};
  finding.summary = ks_format(
      review->job, "%s for %s, between tiny kernels: %s, with %s of work each, after a wait of %s.",
      ks_say_gpus(review, "is idle", "are idle"), ks_say_loss(review, (double)idle),
      ks_say_each(review, all.launches, "launch", "launches"),
      KS_NS((double)all.work / (double)all.launches), KS_NS((double)idle / (double)all.launches));
  finding.advice =
      ks_is_mostly_replayed(overview)
          ? "These kernels are replayed from a graph already, and still cost more to start than to "
            "run: fuse them, or give each more work."
          : "Launching costs more than these kernels do: capture them in a {API} graph, fuse "
            "them, or give each more work.";
  ks_evidence evidence = gaps_of(review, NULL);
  evidence.place = &place;
  evidence.from = all.worst.time.start;
  evidence.to = all.worst.time.end;
  evidence.ending = "LIMIT 50";
  finding.evidence_sql = ks_evidence_sql(overview, evidence);
  return ks_review_add(review, (double)idle, finding);
}

typedef struct {
  int64_t total, early, in_slow_steps, gaps;
  const ks_long_gap *longest;
  ks_group_key place;  // of the longest
} idle_sum;

static idle_sum sum_cause(const ks_overview *overview, ks_cause cause) {
  idle_sum sum = {.longest = &overview->files[0].waits.by_cause[cause].longest,
                  .place.pid = KS_NULL};
  for (size_t i = 0; i < ks_overview_files(overview)->count; i++) {
    const ks_cause_sum *file = &overview->files[i].waits.by_cause[cause];
    sum.total += file->total;
    sum.early += file->early;
    sum.gaps += file->gaps;
    sum.in_slow_steps += file->in_slow_steps;
    if (file->longest.length > sum.longest->length)
      sum.longest = &file->longest, sum.place.file = (int64_t)i;
  }
  sum.place.device = sum.longest->device;
  return sum;
}

static const char *summarise(ks_review *review, ks_cause cause, const idle_sum *sum) {
  const ks_long_gap *gap = sum->longest;
  ks_text text = {.job = review->job};
  ks_text_printf(&text, "%s for %s, %s: ", ks_say_gpus(review, "is idle", "are idle"),
                 ks_say_loss(review, (double)sum->total), causes[cause].phrase);
  if (sum->gaps == 1) ks_text_printf(&text, "one gap");
  if (sum->gaps > 1)
    ks_text_printf(&text, "%s, the longest %s", ks_say_each(review, sum->gaps, "gap", "gaps"),
                   KS_NS(gap->length));
  ks_text_printf(&text, " at %s%s", KS_NS(gap->start), ks_say_place(review, &sum->place));
  if (gap->host_call) ks_text_printf(&text, ", in %s", gap->host_call);
  const char *step = review->overview->loop.family;
  if (gap->range && !(step && strcmp(gap->range, step) == 0))
    ks_text_printf(&text, ", in the range '%s'", gap->range);
  ks_text_printf(&text, ".");
  return ks_text_finish(&text);
}

static bool add_cause(ks_review *review, ks_cause cause, const idle_sum *sum) {
  ks_finding finding = {.kind = causes[cause].kind,
                        .summary = summarise(review, cause, sum),
                        .advice = causes[cause].advice,
                        .next_command = causes[cause].sample
                                            ? ks_overview_help(review->overview)->sampling_command
                                            : NULL};
  finding.fix = fix_of(cause);
  finding.whose.causes = 1U << cause;
  const char *call = sum->longest->host_call;
  if (cause == KS_CAUSE_LAUNCH && call && ks_call_kind_of(KS_CALL_RECORDS, call).replays)
    finding.advice = "Replaying a graph takes time for each of its nodes, and more when they are "
                     "traced: launch it while the GPU still has work, or fuse its kernels.";
  // A gap or two on each GPU is no matter of keeping up.
  bool pause =
      cause == KS_CAUSE_HOST &&
      2 * (double)sum->longest->length * (double)review->overview->devices > (double)sum->total;
  if (pause)
    finding.advice = "This is one pause, and not a slow loop: see what the program does then "
                     "(set-up, I/O, a sleep), or leave it out with from_time and to_time.";
  if (causes[cause].sample) ks_note_cpu_samples(review, cause, pause, &finding);
  if ((cause == KS_CAUSE_OS || cause == KS_CAUSE_HOST) && ks_rests(review->overview)) {
    finding.next_command = NULL;
    finding.advice = "The program sleeps or waits for requests there, so quicker code gains it no "
                     "steps. Drop the sleep if nothing needs that pace, or record under full load.";
  }
  ks_note_start_up(review, (double)sum->early, (double)sum->total, &finding);
  ks_evidence evidence =
      gaps_of(review, ks_evidence_equals(review->job, "cause", ks_cause_name(cause)));
  evidence.ending = "ORDER BY duration_ns DESC LIMIT 10";
  if (!sum->longest->leads)
    evidence = (ks_evidence){
        .columns = "*", .table = "gpu_idle", .timeline = true, .condition = evidence.condition};
  finding.evidence_sql = ks_evidence_sql(review->overview, evidence);
  return ks_review_add(review, (double)sum->total, finding);
}

bool ks_find_idle_time(ks_review *review) {
  const ks_overview *overview = review->overview;
  ks_waits explained = {0};
  if (overview->has_device_clash) return true;
  KS_TRY(find_launch_bound(review, &explained));
  for (ks_cause cause = 0; cause < KS_CAUSE_COUNT; cause++) {
    if (cause == KS_CAUSE_UNKNOWN && (overview->has_lost_rows || overview->has_clock_offset))
      continue;
    idle_sum sum = sum_cause(overview, cause);
    sum.total -= explained.idle[cause];
    sum.gaps -= explained.gaps[cause];
    if (ks_matters_to_span(review,
                           (double)(sum.total - (review->slow_steps_told ? sum.in_slow_steps : 0))))
      KS_TRY(add_cause(review, cause, &sum));
  }
  return true;
}
