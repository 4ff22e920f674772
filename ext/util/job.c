#include "util/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/os/memory.h"
#include "util/utf8.h"

// The header of every allocation.
typedef struct ks_block {
  _Alignas(max_align_t) struct ks_block *newer;
  union {
    struct ks_block *older;
    size_t holders;  // of a detached one, which are all on one connection
  };
  void (*clean_up)(void *resource);
  union {
    void *resource;
    size_t size;  // where there is no clean-up
  };
} ks_block;

void ks_job_init(ks_job *job, int threads) {
  // An aggregate has a job for each group, and clearing the whole message would show in its time.
  memset(job, 0, offsetof(ks_job, message) + 1);
  job->root = job;
  job->threads = threads;
  job->host_thread = ks_thread_id();
  ks_mutex_init(&job->mutex);
}

void ks_job_init_child(ks_job *job, ks_job *parent) {
  ks_job_init(job, parent->threads);
  job->root = parent->root;
  job->subject = parent->subject;
}

static bool has_stopped(void *parent) {
  return !ks_poll(parent);
}

void ks_job_init_trial(ks_job *trial, ks_job *parent) {
  ks_job_init(trial, parent->threads);
  trial->interrupted = has_stopped;
  trial->host = parent;
}

bool ks_job_end_trial(ks_job *trial, ks_job *parent) {
  ks_job_release(trial);
  return trial->status == KS_NO_MEMORY ? ks_fail_memory(parent) : ks_poll(parent);
}

void ks_job_release(ks_job *job) {
  for (ks_block *block = job->blocks; block; block = block->older) {
    if (block->clean_up) block->clean_up(block->resource);
  }
  while (job->blocks) {
    ks_block *block = job->blocks;
    job->blocks = block->older;
    ks_memory_free(block, block->clean_up ? sizeof *block : block->size);
  }
  ks_mutex_destroy(&job->mutex);
}

void ks_job_adopt(ks_job *job, ks_job *child) {
  ks_block *oldest = child->blocks;
  if (!oldest) return;
  while (oldest->older) oldest = oldest->older;
  ks_mutex_lock(&job->mutex);
  oldest->older = job->blocks;
  if (job->blocks) job->blocks->newer = oldest;
  job->blocks = child->blocks;
  ks_mutex_unlock(&job->mutex);
  child->blocks = NULL;
}

size_t ks_job_size(const ks_job *job) {
  size_t size = 0;
  for (const ks_block *block = job->blocks; block; block = block->older)
    size += block->clean_up ? 0 : block->size;
  return size;
}

void ks_job_report(ks_job *job, ks_status status, const char *format, ...) {
  ks_job *root = job->root;
  ks_mutex_lock(&root->mutex);
  if (root->status == KS_OK) {
    int size = 0;
    if (job->subject && status == KS_FAILED) {
      const char *marker = strncmp(format, KS_NO_ROWS, strlen(KS_NO_ROWS)) ? "" : KS_NO_ROWS;
      format += strlen(marker);
      size = snprintf(root->message, KS_MESSAGE_SIZE, "%s%s: ", marker, job->subject);
    }
    if (size < KS_MESSAGE_SIZE) {
      va_list arguments;
      va_start(arguments, format);
      (void)vsnprintf(root->message + size, KS_MESSAGE_SIZE - (size_t)size, format, arguments);
      va_end(arguments);
    }
    // Names from a file must not drive the terminal that shows the error.
    char raw[KS_MESSAGE_SIZE];
    ks_utf8_repair(root->message);
    memcpy(raw, root->message, strlen(root->message) + 1);
    if (raw[ks_utf8_escape(raw, root->message, KS_MESSAGE_SIZE - strlen("..."))])
      memcpy(root->message + strlen(root->message), "...", sizeof "...");
    root->status = status;
  }
  ks_mutex_unlock(&root->mutex);
}

bool ks_job_take_error(ks_job *job, char message[KS_MESSAGE_SIZE]) {
  KS_TRY(job->root->status == KS_FAILED);
  memcpy(message, job->root->message, strlen(job->root->message) + 1);
  job->root->status = KS_OK;
  job->subject = NULL;
  return true;
}

bool ks_poll(ks_job *job) {
  ks_job *root = job->root;
  if (root->interrupted && root->host_thread == ks_thread_id()) {
    int64_t now = ks_clock_ms();
    if (now != root->asked_at_ms && root->interrupted(root->host)) {
      ks_job_report(root, KS_INTERRUPTED, "interrupted");
    }
    root->asked_at_ms = now;
  }
  return ks_job_ok(job);
}

static void *link_block(ks_job *job, ks_block *block) {
  ks_mutex_lock(&job->mutex);
  block->newer = NULL;
  block->older = job->blocks;
  if (job->blocks) job->blocks->newer = block;
  job->blocks = block;
  ks_mutex_unlock(&job->mutex);
  return block + 1;
}

static ks_block *unlink_block(ks_job *job, void *memory) {
  ks_block *block = (ks_block *)memory - 1;
  ks_mutex_lock(&job->mutex);
  if (block->older) block->older->newer = block->newer;
  *(block->newer ? &block->newer->older : &job->blocks) = block->older;
  ks_mutex_unlock(&job->mutex);
  return block;
}

static bool fits(size_t count, size_t size) {
  return size == 0 || count <= (PTRDIFF_MAX - sizeof(ks_block)) / size;
}

void *ks_alloc(ks_job *job, size_t count, size_t size) {
  ks_block *block = fits(count, size) ? ks_memory_zeroed(sizeof(ks_block) + count * size) : NULL;
  if (block) {
    block->size = sizeof(ks_block) + count * size;
    return link_block(job, block);
  }
  (void)ks_fail_memory(job);
  return NULL;
}

// Marks a block in a slab, which is in no list.
static void lodge(void *resource) {
  (void)resource;
}

static const ks_block *in_slab(const void *memory) {
  const ks_block *block = memory ? (const ks_block *)memory - 1 : NULL;
  return block && block->clean_up == lodge ? block : NULL;
}

void *ks_resize(ks_job *job, void *memory, size_t count, size_t size) {
  const ks_block *lodged = in_slab(memory);
  ks_block *old = memory && !lodged ? unlink_block(job, memory) : NULL;
  ks_block *block = fits(count, size) ? ks_memory_resize(old, old ? old->size : 0,
                                                         sizeof(ks_block) + count * size)
                                      : NULL;
  if (block) {
    block->size = sizeof(ks_block) + count * size;
    block->clean_up = NULL;
    if (lodged) memcpy(block + 1, memory, KS_MIN(lodged->size, block->size) - sizeof *block);
    return link_block(job, block);
  }
  if (old) link_block(job, old);
  (void)ks_fail_memory(job);
  return NULL;
}

void ks_free(ks_job *job, void *memory) {
  ks_block *block = memory && !in_slab(memory) ? unlink_block(job, memory) : NULL;
  if (block) ks_memory_free(block, block->size);
}

void *ks_detach(ks_job *job, void *memory) {
  unlink_block(job, memory)->holders = 1;
  return memory;
}

void *ks_hold_again(void *detached) {
  ((ks_block *)detached - 1)->holders++;
  return detached;
}

void ks_let_go(void *detached) {
  ks_block *block = detached ? (ks_block *)detached - 1 : NULL;
  if (block && !--block->holders) ks_memory_free(block, block->size);
}

bool ks_slab_make(ks_slab *slab, ks_job *job, size_t count, size_t bytes) {
  *slab = (ks_slab){0};
  if (!ks_memory_is_big(bytes)) return true;
  if (!fits(count, 2 * sizeof(ks_block)) || !fits(bytes, 1)) return ks_fail_memory(job);
  bytes = ks_memory_in_huge_pages(bytes + count * 2 * sizeof(ks_block) + sizeof(ks_block)) -
          sizeof(ks_block);
  KS_TRY(slab->memory = slab->next = ks_resize(job, NULL, bytes, 1));
  slab->left = bytes;
  return true;
}

void *ks_slab_take(ks_slab *slab, ks_job *job, size_t count, size_t size) {
  size_t bytes = sizeof(ks_block) + count * size, taken = bytes + -bytes % sizeof(ks_block);
  if (!fits(count, size) || taken > slab->left) return ks_resize(job, NULL, count, size);
  ks_block *block = (ks_block *)slab->next;
  *block = (ks_block){.clean_up = lodge, .size = bytes};
  slab->next += taken, slab->left -= taken;
  return block + 1;
}

bool ks_defer(ks_job *job, void (*clean_up)(void *resource), void *resource) {
  ks_block *block = ks_memory_zeroed(sizeof *block);
  if (!block) {
    clean_up(resource);
    return ks_fail_memory(job);
  }
  block->clean_up = clean_up;
  block->resource = resource;
  link_block(job, block);
  return true;
}

typedef struct {
  ks_job *job;
  bool (*task)(void *context, size_t index);
  void *context;
  size_t count;
  atomic_size_t next;
} task_queue;

static void run_tasks(void *pointer) {
  task_queue *queue = pointer;
  for (size_t index = queue->next++; index < queue->count; index = queue->next++) {
    if (!ks_poll(queue->job) || !queue->task(queue->context, index)) return;
  }
}

bool ks_parallel(ks_job *job, size_t count, bool (*task)(void *context, size_t index),
                 void *context) {
  return ks_parallel_on(job, job->threads, count, task, context);
}

bool ks_parallel_on(ks_job *job, int threads, size_t count,
                    bool (*task)(void *context, size_t index), void *context) {
  task_queue queue = {.job = job, .task = task, .context = context, .count = count};
  size_t wanted = KS_MIN(count, (size_t)threads), started = 0;
  ks_thread *helpers = NULL;
  if (wanted > 1) KS_TRY(helpers = ks_alloc(job, wanted - 1, sizeof *helpers));
  // A thread that cannot start leaves its tasks to the others.
  while (started + 1 < wanted && ks_thread_start(&helpers[started], run_tasks, &queue)) started++;
  run_tasks(&queue);
  for (size_t i = 0; i < started; i++) {
    while (!ks_thread_try_join(&helpers[i])) ks_poll(job);
  }
  ks_free(job, helpers);
  return ks_job_ok(job);
}
