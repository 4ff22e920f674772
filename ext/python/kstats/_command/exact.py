"""CSV and JSON: exact values for other programs, written a row at a time."""

from __future__ import annotations

import itertools
import json
import re
import sqlite3
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from kstats._command.session import Value

# Enough for a profile's names, and no more than some tens of megabytes.
_MOST_KEPT, _LONGEST_KEPT = 4096, 4096
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_FORMULA_STARTS = ("=", "+", "-", "@")
# What a terminal would obey, but for tabs and line ends. A pipe may end in a terminal too.
_CONTROLS = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]|\r(?!\n)")


class _Spellings(dict["Value", str]):
    """Long tables repeat a few names, so each is spelled once."""

    def __init__(self, spell: Callable[[Value], str]) -> None:
        self._spell = spell

    def __missing__(self, value: Value) -> str:
        text = self._spell(value)
        # No number is kept, since -0.0 would then be taken for 0.0.
        if type(value) is not float and len(text) < _LONGEST_KEPT:
            if len(self) >= _MOST_KEPT:
                self.clear()
            self[value] = text
        return text


def write_rows(rows: sqlite3.Cursor, style: str) -> None:
    names = [column[0] for column in rows.description]
    if style == "json":
        keys = (_json_value(name).replace("%", "%%") for name in _distinct(names))
        lines = _lines(rows, f"{{{', '.join(f'{key}: %s' for key in keys)}}}", _json_value)
        sys.stdout.write("[")
        sys.stdout.write(next(lines, ""))
        sys.stdout.writelines(map(",\n ".__add__, lines))
        sys.stdout.write("]\n")
    else:
        # An empty line would be read as no row.
        spell = _csv_value if len(names) > 1 else lambda value: _csv_value(value) or '""'
        form = ",".join(["%s"] * len(names)) + "\r\n"
        sys.stdout.writelines(_lines(itertools.chain([names], rows), form, spell))


def _lines(
    rows: Iterable[Iterable[Value]], form: str, spell: Callable[[Value], str]
) -> Iterator[str]:
    known = _Spellings(spell)
    for row in rows:
        yield form % tuple([value if type(value) is int else known[value] for value in row])


def _csv_value(value: Value) -> str:
    if isinstance(value, bytes):
        return value.hex()
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], value.replace("\0", "\ufffd"))
    # A spreadsheet would run it, quoted or not.
    text = "'" + text if value.lstrip().startswith(_FORMULA_STARTS) else text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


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
    if isinstance(value, float):
        return repr(value).replace("inf", "9e999")  # JSON has no word for infinity
    text = json.dumps(value.hex() if isinstance(value, bytes) else value, ensure_ascii=False)
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
