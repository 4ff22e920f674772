"""Paths, patterns and lists of them. The extension says which files they stand for."""

from __future__ import annotations

import os
import sqlite3

from kstats._library import open_loaded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Union

    AnyPath = Union[str, os.PathLike[str]]
    AnyPaths = Union[AnyPath, Iterable[AnyPath]]


def expand_home(path: AnyPath) -> str:
    return os.path.expanduser(os.fspath(path))


def listed(paths: AnyPaths) -> list[str]:
    found = [*map(expand_home, [paths] if isinstance(paths, (str, os.PathLike)) else paths)]
    if not found:
        raise ValueError("no paths were given")
    return found


def as_profile(paths: list[str]) -> str:
    """The value of a `profile` argument."""
    if len(paths) == 1:
        return paths[0]
    import json

    return json.dumps(paths, ensure_ascii=False)


def as_argument(path: str) -> str:
    """A table would take `main` and `temp` for the names of schemas."""
    return os.path.join(os.curdir, path) if path.lower() in ("main", "temp") else path


def is_pattern(path: str) -> bool:
    """Or a list. A file that exists is neither, whatever its name."""
    return any(mark in path for mark in "*?[") and not os.path.exists(path)


def is_several(profile: str) -> bool:
    return is_pattern(profile) or os.path.isdir(profile)


def is_report(path: str) -> bool:
    """By name, since opening a file that SQLite has open would drop its locks."""
    return is_ncu_report(path) or path.lower().endswith((".nsys-rep", ".qdrep"))


def is_ncu_report(path: str) -> bool:
    return path.lower().endswith((".ncu-rep", ".ncu-repz"))


def matches(profile: str) -> list[str]:
    """The files that a table would open, with each report's own export in its place."""
    found: list[str] = _ask_for_files(profile, passed=False)
    return found


def passed_over(profile: str) -> dict[str, str]:
    """The other files that it names, and what each is."""
    found: dict[str, str] = _ask_for_files(profile, passed=True)
    return found


def _ask_for_files(profile: str, *, passed: bool) -> Any:
    import json

    db = open_loaded(":memory:")
    try:
        return json.loads(db.execute("SELECT kstats_files(?, ?)", [profile, passed]).fetchone()[0])
    except sqlite3.OperationalError as error:
        cause = str(error).removeprefix("kstats_files: ")
        if cause.startswith("no file matches"):
            cause = f"no file matches {profile}" if not profile.startswith('["') else cause
        raise (FileNotFoundError if cause.startswith("no ") else OSError)(cause) from None
    finally:
        db.close()


def files_matching(profile: str) -> list[str]:
    try:
        return matches(profile)
    except FileNotFoundError:
        return []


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
    if not os.path.exists(path):
        raise FileNotFoundError(f"no such file: {path}")
    if not os.access(path, os.R_OK):
        raise PermissionError(f"no permission to read {path}")
