// A misspelt value in a condition would quietly match nothing, so it is refused with the right
// ones.
#pragma once

#include "table/probe.h"

// The probe is of text. Fails, in the result's job, where its column can never hold that. Also
// where no row has it, if the column is a dimension that only this condition asks for, or the text
// is a piece of a kernel's or some code's name, or is a label given as a name; but only if
// these rows are `alone`, since under a list or a join of arguments the next ones may have it.
bool ks_check_value(ks_result *result, ks_probe probe, bool alone);
