"""Notes on slow work. They go to stderr, which leaves stdout to results."""

from __future__ import annotations

import _thread
import os
import stat
import sys

from kstats._library import open_loaded
from kstats._printable import is_terminal, printable

# Quicker work shows nothing, and so does not flicker.
_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.2


class _Line:
    """Is overwritten in place. Spaces do that where escapes are not obeyed."""

    def __init__(self) -> None:
        self._text = ""

    def show(self, text: str) -> None:
        if text != self._text:
            print(f"\r{' ' * len(self._text)}\r{text}", end="", file=sys.stderr, flush=True)
            self._text = text


class Progress:
    """One line at the start, and a running figure where someone is watching."""

    def __init__(self, work: str, *, shown: bool = True) -> None:
        self._line = _Line()
        self._is_live = False
        if shown and sys.stderr is not None:
            print(f"kstats: {printable(work)}", file=sys.stderr, flush=True)
            self._is_live = is_terminal(sys.stderr) or "ipykernel" in sys.modules

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        self.update("")

    def update(self, figure: str) -> None:
        if self._is_live:
            self._line.show(figure)


class Waiting:
    """While the extension works, a terminal is told how far it is. The line goes at the end."""

    def __enter__(self) -> Waiting:
        self._is_ticking = is_terminal(sys.stderr)
        if self._is_ticking:
            self._working, self._drawing = _thread.allocate_lock(), _thread.allocate_lock()
            self._working.acquire()
            self._drawing.acquire()
            try:
                _thread.start_new_thread(self._tick, ())
            except RuntimeError:  # the process may have no more threads
                self._is_ticking = False
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_ticking:
            self._is_ticking = False
            self._working.release()
            self._drawing.acquire()

    def make_way(self) -> None:
        """For results on stdout, which reach the same terminal unless they go to a file."""
        if self._is_ticking and not stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            self.__exit__()

    def _tick(self) -> None:
        try:
            if not self._working.acquire(timeout=_QUIET_SECONDS):
                self._draw_until_done()
        finally:
            self._drawing.release()

    def _draw_until_done(self) -> None:
        import time

        started = time.monotonic() - _QUIET_SECONDS
        line, db = _Line(), open_loaded(":memory:")
        try:
            while True:
                [(read,)] = db.execute("SELECT kstats_progress()")
                work = f"read {read}" if read else "working"
                line.show(f"kstats: {work}, {time.monotonic() - started:.1f} s")
                if self._working.acquire(timeout=_REDRAW_SECONDS):
                    break
            line.show("")
        finally:
            db.close()
