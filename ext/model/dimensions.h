// What tells rows apart, beside their subject. Flags, in the order of KS_SPLIT_NAMES.
#pragma once

enum {
  KS_FILE = 1 << 0,
  KS_PID = 1 << 1,
  KS_DEVICE = 1 << 2,
  KS_STREAM = 1 << 3,
  KS_NVTX = 1 << 4,
  KS_SHAPE = 1 << 5,
  KS_STEP = 1 << 6,
  KS_ALL_PARTS = (1 << 7) - 1,
  KS_SM_COUNT = 1 << 7,      // of a launch that has only a part of its GPU; split_by cannot name it
  KS_CALLING_CODE = 1 << 8,  // of a call: its code, and the operator that the program called
};

#define KS_SPLIT_NAMES "file, pid, device, stream, nvtx, shape, step"
