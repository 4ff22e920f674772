"""Code, modules and captures on real recordings, against plain Python and plain SQL."""

import sqlite3
from collections import Counter

import pytest
from slow_code import Trace, innermost, label, read
from support.host import shared

pytestmark = pytest.mark.once

OWN = r"(transformers|moca|vllm|torchvision)/|train_ddp"


def by(db, dimension, path, activity):
    return Counter(
        dict(
            db.execute(
                f"SELECT {dimension}, sum(total_ns) FROM time_by('{dimension},activity', ?) "
                f"WHERE steps = 'all' AND activity GLOB ? AND {dimension} NOTNULL GROUP BY 1",
                [str(path), activity],
            )
        )
    )


def launched_in(db, argument, path, name):
    sql = f"SELECT sum(total_ns) FROM kernel_stats(?) WHERE {argument} = ?"
    return db.execute(sql, [str(path), name]).fetchone()[0]


@pytest.mark.parametrize("name", ["qwen-forward", "vllm-eager", "video-transformer"])
def test_kernels_and_gaps_by_code_and_module(db, name):
    path = shared(f"runs/{name}.json.gz")
    trace = Trace(path, OWN)
    for dimension, stacks in [("code", trace.frames), ("module", trace.modules)]:
        # Kernels that overlap by some nanoseconds share those.
        kernels = pytest.approx(trace.kernel_time(stacks), rel=0.002)
        assert by(db, dimension, path, "compute") == kernels
        assert by(db, dimension, path, "idle") == trace.idle_time(stacks)


def test_the_figures_that_a_reader_of_qwen_needs(db):
    path = shared("runs/qwen-forward.json.gz")
    modules = by(db, "module", path, "compute")
    wanted = {"Qwen2Attention": 12.44, "Linear": 8.85, "Qwen2RMSNorm": 7.38}
    assert {name: round(modules[name] / 1e6, 2) for name in wanted} == wanted
    assert round(launched_in(db, "in_code", path, "apply_rotary_pos_emb") / 1e6, 2) == 6.95


def test_backward_work_is_of_its_forward_module(db):
    path = shared("traces/kineto-2026-mi300-ddp-resnet.json.gz")
    trace = Trace(path, OWN)
    launches = [each for each in trace.launches() if "pool" in each[0].name]
    forward = trace.forward_moments({moment for _, moment in launches})
    owners = innermost(trace.modules, {forward.get(moment, moment) for _, moment in launches})
    assert forward
    assert {e.name for e in owners.values()} == {"MaxPool2d"}
    sql = "SELECT sum(total_ns) FROM kernel_stats(?) WHERE in_module = ? AND name LIKE '%pool%'"
    total = sum(kernel.end - kernel.start for kernel, _ in launches)
    assert db.execute(sql, [str(path), "MaxPool2d"]).fetchone() == (total,)


def test_the_stacks_of_old_traces_have_the_calling_line(db):
    path = shared("runs/resnet-4-workers-again.json.gz")
    trace = Trace(path, OWN)
    stacks = [
        e._replace(name=label(own[0]))
        for e in trace.events
        if (own := [f for f in e.args.get("Call stack", "").split(";") if "resnet" in f])
    ]
    forward = {name: time for name, time in trace.kernel_time(stacks).items() if "forward" in name}
    sql = """SELECT code, total_ns FROM time_by('code,activity,phase', ?)
             WHERE steps = 'all' AND activity = 'compute' AND phase IS NULL
             AND code LIKE '%forward%'"""
    assert len(forward) > 10
    assert dict(db.execute(sql, [str(path)])) == pytest.approx(forward, rel=0.01)
    assert (
        by(db, "code", path, "compute")["resnet.py:124 forward"]
        > 2 * forward["resnet.py:124 forward"]
    )


def test_a_replay_gets_the_operators_of_its_capture(db):
    replay, capture = shared("runs/vllm-replay.json.gz"), shared("runs/vllm-capture.json.gz")
    events = sorted(read(capture), key=lambda e: e.start)
    begin, end = (
        e.start for e in events if e.name in ("hipStreamBeginCapture", "hipStreamEndCapture")
    )
    launches = [e for e in events if begin < e.start < end and "LaunchKernel" in e.name]
    operators = [e for e in events if e.category == "cpu_op"]
    owners = innermost(operators, {(e.thread, e.start) for e in launches})
    trace = Trace(replay, OWN)
    kernels = [k for k in trace.work if trace.calls[k.args["correlation"]].name == "hipGraphLaunch"]
    assert len(kernels) == 421
    wanted = Counter()
    for launch, kernel in zip(launches, kernels, strict=True):
        op = owners[launch.thread, launch.start]
        wanted[op.name, str(op.args["Input Dims"])] += kernel.end - kernel.start
    sql = """SELECT op, inputs, kernel_ns FROM op_stats(?)
             WHERE split_by = 'inputs' AND op NOT LIKE '[%'"""
    eager = Counter({(op, inputs): ns for op, inputs, ns in db.execute(sql, [str(replay)])})
    rows = db.execute(f"{sql} AND capture = ?", [str(replay), str(capture)])
    assert Counter({(op, inputs): ns for op, inputs, ns in rows}) == wanted + eager
    with pytest.raises(sqlite3.OperationalError, match="does not fit"):
        db.execute(
            f"{sql} AND capture = ?", [str(shared("runs/vllm-graphs.json.gz")), str(capture)]
        )


def test_directives_name_their_lines(db):
    path = shared("profiles/mpi-4proc-4gpu-openacc.sqlite")
    plain = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
    wanted = plain.execute("""
        SELECT 'line ' || o.lineNo, sum(k.end - k.start) FROM CUPTI_ACTIVITY_KIND_KERNEL k
        JOIN CUPTI_ACTIVITY_KIND_RUNTIME r
          ON r.correlationId = k.correlationId AND r.globalTid >> 24 = k.globalPid >> 24
        JOIN CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH o
          ON o.globalTid = r.globalTid AND r.start BETWEEN o.start AND o.end GROUP BY 1""")
    assert by(db, "code", path, "compute") == dict(wanted)
    assert set(by(db, "code", shared("runs/heat-mapped.sqlite"), "compute")) == {"solve:204"}


@pytest.mark.parametrize(
    ("name", "warned"),
    [
        ("vllm-eager.json.gz", True),
        ("vllm-graphs.json.gz", False),
        ("vllm-async.json.gz", False),
        ("qwen-forward.json.gz", False),
        ("vit-0-baseline.sqlite", False),
        ("vit-4-compiled.sqlite", False),
    ],
)
def test_only_a_host_that_the_profiler_slows_is_warned_of(db, name, warned):
    sql = "SELECT count(*) FROM profile_warnings(?) WHERE kind = 'profiler_overhead'"
    assert db.execute(sql, [str(shared(f"runs/{name}"))]).fetchone() == (warned,)
