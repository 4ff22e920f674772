"""Simulates a job of data, tensor and pipeline parallel ranks, and writes its recordings.

Each rank has one stream. A collective ends on all its ranks at once, its transfer after the last
has arrived, so the simulator knows every wait. Times are nanoseconds.
"""

import json
import random
from collections import defaultdict
from dataclasses import dataclass, field

from support import chrome
from support.profiles import Profile

US, MS = 1000, 1_000_000
EPOCH = 1_750_000_000 * 10**9
GPUS_OF_NODE = 8
# PyTorch's word in a kernel's arguments and in its range, and NCCL's for its kernel.
WORDS = {
    "AllReduce": ("allreduce", "all_reduce", "AllReduce_Sum_f32_RING_LL"),
    "AllGather": ("_allgather_base", "_all_gather_base", "AllGather_RING_LL"),
    "ReduceScatter": ("_reduce_scatter_base", "_reduce_scatter_base", "ReduceScatter_Sum_f32"),
    "Broadcast": ("broadcast", "broadcast", "Broadcast_RING_LL"),
    "Send": ("send", "send", "SendRecv"),
    "Recv": ("recv", "recv", "SendRecv"),
}


@dataclass(eq=False)
class Work:
    rank: int
    step: int
    name: str
    launch: int
    start: int
    end: int
    group: tuple = ()
    size: int = 0  # of the whole array
    peer: int | None = None
    meeting: list = field(default_factory=list)
    has_arguments: bool = True


class Job:
    """`slow` maps a rank to its compute's factor; `stalls`, (rank, step) to its host's delay."""

    def __init__(
        self,
        data=1,
        tensor=1,
        stages=1,
        *,
        steps=8,
        slow=(),
        stalls=(),
        noise=0.03,
        seed=0,
        more=(),
    ):
        self.count, self.tensor, self.stages = data * tensor * stages, tensor, stages
        self.slow, self.noise, self.chance = dict(slow), noise, random.Random(seed)
        self.host = [MS + self.chance.randrange(50 * US) * bool(noise) for _ in range(self.count)]
        self.free = list(self.host)
        self.work, self.steps = [[] for _ in self.host], [[] for _ in self.host]
        self.skews = [0] * self.count
        for self.step in range(steps):
            starts = list(self.host)
            for rank in range(self.count):
                self.host[rank] += dict(stalls).get((rank, self.step), 0)
            self.run_step(more)
            for rank, start in enumerate(starts):
                waits_from, self.host[rank] = self.host[rank], self.free[rank] + 5 * US
                self.steps[rank].append((self.step, start, waits_from, self.host[rank]))

    def groups(self, *same):
        """The ranks that agree in some of "data", "stage" and "tensor"."""
        found = defaultdict(list)
        for rank in range(self.count):
            rest, tensor = divmod(rank, self.tensor)
            place = {"tensor": tensor, "stage": rest % self.stages, "data": rest // self.stages}
            found[tuple(place[name] for name in same)].append(rank)
        return [tuple(group) for group in found.values()]

    def run_step(self, more):
        replicas = [group for group in self.groups("stage", "tensor") if len(group) > 1]
        for group in replicas if "broadcast" in more else ():
            self.broadcast(group)
        for group in replicas if "sharded" in more else ():
            self.meet("AllGather", group, 8_000_000, 400 * US)
        batches = 1 if self.stages == 1 else 2 * self.stages
        for order in (range(self.stages), range(self.stages)[::-1]):
            for _ in range(batches):
                self.run_pass(order)
        for group in replicas:
            self.meet(
                "ReduceScatter" if "sharded" in more else "AllReduce", group, 4 * MS, 200 * US
            )
        for rank in range(self.count):
            self.compute(rank, "fused_adam_kernel", 100 * US)

    def run_pass(self, order):
        for place, stage in enumerate(order):
            for chain in self.groups("data", "tensor"):
                if place:
                    self.send(chain, chain[order[place - 1]], chain[stage])
                self.compute(chain[stage], "sm90_gemm", MS)
            for group in self.groups("data", "stage")[stage :: self.stages]:
                if len(group) > 1:
                    self.meet("AllReduce", group, 1_000_000, 50 * US)

    def launch(self, rank, name, **more):
        self.host[rank] += 10 * US
        start = max(self.host[rank], self.free[rank] + US)
        self.work[rank].append(
            Work(rank, self.step, name, self.host[rank] - 8 * US, start, 0, **more)
        )
        return self.work[rank][-1]

    def finish(self, work, end):
        work.end = self.free[work.rank] = end

    def compute(self, rank, name, time):
        work = self.launch(rank, name)
        time *= self.slow.get(rank, 1) * self.chance.lognormvariate(0, self.noise)
        self.finish(work, work.start + round(time))

    def end_together(self, meeting, transfer):
        end = max(work.start for work in meeting) + transfer
        for work in meeting:
            work.meeting = meeting
            self.finish(work, end)

    def meet(self, name, group, size, transfer):
        self.end_together([self.launch(r, name, group=group, size=size) for r in group], transfer)

    def send(self, chain, source, target):
        ends = [(source, "Send", target), (target, "Recv", source)]
        pair = [self.launch(r, name, group=chain, size=400_000, peer=p) for r, name, p in ends]
        self.end_together(pair, 20 * US)

    def broadcast(self, group):
        """The root waits for nobody, and the others only for it."""
        meeting = [self.launch(rank, "Broadcast", group=group, size=424) for rank in group]
        for work in meeting:
            work.meeting = meeting
            self.finish(work, max(work.start, meeting[0].start) + 8 * US)

    def keep(self, rank, steps):
        """Cuts a rank's recording."""
        self.work[rank] = [work for work in self.work[rank] if work.step in steps]
        self.steps[rank] = [step for step in self.steps[rank] if step[0] in steps]

    def collectives(self, rank):
        return [work for work in self.work[rank] if work.meeting]

    def waits(self):
        """By rank, as far as what is recorded shows them."""
        recorded = {work for own in self.work for work in own}
        found = [0] * self.count
        for work in recorded:
            lengths = [other.end - other.start for other in work.meeting if other in recorded]
            found[work.rank] += work.end - work.start - min(lengths) if lengths else 0
        return found

    def events(self, rank, steps=None, detail="arguments", pid=None, device=None):
        """A rank's part of PyTorch's trace. `detail` is "arguments", "ranges" or "names"."""
        pid = pid or 500 + rank
        base = {"base": EPOCH // 1000 + self.skews[rank]}
        host = base | {"pid": pid, "tid": pid}
        gpu = base | {"device": rank % GPUS_OF_NODE if device is None else device}
        for number, start, waits_from, end in self.steps[rank]:
            if steps is None or number in steps:
                name = f"ProfilerStep#{number}"
                yield chrome.event("user_annotation", name, start, end - start, **host)
                yield chrome.call(
                    "cudaDeviceSynchronize", waits_from, end - waits_from - US, **host
                )
        for number, work in enumerate(self.work[rank], 2):
            if steps is not None and work.step not in steps:
                continue
            name, arguments = work.name, {}
            if work.meeting:
                name = f"ncclDevKernel_{WORDS[work.name][2]}(ncclDevComm*)"
                if detail == "arguments" and work.has_arguments:
                    arguments = self.arguments(work)
                if detail != "names":
                    title = self.title(work)
                    yield chrome.event("user_annotation", title, work.launch - US, 7 * US, **host)
            yield chrome.call("cudaLaunchKernel", work.launch, 5 * US, number, **host)
            yield chrome.kernel(name, work.start, work.end - work.start, number, **gpu, **arguments)

    @staticmethod
    def title(work):
        if work.peer is None:
            return f"nccl:{WORDS[work.name][1]}"
        own, peer = work.group.index(work.rank), work.group.index(work.peer)
        return f"nccl:send {own}->{peer}" if work.name == "Send" else f"nccl:recv {own}<-{peer}"

    @staticmethod
    def arguments(work):
        whole, share = work.size // 4, work.size // 4 // len(work.group)
        found = {"Collective name": WORDS[work.name][0], "dtype": "Float"}
        found["In msg nelems"] = share if work.name == "AllGather" else whole
        found["Out msg nelems"] = share if work.name == "ReduceScatter" else whole
        found |= {"Group size": len(work.group), "Process Group Name": "1"}
        found["Process Group Ranks"] = str([*work.group[:16], work.group[-1]])
        if work.peer is not None:
            found["Dst Rank" if work.name == "Send" else "Src Rank"] = work.peer
        return found

    def save_trace(self, rank, path, steps=None, **options):
        info = {"rank": rank, "world_size": self.count}
        events = list(self.events(rank, steps, **options))
        return chrome.save(path, chrome.trace(events, distributedInfo=info))

    def export(self, rank, path, detail="arguments", clock=True):
        """Nsight Systems' export, whose times count from a start of its own."""
        profile, pid = Profile(path), 500 + rank
        origin = min(step[1] for step in self.steps[rank]) - 100 * US - 37 * rank
        if clock:
            utc = EPOCH + origin + self.skews[rank]
            profile.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=utc)
        for number, start, waits_from, end in self.steps[rank]:
            profile.range(f"step {number}", start - origin, end - origin, pid=pid)
            profile.call("cudaDeviceSynchronize", waits_from - origin, end - US - origin, pid=pid)
        for number, work in enumerate(self.work[rank], 2):
            name, launch = work.name, work.launch - origin
            if work.meeting:
                name = f"ncclDevKernel_{WORDS[work.name][2]}(ncclDevComm*)"
            if work.meeting and detail == "arguments" and work.has_arguments:
                shared = len(work.group) if work.name in ("AllGather", "ReduceScatter") else 1
                payload = {"NCCL communicator ID": hash(work.group) % 2**63 + 2**63}
                payload["Message size [bytes]"] = work.size // shared
                text = {
                    "textId": profile.string(f"nccl{work.name}"),
                    "jsonText": json.dumps(payload),
                }
                profile.range(None, launch - US, launch + 6 * US, pid=pid, **text)
            place = {"pid": pid, "correlation": number}
            profile.call("cuLaunchKernelEx", launch, launch + 5 * US, **place)
            times = work.start - origin, work.end - origin
            profile.kernel(name, *times, device=rank % GPUS_OF_NODE, **place)
        return profile

    def save(self, folder, form="trace", **options):
        """A file for each rank, of "trace" or "export". Returns their pattern."""
        for rank in range(self.count):
            if form == "trace":
                self.save_trace(rank, folder / f"rank{rank}.json", **options)
            else:
                self.export(rank, folder / f"rank{rank}.sqlite", **options).save()
        return str(folder / "rank*")
