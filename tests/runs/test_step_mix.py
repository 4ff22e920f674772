"""What explains a verdict is of the steps that it counts, weighed as it weighs them."""

import json

import numpy as np
import pytest
from support.host import tuples, value
from support.profiles import Profile

MS = 1_000_000


def serve(path, prefills, decodes, decode_ms, *, names=("big_sgemm", "my_token"), idle_first=False):
    """Each step waits 1 ms and runs one kernel, of 8 ms in a prefill."""
    profile, now = Profile(path), MS
    if idle_first:
        profile.range("execute_context_0(0)_generation_0(0)", now, now := now + 20 * MS)
    for n, prefill in enumerate(([1] * prefills + [0] * decodes) * 4):
        start = now + MS
        end = start + (8 if prefill else decode_ms) * MS
        generation = f"generation_{1 - prefill}({1 - prefill})"
        profile.range(f"execute_context_{prefill}({512 * prefill})_{generation}", now, end)
        profile.range("prompt" if prefill else "sample", start - 20, start + 20)
        profile.call("cudaLaunchKernel", start - 10, start, correlation=n + 1)
        name = names[1 - prefill]
        shape = {"grid": (64 if prefill else 8, 1, 1), "short": name.split("<")[0]}
        profile.kernel(name, start, end, correlation=n + 1, **shape)
        now = end
    return str(profile.save())


def diff(db, paths, where=""):
    """The whole answer, and each row's times in ms."""
    sql = """SELECT answer FROM kstats_answer
             WHERE before_profile = ? AND after_profile = ? AND where_sql = ? AND format = 'json'"""
    answer = json.loads(value(db, sql, *paths, where))
    rows = [answer["answer"] | {"item": "step"}, *answer["changes"], *answer["kernels"]]
    return answer, {
        row.get("item") or row["label"]: np.array([row["before_ns"], row["after_ns"]]) / MS
        for row in rows
    }


@pytest.mark.parametrize(
    ("earlier", "later", "where", "prefill_share"),
    [
        ((1, 3), (1, 19), "", 1 / 4),
        ((1, 3), (0, 9), "", 0),
        ((0, 9), (1, 3), "", 0),
        ((1, 3), (1, 19), "in_range = 'execute*'", 1 / 4),
        ((1, 3), (1, 19), "steps = '2-13'", 0),
        ((1, 3), (1, 19), "steps = '2-21'", 3 / 15),
        # These cut through the first prefill.
        ((1, 3), (1, 19), "from_time = '3ms'", 3 / 15),
        ((1, 3), (1, 3), "from_time = '3ms' AND to_time = '18ms'", 0),
    ],
)
def test_the_rows_mix_the_kinds_as_the_verdict_does(
    db, tmp_path, earlier, later, where, prefill_share
):
    paths = serve(tmp_path / "a", *earlier, 2), serve(tmp_path / "b", *later, 3)
    gemm, token = prefill_share * 8, (1 - prefill_share) * np.array([2, 3])
    answer, times = diff(db, paths, where)
    assert times["step"] == pytest.approx(gemm + token + 1, rel=0.02)
    assert times["compute"] == pytest.approx(gemm + token)
    if "in_range" not in where:
        assert times["compute"] + times["idle"] == pytest.approx(times["step"])
    assert times["other"] == pytest.approx(token)
    assert times["my_token"] == pytest.approx(token)
    assert ("big_sgemm" in times) == bool(gemm)
    assert times.get("big_sgemm", [0, 0]) == pytest.approx([gemm, gemm])
    row = answer["kernels"][0]
    assert row["by_speed_ns"] == pytest.approx(row["delta_ns"], abs=1)
    assert "times the threads" not in json.dumps(answer)


@pytest.mark.parametrize(
    ("earlier", "later", "where"),
    [
        (("mm<1>", "mm<2>"), ("mm<1>", "mm<2>"), "name_kind = 'short'"),
        (("mm", "mm"), ("mm", "mm"), ""),
        (("main_12_gpu", "main_12_gpu"), ("main_15_gpu", "main_15_gpu"), ""),
    ],
)
def test_a_kernel_of_both_kinds_is_mixed_under_any_name(db, tmp_path, earlier, later, where):
    paths = (
        serve(tmp_path / "a", 1, 3, 2, names=earlier),
        serve(tmp_path / "b", 1, 19, 3, names=later),
    )
    [row] = diff(db, paths, where)[0]["kernels"]
    found = [row[key] / MS for key in ("before_ns", "after_ns", "by_speed_ns", "by_count_ns")]
    assert found == pytest.approx([2 + 1.5, 2 + 2.25, 0.75, 0])


@pytest.mark.parametrize("where", ["in_range = 'prompt'", "in_category = 'gemm'"])
def test_one_kind_may_have_nothing_that_is_chosen(db, tmp_path, where):
    paths = serve(tmp_path / "a", 1, 3, 2), serve(tmp_path / "b", 1, 19, 3)
    answer, times = diff(db, paths, where)
    assert len(answer["kernels"]) == 1
    assert times["big_sgemm"] == pytest.approx([2, 2])
    assert times["compute"] == pytest.approx([2, 2] if "range" in where else [3.5, 4.25])


def test_a_kind_that_one_run_lacks_is_not_among_the_steps_compared(db, tmp_path):
    paths = serve(tmp_path / "a", 1, 3, 2), serve(tmp_path / "b", 0, 9, 3)
    answer, _ = diff(db, paths, "steps = '2-12'")
    [steps] = [remark for remark in answer["remarks"] if remark["key"] == "steps"]
    # Steps 5 and 9 of the earlier run are prefills.
    assert (steps["steps_before"], steps["steps_after"]) == (9, 11)
    assert "leaves out 2 steps of a kind that only the earlier run has" in json.dumps(answer)


def test_an_empty_step_is_in_no_row(db, tmp_path):
    paths = [serve(tmp_path / name, 1, 3, ms, idle_first=True) for name, ms in [("a", 2), ("b", 3)]]
    sql = """SELECT sum(before_ns), sum(after_ns) FROM run_diff(?, ?)
             WHERE steps = '1-9' AND section = ?"""
    [whole], [parts] = (tuples(db, sql, *paths, section) for section in ("step", "gpu"))
    assert parts == pytest.approx(whole)
