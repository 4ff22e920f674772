// Why a step differs from the usual ones.
#include <math.h>

#include "model/owners/ledger.h"
#include "names/label.h"
#include "util/sort.h"
#include "util/units.h"

// So many steps nearest the median stand for it, which evens out their own accidents.
enum { USUAL_STEPS = 5 };

// Steps are studied by number: 0 for none, from USUAL each kind's median ones together, and then
// each other.
enum { USUAL = 1 };

typedef struct {
  double time, launches, blocks;
} amount;

typedef struct {
  int64_t time;
  uint32_t range;
} ranged_time;

typedef struct {
  double parts[KS_STEP_PART_COUNT];
  amount categories[KS_CATEGORY_COUNT];
  double copies[KS_MEMSET + 1], idle[KS_CAUSE_COUNT];
  ranged_time longest[KS_CAUSE_COUNT];      // of that cause's gaps
  ranged_time longest_copy[KS_MEMSET + 1];  // of that direction
  double weight;                            // of each of its steps
  uint32_t usual;                           // the study of its kind
  double top_change;                        // of the kernels of no category
  uint32_t top_kernel;
} study;

typedef struct {
  ks_job *job, *scratch;
  const ks_model *model;
  ks_lanes gpus;
  struct lane_study {
    ks_lane_steps *steps;
    uint32_t *study_of;  // by step, from 0
    KS_VECTOR(study) studies;
  } * lanes;        // as `gpus`
  ks_keys kernels;  // lane, study and kernel, for those of no category
  KS_VECTOR(double) kernel_times;
  ks_site_cursor sites;
} explainer;

typedef struct {
  int64_t distance;
  size_t number;
} nearness;

static void add_step(struct lane_study *lane, size_t which, size_t number) {
  study *into = &lane->studies.items[which];
  lane->study_of[number] = (uint32_t)which;
  for (ks_step_part part = 0; part < KS_STEP_PART_COUNT; part++)
    into->parts[part] += into->weight * (double)ks_step_time(lane->steps, number, part);
}

static bool is_unusual(const ks_step *step) {
  return step->state != KS_STEADY && step->state != KS_EMPTY;
}

static bool choose_usual(ks_job *job, struct lane_study *lane, uint32_t kind) {
  const ks_lane_steps *steps = lane->steps;
  KS_VECTOR(nearness) steady = {0};
  for (size_t n = 1; n <= steps->process->count; n++) {
    if (steps->steps[n - 1].state != KS_STEADY || steps->steps[n - 1].kind != kind) continue;
    // The first may lack the wait before it.
    double distance = fabs((double)ks_step_duration(steps, n) - steps->medians[kind]);
    KS_TRY(KS_PUSH(job, &steady, (nearness){n == 1 ? INT64_MAX : (int64_t)distance, n}));
  }
  size_t count = KS_MIN((steady.count + 1) / 2, USUAL_STEPS);
  KS_TRY(ks_sort_by_key(job, steady.items, steady.count, sizeof(nearness), 0) &&
         KS_PUSH(job, &lane->studies,
                 (study){.weight = count ? 1 / (double)count : 0, .usual = USUAL + kind}));
  for (size_t i = 0; i < count; i++) add_step(lane, USUAL + kind, steady.items[i].number);
  KS_VECTOR_FREE(job, &steady);
  return true;
}

static bool choose_steps(explainer *all, struct lane_study *lane) {
  const ks_lane_steps *steps = lane->steps;
  ks_job *job = all->scratch;
  lane->study_of = ks_alloc(job, steps->process->count + 1, sizeof *lane->study_of);
  KS_TRY(lane->study_of && KS_PUSH(job, &lane->studies, (study){0}));
  for (uint32_t kind = 0; kind < steps->process->kind_count; kind++)
    KS_TRY(choose_usual(job, lane, kind));
  for (size_t n = 1; n <= steps->process->count; n++) {
    const ks_step *step = &steps->steps[n - 1];
    if (!is_unusual(step)) continue;
    KS_TRY(KS_PUSH(job, &lane->studies, (study){.weight = 1, .usual = USUAL + step->kind}));
    add_step(lane, lane->studies.count - 1, n);
  }
  return true;
}

static bool study_operation(explainer *all, size_t number) {
  const ks_operation *operation = &all->model->operations.items[number];
  size_t lane_number = all->gpus.of_type[operation->type], kernel;
  const struct lane_study *lane = &all->lanes[lane_number];
  uint32_t which = lane->steps ? lane->study_of[ks_step_of(all->model, number)] : 0;
  if (!which) return true;
  const ks_operation_type *type = ks_type_of(all->model, operation);
  double weight = lane->studies.items[which].weight,
         time = weight * (double)(operation->end - operation->start);
  if (type->work == KS_COPY) {
    study *own = &lane->studies.items[which];
    ranged_time *longest = &own->longest_copy[type->direction];
    own->copies[type->direction] += time;
    if (operation->end - operation->start <= longest->time) return true;
    ks_site_seek_operation(&all->sites, operation);
    *longest = (ranged_time){operation->end - operation->start, all->sites.site.range};
    return true;
  }
  amount *sum = &lane->studies.items[which].categories[type->category];
  sum->time += time;
  sum->launches += weight;
  if (type->grid[0] > 0)
    sum->blocks += weight * (double)type->grid[0] * (double)type->grid[1] * (double)type->grid[2];
  if (type->category != KS_OTHER) return true;
  KS_TRY(ks_keys_add(&all->kernels,
                     (int64_t[]){(int64_t)lane_number, which, type->names[KS_DEMANGLED]}, &kernel));
  if (kernel == all->kernel_times.count) KS_TRY(KS_PUSH(all->scratch, &all->kernel_times, 0));
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each key has a time
  all->kernel_times.items[kernel] += time;
  return true;
}

static void find_top_kernels(const explainer *all) {
  for (size_t i = 0, usual; i < all->kernels.count; i++) {
    const int64_t *key = ks_keys_at(&all->kernels, i);
    study *own = &all->lanes[key[0]].studies.items[key[1]];
    double change = all->kernel_times.items[i];
    if (ks_keys_find(&all->kernels, (int64_t[]){key[0], own->usual, key[2]}, &usual))
      change -= all->kernel_times.items[usual];
    if (fabs(change) > fabs(own->top_change))
      own->top_change = change, own->top_kernel = (uint32_t)key[2];
  }
}

static void study_gaps(const struct lane_study *lane, const ks_account *account) {
  for (const ks_entry *entry = account->entries.items; entry < KS_END(&account->entries); entry++) {
    const ks_owner *owner = &account->owners.items[entry->owner];
    uint32_t which = lane->study_of[ks_step_of_slot(account, entry->slot)];
    if (!which || owner->type != KS_NO_INDEX) continue;
    study *own = &lane->studies.items[which];
    if (!own->idle[owner->cause] || entry->longest > own->longest[owner->cause].time)
      own->longest[owner->cause].time = entry->longest,
      own->longest[owner->cause].range = owner->site.range;
    own->idle[owner->cause] += own->weight * (double)entry->time;
  }
}

// Of `count` doubles, `stride` bytes apart, the one that has moved furthest in the direction of
// `sign`.
static size_t find_most_changed(const double *own, const double *usual, size_t count, size_t stride,
                                double sign, size_t skipped) {
  size_t most = skipped == 0, step = stride / sizeof(double);
  for (size_t i = 0; i < count; i++) {
    if (i != skipped &&
        sign * (own[i * step] - usual[i * step]) > sign * (own[most * step] - usual[most * step]))
      most = i;
  }
  return most;
}

// Whether a count has changed by a ratio that can account for much of the time's.
static bool goes_with(double count, double time) {
  static const double least_change = 0.05;
  return time > 1 ? count >= fmax(1 + least_change, cbrt(time))
                  : count <= fmin(1 - least_change, cbrt(time));
}

static void say_range(ks_text *text, const ks_model *model, const char *marker, ranged_time own) {
  if (!own.time || own.range == KS_NO_INDEX) return;
  const char *name = own.range == KS_BACKWARD_TITLE ? KS_BACKWARD_NAME
                                                    : ks_title_name(&model->host.ranges, own.range);
  if (strcmp(name, marker) != 0) ks_text_printf(text, ", in '%s'", name);
}

static void say_kernels(ks_text *text, const ks_model *model, const study *own, const study *usual,
                        double change) {
  size_t category = find_most_changed(&own->categories[0].time, &usual->categories[0].time,
                                      KS_CATEGORY_COUNT, sizeof(amount), change, KS_COMM);
  amount now = own->categories[category], before = usual->categories[category];
  double part = category == KS_OTHER ? own->top_change : now.time - before.time;
  if (!(part / change >= 0.1)) {
    ks_text_printf(text, " compute");
    return;
  }
  if (part / change < 0.7)
    ks_text_printf(text, " compute, %s of it", ks_format_ns(fabs(part)).text);
  const char *name =
      category == KS_OTHER
          ? ks_short_name(text->job, ks_strings_at(&model->names[KS_DEMANGLED], own->top_kernel))
          : NULL;
  if (name) ks_text_printf(text, " in %s", name);
  if (!name) ks_text_printf(text, " in %s kernels", ks_category_name((ks_category)category));
  if (goes_with(now.launches / before.launches, now.time / before.time)) {
    ks_text_printf(text, ", %s launches", change > 0 ? "more" : "fewer");
  } else if (goes_with(now.blocks / before.blocks, now.time / before.time)) {
    ks_text_printf(text, ", %s grids", change > 0 ? "larger" : "smaller");
  }
}

static void say_part(ks_text *text, const ks_model *model, const char *marker, const study *own,
                     const study *usual, ks_step_part part) {
  double change = own->parts[part] - usual->parts[part];
  ks_text_printf(text, "%s%c%s", text->size ? "; " : "", change < 0 ? '-' : '+',
                 ks_format_ns(fabs(change)).text);
  if (part == KS_STEP_COMPUTE) say_kernels(text, model, own, usual, change);
  if (part == KS_STEP_COMMUNICATION) ks_text_printf(text, " exposed communication");
  if (part == KS_STEP_COPIES) {
    size_t direction = find_most_changed(own->copies, usual->copies, KS_COUNT(own->copies),
                                         sizeof(double), change, SIZE_MAX);
    ks_text_printf(text, " exposed copies, %s", ks_direction_name((ks_direction)direction));
    if (change > 0) say_range(text, model, marker, own->longest_copy[direction]);
  }
  if (part != KS_STEP_IDLE) return;
  size_t cause =
      find_most_changed(own->idle, usual->idle, KS_CAUSE_COUNT, sizeof(double), change, SIZE_MAX);
  ks_text_printf(text, " idle, %s", ks_cause_name((ks_cause)cause));
  if (change >= 0) say_range(text, model, marker, own->longest[cause]);
}

// The part that changed most, and the next if it is a third as much.
static bool explain_lane(const explainer *all, const struct lane_study *lane) {
  ks_lane_steps *steps = lane->steps;
  KS_TRY(steps->reasons = ks_alloc(all->job, steps->process->count, sizeof *steps->reasons));
  for (size_t n = 1; n <= steps->process->count; n++) {
    const study *own = &lane->studies.items[lane->study_of[n]],
                *usual = &lane->studies.items[own->usual];
    if (own == usual || !usual->weight) continue;
    double sign = (double)ks_step_duration(steps, n) < ks_step_median(steps, n) ? -1 : 1;
    size_t first = find_most_changed(own->parts, usual->parts, KS_STEP_PART_COUNT, sizeof(double),
                                     sign, SIZE_MAX);
    size_t second = find_most_changed(own->parts, usual->parts, KS_STEP_PART_COUNT, sizeof(double),
                                      sign, first);
    const char *marker = steps->process->ranges ? steps->process->ranges[n - 1] : "";
    ks_text text = {.job = all->job};
    say_part(&text, all->model, marker, own, usual, (ks_step_part)first);
    if (3 * sign * (own->parts[second] - usual->parts[second]) >
        sign * (own->parts[first] - usual->parts[first]))
      say_part(&text, all->model, marker, own, usual, (ks_step_part)second);
    steps->reasons[n - 1] = (ks_step_reason){ks_text_finish(&text), (ks_step_part)first};
    KS_TRY(ks_poll(all->job));
  }
  return true;
}

// An account for each run of studied steps. A sweep begins some way before its window, so those
// that are near one another share one.
static bool open_accounts(ks_ledger *ledger, const explainer *all, size_t number) {
  enum { NEAR_LAUNCHES = 4096 };
  const struct lane_study *lane = &all->lanes[number];
  const ks_lane_steps *steps = lane->steps;
  int64_t between = NEAR_LAUNCHES;
  for (size_t n = 1; n <= steps->process->count; n++) {
    if (!lane->study_of[n]) {
      between += steps->steps[n - 1].launches;
      continue;
    }
    KS_TRY(
        (between < NEAR_LAUNCHES && ledger->accounts.count) ||
        KS_PUSH(all->scratch, &ledger->accounts,
                (ks_account){steps->lane, ks_slots_of(steps), .window.start = steps->times[n - 1],
                             .row = &all->model->owners->processes->rows[number]}));
    KS_END(&ledger->accounts)[-1].window.end = steps->times[n];
    between = 0;
  }
  return true;
}

static bool study_all_gaps(const explainer *all) {
  const ks_model *model = all->model;
  ks_ledger own = {.detail = KS_STEP_BOUNDS | KS_GAP_CAUSES | KS_PHASES};
  bool is_kept = ks_model_has(model, KS_LEDGER);
  for (size_t i = 0; !is_kept && i < all->gpus.all.count; i++)
    KS_TRY(!all->lanes[i].steps || open_accounts(&own, all, i));
  const ks_ledger *ledger = is_kept ? ks_ledger_of_steps(model) : &own;
  KS_TRY(ledger && ks_ledger_fill(&own, all->scratch, model));
  for (const ks_account *account = ledger->accounts.items; account < KS_END(&ledger->accounts);
       account++) {
    const struct lane_study *lane = &all->lanes[account->row - model->owners->processes->rows];
    if (lane->steps) study_gaps(lane, account);
  }
  return true;
}

static bool explain(explainer *all) {
  const ks_model *model = all->model;
  all->gpus = model->owners->processes->lanes;
  KS_TRY(all->lanes = ks_alloc(all->scratch, all->gpus.all.count, sizeof *all->lanes));
  for (size_t i = 0, next = 0; i < all->gpus.all.count && next < model->steps->lanes.count; i++) {
    ks_lane_steps *steps = &model->steps->lanes.items[next];
    if (memcmp(&steps->lane, &all->gpus.all.items[i], sizeof(ks_lane)) != 0) continue;
    all->lanes[i].steps = steps;
    KS_TRY(choose_steps(all, &all->lanes[i]));
    next++;
  }
  KS_TRY(study_all_gaps(all));
  // With one GPU, the steps that are not studied need not be read.
  const uint32_t *study_of = all->gpus.all.count == 1 ? all->lanes->study_of : NULL;
  for (size_t i = 0, count = model->operations.count; i < count;) {
    size_t end = ks_piecewise_run_end(&model->step_of, i, count);
    if (study_of && !study_of[ks_step_of(model, i)]) i = end;
    for (; i < end; i++) KS_TRY(study_operation(all, i) && ks_poll_step(all->job, i));
  }
  find_top_kernels(all);
  for (size_t i = 0; i < all->gpus.all.count; i++) {
    if (all->lanes[i].steps) KS_TRY(explain_lane(all, &all->lanes[i]));
  }
  return true;
}

static bool any_unusual(const ks_steps *steps) {
  for (size_t i = 0; i < steps->lanes.count; i++) {
    const ks_lane_steps *lane = &steps->lanes.items[i];
    for (size_t n = 1; n <= lane->process->count; n++) {
      if (is_unusual(&lane->steps[n - 1])) return true;
    }
  }
  return false;
}

bool ks_steps_explain(ks_model *model) {
  ks_job *job = model->lasting;
  if (!any_unusual(model->steps)) return true;
  ks_job scratch;
  ks_job_init_child(&scratch, job);
  bool explained = explain(&(explainer){.job = job,
                                        .scratch = &scratch,
                                        .model = model,
                                        .kernels = {.job = &scratch, .width = 3},
                                        .sites = ks_site_cursor_make(model, KS_PHASES)});
  ks_job_release(&scratch);
  return explained;
}
