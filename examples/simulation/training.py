"""A data-parallel transformer's training loop, with faults planted for kstats to find.

every kernel          Its first five launches are slow.
softmax_warp_forward  One launch in twenty takes 2 to 7 times as long.
the _tn gemm          Two launch shapes, so two modes.
GeluFunctor           Drifts 30 % slower over the run.
reduce_kernel         Four blocks, on a GPU of 108 multiprocessors.
range data_loading    Waits for a batch, then copies it from pageable memory.
range forward         Untraced host work, and now and then a cudaMalloc.
range backward        Launched from a second thread. Its last all-reduce overlaps nothing.
range optimizer       A synchronisation, then 120 kernels that are each shorter than their launch.
the trace             One launch has lost its API record.
--after               A faster softmax, a pinned batch, a fused optimizer, half the additions, and a
                      layer norm that is slower under a new block size.
--ranks               Rank 2's GPU is 25 % slower, and the others wait for it.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .export import Export
from .process import COMM_STREAM, COMPUTE_STREAM, DEVICE, PAGEABLE, PINNED, Kernel, Process

# Yields when this rank reaches a collective, and is sent the time at which the last rank did.
Lockstep = Generator[int, int, None]

LAYERS, PARAMETERS = 6, 40
STRAGGLER = 2
WEIGHTS, WORKSPACE, LOGITS = 2_400_000_000, 512_000_000, 48_000_000  # bytes


def elementwise(operator: str, functor: str, us: float, grid: int, drift: float = 0) -> Kernel:
    arguments = f"(int)4, at::native::{functor}, std::array<char *, (unsigned long)3>"
    name = f"void at::native::vectorized_elementwise_kernel<{arguments}>(int, T2, T3)"
    return Kernel(name, us, grid, drift=drift, operator=operator, shapes=f"[[{grid * 512}]]")


def softmax(direction: str, us: float, tail: float = 0) -> Kernel:
    name = f"softmax_warp_{direction}<float, float, float, (int)10>(T2 *, const T1 *, int, int)"
    kernel = Kernel(f"void at::native::<unnamed>::{name}", us, 24576, registers=56, tail=tail)
    operator = "aten::_softmax" if direction == "forward" else "aten::_softmax_backward_data"
    return replace(kernel, operator=operator, shapes="[[49152, 640]]")


def gemm(layout: str, us: float, grid: int) -> Kernel:
    name = f"ampere_bf16_s16816gemm_bf16_128x128_{layout}"
    shapes = f"[[8192, 1536], [1536, {2 * grid}]]"  # a block for each tile of 128 by 128
    return Kernel(name, us, grid, 256, registers=232, operator="aten::mm", shapes=shapes)


ATTENTION_GEMM, MLP_GEMM = gemm("tn", 170, 384), gemm("tn", 620, 1536)  # one kernel, two shapes
GRADIENT_GEMM = gemm("nt", 540, 1152)
SOFTMAX, SOFTMAX_BACKWARD = softmax("forward", 290, tail=0.05), softmax("backward", 210)
LAYER_NORM = Kernel(
    "void at::native::<unnamed>::vectorized_layer_norm_kernel<float, float>(int, T2, const T1 *)",
    us=85,
    grid=8192,
    operator="aten::native_layer_norm",
    shapes="[[8192, 1536]]",
)
GELU = elementwise("aten::gelu", "GeluFunctor<float>", 120, 49152, drift=0.3)
ADD = elementwise("aten::add", "CUDAFunctor_add<float>", 45, 12288)
NORM = Kernel(  # too few blocks to fill the GPU
    "void at::native::reduce_kernel<(int)512, (int)1, at::native::ReduceOp<float, "
    "at::native::NormTwoOps<float, float, float>, unsigned int, float, (int)4>>(T3)",
    us=480,
    grid=4,
    block=512,
    operator="aten::linalg_vector_norm",
)
ADAM = [  # each is over before the next can be launched
    elementwise("aten::mul_", "MulFunctor<float>", 2.4, 288),
    elementwise("aten::sqrt", "SqrtFunctor<float>", 2.1, 288),
    elementwise("aten::div_", "DivFunctor<float>", 2.7, 288),
]
FUSED_ADAM = Kernel(
    "void at::native::<unnamed>::multi_tensor_apply_kernel<at::native::FusedAdamMathFunctor<float>>"
    "(T1, float)",
    us=190,
    grid=320,
    block=512,
)
ALL_REDUCE = Kernel(
    "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<(unsigned long)4096>)",
    us=950,
    grid=24,
    block=640,
    registers=96,
)


class Trainer:
    """`after` is the same job once tuned: a faster softmax, a pinned batch, a fused optimizer and
    half the additions, but a layer norm that is slower under its new block size.

    `detailed` marks every operator, and not only the gradient's norm, and leaks memory."""

    def __init__(self, process: Process, after: bool, detailed: bool) -> None:
        self.process, self.after, self.detailed = process, after, detailed
        process.marks_operators = detailed
        self.softmax = replace(SOFTMAX, us=190) if after else SOFTMAX
        self.layer_norm = replace(LAYER_NORM, us=102, block=256) if after else LAYER_NORM
        self.additions = [ADD] if after else [ADD, ADD]

    def train(self, steps: int) -> Lockstep:
        process = self.process
        process.change_memory(0, WEIGHTS)
        for step in range(steps):
            process.progress = step / steps
            with process.range("step"):
                with process.range("data_loading"):
                    self.load_batch(stalls=step % 10 == 9)
                with process.range("forward"):
                    self.forward(step)
                with process.range("backward"), process.other_thread():
                    yield from self.backward()
                with process.range("optimizer"):
                    self.optimize()

    def load_batch(self, stalls: bool) -> None:
        self.process.os_call("poll", 9000 if stalls else 1500)
        self.process.copy(32_768, PINNED, DEVICE)
        self.process.copy(12_582_912, PINNED if self.after else PAGEABLE, DEVICE)

    def forward(self, step: int) -> None:
        self.process.work(450)
        if step % 8 == 0:
            self.process.cuda_call("cudaMalloc_v3020", 2500)
            if step:
                self.process.change_memory(WEIGHTS, -WORKSPACE)
            self.process.change_memory(WEIGHTS, WORKSPACE)
        if self.detailed:
            self.process.cuda_call("cudaMalloc_v3020", 200)
            self.process.change_memory(WEIGHTS + WORKSPACE + step * LOGITS, LOGITS)
        for _ in range(LAYERS):
            with self.process.range("attention"):
                self.process.launch(self.layer_norm, ATTENTION_GEMM, self.softmax, ATTENTION_GEMM)
            with self.process.range("mlp"):
                self.process.launch(self.layer_norm, MLP_GEMM, GELU, *self.additions)

    def backward(self) -> Lockstep:
        """Gradients go out in two buckets. Only the first overlaps with compute."""
        for layer in range(1, LAYERS + 1):
            self.process.launch(GRADIENT_GEMM, SOFTMAX_BACKWARD, *self.additions)
            if layer % (LAYERS // 2) == 0:
                yield from self.all_reduce()
        self.process.free_at[COMPUTE_STREAM] = self.process.free_at[COMM_STREAM]

    def all_reduce(self) -> Lockstep:
        process = self.process
        process.call_kernel(ALL_REDUCE)
        start = max(process.next_start(COMM_STREAM), process.next_start(COMPUTE_STREAM))
        all_arrived = yield start
        end = all_arrived + process.about(ALL_REDUCE.us, 0.01)
        process.run_kernel(ALL_REDUCE, start, end, COMM_STREAM)

    def optimize(self) -> None:
        self.process.marks_operators = True
        self.process.launch(NORM)
        self.process.marks_operators = self.detailed
        self.process.copy(4, DEVICE, PINNED)
        self.process.synchronize()
        self.process.launch(*([FUSED_ADAM] if self.after else ADAM * PARAMETERS))
        self.process.clear(48_000_000)


def simulate(paths: Sequence[Path], steps: int, seed: int, after: bool, detailed: bool) -> None:
    """Writes one profile for each rank. Rank 2, or else the last of several, has a slow GPU."""
    processes = [
        Process(Export(path, pid=4200 + 100 * rank, device=rank % 8), f"{seed} {rank} {after}")
        for rank, path in enumerate(paths)
    ]
    if len(paths) > 1:
        processes[min(STRAGGLER, len(paths) - 1)].slowness = 1.25
    ranks = [Trainer(process, after, detailed).train(steps) for process in processes]
    arrivals = [next(rank) for rank in ranks]
    while arrivals:
        last, arrivals = max(arrivals), []
        for rank in ranks:
            with suppress(StopIteration):
                arrivals.append(rank.send(last))
    for process in processes:
        process.sampler.close()
        process.output.close()
