#include "query/time_by.h"

enum {
  BY_RANGES = KS_BY(KS_BY_RANGE) | KS_BY(KS_BY_PHASE),
  BY_OPERATORS = KS_BY(KS_BY_OP) | KS_BY_MODULES,
};

unsigned ks_time_needs(unsigned dimensions) {
  return KS_STEPS | KS_GAP_CAUSES | (dimensions & BY_RANGES ? KS_PHASES : 0) |
         (dimensions & BY_OPERATORS ? KS_ORIGINS : 0) | (dimensions & KS_BY_ANY_CODE ? KS_CODE : 0);
}

unsigned ks_time_detail(unsigned dimensions) {
  return KS_LAUNCH_OWNERS | (ks_time_needs(dimensions) & ~(unsigned)KS_STEPS);
}

const ks_lane_steps *ks_counted_steps(const ks_view *view, const ks_account *account) {
  const ks_lane_steps *steps = account->steps;
  bool own = steps && steps->lane.device == account->lane.device;
  return own && !ks_is_minor_gpu(view, account->lane.device) ? steps : NULL;
}

static const char *value_of(const ks_view *view, const ks_owner *owner, const char *kind,
                            ks_dimension dimension) {
  static const char *const activities[KS_WORK_COUNT] = {"compute", "communication", "copy"};
  const ks_model *model = view->model;
  const ks_operation_type *type =
      owner->type == KS_NO_INDEX ? NULL : &model->types.items[owner->type];
  switch (dimension) {
    case KS_BY_ACTIVITY:
      return type ? activities[ks_counts_as(type)] : "idle";
    case KS_BY_CAUSE:
      return type ? NULL : ks_cause_name((ks_cause)owner->cause);
    case KS_BY_CATEGORY:
      return !type ? NULL : type->work == KS_COPY ? "copy" : ks_category_name(type->category);
    case KS_BY_KERNEL:
      if (!type) return NULL;
      return type->work == KS_COPY ? ks_copy_label(type->direction, model->help->vendor)
                                   : ks_kernel_name(view, type);
    case KS_BY_RANGE:
      return ks_title_text(view, owner->site.range);
    case KS_BY_PHASE:
      return ks_title_text(view, owner->site.phase);
    case KS_BY_STEP_KIND:
      return kind;
    case KS_BY_OP:
      return ks_operator_text(&model->host.operators, owner->site.op);
    case KS_BY_MODULE:
    case KS_BY_MODULE_PATH:
      return ks_stack_name(&model->host.operators.modules.stacks, owner->site.module);
    default:
      return ks_stack_name(&model->host.code.stacks, owner->site.code);
  }
}

// A group's name holds its texts one after another, each terminated and after one of these.
enum { ABSENT = '-', PRESENT = '+' };

static bool name_owner(ks_groups *groups, const ks_view *view, const ks_owner *owner,
                       const char *kind, unsigned dimensions, ks_text *scratch, int64_t *name) {
  scratch->size = 0;
  for (ks_dimension i = KS_BY_ACTIVITY; i < KS_DIMENSION_COUNT; i++) {
    const char *value = dimensions & KS_BY(i) ? value_of(view, owner, kind, i) : NULL;
    ks_text_add(scratch, &(char){value ? PRESENT : ABSENT}, 1);
    if (!value) continue;
    if (i == KS_BY_MODULE_PATH) {
      ks_stack_add_path(&view->model->host.operators.modules.stacks, owner->site.module, scratch);
    } else if (i == KS_BY_CODE_PATH) {
      ks_stack_add_path(&view->model->host.code.stacks, owner->site.code, scratch);
    } else {
      ks_text_add(scratch, value, strlen(value));
    }
    ks_text_add(scratch, "", 1);
  }
  return ks_job_ok(groups->job) &&
         ks_groups_add_bytes(groups, (ks_slice){scratch->bytes, scratch->size}, name);
}

const char *ks_time_value(const ks_groups *groups, const ks_group *group, ks_dimension dimension) {
  const char *at = ks_groups_text(groups, group->key.name);
  for (ks_dimension i = KS_BY_ACTIVITY; i < dimension; i++)
    at += *at == ABSENT ? 1 : strlen(at) + 1;
  return *at == ABSENT ? NULL : at + 1;
}

const char *ks_time_item(const ks_groups *groups, const ks_group *group, ks_dimension dimension) {
  static const char *const absent[KS_DIMENSION_COUNT] = {
      [KS_BY_CAUSE] = "[busy]",       [KS_BY_CATEGORY] = "[idle]",
      [KS_BY_KERNEL] = "[idle]",      [KS_BY_RANGE] = KS_NO_RANGE,
      [KS_BY_PHASE] = KS_NO_RANGE,    [KS_BY_OP] = "[no operator]",
      [KS_BY_MODULE] = KS_NO_MODULE,  [KS_BY_MODULE_PATH] = KS_NO_MODULE,
      [KS_BY_CODE] = KS_NO_CODE,      [KS_BY_CODE_PATH] = KS_NO_CODE,
      [KS_BY_STEP_KIND] = "[no kind]"};
  const char *value = ks_time_value(groups, group, dimension);
  return value ? value : absent[dimension];
}

// What an owner comes to. Its group holds for one step.
typedef struct {
  int64_t name;
  size_t group, step;
  const char *kind;
} owner_row;

static bool add_account(ks_groups *groups, ks_job *scratch, const ks_view *view,
                        const ks_account *account, unsigned dimensions, size_t stage) {
  ks_job *job = groups->job;
  const ks_lane_steps *counted = ks_counted_steps(view, account);
  owner_row *rows = ks_alloc(scratch, account->owners.count, sizeof *rows);
  ks_text text = {.job = scratch};
  KS_TRY(rows);
  for (const ks_entry *entry = account->entries.items; entry < KS_END(&account->entries); entry++) {
    const ks_owner *owner = ks_owner_of(account, entry);
    owner_row *row = &rows[entry->owner];
    size_t step = ks_step_of_slot(account, entry->slot);
    const char *kind = step && dimensions & KS_BY(KS_BY_STEP_KIND)
                           ? ks_step_kind(account->steps->process, step)
                           : NULL;
    if (!(dimensions & KS_BY(KS_BY_STEP))) step = 0;
    if (!row->name || row->step != step || row->kind != kind) {
      KS_TRY((row->name && row->kind == kind) ||
             name_owner(groups, view, owner, row->kind = kind, dimensions, &text, &row->name));
      ks_group_key key = {.device = dimensions & KS_BY(KS_BY_DEVICE) ? account->lane.device : 0,
                          .stream = (int64_t)stage,
                          .step = (int64_t)(row->step = step),
                          .name = row->name};
      KS_TRY(ks_groups_find(groups, &key, &row->group) && ks_poll(job));
    }
    ks_sums *sums = groups->all.items[row->group].sums;
    bool idle = owner->type == KS_NO_INDEX;
    KS_TRY(ks_add(job, idle ? &sums->idle_ns : &sums->gpu_busy_ns, entry->time));
    if (counted && ks_step_has_share(counted, entry->slot))
      KS_TRY(ks_add(job, &sums->stepped_ns, entry->time));
    if (idle || view->model->types.items[owner->type].work == KS_COPY) continue;
    sums->kernels += entry->count;
    KS_TRY(ks_add(job, &sums->kernel_ns, entry->durations));
  }
  ks_free(scratch, rows);
  return true;
}

static bool add_ledger(ks_groups *groups, const ks_view *view, const ks_ledger *ledger,
                       unsigned dimensions, size_t stage) {
  ks_job scratch;
  ks_job_init_child(&scratch, groups->job);
  bool summed = true;
  for (size_t i = 0; summed && i < ledger->accounts.count; i++)
    summed = add_account(groups, &scratch, view, &ledger->accounts.items[i], dimensions, stage);
  ks_job_release(&scratch);
  return summed;
}

static bool add_durations(ks_groups *groups) {
  for (ks_group *group = groups->all.items; group < KS_END(&groups->all); group++) {
    int64_t time = group->sums->gpu_busy_ns;
    KS_TRY(ks_add(groups->job, &time, group->sums->idle_ns) &&
           ks_sample_add(groups->job, &group->durations, time));
  }
  return true;
}

bool ks_summarize_time(ks_groups *groups, const ks_view *view, const ks_ledger *ledger,
                       unsigned dimensions) {
  return add_ledger(groups, view, ledger, dimensions, 0) && add_durations(groups);
}

// Chosen steps are all of their loop's stage.
bool ks_summarize_stages(ks_groups *groups, ks_job *job, const ks_view *view, unsigned dimensions) {
  const ks_steps *steps = view->steps;
  size_t only = (size_t)view->selection->steps.stage;
  for (size_t n = 1; view->filters_steps && n <= steps->stages.count; n++) {
    if (steps->stages.items[n - 1].loop && steps->stages.items[n - 1].loop->gives_steps) only = n;
  }
  for (size_t n = 1; n <= steps->stages.count; n++) {
    ks_selection window = *view->selection;
    ks_view part = *view;
    ks_ledger ledger;
    ks_interval time = only ? (ks_interval){INT64_MIN, INT64_MAX} : ks_stage_time(steps, n);
    window.from = KS_MAX(window.from, time.start), window.to = KS_MIN(window.to, time.end);
    part.selection = &window;
    if ((only && n != only) || window.from >= window.to) continue;
    KS_TRY(ks_ledger_of(&ledger, job, &part,
                        (ks_ledger_request){.detail = ks_time_detail(dimensions)}) &&
           add_ledger(groups, view, &ledger, dimensions, n));
  }
  return add_durations(groups);
}
