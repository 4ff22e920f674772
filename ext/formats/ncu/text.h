// ncu's text: a heading for each launch, then sections of tables whose columns lie under dashes.
#pragma once

#include "formats/ncu/builder.h"

// A name, a unit, and a value or a summary's minimum, maximum and average.
enum { KS_NCU_PLAIN_CELLS = 3, KS_NCU_SUMMARY_CELLS = 5 };

// A rule of dashes.
typedef struct {
  size_t count;  // of columns
  size_t start;
  size_t ends[KS_NCU_SUMMARY_CELLS];
} ks_ncu_rule;

typedef struct {
  ks_ncu_builder *builder;
  ks_text pid, device;  // from the lines above the launches
  ks_text section, item;
  bool in_prose;  // of one of ncu's rules

  // The current launch.
  bool in_launch;
  size_t launch;
  bool has_content;
  ks_text first_section;
  bool awaits_statistics;  // it has had its throughputs, but not the size of its grid

  // The current table.
  enum {
    KS_NCU_OUTSIDE,
    KS_NCU_OPENED,  // after a rule that may open a table
    KS_NCU_HEADED,  // after the column headings
    KS_NCU_ROWS,
  } state;
  bool expects_table;  // the launch or section has had no rule yet
  bool framed;         // it began with a rule, and so must end with one
  bool after_blank;
  ks_ncu_rule rule;

  // The latest row, kept until it is known not to continue on the next line.
  int64_t row_line;  // 0 if there is none
  ks_text cells[KS_NCU_SUMMARY_CELLS];
  ks_text prose;  // the words so far of what a rule says
} ks_ncu_text;

ks_ncu_text ks_ncu_text_make(ks_ncu_builder *builder);

// Passes over lines that are no part of ncu's text.
bool ks_ncu_text_line(ks_ncu_text *text, ks_slice line);
bool ks_ncu_text_finish(ks_ncu_text *text);
