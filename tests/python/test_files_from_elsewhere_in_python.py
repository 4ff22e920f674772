"""The package and the command, on patterns, WAL mode and names with terminal escapes."""

import gc
import json
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import kstats
import pytest
from commands import run
from kstats._files import files_matching
from support import globs
from support.host import ROOT, edit, value
from support.profiles import KERNELS, Profile

TOTAL = "SELECT sum(total_ns) FROM kernel_stats"
DOUBLE = f"UPDATE {KERNELS} SET end = end + (end - start)"


@pytest.mark.parametrize(("pattern", "files"), globs.MATCHES.items())
def test_a_pattern_means_what_it_does_in_sql(tmp_path, pattern, files):
    globs.fill(tmp_path)
    assert files_matching(pattern) == files


@pytest.fixture
def wal():
    Path("run").mkdir()
    return Profile(Path("run/wal.sqlite")).kernels("k", [3, 4]).save("journal_mode = WAL")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("words", [[], [TOTAL], ["SELEC"]])
def test_the_command_leaves_nothing(wal, words):
    before = contents(wal.parent)
    assert run(wal, *words).returncode == (2 if words == ["SELEC"] else 0)
    assert contents(wal.parent) == before


def test_a_connection_sees_commits_and_tidies_up(wal):
    assert value(kstats.connect(wal), TOTAL) == 7
    gc.collect()
    assert os.listdir(wal.parent) == [wal.name]
    with closing(kstats.connect(wal)) as db:
        edit(wal, DOUBLE)
        assert value(db, TOTAL) == 14
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            db.execute(DOUBLE)


def test_a_folder_that_cannot_be_written(wal, monkeypatch):
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # root can write anywhere
    with closing(kstats.connect(wal)) as db:
        assert value(db, TOTAL) == 7
        assert os.listdir(wal.parent) == [wal.name]


NAME = "a\x1b[2J\x9b\x7f\r\x07\u202eb"
FORMATS = [["--format", style] for style in ("table", "csv", "json", "markdown")]


@pytest.mark.parametrize(
    "words",
    [
        *(["*.sqlite", *style] for style in FORMATS),
        ["diff", "*.sqlite", "*.sqlite"],
        ["report", f"{NAME}.sqlite"],
        ["report", "*.sqlite", "-o", "-"],
    ],
    ids=ascii,
)
def test_no_text_of_a_file_commands_the_terminal(words):
    profile = Profile(Path(f"{NAME}.sqlite")).kernels(NAME, [10**6] * 5).range(NAME, 0, 10**7)
    profile.add("DIAGNOSTIC_EVENT", severity=3, text=f"{NAME} events were dropped").save()
    result = run(*words)
    assert result.returncode == 0, result.stderr
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", result.stdout + result.stderr)
    assert "2J" in result.stdout
    if "json" in words:
        assert json.loads(result.stdout)[0]["name"] == NAME


def test_nothing_says_to_install_by_name():
    by_name = re.compile(r"""(install|add|uvx)( +-\S+)* +['"]?kstats(?![-_./\w])|kstats\[""")
    folders = [ROOT / name for name in ("docs", "ext", "examples")]
    files = [p for f in folders for p in f.rglob("*") if p.suffix in (".md", ".py", ".c", ".sh")]
    assert by_name.search("pip install -U kstats")
    assert [p for p in [ROOT / "README.md", *files] if by_name.search(p.read_text())] == []
