// Turns a launch into the ncu line that profiles it.
//
// ncu finds a launch by a name and by how many launches of that name come before it, whatever the
// query selected. So the file's launches are counted again, with no selection.
#pragma once

#include "findings/finding.h"

// Sets next_command of the findings that have an example.
bool ks_ncu_commands_write(const ks_overview *overview, ks_findings *findings);
