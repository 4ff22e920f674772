// Names may hold commas and stars themselves. So a comma ends an item only after a factor or before
// a kind of target, and only the last star of an item can begin its factor.
#include "analysis/path/changes/targets.h"

#include <math.h>

#include "analysis/path/changes/target_kinds.h"

#define SPACES " \t\r\n"

static ks_slice trim(const char *start, const char *end) {
  while (start < end && strchr(SPACES, *start)) start++;
  while (start < end && strchr(SPACES, end[-1])) end--;
  return (ks_slice){start, (size_t)(end - start)};
}

// Digits with at most one point, and perhaps a minus sign; else NaN.
static double read_number(ks_slice text) {
  bool negative = text.size && *text.bytes == '-', any = false;
  double digits = 0, divisor = 0;
  for (size_t i = negative; i < text.size; i++) {
    char byte = text.bytes[i];
    if (byte == '.' ? divisor > 0 : byte < '0' || byte > '9') return NAN;
    if (byte != '.') digits = 10 * digits + (byte - '0'), any = true;
    divisor = byte == '.' ? 1 : 10 * divisor;
  }
  return any ? (negative ? -digits : digits) / fmax(divisor, 1) : NAN;
}

// Takes the factor off an item's end. NaN where it has none.
static double take_factor(ks_slice *item) {
  const char *end = item->bytes + item->size, *number = end;
  while (number > item->bytes && number[-1] != '*') number--;
  double factor = number > item->bytes ? read_number(trim(number, end)) : NAN;
  if (!isnan(factor)) *item = trim(item->bytes, number - 1);
  return factor;
}

static int find_kind(const char *text) {
  return ks_list_find(KS_TARGET_KINDS, trim(text, text + strcspn(text, ":*,")));
}

static bool ends_item(const char *start, const char *comma, const char *words) {
  ks_slice item = trim(start, comma);
  const char *after = comma + 1 + strcspn(comma + 1, ":*,");
  return !isnan(take_factor(&item)) || !memchr(item.bytes, ':', item.size) ||
         find_kind(start) == KS_CATEGORY_TARGET ||
         (*after != ':' && ks_list_find(words, trim(comma + 1, after)) >= 0) ||
         (find_kind(comma + 1) >= (*after == ':' ? 0 : KS_HOST_TARGET) &&
          (*after != ':' || after[1] != ':'));
}

static bool read_kind(ks_job *job, ks_target *target, const char *words) {
  const char *text = target->text, *colon = strchr(text, ':');
  target->kind = ks_list_find(KS_TARGET_KINDS, trim(text, colon ? colon : text + strlen(text)));
  target->name = colon ? colon + 1 + strspn(colon + 1, SPACES) : NULL;
  if (target->kind < 0 && ks_find_category(text) >= 0)
    return ks_fail(job, "target is '%s'; for that category, write 'category:%s'%s", text, text,
                   ks_equal_nocase(text, "graph") ? ", and for the fix, 'graphs'" : "");
  if (target->kind >= 0 && target->name && !*target->name)
    return ks_fail(job, "target is '%s', with no name; for all of them, write '%s*'", text, text);
  if (target->kind < 0 ||
      (target->name ? target->kind > KS_HOST_TARGET : target->kind < KS_HOST_TARGET))
    return ks_fail(job, "target is '%s'; it must be " KS_TARGETS ", or a fix: %s", text, words);
  return target->kind != KS_CATEGORY_TARGET || ks_find_category(target->name) >= 0 ||
         ks_fail(job, "there is no category '%s'; the categories are: " KS_CATEGORY_NAMES,
                 target->name);
}

static bool read_item(ks_targets *targets, ks_job *job, ks_slice item, double factor,
                      const char *words) {
  double own = take_factor(&item);
  int word = ks_list_find(words, item);
  if (word >= 0) {
    targets->words |= 1U << word;
    return isnan(own) || ks_fail(job, "the fix '%.*s' has a price of its own; leave out its factor",
                                 (int)item.size, item.bytes);
  }
  ks_target target = {ks_format(job, "%.*s", (int)item.size, item.bytes), 0, NULL,
                      isnan(own) ? factor : own};
  KS_TRY(target.text && read_kind(job, &target, words));
  if (!isnan(own) && !isnan(factor))
    return ks_fail(job,
                   "'%s' has a factor of its own; leave out the argument factor, and give a "
                   "file as WHERE profile = 'FILE'",
                   target.text);
  if (isnan(target.factor))
    return ks_fail(job,
                   "the factor is missing for '%s'; write '%s*0.5' for twice as fast, or give the "
                   "argument factor",
                   target.text, target.text);
  if (target.factor < 0 || isinf(target.factor))
    return ks_fail(job, "the factor of '%s' must be a finite number, 0 or more", target.text);
  if (target.kind == KS_OP_TARGET || target.kind == KS_MODULE_TARGET) targets->needs |= KS_ORIGINS;
  if (target.kind == KS_CODE_TARGET) targets->needs |= KS_CODE;
  return KS_PUSH(job, &targets->all, target);
}

bool ks_targets_read(ks_targets *targets, ks_job *job, const char *list, double factor,
                     const char *words) {
  enum { LONGEST_LIST = 20000, MOST_TARGETS = 100 };
  *targets = (ks_targets){0};
  if (strlen(list) > LONGEST_LIST)
    return ks_fail(job, "target is over %d bytes long; a part of a name will do", LONGEST_LIST);
  for (const char *start = list, *end = list;; end++) {
    if (*end && (*end != ',' || !ends_item(start, end, words))) continue;
    if (targets->all.count == MOST_TARGETS)
      return ks_fail(job, "target lists over %d things; a GLOB pattern stands for many",
                     MOST_TARGETS);
    KS_TRY(read_item(targets, job, trim(start, end), factor, words));
    if (!*end)
      return targets->all.count || isnan(factor) ||
             ks_fail(job, "a fix has a price of its own; leave out the argument factor, and give a "
                          "file as WHERE profile = 'FILE'");
    start = end + 1;
  }
}
