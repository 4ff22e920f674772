#include "names/lineage.h"

#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
  SHORTEST_HASH = 4,      // in hexadecimal
  SHORTEST_ABI_TAG = 24,  // in any letters, as Numba's
};

// Of a word between underscores or punctuation: 48, OpenMP's l48, NVIDIA's F1L48, or 9f3a21c.
static bool moves_between_builds(const char *word, size_t size) {
  if (strcspn(word, DIGITS) >= size) return false;
  return strspn(word + (*word == 'l'), DIGITS) + (*word == 'l') >= size ||
         (*word == 'F' && memchr(word, 'L', size) && strspn(word, DIGITS "FL") >= size) ||
         (size >= SHORTEST_HASH && strncmp(word, "bf16", size) != 0 &&
          strspn(word, DIGITS "abcdef") >= size) ||
         size >= SHORTEST_ABI_TAG;
}

const char *ks_kernel_lineage(ks_job *job, const char *name) {
  ks_text lineage = {.job = job};
  for (int depth = 0; *name;) {
    size_t size = strspn(name, DIGITS LETTERS);
    depth += (*name == '<' || *name == '(') - (*name == '>' || *name == ')');
    bool moves = size && depth <= 0 && moves_between_builds(name, size);
    size += !size;
    ks_text_add(&lineage, moves ? "#" : name, moves ? 1 : size);
    name += size;
  }
  return ks_text_finish(&lineage);
}
