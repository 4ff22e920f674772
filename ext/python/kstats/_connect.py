"""Read-only connections to profiles."""

from __future__ import annotations

import os
import sqlite3

from kstats._files import (
    as_profile,
    files_matching,
    is_ncu_report,
    is_pattern,
    is_report,
    is_several,
    listed,
    matches,
    require_file,
)
from kstats._library import open_loaded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from kstats._files import AnyPaths


class NotADatabaseError(sqlite3.DatabaseError):
    """Nor is it a sound trace. The file may be another profiler's."""


def export(path: AnyPaths) -> str:
    """What to give kstats' tables for a file, a folder, a pattern or a list of those.

    A .nsys-rep gives a .sqlite and a .ncu-rep a .csv, made with nsys or ncu if need be, and a
    pattern of reports gives a pattern of exports. Any other file comes back as it is.
    """
    paths = listed(path)
    if len(paths) == 1 and is_report(paths[0]):
        reports, paths = paths, []
    else:
        found = (files_matching(each) if is_several(each) else [each] for each in paths)
        reports = [file for files in found for file in files if is_report(file)]
        reports = [report for report in reports if not is_ncu_report(report)]
    if reports:
        from kstats._export import export_report

        paths += map(export_report, reports)
    return as_profile(paths)


def connect(path: AnyPaths | None = None, **options: Any) -> sqlite3.Connection:
    """A read-only sqlite3 connection to a profile, with kstats loaded.

    A .nsys-rep is exported first, and a JSON or CSV trace is parsed. A folder or a list stands for
    its recordings. Without a path the database is empty and in memory, for tables that are given
    their files: `kernel_stats('rank*.sqlite')`. `options` go to `sqlite3.connect`.
    """
    if path is None or path == ":memory:":
        return open_loaded(":memory:", **options)
    paths = listed(path)
    if len(paths) > 1 or is_several(paths[0]):
        matches(profile := export([*map(_absolute, paths)]))
        return connect_to_files(profile, **options)
    return connect_to_file(paths[0], _absolute(paths[0]), **options)


def connect_to_file(path: str, name: str, **options: Any) -> sqlite3.Connection:
    """If the file is a trace, the tables know it by `name`, which is another path to it."""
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
    return _connect_to_trace(path, name, options)


def _absolute(path: str) -> str:
    """A connection outlasts a change of the current folder."""
    if not is_pattern(path):
        return os.path.abspath(path)
    import glob

    return os.path.join(glob.escape(os.getcwd()), path)


def connect_to_files(profile: str, **options: Any) -> sqlite3.Connection:
    """An empty database, whose tables read this profile unless they are given another."""
    connection = open_loaded(":memory:", **options)
    connection.execute("SELECT kstats_config('profile', ?)", [profile]).fetchall()
    return connection


def _connect_to_trace(path: str, name: str, options: dict[str, Any]) -> sqlite3.Connection:
    connection = connect_to_files(name, **options)
    try:
        connection.execute("SELECT count(*) FROM profile_info").fetchall()
    except sqlite3.DatabaseError as error:
        connection.close()
        cause = str(error).removeprefix("profile_info: ")
        if "wrong kind of file: it is " not in cause and (
            "wrong kind of file" in cause or "not a SQLite database" in cause
        ):
            cause = (
                f"{path} is not a SQLite database, nor a JSON or CSV trace; for another profiler's "
                "output, call kstats.connect() and give kstats.export(path) to its table: "
                "SELECT * FROM ncu_kernels(?)"
            )
        raise NotADatabaseError(cause) from None
    return connection
