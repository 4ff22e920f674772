#include "model/steps/launch_order.h"

#include "util/sort.h"

ks_interval ks_time_of_moment(const ks_launch_order *order, uint32_t moment) {
  if (moment < KS_FIRST_MOMENT) return (ks_interval){INT64_MIN, INT64_MIN};
  size_t number = moment / 2 - 1;
  if (order->by_start) {
    int64_t start = order->model->operations.items[number].start;
    return (ks_interval){start, start + 1};
  }
  const ks_api_call *call = &order->model->host.calls.all.items[number];
  return (ks_interval){call->start + moment % 2, KS_MAX(call->end, call->start + 1 + moment % 2)};
}

uint32_t ks_moment_at(const ks_launch_order *order, int64_t time) {
  const ks_model *model = order->model;
  return KS_FIRST_MOMENT + 2 * (uint32_t)(order->by_start
                                              ? KS_COUNT_BEFORE(&model->operations, time)
                                              : KS_COUNT_BEFORE(&model->host.calls.all, time));
}

static bool is_before(const ks_launch_order *order, size_t position, int64_t time) {
  return ks_time_of_moment(order, order->moments[position] & ~1U).start < time;
}

uint32_t ks_position_near(const ks_launch_order *order, uint32_t from, uint32_t guess,
                          int64_t time) {
  bool passed = guess > from && guess <= order->count && is_before(order, guess - 1, time);
  return ks_position_at(order, passed ? guess : from, time);
}

uint32_t ks_position_at(const ks_launch_order *order, uint32_t from, int64_t time) {
  size_t low = from, high = order->count;
  for (size_t step = 1; low < high; step *= 2) {
    size_t tried = low + KS_MIN(step - 1, (high - low) / 2);
    bool before = is_before(order, tried, time);
    *(before ? &low : &high) = tried + before;
    step = KS_MIN(step, order->count);
  }
  return (uint32_t)low;
}

static double work_before(const ks_launch_order *order, size_t position) {
  double work = order->work_before[position / KS_WORK_BLOCK];
  for (size_t i = position - position % KS_WORK_BLOCK; i < position; i++)
    work += ks_launch_at(order, i)->work;
  return work;
}

double ks_work_between(const ks_launch_order *order, size_t from, size_t to) {
  return from < to ? work_before(order, to) - work_before(order, from) : 0;
}

int64_t ks_pause_before(const ks_launch_order *order, size_t position) {
  if (!position || position >= order->count || order->moments[position - 1] < KS_FIRST_MOMENT)
    return 0;
  return ks_time_of_moment(order, order->moments[position]).start -
         ks_time_of_moment(order, order->moments[position - 1]).start;
}

void ks_launch_orders_rewind(const ks_launch_orders *all) {
  memset(all->last, 0, all->pids.count * sizeof *all->last);
  memset(all->reach, 0, all->stream_count * sizeof *all->reach);
}

typedef struct {
  double time;
  int64_t count;
} type_sum;

typedef struct {
  ks_job *job;
  ks_launch_orders *all;
  KS_VECTOR(ks_launch_type) table;
  type_sum *sums;
  ks_keys graphs;
  size_t *rooms;  // by process, how many launches it has room for
} builder;

static bool follow_busiest(const builder *build) {
  const ks_launch_orders *all = build->all;
  const ks_model *model = all->model;
  size_t count = all->lanes.all.count;
  if (count == all->pids.count) return true;
  double *times = ks_alloc(build->job, count, sizeof *times),
         *most = ks_alloc(build->job, count, sizeof *most);
  uint32_t *busiest = ks_alloc(build->job, count, sizeof *busiest);
  KS_TRY(times && most && busiest);
  for (const ks_operation *own = model->operations.items; own < KS_END(&model->operations); own++) {
    const ks_route *route = &all->routes[own->type];
    times[route->lane] += route->is_kernel ? (double)(own->end - own->start) + 1 : 0;
    if (times[route->lane] >= most[route->process])
      most[route->process] = times[route->lane], busiest[route->process] = route->lane;
  }
  for (ks_route *route = all->routes; route < all->routes + model->types.count; route++)
    route->followed = route->lane == busiest[route->process];
  return ks_poll(build->job);
}

static bool make_routes(builder *build) {
  ks_launch_orders *all = build->all;
  const ks_model *model = all->model;
  ks_job *job = build->job;
  ks_lanes streams;
  size_t process;
  KS_TRY(ks_lanes_make(&all->lanes, job, model, KS_PID) &&
         ks_lanes_make(&streams, job, model, KS_PID | KS_STREAM));
  for (size_t i = 0; i < all->lanes.all.count; i++)
    KS_TRY(ks_keys_add(&all->pids, &all->lanes.all.items[i].pid, &process));
  all->stream_count = streams.all.count;
  KS_TRY((all->routes = ks_alloc(job, model->types.count, sizeof *all->routes)) &&
         (all->orders = ks_alloc(job, all->pids.count, sizeof *all->orders)) &&
         (all->last = ks_alloc(job, all->pids.count, sizeof *all->last)) &&
         (all->reach = ks_alloc(job, all->stream_count, sizeof *all->reach)) &&
         (build->rooms = ks_alloc(job, all->pids.count, sizeof *build->rooms)) &&
         (build->sums = ks_alloc(job, model->types.count, sizeof *build->sums)));
  for (size_t i = 0; i < model->types.count; i++) {
    const ks_operation_type *type = &model->types.items[i];
    KS_TRY(ks_keys_add(&all->pids, &type->pid, &process));
    all->orders[process] = (ks_launch_order){.model = model, .pid = type->pid};
    all->routes[i] = (ks_route){(uint32_t)process,
                                all->lanes.of_type[i],
                                type->stream == KS_NULL ? KS_NO_INDEX : streams.of_type[i],
                                false,
                                type->work != KS_COPY,
                                true,
                                KS_NO_INDEX};
    KS_TRY(KS_PUSH(job, &build->table,
                   (ks_launch_type){type->names[KS_DEMANGLED], 1,
                                    type->category == KS_ATTENTION || type->category == KS_SOFTMAX,
                                    1U << type->category, 0}));
  }
  return follow_busiest(build);
}

static bool make_room(const builder *build, size_t process) {
  enum { FIRST_ROOM = 16 };
  ks_launch_order *order = &build->all->orders[process];
  size_t room = build->rooms[process] = build->all->pids.count == 1
                                            ? order->model->operations.count
                                            : KS_MAX(2 * order->count, FIRST_ROOM);
  return (order->moments = ks_resize(build->job, order->moments, room, sizeof(uint32_t))) &&
         (order->types = ks_resize(build->job, order->types, room, sizeof(uint32_t)));
}

static bool add_copy(const builder *build, ks_launch_order *order, const ks_operation_type *type,
                     uint32_t moment) {
  ks_direction way = type->direction;
  ks_interlude copy = {moment, way == KS_DEVICE_TO_HOST ? KS_OUTPUT : KS_OTHER_COPY};
  if (way == KS_HOST_TO_DEVICE || way == KS_HOST_TO_ARRAY || way == KS_MEMSET) copy.kind = KS_INPUT;
  return ks_is_migration(type) || moment < KS_FIRST_MOMENT ||
         KS_PUSH(build->job, &order->interludes, copy);
}

// Calls between the launches, which are the only ones that are read.
typedef KS_VECTOR(ks_share) call_spans;

static bool add_waits(const builder *build, const call_spans *spans) {
  const ks_launch_orders *all = build->all;
  const ks_host *host = &all->model->host;
  for (const ks_share *span = spans->items; span < KS_END(spans); span++) {
    for (size_t i = span->first, process; i < span->end; i++) {
      const ks_api_call *call = &host->calls.all.items[i];
      if (ks_kind_of(&host->calls, call).cause == KS_CAUSE_SYNC &&
          ks_keys_find(&all->pids, &host->threads.all.items[call->thread].pid, &process) &&
          !all->orders[process].by_start)
        KS_TRY(KS_PUSH(build->job, &all->orders[process].interludes,
                       (ks_interlude){2 * (uint32_t)i + KS_FIRST_MOMENT, KS_WAIT}));
    }
  }
  return ks_poll(build->job);
}

enum { SPANS_AT_ONCE = 1024 };

// Takes the plain launches from `first` on, which follow one of this route. Gives where it stopped.
static size_t list_plain(const builder *build, const ks_route *route, size_t first,
                         call_spans *spans, uint32_t *unread) {
  const ks_launch_orders *all = build->all;
  ks_launch_order *order = &all->orders[route->process];
  const ks_operation *own = all->model->operations.items + first;
  const ks_route *routes = all->routes;
  uint32_t *moments = order->moments + order->count, *types = order->types + order->count;
  uint32_t stream = route->plain_stream, last = all->reach[stream], next = *unread;
  ks_share *span = spans->items + spans->count, *full = spans->items + SPANS_AT_ONCE - 1;
  type_sum *sums = build->sums;
  size_t count = 0, most = KS_MIN(all->model->operations.count - first,
                                  build->rooms[route->process] - order->count);
  for (uint32_t moment;
       count < most && span < full && (moment = ks_plain_moment(routes, own, stream, last));
       own++) {
    ks_read_ahead(own);
    uint32_t call = own->call, type = own->type;
    if (call > next) *span++ = (ks_share){next, call};
    next = KS_MAX(next, call + 1);
    sums[type].time += (double)(own->end - own->start), sums[type].count++;
    moments[count] = last = moment, types[count++] = type;
  }
  if (count) ks_end_plain_moments(all, route, last);
  order->count += count, spans->count = (size_t)(span - spans->items), *unread = next;
  return first + count;
}

static bool list_launches(const builder *build) {
  const ks_launch_orders all = *build->all;
  const ks_operations operations = all.model->operations;
  type_sum *sums = build->sums;
  call_spans spans = {0};
  uint32_t unread = 0;
  KS_TRY(KS_RESERVE(build->job, &spans, SPANS_AT_ONCE));
  for (ks_route *route = all.routes; route < all.routes + all.model->types.count; route++)
    route->plain_stream =
        route->followed && route->is_kernel && !route->by_start ? route->stream : KS_NO_INDEX;
  for (size_t i = 0; i < operations.count; i++) {
    const ks_operation *operation = &operations.items[i];
    const ks_route *route = &all.routes[operation->type];
    ks_launch_order *order = &all.orders[route->process];
    uint32_t moment = ks_moment_of(&all, route, operation, i), call = operation->call;
    if (call > unread && call != KS_NO_INDEX) {
      KS_TRY(KS_PUSH(build->job, &spans, (ks_share){unread, call}) &&
             (spans.count < SPANS_AT_ONCE || add_waits(build, &spans)));
      spans.count %= SPANS_AT_ONCE;
    }
    unread = KS_MAX(unread, call + 1);
    if (route->followed && route->is_kernel) {
      size_t position = order->count;
      KS_TRY(position < build->rooms[route->process] || make_room(build, route->process));
      order->moments[position] = moment;
      order->types[position] = operation->type;
      order->count = position + 1;
      sums[operation->type].time += (double)(operation->end - operation->start);
      sums[operation->type].count++;
      if (route->plain_stream != KS_NO_INDEX)
        i = list_plain(build, route, i + 1, &spans, &unread) - 1;
    } else if (route->followed) {
      KS_TRY(add_copy(build, order, ks_type_of(all.model, operation), moment));
    }
  }
  return KS_PUSH(build->job, &spans, (ks_share){unread, all.model->host.calls.all.count}) &&
         add_waits(build, &spans);
}

// Where most of a process's launches have no call, or none that tells their order, they go by their
// starts. True if any process does, and all must be listed again.
static bool go_by_starts(const builder *build) {
  ks_launch_orders *all = build->all;
  bool any = false;
  for (ks_launch_order *order = all->orders; order < all->orders + all->pids.count; order++) {
    size_t placed = 0;
    for (size_t i = 0; i < order->count; i++) placed += ~order->moments[i] & 1;
    any |= order->by_start = order->count && 2 * placed <= order->count;
  }
  KS_TRY(any);
  for (size_t i = 0; i < all->pids.count; i++)
    all->orders[i].count = all->orders[i].interludes.count = 0;
  for (size_t i = 0; i < all->model->types.count; i++)
    all->routes[i].by_start = all->orders[all->routes[i].process].by_start;
  ks_launch_orders_rewind(all);
  return true;
}

static int compare_moments(const void *a, const void *b, void *context) {
  (void)context;
  return KS_COMPARE(((const ks_interlude *)a)->moment, ((const ks_interlude *)b)->moment);
}

// Only those that started after one that was launched later are sorted, and then merged back.
static bool sort_launches(ks_job *job, ks_launch_order *order) {
  KS_VECTOR(struct late_launch {
    int64_t moment;
    uint32_t type;
  })
  late = {0};
  uint32_t *moments = order->moments, *types = order->types;
  size_t kept = 1;
  for (size_t i = 1; i < order->count; i++) {
    if (moments[i] < moments[kept - 1]) {
      KS_TRY(KS_PUSH(job, &late, (struct late_launch){moments[i], types[i]}));
    } else {
      moments[kept] = moments[i], types[kept++] = types[i];
    }
  }
  KS_TRY(ks_sort_by_key(job, late.items, late.count, sizeof *late.items, 0));
  while (late.count) {
    struct late_launch own = late.items[--late.count];
    for (; kept && moments[kept - 1] > own.moment; kept--)
      moments[kept + late.count] = moments[kept - 1], types[kept + late.count] = types[kept - 1];
    moments[kept + late.count] = (uint32_t)own.moment, types[kept + late.count] = own.type;
  }
  KS_VECTOR_FREE(job, &late);
  return true;
}

// A graph's kernels start in any order, so they are one launch, known by their sum.
static bool join_graphs(builder *build, ks_launch_order *order) {
  size_t kept = 0;
  for (size_t first = 0, end = 1, graph; first < order->count; first = end++) {
    uint32_t moment = order->moments[first], type = order->types[first];
    while (end < order->count && order->moments[end] == moment && moment % 2 == 0) end++;
    if (end - first > 1) {
      ks_launch_type sum = {.kernels = (uint32_t)(end - first), .categories = 1U << KS_GRAPH};
      uint64_t key = 0;
      for (size_t i = first; i < end; i++) {
        const ks_launch_type *node = &build->table.items[order->types[i]];
        uint64_t hash = ks_hash_words((int64_t[]){node->token + 1}, 1);
        key += hash ^ hash >> 29;
        sum.attentions += node->attentions, sum.categories |= node->categories;
        sum.work += node->work;
      }
      KS_TRY(ks_keys_add(&build->graphs, (int64_t[]){(int64_t)key}, &graph));
      sum.token = (uint32_t)(order->model->names[KS_DEMANGLED].all.count + graph);
      type = (uint32_t)(order->model->types.count + graph);
      KS_TRY(type < build->table.count || KS_PUSH(build->job, &build->table, sum));
    }
    order->moments[kept] = moment;
    order->types[kept++] = type;
  }
  order->count = kept;
  return ks_poll(build->job);
}

static bool arrange(builder *build, ks_launch_order *order) {
  bool unsorted = false, shared = false;
  for (size_t i = 1; i < order->count; i++) {
    unsorted |= order->moments[i] < order->moments[i - 1];
    shared |= order->moments[i] == order->moments[i - 1];
  }
  KS_TRY((!unsorted || sort_launches(build->job, order)) &&
         ((!unsorted && !shared) || join_graphs(build, order)) &&
         ks_sort(build->job, order->interludes.items, order->interludes.count, sizeof(ks_interlude),
                 compare_moments, NULL) &&
         (order->work_before =
              ks_alloc(build->job, order->count / KS_WORK_BLOCK + 1, sizeof(double))));
  for (size_t block = 0; block < order->count / KS_WORK_BLOCK; block++) {
    double work = 0;
    for (size_t i = 0; i < KS_WORK_BLOCK; i++)
      work += build->table.items[order->types[block * KS_WORK_BLOCK + i]].work;
    order->work_before[block + 1] = order->work_before[block] + work;
  }
  return true;
}

bool ks_launch_orders_make(ks_launch_orders *all, ks_job *job, const ks_model *model) {
  *all = (ks_launch_orders){.model = model, .pids = {.job = job, .width = 1}};
  builder build = {.job = job, .all = all, .graphs = {.job = job, .width = 1}};
  if (KS_MAX(model->operations.count, model->host.calls.all.count) >= INT32_MAX - 1)
    return ks_fail(job, "the file has more than 2 billion events; record a shorter run");
  KS_TRY(make_routes(&build) && list_launches(&build) &&
         (!go_by_starts(&build) || list_launches(&build)));
  for (size_t i = 0; i < build.table.count; i++)
    build.table.items[i].work = build.sums[i].time / (double)KS_MAX(build.sums[i].count, 1) + 1;
  for (size_t i = 0; i < all->pids.count; i++) KS_TRY(arrange(&build, &all->orders[i]));
  for (size_t i = 0; i < all->pids.count; i++) all->orders[i].table = build.table.items;
  all->token_count = model->names[KS_DEMANGLED].all.count + build.graphs.count;
  return true;
}
