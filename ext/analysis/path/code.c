#include "analysis/path/code.h"

#include "util/sort.h"

bool ks_segment_next(ks_segment_splitter *at) {
  const ks_segment *segment = at->segment;
  const ks_node *node = ks_node_at(at->graph, segment->node);
  const ks_model *model = ks_view_of(at->graph, node)->model;
  KS_TRY((at->length = ks_length(segment->time) - at->done) > 0);
  if (!at->sites.model || at->sites.model != model)
    at->sites = ks_site_cursor_make(model, at->detail);
  if (segment->kind == KS_ON_HOST) {
    int64_t now =
        segment->time.start - at->graph->body.offsets[ks_file_of(at->graph, node)] + at->done;
    ks_site_seek(&at->sites, ks_node_call(at->graph, node)->thread, (ks_interval){now, now + 1},
                 node->taking_over);
    at->length = KS_MIN(now + at->length, ks_site_end(&at->sites)) - now;
  } else if (ks_is_on_host(node)) {
    ks_site_seek_call(&at->sites, ks_node_call(at->graph, node));
  } else {
    ks_site_seek_operation(&at->sites, ks_node_operation(at->graph, node));
  }
  at->code = ks_stack_name(&model->host.code.stacks, at->sites.site.code);
  at->module = ks_stack_name(&model->host.operators.modules.stacks, at->sites.site.module);
  at->done += at->length;
  return true;
}

typedef struct {
  size_t row;
  const char *code, *module;
  int64_t time;
} sum;

// Times by a row and two names. Start from tally_make.
typedef struct {
  ks_strings names;
  ks_keys keys;
  KS_VECTOR(sum) sums;
} tally;

static tally tally_make(ks_job *job) {
  return (tally){ks_strings_make(job), .keys = {.job = job, .width = 3}};
}

static bool number_name(tally *all, const char *name, int64_t *key) {
  size_t number = 0;
  KS_TRY(!name || ks_strings_share(&all->names, ks_slice_of(name), &number));
  *key = name ? (int64_t)number : -1;
  return true;
}

static bool add_to(tally *all, sum own, size_t *number) {
  int64_t key[3] = {(int64_t)own.row};
  KS_TRY(number_name(all, own.code, &key[1]) && number_name(all, own.module, &key[2]) &&
         ks_keys_add(&all->keys, key, number));
  if (*number == all->sums.count) return KS_PUSH(all->keys.job, &all->sums, own);
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it was added before
  all->sums.items[*number].time += own.time;
  return true;
}

static bool add(tally *all, sum own) {
  return add_to(all, own, &(size_t){0});
}

// Gives each part what has most of its row, of code or else of modules.
static bool name_biggest(const tally *all, ks_path_part *parts, size_t count, bool of_code) {
  int64_t *most = ks_alloc(all->keys.job, count, sizeof *most);
  KS_TRY(most);
  for (const sum *own = all->sums.items; own < KS_END(&all->sums); own++) {
    if (own->time <= most[own->row]) continue;
    most[own->row] = own->time;
    *(of_code ? &parts[own->row].code : &parts[own->row].module) =
        of_code ? own->code : own->module;
  }
  return true;
}

typedef struct {
  tally code, modules;
} tallies;

static bool add_piece(tallies *all, size_t row, const ks_segment_splitter *piece) {
  return add(&all->code, (sum){row, piece->code, NULL, piece->length}) &&
         add(&all->modules, (sum){row, NULL, piece->module, piece->length});
}

bool ks_segment_tell(ks_segment_splitter *splitter, ks_job *job, const ks_segment *segment) {
  ks_segment_split(splitter, segment);
  if (!ks_segment_next(splitter) || splitter->length == ks_length(segment->time)) return true;
  ks_job scratch;
  ks_job_init_child(&scratch, job);
  tallies all = {tally_make(&scratch), tally_make(&scratch)};
  ks_path_part most = {0};
  while (add_piece(&all, 0, splitter) && ks_segment_next(splitter)) continue;
  bool told = ks_job_ok(job) && name_biggest(&all.code, &most, 1, true) &&
              name_biggest(&all.modules, &most, 1, false);
  splitter->code = most.code, splitter->module = most.module;
  ks_job_release(&scratch);
  return told;
}

static bool says_anything(const ks_graph *graph, unsigned detail) {
  for (size_t i = 0; i < graph->file_count; i++) {
    const ks_host *host = &graph->files[i].view->model->host;
    if ((detail & KS_ORIGINS && ks_has_modules(&host->operators.modules)) ||
        (detail & KS_FRAMES && ks_has_code(&host->code)))
      return true;
  }
  return false;
}

static int compare_parts(const void *left, const void *right, void *context) {
  (void)context;
  const ks_path_part *a = left, *b = right;
  return a->share.on_path != b->share.on_path ? KS_COMPARE(b->share.on_path, a->share.on_path)
                                              : KS_COMPARE(a->whole, b->whole);
}

bool ks_path_parts_make(ks_path_parts *parts, const ks_graph *graph, const ks_path_shares *shares,
                        unsigned detail, bool by_code, bool by_module) {
  ks_job *job = graph->job;
  *parts = (ks_path_parts){0};
  if (!says_anything(graph, detail)) {
    for (size_t i = 0; i < shares->count; i++)
      KS_TRY(KS_PUSH(job, parts, (ks_path_part){.share = shares->items[i]}));
    return true;
  }
  tally labels = tally_make(job), rows = labels;
  tallies owners = {labels, labels};
  ks_segments segments;
  ks_segment_splitter piece = {.graph = graph, .detail = detail};
  KS_TRY(ks_path_list_all(graph, &segments));
  for (const ks_path_share *share = shares->items; share < KS_END(shares); share++)
    KS_TRY(add(&labels, (sum){share->kind, share->label, NULL, 0}));
  for (size_t i = 0, share, row; i < segments.count; i++) {
    int64_t key[3] = {segments.items[i].kind, 0, -1};
    KS_TRY(ks_poll_step(job, i) &&
           number_name(&labels, ks_segment_label(graph, &segments.items[i]), &key[1]));
    if (!ks_keys_find(&labels.keys, key, &share)) continue;
    for (ks_segment_split(&piece, &segments.items[i]); ks_segment_next(&piece);)
      KS_TRY(add_to(&rows,
                    (sum){share, by_code ? piece.code : NULL, by_module ? piece.module : NULL,
                          piece.length},
                    &row) &&
             add_piece(&owners, row, &piece));
  }
  for (const sum *own = rows.sums.items; own < KS_END(&rows.sums); own++) {
    ks_path_share share = shares->items[own->row];
    if (by_code || by_module) share.on_path = own->time, share.total = KS_NULL;
    KS_TRY(KS_PUSH(job, parts, (ks_path_part){.share = share, .whole = own->row}));
  }
  return name_biggest(&owners.code, parts->items, parts->count, true) &&
         name_biggest(&owners.modules, parts->items, parts->count, false) &&
         ks_sort(job, parts->items, parts->count, sizeof *parts->items, compare_parts, NULL);
}
