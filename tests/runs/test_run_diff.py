"""run_diff, on simulated loops whose steps are known."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import t as student
from support import pytorch_program
from support.host import error, rows, shared, tuples
from support.loops import MS, US, Program, data_parallel, forward, start_up, training
from support.writers import WRITERS, save

STEPS = 20


def every_step(**change):
    return dict.fromkeys(range(1, STEPS + 1), change)


@pytest.fixture
def compare(db, tmp_path):
    def figures(before, after, where="1", writers=("nsys", "nsys")):
        sides = zip(("before", "after"), (before, after), writers, strict=True)
        paths = [str(save(p.run, writer, tmp_path / name)[0]) for name, p, writer in sides]
        hidden = "summary, explanation, steps_before, steps_after"
        return rows(db, f"SELECT *, {hidden} FROM run_diff(?, ?) WHERE {where}", *paths)

    return figures


def section(figures, name):
    return {figure["item"]: figure for figure in figures if figure["section"] == name}


def test_two_libraries_are_compared_by_operator(db, tmp_path):
    def trace(kernels):
        p = pytorch_program.Program(tick=US)
        for step in range(8):
            with p.step(step):
                for op, name, time in kernels:
                    with p.op(op):
                        p.launch(name, time)
                p.wait()
        return p.save(tmp_path / f"{kernels[0][1]}.json")

    before = trace([("aten::mm", "sgemm", 900), ("aten::relu", "relu", 200)])
    after = trace(
        [
            ("aten::mm", "Cijk_Ailk", 300),
            ("aten::mm", "Cijk_tail", 100),
            ("aten::relu", "clamp", 250),
        ]
    )
    sql = "SELECT item, before_ns, after_ns FROM run_diff(?, ?) WHERE section = 'op'"
    assert tuples(db, sql, before, after) == [
        ("aten::mm", 900 * US, 400 * US),
        ("aten::relu", 200 * US, 250 * US),
    ]


def test_the_answer_is_the_mean_step_with_an_interval(compare):
    before = training(STEPS, noise=0.05)
    after = training(STEPS + 1, seed=1, noise=0.05, plant=every_step(load=MS))
    answer, *figures = compare(before, after, "steps = '2-20'")
    old, new = before.durations()[1:STEPS], after.durations()[1:STEPS]
    assert (answer["section"], answer["item"], answer["verdict"]) == ("step", "mean step", "slower")
    assert [answer["before_ns"], answer["after_ns"]] == pytest.approx([np.mean(old), np.mean(new)])
    # No narrower than Welch's interval, which takes the steps as independent, and not far wider.
    error = np.hypot(
        *(np.std(side, ddof=1) / np.mean(side) / len(side) ** 0.5 for side in (old, new))
    )
    low, high = (np.log1p(answer[end] / 100) for end in ("low_pct", "high_pct"))
    assert (low + high) / 2 == pytest.approx(np.log(np.mean(new) / np.mean(old)), abs=0.01)
    assert 1 <= (high - low) / 2 / (student.ppf(0.975, 36) * error) < 3
    parts = section(figures, "gpu").values()
    assert sum(part["before_ns"] for part in parts) == pytest.approx(np.mean(old))
    assert sum(part["after_ns"] for part in parts) == pytest.approx(np.mean(new))
    percent = 100 * (np.mean(new) / np.mean(old) - 1)
    assert answer["summary"].startswith(f"The later run is {percent:.0f} % slower: a step went")


@pytest.mark.parametrize(("order", "verdict"), [(1, "slower"), (-1, "faster")])
def test_quicker_steps_with_regular_stalls_among_them_are_slower(compare, order, verdict):
    even = training(42, plant={n: {"load": 2 * MS} for n in range(1, 43)})
    stalling = training(42, seed=1, plant={n: {"load": 30 * MS} for n in range(6, 43, 6)})
    assert np.median(stalling.durations()) < np.median(even.durations())
    assert compare(*[even, stalling][::order], "steps = '1-42'")[0]["verdict"] == verdict


def test_a_stall_that_the_later_run_missed_hides_no_slowdown(compare):
    before = training(18, plant={9: {"load": 40 * MS}})
    after = training(18, seed=1, plant=every_step(load=MS))
    assert np.mean(after.durations()) < 0.95 * np.mean(before.durations())
    answer, *_ = compare(before, after, "steps = '1-18'")
    assert answer["summary"].startswith("But for one stall, the later run is slower")
    assert "Step 9 of the earlier run stalled" in answer["note"]


def test_a_wait_for_input_is_traced_to_its_phase(compare):
    marks = {"marked": True, "phases": True}
    after = training(STEPS, seed=1, plant=every_step(load=2100 * US), **marks)
    answer, *figures = compare(training(STEPS, **marks), after)
    assert section(figures, "gpu")["compute"]["verdict"] == "same"
    for name, item in [("gpu", "idle"), ("idle", "host"), ("range", "load")]:
        assert section(figures, name)[item]["delta_ns"] == pytest.approx(2 * MS, rel=0.1)
    assert "in idle time" in answer["explanation"]
    assert "'load' grew most" in answer["explanation"]


def test_faster_kernels_are_traced_to_their_category(compare):
    before = training(STEPS, plant=every_step(length=2))
    answer, *figures = compare(before, training(STEPS, seed=1))
    assert answer["verdict"] == "faster"
    item, biggest = next(iter(section(figures, "category").items()))
    assert (item, biggest["delta_ns"]) == ("attention", pytest.approx(-4 * 600 * US, rel=0.02))
    assert "above all in attention kernels" in answer["explanation"]


@pytest.mark.parametrize("seed", range(1, 6))
def test_noise_and_a_longer_recording_are_no_change(compare, seed):
    answer = compare(training(STEPS, noise=0.05), training(2 * STEPS, seed=seed, noise=0.05))[0]
    assert (answer["verdict"], answer["explanation"]) == ("same", None)


@pytest.mark.parametrize("writer", WRITERS[1:])
def test_runs_of_different_profilers_compare(compare, writer):
    after = training(STEPS, seed=1, plant=every_step(length=2))
    answer = compare(training(STEPS), after, writers=("nsys", writer))[0]
    assert answer["verdict"] == "slower"
    assert answer["delta_ns"] == pytest.approx(4 * 600 * US, rel=0.05)


def test_min_change_pct_is_the_least_that_counts(compare):
    pair = training(STEPS), training(STEPS, seed=1, plant=every_step(load=300 * US))
    verdicts = [compare(*pair, f"min_change_pct = {least}")[0]["verdict"] for least in (2, 5)]
    assert verdicts == ["slower", "same"]


def test_a_few_steps_show_a_large_change_and_not_a_small_one(compare):
    before = training(3, marked=True)
    after = training(3, marked=True, seed=1, plant=every_step(length=2))
    assert compare(before, after)[0]["verdict"] == "slower"
    answer = compare(before, training(3, marked=True, plant={2: {"load": 2 * MS}}))[0]
    assert answer["verdict"] == "unsure"
    assert "3 and 3 steps are too few to tell; record at least" in answer["note"]


def test_a_step_is_one_sample_however_many_ranks_ran_it(compare):
    ranks = data_parallel(4, ranks=8)[0]
    slow = data_parallel(4, ranks=8, lengths={(0, n): 2 for n in range(1, 5)})[0]
    answer = compare(ranks, slow)[0]
    assert answer["steps_before"] <= 4


def test_steps_of_other_work_get_no_verdict(compare):
    other = Program()
    for _ in range(50 * STEPS):
        for name in ("advect", "diffuse", "project"):
            other.kernel(name, 100 * US)
        other.wait()
    answer = compare(training(STEPS), other)[0]
    assert answer["verdict"] == "unsure"
    assert "may not be the same unit of work" in answer["note"]


@pytest.mark.parametrize(("layers", "verdict"), [(1, "slower"), (2, "unsure")])
def test_without_a_loop_spans_compare_if_the_work_is_the_same(compare, layers, verdict):
    before, after = Program(), Program()
    for program, pause, count in [(before, 0, 1), (after, 100 * MS, layers)]:
        start_up(program, layers=1)
        program.work(pause)
        forward(program, count)
    answer = compare(before, after)[0]
    assert (answer["section"], answer["verdict"], answer["p_value"]) == ("span", verdict, None)
    assert answer["delta_ns"] == pytest.approx(100 * MS, rel=0.1)


def test_an_error_names_its_side(db, simulated):
    sql = "SELECT * FROM run_diff(?, 'absent.sqlite')"
    assert "after_profile" in error(db, sql, str(simulated / "before.sqlite"))


def test_the_real_pair_is_slower_though_its_kernel_time_fell(db):
    pair = [str(shared(f"profiles/v2026-2gpu-nccl-{side}.sqlite")) for side in ("before", "after")]
    [(verdict, change)] = tuples(
        db, "SELECT verdict, change_pct FROM run_diff(?, ?) LIMIT 1", *pair
    )
    assert (verdict, round(change)) == ("slower", 13)
    assert tuples(db, "SELECT sum(delta_ns) < 0 FROM kernel_diff(?, ?)", *pair) == [(1,)]


def test_a_process_that_prepares_input_at_its_own_pace_is_no_rank(compare, tmp_path):
    before, after = training(STEPS), training(STEPS, seed=1)
    loader = Program(after.run, pid=200)
    for _ in range(10 * STEPS):
        loader.kernel("resize", 20 * US)
        loader.work(MS)
    answer, *_ = compare(before, after)
    assert (answer["verdict"], answer["after_ns"]) == (
        "same",
        pytest.approx(np.mean(after.durations())),
    )
    db, path = after.connect(tmp_path)
    assert ("slow_rank",) not in tuples(db, "SELECT kind FROM profile_findings(?)", path)


@pytest.mark.threads
def test_long_runs_that_load_at_once_give_the_answer_of_one_thread(db, tmp_path):
    def long_run(name, time):
        p = pytorch_program.Program(tick=US)
        for step in range(30):
            with p.step(step):
                for n in range(800):
                    p.launch(f"elementwise_kernel_{n % 7}", time)
                p.wait()
        return str(p.save(tmp_path / name))

    paths = long_run("before.json", 9), long_run("after.json", 4)
    diff = "SELECT answer FROM kstats_answer WHERE before_profile = ? AND after_profile = ?"
    broken = [str(tmp_path / name) for name in ("one.json", "other.json")]
    for path in broken:
        Path(path).write_text('{"traceEvents": []}')
    answers = []
    for threads in (1, 4):
        tuples(db, "SELECT kstats_config('threads', ?)", threads)
        plan = tuples(db, "SELECT fix, step_after_ns FROM profile_findings(?)", paths[0])
        answers.append((tuples(db, diff, *paths), plan, error(db, diff, *broken)))
    assert answers[0] == answers[1]
    assert "faster" in answers[0][0][0][0]
