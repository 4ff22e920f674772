"""A healthy generated run, in which the findings' tests plant one fault at a time."""

import random

from support.host import rows, tuples
from support.profiles import PID

US = 1000
MS = 1000 * US
SMS = 100
FULL_GRID = (4 * SMS, 1, 1)


class Run:
    """One device's work, in order. Each operation is queued long before it starts."""

    def __init__(self, profile, *, pid=PID, device=0, seed=0):
        self.profile = profile
        self.place = {"pid": pid, "device": device}
        self.random = random.Random(seed)
        self.now = 10 * MS
        self.calls = 0
        profile.add("TARGET_INFO_GPU", id=device, name="Simulated GPU", smCount=SMS)

    def call(self, name, start, end, **more):
        self.calls += 1
        correlation = self.place["device"] * 10**6 + self.calls
        self.profile.call(name, start, end, correlation=correlation, pid=self.place["pid"], **more)
        return correlation

    def occupy(self, duration, call, late):
        """The next stretch of GPU time. A `late` call returns just as it begins."""
        start, self.now = self.now, self.now + int(duration)
        called = start if late else 10 * self.calls + 10
        return start, self.now, {"correlation": self.call(call, called - 5, called), **self.place}

    def kernel(self, name, duration, *, late=False, grid=FULL_GRID, **more):
        start, end, common = self.occupy(duration, "cudaLaunchKernel", late)
        self.profile.kernel(name, start, end, grid=grid, **common | more)
        return self

    def copy(self, duration, **more):
        start, end, common = self.occupy(duration, "cudaMemcpyAsync", False)
        self.profile.copy(start, end, **common | more)
        return self

    def graph(self, duration):
        start, end, common = self.occupy(duration, "cudaGraphLaunch", False)
        self.profile.graph(start, end, **common)
        return self

    def idle(self, duration, host_call=None, **more):
        if host_call:
            self.call(host_call, self.now, self.now + duration - 10, **more)
        self.now += duration
        return self

    def jitter(self, duration):
        return duration * self.random.lognormvariate(0, 0.03)

    def step(self, *, late=False, pace=1):
        """1 ms of three kernels, which hide a pinned copy and a collective."""
        start = self.now
        self.kernel("gemm", self.jitter(600 * US * pace), late=late)
        self.kernel("softmax", self.jitter(300 * US * pace))
        self.kernel("gather", self.jitter(100 * US * pace))
        beside = {"stream": 9, **self.place}
        self.profile.copy(start + 10 * US, start + 200 * US, source=1, size=4 << 20, **beside)
        self.profile.kernel("ncclDevKernel_AllGather", start + 300 * US, start + 330 * US, **beside)
        return self.idle(2 * US)

    def steps(self, count=40, then=None):
        """`then(i)` adds to the end of step i."""
        for i in range(count):
            self.step()
            if then:
                then(i)
        return self


def findings(db, source="profile_findings", *parameters):
    """The rows, after checking what holds for every finding."""
    found = rows(db, f"SELECT *, label, name, evidence, low_ns, high_ns FROM {source}", *parameters)
    assert "start_up" not in [row["kind"] for row in found[:-1]]
    plan = [row for row in found if row["saved_ns"] is not None]
    assert (
        found[: len(plan)] == plan
        or found[0]["kind"] == "memory_leak"
        or found[0]["impact_pct"] >= 50
    )
    afters = [row["step_after_ns"] for row in plan if row["step_after_ns"] is not None]
    assert afters == sorted(afters, reverse=True)
    assert all(
        row["low_ns"] <= row["step_after_ns"] <= row["high_ns"] and row["how"] for row in plan
    )
    for row in found:
        assert 0 < row["impact_pct"] <= 100
        assert row["summary"].endswith(".")
        assert row["advice"].endswith(".")
        row["seen"] = row["evidence"] or row["summary"]
        assert tuples(db, row["evidence_sql"]), row["evidence_sql"]
    return found


def faults(db, *query):
    """Every profile has hot kernels, so those are no fault."""
    return [row for row in findings(db, *query) if row["kind"] != "hot_kernel"]


def only_fault(db, kind, *query):
    found = faults(db, *query)
    assert [row["kind"] for row in found] == [kind], [(row["kind"], row["seen"]) for row in found]
    return found[0]
