"""Prints what programs may rely on in a checkout of kstats, built as $KSTATS_LIBRARY.

    python tests/compatibility/surface.py CHECKOUT > tests/compatibility/released/VERSION.txt

A line is `SUBJECT RULE: ITEMS`. Its rule says what a later version may do with the items: keep them
as they are (is), add more at the end (starts), or add more anywhere (has).
"""

import importlib
import inspect
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import catalogue, scratch
from support.host import connect, error, rows, tuples

DETERMINISTIC = 0x800
FUNCTION_KINDS = {"s": ["scalar"], "a": ["aggregate"], "w": ["aggregate", "window"]}
FUNCTION_CHOICES = [
    "percentile(1, 50, ?)",
    "dist_percentile(dist, 50, ?) FROM kernel_stats",
    "kernel_key('k', ?)",
    "kstats_config(?)",
    "kstats_config('scan', ?)",
]


def choices(db, sql):
    """The words that the query takes, of those in its refusal of a wrong one."""

    def takes(word):
        try:
            return bool(tuples(db, sql, word))
        except sqlite3.Error as refusal:
            return "no rows: " in str(refusal)

    return sorted(filter(takes, set(re.findall(r"\w+", error(db, sql, "?")))))


def tables(db):
    for table in catalogue.tables():
        declared = rows(db, f"PRAGMA table_xinfo({table})")
        typed = {c["name"]: f"{c['name']} {c['type'].split()[0]}" for c in declared}
        yield f"{table} columns", "starts", [typed[c["name"]] for c in declared if not c["hidden"]]
        for name, kind in table.arguments.items():
            if name not in table.hidden_columns:
                typed[name] = f"{name} {'choice' if ',' in kind else kind}"
        hidden = [typed[c["name"]] for c in declared if c["hidden"]]
        yield f"{table} signature", "starts", hidden[: len(table.signature)]
        # A hidden column may become visible.
        yield f"{table} names", "has", typed.values()
        yield f"{table} required", "is", table.required
        for name, kind in table.arguments.items():
            is_choice = "," in kind and kind != "0, 1"
            if is_choice:
                yield f"{table}.{name} default", "is", kind.split(", ")[:1]
            if is_choice or name == "split_by":
                yield (
                    f"{table}.{name}",
                    "has",
                    choices(db, table.select(f"{name} = ?") + " LIMIT 1"),
                )


def functions(db):
    for name in sorted({function.name for function in catalogue.functions()}):
        forms = set()
        for row in rows(db, "SELECT * FROM pragma_function_list WHERE name = ?", name):
            kinds = FUNCTION_KINDS[row["type"]] + ["deterministic"] * (
                row["flags"] & DETERMINISTIC > 0
            )
            forms |= {f"{kind}/{row['narg']}" for kind in kinds}
        yield f"{name}()", "has", sorted(forms)
    for call in FUNCTION_CHOICES:
        yield call.partition(" FROM")[0], "has", choices(db, f"SELECT {call}")


def python_functions():
    for module in map(importlib.import_module, ["kstats", "kstats.distributed"]):
        for name in module.__all__:
            parameters = inspect.signature(getattr(module, name)).parameters.values()
            bare = [p.replace(annotation=p.empty) for p in parameters]
            subject = f"{module.__name__}.{name}"
            yield f"{subject} positional", "starts", [p for p in bare if p.kind < p.KEYWORD_ONLY]
            yield f"{subject} keywords", "has", [p for p in bare if p.kind >= p.KEYWORD_ONLY]
            named = (p for p in bare if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
            yield f"{subject} required", "is", [p.name for p in named if p.default is p.empty]


def commands(package):
    def printed(*words):
        environment = os.environ | {"PYTHONPATH": str(package), "NO_COLOR": "1"}
        command = [sys.executable, "-m", "kstats", *words]
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        return done.stdout + done.stderr

    for words in [[], ["diff"], ["report"], ["what-if"], ["trace"]]:
        subject, usage = " ".join(["kstats", *words]), printed(*words, "--help")
        entries = ", ".join(re.findall(r"^  (-\S+(?: \S+)*)", usage, re.MULTILINE))
        flags = re.findall(r"(-[\w-]+)( [A-Z]+)?", entries)
        yield f"{subject} operands", "starts", re.findall(r"^  ([A-Z]+)\b", usage, re.MULTILINE)
        yield f"{subject} flags", "has", [flag + " VALUE" * bool(takes) for flag, takes in flags]
        if "--format" in entries:
            listed = printed(*words, "--format", "?").partition("choose from")[2].partition(")")[0]
            yield f"{subject} --format", "has", re.findall(r"\w+", listed)


def surface(checkout):
    package = checkout / "ext" / "python"
    sys.path.insert(0, str(package))
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(scratch.fill(Path(folder), steps=4)),
        closing(connect(scratch.PROFILE)) as db,
    ):
        yield from tables(db)
        yield from functions(db)
    yield from python_functions()
    yield from commands(package)
    yield "sql/", "has", sorted(path.name for path in (checkout / "sql").iterdir())


if __name__ == "__main__":
    for subject, rule, items in surface(Path(sys.argv[1]).resolve()):
        print(f"{subject} {rule}: {', '.join(map(str, items))}".rstrip())
