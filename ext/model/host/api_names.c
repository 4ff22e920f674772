#include "model/host/api_names.h"

#include <string.h>

#include "util/sqlite.h"

const char *ks_cause_name(ks_cause cause) {
  static const char *const names[KS_CAUSE_COUNT] = {
      "sync",     "copy",    "alloc", "launch", "api",       "os",     "mpi",
      "profiler", "loading", "host",  "queued", "migration", "unknown"};
  return names[cause];
}

ks_cause ks_cause_named(const char *name) {
  ks_cause cause = 0;
  while (cause < KS_CAUSE_UNKNOWN && strcmp(ks_cause_name(cause), name) != 0) cause++;
  return cause;
}

ks_slice ks_api_plain_name(const char *name) {
  const char *suffix = strrchr(name, '_');
  size_t digits = suffix && suffix[1] == 'v' ? strspn(suffix + 2, "0123456789") : 0;
  // A short one, as in cuMemAlloc_v2, names another function.
  bool versioned = digits >= 4 && !suffix[2 + digits];
  return (ks_slice){name, versioned ? (size_t)(suffix - name) : strlen(name)};
}

// GLOB patterns. Within a source, the first that matches decides.
static const struct {
  ks_record_kind source;
  const char *pattern;
  struct {
    ks_cause cause;
    ks_call_role role;
  } kind;
} rules[] = {
    {KS_CALL_RECORDS, "*LaunchHostFunc*", {KS_CAUSE_LAUNCH, KS_CALLS_BACK}},
    {KS_CALL_RECORDS, "*StreamAddCallback*", {KS_CAUSE_API, KS_CALLS_BACK}},
    {KS_CALL_RECORDS, "*LaunchAttribute*", {KS_CAUSE_LAUNCH, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*Launch*", {KS_CAUSE_LAUNCH, KS_LAUNCHES_WORK}},
    // Intel's, which the names of CUDA's and HIP's would misread.
    {KS_CALL_RECORDS, "*Enqueue*Mem*", {KS_CAUSE_COPY, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "ze*AppendMemory*", {KS_CAUSE_COPY, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "zeEventHostSynchronize", {KS_CAUSE_SYNC, KS_AWAITS_EVENT}},
    {KS_CALL_RECORDS, "ze*Synchronize", {KS_CAUSE_SYNC, KS_AWAITS_STREAM}},
    {KS_CALL_RECORDS, "*BeginCapture*", {KS_CAUSE_API, KS_BEGINS_CAPTURE}},
    {KS_CALL_RECORDS, "*EndCapture*", {KS_CAUSE_API, KS_ENDS_CAPTURE}},
    {KS_CALL_RECORDS, "*Graph*", {KS_CAUSE_API, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*StreamSynchronize*", {KS_CAUSE_SYNC, KS_AWAITS_STREAM}},
    {KS_CALL_RECORDS, "*EventSynchronize*", {KS_CAUSE_SYNC, KS_AWAITS_EVENT}},
    {KS_CALL_RECORDS, "*Synchronize*", {KS_CAUSE_SYNC, KS_AWAITS_DEVICE}},
    {KS_CALL_RECORDS, "*StreamWaitEvent*", {KS_CAUSE_API, KS_ORDERS_STREAM}},
    {KS_CALL_RECORDS, "*EventRecord*", {KS_CAUSE_API, KS_RECORDS_EVENT}},
    {KS_CALL_RECORDS, "*EventQuery*", {KS_CAUSE_API, KS_POLLS}},
    {KS_CALL_RECORDS, "*StreamQuery*", {KS_CAUSE_API, KS_POLLS}},
    {KS_CALL_RECORDS, "*Memcpy*Async*", {KS_CAUSE_COPY, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*Memcpy*Peer*", {KS_CAUSE_COPY, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*Memcpy*", {KS_CAUSE_COPY, KS_AWAITS_COPY}},
    {KS_CALL_RECORDS, "*Memset*", {KS_CAUSE_COPY, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*MemPrefetch*", {KS_CAUSE_COPY, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*MemGet*", {KS_CAUSE_API, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*FreeAsync*", {KS_CAUSE_ALLOC, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*MemAddress*", {KS_CAUSE_ALLOC, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*Free*", {KS_CAUSE_ALLOC, KS_FREES}},
    {KS_CALL_RECORDS, "*Malloc*", {KS_CAUSE_ALLOC, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*Alloc*", {KS_CAUSE_ALLOC, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*Host*[Rr]egister*", {KS_CAUSE_ALLOC, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*MemCreate*", {KS_CAUSE_ALLOC, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*MemRelease*", {KS_CAUSE_ALLOC, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*MemMap*", {KS_CAUSE_ALLOC, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*MemUnmap*", {KS_CAUSE_ALLOC, KS_NO_ROLE}},
    {KS_CALL_RECORDS, "*MemSetAccess*", {KS_CAUSE_ALLOC, KS_NO_ROLE}},

    {KS_CALL_RECORDS, "urQueueFinish", {KS_CAUSE_SYNC, KS_AWAITS_STREAM}},
    {KS_CALL_RECORDS, "urEventWait", {KS_CAUSE_SYNC, KS_AWAITS_EVENT}},

    {KS_OS_CALL_RECORDS, "pthread_cond_*wait", {KS_CAUSE_OS, KS_AWAITS_THREAD}},
    {KS_OS_CALL_RECORDS, "pthread_*join*", {KS_CAUSE_OS, KS_AWAITS_THREAD}},
    {KS_OS_CALL_RECORDS, "pthread_barrier_wait", {KS_CAUSE_OS, KS_AWAITS_THREAD}},
    {KS_OS_CALL_RECORDS, "pthread_*[_dr]lock", {KS_CAUSE_OS, KS_AWAITS_THREAD}},
    {KS_OS_CALL_RECORDS, "sem_*wait", {KS_CAUSE_OS, KS_AWAITS_THREAD}},
    {KS_OS_CALL_RECORDS, "futex", {KS_CAUSE_OS, KS_AWAITS_THREAD}},
    {KS_OS_CALL_RECORDS, "WaitFor*Object*", {KS_CAUSE_OS, KS_AWAITS_THREAD}},
    {KS_OS_CALL_RECORDS, "*", {KS_CAUSE_OS, KS_NO_ROLE}},

    {KS_MPI_CALL_RECORDS, "*", {KS_CAUSE_MPI, KS_NO_ROLE}},

    // CUPTI also calls it overhead when the driver loads code or its queue is full, which happens
    // without a profiler too.
    {KS_STALL_RECORDS, "*Module Loading*", {KS_CAUSE_LOADING, KS_NO_ROLE}},
    {KS_STALL_RECORDS, "*Function Loading*", {KS_CAUSE_LOADING, KS_NO_ROLE}},
    {KS_STALL_RECORDS, "*Compiler*", {KS_CAUSE_LOADING, KS_NO_ROLE}},
    {KS_STALL_RECORDS, "*Command Buffer Full*", {KS_CAUSE_LAUNCH, KS_NO_ROLE}},
    {KS_STALL_RECORDS, "*", {KS_CAUSE_PROFILER, KS_NO_ROLE}},
};

ks_call_kind ks_call_kind_of(ks_record_kind source, const char *name) {
  for (size_t i = 0; i < KS_COUNT(rules); i++) {
    if (rules[i].source != source || sqlite3_strglob(rules[i].pattern, name) != 0) continue;
    ks_call_role role = rules[i].kind.role;
    return (ks_call_kind){rules[i].kind.cause, role,
                          role == KS_LAUNCHES_WORK && strstr(name, "Graph")};
  }
  return (ks_call_kind){KS_CAUSE_API, KS_NO_ROLE, false};
}
