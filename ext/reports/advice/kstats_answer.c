// kstats_answer: what the command prints. The arguments that are given choose the question.
#include "findings/answer/ncu_diff.h"
#include "findings/answer/queried.h"
#include "formats/input.h"
#include "page/page.h"
#include "reports/runs/two_runs.h"

extern const ks_table ks_kernel_stats_table, ks_profile_summary_table, ks_kernel_diff_table,
    ks_run_diff_table, ks_diff_report_table, ks_what_if_table, ks_kstats_answer_table;

#define FORMATS "text, markdown, json, notes"
enum { TEXT, MARKDOWN, JSON, NOTES };

typedef struct {
  ks_query *query;
  ks_job *job;
  bool only_notes, wants_page;
  ks_where where;
  const char *from;  // the table of exact rows, with the --where
  ks_document document;
  const char *page;
} question;

// `operands` are those of its call, but for a profile that may be left out.
static bool read_where(question *asked, const ks_table *table, const char *operands) {
  const ks_query *query = asked->query;
  KS_TRY(ks_where_read(&asked->where, asked->query, ks_argument_text(query, "where_sql"), table,
                       table != &ks_what_if_table));
  bool given = ks_argument_given(query, "profile"), by_name = strcmp(operands, ":target") == 0;
  const char *file = !given || by_name ? "" : *operands ? ", :file" : ":file";
  return (asked->from =
              ks_format(asked->job, "%s(%s%s) WHERE %s%s(%s\n)", table->name, operands, file,
                        given && by_name ? "profile = :file AND " : "",
                        ks_argument_given(query, "capture") ? "capture = :capture AND " : "",
                        asked->where.text ? asked->where.text : "1")) != NULL;
}

// The kernels that --where leaves.
static const ks_block *choose(const question *asked, const char *columns, const char *more,
                              const char *steps) {
  const ks_block *rows =
      ks_block_of_rows(asked->query, ks_format(asked->job, "SELECT name%s FROM %s%s%s%s%s", columns,
                                               asked->from, more, steps ? " AND steps = '" : "",
                                               steps ? steps : "", steps ? "'" : ""));
  return rows && (rows->rows || ks_fail(asked->job, "no kernel is left to show; check --where"))
             ? rows
             : NULL;
}

static const char *list_names(const ks_block *rows) {
  if (!rows) return NULL;
  ks_text names = {.job = rows->job};
  for (size_t i = 0; i < rows->rows; i++)
    ks_text_printf(&names, "%s\n", ks_block_text(rows, i, "name"));
  return ks_text_finish(&names);
}

// Of all kinds but `unwanted`.
static bool note_warnings(question *asked, const char *unwanted) {
  const char *profile = ks_argument_text(asked->query, "profile");
  const ks_block *rows = ks_block_of_rows(
      asked->query, ks_format(asked->job,
                              "SELECT file, kind, count, message, files FROM profile_warnings(%s) "
                              "WHERE merged = 1 AND kind <> '%s'",
                              profile ? ":file" : "", unwanted));
  ks_warnings warnings = {0};
  KS_TRY(rows);
  for (size_t i = 0; i < rows->rows; i++)
    KS_TRY(KS_PUSH(asked->job, &warnings,
                   (ks_warning){.kind = ks_block_text(rows, i, "kind"),
                                .count = ks_block_value(rows, i, "count").whole,
                                .message = ks_block_text(rows, i, "message"),
                                .file = ks_block_text(rows, i, "file"),
                                .files = ks_block_value(rows, i, "files").whole}));
  bool names_files = false;
  for (size_t i = 0; i < warnings.count; i++) {
    const char *file = warnings.items[i].file;
    names_files |= profile && file && strcmp(file, profile) != 0;
  }
  return ks_add_warnings(&asked->document, &warnings, names_files && !asked->wants_page);
}

static bool answer_gpu_profile(question *asked) {
  if (asked->only_notes) return note_warnings(asked, "");
  const ks_where *where = &asked->where;
  // A category only chooses kernels, as a condition does.
  const char *others = ks_where_others(where, &ks_profile_summary_table, "in_category");
  if (asked->wants_page && *others)
    return ks_fail(asked->job,
                   "the page cannot take %s; it takes the arguments of profile_report, and "
                   "conditions on the columns of kernel_stats",
                   others);
  ks_query *arguments = ks_where_query(where, &ks_profile_summary_table);
  ks_overview overview = {0};
  ks_answer answer;
  ks_page *page = NULL;
  KS_TRY(arguments && ks_prepare_overview(arguments, "profile", &overview) &&
         ks_read_ncu(asked->query, "ncu", false, &overview.limits.ncu) &&
         (asked->wants_page ? (page = ks_page_load(&overview)) != NULL
                            : ks_answer_load(&answer, &overview, false)));
  if (page) answer = page->answer;
  answer.ncu_path = ks_argument_text(asked->query, "ncu");
  if (ks_where_goes_beyond(where, &ks_profile_summary_table)) {
    answer.condition = where->text;
    answer.splits = where->given & ks_field_bit(where->layout.split_by);
    KS_TRY(answer.chosen = choose(
               asked, ", label, split, share_pct, total_ns, calls, p50_ns, p99_ns, max_ns",
               " AND calls",
               ks_argument_given(arguments, "steps") ? NULL : ks_overview_steps(answer.overview)));
  }
  return ks_answer_write(&answer, &asked->document) &&
         (!page || (asked->page = ks_page_draw(page, list_names(answer.chosen))));
}

// Whether the job failed on a file that is no GPU profile. If so it goes on.
static bool take_refusal(ks_job *job, char refusal[KS_MESSAGE_SIZE]) {
  const char *message = job->root->message;
  return job->root->status == KS_FAILED &&
         (strstr(message, KS_WRONG_KIND) || strstr(message, "not a SQLite database")) &&
         ks_job_take_error(job, refusal);
}

static bool answer_file(question *asked) {
  const ks_query *query = asked->query;
  char refusal[KS_MESSAGE_SIZE];
  // The content of a pipe is no GPU profile.
  bool is_path = !ks_argument_given(query, "profile") || ks_argument_text(query, "profile");
  KS_TRY(read_where(asked, &ks_kernel_stats_table, ""));
  if (is_path) {
    if (answer_gpu_profile(asked)) return true;
    const char *message = asked->job->root->message;
    if (!asked->where.text && strncmp(message, KS_NO_ROWS, strlen(KS_NO_ROWS)) == 0) {
      asked->document.pipe_width = KS_PROSE_WIDTH;
      return ks_job_take_error(asked->job, refusal) &&
             ks_without_kernels_write(query, refusal, &asked->document) &&
             note_warnings(asked, "no_gpu_work");
    }
    KS_TRY(ks_argument_given(query, "profile") && !ks_argument_given(query, "ncu") &&
           !ks_argument_given(query, "capture") && take_refusal(asked->job, refusal));
    // Another profiler's output is one file.
    ks_file_kind kind;
    KS_TRY(ks_file_kind_of(asked->job, ks_argument_text(query, "profile"), &kind));
    if (kind != KS_REGULAR_FILE) return ks_fail(asked->job, "%s", refusal);
  }
  if (ks_argument_given(query, "ncu") || ks_argument_given(query, "capture"))
    return ks_fail(asked->job, "%s goes with a GPU profile, which a BLOB cannot be",
                   ks_argument_given(query, "ncu") ? "ncu" : "capture");
  KS_TRY(ks_other_profiler_write(query, is_path ? refusal : NULL, &asked->document) &&
         (asked->from = ks_format(asked->job, "%s(:file)", asked->document.question)));
  if (asked->only_notes) asked->document.first = NULL;
  return !asked->where.text ||
         ks_fail(asked->job, "--where is for GPU profiles; for this file, query %s", asked->from);
}

static bool compare_profiles(question *asked) {
  const ks_query *query = asked->query;
  const ks_where *where = &asked->where;
  KS_TRY(read_where(asked, &ks_kernel_diff_table, ":before_profile, :after_profile"));
  ks_query *arguments = ks_where_query(where, &ks_diff_report_table);
  ks_diff diff = {.step_limit = ks_argument_number(query, "fail_if_step_slower", NAN),
                  .kernel_limit = ks_argument_number(query, "fail_if_slower", NAN)};
  KS_TRY(arguments);
  if (ks_argument_given(arguments, "min_change_pct") &&
      !(isnan(diff.step_limit) && isnan(diff.kernel_limit)))
    return ks_fail(asked->job, "a gate's limit is its min_change_pct; take that out of --where");
  // Exact rows and the gate on kernels are of the whole runs, unless --where says otherwise.
  KS_TRY(ks_read_diff(arguments, asked->only_notes || !isnan(diff.kernel_limit), &diff));
  if (!isnan(diff.kernel_limit))
    KS_TRY(asked->from =
               ks_format(asked->job, "%s AND min_change_pct = :fail_if_slower", asked->from));
  diff.kernel_arguments = ks_where_others(where, &ks_run_diff_table, "");
  if (ks_where_goes_beyond(where, &ks_run_diff_table)) diff.condition = where->text;
  if (ks_where_goes_beyond(where, &ks_diff_report_table))
    KS_TRY(ks_keep_named_kernels(
               &diff, list_names(choose(asked, "", "",
                                        diff.steady && !diff.whole_runs ? "steady" : NULL))) &&
           ks_job_ok(asked->job));
  return ks_diff_write(&diff, asked->only_notes, &asked->document) &&
         ks_add_gates(&diff, &asked->document) &&
         (!asked->wants_page || (asked->page = ks_diff_page_draw(&diff)));
}

static bool answer_diff(question *asked) {
  ks_query *query = asked->query;
  char refusal[KS_MESSAGE_SIZE], other[KS_MESSAGE_SIZE];
  const ks_ncu *before = NULL, *after = NULL;
  if (compare_profiles(asked)) return true;
  KS_TRY(take_refusal(asked->job, refusal));
  if (!ks_read_ncu(query, "before_profile", true, &before)) {
    asked->job->subject = NULL;
    return take_refusal(asked->job, other) && ks_fail(asked->job, "%s", refusal);
  }
  if (ks_argument_given(query, "fail_if_step_slower") || asked->where.text)
    return ks_fail(asked->job,
                   "ncu's reports have no steps, and take no --where; the gate on their "
                   "kernels is --fail-if-slower");
  asked->from = "ncu_kernels(:after_profile, :before_profile)";
  return ks_read_ncu(query, "after_profile", true, &after) &&
         ks_ncu_diff_write(before, after, ks_argument_number(query, "fail_if_slower", NAN),
                           &asked->document);
}

static bool answer_what_if(question *asked) {
  bool has_factor = ks_argument_given(asked->query, "factor");
  KS_TRY(read_where(asked, &ks_what_if_table, has_factor ? ":target, :factor" : ":target") &&
         ks_where_query(&asked->where, &ks_what_if_table));
  if (asked->only_notes && !asked->wants_page) return true;
  return ks_prediction_write(asked->query, ks_format(asked->job, "SELECT * FROM %s", asked->from),
                             &asked->document) &&
         (!asked->document.for_programs || note_warnings(asked, ""));
}

static bool answer_sql(question *asked) {
  const char *sql = ks_argument_text(asked->query, "sql");
  char cause[KS_MESSAGE_SIZE];
  asked->document.question = "sql";
  KS_TRY(asked->from = ks_format(asked->job, "(%s\n)", sql));
  // Only a SELECT fits in EXISTS. It is run by itself, since a subquery would rename its columns.
  return (ks_select_prepare(asked->query, ks_format(asked->job, "SELECT EXISTS %s", asked->from)) &&
          ks_document_append(&asked->document, ks_block_of_rows(asked->query, sql))) ||
         (ks_job_take_error(asked->job, cause) &&
          ks_fail(asked->job, "%s, in the sql \"%.200s\"", cause, sql));
}

// The first with one of its own arguments given is asked.
static const struct {
  const char *own, *needed, *others;
  bool (*answer)(question *asked);
} questions[] = {
    {"sql", "", "", answer_sql},
    {"before_profile, after_profile, fail_if_step_slower, fail_if_slower",
     "before_profile, after_profile", "where_sql", answer_diff},
    {"target, factor", "target", "profile, capture, where_sql", answer_what_if},
    {"profile, ncu, capture, where_sql", "", "", answer_file},
};

// The first argument of the list, besides some, that is given or that is not.
static const char *find(const ks_query *query, const char *list, const char *besides, bool given) {
  for (const ks_argument *argument = ks_kstats_answer_table.arguments; argument->name; argument++) {
    ks_slice name = {argument->name, strlen(argument->name)};
    if (ks_argument_given(query, name.bytes) == given && ks_list_find(list, name) >= 0 &&
        ks_list_find(besides, name) < 0)
      return name.bytes;
  }
  return NULL;
}

static bool answer(question *asked) {
  const ks_query *query = asked->query;
  const char *sign = NULL, *other;
  size_t which = 0;
  while (which + 1 < KS_COUNT(questions) && !(sign = find(query, questions[which].own, "", true)))
    which++;
  if ((other = find(query, questions[which].needed, "", false)))
    return ks_fail(asked->job, "%s needs %s too", sign, other);
  for (size_t later = which + 1; later < KS_COUNT(questions); later++) {
    if ((other = find(query, questions[later].own, questions[which].others, true)))
      return ks_fail(asked->job, "%s does not go with %s", other, sign);
  }
  return questions[which].answer(asked);
}

static bool run(ks_query *query) {
  int format = ks_argument_choice(query, "format");
  question asked = {.query = query,
                    .job = query->job,
                    .only_notes = format == NOTES,
                    .wants_page = ks_column_wanted(query, "html"),
                    .document = {.job = query->job, .question = "notes"}};
  asked.document.for_programs = format == JSON;
  KS_TRY(answer(&asked));
  ks_text_style style = {.width = (size_t)KS_MIN(ks_argument_integer(query, "width", 0), INT32_MAX),
                         .markdown = format == MARKDOWN,
                         .colour = ks_argument_integer(query, "colour", 0),
                         .ascii = ks_argument_integer(query, "ascii", 0)};
  ks_row_take_text(
      query, format == JSON ? ks_draw_json(&asked.document) : ks_draw_text(&asked.document, style));
  ks_row_integer(query, asked.document.status);
  ks_row_text(query, asked.document.refusal);
  ks_row_text(
      query, asked.page || !asked.wants_page ? asked.page : ks_document_page_draw(&asked.document));
  ks_row_text(query, ks_format(query->job, "SELECT * FROM %s", asked.from));
  return ks_row_end(query);
}

static const ks_column columns[] = {
    KS_COLUMN("answer", TEXT, "The first screen, or the answer of a diff, a what-if or a query."),
    KS_HIDDEN("exit_status", INTEGER,
              "The command's: 0, or 1 where a gate failed, or 2 where one cannot judge."),
    KS_HIDDEN("gate_error", TEXT, "Why a gate cannot judge; else NULL."),
    KS_HIDDEN("html", TEXT, "The page of the same answer."),
    KS_HIDDEN("rows_sql", TEXT,
              "A query of the exact rows behind it, with the arguments as parameters."),
    {0},
};

static const ks_argument arguments[] = {
    KS_ARGUMENT("profile", KS_ANY,
                "A profile, as elsewhere; or the output of ncu, perf or line_profiler, by path or "
                "as a BLOB."),
    KS_NCU_ARGUMENT,
    KS_CAPTURE_ARGUMENT,
    KS_ARGUMENT("before_profile", KS_TEXT,
                "With after_profile, asks for a diff of two runs, or of two reports of ncu."),
    KS_ARGUMENT("after_profile", KS_TEXT, "The later run."),
    KS_ARGUMENT("fail_if_step_slower", KS_NUMBER,
                "The limit of a diff's gate on steps, in percent."),
    KS_ARGUMENT("fail_if_slower", KS_NUMBER, "The limit of a diff's gate on kernels, in percent."),
    KS_ARGUMENT("target", KS_TEXT, "Asks for a prediction, as in what_if."),
    KS_ARGUMENT("factor", KS_NUMBER, "As in what_if."),
    KS_ARGUMENT("where_sql", KS_TEXT,
                "As the command's --where: arguments, and conditions on the kernels."),
    KS_ARGUMENT("sql", KS_TEXT, "A SELECT, whose rows are drawn as a table with units."),
    KS_CHOICES("format", FORMATS,
               "notes is the text that goes with exact rows: the verdict and the warnings."),
    KS_ARGUMENT("width", KS_INTEGER,
                "The terminal's width, to fit text to; by default 0, as for a pipe."),
    KS_ARGUMENT("colour", KS_FLAG, "1 adds a terminal's escapes to text."),
    KS_ARGUMENT("ascii", KS_FLAG, "1 draws rules and bars in ASCII."),
    {0},
};

const ks_table ks_kstats_answer_table = {
    .name = "kstats_answer",
    .help = "What the kstats command prints, as text, Markdown, JSON or a page.",
    .columns = columns,
    .arguments = arguments,
    .positional = 1,
    .reach = KS_READS_FILES,
    .keeps_rows = true,
    .run = run,
};
