// Who the ranks are. Members of several files are one rank if they have the same rank number, host,
// process and device, and by the files' clocks follow one another, as a profiler's cycles do.
#pragma once

#include "analysis/ranks/members.h"

typedef struct {
  uint32_t file, member;
} ks_member_place;

typedef struct {
  ks_file_ranks *files;
  size_t file_count;
  size_t rank_count;
  KS_VECTOR(ks_member_place) places;  // rank by rank, and each one's in time order
} ks_roster;

// Sets each member's rank. Ranks are numbered in the order of their first files.
bool ks_ranks_identify(ks_roster *roster, ks_job *job, ks_file_ranks *files, size_t file_count);

static inline ks_member *ks_member_at(const ks_roster *roster, ks_member_place place) {
  return &roster->files[place.file].members.items[place.member];
}

// What takes a file's times to the first file's clock, as far as the files know their clocks.
static inline double ks_recorded_offset(const ks_roster *roster, size_t file) {
  return (double)(roster->files[file].clock_start - roster->files->clock_start);
}

// A member's first operation, on that clock.
static inline double ks_recorded_start(const ks_roster *roster, ks_member_place place) {
  return ks_recorded_offset(roster, place.file) + (double)ks_member_at(roster, place)->time.start;
}
