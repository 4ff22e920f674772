"""A view stored in someone else's file must not read other files or change settings."""

import shutil
import sqlite3

import pytest
from support import catalogue
from support.host import error, load, tuples
from support.scratch import PROFILE


@pytest.fixture
def host(simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(simulated)
    db = load(sqlite3.connect(shutil.copy(PROFILE, tmp_path)))
    db.execute("PRAGMA synchronous = OFF")
    yield db
    db.close()


def check_views(db, sql, trusted, allowed):
    db.execute(f"PRAGMA trusted_schema = {trusted}")
    expected = tuples(db, sql)
    db.execute(f"CREATE TEMP VIEW mine AS {sql}")
    assert tuples(db, "SELECT * FROM mine") == expected
    db.execute(f"CREATE VIEW stored AS {sql}")
    if allowed:
        assert tuples(db, "SELECT * FROM stored") == expected
    else:
        assert "unsafe use" in error(db, "SELECT * FROM stored")


@pytest.mark.parametrize("trusted", [0, 1])
@pytest.mark.parametrize("table", catalogue.tables(), ids=str)
def test_table_in_a_view(host, table, trusted):
    reads_any_file = bool({"path", "sql"} & set(table.arguments))
    allowed = table.name == "kstats_help" or (trusted and not reads_any_file)
    check_views(host, table.select(), trusted, allowed)


@pytest.mark.parametrize("trusted", [0, 1])
@pytest.mark.parametrize("function", catalogue.functions(), ids=str)
def test_function_in_a_view(host, function, trusted):
    if function.kind != "scalar" and sqlite3.sqlite_version_info < (3, 33):
        pytest.skip("this SQLite does not check aggregates in views")
    built_in = tuples(host, "SELECT name FROM pragma_function_list WHERE builtin")
    if function.name != "percentile" and (function.name,) in built_in:
        pytest.skip("kstats leaves this one to the host")
    sql = function.select()
    reads_profiles = (
        function.name in ("kernel_share", "kstats_report", "kstats_trace") or "kernel_stats" in sql
    )
    allowed = function.name not in ("kstats_config", "kstats_files", "kstats_progress") and (
        trusted or not reads_profiles
    )
    check_views(host, sql, trusted, allowed)
