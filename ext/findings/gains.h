// What each finding's mend would save, from replays of one graph.
#pragma once

#include "findings/rule.h"

// Sets `saved` and `gain` where the overview has a graph that supports a prediction.
bool ks_findings_predict(const ks_review *review);
