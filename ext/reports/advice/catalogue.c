#include "reports/catalogue.h"

extern const ks_table ks_kernel_histogram_table, ks_kernel_trend_table, ks_profile_findings_table,
    ks_profile_summary_table, ks_profile_report_table, ks_kstats_answer_table;

static const ks_table *const tables[] = {&ks_kernel_histogram_table,
                                         &ks_kernel_trend_table,
                                         &ks_profile_findings_table,
                                         &ks_profile_summary_table,
                                         &ks_profile_report_table,
                                         &ks_kstats_answer_table,
                                         NULL};

const ks_topic ks_advice_topic = {"Charts and advice", tables};
