"""speed_of_light beside kernel_stats on the same file."""

from bench_traces import MB, trace
from contenders import by_columns, kstats

TOTALS = by_columns(lambda row: "kernels", "calls", "total_ns")
SUMS = "SELECT sum(calls) AS calls, sum(total_ns) AS total_ns{} FROM {}('{}')"
WITH_SHAPES = "kineto-2026-mi300-ddp-resnet.json.gz"


def measure(bench, title, path):
    more = {"kernel_stats": "", "speed_of_light": ", sum(floor_ns), max(bound), max(waves)"}
    results = bench.compare(
        f"{title}, of {path.stat().st_size / MB:.0f} MB",
        *(kstats(name, None, SUMS.format(more[name], name, path), TOTALS) for name in more),
    )
    return results["speed_of_light"].seconds / results["kernel_stats"].seconds


def run(bench):
    traces = {"The benchmark trace": trace(bench, 300)}
    traces["A trace in which every operator has shapes"] = trace(bench, 300, WITH_SHAPES)
    for title, path in traces.items():
        bench.goal("Times kernel_stats", measure(bench, title, path), at_most=1.5)
    measure(bench, "The benchmark profile", bench.profile())
