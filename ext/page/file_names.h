// How a page names files. It is sent to others, so it keeps the user's folders out.
#pragma once

#include "analysis/overview.h"

// Its name, after only as many of its folders as tell it from the other files. Not escaped.
const char *ks_file_title(const ks_overview *overview, size_t file);

// SQL with the profile and its files as they are named from the folder that holds them all.
const char *ks_sql_without_folders(const ks_overview *overview, const char *sql);
