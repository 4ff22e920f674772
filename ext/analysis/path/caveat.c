#include "analysis/path/caveat.h"

#include <math.h>

#include "analysis/path/cover.h"
#include "analysis/path/shares.h"
#include "util/units.h"

// Less of the time than this is not worth a word.
static const double least_share = 0.02;

// A host that is the limit lets its GPU run dry. So where one is this busy, and yet the host has
// this much of the path, the host is likelier to be waiting in a way that was not noticed.
static const double busy_throughout = 0.95, doubtful_host_share = 0.25;

bool ks_doubt_path(ks_graph *graph) {
  ks_graph_doubts *doubts = &graph->body.doubts;
  ks_path_shares shares;
  if (doubts->busiest < busy_throughout) return true;
  KS_TRY(ks_path_sum(graph, NULL, false, &shares));
  double host = 0, all = 0;
  for (const ks_path_share *share = shares.items; share < KS_END(&shares); share++) {
    host += share->kind == KS_ON_HOST || share->kind == KS_ON_API ? (double)share->on_path : 0;
    all += (double)share->on_path;
  }
  if (all > 0 && host >= doubtful_host_share * all) doubts->host_share = host / all;
  return true;
}

static size_t count_lost(const ks_graph *graph) {
  size_t lost = 0;
  for (const ks_graph_file *file = graph->files; file < graph->files + graph->file_count; file++) {
    const ks_lost_launches *all = &file->view->model->doubts.lost;
    for (size_t i = 0; i < all->count; i++)
      lost += all->items[i].start >= file->window.start && all->items[i].start <= file->window.end;
  }
  return lost;
}

bool ks_graph_predicts(const ks_graph *graph) {
  return 2 * graph->body.doubts.unlinked < graph->body.doubts.operations &&
         3 * graph->body.doubts.unexplained <= graph->body.doubts.gpu_time &&
         100 * (double)count_lost(graph) <= graph->body.doubts.operations;
}

#define SAY(...) (ks_text_add(text, " ", text->size > 0), ks_text_printf(text, __VA_ARGS__))
#define PERCENT(part, whole) (ks_format_real(100 * (double)(part) / (double)(whole), 0).text)

static void say_recording(ks_text *text, const ks_graph *graph) {
  const ks_graph_doubts *doubts = &graph->body.doubts;
  const ks_recording_help *help = graph->all->kernels.seen.help;
  bool off_clock = false, overlapping = false;
  for (size_t i = 0; i < graph->file_count; i++) {
    off_clock |= graph->files[i].view->model->doubts.off_clock > 0;
    overlapping |= graph->files[i].view->model->doubts.overlapping > 0;
  }
  size_t lost = count_lost(graph), unrecorded = (size_t)llround(doubts->unrecorded_waits),
         guessed = (size_t)llround(doubts->guessed_edges);
  if (off_clock) {
    SAY("The host's clock and the GPU's disagree, so the host is left out: gaps keep their length, "
        "and a gain is only an upper bound.");
  } else if (doubts->unlinked >= least_share * doubts->operations && doubts->unlinked) {
    SAY("%s %% of the operations have no launch call, so what they waited for is inferred from "
        "timing, and a gain may be too high.",
        PERCENT(doubts->unlinked, doubts->operations));
  }
  if (lost)
    SAY("The profiler lost the GPU rows of %zu launch%s, whose time cannot change.", lost,
        lost == 1 ? "" : "es");
  if (unrecorded) {
    SAY("The recording does not say what %zu call%s waited for, so that is inferred from timing; "
        "record it with: %s.",
        unrecorded, unrecorded == 1 ? "" : "s", help->record[KS_WAIT_RECORDS]);
  } else if (guessed) {
    SAY("%zu %s inferred from timing.", guessed,
        guessed == 1 ? "dependency is" : "dependencies are");
  }
  if (overlapping)
    SAY("Kernels overlap within a stream; one that starts early to wait counts only from the end "
        "of the one before.");
}

static void say_time(ks_text *text, const ks_graph *graph) {
  const ks_graph_doubts *doubts = &graph->body.doubts;
  const struct {
    double time;
    const char *what, *effect;
  } kinds[] = {
      {doubts->shared, "Kernels share a GPU",
       "each keeps its duration, whatever then runs beside it"},
      {doubts->unexplained, "Queued operations wait for nothing that was recorded",
       "those delays keep their length"},
      {doubts->in_mpi, "The host is in MPI",
       "those calls keep their length, though they may wait for other ranks"},
      {doubts->in_os, "The host waits for threads that launch nothing",
       "those waits keep their length"},
      {doubts->unseen_waits, "The host polls or is silent until work on the GPU ends",
       "that is taken as a wait"},
  };
  for (size_t i = 0; doubts->gpu_time > 0 && i < KS_COUNT(kinds); i++) {
    if (kinds[i].time >= least_share * doubts->gpu_time)
      SAY("%s for %s %% of the time; %s.", kinds[i].what,
          PERCENT(KS_MIN(kinds[i].time, doubts->gpu_time), doubts->gpu_time), kinds[i].effect);
  }
}

static void say_ranks(ks_text *text, const ks_graph *graph) {
  const ks_graph_doubts *doubts = &graph->body.doubts;
  if (doubts->unpaired == doubts->collectives && doubts->collectives) {
    SAY("Collectives are not paired with other ranks', so their time includes waiting and the "
        "other ranks are taken to change alike; give the same steps of every rank.");
  } else if (doubts->unpaired) {
    SAY("%zu of %zu collectives are paired with other ranks'.",
        doubts->collectives - doubts->unpaired, doubts->collectives);
  }
  size_t alone = ks_count_independent(graph);
  if (alone > 1 && !doubts->collectives)
    SAY("No recorded collective ties the %zu processes together, so each is replayed alone, and a "
        "wait for another counts as its own time.",
        alone);
  if (doubts->laid_side_by_side)
    SAY("The files do not overlap in time, so they are taken to begin together.");
}

static void say_cover(ks_text *text, const ks_graph *graph) {
  const ks_graph_doubts *doubts = &graph->body.doubts;
  if (doubts->host_share)
    SAY("The host has %s %% of the critical path although a GPU is busy for %s %% of the time, so "
        "it may really be waiting for that GPU, and a gain there may be too low.",
        PERCENT(doubts->host_share, 1), PERCENT(doubts->busiest, 1));
  if (graph->files_left_out)
    SAY("To bound the memory, only %zu of the %zu files are replayed: those that spend longest "
        "outside collectives, and those that they wait for.",
        graph->file_count - graph->files_left_out, graph->file_count);
  if (graph->weights) SAY("Gains are from a sample of the steps that has every slow one.");
}

static void say_overhead(ks_text *text, const ks_graph *graph) {
  ks_overhead all = {0};
  for (size_t i = 0; i < graph->file_count; i++) ks_overhead_add(&all, &graph->files[i].overhead);
  const char *share = ks_host_is_inflated(&all) ? ks_say_overhead_share(text->job, &all) : NULL;
  if (share)
    SAY("The profiler slows the host, by %s of the time (profiler_overhead), so without it a "
        "quicker "
        "host gains less, and a quicker GPU may gain more.",
        share);
}

const char *ks_graph_caveat(const ks_graph *graph) {
  ks_text text = {.job = graph->job};
  say_overhead(&text, graph);
  say_cover(&text, graph);
  say_recording(&text, graph);
  say_ranks(&text, graph);
  say_time(&text, graph);
  return text.size ? ks_text_finish(&text) : NULL;
}
