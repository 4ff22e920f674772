// The kinds of ks_target, for targets.c, which reads them, and matches.c, which applies them.
#pragma once

#include "names/category.h"
#include "util/text.h"

// Those that need a name come first, and then the one that may have one.
#define KS_TARGET_KINDS "kernel, category, op, module, code, range, api, host, comm, copy"
enum {
  KS_KERNEL_TARGET,
  KS_CATEGORY_TARGET,
  KS_OP_TARGET,
  KS_MODULE_TARGET,
  KS_CODE_TARGET,
  KS_RANGE_TARGET,
  KS_API_TARGET,
  KS_HOST_TARGET,
  KS_COMM_TARGET,
  KS_COPY_TARGET,
};

// Or -1.
static inline int ks_find_category(const char *name) {
  return ks_list_find(KS_CATEGORY_NAMES, (ks_slice){name, __builtin_strlen(name)});
}
