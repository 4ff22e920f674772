"""Runs the kstats command, and stands in for NVIDIA's."""

import os
import subprocess
import sys
from pathlib import Path

KSTATS = [sys.executable, "-m", "kstats"]


def run(*words, stdin="", **environment):
    return subprocess.run(
        [*KSTATS, *map(str, words)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
        timeout=120,
    )


def output(*words, **options):
    """What a command that must succeed prints."""
    result = run(*words, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def failure(*words, **options):
    """The one line of a command that must fail."""
    result = run(*words, **options)
    assert result.returncode == 2, result
    [line] = result.stderr.splitlines()
    assert line.startswith("kstats: ")
    return line


def flat(text):
    return " ".join(text.split())


def install_tool(name, script):
    """Puts a shell script on PATH. Returns a function that lists the calls made to it."""
    tool, log = Path(".bin", name).absolute(), Path(".bin", f"{name}.log").absolute()
    tool.write_text(f'#!/bin/sh\necho "$*" >> "{log}"\n{script}\n')
    tool.chmod(0o755)
    return lambda: log.read_text().splitlines() if log.exists() else []


# Like nsys export, this refuses to overwrite and draws its progress on stderr. A mock report holds
# its own export.
MOCK_NSYS = """
[ "$1 $2 $4" = "export --type=sqlite --include-json=true" ] && [ $# = 5 ] || exit 64
out=${3#--output=}
[ ! -e "$out" ] || { echo "Exportation error: File already exists" >&2; exit 1; }
printf '\\r[1%%    ]\\r[==50%%  ]\\r[===100%%]' >&2
cp "$5" "$out"
"""
