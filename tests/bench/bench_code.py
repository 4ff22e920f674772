"""A trace that is mostly Python's frames, and a graph's operators from its capture."""

import os
import subprocess
import sys

from bench_traces import MB
from contenders import kstats, sqlite
from support import pytorch_program
from support.host import SHARED

EARLIER = os.environ.get("KSTATS_EARLIER")


def with_frames(bench):
    megabytes = 900 * bench.scale
    if not bench.real:
        program = pytorch_program.training(steps=max(4, round(200 * megabytes)))
        return bench.cached(f"simulated-frames-{megabytes:g}.json", program.save)

    def tile(path):
        command = [
            sys.executable,
            SHARED / "tools/tile_trace.py",
            SHARED / "runs/vllm-eager.json.gz",
        ]
        subprocess.run(
            [*command, path, f"--megabytes={megabytes}"], check=True, stdout=subprocess.DEVNULL
        )

    return bench.cached(f"frames-{megabytes:g}.json", tile)


def frames(bench):
    path = with_frames(bench)
    screen = f"SELECT * FROM profile_summary('{path}')"
    earlier = sqlite("an earlier first screen", None, screen, first=[f".load '{EARLIER}'"])
    earlier.absent = None if EARLIER else "set KSTATS_EARLIER to a library that reads no code"
    results = bench.compare(
        f"{path.stat().st_size / MB:.0f} MB, most of it Python's frames",
        kstats("kernel_stats", None, f"SELECT * FROM kernel_stats('{path}')"),
        kstats("time_by('code')", None, f"SELECT * FROM time_by('code', '{path}')"),
        kstats("the first screen", None, screen),
        earlier,
    )
    if before := results.get(earlier.name):
        now = results["the first screen"]
        bench.goal("Times the earlier seconds", now.seconds / before.seconds, at_most=2)
        bench.goal("Times the earlier memory", now.peak_bytes / before.peak_bytes, at_most=2)


def graphs(bench):
    def simulated(write):
        return bench.cached(
            f"simulated-{write.__name__}.json", write(pytorch_program.Program()).save
        )

    replay, capture = (
        SHARED / f"runs/vllm-{write.__name__}.json.gz" if bench.real else simulated(write)
        for write in (pytorch_program.replay, pytorch_program.capture)
    )
    sql = f"SELECT * FROM op_stats('{replay}') WHERE capture = '{capture}'"
    [result] = bench.compare("Operators from a capture", kstats("op_stats", None, sql)).values()
    bench.goal("CPU seconds", result.cpu_seconds, at_most=0.5)


def run(bench):
    frames(bench)
    graphs(bench)
