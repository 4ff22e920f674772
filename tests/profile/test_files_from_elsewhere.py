"""Profiles in WAL mode, with views for tables, or with names that a terminal would obey."""

import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from support.host import connect, edit, error, load, rows, tuples, value
from support.profiles import KERNELS, Profile

TOTAL = "SELECT sum(total_ns) FROM kernel_stats(?)"
DOUBLE = f"UPDATE {KERNELS} SET end = end + (end - start)"
COUNT = 20_000


@pytest.fixture
def wal(tmp_path):
    path = Profile(tmp_path / "wal.sqlite").kernels("k", [3] * COUNT).save("journal_mode = WAL")
    assert os.listdir(tmp_path) == [path.name]
    return path


def test_wal_leaves_nothing(db, wal):
    assert value(db, TOTAL, str(wal)) == 3 * COUNT
    assert os.listdir(wal.parent) == [wal.name]


def test_a_copy_with_its_log(db, wal, tmp_path):
    copy = tmp_path / "copy"
    copy.mkdir()
    with closing(sqlite3.connect(wal)) as writer:
        writer.executescript(DOUBLE)
        for name in (wal.name, f"{wal.name}-wal"):
            shutil.copy(tmp_path / name, copy)
        assert value(db, TOTAL, f"{tmp_path}/wal*") == 6 * COUNT
    before = {path: path.read_bytes() for path in copy.iterdir()}
    advice = error(db, TOTAL, str(copy / wal.name)).partition("merge the two with: ")[2]
    assert {path: path.read_bytes() for path in copy.iterdir()} == before
    _, path, pragma = shlex.split(advice)
    edit(path, pragma)
    assert value(db, TOTAL, str(copy / wal.name)) == 6 * COUNT
    assert os.listdir(copy) == [wal.name]


def test_an_empty_log_holds_nothing(db, wal):
    wal.with_name(f"{wal.name}-wal").touch()
    assert value(db, TOTAL, str(wal)) == 3 * COUNT
    assert sorted(os.listdir(wal.parent)) == [wal.name, f"{wal.name}-wal"]


@pytest.mark.parametrize("checkpoint", ["PASSIVE", "TRUNCATE"])
@pytest.mark.parametrize("open_elsewhere", [False, True])
def test_a_commit_during_the_reading(db, wal, open_elsewhere, checkpoint):
    """The host's progress handler runs as kstats polls, which lets a writer in at a known point."""
    edit(wal, f"INSERT INTO {KERNELS} SELECT * FROM {KERNELS};" * 3)
    before, commits = 24 * COUNT, []
    other = sqlite3.connect(wal)
    if open_elsewhere:
        tuples(other, "SELECT * FROM StringIds")
    ticks = iter(range(10**9))

    def commit():
        if not commits:
            time.sleep(0.001)  # kstats asks once a millisecond, so a quick read would end unasked
        if next(ticks) == 30:
            with closing(sqlite3.connect(wal, timeout=0)) as writer:
                commits.append(
                    writer.executescript(f"{DOUBLE}; PRAGMA wal_checkpoint({checkpoint})")
                )

    value(db, "SELECT kstats_config('threads', 1)")
    db.set_progress_handler(commit, 1)
    if open_elsewhere:
        assert value(db, TOTAL, str(wal)) == before
    else:
        assert "run the query again" in error(db, TOTAL, str(wal))
    assert commits
    assert value(db, TOTAL, str(wal)) == 2 * before
    other.close()


def test_a_writer_that_died(db, profile):
    path = profile.kernels("k", [3] * COUNT).save()
    die = f"""import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1])
db.execute('PRAGMA cache_size = 1'); db.execute('{DOUBLE}'); os._exit(0)"""
    subprocess.run([sys.executable, "-c", die, path], check=True)
    assert "a program stopped while it wrote the file" in error(db, TOTAL, str(path))


def with_view(profile, table, select):
    path = profile.kernels("k", [3, 4]).save()
    edit(path, f"ALTER TABLE {table} RENAME TO old; CREATE VIEW {table} AS {select}")
    db = load(sqlite3.connect(path))
    db.execute("PRAGMA trusted_schema = ON")
    return db


@pytest.mark.parametrize(
    "call",
    [
        "SELECT name FROM kernel_stats('mine.sqlite')",
        "SELECT name FROM kernel_stats('mine')",
        "SELECT kernel_share(1, 'mine.sqlite')",
        "SELECT kstats_report('mine.sqlite')",
    ],
)
def test_a_view_of_the_profile_opens_no_other_file(profile, tmp_path, monkeypatch, call):
    monkeypatch.chdir(tmp_path)
    Profile(tmp_path / "mine.sqlite").kernels("secret", [1]).save()
    db = with_view(profile, "StringIds", f"SELECT id, ({call}) AS value FROM old")
    db.execute("ATTACH 'mine.sqlite' AS mine")
    for name in ("main", "profile.sqlite"):
        assert "StringIds is a view" in error(db, "SELECT * FROM kernel_stats(?)", name)
    db.execute("CREATE VIEW own AS SELECT name FROM kernel_stats('mine.sqlite')")
    assert value(db, "SELECT * FROM own") == "secret"


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


@pytest.mark.parametrize("table", [KERNELS, "StringIds", "NVTX_EVENTS"])
def test_a_view_without_end(profile, table):
    select = f"{ENDLESS} SELECT old.* FROM n CROSS JOIN old WHERE i < 0"
    db = with_view(profile.range("r", 0, 9), table, select)
    for name in ("main", str(profile.path)):
        assert f"{table} is a view" in error(db, "SELECT * FROM profile_summary(?)", name)


def test_a_virtual_table(profile):
    path = profile.kernels("k", [3]).save()
    edit(path, "DROP TABLE StringIds; CREATE VIRTUAL TABLE StringIds USING rtree(id, value, b)")
    assert "StringIds is a view or a virtual table" in error(connect(path), TOTAL, "main")


def test_views_beside_the_tables_are_not_in_the_way(profile):
    path = profile.kernels("k", [3, 4]).save()
    edit(path, f"CREATE VIEW {KERNELS}_NAMED AS {ENDLESS} SELECT * FROM n")
    assert value(connect(path), TOTAL, "main") == 7


def test_temp_views_may_stand_for_a_profile(profile):
    db = profile.kernels("k", [3, 4]).connect()
    db.execute(f"CREATE TEMP VIEW {KERNELS} AS SELECT * FROM main.{KERNELS} WHERE end - start > 3")
    db.execute("CREATE TEMP VIEW StringIds AS SELECT * FROM main.StringIds")
    assert value(db, TOTAL, "temp") == 4


CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202e]")


@pytest.mark.parametrize(
    "name", ["a\x1b[2Jb", "-\x1b]0;it's 100%\\n $(x) `y`\x07", "é\x9b31m\u202e\r\nb", "a\n\n"]
)
def test_names_are_shown_as_text(profile, name):
    db = profile.kernels(name, [10**6] * 5).range(name, 0, 5).connect()
    [finding] = rows(db, "SELECT * FROM profile_findings WHERE kind = 'hot_kernel'")
    assert not CONTROLS.search("".join(map(str, finding.values())))
    assert tuples(db, finding["evidence_sql"])
    assert not CONTROLS.search(error(db, "SELECT * FROM kernel_percentiles('other')"))
    assert not CONTROLS.search(error(db, "SELECT * FROM nvtx_stats WHERE in_range = 'other'"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs such file names")
@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("name", ["a\x1b[2Jb", "-\x07it's 100%s\\n $(x) `y`!", "é\x9b\r\n\u202e"])
def test_commands_run_as_they_are_shown(db, profile, tmp_path, shell, name):
    def arguments(program, command):
        assert not CONTROLS.search(command)
        script = f"{program}() {{ printf '%s\\0' \"$@\"; }}; {command}"
        done = subprocess.run([shell, "-c", script], capture_output=True, check=True)
        return done.stdout.decode().split("\0")

    report = tmp_path / f"{name}.nsys-rep"
    report.write_bytes(b"NVIDIA Tegra Profiler Report")
    assert str(report) in arguments("nsys", error(db, TOTAL, str(report)).partition("first: ")[2])
    mangled = f"_Z{name}\n"
    profile.kernels("f(int)", [10**6] * 5, mangledName=profile.string(mangled))
    profile.kernels("f(long)", [1], start=10**8)
    sql = "SELECT next_command FROM profile_findings WHERE kind = 'hot_kernel' LIMIT 1"
    with closing(connect(profile.save())) as own:
        assert f"--kernel-name={mangled}" in arguments("ncu", value(own, sql))
