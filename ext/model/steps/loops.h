// Finds the loops in a process's launches. Private to steps/.
//
// Every kernel that recurs proposes readings: a turn for each of its launches, and one for each
// that follows a long absence. A loop is a stretch in which those turns describe one another
// (turns.h). Loops that overlap contest the launches: nested ones by their level, and others by how
// many launches they describe. The rarest kernels go first, since they make the longest turns, and
// the kernels within a loop can then be dismissed by a look at three of its turns.
#pragma once

#include "model/steps/turns.h"

typedef struct ks_recurrence ks_recurrence;

// The room that the searches need, for each of the file's tokens.
ks_recurrence *ks_recurrences_make(ks_job *job, size_t token_count);

// Appends those between two positions.
bool ks_loops_find(ks_loops *loops, ks_reader *reader, ks_recurrence *by_token, uint32_t from,
                   uint32_t to);
