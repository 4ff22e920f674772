// kstats_help: the descriptors as rows.
#include <string.h>

#include "reports/catalogue.h"
#include "table/result.h"

#define KINDS "table, column, hidden column, argument, shorthand, function"

typedef struct {
  const char *subject, *kind, *name, *type, *meaning, *topic;
} entry;

static bool add_entry(ks_query *query, entry row) {
  const char *about = ks_argument_text(query, "about");
  if (about && !ks_equal_nocase(about, row.subject)) return true;
  ks_row_text(query, row.subject);
  ks_row_text(query, row.kind);
  ks_row_text(query, row.name);
  ks_row_text(query, row.type);
  ks_row_text(query, row.meaning);
  ks_row_text(query, row.topic);
  return ks_row_end(query);
}

static bool add_table(ks_query *query, const ks_table *table, const char *topic) {
  static const char *const kinds[] = {
      [KS_TEXT] = "text", [KS_INTEGER] = "integer", [KS_NUMBER] = "number",
      [KS_FLAG] = "0, 1", [KS_TIME] = "time",       [KS_ANY] = "any",
  };
  ks_layout layout;
  ks_layout_init(&layout, table);
  ks_text signature = {.job = query->job};
  ks_layout_add_signature(&layout, &signature);
  KS_TRY(add_entry(
      query, (entry){table->name, "table", ks_text_finish(&signature), NULL, table->help, topic}));
  for (const ks_column *column = table->columns; column->name; column++) {
    const char *kind = column->hidden ? "hidden column" : "column";
    KS_TRY(add_entry(query,
                     (entry){table->name, kind, column->name, column->type, column->help, topic}));
  }
  for (int i = 0; i < layout.field_count; i++) {
    const struct ks_field *field = &layout.fields[i];
    const ks_argument *argument = field->argument;
    const char *type = !argument           ? table->columns[field->column].type
                       : argument->choices ? argument->choices
                                           : kinds[argument->kind];
    const char *meant = field->short_for != KS_NONE ? layout.fields[field->short_for].name
                        : argument                  ? NULL
                                                    : table->columns[field->column].name;
    if (meant && strcmp(meant, field->name) != 0) {
      KS_TRY(add_entry(query, (entry){table->name, "shorthand", field->name, type,
                                      ks_format(query->job, "Short for %s.", meant), topic}));
    } else if (argument) {
      KS_TRY(add_entry(query,
                       (entry){table->name, "argument", field->name, type, argument->help, topic}));
    }
  }
  return true;
}

static bool run(ks_query *query) {
  for (const ks_topic *topic = query->connection->catalogue->topics; topic->name; topic++) {
    for (const ks_table *const *table = topic->tables; *table; table++) {
      KS_TRY(add_table(query, *table, topic->name));
    }
  }
  for (const ks_function *const *list = query->connection->catalogue->function_lists; *list;
       list++) {
    for (const ks_function *function = *list; function->name; function++) {
      const char *signature = ks_format(query->job, "%s(%s)", function->name, function->parameters);
      const char *type = function->scalar    ? "scalar"
                         : function->inverse ? "aggregate, window"
                                             : "aggregate";
      KS_TRY(add_entry(query, (entry){function->name, "function", signature, type, function->help,
                                      "Functions"}));
    }
  }
  return ((ks_result *)query)->row_count ||
         ks_fail(query->job, "no table or function is called '%.100s'; leave that out to list them",
                 ks_argument_text(query, "about"));
}

static const ks_column columns[] = {
    KS_COLUMN("subject", TEXT, "The table or function that the row is about."),
    KS_ONE_OF("kind", KINDS, "One of: " KINDS "."),
    KS_COLUMN("name", TEXT, "The column's or argument's name, or the signature."),
    KS_COLUMN("type", TEXT, "The type, or an argument's choices with the default first."),
    KS_COLUMN("meaning", TEXT, "One line of explanation."),
    KS_COLUMN("topic", TEXT, "The table's group. 'Start here' has the ten that most people need."),
    {0},
};

static const ks_argument arguments[] = {
    KS_ARGUMENT("about", KS_TEXT, "Keep only this table or function."),
    {0},
};

const ks_table ks_help_table = {
    .name = "kstats_help",
    .help = "Every table, column, argument and function.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .reach = KS_READS_NOTHING,
    .run = run,
};
