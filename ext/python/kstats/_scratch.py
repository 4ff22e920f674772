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
# Its input ends with the export, or with us. The last line, unless empty, is the tool's id.
_GUARD = (
    'while read -r line; do tool=$line; done; [ -z "$tool" ] || kill -9 "$tool"; rm -rf -- "$1"'
)
# The tool tells the guard of itself, since we may be stopped before we learn its id.
_ANNOUNCE = 'echo $$ >&0; exec "$@" </dev/null'


class Scratch(NamedTuple):
    folder: Path
    guard: IO[bytes] | None

    @contextmanager
    def running(
        self, command: list[str], stdout: int | IO[bytes], stderr: int, **variables: str
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Starts a process that writes here. It ends with this block, or with us."""
        process = subprocess.Popen(
            ["/bin/sh", "-c", _ANNOUNCE, "sh", *command] if self.guard else command,
            stdin=self.guard or subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env=os.environ | variables,
        )
        try:
            yield process
            process.wait()
        finally:
            with process:
                process.kill()
            if self.guard:
                with suppress(OSError):
                    self.guard.write(b"\n")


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
            yield Scratch(Path(folder), guard.stdin)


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
