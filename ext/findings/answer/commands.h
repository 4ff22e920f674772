// The queries that end a first screen, as lines to paste.
#pragma once

#include "findings/answer/document.h"
#include "model/profiles.h"

enum { KS_FEWEST_QUERIES = 2, KS_MOST_QUERIES = 3 };

ks_block *ks_add_further(ks_document *document);

// "kstats run.sqlite", with the settings that change figures. It is "" for an attached profile,
// whose queries stand alone.
const char *ks_begin_command(const ks_profiles *profiles, const char *files);

// `sql` names the files. `brief` is the same query for the command, which names them itself.
bool ks_add_query(ks_block *further, const char *start, const char *brief, const char *sql,
                  const char *about);

// SELECT columns FROM table rest
typedef struct {
  const char *about, *columns, *table, *rest;
} ks_plain_query;

// The table reads `file`, if there is one. In the command, `operand` follows its name instead.
bool ks_add_plain_query(ks_block *further, const char *start, const char *file, const char *operand,
                        ks_plain_query query);
