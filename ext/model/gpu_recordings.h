// Which recordings of a folder are of a GPU. Only parsing a trace can tell, and the connection
// keeps what was parsed for the query that follows.
#pragma once

#include "trace/recordings.h"

// Passes over other programs' traces and, unless they are all there is, those without GPU work, as
// a server's front end writes.
bool ks_keep_gpu_recordings(ks_recordings *found, ks_job *job, ks_connection *connection,
                            const char *wanted);
