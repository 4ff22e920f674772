"""Kinds, sizes and groups, from the records and ranges around a launch."""

import json

import pytest
from support import chrome
from support.host import shared, tuples, value
from support.jobs import US, Job

SEND_RECV = "ncclDevKernel_SendRecv(ncclDevComm*)"
SIZES = "SELECT collective, bytes, ranks, calls FROM collective_stats"


def payload(size=None, group=7, **more):
    sized = {} if size is None else {"Message size [bytes]": size}
    return json.dumps({"NCCL communicator ID": 2**63 + group, **sized, **more})


def launch(profile, start, name=SEND_RECV, **place):
    profile.call("cuLaunchKernelEx", start, start + 5, correlation=start)
    profile.kernel(name, start + 100, start + 200, correlation=start, **place)


@pytest.mark.parametrize("form", ["trace", "export"])
def test_a_size_is_that_of_the_whole_array(db, tmp_path, form):
    files = Job(4, more=["sharded"]).save(tmp_path, form)
    sql = "SELECT collective, bytes, ranks, bus_gb_per_s FROM collective_stats(?) ORDER BY 1"
    assert tuples(db, sql, files) == [
        ("AllGather", 8_000_000, 4, 20 * 3 / 4),
        ("ReduceScatter", 4_000_000, 4, 20 * 3 / 4),
    ]


@pytest.mark.parametrize(("made", "whole"), [(True, (8000, 8)), (False, (None, None))])
def test_one_rank_s_share_needs_the_size_of_its_group(profile, made, whole):
    if made:
        profile.range("ncclCommInitRank", 1, 9, jsonText=payload(**{"No. of ranks": 8, "Rank": 3}))
    profile.range("ncclAllGather", 1000, 1050, jsonText=payload(1000))
    launch(profile, 1010)
    assert tuples(profile.connect(), SIZES) == [("AllGather", *whole, 1)]


def test_a_payload_among_the_strings_and_older_keys(profile):
    profile.range(
        "ncclBroadcast", 1000, 1050, jsonTextId=profile.string('{"Bytes": 64, "Root": 0}')
    )
    launch(profile, 1010)
    assert tuples(profile.connect(), SIZES) == [("Broadcast", 64, None, 1)]


@pytest.mark.parametrize(
    ("calls", "around", "row"),
    [
        (["AllReduce"] * 3, None, ("AllReduce", 300)),
        (["Send", "Recv", "Send", "Recv"], None, ("SendRecv", 200)),
        (["Send", "Recv", "Send", "Recv"], "nccl:all_to_all, op_id = 9", ("AllToAll", 200)),
        (["AllReduce"], "nccl:all_reduce_barrier", ("Barrier", 100)),
        (["AllReduce", "Broadcast"], None, ("SendRecv", None)),
    ],
)
def test_a_group_of_calls_is_launched_at_its_end(profile, calls, around, row):
    # As in a graph's capture, this launches nothing.
    profile.range("ncclAllReduce", 500, 505, jsonText=payload(9999))
    profile.range("ncclGroupStart", 1000, 1001).range("ncclGroupStart", 1002, 1003)
    for number, name in enumerate(calls):
        profile.range(f"nccl{name}", 1010 + 10 * number, 1015 + 10 * number, jsonText=payload(100))
    profile.range("ncclGroupEnd", 1090, 1091).range("ncclGroupEnd", 1100, 1150)
    if around:
        profile.range(around, 990, 1160)
    launch(profile, 1110)
    assert tuples(profile.connect(), SIZES) == [(*row, None, 1)]


def test_one_thread_that_drives_two_gpus(profile):
    profile.range("ncclGroupStart", 1000, 1001).range("ncclGroupEnd", 1100, 1150)
    for device in range(2):
        profile.range(
            "ncclAllReduce", 1010 + 10 * device, 1015 + 10 * device, jsonText=payload(100)
        )
        launch(profile, 1110 + 10 * device, device=device)
    assert tuples(profile.connect(), SIZES) == [("AllReduce", 100, 2, 2)]


@pytest.mark.once
def test_real_sizes_in_an_export(db):
    path = str(shared("runs/vit-5-parallel.sqlite"))
    db.execute("ATTACH ? AS vit", [f"file:{path}?mode=ro"])
    theirs = """SELECT json_extract(jsonText, '$."Message size [bytes]"'), count(*)
                FROM vit.NVTX_EVENTS WHERE jsonText NOT NULL GROUP BY 1 ORDER BY 1"""
    ours = "SELECT bytes, calls FROM collective_stats(?) ORDER BY 1"
    assert tuples(db, ours, path) == tuples(db, theirs)


def traced(tmp_path, work, recorded=True, ranks=2):
    """Two steps, each with an all-gather whose launches make `work`, and a copy outside it."""
    events = []
    for start in (0, 2000 * US):
        arguments = {"Collective name": "_allgather_base", "Group size": ranks, "dtype": "Byte"}
        arguments |= {"In msg nelems": 500, "Out msg nelems": 1000}
        if recorded:
            events.append(chrome.event("cpu_op", "record_param_comms", start, 90, **arguments))
        events.append(chrome.event("user_annotation", "nccl:_all_gather_base", start + 1, 80))
        for number, name in enumerate([*work, "Memcpy PtoP (Device -> Device)"]):
            at = start + (10 * (number + 1) if number < len(work) else 500)
            kind = "gpu_memcpy" if name.startswith("Mem") else "kernel"
            events.append(
                chrome.call("cudaMemcpyAsync" if "Mem" in name else "cuLaunchKernel", at, 5, at)
            )
            events.append(chrome.on_gpu(kind, name, start + (number + 1) * 200 * US, 100 * US, at))
        events.append(chrome.kernel("gemm", start + 1500 * US, 100 * US, 0))
    return chrome.save(tmp_path / "t.json", events)


PEER, OWN = "Memcpy PtoP (Device -> Device)", "Memcpy DtoD (Device -> Device)"


@pytest.mark.parametrize(
    ("work", "options", "busy", "total"),
    [
        ([SEND_RECV], {}, 100, 100),
        ([SEND_RECV], {"recorded": False}, 100, 100),
        ([PEER], {}, 100, 100),
        ([PEER], {"recorded": False}, 100, 100),
        ([OWN, PEER, PEER], {}, 300, 500),
        ([OWN], {}, 100, 100),
        ([OWN, SEND_RECV], {}, 100, 100),
    ],
)
def test_the_range_around_the_launch_says_what_it_is(db, tmp_path, work, options, busy, total):
    path = traced(tmp_path, work, **options)
    sql = "SELECT collective, bytes, calls, total_ns FROM collective_stats(?)"
    assert tuples(db, sql, path) == [("AllGather", None if options else 1000, 2, 2 * total * US)]
    assert value(db, "SELECT exposed_comm_ns FROM gpu_usage(?)", path) == 2 * busy * US
    sql = """SELECT total_ns FROM time_by('activity', ?)
             WHERE steps = 'all' AND item = 'communication'"""
    assert value(db, sql, path) == 2 * busy * US


def test_a_group_of_one_rank_only_copies(db, tmp_path):
    assert value(db, "SELECT comm_ns FROM gpu_usage(?)", traced(tmp_path, [OWN], ranks=1)) == 0


def test_copies_between_gpus_in_an_export(profile):
    profile.range("ncclAllGather", 1000, 1050)
    for start in (1010, 2010):
        profile.call("cudaMemcpyBatchAsync", start, start + 5, correlation=start)
        profile.copy(start + 100, start + 400, kind=10, source=2, correlation=start)
    profile.kernel("gemm", 3000, 3100)
    db = profile.connect()
    assert value(db, "SELECT sum(calls) FROM memcpy_stats") == 2
    assert tuples(db, "SELECT exposed_comm_ns, exposed_copy_ns FROM gpu_usage") == [(300, 300)]
    assert tuples(db, SIZES) == [("AllGather", None, None, 1)]
    assert value(db, "SELECT sum(calls) FROM memcpy_stats") == 2
