"""kstats FILE SQL"""

from __future__ import annotations

import io
import os
import re
import shlex
import shutil
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing

import kstats
from kstats._command.answer import EXACT, ask
from kstats._command.session import CommandError, open_session, readable
from kstats._progress import Waiting


def run(files: dict[str, list[str]], sql: str, style: str) -> None:
    if sql == "-":
        sql = sys.stdin.buffer.read().decode("utf-8-sig")
    elif re.fullmatch(r"(?i)(?!select\b|values\b)\w+(\([^;]*\))?", sql):
        sql = kstats.queries().get(sql, f"SELECT * FROM {sql}")
    if not sql.strip() or "\0" in sql:
        raise CommandError("the SQL is empty or not text; see `kstats --help` for examples")
    file = readable(files["profile"]) if files["profile"] else None
    if "capture" in files and ":capture" not in sql:
        raise CommandError("with SQL, --capture needs `capture = :capture` in the query's WHERE")
    parameters = {name: readable(paths) for name, paths in files.items() if name != "profile"}
    if file is not None:
        parameters["file"] = file
    with Waiting():
        db, is_profile = open_session(file)
    shown = 0
    for statement in statements(sql):
        try:
            with Waiting() as waiting:
                shown += _show(db, statement, parameters, style, waiting, shown > 0)
        except sqlite3.Error as error:
            hint = _hint(file is not None and not is_profile, statement, str(error))
            raise CommandError(f"{error}{hint}") from error


def is_select(word: str) -> bool:
    """Of the first word, which is usually a file."""
    return bool(re.match(r"(?i)\s*(select|with)\s", word)) and not os.path.exists(word)


def is_sql(word: str) -> bool:
    """Of the last word after a file, which may be one more."""
    if word in kstats.queries():
        return True
    if word.endswith(".sql") and os.path.isfile(word):
        raise CommandError(f"to run a file of SQL, use `kstats FILE - < {shlex.quote(word)}`")
    return not (os.path.exists(word) or re.fullmatch(r"[^\s(;]*[./][^\s(;]*", word))


def list_ready_made(style: str) -> None:
    """Each opens with a comment that says what it shows."""
    db, _ = open_session()
    db.execute("CREATE TABLE queries (query, meaning)")
    for name, sql in kstats.queries().items():
        meaning = " ".join(re.findall(r"-- (.*)", re.split(r"\n(?!--)", sql)[0]))
        db.execute("INSERT INTO queries VALUES (?, ?)", [name, meaning])
    with Waiting() as waiting:
        _show(db, "SELECT * FROM queries", {}, style, waiting, False)


def _show(
    db: sqlite3.Connection,
    statement: str,
    parameters: Mapping[str, str | bytes],
    style: str,
    waiting: Waiting,
    apart: bool,
) -> bool:
    """Runs the statement. False if it is of a kind that has no rows."""
    try:
        text = None if style in EXACT else _draw(db, statement.removesuffix(";"), style)
    except (CommandError, sqlite3.ProgrammingError, sqlite3.OperationalError):
        text = None  # It is no plain SELECT, or it has an error that SQLite words below.
    if text is None:
        rows = db.execute(statement, parameters)
        if not rows.description:
            return False
        if style in EXACT:
            from kstats._command.exact import write_rows

            waiting.make_way()
            write_rows(rows, style)
            return True
        text = _draw_copy(rows, style)
    waiting.make_way()
    print(end="\n" * apart)
    shutil.copyfileobj(io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""), sys.stdout)
    sys.stdout.flush()
    return True


def _draw(db: sqlite3.Connection, select: str, style: str) -> bytes:
    """In UTF-8, since a long table would take several times the memory as one str."""
    db.execute(f"EXPLAIN {select}")  # Fails on a parameter, which could take a drawing's value.
    decode, db.text_factory = db.text_factory, bytes
    try:
        return bytes(ask(db, "answer", {"sql": select}, style, sys.stdout)[0])
    finally:
        db.text_factory = decode


def _draw_copy(rows: sqlite3.Cursor, style: str) -> bytes:
    names = [column[0].replace('"', '""') for column in rows.description]
    places = range(len(names))
    with closing(kstats.connect()) as db:
        db.execute(f"CREATE TABLE copy ({', '.join(f'c{at}' for at in places)})")
        db.executemany(f"INSERT INTO copy VALUES ({', '.join('?' for _ in places)})", rows)
        columns = ", ".join(f'c{at} AS "{name}"' for at, name in enumerate(names))
        return _draw(db, f"SELECT {columns} FROM copy", style)


def statements(sql: str) -> Iterator[str]:
    start = 0
    for semicolon in re.finditer(";", sql):
        if sqlite3.complete_statement(sql[start : semicolon.end()]):
            yield sql[start : semicolon.end()]
            start = semicolon.end()
    yield sql[start:]


def _hint(needs_file: bool, statement: str, message: str) -> str:
    if needs_file and ":file" not in statement and re.match(r"\w+: ", message):
        return "; here, write :file for the FILE, as in kernel_stats(:file) or perf_stat(:file)"
    if message == "string or blob too big":
        return "; if that is the table, add a LIMIT, or --format csv"
    from kstats._command.hints import for_unknown_name

    is_bare_name = message == f"no such table: {statement.removeprefix('SELECT * FROM ')}"
    queries = ", and `kstats --queries` the ready-made queries" if is_bare_name else ""
    return for_unknown_name(message, statement) + queries
