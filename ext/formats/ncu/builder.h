// Fills a report with what the CSV and text readers find.
#pragma once

#include "formats/ncu/ncu.h"
#include "formats/slice.h"

typedef struct {
  ks_job *job;
  ks_lines *lines;
  ks_ncu_report *report;
  ks_ncu_tagger *tag_of;
  ks_notation notation;
  bool has_fixed, has_padding;  // a number with six decimals; one of those that ends in 0
  ks_arena arena;
  ks_strings metric_keys;  // numbered like the report's metrics
  KS_VECTOR(char) key;     // scratch
  ks_keys numbers;         // that launches have taken
  int64_t next_number;     // above all of those
} ks_ncu_builder;

void ks_ncu_builder_init(ks_ncu_builder *builder, ks_lines *lines, ks_ncu_tagger *tag_of,
                         ks_ncu_report *report);

// Settles the decimal mark.
bool ks_ncu_builder_finish(ks_ncu_builder *builder);

// A launch as printed. What the file does not show is empty.
typedef struct {
  ks_slice kernel, invocations, pid, device, stream, grid, block;
} ks_ncu_heading;

// Adds a launch. It gets `number` unless that is KS_NULL or taken, and then the next free one.
bool ks_ncu_add_launch(ks_ncu_builder *builder, int64_t number, const ks_ncu_heading *heading);

enum { KS_NCU_SECTION, KS_NCU_ITEM, KS_NCU_NAME, KS_NCU_UNIT, KS_NCU_METRIC_PARTS };

// Finds or adds a metric.
bool ks_ncu_add_metric(ks_ncu_builder *builder, const ks_slice parts[KS_NCU_METRIC_PARTS],
                       size_t *metric);

// `extremes` is NULL, or a summary's minimum and maximum.
bool ks_ncu_add_reading(ks_ncu_builder *builder, size_t launch, size_t metric, ks_slice value,
                        const ks_slice *extremes);

// `kind` is OPT, WRN or INF, and `speedup` a number or empty.
bool ks_ncu_add_finding(ks_ncu_builder *builder, size_t launch, ks_slice kind, ks_slice text,
                        ks_slice speedup, bool is_local);

// Finds or adds the string that `parts` make together.
bool ks_ncu_intern(ks_ncu_builder *builder, ks_strings *strings, const ks_slice *parts,
                   size_t count, size_t *number);
