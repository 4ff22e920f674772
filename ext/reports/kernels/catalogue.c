#include "reports/catalogue.h"

extern const ks_table ks_kernel_stats_table, ks_kernel_share_table, ks_kernel_percentiles_table,
    ks_speed_of_light_table, ks_profile_info_table, ks_profile_warnings_table;

static const ks_table *const tables[] = {&ks_kernel_stats_table,
                                         &ks_kernel_share_table,
                                         &ks_kernel_percentiles_table,
                                         &ks_speed_of_light_table,
                                         &ks_profile_info_table,
                                         &ks_profile_warnings_table,
                                         NULL};

const ks_topic ks_kernel_topic = {"Kernels", tables};
