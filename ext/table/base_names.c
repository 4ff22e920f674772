#include "table/base_names.h"

#include <string.h>

#include "model/profiles.h"
#include "util/intern.h"

typedef struct {
  const char *path, *other_path;
} named_file;

struct ks_base_names {
  ks_strings names;
  KS_VECTOR(named_file) files;  // by a name's number
};

static bool list_files(ks_result *result) {
  const char *profile = ks_argument_text(&result->query, "profile");
  ks_job *job = &result->sql.job;
  ks_profiles profiles;
  struct ks_base_names *all = result->base_names = ks_alloc(job, 1, sizeof *all);
  KS_TRY(all && ks_profiles_find(&profiles, job, result->query.connection, profile));
  all->names = ks_strings_make(job);
  for (size_t i = 0; i < profiles.files.count; i++) {
    const char *path = profiles.files.items[i], *name = ks_base_name(path);
    size_t number;
    KS_TRY(ks_strings_add(&all->names, name, strlen(name), &number));
    if (number < all->files.count) {
      all->files.items[number].other_path = path;
    } else {
      KS_TRY(KS_PUSH(job, &all->files, (named_file){path, NULL}));
    }
  }
  return true;
}

bool ks_result_find_file(ks_result *result, const char *name, const char **path) {
  *path = name;
  if (ks_base_name(name) != name) return true;
  KS_TRY(result->base_names || list_files(result));
  size_t number;
  if (!ks_strings_find(&result->base_names->names, name, strlen(name), &number)) return true;
  named_file file = result->base_names->files.items[number];
  if (strcmp(file.path, name) != 0) *path = file.path;
  return !file.other_path ||
         ks_fail(&result->sql.job, "several files are called '%s'; give its path, as '%s' or '%s'",
                 name, file.path, file.other_path);
}
