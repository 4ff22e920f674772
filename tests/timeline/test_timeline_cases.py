"""Tiny profiles whose answers are plain arithmetic."""

import sqlite3
import struct
from contextlib import closing

import pytest
from support.host import connect, error, tuples, value
from support.profiles import KERNELS, global_id


def launch(profile, name, call, run, *, correlation, pid=100, tid=None, **more):
    profile.call("cudaLaunchKernel", *call, correlation=correlation, pid=pid, tid=tid)
    return profile.kernel(name, *run, correlation=correlation, pid=pid, **more)


def kernel_time(db, where="1"):
    return dict(tuples(db, f"SELECT name, kernel_ns FROM nvtx_stats WHERE {where}"))


def warnings(db):
    return tuples(db, "SELECT kind, count FROM profile_warnings")


def test_two_processes_share_a_correlation_id(profile):
    for pid, name, duration in [(1, "A", 10), (2, "B", 20)]:
        launch(profile, "k", (1, 2), (5, 5 + duration), correlation=5, pid=pid)
        profile.range(name, 0, 3, pid=pid)
    db = profile.connect()
    assert value(db, "SELECT count(*) FROM kernel_launches") == 2
    assert kernel_time(db) == {"A": 10, "B": 20}


def test_a_process_uses_a_correlation_id_again(profile):
    for start, name in [(100, "A"), (200, "B"), (300, "C")]:
        launch(profile, "k", (start, start + 2), (start + 5, start + 9), correlation=5)
        profile.range(name, start, start + 3)
    db = profile.connect()
    assert tuples(db, "SELECT nvtx, queue_ns FROM kernel_launches") == [(n, 3) for n in "ABC"]
    assert value(db, "SELECT calls FROM api_stats") == 3


def test_a_kernel_with_no_api_row(profile):
    db = profile.kernel("k", 5, 15, correlation=1).connect()
    sql = "SELECT calls, kernel_ns, api_count, api_total_ns, queue_total_ns FROM launch_stats"
    assert tuples(db, sql) == [(1, 10, 0, None, None)]
    sql = "SELECT duration_ns, api, api_ns, queue_ns, nvtx, nvtx_path FROM kernel_launches"
    assert tuples(db, sql) == [(10, *[None] * 5)]
    assert warnings(db) == [("no_api_row", 1)]


def test_backward_is_launched_by_another_thread(profile):
    launch(profile, "k", (120, 130), (140, 240), correlation=1, tid=101)
    db = profile.range("backward", 100, 200).range("loader", 100, 200, tid=102).connect()
    assert kernel_time(db) == {"backward": 100, "loader": 0}
    assert kernel_time(db, "nvtx_scope = 'thread'") == {"backward": 0, "loader": 0}
    assert kernel_time(db, "nvtx_scope = 'process'") == {"backward": 100, "loader": 100}
    assert value(db, "SELECT total_ns FROM kernel_stats WHERE in_range = 'backward'") == 100
    assert "nvtx_scope = 'process'" in error(
        db, "SELECT * FROM kernel_stats WHERE in_range = 'loader'"
    )


@pytest.mark.parametrize("event", [59, 60, 70, 71])
def test_every_style_of_range_holds_launches(profile, event):
    launch(profile, "k", (10, 20), (30, 35), correlation=1).range("r", 0, 100, eventType=event)
    assert kernel_time(profile.connect()) == {"r": 5}


def test_events_that_are_no_ranges_and_a_file_with_no_gpu_work(profile):
    profile.range("lib", -5, None, eventType=75, domainId=1).range("mark", 3, None, eventType=34)
    db = profile.range("stale", 0, 10, textId=profile.string("step"), domainId=1).connect()
    sql = "SELECT name, domain, instances, cpu_ns, kernels, gpu_busy_ns FROM nvtx_stats"
    assert tuples(db, sql) == [("step", "lib", 1, 10, None, None)]
    assert "no GPU work" in error(db, "SELECT * FROM gpu_usage")


@pytest.mark.parametrize(
    ("source", "missing"),
    [
        ("nvtx_stats", "no NVTX ranges were recorded"),
        ("kernel_stats WHERE in_range = 'step'", "no NVTX ranges were recorded"),
        ("kernel_share WHERE split_by = 'nvtx'", "no NVTX ranges were recorded"),
        ("gpu_idle WHERE nvtx = 'step'", "no NVTX ranges were recorded"),
        ("api_stats", "no CUDA calls were recorded"),
        ("memcpy_stats", "no copy or memset was recorded"),
    ],
)
def test_a_missing_table_names_the_option_that_records_it(profile, source, missing):
    message = error(profile.kernel("k", 1, 2).connect(), f"SELECT * FROM {source}")
    assert missing in message
    assert "nsys profile --trace=cuda" in message


def test_ranges_without_calls_cannot_choose_launches(profile):
    db = profile.kernel("k", 1, 2).range("step", 0, 9).connect()
    assert "--trace=cuda" in error(db, "SELECT * FROM kernel_stats WHERE in_range = 'step'")
    assert tuples(db, "SELECT cpu_ns, kernel_ns FROM nvtx_stats") == [(9, None)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("kernel_stats WHERE in_range = 'stpe'", "called 'stpe'; the ranges are: step, inner"),
        ("api_stats WHERE nvtx = 'st*'", "no NVTX range is called 'st*'"),
        ("gpu_usage WHERE in_range = 'step, op_id = 4'", "nvtx_names = 'raw'"),
        ("kernel_stats WHERE nvtx = 'step'", "in_range also looks in the ranges within it"),
        ("kernel_launches WHERE warmup = 2", "warmup leaves no launch"),
        ("launch_stats WHERE device = 3", "no launch has device 3; the devices are: 0"),
        ("nvtx_stats WHERE device = 3", "has device 3; the devices are: 0"),
        ("nvtx_stats WHERE pid = 3", "no range has pid 3; the pids are: 100"),
        ("api_stats WHERE from_time = '1s'", "no CUDA call starts between"),
        ("api_stats WHERE split_by = 'stream'", "comma list of: file, pid, nvtx"),
        ("gpu_usage WHERE from_time = '1s'", "the first starts at 30"),
        ("gpu_idle WHERE stream = 1", "the streams are: 7"),
        ("gpu_gaps WHERE min_gap = '1us'", "the longest is 15"),
        ("gpu_gaps WHERE min_gap = -1", "it must be 0 or more"),
    ],
)
def test_an_argument_that_leaves_nothing_says_why(profile, source, message):
    launch(profile, "k", (10, 12), (30, 35), correlation=1)
    launch(profile, "k", (14, 16), (50, 55), correlation=2)
    db = profile.range("step, op_id = 4", 1, 20).range("inner", 5, 18).connect()
    assert message in error(db, f"SELECT * FROM {source}")


def test_busy_time_is_a_union(profile):
    db = profile.kernel("k", 1, 101, stream=7).kernel("k", 1, 101, stream=8).connect()
    assert value(db, "SELECT total_ns FROM kernel_stats") == 200
    assert tuples(db, "SELECT busy_ns, busy_pct FROM gpu_usage") == [(100, 100)]


def test_another_stream_fills_a_gap(profile):
    db = profile.kernel("k", 1, 2).kernel("k", 50, 51).kernel("k", 1, 51, stream=8).connect()
    assert tuples(db, "SELECT * FROM gpu_gaps") == tuples(db, "SELECT * FROM gpu_idle") == []
    assert value(db, "SELECT duration_ns FROM gpu_gaps WHERE stream = 7") == 48


def test_a_window_inside_one_kernel_has_no_gap(profile):
    db = profile.kernel("k", 1, 100).kernel("k", 200, 300).connect()
    window = "WHERE from_time = 20 AND to_time = 30"
    assert tuples(db, f"SELECT span_ns, busy_pct FROM gpu_usage {window}") == [(10, 100)]
    assert tuples(db, f"SELECT * FROM gpu_gaps {window}") == []
    assert tuples(db, f"SELECT * FROM gpu_idle {window}") == []


@pytest.mark.parametrize("table", ["kernel_stats", "launch_stats"])
def test_an_empty_window_gives_the_times_of_the_chosen_part(profile, table):
    profile.kernel("k", 5, 6).kernel("k", 500, 600)
    db = (
        profile.kernel("k", 20, 21, device=1, stream=8)
        .kernel("k", 40, 41, device=1, stream=8)
        .connect()
    )
    sql = f"SELECT * FROM {table} WHERE device = 1 AND from_time = 100"
    assert "the first starts at 20 ns and the last at 40 ns" in error(db, sql)
    assert "no launch meets all the arguments together" in error(db, f"{sql} AND stream = 7")


def test_a_whole_graph_is_busy_time(profile):
    db = profile.kernel("k", 1, 2).kernel("k", 100, 101).graph(2, 100).connect()
    assert tuples(db, "SELECT busy_ns, idle_ns FROM gpu_usage") == [(100, 0)]


@pytest.mark.parametrize(
    ("name", "communicates"),
    [
        ("ncclDevKernel_X", True),
        ("ncclKernel_X(ncclWorkElem)", True),
        ("_Z13ncclKernel_Xv", True),
        ("void vllm::cross_device_reduce_1stage<half, 2>(int)", True),
        ("void (anonymous namespace)::one_shot_all_reduce_kernel<float>()", True),
        ("void small_reduce<float>()", False),
        ("void pack<ncclFunc>(ncclComm *)", False),
    ],
)
def test_exposed_communication(profile, name, communicates):
    db = profile.kernel(name, 1, 11).kernel("gemm", 6, 16, stream=8).connect()
    found = tuples(db, "SELECT comm_ns, exposed_comm_ns, compute_ns FROM gpu_usage")
    assert found == [(10, 5, 10) if communicates else (0, 0, 15)]


def test_a_range_launches_a_kernel_and_a_copy(profile):
    launch(profile, "k", (1, 2), (10, 20), correlation=1).range("r", 0, 9)
    db = profile.call("cudaMemcpy", 3, 4, correlation=2).copy(22, 27, correlation=2).connect()
    sql = "SELECT kernels, kernel_ns, gpu_busy_ns, gpu_span_ns FROM nvtx_stats"
    assert tuples(db, sql) == [(1, 10, 15, 17)]
    sql = "SELECT prev_label, next_label, cause, nvtx FROM gpu_gaps"
    assert tuples(db, sql) == [("k", "[CUDA memcpy Host-to-Device]", "queued", "r")]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("cudaDeviceSynchronize_v3020", "sync"),
        ("cuMemcpyDtoH_v2", "copy"),
        ("cudaFree", "alloc"),
        ("cuMemHostAlloc", "alloc"),
        ("cudaGraphLaunch", "launch"),
        ("cudaGraphAddMemcpyNode", "api"),
        ("cuMemGetAllocationGranularity", "api"),
    ],
)
def test_a_gap_is_put_down_to_the_call_that_fills_it(profile, call, cause):
    launch(profile.kernel("k", 1, 10), "k", (95, 98), (100, 110), correlation=1)
    db = profile.call(call, 20, 90).call("ioctl", 21, 89, table="OSRT_API").connect()
    found = tuples(db, "SELECT cause, host_call FROM gpu_gaps")
    assert found == [(cause, call.removesuffix("_v3020"))]


@pytest.mark.parametrize(
    ("raw", "plain"),
    [
        ("aten::mm, seq = 3, op_id = 7", "aten::mm"),
        ("Mm, stashed seq = 3, op_id = 7, sizes = [[2, 2]]", "Mm, sizes = [[2, 2]]"),
        ("add, op_id = 7, input_op_ids = [(5,0), (0,-1)]", "add"),
        ("block, layer = 3", "block, layer = 3"),
        ("scan, seq = 3x, seq = ", "scan, seq = 3x, seq = "),
        ("größe > [1]", "größe > [1]"),
    ],
)
def test_names_lose_only_their_counters(profile, raw, plain):
    db = launch(profile, "k", (2, 3), (5, 6), correlation=1).range(raw, 1, 9).connect()
    assert value(db, "SELECT nvtx_path FROM kernel_launches WHERE in_range = ?", plain) == plain
    assert value(db, "SELECT name FROM nvtx_stats WHERE nvtx_names = 'raw'") == raw


def test_in_range_can_name_a_domain(profile):
    for domain, start in [(0, 10), (1, 20)]:
        launch(profile, "k", (start, start + 1), (start + 2, 2 * start), correlation=start)
        profile.range("run", start, start + 5, domainId=domain)
    db = profile.range("lib", 0, None, eventType=75, domainId=1).connect()
    assert value(db, "SELECT total_ns FROM kernel_stats WHERE in_range = 'lib:run'") == 18
    assert value(db, "SELECT total_ns FROM kernel_stats WHERE in_range = 'run'") == 26


def test_bad_records_of_every_table_are_left_out_and_counted(profile):
    launch(profile, "k", (2, 3), (5, 6), correlation=1).copy(7, 8).copy(9, 8).memset(0, 0)
    profile.call("cudaFree", 9, 2).range("bad", 9, 2).range("open", 1, None).range("r", 10, 50)
    db = profile.connect()
    assert warnings(db) == [("bad_timestamps", 4), ("unclosed_ranges", 1)]
    assert tuples(db, "SELECT name, cpu_ns FROM nvtx_stats") == [("open", 49), ("r", 40)]
    assert value(db, "SELECT name FROM api_stats") == "cudaLaunchKernel"
    assert value(db, "SELECT calls FROM memcpy_stats") == 1


def test_sums_beyond_64_bits_are_an_error(profile):
    far = 2**62 - 1
    for stream in (1, 2):
        profile.copy(-far, far, stream=stream).call("cudaFree", -far, far).range("r", -far, far)
    db = profile.connect()
    for table in ("memcpy_stats", "api_stats", "nvtx_stats"):
        assert "does not fit in 64 bits" in error(db, f"SELECT * FROM {table}")
    assert value(db, "SELECT busy_ns FROM gpu_usage") == 2 * far


def test_a_launch_shows_its_shape_and_resources(profile):
    resources = {"registersPerThread": 40, "staticSharedMemory": 16, "dynamicSharedMemory": 1024}
    db = profile.kernel("k", 1, 2, grid=(244, 1, 6), **resources).graph(3, 4).connect()
    sql = "SELECT label, grid, block, registers, shared_bytes FROM kernel_launches"
    assert tuples(db, sql) == [
        ("k", "244x1x6", "128x1x1", 40, 1040),
        ("[CUDA graph 1]", *[None] * 4),
    ]


def test_streamed_rows_can_be_read_again(profile):
    db = profile.kernels("k", [1, 2, 3, 4]).connect()
    sql = """SELECT count(*) FROM kernel_launches AS a CROSS JOIN kernel_launches AS b
             WHERE b.warmup = 1 AND a.duration_ns < b.duration_ns"""
    assert value(db, sql) == 6


COUNT = 40_000


@pytest.mark.threads
@pytest.mark.parametrize(
    ("start", "end", "instances_around"),
    [
        ("10 * n", "10 * n + 5", "1"),
        ("10 * n", f"20 * {COUNT} - n", "n"),
        ("10 * n", "10 * n + 25", "min(n, 3)"),
    ],
    ids=["side by side", "each inside the last", "overlapping"],
)
def test_many_ranges_inside_one(profile, start, end, instances_around):
    launch(profile, "k", (1, 2), (3, 4), correlation=0).range("all", 0, 30 * COUNT)
    series = f"WITH s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {COUNT})"
    with closing(sqlite3.connect(profile.save())) as db:
        db.executescript(f"""
            {series} INSERT INTO NVTX_EVENTS (start, end, eventType, text, globalTid)
            SELECT {start}, {end}, 59, 'child', {100 << 24 | 100} FROM s;
            {series} INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId)
            SELECT 10 * n + 1, 10 * n + 2, {100 << 24 | 100}, n FROM s;
            {series} INSERT INTO {KERNELS} (start, end, globalPid, correlationId, deviceId)
            SELECT 10 * n + 3, 10 * n + 6, {100 << 24}, n, 0 FROM s;""")
    db = connect(profile.path)
    assert kernel_time(db) == {"all": 3 * COUNT + 1, "child": 3 * COUNT}
    assert value(db, "SELECT calls FROM kernel_stats WHERE nvtx = 'child'") == COUNT
    assert tuples(db, "SELECT cause, gaps, total_ns FROM gpu_idle") == [
        ("host", COUNT, 5 * COUNT + 2),
        ("api", COUNT, COUNT),
        ("queued", COUNT, COUNT),
    ]
    sql = f"""SELECT (length(nvtx_path) - 3) / 8 = {instances_around}
              FROM (SELECT nvtx_path, start_ns / 10 AS n FROM kernel_launches LIMIT 50 OFFSET 1)"""
    assert tuples(db, sql) == [(1,)] * 50


@pytest.mark.parametrize("duration", [3, 15], ids=["apart", "overlapping"])
def test_many_numbered_ranges_that_never_close(profile, duration):
    for n in range(COUNT):
        profile.range(f"step {n}", 10 * n, None)
        launch(profile, "k", (10 * n, 10 * n + 1), (10 * n, 10 * n + duration), correlation=n + 1)
    db = profile.range("last", 10 * COUNT, 10 * COUNT).connect()
    sql = """SELECT kernels, kernel_ns, gpu_busy_ns, gpu_span_ns FROM nvtx_stats
             WHERE name GLOB 'step *' ORDER BY kernels"""
    assert tuples(db, sql) == [
        (n + 1, (n + 1) * duration, n * min(duration, 10) + duration, n * 10 + duration)
        for n in range(COUNT)
    ]


def test_an_nvprof_file(tmp_path):
    epoch, thread = 1_651_206_361_762_228_249, -1_673_895_920
    on_gpu = "start INT, end INT, deviceId INT, correlationId INT"
    calls = "cbid INT, start INT, end INT, processId INT, threadId INT, correlationId INT"
    with closing(sqlite3.connect(tmp_path / "old.nvvp")) as db:
        db.executescript(
            f"""CREATE TABLE StringTable (_id_ INTEGER PRIMARY KEY, value TEXT);
            INSERT INTO StringTable VALUES (0, '-- null --'), (1, 'k'), (2, 'step'), (3, 'open');
            CREATE TABLE @RUNTIME ({calls});
            INSERT INTO @RUNTIME VALUES (41, $10, $14, 42, {thread}, 1), (9999, $0, $1, 42, 5, 3);
            CREATE TABLE @DRIVER ({calls});
            INSERT INTO @DRIVER VALUES (307, $20, $23, 42, {thread}, 2);
            CREATE TABLE @CONCURRENT_KERNEL ({on_gpu}, name INT);
            INSERT INTO @CONCURRENT_KERNEL VALUES ($30, $40, 0, 2, 1);
            CREATE TABLE @MEMCPY ({on_gpu}, copyKind INT, srcKind INT, dstKind INT, bytes INT);
            INSERT INTO @MEMCPY VALUES ($15, $19, 0, 1, 1, 2, 3, 64);
            CREATE TABLE @MARKER
              (flags INT, timestamp INT, id INT, objectId BLOB, name INT, domain INT);
            INSERT INTO @MARKER
            VALUES (4, $25, 1, ?, 0, 0), (2, $5, 1, ?, 2, 0), (2, $50, 2, ?, 3, 0),
              (1, $60, 3, ?, 2, 0), (4, $2, 4, ?, 0, 0);""".replace("@", "CUPTI_ACTIVITY_KIND_")
            .replace("$", f"{epoch} + ")
            .replace("?", f"x'{struct.pack('<iii', 42, thread, 0).hex()}'")
        )
    db = connect(tmp_path / "old.nvvp")
    sql = "SELECT start_ns, api, queue_ns, nvtx FROM kernel_launches WHERE nvtx_scope = 'thread'"
    assert tuples(db, sql) == [(30, "cuLaunchKernel", 7, "step")]
    assert tuples(db, "SELECT name, total_ns FROM api_stats") == [
        ("cudaMemcpyAsync", 4),
        ("cuLaunchKernel", 3),
        ("[runtime call 9999]", 1),
    ]
    sql = "SELECT operation, source_kind, destination_kind, gb_per_s FROM memcpy_stats"
    assert tuples(db, sql) == [("Host-to-Device", "Pinned", "Device", 16)]
    sql = "SELECT name, domain, cpu_ns, gpu_busy_ns FROM nvtx_stats"
    assert tuples(db, sql) == [("step", None, 20, 14), ("open", None, 10, 0)]
    assert tuples(db, "SELECT start_ns, end_ns, cause FROM gpu_gaps") == [(19, 30, "queued")]


def test_a_range_that_ends_on_another_thread_belongs_to_neither(profile):
    launch(profile, "k", (10, 20), (30, 35), correlation=1)
    for name, tid in [("handed over", 101), ("own", 100)]:
        profile.range(name, 1, 100, eventType=60, endGlobalTid=global_id(100, tid))
    db = profile.connect()
    assert kernel_time(db, "nvtx_scope = 'thread'") == {"handed over": 0, "own": 5}
    assert kernel_time(db) == {"handed over": 5, "own": 5}
