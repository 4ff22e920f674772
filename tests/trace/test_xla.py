"""What the events of JAX's and XLA's traces mean."""

import pytest
from support.host import error, tuples, value
from support.writers.xla import HOST, event, naming, trace

STREAM = [naming("/device:GPU:2", 3), naming("Stream #14(Compute)", 3, 14)]


@pytest.fixture
def save(tmp_path):
    def write(events):
        (tmp_path / "host.trace.json").write_text(trace(events))
        return str(tmp_path / "host.trace.json")

    return write


def kernel(name, details="grid:4,64,1 block:256,1,1", pid=3, tid=14, start=5000, **args):
    return event(pid, tid, name, start, start + 107, kernel_details=details, **args)


def test_a_launch_is_named_after_its_kernel_and_has_its_details_too(db, save):
    details = "regs:40 static_shared:16 dynamic_shared:32 grid:4,64,1 block:256,1,1 occ_pct:50"
    launch = kernel("cutlass_gemm", "regs:9 grid:1,1,1", HOST, 5, 18_107, correlation_id=8)
    path = save([*STREAM, launch, kernel("cutlass_gemm", details, start=20_000, correlation_id=8)])
    columns = (
        "start_ns, duration_ns, pid, device, stream, grid, registers, shared_bytes, api, queue_ns"
    )
    assert tuples(db, f"SELECT {columns} FROM kernel_launches(?)", path) == [
        (20_000, 107, None, 2, 14, "4x64x1", 40, 48, "LaunchKernel", 1786)
    ]


def test_rocm(db, save):
    garbage = "regs:2191500840 static_shared:32462 dynamic_shared:0 grid:9,1,1 block:64,1,1"
    newer = " grid:9,1,1 block:64,1,1 private_mem:0 group_mem:8192"
    copy = event(3, 14, "CopyDeviceToDevice", 1, 9, memcpy_details="kind:Unknown size:655360")
    path = save([*STREAM, kernel("old", garbage), kernel("new.kd", newer, start=6000), copy])
    sql = "SELECT name, registers, shared_bytes FROM kernel_launches(?)"
    assert tuples(db, sql, path) == [("old", None, None), ("new", None, 8192)]
    sql = "SELECT operation, source_kind, bytes FROM memcpy_stats(?)"
    assert tuples(db, sql, path) == [("Device-to-Device", None, 655360)]
    assert "no HIP calls" in error(db, "SELECT * FROM api_stats(?)", path)


def test_ranges_are_annotations_and_calls_of_compiled_functions(db, save):
    python, launcher, pool = 3213123867, 2356, 77
    events = [
        naming("tf_pjrt_thread_pool/7", HOST, pool),
        event(HOST, pool, "ThenExecuteCallback", 0, 9000),
        event(HOST, python, "train", 100, 900, step_num=0),
        event(HOST, python, "$train.py:9 step", 110, 890),
        event(HOST, python, "PjitFunction(step)", 200, 500),
        event(HOST, python, "PjitFunction(step)", 210, 490),
        event(HOST, python, "loop_fusion", 300, 400),
        event(HOST, python, "PythonRefManager::CollectGarbage", 600, 700),
        event(HOST, python, "inside the runtime", 610, 620),
        event(HOST, python, "my::phase", 800, 810),
        event(HOST, launcher, "hipModuleLaunchKernel", 310, 320, correlation_id=1),
        kernel("loop_fusion", correlation_id=1),
    ]
    path = save(STREAM + events)
    found = dict(tuples(db, "SELECT name, instances FROM nvtx_stats(?)", path))
    assert found == {"train": 1, "PjitFunction(step)": 1, "my::phase": 1}
    assert (
        value(db, "SELECT nvtx_path FROM kernel_launches(?)", path) == "train > PjitFunction(step)"
    )


def test_lines_may_be_named_after_their_events_or_not_at_all(db, save):
    repeated = [kernel("k", tid=99), naming("XLA Ops", 3, 99)]
    for events in ([kernel("k"), *repeated, *STREAM], [kernel("k")]):
        sql = "SELECT device, stream FROM kernel_launches(?)"
        assert tuples(db, sql, save(events)) == [(2, 14)]


@pytest.mark.once
@pytest.mark.parametrize(("events", "warnings"), [(999_999, 0), (1_000_000, 1), (5_000_000, 1)])
def test_the_exporter_keeps_one_or_five_million_events(db, tmp_path, events, warnings):
    frames = '{"ph":"X","name":"$f"},' * (events - 1)
    text = trace([*STREAM, kernel("k")]).replace("{}]", frames + "{}]")
    (tmp_path / "trace").write_text(text)
    sql = "SELECT count(*) FROM profile_warnings(?) WHERE message LIKE '%VIEWER_MAX_EVENTS%'"
    assert value(db, sql, str(tmp_path / "trace")) == warnings


@pytest.mark.parametrize(("queues", "warnings"), [(1, []), (0, [("clock_offset",)])])
def test_a_copy_that_is_only_queued_may_start_after_its_call(db, save, queues, warnings):
    events, details = [*STREAM], f"kind_src:device kind_dst:pinned size:4 dest:0 async:{queues}"
    for step in range(5):
        at, own = 10_000_000 * (step + 1), 2 * step
        copy = {"memcpy_details": details, "correlation_id": own + 2}
        events += [
            kernel("fusion", pid=HOST, tid=5, start=at, correlation_id=own + 1),
            kernel("fusion", start=at + 8000, correlation_id=own + 1),
            event(HOST, 5, "MemcpyD2H", at + 20_000, at + 30_000, **copy),
            event(3, 14, "MemcpyD2H", at + 1_000_000, at + 1_002_000, **copy),
        ]
    assert tuples(db, "SELECT kind FROM profile_warnings(?)", save(events)) == warnings


@pytest.mark.parametrize(
    ("around", "thread", "lost"),
    [("update", 5, 0), ("initialize", 5, 0), ("update", 6, 5), ("execute", 5, 5)],
)
def test_a_launch_that_is_recorded_into_a_graph_is_not_lost(db, save, around, thread, lost):
    events = [*STREAM, kernel("first", pid=HOST, tid=5, correlation_id=99)]
    events.append(kernel("first", start=6000, correlation_id=99))
    for step in range(5):
        at, own = 100_000 * (step + 1), 2 * step
        events += [
            event(HOST, thread, f"command_buffer::{around}", at, at + 9000),
            event(HOST, 5, "gemm", at + 1000, at + 2000, correlation_id=own + 1),
            event(HOST, 5, "cuGraphLaunch", at + 10_000, at + 12_000, correlation_id=own + 2),
            kernel("gemm", start=at + 15_000, correlation_id=own + 2, cuda_graph_id=1),
        ]
    sql = "SELECT total(count) FROM profile_warnings(?) WHERE kind = 'missing_gpu_rows'"
    assert value(db, sql, save(events)) == lost


def test_a_tpu_is_not_said_to_be_idle(db, save):
    path = save([naming("/device:TPU:0", 3), naming("XLA Ops", 3, 1), event(3, 1, "fusion", 1, 9)])
    assert "this TPU is in a form" in error(db, "SELECT * FROM kernel_stats(?)", path)
