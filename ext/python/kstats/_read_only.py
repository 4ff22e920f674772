"""Opens a database for reading, and leaves nothing beside it.

In WAL mode SQLite makes -wal and -shm files for any reader, and a read-only one cannot remove them.
"""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

Opener = Callable[..., sqlite3.Connection]


def _open_uri(uri: str, **options: Any) -> sqlite3.Connection:
    connection: sqlite3.Connection = sqlite3.connect(uri, uri=True, **options)
    return connection


def open_read_only(path: str, opener: Opener, **options: Any) -> sqlite3.Connection:
    """`opener` takes a URI and the options of `sqlite3.connect`."""
    real = os.path.realpath(path)
    uri = _uri(path, "mode=ro")
    if os.path.exists(real + "-shm") or not _is_in_wal_mode(path):
        return opener(uri, **options)
    # With no -shm file, no program has it open.
    if os.path.exists(real + "-wal") and os.path.getsize(real + "-wal"):
        import shlex

        raise sqlite3.OperationalError(
            f"{path}: some of its rows are in the -wal file that was copied with it; merge the two "
            f"with: sqlite3 {shlex.quote(real)} 'PRAGMA wal_checkpoint'"
        )
    if not (os.access(real, os.W_OK) and os.access(os.path.dirname(real), os.W_OK)):
        return opener(uri + "&immutable=1", **options)
    options["factory"] = _tidying(options.get("factory", sqlite3.Connection), real)
    return opener(uri, **options)


def _uri(path: str, options: str) -> str:
    # SQLite refuses a host in a URI, so a Windows share goes in the path.
    return re.sub(r"^file://(?!/)", "file:////", Path(path).absolute().as_uri()) + "?" + options


def _touch(uri: str) -> None:
    with closing(_open_uri(uri, timeout=0)) as db:
        db.execute("PRAGMA schema_version").fetchall()


def _is_in_wal_mode(path: str) -> bool:
    """Asks SQLite, which refuses that mode without locks. Opening the file here would drop them."""
    try:
        _touch(_uri(path, "mode=ro&nolock=1"))
    except sqlite3.DatabaseError as error:
        return "unable to open" in str(error)
    return False


def _tidying(factory: Any, path: str) -> Any:
    """Connections that take part in locking, and so see what others commit."""
    if not isinstance(factory, type):
        return factory

    class Tidying(factory):  # type: ignore[misc]
        def close(self) -> None:
            super().close()
            # The last writable connection to close removes both files. With an empty log, it has
            # nothing to write.
            with suppress(OSError, sqlite3.Error):
                if os.path.getsize(path + "-wal") == 0:
                    _touch(_uri(path, "mode=rw"))

        def __del__(self) -> None:
            with suppress(sqlite3.Error):
                self.close()

    return Tidying
