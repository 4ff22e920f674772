#include "formats/lprof/lprof.h"

bool ks_lprof_read(ks_job *job, const ks_input *input, ks_lprof *profile) {
  ks_input_kind kind;
  KS_TRY(ks_input_sniff(job, input, &kind));
  *profile = (ks_lprof){.is_pickle = kind == KS_INPUT_PICKLE};
  return (profile->is_pickle ? ks_lprof_read_pickle : ks_lprof_read_text)(job, input, profile);
}
