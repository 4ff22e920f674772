"""Each stage of a diagnosis as a share of the bare scan: warm, cold, and at ten times the size."""

import os
import shutil
import sqlite3
import sys
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

from contenders import BARE_SCAN, Contender, bare_scan, kstats, python
from frame import launches_in, table
from support.host import LIBRARY, ROOT
from support.profiles import KERNELS

COMMAND, RERUN, FASTER = "kstats FILE", "kstats diff, a rerun", "kstats diff, a faster run"
# What follows SELECT * FROM, and its goal.
GOALS = {
    "kernel_stats": 0.2,
    "category_stats": 0.2,
    "kernel_stats WHERE warmup = 10": 0.25,
    "kernel_stats WHERE split_by = 'shape'": 0.25,
    "gpu_usage": 0.5,
    "gpu_idle": 0.6,
    "launch_stats": 0.6,
    "api_stats": 0.5,
    "nvtx_stats": 0.6,
    "gpu_steps": 0.6,
    "critical_path": 1.2,
    "what_if('host', 0.5)": 1.2,
    "profile_summary": 1,
    "profile_findings": 1.5,
    "(SELECT length(kstats_report()))": 2.5,
}
COMMAND_GOALS = {COMMAND: 1.5, RERUN: 2.5, FASTER: 2.5}
PEAK_MB_GOALS = {"kernel_stats": 14, "profile_summary": 90}
LATER = [
    "gpu_idle",
    "kernel_stats",
    "category_stats",
    "nvtx_stats",
    "api_stats",
    "launch_stats",
    "time_by('phase')",
    "gpu_usage",
    "profile_summary",
    "profile_findings",
]
LATER_GOAL = 0.07

# Prints the seconds that its last query takes. The shell's timer is too coarse.
TIME_LAST = """
import sqlite3, sys, time
db = sqlite3.connect(sys.argv[1])
db.enable_load_extension(True)
db.load_extension(sys.argv[2])
for table in sys.argv[3:]:
    start = time.perf_counter()
    db.execute(f"SELECT * FROM {table}").fetchall()
print(time.perf_counter() - start)
"""


def install_package(bench):
    site = bench.cache / "site"
    shutil.rmtree(site, ignore_errors=True)
    shutil.copytree(ROOT / "ext/python/kstats", site / "kstats")
    for library in Path(LIBRARY).parent.glob("kstats.*"):
        shutil.copy(library, site / "kstats")
    return site


def speed_up(source, path):
    """A run that is a fifth faster, in which a diff then looks for the fix."""
    shutil.copy(source, path)
    with closing(sqlite3.connect(path)) as db, db:
        timed = (
            "SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE c.name = 'end'"
        )
        for (name,) in db.execute(timed).fetchall():
            db.execute(f"UPDATE {name} SET start = start * 4 / 5, end = end * 4 / 5")


def files_of(bench, path):
    """The profile, a rerun of it, and a faster run."""
    rerun = bench.cached(f"rerun-{path.name}", lambda out: shutil.copy(path, out))
    return path, rerun, bench.cached(f"faster-{path.name}", lambda out: speed_up(path, out))


def stages(files, site):
    path, rerun, faster = files
    environment = ["env", "-u", "PYTHONDONTWRITEBYTECODE", f"PYTHONPATH={site}"]
    command = [*environment, sys.executable, "-P", "-m", "kstats"]
    return [
        bare_scan(path),
        *(kstats(name, path, f"SELECT * FROM {name}") for name in GOALS),
        Contender(COMMAND, [*command, path]),
        Contender(RERUN, [*command, "diff", path, rerun]),
        Contender(FASTER, [*command, "diff", path, faster]),
    ]


def evict(paths):
    for path in paths:
        with open(path, "rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def rename_kernels(source, path, count):
    """As an autotuner's run: each of `count` kernels is launched a few times in a row."""
    shutil.copy(source, path)
    first, each = 10**9, max(1, launches_in(source) // count)
    name = "void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_{}x{}_32x6_nn>(T1::Params)"
    with closing(sqlite3.connect(path)) as db, db:
        names = ((first + i, name.format(i % 500, i // 500)) for i in range(count))
        db.executemany("INSERT INTO StringIds VALUES (?, ?)", names)
        db.execute(f"UPDATE {KERNELS} SET demangledName = {first} + rowid / {each} % {count}")


def many_names(bench, source):
    count = max(2, round(200_000 * bench.scale))
    path = bench.cached(f"names-{count}.sqlite", lambda path: rename_kernels(source, path, count))
    tables = "kernel_stats", "kernel_percentiles('cutlass')"
    bench.compare(
        f"{count:,} kernel names",
        *(kstats(name, path, f"SELECT count(*), max(label) FROM {name}") for name in tables),
        kstats("profile_summary", path, "SELECT * FROM profile_summary"),
    )


def later_summaries(bench, path):
    """Each is asked on a connection that has answered one question."""
    earlier = ["profile_summary", "gpu_idle", "gpu_usage"]
    seconds, scans = defaultdict(list), []
    for _ in range(bench.repeats):
        for later in LATER:
            scans.append(bench.run_once(bare_scan(path)).seconds)
            for first in earlier:
                timed = python(later, TIME_LAST, path, LIBRARY, first, later)
                seconds[later, first].append(float(bench.run_warm(timed).output))
    print(f"### A later summary, as a share of the bare scan; the goal is {LATER_GOAL}\n")
    table(
        ["table", *(f"after {first}" for first in earlier)],
        *(
            [later, *(f"{median(seconds[later, first]) / median(scans):.3f}" for first in earlier)]
            for later in LATER
        ),
    )


def first_screen_at_scale(bench):
    path = bench.profile(2e7)
    result = bench.run_once(kstats("profile_summary", path, "SELECT * FROM profile_summary"))
    what = f"Peak GB of profile_summary, {launches_in(path):,} launches"
    bench.goal(what, result.peak_bytes / 1e9, at_most=1.8)
    path.unlink()  # too big to leave in the cache


def run(bench):
    site, path = install_package(bench), bench.profile()
    files, large = files_of(bench, path), files_of(bench, bench.profile(1e7))
    warm = bench.measure(stages(files, site))
    cold = bench.measure(
        [replace(one, prepare=lambda: evict(files)) for one in stages(files, site)]
    )
    tenfold = bench.measure(stages(large, site))
    print(f"### Shares of the bare scan, {launches_in(path):,} launches\n")
    print("Growth is to ten times the size: of the medians, and at best of the fastest runs.\n")
    rows = [["program", "seconds", "share", "goal", "peak MB", "cold s", "growth", "at best"]]
    for name, result in warm.items():
        share = result.seconds / warm[BARE_SCAN].seconds
        figures = f"{result.seconds:.3f}", f"{share:.2f}", (GOALS | COMMAND_GOALS).get(name, "")
        growth = tenfold[name].seconds / result.seconds
        least = tenfold[name].least_seconds / result.least_seconds
        others = f"{cold[name].seconds:.3f}", f"{growth:.1f}", f"{least:.1f}"
        rows.append([name, *figures, round(result.peak_bytes / 1e6), *others])
    table(*rows)
    for name, megabytes in PEAK_MB_GOALS.items():
        bench.goal(f"Peak MB of {name}", warm[name].peak_bytes / 1e6, at_most=megabytes)
    later_summaries(bench, path)
    first_screen_at_scale(bench)
    many_names(bench, path)
