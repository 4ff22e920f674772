#include "formats/gzip.h"

#include <zlib.h>

enum { PIECE = 1 << 16, LARGEST_OUTPUT = 1 << 20, GZIP_ONLY = 16 + MAX_WBITS };

typedef struct {
  ks_input stored;
  z_stream stream;
  uint64_t read, inflated;                  // bytes so far
  uint64_t stretch_read, stretch_inflated;  // and where the ratio was last checked
  bool between_members;
  char piece[PIECE], skipped[PIECE];
} inflater;

static bool check_status(ks_job *job, const inflater *gzip, int status) {
  if (status == Z_MEM_ERROR) return ks_fail_memory(job);
  if (status != Z_OK && status != Z_STREAM_END) {
    return ks_fail(job,
                   "the gzip data is damaged (%s); copy the file again, and see that no two "
                   "processes write to the same one",
                   gzip->stream.msg ? gzip->stream.msg : zError(status));
  }
  return true;
}

// Of each stretch, so that a sound start buys no time for what follows.
static bool check_ratio(ks_job *job, inflater *gzip) {
  uint64_t inflated = gzip->inflated - gzip->stretch_inflated;
  if (inflated <= (uint64_t)KS_GZIP_STRETCH_MIB << 20) return true;
  uint64_t read = gzip->read - gzip->stream.avail_in - gzip->stretch_read;
  gzip->stretch_read += read;
  gzip->stretch_inflated += inflated;
  return inflated / KS_MAX_GZIP_RATIO <= read ||
         ks_fail(job,
                 "it inflates to more than the limit of %d times its size, which no recording "
                 "does; if you trust it, unpack it first",
                 KS_MAX_GZIP_RATIO);
}

static bool inflate_next(ks_job *job, inflater *gzip, char *buffer, size_t *size) {
  z_stream *stream = &gzip->stream;
  size_t done = 0;
  while (done < *size) {
    KS_TRY(ks_poll(job));
    if (!stream->avail_in) {
      size_t got = PIECE;
      KS_TRY(gzip->stored.read(job, &gzip->stored, gzip->read, gzip->piece, &got));
      gzip->read += got;
      stream->next_in = (Bytef *)gzip->piece;
      stream->avail_in = (uInt)got;
      if (!got && gzip->between_members) break;
    }
    if (gzip->between_members) {
      // Tapes and writers that make room beforehand leave zeros, which gzip itself passes over.
      while (stream->avail_in && !*stream->next_in) stream->next_in++, stream->avail_in--;
      if (!stream->avail_in) continue;
      inflateReset(stream);
    }
    uInt room = stream->avail_out = (uInt)KS_MIN(*size - done, LARGEST_OUTPUT);
    stream->next_out = (Bytef *)buffer + done;
    int status = inflate(stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) {
      return ks_fail(job, "the file is cut short: its gzip data does not end; copy it again, or "
                          "wait until it has been written");
    }
    done += room - stream->avail_out;
    gzip->inflated += room - stream->avail_out;
    gzip->between_members = status == Z_STREAM_END;
    KS_TRY(check_status(job, gzip, status) && check_ratio(job, gzip));
  }
  *size = done;
  return true;
}

static bool read_inflated(ks_job *job, const ks_input *input, uint64_t offset, char *buffer,
                          size_t *size) {
  inflater *gzip = (inflater *)input->handle;
  if (offset < gzip->inflated) {
    gzip->read = gzip->inflated = gzip->stream.avail_in = 0;
    gzip->stretch_read = gzip->stretch_inflated = 0;
    gzip->between_members = true;
  }
  for (size_t skip = 1; skip && gzip->inflated < offset;) {
    skip = (size_t)KS_MIN(offset - gzip->inflated, PIECE);
    KS_TRY(inflate_next(job, gzip, gzip->skipped, &skip));
  }
  return inflate_next(job, gzip, buffer, size);
}

static void end_stream(void *stream) {
  inflateEnd(stream);
}

bool ks_input_gunzip(ks_job *job, ks_input *input) {
  ks_input_kind kind;
  KS_TRY(ks_input_sniff(job, input, &kind));
  if (kind != KS_INPUT_GZIP) return true;
  inflater *gzip = ks_alloc(job, 1, sizeof *gzip);
  KS_TRY(gzip && check_status(job, gzip, inflateInit2(&gzip->stream, GZIP_ONLY)) &&
         ks_defer(job, end_stream, &gzip->stream));
  gzip->stored = *input;
  input->gzipped = true;
  input->read = read_inflated;
  input->handle = gzip;
  return true;
}
