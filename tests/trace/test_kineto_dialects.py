"""Traces as ROCm, other makers' plug-ins, PyTorch's Python writers and other tools write them."""

import gzip
import json

import pytest
from support import chrome
from support.chrome import call, event, kernel, on_gpu
from support.host import error, tuples, value
from support.runs import tiny_loop
from support.writers import save as save_run

COPIES = "SELECT operation, source_kind, destination_kind, bytes FROM memcpy_stats(?)"
WARNINGS = "SELECT kind, count FROM profile_warnings(?)"


@pytest.fixture
def save(tmp_path):
    return lambda events: chrome.save(tmp_path / "trace.json", events)


DRAWINGS = {
    "within": ("gpu_memcpy", "Memcpy DtoD (Device -> Device)"),
    "kernel": ("kernel", "__amd_rocclr_copyBuffer"),
    "oldest": ("gpu_memcpy", "Memcpy 2 (0x7f -> 0x8f)"),
}


@pytest.mark.parametrize("drawn", DRAWINGS)
@pytest.mark.parametrize(
    ("name", "kind", "operation"),
    [
        ("hipMemcpyWithStream", "1", "Host-to-Device"),
        ("hipMemcpyAsync", "2", "Device-to-Host"),
        ("hipMemcpy", "3", "Device-to-Device"),
        ("hipMemcpyDtoHAsync", None, "Device-to-Host"),
    ],
)
def test_on_rocm_a_copy_goes_the_way_that_its_call_asks(db, save, drawn, name, kind, operation):
    asked = {"size": "64"} | ({"kind": kind} if kind else {})
    events = [call(name, 0, 50, **asked), on_gpu(*DRAWINGS[drawn], 10, 20)]
    path = save([*events, call("hipLaunchKernel", 60, 5, 2), kernel("k", 70, 9, 2)])
    assert tuples(db, "SELECT operation, bytes, total_ns FROM memcpy_stats(?)", path) == [
        (operation, 64, 20)
    ]
    assert tuples(db, "SELECT name FROM kernel_stats(?)", path) == [("k",)]


def test_on_rocm_a_fill_is_a_memset_and_a_graph_s_node_stays_a_kernel(db, save):
    fill = [call("hipMemsetAsync", 0, 5), kernel("__amd_rocclr_fillBufferAligned", 10, 20)]
    node = [call("hipGraphLaunch", 40, 5, 2), kernel("__amd_rocclr_copyBuffer", 50, 9, 2)]
    path = save(fill + node)
    assert tuples(db, "SELECT operation, total_ns FROM memcpy_stats(?)", path) == [("Memset", 20)]
    assert value(db, "SELECT total_ns FROM kernel_stats(?)", path) == 9


def test_on_rocm_a_copy_to_the_host_is_waited_for(db, save):
    events, us = [], 1000
    for step in range(10):
        at, own = 1000 * us * step, 2 * step
        events += [
            call("hipLaunchKernel", at, 5 * us, own + 1),
            kernel("k", at + 10 * us, 600 * us, own + 1),
            call("hipMemcpyWithStream", at + 6 * us, 614 * us, own + 2, kind="2"),
            kernel("__amd_rocclr_copyBuffer", at + 611 * us, 5 * us, own + 2),
        ]
    saved = value(db, "SELECT saved_ns FROM what_if('kernel:k', 0.5, ?)", save(events))
    assert saved == pytest.approx(10 * 300 * us, rel=0.02)


def test_on_rocm_a_copy_to_the_host_is_on_the_gpu_of_its_stream(db, save):
    events = []
    for own, (device, stream) in enumerate([(0, 1), (5, 2)]):
        events += [
            call("hipLaunchKernel", own, 1, own + 1),
            kernel("k", 10, 100, own + 1, device=device, stream=stream),
        ]
    for own, (cpu, stream, time) in enumerate([(0, 2, 30), (1, 1, 7)], 3):
        copy = "gpu_memcpy", "Memcpy DtoH (Device -> Host)"
        events += [
            call("hipMemcpyAsync", own, 1, own),
            on_gpu(*copy, 110, time, own, device=cpu, stream=stream),
        ]
    sql = "SELECT device, busy_ns FROM gpu_usage(?) ORDER BY 1"
    assert tuples(db, sql, save(events)) == [(0, 107), (5, 130)]


@pytest.mark.parametrize("lost", [False, True])
def test_rccl_s_kernels_without_a_correlation_are_not_lost(db, save, lost):
    events = []
    for step in range(10):
        at, own = 1000 * step, 2 * step
        events += [
            event("user_annotation", "reduce", at, 10),
            call("hipExtLaunchKernel", at + 1, 5, own + 1),
            call("hipLaunchKernel", at + 20, 5, own + 2),
            kernel("k", at + 200, 100, own + 2),
        ]
        if not (lost and step == 9):
            events.append(kernel("ncclDevKernel_Generic", at + 30, 70, 0))
    path = save(events)
    if lost:
        assert tuples(db, WARNINGS, path) == [("no_api_row", 9), ("missing_gpu_rows", 1)]
    else:
        assert tuples(db, WARNINGS, path) == []
        assert value(db, "SELECT kernel_ns FROM nvtx_stats(?)", path) == 700


@pytest.mark.parametrize(
    ("way", "source", "target", "row"),
    [
        ("HtoD", "pageable", "device", ("Host-to-Device", "Pageable", "Device", 8)),
        ("DtoH", "device_static", "pinned", ("Device-to-Host", "Device Static", "Pinned", 8)),
        (9, "pinned", "pinned", ("Host-to-Host", "Pinned", "Pinned", 8)),
    ],
)
def test_the_cupti_monitor_s_copies(db, save, way, source, target, row):
    kinds = {"copy kind": way, "src kind": source, "dst kind": target}
    copy = on_gpu("gpu_memcpy", "Memcpy", 0, 90, bytes=8, **kinds)
    fill = on_gpu("gpu_memset", "Memset", 100, 5, 2, bytes=4, **{"memory kind": 3})
    assert tuples(db, COPIES, save([copy, fill])) == [row, ("Memset", None, "Device", 4)]


@pytest.mark.parametrize("phase", ["i", "I", "X"])
def test_an_allocation_in_any_phase(db, save, phase):
    memory = {"Bytes": 512, "Device Type": 1, "Device Id": 0, "Addr": 64, "Total Allocated": 512}
    allocation = event("cpu_instant_event", "[memory]", 5, 0, **memory) | {"ph": phase}
    path = save([allocation, kernel("k", 10, 9)])
    assert value(db, "SELECT peak_bytes FROM gpu_memory(?)", path) == 512


def in_halves(whole):
    """As a viewer writes them again: by time, with no name or category on an end."""
    halves = []
    for own in whole:
        if own.get("ph") != "X":
            halves.append((0, 0, 0, own))
            continue
        start, length = own["ts"], own.pop("dur")
        end = {"ph": "E", "pid": own["pid"], "tid": own["tid"], "ts": round(start + length, 3)}
        halves += [(start, 1, -length, own | {"ph": "B"}), (end["ts"], 0, length, end)]
    return [own for *_, own in sorted(halves, key=lambda half: half[:3])]


@pytest.mark.parametrize("writer", ["kineto", "xla"])
def test_events_in_halves_give_what_whole_ones_do(db, tmp_path, writer):
    path, _ = save_run(tiny_loop(), writer, tmp_path / "run")
    data = path.read_bytes()
    trace = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
    first = min(own["ts"] for own in trace["traceEvents"] if own.get("ph") == "X")
    for own in trace["traceEvents"]:
        own.update({"ts": round(own["ts"] - first + 1, 3)} if own.get("ph") == "X" else {})
    whole = chrome.save(tmp_path / "whole.json", json.dumps(trace))
    trace["traceEvents"] = in_halves(trace["traceEvents"])
    halves = chrome.save(tmp_path / "halves.json", json.dumps(trace))
    for table in ("kernel_stats", "nvtx_stats", "api_stats", "memcpy_stats"):
        sql = f"SELECT * FROM {table}(?)"
        assert tuples(db, sql, halves) == tuples(db, sql, whole)
    sql = "SELECT key, value FROM profile_info(?)  WHERE key NOT LIKE 'scan%'"
    assert tuples(db, sql, halves) == tuples(db, sql, whole)
    assert value(db, "SELECT total_ns FROM kernel_stats(?)", halves) == 33


def test_a_beginning_without_its_end_is_counted(db, save):
    begun = event("user_annotation", "open", 0, 0) | {"ph": "B"}
    del begun["dur"]
    path = save([begun, call("cudaLaunchKernel", 1, 1), kernel("k", 10, 9)])
    assert tuples(db, WARNINGS, path) == [("bad_timestamps", 1)]


@pytest.mark.parametrize("category", ["xpu_runtime", "privateuse1_runtime", "musa_driver"])
def test_another_maker_s_calls_correlate_and_get_no_advice_for_nvidia(db, save, category):
    events, us = [], 1000
    for step in range(8):
        at, own = 1000 * us * step, 2 * step
        events += [
            event("cpu_op", "aten::mm", at, 20 * us),
            event(category, "urEnqueueKernelLaunch", at + us, 5 * us, correlation=own + 1),
            kernel("solve", at + 10 * us, 800 * us, own + 1),
            event(category, "urEnqueueUSMMemcpy", at + 30 * us, 5 * us, correlation=own + 2),
            on_gpu("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", at + 811 * us, us, own + 2),
        ]
    path = save(events)
    assert tuples(db, "SELECT op, kernel_ns FROM op_stats(?)", path) == [("aten::mm", 6400 * us)]
    assert tuples(db, WARNINGS, path) == []
    advice = str(tuples(db, "SELECT advice, next_command FROM profile_findings(?)", path))
    assert "maker's kernel profiler" in advice
    assert "ncu" not in advice


@pytest.mark.parametrize(
    ("work", "device"),
    [
        ({"ph": "M", "name": "process_name", "args": {"name": "Ascend Hardware"}}, "Ascend"),
        (event("hpu_op", "gemm", 5, 400), "accelerator"),
    ],
)
def test_a_device_that_is_not_read_is_not_said_to_be_idle(db, save, work, device):
    path = save([event("cpu_op", "aten::mm", 0, 9), work])
    for message in (
        error(db, "SELECT * FROM kernel_stats(?)", path),
        value(db, "SELECT message FROM profile_warnings(?)", path),
        value(db, "SELECT answer FROM kstats_answer(?)", path),
    ):
        assert f"this {device}" in message
        assert "does not read" in message
        assert "no gpu work" not in message.lower()
