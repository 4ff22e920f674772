#include "findings/language.h"

// GLOB patterns of the names that each gives its kernels. The first that any kernel has decides,
// since a program of an earlier kind also runs kernels of the later ones.
static const struct {
  ks_language language;
  const char *patterns;
} signs[] = {
    {KS_LLM_SERVER, "*vllm::*, *sglang::*, _ZN4vllm*"},
    {KS_PYTORCH, "*at::native*, _ZN2at6native*, triton_poi_*, triton_red_*, triton_per_*"},
    {KS_TENSORFLOW, "*tensorflow::*, *EigenMetaKernel*"},
    {KS_JAX, "loop_*fusion*, input_*fusion*, gemm_fusion*, wrapped_*, fusion_[0-9]*"},
    {KS_ENGINE, "*_trt, trt_*, *nvinfer1*, __myl_*, *onnxruntime::*"},
    {KS_NUMBA, "*cudapy*"},
    {KS_CUPY, "cupy_*"},
    {KS_JULIA, "*julia_*, *CuDeviceArray*"},
    {KS_OPENMP, "nvkernel_*, *__omp_offloading_*"},
    {KS_OPENACC, "*_[0-9]*_gpu, *_[0-9]*_gpu__*"},
};

static bool fits(const char *name, const char *patterns) {
  char pattern[32];
  for (ks_slice own; ks_list_next(&patterns, &own);) {
    sqlite3_snprintf(sizeof pattern, pattern, "%.*s", (int)own.size, own.bytes);
    if (sqlite3_strglob(pattern, name) == 0) return true;
  }
  return false;
}

// A helper of the compiler's runtime, which OpenMP and stdpar programs run as well.
static bool is_runtime_helper(const char *name) {
  return strstr(name, "__pgi_uacc_") != NULL;
}

static bool has_pytorch_range(const ks_overview *overview) {
  const ks_groups *phases = &overview->phases;
  for (const ks_group *own = phases->all.items; own < KS_END(&phases->all); own++) {
    if (fits(ks_time_item(phases, own, KS_BY_PHASE), "enumerate(DataLoader)*, Optimizer.*"))
      return true;
  }
  return false;
}

ks_language ks_language_of(const ks_overview *overview) {
  enum { MOST_READ = 200 };  // of the kernels, the biggest first
  const ks_kernel_views *kernels = &overview->kernels;
  for (size_t i = 0; i < overview->loop.kinds.count; i++) {
    if (overview->loop.kinds.items[i].batch > 0)
      return KS_LLM_SERVER;  // only their markers give it
  }
  ks_language language =
      overview->limits.has_operators || has_pytorch_range(overview) ? KS_PYTORCH : KS_CUDA;
  for (size_t rule = 0; rule < KS_COUNT(signs) && (!rule || language == KS_CUDA); rule++) {
    for (size_t i = 0; i < KS_MIN(kernels->all.count, MOST_READ); i++) {
      const char *name = kernels->all.items[i].name;
      if (fits(name, signs[rule].patterns) && !is_runtime_helper(name)) return signs[rule].language;
    }
  }
  return language;
}
