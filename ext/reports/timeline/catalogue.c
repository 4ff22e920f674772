#include "reports/catalogue.h"

extern const ks_table ks_kernel_launches_table, ks_time_by_table, ks_gpu_usage_table,
    ks_gpu_gaps_table, ks_gpu_idle_table, ks_launch_stats_table, ks_api_stats_table,
    ks_memcpy_stats_table, ks_nvtx_stats_table;

static const ks_table *const tables[] = {&ks_time_by_table,         &ks_gpu_usage_table,
                                         &ks_gpu_idle_table,        &ks_gpu_gaps_table,
                                         &ks_nvtx_stats_table,      &ks_launch_stats_table,
                                         &ks_api_stats_table,       &ks_memcpy_stats_table,
                                         &ks_kernel_launches_table, NULL};

const ks_topic ks_timeline_topic = {"The timeline", tables};
