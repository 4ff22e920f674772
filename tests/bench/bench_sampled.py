"""kernel_metrics and cpu_hotspots, on simulated samples of a million rows and of ten million."""

import sqlite3
from contextlib import closing

from contenders import BARE_SCAN, by_columns, kstats, sqlite
from support.profiles import CALLS, KERNELS, Profile, global_id
from support.sampled import PERCENT_METRICS, add_metric, add_sample

DEPTH, FUNCTIONS = 10, 5000
COUNT = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"


def make(path, rows):
    """As many metric values as frames, beside a launch for every 50 of them."""
    profile = Profile(path)
    profile.kernel("kernel", 1, 2, correlation=0).call("cudaLaunchKernel", 0, 1, correlation=0)
    titles = [*PERCENT_METRICS.values(), *(f"Other {n} [%]" for n in range(5))]
    for title in titles:
        add_metric(profile, title, {0: 0})
    add_sample(profile, 1, "main")
    first = profile.string("function_0")
    for n in range(1, FUNCTIONS):
        profile.string(f"function_{n}")
    launches, samples = COUNT.format(rows // 50), COUNT.format(rows // DEPTH)
    thread, launch = global_id(100, 100), profile.string("cudaLaunchKernel")
    with closing(sqlite3.connect(profile.save())) as db:
        db.executescript(f"""
            PRAGMA journal_mode = OFF;
            {launches} INSERT INTO {KERNELS}
              (start, end, deviceId, streamId, correlationId, globalPid, demangledName)
            SELECT 500000 * i, 500000 * i + 350000, 0, 7, i, {global_id(100)}, {first} + i % 50
            FROM n;
            {launches} INSERT INTO {CALLS} (start, end, globalTid, correlationId, nameId)
            SELECT 500000 * i - 9000, 500000 * i - 4000, {thread}, i, {launch} FROM n;
            {samples} INSERT INTO GPU_METRICS (timestamp, typeId, metricId, value)
            SELECT 100000 * i, typeId, metricId, (i * metricId) % 101
            FROM n CROSS JOIN TARGET_INFO_GPU_METRICS;
            {samples} INSERT INTO COMPOSITE_EVENTS SELECT i + 1, 100000 * i, {thread}, 1 FROM n;
            {samples} INSERT INTO SAMPLING_CALLCHAINS (id, symbol, module, stackDepth)
            SELECT i + 1, {first} + (i * 7919 + depth * 37) % ({FUNCTIONS} / (1 + depth)),
                   {profile.string("/opt/app")}, depth
            FROM n CROSS JOIN (SELECT rowid - 1 AS depth FROM TARGET_INFO_GPU_METRICS);""")


def profile(bench, rows):
    rows = max(1000, round(rows * bench.scale))
    return bench.cached(f"sampled-{rows}.sqlite", lambda path: make(path, rows))


def contenders(path):
    leaves = by_columns("symbol", "samples")
    plain = """SELECT value AS symbol, count(*) AS samples FROM SAMPLING_CALLCHAINS
               JOIN StringIds ON StringIds.id = symbol WHERE stackDepth = 0 GROUP BY 1"""
    return {
        "kernel_metrics": [
            sqlite(BARE_SCAN, path, "SELECT sum(value), max(timestamp) FROM GPU_METRICS"),
            kstats("kernel_metrics", path, "SELECT * FROM kernel_metrics"),
        ],
        "cpu_hotspots": [
            sqlite(BARE_SCAN, path, "SELECT sum(symbol), max(stackDepth) FROM SAMPLING_CALLCHAINS"),
            sqlite("plain SQL, leaves only", path, plain, leaves),
            kstats("cpu_hotspots", path, "SELECT * FROM cpu_hotspots WHERE samples", leaves),
            kstats("while idle", path, "SELECT * FROM cpu_hotspots WHERE while_idle = 1"),
        ],
    }


def run(bench):
    times = []
    for size in (1e6, 1e7):
        path = profile(bench, size)
        times.append(
            {
                name: bench.compare(f"{name}, {path.name}", *all)
                for name, all in contenders(path).items()
            }
        )
    for name, small in times[0].items():
        bench.goal(
            f"{name} over the bare scan", small[name].seconds / small[BARE_SCAN].seconds, at_most=1
        )
        bench.goal(
            f"{name} at ten times the size",
            times[1][name][name].seconds / small[name].seconds,
            at_most=12,
        )
