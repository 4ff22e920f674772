import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kstats
import pytest
from kstats import _library
from support.host import value

LAUNCHES = "SELECT count(*) FROM CUPTI_ACTIVITY_KIND_KERNEL"


@pytest.fixture
def path(profile):
    return profile.kernels("gemm", [10, 20, 30]).save()


class Locked(sqlite3.Connection):
    """As in a Python built without --enable-loadable-sqlite-extensions."""

    def __getattribute__(self, name):
        if "load_extension" in name:
            raise AttributeError(name)
        return super().__getattribute__(name)


@pytest.fixture
def locked_python(monkeypatch):
    monkeypatch.setattr(sqlite3, "Connection", object)


def has_kstats(db):
    try:
        return bool(value(db, "SELECT kstats_version()"))
    except sqlite3.OperationalError:
        return False


def test_connect_gives_an_ordinary_read_only_connection(path):
    before = path.read_bytes()
    db = kstats.connect(path)
    assert type(db) is sqlite3.Connection
    assert has_kstats(db)
    assert value(db, LAUNCHES) == 3
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        db.execute("DELETE FROM StringIds")
    db.execute("CREATE TEMP VIEW mine AS SELECT 1")
    db.close()
    assert path.read_bytes() == before
    assert sorted(os.listdir()) == [".bin", "profile.sqlite"]


@pytest.mark.parametrize(
    "name", ["a b?mode=rw#c%41.sqlite", "計測.sqlite", "r[1].db", "file:x", "-x"]
)
def test_any_file_name(path, name):
    path.rename(name)
    assert value(kstats.connect(name), LAUNCHES) == 3


def test_a_tilde_is_the_home_folder(path, monkeypatch):
    monkeypatch.setenv("HOME", str(path.parent))
    assert value(kstats.connect("~/profile.sqlite"), LAUNCHES) == 3


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("missing.sqlite", FileNotFoundError, "no such file: missing.sqlite"),
        ("missing.nsys-rep", FileNotFoundError, "no such file: missing.nsys-rep"),
        ("", FileNotFoundError, "no such file"),
        ("rank*.sqlite", FileNotFoundError, "no file matches"),
        (".bin", FileNotFoundError, "no recording of"),
    ],
)
def test_a_missing_file_is_never_created(name, kind, message):
    with pytest.raises(kind, match=message):
        kstats.connect(name)
    assert os.listdir() == [".bin"]


def test_files_that_are_not_profiles_fail_at_once(path):
    Path("notes.txt").write_text("not a database, whatever its length " * 40)
    with pytest.raises(sqlite3.DatabaseError, match=r"notes\.txt is not a SQLite database"):
        kstats.connect("notes.txt")
    Path("cut.sqlite").write_bytes(path.read_bytes()[:200])
    with pytest.raises(sqlite3.DatabaseError, match=r"cannot read cut\.sqlite: .*malformed"):
        kstats.connect("cut.sqlite")


def test_no_path_gives_an_empty_database_and_options_reach_sqlite3():
    db = kstats.connect(check_same_thread=False)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(value, db, "SELECT count(*) FROM sqlite_master").result() == 0
    assert has_kstats(db)


@pytest.mark.parametrize("enabled", [False, True])
def test_load_leaves_extension_loading_as_it_was(enabled):
    db = sqlite3.connect(":memory:")
    db.enable_load_extension(enabled)
    kstats.load(db)
    kstats.load(db)
    assert has_kstats(db)
    with pytest.raises(sqlite3.OperationalError) as caught:
        db.load_extension("./absent")
    assert (str(caught.value) != "not authorized") == enabled


def test_load_names_a_route_where_python_cannot_load():
    with pytest.raises(sqlite3.NotSupportedError, match=r"kstats\.connect\(path\)"):
        kstats.load(sqlite3.connect(":memory:", factory=Locked))


def test_connect_works_where_python_cannot_load(path, locked_python):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: has_kstats(kstats.connect(path, factory=Locked)), range(20)))
    assert not has_kstats(sqlite3.connect(":memory:"))


def test_a_sqlite_without_extensions_names_a_route(locked_python, monkeypatch):
    monkeypatch.setattr(_library, "_sqlite_omits_extensions", lambda: True)
    with pytest.raises(sqlite3.NotSupportedError, match=r"built without them.*conda-forge"):
        kstats.connect()


def test_importing_kstats_needs_only_the_standard_library():
    code = "import kstats; kstats.connect(); print(kstats.loadable_path())"
    printed = subprocess.check_output([sys.executable, "-S", "-c", code], text=True)
    assert printed == kstats.loadable_path() + "\n"
    assert Path(kstats.loadable_path()).is_absolute()
