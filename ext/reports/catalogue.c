// Every table, by what users come for, in the order of kstats_help and the reference.
#include "reports/catalogue.h"

extern const ks_table ks_profile_findings_table, ks_what_if_table, ks_time_by_table,
    ks_gpu_steps_table, ks_kernel_share_table, ks_kernel_stats_table, ks_speed_of_light_table,
    ks_gpu_gaps_table, ks_run_diff_table, ks_rank_stats_table;
extern const ks_table ks_run_stages_table, ks_profile_warnings_table, ks_profile_info_table,
    ks_gpu_usage_table, ks_gpu_idle_table, ks_critical_path_table, ks_critical_segments_table;
extern const ks_table ks_category_stats_table, ks_op_stats_table, ks_kernel_percentiles_table,
    ks_kernel_histogram_table, ks_kernel_trend_table, ks_kernel_metrics_table,
    ks_kernel_launches_table, ks_kernel_diff_table;
extern const ks_table ks_nvtx_stats_table, ks_nvtx_ranges_table, ks_launch_stats_table,
    ks_api_stats_table, ks_cpu_hotspots_table;
extern const ks_table ks_memcpy_stats_table, ks_collective_stats_table, ks_gpu_memory_table,
    ks_gpu_allocations_table;
extern const ks_table ks_ncu_kernels_table, ks_ncu_metrics_table, ks_perf_stat_table,
    ks_perf_summary_table, ks_perf_hotspots_table, ks_line_profile_table;
extern const ks_table ks_kstats_answer_table, ks_profile_summary_table, ks_profile_report_table,
    ks_diff_report_table, ks_profile_trace_table, ks_help_table;

#define TOPIC(name, ...)              \
  {                                   \
    name, (const ks_table *const[]) { \
      __VA_ARGS__, NULL               \
    }                                 \
  }

const ks_topic ks_topics[] = {
    TOPIC("Start here", &ks_profile_findings_table, &ks_what_if_table, &ks_time_by_table,
          &ks_gpu_steps_table, &ks_kernel_share_table, &ks_kernel_stats_table,
          &ks_speed_of_light_table, &ks_gpu_gaps_table, &ks_run_diff_table, &ks_rank_stats_table),
    TOPIC("The whole run", &ks_run_stages_table, &ks_profile_warnings_table, &ks_profile_info_table,
          &ks_gpu_usage_table, &ks_gpu_idle_table, &ks_critical_path_table,
          &ks_critical_segments_table),
    TOPIC("More on kernels", &ks_category_stats_table, &ks_op_stats_table,
          &ks_kernel_percentiles_table, &ks_kernel_histogram_table, &ks_kernel_trend_table,
          &ks_kernel_metrics_table, &ks_kernel_launches_table, &ks_kernel_diff_table),
    TOPIC("The CPU's side", &ks_nvtx_stats_table, &ks_nvtx_ranges_table, &ks_launch_stats_table,
          &ks_api_stats_table, &ks_cpu_hotspots_table),
    TOPIC("Copies, collectives and memory", &ks_memcpy_stats_table, &ks_collective_stats_table,
          &ks_gpu_memory_table, &ks_gpu_allocations_table),
    TOPIC("Other profilers", &ks_ncu_kernels_table, &ks_ncu_metrics_table, &ks_perf_stat_table,
          &ks_perf_summary_table, &ks_perf_hotspots_table, &ks_line_profile_table),
    TOPIC("Whole answers, pages and help", &ks_kstats_answer_table, &ks_profile_summary_table,
          &ks_profile_report_table, &ks_diff_report_table, &ks_profile_trace_table, &ks_help_table),
    {0},
};
