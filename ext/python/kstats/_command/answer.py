"""Puts a question to kstats_answer, and prints what comes back."""

from __future__ import annotations

import os
import sqlite3
import sys

from kstats._command import files
from kstats._command.session import CommandError, open_session, readable
from kstats._printable import can_draw, printable
from kstats._progress import Waiting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, TextIO

    from kstats._command.session import Value

WHOLE_ANSWER = "answer"  # the style of --json
EXACT = ("csv", "json")
_FORMATS = {"table": "text", "markdown": "markdown", WHOLE_ANSWER: "json"}
_USUAL_WIDTH = 80


def show(
    question: Mapping[str, Value | list[str]], style: str | None = "table", page: str | None = None
) -> int:
    """Prints the answer, unless `style` is None, and writes its page. Returns the exit status.

    A list in the question is the files of a profile.
    """
    if page == files.STDOUT and style in (*EXACT, WHOLE_ANSWER):
        raise CommandError("stdout cannot hold both the page and CSV or JSON; give -o a file")
    given = {
        name: readable(value) if isinstance(value, list) else value
        for name, value in question.items()
        if value is not None
    }
    out = sys.stderr if style in EXACT or page == files.STDOUT else sys.stdout
    columns = (
        f"answer, exit_status, gate_error, rows_sql, {'CAST(html AS BLOB)' if page else 'NULL'}"
    )
    with Waiting():
        # Only a subquery in --where has a use for the file as `main`.
        db, _ = open_session(given.get("profile") if "where_sql" in given else None)
        text, status, refusal, rows_sql, html = ask(db, columns, given, style or "table", out)
        parameters = {"file": given.get("profile"), **given}
        rows = db.execute(rows_sql, parameters) if style in EXACT else None
    if page:
        files.write(page, [html])
        if style is None:
            files.announce(page)
    if style and rows:
        from kstats._command.exact import write_rows

        write_rows(rows, style)
        sys.stdout.flush()
    if style:
        out.write(text)
    if page not in (None, files.STDOUT) and style not in (None, WHOLE_ANSWER):
        print(f"\nThe page is {printable(str(page))}", file=out)
    if refusal:
        raise CommandError(refusal)
    return int(status)


def ask(
    db: sqlite3.Connection, columns: str, given: Mapping[str, Value], style: str, out: TextIO
) -> Any:
    """The one row of kstats_answer, drawn for `out`."""
    given = {**given, "format": _FORMATS.get(style, "notes")}
    given["ascii"] = not can_draw(out)
    if style == "table":
        given["width"] = _width()
        # Windows' consoles set no TERM, and not all of them obey escapes.
        obeys = out.isatty() and os.environ.get("TERM", "dumb") != "dumb"
        given["colour"] = obeys and not os.environ.get("NO_COLOR")
    conditions = " AND ".join(f"{name} = :{name}" for name in given)
    try:
        return db.execute(
            f"SELECT {columns} FROM kstats_answer WHERE {conditions}", given
        ).fetchone()
    except sqlite3.OperationalError as error:
        message = str(error).removeprefix("kstats_answer: ").removeprefix("no rows: ")
        from kstats._command.hints import for_unknown_name

        # The message says which table the condition is on.
        raise CommandError(message + for_unknown_name(message, message)) from error


def _width() -> int:
    columns = os.environ.get("COLUMNS", "")
    if columns.isdecimal() and int(columns):
        return min(int(columns), sys.maxsize)
    return (os.get_terminal_size().columns or _USUAL_WIDTH) if sys.stdout.isatty() else 0
