#include "table/kept.h"

#include "table/probe.h"

// Past this, all but the current result are dropped.
#define MOST_HELD_BYTES ((size_t)256 << 20)

void ks_kept_init(ks_kept *kept) {
  ks_job_init(&kept->job, 1);
  kept->requests = (ks_keys){.job = &kept->job, .width = 1};
}

static void drop(ks_kept *kept, size_t number) {
  ks_result_free(kept->results.items[number]);
  kept->results.items[number] = NULL;
}

void ks_kept_release(ks_kept *kept) {
  for (size_t i = 0; i < kept->results.count; i++) drop(kept, i);
  ks_job_release(&kept->job);
}

static bool answers(const ks_result *result, const ks_request *request) {
  KS_TRY(result && ks_job_ok(&result->sql.job) && result->added_parts == request->added_parts &&
         result->wanted == request->wanted && result->given_fields == request->given);
  for (ks_fields rest = request->given; rest;) {
    int field = ks_fields_take(&rest);
    KS_TRY(ks_given_equals(&result->given[field], request->values[field]));
  }
  return true;
}

static int64_t hash_request(const ks_request *request) {
  uint64_t hash = ks_hash_mix(ks_hash_mix(0, request->given), request->added_parts);
  for (ks_fields rest = request->given; rest;) {
    sqlite3_value *value = request->values[ks_fields_take(&rest)];
    hash = ks_hash_mix(hash, ks_value_hash(value));
  }
  return (int64_t)hash;
}

// Rows on demand stand on a whole view, so they are not held.
static bool put_aside(ks_kept *kept) {
  ks_result *result = kept->current;
  kept->current = NULL;
  if (!result) return true;
  if (result->make_row) {
    drop(kept, kept->number);
    return true;
  }
  size_t bytes = sizeof *result + result->cells.capacity * sizeof(ks_cell) + result->byte_count;
  if (!result->bytes_counted) KS_TRY(KS_PUSH(&kept->job, &kept->held, kept->number));
  kept->held_bytes += bytes - result->bytes_counted;
  result->bytes_counted = bytes;
  return true;
}

static void make_room(ks_kept *kept) {
  if (kept->held_bytes <= MOST_HELD_BYTES) return;
  while (kept->held.count) drop(kept, kept->held.items[--kept->held.count]);
  kept->held_bytes = 0;
}

bool ks_kept_answer(ks_kept *kept, const ks_layout *layout, ks_connection *connection,
                    const ks_request *request) {
  kept->repeated = true;
  if (answers(kept->current, request)) return true;
  int64_t hash = hash_request(request);
  KS_TRY(put_aside(kept) && ks_keys_add(&kept->requests, &hash, &kept->number));
  if (kept->number == kept->results.count) {
    kept->repeated = false;
    KS_TRY(KS_PUSH(&kept->job, &kept->results, NULL));
  }
  ks_result **slot = &kept->results.items[kept->number];
  if (!answers(*slot, request)) {
    drop(kept, kept->number);
    make_room(kept);
    KS_TRY(*slot = ks_result_make(layout, connection, request));
    // The arguments take turns, and each turn would read the profile again.
    if (kept->repeated && (*slot)->make_row && ks_job_ok(&(*slot)->sql.job))
      (void)ks_result_store(*slot);
  }
  kept->current = *slot;
  return true;
}
