"""The path and the replay, on programs whose answers follow by arithmetic."""

import pytest
from handmade import BESIDE, MAIN, STEPS, SYNC, US, launch, loop, run_loop, think, work
from recorder import kineto_events, record
from support import chrome
from support.host import error, rows, tuples, value
from support.runs import Call, Operation

LATER = f"steps = '2-{STEPS}'"


def step(db, path, target, factor, where="1"):
    """The predicted step, in microseconds."""
    sql = f"SELECT predicted_step_ns FROM what_if(?, ?, ?) WHERE {LATER} AND {where}"
    return value(db, sql, target, factor, path) / US


def test_the_shorter_of_two_kernels_is_off_the_path(db, tmp_path):
    path = loop(tmp_path, BESIDE)
    sql = "SELECT kind, label, on_path_ns, share_pct FROM critical_path(?) WHERE steps = 3"
    assert tuples(db, sql, path) == [
        ("kernel", "long", 800 * US, 80),
        ("host", "load", 200 * US, 20),
    ]
    sql = "SELECT kind, duration_ns, label, stream FROM critical_segments(?) WHERE steps = 3"
    assert tuples(db, sql, path) == [
        ("host", 200 * US, "load", None),
        ("kernel", 800 * US, "long", MAIN),
    ]


@pytest.mark.parametrize(
    ("target", "factor", "expected", "limit"),
    [
        ("kernel:short", 0, 1000, "long"),
        ("kernel:short", 2, 1400, "short"),
        ("kernel:long", 0.5, 800, "short"),
        ("category:other", 0.125, 300, "host, in 'load'"),
        ("range:load", 0.5, 900, "long"),
        ("host", 0, 800, "long"),
    ],
)
def test_a_gain_ends_at_the_next_limit(db, tmp_path, target, factor, expected, limit):
    sql = f"SELECT * FROM what_if(?, ?, ?) WHERE {LATER}"
    [row] = rows(db, sql, target, factor, loop(tmp_path, BESIDE))
    assert (row["step_ns"], row["predicted_step_ns"]) == (1000 * US, expected * US)
    assert row["saved_ns"] == (STEPS - 1) * (1000 - expected) * US
    assert row["saved_pct"] == pytest.approx((1000 - expected) / 10)
    assert row["next_limit"] == limit


def test_a_list_of_factors_gives_a_row_each(db, tmp_path):
    sql = """SELECT factor, predicted_step_ns FROM what_if('host')
             WHERE factor IN (0, 0.5, 0.8) AND profile = ?"""
    assert tuples(db, sql, loop(tmp_path, BESIDE)) == [(0, 8e5), (0.5, 9e5), (0.8, 9.6e5)]


def test_the_time_that_a_call_waits_is_not_its_own(db, tmp_path):
    path = loop(tmp_path, [launch("k", 900), ("device_sync", 10 * US)])
    assert step(db, path, "api:cudaDevice*", 0) == 900


def test_only_the_slow_rank_gains(db, tmp_path):
    exchange = "launch", work("ncclDevKernel_AllReduce", 100, "comm"), MAIN, 0
    path = loop(tmp_path, *([launch("k", time), exchange, SYNC] for time in (600, 900)))
    assert step(db, path, "kernel:k", 0.5, "pid = 100") == 1000
    assert step(db, path, "kernel:k", 0.5, "pid = 200") == 700
    assert step(db, path, "comm", 0) == 900


def test_processes_that_nothing_ties_do_not_drift_apart(db, tmp_path):
    processes = run_loop(BESIDE, BESIDE)
    for item in (item for process in processes for item in process.run.records()):
        item.start, item.end = item.start + 10**9, item.end + 10**9
    processes[0].run.calls.append(Call(name="cuInit", start=5, end=6, pid=100, tid=100))
    processes[0].run.calls.append(
        Call(name="cudaDeviceSynchronize", start=7, end=8, pid=100, tid=100)
    )
    [row] = rows(
        db,
        f"SELECT * FROM what_if('host', 0, ?) WHERE {LATER}",
        record(processes, tmp_path, "nsys"),
    )
    assert row["saved_pct"] == 20
    assert "ties the 2 processes together" in row["caveat"]


def test_a_loader_that_keeps_up_does_not_set_the_pace(db, tmp_path):
    [process] = run_loop([launch("k", 900), think(10), launch("k", 90), SYNC])
    for number, kernel in enumerate(process.run.operations[::2]):
        start = kernel.start + 20 * US
        ids = {"pid": 100, "tid": 150, "correlation": 1000 + number}
        call = Call(name="cudaMemcpyAsync", start=start, end=start + US, **ids)
        ends = {"direction": "Host-to-Device", "source": "Pinned", "destination": "Device"}
        time = {"start": call.end, "end": call.end + 400 * US}
        process.run.calls.append(call)
        process.run.operations.append(
            Operation(kind="copy", pid=100, stream=16, call=call, bytes=64, **time, **ends)
        )
    assert step(db, record([process], tmp_path, "nsys"), "kernel:k", 0.5) == 495


def test_a_kernel_that_waits_for_room_follows_the_one_that_has_it(db, profile):
    for number, (name, start, end) in enumerate([("wide", 10, 1010), ("late", 910, 1310)], 1):
        profile.call("cudaLaunchKernel", number * US, (number + 1) * US, correlation=number)
        profile.kernel(name, start * US, end * US, correlation=number, stream=10 + number)
    [row] = rows(db, "SELECT * FROM what_if('kernel:wide', 0.5, ?)", str(profile.save()))
    assert row["saved_ns"] == 500 * US
    assert "1 dependency is inferred" in row["caveat"]


@pytest.mark.parametrize("devices", [1, 2])
def test_a_wait_for_the_only_device_needs_no_record(db, profile, devices):
    for number in 1, 2:
        profile.call("cudaLaunchKernel", number * US, (number + 1) * US, correlation=number)
        at = (100 * number - 90) * US
        profile.kernel("k", at, at + 100 * US, correlation=number, device=number % devices)
    profile.call("cudaDeviceSynchronize", 4 * US, 211 * US, correlation=3)
    caveat = value(db, "SELECT caveat FROM what_if('kernel:k', 0.5, ?)", str(profile.save()))
    assert ("what 1 call waited for" in (caveat or "")) == (devices == 2)


@pytest.mark.parametrize(
    ("target", "factor", "message"),
    [
        ("gemm", 0.5, "write 'category:gemm'"),
        ("gpu", 0.5, "it must be 'kernel:NAME'"),
        ("category:matmul", 0.5, "the categories are: gemm"),
        ("category:gemm", 0.5, "no kernel is in the category 'gemm'"),
        ("range:nowhere", 0.5, "the ranges are: "),
        ("api:nothing", 0.5, "api_stats lists them"),
        ("host", -1, "factor"),
        ("host*0.5", 0.5, "has a factor of its own"),
        ("host, gpu", 0.5, "target is 'gpu'"),
        ("host,", 0.5, "target is ''"),
        ("kernel:", 0.5, "write 'kernel:*'"),
        ("op:aten::mm", 0.5, "record"),
        ("module:Linear", 0.5, "with_stack=True"),
        ("host", 1e300, "use a smaller factor"),
    ],
)
def test_a_bad_question_is_told_the_mend(db, tmp_path, target, factor, message):
    path = loop(tmp_path, BESIDE)
    assert message in error(db, "SELECT * FROM what_if(?, ?, ?)", target, factor, path)


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ("host", "write 'host*0.5'"),
        ("host*0.5, copy", "missing for 'copy'"),
        ("host*-1", "0 or more"),
        ("host*fast", "target is 'host*fast'"),
        ("host*1," * 100 + "host*1", "over 100"),
    ],
)
def test_a_bad_list_is_told_before_any_file_is_read(db, targets, message):
    assert message in error(db, "SELECT * FROM what_if(?) WHERE profile = 'absent'", targets)


def test_without_calls_the_host_cannot_be_replayed(db, profile):
    path = str(profile.kernels("k", [100, 300], gap=50).save())
    assert "cannot be replayed" in error(db, "SELECT * FROM what_if('host', 0, ?)", path)
    [row] = rows(db, "SELECT * FROM what_if('kernel:k', 0.5, ?)", path)
    assert (row["span_ns"], row["predicted_ns"]) == (450, 250)
    assert "no launch call" in row["caveat"]


def predict(db, path, targets):
    [row] = rows(db, f"SELECT * FROM what_if(?) WHERE profile = ? AND {LATER}", targets, path)
    return row


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        ("kernel:long*0.5", 800),
        ("kernel:long * .5, kernel:short*0.5", 600),
        ("kernel:long*0.5,category:other*0.5,host*0", 300),
        ("kernel:**0.5", 600),
        ("kernel:*o?g*0.5", 800),
        ("host:load*0.25, range:load*2", 900),
    ],
)
def test_a_list_of_targets_is_one_change(db, tmp_path, targets, expected):
    assert predict(db, loop(tmp_path, BESIDE), targets)["predicted_step_ns"] == expected * US


def test_a_list_may_share_a_factor(db, tmp_path):
    assert step(db, loop(tmp_path, BESIDE), "kernel:long, kernel:short, host", 0.5) == 500


def test_names_may_hold_commas_and_stars(db, tmp_path):
    names = "scale<float, 4>(float*, int)", "scale<float, 8>(float*, int)", "other"
    path = loop(tmp_path, [*(launch(name, 100) for name in names), SYNC])
    assert (
        predict(db, path, f"kernel:{names[0]}*0, kernel:other*2")["predicted_step_ns"] == 300 * US
    )
    assert step(db, path, "kernel:float*, int", 0) == 100
    assert step(db, path, "kernel:*", 0) == 0


def test_it_says_what_matched(db, tmp_path):
    row = predict(db, loop(tmp_path, BESIDE), "kernel:**0.5, host:lo?d*0.5, api:*Sync**0")
    assert row["matched"] == (
        "kernel:* is 2 kernels: short and long; host:lo?d is load; "
        "api:*Sync* is cudaDeviceSynchronize"
    )


def test_a_range_of_the_host_leaves_its_kernels_alone(db, tmp_path):
    path = loop(tmp_path, [("range", "work", [think(200), launch("k", 800), think(1)]), SYNC])
    assert (step(db, path, "host:work", 0.5), step(db, path, "range:work", 0.5)) == (900, 500)


def test_operators_and_modules_hold_what_is_launched_at_any_depth(db, tmp_path):
    names = "first", "second", "third"
    [process] = run_loop([*(("launch", work(name, 100), MAIN, 2) for name in names), SYNC])
    path = tmp_path / "trace.json"
    events = kineto_events(process)
    calls = [call for call in process.run.calls if "Launch" in call.name]
    for first, second, third in zip(calls[::3], calls[1::3], calls[2::3], strict=True):
        for category, name, since, until in [
            ("python_function", "nn.Module: Block_0", first, second),
            ("python_function", "nn.Module: Linear_0", first, first),
            ("python_function", "nn.Module: Linear_1", third, third),
            ("cpu_op", "aten::linear", first, second),
            ("cpu_op", "aten::addmm", second, second),
        ]:
            events.append(chrome.event(category, name, since.start, until.end - since.start))
    chrome.save(path, events)
    saved = {"op:aten::linear": 200, "op:aten::addmm": 100, "op:aten::*": 200}
    saved |= {"module:Block": 200, "module:Linear": 200, "module:Linear_1": 100}
    for target, expected in saved.items():
        assert step(db, str(path), target, 0) == pytest.approx(300 - expected, abs=0.01)
    for target, message in [("op:mm", "op_stats lists"), ("module:Conv", "time_by('module')")]:
        assert message in error(db, "SELECT * FROM what_if(?, 0, ?)", target, str(path))


def test_autograd_s_thread_is_called_backward(db, tmp_path):
    backward = [think(100), launch("mm_backward", 10), think(400), launch("mm_backward", 10)]
    path = loop(
        tmp_path,
        [
            think(100),
            launch("mm", 10),
            ("hand_off", backward),
            think(100),
            launch("adam", 10),
            SYNC,
        ],
    )
    sql = f"SELECT on_path_ns FROM critical_path(?) WHERE {LATER} AND label = 'backward'"
    assert value(db, sql, path) == (STEPS - 1) * 400 * US
    assert step(db, path, "host", 1) - step(db, path, "host:backward", 0.5) == 200


def test_a_first_step_begins_at_its_marker(db, tmp_path):
    [row] = rows(
        db, "SELECT * FROM what_if('host', 0.5, ?) WHERE steps = 1", loop(tmp_path, BESIDE)
    )
    assert (row["span_ns"], row["predicted_ns"]) == (1000 * US, 900 * US)
