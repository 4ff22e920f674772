// The processes and threads of one file, numbered from 0.
#pragma once

#include "util/intern.h"
#include "util/ordered.h"

typedef struct {
  int64_t pid, tid;
  uint32_t process;
  bool takes_over;  // it works while the main one waits, so that one's ranges hold its own too
} ks_host_thread;

typedef struct {
  ks_keys processes;  // by pid
  ks_keys keys;       // by pid and tid
  KS_VECTOR(ks_host_thread) all;
} ks_threads;

static inline ks_threads ks_threads_make(ks_job *job) {
  return (ks_threads){.processes = {.job = job, .width = 1}, .keys = {.job = job, .width = 2}};
}

// Finds or adds.
static inline bool ks_threads_add(ks_threads *threads, int64_t pid, int64_t tid, uint32_t *thread) {
  size_t number, process;
  KS_TRY(ks_keys_add(&threads->keys, (int64_t[]){pid, tid}, &number));
  *thread = (uint32_t)number;
  return number < threads->all.count ||
         (ks_keys_add(&threads->processes, &pid, &process) &&
          KS_PUSH(threads->keys.job, &threads->all,
                  (ks_host_thread){pid, tid, (uint32_t)process, false}));
}
