// Whether an attached database still reads as it did.
#pragma once

#include "scan/database.h"
#include "util/text.h"

// Text that differs once a commit, or another authorizer, makes it read differently. NULL where
// that cannot be told, as during a write or once its file was replaced.
const char *ks_database_state(ks_database *database);
