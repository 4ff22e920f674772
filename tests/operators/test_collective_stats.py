"""collective_stats, against Python on real files and nccl-tests' formulas on simulated ones."""

from collections import defaultdict

import pytest
from support.host import error, real_profile, shared, tuples
from support.profiles import KERNELS
from torch_events import Trace, duration, of_category, real

TIMES = "calls, total_ns, wait_ns, transfer_ns"


def save(traces, folder):
    for rank, trace in enumerate(traces):
        trace.save(folder / f"rank{rank}.json")
    return str(folder / "rank*.json")


@pytest.mark.once
@pytest.mark.parametrize("name", ["2024-nccl-args", "2026-mi300-ddp-resnet"])
def test_real_sizes_of_one_rank(db, name):
    path, events = real(name)
    times = defaultdict(list)
    for kernel in of_category(events, "kernel"):
        if "Collective name" in (args := kernel["args"]):
            size = args["In msg nelems"] * {"Float": 4, "Long": 8, "BFloat16": 2}[args["dtype"]]
            times[args["Collective name"], size, args["Group size"]].append(duration(kernel))
    sql = f"""SELECT lower(collective), bytes, ranks, {TIMES}, gb_per_s, bus_gb_per_s
              FROM collective_stats(?) WHERE bytes"""
    found = {row[:3]: row[3:] for row in tuples(db, sql, path)}
    assert found.keys() == times.keys()
    for (kind, size, n), all_times in times.items():
        rate = size * len(all_times) / sum(all_times)
        factor = {"allreduce": 2 * (n - 1) / n, "broadcast": 1}[kind]
        expected = len(all_times), sum(all_times), None, None, rate, rate * factor
        assert found[kind, size, n] == pytest.approx(expected)


@pytest.mark.once
def test_real_waits_of_four_ranks(db):
    sql = f"""SELECT end - start FROM {KERNELS} JOIN StringIds ON id = demangledName
              WHERE value LIKE 'nccl%' ORDER BY start"""
    ranks = [[t for (t,) in tuples(real_profile(f"ranks4-nccl-{x}"), sql)] for x in "abcd"]
    transfer = sum(map(min, zip(*ranks, strict=True)))
    expected = [(len(own), sum(own), sum(own) - transfer, transfer) for own in ranks]
    pattern = str(shared("profiles/ranks4-nccl-*.sqlite"))
    sql = f"SELECT {TIMES} FROM collective_stats(?)"
    assert tuples(db, f"{sql} WHERE split_by = 'file' ORDER BY file", pattern) == expected
    assert tuples(db, sql, pattern) == [tuple(map(sum, zip(*expected, strict=True)))]
    assert tuples(db, f"{sql} WHERE file = ?", pattern, pattern.replace("*", "b")) == [expected[1]]


@pytest.mark.parametrize(
    ("name", "elements", "out", "shown", "factor"),
    [
        ("allreduce", 4000, 4000, "AllReduce", 2 * 3 / 4),
        ("_allgather_base", 1000, 4000, "AllGather", 3 / 4),
        ("reduce_scatter_tensor_coalesced", 4000, 1000, "ReduceScatter", 3 / 4),
        ("all_to_allv", 4000, 4000, "AllToAll", 3 / 4),
        ("broadcast", 4000, 4000, "Broadcast", 1),
        ("reduce", 4000, 4000, "Reduce", 1),
    ],
)
def test_a_late_rank_does_not_lower_the_bandwidth(db, tmp_path, name, elements, out, shown, factor):
    traces = [Trace() for _ in range(4)]
    for transfer, late in [(500, 2), (700, 0), (600, 2)]:
        for rank, trace in enumerate(traces):
            trace.collective(name, transfer + 9000 * (rank != late), elements, out, dtype="Half")
    sql = (
        f"SELECT collective, bytes, ranks, {TIMES}, gb_per_s, bus_gb_per_s FROM collective_stats(?)"
    )
    wait, transfer, rate = 3 * 3 * 9000, 4 * 1800, 8000 / 600
    assert tuples(db, sql, save(traces, tmp_path)) == [
        pytest.approx((shown, 8000, 4, 12, wait + transfer, wait, transfer, rate, rate * factor))
    ]


def test_each_group_pairs_by_itself(db, tmp_path):
    traces = [Trace() for _ in range(4)]
    for trace, time in zip(traces, [100, 150, 900, 700], strict=True):
        trace.collective("allreduce", time, ranks=2, group=str(1 + (time > 500)))
        trace.collective("allreduce", time + 1000, ranks=4)
    sql = "SELECT ranks, wait_ns, transfer_ns FROM collective_stats(?)"
    assert tuples(db, sql, save(traces, tmp_path)) == [
        (4, 50 + 800 + 600, 4 * 1100),
        (2, 50 + 200, 2 * 100 + 2 * 700),
    ]


@pytest.mark.parametrize(
    "sizes",
    [[[10, 10], [20, 20]], [[10], [10], [10]]],
    ids=["other sizes", "more ranks than the group has"],
)
def test_no_wait_is_told_where_ranks_do_not_pair(db, tmp_path, sizes):
    traces = [Trace() for _ in sizes]
    for rank, own in enumerate(sizes):
        for elements in own:
            traces[rank].collective("allreduce", 100 + 100 * rank, elements, ranks=2)
    sql = """SELECT DISTINCT wait_ns, transfer_ns, round(gb_per_s * total_ns / calls / bytes, 9)
             FROM collective_stats(?)"""
    assert tuples(db, sql, save(traces, tmp_path)) == [(None, None, 1)]


def test_sends_are_not_paired_and_a_barrier_has_no_bandwidth(db, tmp_path):
    traces = [Trace(), Trace()]
    for rank, trace in enumerate(traces):
        trace.collective("barrier", 800 + rank, 1, ranks=2)
        trace.collective("send", 100 + 200 * rank, 100, ranks=2)
    sql = "SELECT collective, wait_ns, gb_per_s, bus_gb_per_s FROM collective_stats(?)"
    assert tuples(db, sql, save(traces, tmp_path)) == [
        ("Barrier", 1, None, None),
        ("Send", None, 2, 2),
    ]


@pytest.mark.parametrize("arguments", ["1", "steps = '4-9'", "steps = 'steady'"])
def test_waits_are_those_of_rank_stats(simulated_db, arguments):
    ours = f"""SELECT file, wait_ns FROM collective_stats('rank*.sqlite')
               WHERE split_by = 'file' AND {arguments} ORDER BY file"""
    theirs = f"SELECT file, waited_ns FROM rank_stats('rank*.sqlite') WHERE {arguments} ORDER BY 1"
    assert tuples(simulated_db, ours) == tuples(simulated_db, theirs)


def test_a_device_keeps_its_wait_when_it_is_chosen_alone(profile):
    for device, start in enumerate([100, 400]):
        profile.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", start, 500, device=device)
    sql = f"SELECT collective, bytes, ranks, {TIMES} FROM collective_stats WHERE device = 0"
    assert tuples(profile.connect(), sql) == [("AllReduce", None, 2, 1, 400, 300, 100)]


def test_no_collective(profile, simulated_db):
    profile.kernel("gemm", 1, 9)
    assert "nsys profile" in error(profile.connect(), "SELECT * FROM collective_stats")
    assert "leave one out" in error(simulated_db, "SELECT * FROM collective_stats WHERE stream = 7")
