"""Measures kstats beside the other ways to the same answers, and prints Markdown.

Set NSYS to an nsys, SQLITE3_WITH_PERCENTILE to a sqlite3 shell that has its own percentile,
SQLITE3 to the shell for all else, and KSTATS_EARLIER to an earlier release's library.
What is not installed is reported as not run.
"""

import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from contenders import SQLITE
from frame import Bench
from support.host import ROOT

TOPICS = sorted(path.stem[len("bench_") :] for path in Path(__file__).parent.glob("bench_*.py"))


def describe_machine(bench):
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpus.read_text() if cpus.exists() else "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    version = subprocess.check_output([SQLITE, "--version"], text=True).split()[0]
    print(
        f"{model[1] if model else platform.machine()}, {cores} cores, SQLite {version}. "
        f"{'Real profiles, grown' if bench.real else 'Simulated profiles'}. "
        f"Whole processes with a warm page cache; medians of up to {bench.repeats} runs.\n"
    )


def main():
    parser = argparse.ArgumentParser(
        "tests/bench/run", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("topics", nargs="*", help=f"by default all of: {', '.join(TOPICS)}")
    parser.add_argument("--repeats", type=int, default=9, help="timed runs of each (default 9)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the inputs' sizes")
    parser.add_argument(
        "--cache", type=Path, default=ROOT / ".cache" / "bench", help="keeps the grown profiles"
    )
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"no topic {min(unknown)}; the topics are: {', '.join(TOPICS)}")
    if options.repeats < 1 or options.scale <= 0:
        parser.error("--repeats and --scale must be above 0")

    options.cache.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.cache.resolve(), options.repeats, options.scale)
    describe_machine(bench)
    for topic in options.topics or TOPICS:
        print(f"## {topic.replace('_', ' ').capitalize()}\n")
        importlib.import_module(f"bench_{topic}").run(bench)
    if bench.disagreements:
        sys.exit("\n".join(["The answers differ:", *bench.disagreements]))


if __name__ == "__main__":
    main()
