#include "analysis/path/edges/builder.h"

bool ks_check_node_count(ks_job *job, size_t count) {
  return count < INT32_MAX ||
         ks_fail(job, "the files have more than 2 billion events; give fewer of them");
}

bool ks_nodes_grow(ks_graph_body *body) {
  return ks_check_node_count(body->job, body->nodes.count) && ks_job_ok(body->job) &&
         KS_RESERVE(body->job, &body->nodes, 1);
}

uint32_t ks_node_of(const ks_graph_file *file, uint32_t operation) {
  const ks_file_stretch *all = file->stretches.items;
  size_t low = 0, high = file->stretches.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (all[middle].end_operation <= operation) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == file->stretches.count || operation < all[low].first_operation) return KS_NO_INDEX;
  return file->node_of[low][operation - all[low].first_operation];
}
