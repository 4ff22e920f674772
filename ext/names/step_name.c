#include "names/step_name.h"

#include <string.h>

#include "names/range_name.h"

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static int32_t read_number(const char *at) {
  enum { MOST = 100000000 };
  int32_t number = is_digit(*at) ? 0 : -1;
  for (; is_digit(*at) && number < MOST; at++) number = 10 * number + (*at - '0');
  return number;
}

// Each of these is -1 where there is no such number.
static int32_t number_after(const char *name, const char *key) {
  const char *at = strstr(name, key);
  return at ? read_number(at + strlen(key)) : -1;
}

static int32_t number_before(const char *name, const char *key) {
  const char *at = strstr(name, key);
  while (at && at > name && is_digit(at[-1])) at--;
  return at ? read_number(at) : -1;
}

// As in "context_2(512)" or "context_2(sq512sk640)".
static int32_t tokens_after(const char *name, const char *key) {
  const char *at = strchr(strstr(name, key), '(');
  return at ? read_number(at + strspn(at, "(sq")) : -1;
}

// A batch with any prompt in it takes a prefill's time. A request that generates makes one token,
// unless the marker says otherwise.
static ks_step_name of_requests(int32_t prompts, int32_t prompt_tokens, int32_t others,
                                int32_t other_tokens) {
  int32_t made = other_tokens < 0 ? others : other_tokens;
  if (prompts)
    return (ks_step_name){KS_PREFILL, prompts + others,
                          prompt_tokens < 0 ? -1 : prompt_tokens + made, true};
  return others ? (ks_step_name){KS_DECODE, others, made, true} : (ks_step_name){"", -1, -1, true};
}

// "step[EXTEND bs=2 toks=512]".
static ks_step_name of_mode(const char *mode) {
  ks_step_name found = {"", number_after(mode, " bs="), number_after(mode, " toks="), true};
  for (size_t i = 0; i + 1 < sizeof found.kind && (is_letter(mode[i]) || mode[i] == '_'); i++)
    found.kind[i] = (char)(mode[i] == '_' ? '_' : mode[i] | 0x20);
  if (ks_list_find("extend, mixed", (ks_slice){found.kind, strlen(found.kind)}) >= 0)
    memcpy(found.kind, KS_PREFILL, sizeof KS_PREFILL);
  if (strcmp(found.kind, KS_DECODE) == 0 && found.tokens < 0)
    found.tokens = KS_MAX(found.batch, number_after(mode, " g_sq="));
  return found;
}

// By the last word that names a kind, since a class's name comes before its method's.
static ks_step_name of_words(const char *name, ks_slice *word) {
  static const char *const words[][2] = {
      {KS_PREFILL, "prefill"},
      {KS_DECODE, "decode"},
      {KS_TRAIN, "train, training"},
      {KS_EVAL, "eval, evaluate, evaluation, val, valid, validate, validation, test"}};
  ks_step_name found = {"", -1, -1, false};
  for (const char *at = name, *end = at; *at; at = end) {
    end += is_letter(*end);
    while (*end >= 'a' && *end <= 'z') end++;
    if (end == at + 1)
      while (*end >= 'A' && *end <= 'Z') end++;
    for (size_t i = 0; end > at && i < KS_COUNT(words); i++) {
      if (ks_list_find(words[i][1], (ks_slice){at, (size_t)(end - at)}) < 0) continue;
      memcpy(found.kind, words[i][0], strlen(words[i][0]) + 1);
      *word = (ks_slice){at, (size_t)(end - at)};
    }
    end += end == at;
  }
  return found;
}

static ks_step_name of_server(const char *name) {
  if (strncmp(name, "execute_", strlen("execute_")) == 0) {  // vLLM
    int32_t prompts = number_after(name, "_context_"), others = number_after(name, "_generation_");
    if (prompts >= 0 && others >= 0)
      return of_requests(prompts, tokens_after(name, "_context_"), others,
                         tokens_after(name, "_generation_"));
    prompts = number_after(name, "_new_"), others = number_after(name, "_cached_");
    if (prompts >= 0 && others >= 0) return of_requests(prompts, -1, others, -1);
  }
  if (strncmp(name, "step[", strlen("step[")) == 0 && strstr(name, " bs="))  // SGLang
    return of_mode(name + strlen("step["));
  int32_t prompts = number_before(name, " ctx reqs"), others = number_before(name, " gen reqs");
  if (prompts >= 0 && others >= 0)  // TensorRT-LLM
    return of_requests(prompts, number_before(name, " ctx tokens"), others, -1);
  return (ks_step_name){"", -1, -1, false};
}

static bool has_letter(const char *text, size_t size) {
  while (size && !is_letter(text[size - 1])) size--;
  return size;
}

ks_marker ks_marker_read(const char *name, const char *domain, ks_text *scratch) {
  ks_marker found = {ks_range_family(name, scratch), NULL, KS_SERVERS_MARKER, of_server(name)};
  if (found.said.of_server && strstr(name, "_generation_")) found.family = "execute_*generation_*";
  found.key = found.family;
  if (!found.family || found.said.of_server) return found;
  ks_slice word = {0};
  ks_step_name said = of_words(found.family, &word);
  size_t size = scratch->size, before = word.size ? (size_t)(word.bytes - found.family) : 0,
         after = before + word.size;
  bool alone = word.size && !has_letter(found.family, before) &&
               !has_letter(found.family + after, size - after),
       of_tokens = strcmp(said.kind, KS_PREFILL) == 0 || strcmp(said.kind, KS_DECODE) == 0;
  found.rank =
      strcmp(found.family, "ProfilerStep#") == 0 || (domain && strcmp(domain, KS_STEP_DOMAIN) == 0)
          ? KS_PROFILERS_MARKER
      : ks_names_warmup(name)                                 ? KS_NO_MARKER
      : ks_names_a_step(found.family) || (alone && of_tokens) ? KS_NAMED_MARKER
                                                              : KS_UNNAMED_MARKER;
  if (alone || found.rank >= KS_NAMED_MARKER) found.said = said;
  if (!word.size || found.rank < KS_NAMED_MARKER) return found;
  // The key follows the family in `scratch`, with a star for the word.
  ks_text_printf(scratch, "%*s", (int)size + 2, "");
  if (!ks_text_finish(scratch)) return (ks_marker){0};
  char *family = scratch->bytes, *key = family + size + 1;
  family[size] = 0;
  memcpy(key, family, before);
  key[before] = '*';
  memcpy(key + before + 1, family + after, size - after + 1);
  found.family = family, found.key = key;
  return found;
}
