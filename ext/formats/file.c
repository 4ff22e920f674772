// Files are opened through SQLite's VFS, as if they were databases. Closing any descriptor of a
// file drops the process's POSIX locks on it, and a user may name a database that is in use: the
// VFS knows those and puts the close off. On Windows it also turns UTF-8 paths into wide ones.
#include "formats/file.h"

#include "util/os/files.h"
#include "util/progress.h"
#include "util/sqlite.h"

enum { LARGEST_READ = 1 << 16 };  // a database page; the VFS need not take more

// Reading past this is more than a look at what kind of file it is.
enum { LONGEST_HEAD = 1 << 20 };

typedef struct {
  ks_progress progress;
  const char *name;  // in the form that xOpen needs, which must outlive the file
  _Alignas(max_align_t) sqlite3_file file;  // and the rest of the VFS's own structure
} open_file;

static void close_file(void *pointer) {
  open_file *opened = pointer;
  ks_progress_end(&opened->progress);
  if (opened->file.pMethods) opened->file.pMethods->xClose(&opened->file);
  if (opened->name) sqlite3_free_filename((char *)opened->name);
}

static void note_progress(ks_progress *progress, const ks_input *input, uint64_t reached) {
  if (reached <= LONGEST_HEAD || (int64_t)reached <= progress->done) return;
  if (!progress->total) ks_progress_begin(progress, KS_BYTE_PROGRESS, (int64_t)input->size);
  ks_progress_advance(progress, (int64_t)reached - progress->done);
}

static bool read_file(ks_job *job, const ks_input *input, uint64_t offset, char *buffer,
                      size_t *wanted) {
  open_file *opened = (open_file *)input->handle;
  sqlite3_file *file = &opened->file;
  size_t size = *wanted = (size_t)KS_MIN(*wanted, input->size - offset);
  for (size_t done = 0; done < size; done += LARGEST_READ) {
    int status = file->pMethods->xRead(file, buffer + done, (int)KS_MIN(size - done, LARGEST_READ),
                                       (sqlite3_int64)offset + (sqlite3_int64)done);
    if (status == SQLITE_IOERR_SHORT_READ) return ks_fail(job, "the file shrank while it was read");
    if (status != SQLITE_OK) return ks_fail(job, "cannot read it: %s", sqlite3_errstr(status));
  }
  note_progress(&opened->progress, input, offset + size);
  return true;
}

// Opening a FIFO would wait for a writer, beyond the reach of an interrupt.
static bool check_regular(ks_job *job, const char *path) {
  ks_file_kind kind;
  KS_TRY(ks_file_kind_of(job, path, &kind));
  if (kind == KS_NO_FILE) return ks_fail(job, "no such file");
  return kind == KS_REGULAR_FILE ||
         ks_fail(job, "it is a folder, a pipe or a device; name a file, or pass a BLOB");
}

static bool check_status(ks_job *job, int status, const char *problem) {
  if ((status & 0xFF) == SQLITE_OK) return true;
  if (status == SQLITE_NOMEM || status == SQLITE_IOERR_NOMEM) return ks_fail_memory(job);
  return ks_fail(job, "%s", problem);
}

bool ks_file_open(ks_job *job, const char *path, ks_input *input) {
  KS_TRY(check_regular(job, path));
  // The host's default may encrypt or compress.
  sqlite3_vfs *vfs = sqlite3_vfs_find(KS_PLAIN_VFS);
  if (!vfs) vfs = sqlite3_vfs_find(NULL);
  char *full = ks_alloc(job, (size_t)vfs->mxPathname + 2, 1);
  open_file *opened = ks_alloc(job, 1, sizeof *opened + (size_t)vfs->szOsFile);
  KS_TRY(full && opened && ks_defer(job, close_file, opened));
  int status = vfs->xFullPathname(vfs, path, vfs->mxPathname + 1, full);
  KS_TRY(check_status(job, status, "its full path is too long for SQLite; pass it as a BLOB"));
  if (!(opened->name = sqlite3_create_filename(full, "", "", 0, NULL))) return ks_fail_memory(job);

  int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_MAIN_DB;
  sqlite3_int64 size = 0;
  status = vfs->xOpen(vfs, opened->name, &opened->file, flags, &flags);
  if (status == SQLITE_OK) status = opened->file.pMethods->xFileSize(&opened->file, &size);
  *input = (ks_input){
      .path = path, .full_path = full, .size = (uint64_t)size, .read = read_file, .handle = opened};
  return check_status(job, status, "cannot open it; check that you may read it");
}
