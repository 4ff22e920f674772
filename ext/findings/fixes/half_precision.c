// Products, convolutions and attention in FP32 or TF32 move to 16 bits.
#include "findings/plan/fix.h"

// What of a launch no narrower type shortens: starting it, and its last wave.
static const double fixed_ns = 2500;

// An H100's FP32 peak over its BF16 peak, at which KS_FP32_PRODUCT_RATIO was measured.
static const double measured_peaks = 67.0 / 989;

// A GPU whose half precision is no faster than this has no units for it.
static const double least_speed_up = 1.5;

// With so much in 16 bits beside its FP32 work, a program has autocast, or weights of that type.
static const double least_narrow_share = 0.1;

// Where floors are known, kernels in 16 bits take between these multiples of what is achievable.
static const double over_achievable[KS_OUTLOOKS][2] = {{1, 2}, {1, 1.2}, {1.5, 4}};

static bool is_matrix_kernel(const ks_proposal *proposal, const ks_kernel_view *kernel) {
  return ks_has_hidden_size(kernel) &&
         (ks_of_framework(proposal) || ks_is_library_kernel(kernel->name));
}

// KS_PRECISIONS where neither its name nor its operator tells.
static ks_precision precision_of(const ks_overview *overview, const ks_kernel_view *kernel) {
  const ks_floor_sum *floors = &ks_limit_of(overview, kernel)->floors;
  ks_kernel_traits traits = ks_kernel_traits_of(kernel->name);
  if (traits.signs & KS_USES_TF32 && (!traits.element.bytes || traits.element.bytes == 4))
    return KS_TF32;
  if (traits.element.bytes) return traits.element.precision;
  return floors->matrix_ns > 0 && floors->floor > 0 ? floors->precision : KS_PRECISIONS;
}

static bool is_single(ks_precision precision) {
  return precision >= KS_FP32 && precision <= KS_TF32;
}

// With so much of such work beside its products, a program needs more than three digits. Models
// that learn have a little by the way.
static const double least_exact_share = 0.25;

// It computes in FP64, or belongs to a factorization or an iterative solver.
static bool needs_digits(const ks_overview *overview, const ks_kernel_view *kernel) {
  static const char *const signs[] = {"getrf",    "potrf",      "geqr",       "syev",
                                      "gesvd",    "trsm",       "trsv",       "csrmv",
                                      "cusolver", "dot_kernel", "nrm2_kernel"};
  for (size_t i = 0; i < KS_COUNT(signs); i++) {
    if (strstr(kernel->name, signs[i])) return true;
  }
  return precision_of(overview, kernel) < KS_FP32;
}

static bool is_solver(const ks_proposal *proposal) {
  enum { MOST_READ = 200 };  // of the kernels, the biggest first
  const ks_overview *overview = proposal->review->overview;
  double time = 0, calls = 0, products = 0;
  for (size_t i = 0; i < KS_MIN(overview->kernels.all.count, MOST_READ); i++) {
    const ks_kernel_view *kernel = &overview->kernels.all.items[i];
    if (needs_digits(overview, kernel))
      time += (double)kernel->total, calls += (double)kernel->calls;
    if (ks_touches_kernel(proposal, kernel)) products += (double)kernel->calls;
  }
  // A solver's dot products take next to no time.
  return time > least_exact_share * proposal->stake ||
         (!ks_of_framework(proposal) && calls > least_exact_share * products);
}

// NaN where the GPU is not known.
static double fp32_over_half(const ks_machine *machine) {
  double single = ks_peak_gflops(machine, KS_FP32_MATRIX);
  return single > 0 ? single / machine->gflops[ks_half_precision(machine)] : NAN;
}

static double ratio_of(ks_proposal *proposal, const ks_kernel_view *kernel, ks_outlook outlook) {
  const ks_overview *overview = proposal->review->overview;
  if (kernel->category == KS_ATTENTION) return ks_use_ratio(proposal, KS_ATTENTION_RATIO, outlook);
  if (strstr(kernel->name, "gemv")) return ks_use_ratio(proposal, KS_VECTOR_PRODUCT_RATIO, outlook);
  bool convolves = kernel->category == KS_CONV;
  if (precision_of(overview, kernel) == KS_TF32)
    return ks_use_ratio(proposal, convolves ? KS_CONVOLUTION_RATIO : KS_TF32_PRODUCT_RATIO,
                        outlook);
  // Without tensor cores it gains as the peaks differ; a convolution less, as bytes bound it
  // sooner.
  double peaks =
      fmax(fp32_over_half(ks_limit_of(overview, kernel)->launch.machine) / measured_peaks, 1);
  double ratio = fmin(peaks * ks_use_ratio(proposal, KS_FP32_PRODUCT_RATIO, outlook),
                      ks_ratios[KS_CONVOLUTION_RATIO].of[outlook]);
  return convolves ? sqrt(ratio * ks_use_ratio(proposal, KS_CONVOLUTION_RATIO, outlook)) : ratio;
}

static double factor_of(const ks_overview *overview, const ks_kernel_view *kernel, double ratio,
                        ks_outlook outlook) {
  const ks_floor_sum *floors = &ks_limit_of(overview, kernel)->floors;
  double fixed = fmin(fixed_ns * (double)kernel->calls / (double)KS_MAX(kernel->total, 1), 1);
  double factor = fixed + (1 - fixed) * ratio;
  if (!(floors->half_achievable > 0) || !ks_has_hidden_size(kernel)) return factor;
  double least = floors->half_achievable / floors->judged_ns;
  const double *over = over_achievable[outlook];
  return fmin(fmin(fmax(factor, over[0] * least), over[1] * least), 1);
}

// Activations are then of 16 bits too, but norms and sums stay FP32 and casts are added.
static bool is_beside(const ks_overview *overview, const ks_kernel_view *kernel) {
  return kernel->category >= KS_NORM && kernel->category <= KS_LAYOUT &&
         kernel->category != KS_OPTIMIZER && is_single(precision_of(overview, kernel));
}

// Eager PyTorch launches each of autocast's casts as an operator of its own.
static bool adds_casts(const ks_proposal *proposal) {
  return proposal->review->language == KS_PYTORCH && proposal->sign > 1 - least_narrow_share &&
         proposal->survey->launches > proposal->survey->replayed;
}

static bool edit(ks_proposal *proposal, ks_change *change, ks_outlook outlook) {
  const ks_overview *overview = proposal->review->overview;
  const ks_kernel_views *kernels = &overview->kernels;
  const ks_category_sum *sums = kernels->categories;
  ks_ratio_name beside = sums[KS_CONV].total > sums[KS_GEMM].total ? KS_BESIDE_CONVOLUTIONS_RATIO
                                                                   : KS_BESIDE_PRODUCTS_RATIO;
  double *factors = ks_unit_factors(change->graph);
  double *of_kernel = ks_alloc(overview->job, kernels->all.count, sizeof *of_kernel);
  double products = 0;
  KS_TRY(factors && of_kernel);
  for (size_t i = 0; i < kernels->all.count; i++) {
    const ks_kernel_view *kernel = &kernels->all.items[i];
    double ratio = ks_touches_kernel(proposal, kernel) ? ratio_of(proposal, kernel, outlook)
                   : ks_of_framework(proposal) && is_beside(overview, kernel)
                       ? ks_use_ratio(proposal, beside, outlook)
                       : 1;
    of_kernel[i] = factor_of(overview, kernel, ratio, outlook);
    if (ratio == 1) of_kernel[i] = 1;
    products += ks_touches_kernel(proposal, kernel) ? (double)kernel->calls : 0;
  }
  for (size_t key = 0; key < change->graph->keys.count; key++) {
    const ks_kernel_view *kernel = proposal->survey->keys[key].kernel;
    if (kernel) factors[key] = of_kernel[kernel - kernels->all.items];
  }
  return ks_scale_types(change, ks_everything, factors) &&
         (!adds_casts(proposal) ||
          ks_scale_dispatch(change, proposal,
                            1 + products / (double)kernels->calls *
                                    ks_use_ratio(proposal, KS_CASTS_RATIO, outlook)));
}

static const char *summarise(const ks_proposal *proposal, const double times[], bool of_tf32) {
  static const char *const nouns[] = {
      [KS_GEMM] = "products", [KS_CONV] = "convolutions", [KS_ATTENTION] = "attention"};
  ks_text text = {.job = proposal->review->job};
  ks_category named[KS_COUNT(nouns)];
  size_t count = 0;
  for (ks_category category = KS_ATTENTION; count < 2 && category <= KS_ATTENTION; category--) {
    if (20 * times[category] >= proposal->stake) named[count++] = category;
  }
  for (size_t i = 0; i < count; i++)
    ks_text_printf(&text, "%s%s", i ? " and " : "", nouns[named[i]]);
  if (text.size) *text.bytes = (char)(*text.bytes - 'a' + 'A');
  ks_text_printf(&text, " %s in %s for %s", count == 1 && *named == KS_ATTENTION ? "runs" : "run",
                 of_tf32 ? "TF32" : "FP32", ks_say_cost(proposal->review, proposal->stake));
  // Where the kernels beside them take longer, the gain may be more than their own time.
  const ks_overview *overview = proposal->review->overview;
  const ks_kernel_views *kernels = &overview->kernels;
  double beside = 0;
  for (size_t i = 0; ks_of_framework(proposal) && i < kernels->all.count; i++)
    beside += is_beside(overview, &kernels->all.items[i]) ? (double)kernels->all.items[i].total : 0;
  if (beside > proposal->stake)
    ks_text_printf(&text, ", other FP32 kernels for %s", KS_NS(ks_per_step(overview, beside)));
  ks_text_printf(&text, ".");
  return ks_text_finish(&text);
}

static bool find(ks_proposal *proposal) {
  const ks_overview *overview = proposal->review->overview;
  const ks_kernel_views *kernels = &overview->kernels;
  double times[KS_ATTENTION + 1] = {0}, narrow = 0, tf32 = 0;
  for (const ks_kernel_view *kernel = kernels->all.items; kernel < KS_END(&kernels->all);
       kernel++) {
    if (!is_matrix_kernel(proposal, kernel)) continue;
    ks_precision precision = precision_of(overview, kernel);
    double time = (double)kernel->total;
    narrow += precision > KS_TF32 && precision < KS_PRECISIONS ? time : 0;
    tf32 += precision == KS_TF32 ? time : 0;
    if (!is_single(precision)) continue;
    times[kernel->category] += time;
    KS_TRY(ks_touch_kernel(proposal, kernel, time));
  }
  size_t count;
  const ks_kernel_view *top = ks_most_touched(proposal, &count);
  proposal->sign = proposal->stake / (proposal->stake + narrow);
  if (!top) return true;
  const ks_machine *machine = ks_limit_of(overview, top)->launch.machine;
  if (narrow > proposal->stake)
    proposal->objection = "most of the matrix work is in 16 bits or fewer";
  if (is_solver(proposal)) proposal->objection = "it solves equations, or also computes in FP64";
  if (fp32_over_half(machine) > 1 / least_speed_up)
    proposal->objection = "this GPU is no faster in 16 bits";
  if (ks_half_precision(machine) == KS_FP16) {
    proposal->title = "Compute in FP16";
    if (proposal->review->language == KS_PYTORCH)
      proposal->how =
          "with torch.autocast(\"cuda\", torch.float16): ..., and a GradScaler for training.";
  }
  if (proposal->review->language == KS_ENGINE) proposal->title = "Compute in FP16";
  if (proposal->review->language == KS_PYTORCH && narrow > least_narrow_share * proposal->stake)
    proposal->how =
        "The rest is in 16 bits already: look for .float(), and for layers outside autocast.";
  proposal->whose = (ks_time_choice){KS_ALL_WORK, .category = ks_category_name(top->category)};
  return (proposal->summary = summarise(proposal, times, 2 * tf32 > proposal->stake)) != NULL;
}

const ks_fix ks_half_precision_fix = {
    "Compute in BF16",
    "no library's matrix product, convolution or attention runs in FP32",
    "hot_kernel",
    KS_CATEGORY_EVIDENCE,
    {[KS_LLM_SERVER] = "Serve with --dtype bfloat16.",
     [KS_PYTORCH] = "with torch.autocast(\"cuda\", torch.bfloat16): ..., around the forward pass "
                    "and the loss.",
     [KS_JAX] = "Give the layers dtype=jnp.bfloat16, and keep param_dtype=jnp.float32.",
     [KS_TENSORFLOW] = "keras.mixed_precision.set_global_policy(\"mixed_bfloat16\")",
     [KS_ENGINE] = "Build the engine with trtexec --fp16, or convert the ONNX model to float16.",
     [KS_CUPY] =
         "If accuracy allows, multiply float16 arrays, or set CUPY_TF32=1 for a part of the gain.",
     [KS_JULIA] = "If accuracy allows, use Float16 arrays, or CUDA.math_mode!(CUDA.FAST_MATH).",
     [KS_CUDA] =
         "If accuracy allows, pass 16-bit operands to the library's GemmEx, and sum in FP32."},
    find,
    edit,
};
