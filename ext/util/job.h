// A job is one call's memory, error and interrupt state.
//
// Whatever is allocated from a job is freed with it, so a function that fails only returns false:
// `KS_TRY(step(job))`. A false or NULL result always means that the job holds the error. Every
// function here may be called from any of the job's threads, except init and release.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/os/thread.h"

#define KS_TRY(succeeded)           \
  do {                              \
    if (!(succeeded)) return false; \
  } while (0)

#define KS_COUNT(array) (sizeof(array) / sizeof *(array))
#define KS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KS_MAX(a, b) ((a) > (b) ? (a) : (b))
#define KS_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#if defined(__MINGW32__) && !defined(__clang__)
#define KS_PRINTF(at) __attribute__((format(gnu_printf, at, (at) + 1)))
#else
#define KS_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#endif

// A missing integer.
#define KS_NULL INT64_MIN

enum { KS_MAX_THREADS = 64, KS_MESSAGE_SIZE = 1024 };

typedef enum { KS_OK, KS_FAILED, KS_NO_MEMORY, KS_INTERRUPTED } ks_status;

typedef struct ks_job {
  struct ks_job *root;      // holds the error; the job itself unless it is a child
  struct ks_block *blocks;  // allocations and deferred clean-ups, newest first
  ks_mutex mutex;           // guards `blocks`, and the error in a root
  int threads;              // how many threads this job may keep busy
  const char *subject;      // if set, opens the messages of this job: a file's name

  // Used in a root only.
  _Atomic ks_status status;
  bool (*interrupted)(void *host);  // optional; asked only on the thread that made the job
  void *host;
  uintptr_t host_thread;
  int64_t asked_at_ms;
  char message[KS_MESSAGE_SIZE];  // last, since init clears only its first byte
} ks_job;

void ks_job_init(ks_job *job, int threads);

// A child has its own memory, to be released early, and shares its parent's error and interrupt.
void ks_job_init_child(ks_job *job, ks_job *parent);

// A trial has an error of its own, for work whose failure is only an answer. It is interrupted with
// its parent. Ending it releases it, and fails only for an interrupt or for memory.
void ks_job_init_trial(ks_job *trial, ks_job *parent);
bool ks_job_end_trial(ks_job *trial, ks_job *parent);

// Runs the deferred clean-ups, newest first, and frees the memory. The error stays readable.
void ks_job_release(ks_job *job);

// Takes over all the memory of a child, which may then only read it.
void ks_job_adopt(ks_job *job, ks_job *child);

// The bytes that it has allocated, while no other thread uses it.
size_t ks_job_size(const ks_job *job);

// Opens the format of every error about a sound file that has nothing to give, and then its
// message, for programs to tell these from the rest.
#define KS_NO_ROWS "no rows: "

// Keeps the first error. Formats take no %f or %g, which follow the host's locale.
void ks_job_report(ks_job *job, ks_status status, const char *format, ...) KS_PRINTF(3);
#define ks_fail(job, ...) (ks_job_report(job, KS_FAILED, __VA_ARGS__), false)
#define ks_fail_memory(job) (ks_job_report(job, KS_NO_MEMORY, "out of memory"), false)

// Copies the message of a plain failure, and lets the job go on; no thread of it may be running.
// False for any other status.
bool ks_job_take_error(ks_job *job, char message[KS_MESSAGE_SIZE]);

static inline bool ks_job_ok(const ks_job *job) {
  return atomic_load_explicit(&job->root->status, memory_order_relaxed) == KS_OK;
}

// False after an interrupt, or an error on any thread. Takes about 30 ns.
bool ks_poll(ks_job *job);

// Polls on every 4096th step of a loop.
static inline bool ks_poll_step(ks_job *job, size_t step) {
  return step % 4096 != 0 || ks_poll(job);
}

// Zeroed memory for `count` items; never NULL for a count of 0.
void *ks_alloc(ks_job *job, size_t count, size_t size);

// As realloc: new bytes are not zeroed, and `memory` may be NULL.
void *ks_resize(ks_job *job, void *memory, size_t count, size_t size);

// Frees early. `job` must be the one that allocated.
void ks_free(ks_job *job, void *memory);

// Takes a block out of its job, so that others, such as SQLite, can hold it without a copy. The
// caller is its first holder, and it is freed when the last lets go. It must not change afterwards.
void *ks_detach(ks_job *job, void *memory);
void *ks_hold_again(void *detached);
void ks_let_go(void *detached);

// Room for many blocks of middling size, which is far quicker to fill in one piece. Its blocks may
// be resized and freed as any others, but that gives no memory back. For one thread.
typedef struct {
  char *memory, *next;  // the first may be freed, once none of its blocks is in use
  size_t left;
} ks_slab;

// For `count` blocks with `bytes` in all.
bool ks_slab_make(ks_slab *slab, ks_job *job, size_t count, size_t bytes);

// As ks_resize of NULL, which it is where the slab is used up or zeroed.
void *ks_slab_take(ks_slab *slab, ks_job *job, size_t count, size_t size);

static inline bool ks_slab_holds(const ks_slab *slab, const void *memory) {
  return (uintptr_t)memory - (uintptr_t)slab->memory <
         (uintptr_t)slab->next - (uintptr_t)slab->memory;
}

// Calls `clean_up(resource)` when the job is released, or at once if this fails.
bool ks_defer(ks_job *job, void (*clean_up)(void *resource), void *resource);

// Runs `task(context, index)` for each index below `count`, on up to job->threads threads.
bool ks_parallel(ks_job *job, size_t count, bool (*task)(void *context, size_t index),
                 void *context);

// The same on up to `threads`, for work that may be too small to share.
bool ks_parallel_on(ks_job *job, int threads, size_t count,
                    bool (*task)(void *context, size_t index), void *context);

// One of several like runs of `count` items, for one thread.
typedef struct {
  size_t first, end;
} ks_share;

static inline ks_share ks_share_of(uint64_t count, size_t share, size_t share_count) {
  return (ks_share){(size_t)(count * share / share_count),
                    (size_t)(count * (share + 1) / share_count)};
}

// Adds exactly, or fails.
static inline bool ks_add(ks_job *job, int64_t *sum, int64_t value) {
  return !__builtin_add_overflow(*sum, value, sum) ||
         ks_fail(job, "a sum does not fit in 64 bits; the input holds impossible values");
}
