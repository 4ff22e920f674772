// A plan as numbered items, each of three lines on a screen of the usual width.
#pragma once

#include "page/text/prose.h"

void ks_add_plan(ks_screen *to, const ks_block *plan);
