"""Simulated traces on named GPUs. Times are nanoseconds."""

from support import chrome
from support.host import rows

BF16, FP32, LONG = "c10::BFloat16", "float", "long int"
H100 = {"name": "NVIDIA H100 80GB HBM3", "numSms": 132, "computeMajor": 9, "computeMinor": 0}
H100 |= {"totalGlobalMem": 85_018_279_936, "warpSize": 32}
H100_BF16, H100_GB_PER_S = 989.4e3, 3350  # for each nanosecond
STEPS = 6
FULL = {"grid": [4096, 1, 1], "block": [256, 1, 1], "registers per thread": 32, "shared memory": 0}


class Trace:
    def __init__(self, path, gpu=H100):
        self.path, self.gpu, self.events, self.now = path, gpu, [], 1000

    def launch(self, name, duration=10**6, **launch):
        correlation = len(self.events) + 1
        self.events.append(chrome.call("cudaLaunchKernel", self.now + 2, 5, correlation))
        self.events.append(
            chrome.kernel(name, self.now + 8, duration, correlation, **FULL | launch)
        )
        self.now += duration + 10
        return self

    def op(self, name, shapes, types=BF16, values=None, strides=None, *, kernels=None, time=10**6):
        """One type stands for that of every tensor. `kernels` has the time of each."""
        start = self.now
        for kernel, duration in ({"k": time} if kernels is None else kernels).items():
            self.launch(kernel, duration)
        self.now += 5
        if isinstance(types, str):
            types = [types if shape else "Scalar" for shape in shapes]
        given = {"Input Dims": shapes, "Input type": types}
        given |= {"Concrete Inputs": values, "Input Strides": strides}
        args = {key: value for key, value in given.items() if value}
        self.events.append(chrome.event("cpu_op", name, start, self.now - start, **args))
        self.now += 5
        return self

    def steps(self, work, count=STEPS):
        for step in range(count):
            start = self.now
            work(self)
            name = f"ProfilerStep#{step}"
            self.events.append(chrome.event("user_annotation", name, start, self.now - start))
        return self

    def save(self):
        gpus = [{"id": 0} | self.gpu] if self.gpu else []
        return chrome.save(self.path, chrome.trace(self.events, deviceProperties=gpus))

    def only(self, db, columns="*", table="speed_of_light"):
        [row] = rows(db, f"SELECT {columns} FROM {table}(?)", self.save())
        return row
