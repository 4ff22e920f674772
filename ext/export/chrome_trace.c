#include "export/chrome_trace.h"

#include <inttypes.h>

#include "analysis/excerpt.h"
#include "analysis/path/walk.h"
#include "export/events.h"

// Viewers read a time as a double, which past this could lose a nanosecond.
#define LATEST_EXACT_TIME INT64_C(100000000000000)

typedef struct {
  ks_excerpt excerpt;
  ks_gpus gpus;
  int64_t *groups;  // by process, for those with a piece on a thread; else 0
} file_part;

// Of a piece of the text, which then takes about a megabyte.
enum { SLICES_OF_A_PIECE = 4096 };

typedef struct ks_chrome_trace {
  ks_job *job;
  ks_graph graph;
  file_part *files;
  ks_segments path;
  size_t piece_count, slices_of_a_piece;

  // Set afresh whenever the writing starts over.
  ks_events events;
  int64_t next_group;
  ks_track path_track;
  ks_keys devices;  // by file and number
  ks_gpus gpus;     // in that order, with the trace's numbers

  // Where the writing is.
  size_t next_piece, next_segment, file, next_slice, next_step;
  const ks_lane_steps *steps;  // of the GPU that was begun last
  const ks_view *view;
  int64_t earlier_calls;  // of the files before
  int64_t gpu_group, device;
  ks_tracks tracks;
} writer;

static bool visit_file(void *context, size_t file, ks_trace *trace, const ks_view *view) {
  writer *out = context;
  (void)view;
  return trace->format->gpus(trace, &out->files[file].gpus);
}

static bool load(writer *out, ks_views *all) {
  ks_graph *graph = &out->graph;
  KS_TRY((out->files = ks_alloc(out->job, all->profiles.files.count, sizeof *out->files)) &&
         ks_graph_load(graph, all, KS_ALL_FILES, visit_file, out) &&
         ks_path_list_all(graph, &out->path));
  for (size_t i = 0; i < graph->file_count; i++)
    KS_TRY(ks_excerpt_make(&out->files[i].excerpt, out->job, graph->files[i].view,
                           graph->files[i].window));
  return true;
}

static ks_interval on_common_clock(const writer *out, size_t file, ks_interval time) {
  return (ks_interval){ks_common_time(&out->graph, file, time.start),
                       ks_common_time(&out->graph, file, time.end)};
}

// The profile's own times are kept where viewers can take them.
static int64_t find_base(const writer *out) {
  int64_t first = out->path.count ? out->path.items[0].time.start : INT64_MAX, last = 0;
  for (size_t file = 0; file < out->graph.file_count; file++) {
    const ks_excerpt *excerpt = &out->files[file].excerpt;
    for (size_t i = 0; i < excerpt->pieces.count; i++) {
      ks_interval time = on_common_clock(out, file, excerpt->pieces.items[i].time);
      first = KS_MIN(first, time.start);
      last = KS_MAX(last, time.end);
    }
  }
  return first > 0 && last < LATEST_EXACT_TIME ? 0 : first - 1000;
}

// Before any other group, so that processes keep their ids.
static bool claim_processes(writer *out) {
  for (size_t file = 0; file < out->graph.file_count; file++) {
    const ks_threads *threads = &out->graph.files[file].view->model->host.threads;
    file_part *own = &out->files[file];
    KS_TRY(own->groups = ks_alloc(out->job, threads->processes.count, sizeof *own->groups));
    for (size_t i = 0; i < own->excerpt.pieces.count; i++) {
      const ks_piece *piece = &own->excerpt.pieces.items[i];
      if (piece->kind == KS_OPERATION_PIECE) continue;
      int64_t *group = &own->groups[threads->all.items[piece->place].process];
      if (*group) continue;
      *group = ks_events_claim(&out->events, KS_GROUP_IDS, piece->pid);
      ks_events_claim(&out->events, *group, *group);
    }
  }
  return true;
}

// "stream 7", or "stream" where the number is not recorded.
static const char *numbered(const writer *out, const char *noun, int64_t number) {
  const char *text = number == KS_NULL ? noun : ks_format(out->job, "%s %" PRId64, noun, number);
  return text ? text : "";
}

static const char *file_name(const writer *out, size_t file) {
  return out->graph.file_count > 1 ? ks_base_name(out->graph.all->profiles.files.items[file])
                                   : NULL;
}

// Perfetto puts the id after a name, so this does not end in a number.
static void name_group(writer *out, int64_t group, const char *part, int64_t pid) {
  const char *file = file_name(out, out->file);
  ks_events_name_group(&out->events, group,
                       ks_format(out->job, "%s (%s%s%s)", part, file ? file : "", file ? ", " : "",
                                 numbered(out, "process", pid)));
}

static void begin_path(writer *out) {
  ks_events *events = &out->events;
  int64_t group = ks_events_claim_next(events, KS_GROUP_IDS, &out->next_group);
  ks_track track = out->path_track = (ks_track){group, group};
  ks_events_name_group(events, group, "Critical path");
  ks_events_name_track(events, track, "critical path");
}

static bool write_segment(writer *out, const ks_segment *segment) {
  ks_events *events = &out->events;
  ks_events_begin_slice(events, out->path_track, segment->time, "critical_path",
                        ks_segment_label(&out->graph, segment));
  ks_events_add_text(events, "kind", ks_path_kind_name(segment->kind));
  ks_events_add_text(
      events, "file",
      file_name(out, ks_file_of(&out->graph, ks_node_at(&out->graph, segment->node))));
  return ks_events_end_slice(events);
}

// The main thread is the one with its process's id.
static void begin_thread(writer *out, const ks_piece *piece, bool first_of_process) {
  const ks_host *host = &out->view->model->host;
  const ks_host_thread *thread = &host->threads.all.items[piece->place];
  ks_track track = {.group = out->files[out->file].groups[thread->process]};
  track.id = host->main_threads[thread->process] == piece->place
                 ? track.group
                 : ks_events_claim(&out->events, track.group, thread->tid);
  if (first_of_process) name_group(out, track.group, "CPU", thread->pid);
  ks_tracks_begin(&out->tracks, &out->events, track,
                  numbered(out, "thread", track.id == thread->tid ? KS_NULL : thread->tid), true);
}

static void begin_steps(writer *out, ks_lane gpu) {
  const ks_lane_steps *lane = ks_steps_of_lane(out->view, gpu, KS_PID);
  if (!lane || lane->lane.pid != gpu.pid || lane->lane.device != gpu.device) return;
  ks_events_name_track(&out->events, (ks_track){out->gpu_group, out->gpu_group}, "steps");
  out->steps = lane;
  out->next_step = 1;
}

static bool write_step(writer *out, size_t number) {
  const ks_lane_steps *lane = out->steps;
  ks_events *events = &out->events;
  ks_interval time = ks_clip((ks_interval){lane->times[number - 1], lane->times[number]},
                             out->graph.files[out->file].window);
  if (!ks_step_is_selected(lane->process, number) || !ks_length(time)) return true;
  char name[32];
  sqlite3_snprintf(sizeof name, name, "step %llu", (sqlite3_uint64)number);
  ks_events_begin_slice(events, (ks_track){out->gpu_group, out->gpu_group},
                        on_common_clock(out, out->file, time), "step", name);
  ks_events_add_text(events, "state", ks_shown_state(lane, number));
  return ks_events_end_slice(events);
}

// Files that use one number mean different GPUs by it.
static bool begin_gpu(writer *out, ks_lane lane) {
  size_t number;
  KS_TRY(ks_keys_add(&out->devices, (int64_t[]){(int64_t)out->file, lane.device}, &number));
  if (number == out->gpus.count) {
    ks_gpu gpu = ks_gpus_find(&out->files[out->file].gpus, lane.device);
    int64_t next = lane.device >= 0 && lane.device < INT32_MAX ? lane.device : 0;
    gpu.device = ks_events_claim_next(&out->events, KS_DEVICE_IDS, &next);
    KS_TRY(KS_PUSH(out->job, &out->gpus, gpu));
  }
  out->device = out->gpus.items[number].device;
  out->gpu_group = ks_events_claim_next(&out->events, KS_GROUP_IDS, &out->next_group);
  ks_events_claim(&out->events, out->gpu_group, out->gpu_group);
  name_group(out, out->gpu_group, numbered(out, "GPU", lane.device), lane.pid);
  begin_steps(out, lane);
  return true;
}

static bool begin_stream(writer *out, const ks_piece *piece, const ks_piece *before) {
  const ks_lane *lanes = out->files[out->file].excerpt.streams.all.items,
                lane = lanes[piece->place];
  if (!before || before->kind != KS_OPERATION_PIECE || lanes[before->place].device != lane.device)
    KS_TRY(begin_gpu(out, lane));
  ks_track track = {out->gpu_group, ks_events_claim(&out->events, out->gpu_group, lane.stream)};
  ks_tracks_begin(&out->tracks, &out->events, track,
                  numbered(out, "stream", track.id == lane.stream ? KS_NULL : lane.stream), false);
  return true;
}

// Unlike a profiler's, these are unique among processes and files.
static int64_t correlation_of(const writer *out, uint32_t call) {
  return call == KS_NO_INDEX ? KS_NULL : out->earlier_calls + call + 1;
}

static bool write_on_thread(writer *out, const ks_piece *piece, ks_track track, ks_interval time) {
  ks_events *events = &out->events;
  const ks_host *host = &out->view->model->host;
  bool launches = false;
  if (piece->kind == KS_CALL_PIECE) {
    const ks_api_call *call = &host->calls.all.items[piece->source];
    ks_events_begin_slice(events, track, time, "cuda_runtime",
                          ks_strings_at(&host->calls.names, call->name));
    if (ks_call_id(&host->calls, piece->source) != KS_NULL)
      ks_events_add_integer(events, "correlation", correlation_of(out, piece->source));
    launches = out->files[out->file].excerpt.last_start[piece->source] >= call->start;
  } else {
    const ks_range *range = &host->ranges.all.items[piece->source];
    ks_events_begin_slice(events, track, time, "user_annotation",
                          ks_title_name(&host->ranges, range->title));
    ks_events_add_text(events, "domain", ks_title_domain(&host->ranges, range->title));
    if (range->start != piece->time.start || range->end != piece->time.end)
      ks_events_add_integer(events, "uncut duration (ns)", range->end - range->start);
  }
  if (track.id != out->tracks.own.id) ks_events_add_integer(events, "own tid", out->tracks.own.id);
  KS_TRY(ks_events_end_slice(events));
  if (launches)
    ks_events_add_arrow(events, track, time.start, correlation_of(out, piece->source), false);
  return true;
}

static void begin_copy(writer *out, const ks_operation_type *type, ks_track track,
                       ks_interval time) {
  const char *from = ks_memory_name(type->from), *to = ks_memory_name(type->to),
             *list = KS_SHORT_DIRECTIONS;
  bool memset = type->direction == KS_MEMSET;
  ks_slice direction = {"Unknown", strlen("Unknown")};
  for (unsigned i = 0; !memset && i < type->direction; i++) ks_list_next(&list, &direction);
  char name[80];
  if (memset) {
    sqlite3_snprintf(sizeof name, name, to ? "Memset (%s)" : "Memset", to);
  } else {
    sqlite3_snprintf(sizeof name, name, from || to ? "Memcpy %.*s (%s -> %s)" : "Memcpy %.*s",
                     (int)direction.size, direction.bytes, from ? from : "Unknown",
                     to ? to : "Unknown");
  }
  ks_events_begin_slice(&out->events, track, time, memset ? "gpu_memset" : "gpu_memcpy", name);
}

static void begin_kernel(writer *out, const ks_operation *operation, ks_track track,
                         ks_interval time) {
  ks_events *events = &out->events;
  const ks_operation_type *type = ks_type_of(out->view->model, operation);
  ks_events_begin_slice(events, track, time, "kernel", ks_kernel_name(out->view, type));
  ks_events_add_text(events, "label", ks_operation_label(out->graph.all, out->file, operation));
  ks_events_add_text(events, "category", ks_category_name(type->category));
  ks_events_add_shape(events, "grid", type->grid);
  ks_events_add_shape(events, "block", type->block);
  ks_events_add_integer(events, "registers per thread", type->registers);
  ks_events_add_integer(events, "shared memory", type->shared_bytes);
  ks_events_add_integer(events, "graph id", type->graph_id);
}

static bool write_operation(writer *out, const ks_piece *piece, ks_track track, ks_interval time) {
  ks_events *events = &out->events;
  const ks_operation *operation = &out->view->model->operations.items[piece->source];
  const ks_operation_type *type = ks_type_of(out->view->model, operation);
  const ks_api_call *call = ks_call_of(out->view->model, operation);
  if (type->work == KS_COPY) {
    begin_copy(out, type, track, time);
    ks_events_add_integer(events, "bytes", out->view->model->copy_bytes.items[piece->copy]);
  } else {
    begin_kernel(out, operation, track, time);
  }
  ks_events_add_integer(events, "device", out->device);
  ks_events_add_integer(events, "stream", type->stream == KS_NULL ? -1 : type->stream);
  ks_events_add_integer(events, "correlation", correlation_of(out, operation->call));
  KS_TRY(ks_events_end_slice(events));
  // Viewers take no arrow that points back in time.
  if (call && call->start <= operation->start)
    ks_events_add_arrow(events, track, time.start, correlation_of(out, operation->call), true);
  return true;
}

static bool write_slice(writer *out, size_t number) {
  const ks_piece *piece = &out->files[out->file].excerpt.pieces.items[number],
                 *before = number && piece[-1].pid == piece->pid ? piece - 1 : NULL;
  bool on_gpu = piece->kind == KS_OPERATION_PIECE,
       begins = !before || !ks_same_track(before, piece);
  out->view = out->graph.files[out->file].view;
  if (begins && on_gpu) KS_TRY(begin_stream(out, piece, before));
  if (begins && !on_gpu) begin_thread(out, piece, !before);
  ks_interval time = on_common_clock(out, out->file, piece->time);
  ks_track track;
  return ks_tracks_place(&out->tracks, &out->events, time, &track) &&
         (on_gpu ? write_operation : write_on_thread)(out, piece, track, time);
}

// The path comes first, and then each file. Does nothing after the last.
static bool write_next(writer *out) {
  if (out->next_segment < out->path.count)
    return write_segment(out, &out->path.items[out->next_segment++]);
  if (out->steps && out->next_step <= out->steps->process->count)
    return write_step(out, out->next_step++);
  for (; out->file < out->graph.file_count; out->file++, out->next_slice = 0) {
    if (out->next_slice < out->files[out->file].excerpt.pieces.count)
      return write_slice(out, out->next_slice++);
    out->earlier_calls += (int64_t)out->graph.files[out->file].view->model->host.calls.all.count;
  }
  return true;
}

static void write_gpus(writer *out) {
  ks_events *events = &out->events;
  KS_EVENTS_ADD(events, "\"deviceProperties\":[");
  for (const ks_gpu *gpu = out->gpus.items; gpu < KS_END(&out->gpus); gpu++) {
    ks_text_printf(&events->json, gpu == out->gpus.items ? "{" : ",{");
    ks_events_add_integer(events, "id", gpu->device);
    ks_events_add_text(events, "name", gpu->name);
    ks_events_add_integer(events, "numSms", gpu->sm_count);
    ks_events_add_integer(events, "computeMajor", gpu->major ? gpu->major : KS_NULL);
    ks_events_add_integer(events, "computeMinor", gpu->major ? gpu->minor : KS_NULL);
    if (gpu->memory_bytes) ks_events_add_integer(events, "totalGlobalMem", gpu->memory_bytes);
    if (gpu->bytes_per_s) ks_events_add_integer(events, "memoryBandwidth", gpu->bytes_per_s);
    KS_EVENTS_ADD(events, "}");
  }
  KS_EVENTS_ADD(events, "]");
}

static bool start_over(writer *out) {
  ks_job *job = out->job;
  const ks_views *all = out->graph.all;
  *out = (writer){job,
                  out->graph,
                  out->files,
                  out->path,
                  out->piece_count,
                  out->slices_of_a_piece,
                  ks_events_make(out->events.json, all->profiles.connection->db),
                  .next_group = 1,
                  .devices = {.job = job, .width = 2}};
  KS_TRY(claim_processes(out));
  out->events.base = find_base(out);
  ks_text_printf(&out->events.json,
                 "{\"generator\":\"kstats " KSTATS_VERSION
                 "\",\"schemaVersion\":1,\"displayTimeUnit\":\"ns\","
                 "\"baseTimeNanoseconds\":%lld,%s\"traceEvents\":[",
                 (long long)out->events.base,
                 all->kernels.seen.help->vendor == &ks_amd ? "\"hip_runtime_version\":null," : "");
  begin_path(out);
  return true;
}

static bool write_piece(writer *out) {
  if (out->next_piece++) out->events.json.size = 0;
  for (size_t i = 0; i < out->slices_of_a_piece; i++) KS_TRY(write_next(out));
  if (out->next_piece == out->piece_count) {
    KS_EVENTS_ADD(&out->events, "\n],");
    write_gpus(out);
    KS_EVENTS_ADD(&out->events, "}\n");
  }
  return ks_events_check(&out->events);
}

ks_chrome_trace *ks_chrome_trace_make(ks_views *all, bool chunked, size_t *piece_count) {
  writer *out = ks_alloc(all->profiles.job, 1, sizeof *out);
  if (!out) return NULL;
  out->job = out->events.json.job = all->profiles.job;
  if (!load(out, all)) return NULL;
  size_t slices = out->path.count;
  for (size_t i = 0; i < out->graph.file_count; i++) {
    const ks_steps *steps = out->graph.files[i].view->steps;
    slices += out->files[i].excerpt.pieces.count;
    for (size_t k = 0; k < steps->lanes.count; k++) slices += steps->lanes.items[k].process->count;
  }
  slices = KS_MAX(slices, 1);
  out->slices_of_a_piece = chunked ? SLICES_OF_A_PIECE : slices;
  *piece_count = out->piece_count = (slices - 1) / out->slices_of_a_piece + 1;
  return start_over(out) ? out : NULL;
}

char *ks_chrome_trace_text(ks_chrome_trace *trace, size_t piece) {
  if (piece + 1 < trace->next_piece && !start_over(trace)) return NULL;
  while (trace->next_piece <= piece) {
    if (!write_piece(trace)) return NULL;
  }
  return ks_text_finish(&trace->events.json);
}
