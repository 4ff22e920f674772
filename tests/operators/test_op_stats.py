"""op_stats, against plain Python and SQL on real files and against arithmetic on simulated ones."""

import json
import math
from collections import Counter, defaultdict

import pytest
from support.host import error, real_profile, rows, tuples, value
from support.profiles import CALLS, KERNELS
from torch_events import AUTOGRAD, Trace, duration, innermost, launches, of_category, real

NONE = "[no operator]"


def operators(events):
    return [e for e in of_category(events, "cpu_op") if not e["name"].startswith("ProfilerStep")]


@pytest.mark.once
@pytest.mark.parametrize(
    "name", ["2023-ranks-0", "2024-nccl-args", "2025-h100-bert-stacks", "2026-vllm-piecewise"]
)
def test_real_traces_against_python(db, name):
    path, events = real(name)
    times, kernels, calls = Counter(), Counter(), defaultdict(dict)
    for kernel, op in launches(events, operators(events)):
        key = op["name"] if op else NONE
        times[key] += duration(kernel)
        kernels[key] += 1
        if op:
            calls[key][id(op)] = duration(op)
    expected = {
        op: (time, kernels[op], len(calls[op]) or None, sum(calls[op].values()) or None)
        for op, time in times.items()
    }
    found = tuples(db, "SELECT op, kernel_ns, kernels, calls, cpu_ns FROM op_stats(?)", path)
    assert {op: tuple(rest) for op, *rest in found} == expected
    assert [row[1] for row in found] == sorted(times.values(), reverse=True)


@pytest.mark.once
@pytest.mark.parametrize("name", ["2023-ranks-0", "2025-h100-bert-stacks", "2026-mi300-compile"])
def test_real_matrix_products_by_shape(db, name):
    path, events = real(name)
    times, calls = Counter(), defaultdict(set)
    for kernel, op in launches(events, operators(events)):
        if op and op["name"] in ("aten::mm", "aten::addmm", "aten::bmm"):
            key = op["name"], json.dumps(op["args"]["Input Dims"])
            times[key] += duration(kernel)
            calls[key].add(id(op))
    expected = {}
    for (op, shapes), time in times.items():
        left, right = json.loads(shapes)[op == "aten::addmm" :][:2]
        expected[op, shapes] = 2 * math.prod(left) * right[-1] * len(calls[op, shapes]) / time / 1e3
    sql = """SELECT op, inputs, tflops_per_s FROM op_stats(?)
             WHERE split_by = 'inputs' AND op GLOB 'aten::*mm'"""
    assert expected
    assert {(op, shapes): x for op, shapes, x in tuples(db, sql, path)} == pytest.approx(expected)


@pytest.mark.once
def test_a_real_resnet_does_the_arithmetic_of_its_architecture(db):
    """Each convolution's result is the input of the batch norm that follows it."""
    path, events = real("2026-mi300-ddp-resnet")
    ops = sorted(operators(events), key=lambda op: (op["tid"], op["start"]))
    launched = {id(op) for _, op in launches(events, ops)}
    forward = backward = 0
    for op in ops:
        shapes, values = (op["args"].get(key) for key in ("Input Dims", "Concrete Inputs"))
        if op["name"] == "aten::miopen_convolution":
            filter_size = math.prod(shapes[1][1:]) * (id(op) in launched)
        elif op["name"] == "aten::batch_norm":
            forward += 2 * math.prod(shapes[0]) * filter_size
        elif op["name"] == "aten::convolution_backward" and id(op) in launched:
            gradients = values[10].split(",")[:2]
            passes = sum("True" in wanted for wanted in gradients)
            backward += passes * 2 * math.prod(shapes[0]) * math.prod(shapes[2][1:])
    assert dict(tuples(db, "SELECT op, flops FROM op_stats(?) WHERE op LIKE '%conv%'", path)) == {
        "aten::miopen_convolution": forward,
        "aten::convolution_backward": backward,
    }


@pytest.mark.once
def test_real_attention(db):
    path, events = real("2026-mi300-compile")
    [(kernel, op)] = [x for x in launches(events, operators(events)) if "flash" in x[1]["name"]]
    batch, tokens, heads, width = op["args"]["Input Dims"][0]
    rate = value(db, "SELECT tflops_per_s FROM op_stats(?) WHERE op = ?", path, op["name"])
    assert rate == pytest.approx(4 * batch * heads * tokens**2 * width / duration(kernel) / 1e3)


@pytest.mark.once
def test_real_modules_forward_and_backward(db):
    path, events = real("2026-mi300-ddp-resnet")
    modules = [e for e in of_category(events, "python_function") if e["name"].startswith("nn.M")]
    numbered = [op for op in operators(events) if "Sequence number" in op["args"]]
    backward = [op for op in numbered if op["args"].get("Fwd thread id")]
    main = next(e["tid"] for e in events if e["name"].startswith("ProfilerStep") and e["pid"] > 8)
    forward = [op for op in numbered if op["tid"] == main and not op["args"].get("Fwd thread id")]
    around = innermost(modules, forward)
    maker = {
        op["args"]["Sequence number"]: around[id(op)]
        for op in sorted(forward, key=lambda op: op["start"])
    }
    expected = Counter()
    for kernel, scope in launches(events, modules + backward):
        if scope and scope["cat"] == "cpu_op":
            scope = maker.get(scope["args"]["Sequence number"])
        expected[scope and scope["name"].removeprefix("nn.Module: ")] += duration(kernel)
    sql = "SELECT module, sum(kernel_ns) FROM op_stats(?) WHERE split_by = 'module' GROUP BY 1"
    assert dict(tuples(db, sql, path)) == expected
    sql = """SELECT count(*) FROM op_stats(?)
             WHERE split_by = 'module' AND op = 'aten::convolution_backward' AND module GLOB ?"""
    assert value(db, sql, path, "Conv2d_*") == value(db, sql, path, "*") == 20  # ResNet-18's


@pytest.mark.once
def test_real_emit_nvtx_against_sql():
    db = real_profile("v2026-2gpu-nccl-before")
    db.executescript(
        """CREATE TEMP TABLE ops AS SELECT start, end, globalTid, text FROM NVTX_EVENTS
           WHERE text GLOB '*, op_id = *';
           CREATE INDEX temp.by_start ON ops (globalTid, start, end DESC);"""
    )
    expected = tuples(
        db,
        f"""SELECT coalesce((SELECT substr(text, 1, instr(text, ',') - 1) FROM ops
                             WHERE globalTid = c.globalTid AND start <= c.start AND end >= c.end
                             ORDER BY start DESC LIMIT 1), '{NONE}') AS op,
                   sum(k.end - k.start), count(*)
            FROM {KERNELS} k LEFT JOIN {CALLS} c
              ON c.correlationId = k.correlationId AND c.globalTid >> 24 = k.globalPid >> 24
            GROUP BY op""",
    )
    assert len(expected) > 10
    assert sorted(tuples(db, "SELECT op, kernel_ns, kernels FROM op_stats")) == expected


@pytest.mark.parametrize(
    "arguments",
    [
        "1",
        "steps = '3-5'",
        "warmup = 2",
        "in_range = 'backward'",
        "from_time = '90ms'",
        "stream = 20",
    ],
)
@pytest.mark.parametrize("split", ["inputs", "step,nvtx"])
def test_rows_add_to_the_total(simulated_db, arguments, split):
    total = (
        f"SELECT sum(total_ns), sum(calls) FROM kernel_stats('detailed.sqlite') WHERE {arguments}"
    )
    ours = f"""SELECT sum(kernel_ns), sum(kernels) FROM op_stats('detailed.sqlite')
               WHERE {arguments} AND split_by = '{split}'"""
    assert tuples(simulated_db, ours) == tuples(simulated_db, total)


IMAGES, FILTERS, RESULT = [8, 16, 32, 32], [24, 16, 3, 3], [8, 24, 16, 16]
CONVOLUTION = 2 * math.prod(RESULT) * 16 * 3 * 3
HEADS = [2, 512, 8, 64]  # batch, tokens, heads, width
SCORES = 2 * (2 * 8 * 512 * 512) * 64  # one product of attention


def flash(causal, window=""):
    return ["", "", "", "", "", "512", "512", "0.", causal, "False", "0.125", window, window]


def backward_values(mask):
    return ["", "", "", "[0]", "[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "1", mask]


@pytest.mark.parametrize(
    ("op", "shapes", "values", "flops"),
    [
        ("mm", [[3, 5], [5, 7]], None, 2 * 3 * 5 * 7),
        ("addmm", [[7], [3, 5], [5, 7], [], []], None, 2 * 3 * 5 * 7),
        ("baddbmm", [[4, 3, 7], [4, 3, 5], [4, 5, 7]], None, 2 * 4 * 3 * 5 * 7),
        ("mv", [[3, 5], [5]], None, 2 * 3 * 5),
        ("mm", [[3, 5], [6, 7]], None, None),
        ("mm", [[], []], None, None),
        ("add", [[3, 5], [5, 7]], None, None),
        (
            "cudnn_convolution",
            [IMAGES, FILTERS],
            ["", "", "[1, 1]", "[2, 2]", "[1, 1]"],
            CONVOLUTION,
        ),
        (
            "cudnn_convolution",  # in four groups
            [IMAGES, [24, 4, 3, 3]],
            ["", "", "[1, 1]", "[2, 2]", "[1, 1]", "4"],
            CONVOLUTION / 4,
        ),
        ("cudnn_convolution", [IMAGES, FILTERS], None, None),
        ("cudnn_convolution_transpose", [RESULT, FILTERS], None, CONVOLUTION),
        (
            "convolution_backward",
            [RESULT, IMAGES, FILTERS],
            backward_values("[True, True, False]"),
            2 * CONVOLUTION,
        ),
        (
            "convolution_backward",
            [RESULT, IMAGES, FILTERS],
            backward_values("[False, True, True]"),
            CONVOLUTION,
        ),
        ("_flash_attention_forward", [HEADS] * 3, flash("False"), 2 * SCORES),
        ("_flash_attention_forward", [HEADS] * 3, flash("True"), SCORES),
        ("_flash_attention_forward", [HEADS] * 3, flash("True", window="64"), None),
        ("_flash_attention_forward", [HEADS] * 3, None, None),
        ("_flash_attention_forward", [[1024, 8, 64]] * 3, flash("False"), None),
        ("_flash_attention_backward", [HEADS] * 5, ["", "", "", *flash("False")], 5 * SCORES),
    ],
)
def test_arithmetic(db, tmp_path, op, shapes, values, flops):
    trace = Trace()
    for time in (1000, 3000):
        trace.op(f"aten::{op}", time, shapes, values)
    found = tuples(db, "SELECT flops, tflops_per_s FROM op_stats(?)", trace.save(tmp_path / "t"))
    assert found == [(2 * flops, pytest.approx(2 * flops / 4e-6 / 1e12)) if flops else (None, None)]


def test_a_call_that_the_window_cuts_has_no_rate(db, tmp_path):
    trace = Trace()
    halves = [lambda: trace.launch("half", 1000)] * 2
    trace.inside("cpu_op", "aten::mm", *halves, **{"Input Dims": [[10, 10], [10, 10]]})
    path, sql = trace.save(tmp_path / "t"), "SELECT kernel_ns, flops FROM op_stats(?)"
    assert tuples(db, sql, path) == [(2000, 2000)]
    assert tuples(db, f"{sql} WHERE from_time = 500", path) == [(1000, None)]


@pytest.mark.parametrize("names", ["plain", "raw"])
def test_operators_without_counters_as_pytorch_1_marks_them(profile, names):
    texts = ["MmBackward0, seq = 4", "aten::mm", "aten::add_", "a range of the user's"]
    for number, text in enumerate(texts, 1):
        start = 1000 * number
        profile.range(text, start, start + 100)
        profile.call("cudaLaunchKernel", start + 10, start + 20, correlation=number)
        profile.kernel("k", start + 30, start + 30 + 10 * number, correlation=number)
    sql = "SELECT op, kernel_ns FROM op_stats WHERE nvtx_names = ?"
    assert tuples(profile.connect(), sql, names) == [
        (NONE, 40),
        ("aten::add_", 30),
        ("aten::mm", 20),
        ("MmBackward0", 10),
    ]


def test_shapes_under_emit_nvtx(profile):
    texts = [
        "aten::linear, seq = 4, op_id = 1, sizes = [[3, 5], [7, 5]]",
        "aten::mm, seq = 4, op_id = 2, sizes = [[3, 5], [5, 7]], input_op_ids = [(0,-1), (1,0)]",
        "a range of the user's",
    ]
    for depth, text in enumerate(texts):
        profile.range(text, 100 + depth, 200 - depth)
    profile.call("cudaLaunchKernel", 110, 120, correlation=1).kernel(
        "gemm", 130, 230, correlation=1
    )
    profile.call("cudaLaunchKernel", 310, 320, correlation=2).kernel("own", 330, 630, correlation=2)
    sql = "SELECT op, inputs, share_pct, cpu_ns, flops, top_label FROM op_stats WHERE split_by = ?"
    assert tuples(profile.connect(), sql, "inputs") == [
        (NONE, None, 75, None, None, "own"),
        ("aten::mm", "[[3, 5], [5, 7]]", 25, 98, 2 * 3 * 5 * 7, "gemm"),
    ]


def test_backward_work_counts_for_its_forward_module(db, tmp_path):
    trace = Trace()

    def layer(name, sequence, time):
        number = {"Sequence number": sequence, "Fwd thread id": 0}
        return lambda: trace.module(name, lambda: trace.op("aten::mm", time, **number))

    def node(sequence, time):
        number = {"Sequence number": sequence, "Fwd thread id": 1}
        trace.inside("cpu_op", "MmBackward0", lambda: trace.op("aten::mm", time), **number)

    trace.module("Net_0", layer("Linear_0", 5, 100), layer("Linear_1", 6, 200))
    trace.tid = AUTOGRAD
    node(6, 4000)
    node(5, 8000)
    node(2, 50)  # made before the recording began
    sql = "SELECT module_path, kernel_ns, calls FROM op_stats(?) WHERE split_by = 'module'"
    assert tuples(db, sql, trace.save(tmp_path / "t")) == [
        ("Net_0 > Linear_0", 8100, 2),
        ("Net_0 > Linear_1", 4200, 2),
        (None, 50, 1),
    ]


def test_each_profiler_is_told_how_to_record(db, profile, tmp_path):
    trace = Trace()
    trace.launch("bare", 100)
    assert "ProfilerActivity.CPU" in error(
        db, "SELECT * FROM op_stats(?)", trace.save(tmp_path / "a")
    )
    trace.op("aten::mm")
    path, split = trace.save(tmp_path / "b"), "SELECT * FROM op_stats(?) WHERE split_by = ?"
    assert "profile(record_shapes=True)" in error(db, split, path, "inputs")
    assert "profile(with_stack=True)" in error(db, split, path, "module")
    profile.kernel("bare", 130, 230).range("forward", 1, 300)
    assert "emit_nvtx()" in error(db, "SELECT * FROM op_stats(?)", str(profile.save()))
    path = str(profile.range("aten::mm, op_id = 1", 2, 9).save())
    assert "emit_nvtx(record_shapes=True)" in error(db, split, path, "inputs")
    assert "only PyTorch's profiler" in error(db, split, path, "module")


def test_files_are_pooled(simulated_db):
    sql = "SELECT op, kernel_ns, calls FROM op_stats('rank*.sqlite')"
    apart = """SELECT op, sum(kernel_ns), sum(calls) FROM op_stats('rank*.sqlite')
               WHERE split_by = 'file' GROUP BY op ORDER BY 2 DESC"""
    assert tuples(simulated_db, sql) == tuples(simulated_db, apart)
    assert rows(simulated_db, sql)[1]["calls"] == 4 * 40
