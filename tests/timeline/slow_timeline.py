"""The timeline's tables, computed the obvious way: time is a set of nanoseconds, joins are loops.

Each table is a list of dicts, in no promised order unless it is a series.
"""

import math
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from itertools import groupby, pairwise

import numpy
from random_timeline import CALL_KINDS

CAUSES = ["sync", "copy", "alloc", "launch", "api", "os", "host", "queued", "unknown"]


def ticks(records):
    return {tick for record in records for tick in range(record.start, record.end)}


def lengths(records):
    return [record.end - record.start for record in records]


def total(values):
    return sum(values) if values else None


def percentile(values, p):
    return float(numpy.percentile(values, p)) if values else None


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups.items()


def holds(outer, start, end):
    return outer.start <= start and end <= outer.end


def cause_of(call):
    return CALL_KINDS.get(call.name.replace("hip", "cuda"), "os") if call else "host"


def title(r):
    return r.name, r.domain


class SlowTimeline:
    def __init__(self, timeline, **arguments):
        self.timeline, self.arguments = timeline, arguments
        self.start, self.end = arguments.get("from_time", 0), arguments.get("to_time", math.inf)
        self.scope = arguments.get("nvtx_scope", "auto")
        self.operations = [
            o for o in timeline.operations if o.kind != "graph" or arguments.get("graphs", 1)
        ]
        self.threads = defaultdict(
            list, grouped(timeline.ranges, lambda r: self.owner(r.pid, r.tid))
        )
        self.main = {pid: self.main_thread(pid) for pid in {r.pid for r in timeline.records()}}
        threads = {(r.pid, r.tid) for r in timeline.calls + timeline.ranges}
        self.takes_over = {thread: self.is_left_alone(*thread) for thread in threads}
        self.holders = {id(c): self.ranges_at(c.pid, c.tid, c.start, c.end) for c in timeline.calls}
        self.holders[id(None)] = []

    def owner(self, pid, tid):
        return pid if self.scope == "process" else (pid, tid)

    def main_thread(self, pid):
        calls = [c for c in self.timeline.calls if c.pid == pid]
        if any(record.tid == pid for record in calls + self.timeline.ranges):
            return pid
        return next((c.tid for c in calls if "Launch" in c.name), None)

    def ranges_at(self, pid, tid, start, end):
        """The outermost first."""
        own, main = (
            [r for r in self.threads[self.owner(pid, thread)] if holds(r, start, end)]
            for thread in (tid, self.main[pid])
        )
        if self.scope != "auto" or tid == self.main[pid]:
            return own
        return main + own if not own or self.takes_over[pid, tid] else own

    def is_left_alone(self, pid, tid):
        """Whether the main thread breaks in before under half of its calls."""
        threads = (tid, self.main[pid])
        order = [c.tid for c in self.timeline.calls if c.pid == pid and c.tid in threads]
        places = [place for place, thread in enumerate(order) if thread == tid]
        return 2 * sum(b - a > 1 for a, b in pairwise(places)) < len(places)

    def innermost(self, call):
        return next((r.name for r in reversed(self.holders[id(call)])), None)

    def in_place(self, record, parts=("pid", "device", "stream")):
        return all(self.arguments.get(part) in (None, getattr(record, part)) for part in parts)

    def in_window(self, record):
        return self.start <= record.start < self.end

    def in_ranges(self, holders, innermost):
        pattern = self.arguments.get("in_range")
        if pattern and not any(fnmatchcase(r.name, pattern) for r in holders):
            return False
        return self.arguments.get("nvtx", innermost) == innermost

    def call_in_ranges(self, call):
        return self.in_ranges(self.holders[id(call)], self.innermost(call))

    def selected(self):
        seen = Counter()
        for o in self.operations:
            series = o.is_copy, o.name, o.pid, o.device
            seen[series] += 1
            warm = o.is_copy or seen[series] > self.arguments.get("warmup", 0)
            if warm and self.in_place(o) and self.in_window(o) and self.call_in_ranges(o.call):
                yield o

    def kernel_launches(self):
        firsts = {id(o.call): o for o in reversed(self.operations)}
        return [self.launch(o, firsts[id(o.call)] is o) for o in self.selected() if not o.is_copy]

    def launch(self, o, first_of_call):
        call = o.call
        return {
            "name": o.name,
            "start_ns": o.start,
            "duration_ns": o.end - o.start,
            **{"pid": o.pid, "device": o.device, "stream": o.stream},
            "grid": f"{o.grid}x1x1" if o.grid else None,
            "api": call and call.name,
            "api_ns": call.end - call.start if call and first_of_call else None,
            "queue_ns": o.start - call.end if call and o.start >= call.end else None,
            "nvtx": self.innermost(call),
            "nvtx_path": " > ".join(r.name for r in self.holders[id(call)]) or None,
        }

    def launch_groups(self, parts):
        columns = ["name", *parts]
        for key, group in grouped(self.kernel_launches(), lambda x: tuple(x[c] for c in columns)):
            yield dict(zip(columns, key, strict=True), calls=len(group)), group

    def kernel_stats(self, *parts):
        return [
            row | {"total_ns": sum(launch["duration_ns"] for launch in group)}
            for row, group in self.launch_groups(parts)
        ]

    def launch_stats(self, *parts):
        found = []
        for row, group in self.launch_groups(parts):
            for kind in ("api", "queue"):
                times = [x[f"{kind}_ns"] for x in group if x[f"{kind}_ns"] is not None]
                row[f"{kind}_count"], row[f"{kind}_total_ns"] = len(times), total(times)
                row |= {f"{kind}_p{p}_ns": percentile(times, p) for p in (50, 99)}
            found.append(row | {"kernel_ns": sum(launch["duration_ns"] for launch in group)})
        return found

    def api_stats(self):
        """Split by pid and nvtx."""
        calls = [c for c in self.timeline.calls if self.in_place(c, ["pid"]) and self.in_window(c)]
        found = []
        chosen = filter(self.call_in_ranges, calls)
        for (pid, nvtx), part in grouped(chosen, lambda c: (c.pid, self.innermost(c))):
            for name, group in grouped(part, lambda call: call.name):
                times, whole = lengths(group), sum(lengths(part))
                row = {"name": name, "pid": pid, "nvtx": nvtx, "calls": len(times)}
                row |= {"total_ns": sum(times), "p90_ns": percentile(times, 90)}
                found.append(row | {"share_pct": 100 * sum(times) / whole if whole else None})
        return found

    def memcpy_stats(self):
        """Split by device."""

        def subject(o):
            return o.direction or "Memset", o.source, o.destination, o.device

        found = []
        for key, group in grouped((o for o in self.selected() if o.is_copy), subject):
            columns = ("operation", "source_kind", "destination_kind", "device")
            size, times = total([o.bytes for o in group if o.bytes is not None]), lengths(group)
            row = dict(zip(columns, key, strict=True), calls=len(group), bytes=size)
            row |= {"total_ns": sum(times), "max_ns": max(times)}
            found.append(row | {"gb_per_s": size / sum(times) if size and sum(times) else None})
        return found

    def devices(self):
        return sorted(grouped(filter(self.in_place, self.operations), lambda o: o.device))

    def inside(self, some_ticks):
        return {tick for tick in some_ticks if self.start <= tick < self.end}

    def gaps(self):
        """Each with its device, its selected ticks, and the owner of every tick of it."""
        for device, operations in self.devices():
            for number, after in enumerate(operations[1:], 1):
                before = max(operations[:number], key=lambda o: o.end)
                gap = self.inside(range(before.end, after.start))
                if len(gap) < max(1, self.arguments.get("min_gap", 0)):
                    continue
                if self.call_in_ranges(after.call):
                    whole = range(before.end, after.start)
                    yield device, gap, after, {t: self.owner_of(t, after.call) for t in whole}

    def owner_of(self, tick, launch):
        """The cause, the call and the range of one idle nanosecond."""
        if not launch:
            return "unknown", None, None
        if tick >= launch.end:
            return "queued", None, self.innermost(launch)
        calls = self.timeline.calls + self.timeline.os_calls
        call = next((c for c in calls if c.tid == launch.tid and c.start <= tick < c.end), None)
        around = self.ranges_at(launch.pid, launch.tid, tick, tick + 1)
        return cause_of(call), call, around[-1].name if around else None

    def gpu_gaps(self):
        found = []
        for device, gap, after, owners in self.gaps():
            causes, _, ranges = zip(*owners.values(), strict=True)
            cause = max(CAUSES, key=causes.count)
            of_cause = (call if kind == cause else None for kind, call, _ in owners.values())
            stretches = [list(stretch) for _, stretch in groupby(of_cause, id)]
            longest = max(stretches, key=lambda stretch: len(stretch) if stretch[0] else 0)[0]
            row = {"device": device, "start_ns": min(gap), "end_ns": max(gap) + 1}
            row |= {"duration_ns": len(gap), "nvtx": self.innermost(after.call), "cause": cause}
            row["host_nvtx"] = Counter(ranges).most_common(1)[0][0]
            found.append(row | {"host_call": longest and longest.name})
        return found

    def gpu_idle(self):
        found = []
        for device, gaps in grouped(self.gaps(), lambda gap: gap[0]):
            parts = [Counter(owners[tick][0] for tick in gap) for _, gap, _, owners in gaps]
            for cause in {cause for part in parts for cause in part}:
                times = [part[cause] for part in parts if cause in part]
                row = {"device": device, "cause": cause, "gaps": len(times), "total_ns": sum(times)}
                row["share_pct"] = 100 * sum(times) / sum(part.total() for part in parts)
                found.append(row | {"p50_ns": percentile(times, 50), "max_ns": max(times)})
        return found

    def gpu_usage(self):
        """Of the devices with a span."""
        found, gaps = [], self.gpu_gaps()
        for device, operations in self.devices():
            chosen = [o for o in operations if self.call_in_ranges(o.call)]
            kernels = [o for o in chosen if not o.is_copy]
            copy = self.inside(ticks(o for o in chosen if o.is_copy))
            comm = self.inside(ticks(o for o in kernels if o.name.startswith("nccl")))
            compute = self.inside(ticks(o for o in kernels if not o.name.startswith("nccl")))
            busy = len(compute | comm | copy)
            span = len(self.inside(range(operations[0].start, max(o.end for o in operations))))
            if {"in_range", "nvtx"} & set(self.arguments):
                span = busy + sum(gap["duration_ns"] for gap in gaps if gap["device"] == device)
            row = {"device": device, "span_ns": span, "busy_ns": busy, "idle_ns": span - busy}
            row |= {"compute_ns": len(compute), "comm_ns": len(comm), "copy_ns": len(copy)}
            row["exposed_comm_ns"] = len(comm - compute)
            row["exposed_copy_ns"] = len(copy - compute - comm)
            found += [row] * (span > 0)
        return found

    def range_selected(self, r):
        holders = [x for x in self.threads[self.owner(r.pid, r.tid)] if holds(x, r.start, r.end)]
        if self.scope == "auto" and self.takes_over[r.pid, r.tid]:
            holders += self.ranges_at(r.pid, r.tid, r.start, r.end)
        return self.in_place(r, ["pid"]) and self.in_window(r) and self.in_ranges(holders, r.name)

    def nvtx_stats(self):
        innermost = {
            (r.tid, tick): r for r in self.timeline.ranges for tick in range(r.start, r.end)
        }
        self_time = Counter(map(id, innermost.values()))
        launched = defaultdict(list)
        for o in self.selected():
            for r in self.holders[id(o.call)]:
                launched[id(r)].append(o)
        found = []
        for (name, domain), ranges in grouped(self.timeline.ranges, title):
            chosen = list(filter(self.range_selected, ranges))
            work = {id(o): o for r in ranges for o in launched[id(r)]}.values()
            kernels, times = [o for o in work if not o.is_copy], lengths(chosen)
            row = {"name": name, "domain": domain, "instances": len(chosen), "cpu_ns": total(times)}
            row["cpu_self_ns"] = total([self_time[id(r)] for r in chosen])
            row |= {"cpu_p50_ns": percentile(times, 50), "cpu_p99_ns": percentile(times, 99)}
            row |= {"kernels": len(kernels), "kernel_ns": sum(lengths(kernels))}
            row["gpu_busy_ns"] = sum(len(ticks(g)) for _, g in grouped(work, lambda o: o.device))
            row["gpu_span_ns"] = sum(
                max(o.end for o in group) - min(o.start for o in group)
                for r in self.outermost(ranges)
                for _, group in grouped(launched[id(r)], lambda o: o.device)
            )
            found += [row] * bool(chosen or work)
        return found

    def outermost(self, ranges):
        for _, own in grouped(ranges, lambda r: self.owner(r.pid, r.tid)):
            for number, r in enumerate(own):
                if not any(holds(outer, r.start, r.end) for outer in own[:number]):
                    yield r
