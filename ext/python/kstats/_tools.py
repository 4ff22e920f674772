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
from kstats._scratch import Scratch
from kstats._scrub import copy_without_secrets


class Tool(NamedTuple):
    name: str
    product: str
    suffix: str  # of what it writes
    command: str  # for a user to run elsewhere
    convert: Callable[[str, Path, Path, Scratch, Progress], str | None]  # returns why it failed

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

    def run(
        self, program: str, report: str, output: Path, scratch: Scratch, progress: Progress
    ) -> None:
        # An absolute path cannot be taken for an option.
        failure = self.convert(program, Path(report).absolute(), output, scratch, progress)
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


def _nsys_export(
    program: str, report: Path, output: Path, scratch: Scratch, progress: Progress
) -> str | None:
    whole = scratch.folder / "whole.sqlite"
    # The sizes of NCCL's collectives are in the JSON. An old nsys lacks the option, and says so
    # before it writes anything.
    for options in (["--include-json=true"], []):
        command = [program, "export", "--type=sqlite", f"--output={whole}", *options, str(report)]
        failure = _run_nsys(command, scratch, progress)
        if failure is None or whole.exists():
            break
    if failure is None and whole.exists() and whole.stat().st_size:
        try:
            copy_without_secrets(whole, output)
        except sqlite3.DatabaseError as error:
            return str(error)
    return failure


def _run_nsys(command: list[str], scratch: Scratch, progress: Progress) -> str | None:
    said = b""
    with scratch.running(command, subprocess.PIPE, subprocess.STDOUT) as process:
        assert process.stdout is not None
        while chunk := os.read(process.stdout.fileno(), 65536):
            said += chunk
            for percent in re.findall(rb"(\d+)%", chunk)[-1:]:
                progress.update(f"{int(percent)}%")
    return _failure(process.returncode, said)


def _ncu_import(
    program: str, report: Path, output: Path, scratch: Scratch, progress: Progress
) -> str | None:
    command = [program, "--import", str(report), "--csv", "--print-units", "base"]
    # These keep the user's settings out and spell names as nsys does. An old ncu lacks them.
    for options in (["--config-file", "0", "--rename-kernels", "0"], []):
        with (
            output.open("wb") as file,
            scratch.running(command + options, file, subprocess.PIPE, LC_ALL="C") as process,
        ):
            said = process.communicate()[1]
        if process.returncode == 0:
            return None
    return _failure(process.returncode, output.read_bytes()[-2000:] + said)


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
