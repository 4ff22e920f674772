"""Writes small databases with a table `t`, one for each way in which SQLite can store it."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

TABLE = "CREATE TABLE t (first INTEGER, other, middle INTEGER, text TEXT, last INTEGER, rest)"
WIDTHS = [
    None,
    0,
    1,
    *(sign * (2**bits - 1) for bits in (7, 15, 23, 31, 47, 63) for sign in (1, -1)),
]
ROWS = [(n, n and n / 3, n and -n, "é" * i or None, i, b"x" * i) for i, n in enumerate(WIDTHS)]

# name: (statements before the rows, rows, statements after them)
FORMS = {
    "one-leaf": (TABLE, ROWS[:6], ""),
    "two-levels": (TABLE, ROWS * 4, ""),
    "three-levels": (
        TABLE,
        [(1, None, 2, "x" * 300, 3, None)] * 45,
        f"UPDATE t SET rowid = rowid + {2**60}",
    ),
    "large-pages": (f"PRAGMA page_size = 4096; {TABLE}", ROWS, ""),
    "free-blocks": (TABLE, ROWS * 4, "DELETE FROM t WHERE rowid % 3 = 0"),
    "overflow-unread": (TABLE, [*ROWS[:3], (1, 2, 3, "a", 4, b"x" * 1100)], ""),
    "overflow-read": (TABLE, [*ROWS[:3], (1, 2, 3, "a" * 1100, 4, 5)], ""),
    "wrong-types": (TABLE, [*ROWS[:3], (0.5, 0, "a", b"b", 2.0, 0)], ""),
    "short-records": (
        TABLE.replace("last", "old"),
        ROWS,
        "ALTER TABLE t ADD last INTEGER DEFAULT 7",
    ),
    "utf-16": (f"PRAGMA encoding = 'UTF-16le'; {TABLE}", ROWS, ""),
    "auto-vacuum": (f"PRAGMA auto_vacuum = FULL; {TABLE}", ROWS * 2, ""),
    "index": (TABLE, ROWS, "CREATE INDEX i ON t (last, first, middle, text)"),
    "rowid-alias": (TABLE.replace("last INTEGER", "last INTEGER PRIMARY KEY"), ROWS, ""),
    "without-rowid": (TABLE.replace("rest)", "rest, PRIMARY KEY (last)) WITHOUT ROWID"), ROWS, ""),
    "rows-that-repeat": (
        TABLE.replace("other", "start INTEGER").replace("last", "end"),
        [(n, 100 + i, i % 3 * 999, None, 300 + i, n) for i in range(9) for n in WIDTHS[::3]],
        "",
    ),
    "generated": (TABLE.replace("other", "made AS (1), other"), ROWS, ""),
}

for name, (before, rows, after) in FORMS.items():
    path = Path(sys.argv[1], name)
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA synchronous = OFF; PRAGMA page_size = 512; {before}")
        db.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)", rows)
        db.executescript(after)
