#include "export/events.h"

#include <string.h>

#include "util/utf8.h"

// Above any pid of Linux, so that real ids keep theirs.
enum { FIRST_SPARE_ID = 10000000 };

ks_events ks_events_make(ks_text json, sqlite3 *db) {
  ks_job *job = json.job;
  json.size = 0;
  return (ks_events){.job = job,
                     .json = json,
                     .longest = sqlite3_limit(db, SQLITE_LIMIT_LENGTH, -1),
                     .ids = {.job = job, .width = 2},
                     .next_spare_id = FIRST_SPARE_ID,
                     .name = {.job = job}};
}

bool ks_events_check(ks_events *events) {
  if (events->json.size < (size_t)events->longest) return ks_job_ok(events->job);
  return ks_fail(events->job,
                 "the trace is longer than SQLite's limit of %d bytes for a value; choose less of "
                 "the profile, as with steps = 7 or with from_time and to_time, or set chunked = 1",
                 events->longest);
}

static bool take_id(ks_events *events, int64_t scope, int64_t id) {
  size_t before = events->ids.count, number = before;
  return !ks_keys_add(&events->ids, (int64_t[]){scope, id}, &number) || number == before;
}

int64_t ks_events_claim_next(ks_events *events, int64_t scope, int64_t *next) {
  while (!take_id(events, scope, *next)) ++*next;
  return (*next)++;
}

int64_t ks_events_claim(ks_events *events, int64_t scope, int64_t wanted) {
  // To Perfetto, 0 is the idle task.
  bool valid = wanted >= (scope == KS_DEVICE_IDS ? 0 : 1) && wanted <= INT32_MAX;
  return valid && take_id(events, scope, wanted)
             ? wanted
             : ks_events_claim_next(events, scope, &events->next_spare_id);
}

// printf would take most of the time, so events are put together from these.

static void add_word(ks_events *events, const char *word) {
  ks_text_add(&events->json, word, strlen(word));
}

static bool needs_no_escape(const char *text, size_t size) {
  unsigned char odd = 0;
  for (size_t i = 0; i < size; i++)
    odd |= ((signed char)text[i] < ' ') | (text[i] == '"') | (text[i] == '\\');
  return !odd;
}

void ks_events_add_string(ks_events *events, const char *text) {
  size_t size = text ? strlen(text) : 0;
  if (size && needs_no_escape(text, size)) {
    KS_EVENTS_ADD(events, "\"");
    ks_text_add(&events->json, text, size);
    KS_EVENTS_ADD(events, "\"");
    return;
  }
  events->name.size = 0;
  if (text) ks_text_add(&events->name, text, size);
  char *copy = ks_text_finish(&events->name);
  if (!copy) return;
  ks_utf8_repair(copy);
  ks_text_add_json_string(&events->json, copy);
}

static void add_number(ks_events *events, uint64_t value, bool negative, int decimals) {
  char text[sizeof "-18446744073709551.615"], *end = text + sizeof text, *at = end;
  for (int i = 0; i < decimals; i++, value /= 10) *--at = (char)('0' + value % 10);
  if (decimals) *--at = '.';
  do *--at = (char)('0' + value % 10);
  while (value /= 10);
  if (negative) *--at = '-';
  ks_text_add(&events->json, at, (size_t)(end - at));
}

static void add_integer(ks_events *events, int64_t value) {
  add_number(events, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0, 0);
}

// Microseconds, with every nanosecond.
static void add_time(ks_events *events, int64_t from, int64_t to) {
  add_number(events, (uint64_t)to - (uint64_t)from, false, 3);
}

static void begin_event(ks_events *events, char phase, const char *category, const char *name,
                        ks_track track) {
  char head[] = ",\n{\"ph\":\"?\",\"cat\":\"";
  head[strlen(",\n{\"ph\":\"")] = phase;
  add_word(events, head + !events->count++);
  add_word(events, category);
  KS_EVENTS_ADD(events, "\",\"name\":");
  ks_events_add_string(events, name);
  KS_EVENTS_ADD(events, ",\"pid\":");
  add_integer(events, track.group);
  KS_EVENTS_ADD(events, ",\"tid\":");
  add_integer(events, track.id);
}

static void add_key(ks_events *events, const char *key) {
  if (!events->json.size || events->json.bytes[events->json.size - 1] != '{')
    KS_EVENTS_ADD(events, ",");
  KS_EVENTS_ADD(events, "\"");
  add_word(events, key);
  KS_EVENTS_ADD(events, "\":");
}

void ks_events_begin_slice(ks_events *events, ks_track track, ks_interval time,
                           const char *category, const char *name) {
  begin_event(events, 'X', category, name, track);
  KS_EVENTS_ADD(events, ",\"ts\":");
  add_time(events, events->base, time.start);
  KS_EVENTS_ADD(events, ",\"dur\":");
  add_time(events, time.start, time.end);
  KS_EVENTS_ADD(events, ",\"args\":{");
}

void ks_events_add_integer(ks_events *events, const char *key, int64_t value) {
  if (value == KS_NULL) return;
  add_key(events, key);
  add_integer(events, value);
}

void ks_events_add_text(ks_events *events, const char *key, const char *text) {
  if (!text) return;
  add_key(events, key);
  ks_events_add_string(events, text);
}

void ks_events_add_shape(ks_events *events, const char *key, const int64_t size[3]) {
  if (size[0] == KS_NULL || size[1] == KS_NULL || size[2] == KS_NULL) return;
  add_key(events, key);
  for (int i = 0; i < 3; i++) {
    ks_text_add(&events->json, i ? "," : "[", 1);
    add_integer(events, size[i]);
  }
  KS_EVENTS_ADD(events, "]");
}

bool ks_events_end_slice(ks_events *events) {
  KS_EVENTS_ADD(events, "}}");
  return ks_events_check(events) && ks_poll(events->job);
}

void ks_events_add_arrow(ks_events *events, ks_track track, int64_t time, int64_t id, bool head) {
  begin_event(events, head ? 'f' : 's', "launch", "launch", track);
  KS_EVENTS_ADD(events, ",\"ts\":");
  add_time(events, events->base, time);
  KS_EVENTS_ADD(events, ",\"id\":");
  add_integer(events, id);
  add_word(events, head ? ",\"bp\":\"e\"}" : "}");
}

static void add_name(ks_events *events, ks_track track, const char *kind, const char *name) {
  begin_event(events, 'M', "__metadata", kind, track);
  add_word(events, ",\"args\":{\"name\":");
  ks_events_add_string(events, name);
  add_word(events, "}}");
}

void ks_events_name_group(ks_events *events, int64_t group, const char *name) {
  add_name(events, (ks_track){group, group}, "process_name", name);
}

void ks_events_name_track(ks_events *events, ks_track track, const char *name) {
  add_name(events, track, "thread_name", name);
}

void ks_tracks_begin(ks_tracks *tracks, ks_events *events, ks_track own, const char *name,
                     bool nests) {
  tracks->own = own;
  tracks->name = name;
  tracks->nests = nests;
  tracks->open.count = tracks->spares.count = 0;
  ks_events_name_track(events, own, name);
}

// The first few are tried in order, and of the rest one in turn, so that the time is constant.
static ks_spare_track *find_spare(ks_tracks *tracks, int64_t start) {
  enum { FEW = 32 };
  size_t count = tracks->spares.count;
  for (size_t i = 0; i < count && i <= FEW; i++) {
    ks_spare_track *spare =
        &tracks->spares.items[i < FEW ? i : FEW + tracks->turn++ % (count - FEW)];
    if (spare->end <= start) return spare;
  }
  return NULL;
}

bool ks_tracks_place(ks_tracks *tracks, ks_events *events, ks_interval time, ks_track *track) {
  *track = tracks->own;
  size_t *depth = &tracks->open.count;
  while (*depth && tracks->open.items[*depth - 1] <= time.start) --*depth;
  if (!*depth || (tracks->nests && time.end <= tracks->open.items[*depth - 1]))
    return KS_PUSH(events->job, &tracks->open, time.end);
  ks_spare_track *spare = find_spare(tracks, time.start);
  if (spare) {
    track->id = spare->id;
    spare->end = time.end;
    return true;
  }
  track->id = ks_events_claim(events, track->group, KS_NULL);
  ks_events_name_track(events, *track, ks_format(events->job, "%s, overlapping", tracks->name));
  return KS_PUSH(events->job, &tracks->spares, (ks_spare_track){track->id, time.end});
}
