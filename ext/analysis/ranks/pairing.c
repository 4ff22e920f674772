#include "analysis/ranks/pairing.h"

#include <math.h>

#include "analysis/ranks/alignment.h"
#include "formats/slice.h"
#include "util/sort.h"

// Sets of ranks or of files. Each has an offset from its parent.
typedef struct {
  size_t parent;
  double offset;
} set_node;

typedef struct {
  uint32_t file, arrival;
} arrival_place;

typedef struct {
  ks_collective_request request;  // of its first
  KS_VECTOR(arrival_place) all;
  int64_t most_ranks;  // that one collective can have; else 0
} channel;

typedef struct {
  ks_pairing *pairing;
  ks_file_ranks *files;
  ks_job *keep, *job;
  KS_VECTOR(channel) channels;
  set_node *clocks, *file_sets;  // by rank; by file
  size_t *marks, mark;           // by rank: the last meeting that it was tried for
  ks_parties longest, own, strays;
} pairer;

// With the offset that takes `node` to the root.
static size_t find_root(set_node *all, size_t node, double *offset) {
  for (*offset = 0; all[node].parent != node; node = all[node].parent) {
    const set_node *parent = &all[all[node].parent];
    all[node] = (set_node){parent->parent, all[node].offset + parent->offset};
    *offset += all[node].offset;
  }
  return node;
}

static size_t root_of(set_node *all, size_t node) {
  return find_root(all, node, &(double){0});
}

// `offset` takes the times of the set of `b` to those of `a`'s.
static void join_sets(set_node *all, size_t a, size_t b, double offset) {
  a = root_of(all, a), b = root_of(all, b);
  if (a < b) all[b] = (set_node){a, offset};
  if (b < a) all[a] = (set_node){b, -offset};
}

static set_node *make_sets(ks_job *job, size_t count) {
  set_node *all = ks_alloc(job, count, sizeof *all);
  for (size_t i = 0; all && i < count; i++) all[i].parent = i;
  return all;
}

static uint32_t rank_of(const pairer *pair, arrival_place place) {
  const ks_file_ranks *file = &pair->files[place.file];
  return file->members.items[ks_form_of(file, &file->arrivals.items[place.arrival])->member].rank;
}

static bool is_transfer(const ks_collective_request *request) {
  return request->kind == KS_SEND || request->kind == KS_RECV;
}

// Sets `sizes`, by form, to the number of the file's members that are in its group.
static bool count_members(ks_job *job, const ks_file_ranks *file, size_t *sizes) {
  ks_keys groups = {.job = job, .width = 1}, members = {.job = job, .width = 2};
  size_t *counts = ks_alloc(job, file->forms.count, sizeof *counts);
  KS_TRY(counts);
  for (size_t i = 0, member; i < file->forms.count; i++) {
    const ks_arrival_form *form = &file->forms.items[i];
    size_t known = members.count;
    KS_TRY(ks_keys_add(&groups, &form->request.group, &sizes[i]) &&
           ks_keys_add(&members, (int64_t[]){form->request.group, form->member}, &member));
    counts[sizes[i]] += member == known;
  }
  for (size_t i = 0; i < file->forms.count; i++) sizes[i] = counts[sizes[i]];
  ks_keys_free(&groups), ks_keys_free(&members), ks_free(job, counts);
  return true;
}

// A file that holds a whole group has its own channels. `number` starts as what count_members
// gives.
static bool find_channel(pairer *pair, ks_keys *keys, const ks_file_ranks *file,
                         const ks_arrival_form *form, size_t *number) {
  const ks_collective_request *request = &form->request;
  int64_t kernel =
      request->kind || !form->kernel_name ? 0 : ks_hash_text(0, ks_slice_of(form->kernel_name));
  KS_TRY(ks_keys_add(
      keys,
      (int64_t[]){request->group, request->ranks, is_transfer(request) ? KS_SEND : request->kind,
                  kernel, request->from, request->to,
                  (int64_t)*number == request->ranks ? file - pair->files : -1},
      number));
  int64_t most = request->from != KS_NULL ? 2 : request->ranks > 0 ? request->ranks : file->world;
  return *number < pair->channels.count ||
         KS_PUSH(pair->job, &pair->channels, (channel){*request, .most_ranks = most});
}

static int compare_ranks(const void *a, const void *b, void *pair) {
  return KS_COMPARE(rank_of(pair, *(const arrival_place *)a),
                    rank_of(pair, *(const arrival_place *)b));
}

// Those that tell most of the clocks come first.
static int compare_channels(const void *left, const void *right, void *context) {
  (void)context;
  const channel *a = left, *b = right;
  int x = ks_collectives[a->request.kind].meeting, y = ks_collectives[b->request.kind].meeting;
  return x != y ? KS_COMPARE(x, y) : KS_COMPARE(b->all.count, a->all.count);
}

static bool list_channels(pairer *pair) {
  ks_keys keys = {.job = pair->job, .width = 7};
  for (uint32_t number = 0; number < pair->pairing->roster.file_count; number++) {
    ks_file_ranks *file = &pair->files[number];
    size_t *of_form = ks_alloc(pair->job, file->forms.count, sizeof *of_form);
    KS_TRY(of_form && count_members(pair->job, file, of_form));
    for (size_t i = 0; i < file->forms.count; i++)
      KS_TRY(find_channel(pair, &keys, file, &file->forms.items[i], &of_form[i]));
    for (uint32_t i = 0; i < file->arrivals.count; i++) {
      channel *own = &pair->channels.items[of_form[file->arrivals.items[i].form]];
      KS_TRY(KS_PUSH(pair->job, &own->all, (arrival_place){number, i}));
    }
    pair->pairing->arrivals += file->arrivals.count;
    ks_free(pair->job, of_form);
    KS_TRY(ks_poll(pair->job));
  }
  return ks_sort(pair->job, pair->channels.items, pair->channels.count, sizeof(channel),
                 compare_channels, NULL);
}

static ks_party party_of(const pairer *pair, arrival_place place) {
  ks_file_ranks *file = &pair->files[place.file];
  ks_arrival *arrival = &file->arrivals.items[place.arrival];
  const ks_collective_request *request = &ks_form_of(file, arrival)->request;
  uint32_t rank = rank_of(pair, place);
  double offset;
  find_root(pair->clocks, rank, &offset);
  offset += ks_recorded_offset(&pair->pairing->roster, place.file);
  return (ks_party){(double)arrival->time.start + offset,
                    (double)arrival->time.end + offset,
                    ks_collectives[request->kind].same_size ? request->bytes : KS_NULL,
                    arrival,
                    place.file,
                    rank,
                    KS_NO_INDEX};
}

static int compare_ends(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const ks_party *)a)->end, ((const ks_party *)b)->end);
}

static int compare_sizes(const void *left, const void *right, void *context) {
  const ks_party *a = left, *b = right;
  return a->bytes != b->bytes ? KS_COMPARE(a->bytes, b->bytes) : compare_ends(a, b, context);
}

static bool list_series(pairer *pair, const channel *own, ks_share share, ks_parties *series) {
  series->count = 0;
  KS_TRY(KS_RESERVE(pair->job, series, share.end - share.first));
  for (size_t i = share.first; i < share.end; i++)
    series->items[series->count++] = party_of(pair, own->all.items[i]);
  return ks_sort(pair->job, series->items, series->count, sizeof(ks_party), compare_ends, NULL);
}

// The rank's, whose first is at `first`.
static ks_share series_at(const pairer *pair, const channel *own, size_t first) {
  ks_share share = {first, first};
  while (share.end < own->all.count &&
         rank_of(pair, own->all.items[share.end]) == rank_of(pair, own->all.items[first]))
    share.end++;
  return share;
}

// Adds `party` to the meeting of `first`, which may be its first.
static bool meet(pairer *pair, const channel *own, const ks_party *first, const ks_party *party) {
  __typeof__(pair->pairing->meetings) *meetings = &pair->pairing->meetings;
  if (first->arrival->meeting == KS_NO_INDEX) {
    if (meetings->count == KS_NO_INDEX) return ks_fail_memory(pair->job);
    first->arrival->meeting = (uint32_t)meetings->count;
    KS_TRY(KS_PUSH(
        pair->keep, meetings,
        (ks_meeting){INT64_MAX, .bytes = KS_NULL,
                     .all_wait = ks_collectives[own->request.kind].meeting == KS_ALL_MEET}));
  }
  party->arrival->meeting = first->arrival->meeting;
  return true;
}

// 1 for a send, -1 for a receive, and else 0.
static int direction_of(const pairer *pair, const ks_party *party) {
  int64_t kind = ks_form_of(&pair->files[party->file], party->arrival)->request.kind;
  return (kind == KS_SEND) - (kind == KS_RECV);
}

// Where the strays end that are one collective with `first`; sends take as many receives.
static const ks_party *gather_strays(pairer *pair, const ks_party *first) {
  const ks_party *end = first + 1;
  int open = direction_of(pair, first);
  bool is_transfer = open;
  pair->marks[first->rank] = ++pair->mark;
  for (; end < KS_END(&pair->strays) && (open || !is_transfer) &&
         pair->marks[end->rank] != pair->mark && ks_end_together(first, end);
       end++) {
    pair->marks[end->rank] = pair->mark;
    open += direction_of(pair, end);
  }
  return open ? first + 1 : end;
}

// Pairs the strays that end together. Sets `paired` to how many they are.
static bool pair_strays(pairer *pair, const channel *own, size_t *paired) {
  ks_parties *strays = &pair->strays;
  strays->count = *paired = 0;
  for (const arrival_place *place = own->all.items; place < KS_END(&own->all); place++) {
    if (pair->files[place->file].arrivals.items[place->arrival].meeting == KS_NO_INDEX)
      KS_TRY(KS_PUSH(pair->job, strays, party_of(pair, *place)));
  }
  KS_TRY(ks_sort(pair->job, strays->items, strays->count, sizeof(ks_party), compare_sizes, NULL));
  for (const ks_party *first = strays->items, *end; first < KS_END(strays); first = end) {
    end = gather_strays(pair, first);
    KS_TRY(ks_poll_step(pair->job, pair->mark));
    // More ranks than the group has are of several groups, or of several runs.
    if (end - first < 2 || (own->request.ranks > 0 && end - first > own->request.ranks)) continue;
    for (const ks_party *party = first + 1; party < end; party++)
      KS_TRY(meet(pair, own, first, party));
    *paired += (size_t)(end - first);
  }
  return true;
}

static ks_match_rule rule_of(const channel *own) {
  int meeting = ks_collectives[own->request.kind].meeting;
  if (meeting == KS_ROOTED || own->request.from != KS_NULL) return KS_NEXT_IN_ORDER;
  return meeting == KS_ALL_MEET && own->request.group != KS_NULL ? KS_OVERLAPS : KS_ENDS_TOGETHER;
}

static bool align_series(pairer *pair, const channel *own) {
  const ks_party *first = pair->longest.items, *other = pair->own.items;
  ks_match_rule rule = rule_of(own);
  double offset;
  bool one_clock = first->file == other->file && !pair->files[first->file].is_merged;
  // Ends that need not be together say less of the clocks than the other channels have.
  if (rule == KS_NEXT_IN_ORDER)
    one_clock |= root_of(pair->clocks, first->rank) == root_of(pair->clocks, other->rank);
  if (!one_clock && ks_align_by_gaps(&pair->longest, &pair->own, rule, &offset)) {
    size_t root = root_of(pair->clocks, first->rank);
    join_sets(pair->clocks, first->rank, other->rank, offset);
    // Its set has moved to the other's clock.
    bool moved = root_of(pair->clocks, first->rank) != root;
    for (size_t i = 0; moved && i < pair->longest.count; i++)
      pair->longest.items[i].start -= offset, pair->longest.items[i].end -= offset;
  } else {
    ks_align_by_clock(&pair->longest, &pair->own, rule);
  }
  for (const ks_party *party = other; party < KS_END(&pair->own); party++) {
    if (party->partner == KS_NO_INDEX) continue;
    if (direction_of(pair, &first[party->partner]) == -direction_of(pair, party))
      KS_TRY(meet(pair, own, &first[party->partner], party));
  }
  return ks_poll(pair->job);
}

static bool pair_channel(pairer *pair, const channel *own) {
  size_t ranks = 0, paired, known = pair->pairing->meetings.count;
  ks_share longest = {0, 0}, share = {0, 0};
  KS_TRY(ks_sort(pair->job, own->all.items, own->all.count, sizeof(arrival_place), compare_ranks,
                 pair));
  for (; share.end < own->all.count; ranks++) {
    share = series_at(pair, own, share.end);
    if (share.end - share.first > longest.end - longest.first) longest = share;
  }
  if (ranks < 2) return true;
  if (own->most_ranks && (int64_t)ranks > own->most_ranks) return pair_strays(pair, own, &paired);
  // A pipeline's stages do the same one after another, which would pass for an offset of the
  // clocks.
  if (ks_collectives[own->request.kind].meeting == KS_NEIGHBOURS && own->request.from == KS_NULL) {
    KS_TRY(pair_strays(pair, own, &paired));
    if (2 * paired > own->all.count) return true;
    pair->pairing->meetings.count = known;
    for (size_t i = 0; i < pair->strays.count; i++)
      pair->strays.items[i].arrival->meeting = KS_NO_INDEX;
  }
  KS_TRY(list_series(pair, own, longest, &pair->longest));
  for (share.end = 0; share.end < own->all.count;) {
    share = series_at(pair, own, share.end);
    if (share.first != longest.first)
      KS_TRY(list_series(pair, own, share, &pair->own) && align_series(pair, own));
  }
  return pair_strays(pair, own, &paired);
}

// What only the search for a meeting's last rank needs.
typedef struct {
  double longest, longest_end, last_start;
  uint32_t file;
} meeting_notes;

typedef enum { SUM_UP, FIND_LAST_START, MARK_LAST, PASS_COUNT } meeting_pass;

static bool sum_up(pairer *pair, const ks_party *party, ks_meeting *meeting, meeting_notes *notes) {
  int64_t length = ks_length(party->arrival->time);
  if (!meeting->count++) *notes = (meeting_notes){-1, 0, -INFINITY, party->file};
  join_sets(pair->file_sets, notes->file, party->file, 0);
  meeting->transfer = KS_MIN(meeting->transfer, length);
  if (party->bytes != KS_NULL) {
    meeting->bytes = party->bytes;
    meeting->is_share = ks_form_of(&pair->files[party->file], party->arrival)->request.is_share;
  }
  if ((double)length > notes->longest)
    notes->longest = (double)length, notes->longest_end = party->end;
  return ks_add(pair->job, &meeting->waited, length);
}

// The shortest came last, unless one that came early did not have to wait either.
static bool settle_meetings(pairer *pair) {
  ks_pairing *pairing = pair->pairing;
  meeting_notes *all = ks_alloc(pair->job, pairing->meetings.count, sizeof *all);
  KS_TRY(all);
  for (meeting_pass pass = SUM_UP; pass < PASS_COUNT; pass++) {
    for (uint32_t file = 0; file < pairing->roster.file_count; file++) {
      for (uint32_t i = 0; i < pair->files[file].arrivals.count; i++) {
        ks_arrival *arrival = &pair->files[file].arrivals.items[i];
        pairing->strays += pass == SUM_UP && arrival->meeting == KS_NO_INDEX;
        if (arrival->meeting == KS_NO_INDEX) continue;
        ks_meeting *meeting = &pairing->meetings.items[arrival->meeting];
        meeting_notes *notes = &all[arrival->meeting];
        ks_party party = party_of(pair, (arrival_place){file, i});
        bool by_start = !meeting->all_wait && meeting->count > 2;
        if (pass == SUM_UP) KS_TRY(sum_up(pair, &party, meeting, notes));
        if (pass == FIND_LAST_START && party.start <= notes->longest_end)
          notes->last_start = fmax(notes->last_start, party.start);
        if (pass == MARK_LAST)
          arrival->is_last = notes->longest > (double)meeting->transfer &&
                             (by_start ? party.start == notes->last_start
                                       : ks_length(arrival->time) == meeting->transfer);
      }
      KS_TRY(ks_poll(pair->job));
    }
  }
  for (ks_meeting *own = pairing->meetings.items; own < KS_END(&pairing->meetings); own++)
    own->waited -= own->transfer * own->count;  // no more than the sum
  return true;
}

// The ranks of a file have one clock, unless it was merged from several.
static bool start_clocks(pairer *pair) {
  const ks_roster *roster = &pair->pairing->roster;
  KS_TRY((pair->clocks = make_sets(pair->job, roster->rank_count)) &&
         (pair->file_sets = make_sets(pair->job, roster->file_count)) &&
         (pair->marks = ks_alloc(pair->job, roster->rank_count, sizeof *pair->marks)));
  for (const ks_file_ranks *file = pair->files; file < pair->files + roster->file_count; file++) {
    const ks_member *first = NULL;
    for (const ks_member *own = file->members.items; own < KS_END(&file->members); own++) {
      if (own->is_rank && !first) first = own;
      if (own->is_rank && !file->is_merged) join_sets(pair->clocks, first->rank, own->rank, 0);
    }
  }
  return true;
}

static void settle_clocks(pairer *pair) {
  const ks_roster *roster = &pair->pairing->roster;
  for (size_t i = 0; i < roster->file_count; i++) {
    const ks_file_ranks *file = &pair->files[i];
    double offset = 0, limit = (double)KS_TIME_LIMIT / 2;
    for (size_t k = file->members.count; k--;) {
      if (file->members.items[k].is_rank)
        find_root(pair->clocks, file->members.items[k].rank, &offset);
    }
    offset = fmax(-limit, fmin(offset + ks_recorded_offset(roster, i), limit));
    pair->pairing->clocks[i] = (ks_file_clock){llround(offset), root_of(pair->file_sets, i)};
  }
}

static bool pair_all(pairer *pair) {
  KS_TRY(start_clocks(pair) && list_channels(pair));
  for (channel *own = pair->channels.items; own < KS_END(&pair->channels); own++) {
    KS_TRY(pair_channel(pair, own));
    KS_VECTOR_FREE(pair->job, &own->all);
  }
  KS_TRY(settle_meetings(pair));
  settle_clocks(pair);
  return true;
}

bool ks_pair_collectives(ks_pairing *pairing, ks_job *job, ks_file_ranks *files,
                         size_t file_count) {
  *pairing = (ks_pairing){.clocks = ks_alloc(job, file_count, sizeof *pairing->clocks)};
  KS_TRY(pairing->clocks && ks_ranks_identify(&pairing->roster, job, files, file_count));
  ks_job scratch;
  ks_job_init_child(&scratch, job);
  bool paired =
      pair_all(&(pairer){.pairing = pairing, .files = files, .keep = job, .job = &scratch});
  ks_job_release(&scratch);
  return paired;
}
