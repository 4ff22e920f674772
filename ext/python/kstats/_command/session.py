"""The files and the connection that a command works on."""

from __future__ import annotations

import atexit
import os
import signal
import sqlite3

from kstats._connect import NotADatabaseError, connect, export
from kstats._files import is_pattern, require_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Union

    Value = Union[int, float, str, bytes, None]


class CommandError(Exception):
    """A message for the user, with the mend."""


def die_on_interrupt() -> None:
    """Python would sit on a Ctrl-C until SQLite returned, and a query leaves nothing to tidy."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def readable(file: str) -> str | bytes:
    """What to give a table for this command-line argument."""
    # An export does leave something to tidy.
    if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        path = export(file)
    finally:
        die_on_interrupt()
    if is_pattern(path):
        return path
    require_file(path)
    if not os.path.isfile(path):
        with open(path, "rb") as pipe:  # which can be read only once
            return pipe.read()
    # A table would take these for the names of schemas.
    return os.path.join(os.curdir, path) if path.lower() in ("main", "temp") else path


def open_session(file: Value = None) -> tuple[sqlite3.Connection, bool]:
    """A connection, and whether `file` is a profile that its tables read unasked."""
    is_file = isinstance(file, str) and not is_pattern(file)
    try:
        db, is_profile = connect(str(file) if is_file else None), isinstance(file, str)
    except NotADatabaseError:
        db, is_profile = connect(), False
    db.isolation_level = None
    db.text_factory = lambda data: data.decode(errors="replace")
    if is_profile and not is_file:
        db.execute("SELECT kstats_config('profile', ?)", [file])
    atexit.register(db.close)
    return db, is_profile
