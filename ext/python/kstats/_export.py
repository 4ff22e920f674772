"""Finds or makes the readable export of a binary report.

Our exports go in a folder of their own, so that they never collide with a file of the user's or
join a pattern such as `rank*.sqlite`. A stamp beside each records the report that it came from.
"""

from __future__ import annotations

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from kstats._files import expand_home, files_matching, is_pattern, matches, require_file
from kstats._progress import Progress
from kstats._read_only import open_read_only
from kstats._tools import NCU, NSYS, Tool

FOLDER = "kstats-exports"


def export_report(path: str) -> str:
    tool = NCU if "ncu" in os.path.splitext(path)[1].lower() else NSYS
    if is_pattern(path):
        return _export_all(path, tool)
    require_file(path)
    return _users_export(path, tool) or _our_export(path, tool)


def _export_all(pattern: str, tool: Tool) -> str:
    reports = matches(pattern)
    if _is_exactly(_beside(pattern, tool), [_users_export(report, tool) for report in reports]):
        return _beside(pattern, tool)
    exports: list[str | None] = [_our_export(report, tool) for report in reports]
    for candidate in (_in_folder(pattern, tool), _in_cache(pattern, tool)):
        if _is_exactly(candidate, exports):
            return candidate
    raise FileExistsError(
        f"{_in_folder(pattern, tool)} does not match just the exports of {pattern}, as happens "
        f"when a report has been removed; delete the {FOLDER} folder and try again"
    )


def _is_exactly(pattern: str, paths: list[str | None]) -> bool:
    return set(map(Path, files_matching(pattern))) == {path and Path(path) for path in paths}


def _beside(report: str, tool: Tool) -> str:
    return os.path.splitext(report)[0] + tool.suffix


def _in_folder(report: str, tool: Tool) -> str:
    folder, name = os.path.split(_beside(report, tool))
    return os.path.join(folder, FOLDER, name)


def _in_cache(report: str, tool: Tool) -> str:
    """For a report in a folder that we cannot write to."""
    cache = os.environ.get("XDG_CACHE_HOME") or expand_home("~/.cache")
    mirrored = os.path.abspath(_beside(report, tool)).replace(":", "").lstrip("/\\")
    return os.path.join(cache, "kstats", mirrored)


def _users_export(report: str, tool: Tool) -> str | None:
    """What `nsys export` or `nsys stats` left beside the report, if it is current and whole."""
    path = _beside(report, tool)
    if tool is not NSYS or not os.path.isfile(path):
        return None
    if os.stat(path).st_mtime_ns < os.stat(report).st_mtime_ns:
        return None
    facts = _export_facts(path)
    source = facts.get("EXPORT_PARAM_INPUT_FILE") or os.path.basename(report)
    altered = ("TABLES_TO_EXPORT", "TIMES_TO_EXPORT", "TIME_SHIFT", "TIME_NORMALIZE")
    usable = (
        bool(facts)
        and re.split(r"[/\\]", source)[-1] == os.path.basename(report)
        and all(facts.get(f"EXPORT_PARAM_{name}", "") in ("", "0", "false") for name in altered)
    )
    return path if usable else None


def _export_facts(path: str) -> dict[str, str]:
    """Empty unless nsys made the file."""
    for table in ("META_DATA_EXPORT", "EXPORT_META_DATA"):
        try:
            with closing(open_read_only(path)) as db:
                return dict(db.execute(f"SELECT name, coalesce(value, '') || '' FROM {table}"))
        except sqlite3.Error:
            continue
    return {}


def _our_export(report: str, tool: Tool) -> str:
    local, cached = _in_folder(report, tool), _in_cache(report, tool)
    for path in (local, cached):
        if os.path.isfile(path) and _read_stamp(path)[:1] == [_identity(report)]:
            return path
    program = tool.locate(report)
    path = local if _can_write_in(Path(local).parent) else cached
    if os.path.lexists(path) and _read_stamp(path)[1:] != [_identity(path)]:
        raise FileExistsError(
            f"{path} is in the way of a new export of {report}, and is not as kstats left it; "
            "move or delete it"
        )
    with Progress(f"exporting {report} to {path}") as progress:
        _make(tool, program, report, Path(path), progress)
    return path


def _can_write_in(folder: Path) -> bool:
    return os.access(folder if folder.exists() else folder.parent, os.W_OK)


def _make(tool: Tool, program: str, report: str, path: Path, progress: Progress) -> None:
    """Wherever this is stopped, no half-made or outdated file has a stamp that vouches for it."""
    import tempfile

    path.parent.mkdir(parents=True, exist_ok=True)
    source = _identity(report)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        draft, stamp = Path(scratch, "export" + tool.suffix), Path(scratch, "stamp")
        tool.run(program, report, draft, progress)
        stamp.write_text(f"{source}\n{_identity(draft)}\n")
        if _read_stamp(path)[:1] != [source]:
            path.unlink(missing_ok=True)
        if not path.exists():  # else another process has just made the same export
            stamp.replace(_stamp_path(path))
            draft.replace(path)


def _identity(path: str | Path) -> str:
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns}"


def _stamp_path(path: str | Path) -> Path:
    return Path(path).with_name(f".{Path(path).name}.stamp")


def _read_stamp(path: str | Path) -> list[str]:
    """The identities of the report and of its export, when it was made."""
    try:
        return _stamp_path(path).read_text(errors="replace").splitlines()
    except FileNotFoundError:
        return []
