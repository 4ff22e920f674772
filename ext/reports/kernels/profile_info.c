#include <inttypes.h>

#include "analysis/limits/machine.h"
#include "model/steps/steps.h"
#include "reports/arguments.h"
#include "reports/timeline/shared.h"
#include "util/sort.h"

typedef struct {
  ks_description description;
  ks_gpus gpus;
  ks_machines machines;
  KS_VECTOR(int64_t) pids, devices;  // that have launches, ascending
  ks_record_count kernels, graphs;
  size_t kernel_names;
  ks_interval span;  // of the launches; it ends before it starts where there are none
  const char *sql_reason;
  const ks_vendor *vendor;
  int64_t steps;
  const char *steps_found_by;
} facts;

static bool keep_distinct(ks_job *job, int64_t *ids, size_t *count) {
  KS_TRY(ks_sort_by_key(job, ids, *count, sizeof *ids, 0));
  size_t kept = 0;
  for (size_t i = 0; i < *count; i++) {
    if (ids[i] != (kept ? ids[kept - 1] : KS_NULL)) ids[kept++] = ids[i];
  }
  *count = kept;
  return true;
}

static bool count_launches(facts *found, ks_job *job, const ks_model *model) {
  for (const ks_operation_type *type = model->types.items; type < KS_END(&model->types); type++) {
    if (type->work != KS_COPY)
      KS_TRY(KS_PUSH(job, &found->pids, type->pid) && KS_PUSH(job, &found->devices, type->device));
  }
  found->span = (ks_interval){INT64_MAX, INT64_MIN};
  for (const ks_operation *own = model->operations.items; own < KS_END(&model->operations); own++) {
    if (ks_type_of(model, own)->work != KS_COPY)
      found->span =
          (ks_interval){KS_MIN(found->span.start, own->start), KS_MAX(found->span.end, own->end)};
  }
  return keep_distinct(job, found->pids.items, &found->pids.count) &&
         keep_distinct(job, found->devices.items, &found->devices.count);
}

static bool load_file(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  const ks_model *model = view->model;
  facts *found = (facts *)context + file;
  *found = (facts){.kernels = model->kernels,
                   .graphs = model->graphs,
                   .kernel_names = view->launches.names.all.count,
                   .sql_reason = model->sql_reason,
                   .vendor = model->help->vendor};
  for (size_t i = 0; i < model->steps->pids.count; i++) {
    const ks_process_steps *process = &model->steps->processes[i];
    if ((int64_t)process->count > found->steps)
      found->steps = (int64_t)process->count, found->steps_found_by = process->found_by;
  }
  return trace->format->describe(trace, &found->description) &&
         trace->format->gpus(trace, &found->gpus) &&
         ks_machines_read(&found->machines, trace, model) &&
         count_launches(found, trace->keep, model);
}

// A fact that the file does not record has no row.
static bool add_fact(ks_query *query, const char *file, const char *key, const char *text,
                     int64_t number) {
  if (!text && number == KS_NULL) return ks_job_ok(query->job);
  ks_row_text(query, file);
  ks_row_text(query, key);
  text ? ks_row_text(query, text) : ks_row_integer(query, number);
  return ks_row_end(query);
}

static const char *list_ids(ks_job *job, const int64_t *ids, size_t count) {
  ks_text list = {.job = job};
  for (size_t i = 0; i < count; i++) ks_text_printf(&list, "%s%" PRId64, i ? ", " : "", ids[i]);
  return list.bytes;
}

// In the form that the `peaks` setting takes.
static const char *list_peaks(ks_job *job, const ks_machine *machine) {
  ks_text list = {.job = job};
  const char *keys = KS_PRECISION_KEYS ", gb_per_s";
  ks_slice key;
  for (size_t i = 0; ks_list_next(&keys, &key); i++) {
    double peak = i < KS_PRECISIONS ? machine->gflops[i] / 1000 : machine->gb_per_s;
    if (peak > 0)
      ks_text_printf(&list, "%s%.*s=%s", list.size ? ", " : "", (int)key.size, key.bytes,
                     ks_format_real(peak, i == KS_PRECISIONS ? 0
                                          : peak < 10        ? 2
                                                             : 1)
                         .text);
  }
  return list.bytes;
}

static const char *list_sources(ks_job *job, const ks_machine *machine) {
  ks_text list = {.job = job};
  if (machine->overridden) ks_text_printf(&list, "the peaks setting");
  if (machine->source)
    ks_text_printf(&list, "%s%s: %s", list.size ? ", over " : "",
                   machine->name ? machine->name : "unnamed", machine->source);
  if (machine->recorded_bandwidth)
    ks_text_printf(&list, "%sthe file's own bandwidth", list.size ? "; " : "");
  return list.bytes;
}

// For each GPU that has launches.
static bool add_peaks(ks_query *query, const char *file, const facts *found) {
  ks_job *job = query->job;
  for (const int64_t *device = found->devices.items; device < KS_END(&found->devices); device++) {
    const ks_machine *machine = ks_machine_of(&found->machines, *device);
    KS_TRY(add_fact(query, file, ks_format(job, "peaks %" PRId64, *device),
                    list_peaks(job, machine), KS_NULL) &&
           add_fact(query, file, ks_format(job, "peaks_source %" PRId64, *device),
                    list_sources(job, machine), KS_NULL));
  }
  return true;
}

static bool add_gpus(ks_query *query, const char *file, const facts *found) {
  const ks_gpus *gpus = &found->gpus;
  for (size_t i = 0; i < gpus->count; i++) {
    const ks_gpu *gpu = &gpus->items[i];
    ks_text text = {.job = query->job};
    ks_text_printf(&text, "%s", gpu->name ? gpu->name : "unnamed");
    if (gpu->sm_count != KS_NULL)
      ks_text_printf(&text, ", %" PRId64 " %ss", gpu->sm_count, found->vendor->processor);
    KS_TRY(add_fact(query, file, ks_format(query->job, "gpu %" PRId64, gpu->device), text.bytes,
                    KS_NULL));
  }
  return true;
}

static bool add_file(ks_query *query, const char *file, const facts *found) {
  bool any = found->span.start <= found->span.end;
  const char *scan = found->description.scan, *reason = found->description.scan_reason;
  if (!scan) {
    scan = found->sql_reason ? "sql" : "pages";
    reason =
        found->sql_reason ? found->sql_reason : "the file's pages hold just what SQL would read";
  }
  const struct {
    const char *key, *text;
    int64_t number;
  } all[] = {
      {"exporter", found->description.exporter, KS_NULL},
      {"exporter_version", found->description.exporter_version, KS_NULL},
      {"schema_version", found->description.schema_version, KS_NULL},
      {"rank", found->description.rank, KS_NULL},
      {"devices", list_ids(query->job, found->devices.items, found->devices.count), KS_NULL},
      {"processes", NULL, (int64_t)found->pids.count},
      {"pids", list_ids(query->job, found->pids.items, found->pids.count), KS_NULL},
      {"kernels", NULL, (int64_t)found->kernel_names},
      {"kernel_launches", NULL, (int64_t)found->kernels.possible},
      {"graph_launches", NULL, (int64_t)found->graphs.possible},
      {"copies", NULL, found->description.copies},
      {"memsets", NULL, found->description.memsets},
      {"api_rows", NULL, found->description.calls},
      {"nvtx_rows", NULL, found->description.range_events},
      {"first_launch_ns", NULL, any ? found->span.start : KS_NULL},
      {"span_ns", NULL, any ? ks_length(found->span) : KS_NULL},
      {"steps", NULL, found->steps ? found->steps : KS_NULL},
      {"steps_found_by", found->steps_found_by, KS_NULL},
      {"scan", scan, KS_NULL},
      {"scan_reason", reason, KS_NULL},
  };
  for (size_t i = 0; i < KS_COUNT(all); i++)
    KS_TRY(add_fact(query, file, all[i].key, all[i].text, all[i].number));
  return add_gpus(query, file, found) && add_peaks(query, file, found);
}

static bool run(ks_query *query) {
  ks_views *all = ks_read_views(query, "", KS_STEP_BOUNDS);
  facts *files = all ? ks_alloc(query->job, all->profiles.files.count, sizeof *files) : NULL;
  KS_TRY(files && ks_views_visit(all, load_file, files));
  for (size_t i = 0; i < all->profiles.files.count; i++)
    KS_TRY(add_file(query, all->profiles.files.items[i], &files[i]));
  return true;
}

static const ks_column columns[] = {
    KS_FILE_COLUMN,
    KS_COLUMN("key", TEXT, "The fact. Devices, processes and span_ns are those of the launches."),
    KS_COLUMN("value", ANY, "An integer or text."),
    {0},
};

static const ks_argument arguments[] = {KS_PROFILE_ARGUMENT, {0}};

const ks_table ks_profile_info_table = {
    .name = "profile_info",
    .help = "Facts about a file: exporter, GPUs and their peaks, processes, counts, span, and "
            "which scan reads it "
            "and why.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .run = run,
};
