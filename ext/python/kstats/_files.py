"""Paths and patterns."""

from __future__ import annotations

import os
from collections.abc import Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Union

    AnyPath = Union[str, os.PathLike[str]]

# The files that rocprofv3 writes beside PREFIXkernel_trace.csv, which stands for them all.
_COMPANION = (
    r"(agent_info|counter_collection|domain|kernel(?!_trace)|memory_(allocation|copy)"
    r"|scratch_memory|(hip|hsa|marker|rccl|rocdecode|rocjpeg)_api)(_trace|_stats)?(?=\.csv(\.gz)?$)"
)


def expand_home(path: AnyPath) -> str:
    return os.path.expanduser(os.fspath(path))


def is_pattern(path: str) -> bool:
    """A file that exists is never a pattern, whatever its name."""
    return any(mark in path for mark in "*?[") and not os.path.exists(path)


def is_report(path: str) -> bool:
    """By name, since opening a file that SQLite has open would drop its locks."""
    return os.path.splitext(path)[1].lower() in (".nsys-rep", ".qdrep", ".ncu-rep", ".ncu-repz")


def matches(pattern: str) -> list[str]:
    found = files_matching(pattern)
    if not found:
        raise FileNotFoundError(f"no file matches {pattern}")
    return found


def files_matching(pattern: str) -> list[str]:
    """The files that a table reads for this pattern."""
    import glob
    from pathlib import PurePath

    found = [""]
    parts = PurePath(pattern).parts
    for number, part in enumerate(parts, 1):
        wanted = os.path.isfile if number == len(parts) else os.path.isdir
        # A part that matches with its brackets taken as they are matches nothing else.
        for form in dict.fromkeys([part.replace("[", "[[]"), part.replace("[^", "[!")]):
            patterns = (os.path.join(glob.escape(folder), form) for folder in found)
            if longer := [path for each in patterns for path in glob.glob(each) if wanted(path)]:
                break
        found = longer
    sides = {path + side for path in found for side in ("-wal", "-shm", "-journal")}
    files = set(found) - sides - {""}
    return each_once(sorted(path for path in files if _leader(path) not in files))


def _leader(path: str) -> str | None:
    import re

    leader, count = re.subn(_COMPANION, "kernel_trace", path)
    return leader if count else None


def each_once(paths: Iterable[str]) -> list[str]:
    """One name for each file: its own, where the others are links."""
    names: dict[object, str] = {}
    for path in paths:
        key = _identity(path)
        if key not in names or (os.path.islink(names[key]) and not os.path.islink(path)):
            names[key] = path
    return list(names.values())


def _identity(path: str) -> object:
    try:
        file = os.stat(path)
    except OSError:  # it may exist only where it will be read
        return path
    return (file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns) if file.st_ino else path


def require_file(path: str) -> None:
    if os.path.isdir(path):
        example = os.path.join(path, "*.sqlite")
        raise IsADirectoryError(f"{path} is a folder; name a file, or a pattern like '{example}'")
    if not os.path.exists(path):
        raise FileNotFoundError(f"no such file: {path}")
    if not os.access(path, os.R_OK):
        raise PermissionError(f"no permission to read {path}")
