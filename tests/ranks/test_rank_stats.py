import gzip
import json
import statistics

import pytest
from support.host import connect, rows, shared, tuples, value
from support.profiles import KERNELS, Profile

REDUCE = "ncclDevKernel_AllReduce"
WAITS = "SELECT file, waited_ns, late_count, straggler FROM rank_stats('r*')"
UNPAIRED = "SELECT message FROM profile_warnings('r*') WHERE kind = 'unpaired_collectives'"


@pytest.fixture
def ranks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [Profile(tmp_path / f"r{rank}") for rank in range(3)]


def save(ranks):
    for rank in ranks:
        rank.save()


def test_the_late_rank_has_the_shortest_collective(db, ranks):
    save([ranks[0].kernels(REDUCE, [100]), ranks[1].kernels(REDUCE, [10], start=9**9)])
    assert tuples(db, WAITS) == [("r1", 0, 1, "waits least"), ("r0", 90, 0, None)]
    assert tuples(db, UNPAIRED) == []


def test_every_column(db, ranks):
    for rank, compute, reduces in zip(
        ranks, (100, 150, 80), ([60, 9, 5], [10, 12, 5], [80, 30, 5])
    ):
        rank.kernel("gemm", 1, 1 + compute).kernel("gemm", 1, 11, stream=8).kernels(
            REDUCE, reduces, gap=0
        ).copy(1500, 2001)
    save(ranks)
    found = tuples(db, "SELECT * FROM rank_stats('r*')")
    assert found[0][12:] == (None, None, None)
    assert [row[:12] for row in found] == [
        ("r1", 100, 0, 187, 150, 27, 100 * (150 + 27 + 501) / 2000, 50, 3, 1, "waits least", 120),
        ("r0", 100, 0, 184, 100, 74, 100 * (100 + 74 + 501) / 2000, 0, 50, 1, None, 24),
        ("r2", 100, 0, 205, 80, 115, 100 * (80 + 115 + 501) / 2000, -20, 91, 0, None, 0),
    ]


def test_a_window_does_not_shift_the_pairs(db, ranks):
    save(
        [
            ranks[0].kernels(REDUCE, [500, 30], start=1000),
            ranks[1].kernels(REDUCE, [10, 20], start=5000),
        ]
    )
    found = tuples(db, f"{WAITS} WHERE from_time = 1200")
    assert [row[:3] for row in found] == [("r1", 0, 2), ("r0", 10, 0)]


def test_collectives_pair_by_name(db, ranks):
    ranks[0].kernels(REDUCE, [50]).kernels("ncclDevKernel_AllGather", [7], start=2000)
    ranks[1].kernels("ncclDevKernel_AllGather", [9]).kernels(REDUCE, [40], start=2000)
    save(ranks[:2])
    assert [row[:3] for row in tuples(db, WAITS)] == [("r1", 2, 1), ("r0", 10, 1)]


def test_collectives_that_do_not_pair(db, ranks):
    ranks[0].kernels(REDUCE, [50]).kernel("gemm", 1, 101)
    ranks[1].kernels("ncclDevKernel_Broadcast", [5]).kernel("gemm", 1, 201)
    save(ranks[:2])
    assert tuples(db, WAITS) == [("r1", None, None, "computes longest"), ("r0", None, None, None)]
    assert "different ones" in value(db, UNPAIRED)


@pytest.mark.parametrize("count", [2, 3])
def test_two_unrelated_files_may_be_meant_for_a_diff(db, ranks, count):
    save([rank.kernel("gemm", 1, 101) for rank in ranks[:count]])
    assert ("kstats diff" in value(db, UNPAIRED)) == (count == 2)


def test_a_stray_collective_costs_only_itself(db, ranks):
    save([ranks[0].kernels(REDUCE, [50]), ranks[1].kernels(REDUCE, [5, 7], start=900, gap=138)])
    assert tuples(db, WAITS) == [("r1", 0, 1, "waits least"), ("r0", 43, 0, None)]
    assert "1 of 3 collectives" in value(db, UNPAIRED)


def test_one_clock_shows_that_a_trace_is_out_of_step(db, ranks):
    save([ranks[0].kernels(REDUCE, [50]).kernels(REDUCE, [9], start=7000, pid=200, device=1)])
    assert [row[1] for row in tuples(db, WAITS)] == [None, None]
    assert "do not overlap" in value(db, UNPAIRED)


def test_even_ranks_have_no_straggler(db, ranks):
    for index, rank in enumerate(ranks):
        rank.kernel("gemm", 1, 901).kernels(REDUCE, [100 + index])
    save(ranks)
    assert [row[3] for row in tuples(db, WAITS)] == [None] * 3


def test_the_simulated_straggler(simulated_db):
    assert (
        value(simulated_db, "SELECT file FROM rank_stats('rank*.sqlite') WHERE straggler NOT NULL")
        == "rank2.sqlite"
    )


def durations_by_rank(paths, condition):
    found = {}
    for path in paths:
        sql = f"""SELECT globalPid >> 24 & 0xFFFFFF, end - start FROM {KERNELS}
                  JOIN StringIds ON id = demangledName WHERE {condition} ORDER BY start"""
        for pid, duration in tuples(connect(path), sql):
            found.setdefault(pid, []).append(duration)
    return found


@pytest.mark.parametrize(
    "pattern", ["ranks4-*", "v2026-2gpu-nccl-before*", "v2026-2gpu-nccl-after*"]
)
def test_real_nccl_jobs_against_plain_sql(db, pattern):
    durations = durations_by_rank(shared("profiles").glob(pattern), "value LIKE 'nccl%'")
    shortest = [min(nth) for nth in zip(*durations.values())]
    found = rows(db, "SELECT * FROM rank_stats(?)", str(shared("profiles") / pattern))
    assert {row["pid"]: (row["waited_ns"], row["late_count"]) for row in found} == {
        pid: (sum(own) - sum(shortest), sum(a == b for a, b in zip(own, shortest)))
        for pid, own in durations.items()
    }
    waits = [sum(nth) - len(nth) * min(nth) for nth in zip(*durations.values())]
    caused = {
        pid: sum(wait for wait, a, b in zip(waits, own, shortest) if a == b)
        for pid, own in durations.items()
    }
    sql = "SELECT pid, caused_wait_ns FROM rank_stats(?)"
    assert dict(tuples(db, sql, str(shared("profiles") / pattern))) == caused
    # The rank that waits least is blamed only if it is also the one that the others wait for.
    least = min(durations, key=lambda pid: sum(durations[pid]))
    blamed = least == max(caused, key=caused.get)
    assert blamed == ("ranks4" not in pattern)
    assert (found[0]["pid"], found[0]["straggler"]) == (least, "waits least" if blamed else None)


def test_a_real_mpi_job_is_judged_by_compute(db):
    totals = {
        pid: sum(own)
        for pid, own in durations_by_rank(shared("profiles").glob("ranks8-*"), "1").items()
    }
    pattern = str(shared("profiles") / "ranks8-*")
    first = rows(db, "SELECT * FROM rank_stats(?)", pattern)[0]
    assert (first["device"], first["straggler"], first["waited_ns"]) == (
        6,
        "computes longest",
        None,
    )
    assert first["vs_median_pct"] == pytest.approx(
        100 * (max(totals.values()) / statistics.median(totals.values()) - 1)
    )
    assert "compare compute_ns" in value(db, UNPAIRED.replace("'r*'", "?"), pattern)


@pytest.mark.parametrize(("shift", "paired"), [(900_000, True), (200_000_000, False)])
def test_collectives_of_two_files_pair_only_under_one_clock_offset(db, ranks, shift, paired):
    second = 10**9
    for n in range(1, 4):
        ranks[0].kernel(REDUCE, n * second, n * second + 5000)
        start = (n + 50) * second + n * shift
        ranks[1].kernel(REDUCE, start, start + 1000)
    save(ranks[:2])
    assert value(db, "SELECT max(waited_ns) FROM rank_stats('r*')") == (12_000 if paired else None)
    assert bool(tuples(db, UNPAIRED)) != paired


@pytest.mark.once
def test_eight_real_ranks_against_plain_python(db):
    paths, lengths = sorted(shared("runs").glob("dlrm-rank*")), []
    for path in paths:
        events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
        own = [e for e in events if e.get("cat") == "kernel" and "nccl" in e["name"]]
        lengths.append([1000 * e["dur"] for e in sorted(own, key=lambda e: e["ts"])])
    transfer = sum(map(min, zip(*lengths, strict=True)))
    pattern = str(shared("runs") / "dlrm-rank*")
    sql = "SELECT rank, waited_ns, straggler NOT NULL FROM rank_stats(?) ORDER BY rank"
    assert tuples(db, sql, pattern) == [
        (rank, sum(own) - transfer, rank == 7) for rank, own in enumerate(lengths)
    ]
    sql = "SELECT collective, calls FROM collective_stats(?)"
    assert tuples(db, sql, pattern) == [("AllToAll", 40), ("AllReduce", 24)]
