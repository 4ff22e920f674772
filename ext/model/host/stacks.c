#include "model/host/stacks.h"

#include "formats/frame.h"
#include "util/sqlite.h"

// Python's own limit is 1,000 frames with the framework's. Further ones replace the top.
enum { DEEPEST = 256, LONGEST_PATH = 4000 };

bool ks_stacks_name(ks_stacks *stacks, ks_slice text, uint32_t *frame) {
  size_t number;
  KS_TRY(ks_strings_add(&stacks->frames, text.bytes, text.size, &number));
  *frame = (uint32_t)number;
  return true;
}

// A new stack is its own pooled one. `is_new` says whether it is new.
static bool find_or_add(ks_stacks *stacks, uint32_t *stack, uint32_t frame, bool *is_new) {
  ks_job *job = stacks->pushes.job;
  size_t push;
  KS_TRY(ks_keys_add(&stacks->pushes, (int64_t[]){*stack, frame}, &push));
  if ((*is_new = push == stacks->outcomes.count)) {
    uint32_t number = (uint32_t)stacks->all.count;
    KS_TRY(KS_PUSH(job, &stacks->outcomes, number) &&
           KS_PUSH(job, &stacks->all,
                   (ks_stack_top){*stack, frame, ks_stack_depth(stacks, *stack) + 1, number}));
  }
  *stack = stacks->outcomes.items[push];
  return true;
}

static bool pool_module(ks_stacks *stacks, uint32_t stack) {
  ks_stack_top top = stacks->all.items[stack];
  uint32_t pooled = ks_stack_pooled(stacks, top.below), class;
  bool is_new;
  KS_TRY(ks_stacks_name(stacks, ks_module_class(stacks->frames.all.items[top.frame]), &class) &&
         find_or_add(stacks, &pooled, class, &is_new));
  stacks->all.items[stack].pooled = pooled;
  return true;
}

// The stack itself or one below it that the frame goes back to, or KS_NO_INDEX.
static uint32_t find_reentry(const ks_stacks *stacks, uint32_t stack, uint32_t frame) {
  for (; stack != KS_NO_INDEX; stack = stacks->all.items[stack].below) {
    const ks_stack_top *top = &stacks->all.items[stack];
    if (!stacks->of_modules) return top->frame == frame ? stack : KS_NO_INDEX;
    if (top->frame == frame && top->pooled != stack) break;
  }
  return stack;
}

bool ks_stacks_push(ks_stacks *stacks, uint32_t *stack, uint32_t frame) {
  size_t push;
  if (ks_keys_find(&stacks->pushes, (int64_t[]){*stack, frame}, &push)) {
    *stack = stacks->outcomes.items[push];
    return true;
  }
  uint32_t again = find_reentry(stacks, *stack, frame);
  if (again != KS_NO_INDEX) {
    KS_TRY(ks_keys_insert(&stacks->pushes, (int64_t[]){*stack, frame}, &push));
    return KS_PUSH(stacks->pushes.job, &stacks->outcomes, *stack = again);
  }
  if (ks_stack_depth(stacks, *stack) == DEEPEST) *stack = stacks->all.items[*stack].below;
  bool is_new;
  return find_or_add(stacks, stack, frame, &is_new) &&
         (!is_new || !stacks->of_modules || pool_module(stacks, *stack));
}

bool ks_stacks_push_text(ks_stacks *stacks, uint32_t *stack, ks_slice text) {
  uint32_t frame;
  return ks_stacks_name(stacks, text, &frame) && ks_stacks_push(stacks, stack, frame);
}

// Its frames by depth, from 1. Returns how many.
static uint32_t list_frames(const ks_stacks *stacks, uint32_t stack, uint32_t frames[DEEPEST + 1]) {
  for (uint32_t at = stack; at != KS_NO_INDEX; at = stacks->all.items[at].below)
    frames[stacks->all.items[at].depth] = stacks->all.items[at].frame;
  return ks_stack_depth(stacks, stack);
}

bool ks_stacks_graft(ks_stacks *stacks, uint32_t *stack, const ks_stacks *from, uint32_t other,
                     uint32_t skipped) {
  uint32_t frames[DEEPEST + 1] = {0};
  for (uint32_t depth = skipped + 1, last = list_frames(from, other, frames); depth <= last;
       depth++)
    KS_TRY(ks_stacks_push_text(stacks, stack, from->frames.all.items[frames[depth]]));
  return true;
}

uint32_t ks_stacks_common(const ks_stacks *stacks, uint32_t a, uint32_t b) {
  while (a != b && a != KS_NO_INDEX && b != KS_NO_INDEX) {
    uint32_t *later = a > b ? &a : &b;
    *later = stacks->all.items[*later].below;
  }
  return a == b ? a : KS_NO_INDEX;
}

void ks_stack_add_path(const ks_stacks *stacks, uint32_t stack, ks_text *path) {
  uint32_t frames[DEEPEST + 1] = {0}, last = list_frames(stacks, stack, frames), first = last;
  const ks_slice *texts = stacks->frames.all.items;
  for (size_t size = 0; first > 1 && (size += texts[frames[first]].size) <= LONGEST_PATH;) first--;
  if (first > 1) ks_text_printf(path, "..." KS_STACK_SEPARATOR);
  for (uint32_t depth = first; last && depth <= last; depth++)
    ks_text_printf(path, "%s%s", depth > first ? KS_STACK_SEPARATOR : "",
                   texts[frames[depth]].bytes);
}

static bool means(const char *pattern, const char *name) {
  return strcmp(pattern, name) == 0 || sqlite3_strglob(pattern, name) == 0;
}

// NULL where the top frame is not meant.
static const char *meant_name(const ks_stacks *stacks, uint32_t stack, const char *pattern,
                              ks_text *scratch) {
  const char *name = ks_stack_name(stacks, stack);
  if (!stacks->of_modules) {
    uint32_t frame = stacks->all.items[stack].frame;
    const char *owner = frame < stacks->classes.count ? stacks->classes.items[frame] : NULL;
    return ks_frame_label_matches(name, owner, pattern, scratch) ? name : NULL;
  }
  const char *class = ks_stack_name(stacks, ks_stack_pooled(stacks, stack));
  return means(pattern, class) ? class : means(pattern, name) ? name : NULL;
}

const bool *ks_stacks_match(const ks_stacks *stacks, ks_job *job, const char *pattern,
                            ks_strings *names) {
  bool *inside = ks_alloc(job, stacks->all.count, sizeof *inside);
  ks_text scratch = {.job = job};
  for (uint32_t i = 0; inside && i < stacks->all.count; i++) {
    uint32_t below = stacks->all.items[i].below;
    const char *name = meant_name(stacks, i, pattern, &scratch);
    size_t number;
    inside[i] = name || (below != KS_NO_INDEX && inside[below]);
    if ((name && !ks_strings_add(names, name, strlen(name), &number)) || !ks_poll_step(job, i))
      return NULL;
  }
  return ks_job_ok(job) ? inside : NULL;
}

static bool list_names(const ks_stacks *stacks, ks_job *job, const char *part, ks_text *list) {
  enum { MOST_LISTED = 100 };  // more than a message has room for
  ks_strings listed = ks_strings_make(job);
  for (uint32_t i = 0; i < stacks->all.count && listed.all.count < MOST_LISTED; i++) {
    const char *name = ks_stack_name(stacks, ks_stack_pooled(stacks, i));
    size_t known = listed.all.count, number;
    KS_TRY(ks_poll_step(job, i));
    if (part && !ks_contains_nocase(name, part)) continue;
    KS_TRY(ks_strings_add(&listed, name, strlen(name), &number));
    if (number == known) ks_text_list(list, name);
  }
  return true;
}

bool ks_stacks_list(const ks_stacks *stacks, ks_job *job, const char *part, ks_text *list) {
  return list_names(stacks, job, part, list) && (list->size || list_names(stacks, job, NULL, list));
}

uint32_t ks_stack_line_at(const ks_stack_line *line, uint32_t thread, int64_t time, uint32_t *hint,
                          int64_t *last) {
  if (thread >= line->thread_count) return KS_NO_INDEX;
  const ks_stack_change *all = line->threads[thread].items;
  size_t count = line->threads[thread].count, low = KS_MIN(*hint, count), high = low;
  for (size_t step = 1; high < count && all[high].time <= time; step *= 2) {
    low = high + 1;
    high += KS_MIN(step, count - high);
  }
  for (size_t step = 1; low && all[low - 1].time > time; step *= 2) {
    high = low - 1;
    low -= KS_MIN(step, low);
  }
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (all[middle].time <= time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  *hint = (uint32_t)low;
  if (low < count) *last = KS_MIN(*last, all[low].time - 1);
  return low ? all[low - 1].stack : KS_NO_INDEX;
}

int64_t ks_stack_line_entry(const ks_stack_line *line, const ks_stacks *stacks, uint32_t thread,
                            uint32_t hint) {
  const ks_stack_change *last = &line->threads[thread].items[hint - 1];
  bool back = hint > 1 && ks_stacks_common(stacks, last[-1].stack, last->stack) == last->stack;
  return back ? KS_NULL : last->time;
}

typedef struct {
  int64_t end;
  uint32_t stack;
} open_range;

typedef struct {
  KS_VECTOR(open_range) open;  // each ends before the one below it
  bool after_every_stack;      // the last range that was entered with none open was such
  uint32_t outermost;          // its stack
} thread_state;

typedef struct {
  ks_job *job, *scratch;
  ks_stack_line *line;
  ks_stacks *stacks;
  thread_state *threads;
  uint32_t hint;
} writer;

static inline bool change(const writer *at, uint32_t thread, int64_t time, uint32_t stack) {
  ks_stack_changes *all = &at->line->threads[thread];
  if (all->count && all->items[all->count - 1].time == time) all->count--;
  uint32_t before = all->count ? all->items[all->count - 1].stack : KS_NO_INDEX;
  return before == stack || KS_PUSH(at->job, all, (ks_stack_change){time, stack});
}

static inline uint32_t top_of(const thread_state *own) {
  return own->open.count ? own->open.items[own->open.count - 1].stack : KS_NO_INDEX;
}

static inline bool close_until(const writer *at, uint32_t thread, int64_t time) {
  thread_state *own = &at->threads[thread];
  while (own->open.count && own->open.items[own->open.count - 1].end <= time) {
    int64_t end = own->open.items[--own->open.count].end;
    KS_TRY(change(at, thread, end, top_of(own)));
  }
  return true;
}

static inline bool enter(const writer *at, uint32_t thread, ks_interval time, uint32_t stack) {
  thread_state *own = &at->threads[thread];
  while (own->open.count && own->open.items[own->open.count - 1].end <= time.end) own->open.count--;
  return change(at, thread, time.start, stack) &&
         KS_PUSH(at->scratch, &own->open, (open_range){time.end, stack});
}

static bool enter_range(const writer *at, const ks_range *range, ks_stack_entry entry) {
  thread_state *own = &at->threads[range->thread];
  ks_stack_changes *changes = &at->line->threads[range->thread];
  KS_TRY(close_until(at, range->thread, range->start));
  uint32_t stack = entry.kind == KS_ONE_FRAME ? top_of(own) : entry.number;
  if (entry.kind == KS_ONE_FRAME) KS_TRY(ks_stacks_push(at->stacks, &stack, entry.number));
  if (!own->open.count) {
    if (entry.kind == KS_EVERY_STACK && own->after_every_stack && changes->count)
      KS_TRY(change(at, range->thread, changes->items[changes->count - 1].time,
                    ks_stacks_common(at->stacks, own->outermost, stack)));
    own->after_every_stack = entry.kind == KS_EVERY_STACK;
    own->outermost = stack;
  }
  return enter(at, range->thread, (ks_interval){range->start, range->end}, stack);
}

static bool enter_backward(writer *at, const ks_backward_call *call) {
  KS_TRY(close_until(at, call->maker, call->start) && close_until(at, call->thread, call->start));
  at->threads[call->thread].after_every_stack = false;
  return enter(at, call->thread, (ks_interval){call->start, call->end},
               ks_stack_line_at(at->line, call->maker, call->made_at, &at->hint, &(int64_t){0}));
}

static bool write_line(writer *at, const ks_range_list *ranges, const ks_stack_entry *entries,
                       const ks_backward_calls *backward) {
  const ks_range *range = ranges->items, *last = KS_END(ranges);
  const ks_backward_call *call = backward->items, *last_call = KS_END(backward);
  for (size_t step = 0; range < last || call < last_call; step++) {
    bool call_first = call < last_call && (range == last || call->start < range->start ||
                                           (call->start == range->start && call->end > range->end));
    KS_TRY(ks_poll_step(at->job, step));
    if (call_first) {
      KS_TRY(enter_backward(at, call++));
    } else {
      KS_TRY(enter_range(at, range, entries[range->title]));
      range++;
    }
  }
  for (uint32_t thread = 0; thread < at->line->thread_count; thread++)
    KS_TRY(close_until(at, thread, INT64_MAX));
  return true;
}

bool ks_stack_line_make(ks_stack_line *line, ks_stacks *stacks, const ks_range_list *ranges,
                        const ks_stack_entry *entries, const ks_backward_calls *backward,
                        size_t thread_count) {
  *line = (ks_stack_line){0};
  if (!ranges->count) return true;
  ks_job *job = stacks->pushes.job, scratch;
  KS_TRY(line->threads = ks_alloc(job, thread_count, sizeof *line->threads));
  line->thread_count = thread_count;
  ks_job_init_child(&scratch, job);
  writer at = {job, &scratch, line, stacks, ks_alloc(&scratch, thread_count, sizeof *at.threads),
               0};
  bool written =
      at.threads && write_line(&at, ranges, entries, backward ? backward : &(ks_backward_calls){0});
  ks_job_release(&scratch);
  return written;
}
