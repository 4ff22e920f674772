"""Stages tile the recording, choose the same time in every table, and are told on the screen."""

import pytest
from support.host import error, rows, tuples, value
from support.loops import MS, US, Program, train_step, training
from support.runs import Run

TIMES = {"naive": 4 * MS, "tiled": MS, "tensor": 200 * US}


def sweep(*, marked):
    p = Program(noise=0)
    p.call("cudaMalloc", 90 * MS)
    for name, time in TIMES.items():
        with p.range(marked and f"{name} variant"):
            for _ in range(20):
                with p.range(marked and "step"):
                    p.kernel(name, time)
                    p.wait()
    p.work(30 * MS)
    p.call("cudaFree")
    return p


def screen(db, path):
    sql = "SELECT value FROM profile_summary(?) WHERE section IN ('answer', 'remarks')"
    return " ".join(str(said) for (said,) in tuples(db, sql, path))


@pytest.mark.parametrize("marked", [False, True])
def test_a_sweep_has_a_loop_for_each_variant(tmp_path, marked):
    program = sweep(marked=marked)
    db, path = program.connect(tmp_path)
    stages = rows(db, "SELECT * FROM run_stages(?)", path)
    assert [row["kind"] for row in stages] == ["start_up", "loop", "loop", "loop", "shut_down"]
    assert [row["start_ns"] for row in stages] == [0, *(row["end_ns"] for row in stages[:-1])]
    assert stages[-1]["end_ns"] == program.run.calls[-1].end
    assert sum(row["share_pct"] for row in stages) == pytest.approx(100)
    assert stages[0]["evidence"] == "99 % in cudaMalloc"
    for row, (name, time) in zip(stages[1:], TIMES.items(), strict=False):
        assert (row["steps"], row["top_label"]) == (20, name)
        assert row["name"] == (f"{name} variant" if marked else None)
        assert row["step_ns"] == pytest.approx(time, abs=15 * US)
        assert row["busy_pct"] == pytest.approx(100 * 20 * time / row["duration_ns"])
        where = f"(?) WHERE stage = {row['stage']}"
        assert tuples(db, f"SELECT name, calls FROM kernel_stats{where}", path) == [(name, 20)]
        steps = tuples(db, f"SELECT count(*), avg(duration_ns) FROM gpu_steps{where}", path)
        assert steps == [(20, pytest.approx(row["step_ns"]))]
        per_step = value(db, f"SELECT sum(per_step_ns) FROM time_by('kernel', {where[1:]}", path)
        assert per_step == pytest.approx(row["step_ns"])
    assert value(db, "SELECT min(duration_ns) FROM gpu_steps(?)", path) >= TIMES["naive"]
    assert "A step takes 4.01 ms in naive" in screen(db, path)


def test_time_by_gives_the_place_that_it_is_split_by(tmp_path):
    db, path = sweep(marked=False).connect(tmp_path)
    sql = "SELECT device, file, stage FROM time_by('device,file,stage', ?) WHERE steps = 'steady'"
    assert tuples(db, sql, path) == [(0, path, 2)]


def test_time_by_stage_adds_up_to_each_stages_span(tmp_path):
    db, path = sweep(marked=False).connect(tmp_path)
    found = tuples(db, "SELECT stage, total_ns FROM time_by('stage', ?) WHERE steps = 'all'", path)
    assert sum(total for _, total in found) == value(db, "SELECT span_ns FROM gpu_usage(?)", path)
    assert len(found) == 3
    for stage, total in found:
        assert value(db, "SELECT span_ns FROM gpu_usage(?) WHERE stage = ?", path, stage) == total


@pytest.mark.parametrize(
    ("table", "stage", "words"),
    [
        ("kernel_stats", 0, "a number from 1"),
        ("kernel_stats", 9, "there is no stage 9"),
        ("kernel_stats", 1, "no launch is in stage 1"),
        ("gpu_steps", 1, "stage 1 has no steps"),
    ],
)
def test_a_stage_with_nothing_to_give_says_so(tmp_path, table, stage, words):
    db, path = sweep(marked=False).connect(tmp_path)
    assert words in error(db, f"SELECT * FROM {table}(?) WHERE stage = ?", path, stage)


def test_a_program_with_no_loop_is_mostly_its_start_up(tmp_path):
    p = Program(noise=0)
    p.upload(10 * US)
    with p.range("read input"):
        p.work(1000 * MS)
    for name in ("scale", "add", "triad"):
        with p.range("for_each"):
            p.kernel(name, 10 * MS)
    p.wait()
    db, path = p.connect(tmp_path)
    assert tuples(db, "SELECT kind, evidence FROM run_stages(?)", path) == [
        ("start_up", "100 % in the range 'read input'"),
        ("once", None),
        ("shut_down", None),
    ]
    assert "no steps were found" in error(db, "SELECT * FROM gpu_steps(?)", path)
    assert "1.03 s: start-up 1.00 s (100 % in the range 'read input'), 30.0 ms of" in screen(
        db, path
    )


def test_a_big_kernel_outside_the_steps_is_named(tmp_path):
    p = Program()
    p.kernel("seed_generators", 45 * MS)
    p.wait()
    for n in range(10):
        train_step(p, f"step {n}")
    db, path = p.connect(tmp_path)
    assert "seed_generators takes 4" in screen(db, path)
    assert 'see "stage = 2"' in screen(db, path)
    sql = "SELECT name FROM kernel_stats(?) WHERE stage = 2"
    assert tuples(db, sql, path) == [("seed_generators",)]
    assert "Biggest" not in screen(*training(10).connect(tmp_path))


@pytest.mark.parametrize("fixed_grid", [False, True])
def test_a_factorisation_is_told_as_one(tmp_path, fixed_grid):
    p = Program()
    for left in range(200, 0, -1):
        p.kernel("update", 5 * US + left**3 // 4, grid=200 if fixed_grid else left)
        p.wait()
    db, path = p.connect(tmp_path)
    assert tuples(db, "SELECT DISTINCT state FROM gpu_steps(?)", path) == [("steady",)]
    assert "Their work shrinks from step to step" in screen(db, path)
    kinds = {kind for (kind,) in tuples(db, "SELECT kind FROM profile_findings(?)", path)}
    assert not kinds & {"drift", "slow_start", "slow_step", "start_up", "two_speeds", "long_tail"}


def test_steps_that_overtake_one_another_all_take_time(tmp_path):
    p = Program()
    for n in range(30):
        with p.step("step"):
            p.kernel("task", (3 - n % 3) * MS, stream=7 + n % 3)
    db, path = p.connect(tmp_path)
    ends = sorted(operation.end for operation in p.run.operations)
    assert tuples(db, "SELECT end_ns FROM gpu_steps(?)", path) == [(end,) for end in ends]


def test_each_of_many_processes_has_its_own_steps(tmp_path):
    run = Run()
    programs = [Program(run, pid=100 + n, seed=n) for n in range(300)]
    for n, p in enumerate(programs):
        for _ in range(3 + n % 4):
            with p.step(n % 2 and "step"):
                p.kernel(f"kernel_{n}", 100 * US)
    db, path = programs[0].connect(tmp_path)
    found = tuples(db, "SELECT pid, count(*) FROM gpu_steps(?) GROUP BY 1", path)
    assert found == [(100 + n, 3 + n % 4) for n in range(300)]
