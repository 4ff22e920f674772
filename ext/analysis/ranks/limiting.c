#include "analysis/ranks/limiting.h"

#include <math.h>

// A rank that waits for missing ones for less of its time than this hardly holds a gain back.
static const double negligible_share = 0.01;

// How much of its time a file waits for another.
typedef struct {
  uint32_t file, last;
  double share;
} file_wait;

typedef struct {
  const ks_pairing *pairing;
  ks_file_weight *files;
  KS_VECTOR(file_wait) waits;  // by file
  size_t *first_waits;         // by file
  ks_partition by_last;
  double *missing;  // by file: the share of its time that it waits for those not chosen
} chooser;

static uint32_t *find_last_files(ks_job *job, const ks_pairing *pairing) {
  uint32_t *lasts = ks_alloc(job, pairing->meetings.count, sizeof *lasts);
  for (uint32_t i = 0; lasts && i < pairing->roster.file_count; i++) {
    const ks_file_ranks *file = &pairing->roster.files[i];
    for (const ks_arrival *own = file->arrivals.items; own < KS_END(&file->arrivals); own++) {
      if (own->is_last) lasts[own->meeting] = i;
    }
  }
  return lasts;
}

static bool add_waits(chooser *choose, ks_job *job, const uint32_t *lasts, uint32_t number) {
  const ks_file_ranks *file = &choose->pairing->roster.files[number];
  ks_keys others = {.job = job, .width = 1};
  size_t first = choose->first_waits[number] = choose->waits.count, other;
  double time = 1;
  for (const ks_member *own = file->members.items; own < KS_END(&file->members); own++)
    time += own->is_rank ? (double)ks_length(own->time) : 0;
  for (const ks_arrival *own = file->arrivals.items; own < KS_END(&file->arrivals); own++) {
    const ks_meeting *meeting = ks_meeting_of(choose->pairing, own);
    if (!meeting || !own->selected || ks_length(own->time) == meeting->transfer) continue;
    KS_TRY(ks_keys_add(&others, (int64_t[]){lasts[own->meeting]}, &other) &&
           (first + other < choose->waits.count ||
            KS_PUSH(job, &choose->waits, (file_wait){number, lasts[own->meeting], 0})));
    double share = (double)(ks_length(own->time) - meeting->transfer) / time;
    choose->waits.items[first + other].share += share;
    choose->missing[number] += share;
  }
  choose->first_waits[number + 1] = choose->waits.count;
  ks_keys_free(&others);
  return ks_poll(job);
}

static size_t last_of(const void *waits, size_t wait) {
  return ((const file_wait *)waits)[wait].last;
}

// The file that `waiting` waits for longest, or else the slowest; SIZE_MAX where all are chosen.
static size_t find_next(const chooser *choose, size_t waiting) {
  const ks_file_weight *files = choose->files;
  size_t next = SIZE_MAX;
  if (waiting != SIZE_MAX && choose->missing[waiting] > negligible_share) {
    double most = 0;
    for (size_t i = choose->first_waits[waiting]; i < choose->first_waits[waiting + 1]; i++) {
      const file_wait *own = &choose->waits.items[i];
      if (!files[own->last].chosen && own->share > most) next = own->last, most = own->share;
    }
    return next;
  }
  for (size_t i = 0; i < choose->pairing->roster.file_count; i++) {
    if (!files[i].chosen && (next == SIZE_MAX || files[i].pace > files[next].pace)) next = i;
  }
  return next;
}

bool ks_choose_limiting_files(ks_job *job, const ks_pairing *pairing, ks_file_weight *files,
                              double most_bytes) {
  size_t count = pairing->roster.file_count, taken = 0, kept = 0, worst = SIZE_MAX;
  chooser choose = {pairing, files, .first_waits = ks_alloc(job, count + 1, sizeof(size_t)),
                    .missing = ks_alloc(job, count, sizeof(double))};
  size_t *order = ks_alloc(job, count, sizeof *order);
  const uint32_t *lasts = find_last_files(job, pairing);
  KS_TRY(choose.first_waits && choose.missing && order && lasts);
  for (uint32_t i = 0; i < count; i++) KS_TRY(add_waits(&choose, job, lasts, i));
  KS_TRY(ks_partition_make(&choose.by_last, job, choose.waits.count, count, last_of,
                           choose.waits.items));
  double bytes = 0, least_missing = INFINITY;
  for (size_t next; (next = find_next(&choose, worst)) != SIZE_MAX;) {
    if ((bytes += files[next].bytes) > most_bytes && taken) break;
    files[order[taken++] = worst = next].chosen = true;
    for (size_t at = choose.by_last.bounds[next]; at < choose.by_last.bounds[next + 1]; at++) {
      const file_wait *own = &choose.waits.items[choose.by_last.members[at]];
      choose.missing[own->file] -= own->share;
    }
    for (size_t i = 0; i < taken; i++)
      worst = choose.missing[order[i]] > choose.missing[worst] ? order[i] : worst;
    least_missing = fmin(least_missing, choose.missing[worst]);
    // The limit may fall within a group, which is then left out.
    if (choose.missing[worst] <= least_missing + negligible_share) kept = taken;
    KS_TRY(ks_poll(job));
  }
  while (taken > kept) files[order[--taken]].chosen = false;
  return true;
}
