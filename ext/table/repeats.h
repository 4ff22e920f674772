// The rows of a table with `keeps_rows`, which the connection keeps for when it is asked the same
// again. They are found only while the files and the settings are as they were.
#pragma once

#include "table/result.h"

// Gives the result its rows: those that are kept, or those of a run.
bool ks_result_fill(ks_result *result);
