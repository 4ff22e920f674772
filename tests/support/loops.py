"""Simulated programs with a main loop, whose true steps are known."""

import random
from contextlib import contextmanager

from support.host import connect
from support.runs import Call, Operation, Range, Run
from support.writers import save

US = 1000
MS = 1000 * US
GEMM = "ampere_sgemm_128x64_nn"
ATTENTION = "flash_fwd_kernel"
NORM = "layer_norm_kernel"
ADD = "vectorized_elementwise_kernel"
ADAM = "multi_tensor_apply_kernel<FusedAdam>"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


class Program:
    """One process. The host runs ahead of its streams until it waits for them."""

    def __init__(self, run=None, *, pid=100, device=0, seed=0, noise=0.02):
        self.run = run or Run()
        self.pid, self.tid, self.device = pid, pid, device
        self.random = random.Random(seed)
        self.noise = noise
        self.now = MS
        self.free_at = {}  # by device and stream
        self.correlation = 0
        self.steps = []  # the operations of each
        self.marker = None  # when the first step's range begins

    def jitter(self, duration):
        return int(duration * self.random.lognormvariate(0, self.noise))

    def work(self, duration):
        self.now += self.jitter(duration)

    def call(self, name, duration=4 * US):
        self.correlation += 1
        call = Call(name=name, start=self.now, end=self.now + duration, pid=self.pid, tid=self.tid)
        call.correlation = self.correlation
        self.run.calls.append(call)
        self.now = call.end + US
        return call

    def enqueue(self, api, duration, *, stream=7, after=0, **fields):
        call = self.call(api)
        start = max(call.end + 2 * US, self.free_at.get((self.device, stream), 0) + US, after)
        end = self.free_at[self.device, stream] = start + self.jitter(duration)
        place = {"pid": self.pid, "device": self.device, "stream": stream, "call": call}
        self.run.operations.append(Operation(start=start, end=end, **place, **fields))
        return self.run.operations[-1]

    def kernel(self, name, duration, *, grid=1000, **more):
        return self.enqueue(
            "cudaLaunchKernel", duration, kind="kernel", name=name, grid=grid, **more
        )

    def upload(self, duration, **more):
        ends = {"direction": "Host-to-Device", "source": "Pinned", "destination": "Device"}
        ends |= more
        return self.enqueue("cudaMemcpyAsync", duration, kind="copy", bytes=duration * 20, **ends)

    def download(self, duration):
        ends = {"direction": "Device-to-Host", "source": "Device", "destination": "Pinned"}
        return self.enqueue("cudaMemcpyAsync", duration, kind="copy", bytes=duration * 20, **ends)

    def replay(self, names):
        """A graph whose kernels are traced."""
        call, lane = self.call("cudaGraphLaunch"), (self.device, 7)
        for name in names:
            start = max(call.end, self.free_at.get(lane, 0)) + US
            end = self.free_at[lane] = start + self.jitter(20 * US)
            place = {"pid": self.pid, "device": self.device, "call": call}
            self.run.operations.append(
                Operation(kind="kernel", name=name, grid=100, start=start, end=end, **place)
            )

    def wait(self):
        done = max(self.free_at.values(), default=0)
        self.call("cudaDeviceSynchronize", max(done - self.now, 0) + 3 * US)

    @contextmanager
    def range(self, name):
        """Records nothing for no name."""
        start = self.now
        self.now += US
        yield
        if name:
            self.run.ranges.append(
                Range(name=name, start=start, end=self.now, pid=self.pid, tid=self.tid)
            )
        self.now += US

    @contextmanager
    def step(self, name=None):
        first = len(self.run.operations)
        if name and not self.steps:
            self.marker = max([self.now, *self.free_at.values()])
        with self.range(name):
            yield
        self.steps.append(self.run.operations[first:])

    def durations(self, *, marked=True):
        """A step ends with its work, and starts where the one before ended or at its marker."""
        ends = [max(o.end for o in step) for step in self.steps]
        starts = [(marked and self.marker) or min(o.start for o in self.steps[0]), *ends[:-1]]
        return [end - start for start, end in zip(starts, ends, strict=True)]

    def connect(self, folder, writer="nsys"):
        """The database and the file's path."""
        path, _ = save(self.run, writer, folder / "run")
        return connect(), str(path)


def start_up(p, layers=4):
    p.call("cudaMalloc", 30 * MS)
    for _ in range(layers):
        p.upload(300 * US)
        p.kernel("normal_and_transform", 50 * US)
    p.wait()
    p.work(200 * MS)


def forward(p, layers=4, length=1):
    for _ in range(layers):
        p.kernel(NORM, 40 * US)
        p.kernel(GEMM, 300 * US)
        p.kernel(ATTENTION, 200 * US * length**2, grid=1000 * length)
        p.kernel(GEMM, 300 * US)
        p.kernel(ADD, 30 * US)


def train_step(p, name=None, *, phases=False, load=100 * US, length=1, then=None, layers=4):
    """About 6.5 ms. `then` runs after the step's wait, inside its range."""
    with p.step(name):
        with p.range(phases and "load"):
            p.work(load)
            p.upload(100 * US)
        with p.range(phases and "forward"):
            p.kernel("embedding_lookup", 50 * US)
            forward(p, layers, length)
            p.kernel("nll_loss_forward", 50 * US)
        with p.range(phases and "backward"):
            for _ in range(layers):
                p.kernel("ampere_sgemm_128x64_nt", 500 * US)
                p.kernel(ADD, 30 * US)
        with p.range(phases and "optimizer"):
            p.kernel(ADAM, 400 * US)
        p.wait()
        if then:
            then(p)


def training(count=20, *, marked=False, phases=False, plant=None, seed=0, noise=0.02):
    """`plant` has train_step's arguments for some steps, by their numbers from 1."""
    p = Program(seed=seed, noise=noise)
    start_up(p)
    for n in range(1, count + 1):
        train_step(p, marked and f"step {n - 1}", phases=phases, **(plant or {}).get(n, {}))
    return p


def data_parallel(count=20, ranks=4, *, lengths=None):
    """Ranks that end each step with an all-reduce. `lengths` is by rank and step number."""
    run = Run()
    programs = [Program(run, pid=100 + rank, device=rank, seed=rank) for rank in range(ranks)]
    for n in range(1, count + 1):
        firsts = []
        for rank, p in enumerate(programs):
            first = len(run.operations)
            p.upload(100 * US)
            p.kernel("embedding_lookup", 50 * US)
            forward(p, length=(lengths or {}).get((rank, n), 1))
            p.kernel(ALL_REDUCE, 0)
            firsts.append(run.operations[first:])
        end = max(own[-1].start for own in firsts) + 300 * US
        for p, own in zip(programs, firsts, strict=True):
            own[-1].end = p.free_at[p.device, 7] = end
            p.steps.append([*own, p.kernel(ADAM, 400 * US)])
            p.wait()
    return programs
