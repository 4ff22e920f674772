"""CSV and JSON: exact values for other programs, written a row at a time."""

from __future__ import annotations

import csv
import json
import math
import re
import sqlite3
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kstats._command.session import Value

_FORMULA_STARTS = ("=", "+", "-", "@")
# What a terminal would obey, but for tabs and line ends. A pipe may end in a terminal too.
_CONTROLS = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]|\r(?!\n)")


def write_rows(rows: sqlite3.Cursor, style: str) -> None:
    names = [column[0] for column in rows.description]
    if style == "json":
        _write_json(names, rows)
        return
    writer = csv.writer(sys.stdout)
    writer.writerow(map(_csv_value, names))
    writer.writerows(map(_csv_value, row) for row in rows)


def _csv_value(value: Value) -> Value:
    if isinstance(value, bytes):
        return value.hex()
    if not isinstance(value, str):
        return value
    text = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], value.replace("\0", "\ufffd"))
    # A spreadsheet would run it, quoted or not.
    return "'" + text if value.lstrip().startswith(_FORMULA_STARTS) else text


def _write_json(names: list[str], rows: sqlite3.Cursor) -> None:
    keys = [_json_value(name) for name in _distinct(names)]
    separator = ""
    sys.stdout.write("[")
    for row in rows:
        members = (f"{key}: {_json_value(value)}" for key, value in zip(keys, row))
        sys.stdout.write(f"{separator}{{{', '.join(members)}}}")
        separator = ",\n "
    sys.stdout.write("]\n")


def _distinct(names: list[str]) -> list[str]:
    """A reader would keep only the last of two members with one name."""
    keys: list[str] = []
    for name in names:
        key, count = name, 1
        while key in keys:
            count += 1
            key = f"{name}:{count}"
        keys.append(key)
    return keys


def _json_value(value: Value) -> str:
    if isinstance(value, float) and math.isinf(value):
        return "9e999" if value > 0 else "-9e999"  # JSON has no word for infinity
    text = json.dumps(value.hex() if isinstance(value, bytes) else value, ensure_ascii=False)
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
