"""The queries in sql/, against the simulated profile's raw tables and its planted faults.

Those of other profilers' files are in tests/profilers.
"""

import numpy as np
import pytest
from support.host import ROOT, rows, tuples, value

pytestmark = pytest.mark.once

KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


@pytest.fixture
def ask(simulated_db, simulated, monkeypatch):
    monkeypatch.chdir(simulated)
    return lambda name: rows(simulated_db, (ROOT / "sql" / f"{name}.sql").read_text())


def ns(text):
    number, unit = text.split()
    return float(number) * UNITS[unit]


def rounded(number):
    return pytest.approx(number, rel=0.006)


def by_kernel(db):
    """Each one's time and launches, the biggest first."""
    sql = f"SELECT sum(end - start), count(*) FROM {KERNELS} GROUP BY demangledName ORDER BY 1 DESC"
    return tuples(db, sql)


def test_percentiles_both_ways(ask):
    assert len(ask("percentiles_the_long_way")) == 10
    assert ask("percentiles_in_one_call") == ask("percentiles_the_long_way")


def test_hot_kernels_just_reach_four_fifths(ask, simulated_db):
    raw = by_kernel(simulated_db)
    running = np.cumsum([time for time, _ in raw])
    needed = np.searchsorted(running, 0.8 * running[-1]) + 1
    assert [(ns(row["total"]), row["calls"]) for row in ask("hot_kernels")] == [
        (rounded(time), calls) for time, calls in raw[:needed]
    ]


def test_histograms_and_the_trend_hold_every_launch(ask, simulated_db):
    calls, found = [calls for _, calls in by_kernel(simulated_db)], {}
    for row in ask("hot_kernel_histograms"):
        found[row["label"]] = found.get(row["label"], 0) + row["calls"]
    assert [*found.values()] == calls[:3]
    trend = ask("hottest_kernel_trend")
    assert sum(row["calls"] for row in trend) == calls[0]
    assert len({row["split"] for row in trend}) == 2


def test_copies(ask, simulated_db):
    sql = """SELECT sum(end - start), count(*), sum(bytes) FROM CUPTI_ACTIVITY_KIND_MEMCPY
             WHERE srcKind = 0"""
    [(time, calls, size)] = tuples(simulated_db, sql)
    first = ask("copies")[0]
    assert (first["source_kind"], ns(first["total"])) == ("Pageable", rounded(time))
    assert (first["calls"], first["gb_per_s"]) == (calls, round(size / time, 1))


def test_busy_and_idle_time(ask, simulated_db):
    tables = (KERNELS, "CUPTI_ACTIVITY_KIND_MEMCPY", "CUPTI_ACTIVITY_KIND_MEMSET")
    sql = " UNION ALL ".join(f"SELECT start, end FROM {table}" for table in tables)
    starts, ends = np.array(sorted(tuples(simulated_db, sql))).T
    idle = np.maximum(starts[1:] - np.maximum.accumulate(ends)[:-1], 0).sum()
    [gpu] = ask("gpu_busy")
    assert gpu["idle"] == round(100 * idle / (ends.max() - starts[0]), 1)
    assert gpu["compute"] + gpu["exposed_comm"] + gpu["exposed_copy"] == rounded(100 - gpu["idle"])
    assert sum(ns(row["total"]) for row in ask("idle_causes")) == rounded(idle)
    assert [(row["phase"], row["cause"]) for row in ask("idle_by_phase")[:2]] == [
        ("data_loading", "os"),
        ("optimizer", "launch"),
    ]


def test_steps_and_phases(ask, simulated_db):
    sql = "SELECT avg(end - start) FROM NVTX_EVENTS WHERE text = ?"
    phases = {row["name"]: row for row in ask("phases")}
    for name in ("step", "forward", "optimizer"):
        assert ns(phases[name]["cpu"]) == rounded(value(simulated_db, sql, name))
    [steps] = ask("steps")
    assert steps["steps"] == phases["step"]["instances"] - 1
    times = [ns(steps[name]) for name in ("compute", "exposed_comm", "exposed_copy", "idle")]
    assert sum(times) == rounded(ns(steps["mean"]))
    assert {row["step"] for row in ask("slow_steps")[:4]} == {10, 20, 30, 40}


def test_the_planted_faults(ask):
    assert ["softmax_warp_forward" in row["label"] for row in ask("long_tails")] == [True]
    assert sum(row["calls"] for row in ask("launch_bound")) == 120 * 40
    backward = [
        row["label"] for row in ask("kernels_by_phase") if row["nvtx_path"] == "step > backward"
    ]
    assert (len(backward), backward[0][-3:]) == (3, "_nt")
    assert "softmax" in ask("what_to_fix")[0]["summary"]
    changed = {row["label"].partition("<")[0]: row["verdict"] for row in ask("what_changed")}
    assert changed["softmax_warp_forward"] == "faster"
    assert changed["vectorized_layer_norm_kernel"] == "slower"
    assert changed["multi_tensor_apply_kernel"] == "new"
    assert "softmax_warp_backward" not in changed
