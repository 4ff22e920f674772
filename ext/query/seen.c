#include "query/seen.h"

#include <inttypes.h>
#include <string.h>

#include "util/sort.h"
#include "util/units.h"

enum { PLACE_WIDTH = 3 };

ks_seen ks_seen_make(ks_job *job) {
  return (ks_seen){.places = {.job = job, .width = PLACE_WIDTH}, .kinds = ks_strings_make(job)};
}

static ks_interval hull(ks_interval a, ks_interval b) {
  return (ks_interval){KS_MIN(a.start, b.start), KS_MAX(a.end, b.end)};
}

static inline bool note_starts(ks_seen *seen, const int64_t *place, ks_interval starts) {
  size_t number;
  KS_TRY(ks_keys_add(&seen->places, place, &number));
  if (number >= seen->starts.count) return KS_PUSH(seen->places.job, &seen->starts, starts);
  seen->starts.items[number] = hull(seen->starts.items[number], starts);
  return true;
}

bool ks_seen_note(ks_seen *seen, int64_t start, int64_t pid, int64_t device, int64_t stream) {
  return note_starts(seen, (int64_t[]){pid, device, stream}, (ks_interval){start, start});
}

static void merge_stacks(ks_seen_stacks *into, ks_seen_stacks from) {
  *into = (ks_seen_stacks){into->any | from.any, into->known | from.known,
                           into->names ? into->names : from.names};
}

void ks_seen_merge_ranges(ks_seen *into, const ks_seen *from) {
  merge_stacks(&into->code, from->code);
  merge_stacks(&into->modules, from->modules);
  into->has_stacks |= from->has_stacks;
  if (!into->help) into->help = from->help;
  into->ranges += from->ranges;
  into->calls += from->calls;
  into->steps = KS_MAX(into->steps, from->steps);
  into->stages = KS_MAX(into->stages, from->stages);
  into->in_range_known |= from->in_range_known;
  into->nvtx_known |= from->nvtx_known;
  if (!into->range_names) into->range_names = from->range_names;
  // A failure is kept by the job.
  for (size_t i = 0, number; i < from->kinds.all.count; i++) {
    ks_slice kind = from->kinds.all.items[i];
    if (!ks_strings_add(&into->kinds, kind.bytes, kind.size, &number)) break;
  }
}

bool ks_seen_merge(ks_seen *into, const ks_seen *from) {
  into->possible += from->possible;
  into->impossible += from->impossible;
  into->selected += from->selected;
  into->launch_calls += from->launch_calls;
  if (!into->why_none) into->why_none = from->why_none;
  into->warmup += from->warmup;
  ks_seen_merge_ranges(into, from);
  into->reaching += from->reaching;
  for (size_t i = 0; i < from->places.count; i++)
    KS_TRY(note_starts(into, ks_keys_at(&from->places, i), from->starts.items[i]));
  return true;
}

const char *ks_say_unrecorded(ks_job *job, const ks_recording_help *help, ks_record_kind kind) {
  static const char *const nouns[KS_RECORD_KINDS] = {
      [KS_OS_CALL_RECORDS] = "OS call",           [KS_MPI_CALL_RECORDS] = "MPI call",
      [KS_OPERATOR_RECORDS] = "PyTorch operator", [KS_ALLOCATION_RECORDS] = "GPU memory allocation",
      [KS_CPU_SAMPLE_RECORDS] = "CPU sample",     [KS_METRIC_RECORDS] = "GPU metric sample"};
  ks_text text = {.job = job};
  if (kind == KS_RANGE_RECORDS) {
    ks_text_printf(&text, "no %ss were recorded; mark the program's phases with %s, and record",
                   help->range, help->marking);
  } else if (kind == KS_COPY_RECORDS) {
    ks_text_printf(&text, "no copy or memset was recorded; if the program makes any, record them");
  } else {
    ks_text_printf(&text, "no %ss were recorded; record them",
                   nouns[kind] ? nouns[kind] : help->call);
  }
  ks_text_printf(&text, " with: %s", help->record[kind]);
  return ks_text_finish(&text) ? text.bytes : "";
}

static bool check_place(const ks_keys *places, size_t word, const char *name, int64_t wanted,
                        const char *noun) {
  if (wanted == KS_NULL) return true;
  int64_t *values = ks_alloc(places->job, places->count, sizeof *values);
  KS_TRY(values);
  for (size_t i = 0; i < places->count; i++) {
    values[i] = ks_keys_at(places, i)[word];
    if (values[i] == wanted) return true;
  }
  KS_TRY(ks_sort_by_key(places->job, values, places->count, sizeof *values, 0));
  ks_text list = {.job = places->job};
  for (size_t i = 0; i < places->count; i++) {
    if (i && values[i] == values[i - 1]) continue;
    const char *value =
        values[i] == KS_NULL ? "NULL" : ks_format(places->job, "%" PRId64, values[i]);
    KS_TRY(value);
    ks_text_list(&list, value);
  }
  KS_TRY(ks_text_finish(&list));
  return ks_fail(places->job, KS_NO_ROWS "no %s has %s %" PRId64 "; the %ss are: %s", noun, name,
                 wanted, name, list.bytes);
}

bool ks_seen_check_gpu(const ks_seen *seen, const ks_selection *selection, const char *noun) {
  return check_place(&seen->places, 1, "device", selection->device, noun) &&
         check_place(&seen->places, 2, "stream", selection->stream, noun);
}

static bool check_range_name(const ks_seen *seen, const ks_selection *selection, const char *wanted,
                             bool known) {
  if (!wanted || known) return true;
  bool counter = selection->nvtx_names != KS_RAW_NAMES && strstr(wanted, " = ");
  return ks_fail(seen->places.job, KS_NO_ROWS "no %s is called '%s'%s; the ranges are: %s",
                 seen->help->range, wanted,
                 counter ? " (names lose their counters unless nvtx_names = 'raw')" : "",
                 seen->range_names);
}

static bool check_ranges(const ks_seen *seen, const ks_selection *selection) {
  ks_job *job = seen->places.job;
  bool needs_none = seen->in_range_known && !selection->nvtx && !(selection->parts & KS_NVTX);
  if (!seen->ranges && !needs_none)
    return ks_fail(job, KS_NO_ROWS "%s", ks_say_unrecorded(job, seen->help, KS_RANGE_RECORDS));
  KS_TRY(check_range_name(seen, selection, selection->in_range, seen->in_range_known) &&
         check_range_name(seen, selection, selection->nvtx, seen->nvtx_known));
  if (seen->calls || (seen->selected && ks_selects_ranges(selection))) return true;
  return ks_fail(job, KS_NO_ROWS "launches cannot be placed in ranges, because %s",
                 ks_say_unrecorded(job, seen->help, KS_CALL_RECORDS));
}

#define RECORD_STACKS "torch.profiler.profile(with_stack=True)"

const char *ks_say_no_modules(const ks_seen *seen) {
  if (seen->has_stacks)
    return "no modules were recorded, although stacks were: this PyTorch is too old to name "
           "modules, or the program called no nn.Module. Go by code instead; time_by('code') "
           "lists it";
  if (!seen->help->modules)
    return "no modules were recorded; only PyTorch's profiler records them, under with_stack=True";
  const char *text = ks_format(seen->places.job, "no modules were recorded; record them with: %s",
                               seen->help->modules);
  return text ? text : "";
}

bool ks_seen_check_stacks(const ks_seen *seen, bool modules, bool code, const char *sought) {
  const ks_recording_help *help = seen->help;
  ks_job *job = seen->places.job;
  const char *start = sought ? ks_format(job, "nothing is called '%s', since ", sought) : "";
  KS_TRY(start);
  if (modules && !seen->modules.any)
    return ks_fail(job, KS_NO_ROWS "%s%s", start, ks_say_no_modules(seen));
  if (code && !seen->code.any && seen->has_stacks)
    return ks_fail(job,
                   KS_NO_ROWS "%sthe stacks hold no code of the program's own. The setting "
                              "framework says whose code is passed over, and !NAME there keeps it",
                   start);
  return !code || seen->code.any ||
         ks_fail(job,
                 KS_NO_ROWS "%sno code of the program's own was recorded; record it with: %s. "
                            "The setting framework says whose code is passed over",
                 start, help->code ? help->code : RECORD_STACKS);
}

static bool check_code(const ks_seen *seen, const ks_selection *selection) {
  ks_job *job = seen->places.job;
  KS_TRY(!selection->in_module || ks_seen_check_stacks(seen, true, false, selection->in_module));
  KS_TRY(!selection->in_code || ks_seen_check_stacks(seen, false, true, selection->in_code));
  if (selection->in_module && !seen->modules.known)
    return ks_fail(job, KS_NO_ROWS "no module is called '%s'; time_by('module') lists them, as: %s",
                   selection->in_module, seen->modules.names);
  return !selection->in_code || seen->code.known ||
         ks_fail(job, KS_NO_ROWS "no code is called '%s'; time_by('code') lists it, as: %s",
                 selection->in_code, seen->code.names);
}

static bool fail_empty_range(const ks_seen *seen, const ks_selection *selection, const char *noun) {
  bool alone = !ks_selects_window(selection) && !ks_selects_place(selection);
  if (ks_selects_code(selection))
    return ks_fail(seen->places.job,
                   KS_NO_ROWS "no %s%s belongs to '%s'; time_by('%s_path') shows what does", noun,
                   alone && !selection->in_range && !selection->nvtx &&
                           !(selection->in_code && selection->in_module)
                       ? ""
                       : " that meets the other arguments",
                   selection->in_code ? selection->in_code : selection->in_module,
                   selection->in_code ? "code" : "module");
  const char *mend = !alone || (selection->in_range && selection->nvtx) ? "leave an argument out"
                     : selection->nvtx ? "in_range also looks in the ranges within it"
                     : selection->nvtx_scope == KS_PROCESS_SCOPE
                         ? "nvtx_stats shows which ranges launch work"
                         : "for what other threads did meanwhile, set nvtx_scope = 'process'";
  return ks_fail(seen->places.job, KS_NO_ROWS "no %s%s %s '%s'; %s", noun,
                 alone ? "" : " that meets the other arguments",
                 selection->nvtx ? "has the innermost range" : "belongs to the range",
                 selection->nvtx ? selection->nvtx : selection->in_range, mend);
}

// The first and last start in the selected place. Where nothing is there, it ends before it starts.
static ks_interval starts_in_place(const ks_seen *seen, const ks_selection *selection) {
  ks_interval starts = {INT64_MAX, INT64_MIN};
  for (size_t i = 0; i < seen->places.count; i++) {
    const int64_t *place = ks_keys_at(&seen->places, i);
    if (ks_in_place(selection, place[0], place[1], place[2]))
      starts = hull(starts, seen->starts.items[i]);
  }
  return starts;
}

static bool check_kind(const ks_seen *seen, const char *wanted) {
  ks_text list = {.job = seen->places.job};
  for (size_t i = 0; i < seen->kinds.all.count; i++) {
    if (ks_equal_nocase(ks_strings_at(&seen->kinds, i), wanted)) return true;
    ks_text_list(&list, ks_strings_at(&seen->kinds, i));
  }
  KS_TRY(ks_text_finish(&list));
  return ks_fail(list.job, KS_NO_ROWS "steps is '%s'; it must be " KS_STEP_CHOICES "; %s%s", wanted,
                 list.size ? "the kinds are: " : "these steps have no kinds", list.bytes);
}

static bool check_stage(const ks_seen *seen, int64_t stage) {
  return !seen->stages || stage <= (int64_t)seen->stages ||
         ks_fail(seen->places.job,
                 KS_NO_ROWS "there is no stage %" PRId64 "; run_stages lists them", stage);
}

bool ks_seen_check_steps(const ks_seen *seen, const ks_selection *selection) {
  ks_job *job = seen->places.job;
  const ks_step_choice *choice = &selection->steps;
  KS_TRY(check_stage(seen, choice->stage));
  if (choice->stage && !seen->steps)
    return ks_fail(job, KS_NO_ROWS "stage %" PRId64 " has no steps; run_stages lists the loops",
                   choice->stage);
  if (seen->steps && choice->which == KS_NUMBERED_STEPS && choice->first > (int64_t)seen->steps)
    return ks_fail(job, KS_NO_ROWS "steps asks for step %" PRId64 ", and the last is %" PRIu64,
                   choice->first, (uint64_t)seen->steps);
  if (seen->steps) return !choice->kind || check_kind(seen, choice->kind);
  if (choice->by && !ks_equal_nocase(choice->by, "kernels")) {
    return ks_fail(
        job, KS_NO_ROWS "step_by is '%s', and no range of that name holds a kernel's launch; %s%s",
        choice->by, seen->ranges ? "the ranges are: " : "",
        seen->ranges ? seen->range_names : ks_say_unrecorded(job, seen->help, KS_RANGE_RECORDS));
  }
  return ks_fail(job,
                 KS_NO_ROWS "no steps were found: %s launches repeat three times or more. Record "
                            "more iterations of the loop, or mark each "
                            "with a range called 'step' (%s); step_by takes any other name",
                 choice->by ? "no" : "no range marks a loop, and no", seen->help->marking);
}

bool ks_seen_check(const ks_seen *seen, const ks_selection *selection, const char *noun) {
  if (selection->in_range || selection->parts & KS_NVTX) KS_TRY(check_ranges(seen, selection));
  if (ks_selects_code(selection)) KS_TRY(check_code(seen, selection));
  if (ks_demands_steps(selection)) KS_TRY(ks_seen_check_steps(seen, selection));
  KS_TRY(check_stage(seen, selection->steps.stage));
  if (seen->selected) return true;
  ks_job *job = seen->places.job;
  if (seen->warmup) return ks_fail(job, KS_NO_ROWS "warmup leaves no %s; lower it", noun);
  KS_TRY(check_place(&seen->places, 0, "pid", selection->pid, noun) &&
         ks_seen_check_gpu(seen, selection, noun));
  if (selection->categories)
    return ks_fail(job,
                   KS_NO_ROWS "no selected %s is of the kind that in_category names; "
                              "category_stats lists those there are",
                   noun);
  if (selection->steps.which != KS_ALL_STEPS && seen->steps)
    return ks_fail(job, KS_NO_ROWS "no %s%s is in those steps; steps = 'all' keeps the whole file",
                   noun, ks_selects_part(selection) ? " that meets the other arguments" : "");
  if (selection->steps.stage)
    return ks_fail(job, KS_NO_ROWS "no %s%s is in stage %" PRId64 "; run_stages lists the others",
                   noun, ks_selects_part(selection) ? " that meets the other arguments" : "",
                   selection->steps.stage);
  ks_interval starts = starts_in_place(seen, selection);
  bool overlaps = selection->from <= starts.end && selection->to > starts.start;
  if (ks_selects_ranges(selection) && overlaps) return fail_empty_range(seen, selection, noun);
  if (!ks_selects_window(selection) || starts.end < starts.start)
    return ks_fail(job, KS_NO_ROWS "no %s meets all the arguments together; leave one out", noun);
  return ks_fail(
      job,
      KS_NO_ROWS
      "no %s%s starts between from_time and to_time; the first starts at %s and the last at %s",
      noun, ks_selects_place(selection) ? " of that part" : "",
      ks_format_ns((double)starts.start).text, ks_format_ns((double)starts.end).text);
}
