#include "trace/format.h"

const ks_vendor ks_nvidia = {
    .api = "CUDA",
    .processor = "SM",
    .has_ncu = true,
    .kernel_profiler = "ncu",
    .kernel_profiler_command = "ncu --set full -o kernels YOUR_PROGRAM",
    .clock_monitor_command = "nvidia-smi dmon -s pcv",
};

const ks_vendor ks_amd = {
    .api = "HIP",
    .processor = "CU",
    .kernel_profiler = "rocprof-compute",
    .kernel_profiler_command = "rocprof-compute profile --name kernels -- YOUR_PROGRAM",
    .clock_monitor_command = "amd-smi monitor --power-usage --temperature --gfx --watch 1",
};

const ks_vendor ks_other_maker = {
    .api = "GPU",
    .processor = "compute unit",
    .kernel_profiler = "its maker's kernel profiler",
};
