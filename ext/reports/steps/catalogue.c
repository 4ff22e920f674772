#include "reports/catalogue.h"

extern const ks_table ks_run_stages_table, ks_gpu_steps_table, ks_category_stats_table,
    ks_nvtx_ranges_table;

static const ks_table *const tables[] = {&ks_run_stages_table, &ks_gpu_steps_table,
                                         &ks_category_stats_table, &ks_nvtx_ranges_table, NULL};

const ks_topic ks_steps_topic = {"Steps", tables};
