// Opens a database by its path: read-only, on a connection of its own, and with no file made beside
// it.
//
// In WAL mode SQLite makes -wal and -shm files for any reader, and a read-only one cannot remove
// them. But a database with no -shm file is open nowhere, so it is read as immutable. A program
// that opens it meanwhile cannot remove its own -shm file while we hold a shared lock: if
// ks_database_finish finds none, nothing was written.
#pragma once

#include "scan/database.h"

// May be called on any thread of a job.
bool ks_database_open(ks_database *database, ks_job *job, const ks_connection *connection,
                      const char *path);
