// The captures in the files that the argument `capture` names.
#pragma once

#include "model/code/captures.h"
#include "model/profiles.h"

// In `job`. Fails where they hold none.
const ks_capture_files *ks_capture_files_read(ks_job *job, ks_connection *connection,
                                              const char *argument);
