"""Finds the compiled extension and its queries, and gets it into a connection."""

from __future__ import annotations

import _thread
import os
import sqlite3
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
_auto_extension_lock = _thread.allocate_lock()


def loadable_path() -> str:
    """The extension's file, for `.load` in the sqlite3 shell or a GUI's extension manager."""
    # An editable install keeps the sources and the library in two folders.
    for folder in sys.modules["kstats"].__path__:
        path = os.path.abspath(os.path.join(folder, "kstats" + _SUFFIX))
        if os.path.isfile(path):
            return path
    raise FileNotFoundError(
        f"this copy of kstats has no kstats{_SUFFIX}; build and install it with `pip install .`"
    )


def load(connection: sqlite3.Connection) -> None:
    """Adds kstats to an open connection, leaving extension loading on or off as it was."""
    if not hasattr(connection, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            "this Python cannot load an extension into an open connection; "
            "open it with kstats.connect(path) instead"
        )
    try:
        connection.load_extension(loadable_path())
    except sqlite3.OperationalError as error:
        if str(error) != "not authorized":
            raise
        connection.enable_load_extension(True)
        try:
            connection.load_extension(loadable_path())
        finally:
            connection.enable_load_extension(False)


def open_loaded(uri: str, **options: Any) -> sqlite3.Connection:
    """A new connection that has kstats, whichever way this Python allows."""
    if not hasattr(sqlite3.Connection, "enable_load_extension"):
        return _open_with_auto_extension(uri, options)
    connection: sqlite3.Connection = sqlite3.connect(uri, uri=True, **options)
    try:
        load(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def _open_with_auto_extension(uri: str, options: dict[str, Any]) -> sqlite3.Connection:
    """Such a Python only hides the call: its SQLite can still be asked directly."""
    # Such a SQLite would hand the extension a null pointer in place of its routines.
    if _sqlite_omits_extensions():
        raise _no_route("its SQLite was built without them")
    try:
        import _sqlite3
        import ctypes

        host = ctypes.CDLL("sqlite3.dll" if os.name == "nt" else vars(_sqlite3).get("__file__"))
        register, cancel = host.sqlite3_auto_extension, host.sqlite3_cancel_auto_extension
    except (ImportError, OSError, AttributeError) as error:
        raise _no_route("its SQLite cannot be reached through ctypes") from error
    entry_point = ctypes.CDLL(loadable_path()).sqlite3_kstats_init
    with _auto_extension_lock:
        register(entry_point)
        try:
            connection: sqlite3.Connection = sqlite3.connect(uri, uri=True, **options)
        finally:
            cancel(entry_point)
    try:
        connection.execute("SELECT kstats_version()").fetchall()
    except sqlite3.OperationalError as error:
        connection.close()
        raise _no_route("ctypes reaches another SQLite than its own") from error
    return connection


def _sqlite_omits_extensions() -> bool:
    from contextlib import closing

    with closing(sqlite3.connect(":memory:")) as connection:
        return ("OMIT_LOAD_EXTENSION",) in connection.execute("PRAGMA compile_options").fetchall()


def _no_route(reason: str) -> sqlite3.NotSupportedError:
    return sqlite3.NotSupportedError(
        f"this Python ({sys.executable}) cannot load SQLite extensions: {reason}; use kstats "
        "in one from conda-forge, Homebrew or a Linux distribution, or run "
        f"`.load {loadable_path()}` in a sqlite3 shell from one of those"
    )


def queries() -> dict[str, str]:
    """The SQL of each ready-made query, by name: `db.execute(kstats.queries()["gpu_busy"])`."""
    from pathlib import Path

    folders = sys.modules["kstats"].__path__
    paths = sorted(path for folder in folders for path in Path(folder, "sql").glob("*.sql"))
    return {path.stem: path.read_text(encoding="utf-8") for path in paths}
