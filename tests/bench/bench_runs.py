"""Many files, and how often kernel_diff and run_diff are right."""

import shutil
from collections import Counter
from contextlib import closing

import numpy as np
from contenders import by_columns, kstats, python
from frame import launches_in, table
from support.host import connect, tuples
from support.profiles import KERNELS
from support.scratch import simulate

TOTALS = by_columns("name", "calls", "total_ns")
ONE_BY_ONE = f"""
import collections, csv, glob, sqlite3, sys
calls, total = collections.Counter(), collections.Counter()
for path in glob.glob(sys.argv[1]):
    db = sqlite3.connect(path)
    for name, count, ns in db.execute('''SELECT value, count(*), sum(end - start)
            FROM {KERNELS} JOIN StringIds ON id = demangledName GROUP BY demangledName'''):
        calls[name] += count
        total[name] += ns
    db.close()
rows = ([name, calls[name], total[name]] for name in calls)
csv.writer(sys.stdout).writerows([["name", "calls", "total_ns"], *rows])
"""
LAUNCHES = 200

# Simulated durations, as multiples of a kernel's usual one.
NOISES = {
    "5 % noise": lambda chance, shape: chance.lognormal(0, 0.05, shape),
    "10 % noise": lambda chance, shape: chance.lognormal(0, 0.1, shape),
    "20 % noise": lambda chance, shape: chance.lognormal(0, 0.2, shape),
    "5 % noise, a tenth five times as long": lambda chance, shape: (
        chance.lognormal(0, 0.05, shape) * chance.choice([1, 5], shape, p=[0.9, 0.1])
    ),
    "2 % noise, two equal modes": lambda chance, shape: (
        chance.lognormal(0, 0.02, shape) * chance.choice([1, 3], shape)
    ),
}


def drifting(chance, steps):
    """Each step keeps 80 % of the last one's deviation."""
    deviations = chance.normal(0, 0.05, steps)
    for step in range(1, steps):
        deviations[step] = 0.8 * deviations[step - 1] + 0.6 * deviations[step]
    return np.exp(deviations)


STEP_COUNTS = (6, 10, 30, 100)
STEP_NOISES = {
    "2 % noise": lambda chance, steps: chance.lognormal(0, 0.02, steps),
    **{name: noise for name, noise in NOISES.items() if "modes" not in name and "20" not in name},
    "5 % noise that drifts": drifting,
}


def copies(bench, name, source, count):
    def make(folder):
        folder.mkdir(exist_ok=True)
        for rank in range(count):
            shutil.copyfile(source, folder / f"rank{rank}.sqlite")

    return str(bench.cached(f"{count}-of-{name}", make) / "rank*.sqlite")


def pooled(pattern):
    quoted = pattern.replace("'", "''")
    return kstats("kernel_stats", None, f"SELECT * FROM kernel_stats('{quoted}')", TOTALS)


def many_files(bench):
    count = max(2, round(1024 * bench.scale))
    small = bench.cached("two-steps.sqlite", lambda path: simulate(path, "--steps", 2))
    pattern = copies(bench, "two-steps", small, count)
    bench.compare(
        f"{count:,} simulated files of {launches_in(small):,} launches",
        pooled(pattern),
        python("plain SQL from Python, with no percentiles", ONE_BY_ONE, pattern, answer=TOTALS),
    )
    large = bench.profile()
    pattern = copies(bench, large.stem, large, 8)
    results = bench.compare(
        f"8 files of {launches_in(large):,} launches",
        kstats("kernel_stats of one", large, "SELECT * FROM kernel_stats"),
        pooled(pattern),
        kstats("kernel_diff of two", large, "SELECT * FROM kernel_diff('main', 'main')"),
        python("plain SQL from Python, with no percentiles", ONE_BY_ONE, pattern, answer=TOTALS),
    )
    ratio = results["kernel_stats"].seconds / results["kernel_stats of one"].seconds
    bench.goal("Eight files over one", ratio, at_most=8)


def judge(table_name, order, before, after, column="verdict"):
    """The verdicts on two runs, each an iterable of (start, end, the kernel's number)."""
    with closing(connect()) as db:
        for schema, launches in [("before", before), ("after", after)]:
            db.executescript(
                f"""ATTACH ':memory:' AS {schema};
                    CREATE TABLE {schema}.StringIds (id INTEGER PRIMARY KEY, value TEXT);
                    CREATE TABLE {schema}.{KERNELS} (start INT, end INT, demangledName INT)"""
            )
            db.executemany(f"INSERT INTO {schema}.{KERNELS} VALUES (?, ?, ?)", launches)
            db.execute(
                f"""INSERT INTO {schema}.StringIds SELECT DISTINCT demangledName,
                    printf('k%06d', demangledName) FROM {schema}.{KERNELS}"""
            )
            db.commit()
        sql = f"SELECT {column} FROM {table_name}('before', 'after') {order}"
        return [verdict for (verdict,) in tuples(db, sql)]


def verdicts(before, after):
    """Of each row of two arrays of durations."""

    def launches(durations):
        rows = enumerate(durations.astype(int).tolist())
        return ((0, ns, kernel) for kernel, row in rows for ns in row)

    return judge("kernel_diff", "ORDER BY name", launches(before), launches(after))


def gate_status(before, after):
    """Of two arrays of steps' times. No range marks a step: it is a wait and then four kernels."""

    def launches(times):
        for end, time in zip(np.cumsum(times).tolist(), times.tolist(), strict=True):
            for kernel in range(4):
                start = end - time * (4 - kernel) / 5
                yield round(start), round(start + time / 5), kernel

    gate = "CASE WHEN low_pct >= 5 THEN 1 WHEN high_pct < 5 THEN 0 ELSE 2 END"
    return judge("run_diff", "LIMIT 1", launches(before), launches(after), gate)[0]


def step_accuracy(bench):
    pairs, rows = max(1, round(500 * bench.scale)), []
    for seed, (name, noise) in enumerate(STEP_NOISES.items()):
        chance, cells = np.random.default_rng(seed), [[], [], [], []]
        for steps in STEP_COUNTS:
            counts = Counter()
            for _ in range(pairs):
                before, *later = (1e7 * noise(chance, steps) for _ in range(4))
                for factor, after in zip((1, 1.1, 1.2), later, strict=True):
                    counts[factor, gate_status(before, factor * after)] += 1
            for cell, case in zip(cells, [(1, 1), (1, 0), (1.1, 1), (1.2, 0)], strict=True):
                cell.append(f"{100 * counts[case] / pairs:.3g}")
        rows.append([name, *map(" / ".join, cells)])
    print(f"### The gate at 5 % on {pairs} simulated pairs of {STEP_COUNTS} steps, in percent\n")
    heads = ["rerun fails", "rerun passes", "10 % slower fails", "20 % slower passes"]
    table(["steps' times", *heads], *rows)


def accuracy(bench):
    kernels, changed, pairs = 200, 20, max(1, round(50 * bench.scale))
    shape, rows = (kernels, LAUNCHES), []
    for seed, (name, noise) in enumerate(NOISES.items()):
        chance, counts = np.random.default_rng(seed), Counter()
        for _ in range(pairs):
            before, same, slower, tailed = (10_000 * noise(chance, shape) for _ in range(4))
            slower[:changed] *= 1.1
            tailed[:changed, : LAUNCHES // 10] = 3 * tailed[:changed].max(axis=1, keepdims=True)
            counts["alarms"] += sum(
                verdict in ("slower", "faster") for verdict in verdicts(before, same)
            )
            counts["slower"] += verdicts(before, slower)[:changed].count("slower")
            counts["tailed"] += verdicts(before, tailed)[:changed].count("slower")
        found = [f"{100 * counts[kind] / (changed * pairs):.1f} %" for kind in ("slower", "tailed")]
        rows.append([name, f"{counts['alarms']} of {kernels * pairs:,}", *found])
    print(f"### kernel_diff on {pairs} simulated pairs of {kernels} kernels, {LAUNCHES} launches\n")
    table(["durations", "false alarms", "10 % slowdowns found", "new tails found"], *rows)


def run(bench):
    many_files(bench)
    accuracy(bench)
    step_accuracy(bench)
