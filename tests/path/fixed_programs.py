"""For each fix, a step of a simulated program before and after its author has made the change."""

from dataclasses import replace

from handmade import MAIN, SIDE, US, think, work

SYNC = "device_sync", 2 * US
TORCH = "void at::native::"
ADD = f"{TORCH}vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<c10::Half>>(int)"
SOFTMAX = f"{TORCH}cunn_SoftMaxForward<c10::Half>(int)"
FOREACH = f"{TORCH}multi_tensor_apply_kernel<TensorListMetadata<2>, BinaryOpListAlphaFunctor>(int)"
FUSED_ADAM = f"{TORCH}multi_tensor_apply_kernel<FusedAdamMathFunctor<float>>(int)"
FP32, BF16 = "ampere_sgemm_128x64_nn", "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_nn"
MEGABYTES = 8 << 20


def launch(name, microseconds, stream=MAIN, cost=5, **more):
    return "launch", replace(work(name, microseconds), **more), stream, cost * US


def copy(way, microseconds, stream=MAIN, size=MEGABYTES, **more):
    return way, replace(work("copy", microseconds, "copy"), size=size, **more), stream, 5 * US


def reduce(microseconds, stream=MAIN):
    return "launch", work("ncclDevKernel_AllReduce", microseconds, "comm"), stream, 5 * US


def named(name, *instructions):
    return "range", name, list(instructions)


SOLVE, LAYER = launch("solve", 1000), launch(BF16, 1000)
TINY = [work(f"k{n % 7}", 3) for n in range(100)]
HANDED_OVER = [("record", 0, MAIN, US), ("stream_wait", 0, SIDE, US)]

# Each side has a step for each rank.
PAIRS = {
    "half_precision": ([[launch(FP32, 9000), SYNC]], [[launch(BF16, 1200), SYNC]]),
    "fused_attention": (
        [[LAYER, launch(ADD, 300), launch(SOFTMAX, 900), LAYER, SYNC]],
        [[launch("flash_fwd_kernel", 1100), SYNC]],
    ),
    "fused_optimizer": (
        [[LAYER, *[launch(FOREACH, 200)] * 8, SYNC]],
        [[LAYER, launch(FUSED_ADAM, 700), SYNC]],
    ),
    "fuse": (
        [[LAYER, *[launch(ADD, 300)] * 6, SYNC]],
        [[LAYER, launch("triton_poi_fused_add_0", 450), SYNC]],
    ),
    "graphs": (
        [[*(part for k in TINY for part in (think(8), ("launch", k, MAIN, 4 * US))), SYNC]],
        [[("graph", TINY, [], MAIN, 20 * US), SYNC]],
    ),
    "load_ahead": (
        [[named("load_batch", think(3000)), SOLVE, SYNC]],
        [[named("load_batch", think(40)), SOLVE, SYNC]],
    ),
    "no_sync": (
        [[think(80), launch("solve", 200), copy("download", 2, size=4)] * 3],
        [[think(80), launch("solve", 200)] * 3],
    ),
    "pin_memory": (
        [[SOLVE, copy("download", 2000), think(500)]],
        [[SOLVE, copy("download", 900, pinned=True), think(500)]],
    ),
    "overlap_copies": (
        [[copy("upload", 800), SOLVE, SYNC, think(600)]],
        [[copy("upload", 800, SIDE), SOLVE, SYNC, think(600)]],
    ),
    "keep_on_gpu": ([[copy("upload", 800), SOLVE, copy("download", 800, pinned=True)]], [[SOLVE]]),
    "prefetch_managed": (
        [[launch("solve", 300), SYNC, ("touch", 40, 50 * US)]],
        [[launch("solve", 300), SYNC, think(500)]],
    ),
    "reuse_memory": ([[("malloc", 700 * US), SOLVE, ("free", 300 * US)]], [[SOLVE]]),
    "overlap_comm": (
        [[named("backward", *[LAYER, reduce(600)] * 5), SYNC]] * 2,
        [[named("backward", *[LAYER, *HANDED_OVER, reduce(600, SIDE)] * 5), SYNC]] * 2,
    ),
    "balance_ranks": (
        [[launch("solve", time), reduce(20), SYNC] for time in (1000, 1000, 1500)],
        [[SOLVE, reduce(20), SYNC]] * 3,
    ),
    "host_code": ([[think(3000), SOLVE, SYNC]], [[think(700), SOLVE, SYNC]]),
}
