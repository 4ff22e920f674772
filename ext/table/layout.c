#include <string.h>

#include "model/dimensions.h"
#include "table/result.h"

int ks_layout_find(const ks_layout *layout, const char *name) {
  for (int i = 0; i < layout->field_count; i++) {
    if (strcmp(layout->fields[i].name, name) == 0) return i;
  }
  return KS_NONE;
}

static void add_field(ks_layout *layout, struct ks_field field) {
  if (ks_layout_find(layout, field.name) == KS_NONE && layout->field_count < KS_MAX_FIELDS)
    layout->fields[layout->field_count++] = field;
}

static void add_hidden_fields(ks_layout *layout) {
  const ks_table *table = layout->table;
  for (const ks_argument *argument = table->arguments; argument && argument->name; argument++) {
    add_field(layout, (struct ks_field){argument->name, KS_NONE, argument, KS_NONE});
  }
  for (int i = 0; table->columns[i].name; i++) {
    int shared = ks_layout_find(layout, table->columns[i].name);
    if (shared != KS_NONE) layout->fields[shared].column = i;
    add_field(layout, (struct ks_field){table->columns[i].name, i, NULL, KS_NONE});
  }
}

// The words that answers show work in a WHERE too. A table that has no column or argument of such a
// name takes it for the argument that it is short for.
static const struct {
  const char *word, *argument;
} shorthands[] = {
    {"step", "steps"},     {"step_kind", "steps"},  {"category", "in_category"},
    {"range", "in_range"}, {"phase", "in_range"},   {"module", "in_module"},
    {"code", "in_code"},   {"cause", "idle_cause"},
};

// A number, unlike `steps`, so that it can be a column too.
static const ks_argument one_step = KS_ARGUMENT("step", KS_INTEGER, NULL);

static void add_step(ks_layout *layout, int steps) {
  struct ks_field step = {"step", KS_NONE, &one_step, steps};
  int own = ks_layout_find(layout, "step"), number = ks_layout_find(layout, "step_number");
  if (own != KS_NONE) {
    step.column = layout->fields[own].column;
    if (layout->table->columns[step.column].hidden) layout->fields[own] = step;
    return;
  }
  if (number != KS_NONE) step.column = layout->fields[number].column;
  // Each event has one step, so there is nothing to choose before the rows are made.
  if (number != KS_NONE && layout->table->streams) step.argument = NULL, step.short_for = KS_NONE;
  add_field(layout, step);
  if (number != KS_NONE)
    layout->twins = ks_field_bit(number) | ks_field_bit(layout->field_count - 1);
}

static void add_shorthands(ks_layout *layout) {
  for (size_t i = 0; i < KS_COUNT(shorthands); i++) {
    const char *word = shorthands[i].word;
    int meant = ks_layout_find(layout, shorthands[i].argument);
    if (meant == KS_NONE || !layout->fields[meant].argument) continue;
    if (strcmp(word, one_step.name) == 0) {
      add_step(layout, meant);
    } else {
      add_field(layout, (struct ks_field){word, KS_NONE, layout->fields[meant].argument, meant});
    }
  }
}

ks_fields ks_fields_in_full(const ks_layout *layout, ks_fields fields) {
  for (ks_fields rest = fields & layout->shorthands; rest;) {
    int field = ks_fields_take(&rest);
    fields = (fields & ~ks_field_bit(field)) | ks_field_bit(layout->fields[field].short_for);
  }
  return fields;
}

const char *ks_say_several_steps(const ks_layout *layout, int field) {
  ks_fields steps = ks_field_bit(ks_layout_find(layout, "steps")) & layout->arguments;
  ks_fields meant = ks_fields_in_full(
      layout, ks_field_bit(field) & layout->twins ? layout->twins : ks_field_bit(field));
  return meant & steps ? ". For several steps together, write steps = '3-6'" : "";
}

static void find_roles(ks_layout *layout) {
  layout->split_by = ks_layout_find(layout, "split_by");
  if (layout->split_by == KS_NONE) layout->split_by = ks_layout_find(layout, "dimensions");
  layout->times[0] = layout->times[1] = KS_NONE;
  for (int i = 0; i < layout->field_count; i++) {
    const struct ks_field *field = &layout->fields[i];
    if (field->column != KS_NONE && strcmp(layout->table->columns[field->column].type, "TEXT") == 0)
      layout->texts |= ks_field_bit(i);
    int time = layout->table->times ? ks_list_find(layout->table->times,
                                                   (ks_slice){field->name, strlen(field->name)})
                                    : KS_NONE;
    if (time >= 0 && time < KS_MAX_TIMES) layout->times[time] = i;
    if (field->column != KS_NONE && layout->table->columns[field->column].is_dimension)
      layout->dimensions |= ks_field_bit(i);
    if (field->short_for != KS_NONE) layout->shorthands |= ks_field_bit(i);
    if (!field->argument) continue;
    layout->arguments |= ks_field_bit(i);
    if (layout->split_by != KS_NONE && field->column != KS_NONE &&
        ks_list_find(KS_SPLIT_NAMES ", stage", (ks_slice){field->name, strlen(field->name)}) >= 0) {
      layout->parts |= ks_field_bit(i);
    }
  }
  int file = ks_layout_find(layout, "file");
  bool is_column = file != KS_NONE && layout->fields[file].column != KS_NONE;
  layout->file = is_column && ks_layout_find(layout, "profile") != KS_NONE ? file : KS_NONE;
}

void ks_layout_init(ks_layout *layout, const ks_table *table) {
  *layout = (ks_layout){.table = table};
  const ks_column *columns = table->columns;
  for (int i = 0; columns[i].name; i++, layout->column_count++) {
    if (!columns[i].hidden) add_field(layout, (struct ks_field){columns[i].name, i, NULL, KS_NONE});
  }
  add_hidden_fields(layout);
  add_shorthands(layout);
  find_roles(layout);
}

void ks_layout_add_signature(const ks_layout *layout, ks_text *text) {
  const ks_table *table = layout->table;
  ks_text_printf(text, "%s(", table->name);
  for (int i = 0; i < table->positional; i++) {
    const ks_argument *argument = &table->arguments[i];
    if (argument->required) {
      ks_text_printf(text, "%s%s", i ? ", " : "", argument->name);
    } else {
      ks_text_printf(text, "%s%s]", i ? " [, " : "[", argument->name);
    }
  }
  ks_text_printf(text, ")");
}
