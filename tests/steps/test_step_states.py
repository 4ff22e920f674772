"""Slow steps that are planted are found and explained, and clean runs have none."""

import re
import statistics

import pytest
from support.host import rows, tuples, value
from support.loops import (
    MS,
    US,
    Program,
    data_parallel,
    forward,
    start_up,
    train_step,
    training,
)

UNITS = {"us": US, "ms": MS, "s": 1000 * MS}


def steps(program, folder, where="1"):
    db, path = program.connect(folder)
    return rows(db, f"SELECT * FROM gpu_steps(?) WHERE {where}", path)


def unusual(program, folder):
    return {row["step"]: row["state"] for row in steps(program, folder, "state <> 'steady'")}


def first_figure(why):
    sign, number, unit = re.match(r"([+-])([\d.]+) (\w+)", why).groups()
    return float(sign + number) * UNITS[unit]


def checkpoint(p):
    with p.range("checkpoint"):
        p.download(20 * MS)
        p.wait()


@pytest.mark.parametrize("marked", [False, True])
@pytest.mark.parametrize(
    ("plant", "words", "extra"),
    [
        ({"load": 40 * MS}, " idle, host, in 'load'", 40 * MS),
        ({"length": 3}, " in attention kernels, larger grids", 4 * 8 * 200 * US),
        ({"then": checkpoint}, " exposed copies, Device-to-Host, in 'checkpoint'", 20 * MS),
    ],
    ids=["input", "batch", "checkpoint"],
)
def test_a_planted_slow_step_is_found_and_named(tmp_path, marked, plant, words, extra):
    program = training(marked=marked, phases=True, plant={12: plant})
    [slow] = steps(program, tmp_path, "state <> 'steady'")
    assert (slow["step"], slow["state"]) == (12, "slow")
    assert slow["why"].endswith(words)
    assert first_figure(slow["why"]) == pytest.approx(extra, rel=0.1)
    median = statistics.median(program.durations())
    assert slow["vs_median_pct"] == pytest.approx(100 * (program.durations()[11] / median - 1))


@pytest.mark.parametrize(
    ("launches", "length", "ending"), [(20, 1, "kernels, more launches"), (11, 2, "gemm kernels")]
)
def test_more_launches_are_blamed_only_if_they_explain_the_time(tmp_path, launches, length, ending):
    p = Program()
    for n in range(20):
        with p.step("step"):
            for _ in range(launches if n == 9 else 10):
                p.kernel("sgemm", MS * (length if n == 9 else 1), grid=132)
            p.wait()
    [slow] = steps(p, tmp_path, "state = 'slow'")
    assert slow["why"].endswith(ending)


@pytest.mark.parametrize(
    ("name", "told"),
    [
        (lambda n: f"step {n + 99}", "Step 12 ('step 111') takes"),
        (lambda n: f"step {n}", "Step 12 takes"),
        (lambda n: "step_v2", "Step 12 takes"),
    ],
)
def test_a_slow_step_has_the_programs_own_number_too(tmp_path, name, told):
    p = Program()
    for n in range(1, 21):
        train_step(p, name(n), load=40 * MS if n == 12 else 100 * US)
    db, path = p.connect(tmp_path)
    assert told in value(db, "SELECT answer FROM kstats_answer WHERE profile = ?", path)


def test_a_slow_rank_computes_while_the_others_wait(tmp_path):
    programs = data_parallel(lengths={(2, 9): 3})
    found = steps(programs[0], tmp_path, "state <> 'steady'")
    assert [(row["step"], row["pid"]) for row in found] == [(9, pid) for pid in range(100, 104)]
    for row in found:
        assert ("attention" if row["pid"] == 102 else "exposed communication") in row["why"]
        assert first_figure(row["why"]) == pytest.approx(4 * 8 * 200 * US, rel=0.1)


@pytest.mark.parametrize("noise", [0, 0.02, 0.1, 0.3])
@pytest.mark.parametrize("count", [4, 12, 50])
def test_clean_runs_have_no_unusual_step(tmp_path, noise, count):
    for seed in range(3):
        found = steps(training(count, seed=seed, noise=noise), tmp_path)
        assert {(row["state"], row["why"]) for row in found} == {("steady", None)}


def test_steps_of_two_lengths_are_both_steady(tmp_path):
    program = training(40, plant={n: {"length": 2} for n in range(2, 41, 2)})
    assert unusual(program, tmp_path) == {}


@pytest.mark.parametrize("every", [3, 4])
def test_a_loader_that_stalls_every_few_steps(tmp_path, every):
    stalls = range(every, 41, every)
    program = training(40, plant={n: {"load": 20 * MS} for n in stalls})
    assert unusual(program, tmp_path) == dict.fromkeys(stalls, "slow")


@pytest.mark.parametrize(
    ("loads", "slow"),
    [
        ({12: 60}, [12]),
        ({12: 60, 13: 40}, []),
        ({11: 40, 12: 60}, []),
        ({11: 5, 12: 90}, [12]),
    ],
    ids=["alone", "given back", "borrowed", "after a short batch"],
)
def test_time_that_only_moves_between_neighbours_is_not_slow(tmp_path, loads, slow):
    plant = {n: {"load": loads.get(n, 50) * MS} for n in range(1, 21)}
    program = training(marked=True, plant=plant, noise=0)
    assert unusual(program, tmp_path) == dict.fromkeys(slow, "slow")


def test_a_few_steps_that_all_differ_have_no_warm_up(tmp_path):
    loads = [9, 1, 8, 2, 5, 7]
    program = training(6, plant={n: {"load": ms * MS} for n, ms in enumerate(loads, 1)})
    assert unusual(program, tmp_path) == {}


def test_leading_slow_steps_are_warm_up(tmp_path):
    program = training(plant={1: {"length": 4}, 2: {"length": 2}})
    assert unusual(program, tmp_path) == {1: "warmup", 2: "warmup"}


def test_steps_in_a_range_of_warm_up_are_that(tmp_path):
    p = Program()
    start_up(p)
    with p.range("warm up"):
        for _ in range(3):
            train_step(p)
    for _ in range(10):
        train_step(p)
    assert unusual(p, tmp_path) == dict.fromkeys([1, 2, 3], "warmup")


def test_a_recording_that_starts_and_stops_mid_step(tmp_path):
    p = Program()
    for _ in range(10):
        with p.step():
            p.kernel("embedding_lookup", 50 * US)
            forward(p, 6)
            p.kernel("update", 50 * US)
            p.wait()
    begin, end = p.steps[0][20].start, p.steps[-1][8].end
    p.run.keep(lambda record: begin <= record.start and record.end <= end)
    p.run.calls[:] = [call for call in p.run.calls if call.start < p.steps[-1][8].call.end]
    found = steps(p, tmp_path)
    assert [row["state"] for row in found] == ["partial", *["steady"] * 8, "partial"]
    assert [row["duration_ns"] for row in found[1:-1]] == p.durations()[1:-1]


def test_steps_tile_the_time_and_their_parts_add_up(tmp_path):
    programs = data_parallel(8, 2, lengths={(0, 3): 2})
    db, path = programs[0].connect(tmp_path)
    for p in programs:
        found = rows(db, "SELECT * FROM gpu_steps(?) WHERE pid = ?", path, p.pid)
        assert [row["start_ns"] for row in found[1:]] == [row["end_ns"] for row in found[:-1]]
        assert [row["duration_ns"] for row in found] == p.durations()
        for row, operations in zip(found, p.steps, strict=True):
            copy, *compute, collective, update = (o.end - o.start for o in operations)
            busy = (sum(compute) + update, collective, copy)
            assert (row["compute_ns"], row["exposed_comm_ns"], row["exposed_copy_ns"]) == busy
            assert row["idle_ns"] == row["duration_ns"] - sum(busy)
            assert row["busy_pct"] == pytest.approx(100 * sum(busy) / row["duration_ns"])
    assert tuples(db, "SELECT DISTINCT file FROM gpu_steps(?)", path) == [(path,)]


def test_steps_whose_ranges_are_never_closed(tmp_path):
    program = training(marked=True)
    for mark in program.run.ranges:
        mark.end = None
    found = steps(program, tmp_path)
    assert [row["range"] for row in found] == [f"step {n}" for n in range(20)]
    assert [row["duration_ns"] for row in found] == program.durations()
