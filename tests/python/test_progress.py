"""Long work shows how far it is, on a terminal only. The work here lasts until the test ends it."""

import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import kstats
import pytest
from commands import KSTATS
from kstats._progress import Waiting
from support import chrome
from support.host import tuples, value

pty = pytest.importorskip("pty")
pytestmark = pytest.mark.once

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
WHERE = ["--where", f"steps = ({ENDLESS})"]


def test_every_command_shows_it(simulated):
    profile = simulated / "profile.sqlite"
    commands = [
        [profile, *WHERE],
        [profile, ENDLESS],
        [profile, ENDLESS, "--format", "csv"],
        ["diff", profile, profile, *WHERE],
        ["what-if", profile, "graphs", *WHERE],
        ["report", profile, *WHERE],
        ["trace", profile, *WHERE],
    ]
    with ExitStack() as stack:
        screens = []
        for words in commands:
            screen, terminal = pty.openpty()
            process = stack.enter_context(subprocess.Popen([*KSTATS, *words], stderr=terminal))
            stack.callback(process.kill)
            os.close(terminal)
            screens.append(stack.enter_context(open(screen, "rb", buffering=0)))
        for words, screen in zip(commands, screens):
            seen = b""
            while not seen.endswith(b" s") and b"\n" not in seen:
                seen += screen.read(1)
            assert re.fullmatch(rb"\r+kstats: (working|read .*), [\d.]+ s", seen), words


def test_the_line_is_wiped_before_the_answer():
    script = [*KSTATS, "/dev/stdin"]
    screen, terminal = pty.openpty()
    with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=terminal, stderr=terminal) as child:
        os.close(terminal)
        seen = os.read(screen, 1)
        child.communicate(b"main;decode 3\n")
        while b"decode" not in seen:
            seen += os.read(screen, 4096)
    os.close(screen)
    drawn, blank = re.search(r"(kstats: [^\r]*)\r( +)\r(?!kstats)", seen.decode()).groups()
    assert len(blank) == len(drawn)


def test_nothing_watches_a_pipe(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    monkeypatch.setattr("_thread.start_new_thread", pytest.fail)
    with Waiting():
        pass
    assert sys.stderr.getvalue() == ""


def progress_during(profile):
    db, other, seen = kstats.connect(), kstats.connect(), set()
    tuples(db, "SELECT kstats_config('threads', 1)")
    db.set_progress_handler(lambda: seen.add(value(other, "SELECT kstats_progress()")), 1)
    tuples(db, "SELECT * FROM time_by('kernel', ?)", profile)
    assert value(other, "SELECT kstats_progress()") is None
    return seen - {None}


def test_the_extension_counts_files(simulated):
    for number in range(20):
        shutil.copy(simulated / "profile.sqlite", f"{number}.sqlite")
    seen = progress_during("*.sqlite")
    assert len(seen) > 1
    assert seen <= {f"{done} of 20 files" for done in range(21)}


def test_and_the_bytes_of_a_trace():
    events = [chrome.event("kernel", "k" * 2000, 10 * i + 1, 5, device=0) for i in range(10_000)]
    chrome.save(Path("trace.json"), events)
    size = f"{Path('trace.json').stat().st_size / 1e6:.1f} MB"
    seen = progress_during("trace.json")
    assert seen
    assert all(re.fullmatch(rf"[\d.]+ MB of {size}", each) for each in seen)
