"""The files and the connection that a command works on."""

from __future__ import annotations

import atexit
import operator
import os
import signal
import sqlite3

from kstats._connect import NotADatabaseError, connect, connect_to_file, connect_to_files, export
from kstats._files import as_argument, is_pattern, is_several, listed, require_file
from kstats._progress import Waiting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Union

    Value = Union[int, float, str, bytes, None]


# For kstats_config, from the command line.
settings: dict[str, str | None] = {}


class CommandError(Exception):
    """A message for the user, with what to do about it."""


def die_on_interrupt() -> None:
    """Python would sit on a Ctrl-C until SQLite returned, and a query leaves nothing to tidy."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


class Tidying:
    """For work that does leave something: a signal to stop becomes an exception."""

    def __enter__(self) -> None:
        stops = (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
        self._caught = [each for each in stops if each and signal.getsignal(each) is signal.SIG_DFL]
        for each in self._caught:
            signal.signal(each, _stop)

    def __exit__(self, *exception: object) -> None:
        for each in self._caught:
            signal.signal(each, signal.SIG_DFL)


def _stop(number: int, frame: object) -> None:
    raise SystemExit(128 + number)  # as a shell reports it


def readable(files: str | list[str]) -> str | bytes:
    """What to give a table for these command-line arguments."""
    for file in listed(files):
        if not is_pattern(file):
            require_file(file)
    with Tidying():
        path = export(files)
    if is_pattern(path):
        return path
    if not (os.path.isfile(path) or os.path.isdir(path)):
        with open(path, "rb") as pipe, Waiting():  # which can be read only once
            return pipe.read()
    return as_argument(path)


def open_session(file: Value = None) -> tuple[sqlite3.Connection, bool]:
    """A connection, and whether `file` is a profile that its tables read unasked."""
    try:
        if not isinstance(file, str):
            db, is_profile = connect(), False
        else:
            # A command stays in its folder, so its rows can name the file as it was typed.
            db = connect_to_files(file) if is_several(file) else connect_to_file(file, file)
            is_profile = True
    except NotADatabaseError:
        db, is_profile = connect(), False
    db.isolation_level = None
    db.text_factory = operator.methodcaller("decode", "utf-8", "replace")
    atexit.register(db.close)
    for name, value in settings.items():
        if value is not None:
            db.execute("SELECT kstats_config(?, ?)", (name, value))
    return db, is_profile
