// What the arguments about ranges keep, and how they name them.
#include "model/kept.h"
#include "model/owners/sites.h"
#include "query/view.h"

#define PATH_SEPARATOR " > "

const char *ks_title_text(const ks_view *view, uint32_t title) {
  if (title == KS_NO_INDEX) return NULL;
  if (title == KS_BACKWARD_TITLE) return KS_BACKWARD_NAME;
  return ks_strings_at(&view->model->host.ranges.names, ks_title_number(view, title));
}

typedef struct {
  const ks_range *ranges;
  bool *by_title;
} title_filter;

static bool has_wanted_title(void *context, size_t group, size_t range) {
  (void)group;
  const title_filter *filter = context;
  return filter->by_title[filter->ranges[range].title];
}

static bool index_in_range(ks_view *view, ks_job *job) {
  const ks_host *host = &view->model->host;
  const ks_ranges *ranges = &host->ranges;
  title_filter filter = {ranges->all.items, ks_alloc(job, ranges->titles.count, sizeof(bool))};
  KS_TRY(filter.by_title);
  ks_text full = {.job = job};
  for (size_t title = 0; title < ranges->titles.count; title++) {
    filter.by_title[title] = ks_title_matches(ranges, title, view->selection->in_range, &full);
    view->launches.seen.in_range_known |= filter.by_title[title];
    KS_TRY(ks_poll_step(job, title));
  }
  return ks_range_index_narrow(&view->in_range, job, &host->all, has_wanted_title, &filter);
}

// Where no range has that name, time_by gives it to the work of autograd's threads.
static bool choose_backward(ks_view *view, ks_trace *trace) {
  const ks_model *model = view->model;
  bool *known = &view->launches.seen.in_range_known;
  if (*known || strcmp(view->selection->in_range, KS_BACKWARD_NAME) != 0) return true;
  KS_TRY(ks_kept_model(trace, model->reading, KS_PHASES));
  ks_site_cursor sites = ks_site_cursor_make(model, KS_PHASES);
  for (size_t i = 0; i < model->operations.count && !*known; i++) {
    ks_site_seek_operation(&sites, &model->operations.items[i]);
    *known = view->in_backward = sites.site.phase == KS_BACKWARD_TITLE;
    KS_TRY(ks_poll_step(trace->job, i));
  }
  return true;
}

// Also notes what ks_seen_check needs to explain an argument that selects nothing.
bool ks_choose_ranges(ks_view *view, ks_job *job, ks_trace *trace) {
  enum { MOST_LISTED = 100 };  // more than a message has room for
  const ks_host *host = &view->model->host;
  const char *wanted = view->selection->nvtx;
  ks_seen *seen = &view->launches.seen;
  ks_keys listed = {.job = job, .width = 1};
  ks_text list = {.job = seen->places.job};
  for (uint32_t title = 0; title < host->ranges.titles.count; title++) {
    if (!wanted && listed.count == MOST_LISTED) break;
    const char *name = ks_title_text(view, title);
    size_t known = listed.count, number;
    if (wanted && strcmp(name, wanted) == 0) view->chosen_name = ks_title_number(view, title);
    if (known == MOST_LISTED) continue;
    KS_TRY(ks_keys_add(&listed, (int64_t[]){ks_title_number(view, title)}, &number));
    if (number == known) ks_text_list(&list, name);
  }
  seen->ranges = host->ranges.all.count;
  seen->calls = host->calls.all.count;
  seen->nvtx_known = view->chosen_name != KS_NO_INDEX;
  return (!seen->ranges || (seen->range_names = ks_text_finish(&list))) &&
         (!view->selection->in_range ||
          (index_in_range(view, job) && choose_backward(view, trace)));
}

// `site` is from ks_choice_cursor.
static bool keeps(const ks_view *view, ks_host_cursor *cursor, const ks_site *site,
                  uint32_t innermost, uint32_t group, ks_interval held) {
  if (view->selection->nvtx && ks_range_number(view, innermost) != view->chosen_name) return false;
  const ks_range_index *wanted = &view->in_range;
  return !view->selection->in_range || site->phase == KS_BACKWARD_TITLE ||
         ks_range_index_inner(wanted, group, held, &cursor->in_range) != KS_NO_INDEX ||
         ks_range_index_inner(wanted, ks_group_around(&view->model->host, group), held,
                              &cursor->in_range) != KS_NO_INDEX;
}

static bool ranges_keep(const ks_view *view, ks_host_cursor *cursor, const ks_site *site,
                        const ks_api_call *call) {
  const ks_host *host = &view->model->host;
  if (!view->selection->in_range && !view->selection->nvtx) return true;
  KS_TRY(call);
  ks_interval held = {call->start, call->end};
  ks_holder holder = ks_host_holder(host, &host->all, call->thread, held, &cursor->ranges);
  if (holder.position == KS_NO_INDEX)
    return site->phase == KS_BACKWARD_TITLE && !view->selection->nvtx;
  return keeps(view, cursor, site, ks_range_index_at(&host->all, holder.position), holder.group,
               held);
}

// Finds the site too. A sample beside it tells of a range or of another sample, but not of a call.
static bool code_keeps(const ks_view *view, uint32_t thread, ks_interval held, bool is_call,
                       ks_site *site) {
  *site = ks_nowhere;
  if (!ks_selects_code(view->selection) && !view->in_backward) return true;
  ks_site_cursor sites = ks_choice_cursor(view);
  ks_site_seek(&sites, thread, held, false);
  if (is_call && held.start < held.end) ks_site_refine(&sites, NULL);
  *site = sites.site;
  return ks_code_keeps(view, &sites);
}

bool ks_ranges_keep(const ks_view *view, ks_host_cursor *cursor, const ks_api_call *call) {
  ks_site site;
  if (!call) return !ks_selects_ranges(view->selection);
  return code_keeps(view, call->thread, (ks_interval){call->start, call->end}, true, &site) &&
         ranges_keep(view, cursor, &site, call);
}

bool ks_ranges_keep_work(const ks_view *view, ks_host_cursor *cursor, ks_site_cursor *sites,
                         const ks_operation *operation) {
  ks_site_seek_operation(sites, operation);
  return ks_code_keeps(view, sites) &&
         ranges_keep(view, cursor, &sites->site, ks_call_of(view->model, operation));
}

bool ks_range_is_selected(ks_range_selector *selector, uint32_t range) {
  const ks_view *view = selector->view;
  const ks_selection *selection = view->selection;
  const ks_host *host = &view->model->host;
  const ks_range *own = &host->ranges.all.items[range];
  int64_t pid = host->threads.all.items[own->thread].pid;
  if (ks_selects_part(selection)) {
    ks_interval held = {own->start, own->end};
    ks_site site;
    KS_TRY(
        ks_seen_note(selector->seen, own->start, pid, selection->device, selection->stream) &&
        ks_selects(selection, own->start, pid, selection->device, selection->stream) &&
        code_keeps(view, own->thread, held, false, &site) &&
        keeps(view, &selector->cursor, &site, range, ks_range_group_of(host, own->thread), held));
  }
  return !view->filters_steps || ks_steps_keep(view, pid, own->start, &selector->step);
}

static void reverse(char *from, char *to) {
  while (from + 1 < to) {
    char byte = *from;
    *from++ = *--to;
    *to = byte;
  }
}

// The ranges come innermost first, so each name is written backwards and then the whole is turned.
bool ks_add_range_path(const ks_view *view, ks_host_cursor *cursor, uint32_t call, ks_text *path) {
  const ks_host *host = &view->model->host;
  ks_holder holder = ks_host_call_holder(host, &host->all, call, &cursor->ranges);
  KS_TRY(holder.position != KS_NO_INDEX);
  size_t begin = path->size;
  for (bool first = true; holder.position != KS_NO_INDEX; first = false) {
    if (!first) ks_text_add(path, PATH_SEPARATOR, strlen(PATH_SEPARATOR));
    const char *name = ks_range_name(view, ks_range_index_at(&host->all, holder.position));
    size_t before = path->size;
    ks_text_add(path, name, strlen(name));
    if (path->size > before) reverse(path->bytes + before, path->bytes + path->size);
    holder = ks_host_outer(host, &host->all, holder, call, &cursor->ranges);
  }
  if (path->size > begin) reverse(path->bytes + begin, path->bytes + path->size);
  return true;
}
