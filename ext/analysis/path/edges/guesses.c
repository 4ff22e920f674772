// Edges that were not recorded, from the order of the calls and from what ended just in time.
#include "analysis/path/edges/builder.h"

enum { LOOK_BACK = 4 };

// How many of a stream's placed operations start by then.
static uint32_t count_started(const ks_builder *builder, const ks_stream_state *stream,
                              int64_t time) {
  uint32_t low = stream->placed, high = low;
  for (uint32_t step = 1; low && builder->operations[stream->operations[low - 1]].start > time;
       step += step) {
    high = low - 1;
    low -= KS_MIN(step, low);
  }
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (builder->operations[stream->operations[middle]].start <= time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

uint32_t ks_guess_blocker(const ks_builder *builder, const ks_process_state *process, int64_t after,
                          int64_t time, uint32_t call) {
  uint32_t found = KS_NO_INDEX;
  for (size_t i = 0; i < process->recent_count; i++) {
    const ks_stream_state *stream = &builder->streams.items[process->recent[i]];
    if (stream->reach <= after) continue;
    uint32_t end = count_started(builder, stream, time);
    for (uint32_t at = end - KS_MIN(end, LOOK_BACK); at < end; at++) {
      const ks_operation *operation = &builder->operations[stream->operations[at]];
      if (operation->end <= after || operation->end > time) continue;
      if (call != KS_NO_INDEX && operation->call != call) continue;
      after = operation->end;
      found = builder->node_of[stream->operations[at]];
    }
  }
  return found;
}

uint32_t ks_guess_occupant(const ks_builder *builder, const ks_stream_state *waiter, int64_t time,
                           int64_t since, bool leading) {
  const ks_process_state *process = &builder->processes.items[waiter->process];
  uint32_t found = KS_NO_INDEX;
  for (size_t i = 0; i < process->recent_count; i++) {
    const ks_stream_state *stream = &builder->streams.items[process->recent[i]];
    if (stream == waiter || stream->device != waiter->device || stream->reach <= time) continue;
    // A helper's kernels would be in the way of something else, wherever they ran.
    if (leading &&
        (stream->last_thread == KS_NO_INDEX || builder->threads[stream->last_thread].helper))
      continue;
    uint32_t started = count_started(builder, stream, time - since);
    if (!started) continue;
    uint32_t number = stream->operations[started - 1];
    const ks_operation *kernel = &builder->operations[number];
    if (kernel->end > time && builder->types[kernel->type].work == KS_COMPUTE &&
        (found == KS_NO_INDEX || kernel->end < ks_end_of(builder, found)))
      found = builder->node_of[number];
  }
  return found;
}

void ks_guess_record(ks_builder *builder, const ks_thread_state *thread) {
  if (thread->last_stream == KS_NO_INDEX) return;
  ks_process_state *process = &builder->processes.items[thread->process];
  ks_guessed_event event = {thread->last_stream, builder->streams.items[thread->last_stream].tail};
  if (process->event_count &&
      process->events[(process->event_count - 1) % KS_REMEMBERED].node == event.node)
    return;
  process->events[process->event_count++ % KS_REMEMBERED] = event;
}

uint32_t ks_guess_event(const ks_builder *builder, const ks_process_state *process, size_t *count,
                        const ks_stream_state *waiter, int64_t time) {
  while (*count && *count + KS_REMEMBERED > process->event_count) {
    ks_guessed_event event = process->events[--*count % KS_REMEMBERED];
    if (&builder->streams.items[event.stream] != waiter &&
        ks_end_of(builder, event.node) - KS_JITTER_NS <= time)
      return event.node;
  }
  return KS_NO_INDEX;
}
