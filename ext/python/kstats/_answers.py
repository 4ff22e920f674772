"""The command's answers as objects, which print themselves and show themselves in a notebook."""

from __future__ import annotations

import html
import json
import os
import shutil
import socket
import sqlite3
import sys
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, overload

from kstats._connect import connect, export
from kstats._files import as_argument, expand_home, is_pattern, require_file
from kstats._printable import can_draw, is_terminal, printable
from kstats._progress import Waiting

if TYPE_CHECKING:
    from collections.abc import Callable

    from kstats._files import AnyPath, AnyPaths

_SETTINGS = ("peaks", "framework")
_NOTEBOOK_WIDTH = 100  # a cell hides the figures of a wider table


class Profiler(Protocol):
    """A torch.profiler.profile that has finished recording."""

    def export_chrome_trace(self, path: str) -> object: ...


@dataclass(frozen=True, repr=False)
class Answer:
    """The command's `text`, the `data` of its --json, and the `html` of its page."""

    text: str
    data: dict[str, Any]
    html: str | None

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        text = f'<pre style="white-space: pre; overflow-x: auto">{html.escape(self.text)}</pre>'
        if self.html is None:
            return text
        # Its links to its own sections would otherwise lead to the notebook's address.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        # A notebook that is not trusted drops the frame, and only then shows the words inside it.
        return (
            f'{text}<details><summary style="cursor: pointer">The whole page</summary>'
            f'<iframe sandbox="" srcdoc="{html.escape(page)}" '
            'style="width: 100%; height: 800px; border: 0">'
            "It shows once this notebook is trusted, or this cell is run again.</iframe></details>"
        )


def summary(
    profile: AnyPaths,
    *,
    where: str | None = None,
    ncu: AnyPath | None = None,
    capture: AnyPath | None = None,
    peaks: str | None = None,
    framework: str | None = None,
) -> Answer:
    """How long a step takes, why, and what to fix, as `kstats FILE` says it."""
    files = {"profile": profile, "ncu": ncu, "capture": capture}
    return _answer(files, where_sql=where, peaks=peaks, framework=framework)


def diff(
    before: AnyPaths,
    after: AnyPaths,
    *,
    where: str | None = None,
    fail_if_step_slower: float | None = None,
    fail_if_slower: float | None = None,
) -> Answer:
    """Whether a step got slower or faster, and why. The gates' outcomes are in data["gates"]."""
    return _answer(
        {"before_profile": before, "after_profile": after},
        where_sql=where,
        fail_if_step_slower=fail_if_step_slower,
        fail_if_slower=fail_if_slower,
    )


def what_if(
    profile: AnyPaths,
    target: str,
    factor: float | None = None,
    *,
    where: str | None = None,
    capture: AnyPath | None = None,
    peaks: str | None = None,
    framework: str | None = None,
) -> Answer:
    """How long a step would take with a fix, or if a target took `factor` times as long."""
    return _answer(
        {"profile": profile, "capture": capture},
        target=target,
        factor=factor if factor is None else float(factor),
        where_sql=where,
        peaks=peaks,
        framework=framework,
    )


@overload
def on_trace_ready(profiler: AnyPath, /) -> Callable[[Profiler], None]: ...
@overload
def on_trace_ready(profiler: Profiler, folder: AnyPath = ...) -> None: ...
def on_trace_ready(
    profiler: Profiler | AnyPath, folder: AnyPath = "kstats-traces"
) -> Callable[[Profiler], None] | None:
    """Prints the first screen: `torch.profiler.profile(on_trace_ready=kstats.on_trace_ready)`.

    The trace is kept in `folder`, since PyTorch lets it be saved only once. A failure is only
    reported, so that it does not end the training. Given only a folder, this returns a handler for
    it, as PyTorch's tensorboard_trace_handler does.
    """
    if isinstance(profiler, (str, os.PathLike)):
        return lambda finished: on_trace_ready(finished, profiler)
    try:
        path = _save(profiler, folder)
        with closing(connect()) as db, Waiting():
            text = _draw(db, "answer", {"profile": path, **_screen()})[0]
        print(f"{text}\nThe trace is {printable(path)}", flush=True)
    except (OSError, RuntimeError, ValueError, MemoryError, sqlite3.Error) as error:
        print(f"kstats: {printable(str(error))}", file=sys.stderr, flush=True)
    return None


def _save(profiler: Profiler, folder: AnyPath) -> str:
    """Named as torch.profiler.tensorboard_trace_handler does, so that ranks can share a folder."""
    folder = expand_home(folder)
    os.makedirs(folder, exist_ok=True)
    name = f"{socket.gethostname()}_{os.getpid()}.{time.time_ns()}.pt.trace.json"
    profiler.export_chrome_trace(path := os.path.join(folder, name))
    return path


def _screen() -> dict[str, object]:
    return {"width": _width(), "ascii": not can_draw(sys.stdout)}


def _width() -> int:
    if is_terminal(sys.stdout):
        return shutil.get_terminal_size().columns
    return _NOTEBOOK_WIDTH if type(sys.stdout).__module__.startswith("ipykernel.") else 0


def _answer(files: dict[str, Any], **others: object) -> Answer:
    given = {name: _readable(paths) for name, paths in files.items() if paths is not None} | {
        name: value for name, value in others.items() if value is not None
    }
    with closing(connect()) as db, Waiting():
        for name in given.keys() & _SETTINGS:
            db.execute("SELECT kstats_config(?, ?)", [name, given.pop(name)]).fetchall()
        # All is drawn now, since the files may be recorded anew before the answer is shown.
        [text] = _draw(db, "answer", given | _screen())
        [data] = _draw(db, "answer", given | {"format": "json"})
        page = None
        with suppress(sqlite3.OperationalError):  # a page takes fewer arguments than the text
            [page] = _draw(db, "html", given)
    return Answer(text, json.loads(data), page)


def _readable(paths: AnyPaths) -> str:
    path = export(paths)
    if not is_pattern(path):
        require_file(path)
    return as_argument(path)


def _draw(db: sqlite3.Connection, column: str, given: dict[str, Any]) -> Any:
    conditions = " AND ".join(f"{name} = :{name}" for name in given)
    return db.execute(f"SELECT {column} FROM kstats_answer WHERE {conditions}", given).fetchone()
