"""Reading a PyTorch profiler trace, beside general JSON parsers and Holistic Trace Analysis."""

import gzip
import re
import shutil
import subprocess
import sys

from contenders import by_columns, kstats, python, sqlite
from frame import table
from support import chrome
from support.host import SHARED

MB = 10**6
TOTALS = by_columns(lambda row: "kernels", "calls", "total_ns")
KERNELS = "SELECT sum(calls) AS calls, sum(total_ns) AS total_ns FROM kernel_stats('{}')"
JSON_EACH = """
SELECT count(*) AS calls FROM json_each(CAST(readfile('{}') AS TEXT), '$.traceEvents')
WHERE json_extract(value, '$.cat') = 'kernel'"""
JSON_LOAD = """
import json, sys
kernels = [e for e in json.load(open(sys.argv[1]))["traceEvents"] if e.get("cat") == "kernel"]
print(f"calls,total_ns\\n{len(kernels)},{sum(round(e['dur'] * 1000) for e in kernels)}")
"""
SIMDJSON = "import simdjson, sys; simdjson.Parser().load(sys.argv[1])"
INFLATE = """
import sys, zlib
stream = zlib.decompressobj(31)
with open(sys.argv[1], "rb") as file:
    while piece := file.read(1 << 14):
        stream.decompress(piece)
"""
HTA = """
import sys
from hta.trace_analysis import TraceAnalysis
TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir="/").get_gpu_kernel_breakdown(visualize=False)
"""
STARTING = "Python, doing nothing"


def simulate(path, megabytes):
    def events(n):
        start = n * 5000
        yield chrome.event("cpu_op", "aten::mm", start, 4000, **{"Input Dims": [[64, 64]] * 2})
        yield chrome.call("cudaLaunchKernel", start + 500, 3000, n)
        yield chrome.kernel(f"gemm_{n % 70}", start + 4000, n % 997, n, grid=[8, 1, 1])

    count = max(1, round(megabytes * MB / len(chrome.trace(events(0)))))
    chrome.save(path, chrome.trace(event for n in range(count) for event in events(n)))


def trace(bench, megabytes, source="kineto-2024-nccl-args.json.gz"):
    megabytes *= bench.scale

    def tile(path):
        tool = SHARED / "tools/tile_trace.py"
        command = [sys.executable, tool, SHARED / "traces" / source, path]
        subprocess.run(
            [*command, f"--megabytes={megabytes}"], check=True, stdout=subprocess.DEVNULL
        )

    if bench.real:
        return bench.cached(f"{source.split('.')[0]}-{megabytes:g}.json", tile)
    return bench.cached(
        f"simulated-trace-{megabytes:g}.json", lambda path: simulate(path, megabytes)
    )


def ours(name, path, **settings):
    return kstats(name, None, KERNELS.format(path), TOTALS, **settings)


def plain(bench, path):
    counted = by_columns(lambda row: "kernels", "calls")
    results = bench.compare(
        f"Every kernel's statistics, from {path.stat().st_size / MB:.0f} MB",
        ours("kernel_stats", path),
        ours("on one thread", path, threads=1),
        kstats("profile_findings", None, f"SELECT * FROM profile_findings('{path}')"),
        sqlite("json_each, counting the kernels", None, JSON_EACH.format(path), counted),
        python("simdjson, parsing only", SIMDJSON, path, needs=["simdjson"]),
        python("json.load", JSON_LOAD, path, answer=TOTALS),
        python("Holistic Trace Analysis", HTA, path, needs=["hta"]),
        python(STARTING, ""),
    )
    own = results["kernel_stats"]
    bench.goal("MB a second", path.stat().st_size / MB / own.seconds, at_least=1000)
    share = own.seconds / results["json_each, counting the kernels"].seconds
    bench.goal("Share of json_each's time", share, at_most=0.15)
    if simdjson := results.get("simdjson, parsing only"):
        share = own.seconds / (simdjson.seconds - results[STARTING].seconds)
        bench.goal("Share of simdjson's time, less Python's start", share, at_most=1)
    bench.goal("Peak MB", own.peak_bytes / MB, at_most=120)


def gzipped(bench, path):
    def pack(packed):
        with path.open("rb") as source, gzip.open(packed, "wb", 6) as sink:
            shutil.copyfileobj(source, sink)

    packed = bench.cached(f"{path.name}.gz", pack)
    results = bench.compare(
        f"The same, gzipped to {packed.stat().st_size / MB:.0f} MB",
        ours("kernel_stats", packed),
        python("zlib, inflating only", INFLATE, packed),
        python(STARTING, ""),
    )
    inflating = results["zlib, inflating only"].seconds - results[STARTING].seconds
    share = results["kernel_stats"].seconds / max(inflating, 0.001)
    bench.goal("Times zlib's, less Python's start", share, at_most=2)


def first_screen(bench, path):
    names = "kernel_stats", "profile_summary"
    queries = (kstats(name, None, f"SELECT * FROM {name}('{path}')") for name in names)
    kernels, screen = bench.compare("The first screen", *queries).values()
    bench.goal("Times kernel_stats", screen.seconds / kernels.seconds, at_most=1.5)


def later_queries(bench, path):
    """As the shell's own timer gives them, after a query that read every kind of record."""
    tables = ["kernel_stats", "gpu_usage", "gpu_idle", "nvtx_stats", "profile_findings"]
    if not bench.real:
        tables.remove("nvtx_stats")
    queries = [f"SELECT * FROM {name}('{path}');" for name in tables * bench.repeats]
    script = bench.cache / "later.sql"
    script.write_text("\n".join([f"SELECT 1 FROM api_stats('{path}');", ".timer on", *queries]))
    output = bench.run_once(kstats("later queries", None, f".read '{script}'")).output
    seconds = [float(time) for time in re.findall(r"Run Time: real ([\d.]+)", output)]
    print("### Later queries on the same connection\n")
    medians = (sorted(seconds[i :: len(tables)])[bench.repeats // 2] for i in range(len(tables)))
    table(
        ["table", "milliseconds"],
        *([name, round(s * 1000)] for name, s in zip(tables, medians, strict=True)),
    )


def growth(bench, path):
    large = trace(bench, 3000)
    results = bench.compare(
        f"Growth to {large.stat().st_size / MB:.0f} MB",
        *(
            kstats(f"{name}, {size}", None, f"SELECT * FROM {name}('{file}')")
            for name in ("kernel_stats", "gpu_idle")
            for size, file in (("a tenth", path), ("all", large))
        ),
    )
    times = large.stat().st_size / path.stat().st_size
    for name in ("kernel_stats", "gpu_idle"):
        tenth, whole = results[f"{name}, a tenth"], results[f"{name}, all"]
        bench.goal(f"Growth of {name}'s time", whole.seconds / tenth.seconds, at_most=1.2 * times)
        bench.goal("Growth of its memory", whole.peak_bytes / tenth.peak_bytes, at_most=1.2 * times)
    large.unlink()  # too big to leave in the cache


def run(bench):
    path = trace(bench, 300)
    for part in (plain, first_screen, gzipped, later_queries, growth):
        part(bench, path)
