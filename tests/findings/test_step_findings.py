"""Findings are about the steady state, and say what one step loses."""

import numpy as np
import pytest
from support.host import rows, tuples, value
from support.loops import ADD, ALL_REDUCE, GEMM, MS, US, Program, forward, start_up, training


def findings(program, folder, where="1"):
    """By kind, the first of each; its evidence has rows."""
    db, path = program.connect(folder)
    found = rows(db, f"SELECT *, evidence FROM profile_findings(?) WHERE {where}", path)
    for row in found:
        assert value(db, f"SELECT count(*) FROM ({row['evidence_sql']})")
        row["summary"] = row["evidence"] or row["summary"]
    return {row["kind"]: row for row in reversed(found)}, [row["kind"] for row in found]


def loop_of(body, count=12):
    p = Program(noise=0)
    for n in range(count):
        with p.step(f"step {n}"):
            body(p)
            p.wait()
    return p


def test_start_up_is_one_finding_and_the_last(tmp_path):
    program = training(phases=True)
    found, order = findings(program, tmp_path)
    assert not [kind for kind in order if kind.startswith(("idle_alloc", "slow_start"))]
    assert order[-1] == "start_up"
    began = program.run.operations[0].start
    assert found["start_up"]["impact_ns"] == program.steps[0][0].start - began
    assert "a step" in found["hot_kernel"]["summary"]
    assert "in the range 'forward'" in found["hot_kernel"]["summary"]


def test_the_whole_file_can_be_asked_for(tmp_path):
    _, order = findings(training(), tmp_path, "steps = 'all'")
    assert "idle_host" in order
    assert "start_up" not in order


def test_a_slow_step_is_told_once(tmp_path):
    program = training(marked=True, phases=True, plant={12: {"load": 40 * MS}})
    found, order = findings(program, tmp_path)
    durations = np.diff([max(operation.end for operation in step) for step in program.steps])
    excess = durations[10] - np.median(durations)
    assert found["slow_step"]["impact_ns"] == pytest.approx(excess, rel=0.001)
    assert found["slow_step"]["summary"].startswith("1 of 20 steps is slow")
    assert "idle, host, in 'load'" in found["slow_step"]["summary"]
    assert found["slow_step"]["saved_ns"] is None
    assert "idle_host" not in order


def test_a_step_is_not_named_as_the_place_of_its_own_wait(tmp_path):
    found, _ = findings(loop_of(lambda p: (p.work(2 * MS), forward(p))), tmp_path)
    assert "in the range" not in found["idle_host"]["summary"]


def test_a_category_that_dominates(tmp_path):
    def body(p):
        p.kernel(GEMM, MS)
        for n in range(30):
            p.kernel(f"at::native::{ADD}<Functor{n % 3}>", 100 * US)

    found, order = findings(loop_of(body), tmp_path)
    assert order[0] == "dominant_category"
    assert found["dominant_category"]["impact_ns"] == pytest.approx(12 * 3 * MS, rel=0.001)
    assert "75 % of kernel time, in 30 launches a step" in found["dominant_category"]["summary"]
    assert "torch.compile" in found["dominant_category"]["advice"]


@pytest.mark.parametrize(
    ("phase", "how"), [("optimizer", "fused=True"), ("Optimizer.zero_grad", "set_to_none")]
)
def test_a_phase_of_many_small_kernels(tmp_path, phase, how):
    def body(p):
        forward(p)
        with p.range(phase):
            for _ in range(100):
                p.kernel(f"at::native::{ADD}", 12 * US)

    found, _ = findings(loop_of(body), tmp_path)
    [row] = [row for row in found.values() if row["fix"] == "fused_optimizer"]
    assert f"'{phase}'" in row["summary"]
    assert "100 kernels a step" in row["summary"]
    assert how in row["how"]


@pytest.mark.parametrize("slowdown", [1, 1.5])
def test_kernels_beside_communication(tmp_path, slowdown):
    def body(p):
        for _ in range(4):
            p.kernel(GEMM, MS)
        p.wait()
        p.kernel(ALL_REDUCE, 7 * MS, stream=8)
        for _ in range(4):
            p.kernel(GEMM, int(slowdown * MS))

    found, _ = findings(loop_of(body), tmp_path)
    impact = found.get("slower_beside_comm", {"impact_ns": 0})["impact_ns"]
    assert impact == pytest.approx(12 * 4 * (slowdown - 1) * MS, rel=0.001)


def test_a_hot_kernel_that_is_little_of_the_span_is_left_out(tmp_path):
    _, order = findings(loop_of(lambda p: (p.work(100 * MS), p.kernel(GEMM, 500 * US))), tmp_path)
    assert order == ["idle_host"]


def test_one_pause_is_not_a_slow_cpu(tmp_path):
    p = Program()
    start_up(p, 1)
    p.kernel(GEMM, MS)
    found, _ = findings(p, tmp_path)
    assert "one pause" in found["idle_host"]["advice"]


def test_a_phase_has_no_time_for_a_copy_that_compute_hides(tmp_path):
    p = Program(noise=0)
    for n in range(8):
        with p.step(f"step {n}"):
            with p.range("prefetch"):
                copy = p.upload(4 * MS)
                copy.stream, p.free_at = 9, {}
            with p.range("forward"):
                p.kernel("layer", 3 * MS)
            p.work(4 * MS)
    db, path = p.connect(tmp_path)
    sql = "SELECT item, before_ns FROM run_diff(?1, ?1) WHERE section = 'range'"
    phases = dict(tuples(db, sql, path))
    assert phases["forward"] == pytest.approx(3 * MS, rel=0.01)
    assert phases["prefetch"] == pytest.approx(1 * MS, rel=0.02)


def test_the_operators_of_autograds_thread_are_in_the_main_threads_phase(tmp_path):
    p = Program(noise=0)
    for n in range(8):
        with p.step(f"step {n}"):
            with p.range("backward"):
                p.tid += 1
                with p.range(f"MulBackward0, seq = {n}, op_id = {n}"):
                    p.kernel("layer", 3 * MS)
                p.tid -= 1
            p.wait()
    db, path = p.connect(tmp_path)
    sql = "SELECT item FROM run_diff(?1, ?1) WHERE section = 'range' ORDER BY before_ns DESC"
    assert tuples(db, sql, path)[0] == ("backward",)
