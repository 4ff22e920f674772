#include "model/model.h"

#define COPY(direction) \
  { direction, "[CUDA memcpy " direction "]", "[HIP memcpy " direction "]" }

static const struct {
  const char *name, *label, *amd_label;
} directions[] = {
    [KS_UNKNOWN_DIRECTION] = COPY("Unknown"),
    [KS_HOST_TO_DEVICE] = COPY("Host-to-Device"),
    [KS_DEVICE_TO_HOST] = COPY("Device-to-Host"),
    [KS_HOST_TO_ARRAY] = COPY("Host-to-Array"),
    [KS_ARRAY_TO_HOST] = COPY("Array-to-Host"),
    [KS_ARRAY_TO_ARRAY] = COPY("Array-to-Array"),
    [KS_ARRAY_TO_DEVICE] = COPY("Array-to-Device"),
    [KS_DEVICE_TO_ARRAY] = COPY("Device-to-Array"),
    [KS_DEVICE_TO_DEVICE] = COPY("Device-to-Device"),
    [KS_HOST_TO_HOST] = COPY("Host-to-Host"),
    [KS_PEER_TO_PEER] = COPY("Peer-to-Peer"),
    [KS_UNIFIED_HOST_TO_DEVICE] = COPY("Unified Host-to-Device"),
    [KS_UNIFIED_DEVICE_TO_HOST] = COPY("Unified Device-to-Host"),
    [KS_UNIFIED_DEVICE_TO_DEVICE] = COPY("Unified Device-to-Device"),
    [KS_MEMSET] = {"Memset", "[CUDA memset]", "[HIP memset]"},
};

const char *ks_direction_name(ks_direction direction) {
  return directions[direction].name;
}

const char *ks_copy_label(ks_direction direction, const ks_vendor *vendor) {
  return vendor == &ks_amd ? directions[direction].amd_label : directions[direction].label;
}

const char *ks_memory_name(ks_memory memory) {
  static const char *const names[] = {NULL,     "Pageable", "Pinned",        "Device",
                                      "Array",  "Managed",  "Device Static", "Managed Static",
                                      "Unknown"};
  return names[memory];
}
