"""Graphs that cover only some of a run: chosen steps, a sample of them, or some of the ranks."""

import shutil
import sqlite3
from dataclasses import replace
from random import Random

import pytest
from handmade import BESIDE, MAIN, STEPS, STREAMS, SYNC, US, launch, loop, run_loop, think, work
from machine import Change, simulate
from random_programs import Program
from recorder import as_kineto, record
from support.host import connect, rows, tuples, value
from support.profiles import Profile

LAUNCHES = 600


def simulated(folder, steps):
    program = Program(set(), STREAMS, [[*steps, SYNC]], [])
    return record(simulate(program, Change()), folder, "nsys")


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """300 steps of 600 launches into a full queue. Three stall, and the kernels drift slower."""
    profile, rng = Profile(tmp_path_factory.mktemp("long") / "run.sqlite"), Random(0)
    now, free, ends = 1000, 0, []
    for step in range(300):
        start = now
        now += 80_000 * US if step in (50, 51, 222) else round(1000 * US * rng.uniform(0.9, 1.1))
        for n in range(LAUNCHES):
            called = now = now + 8 * US
            now = max(now, ends[-1024] if len(ends) >= 1024 else 0) + 4 * US
            begins = max(now + 3 * US, free + US)
            free = begins + round((10 + 30 * (n % 2)) * US * (1 + step / 3000))
            ends.append(free)
            profile.call("cudaLaunchKernel", called, now, correlation=len(ends))
            profile.kernel(
                ("add", "volta_sgemm_32x32_nn")[n % 2], begins, free, correlation=len(ends)
            )
        profile.range(f"step {step}", start, now)
    return str(profile.save())


@pytest.mark.threads
def test_a_sample_gives_the_gains_of_the_whole(long_run):
    db = connect()
    sql = "SELECT saved_ns, caveat FROM profile_findings(?) WHERE fix = 'half_precision'"
    [(saved, caveat)] = tuples(db, sql, long_run)
    factor = (2.5 + (42 - 2.5) / 10) / 42  # all but 2.5 us of a product takes a tenth
    [whole] = rows(db, "SELECT * FROM what_if('category:gemm', ?, ?)", factor, long_run)
    assert ("sample" in caveat, "sample" in (whole["caveat"] or "")) == (True, False)
    assert whole["saved_pct"] > 30
    assert saved == pytest.approx(whole["saved_ns"], abs=whole["span_ns"] / 200)
    page = value(db, "SELECT kstats_report(?)", long_run)
    assert "Median step" in page
    assert "Slowest step" in page


def test_a_few_steps_of_a_long_run_settle_as_the_whole_does(long_run):
    """With kernels a tenth as long the host is the limit: 1 ms, and 12 us for each launch."""
    sql = "SELECT predicted_step_ns FROM what_if('kernel:*', 0.1, ?) WHERE steps = '150-159'"
    assert value(connect(), sql, long_run) == pytest.approx((1000 + 12 * LAUNCHES) * US, rel=0.01)


def test_a_kept_graph_answers_as_a_fresh_one(long_run, tmp_path):
    path = shutil.copy(long_run, tmp_path)
    questions = [
        f"SELECT * FROM {table} WHERE profile = ? AND {where}"
        for where in ("steps = '1-100'", "steps = '2-100'", "from_time = '1s' AND to_time = '2s'")
        for table in ("what_if('host*0.5')", "critical_path")
    ]
    db = connect()
    assert [rows(db, sql, path) for sql in questions] == [
        rows(connect(), sql, path) for sql in questions
    ]
    before = rows(db, questions[0], path)
    with sqlite3.connect(path) as writer:
        writer.execute("UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET start = end")
    writer.close()
    assert rows(db, questions[1], path) == rows(connect(), questions[1], path)
    assert rows(db, questions[0], path) != before


def test_steps_of_one_kind_need_not_follow_each_other(db, tmp_path):
    def step(number):
        if number % 4:
            return "range", "step[DECODE bs=1]", [think(200), launch("token", 800), SYNC]
        return "range", "step[EXTEND bs=1 toks=9]", [think(50), launch("prompt", 9000), SYNC]

    path = simulated(tmp_path, map(step, range(24)))
    count = value(db, "SELECT count(*) FROM gpu_steps(?) WHERE steps = 'decode'", path)
    [row] = rows(db, "SELECT * FROM what_if('kernel:*', 0.5, ?) WHERE steps = 'decode'", path)
    assert count >= 17
    assert (row["step_ns"], row["predicted_step_ns"]) == (1000 * US, 600 * US)
    assert (row["span_ns"], row["saved_ns"]) == (count * 1000 * US, count * 400 * US)
    sql = "SELECT label, on_path_ns, total_ns FROM critical_path(?) WHERE steps = 'decode' LIMIT 1"
    assert tuples(db, sql, path) == [("token", count * 800 * US, count * 800 * US)]
    sql = "SELECT sum(duration_ns) FROM critical_segments(?) WHERE steps = 'decode'"
    assert value(db, sql, path) == row["span_ns"]
    trace = value(db, "SELECT json FROM profile_trace(?) WHERE steps = 'decode'", path)
    assert ("DECODE" in trace, "EXTEND" in trace, "prompt" in trace) == (True, False, False)


def test_a_step_is_the_mean(db, tmp_path):
    steps = [
        ("range", f"step {n}", [think(100), launch("k", 2000 if n == 5 else 800), SYNC])
        for n in range(1, 11)
    ]
    path = simulated(tmp_path, steps)
    [row] = rows(db, "SELECT * FROM what_if('kernel:k', 0.5, ?)", path)
    assert (row["step_ns"], row["predicted_step_ns"]) == (1020 * US, 560 * US)


def test_copies_of_a_file_give_its_gains(db, tmp_path):
    exchange = "launch", work("ncclDevKernel_AllReduce", 300, "comm"), MAIN, 0
    path = loop(tmp_path, *([think(200), launch("k", time), exchange, SYNC] for time in (400, 450)))
    for number in range(4):
        shutil.copy(path, tmp_path / f"copy{number}.sqlite")
    for sql in [
        "SELECT saved_ns, step_ns, predicted_step_ns FROM what_if('kernel:k', 0.5, ?)",
        """SELECT kind, saved_ns, substr(advice, instr(advice, 'saves')) FROM profile_findings(?)
           WHERE kind IN ('hot_kernel', 'exposed_comm', 'idle_host') ORDER BY 1""",
    ]:
        assert tuples(db, sql, str(tmp_path / "copy*")) == tuples(db, sql, path) != []


@pytest.mark.once
def test_of_too_many_files_those_that_limit_the_job_are_replayed(db, tmp_path):
    count = 2100
    as_kineto(run_loop(BESIDE), tmp_path / "rank0.json")
    for number in range(1, count):
        shutil.copy(tmp_path / "rank0.json", tmp_path / f"rank{number}.json")
    slow = [(*step[:1], replace(step[1], duration=1800 * US), *step[2:]) for step in BESIDE[1:2]]
    as_kineto(run_loop([BESIDE[0], *slow, *BESIDE[2:]]), tmp_path / f"rank{count}.json")
    sql = f"SELECT * FROM what_if('kernel:long', 0.5, ?) WHERE steps = '2-{STEPS}'"
    [row] = rows(db, sql, str(tmp_path / "rank*.json"))
    assert f"of the {count + 1} files are replayed" in row["caveat"]
    assert row["saved_ns"] == (STEPS - 1) * 900 * US
