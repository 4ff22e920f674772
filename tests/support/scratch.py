"""The folder in which the manual's examples and the sweeps run."""

import os
import shutil
import subprocess
import sys

from support.host import ROOT, settle

FIXTURES = ROOT / "tests" / "docs" / "fixtures"
PROFILE = "profile.sqlite"


def simulate(path, *options):
    script = ROOT / "examples" / "simulate.py"
    unsanitized = os.environ | {"LD_PRELOAD": ""}
    subprocess.run([sys.executable, script, path, *map(str, options)], check=True, env=unsanitized)
    return path


def fill(folder, steps=40):
    """Simulated profiles, and the other profilers' small files from tests/docs/fixtures."""
    shutil.copytree(FIXTURES, folder, dirs_exist_ok=True)
    shutil.copy(simulate(folder / PROFILE, "--steps", steps), folder / "before.sqlite")
    simulate(folder / "after.sqlite", "--steps", steps, "--after")
    simulate(folder / "detailed.sqlite", "--steps", steps, "--detailed")
    simulate(folder / "rank.sqlite", "--steps", steps, "--ranks", 4)
    settle(folder / PROFILE)
    return folder
