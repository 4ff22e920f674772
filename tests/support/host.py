"""Connections with the built extension loaded, and the real profiles where they are at hand."""

import os
import sqlite3
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = os.environ.get("KSTATS_LIBRARY", str(ROOT / "build" / "kstats"))
SHARED = Path(os.environ.get("KSTATS_SHARED", ROOT.parent / "shared"))


def load(db):
    db.enable_load_extension(True)
    db.load_extension(LIBRARY)
    return db


def connect(path=None):
    """Read-only on a file, or else on an empty database in memory."""
    if path is None:
        return load(sqlite3.connect(":memory:", uri=True))
    return load(sqlite3.connect(Path(path).resolve().as_uri() + "?mode=ro", uri=True))


def edit(path, script):
    """Changes a test's own file, as another program would."""
    db = sqlite3.connect(path)
    db.executescript(script)
    db.close()


def rows(db, sql, *parameters):
    """The result as a list of dicts."""
    cursor = db.execute(sql, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]


def tuples(db, sql, *parameters):
    return db.execute(sql, parameters).fetchall()


def value(db, sql, *parameters):
    """The result of a query with one row and one column."""
    [[only]] = tuples(db, sql, *parameters)
    return only


def error(db, sql, *parameters):
    """The message of a query that must fail."""
    with pytest.raises(sqlite3.Error) as caught:
        tuples(db, sql, *parameters)
    return str(caught.value)


def count_runs(db, sql):
    """The rows, and how often the profile was read for them.

    The connection is made to keep nothing, since what it keeps depends on the age of the file.
    """
    tuples(db, "SELECT kstats_config('cache_mib', 0)")
    statements = []
    db.set_trace_callback(statements.append)
    result = tuples(db, sql)
    db.set_trace_callback(None)
    return result, sum("table_xinfo" in statement for statement in statements)


# Under wine /proc exists too, but tells of another process.
counts_reads = pytest.mark.skipif(sys.platform != "linux", reason="counts the bytes through /proc")


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


def settle(path):
    """Waits until a file is old enough for kstats to keep what it reads: see util/os/stamp.c."""
    for file in Path(path).parent.iterdir():
        status = file.stat()
        changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
        tick = 0.02 if changed % 10_000_000 else 2
        time.sleep(max(0, changed / 1e9 + tick + 0.005 - time.time()))


def shared(relative):
    """A path under the shared material. Skips the test without it, except in CI."""
    if not SHARED.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"no real profiles at {SHARED}; set KSTATS_SHARED")
    return SHARED / relative


def real_profile(name):
    return connect(shared(f"profiles/{name}.sqlite"))


def real_profile_names(pattern="*"):
    """For parametrize. Without the shared material, one name, so that a skip is reported."""
    return sorted(path.stem for path in SHARED.glob(f"profiles/{pattern}.sqlite")) or ["absent"]
