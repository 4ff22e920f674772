#include "util/os/stamp.h"

#include <inttypes.h>

#include "util/os/files.h"

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

// Most file systems follow the kernel's tick; FAT and some servers count one or two seconds.
#define SHORT_TICK (20 * MILLISECOND)
#define LONG_TICK (2 * SECOND)

typedef struct {
  uint64_t identity, size;
  int64_t written, changed, now;  // nanoseconds
} facts;

#ifdef _WIN32
#include <windows.h>

static int64_t nanoseconds(FILETIME time) {
  // Centuries before 1970 would not fit.
  const uint64_t ticks_to_1970 = 116444736000000000U;
  return (int64_t)((((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) - ticks_to_1970) *
                   100);
}

static bool look_up(ks_job *job, const char *path, facts *found) {
  wchar_t *wide = ks_widen(job, path);
  WIN32_FILE_ATTRIBUTE_DATA data;
  KS_TRY(wide && GetFileAttributesExW(wide, GetFileExInfoStandard, &data));
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  int64_t written = nanoseconds(data.ftLastWriteTime);
  *found = (facts){(uint64_t)nanoseconds(data.ftCreationTime),
                   (uint64_t)data.nFileSizeHigh << 32 | data.nFileSizeLow, written, written,
                   nanoseconds(now)};
  return true;
}

#else
#include <sys/stat.h>
#include <time.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

static int64_t nanoseconds(struct timespec time) {
  return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

static bool look_up(ks_job *job, const char *path, facts *found) {
  (void)job;
  struct stat status;
  struct timespec now;
  KS_TRY(stat(path, &status) == 0 && clock_gettime(CLOCK_REALTIME, &now) == 0);
  *found =
      (facts){(uint64_t)status.st_ino ^ (uint64_t)status.st_dev << 40, (uint64_t)status.st_size,
              nanoseconds(status.st_mtim), nanoseconds(status.st_ctim), nanoseconds(now)};
  return true;
}
#endif

static bool is_fresh(const facts *file) {
  int64_t tick = file->changed % (10 * MILLISECOND) ? SHORT_TICK : LONG_TICK;
  return file->changed > file->now - tick && file->changed < file->now + tick;
}

bool ks_file_stamp(const char *path, bool may_wait, ks_text *stamp, bool *settled) {
  facts file = {0};
  bool exists = look_up(stamp->job, path, &file);
  if (exists && may_wait && is_fresh(&file)) {
    ks_sleep_ms(SHORT_TICK / MILLISECOND);
    exists = look_up(stamp->job, path, &file);
  }
  if (exists && is_fresh(&file)) *settled = false;
  ks_text_printf(stamp, "%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 ";", file.identity,
                 file.size, file.written, file.changed);
  return ks_text_finish(stamp) != NULL;
}

bool ks_file_came_first(ks_job *job, const char *first, const char *second) {
  facts a, b;
  return look_up(job, first, &a) && look_up(job, second, &b) && a.written <= b.written &&
         a.changed <= b.changed;
}
