#include "trace/chrome/halves.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/sort.h"

// The values of a note on a half. Its mark tells it from a dialect's notes.
enum { MARK, THREAD, NAME, BEGINS };
#define HALF_MARK (KS_NULL + 1)

typedef struct {
  int64_t thread, time, name;
  bool begins;
} half;

// A pid or a tid may be text.
static half read_half(ks_event *event) {
  ks_event_read(event, KS_EVENT_KEYS);
  int64_t process = ks_hash_text(0, ks_event_get(event, KS_EVENT_PID));
  return (half){ks_hash_text(process, ks_event_get(event, KS_EVENT_TID)),
                ks_json_scaled(ks_event_get(event, KS_TS), 3),
                ks_hash_text(0, ks_event_get(event, KS_EVENT_NAME)),
                ks_slice_is(ks_event_get(event, KS_PH), "B")};
}

bool ks_take_half(ks_chrome_part *part, ks_event *event) {
  const ks_chrome_halves *halves = part->dialect->halves;
  half own = read_half(event);
  if (!halves) {
    ks_record record;
    ks_record_clear(&record, KS_NOTES);
    memcpy(record.note.values, (int64_t[]){HALF_MARK, own.thread, own.name, own.begins},
           sizeof(int64_t[BEGINS + 1]));
    part->tally.signs |= KS_HAS_HALVES;
    record.note.start = record.note.end = own.time;
    return !ks_event_is_sound(event) || ks_records_add(&part->records, KS_NOTES, &record);
  }
  if (!own.begins) return true;
  // One that never ends has no duration, and so is counted as impossible.
  char duration[sizeof "9223372036854775807e-3"] = "";
  size_t number;
  if (ks_keys_find(&halves->beginnings, (int64_t[]){own.thread, own.time, own.name}, &number))
    (void)snprintf(duration, sizeof duration, "%" PRId64 "e-3", halves->durations.items[number]);
  ks_event_set(event, KS_PH, ks_slice_of("X"));
  ks_event_set(event, KS_DUR, ks_slice_of(duration));
  return part->dialect->take_event(part, event);
}

static int compare_halves(const void *left, const void *right, void *context) {
  (void)context;
  const half *a = left, *b = right;
  return a->thread != b->thread ? KS_COMPARE(a->thread, b->thread) : KS_COMPARE(a->time, b->time);
}

bool ks_pair_halves(ks_chrome_halves *halves, ks_job *job, const ks_records *records) {
  *halves = (ks_chrome_halves){.beginnings = {.job = job, .width = 3}};
  KS_VECTOR(half) all = {0}, open = {0};
  for (size_t i = 0; i < ks_records_count(records, KS_NOTES); i++) {
    ks_note note;
    ks_records_get(records, KS_NOTES, i, 1, &note);
    half own = {note.values[THREAD], note.start, note.values[NAME], note.values[BEGINS]};
    if (note.values[MARK] == HALF_MARK && own.time > -KS_TIME_LIMIT && own.time < KS_TIME_LIMIT)
      KS_TRY(KS_PUSH(job, &all, own) && ks_poll_step(job, i));
  }
  KS_TRY(ks_sort(job, all.items, all.count, sizeof *all.items, compare_halves, NULL));
  for (const half *next = all.items; next < KS_END(&all); next++) {
    if (open.count && open.items[0].thread != next->thread) open.count = 0;
    if (next->begins) KS_TRY(KS_PUSH(job, &open, *next));
    if (next->begins || !open.count) continue;
    const half *first = &open.items[--open.count];
    size_t number;
    KS_TRY(ks_keys_add(&halves->beginnings, (int64_t[]){first->thread, first->time, first->name},
                       &number) &&
           ks_poll_step(job, number));
    if (number == halves->durations.count)
      KS_TRY(KS_PUSH(job, &halves->durations, next->time - first->time));
  }
  return true;
}
