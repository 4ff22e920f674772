"""A recording that is not whole gets a warning, and no conclusion rests on what it spoils."""

import shutil

import pytest
from planted import FULL_GRID, MS, US, Run, faults, findings
from support.host import connect, edit, error, real_profile, shared, tuples, value
from support.profiles import CALLS, COPIES, KERNELS, Profile, global_id

SECOND = 1000 * MS
DOUBTS = "'missing_gpu_rows', 'clock_offset', 'stream_overlap', 'shared_device'"


def doubts(db):
    return tuples(db, f"SELECT kind, count FROM profile_warnings WHERE kind IN ({DOUBTS})")


def causes(db):
    return {cause for (cause,) in tuples(db, "SELECT cause FROM gpu_gaps")}


def kinds(found):
    return [row["kind"] for row in found]


@pytest.mark.parametrize("wait", [None, "cudaStreamSynchronize"])
@pytest.mark.parametrize("kept", [0, 4, 9])
def test_ten_graph_launches_with_rows_for_one(profile, kept, wait):
    profile.call("cudaMemcpy", 5 * MS, 10 * MS, correlation=50).copy(6 * MS, 9 * MS, correlation=50)
    for i, start in enumerate(range(10 * MS, 110 * MS, 10 * MS)):
        profile.call("cudaGraphLaunch", start, start + 5 * US, correlation=i + 1)
        if wait:
            profile.call(wait, start + 6 * US, start + 10 * MS - US)
        if i == kept:
            profile.graph(start + 9 * US, start + 10 * MS - 2 * US, correlation=i + 1)
    profile.call("cudaMemcpy", 110 * MS, 112 * MS, correlation=51)
    db = profile.copy(110 * MS + US, 111 * MS, kind=2, correlation=51).connect()
    assert doubts(db) == [("missing_gpu_rows", 9)]
    sql = "SELECT DISTINCT cause FROM gpu_gaps WHERE min_gap = '5ms'"
    assert tuples(db, sql) == [("unknown",)]
    assert not [kind for kind in kinds(findings(db)) if kind.startswith("idle")]


@pytest.mark.parametrize(
    ("then", "lost"),
    [(None, 0), ("cudaDeviceSynchronize", 9), ("cudaStreamSynchronize", 9), ("cudaMemcpy", 9)],
)
def test_launches_still_queued_at_the_end_are_not_lost_unless_awaited(profile, then, lost):
    for i in range(1, 11):
        profile.call("cudaLaunchKernel", 10 * i * US, (10 * i + 5) * US, correlation=i)
    profile.kernel("k", 20 * US, MS, correlation=1)
    if then:
        profile.call(then, 200 * US, 10 * MS)
    assert doubts(profile.connect()) == [("missing_gpu_rows", lost)] * bool(lost)


@pytest.mark.parametrize("beside", ["copy", "collective"])
def test_work_that_lost_kernels_hid_is_not_called_exposed(profile, beside):
    run = Run(profile)
    for i in range(20):
        start = run.now
        run.kernel("gemm", MS, late=True)
        if 0 < i < 19:
            profile.tables[KERNELS].pop()
        if beside == "copy":
            profile.copy(start + US, run.now, source=1, stream=9)
        else:
            profile.kernel("ncclDevKernel_AllReduce", start + US, run.now, stream=9)
    db = profile.connect()
    assert doubts(db) == [("missing_gpu_rows", 18)]
    assert faults(db) == []


@pytest.mark.parametrize(("calls", "straggler"), [(10, "computes longest"), (20, None)])
def test_a_rank_whose_kernels_were_lost_makes_no_other_a_straggler(profile, calls, straggler):
    for device, (launched, recorded) in enumerate([(20, 20), (calls, 10)]):
        run = Run(profile, pid=device + 1, device=device)
        for i in range(launched):
            run.kernel("gemm", MS, late=True)
            if i >= recorded:
                profile.tables[KERNELS].pop()
    found = tuples(profile.connect(), "SELECT device, straggler FROM rank_stats")
    assert found == [(0, straggler), (1, None)]


def test_launches_that_run_nothing_are_not_lost(profile):
    profile.call("cudaStreamBeginCapture", 10, 11).call("cudaLaunchKernel", 12, 13, correlation=1)
    profile.call("cudaStreamEndCapture", 14, 15).call("cudaLaunchHostFunc", 16, 17, correlation=2)
    profile.call("cudaLaunchKernel", 18, 19, correlation=3).tables[CALLS][-1]["returnValue"] = 9
    profile.call("cudaLaunchKernel", 20, 29, correlation=4)
    profile.call("cuLaunchKernel", 22, 27, correlation=5).kernel("k", 30, 40, correlation=5)
    assert doubts(profile.call("cudaDeviceSynchronize", 31, 50).connect()) == []


def test_launch_calls_and_no_kernel_table(profile):
    for i in range(1, 6):
        profile.call("cudaLaunchKernel", 10 * i, 10 * i + 5, correlation=i)
    db = profile.connect()
    assert tuples(db, "SELECT kind, count FROM profile_warnings") == [("missing_gpu_rows", 5)]
    for table in ("kernel_stats", "gpu_usage", "profile_findings"):
        assert "although 5 launch calls were" in error(db, f"SELECT * FROM {table}")


@pytest.mark.parametrize(
    ("text", "pid", "count"),
    [
        ("Number of incomplete CUPTI events dropped: 112.", 100, 112),
        ("Some CUPTI events might be missing.", 100, 1),
        ("Not all CUDA events might have been collected.", 100, 1),
        ("Not all CUDA events might have been collected.", 555, None),  # which recorded nothing
        ("Number of CUDA events collected: 9.", 100, None),
    ],
)
def test_what_nsys_says_of_lost_events(profile, text, pid, count):
    profile.call("cudaLaunchKernel", 1, 2, correlation=1).kernel("k", 5, 9, correlation=1)
    db = profile.add("DIAGNOSTIC_EVENT", severity=1, text=text, globalPid=global_id(pid)).connect()
    found = tuples(db, "SELECT kind, count FROM profile_warnings")
    assert found == [("dropped_events", count)] * bool(count)


STARTED = "Profiling started due to cudaProfilerStart API invoked in the application."
FLUSHED = "Buffers holding CUDA trace data will be flushed on CudaProfilerStop() call."


@pytest.mark.parametrize(
    ("said", "pid", "doubted"),
    [
        ([STARTED, FLUSHED], 100, []),
        ([STARTED, FLUSHED], 555, ["CUDA", "NVTX"]),
        ([STARTED], 100, ["CUDA", "NVTX"]),
        ([FLUSHED, "No NVTX events collected. Does the process use NVTX?"], 100, ["CUDA"]),
    ],
)
def test_a_process_that_outlives_its_recording_may_have_lost_nothing(profile, said, pid, doubted):
    profile.call("cudaLaunchKernel", 1, 2, correlation=1).kernel("k", 5, 9, correlation=1)
    for kind in ("CUDA", "NVTX"):
        text = f"Not all {kind} events might have been collected."
        profile.add("DIAGNOSTIC_EVENT", severity=2, text=text, globalPid=global_id(100))
    for text in said:
        profile.add("DIAGNOSTIC_EVENT", severity=1, text=text, globalPid=global_id(pid))
    found = tuples(profile.connect(), "SELECT substr(message, 24, 4) FROM profile_warnings")
    assert found == [(kind,) for kind in doubted]


def test_real_reports_of_lost_events():
    sql = "SELECT kind, count FROM profile_warnings"
    dropped = connect(shared("recordings/openacc-dropped-kernels.sqlite"))
    assert tuples(dropped, sql) == [("dropped_events", 4000 - 3888)]
    assert tuples(real_profile("v2024-pytorch-eager-nvtx"), sql) == []


@pytest.mark.once
def test_of_the_real_files_only_one_that_was_thinned_is_doubted(db):
    patterns = ("profiles/*.sqlite", "recordings/*.sqlite", "traces/*.json*", "traces/*kernel*.csv")
    sql = f"SELECT kind FROM profile_warnings(?) WHERE kind IN ({DOUBTS})"
    paths = [path for pattern in patterns for path in shared("").glob(pattern)]
    found = [(path.name, *row) for path in paths for row in tuples(db, sql, str(path))]
    assert found == [("rocprofv3-decode_kernel_trace.csv", "missing_gpu_rows")]


def waiting_loop(profile, wait, offset):
    """1 ms on the GPU, which the host waits for, and then 9 ms on the host."""
    for i in range(20):
        start = 10**6 * SECOND + i * 10 * MS
        on_gpu = start + offset
        profile.call("cudaLaunchKernel", start, start + 5 * US, correlation=2 * i + 1)
        profile.kernel("k", on_gpu + 10 * US, on_gpu + 990 * US, correlation=2 * i + 1)
        profile.call(wait, start + 6 * US, start + MS, correlation=2 * i + 2)
        if wait == "cudaMemcpy":
            profile.copy(on_gpu + 992 * US, on_gpu + 995 * US, kind=2, correlation=2 * i + 2)
    return profile.connect()


WAITS = ["cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaMemcpy"]


@pytest.mark.parametrize("wait", WAITS)
@pytest.mark.parametrize("offset", [400_000 * SECOND, 20 * MS, -3 * MS, -400_000 * SECOND])
def test_a_gpu_clock_that_is_off(profile, wait, offset):
    db = waiting_loop(profile, wait, offset)
    assert doubts(db) == [("clock_offset", 20)]
    direction = "ahead of" if offset > 0 else "behind"
    assert direction in value(db, "SELECT message FROM profile_warnings")
    assert causes(db) == {"unknown"}
    assert faults(db) == []
    assert value(db, "SELECT count(queue_ns) FROM kernel_launches") == 0
    sql = "SELECT kernel_ns, queue_total_ns FROM launch_stats"
    assert tuples(db, sql) == [(20 * 980 * US, None)]


@pytest.mark.parametrize("wait", WAITS)
@pytest.mark.parametrize("offset", [0, -30 * US])
def test_clocks_that_nearly_agree(profile, wait, offset):
    db = waiting_loop(profile, wait, offset)
    assert doubts(db) == []
    assert [row["fix"] for row in faults(db)] == ["host_code", "no_sync"]


@pytest.mark.parametrize(("streams", "offset"), [(1, 0), (1, MS), (2, 0)])
def test_an_offset_that_is_shorter_than_the_waits(profile, streams, offset):
    """With two streams, each wait is for the other one, and so rightly returns before the copy."""
    for i in range(1, 21):
        start, stream = 10 * i * MS, i % streams
        on_gpu = start + offset + (streams - 1) * 10 * MS
        profile.call("cudaLaunchKernel", start, start + 5 * US, correlation=2 * i)
        profile.kernel("k", on_gpu + 9 * US, on_gpu + 9 * MS, correlation=2 * i, stream=stream)
        profile.call("cudaMemcpyAsync", start + 6 * US, start + 8 * US, correlation=2 * i + 1)
        profile.copy(on_gpu + 9 * MS, on_gpu + 9990 * US, correlation=2 * i + 1, stream=stream)
        profile.call("cudaStreamSynchronize", start + 9 * US, start + 9995 * US)
    assert doubts(profile.connect()) == [("clock_offset", 20)] * bool(offset)


@pytest.mark.parametrize(("waited_us", "found"), [(4500, [("clock_offset", 60)]), (6500, [])])
def test_a_wait_for_the_device_that_returns_before_its_last_kernel_starts(
    profile, waited_us, found
):
    for i in range(60):
        start, nth = 10 * MS * (1 + i // 6), i % 6
        called = start + 10 * nth * US
        profile.call("cudaLaunchKernel", called, called + 5 * US, correlation=i + 1)
        profile.kernel("k", start + nth * MS + 9 * US, start + (nth + 1) * MS, correlation=i + 1)
        if nth == 5:
            profile.call("cudaDeviceSynchronize", start + 70 * US, start + waited_us * US)
    assert doubts(profile.connect()) == found


def test_a_deep_queue_of_copies_within_the_device_is_no_offset(profile):
    for i in range(20):
        start, on_gpu = (i + 1) * MS, SECOND + i * MS
        profile.call("cudaLaunchKernel", start, start + 5 * US, correlation=2 * i + 1)
        profile.kernel("k", on_gpu, on_gpu + 600 * US, correlation=2 * i + 1)
        profile.call("cudaMemcpy", start + 6 * US, start + 999 * US, correlation=2 * i + 2)
        profile.copy(on_gpu + 601 * US, on_gpu + 999 * US, kind=8, correlation=2 * i + 2)
    assert doubts(profile.connect()) == []


def test_an_export_whose_times_include_the_start_of_the_session(profile):
    origin = 1_700_000_000 * SECOND
    profile.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=origin)
    for second in (8, 9, 10):
        start = origin + second * SECOND
        profile.call("cudaLaunchKernel", start, start + 5, correlation=second)
        profile.kernel("k", start + 10, start + 20, correlation=second).range("r", start, start + 6)
    sql = "SELECT start_ns, queue_ns, nvtx FROM kernel_launches WHERE from_time = '9s'"
    assert tuples(profile.connect(), sql) == [(s * SECOND + 10, 5, "r") for s in (9, 10)]


def gemm_then_norm(path, norm_start, norm_end, **more):
    profile = Profile(path)
    for start in range(1000, 7000, 120):
        profile.kernel("gemm", start, start + 100)
        profile.kernel("norm", start + norm_start, start + norm_end, **more)
    return str(profile.save())


def test_a_kernel_that_starts_early_to_wait_on_its_stream(tmp_path):
    before = gemm_then_norm(tmp_path / "before.sqlite", 102, 115)
    db = connect(gemm_then_norm(tmp_path / "after.sqlite", 5, 110))
    assert doubts(connect(before)) == []
    assert doubts(db) == [("stream_overlap", 50)]
    sql = "SELECT name, total_ns, exclusive_ns FROM kernel_stats"
    assert tuples(db, sql) == [("norm", 50 * 105, 50 * 10), ("gemm", 50 * 100, 50 * 100)]
    assert value(db, "SELECT DISTINCT exclusive_ns FROM kernel_launches WHERE name = 'norm'") == 10
    assert value(db, "SELECT total_ns FROM speed_of_light WHERE name = 'norm'") == 50 * 10
    assert [row["name"] for row in findings(db) if row["kind"] == "hot_kernel"] == ["gemm"]
    sql = "SELECT verdict, delta_ns FROM kernel_diff(?, 'main') WHERE name = 'norm'"
    assert tuples(db, sql, before) == [("faster", 50 * (105 - 13))]


def test_overlap_between_streams_is_no_fault(tmp_path):
    db = connect(gemm_then_norm(tmp_path / "two.sqlite", 5, 110, stream=8))
    assert doubts(db) == []
    assert value(db, "SELECT exclusive_ns FROM kernel_stats WHERE name = 'norm'") == 50 * 105


def two_ranks(profile, numbers, gpus=None, second_starts=5 * MS):
    """Each is busy for 50 of 90 ms. `numbers` is what each calls its device."""
    for pid, start in enumerate((0, second_starts), 1):
        place = {"pid": pid, "device": numbers[pid - 1], "grid": FULL_GRID}
        profile.kernels("k", [10 * MS] * 5, start=start + 1, gap=10 * MS, **place)
        if gpus:
            gpu = gpus[pid - 1]
            profile.add("TARGET_INFO_CUDA_DEVICE", pid=pid, cudaId=numbers[pid - 1], gpuId=gpu)
    for gpu in range(4):
        profile.add("TARGET_INFO_GPU", id=gpu, name=f"Card {gpu}", smCount=10 + gpu)
    return profile.connect()


@pytest.mark.parametrize(
    ("numbers", "gpus", "expected"),
    [
        ((0, 0), (2, 3), [(2, 50, "Card 2, 12 SMs"), (3, 50, "Card 3, 13 SMs")]),
        ((0, 1), (2, 3), [(0, 50, "Card 2, 12 SMs"), (1, 50, "Card 3, 13 SMs")]),
        ((0, 0), (2, 2), [(0, 75, "Card 2, 12 SMs")]),
        ((0, 1), (2, 2), [(2, 75, "Card 2, 12 SMs")]),
    ],
)
def test_a_device_is_a_physical_gpu(profile, numbers, gpus, expected):
    db = two_ranks(profile, numbers, gpus)
    sql = """SELECT device, busy_ns / 1000000, value
             FROM gpu_usage JOIN profile_info ON key = 'gpu ' || device ORDER BY device"""
    assert tuples(db, sql) == expected
    assert doubts(db) == []


def test_one_number_that_the_file_does_not_explain(profile):
    db = two_ranks(profile, (0, 0))
    assert doubts(db) == [("shared_device", 2)]
    assert faults(db) == []
    assert kinds(faults(db, "profile_findings WHERE pid = 1")) == ["idle_unknown"]


def test_processes_that_use_a_number_in_turn_do_not_clash(profile):
    assert doubts(two_ranks(profile, (0, 0), second_starts=SECOND)) == []


def test_real_ranks_that_each_call_their_gpu_0(tmp_path):
    path = shutil.copyfile(shared("profiles/v2026-2gpu-nccl-before.sqlite"), tmp_path / "p.sqlite")
    usage = "SELECT device, round(busy_pct, 1) FROM gpu_usage ORDER BY device"
    for table in (KERNELS, COPIES, "CUPTI_ACTIVITY_KIND_MEMSET"):
        edit(path, f"UPDATE {table} SET deviceId = 0")
    assert doubts(connect(path)) == [("shared_device", 2)]
    edit(
        path,
        """CREATE TABLE TARGET_INFO_CUDA_DEVICE (pid INTEGER, cudaId INTEGER, gpuId INTEGER);
           INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (144, 0, 0), (145, 0, 1)""",
    )
    assert tuples(connect(path), usage) == [(0, 91.3), (1, 89.5)]
    assert doubts(connect(path)) == []
