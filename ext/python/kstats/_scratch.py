"""A private folder for an export that is being made, which goes however this process ends."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple
from zlib import crc32

_PREFIX = ".partial-"
# No export goes so long without writing. For a folder that another machine left.
_ABANDONED_SECONDS = 24 * 3600
# Its input ends when this process does. The last line, unless empty, is the tool's process id.
_GUARD = (
    'while read -r line; do tool=$line; done; [ -z "$tool" ] || kill -9 "$tool"; rm -rf -- "$1"'
)


class Scratch(NamedTuple):
    folder: Path
    guard: IO[bytes] | None

    @contextmanager
    def running(self, process: subprocess.Popen[bytes]) -> Iterator[None]:
        """The process that writes here ends with this block, or with us."""
        self._tell(str(process.pid))
        try:
            yield
            process.wait()
        finally:
            self._tell("")
            process.kill()

    def _tell(self, line: str) -> None:
        if self.guard:
            with suppress(OSError):
                self.guard.write(f"{line}\n".encode())


@contextmanager
def scratch_in(parent: Path) -> Iterator[Scratch]:
    prefix = f"{_PREFIX}{_machine()}-{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent.absolute()) as folder:
        if os.name == "nt":
            yield Scratch(Path(folder), None)
            return
        with subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "sh", folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        ) as guard:
            try:
                yield Scratch(Path(folder), guard.stdin)
            finally:
                guard.kill()


def sweep(parent: Path) -> None:
    """Removes what a machine's crash, or the end of a whole job, has left."""
    for folder in parent.glob(_PREFIX + "*"):
        with suppress(OSError):
            if _is_abandoned(folder):
                shutil.rmtree(folder)


def _machine() -> str:
    import socket

    return f"{crc32(socket.gethostname().encode()):08x}"


def _is_abandoned(folder: Path) -> bool:
    _, machine, pid, *_ = [*folder.name.split("-"), ""]
    if not pid.isdecimal():
        return True
    if machine != _machine() or os.name == "nt":
        written = max(path.stat().st_mtime for path in [folder, *folder.iterdir()])
        return time.time() - written > _ABANDONED_SECONDS
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    return False
