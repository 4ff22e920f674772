#pragma once

#include "findings/answer/document.h"

void ks_draw_waterfall(ks_text *out, const ks_block *levels);
