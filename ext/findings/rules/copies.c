// Copies that take time from compute.
#include "findings/rule.h"

// Below this size, a copy's fixed cost outweighs its speed.
enum { SMALL_COPY_BYTES = 65536, PAGEABLE_PCT = 2 };

static double early_time(const ks_overview *overview, bool pageable) {
  double sum = 0;
  for (size_t i = 0; i < ks_overview_files(overview)->count; i++)
    sum += (double)overview->files[i].waits.early_copies[pageable];
  return sum;
}

// Sets `reported` to their time if they make a finding.
static bool find_pageable(ks_review *review, int64_t *reported) {
  const ks_overview *overview = review->overview;
  ks_job *job = review->job;
  int64_t total = 0, calls = 0, bytes = 0;
  bool sized = true;
  for (size_t i = 0; i < overview->copies.all.count; i++) {
    const ks_group *row = &overview->copies.all.items[i];
    if (!ks_is_pageable(&overview->copies, row)) continue;
    KS_TRY(ks_add(job, &total, row->durations.total) && ks_add(job, &bytes, row->sums->bytes));
    calls += (int64_t)ks_sample_count(&row->durations);
    sized &= !row->sums->unsized;
  }
  if (!calls || !(ks_percent(total, overview->usage.span) >= PAGEABLE_PCT)) return true;
  *reported = total;

  ks_finding finding = {
      .kind = "pageable_copies", .fix = KS_PIN_MEMORY, .whose.work = 1 << KS_COPY};
  finding.summary = ks_format(
      job, "Pageable memory is copied for %s, in %s%s%s%s.", ks_say_loss(review, (double)total),
      ks_say_each(review, calls, "copy", "copies"), sized ? ", at " : "",
      sized ? ks_format_real((double)bytes / (double)total, bytes / 10 < total ? 2 : 1).text : "",
      sized ? " GB/s" : "");
  finding.advice = sized && bytes / calls < SMALL_COPY_BYTES
                       ? "These copies are small, so their number is the cost: gather them into "
                         "one pinned buffer, or keep the values on the GPU."
                       : "Use pinned memory: it copies faster, and can overlap kernels.";
  finding.evidence_sql = ks_evidence_sql(
      overview,
      (ks_evidence){
          .columns = "operation, source_kind, destination_kind, calls, bytes, total_ns, gb_per_s",
          .table = "memcpy_stats",
          .timeline = true,
          .condition = "'Pageable' IN (source_kind, destination_kind)"});
  ks_note_start_up(review, early_time(overview, true), (double)total, &finding);
  return ks_review_add(review, (double)total, finding);
}

static const char *advise_exposed(const char *direction) {
  if (strcmp(direction, "Memset") == 0)
    return "Clear less memory, clear it in the kernel that first writes it, or clear it on another "
           "stream.";
  if (strstr(direction, "Unified"))
    return "Managed memory is migrating on demand: prefetch it with {api}MemPrefetchAsync.";
  if (strcmp(direction, "Device-to-Device") == 0)
    return "Copies within a GPU are seldom needed: work in place, swap buffers, or let the next "
           "kernel read the original.";
  return "Copy on a stream of its own, a batch ahead of the kernels that need the data, or keep "
         "the "
         "data on the GPU.";
}

bool ks_find_costly_copies(ks_review *review) {
  const ks_overview *overview = review->overview;
  int64_t pageable = 0, exposed = overview->usage.exposed_copy;
  KS_TRY(find_pageable(review, &pageable));
  // Pageable copies cannot be hidden until they are pinned.
  const ks_group *biggest = NULL;
  for (size_t i = 0; i < overview->copies.all.count && !biggest; i++) {
    if (!ks_is_pageable(&overview->copies, &overview->copies.all.items[i]))
      biggest = &overview->copies.all.items[i];
  }
  if (!biggest || overview->doubts_exposure ||
      !ks_matters_to_span(review, (double)(exposed - pageable)))
    return true;

  ks_finding finding = {.kind = "exposed_copies",
                        .whose.work = 1 << KS_COPY,
                        .advice = advise_exposed(ks_group_name(&overview->copies, biggest))};
  const char *direction = ks_group_name(&overview->copies, biggest);
  finding.fix = strstr(direction, "Unified") ? KS_PREFETCH_MANAGED
                : strstr(direction, "Host")  ? KS_OVERLAP_COPIES
                                             : KS_NO_FIX;
  finding.summary = ks_format(
      review->job, "Copies run for %s, with no kernel beside them; %s %s, with %s in %s.",
      ks_say_loss(review, (double)exposed),
      pageable ? "pageable ones aside, the biggest kind is" : "the biggest kind is",
      ks_group_name(&overview->copies, biggest),
      ks_say_cost(review, (double)biggest->durations.total),
      ks_say_each(review, (int64_t)ks_sample_count(&biggest->durations), "call", "calls"));
  finding.evidence_sql = ks_evidence_sql(
      overview, (ks_evidence){.columns = "file, device, span_ns, copy_ns, exposed_copy_ns",
                              .table = "gpu_usage",
                              .timeline = true});
  ks_note_start_up(review, early_time(overview, false) + early_time(overview, true),
                   (double)exposed, &finding);
  return ks_review_add(review, (double)exposed, finding);
}
