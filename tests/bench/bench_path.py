"""The critical path and its replay: critical_path, what_if, and the findings' gains."""

from bench_timeline import events_in
from contenders import BARE_SCAN, bare_scan, kstats

QUERIES = {
    "critical_path": "SELECT * FROM critical_path",
    "what_if, a category": "SELECT * FROM what_if('category:elementwise', 0.5)",
    "what_if, the host": "SELECT * FROM what_if('host', 0.5)",
}
FINDINGS = "profile_findings with gains"


def measure(bench, title, path):
    return bench.compare(
        f"{title}, {events_in(path):,} events",
        bare_scan(path),
        *(kstats(name, path, sql) for name, sql in QUERIES.items()),
        kstats(FINDINGS, path, "SELECT *, saved_ns FROM profile_findings"),
    )


def run(bench):
    small, large = bench.profile(), bench.profile(1e7)
    first = measure(bench, "The critical path", small)
    for name, most in [*((name, 1.2) for name in QUERIES), (FINDINGS, 1)]:
        share = first[name].seconds / first[BARE_SCAN].seconds
        bench.goal(f"{name} over the bare scan", share, at_most=most)
    second = measure(bench, "Ten times the size", large)
    growth = max(second[name].seconds / first[name].seconds for name in QUERIES)
    growth *= events_in(small) / events_in(large)
    bench.goal("The worst time an event, over that at a tenth", growth, at_most=1.5)
    peak = max(second[name].peak_bytes for name in QUERIES)
    bench.goal("The worst peak, in bytes an event", peak / events_in(large), at_most=100)
