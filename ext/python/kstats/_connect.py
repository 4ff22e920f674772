"""Read-only connections to profiles."""

from __future__ import annotations

import os
import sqlite3

from kstats._files import expand_home, is_pattern, is_report, require_file
from kstats._library import open_loaded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from kstats._files import AnyPath


class NotADatabaseError(sqlite3.DatabaseError):
    """Nor is it a sound trace. The file may be another profiler's."""


def export(path: AnyPath) -> str:
    """The path of a file that kstats' tables can read, made with nsys or ncu if need be.

    A .nsys-rep gives a .sqlite, a .ncu-rep a .csv, and a pattern of reports a pattern of exports.
    Any other path comes back as it is.
    """
    path = expand_home(path)
    if not is_report(path):
        return path
    from kstats._export import export_report

    return export_report(path)


def connect(path: AnyPath | None = None, **options: Any) -> sqlite3.Connection:
    """A read-only sqlite3 connection to a profile, with kstats loaded.

    A .nsys-rep is exported first, and a JSON or CSV trace is parsed. Without a path the database
    is empty and in memory, for tables that are given their files: `kernel_stats('rank*.sqlite')`.
    `options` go to `sqlite3.connect`.
    """
    if path is None or path == ":memory:":
        return open_loaded(":memory:", **options)
    path = expand_home(path)
    if is_pattern(path):
        raise FileNotFoundError(
            f"no such file: {path}; to pool many files, call kstats.connect() and give the "
            "pattern to a table: SELECT * FROM kernel_stats('rank*.sqlite')"
        )
    require_file(path)
    from kstats._read_only import open_read_only

    connection = open_read_only(export(path), open_loaded, **options)
    try:
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
    except sqlite3.DatabaseError as error:
        connection.close()
        if "not a database" not in str(error):
            raise type(error)(f"cannot read {path}: {error}") from None
    else:
        return connection
    return _connect_to_trace(path, options)


def _connect_to_trace(path: str, options: dict[str, Any]) -> sqlite3.Connection:
    """An empty database, whose tables read the trace unless they are given another profile."""
    connection = open_loaded(":memory:", **options)
    try:
        connection.execute("SELECT kstats_config('profile', ?)", [os.path.abspath(path)]).fetchall()
        connection.execute("SELECT count(*) FROM profile_info").fetchall()
    except sqlite3.DatabaseError as error:
        connection.close()
        cause = str(error).removeprefix("profile_info: ")
        if "wrong kind of file" in cause or "not a SQLite database" in cause:
            cause = (
                f"{path} is not a SQLite database, nor a JSON or CSV trace; for another profiler's "
                "output, call kstats.connect() and give kstats.export(path) to its table: "
                "SELECT * FROM ncu_kernels(?)"
            )
        raise NotADatabaseError(cause) from None
    return connection
