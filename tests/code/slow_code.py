"""Whose each launch and each gap of a PyTorch trace is, in plain Python and by brute force."""

import gzip
import json
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

WORK = ("kernel", "gpu_memcpy", "gpu_memset", "Kernel", "Memcpy", "Memset")


class Event(NamedTuple):
    start: int
    end: int
    name: str
    category: str
    thread: int
    args: dict


def read(path):
    text = (gzip.open if str(path).endswith(".gz") else open)(path, "rb").read()
    events = []
    for e in json.loads(text, parse_float=Decimal)["traceEvents"]:
        if e.get("ph") == "X" and "cat" in e:
            start, length = int(e["ts"] * 1000), int(e["dur"] * 1000)
            events.append(
                Event(start, start + length, e["name"], e["cat"], e["tid"], e.get("args", {}))
            )
    return events


def label(frame):
    file, line, function = re.fullmatch(r"(.*)\((\d+)\): (.*)", frame).groups()
    return f"{Path(file).name}:{line} {function}"


def innermost(events, moments):
    """By (thread, time), the event that holds it and starts last."""
    found, times = {}, defaultdict(list)
    for thread, time in sorted(moments):
        times[thread].append(time)
    for e in sorted(events, key=lambda e: (e.start, -e.end)):
        own = times[e.thread]
        for time in own[bisect_left(own, e.start) : bisect_left(own, e.end)]:
            found[e.thread, time] = e
    return found


class Trace:
    """`own` is a regular expression for the files that are the user's."""

    def __init__(self, path, own):
        self.events = read(path)
        python = [e for e in self.events if e.category == "python_function"]
        self.frames = [e._replace(name=label(e.name)) for e in python if re.match(own, e.name)]
        self.modules = [
            e._replace(name=re.fullmatch(r"nn.Module: (.*)_\d+", e.name)[1])
            for e in python
            if e.name.startswith("nn.Module: ")
        ]
        self.calls = {
            e.args["correlation"]: e
            for e in self.events
            if e.category in ("cuda_runtime", "cuda_driver", "Runtime")
        }
        self.work = sorted((e for e in self.events if e.category in WORK), key=lambda e: e.start)

    def launches(self):
        """Each kernel that has a call, with that call's thread and start."""
        for kernel in self.work:
            call = self.calls.get(kernel.args["correlation"])
            if call and kernel.category.lower() == "kernel":
                yield kernel, (call.thread, call.start)

    def forward_moments(self, moments):
        """Those in a backward operator, with when its forward one began."""
        numbered = [e for e in self.events if "Sequence number" in e.args]
        main = min(numbered, key=lambda e: e.start).thread
        forward = {
            e.args["Sequence number"]: (main, e.start)
            for e in sorted(numbered, key=lambda e: e.start)
            if e.thread == main and not e.args.get("Fwd thread id")
        }
        backward = [e for e in numbered if e.args.get("Fwd thread id") == 1]
        return {
            moment: forward[e.args["Sequence number"]]
            for moment, e in innermost(backward, moments).items()
            if e.args["Sequence number"] in forward
        }

    def kernel_time(self, stacks):
        launches = list(self.launches())
        owners = innermost(stacks, {moment for _, moment in launches})
        times = Counter()
        for kernel, moment in launches:
            if moment in owners:
                times[owners[moment].name] += kernel.end - kernel.start
        return times

    def idle_time(self, stacks):
        """Until its launch returns, a gap is of where that thread is; then of that launch."""
        edges = sorted({time for e in stacks for time in (e.start, e.end)})
        pieces, reach = [], self.work[0].end
        for work in self.work[1:]:
            call = self.calls.get(work.args["correlation"])
            if call and work.start > reach:
                launched = max(reach, min(call.end, work.start))
                cuts = edges[bisect_right(edges, reach) : bisect_left(edges, launched)]
                pieces += [((call.thread, a), b - a) for a, b in pairwise([reach, *cuts, launched])]
                pieces.append(((call.thread, call.start), work.start - launched))
            reach = max(reach, work.end)
        owners = innermost(stacks, {moment for moment, _ in pieces})
        times = Counter()
        for moment, length in pieces:
            if moment in owners and length:
                times[owners[moment].name] += length
        return times
