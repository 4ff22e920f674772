"""A simulated machine that runs CUDA programs, event by event. It shares nothing with kstats.

Threads and streams are coroutines, which yield a number to sleep or a Flag to wait for it.
"""

import heapq
from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import count

from support.runs import Call, Operation, Range, Run

LEGACY = 7
QUEUE_DEPTH = 1024
PAGE_NS = 500  # to migrate one


@dataclass(frozen=True)
class Work:
    """A kernel, a collective or a copy, with its own latencies, so that a rerun has the same."""

    name: str
    category: str  # or "copy"
    duration: int
    after_launch: int
    after_work: int
    faults: int = 0  # on managed memory, spread over its time
    size: int = 64  # of a copy
    pinned: bool = False  # for a download; an upload always is


@dataclass(frozen=True)
class Change:
    target: str = "nothing"
    factor: float = 1

    def of(self, duration, *names):
        return round(duration * self.factor) if self.target in names else duration


@dataclass
class Wait:
    """What a profiler may record of a call that waits."""

    call: Call
    stream: int | None = None
    event: tuple | None = None  # its recording's call, and the stream


@dataclass
class Flag:
    raised_at: int | None = None
    waiters: list = field(default_factory=list)


class Machine:
    def __init__(self, change):
        self.change, self.now = change, 0
        self.agenda, self.order = [], count()
        self.processes = []
        self.arrivals = defaultdict(lambda: (Flag(), []))

    def start(self, coroutine, delay=0):
        heapq.heappush(self.agenda, (self.now + delay, next(self.order), coroutine))

    def signal(self, flag):
        flag.raised_at = self.now
        for coroutine in flag.waiters:
            self.start(coroutine)

    def run(self):
        while self.agenda:
            self.now, _, coroutine = heapq.heappop(self.agenda)
            for awaited in coroutine:
                if not isinstance(awaited, Flag):
                    self.start(coroutine, awaited)
                    break
                if awaited.raised_at is None:
                    awaited.waiters.append(coroutine)
                    break
        assert all(process.finished for process in self.processes), "deadlock"

    def exchange(self, collective, duration):
        """Begins once every rank has come to it, and goes at the pace of the slowest."""
        all_here, durations = self.arrivals[collective]
        durations.append(duration)
        if len(durations) == len(self.processes):
            self.signal(all_here)
        yield all_here
        yield max(durations)


class Stream:
    def __init__(self, process, number, blocking=False):
        self.process, self.number, self.blocking = process, number, blocking
        self.tail = Flag(0)  # raised when all that it was given is done
        self.launches = deque(maxlen=QUEUE_DEPTH)

    def give(self, task, *also_after):
        before, done = [self.tail, *also_after], Flag()
        streams = self.process.streams
        if self.number == LEGACY:
            before += [other.tail for other in streams.values() if other.blocking]
        elif self.blocking:
            before.append(streams[LEGACY].tail)

        def in_turn():
            yield from before
            yield from task
            self.process.machine.signal(done)

        self.process.machine.start(in_turn())
        self.tail = done
        return done


class Process:
    def __init__(self, machine, rank, streams):
        self.machine, self.rank, self.pid = machine, rank, 100 * (rank + 1)
        self.streams = {number: Stream(self, number, blocks) for number, blocks in streams.items()}
        self.run, self.waits, self.events = Run(), [], {}
        self.correlations, self.collectives = count(1), count()
        self.step_of, self.step = {}, 0
        self.ranges = []  # open on its main thread
        self.finished = False
        self.lock = Flag(0)  # the runtime's, raised once it is free
        self.awaited = {}  # by event: raised once a worker's wait for it is over
        machine.processes.append(self)

    def range_targets(self):
        return [f"range:{name}" for name in self.ranges]

    def migrate(self, direction, start):
        ends = {"source": "Unknown", "destination": "Unknown", "bytes": 4096}
        place = {"pid": self.pid, "device": self.rank, "stream": 0}
        time = {"start": start, "end": start + PAGE_NS}
        self.run.operations.append(
            Operation(kind="copy", direction=f"Unified {direction}", **time, **place, **ends)
        )

    def execute(self, work, stream, call, **details):
        """A task for a stream, which is handed over now."""
        machine, launched, step = self.machine, self.machine.now, self.step
        names = [work.category, f"category:{work.category}", f"kernel:{work.name}"]
        duration = machine.change.of(work.duration, *names, *self.range_targets())
        collective = next(self.collectives) if work.category == "comm" else None
        details = details or {"kind": "kernel", "name": work.name, "grid": 512}

        def task():
            yield max(work.after_work, launched + work.after_launch - machine.now)
            start = machine.now
            if collective is None:
                yield duration
            else:
                yield from machine.exchange(collective, duration)
                yield work.after_work  # so the ranks do not end in the same nanosecond
            place = {"pid": self.pid, "device": self.rank, "stream": stream, "call": call}
            operation = Operation(start=start, end=machine.now, **place, **details)
            self.run.operations.append(operation)
            self.step_of[operation] = step
            for n in range(work.faults if duration > PAGE_NS else 0):
                self.migrate(
                    "Host-to-Device", start + (duration - PAGE_NS) * (n + 1) // work.faults
                )

        return task()


class Thread:
    """Its public methods are a program's instructions. `cost` is a call's own time."""

    def __init__(self, process, tid):
        self.process, self.machine, self.tid = process, process.machine, tid

    def perform(self, instructions):
        for name, *arguments in instructions:
            yield from getattr(self, name)(*arguments)

    def think(self, duration):
        yield self.machine.change.of(duration, "host", *self.process.range_targets())

    def _enter(self, name):
        process = self.process
        where = {"pid": process.pid, "tid": self.tid, "correlation": next(process.correlations)}
        process.run.calls.append(Call(name=name, start=self.machine.now, end=None, **where))
        return process.run.calls[-1]

    def _leave(self, call, cost):
        yield from self.think(cost)
        call.end = self.machine.now

    def _launch(self, name, stream, cost):
        call, launches = self._enter(name), self.process.streams[stream].launches
        if len(launches) == QUEUE_DEPTH:
            yield launches[0]
        yield self.process.lock
        yield from self._leave(call, cost)
        return call

    def launch(self, work, stream, cost, name="cudaLaunchKernel", **details):
        call = yield from self._launch(name, stream, cost)
        own = self.process.streams[stream]
        own.launches.append(own.give(self.process.execute(work, stream, call, **details)))

    def upload(self, work, stream, cost):
        ends = {"direction": "Host-to-Device", "source": "Pinned", "destination": "Device"}
        yield from self.launch(
            work, stream, cost, "cudaMemcpyAsync", kind="copy", bytes=work.size, **ends
        )

    def download(self, work, stream, cost):
        """It blocks."""
        call = self._enter("cudaMemcpy" if stream == LEGACY else "cudaMemcpyAsync")
        ends = {
            "direction": "Device-to-Host",
            "source": "Device",
            "destination": "Pinned" if work.pinned else "Pageable",
        }
        yield from self.think(cost)
        task = self.process.execute(work, stream, call, kind="copy", bytes=work.size, **ends)
        yield self.process.streams[stream].give(task)
        yield from self._leave(call, cost // 2)

    def graph(self, root, branches, stream, cost):
        """A chain of kernels, which then forks. The further branches get streams of their own."""
        call = yield from self._launch("cudaGraphLaunch", stream, cost)
        process, own = self.process, self.process.streams[stream]
        for work in root:
            own.launches.append(own.give(process.execute(work, stream, call)))
        fork, ends = own.tail, []
        for i, branch in enumerate(branches):
            lane = Stream(process, 100 * i + stream) if i else own
            for work in branch:
                lane.give(process.execute(work, lane.number, call), fork)
            ends.append(lane.tail)
        own.give((), *ends)

    def record(self, event, stream, cost):
        call = self._enter("cudaEventRecord")
        yield from self._leave(call, cost)
        self.process.events[event] = self.process.streams[stream].give(()), (call, stream)

    def stream_wait(self, event, stream, cost):
        call, (flag, recording) = self._enter("cudaStreamWaitEvent"), self.process.events[event]
        yield from self._leave(call, cost)
        self.process.streams[stream].give((), flag)
        self.process.waits.append(Wait(call, stream, recording))

    def _block(self, name, flags, cost, **awaited):
        call = self._enter(name)
        yield from flags
        yield from self._leave(call, cost)
        self.process.waits.append(Wait(call, **awaited))

    def event_sync(self, event, cost):
        flag, recording = self.process.events[event]
        yield from self._block("cudaEventSynchronize", [flag], cost, event=recording)

    def stream_sync(self, stream, cost):
        done = self.process.streams[stream].give(())
        yield from self._block("cudaStreamSynchronize", [done], cost, stream=stream)

    def device_sync(self, cost):
        tails = [stream.tail for stream in self.process.streams.values()]
        yield from self._block("cudaDeviceSynchronize", tails, cost)

    # These wait in no call of their thread's. `wake` is how long it then takes to notice.

    def spin(self, stream, wake):
        """On memory that the stream's last kernel writes."""
        yield self.process.streams[stream].give(())
        yield from self.think(wake)

    def callback(self, stream, cost, wake):
        """As Julia does: the stream calls a function that wakes the thread."""
        yield from self._leave(self._enter("cuLaunchHostFunc"), cost)
        yield from self.spin(stream, wake)

    def poll(self, stream, cost, pause):
        done = self.process.streams[stream].give(())
        while True:
            finished = done.raised_at is not None
            yield from self._leave(self._enter("cudaStreamQuery"), cost)
            if finished:
                return
            yield from self.think(pause)
            yield 1

    def watch(self, event, cost):
        """As a server's output thread does: a worker waits for the event."""
        over = self.process.awaited[event] = Flag()

        def worker():
            yield from Thread(self.process, self.tid + 2).event_sync(event, cost)
            self.machine.signal(over)

        self.machine.start(worker())
        yield 0

    def join(self, event, wake):
        """Sleeps until that worker is done, if there is one."""
        yield self.process.awaited.get(event, Flag(0))
        yield from self.think(wake)

    def pin(self, duration):
        """A loader's thread pins memory, and holds the runtime's lock meanwhile."""
        before, free = self.process.lock, Flag()
        self.process.lock = free

        def loader():
            yield before
            call = Thread(self.process, self.tid + 3)._enter("cudaHostAlloc")
            yield self.machine.change.of(duration, "host", "api:cudaHostAlloc")
            call.end = self.machine.now
            self.machine.signal(free)

        self.machine.start(loader())
        yield 1

    def touch(self, pages, pause):
        """The host reads managed memory back."""
        for _ in range(pages):
            yield from self.think(pause)
            self.process.migrate("Device-to-Host", self.machine.now)
            yield PAGE_NS

    def copy_to_peer(self, work, stream, cost):
        ends = {"direction": "Peer-to-Peer", "source": "Device", "destination": "Device"}
        yield from self.launch(work, stream, cost, "cudaMemcpyPeer", kind="copy", bytes=64, **ends)

    def malloc(self, cost):
        yield from self._leave(self._enter("cudaMalloc"), cost)

    def free(self, cost):
        call = self._enter("cudaFree")
        yield from [stream.tail for stream in self.process.streams.values()]
        yield from self._leave(call, cost)

    def range(self, name, instructions):
        process, start = self.process, self.machine.now
        process.step += name.startswith("step")
        process.ranges.append(name)
        yield from self.perform(instructions)
        process.ranges.pop()
        where = {"pid": process.pid, "tid": self.tid}
        process.run.ranges.append(Range(name=name, start=start, end=self.machine.now, **where))

    def hand_off(self, instructions):
        """Another thread performs them while this one sleeps, as autograd's does."""
        yield from Thread(self.process, self.tid + 1).perform(instructions)

    def finish(self):
        self.process.finished = True
        yield 0


def simulate(program, change):
    """Runs each rank's instructions, and returns the processes."""
    machine = Machine(change)
    for rank, instructions in enumerate(program.ranks):
        process = Process(machine, rank, program.streams)
        machine.start(Thread(process, process.pid).perform([*instructions, ("finish",)]), 10**6)
    machine.run()
    return machine.processes
