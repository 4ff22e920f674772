// Threads take turns to read or inflate the next block, and then parse their blocks side by side.
//
// A block is cut where an event seems to start, and parsed as if one did. Blocks then join the
// document in order, and it keeps that work only if the block before did end between two events.
// Otherwise it parses the bytes itself. So a wrong guess costs time, and changes no result.
#include "trace/chrome/document.h"
#include "trace/chrome/halves.h"

// The fuzzer's are far smaller.
#ifndef KS_BLOCK_BYTES
#define KS_BLOCK_BYTES (1 << 19)
#endif

enum { BLOCKS_PER_THREAD = 2, GZIP_THREADS = 2, LIKELY_GZIP_RATIO = 10 };

typedef struct {
  ks_mutex busy;  // held from when it is filled until it is parsed
  char *buffer;
  ks_slice text;  // missing unless it is still to join the document
  bool is_first, ends_file;
  ks_chrome_part part;  // what it gives, if it starts between events
  ks_slice rest;
  ks_events_outcome outcome;
} block;

typedef struct {
  ks_job *job;
  const ks_input *input;
  block *blocks;  // a ring
  size_t block_count;

  ks_mutex turn;  // guards the rest
  ks_document document;
  size_t filled;
  uint64_t offset;
  ks_slice carried;  // from the end of the latest block to the start of the next
  bool ended;
} pipeline;

static bool join(pipeline *all, block *next) {
  ks_slice text = next->text;
  if (!text.bytes) return true;
  next->text = (ks_slice){0};
  bool guessed_right = ks_document_awaits_event(&all->document);
  KS_TRY(guessed_right ? ks_document_accept(&all->document, &next->part, next->outcome)
                       : ks_part_move(&next->part, NULL, NULL));
  return ks_document_read(&all->document, guessed_right ? next->rest : text, next->ends_file);
}

static bool check_size(ks_job *job, uint64_t size) {
  return size <= (uint64_t)KS_MAX_TRACE_GIB << 30 ||
         ks_fail(job, "larger than the limit of %d GiB; record fewer steps", KS_MAX_TRACE_GIB);
}

static bool fill(pipeline *all, block *next) {
  size_t carried = all->carried.size, size = KS_BLOCK_BYTES;
  if (!next->buffer) KS_TRY(next->buffer = ks_resize(all->job, NULL, 2, KS_BLOCK_BYTES));
  if (carried) memcpy(next->buffer, all->carried.bytes, carried);
  KS_TRY(all->input->read(all->job, all->input, all->offset, next->buffer + carried, &size));
  next->is_first = all->offset == 0;
  next->ends_file = all->ended = size < KS_BLOCK_BYTES;
  all->offset += size;
  const char *fresh = next->buffer + carried, *end = fresh + size;
  const char *cut = all->ended ? NULL : ks_event_guess_last(fresh, end);
  next->text = ks_slice_between(next->buffer, cut ? cut : end);
  all->carried = ks_slice_between(ks_slice_end(next->text), end);
  return check_size(all->job, all->offset);
}

// A filled block, locked; or NULL at the end and after an error.
static block *take_turn(pipeline *all) {
  ks_mutex_lock(&all->turn);
  block *next = &all->blocks[all->filled % all->block_count];
  ks_mutex_lock(&next->busy);
  bool filled = !all->ended && ks_poll(all->job) && join(all, next) && fill(all, next);
  all->filled += filled;
  if (!filled) ks_mutex_unlock(&next->busy);
  ks_mutex_unlock(&all->turn);
  return filled ? next : NULL;
}

static bool work(void *context, size_t thread) {
  (void)thread;
  pipeline *all = context;
  for (block *own; (own = take_turn(all)); ks_mutex_unlock(&own->busy)) {
    own->rest = own->text;
    if (!own->is_first) (void)ks_part_read(&own->part, &own->rest, false, &own->outcome);
  }
  return ks_job_ok(all->job);
}

static int count_threads(const ks_job *job, const ks_input *input) {
  // Inflating takes longer than parsing, and cannot be shared.
  int most = input->gzipped ? KS_MIN(job->threads, GZIP_THREADS) : job->threads;
  uint64_t blocks = input->size / (KS_BLOCK_BYTES / (input->gzipped ? LIKELY_GZIP_RATIO : 1));
  return (int)KS_MIN((uint64_t)most, blocks / BLOCKS_PER_THREAD + 1);
}

static bool run(pipeline *all) {
  int threads = count_threads(all->job, all->input);
  all->block_count = (size_t)threads * BLOCKS_PER_THREAD;
  KS_TRY(all->blocks = ks_alloc(all->job, all->block_count, sizeof *all->blocks));
  ks_mutex_init(&all->turn);
  for (block *each = all->blocks; each < all->blocks + all->block_count; each++) {
    ks_mutex_init(&each->busy);
    ks_part_init(&each->part, all->document.dialect, all->job);
  }
  bool sound = ks_parallel_on(all->job, threads, (size_t)threads, work, all);
  for (size_t i = 0; i < all->block_count; i++) {
    block *next = &all->blocks[(all->filled + i) % all->block_count];
    sound = sound && join(all, next);
    ks_mutex_destroy(&next->busy);
    ks_job_release(&next->part.records.job);
  }
  ks_mutex_destroy(&all->turn);
  return sound;
}

static bool add_loss(ks_store *store, const char *kind, int64_t count, const char *message) {
  return !count || KS_PUSH(&store->records.job, &store->losses,
                           (ks_loss){.count = count, .message = message, .kind = kind});
}

static bool read_once(ks_trace *trace, const ks_chrome_dialect *dialect, ks_store *store,
                      ks_chrome_tally *tally) {
  ks_job job;
  ks_job_init_child(&job, trace->job);
  ks_chrome_part *part = ks_alloc(&job, 1, sizeof *part);
  *tally = ks_tally_make();
  pipeline all = {.job = &job,
                  .input = &trace->input,
                  .document = {.job = &job,
                               .dialect = dialect,
                               .records = &store->records,
                               .tally = tally,
                               .part = part}};
  if (part) {
    ks_part_init(part, dialect, &job);
    (void)run(&all);
    ks_job_release(&part->records.job);
  }
  ks_job_release(&job);
  return ks_job_ok(trace->job);
}

static bool read_with_halves(ks_trace *trace, ks_chrome_dialect dialect, ks_store *store,
                             ks_chrome_tally *tally) {
  ks_chrome_halves halves;
  KS_TRY(ks_pair_halves(&halves, trace->job, &store->records));
  ks_store_restart(store, trace);
  dialect.halves = &halves;
  return read_once(trace, &dialect, store, tally);
}

bool ks_chrome_read(ks_trace *trace, const ks_chrome_dialect *dialect, ks_store *store,
                    ks_chrome_tally *tally) {
  return check_size(trace->job, trace->input.size) && read_once(trace, dialect, store, tally) &&
         (!(tally->signs & KS_HAS_HALVES) || read_with_halves(trace, *dialect, store, tally)) &&
         add_loss(store, "broken_events", tally->broken,
                  "Events that cannot be read are left out, and a damaged stretch may have held "
                  "several. Counts and totals may be too low; copy the file again, or record "
                  "another.") &&
         add_loss(store, "mended_events", tally->mended,
                  "Events with bare quotes or backslashes in their text are not valid JSON. They "
                  "were read all the same and none is lost, but other tools may refuse the file.");
}
