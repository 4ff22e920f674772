"""kernel_stats in three steps that can run on different machines: reduce, merge and finish."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import NamedTuple, Union

from kstats._connect import connect, export
from kstats._files import require_file

Arguments = Mapping[str, Union[str, float]]

# Opens the errors of a sound file that has nothing to add. Among other files, they are no errors.
_NO_ROWS = "kernel_stats: no rows: "
# In a folder or a list, these are passed over, as the extension words it.
_FOREIGN, _NO_WORK = "a trace that kstats does not read", "a recording with no GPU work"
# These alone decide which names a profile has.
_NAMING = ("name_kind", "graphs")
_NEVER_DROP_A_NAME = (*_NAMING, "warmup", "method")

FINISH = """
WITH totals AS (
    SELECT *, dist_count(dist) AS calls, dist_sum(dist) AS total,
           (SELECT sum(dist_sum(dist)) FROM partial) AS whole
    FROM partial)
SELECT label, calls,
       CASE WHEN calls THEN total END AS total_ns,
       CASE WHEN calls = 0 OR whole = 0 THEN NULL WHEN total = whole THEN 100.0
            ELSE 100.0 * total / whole END AS share_pct,
       dist_mean(dist) AS mean_ns, dist_stddev(dist) AS stddev_ns, dist_min(dist) AS min_ns,
       1.0 * dist_percentile(dist, 50, :method) AS p50_ns,
       1.0 * dist_percentile(dist, 90, :method) AS p90_ns,
       1.0 * dist_percentile(dist, 95, :method) AS p95_ns,
       1.0 * dist_percentile(dist, 99, :method) AS p99_ns,
       dist_max(dist) AS max_ns, :split AS split, name
FROM totals ORDER BY total DESC, name
"""


class Partial(NamedTuple):
    """What some of the files come to."""

    dists: dict[str, bytes]
    names: set[str]  # of kernels that the arguments left out too, since labels depend on them
    splits: set[str | None]  # the one value of the split column, once there is a row
    empty: dict[str, str]  # the files that added nothing, and why
    passed: dict[str, str]  # those of them that are no GPU recordings, and what they are


def check_arguments(arguments: Arguments) -> None:
    sql = """SELECT name FROM kstats_help WHERE subject = 'kernel_stats' AND kind = 'argument'
             AND name NOT IN ('profile', 'file', 'split_by')"""
    with closing(connect()) as db:
        known = [name for (name,) in db.execute(sql)]
    for name in arguments:
        if name not in known:
            raise TypeError(f"no argument '{name}'; the arguments are: {', '.join(known)}")


def reduce_file(path: str, arguments: Arguments, mixed: bool) -> Partial:
    """`mixed` says that the file is one of a folder or a list."""
    require_file(path)
    profile, partial = export(path), Partial({}, set(), set(), {}, {})
    with closing(connect()) as db:
        db.execute("SELECT kstats_config('threads', 1)")  # Dask has a task for each core
        try:
            if any(name not in _NEVER_DROP_A_NAME for name in arguments):
                naming = {name: arguments[name] for name in _NAMING if name in arguments}
                partial.names.update(row[0] for row in _select(db, "name", profile, naming))
            for name, dist, split in _select(db, "name, dist, split", profile, arguments):
                partial.dists[name] = dist
                partial.splits.add(split)
        except sqlite3.Error as error:
            if mixed and "wrong kind of file" in str(error):
                partial.passed[path] = _FOREIGN
            elif not str(error).startswith(_NO_ROWS):
                raise type(error)(error if profile in str(error) else f"{path}: {error}") from None
            elif mixed and not partial.names and _has_no_work(db, profile):
                partial.passed[path] = _NO_WORK
            partial.empty[path] = str(error)
    partial.names.update(partial.dists)
    return partial


def _has_no_work(db: sqlite3.Connection, path: str) -> bool:
    sql = """SELECT (SELECT count(*) FROM profile_warnings(:path) WHERE kind = 'no_gpu_work')
             > (SELECT total(value) FROM profile_info(:path) WHERE key IN ('copies', 'memsets'))"""
    return bool(db.execute(sql, {"path": path}).fetchone()[0])


def _select(db: sqlite3.Connection, columns: str, path: str, given: Arguments) -> sqlite3.Cursor:
    conditions = "".join(f" AND {name} = :{name}" for name in given)
    sql = f"SELECT {columns} FROM kernel_stats WHERE profile = :profile{conditions}"
    return db.execute(sql, {**given, "profile": path})


def merge(*parts: Partial) -> Partial:
    with closing(_database((None, *pair) for part in parts for pair in part.dists.items())) as db:
        dists = dict(db.execute("SELECT name, dist_merge(dist) FROM partial GROUP BY name"))
    return Partial(
        dists,
        {name for part in parts for name in part.names},
        {split for part in parts for split in part.splits},
        {path: why for part in parts for path, why in part.empty.items()},
        {path: what for part in parts for path, what in part.passed.items()},
    )


def ready_to_finish(whole: Partial) -> sqlite3.Connection:
    """A connection on which FINISH gives the rows of kernel_stats."""
    with closing(_database((None, name, None) for name in whole.names)) as db:
        labels = json.loads(db.execute("SELECT kernel_labels(name) FROM partial").fetchone()[0])
    return _database((labels[name], name, dist) for name, dist in whole.dists.items())


def _database(rows: Iterable[tuple[str | None, str, bytes | None]]) -> sqlite3.Connection:
    db = connect()
    db.execute("CREATE TABLE partial (label TEXT, name TEXT, dist BLOB)")
    db.executemany("INSERT INTO partial VALUES (?, ?, ?)", rows)
    return db
