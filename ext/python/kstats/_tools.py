"""Runs NVIDIA's tools, which alone can read their binary reports."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sqlite3
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kstats._progress import Progress


class Tool(NamedTuple):
    name: str
    product: str
    suffix: str  # of what it writes
    command: str  # for a user to run elsewhere
    convert: Callable[[str, Path, Path, Progress], str | None]  # returns why it failed

    def locate(self, report: str) -> str:
        program = shutil.which(self.name)
        if program is None:
            output = os.path.splitext(report)[0] + self.suffix
            command = self.command.format(report=shlex.quote(report), output=shlex.quote(output))
            raise FileNotFoundError(
                f"reading {report} needs {self.name}, which is not on PATH; install {self.product} "
                f"(it needs no GPU), or run `{command}` where it is and use that file"
            )
        return program

    def run(self, program: str, report: str, output: Path, progress: Progress) -> None:
        # An absolute path cannot be taken for an option.
        failure = self.convert(program, Path(report).absolute(), output.absolute(), progress)
        if failure is None and not (output.exists() and output.stat().st_size):
            failure = "it wrote nothing"
        if failure is not None:
            raise sqlite3.OperationalError(
                f"{self.name} could not export {report}: {failure.rstrip('.')}; check that the "
                f"report is whole, and that {program} is no older than what recorded it"
            )


def _failure(status: int, output: bytes) -> str | None:
    if status == 0:
        return None
    text = re.sub(r"\[=*\d+%[ =]*\]|Processing \d+ events:", "", output.decode(errors="replace"))
    return " ".join(text.replace("==ERROR==", "").split())[-400:] or f"exit status {status}"


def _nsys_export(program: str, report: Path, output: Path, progress: Progress) -> str | None:
    command = [program, "export", "--type=sqlite", f"--output={output}", str(report)]
    said = b""
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout is not None
        try:
            while chunk := os.read(process.stdout.fileno(), 65536):
                said += chunk
                for percent in re.findall(rb"(\d+)%", chunk)[-1:]:
                    progress.update(f"{int(percent)}%")
        except BaseException:
            process.kill()
            raise
    return _failure(process.returncode, said)


def _ncu_import(program: str, report: Path, output: Path, progress: Progress) -> str | None:
    command = [program, "--import", str(report), "--csv", "--print-units", "base"]
    # These keep the user's settings out and spell names as nsys does. An old ncu lacks them.
    for options in (["--config-file", "0", "--rename-kernels", "0"], []):
        with output.open("wb") as file:
            result = subprocess.run(
                command + options,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.PIPE,
                env={**os.environ, "LC_ALL": "C"},
            )
        if result.returncode == 0:
            return None
    return _failure(result.returncode, output.read_bytes()[-2000:] + result.stderr)


NSYS = Tool(
    "nsys",
    "Nsight Systems",
    ".sqlite",
    "nsys export --type sqlite --output {output} {report}",
    _nsys_export,
)
NCU = Tool(
    "ncu",
    "Nsight Compute",
    ".csv",
    "ncu --import {report} --csv --print-units base > {output}",
    _ncu_import,
)
