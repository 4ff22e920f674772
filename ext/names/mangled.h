// C++ symbols as people read them.
#pragma once

#include "util/job.h"

// As ks_demangle. Where that gives up, as on a symbol of over 1,024 bytes or one that was cut
// short, it is the function and its template arguments, less those that repeat earlier ones.
const char *ks_readable_name(ks_job *job, const char *symbol);
