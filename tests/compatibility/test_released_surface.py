"""Programs written against a release keep working: all that it offered is still there.

The file in released/ is written by surface.py from the last release, which offers all that earlier
ones did. Take something out of it only for a break that the changelog lists.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.host import LIBRARY, ROOT

pytestmark = pytest.mark.once

HERE = Path(__file__).parent
KEEPS = {
    "is": lambda old, new: old == new,
    "starts": lambda old, new: old == new[: len(old)],
    "has": lambda old, new: set(old) <= set(new),
}


def parse(text):
    lines = (re.fullmatch(r"(.+?) (is|starts|has): ?(.*)", line) for line in text.splitlines())
    return {(line[1], line[2]): line[3].split(", ") if line[3] else [] for line in lines}


def breaks(released, present):
    now = parse(present)
    return [
        f"{subject} {rule} {old}, but is now {now.get((subject, rule), 'gone')}"
        for (subject, rule), old in parse(released).items()
        if (subject, rule) not in now or not KEEPS[rule](old, now[subject, rule])
    ]


def test_every_release_is_still_served():
    environment = os.environ | {"KSTATS_LIBRARY": os.path.abspath(LIBRARY)}
    command = [sys.executable, HERE / "surface.py", ROOT]
    present = subprocess.check_output(command, text=True, env=environment)
    releases = list(HERE.glob("released/*.txt"))
    found = [line for path in releases for line in breaks(path.read_text(), present)]
    assert releases
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("rule", "kept", "broken"),
    [
        ("is", ["a, b"], ["a, b, c", "b, a", "a", ""]),
        ("starts", ["a, b", "a, b, c"], ["a, c, b", "b, a", "a"]),
        ("has", ["b, c, a"], ["a, c"]),
    ],
)
def test_the_rules(rule, kept, broken):
    released = f"t {rule}: a, b"
    assert [now for now in kept + broken if breaks(released, f"t {rule}: {now}")] == broken
    assert breaks(released, f"renamed {rule}: a, b")
