#include "analysis/compare/step_mix.h"

#include <string.h>

bool ks_take_empty_share(ks_job *job) {
  char message[KS_MESSAGE_SIZE];
  return job->root->status == KS_FAILED && strstr(job->root->message, KS_NO_ROWS) &&
         ks_job_take_error(job, message);
}

// Whether a side's totals are of its counted steps and of nothing else.
static bool has_only_counted_steps(const ks_overview *side) {
  const ks_step_choice *choice = &side->views.selection.steps;
  const ks_loop *loop = &side->loop;
  return side->turns && (choice->which != KS_NUMBERED_STEPS ||
                         KS_MIN(choice->last, (int64_t)loop->all.count) - choice->first + 1 ==
                             (int64_t)ks_sample_count(&loop->durations));
}

static bool is_mixed_alike(const ks_step_pairing *pairing) {
  size_t all[KS_SIDES], common = 0;
  for (int side = KS_BEFORE; side < KS_SIDES; side++)
    all[side] = ks_sample_count(&pairing->loops[side]->durations);
  for (const ks_common_kind *kind = pairing->kinds.items; kind < KS_END(&pairing->kinds); kind++) {
    KS_TRY(kind->counts[KS_BEFORE] * all[KS_AFTER] == kind->counts[KS_AFTER] * all[KS_BEFORE]);
    common += kind->counts[KS_BEFORE];
  }
  return common == all[KS_BEFORE];
}

static bool list_steps(const ks_step_pairing *pairing, const ks_common_kind *kind, int side,
                       ks_step_choice *choice) {
  const ks_loop *loop = pairing->loops[side];
  bool *listed = ks_alloc(pairing->job, loop->last + 1, sizeof *listed);
  KS_TRY(listed);
  for (size_t n = loop->first; n <= loop->last; n++)
    listed[n] = ks_is_compared(&loop->all.items[n - 1], kind, side);
  *choice = (ks_step_choice){.which = KS_NUMBERED_STEPS,
                             .first = (int64_t)loop->first,
                             .last = (int64_t)loop->last,
                             .listed = listed,
                             .by = choice->by,
                             .stage = choice->stage};
  return true;
}

// Its weights make a mean step of the kind.
static bool load_share(ks_step_share *share, const ks_step_pairing *pairing,
                       const ks_common_kind *kind, const ks_overview *unloaded) {
  ks_overview *sides = ks_alloc(pairing->job, KS_SIDES, sizeof *sides);
  KS_TRY(share->sides = sides);
  for (int side = KS_BEFORE; side < KS_SIDES; side++) {
    ks_overview *own = &sides[side];
    share->steps[side] = unloaded[side].views.selection.steps;
    KS_TRY(list_steps(pairing, kind, side, &share->steps[side]));
    *own = unloaded[side];
    own->calls = own->complete = true;
    ks_select_share(&own->views.selection, share, side);
    if (!ks_overview_load(own)) {
      KS_TRY(ks_take_empty_share(pairing->job));
      memset(own, 0, sizeof *own);
    }
    share->weights[side] = own->turns ? 1 / (double)own->turns : 0;
  }
  return true;
}

bool ks_mix_steps(ks_step_mix *mix, const ks_step_pairing *pairing, const ks_overview *sides,
                  const ks_overview *unloaded, const double turns[KS_SIDES]) {
  if (has_only_counted_steps(&sides[KS_BEFORE]) && has_only_counted_steps(&sides[KS_AFTER]) &&
      is_mixed_alike(pairing))
    return KS_PUSH(pairing->job, mix, ks_as_recorded(sides));
  bool has_work = false;
  for (const ks_common_kind *kind = pairing->kinds.items; kind < KS_END(&pairing->kinds); kind++) {
    ks_step_share share;
    KS_TRY(load_share(&share, pairing, kind, unloaded));
    for (int side = KS_BEFORE; side < KS_SIDES; side++) {
      share.weights[side] *= ks_weight_of_kind(pairing, kind) * turns[side];
      has_work |= share.sides[side].turns > 0;
    }
    KS_TRY(KS_PUSH(pairing->job, mix, share));
  }
  if (has_work) return true;
  // A range outside the steps, as for loading the model, is spread over them.
  mix->count = 0;
  return KS_PUSH(pairing->job, mix, ks_as_recorded(sides));
}
