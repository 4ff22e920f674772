#include "formats/frame.h"

#include <inttypes.h>

#include "names/label.h"
#include "util/sqlite.h"

// Of a longer path only the end is looked at, and of a longer function the start.
enum { LONGEST_NAME = 512, LONGEST_RULES = 10000 };

// Packages that a model's code calls, and that its author does not edit. Those that hold models,
// such as transformers and vllm, are not among them.
#define PACKAGES                                                                                \
  "torch, functorch, torchgen, triton, triton_kernels, jax, jaxlib, tensorflow, numpy, scipy, " \
  "cupy, cupyx, numba, nvidia, nvtx, einops, flash_attn, flashinfer, xformers, aiter, apex, "   \
  "transformer_engine, sgl_kernel, deep_gemm, PIL, tqdm, zmq, packaging, pydantic, sympy, "     \
  "pandas, pyarrow, h5py, sklearn, skimage, cv2, matplotlib, fsspec, requests, urllib3, yaml, " \
  "regex, msgspec, cloudpickle, psutil, safetensors, sentencepiece, tensorboard, wandb, "       \
  "IPython, ipykernel, ipykernel_launcher, tornado, traitlets, typing_extensions, _pytest, pluggy"

// PyTorch's profiler writes its files with no folder. Those that people name their own scripts
// after (test, profile, trace, code) are left out.
#define STANDARD_LIBRARY                                                                          \
  "_collections_abc, _compression, _weakrefset, abc, argparse, ast, asyncio, base64, bisect, "    \
  "codecs, collections, concurrent, configparser, contextlib, contextvars, copy, copyreg, csv, "  \
  "ctypes, dataclasses, datetime, decimal, dis, encodings, enum, fnmatch, fractions, functools, " \
  "genericpath, glob, gzip, hashlib, heapq, hmac, http, importlib, inspect, json, linecache, "    \
  "logging, multiprocessing, ntpath, numbers, operator, os, pathlib, pickle, pkgutil, "           \
  "posixpath, pprint, queue, random, re, reprlib, runpy, selectors, shutil, signal, socket, "     \
  "sre_compile, sre_parse, ssl, statistics, string, struct, subprocess, tarfile, tempfile, "      \
  "textwrap, threading, timeit, tokenize, traceback, types, typing, unittest, urllib, uuid, "     \
  "warnings, weakref, zipfile"

// Frameworks that run from their source tree, and generated code.
#define PYTHON_PATHS                                                                          \
  "torch/_*/*, torch/nn/*, torch/autograd/*, torch/cuda/*, torch/optim/*, torch/amp/*, "      \
  "torch/utils/*, torch/distributed/*, torch/fx/*, torch/profiler/*, torch/_ops.py, "         \
  "torch/_tensor.py, torch/functional.py, torch/overrides.py, python/triton/*, jax/_src/*, "  \
  "torchinductor*/*, inductor_cache/*, torch_compile_cache/*, " INDUCTOR_FILE ", <frozen *, " \
  "<eval_with_key>*, <string>, <__array_function__*"

// A folder of two letters and a hash of 52. The literals are apart since "??/" is a trigraph.
#define INDUCTOR_FILE \
  "??"                \
  "/c???????????????????????????????????????????????????.py"

#define NATIVE_PATHS                                                                              \
  "[[]*, anon, python*, libpython*, _*.so, site-packages/*, dist-packages/*, usr/lib*/*, "        \
  "lib*-linux-gnu/*, lib[cmz][.-]*, ld[.-]*, libpthread*, libdl[.-]*, librt[.-]*, libstdc++*, "   \
  "libc++*, libgcc*, libunwind*, libgfortran*, lib*omp[.0-9]*, libomptarget*, libcuda*, "         \
  "libcupti*, libcudnn*, libcufft*, libcufile*, libcurand*, libcusolver*, libcusparse*, "         \
  "libcutensor*, libnpp*, libnv*, libnccl*, libToolsInjection*, libacc*, libpg*, libtorch*, "     \
  "libc10*, libtriton*, libtensorflow*, libxla*, xla_*.so, libjax*, libonnxruntime*, lib*blas*, " \
  "liblapack*, libmkl*, libfftw*, libtbb*, libmpi*, libopen-*, libpmi*, libhwloc*, libnuma*, "    \
  "libuc[mpst][._]*, libfabric*, libibverbs*, libmlx5*, libhdf5*, libnetcdf*, libav*, libsw*, "   \
  "libjpeg*, libpng*, libopencv*, libcrypto*, libffi*, libLLVM*, julia, libjulia*, sys.so, "      \
  "nt*.dll, ntoskrnl.exe, KERNEL*, kernel32.dll, ucrtbase*, msvc*, vcruntime*, nv*.dll, "         \
  "cu*64_*.dll, ToolsInjection*, *.sys"

// What is linked into a program, or made for it by the compiler.
#define NATIVE_FUNCTIONS                                                                   \
  "_*, std::*, thrust::*, cub::*, cuda::*, cudart::*, cuda[A-Z]*, cu[A-Z]*, libcudart_*, " \
  "nvtx[A-Z0-9]*, operator new*, operator delete*, dim3::*, Kokkos::*, RAJA::*, at::*, c10::*"

static bool is_separator(char c) {
  return c == '/' || c == '\\';
}

static ks_slice without_folders(ks_slice file) {
  size_t start = file.size;
  while (start && !is_separator(file.bytes[start - 1])) start--;
  return start ? ks_slice_after(file, start) : file;
}

bool ks_python_frame_read(ks_slice text, ks_source_frame *frame) {
  for (size_t close = text.size; close-- > 0;) {
    if (text.bytes[close] != ')' || !ks_slice_starts(ks_slice_after(text, close), "): ")) continue;
    size_t digits = close;
    int64_t line = 0;
    while (digits && close - digits < 9 && ks_is_digit(text.bytes[digits - 1])) digits--;
    if (digits == close || digits < 2 || text.bytes[digits - 1] != '(') continue;
    for (size_t i = digits; i < close; i++) line = 10 * line + (text.bytes[i] - '0');
    *frame = (ks_source_frame){{text.bytes, digits - 1}, line, ks_slice_after(text, close + 3)};
    return true;
  }
  return false;
}

// Terminated, and with slashes between the folders.
typedef struct {
  char path[LONGEST_NAME], function[LONGEST_NAME];
} plain_frame;

static void copy_name(char *to, ks_slice from) {
  size_t size = KS_MIN(from.size, LONGEST_NAME - 1);
  if (size) memcpy(to, from.bytes, size);
  to[size] = 0;
}

static void make_plain(plain_frame *plain, ks_source_frame frame) {
  if (frame.file.size >= LONGEST_NAME)
    frame.file = ks_slice_after(frame.file, frame.file.size - (LONGEST_NAME - 1));
  copy_name(plain->path, frame.file);
  copy_name(plain->function, frame.function);
  for (char *at = plain->path; (at = strchr(at, '\\'));) *at = '/';
}

// From any of its folders on.
static bool path_matches(const char *pattern, const char *path) {
  for (; path; path = strchr(path, '/')) {
    path += *path == '/';
    if (sqlite3_strglob(pattern, path) == 0) return true;
  }
  return false;
}

static bool any_matches(const char *patterns, const char *text, bool is_path) {
  char pattern[LONGEST_NAME];
  for (ks_slice item; ks_list_next(&patterns, &item);) {
    copy_name(pattern, item);
    if (is_path ? path_matches(pattern, text) : sqlite3_strglob(pattern, text) == 0) return true;
  }
  return false;
}

// False where no rule decides.
static bool apply_rules(const char *rules, const plain_frame *frame, bool *is_framework) {
  char pattern[LONGEST_NAME + sizeof "/*"];
  for (ks_slice item; ks_list_next(&rules, &item);) {
    *is_framework = !ks_slice_take(&item, "!");
    if (!item.size) continue;
    (void)ks_slice_take_end(&item, "/");
    (void)ks_slice_take(&item, "/");
    copy_name(pattern, item);
    if (sqlite3_strglob(pattern, frame->function) == 0 || path_matches(pattern, frame->path))
      return true;
    memcpy(pattern + strlen(pattern), "/*", sizeof "/*");
    if (path_matches(pattern, frame->path)) return true;
  }
  return false;
}

bool ks_framework_rules_check(ks_job *job, const char *rules) {
  if (strlen(rules) > LONGEST_RULES)
    return ks_fail(job,
                   "framework is over %d bytes long; a folder or a GLOB pattern stands for many",
                   LONGEST_RULES);
  for (ks_slice item; rules && *rules && ks_list_next(&rules, &item);) {
    (void)ks_slice_take(&item, "!");
    if (!item.size || item.size >= LONGEST_NAME)
      return ks_fail(job,
                     "framework has %s item; it is a comma list of folders, files, functions or "
                     "GLOB patterns, such as 'vllm, !torch/optim'",
                     item.size ? "too long an" : "an empty");
  }
  return true;
}

bool ks_is_python_framework(const char *rules, ks_source_frame frame) {
  plain_frame plain;
  bool is_framework;
  make_plain(&plain, frame);
  if (apply_rules(rules, &plain, &is_framework)) return is_framework;
  const char *root = plain.path;
  for (const char *at; (at = strstr(root, "-packages/"));) root = at + strlen("-packages/");
  if (root == plain.path && any_matches("lib*/python[23]*/*, [Pp]ython*/Lib/*", root, true))
    return true;
  ks_slice package = {root, strcspn(root, "/")};
  (void)ks_slice_take_end(&package, ".py");
  return ks_list_find(PACKAGES, package) >= 0 || ks_list_find(STANDARD_LIBRARY, package) >= 0 ||
         any_matches(PYTHON_PATHS, root, true);
}

bool ks_is_native_framework(const char *rules, ks_source_frame frame) {
  plain_frame plain;
  bool is_framework;
  make_plain(&plain, frame);
  if (apply_rules(rules, &plain, &is_framework)) return is_framework;
  // A pattern without a folder is for the file's own name.
  char pattern[LONGEST_NAME];
  const char *patterns = NATIVE_PATHS, *name = without_folders(ks_slice_of(plain.path)).bytes;
  for (ks_slice item; ks_list_next(&patterns, &item);) {
    copy_name(pattern, item);
    if (path_matches(pattern, strchr(pattern, '/') ? plain.path : name)) return true;
  }
  return any_matches(NATIVE_FUNCTIONS, plain.function, false);
}

bool ks_is_python_interpreter(ks_slice module) {
  module = without_folders(module);
  return ks_slice_starts(module, "python") || ks_slice_starts(module, "libpython");
}

bool ks_is_fortran_file(ks_slice file) {
  size_t dot = file.size;
  while (dot && file.bytes[dot - 1] != '.') dot--;
  return dot &&
         ks_list_find("f, for, f77, f90, f95, f03, f08, cuf", ks_slice_after(file, dot)) >= 0;
}

void ks_frame_label(ks_text *label, ks_source_frame frame) {
  ks_slice file = without_folders(frame.file), first = file.size ? file : frame.function;
  ks_text_add(label, first.bytes, first.size);
  if (frame.line > 0) ks_text_printf(label, "%s%" PRId64, first.size ? ":" : "line ", frame.line);
  if (!file.size || !frame.function.size) return;
  ks_text_add(label, " ", 1);
  ks_text_add(label, frame.function.bytes, frame.function.size);
}

static bool text_matches(ks_text *text, const char *pattern) {
  return ks_text_finish(text) &&
         (strcmp(pattern, text->bytes) == 0 || sqlite3_strglob(pattern, text->bytes) == 0);
}

static bool part_matches(ks_slice part, const char *pattern, ks_text *scratch) {
  scratch->size = 0;
  ks_text_add(scratch, part.bytes, part.size);
  return text_matches(scratch, pattern);
}

static bool matches_as_said(const char *label, const char *class, const char *pattern,
                            ks_text *scratch) {
  const char *function = strrchr(label, ' ');
  KS_TRY(function);
  scratch->size = 0;
  ks_text_printf(scratch, "%s%s%s", class ? class : "", class ? "." : "", function + 1);
  if (text_matches(scratch, pattern)) return true;
  ks_text_printf(scratch, " (%.*s)", (int)(function - label), label);
  return ks_text_finish(scratch) && strcmp(pattern, scratch->bytes) == 0;
}

bool ks_frame_label_matches(const char *label, const char *class, const char *pattern,
                            ks_text *scratch) {
  enum { MOST_PARTS = 32 };
  ks_slice whole = ks_slice_of(label);
  size_t parts = 0;
  for (size_t i = whole.size; i-- > 0 && parts < MOST_PARTS;) {
    if (!strchr(" :/", label[i])) continue;
    parts++;
    if (part_matches(ks_slice_after(whole, i + 1), pattern, scratch) ||
        (label[i] != '/' && part_matches((ks_slice){label, i}, pattern, scratch)))
      return true;
  }
  return part_matches(whole, pattern, scratch) || matches_as_said(label, class, pattern, scratch);
}

const char *ks_qualified_name(ks_job *job, const char *symbol) {
  ks_text name = {.job = job};
  int depth = 0;
  for (const char *at = symbol; *at; at++) {
    if (*at == '(' && !depth && name.size && at[-1] != ' ' && at[-1] != ':') break;
    bool outside = !depth;
    depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    if (!outside || depth) continue;
    if (*at == ' ') name.size = 0;
    if (*at != ' ' && (name.size || *at != ':')) ks_text_add(&name, at, 1);
  }
  // An operator's name defeats that.
  bool sound = !depth && name.size && !strstr(symbol, "operator");
  const char *text =
      sound ? ks_format(job, "%.*s", (int)name.size, name.bytes) : ks_short_name(job, symbol);
  return text ? text : "";
}

ks_slice ks_module_class(ks_slice name) {
  size_t size = name.size;
  while (size && ks_is_digit(name.bytes[size - 1])) size--;
  bool numbered = size > 1 && size < name.size && name.bytes[size - 1] == '_';
  return numbered ? (ks_slice){name.bytes, size - 1} : name;
}
