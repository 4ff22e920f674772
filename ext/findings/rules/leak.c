// GPU memory that grows with every step and is never given back.
#include "findings/code.h"

// "; most of it is allocated by aten::mm in the range 'forward'"
static const char *say_site(const ks_review *review, const ks_leak *leak) {
  ks_text text = {.job = review->job};
  // The range of the whole step says nothing.
  const char *step = review->overview->loop.family,
             *range = step && leak->range && strcmp(step, leak->range) == 0 ? NULL : leak->range;
  if (leak->op || leak->code || range) ks_text_printf(&text, "; most of it is allocated");
  if (leak->op) ks_text_printf(&text, " by %s", leak->op);
  if (leak->code) ks_text_printf(&text, " %s", ks_say_code(review->overview, leak->code));
  if (range) ks_text_printf(&text, "%s in the range '%s'", leak->code ? "," : "", range);
  return text.bytes ? text.bytes : "";
}

bool ks_find_memory_leak(ks_review *review) {
  const ks_memory_uses *uses = &review->overview->extras.memory;
  const ks_memory_use *worst = NULL;
  int64_t leaking = 0;
  for (size_t i = 0; i < uses->count; i++) {
    const ks_memory_use *use = &uses->items[i];
    if (!use->leak.steps) continue;
    leaking++;
    if (!worst || use->growth > worst->growth) worst = use;
  }
  if (!worst) return true;
  ks_group_key place = {.file = (int64_t)worst->file, .pid = worst->pid, .device = worst->device};
  ks_text summary = {.job = review->job};
  ks_text_printf(&summary,
                 "GPU memory in use%s grows by %s a step and is not released: from %s to %s in %zu "
                 "steps%s.",
                 ks_say_place(review, &place), KS_BYTES(worst->growth), KS_BYTES(worst->leak.from),
                 KS_BYTES(worst->leak.to), worst->leak.steps, say_site(review, &worst->leak));
  if (leaking > 1)
    ks_text_printf(&summary, " It also grows on %s.",
                   ks_say_count(review->job, leaking - 1, "other rank", "other ranks"));
  ks_finding finding = {.kind = "memory_leak",
                        .summary = ks_text_finish(&summary),
                        .fix = KS_REUSE_MEMORY,
                        .leads = true};
  finding.advice = ks_format(
      review->job,
      "Unless the program means to keep it, a long run will be out of memory. Look for a list or a "
      "cache that each step adds to, %s.",
      review->language <= KS_PYTORCH
          ? "and keep .item() or a copy on the CPU in place of the tensor"
          : "or a missing free");
  finding.evidence_sql = ks_evidence_sql(
      review->overview,
      (ks_evidence){.columns = "step_number, peak_bytes, end_bytes, growth_per_step_bytes",
                    .table = "gpu_memory",
                    .timeline = true,
                    .place = &place,
                    .condition = "split_by = 'step'"});
  return ks_review_add(review, 0, finding);
}
