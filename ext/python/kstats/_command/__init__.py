"""The kstats command. It asks the extension, which words and draws every answer.

Python's start is a good part of a first screen's time, so what that needs imports little: no
argparse, pathlib, re or typing.
"""

from __future__ import annotations

import io
import os
import sqlite3
import sys

from kstats._command.answer import show
from kstats._command.session import CommandError, die_on_interrupt
from kstats._printable import printable

FAILED = 2
# What a shell reports for a program that SIGPIPE ended.
PIPE_CLOSED = 141
SUBCOMMANDS = ("diff", "report", "trace", "what-if")


def main() -> int:
    die_on_interrupt()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Containers set PYTHONUNBUFFERED, which would cost a system call for each row.
        sys.stdout.reconfigure(errors="replace", write_through=sys.stdout.isatty())
    try:
        status = _run(sys.argv[1:])
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        _discard_output()
        return PIPE_CLOSED
    except (CommandError, sqlite3.Error, sqlite3.Warning, OSError, UnicodeError) as error:
        return _fail(_describe(error))
    except MemoryError:
        return _fail("out of memory")


def _run(words: list[str]) -> int:
    is_operand = len(words) == 1 and words[0] not in SUBCOMMANDS and not words[0].startswith("-")
    if is_operand and os.path.exists(words[0]):
        return show({"profile": words})
    from kstats._command.arguments import run

    return run(words)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, UnicodeError):
        return f"file names and SQL must be UTF-8 ({error})"
    return str(error)


def _fail(message: str) -> int:
    try:
        sys.stdout.flush()
    except OSError:
        _discard_output()
    print(f"kstats: {printable(message)}", file=sys.stderr)
    return FAILED


def _discard_output() -> None:
    """Python flushes stdout once more as it exits, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
