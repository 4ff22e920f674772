#include "model/steps/launch_order.h"

#include "util/ordered.h"

bool ks_launches_any(const ks_launch_order *order, const uint32_t bounds[2], ks_category category) {
  for (size_t i = bounds[0]; i < bounds[1]; i++) {
    if (order->categories[order->issues.items[i].token] == category) return true;
  }
  return false;
}

void ks_launch_clock_rewind(const ks_launch_clock *clock) {
  for (size_t i = 0; i < clock->pids.count; i++) clock->last[i] = INT64_MIN;
  for (size_t i = 0; i < clock->streams.lanes.all.count; i++) clock->streams.reach[i] = INT64_MIN;
}

bool ks_launch_clock_make(ks_launch_clock *clock, ks_job *job, const ks_model *model) {
  ks_lanes lanes;
  ks_stream_sweep streams;
  KS_TRY(ks_lanes_make(&lanes, job, model, KS_PID) && ks_stream_sweep_make(&streams, job, model));
  size_t most = lanes.all.count, process;
  *clock = (ks_launch_clock){model,
                             {.job = job, .width = 1},
                             lanes.of_type,
                             ks_alloc(job, most, sizeof(bool)),
                             ks_alloc(job, most, sizeof(int64_t)),
                             streams};
  KS_TRY(clock->by_start && clock->last);
  for (size_t i = 0; i < most; i++)
    KS_TRY(ks_keys_add(&clock->pids, &lanes.all.items[i].pid, &process));
  for (size_t i = 0; i < model->types.count; i++) {
    KS_TRY(ks_keys_add(&clock->pids, &model->types.items[i].pid, &process));
    clock->process_of[i] = (uint32_t)process;
  }
  for (size_t i = 0; i < model->operations.count; i++) {
    const ks_operation *operation = &model->operations.items[i];
    if (operation->call != KS_NO_INDEX) {
      clock->last[clock->process_of[operation->type]]++;
    } else if (!ks_is_migration(ks_type_of(model, operation))) {
      clock->last[clock->process_of[operation->type]]--;
    }
  }
  for (size_t i = 0; i < clock->pids.count; i++) clock->by_start[i] = clock->last[i] <= 0;
  ks_launch_clock_rewind(clock);
  return ks_poll(job);
}

static bool add_operation(ks_launch_order *order, ks_job *job, const ks_model *model,
                          const ks_operation *operation, int64_t time) {
  const ks_operation_type *type = ks_type_of(model, operation);
  if (type->work != KS_COPY) {
    order->began_mid_run |= time == INT64_MIN;
    ks_issue issue = {time, (double)(operation->end - operation->start), type->names[KS_DEMANGLED],
                      operation->call};
    return KS_PUSH(job, &order->issues, issue);
  }
  if (ks_is_migration(type) || time == INT64_MIN) return true;
  const ks_api_call *call = ks_call_of(model, operation);
  bool input = type->direction == KS_HOST_TO_DEVICE || type->direction == KS_HOST_TO_ARRAY ||
               type->direction == KS_MEMSET;
  ks_interlude copy = {time, call && call->start == time ? call->end : time,
                       input ? KS_INPUT : KS_OUTPUT};
  return KS_PUSH(job, &order->interludes, copy);
}

static bool add_waits(ks_launch_order *orders, ks_job *job, const ks_launch_clock *clock) {
  const ks_host *host = &clock->model->host;
  for (size_t i = 0, process; i < host->calls.all.count; i++) {
    const ks_api_call *call = &host->calls.all.items[i];
    if (host->calls.kinds.items[call->name].cause != KS_CAUSE_SYNC ||
        !ks_keys_find(&clock->pids, &host->threads.all.items[call->thread].pid, &process) ||
        clock->by_start[process])
      continue;
    KS_TRY(
        KS_PUSH(job, &orders[process].interludes, (ks_interlude){call->start, call->end, KS_WAIT}));
  }
  return true;
}

// A graph's kernels start in any order, so its token is of their sum.
static bool join_graphs(ks_launch_order *order, ks_job *job, size_t kernel_count) {
  ks_issue *all = order->issues.items;
  ks_keys graphs = {.job = job, .width = 1};
  size_t kept = 0;
  double work = 0;
  for (size_t first = 0, end = 0, graph; first < order->issues.count; first = end) {
    ks_issue issue = all[first];
    issue.work = work;
    do {
      work += all[end++].work;
    } while (end < order->issues.count && issue.call != KS_NO_INDEX && all[end].call == issue.call);
    if (end - first > 1) {
      uint64_t sum = 0;
      for (size_t i = first; i < end; i++) {
        uint64_t hash = ks_hash_words((int64_t[]){all[i].token + 1}, 1);
        sum += hash ^ hash >> 29;
      }
      KS_TRY(ks_keys_add(&graphs, (int64_t[]){(int64_t)sum}, &graph));
      issue.token = (uint32_t)(kernel_count + graph);
    }
    all[kept++] = issue;
  }
  order->token_count = kernel_count + graphs.count;
  order->issues.count = kept;
  KS_TRY(KS_PUSH(job, &order->issues, (ks_issue){INT64_MAX, work, 0, KS_NO_INDEX}));
  order->issues.count--;
  return ks_poll(job);
}

static bool list_categories(ks_launch_order *order, ks_job *job, const ks_model *model) {
  KS_TRY(order->categories = ks_alloc(job, order->token_count, sizeof *order->categories));
  memset(order->categories, KS_GRAPH, order->token_count);
  for (size_t i = 0; i < model->types.count; i++) {
    const ks_operation_type *type = &model->types.items[i];
    if (type->work != KS_COPY)
      order->categories[type->names[KS_DEMANGLED]] = (uint8_t)type->category;
  }
  return true;
}

// A process that drives several GPUs repeats its launches on each, in any order. So its loop is
// looked for on the one that has most of its kernel time. Sets `followed`, by type.
static bool follow_busiest(bool *followed, ks_job *job, const ks_launch_clock *clock) {
  const ks_model *model = clock->model;
  ks_lanes lanes;
  KS_TRY(ks_lanes_make(&lanes, job, model, KS_PID));
  double *times = ks_alloc(job, lanes.all.count, sizeof *times);
  KS_TRY(times);
  for (size_t i = 0; lanes.all.count > clock->pids.count && i < model->operations.count; i++) {
    const ks_operation *operation = &model->operations.items[i];
    if (ks_type_of(model, operation)->work != KS_COPY)
      times[lanes.of_type[operation->type]] += (double)(operation->end - operation->start) + 1;
  }
  for (size_t lane = 1, best = 0; lane < lanes.all.count; lane++) {
    bool same = lanes.all.items[lane].pid == lanes.all.items[best].pid,
         better = !same || times[lane] > times[best];
    if (same) times[better ? best : lane] = -1;
    if (better) best = lane;
  }
  for (size_t i = 0; i < model->types.count; i++) followed[i] = times[lanes.of_type[i]] >= 0;
  return true;
}

static bool fill_orders(ks_launch_order *orders, ks_job *job, const ks_launch_clock *clock) {
  const ks_model *model = clock->model;
  bool *followed = ks_alloc(job, model->types.count, sizeof *followed);
  KS_TRY(followed && follow_busiest(followed, job, clock));
  if (clock->pids.count == 1) KS_TRY(KS_RESERVE(job, &orders->issues, model->operations.count + 1));
  for (size_t i = 0; i < model->operations.count; i++) {
    const ks_operation *operation = &model->operations.items[i];
    int64_t time = ks_launch_time(clock, operation);
    if (followed[operation->type])
      KS_TRY(
          add_operation(&orders[clock->process_of[operation->type]], job, model, operation, time));
    KS_TRY(ks_poll_step(job, i));
  }
  KS_TRY(add_waits(orders, job, clock));
  for (size_t i = 0; i < clock->pids.count; i++) {
    ks_launch_order unsorted = orders[i];
    orders[i] = (ks_launch_order){.pid = *ks_keys_at(&clock->pids, i),
                                  .began_mid_run = unsorted.began_mid_run};
    KS_TRY(KS_ORDERED_MERGE(job, &orders[i].issues, &unsorted.issues) &&
           KS_ORDERED_MERGE(job, &orders[i].interludes, &unsorted.interludes) &&
           join_graphs(&orders[i], job, model->names[KS_DEMANGLED].all.count) &&
           list_categories(&orders[i], job, model));
  }
  return true;
}

ks_launch_order *ks_launch_orders_make(ks_job *job, const ks_launch_clock *clock) {
  ks_launch_order *orders = ks_alloc(job, clock->pids.count, sizeof *orders);
  return orders && fill_orders(orders, job, clock) ? orders : NULL;
}
