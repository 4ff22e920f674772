"""Simulated jobs of 128 and 1,024 ranks, and files of 500 and 5,000 processes.

The connection keeps nothing, so that the memory is the query's own.
"""

from contenders import kstats
from support.jobs import Job
from support.profiles import Profile

QUERIES = {
    "rank_stats": "SELECT count(*), max(straggler) FROM rank_stats('{}')",
    "collective_stats": "SELECT sum(wait_ns) FROM collective_stats('{}')",
    "profile_findings": "SELECT kind, saved_ns FROM profile_findings('{}')",
}
STEP_QUERIES = {
    "gpu_steps": "SELECT count(*) FROM gpu_steps('{}')",
    "profile_summary": "SELECT count(*) FROM profile_summary('{}')",
}


def job(bench, ranks):
    """Tensor parallel by 8 and 4 stages, with 32 steps of about 50 launches on each rank."""

    def make(folder):
        folder.mkdir(exist_ok=True)
        Job(max(1, ranks // 32), min(8, ranks), min(4, ranks), steps=steps, slow={1: 1.3}).save(
            folder
        )

    steps = max(2, round(32 * bench.scale))
    return bench.cached(f"job-of-{ranks}-{steps}", make) / "rank*"


def processes(bench, count):
    def make(path):
        profile = Profile(path)
        for pid in range(1, count + 1):
            for step in range(10):
                start, place = 10_000 * step + pid, {"pid": pid, "correlation": step + 1}
                profile.range(f"step {step}", start, start + 9000, pid=pid)
                profile.call("cudaLaunchKernel", start + 10, start + 20, **place)
                profile.kernel("gemm", start + 100, start + 5000, device=pid, **place)
        profile.save()

    return bench.cached(f"{count}-processes.sqlite", make)


def growth(bench, title, queries, make, sizes):
    small, large = (
        bench.compare(
            f"{size:,} {title}",
            *(
                kstats(name, None, sql.format(make(bench, size)), cache_mib=0)
                for name, sql in queries.items()
            ),
        )
        for size in sizes
    )
    for name in queries:
        ratio = large[name].cpu_seconds / max(small[name].cpu_seconds, 0.001)
        bench.goal(
            f"{name}, the larger's CPU time over the other's",
            ratio,
            at_most=1.25 * sizes[1] / sizes[0],
        )


def run(bench):
    ranks, count = max(2, round(128 * bench.scale)), max(2, round(500 * bench.scale))
    growth(bench, "simulated ranks", QUERIES, job, (ranks, 8 * ranks))
    growth(bench, "processes in one file", STEP_QUERIES, processes, (count, 10 * count))
