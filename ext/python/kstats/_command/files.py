"""The files that the command writes: pages and traces."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from kstats._command.session import CommandError
from kstats._printable import printable

STDOUT = "-"
_MARK = b'<meta name="generator" content="kstats'
_MARK_WITHIN = 1024


def default_name(profile: str, fallback: str, suffix: str) -> str:
    import re

    stem = os.path.splitext(os.path.basename(profile.removesuffix(".gz")))[0]
    if not os.path.exists(profile):
        stem = re.sub(r"\[.*?\]|[*?]", "", stem).strip("-_.")
    return (stem or fallback) + suffix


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


def write(name: str, content: bytes, *, announce: bool) -> None:
    if name == STDOUT:
        sys.stdout.buffer.write(content)
        return
    with open(name, "wb") as file:
        file.write(content)
    if announce:
        print(printable(name))
