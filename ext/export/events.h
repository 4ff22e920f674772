// Writes the events of a Chrome trace, and keeps its tracks to the rules of viewers: every track
// has an id of its own, and the slices of one either nest or do not overlap.
#pragma once

#include "util/intern.h"
#include "util/intervals.h"
#include "util/sqlite.h"

// Start from ks_events_make.
typedef struct {
  ks_job *job;
  ks_text json;
  int longest;   // that SQLite allows it to be
  int64_t base;  // is taken off every time
  size_t count;
  ks_keys ids;  // that are taken, with their scopes
  int64_t next_spare_id;
  ks_text name;
} ks_events;

// It writes over `json`.
ks_events ks_events_make(ks_text json, sqlite3 *db);

#define KS_EVENTS_ADD(events, literal) ks_text_add(&(events)->json, literal, sizeof(literal) - 1)

// Fails once the text is longer than SQLite allows.
bool ks_events_check(ks_events *events);

// A scope of ids is one of these, or a group's id for its tracks.
enum { KS_GROUP_IDS = -1, KS_DEVICE_IDS = -2 };

// `wanted` if a viewer takes it and it is free, else another. A failure is kept by the job.
int64_t ks_events_claim(ks_events *events, int64_t scope, int64_t wanted);

// The same for the lowest that is free, from `*next` up.
int64_t ks_events_claim_next(ks_events *events, int64_t scope, int64_t *next);

// What the format calls a process and a thread.
typedef struct {
  int64_t group, id;
} ks_track;

void ks_events_name_group(ks_events *events, int64_t group, const char *name);
void ks_events_name_track(ks_events *events, ks_track track, const char *name);

// A slice takes any number of arguments before its end.
void ks_events_begin_slice(ks_events *events, ks_track track, ks_interval time,
                           const char *category, const char *name);
void ks_events_add_integer(ks_events *events, const char *key, int64_t value);  // unless KS_NULL
void ks_events_add_text(ks_events *events, const char *key, const char *text);  // unless NULL
void ks_events_add_shape(ks_events *events, const char *key, const int64_t size[3]);
bool ks_events_end_slice(ks_events *events);

// One end of an arrow, at the slice that starts at `time`.
void ks_events_add_arrow(ks_events *events, ks_track track, int64_t time, int64_t id, bool head);

// Adds a JSON string. Bytes that are not UTF-8 become '?'.
void ks_events_add_string(ks_events *events, const char *text);

typedef struct {
  int64_t id, end;
} ks_spare_track;

// A thread or a stream: its own track, and more for slices that do not fit there.
typedef struct {
  ks_track own;
  const char *name;
  bool nests;
  KS_VECTOR(int64_t) open;  // the ends of the own track's slices, the innermost last
  KS_VECTOR(ks_spare_track) spares;
  size_t turn;
} ks_tracks;

void ks_tracks_begin(ks_tracks *tracks, ks_events *events, ks_track own, const char *name,
                     bool nests);

// Slices come by start, and the longer first.
bool ks_tracks_place(ks_tracks *tracks, ks_events *events, ks_interval time, ks_track *track);
