#include "reports/columns.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

void ks_row_spread(ks_query *query, const ks_sample *sample, ks_method method) {
  static const double points[] = {50, 90, 95, 99};
  size_t count = ks_sample_count(sample);
  ks_row_real(query, count ? ks_sample_mean(sample) : NAN);
  ks_row_real(query,
              count && ks_column_wanted(query, "stddev_ns") ? ks_sample_stddev(sample) : NAN);
  ks_row_integer(query, count ? ks_sample_at(sample, 0) : KS_NULL);
  for (size_t i = 0; i < KS_COUNT(points); i++)
    ks_row_real(query, count ? ks_sample_percentile(sample, points[i], method) : NAN);
  ks_row_integer(query, count ? ks_sample_at(sample, count - 1) : KS_NULL);
}

void ks_row_category(ks_query *query, const char *name) {
  bool read = name && ks_column_wanted(query, "category");
  ks_row_text(query,
              read ? ks_category_name(ks_category_of(query->connection->categories, name)) : NULL);
}

void ks_split_add(ks_text *split, const char *name, const char *value) {
  ks_text_printf(split, "%s%s=%s", split->size ? " " : "", name, value ? value : "none");
}

static void add_number(ks_text *split, const char *name, int64_t value) {
  char text[24];
  snprintf(text, sizeof text, "%" PRId64, value);
  ks_split_add(split, name, value == KS_NULL ? NULL : text);
}

void ks_row_split(ks_query *query, const ks_part *part) {
  ks_row_split_after(query, &(ks_text){.job = query->job}, part);
}

void ks_row_split_after(ks_query *query, ks_text *split, const ks_part *part) {
  unsigned parts = part->told_apart;
  const ks_group_key *key = part->key;
  ks_shape_text shape;
  if (parts & KS_FILE) ks_split_add(split, "file", part->profiles->files.items[key->file]);
  if (parts & KS_PID) add_number(split, "pid", key->pid);
  if (parts & KS_DEVICE) add_number(split, "device", key->device);
  if (parts & KS_STREAM) add_number(split, "stream", key->stream);
  if (parts & KS_NVTX) ks_split_add(split, "nvtx", part->nvtx);
  if (parts & KS_SHAPE) {
    ks_split_add(split, "grid", ks_format_shape(key->grid, &shape));
    ks_split_add(split, "block", ks_format_shape(key->block, &shape));
  }
  if (parts & KS_STEP) add_number(split, "step", key->step ? key->step : KS_NULL);
  ks_row_text(query, split->size ? ks_text_finish(split) : NULL);
  ks_free(query->job, split->bytes);
}

static void add_text_part(ks_query *query, bool told_apart, const char *text) {
  told_apart ? ks_row_text(query, text) : ks_row_unsplit(query);
}

static void add_integer_part(ks_query *query, bool told_apart, int64_t value) {
  told_apart ? ks_row_integer(query, value) : ks_row_unsplit(query);
}

void ks_row_parts(ks_query *query, const ks_part *part, unsigned columns) {
  unsigned parts = part->told_apart;
  const ks_group_key *key = part->key;
  add_text_part(query, parts & KS_FILE, part->profiles->files.items[key->file]);
  add_integer_part(query, parts & KS_PID, key->pid);
  if (columns & KS_DEVICE) add_integer_part(query, parts & KS_DEVICE, key->device);
  if (columns & KS_STREAM) add_integer_part(query, parts & KS_STREAM, key->stream);
  if (columns & KS_NVTX) add_text_part(query, parts & KS_NVTX, part->nvtx);
  ks_shape_text shape;
  if (columns & KS_SHAPE) {
    add_text_part(query, parts & KS_SHAPE,
                  parts & KS_SHAPE ? ks_format_shape(key->grid, &shape) : NULL);
    add_text_part(query, parts & KS_SHAPE,
                  parts & KS_SHAPE ? ks_format_shape(key->block, &shape) : NULL);
  }
  ks_row_split_step(query, parts, (size_t)key->step);
}

void ks_row_split_step(ks_query *query, unsigned parts, size_t step) {
  parts &KS_STEP ? ks_row_step_number(query, step) : ks_row_unsplit(query);
}
