#include "findings/plan/fix.h"

#include "analysis/path/cover.h"

bool ks_touch_kernel(ks_proposal *proposal, const ks_kernel_view *kernel, double time) {
  const ks_kernel_views *kernels = &proposal->review->overview->kernels;
  KS_TRY(proposal->kernel_times ||
         (proposal->kernel_times =
              ks_alloc(proposal->review->job, kernels->all.count, sizeof(double))));
  proposal->kernel_times[kernel - kernels->all.items] += time;
  proposal->stake += time;
  return true;
}

bool ks_touches_kernel(const ks_proposal *proposal, const ks_kernel_view *kernel) {
  return proposal->kernel_times &&
         2 * proposal->kernel_times[kernel - proposal->review->overview->kernels.all.items] >
             (double)kernel->total;
}

const ks_kernel_view *ks_most_touched(const ks_proposal *proposal, size_t *count) {
  const ks_kernel_views *kernels = &proposal->review->overview->kernels;
  const double *times = proposal->kernel_times;
  size_t most = 0;
  *count = 0;
  for (size_t i = 0; times && i < kernels->all.count; i++) {
    *count += times[i] > 0;
    if (times[i] > times[most]) most = i;
  }
  return *count ? &kernels->all.items[most] : NULL;
}

static bool touch_step(ks_proposal *proposal, size_t step, double time) {
  size_t count = proposal->review->overview->loop.all.count;
  KS_TRY(proposal->step_times ||
         (proposal->step_times = ks_alloc(proposal->review->job, count + 1, sizeof(double))));
  proposal->step_times[step <= count ? step : 0] += time;
  return true;
}

bool ks_touch_copy(ks_proposal *proposal, const ks_weighed_node *copy) {
  const ks_survey *survey = proposal->survey;
  const ks_node *node = ks_node_of(survey, copy);
  return touch_step(proposal, ks_step_of(ks_view_of(survey->graph, node)->model, node->source),
                    ks_weighed_time(survey, copy));
}

// It counts in the step that waited.
bool ks_touch_pause(ks_proposal *proposal, const ks_pause *pause, double time) {
  const ks_graph *graph = proposal->survey->graph;
  const ks_node *node = ks_node_at(graph, pause->node);
  size_t step = 0;
  (void)ks_steps_keep(ks_view_of(graph, node), ks_node_pid(graph, node), pause->time.end, &step);
  return touch_step(proposal, step, pause->weight * time);
}

const char *ks_say_uneven_cost(const ks_proposal *proposal, double total) {
  // At most a quarter of the steps can have so many times the mean.
  enum { MANY_MEANS = 4, MOST_PCT = 60, ALL_PCT = 99 };
  const ks_review *review = proposal->review;
  const ks_loop *loop = &review->overview->loop;
  const char *cost = ks_say_cost(review, total);
  const double *times = proposal->step_times;
  if (!times || !review->overview->turns) return cost;
  size_t count = ks_sample_count(&loop->durations), last = 0;
  double all = 0, held = 0, holders = 0;
  for (size_t step = 0; step <= loop->all.count; step++) all += times[step];
  for (size_t step = 1; step <= loop->all.count; step++) {
    double weight = ks_step_weight(proposal->survey->graph, step);
    if (weight > 0 && times[step] / weight * (double)count > MANY_MEANS * all)
      held += times[step], holders += weight, last = step;
  }
  if (!last || 100 * held < MOST_PCT * all) return cost;
  ks_text text = {.job = review->job};
  ks_text_printf(&text, "%s (%s in ", cost,
                 100 * held >= ALL_PCT * all ? "all" : KS_PERCENT(held, all));
  if (llround(holders) > 1)
    ks_text_printf(&text, "%lld of %zu steps)", llround(holders), count);
  else
    ks_text_printf(&text, "step %zu)", last);
  const char *said = ks_text_finish(&text);
  return said ? said : "";
}

double *ks_unit_factors(const ks_graph *graph) {
  double *factors = ks_resize(graph->job, NULL, graph->keys.count, sizeof *factors);
  for (size_t i = 0; factors && i < graph->keys.count; i++) factors[i] = 1;
  return factors;
}

bool ks_scale_dispatch(ks_change *change, const ks_proposal *proposal, double factor) {
  const ks_survey *survey = proposal->survey;
  ks_choice pauses = ks_nothing;
  for (const ks_pause *own = survey->pauses.items; own < KS_END(&survey->pauses); own++)
    KS_TRY(ks_length(own->time) <= ks_longest_dispatch(proposal) ||
           ks_choose_node(&pauses, survey->graph, own->node));
  return ks_scale_host(change, ks_everything, KS_BETWEEN_CALLS, NULL, factor) &&
         ks_scale_host(change, pauses, KS_BETWEEN_CALLS, NULL, 1 / factor);
}
