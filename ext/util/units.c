#include "util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

ks_short_text ks_format_real(double value, int decimals) {
  ks_short_text out;
  if (!isfinite(value))
    return isnan(value) ? (ks_short_text){"nan"}
           : value < 0  ? (ks_short_text){"-inf"}
                        : (ks_short_text){"inf"};
  double size = fabs(value), scale = pow(10, decimals);
  int exponent = size * scale < 1e18 ? 0 : (int)floor(log10(size));
  unsigned long long scaled = (unsigned long long)round(size / pow(10, exponent) * scale);
  unsigned long long unit = (unsigned long long)scale;
  size_t at =
      (size_t)snprintf(out.text, 22, "%s%llu", value < 0 && scaled ? "-" : "", scaled / unit);
  if (decimals) out.text[at++] = '.';
  for (unsigned long long digit = unit / 10; digit; digit /= 10)
    out.text[at++] = (char)('0' + scaled / digit % 10);
  out.text[at] = '\0';
  if (exponent) snprintf(out.text + at, sizeof out.text - at, "e%d", exponent);
  return out;
}

// Each of the units is 1,000 times the last.
static ks_short_text format_scaled(double value, bool is_whole, const char *const *units,
                                   size_t count) {
  size_t unit = 0;
  double scale = 1;
  for (; unit + 1 < count && fabs(value) >= 999.5 * scale; unit++) scale *= 1000;
  double size = fabs(value) / scale;
  int decimals = size >= 99.95 || (unit == 0 && is_whole) ? 0 : size >= 9.995 ? 1 : 2;
  ks_short_text out = ks_format_real(value / scale, decimals);
  memcpy(out.text + strlen(out.text), units[unit], strlen(units[unit]) + 1);
  return out;
}

ks_short_text ks_format_ns(double ns) {
  static const char *const units[] = {" ns", " us", " ms", " s"};
  return format_scaled(ns, ns == floor(ns), units, KS_COUNT(units));
}

ks_short_text ks_format_rate(double rate) {
  return format_scaled(rate, false, (const char *const[]){""}, 1);
}

ks_short_text ks_format_bytes(double bytes) {
  static const char *const units[] = {" B", " kB", " MB", " GB", " TB", " PB", " EB"};
  return format_scaled(bytes, true, units, KS_COUNT(units));
}

ks_short_text ks_format_count(int64_t count) {
  char digits[24];
  ks_short_text out = {""};
  int size = snprintf(digits, sizeof digits, "%" PRId64, count);
  for (int i = 0, at = 0; i < size; i++) {
    if (i > (count < 0) && (size - i) % 3 == 0) out.text[at++] = ',';
    out.text[at++] = digits[i];
  }
  return out;
}

ks_short_text ks_format_mean_count(double count) {
  if (count > 0 && count < 0.05) return ks_format_real(count, (int)fmin(ceil(-log10(count)), 9));
  bool whole = count >= 10 || fabs(count - round(count)) < 0.05;
  return whole ? ks_format_count(llround(count)) : ks_format_real(count, 1);
}

// A decimal is `digits` divided by ten to the power of `decimals`.
typedef struct {
  int64_t digits;
  int decimals;
} decimal;

// Consumes a decimal from the front of `text`.
static bool take_decimal(ks_slice *text, decimal *number) {
  const char *at = text->bytes, *end = at + text->size;
  bool negative = at < end && *at == '-', point = false, any = false;
  *number = (decimal){0, 0};
  for (at += negative; at < end; at++) {
    if (*at == '.' && !point) {
      point = true;
    } else if (*at >= '0' && *at <= '9') {
      KS_TRY(!__builtin_mul_overflow(number->digits, 10, &number->digits));
      KS_TRY(!__builtin_add_overflow(number->digits, *at - '0', &number->digits));
      number->decimals += point;
      any = true;
    } else {
      break;
    }
  }
  if (negative) number->digits = -number->digits;
  *text = (ks_slice){at, (size_t)(end - at)};
  return any;
}

bool ks_parse_time(const char *text, int64_t *ns) {
  static const int unit_digits[] = {0, 0, 3, 3, 3, 6, 9};
  text += strspn(text, " ");
  ks_slice rest = {text, strlen(text)}, unit;
  decimal number;
  KS_TRY(take_decimal(&rest, &number) && ks_list_next(&rest.bytes, &unit) && !rest.bytes);
  int found = ks_list_find(", ns, us, \xC2\xB5s, \xCE\xBCs, ms, s", unit);
  KS_TRY(found >= 0);
  *ns = number.digits;
  for (int shift = unit_digits[found] - number.decimals; shift; shift += shift > 0 ? -1 : 1) {
    if (shift > 0) KS_TRY(!__builtin_mul_overflow(*ns, 10, ns));
    if (shift < 0) *ns = *ns / 10 + (*ns % 10 > 0);
  }
  return true;
}

bool ks_parse_decimal(ks_slice text, double *value) {
  decimal number;
  KS_TRY(take_decimal(&text, &number) && text.size == 0);
  *value = (double)number.digits / pow(10, number.decimals);
  return true;
}

ks_bar ks_format_bar(double fraction) {
  ks_bar bar = {""};
  if (!(fraction > 0)) return bar;
  long eighths = lround(fmax(1, fmin(fraction, 1) * KS_BAR_WIDTH * 8));
  // U+2588 is the full block, and each code point after it is an eighth narrower.
  for (char *at = bar.text; eighths > 0; eighths -= 8, at += 3) {
    at[0] = (char)0xE2;
    at[1] = (char)0x96;
    at[2] = (char)(0x90 - KS_MIN(eighths, 8));
  }
  return bar;
}

const char *ks_format_shape(const int64_t size[3], ks_shape_text *buffer) {
  if (size[0] == KS_NULL || size[1] == KS_NULL || size[2] == KS_NULL) return NULL;
  snprintf(buffer->text, sizeof buffer->text, "%" PRId64 "x%" PRId64 "x%" PRId64, size[0], size[1],
           size[2]);
  return buffer->text;
}
