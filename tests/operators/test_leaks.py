"""memory_leak on simulated runs: it finds planted leaks, and is quiet about healthy growth."""

import random
import sys

import pytest
from support import programs
from support.host import rows, tuples
from torch_events import Trace

MB = 10**6
LEAKS = "SELECT * FROM profile_findings(?) WHERE kind = 'memory_leak'"


class Program(Trace):
    """Each step allocates activations and frees them. Freed addresses are used again."""

    def __init__(self):
        super().__init__()
        self.in_use, self.sizes, self.spare = 1000 * MB, {}, []
        self.kept, self.chance = [], random.Random(1)

    def allocate(self, size, op="aten::add"):
        address = self.spare.pop() if self.spare else len(self.sizes) + 1
        self.sizes[address] = size
        self.in_use += size
        self.inside("cpu_op", op, lambda: self.memory(size, self.in_use, address))
        return address

    def keep(self, size, op="aten::clone"):
        self.kept.append(self.allocate(size, op))

    def release(self, count=None):
        """The oldest of what was kept."""
        for address in self.kept[:count]:
            self.kept.remove(address)
            self.free(address)

    def free(self, address):
        self.in_use -= self.sizes[address]
        self.memory(-self.sizes[address], self.in_use, address)
        self.spare.append(address)

    def run(self, steps, behaviour):
        def step(n):
            activations = self.allocate(self.chance.randrange(100 * MB, 900 * MB))
            self.range("evaluate", lambda: behaviour(self, n))
            self.op("aten::mm", 100_000)
            self.free(activations)

        for n in range(steps):
            self.range(f"ProfilerStep#{n}", lambda n=n: step(n))
        return self


def longer_cache(program, n):
    program.keep(10 * MB * (n + 1), "aten::cat")
    program.release(n and 1)


def batch_of_any_size(program, n):
    program.keep(program.chance.randrange(MB, 500 * MB))
    program.release(n and 1)


def window_of_five(program, n):
    program.keep(50 * MB)
    program.release(n >= 5 and 1)


def accumulating_for_four(program, n):
    program.keep(50 * MB)
    program.release(4 * (n % 4 == 3))


HEALTHY = {
    "level": lambda program, n: None,
    "the optimizer's state": lambda program, n: n < 2 and program.keep(2000 * MB),
    "one workspace, later": lambda program, n: n == 4 and program.keep(2000 * MB),
    "a list of losses": lambda program, n: program.keep(512),
    "a cache of keys and values": longer_cache,
    "batches of any size": batch_of_any_size,
    "a window": window_of_five,
    "accumulation": accumulating_for_four,
}


@pytest.mark.parametrize("steps", [12, 60])
@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_run(db, tmp_path, name, steps):
    path = Program().run(steps, HEALTHY[name]).save(tmp_path / "t")
    assert rows(db, LEAKS, path) == []


@pytest.mark.parametrize("works_on", [False, True])
def test_what_is_freed_before_the_work_ends_was_no_leak(db, tmp_path, works_on):
    program = Program().run(20, lambda program, n: program.keep(50 * MB))
    program.release()
    if works_on:
        program.op("aten::mm")
    assert len(rows(db, LEAKS, program.save(tmp_path / "t"))) == (not works_on)


def test_a_leak_is_told_first_with_its_size_and_place(db, tmp_path):
    path = Program().run(10, lambda program, n: program.keep(50 * MB)).save(tmp_path / "t")
    first = rows(db, "SELECT * FROM profile_findings(?)", path)[0]
    assert (first["kind"], first["impact_ns"]) == ("memory_leak", 0)
    assert first["summary"] == (
        "GPU memory in use grows by 50.0 MB a step and is not released: from 1.05 GB to 1.45 GB "
        "in 8 steps; most of it is allocated by aten::clone in the range 'evaluate'."
    )
    shown = [
        (row["end_bytes"], row["growth_per_step_bytes"]) for row in rows(db, first["evidence_sql"])
    ]
    assert shown == [(1050 * MB + 50 * MB * n, 50 * MB) for n in range(10)]


@pytest.mark.parametrize(
    ("places", "site"),
    [(1, "by aten::clone in log_0 (train.py:7)."), (3, "by aten::clone.")],
)
def test_a_leak_names_its_code_and_not_the_steps_own_range(db, tmp_path, places, site):
    program = Program()

    def step():
        for n in range(places):
            program.inside("python_function", f"train.py(7): log_{n}", lambda: program.keep(MB))
        program.op("aten::mm", 100_000)

    for n in range(10):
        program.range(f"ProfilerStep#{n}", step)
    [leak] = rows(db, LEAKS, program.save(tmp_path / "t"))
    assert leak["summary"].endswith(f"most of it is allocated {site}")


@pytest.mark.parametrize(
    ("steps", "behaviour"),
    [
        (3, lambda program, n: program.keep(MB)),
        (40, lambda program, n: n % 5 == 0 and program.keep(20 * MB)),
        (40, lambda program, n: program.keep(program.chance.randrange(MB, 90 * MB))),
    ],
    ids=["three steps", "now and then", "of any size"],
)
def test_other_leaks(db, tmp_path, steps, behaviour):
    assert len(rows(db, LEAKS, Program().run(steps, behaviour).save(tmp_path / "t"))) == 1


def test_the_rank_that_leaks_is_named(db, tmp_path):
    for rank, size in enumerate([512, 9 * MB, 2 * MB]):
        program = Program().run(6, lambda program, n, size=size: program.keep(size))
        program.save(tmp_path / f"rank{rank}.json")
    [leak] = rows(db, LEAKS, str(tmp_path / "rank*.json"))
    assert "in rank1.json grows by 9.00 MB" in leak["summary"]
    assert leak["summary"].endswith("also grows on 1 other rank.")
    assert {row["growth_per_step_bytes"] for row in rows(db, leak["evidence_sql"])} == {9 * MB}


def test_from_nsys(simulated_db):
    [leak] = rows(simulated_db, LEAKS, "detailed.sqlite")
    assert "48.0 MB a step" in leak["summary"]
    assert "in the range 'forward'" in leak["summary"]
    assert tuples(simulated_db, LEAKS, "rank*.sqlite") == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs the linker's --wrap")
@pytest.mark.parametrize(
    "table", ["profile_summary('t*')", "op_stats('t*') WHERE split_by = 'inputs,module'"]
)
def test_kstats_own_allocations_may_fail(tmp_path, table):
    def behaviour(program, n):
        program.keep(MB)
        shapes, number = [[2, 2], [2, 2]], {"Sequence number": n}
        program.module("Net_0", lambda: program.op("aten::mm", 900, shapes, **number))
        program.collective("allreduce", 500, ranks=2)

    for name in "t0", "t1":
        Program().run(3, behaviour).save(tmp_path / name)
    sql = f"SELECT * FROM {table}"
    rounds = programs.run("starve", "--cold", ":memory:", 1, 300, sql, cwd=tmp_path).splitlines()
    assert int(rounds[0].split()[3]) > 20
