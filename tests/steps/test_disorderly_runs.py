"""Whatever a program does, its stages tile the run, and tables agree on the time of a choice."""

import random
import sqlite3
from itertools import pairwise

import pytest
from support.host import rows, tuples, value
from support.loops import ADAM, GEMM, US, Program
from support.runs import Run

KERNELS = ["a", "b", "c", GEMM, ADAM, "flash_fwd", "loss_backward"]
MARKERS = [None, "step", "ProfilerStep#1", "step[DECODE bs=2]", "step[EXTEND bs=1]", "warm up"]


def act(p, rng, name):
    if name == "|":
        p.wait()
    elif name in "^_":
        (p.upload if name == "^" else p.download)(20 * US)
    else:
        p.kernel(name, rng.choice([1, 90]) * US, stream=rng.choice([7, 7, 8]))


def disorderly(seed):
    rng, run = random.Random(seed), Run()
    for pid in range(100, 100 + rng.choice([1, 1, 2])):
        p = Program(run, pid=pid, device=2 * pid, seed=seed, noise=0.5)
        for _ in range(rng.randint(1, 3)):
            body, markers = (
                rng.choices([*KERNELS, *"^_|"], k=rng.randint(1, 9)),
                rng.sample(MARKERS, 2),
            )
            with p.range(rng.choice([None, "variant"])):
                for _ in range(rng.choice([1, 3, 5, 12])):
                    with p.range(markers[rng.random() < 0.2]):
                        for name in body * (rng.random() < 0.9):
                            p.device = 2 * pid + (rng.random() < 0.05)
                            act(p, rng, name)
        p.kernel("last", US)
    lost = rng.choice([0, 0, 0.2, 0.9])
    run.calls[:] = [call for call in run.calls if rng.random() >= lost]
    return p


@pytest.mark.parametrize("seed", range(40))
def test_stages_tile_and_times_agree(tmp_path, seed):
    db, path = disorderly(seed).connect(tmp_path)
    stages = rows(db, "SELECT * FROM run_stages(?)", path)
    assert all(a["start_ns"] <= a["end_ns"] == b["start_ns"] for a, b in pairwise(stages))
    assert stages[-1]["end_ns"] >= value(db, "SELECT max(end_ns) FROM kernel_launches(?)", path)
    assert value(db, "SELECT count(*) FROM profile_summary(?)", path)
    choices = ["steps = 'all'"]
    try:
        kinds = tuples(db, "SELECT DISTINCT kind FROM gpu_steps(?) WHERE state = 'steady'", path)
        choices += [f"steps = '{kind or 'steady'}'" for (kind,) in kinds]
    except sqlite3.OperationalError as error:
        if "no steps were found" not in str(error):
            raise
    choices += [f"steps = 'all' AND stage = {s['stage']}" for s in stages if s["top_label"]]
    for choice in choices:
        sql = f"SELECT sum(span_ns), sum(idle_ns) FROM gpu_usage(?) WHERE {choice}"
        [(span, idle)] = tuples(db, sql, path)
        for table, column, whole in [
            ("time_by('range,cause', ?)", "total_ns", span),
            ("time_by('step_kind', ?)", "total_ns", span),
            ("gpu_gaps(?)", "duration_ns", idle),
        ]:
            assert (
                value(db, f"SELECT sum({column}) FROM {table} WHERE {choice}", path) or 0
            ) == whole
