"""The warning about the profiler's own cost, and what repeats it."""

import re

import pytest
from support.pytorch_program import Program


def run(path, kernel_ns=2000, frames=20, idle_operator_ns=500, host_ns=0):
    """A launch takes 50 us of the host's, and `frames` of them take 1 us each of the profiler's."""
    p = Program()
    for step in range(8):
        with p.step(step), p.frame("train.py(1): step"):
            p.run(host_ns)
            for _ in range(10):
                end = p.now + 50_000
                for _ in range(frames):
                    with p.frame("torch/nn/module.py(1): call"):
                        p.run(1000)
                with p.op("aten::as_strided"):
                    p.run(idle_operator_ns)
                p.now = end - 10
                p.launch("gemm", kernel_ns)
            p.wait()
    return p.save(path)


def message(db, path):
    rows = db.execute(
        "SELECT message FROM profile_warnings(?) WHERE kind = 'profiler_overhead'", [path]
    )
    return next((text for (text,) in rows), None)


def test_the_estimate_is_the_cost_of_the_events(db, tmp_path):
    text = message(db, run(tmp_path / "slow.json"))
    assert "about 45 %" in text  # 20 frames, an operator and a call in 50 us
    assert "with_stack=True" in text
    assert "busy 20.0 us" in text
    assert "activities=[ProfilerActivity.CUDA]" in text
    assert "about 20 %" in message(db, run(tmp_path / "quick.json", idle_operator_ns=230))


@pytest.mark.parametrize("changes", [{"kernel_ns": 60_000}, {"frames": 0}, {"host_ns": 10_000_000}])
def test_no_warning_where_the_profiler_costs_little(db, tmp_path, changes):
    assert message(db, run(tmp_path / "trace.json", **changes)) is None


def test_the_first_screen_predictions_and_verdicts_say_it(db, tmp_path):
    slow, bound = run(tmp_path / "slow.json"), run(tmp_path / "bound.json", kernel_ns=90_000)

    def text(sql, *values):
        return " ".join(" ".join(str(cell) for (cell,) in db.execute(sql, values)).split())

    assert re.match(
        r"A step takes [^W]* Warning profiler_overhead",
        text("SELECT answer FROM kstats_answer(?)", slow),
    )
    for sql in (
        "SELECT caveat FROM what_if('host', 0.5, ?)",
        "SELECT advice FROM profile_findings(?)",
        f"SELECT note FROM run_diff(?, '{bound}') LIMIT 1",
    ):
        assert "profiler" in text(sql, slow).replace("torch.profiler", "")
        assert "profiler" not in text(sql, bound).replace("torch.profiler", "")
