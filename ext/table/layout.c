#include <string.h>

#include "model/dimensions.h"
#include "table/result.h"

int ks_layout_find(const ks_layout *layout, const char *name) {
  for (int i = 0; i < layout->field_count; i++) {
    if (strcmp(layout->fields[i].name, name) == 0) return i;
  }
  return KS_NONE;
}

static void add_field(ks_layout *layout, const char *name, int column,
                      const ks_argument *argument) {
  if (ks_layout_find(layout, name) != KS_NONE || layout->field_count == KS_MAX_FIELDS) return;
  layout->fields[layout->field_count++] = (struct ks_field){name, column, argument};
}

static void add_hidden_fields(ks_layout *layout) {
  const ks_table *table = layout->table;
  for (const ks_argument *argument = table->arguments; argument && argument->name; argument++) {
    add_field(layout, argument->name, KS_NONE, argument);
  }
  for (int i = 0; table->columns[i].name; i++) {
    int shared = ks_layout_find(layout, table->columns[i].name);
    if (shared != KS_NONE) layout->fields[shared].column = i;
    add_field(layout, table->columns[i].name, i, NULL);
  }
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
    if (!columns[i].hidden) add_field(layout, columns[i].name, i, NULL);
  }
  add_hidden_fields(layout);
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
