"""Makes docs/reference.md from kstats_help. To rewrite it: python tests/docs/reference.py"""

import re
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.host import ROOT, connect, rows

PAGE = ROOT / "docs" / "reference.md"
INTRODUCTION = """# Reference

Made by `tests/docs/reference.py`. In SQL it is `SELECT * FROM kstats_help`. Most work needs only
these ten tables:
"""
CONVENTIONS = """\
Times are nanoseconds, and `_pct` runs from 0 to 100. Columns in brackets are hidden: `SELECT *`
leaves them out. Give an argument as `WHERE argument = value`, or by position as in the signature.
It chooses the work that is measured, while a condition on a column only filters the rows.
A `time` is nanoseconds or text such as `'400ms'`. Of a list of choices, the first is the default.
"""
SHORTHANDS = """## Shorthands

Where a table has no column of one of these names, the name stands for an argument, as in
`kernel_stats WHERE step = 5 AND phase = 'forward'`. In `time_by`, `=` works on any dimension,
listed or not.
"""
# An argument that this many tables have alike is described once.
SHARED_BY = 3


def table(headings, entries):
    def line(cells):
        escaped = (cell.replace("|", "\\|") for cell in cells)
        return f"| {' | '.join(escaped)} |"

    body = (
        line(
            [
                f"[`{entry['name']}`]"
                if entry["kind"] == "hidden column"
                else f"`{entry['name']}`",
                entry["type"],
                entry["meaning"].replace("<", "&lt;").replace("*", "\\*"),
            ]
        )
        for entry in entries
    )
    return "\n".join([line(headings), "|---|---|---|", *body]) + "\n"


def identity(argument):
    return argument["name"], argument["type"], argument["meaning"]


def shared_arguments(entries):
    """By name, its first common description."""
    arguments = [entry for entry in entries if entry["kind"] == "argument"]
    counts, shared = Counter(map(identity, arguments)), {}
    for argument in arguments:
        if counts[identity(argument)] >= SHARED_BY:
            shared.setdefault(argument["name"], argument)
    return shared


def describe_table(entries, shared):
    heading, *members = entries
    yield f"### `{heading['name']}`\n\n{heading['meaning']}\n"
    yield table(["column", "type", "meaning"], [m for m in members if "column" in m["kind"]])
    arguments = [member for member in members if member["kind"] == "argument"]
    common = set(map(identity, shared.values()))
    if own := [argument for argument in arguments if identity(argument) not in common]:
        yield table(["argument", "takes", "meaning"], own)
    if names := [f"`{argument['name']}`" for argument in arguments if argument not in own]:
        yield f"[Shared arguments](#shared-arguments): {', '.join(names)}.\n"


def link(entry):
    anchor = re.sub(r"[^\w -]", "", entry["name"]).replace(" ", "-")
    return f"[`{entry['subject']}`](#{anchor})"


def contents(entries):
    tables = [entry for entry in entries if entry["kind"] == "table"]
    first, *others = [[*group] for _, group in groupby(tables, lambda entry: entry["topic"])]
    yield "| table | tells |\n|---|---|\n" + "".join(
        f"| {link(entry)} | {entry['meaning']} |\n" for entry in first
    )
    yield "The others, and then the [functions](#functions):\n"
    yield "| topic | tables |\n|---|---|\n" + "".join(
        f"| {group[0]['topic']} | {', '.join(map(link, group))} |\n" for group in others
    )


def shorthands(entries):
    meanings = {}
    for entry in entries:
        if entry["kind"] == "shorthand":
            meanings.setdefault(entry["name"], {})[entry["meaning"].split()[-1].strip(".")] = None
    return "| name | short for |\n|---|---|\n" + "".join(
        f"| `{name}` | {', or the column '.join(f'`{each}`' for each in meant)} |\n"
        for name, meant in meanings.items()
    )


def make():
    entries = rows(connect(), "SELECT * FROM kstats_help")
    shared = shared_arguments(entries)
    parts = [INTRODUCTION, *contents(entries), CONVENTIONS]
    for topic, in_topic in groupby(entries, lambda entry: entry["topic"]):
        parts.append(f"## {topic}\n")
        if topic == "Functions":
            parts.append(table(["call", "kind", "meaning"], in_topic))
            continue
        for _, of_table in groupby(in_topic, lambda entry: entry["subject"]):
            parts += describe_table(of_table, shared)
    parts += ["## Shared arguments\n", table(["argument", "takes", "meaning"], shared.values())]
    return "\n".join([*parts, SHORTHANDS, shorthands(entries)])


if __name__ == "__main__":
    PAGE.write_text(make(), encoding="utf-8")
