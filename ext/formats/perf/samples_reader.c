#include "formats/perf/samples_reader.h"

enum { LISTED_COMMANDS = 100 };

bool ks_perf_find_event(ks_perf_tally *tally, ks_slice name, size_t *event) {
  KS_TRY(ks_strings_add(&tally->event_names, name.bytes, name.size, event));
  if (*event < tally->samples->events.count) return true;
  ks_sampled_event added = {.name = name.size ? ks_strings_at(&tally->event_names, *event) : NULL};
  return KS_PUSH(tally->job, &tally->samples->events, added);
}

ks_hotspot *ks_perf_find_spot(ks_perf_tally *tally, size_t event, ks_slice symbol,
                              ks_slice module) {
  size_t number;
  bool found = ks_hotspots_find(tally->samples, event, symbol, module, &number) &&
               (number < KS_PERF_MAX_SYMBOLS ||
                ks_lines_fail(&tally->lines, "more than the limit of %d distinct symbols",
                              KS_PERF_MAX_SYMBOLS));
  return found ? &tally->samples->spots.items[number] : NULL;
}

bool ks_perf_keeps_command(ks_perf_tally *tally, ks_slice command, bool *keeps) {
  *keeps = !tally->command || ks_slice_is(command, tally->command);
  size_t number;
  return *keeps || !command.size || tally->commands.all.count == LISTED_COMMANDS ||
         ks_strings_add(&tally->commands, command.bytes, command.size, &number);
}

bool ks_perf_count_stack(ks_perf_tally *tally, const ks_stack *stack) {
  ks_sampled_event *event = &tally->samples->events.items[stack->event];
  event->has_samples = true;
  return !__builtin_add_overflow(event->weight, stack->weight, &event->weight) ||
         ks_lines_fail(&tally->lines, "%s", "the counts add up to more than 64 bits hold");
}
