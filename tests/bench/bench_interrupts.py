"""How long an interrupt can go unnoticed: each table's longest stretch between two polls."""

import time
from contextlib import closing

from frame import table
from support import catalogue
from support.host import connect, tuples


def longest_stretch(db, sql):
    """In seconds, with the query's whole time. The progress handler runs at every poll."""
    start = last = time.perf_counter()
    longest = 0

    def tick():
        nonlocal last, longest
        now = time.perf_counter()
        last, longest = now, max(longest, now - last)

    db.set_progress_handler(tick, 1)
    tuples(db, sql)
    tick()
    return longest, last - start


def run(bench):
    whole_profile = [f for f in catalogue.functions() if f.parameters == ["profile"]]
    queries = {f"{function.name}()": function.select() for function in whole_profile}
    for subject in catalogue.tables():
        if "before_profile" in subject.required:
            queries[subject.name] = f"SELECT * FROM {subject}('main', 'main')"
        elif "profile" in subject.arguments:
            queries[subject.name] = f"SELECT * FROM {subject.call()} LIMIT 100"
    rows = []
    with closing(connect(bench.profile())) as db:
        for name, sql in queries.items():
            rows.append(
                [name, *min(longest_stretch(db, sql) for _ in range(min(bench.repeats, 3)))]
            )
    print("### The longest wait for an interrupt\n")
    table(
        ["query", "longest wait, ms", "whole query, ms"],
        *([name, f"{wait * 1e3:.1f}", f"{whole * 1e3:.0f}"] for name, wait, whole in rows),
    )
    bench.goal("The longest of all, ms", max(row[1] for row in rows) * 1e3, at_most=100)
