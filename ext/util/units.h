// Numbers as people write and read them, with a decimal point in every locale.
#pragma once

#include "util/text.h"

// A short string returned by value: `ks_fail(job, "took %s", ks_format_ns(x).text)`.
typedef struct {
  char text[48];
} ks_short_text;

// With exactly `decimals` digits (0 to 9) after the point.
ks_short_text ks_format_real(double value, int decimals);

// Three significant digits and a unit: "55.2 us".
ks_short_text ks_format_ns(double ns);

// Likewise, in powers of 1,000: "48.0 MB".
ks_short_text ks_format_bytes(double bytes);

// Likewise, but with no unit, and no more than two decimals: "8.53", "548".
ks_short_text ks_format_rate(double rate);

// "1,057,315".
ks_short_text ks_format_count(int64_t count);

// Likewise, but with a decimal under 10, and so that a rare thing does not round to none: "0.02".
ks_short_text ks_format_mean_count(double count);

// Reads "250", "400ms" or "1.5 s" exactly, rounding a fraction of a nanosecond up.
bool ks_parse_time(const char *text, int64_t *ns);

// Reads a plain decimal such as "-99.9".
bool ks_parse_decimal(ks_slice text, double *value);

enum { KS_BAR_WIDTH = 20 };

typedef struct {
  char text[KS_BAR_WIDTH * 3 + 1];
} ks_bar;

// Block characters, KS_BAR_WIDTH of them for a `fraction` of 1. Anything above 0 shows.
ks_bar ks_format_bar(double fraction);

typedef struct {
  char text[64];
} ks_shape_text;

// "244x1x6"; NULL for a launch with no shape, as a whole graph.
const char *ks_format_shape(const int64_t size[3], ks_shape_text *buffer);
