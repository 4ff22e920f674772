"""The real traces: their manifest's totals, Python's own parser, and HTA as a second opinion."""

import csv
import gzip
import json
import re
from decimal import Decimal

import pytest
from support import catalogue
from support.host import SHARED, error, rows, shared, tuples, value

pytestmark = pytest.mark.once


def read_table(path, **options):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, **options))


MANIFEST = SHARED / "traces/manifest.tsv"
LISTED = read_table(MANIFEST, delimiter="\t", quoting=csv.QUOTE_NONE) if MANIFEST.exists() else []
TRACES = {row["name"]: row for row in LISTED} or {"absent": None}
ON_AMD = re.compile(r"rocp|rocm|mi\d\d\d|vllm|sglang")


def trace(name):
    return str(shared(f"traces/{name}"))


def mentions(words, text):
    return [text[max(0, at.start() - 60) : at.end() + 60] for at in re.finditer(words, text)]


def facts(db, name):
    return dict(tuples(db, "SELECT key, value FROM profile_info(?)", trace(name)))


@pytest.mark.parametrize("name", TRACES)
def test_the_totals_of_the_manifest(db, name):
    path = trace(name)
    listed = {key: int(text) for key, text in TRACES[name].items() if text.isdigit()}
    found = facts(db, name)
    assert found["kernel_launches"] == listed["kernels"]
    assert found["copies"] == listed["copies"]
    if not listed["kernels"]:
        assert "no GPU work" in error(db, "SELECT * FROM kernel_stats(?)", path)
        return
    kernels = tuples(db, "SELECT calls, total_ns FROM kernel_stats(?)", path)
    assert len(kernels) == listed["distinct_kernels"]
    assert kernels[0] == (listed["top_calls"], listed["top_ns"])
    assert [*map(sum, zip(*kernels, strict=True))] == [listed["kernels"], listed["kernel_ns"]]


@pytest.mark.parametrize(
    "name", ["2022-inference-capitals", "2023-ranks-1", "2024-nccl-args", "2025-h100-bert-stacks"]
)
def test_every_launch_to_the_nanosecond(db, name):
    path = trace(f"kineto-{name}.json.gz")
    with gzip.open(path) as file:
        events = [e for e in json.load(file, parse_float=Decimal)["traceEvents"] if e["ph"] == "X"]
    origin = min(e["ts"] for e in events)
    calls = {e["args"]["correlation"]: e for e in events if re.search("untime|driver", e["cat"])}
    expected = []
    for e in (e for e in events if e["cat"].lower() == "kernel"):
        args, call = e["args"], calls[e["args"]["correlation"]]
        times = (e["ts"] - origin) * 1000, e["dur"] * 1000
        expected.append(
            (*times, e["name"], call["name"], call["pid"], args["device"], args["stream"])
        )
    columns = "start_ns, duration_ns, name, api, pid, device, stream"
    assert sorted(tuples(db, f"SELECT {columns} FROM kernel_launches(?)", path)) == sorted(expected)


@pytest.mark.parametrize("name", ["kineto-2024-nccl-args", "kineto-2026-mi300-ddp-resnet"])
def test_kernels_against_hta(db, name):
    """With several steps, HTA drops the kernels whose launch is not in the trace."""
    listed = read_table(shared(f"traces/expected/{name}.unrounded.kernels.csv"))
    theirs = {row["name"]: row for row in listed if row["kernel_type"] != "MEMORY"}
    ours = tuples(
        db,
        """SELECT name, sum(duration_ns), max(duration_ns), min(duration_ns)
           FROM kernel_launches(?) WHERE api NOT NULL GROUP BY name""",
        trace(f"{name}.json.gz"),
    )
    assert {row[0] for row in ours} == set(theirs)
    for kernel, *figures in ours:
        expected = [
            float(theirs[kernel][f"{figure} (us)"]) * 1000 for figure in ("sum", "max", "min")
        ]
        assert figures == pytest.approx(expected, abs=0.5), kernel


def test_the_time_of_ranks_against_hta(db):
    listed = read_table(shared("traces/expected/kineto-2023-ranks.temporal.csv"))
    sql = "SELECT idle_ns, compute_ns, span_ns FROM gpu_usage(?) ORDER BY file"
    assert tuples(db, sql, trace("kineto-2023-ranks-*.json.gz")) == [
        tuple(float(row[f"{part}_time(us)"]) * 1000 for part in ("idle", "compute", "kernel"))
        for row in listed
    ]


@pytest.mark.parametrize("name", TRACES)
def test_every_table_answers_in_words_that_fit(db, name):
    path = trace(name)
    foreign = r"nsys|Nsight Systems|NVTX|StringIds"
    if ON_AMD.search(name):
        foreign += r"|\bncu\b|Nsight|nvidia|(?<!\.)CUDA\b|\bSMs?\b"
    tuples(db, "SELECT kstats_config('profile', ?)", path)
    for table in catalogue.tables():
        if "profile" not in table.arguments or table.required:
            continue
        sql = f"SELECT * FROM {table} LIMIT 200"
        try:
            said = str(rows(db, sql))
        except db.OperationalError as refusal:
            said = str(refusal)
            assert "no rows: " in said
        assert not mentions(foreign, said), table
    if int(TRACES[name]["kernels"]):
        page = re.sub(r"<style>.*?</style>", "", value(db, "SELECT kstats_report()"), flags=re.S)
        assert not mentions(foreign, page)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kineto-2024-nccl-args.json.gz", {"gpu 0": "NVIDIA A100-PG509-200, 108 SMs"}),
        ("kineto-2024-cpu-only.json", {"rank": "34 of 300", "exporter": "PyTorch profiler"}),
        (
            "kineto-2026-sglang-graph.json.gz",
            {"gpu 9": "AMD Instinct MI300X, 304 CUs", "gpu 0": None},
        ),
        ("kineto-2021-02-resnet.json.gz", {"pids": "120018", "api_rows": 10686, "memsets": 351}),
        ("jax-mi300-8gpu-conv.trace.json.gz", {"devices": "7", "api_rows": 78}),
        ("xla-nvidia-tensorflow.trace.json.gz", {"devices": "4, 6", "exporter": "XLA profiler"}),
        ("rocpd-mi300x-ck-gemm.db", {"gpu 0": "AMD Instinct MI300X, 304 CUs", "api_rows": 629}),
        ("rocprofv3-decode_kernel_trace.csv", {"pids": "2684120", "api_rows": 920}),
        ("rocprofv3-docs_marker_api_trace.csv", {"nvtx_rows": 3}),
    ],
)
def test_facts(db, name, expected):
    found = facts(db, name)
    assert {key: found.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    ("name", "unlinked"),
    [
        ("kineto-2021-02-resnet.json.gz", 744),
        ("kineto-2023-graphs-nccl.json.gz", 705),
        ("kineto-2026-mi300-ddp-resnet.json.gz", 757),
        ("kineto-2026-vllm-piecewise.json.gz", 0),
        ("jax-mi300-attention.trace.json.gz", 0),
        ("xla-nvidia-tensorflow.trace.json.gz", 0),
        ("rocpd-mi300x-ck-gemm.db", 0),
    ],
)
def test_launches_find_their_calls(db, name, unlinked):
    sql = "SELECT count(*) FROM kernel_launches(?) WHERE api IS NULL"
    assert value(db, sql, trace(name)) == unlinked


def test_backward_gets_what_autograd_launches_on_its_own_thread(db):
    sql = """SELECT count(*) FROM kernel_launches(?)
             WHERE in_range = '## backward ##' AND nvtx_scope = ? AND name LIKE '%bn_bw%'"""
    path = trace("kineto-2024-nccl-args.json.gz")
    assert value(db, sql, path, "auto") == 3 * 53  # steps, and ResNet-50's batch norms
    assert value(db, sql, path, "thread") == 0


def test_rocpd_against_its_own_views(db):
    path = trace("rocpd-mi300x-ck-gemm.db")
    db.execute("ATTACH ? AS run", [f"file:{path}?immutable=1"])
    ours = "SELECT name, duration_ns, grid, registers, shared_bytes FROM kernel_launches"
    assert tuples(db, ours) == tuples(
        db,
        """SELECT name, duration, printf('%dx%dx%d', grid_x / workgroup_x, grid_y, grid_z),
             vgpr_count + accum_vgpr_count, lds_size FROM run.kernels ORDER BY start""",
    )
    assert sorted(tuples(db, "SELECT name, calls, total_ns FROM api_stats")) == tuples(
        db, "SELECT name, count(*), sum(duration) FROM run.regions GROUP BY 1"
    )
