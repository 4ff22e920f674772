// Which report an export was made from.
#pragma once

#include "scan/connection.h"

// Where nsys exports a report by default. NULL for a path that is not named as a report.
const char *ks_nsys_export_name(ks_job *job, const char *path);

// Whether `export` exists, and holds all of this very report.
bool ks_nsys_is_export_of(ks_job *job, ks_connection *connection, const char *report,
                          const char *export, bool *is_so);
