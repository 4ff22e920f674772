"""Joins of kstats tables, beside the same joins with either side stored by AS MATERIALIZED."""

from contenders import by_columns, kstats
from support.profiles import KERNELS, Profile

DIRECT = "as written"
LAUNCHES = "SELECT name, label, start_ns, duration_ns, stream FROM kernel_launches"
STATS = "SELECT name, label, p99_ns FROM kernel_stats"
SLOW = "SELECT count(*), sum(x.duration_ns > y.p99_ns) FROM"

# By title: the tables x and y, and the query.
MANY_LAUNCHES = {
    "kernel_launches JOIN kernel_stats, by name": (
        LAUNCHES,
        STATS,
        f"{SLOW} x JOIN y USING (name)",
    ),
    "kernel_stats JOIN kernel_launches, by label": (
        LAUNCHES,
        STATS,
        f"{SLOW} y JOIN x USING (label)",
    ),
    "kernel_stats LEFT JOIN kernel_launches": (
        LAUNCHES,
        STATS,
        f"{SLOW} y LEFT JOIN x USING (name)",
    ),
    "Launches and their kernel on their stream": (
        LAUNCHES,
        "SELECT name, stream, p99_ns FROM kernel_stats WHERE split_by = 'stream'",
        f"{SLOW} x JOIN y USING (name, stream)",
    ),
    "A correlated subquery for each launch": (
        LAUNCHES,
        STATS,
        "SELECT count(*), sum(duration_ns > (SELECT p99_ns FROM y WHERE y.name = x.name)) FROM x",
    ),
    "The kernel table JOIN kernel_launches, by start": (
        f"SELECT start, gridX FROM {KERNELS}",
        "SELECT start_ns, duration_ns FROM kernel_launches",
        "SELECT count(*), sum(gridX + duration_ns) FROM x JOIN y ON start = start_ns",
    ),
}
MANY_NAMES = {
    "kernel_stats JOIN launch_stats": (
        STATS,
        "SELECT name, calls FROM launch_stats",
        "SELECT count(*), sum(calls) FROM x JOIN y USING (name)",
    ),
    "StringIds LEFT JOIN kernel_stats": (
        "SELECT value FROM StringIds",
        STATS,
        "SELECT count(*), count(label) FROM x LEFT JOIN y ON name = value",
    ),
}


def compare(bench, title, path, x, y, query):
    """SQLite flattens a plain WITH, so that is the join as written."""

    def contender(name, x_hint="", y_hint=""):
        tables = f"x AS {x_hint} ({x}), y AS {y_hint} ({y}), answer(rows, total) AS ({query})"
        sql = f"WITH {tables} SELECT 'all' AS key, * FROM answer"
        return kstats(name, path, sql, by_columns("key", "rows", "total"))

    results = bench.compare(
        title,
        contender(DIRECT),
        contender("x materialized", x_hint="MATERIALIZED"),
        contender("y materialized", y_hint="MATERIALIZED"),
    )
    direct = results.pop(DIRECT).seconds
    best = min(result.seconds for result in results.values())
    bench.goal("As written, over the faster of the others", direct / best, at_most=2)


def write_names(path, count):
    profile = Profile(path)
    for launch in range(count * 5):
        start, name = launch * 100, f"void at::native::kernel_{launch % count}<float>(float *, int)"
        profile.call("cudaLaunchKernel", start + 1, start + 9, correlation=launch + 1)
        profile.kernel(name, start + 10, start + 20 + launch % 50, correlation=launch + 1)
    profile.save()


def compare_bounds(bench, path):
    """A join by time, beside the same with an index on a stored copy of the launches."""
    windows = f"""CREATE TEMP TABLE w AS SELECT start AS a, start + 200000 AS b FROM {KERNELS}
                  WHERE rowid % 100 = 0;"""
    copy = """CREATE TEMP TABLE copy AS SELECT start_ns, duration_ns FROM kernel_launches;
              CREATE INDEX by_start ON copy (start_ns);"""
    join = """SELECT 'all' AS key, count(*) AS rows, sum(duration_ns) AS total
              FROM w JOIN {} ON start_ns BETWEEN a AND b"""
    answer = by_columns("key", "rows", "total")
    results = bench.compare(
        "A window for each 100 launches JOIN kernel_launches, by time",
        kstats(DIRECT, path, windows + join.format("kernel_launches"), answer),
        kstats("indexed copy", path, windows + copy + join.format("copy"), answer),
    )
    ratio = results[DIRECT].seconds / results["indexed copy"].seconds
    bench.goal("As written, over the indexed copy", ratio, at_most=1)


def run(bench):
    path = bench.profile()
    compare_bounds(bench, path)
    for title, join in MANY_LAUNCHES.items():
        compare(bench, title, path, *join)
    count = max(1, round(10_000 * bench.scale))
    path = bench.cached(f"names-{count}.sqlite", lambda path: write_names(path, count))
    for title, join in MANY_NAMES.items():
        compare(bench, f"{title}, {count:,} names", path, *join)
