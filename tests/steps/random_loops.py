"""Random programs of many shapes, whose true steps, kinds and stages are known.

Run as a script, it measures how often they are read rightly: random_loops.py [FIRST_SEED [COUNT]].
"""

import random
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.host import rows, value
from support.loops import ADAM, MS, US, Program


@dataclass
class Truth:
    program: Program
    steps: int
    kinds: dict = field(default_factory=dict)
    loops: int = 1  # stages
    warms_up: bool = True  # whether a step may be called warm-up


def random_step(rng):
    """Kernel names. Around its layers there is always something that they lack."""
    common = [f"kernel_{i}" for i in range(rng.choice([4, 8, 20]))]

    def some(least, most):
        return rng.choices(common, k=rng.randint(least, most))

    layers = rng.choice([1, 2, 3, 4, 6, 12, 32])
    names = ["embed", *some(0, 4), *some(2, 12) * layers, *some(0, 5), "loss"]
    if rng.random() < 0.6:
        names += some(2, 16) * layers
        names += some(1, 3) * rng.choice([1, layers, 3 * layers])
    return names


def random_loop(seed):
    rng = random.Random(seed)
    p = Program(seed=seed)
    names = random_step(rng)
    time = {name: rng.choice([3, 10, 30, 100, 300]) * US for name in sorted(set(names))}
    for _ in range(rng.choice([0, 3, 40])):
        p.kernel(rng.choice(["fill", "normal", "cast"]), 20 * US)
    p.wait()
    p.work(50 * MS)
    waits, uploads = rng.random() < 0.7, rng.random() < 0.5
    varies, log_every = len(names) >= 30 and rng.random() < 0.3, rng.choice([0, 0, 5, 10])
    for n in range(rng.choice([3, 4, 5, 8, 12, 20, 45])):
        own = list(names)
        for _ in range(varies * rng.randrange(3)):
            own.insert(rng.randrange(1, len(own)), rng.choice(names[1:]))
        with p.step():
            if uploads:
                p.upload(20 * US)
            for name in own:
                p.kernel(name, time[name])
            if waits and log_every and n % log_every == log_every - 1:
                p.kernel("mean_for_the_log", 5 * US)
            if waits:
                p.wait()
        p.work(30 * US)
    p.wait()
    return p


def model(seed):
    program = random_loop(seed)
    return Truth(program, len(program.steps))


def begin(seed):
    """A program that has set itself up."""
    rng, p = random.Random(seed), Program(seed=seed)
    for _ in range(rng.choice([0, 1, 2, 12])):
        p.kernel(rng.choice(["fill", "normal", "cast"]), 5 * US)
    p.wait()
    p.work(rng.choice([1, 50]) * MS)
    return rng, p


def sweep(seed):
    """Variants that are timed one after another, perhaps with a kernel in common."""
    rng, p = begin(seed)
    variants, each = rng.randint(2, 8), rng.choice([5, 10, 30])
    shared, size = rng.choice([[], ["flush_cache"]]), rng.randint(1, 3)
    waits, checks, warms = (rng.random() < 0.5 for _ in range(3))
    names = [[*shared, *(f"variant_{v}_{k}" for k in range(size))] for v in range(variants)]
    for name in [name for own in names for name in own] * warms:
        p.kernel(name, 100 * US)
    p.wait()
    for own in names:
        time = rng.randint(200, 600) * US
        p.work(MS)
        for _ in range(each):
            for name in own:
                p.kernel(name, 20 * US if name in shared else time)
            if waits:
                p.wait()
            p.work(10 * US)
        if checks:
            p.kernel("compare", 10 * US)
            p.download(10 * US)
        p.wait()
    return Truth(p, each, loops=variants)


def server(seed):
    """Requests of a prefill and some tokens, with no ranges."""
    rng, p = begin(seed)
    layers, graphed, even = rng.choice([8, 12, 24]), rng.random() < 0.5, rng.random() < 0.3
    kinds, tokens = Counter(), rng.randint(5, 20)
    sampling = ["argmax", "gather_token", "update_state", "check_stop"][: rng.randint(2, 4)]

    def layer(product, attention):
        return ["rms_norm", product, "rotary", attention, product, "rms_norm", product, "silu"]

    for _ in range(rng.choice([1, 2, 4, 6])):
        for kind in ["prefill"] + ["decode"] * (tokens if even else rng.randint(5, 20)):
            kinds[kind] += 1
            p.upload(5 * US)
            p.kernel("embedding", 5 * US)
            if kind == "prefill":
                time = rng.randint(100, 400) * US
                for name in layer("sm90_gemm_big", "flash_fwd_kernel") * layers:
                    p.kernel(name, time if "gemm" in name or "flash" in name else 20 * US)
            elif graphed:
                p.replay(layer("gemv_kernel", "paged_attention") * layers)
            else:
                for name in layer("gemv_kernel", "paged_attention") * layers:
                    p.kernel(name, 20 * US)
            for name in sampling:
                p.kernel(name, 5 * US)
            p.download(3 * US)
            p.wait()
            p.work(50 * US)
    return Truth(p, kinds.total(), kinds)


def training_and_evaluation(seed):
    rng, p = begin(seed)
    layers, each, batches = rng.choice([2, 4, 12]), rng.choice([5, 10, 20]), rng.choice([2, 4, 8])
    extra = [f"kernel_{rng.randrange(6)}" for _ in range(rng.randint(1, 5))]
    kinds, waits = Counter(), rng.random() < 0.7
    # An evaluation at the very end could as well be a stage.
    for kind in (["train"] * each + ["eval"] * batches) * rng.choice([1, 2, 4]) + ["train"] * each:
        kinds[kind] += 1
        p.upload(20 * US)
        names = ["embedding", *["sgemm_nn", *extra] * layers, "loss"]
        if kind == "train":
            names += ["loss_backward", *["sgemm_nt", "sgemm_tn", *extra] * layers, ADAM]
        for name in names:
            p.kernel(name, 200 * US if "gemm" in name else 20 * US)
        if waits or kind == "eval":
            p.wait()
        p.work(50 * US)
    return Truth(p, kinds.total(), kinds)


def chunks(seed):
    """Each step does its work in pieces: on several streams, in several sizes, or before a wait."""
    rng, p = begin(seed)
    way = rng.choice(["streams", "sizes", "wait"])
    pieces, count = rng.randint(2, 4 if way == "wait" else 8), rng.choice([4, 10, 40])
    names = [f"stage_{k}" for k in range(rng.randint(1, 3))]
    waits, copies = way == "wait" or rng.random() < 0.5, way == "streams" and rng.random() < 0.7
    for _ in range(count):
        for piece in range(pieces):
            stream, grid = 7 + piece * (way == "streams"), 1024 >> piece * (way == "sizes")
            if copies:
                p.upload(50 * US, stream=stream)
            for name in names:
                p.kernel(name, 100 * US, stream=stream, grid=grid)
        if waits:
            p.wait()
        p.work(10 * US)
    p.wait()
    return Truth(p, count)


def shrinking(seed):
    """A factorisation, or the reverse."""
    rng, p = begin(seed)
    count, power, grows = rng.choice([30, 100, 300]), rng.choice([1, 2, 3]), rng.random() < 0.2
    names, waits = ["pivot", "panel", "update"][-rng.randint(1, 3) :], rng.random() < 0.5
    for n in range(count):
        left = (n + 1 if grows else count - n) / count
        for name in names:
            time = 2 * MS * left**power if name == "update" else 10 * US
            p.kernel(name, int(time) + 5 * US, grid=1 + int(left * count) // 4)
            if waits:
                p.wait()
    return Truth(p, count, warms_up=False)


def solver(seed):
    """Time steps, each of as many iterations as it takes."""
    rng, p = begin(seed)
    count, least = rng.choice([6, 12, 30]), rng.choice([3, 8, 20])
    inner = rng.choices(["spmv", "dot", "axpy", "precondition"], k=rng.randint(2, 6))
    before, after = rng.randint(2, 5), rng.randint(1, 3)
    for _ in range(count):
        for k in range(before):
            p.kernel(f"assemble_{k}", 200 * US)
        for _ in range(rng.randint(least, 2 * least)):
            for name in inner:
                p.kernel(name, 50 * US)
            p.download(2 * US)
            p.wait()
        for k in range(after):
            p.kernel(f"correct_{k}", 200 * US)
        p.work(50 * US)
    return Truth(p, count)


def no_loop(seed):
    """One pass of many kernels, of which a few come again."""
    rng, p = begin(seed)
    for k in range(rng.choice([1, 3, 10, 40])):
        for _ in range(rng.choice([1, 1, 1, 2])):
            p.kernel(f"part_{k}", rng.randint(1, 20) * MS)
        if rng.random() < 0.3:
            p.kernel(rng.choice(["fill", "cast"]), 20 * US)
        p.wait()
    return Truth(p, 0, loops=0)


SHAPES = [model, sweep, server, training_and_evaluation, chunks, shrinking, solver, no_loop]


def faults(truth, folder):
    """What kstats reads wrongly."""
    db, path = truth.program.connect(folder)
    with closing(db):
        try:
            steps = rows(db, "SELECT * FROM gpu_steps(?)", path)
        except sqlite3.OperationalError:
            steps = []
        try:
            loops = value(db, "SELECT count(*) FROM run_stages(?) WHERE kind = 'loop'", path)
        except sqlite3.OperationalError:
            loops = min(len(steps), 1)
    kinds = Counter(step["kind"] for step in steps if step.get("kind"))
    warmup = sum(step["state"] == "warmup" for step in steps)
    found = {
        "steps": (len(steps), truth.steps),
        "kinds": (dict(kinds), dict(truth.kinds)),
        "loops": (loops, truth.loops),
        "warmup": (0 if truth.warms_up else warmup, 0),
    }
    return {what: pair for what, pair in found.items() if pair[0] != pair[1]}


if __name__ == "__main__":
    first, count = [*map(int, sys.argv[1:]), 5000, 200][0], [*map(int, sys.argv[2:]), 200][0]
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as scratch:
            wrong = {s: faults(shape(s), Path(scratch)) for s in range(first, first + count)}
        counted = sum("steps" not in own for own in wrong.values())
        whole = sum(not own for own in wrong.values())
        print(f"{shape.__name__}: of {count}, {counted} have the right steps, {whole} all right")
        print(*[f"  {seed} {own}\n" for seed, own in wrong.items() if own][:4], sep="", end="")
