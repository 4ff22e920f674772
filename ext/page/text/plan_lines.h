// A plan as numbered items, in which a fix takes three lines of the usual width.
#pragma once

#include "page/text/prose.h"

void ks_add_plan(ks_screen *to, const ks_block *plan);
