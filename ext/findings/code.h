// Names the code behind each finding.
#pragma once

#include "findings/rule.h"

// Sets the findings' culprits, and has their sentences name them.
bool ks_findings_name_code(ks_review *review);

// The same for a fix of the plan, in few words.
bool ks_name_place(const ks_review *review, ks_finding *fix, const char *otherwise);

// The phase that has over half of the idle time, or NULL.
const char *ks_idle_phase(const ks_overview *overview);

// "in Block.forward (model.py:88)" where the number is the function's first line, and "at
// train.py:46 main" where it is the line that ran. "" where the job fails.
const char *ks_say_code(const ks_overview *overview, const char *code);

// "aten::item in generate (run.py:12)". Likewise.
const char *ks_say_wait(const ks_overview *overview, const ks_wait_site *wait);

// ", the longest" and that; or "".
const char *ks_say_longest_wait(const ks_overview *overview);
