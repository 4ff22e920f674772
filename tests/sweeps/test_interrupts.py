"""Wherever a query is interrupted, it says so, and the connection is as good as before."""

import itertools
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from outcomes import outcome
from support import catalogue
from support.host import bytes_read, connect, counts_reads, error, tuples
from support.profiles import CALLS, KERNELS
from support.scratch import PROFILE

SUBJECTS = [*catalogue.tables(), *(f for f in catalogue.functions() if "profile" in f.parameters)]
BROADEST = {"kernel_stats", "kernel_diff", "profile_report", "what_if"}  # for ThreadSanitizer


def interrupt_when(db, is_time):
    """kstats polls by stepping a statement, so the progress handler runs wherever it would stop."""

    def handler():
        if is_time():
            db.interrupt()

    db.set_progress_handler(handler, 1)


@pytest.mark.parametrize("scan", ["auto", "sql"])
@pytest.mark.parametrize(
    "subject",
    [pytest.param(s, marks=[pytest.mark.threads] * (s.name in BROADEST)) for s in SUBJECTS],
    ids=str,
)
def test_at_any_moment(brief, monkeypatch, subject, scan):
    monkeypatch.chdir(brief)
    with closing(connect(PROFILE)) as db:
        tuples(db, "SELECT kstats_config('scan', ?), kstats_config('threads', 3)", scan)
        sql = subject.select()
        expected = tuples(db, sql)
        stops, moment = 0, 0
        while True:
            # Each try reads the file anew, and what a stopped one keeps must serve the next query.
            tuples(db, "SELECT kstats_config('cache_mib', 0), kstats_config('cache_mib', 1024)")
            ticks = itertools.count()
            interrupt_when(db, lambda ticks=ticks, moment=moment: next(ticks) == moment)
            found = outcome(db, sql)
            db.set_progress_handler(None, 0)
            assert found in (expected, "interrupted"), f"at tick {moment}"
            assert tuples(db, sql) == expected, f"after tick {moment}"
            stops += found == "interrupted"
            if next(ticks) <= moment:
                break
            moment += 1 + moment // 2
        assert stops


@pytest.fixture(scope="module")
def long_profile(simulated, tmp_path_factory):
    path = shutil.copy(simulated / PROFILE, tmp_path_factory.mktemp("long"))
    with closing(sqlite3.connect(path)) as db:
        for table, doubling in itertools.product([KERNELS, CALLS], range(5)):
            shifts = {"start": 10**9, "end": 10**9, "correlationId": 10**4}
            names = [row[1] for row in tuples(db, f"PRAGMA table_info({table})")]
            values = [f"{name} + {shifts.get(name, 0) << doubling}" for name in names]
            db.execute(f"INSERT INTO {table} SELECT {', '.join(values)} FROM {table}")
        db.commit()
    return path


@counts_reads
@pytest.mark.parametrize("by_path", [False, True])
@pytest.mark.parametrize("scan", ["auto", "sql"])
def test_a_long_scan_stops_part_way(long_profile, scan, by_path):
    """Measured in bytes read, and not in time."""
    with closing(connect(long_profile)) as db:
        tuples(db, "SELECT kstats_config('scan', ?), kstats_config('threads', 1)", scan)
        tuples(db, "SELECT kstats_config('cache_mib', 0)")
        sql, source = "SELECT * FROM kernel_stats(?)", long_profile if by_path else "main"
        start = bytes_read()
        tuples(db, sql, source)
        whole, start = bytes_read() - start, bytes_read()
        assert whole > 10_000_000
        # kstats asks at most once a millisecond, by a statement. This makes it ask at each chance.
        db.set_trace_callback(lambda _: time.sleep(0.001))
        interrupt_when(db, lambda: bytes_read() - start > whole / 10)
        assert error(db, sql, source) == "interrupted"
        assert bytes_read() - start < whole * 0.8
