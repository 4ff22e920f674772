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
listed or not. Where `range`, `module` or `code` is a column, it is the innermost one only; the
arguments also keep what lies deeper.
"""
# The names that are not the same thing in every table.
WORDS = {
    "share_pct": "A share of that table's whole: of the span in `time_by` and `critical_path`, "
    "and of kernel time in the tables of kernels.",
    "kind": "What sort of row it is, so each table has its own values. "
    "A step's kind is `step_kind` outside `gpu_steps`.",
    "name": "The row's full name. A kernel's short one is `label`, or `kernel` in `time_by`.",
    "calls": "In the tables of kernels, their launches. `time_by` and `gpu_steps` say `launches`, "
    "and `op_stats` and the tables of ranges `kernels`.",
    "steps": "The argument that chooses steps; in `run_stages`, their count. "
    "A `step` is one iteration, a `phase` a range inside it, and a `stage` a stretch of the run.",
    "module": "A PyTorch module; in `cpu_hotspots` and `perf_hotspots`, a program or library.",
    "occupancy_pct": "Theoretical in `speed_of_light`, and achieved in `ncu_kernels`.",
    "source": "The evidence in `speed_of_light`, whose functions in `api_stats`, "
    "and a line's text in `line_profile`.",
    "low_ns": "With `high_ns`, a prediction's likely range; in `kernel_histogram`, a bin.",
}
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
    """By name, its commonest description."""
    arguments = [entry for entry in entries if entry["kind"] == "argument"]
    counts, shared = Counter(map(identity, arguments)), {}
    for argument in arguments:
        best = shared.get(argument["name"])
        if counts[identity(argument)] > (counts[identity(best)] if best else SHARED_BY - 1):
            shared[argument["name"]] = argument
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


def words():
    yield "## Words that depend on the table\n"
    yield "| name | means |\n|---|---|\n" + "".join(
        f"| `{name}` | {meaning} |\n" for name, meaning in WORDS.items()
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
    return "\n".join([*parts, SHORTHANDS, shorthands(entries), *words()])


if __name__ == "__main__":
    PAGE.write_text(make(), encoding="utf-8")
