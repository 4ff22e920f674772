"""The right name, where SQLite says only that it knows no such name."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection
from contextlib import closing

from kstats._connect import connect

_MOST_NAMED = 3
_SEE_HELP = "SELECT * FROM kstats_help lists what kstats has"
_SUBJECTS = ("table", "function")
# Words of other profilers and of the first screen, and the names that kstats has for them.
_OTHER_WORDS = {
    "kernel": ("label",),
    "kernel_name": ("label", "name"),
    "name": ("label", "item", "op"),
    "label": ("item", "name", "op"),
    "time": ("total_ns", "duration_ns", "kernel_ns"),
    "duration": ("total_ns", "mean_ns"),
    "duration_ns": ("total_ns", "mean_ns"),
    "count": ("calls", "launches", "instances"),
    "launches": ("calls", "kernels"),
    "calls": ("launches", "instances"),
    "avg": ("mean_ns",),
    "median": ("p50_ns",),
    "gpu": ("device",),
    "rank": ("file", "pid"),
    "cuda_gpu_kern_sum": ("kernel_stats",),
    "cuda_gpu_trace": ("kernel_launches",),
    "cuda_api_sum": ("api_stats",),
    "cuda_kern_exec_sum": ("launch_stats",),
    "cuda_gpu_mem_time_sum": ("memcpy_stats",),
    "nvtx_sum": ("nvtx_stats",),
}


def for_unknown_name(message: str, sql: str) -> str:
    """To follow the message; empty for another kind of error. `sql` tells which tables are read."""
    found = re.match(r"no such (table|column|function): (?:\w+\.)*(\w+)", message)
    if not found:
        return f"; {_SEE_HELP}" if re.match(r'(?i)near "(show|describe)"', message) else ""
    kind, name = found[1], found[2].lower()
    with closing(connect()) as db:
        entries = db.execute("SELECT subject, kind, name FROM kstats_help").fetchall()
    if kind == "column":
        words = set(re.findall(r"\w+", sql.lower()))
        fields = [(table, field) for table, what, field in entries if what not in _SUBJECTS]
        known = [field for table, field in fields if table in words]
        elsewhere = [*dict.fromkeys(table for table, field in fields if field == name)]
    else:
        known, elsewhere = [subject for subject, what, _ in entries if what == kind], []
    hints = []
    if kind == "function" and any(entry[:2] == (name, "table") for entry in entries):
        hints.append(f"it is a table, so write SELECT * FROM {name}.")
    elif near := [] if name in known else _nearest(name, dict.fromkeys(known)):
        hints.append(f"did you mean {' or '.join(near[:_MOST_NAMED])}?")
    elif elsewhere:
        hints.append(f"it is in {', '.join(elsewhere[:_MOST_NAMED])}.")
    # A shell drops the quotes from category='gemm'.
    if kind == "column" and re.search(rf"(?i)(=|like)\s*{name}\b(?![.(])", sql):
        hints.append(f"for text, write '{found[2]}', with double quotes around all the SQL.")
    return f"; {' '.join([*hints, _SEE_HELP])}"


def _nearest(name: str, known: Collection[str]) -> list[str]:
    # A table for people shows share_pct as share.
    bare = re.sub(r"_(ns|us|ms|s|pct)$", "", name)
    return (
        [each for each in known if each in (bare, f"{bare}_ns", f"{bare}_pct")]
        or [each for each in _OTHER_WORDS.get(name, _OTHER_WORDS.get(bare, ())) if each in known]
        or [each for each in known if {bare, bare.removesuffix("s")} & {*each.split("_")}]
        or difflib.get_close_matches(name, known, cutoff=0.75)
    )
