// Which of a statement's constraints a table takes: equalities, as arguments or to look rows up by,
// and bounds on its times.
#pragma once

#include "table/bounds.h"
#include "table/or_arms.h"
#include "table/probe.h"

// Compares as BINARY does. Under BINARY itself, SQLite would fold `warmup = 1 AND warmup = 2` into
// no rows without calling xFilter.
#define KS_ARGUMENT_COLLATION "kstats"

// Where an equality's value comes from. Of several for one argument, the first kind gives it.
typedef enum {
  KS_FROM_LITERAL,
  KS_FROM_ANYWHERE,    // SQLite tells only since 3.38
  KS_FROM_LIST,        // IN, one value at a time
  KS_FROM_EXPRESSION,  // mostly another table's row
} ks_origin;

typedef struct {
  uint8_t field;
  uint8_t origin;
  uint8_t collation;
  bool gives;         // an argument; the others only narrow the rows, and SQLite checks them again
  bool matches_null;  // IS, not =
} ks_equality;

enum { KS_MAX_EQUALITIES = 64, KS_MAX_BOUNDS = 6 };

typedef struct {
  ks_fields wanted;     // those that the statement reads
  ks_fields missing;    // arguments that it uses and does not give
  bool is_arm;          // of an OR between arguments
  bool confuses_steps;  // reads step beside step_number, as if it were another table's
  uint8_t bound_count, count;
  ks_bound bounds[KS_MAX_BOUNDS];  // xFilter's values for these follow those of the equalities
  ks_equality equalities[KS_MAX_EQUALITIES];
} ks_plan;

// What one table remembers while statements are prepared.
typedef struct {
  const ks_layout *layout;
  ks_connection *connection;
  ks_references references;
  bool follows_join;  // another table of the statement has been offered one
  int round;          // xFilter's number: plans of different rounds are of different statements
} ks_planner;

// xBestIndex. The plan travels to xFilter as text, in idxStr.
int ks_plan_choose(ks_planner *planner, sqlite3_index_info *info);
void ks_plan_read(const char *text, ks_plan *plan);

// A statement runs, so none is being prepared.
void ks_planner_end_round(ks_planner *planner);
