#include <math.h>

#include "analysis/limits/machine.h"
#include "reports/timeline/shared.h"

#define PARTS "file, pid, device, stream, nvtx, step"

// What the copies of one type cross.
typedef struct {
  int64_t device;
  ks_direction direction;
  ks_link link;
} route;

typedef struct {
  KS_VECTOR(route) routes;
} file_routes;

typedef struct {
  ks_groups *groups;
  file_routes *files;
} visit;

static bool summarize_file(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const visit *all = context;
  const ks_model *model = view->model;
  ks_machines machines;
  ks_keys seen = {.job = trace->job, .width = 2};
  KS_TRY(ks_machines_read(&machines, trace, model));
  for (const ks_operation_type *type = model->types.items; type < KS_END(&model->types); type++) {
    size_t number;
    if (type->work != KS_COPY ||
        !ks_in_place(view->selection, type->pid, type->device, type->stream))
      continue;
    KS_TRY(ks_keys_add(&seen, (int64_t[]){type->device, type->direction}, &number));
    if (number == all->files[file].routes.count)
      KS_TRY(KS_PUSH(trace->keep, &all->files[file].routes,
                     (route){type->device, type->direction,
                             ks_link_of(ks_machine_of(&machines, type->device), type->direction)}));
  }
  all->groups[file] = ks_groups_make(trace->keep, true);
  return ks_summarize_copies(&all->groups[file], view);
}

// None where the row's GPUs have different ones.
static ks_link link_of(const ks_views *all, const file_routes *files, const ks_group_key *key,
                       const char *operation) {
  unsigned parts = all->selection.parts;
  const ks_link *found = NULL;
  size_t first = parts & KS_FILE ? (size_t)key->file : 0;
  for (size_t i = first; i < (parts & KS_FILE ? first + 1 : all->profiles.files.count); i++) {
    for (const route *own = files[i].routes.items; own < KS_END(&files[i].routes); own++) {
      if ((parts & KS_DEVICE && own->device != key->device) ||
          strcmp(ks_direction_name(own->direction), operation) != 0)
        continue;
      if (found && found->gb_per_s != own->link.gb_per_s) return (ks_link){0};
      found = &own->link;
    }
  }
  return found ? *found : (ks_link){0};
}

// A cache can beat the memory. A copy that beats a link took another.
static void add_link(ks_query *query, ks_link link, double gb_per_s) {
  bool known = link.name && (!(gb_per_s > link.gb_per_s) || strcmp(link.name, KS_MEMORY_LINK) == 0);
  ks_row_text(query, known ? link.name : NULL);
  ks_row_real(query, known ? link.gb_per_s : NAN);
  ks_row_real(query, known && !isnan(gb_per_s) ? fmin(100 * gb_per_s / link.gb_per_s, 100) : NAN);
}

static bool run(ks_query *query) {
  ks_groups groups;
  ks_views *all = ks_read_views(query, PARTS, KS_COPIES);
  KS_TRY(all);
  size_t count = all->profiles.files.count;
  visit files = {ks_alloc(query->job, count, sizeof groups),
                 ks_alloc(query->job, count, sizeof(file_routes))};
  KS_TRY(files.groups && files.files && ks_views_visit(all, summarize_file, &files) &&
         ks_views_pool(all, files.groups, &groups) &&
         ks_check_summary(all, &all->copies_seen, "copy", KS_COPY_RECORDS));
  for (size_t i = 0; i < groups.all.count; i++) {
    const ks_group *group = &groups.all.items[i];
    ks_part part = ks_group_part(all, &groups, group);
    int64_t bytes = group->sums->unsized ? KS_NULL : group->sums->bytes,
            total = group->durations.total;
    ks_row_text(query, ks_group_name(&groups, group));
    ks_row_text(query, ks_groups_text(&groups, group->key.kinds[0]));
    ks_row_text(query, ks_groups_text(&groups, group->key.kinds[1]));
    ks_row_integer(query, (int64_t)ks_sample_count(&group->durations));
    ks_row_integer(query, bytes);
    ks_row_integer(query, total);
    double gb_per_s = bytes != KS_NULL && total ? (double)bytes / (double)total : NAN;
    ks_row_real(query, gb_per_s);
    ks_row_spread(query, &group->durations, ks_read_method(query));
    ks_row_split(query, &part);
    add_link(query, link_of(all, files.files, &group->key, ks_group_name(&groups, group)),
             gb_per_s);
    ks_row_parts(query, &part, KS_DEVICE | KS_STREAM | KS_NVTX);
    KS_TRY(ks_row_end(query));
  }
  return true;
}

static const ks_column columns[] = {
    KS_COLUMN("operation", TEXT, "The direction, such as Host-to-Device; or Memset."),
    KS_COLUMN("source_kind", TEXT, "The memory read: Pageable, Pinned, Device, Managed and so on."),
    KS_COLUMN("destination_kind", TEXT, "The memory written."),
    KS_COLUMN("calls", INTEGER, "How many there were."),
    KS_COLUMN("bytes", INTEGER, "The bytes that they moved."),
    KS_COLUMN("total_ns", INTEGER, "The sum of their durations on the GPU."),
    KS_COLUMN("gb_per_s", REAL, "bytes over total_ns, which is in units of 10^9 bytes a second."),
    KS_SPREAD_COLUMNS,
    KS_SPLIT_COLUMN,
    KS_COLUMN("link", TEXT, "The best that the GPU has for them, such as PCIe 4 x16; or memory."),
    KS_COLUMN("link_gb_per_s", REAL,
              "Its peak one way. A copy within the GPU gets half the memory's."),
    KS_COLUMN("pct_of_peak", REAL, "gb_per_s as a share of link_gb_per_s."),
    KS_PLACE_COLUMNS,
    KS_NVTX_COLUMN,
    KS_STEP_COLUMN,
    {0},
};

static const ks_argument arguments[] = {
    KS_PROFILE_ARGUMENT, KS_WINDOW_ARGUMENTS, KS_PLACE_ARGUMENTS, KS_RANGE_ARGUMENTS,
    KS_SPLIT_BY(PARTS),  KS_METHOD_ARGUMENT,  KS_STEP_ARGUMENTS,  {0}};

const ks_table ks_memcpy_stats_table = {
    .name = "memcpy_stats",
    .help = "What copies and memsets cost, by direction and kind of memory, biggest first.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
