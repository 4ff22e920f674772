"""Each finding's saved_ns is the gain of the change that its advice states."""

import pytest
from handmade import BESIDE, MAIN, SIDE, STEPS, SYNC, US, launch, loop, think, work
from support.host import real_profile, rows, value

FINDINGS = f"SELECT *, label, saved_ns FROM profile_findings(?) WHERE steps = '2-{STEPS}'"


def findings(db, path):
    found = {(row["kind"], row["label"]): row for row in rows(db, FINDINGS, path)}
    for row in found.values():
        row["us_a_step"] = row["saved_ns"] and row["saved_ns"] / (STEPS - 1) / US
    return found


def test_a_hot_kernel_off_the_path_is_called_so(db, tmp_path):
    found = findings(db, loop(tmp_path, BESIDE))
    long, short = found["hot_kernel", "long"], found["hot_kernel", "short"]
    assert (long["us_a_step"], short["us_a_step"]) == (200, 0)
    assert long["advice"].endswith(
        "If it took half as long, that saves about 200 us of a 1.00 ms step."
    )
    assert "off the critical path" in short["advice"]
    assert short["advice"].endswith("saves next to nothing.")


def test_a_kernel_on_the_path_that_gains_nothing_is_not_called_off_it(db, tmp_path):
    path = loop(tmp_path, [launch("a", 800), launch("b", 799, SIDE), SYNC])
    assert "off the critical path" not in findings(db, path)["hot_kernel", "a"]["advice"]


def test_a_faster_host(db, tmp_path):
    assert findings(db, loop(tmp_path, BESIDE))["idle_host", None]["us_a_step"] == 100


def test_a_finding_claims_no_more_than_its_own_gaps(db, tmp_path):
    """A host twice as fast would also close the gap that a slow call leaves."""
    step = [
        launch("a", 100),
        think(300),
        launch("b", 500),
        think(450),
        ("record", 0, MAIN, 250 * US),
    ]
    found = findings(db, loop(tmp_path, step))["idle_host", None]
    assert found["us_a_step"] == 200
    assert "If these gaps closed" in found["advice"]


def test_without_its_waits_the_host_runs_ahead(db, tmp_path):
    found = findings(db, loop(tmp_path, [launch("k", 800), ("device_sync", 200 * US)]))
    assert found["idle_sync", None]["us_a_step"] == 200
    assert "If no call waited for the GPU" in found["idle_sync", None]["advice"]


def test_copies_and_communication(db, tmp_path):
    exchange = "launch", work("ncclDevKernel_AllReduce", 300, "comm"), MAIN, 0
    copy = "download", work("copy", 200, "copy"), MAIN, 0
    found = findings(
        db, loop(tmp_path, *([launch("k", t), exchange, copy] for t in (400, 400, 600)))
    )
    assert found["exposed_comm", None]["us_a_step"] == 150
    assert found["pageable_copies", None]["us_a_step"] == 100
    assert found["slow_rank", None]["us_a_step"] == pytest.approx(200)


def test_only_the_slow_launches_are_mended(db, tmp_path):
    step = [*(launch("k", 300 if n == 7 else 20) for n in range(20)), SYNC]
    assert findings(db, loop(tmp_path, step))["long_tail", "k"]["us_a_step"] == 280


def test_no_gain_is_given_without_launch_calls(db, profile):
    [row] = rows(
        db,
        "SELECT advice, saved_ns FROM profile_findings(?)",
        str(profile.kernels("k", [10**6]).save()),
    )
    assert row["saved_ns"] is None
    assert "saves" not in row["advice"]


def test_a_real_finding_agrees_with_what_if():
    db = real_profile("pytorch-train-62k")
    sql = "SELECT saved_ns FROM profile_findings WHERE kind = 'dominant_category'"
    assert value(db, sql) == value(db, "SELECT saved_ns FROM what_if('category:elementwise', 0.5)")


def test_a_real_loader_thread_is_not_the_limit():
    """Its GPU is busy for 97 % of each step."""
    db = real_profile("pytorch-ddp-nccl-overlap")
    assert value(db, "SELECT sum(share_pct) FROM critical_path WHERE kind IN ('host', 'api')") < 5


def test_a_replay_is_told_to_be_neither_captured_nor_compiled(db, tmp_path):
    replay = "graph", [work(f"k{n % 7}", 3) for n in range(300)], [], MAIN, 600 * US
    found = findings(db, loop(tmp_path, [("range", "decode", [replay, think(1)]), SYNC]))
    assert "Replaying a graph" in found["idle_launch", None]["advice"]
    assert "replayed from a graph" in found["costly_phase", None]["advice"]
    assert not [row for row in found.values() if "capture" in row["advice"]]
