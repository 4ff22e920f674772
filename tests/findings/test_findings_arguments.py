"""evidence_sql carries the query's profile and arguments, whatever they hold."""

import re

import pytest
from planted import MS, US, Run, faults, findings
from support.host import error, real_profile, real_profile_names, rows, value
from support.profiles import Profile

ODD = 'it\'s "odd"; -- %s'


def troubled(profile, **place):
    """A run in the range ODD with a fault for each table that serves as evidence."""
    run = Run(profile, **place)
    for i in range(60):
        run.idle(300 * US).step(late=True).copy(200 * US)
        run.kernel(ODD, 4 * MS if i in (9, 31, 40, 55) else 500 * US, grid=(2, 1, 1))
        run.kernel("ncclDevKernel_AllReduce", 300 * US)
    profile.range(ODD, 1, run.now, pid=run.place["pid"])
    return profile


KINDS = {"hot_kernel", "idle_host", "long_tail"}


def check_evidence(db, found):
    """Where the evidence is a sum, it is the finding's."""
    sums = {"pageable_copies": "total_ns", "exposed_comm": "exposed_comm_ns"}
    assert {row["kind"] for row in found} >= KINDS
    for row in found:
        evidence = rows(db, row["evidence_sql"])
        if row["kind"] in sums:
            assert sum(each[sums[row["kind"]]] for each in evidence) == row["impact_ns"]
        if row["kind"] == "hot_kernel" and row["saved_ns"] is None:
            assert {e["label"]: e["total_ns"] for e in evidence}[row["label"]] == row["impact_ns"]


@pytest.mark.parametrize(
    "where",
    [
        "1",
        "from_time = '50ms' AND to_time = '150ms'",
        "warmup = 5",
        "device = 1",
        "pid = 200",
        "file = 'b.sqlite'",
        "in_range = 'it''s*' AND nvtx_scope = 'thread' AND nvtx_names = 'raw'",
    ],
)
def test_evidence_has_the_same_arguments(tmp_path, db, where):
    folder = tmp_path / "o'clock"
    folder.mkdir()
    for name in "ab":
        troubled(troubled(Profile(folder / f"{name}.sqlite")), pid=200, device=1).save()
    check_evidence(db, findings(db, f"profile_findings(?) WHERE {where}", f"{folder}/*.sqlite"))


def test_evidence_still_runs_once_another_profile_is_attached(profile, tmp_path, db):
    db.execute('ATTACH ? AS "a\'b"', [str(troubled(profile).save())])
    found = findings(db)
    other = Profile(tmp_path / "other.sqlite").kernels("k", [5]).save()
    db.execute("ATTACH ? AS other", [str(other)])
    check_evidence(db, found)


def test_evidence_survives_labels_that_differ_between_files(tmp_path, db):
    Profile(tmp_path / "a.sqlite").kernels("void a::k<int>(int)", [MS] * 9, gap=0).save()
    durations = [9 * MS if i == 20 else MS for i in range(40)]
    Profile(tmp_path / "b.sqlite").kernels("void b::k<int>(int)", durations, gap=0).save()
    found = faults(db, "profile_findings(?)", f"{tmp_path}/*.sqlite")
    [tail] = [row for row in found if row["kind"] == "long_tail"]
    assert sum(row["calls"] for row in rows(db, tail["evidence_sql"])) == 40


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("warmup = 9", "warmup leaves no launch"),
        ("device = 3", "no launch has device 3"),
        ("from_time = '1 s'", "from_time"),
        ("profile = 'befor'", "no profile 'befor'"),
    ],
)
def test_errors(profile, where, message):
    db = profile.kernels("k", [MS] * 3).connect()
    assert message in error(db, f"SELECT * FROM profile_findings WHERE {where}")


def test_no_gpu_work(profile):
    db = profile.call("cudaFree", 1, 2).connect()
    assert "no GPU work" in error(db, "SELECT * FROM profile_findings")


def test_launches_that_take_no_time(profile):
    assert findings(profile.kernels("k", [0] * 30, gap=0).connect()) == []


@pytest.mark.parametrize("name", sorted(set(real_profile_names()) - {"v2026-no-kernel-table"}))
def test_real_findings_have_evidence(name):
    db = real_profile(name)
    found = findings(db)
    assert found
    loop = [row for row in found if row["kind"] != "start_up"]
    [steps] = re.findall(r"steps = '(\w+)'", loop[0]["evidence_sql"]) or ["all"]
    span = value(db, "SELECT sum(span_ns) FROM gpu_usage WHERE steps = ?", steps)
    launch_bound = sum(row["impact_ns"] for row in loop if row["kind"] == "launch_bound")
    for row in loop:
        assert row["impact_pct"] == pytest.approx(100 * row["impact_ns"] / span)
        if row["kind"].startswith("idle_"):
            idle = "SELECT sum(total_ns) FROM gpu_idle WHERE 'idle_' || cause = ?"
            total = value(db, f"{idle} AND steps = ?", row["kind"], steps)
            assert total - launch_bound <= row["impact_ns"] <= total


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("v2024-pytorch-graph-level", ["hidden_graphs"]),
        ("v2026-2gpu-nccl-before", ["dominant_category"]),
    ],
)
def test_real_first_findings(name, first):
    assert [row["kind"] for row in findings(real_profile(name))][: len(first)] == first
