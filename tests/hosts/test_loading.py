"""The ways in which hosts load kstats, use it and let it go."""

import ctypes
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import catalogue
from support.host import LIBRARY, connect, error, load, tuples, value
from support.scratch import PROFILE

FILE = next(Path(LIBRARY).parent.glob(f"{Path(LIBRARY).stem}.[sd][oly]*"))
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads an ELF file")


@pytest.fixture
def host(profile):
    """A connection without kstats, to a profile."""
    db = sqlite3.connect(profile.kernels("gemm", [10, 20, 31, 100]).save())
    db.enable_load_extension(True)
    yield db
    db.close()


def assert_works(db):
    assert tuples(db, "SELECT name, calls, total_ns FROM kernel_stats") == [("gemm", 4, 161)]
    sql = "SELECT percentile(end - start, 99), percentile(end - start, 99, 'lower')"
    assert tuples(db, f"{sql} FROM CUPTI_ACTIVITY_KIND_KERNEL") == [(pytest.approx(97.93), 31)]
    assert "wrong number of arguments" in error(db, "SELECT percentile(1)")


def by_api(db, path=LIBRARY):
    db.load_extension(str(path))


def by_select(db, path=LIBRARY):
    tuples(db, "SELECT load_extension(?)", str(path))


@pytest.mark.parametrize("first", [by_api, by_select])
@pytest.mark.parametrize("second", [by_api, by_select])
def test_loads_twice_and_keeps_its_settings(host, first, second):
    first(host)
    assert_works(host)
    tuples(host, "SELECT kstats_config('threads', 3)")
    second(host)
    assert_works(host)
    assert value(host, "SELECT kstats_config('threads')") == 3


@pytest.mark.parametrize("loader", [by_api, by_select])
def test_loads_while_a_table_is_being_read(host, loader):
    loader(host)
    expected = tuples(host, "SELECT * FROM kstats_help")
    reading = host.execute("SELECT * FROM kstats_help")
    first = reading.fetchone()
    loader(host)
    assert [first, *reading] == expected


@pytest.mark.parametrize("loader", [by_api, by_select])
def test_takes_over_percentile_but_leaves_the_hosts_median(host, loader):
    class Theirs:
        def step(self, *values):
            pass

        def finalize(self):
            return "theirs"

    host.create_aggregate("percentile", 2, Theirs)
    host.create_aggregate("median", 1, Theirs)
    loader(host)
    assert value(host, "SELECT median(1)") == "theirs"
    assert value(host, "SELECT percentile(7, 50, 'lower')") == 7
    # SQLite lets no running statement replace a function.
    assert value(host, "SELECT percentile(7, 50)") == (7 if loader is by_api else "theirs")


@pytest.mark.parametrize("name", ["kstats_linux_x64", "libkstats-0.1", "統計 (1)"])
def test_loads_under_another_name(host, tmp_path, name):
    by_api(host, shutil.copy(FILE, tmp_path / f"{name}{FILE.suffix}"))
    assert_works(host)
    by_api(host)
    assert_works(host)


@pytest.mark.parametrize("entry", ["sqlite3_kstats_init", "sqlite3_extension_init"])
def test_loads_by_a_named_entry_point(host, entry):
    tuples(host, "SELECT load_extension(?, ?)", LIBRARY, entry)
    assert_works(host)


def test_outlives_the_connections_that_close(host, tmp_path):
    """A copy that nothing else holds, so that the last close really unloads it."""
    copy = shutil.copy(FILE, tmp_path)
    path = tuples(host, "PRAGMA database_list")[0][2]
    for _ in range(3):
        pair = [sqlite3.connect(path), sqlite3.connect(path)]
        for db in pair:
            db.enable_load_extension(True)
            by_api(db, copy)
        for db in pair:
            assert_works(db)
            db.close()


def test_loading_leaves_the_database_and_the_transaction_alone(host):
    host.execute("BEGIN")
    assert_works(load(host))
    assert host.in_transaction
    assert host.total_changes == 0
    assert tuples(host, "SELECT * FROM sqlite_temp_master") == []


def test_loads_on_a_file_that_is_no_database(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database\n" * 100)
    assert "not a database" in error(connect(tmp_path / "notes.txt"), "SELECT * FROM kernel_stats")


def test_the_shell(profile):
    path = profile.kernels("gemm", [10, 20]).save()
    commands = [f".load '{LIBRARY}'"] * 2 + ["SELECT sqlite_version(), total_ns FROM kernel_stats"]
    printed = subprocess.check_output(["sqlite3", "-init", os.devnull, path, *commands], text=True)
    version, total = printed.strip().split("|")
    assert total == "30"
    assert version.startswith(os.environ.get("KSTATS_SQLITE_VERSION", "3"))


@pytest.mark.threads
def test_connections_on_several_threads_at_once(brief, monkeypatch):
    monkeypatch.chdir(brief)
    queries = [table.select() for table in catalogue.tables()]

    def answers(_):
        db = connect(PROFILE)
        return [tuples(db, sql) for sql in queries]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(answers, range(3))) == [answers(0)] * 3


@linux_only
@pytest.mark.once
def test_exports_only_its_entry_points():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", FILE], text=True)
    names = {line.split()[-1] for line in listing.splitlines()}
    assert names == {"sqlite3_kstats_init", "sqlite3_extension_init"}


@linux_only
@pytest.mark.once
def test_needs_only_libc_and_zlib_and_nothing_that_ends_or_unsettles_its_host():
    dynamic = subprocess.check_output(["readelf", "-d", FILE], text=True)
    needed = {line.split("[")[1].split(".")[0] for line in dynamic.splitlines() if "NEEDED" in line}
    assert {name for name in needed if not name.startswith("ld-")} <= {
        "libc",
        "libm",
        "libdl",
        "libpthread",
        "libz",
    }
    listing = subprocess.check_output(["nm", "-D", "--undefined-only", FILE], text=True)
    used = {line.split()[-1].partition("@")[0] for line in listing.splitlines()}
    assert "calloc" in used
    ending = {"abort", "exit", "_exit", "__assert_fail"}
    process_wide = {
        "setlocale",
        "signal",
        "sigaction",
        "chdir",
        "setenv",
        "strtok",
        "stdout",
        "stderr",
    }
    locale_bound = {"strtod", "atof", "sscanf", "__isoc99_sscanf", "__ctype_b_loc", "strcasecmp"}
    outward = {"socket", "system", "popen", "fork"}
    assert used & (ending | process_wide | locale_bound | outward) == set()
    assert not [name for name in used if name.startswith("sqlite3_")]


@pytest.mark.once
@pytest.mark.skipif(sys.platform != "linux", reason="is about the ELF loader")
def test_a_copy_serves_a_second_sqlite(tmp_path):
    """The second SQLite is a copy too, as a module such as apsw brings its own."""
    first = connect()
    maps = Path("/proc/self/maps").read_text().split()
    ours = next((word for word in maps if "libsqlite3.so" in word), None)
    if ours is None:
        pytest.skip("this Python has SQLite built in")
    mode = os.RTLD_LOCAL | os.RTLD_DEEPBIND
    second = ctypes.CDLL(shutil.copy(ours, tmp_path / "second.so"), mode)
    db, message = ctypes.c_void_p(), ctypes.c_char_p()
    assert second.sqlite3_open(b":memory:", ctypes.byref(db)) == 0
    second.sqlite3_enable_load_extension(db, 1)
    assert second.sqlite3_load_extension(db, bytes(FILE), None, ctypes.byref(message)) == 1
    assert b"load a copy of the file" in message.value
    copy = shutil.copy(FILE, tmp_path / "copy.so")
    assert second.sqlite3_load_extension(db, bytes(copy), None, None) == 0
    assert second.sqlite3_exec(db, b"SELECT * FROM kstats_help", None, None, None) == 0
    assert second.sqlite3_close(db) == 0
    assert value(first, "SELECT count(*) FROM kstats_help") > 0
