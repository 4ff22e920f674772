"""Writes small PyTorch traces with Python's frames, as a program that runs along a clock."""

from contextlib import contextmanager

from support import chrome

MAIN, AUTOGRAD = chrome.PID, chrome.PID + 1


class Program:
    """Times are in ticks of some nanoseconds. The GPU runs what it is given in order."""

    def __init__(self, tick=1):
        self.tick = tick
        self.events = []
        self.now = self.gpu_free = 1000
        self.thread = MAIN
        self.correlation = 0

    def span(self, start, time):
        return start * self.tick, time * self.tick

    def run(self, time):
        self.now += time

    @contextmanager
    def event(self, category, name, **args):
        start, thread, place = self.now, self.thread, len(self.events)
        yield
        event = chrome.event(
            category, name, *self.span(start, self.now - start), tid=thread, **args
        )
        self.events.insert(place, event)

    def frame(self, name):
        return self.event("python_function", name)

    def module(self, name):
        return self.frame(f"nn.Module: {name}")

    def op(self, name, shapes=None, **args):
        if shapes:
            args |= {"Input Dims": shapes, "Input type": ["c10::BFloat16"] * len(shapes)}
        return self.event("cpu_op", name, **args)

    def step(self, number):
        return self.event("user_annotation", f"ProfilerStep#{number}")

    @contextmanager
    def on_thread(self, thread):
        before, self.thread = self.thread, thread
        yield
        self.thread = before

    def call(self, name, time=10, **args):
        self.correlation += 1
        call = chrome.call(
            name, *self.span(self.now, time), self.correlation, tid=self.thread, **args
        )
        self.events.append(call)
        self.run(time)

    def work(self, kernel, time, **args):
        """Of the last call."""
        start = max(self.now, self.gpu_free)
        self.events.append(chrome.kernel(kernel, *self.span(start, time), self.correlation, **args))
        self.gpu_free = start + time

    def launch(self, kernel, time):
        self.call("cudaLaunchKernel")
        self.work(kernel, time)

    def wait(self, name="cudaStreamSynchronize"):
        self.call(name, max(self.gpu_free - self.now, 0) + 5)

    def save(self, path, **members):
        return chrome.save(path, chrome.trace(self.events, **members))


def training(steps=4, tick=1):
    """A step takes 2,820 ticks. The host waits after each launch, so the two never overlap."""
    p = Program(tick)

    def kernel(op, name, time, **args):
        with p.op(op, **args):
            p.launch(name, time)
        p.wait()

    with p.frame("/home/someone/secret/train.py(30): <module>"):
        for step in range(steps):
            with p.step(step), p.frame("/home/someone/secret/train.py(10): train_step"):
                with p.frame("data.py(5): load"), p.frame("numpy/lib/npyio.py(300): load"):
                    p.run(1000)
                for layer in range(2):
                    number = {"Sequence number": 2 * step + layer, "Fwd thread id": 0}
                    with (
                        p.module(f"Block_{layer}"),
                        p.frame("torch/nn/modules/module.py(1700): _call_impl"),
                        p.frame("model.py(20): forward"),
                    ):
                        with (
                            p.module(f"Linear_{layer}"),
                            p.frame("torch/nn/modules/linear.py(120): forward"),
                        ):
                            kernel("aten::mm", "sgemm", 200, **number)
                        with p.frame("model.py(8): rotate"), p.frame("<built-in method cat>"):
                            kernel("aten::cat", "cat_kernel", 100)
                with p.frame("torch/_tensor.py(500): backward"), p.on_thread(AUTOGRAD):
                    for layer in (1, 0):
                        number = {"Sequence number": 2 * step + layer, "Fwd thread id": 1}
                        kernel("MmBackward0", "sgemm_backward", 400, **number)
                    kernel("aten::add_", "accumulate", 50)
                with p.frame("train.py(3): log"), p.op("aten::item"):
                    p.launch("reduce", 250)
                    with p.op("aten::_local_scalar_dense"):
                        p.wait()
    return p


KERNELS = {"sgemm_128x64": 400, "vectorized_elementwise_kernel<add>": 100, "triton_poi_fused_0": 50}


def capture(p, api="cuda", batch=1024, forks=False):
    names = iter(KERNELS)

    def launch():
        p.call(f"{api}LaunchKernel", **({"kernel": next(names)} if api == "hip" else {}))

    with p.frame("run.py(5): capture_all"):
        p.call(f"{api}StreamBeginCapture")
        if forks:
            p.call(f"{api}StreamWaitEvent")
        with p.module("Block_0"), p.frame("model.py(20): forward"):
            with (
                p.module("Linear_0"),
                p.op("aten::linear"),
                p.op("aten::mm", [[batch, 512], [512, 256]]),
            ):
                launch()
            with p.op("aten::add", [[batch, 256], [batch, 256]]):
                launch()
        with p.op("triton_poi_fused_0"):
            launch()
        p.call(f"{api}StreamEndCapture")
    return p


def replay(p, api="cuda", order=(0, 1, 2), ids=False, streams=(7, 7, 7), kernels=KERNELS, times=3):
    for _ in range(times):
        with p.frame("run.py(9): generate"):
            p.call(f"{api}GraphLaunch")
            for node, stream in zip(order, streams, strict=False):
                name, time = list(kernels.items())[node]
                p.work(
                    name,
                    time,
                    stream=stream,
                    **({"graph node id": (3 << 32) + node} if ids else {}),
                )
            p.wait(f"{api}StreamSynchronize")
    return p
