"""What Kineto's events mean, in each era and on each vendor."""

import json

import pytest
from support import chrome, programs
from support.chrome import bare, call, event, kernel, on_gpu
from support.host import error, tuples

EPOCH_US = 1_711_964_646_123_456


@pytest.fixture
def ask(db, tmp_path):
    """Runs `SELECT what` on a trace of those events."""

    def run(what, events, **members):
        path = chrome.save(tmp_path / "trace.json", chrome.trace(events, **members))
        tuples(db, "SELECT kstats_config('profile', ?)", path)
        return tuples(db, f"SELECT {what}")

    return run


def timed(ts, dur):
    return kernel("k", 0, 0) | {"ts": bare(ts), "dur": bare(dur)}


@pytest.mark.parametrize(
    ("text", "ns"),
    [
        ("7", 7000),
        ("7.0", 7000),
        ("7.5", 7500),
        ("7.05", 7050),
        ("7.001", 7001),
        ("7.0004999", 7000),
        ("7.0005", 7001),
        ("18.106999999999999", 18107),
        ("0.9999", 1000),
    ],
)
def test_times_are_read_as_digits(ask, text, ns):
    whole, point, fraction = text.partition(".")
    later = f"{EPOCH_US + int(whole)}{point}{fraction}"
    found = ask(
        "start_ns, duration_ns FROM kernel_launches", [timed(later, text), timed(EPOCH_US, 0)]
    )
    assert found == [(0, 0), (ns, ns)]


def test_times_as_other_tools_write_them(ask):
    events = [
        timed("1.5e3", "1e-3"),
        timed("-2.5", "1.25E+2"),
        timed(0, 0) | {"ts": "40", "dur": "2"},
    ]
    found = ask("start_ns, duration_ns FROM kernel_launches", events)
    assert found == [(0, 125_000), (42_500, 2000), (1_502_500, 1)]


@pytest.mark.parametrize(
    "print_fraction",
    [lambda ns: f"{ns:03}", lambda ns: f"{ns:03}".rstrip("0") or "0", str],
    ids=["padded", "rewritten", "without leading zeros"],
)
def test_the_fractions_of_early_2024(ask, print_fraction):
    fractions = range(0, 1000, 5)
    events = [
        timed(f"{EPOCH_US + ns}.{print_fraction(ns)}", f"0.{print_fraction(ns)}")
        for ns in fractions
    ]
    found = ask("start_ns, duration_ns FROM kernel_launches", events)
    assert found == [(ns * 1001, ns) for ns in fractions]


def test_time_counts_from_the_first_event_of_any_kind(ask):
    for category in ("Trace", "cpu_op", "python_function", "cuda_runtime"):
        events = [kernel("k", 900, 5), event(category, "first", 100, 5)]
        assert ask("start_ns FROM kernel_launches", events) == [(800,)]
        assert ask(
            "min(calls) FROM kernel_stats WHERE from_time = 800 AND to_time = 801", events
        ) == [(1,)]


def test_a_time_of_zero_is_a_fault_unless_the_trace_counts_from_it(ask):
    faults = [timed(0, 0), timed(0, 5), timed(EPOCH_US, -1), timed("null", 1), timed("9" * 30, 1)]
    events = [*faults, timed(EPOCH_US, 2)]
    assert ask("start_ns, duration_ns FROM kernel_launches", events) == [(0, 2000)]
    assert ask("count FROM profile_warnings WHERE kind = 'bad_timestamps'", events) == [(5,)]
    assert ask("start_ns FROM kernel_launches", [timed(0, 5), timed(9, 1)]) == [(0,), (9000,)]


def test_a_trace_of_2021(ask):
    def on_host(category, name, start, duration, tid="3004819264", **args):
        return event(category, name, start, duration, tid=tid, **args)

    events = [
        on_host("Operator", "ProfilerStep#5", 10, 90),
        on_host("Operator", "my phase", 20, 60),
        *(
            on_host("Operator", name, 25, 20, "77")
            for name in ("aten::mm", "MmBackward0", "detach_")
        ),
        on_host("Runtime", "cudaLaunchKernel", 30, 5, "77", correlation=4),
        event("Kernel", "k", 40, 8, pid=3, tid="stream 9", correlation=4),
        on_gpu("Memcpy", "Memcpy HtoD (Pageable -> Device)", 60, 4, bytes=64),
        on_gpu("Memset", "Memset (Device)", 70, 2, bytes=8),
    ]
    found = ask("pid, device, stream, api, nvtx_path FROM kernel_launches", events)
    assert found == [(chrome.PID, 3, 9, "cudaLaunchKernel", "ProfilerStep#5 > my phase")]
    found = ask("operation, source_kind, destination_kind, bytes FROM memcpy_stats", events)
    assert found == [("Host-to-Device", "Pageable", "Device", 64), ("Memset", None, "Device", 8)]


@pytest.mark.parametrize(("step", "ranges"), [("cpu_op", 2), ("user_annotation", 1)])
def test_operators_hide_annotations_only_where_steps_are_among_them(ask, step, ranges):
    events = [
        event(step, "ProfilerStep#1", 10, 90),
        event("cpu_op", "load", 20, 9),
        on_gpu("gpu_user_annotation", "ProfilerStep#1", 30, 50),
        kernel("k", 30, 50),
    ]
    assert ask("sum(instances) FROM nvtx_stats", events) == [(ranges,)]


def test_copies(ask):
    peer = {"fromDevice": 1, "inDevice": 2, "toDevice": 3, "stream": 7, "bytes": 5}
    events = [
        event("gpu_memcpy", "Memcpy PtoP (Device -> Device)", 10, 4, pid=0, **peer),
        on_gpu("gpu_memcpy", "Memcpy AtoH (Array -> Managed Static)", 20, 3),
        json.dumps(
            on_gpu("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 0, 0)
            | {"ts": 4458676388069, "dur": 0}
        ).replace(">", "\\u003e"),
        on_gpu("gpu_memcpy", "Memcpy Unknown (Odd -> Device)", 30, 1),
    ]
    columns = "operation, source_kind, destination_kind, device, bytes"
    assert ask(f"{columns} FROM memcpy_stats WHERE split_by = 'device'", events) == [
        ("Peer-to-Peer", "Device", "Device", 2, 5),
        ("Array-to-Host", "Array", "Managed Static", 0, None),
        ("Unknown", "Unknown", "Device", 0, None),
        ("Device-to-Host", "Device", "Pinned", 0, None),
    ]


def test_shapes_on_rocm(ask):
    shape = {"grid": [1000, 8, 1], "block": [256, 1, 1]}
    events = [
        call("hipLaunchKernel", 1, 1, 1, **shape | {"shared memory": 64}),
        kernel("from its call", 11, 1, 1),
        call("hipExtModuleLaunchKernel", 2, 1, 2, **shape),
        kernel("in threads", 12, 1, 2),
        call("hipExtModuleLaunchKernel", 3, 1, 3, **shape),
        kernel("in threads, twice", 13, 1, 3, **shape),
        call("hipGraphLaunch", 4, 1, 4),
        kernel("unknown", 14, 1, 4),
    ]
    expected = [("1000x8x1", 64), ("4x8x1", None), ("4x8x1", None), (None, None)]
    assert ask("grid, shared_bytes FROM kernel_launches", events) == expected
    found = ask("grid FROM kernel_stats WHERE split_by = 'shape' AND name = 'in threads'", events)
    assert found == [("4x8x1",)]


def test_rocm_numbers_its_devices_twice(ask):
    def gpus(*names):
        return [{"id": i, "name": name, "numSms": 304} for i, name in enumerate(names)]

    events, sql = [kernel("k", 1, 1, device=1)], "gpu FROM gpu_usage"
    assert ask(sql, events, deviceProperties=gpus("AMD A")) == [("AMD A",)]
    assert ask(sql, events, deviceProperties=gpus("AMD A", "AMD B")) == [(None,)]
    assert ask(sql, events, deviceProperties=gpus("NVIDIA A", "NVIDIA B")) == [("NVIDIA B",)]


def test_ranks_merged_into_one_file(ask):
    def rank(pid, start):
        return [
            event("cpu_op", "aten::mm", start, 9, pid),
            kernel("k", 50 - start, 1, 1),
            event("cuda_runtime", f"cudaLaunchKernel{pid}", start, 1, pid, correlation=1),
            kernel("unlinked", 60 + start, 1, 2),
        ]

    events = rank(100, 1) + rank(200, 2)
    assert ask("pid, api FROM kernel_launches", events) == [
        (200, "cudaLaunchKernel200"),
        (100, "cudaLaunchKernel100"),
        (100, None),
        (200, None),
    ]
    assert ask("count(DISTINCT pid) FROM kernel_stats WHERE split_by = 'pid'", events) == [(2,)]


def test_ranks_share_a_clock_though_their_bases_differ(db, tmp_path):
    for rank, (start, duration) in enumerate([(0, 100), (50, 70)]):
        moved = rank * 10**15
        events = [kernel("k", start - moved, duration)]
        text = chrome.trace(events, baseTimeNanoseconds=EPOCH_US * 1000 + moved)
        chrome.save(tmp_path / f"rank{rank}.json", text)
    sql = "SELECT span_ns FROM what_if('kernel:k', 1, ?)"
    assert tuples(db, sql, str(tmp_path / "rank*.json")) == [(120,)]


def test_waits_stalls_and_graph_nodes(tmp_path):
    def sync(kind, function, number, stream=-1, **args):
        wait = on_gpu("cuda_sync", kind, number * 10, 5, number, 3, stream, **args)
        return [
            wait | {"tid": 1_000_007},
            *([call(function, number * 10, 6, number)] if function else []),
        ]

    recorded = {"wait_on_stream": 9, "wait_on_cuda_event_record_corr_id": 77}
    unknown = dict.fromkeys(recorded, -1)
    events = [
        kernel("k", 0, 1, 8, **{"graph id": 2}),
        kernel("k", 1, 1, 9, **{"graph id": 0}),
        *sync("Stream Sync", "cudaStreamSynchronize", 1, 7),
        *sync("Context Sync", "cudaDeviceSynchronize", 2, 2**32 - 1),
        *sync("Event Sync", "cudaEventSynchronize", 3, **recorded),
        *sync("Stream Wait Event", "cudaStreamWaitEvent", 4, 7, **unknown),
        *sync("Event Sync", "cudaEventQuery", 5, **recorded),
        *sync("Event Sync", None, 6, **recorded),
        event("overhead", "Buffer Flush", 70, 5, pid=-1, tid=0),
        event("overhead", "Activity Buffer Request", 91, 5, pid=-1, tid=0),
        call("cudaMalloc", 85, 20, 10, tid=100),
        call("cudaLaunchKernel", 90, 9, 11, tid=101),
        event("overhead", "Lazy Function Loading", 80, 5, pid=-1, tid=0),
    ]
    printed = programs.run("print_records", chrome.save(tmp_path / "trace.json", events))
    assert [json.loads(line) for line in printed.splitlines()] == [
        ["thread awaits stream", 10, 15, 100, 1, 3, 7, None, None],
        ["thread awaits device", 20, 25, 100, 2, 3, None, None, None],
        ["thread awaits event", 30, 35, 100, 3, 3, None, 77, 9],
        ["stream awaits event", 40, 45, 100, 4, 3, 7, None, None],
        ["stall", 70, 75, 100, None],
        ["stall", 91, 96, 100, 101],
        ["stall", 80, 85, 100, None],
        ["node", 0, 2, 8],
    ]


def test_full_buffers_are_a_warning(ask):
    events, sql = [call("cudaLaunchKernel", 0, 1), kernel("k", 1, 1)], "kind FROM profile_warnings"
    assert ask(sql, events, INFO=["CUPTI stopped early? = 0"]) == []
    assert ask(sql, events, INFO=["CUPTI stopped early? = 1"]) == [("dropped_events",)]


@pytest.mark.parametrize(
    ("launch", "word"), [("cudaLaunchKernel", "CUDA"), ("hipLaunchKernel", "HIP")]
)
def test_what_is_missing_is_to_be_recorded_with_pytorch(db, tmp_path, launch, word):
    path = chrome.save(tmp_path / "trace.json", [call(launch, 0, 1), kernel("k", 1, 1)])
    assert "torch.profiler.record_function" in error(db, "SELECT * FROM nvtx_stats(?)", path)
    members = {"hip_runtime_version": 6} if word == "HIP" else {}
    chrome.save(tmp_path / "trace.json", chrome.trace([kernel("k", 1, 1)], **members))
    message = error(db, "SELECT * FROM api_stats(?)", path)
    assert f"no {word} calls" in message
    assert "ProfilerActivity.CUDA" in message


def test_short_names(ask):
    events = [kernel("void at::f<4>(int)", 0, 1), kernel("void at::f<8>(int)", 1, 1)]
    assert ask("name, calls FROM kernel_stats WHERE name_kind = 'short'", events) == [("f", 2)]
