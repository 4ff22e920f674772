// Waits that no call records. A thread may sleep until a callback or another thread wakes it, spin
// on memory that a kernel writes, or query an event in a loop. Its time then looks like its own,
// and would hold every replay to the recorded pace.
//
// One silence that ends as some work does may be chance. So each is only noted, under its site in
// the program, and at the end those of a site become waits if most of them ended so.
#include <math.h>

#include "analysis/path/edges/taking.h"

enum {
  // With no other sign of a wait, a silence must be this long, and end this near to the work.
  LONG_SILENCE_NS = 500000,
  NEAR_PCT = 3,
  // After a callback or another thread's wait, the thread may first work on the result.
  SOON_AFTER_PCT = 25,

  // Or the silences must be longer and shorter with the work, and what follows it hardly vary.
  FEWEST_FOLLOWING = 5,
  LEAST_VARIATION_NS = 20000,

  FEWEST_QUERIES = 3,
  RECENT_EVENTS = 4,
  AGREEING_PCT = 66,  // of a site's silent time

  // A thread that no call holds back, and that stays as far ahead of a busy GPU, is held somewhere:
  // in its longest silence, if that is this much of its turn.
  PACING_PCT = 33,
  MOST_IN_CALLS_PCT = 10,
  MOST_DRIFT_PCT = 2,
  FEWEST_PACED = 3,

  // A helper that a leader awaits for less of its silence than this was asleep, as it mostly is.
  HOLDING_PCT = 10,
};

typedef struct {
  double count, mean, squares;
} spread;

static void add_value(spread *all, int64_t value) {
  double difference = (double)value - all->mean;
  all->mean += difference / ++all->count;
  all->squares += difference * ((double)value - all->mean);
}

typedef struct {
  spread lengths, tails;  // of the silences in which its work ends, and of their parts after that
  double time, agreeing, paced;  // lengths of its silences
  double signs;                  // of a wait: a sure one counts 1, and a weak one half
  size_t paced_count;
  uint32_t thread;

  // Its last silence, and how much more the thread is ahead of the GPU than at the first.
  int64_t last_end, last_lead, in_slow_calls;
  double drift, turns;
} site;

typedef struct {
  ks_suspicion about;
  uint32_t from, last;
} suspect;

typedef struct ks_silences {
  ks_keys keys;
  KS_VECTOR(site) sites;
  KS_VECTOR(suspect) suspects;
} ks_silences;

static const ks_suspicion no_suspicion = {KS_NO_INDEX, 0, KS_NO_WAIT, false};

// A site is a thread's, between two kinds of call, after launching one kernel. NULL on a failure.
static site *find_site(const ks_taking *at, int64_t before, int64_t after, int64_t kernel) {
  ks_builder *builder = at->builder;
  ks_silences *all = builder->silences;
  if (!all) {
    if (!(all = builder->silences = ks_alloc(builder->job, 1, sizeof *all))) return NULL;
    all->keys = (ks_keys){.job = builder->job, .width = 4};
  }
  size_t number;
  bool found =
      ks_keys_add(&all->keys, (int64_t[]){at->call->thread, before, after, kernel}, &number) &&
      (number < all->sites.count ||
       KS_PUSH(builder->job, &all->sites, (site){.thread = at->call->thread, .last_end = KS_NULL}));
  return found ? &all->sites.items[number] : NULL;
}

static ks_suspicion suspect_at(const ks_taking *at, const site *place, uint32_t awaited,
                               ks_wait_reason reason, bool paced) {
  return (ks_suspicion){awaited, (uint32_t)(place - at->builder->silences->sites.items), reason,
                        paced};
}

// The node nearest to `time` of those that end after `since`.
typedef struct {
  const ks_builder *builder;
  int64_t since, time;
  uint32_t node;
} nearest;

static double distance(const nearest *found, uint32_t node) {
  return fabs((double)ks_end_of(found->builder, node) - (double)found->time);
}

static void consider(nearest *found, uint32_t node) {
  if (ks_end_of(found->builder, node) > found->since &&
      distance(found, node) < distance(found, found->node))
    found->node = node;
}

// Of what a program can ask about: the end of a stream's work, or an event.
static uint32_t find_nearest_work(const ks_taking *at, int64_t since, int64_t time) {
  const ks_process_state *process = at->process;
  nearest found = {at->builder, since, time, KS_NO_INDEX};
  for (size_t i = 0; i < process->recent_count; i++)
    consider(&found, at->builder->streams.items[process->recent[i]].tail);
  for (size_t i = 0; i < KS_MIN(process->event_count, RECENT_EVENTS); i++)
    consider(&found, process->events[(process->event_count - 1 - i) % KS_REMEMBERED].node);
  return found.node;
}

// Another thread's wait for the GPU that ends in the silence, and lasts for much of it.
static uint32_t find_other_wait(const ks_taking *at, ks_interval silence) {
  const ks_process_state *process = at->process;
  nearest found = {at->builder, silence.start, silence.end, KS_NO_INDEX};
  for (size_t i = 0; i < KS_MIN(process->wait_count, KS_REMEMBERED_WAITS); i++) {
    const ks_node *wait = ks_made(at->builder, process->waits[i].node);
    if (process->waits[i].thread != at->call->thread && wait->end <= silence.end &&
        -wait->slack >= (wait->end - silence.start) / 2)
      consider(&found, process->waits[i].node);
  }
  return found.node;
}

static bool is_in_mpi(const ks_taking *at, ks_interval silence) {
  for (size_t i = at->thread->next_pause; i < at->thread->end_of_pauses; i++) {
    const ks_pause *pause = &at->builder->pauses.items[i];
    if (pause->time.start >= silence.end) break;
    if (pause->kind == KS_MPI_NODE && pause->time.end > silence.start) return true;
  }
  return false;
}

// Whether a node ends within so many percent of the silence before its end, or just after it.
static bool ends_by(const ks_builder *builder, uint32_t node, ks_interval silence, int percent) {
  int64_t end = ks_end_of(builder, node), hundredth = ks_length(silence) / 100;
  return end >= silence.end - percent * hundredth && end <= silence.end + NEAR_PCT * hundredth;
}

// `lead` is how long the thread's work goes on after the silence.
static void note_pace(const ks_taking *at, site *place, ks_interval silence, int64_t lead) {
  int64_t turn = place->last_end == KS_NULL ? 0 : silence.end - place->last_end,
          in_calls = at->process->in_slow_calls - place->in_slow_calls;
  bool paced = turn > 0 && lead > 0 && place->last_lead > 0 &&
               ks_length(silence) >= turn / 100 * PACING_PCT &&
               in_calls <= turn / 100 * MOST_IN_CALLS_PCT;
  if (paced) {
    place->drift += (double)(lead - place->last_lead);
    place->turns += (double)turn;
    place->paced += (double)ks_length(silence);
    place->paced_count++;
  }
  place->last_end = silence.end;
  place->last_lead = lead;
  place->in_slow_calls = at->process->in_slow_calls;
}

static int64_t last_kernel_of(const ks_builder *builder, const ks_stream_state *stream) {
  if (!stream->placed) return KS_NULL;
  return ks_type_of(builder->model, &builder->operations[stream->operations[stream->placed - 1]])
      ->names[KS_DEMANGLED];
}

ks_suspicion ks_suspect_silence(const ks_taking *at) {
  const ks_builder *builder = at->builder;
  ks_thread_state *thread = at->thread;
  ks_interval silence = {thread->time, at->call->start};
  if (thread->last_stream == KS_NO_INDEX || (thread->queries && at->role == KS_POLLS))
    return no_suspicion;
  const ks_stream_state *stream = &builder->streams.items[thread->last_stream];
  uint32_t other = find_other_wait(at, silence), awaited = KS_NO_INDEX;
  bool announced = thread->awaits_callback || other != KS_NO_INDEX;
  if (!announced && ks_length(silence) < LONG_SILENCE_NS) return no_suspicion;
  uint32_t work = find_nearest_work(at, silence.start, silence.end);
  if ((work == KS_NO_INDEX && other == KS_NO_INDEX) || is_in_mpi(at, silence)) return no_suspicion;
  site *place = find_site(at, ks_made(builder, thread->last)->key, at->call->name,
                          last_kernel_of(builder, stream));
  if (!place) return no_suspicion;

  if (ends_by(builder, other, silence, SOON_AFTER_PCT)) {
    awaited = other;
  } else if (thread->awaits_callback && ends_by(builder, stream->tail, silence, SOON_AFTER_PCT)) {
    awaited = stream->tail;
  } else if (ks_length(silence) >= LONG_SILENCE_NS && ends_by(builder, work, silence, NEAR_PCT)) {
    awaited = work;
  }
  thread->awaits_callback = false;
  place->time += (double)ks_length(silence);
  int64_t lead = ks_length((ks_interval){silence.end, ks_end_of(builder, stream->tail)});
  note_pace(at, place, silence, lead);
  if (!lead && ks_end_of(builder, stream->tail) > silence.start) {
    add_value(&place->lengths, ks_length(silence));
    add_value(&place->tails, silence.end - ks_end_of(builder, stream->tail));
  }
  if (awaited != KS_NO_INDEX) {
    place->agreeing += (double)ks_length(silence);
    place->signs += awaited == other || awaited == stream->tail ? 1 : 0.5;
    return suspect_at(at, place, awaited, KS_UNSEEN_WAIT, false);
  }

  // Should the site's other silences be waits, this one was too, and then something else.
  size_t events = at->process->event_count;
  awaited = other != KS_NO_INDEX ? other
            : !lead              ? stream->tail
                                 : ks_guess_event(builder, at->process, &events, NULL, silence.end);
  if (ks_end_of(builder, awaited) <= silence.start && lead)
    awaited = ks_guess_blocker(builder, at->process, silence.start, silence.end, KS_NO_INDEX);
  if (ks_end_of(builder, awaited) <= silence.start) return no_suspicion;
  return suspect_at(at, place, awaited, KS_UNSEEN_WAIT, lead > 0);
}

ks_suspicion ks_suspect_sleep(const ks_taking *at, ks_hand_off from) {
  int64_t silence = at->call->start - at->thread->time,
          holding = at->call->start - ks_end_of(at->builder, from.node);
  site *place = find_site(at, KS_NULL, KS_NULL, KS_NULL);
  if (!place) return no_suspicion;
  place->time += (double)silence;
  if (from.holds_up)
    return holding < silence / 100 * HOLDING_PCT
               ? suspect_at(at, place, from.node, KS_THREAD_WAIT, false)
               : no_suspicion;
  place->agreeing += (double)silence;
  place->signs++;
  return no_suspicion;
}

void ks_note_suspicion(const ks_taking *at, ks_suspicion suspicion, uint32_t from) {
  (void)KS_PUSH(at->builder->job, &at->builder->silences->suspects,
                (suspect){suspicion, from, at->thread->last});
}

void ks_note_query(const ks_taking *at) {
  ks_thread_state *thread = at->thread;
  if (!thread->queries++) thread->first_query = thread->last;
  thread->last_query_starts[0] = thread->last_query_starts[1];
  thread->last_query_starts[1] = at->call->start;
}

// A loop of queries waits for what ends between its last two.
void ks_end_queries(const ks_taking *at) {
  ks_builder *builder = at->builder;
  ks_thread_state *thread = at->thread;
  ks_interval loop = {ks_end_of(builder, thread->first_query), thread->time};
  bool is_loop = thread->queries >= FEWEST_QUERIES && ks_length(loop) >= KS_SHORTEST_SILENCE_NS;
  thread->queries = 0;
  site *place = is_loop ? find_site(at, KS_NULL, at->call->name, KS_NULL) : NULL;
  if (!place) return;
  place->time += (double)ks_length(loop);
  int64_t since = KS_MAX(thread->last_query_starts[0] - KS_PROMPT_NS, loop.start);
  uint32_t awaited = find_nearest_work(at, since, thread->last_query_starts[1]);
  if (awaited == KS_NO_INDEX || ks_end_of(builder, awaited) - KS_JITTER_NS > loop.end) return;
  place->agreeing += (double)ks_length(loop);
  place->signs++;
  ks_add_host_node(at, loop.end, KS_NO_INDEX, loop.end, KS_NO_WAIT);
  ks_note_suspicion(at, suspect_at(at, place, awaited, KS_UNSEEN_WAIT, false), thread->first_query);
}

// Work of the host's own may grow with the GPU's, but then so does what is left of it.
static bool follows_work(const site *place) {
  const spread *lengths = &place->lengths, *tails = &place->tails;
  double variation = sqrt(lengths->squares / KS_MAX(lengths->count, 1));
  return lengths->count >= FEWEST_FOLLOWING && variation >= LEAST_VARIATION_NS &&
         100 * lengths->count * lengths->mean >= AGREEING_PCT * place->time &&
         4 * sqrt(tails->squares) * lengths->mean <= sqrt(lengths->squares) * tails->mean;
}

static bool mostly_agrees(const site *place) {
  return (place->signs >= 1 && 100 * place->agreeing >= AGREEING_PCT * place->time) ||
         follows_work(place);
}

static bool is_paced(const site *place) {
  return place->paced_count >= FEWEST_PACED && 2 * place->paced >= place->time &&
         100 * fabs(place->drift) <= MOST_DRIFT_PCT * place->turns;
}

// The nodes within the wait stay, with no time, and the last one passes them by.
static void make_wait(const ks_builder *builder, const suspect *found) {
  ks_node *last = ks_made(builder, found->last);
  bool counts = found->about.reason == KS_UNSEEN_WAIT;
  for (uint32_t at = found->last; at != found->from; at = ks_made(builder, at)->a) {
    if (ks_made(builder, at)->b != KS_NO_INDEX || ks_made(builder, at)->kind == KS_MPI_NODE) return;
  }
  for (ks_node *node = last; node != ks_made(builder, found->from);
       node = ks_made(builder, node->a)) {
    if (counts && node->kind == KS_OS_NODE)
      builder->doubts->in_os -= ks_counted_time(builder, node->end - node->own, node->end);
    node->own = 0;
  }
  last->a = found->from;
  last->b = found->about.awaited;
  last->slack = ks_end_of(builder, found->from) - last->end;
  last->wait = found->about.reason & 7;
  if (counts)
    builder->doubts->unseen_waits += ks_counted_time(builder, last->end + last->slack, last->end);
}

void ks_settle_silences(ks_builder *builder) {
  const ks_silences *all = builder->silences;
  if (!all) return;
  const site *sites = all->sites.items;
  // One place is enough to hold a thread to the GPU's pace.
  for (uint32_t i = 0; i < all->sites.count; i++) {
    uint32_t *throttle = &builder->threads[sites[i].thread].throttle;
    if ((mostly_agrees(&sites[i]) || is_paced(&sites[i])) &&
        (*throttle == KS_NO_INDEX || sites[i].time > sites[*throttle].time))
      *throttle = i;
  }
  for (const suspect *own = all->suspects.items; own < KS_END(&all->suspects); own++) {
    const site *place = &sites[own->about.site];
    if (mostly_agrees(place) ||
        (own->about.paced && builder->threads[place->thread].throttle == own->about.site))
      make_wait(builder, own);
  }
}
