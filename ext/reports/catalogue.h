// All that the extension offers: catalogue.c lists the tables, and kstats.c the functions.
#pragma once

#include "functions/function.h"
#include "table/table.h"

typedef struct ks_catalogue {
  const ks_topic *topics;                    // ends with {0}
  const ks_function *const *function_lists;  // ends with NULL
} ks_catalogue;

extern const ks_topic ks_topics[];
