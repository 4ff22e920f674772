#include "analysis/ranks/ranks.h"

#include <inttypes.h>
#include <math.h>

#include "stats/sample.h"
#include "util/sort.h"

// A straggler is behind the median rank by this share of its kernel time.
static const double least_lag = 0.02;

// Steps that only the launches show are of one size if their launches differ by less.
static const double alike_launches = 1.5;

// Recordings start and stop at different moments, so a few collectives at their ends are stray.
enum { MOST_STRAY_PCT = 10 };

// Noise makes every rank keep others waiting, but this many times less than the worst.
enum { MINOR_CAUSE = 10 };

// What only the search for a straggler needs of a rank.
typedef struct {
  bool is_suspect, lost_much;
  size_t last_suspect;  // that it was listed for, plus 1
  ks_sample waits;      // of a suspect's partners
} rank_notes;

typedef struct {
  ks_ranks *ranks;
  ks_job *job;
  ks_keys rows;  // by rank and step
  rank_notes *notes;
} comparer;

static bool add_work(comparer *compare, const ks_member_place *place, size_t place_count,
                     const ks_member_work *work) {
  ks_ranks *ranks = compare->ranks;
  const ks_roster *roster = &ranks->pairing.roster;
  const ks_member *first = ks_member_at(roster, *place);
  size_t row;
  KS_TRY(ks_keys_add(&compare->rows, (int64_t[]){first->rank, (int64_t)work->usage.step}, &row));
  if (row == ranks->all.count)
    KS_TRY(
        KS_PUSH(compare->job, &ranks->all,
                (ks_rank_row){first->rank, place, place_count, place->file, first->number,
                              roster->files[place->file].host,
                              .usage = {.lane = first->lane, .step = work->usage.step},
                              .waited_ns = KS_NULL, .late_count = KS_NULL, .caused_ns = KS_NULL}));
  ks_rank_row *rank = &ranks->all.items[row];
  rank->steps += work->steps;
  return ks_usage_add(compare->job, &rank->usage, &work->usage) &&
         ks_add(compare->job, &rank->kernel_ns, work->kernel_ns) &&
         ks_add(compare->job, &rank->step_compute, work->step_compute);
}

static bool list_rows(comparer *compare) {
  const ks_roster *roster = &compare->ranks->pairing.roster;
  size_t *firsts = ks_alloc(compare->job, roster->rank_count + 1, sizeof *firsts);
  KS_TRY(firsts);
  for (size_t i = 0; i < roster->places.count; i++)
    firsts[ks_member_at(roster, roster->places.items[i])->rank + 1] = i + 1;
  for (ks_file_ranks *file = roster->files; file < roster->files + roster->file_count; file++) {
    for (const ks_member_work *work = file->work.items; work < KS_END(&file->work); work++) {
      size_t rank = file->members.items[work->member].rank;
      KS_TRY(add_work(compare, &roster->places.items[firsts[rank]], firsts[rank + 1] - firsts[rank],
                      work));
    }
    KS_TRY(ks_poll(compare->job));
  }
  KS_TRY(compare->notes = ks_alloc(compare->job, compare->rows.count, sizeof *compare->notes));
  for (ks_file_ranks *file = roster->files; file < roster->files + roster->file_count; file++) {
    size_t row;
    for (ks_arrival_form *form = file->forms.items; form < KS_END(&file->forms); form++) {
      int64_t key[] = {file->members.items[form->member].rank, form->step};
      form->row = ks_keys_find(&compare->rows, key, &row) ? (uint32_t)row : KS_NO_INDEX;
    }
    for (const ks_member_work *work = file->work.items; work < KS_END(&file->work); work++) {
      int64_t key[] = {file->members.items[work->member].rank, (int64_t)work->usage.step};
      if (ks_keys_find(&compare->rows, key, &row)) compare->notes[row].lost_much |= file->lost_much;
    }
  }
  return true;
}

// Recordings are cut at different points, so ranks are compared by the step where the steps are
// marked or chosen, or where the files have different numbers of like ones.
static bool goes_by_step(const ks_ranks *ranks) {
  const ks_roster *roster = &ranks->pairing.roster;
  const ks_member_work *first = NULL;
  bool differ = false;
  for (const ks_file_ranks *file = roster->files; file < roster->files + roster->file_count;
       file++) {
    for (const ks_member_work *work = file->work.items; work < KS_END(&file->work); work++) {
      KS_TRY(work->steps);
      if (!first) first = work;
      double ratio =
          work->step_launches * (double)first->steps / (first->step_launches * (double)work->steps);
      KS_TRY(work->only_steps || work->turns == first->turns ||
             (work->by_ranges && first->by_ranges) ||
             (ratio < alike_launches && ratio * alike_launches > 1));
      differ |= work->only_steps || work->by_ranges ||
                (work->turns != first->turns && roster->file_count > 1);
    }
  }
  for (size_t i = 0; i < ranks->all.count; i++)
    differ |= ranks->all.items[i].place_count != ranks->all.items->place_count;
  return differ;
}

// For a step, where the ranks are compared by those.
static int64_t per_step(const ks_ranks *ranks, const ks_rank_row *rank, int64_t total) {
  return ranks->by_step && total != KS_NULL ? total / rank->steps : total;
}

static bool add_waits(const comparer *compare, const ks_file_ranks *file) {
  for (const ks_arrival *own = file->arrivals.items; own < KS_END(&file->arrivals); own++) {
    const ks_meeting *meeting = ks_meeting_of(&compare->ranks->pairing, own);
    uint32_t row = ks_form_of(file, own)->row;
    if (row == KS_NO_INDEX || !own->selected) continue;
    ks_rank_row *rank = &compare->ranks->all.items[row];
    rank->collectives++;
    if (!meeting) continue;
    if (rank->waited_ns == KS_NULL) rank->waited_ns = rank->late_count = rank->caused_ns = 0;
    int64_t waited = ks_length(own->time) - meeting->transfer;
    rank->late_count += own->is_last;
    KS_TRY(ks_add(compare->job, &rank->waited_ns, waited) &&
           ks_add(compare->job, &rank->caused_ns, own->is_last ? meeting->waited - waited : 0));
  }
  return ks_poll(compare->job);
}

// Whoever waits least is the one waited for, even through others, as in a pipeline. But a rank may
// also wait least because its own group has no late rank.
static bool is_likelier(const ks_rank_row *a, const ks_rank_row *b, int64_t most_caused) {
  int64_t enough = most_caused / MINOR_CAUSE;
  if (most_caused != KS_NULL && (a->caused_ns >= enough) != (b->caused_ns >= enough))
    return a->caused_ns >= enough;
  return a->wait_pace != b->wait_pace ? a->wait_pace < b->wait_pace : a->pace > b->pace;
}

static size_t end_of_step(const ks_ranks *ranks, const uint32_t *order, size_t first) {
  size_t end = first;
  while (end < ranks->all.count &&
         ranks->all.items[order[end]].usage.step == ranks->all.items[order[first]].usage.step)
    end++;
  return end;
}

// Marks the suspect among the rows of one step. Without waits, it is judged at once.
static bool compare_paces(const comparer *compare, const uint32_t *rows, size_t count) {
  ks_rank_row *all = compare->ranks->all.items;
  ks_sample paces = {0};
  uint32_t suspect = rows[0];
  int64_t most_caused = KS_NULL;
  for (size_t i = 0; i < count; i++) most_caused = KS_MAX(most_caused, all[rows[i]].caused_ns);
  for (size_t i = 0; i < count; i++) {
    KS_TRY(ks_sample_add(compare->job, &paces, all[rows[i]].pace));
    if (is_likelier(&all[rows[i]], &all[suspect], most_caused)) suspect = rows[i];
  }
  KS_TRY(ks_sample_sort(compare->job, &paces));
  double median = ks_sample_percentile(&paces, 50, KS_LINEAR);
  bool lost = false;  // a rank whose kernels were lost only seems to compute less
  for (size_t i = 0; i < count; i++) {
    ks_rank_row *own = &all[rows[i]];
    own->vs_median_pct = median > 0 ? 100 * ((double)own->pace - median) / median : NAN;
    lost |= rows[i] != suspect && compare->notes[rows[i]].lost_much;
  }
  ks_rank_row *first = &all[suspect];
  double lag = (double)first->usage.compute * (1 - median / (double)KS_MAX(first->pace, 1));
  compare->notes[suspect].is_suspect = first->waited_ns != KS_NULL;
  if (first->waited_ns == KS_NULL && !lost && lag > least_lag * (double)first->kernel_ns)
    first->straggler = "computes longest", first->partners = count - 1;
  return true;
}

// Gives each suspect the waits of the ranks that it has a collective with.
static bool list_partners(const comparer *compare) {
  const ks_ranks *ranks = compare->ranks;
  const ks_roster *roster = &ranks->pairing.roster;
  size_t *suspects = ks_alloc(compare->job, ranks->pairing.meetings.count, sizeof *suspects);
  KS_TRY(suspects);
  for (int listing = 0; listing <= 1; listing++) {
    for (const ks_file_ranks *file = roster->files; file < roster->files + roster->file_count;
         file++) {
      for (const ks_arrival *own = file->arrivals.items; own < KS_END(&file->arrivals); own++) {
        uint32_t row = ks_form_of(file, own)->row;
        if (row == KS_NO_INDEX || !own->selected || own->meeting == KS_NO_INDEX) continue;
        size_t *suspect = &suspects[own->meeting];
        rank_notes *notes = &compare->notes[row];
        if (!listing && notes->is_suspect) *suspect = (size_t)row + 1;
        if (!listing || !*suspect || *suspect == (size_t)row + 1 || notes->last_suspect == *suspect)
          continue;
        notes->last_suspect = *suspect;
        KS_TRY(ks_sample_add(compare->job, &compare->notes[*suspect - 1].waits,
                             ranks->all.items[row].wait_pace));
      }
      KS_TRY(ks_poll(compare->job));
    }
  }
  ks_free(compare->job, suspects);
  return true;
}

// A rank can keep the others waiting longest, and yet wait more than one of them: then ranks take
// turns at being late.
static bool judge_suspect(const comparer *compare, ks_rank_row *rank, ks_sample *waits) {
  if (!ks_sample_count(waits)) return true;
  KS_TRY(ks_sample_sort(compare->job, waits));
  int64_t own = rank->wait_pace;
  double lag = ks_sample_percentile(waits, 50, KS_LINEAR) - (double)own;
  if (own <= ks_sample_at(waits, 0) &&
      lag > least_lag * (double)per_step(compare->ranks, rank, rank->kernel_ns))
    rank->straggler = "waits least", rank->partners = ks_sample_count(waits);
  return true;
}

static int compare_steps(const void *a, const void *b, void *all) {
  return KS_COMPARE(((const ks_rank_row *)all)[*(const uint32_t *)a].usage.step,
                    ((const ks_rank_row *)all)[*(const uint32_t *)b].usage.step);
}

static int compare_ranks(const void *left, const void *right, void *context) {
  (void)context;
  const ks_rank_row *a = left, *b = right;
  if (a->usage.step != b->usage.step) return KS_COMPARE(a->usage.step, b->usage.step);
  if (!a->straggler != !b->straggler) return a->straggler ? -1 : 1;
  // Those with no wait come last.
  if (a->wait_pace != b->wait_pace)
    return KS_COMPARE((uint64_t)a->wait_pace, (uint64_t)b->wait_pace);
  return a->pace != b->pace ? KS_COMPARE(b->pace, a->pace) : KS_COMPARE(a->rank, b->rank);
}

static bool find_stragglers(const comparer *compare) {
  ks_ranks *ranks = compare->ranks;
  size_t count = ranks->all.count;
  uint32_t *order = ks_alloc(compare->job, count, sizeof *order);
  KS_TRY(order);
  for (size_t i = 0; i < count; i++) order[i] = (uint32_t)i;
  KS_TRY(ks_sort(compare->job, order, count, sizeof *order, compare_steps, ranks->all.items));
  for (size_t first = 0, end; first < count; first = end) {
    end = end_of_step(ranks, order, first);
    KS_TRY(compare_paces(compare, order + first, end - first) && ks_poll(compare->job));
  }
  KS_TRY(list_partners(compare));
  for (size_t i = 0; i < count; i++)
    KS_TRY(judge_suspect(compare, &ranks->all.items[i], &compare->notes[i].waits));
  return ks_sort(compare->job, ranks->all.items, count, sizeof(ks_rank_row), compare_ranks, NULL);
}

static bool warn_of_strays(ks_ranks *ranks, ks_job *job) {
  const ks_pairing *pairing = &ranks->pairing;
  if (ranks->all.count < 2) return true;
  const char *slip =
      pairing->roster.file_count == 2
          ? "The two files are pooled as ranks of one job; to compare two runs, use `kstats diff`. "
          : "";
  if (!pairing->arrivals && pairing->roster.file_count > 1) {
    ranks->unpaired =
        ks_format(job,
                  "%sNo collective ran as a kernel, as NCCL's do, so rank_stats has no waited_ns "
                  "or late_count; compare compute_ns instead.",
                  slip);
  } else if (pairing->arrivals && pairing->strays == pairing->arrivals) {
    ranks->unpaired =
        ks_format(job,
                  "%sCollectives cannot be paired, as the ranks ran different ones or they do not "
                  "overlap in time, so rank_stats has no waited_ns or late_count; record the "
                  "same steps on every rank of a group.",
                  slip);
  } else if (100 * pairing->strays > MOST_STRAY_PCT * pairing->arrivals) {
    ranks->unpaired = ks_format(job,
                                "%" PRIu64 " of %" PRIu64 " collectives have no partner among the "
                                "ranks given, so their waiting is not counted; record the same "
                                "steps on every rank of a group.",
                                (uint64_t)pairing->strays, (uint64_t)pairing->arrivals);
  }
  return ks_job_ok(job);
}

bool ks_ranks_compare(ks_ranks *ranks, ks_job *job, ks_file_ranks *files, size_t file_count) {
  *ranks = (ks_ranks){0};
  comparer compare = {ranks, job, {.job = job, .width = 2}, NULL};
  KS_TRY(ks_pair_collectives(&ranks->pairing, job, files, file_count) && list_rows(&compare));
  ranks->by_step = goes_by_step(ranks);
  for (size_t i = 0; i < file_count; i++) KS_TRY(add_waits(&compare, &files[i]));
  for (ks_rank_row *rank = ranks->all.items; rank < KS_END(&ranks->all); rank++) {
    rank->pace = ranks->by_step ? rank->step_compute / rank->steps : rank->usage.compute;
    rank->wait_pace = per_step(ranks, rank, rank->waited_ns);
  }
  KS_TRY(find_stragglers(&compare));
  if (ranks->all.count && ranks->all.items->straggler) ranks->late = ranks->all.items;
  return warn_of_strays(ranks, job);
}

bool ks_rank_has(const ks_ranks *ranks, const ks_rank_row *rank, size_t file, ks_lane lane) {
  for (const ks_member_place *own = rank->places; own < rank->places + rank->place_count; own++) {
    ks_lane its = ks_member_at(&ranks->pairing.roster, *own)->lane;
    if (own->file == file && its.pid == lane.pid && its.device == lane.device) return true;
  }
  return false;
}

ks_communication_time ks_communication_times(const ks_ranks *ranks) {
  ks_communication_time sum = {0};
  double paired = 0, count = (double)KS_MAX(ranks->all.count, 1);
  for (const ks_rank_row *rank = ranks->all.items; rank < KS_END(&ranks->all); rank++) {
    double steps = ranks->by_step ? (double)rank->steps : 1;
    sum.exposed += (double)rank->usage.exposed_communication / steps / count;
    sum.hidden +=
        (double)(rank->usage.communication - rank->usage.exposed_communication) / steps / count;
    if (rank->waited_ns != KS_NULL) sum.waiting += (double)rank->wait_pace, paired++;
    if (rank != ranks->late) continue;
    if (rank->waited_ns != KS_NULL) {
      sum.for_late = (double)rank->caused_ns / (double)rank->partners / steps;
      continue;
    }
    // All that shows is how much sooner the others are done.
    for (const ks_rank_row *other = rank + 1; other < KS_END(&ranks->all); other++)
      sum.for_late += (double)(rank->pace - other->pace) / (double)rank->partners;
  }
  sum.waiting = paired ? sum.waiting / paired : NAN;
  return sum;
}
