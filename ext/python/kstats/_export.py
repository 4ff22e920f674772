"""Finds or makes the readable export of a binary report.

Our exports go in a folder of their own, so that they never collide with a file of the user's or
join a pattern such as `rank*.sqlite`. A stamp beside each records the report that it came from.
"""

from __future__ import annotations

import os
import zlib
from pathlib import Path

from kstats._files import (
    as_profile,
    expand_home,
    files_matching,
    is_ncu_report,
    is_pattern,
    is_report,
    matches,
    require_file,
)
from kstats._progress import Progress
from kstats._scratch import scratch_in, sweep
from kstats._tools import NCU, NSYS, Tool

FOLDER = "kstats-exports"
# Opens a stamp. An export without it may hold the recorded environment, and is made again.
_PRIVATE = "private"
# A report's ends hold its session's id and the list of its sections.
_END_BYTES = 1 << 20


def export_report(path: str) -> str:
    tool = NCU if is_ncu_report(path) else NSYS
    if is_pattern(path):
        return _export_all(path, tool)
    require_file(path)
    [found] = matches(path)
    return _our_export(path, tool) if is_report(found) else found


def _export_all(pattern: str, tool: Tool) -> str:
    found = matches(pattern)
    if _is_exactly(_beside(pattern, tool), found):
        return _beside(pattern, tool)
    ending = os.path.splitext(pattern)[1]
    exports = [_our_export(os.path.splitext(path)[0] + ending, tool) for path in found]
    for candidate in (_in_folder(pattern, tool), _in_cache(pattern, tool)):
        if _is_exactly(candidate, exports):
            return candidate
    return as_profile(exports)


def _is_exactly(pattern: str, paths: list[str]) -> bool:
    return set(map(Path, files_matching(pattern))) == set(map(Path, paths))


def _beside(report: str, tool: Tool) -> str:
    return os.path.splitext(report)[0] + tool.suffix


def _in_folder(report: str, tool: Tool) -> str:
    folder, name = os.path.split(_beside(report, tool))
    return os.path.join(folder, FOLDER, name)


def _in_cache(report: str, tool: Tool) -> str:
    """For a report in a folder that we cannot write to."""
    cache = os.environ.get("XDG_CACHE_HOME") or expand_home("~/.cache")
    mirrored = os.path.abspath(_in_folder(report, tool)).replace(":", "").lstrip("/\\")
    return os.path.join(cache, "kstats", mirrored)


def _our_export(report: str, tool: Tool) -> str:
    local, cached = _in_folder(report, tool), _in_cache(report, tool)
    source = _report_identity(report)
    for path in (local, cached):
        sweep(Path(path).parent)
        if os.path.isfile(path) and _read_stamp(path)[:1] == [source]:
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
    return os.access(folder if os.path.exists(folder) else folder.parent, os.W_OK)


def _make(tool: Tool, program: str, report: str, path: Path, progress: Progress) -> None:
    """Wherever this is stopped, no half-made or outdated file has a stamp that vouches for it."""
    _make_folder(path.parent)
    source = _report_identity(report)
    with scratch_in(path.parent) as scratch:
        draft, stamp = scratch.folder / ("export" + tool.suffix), scratch.folder / "stamp"
        tool.run(program, report, draft, scratch, progress)
        draft.chmod(0o600)
        stamp.write_text(f"{source}\n{_identity(draft)}\n")
        if _read_stamp(path)[:1] != [source]:
            path.unlink(missing_ok=True)
        if not path.exists():  # else another process has just made the same export
            stamp.replace(_stamp_path(path))
            draft.replace(path)


def _make_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (ignored := folder / ".gitignore").exists():
        ignored.write_text("*\n")


def _report_identity(report: str) -> str:
    with open(report, "rb") as file:
        checksum = zlib.crc32(file.read(_END_BYTES))
        file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
        return f"{_PRIVATE} {_identity(report)} {zlib.crc32(file.read(), checksum)}"


def _identity(path: str | Path) -> str:
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns}"


def _stamp_path(path: str | Path) -> Path:
    return Path(path).with_name(f".{Path(path).name}.stamp")


def _read_stamp(path: str | Path) -> list[str]:
    """The identities of the report and of its export, when it was made."""
    try:
        return _stamp_path(path).read_text(errors="replace").splitlines()
    except (FileNotFoundError, PermissionError):  # as in another user's folder
        return []
