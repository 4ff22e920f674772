"""The files that the command writes: pages and traces."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable

from kstats._command.session import CommandError, Tidying
from kstats._printable import printable

STDOUT = "-"
_MARK = b'<meta name="generator" content="kstats'
_MARK_WITHIN = 1024


def default_name(profile: list[str], fallback: str, suffix: str) -> str:
    """After the file or the folder, or what the names of several share."""
    stem = os.path.commonprefix([*map(_stem, profile)])  # noqa: RUF071 (these are no paths)
    return ((stem.strip("-_.") if len(profile) > 1 else stem) or fallback) + suffix


def _stem(path: str) -> str:
    import re

    if os.path.isdir(path):
        return os.path.basename(os.path.abspath(path))
    stem = os.path.splitext(os.path.basename(path.removesuffix(".gz")))[0]
    return stem if os.path.exists(path) else re.sub(r"\[.*?\]|[*?]", "", stem).strip("-_.")


def check_replaceable(
    name: str, kind: str = "report", is_ours: Callable[[bytes], bool] = lambda head: _MARK in head
) -> None:
    if name == STDOUT:
        return
    if os.path.isdir(name) or not os.path.isdir(os.path.dirname(name) or os.curdir):
        raise CommandError(f"cannot write {name}: give -o a file in a folder that exists")
    if not os.path.isfile(name) or os.path.getsize(name) == 0:
        return
    with open(name, "rb") as file:
        if not is_ours(file.read(_MARK_WITHIN)):
            raise CommandError(f"{name} exists and is not a kstats {kind}; name another with -o")


def write(name: str, pieces: Iterable[bytes]) -> None:
    if name == STDOUT:
        sys.stdout.buffer.writelines(pieces)
        return
    if os.path.exists(name) and not os.path.isfile(name):
        with open(name, "wb") as pipe:
            pipe.writelines(pieces)
    else:
        try:
            with Tidying():
                _replace(os.path.realpath(name), pieces)
        except OSError as error:
            raise CommandError(f"cannot write {name}: {error.strerror}") from error


def announce(name: str) -> None:
    if name != STDOUT:
        print(printable(name))


def _replace(path: str, pieces: Iterable[bytes]) -> None:
    """The old file stays whole until the new one is."""
    draft = os.path.join(os.path.dirname(path), f".kstats-{os.urandom(6).hex()}")
    try:
        with open(draft, "xb") as file:
            if os.path.exists(path):
                os.chmod(draft, os.stat(path).st_mode & 0o777)
            file.writelines(pieces)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.remove(draft)
