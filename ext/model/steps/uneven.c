// A loop around one whose turns vary in number, as a time step's around a solver's iterations. Its
// own turns have no usual length, so they show by the kernels that come once between two solves.
#include "model/steps/unit.h"

enum { FEWEST_TURNS = 5, FEWEST_KERNELS = 3 };

// A model's pass is a step, whatever comes between the passes.
static bool is_of_model(const ks_launch_order *order, const uint32_t bounds[2]) {
  static const ks_category signs[] = {KS_CONV, KS_ATTENTION, KS_SOFTMAX, KS_OPTIMIZER, KS_GRAPH};
  for (size_t i = 0; i < KS_COUNT(signs); i++) {
    if (ks_launches_any(order, bounds, signs[i])) return true;
  }
  return false;
}

// The host must hear from the GPU to know when to stop.
static bool reads_back(const ks_launch_order *order, const uint32_t bounds[2]) {
  size_t end = KS_COUNT_BEFORE(&order->interludes, order->issues.items[bounds[1]].time);
  for (size_t i = KS_COUNT_BEFORE(&order->interludes, order->issues.items[bounds[0]].time); i < end;
       i++) {
    if (order->interludes.items[i].kind != KS_INPUT) return true;
  }
  return false;
}

// Sets `starts` to a token's launches that have turns of the inner loop after them.
static bool list_starts(const ks_unit_search *search, uint32_t token, const ks_positions *inner,
                        ks_positions *starts) {
  KS_TRY(ks_anchors_list(search, (ks_anchoring){token, 1, 0}, starts));
  size_t kept = 0, next = 0;
  for (size_t i = 0; i < starts->count; i++) {
    while (next < inner->count && inner->items[next] < starts->items[i]) next++;
    if (next < inner->count &&
        (i + 1 == starts->count || inner->items[next] < starts->items[i + 1]))
      starts->items[kept++] = starts->items[i];
  }
  starts->count = kept;
  return true;
}

// The first of the most kernels that are launched equally often, and much less than the inner
// loop's. UINT32_MAX if they are few.
static bool find_opener(const ks_unit_search *search, const ks_unit *inner, size_t inner_turns,
                        uint32_t *opener) {
  const ks_launch_order *order = search->order;
  const ks_partition *by_token = &search->by_token;
  uint32_t *kernels = ks_alloc(search->job, inner_turns / 2 + 1, sizeof *kernels);
  KS_TRY(kernels);
  size_t best = 0;
  for (size_t token = 0; token < order->token_count; token++) {
    size_t count = by_token->bounds[token + 1] - by_token->bounds[token];
    if (count < FEWEST_TURNS || count > inner_turns / 2) continue;
    if (++kernels[count] > kernels[best] || (kernels[count] == kernels[best] && count < best))
      best = count;
  }
  *opener = UINT32_MAX;
  bool enough = kernels[best] >= KS_MAX(FEWEST_KERNELS, inner->length / 4);
  for (size_t i = 0; enough && *opener == UINT32_MAX; i++) {
    uint32_t token = order->issues.items[i].token;
    if (by_token->bounds[token + 1] - by_token->bounds[token] == best) *opener = token;
  }
  ks_free(search->job, kernels);
  return true;
}

// Where the launches stop being those of a turn.
static uint32_t find_end(const ks_unit_search *search, const ks_positions *starts) {
  const ks_launch_order *order = search->order;
  const uint32_t all[] = {starts->items[0], starts->items[starts->count - 1]};
  int32_t *seen = search->bags[0];
  uint32_t end = all[1] + 1, opener = order->issues.items[all[1]].token;
  ks_bag_add(search, seen, all, 1);
  while (end < order->issues.count && seen[order->issues.items[end].token] &&
         order->issues.items[end].token != opener)
    end++;
  ks_bag_clear(search, seen, all);
  return end;
}

bool ks_turns_around(ks_turns *turns, const ks_unit_search *search, const ks_unit *inner) {
  ks_positions anchors = {0}, starts = {0};
  uint32_t opener;
  *turns = (ks_turns){0};
  if (is_of_model(search->order, inner->samples[1]) ||
      !reads_back(search->order, inner->samples[1]))
    return true;
  KS_TRY(ks_anchors_list(search, inner->anchoring, &anchors) &&
         find_opener(search, inner, anchors.count, &opener));
  if (opener == UINT32_MAX) return true;
  KS_TRY(list_starts(search, opener, &anchors, &starts));
  if (starts.count < FEWEST_TURNS || is_of_model(search->order, starts.items + starts.count / 2))
    return true;
  size_t changes = 0;
  for (const uint32_t *at = starts.items; at + 2 < starts.items + starts.count; at++)
    changes += at[1] - at[0] != at[2] - at[1];
  // They must vary, and begin when the inner loop does.
  if (4 * changes < starts.count ||
      starts.items[0] > anchors.items[2 * anchors.count / starts.count])
    return true;
  uint32_t end = find_end(search, &starts);
  KS_TRY(KS_PUSH(search->job, &starts, end));
  turns->starts = starts;
  return true;
}
