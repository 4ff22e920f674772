"""With paths off, SQL reads no file but the attached ones, and learns of none."""

from contextlib import closing

import pytest
from support import catalogue
from support.host import connect, error, load, tuples, value
from support.scratch import PROFILE

OFF = "SELECT kstats_config('paths', 'off')"


def names_a_file(argument):
    return argument == "path" or argument.endswith("profile")


def queries_of_a_path():
    """Each way to name a file, with ? for it."""
    for table in catalogue.tables():
        for argument in filter(names_a_file, table.arguments):
            needed = table.needs(argument)
            others = [f"{name} = 'main'" for name in needed if name.endswith("profile")]
            others += [f"{n} = {table.value(n)}" for n in needed if not names_a_file(n)]
            given = [f"{argument} = ?", *(c for c in others if not c.startswith(f"{argument} "))]
            yield f"SELECT * FROM {table} WHERE {' AND '.join(given)}"
    for function in catalogue.functions():
        for parameter in filter(names_a_file, function.parameters):
            yield function.select(**{parameter: "?"})


@pytest.mark.parametrize("sql", list(queries_of_a_path()))
def test_every_path_gets_the_same_error(simulated_db, sql):
    assert value(simulated_db, OFF) == "off"
    paths = ["after.sqlite", "ncu.csv", "missing.sqlite", "rank*", "none*", "..", "ncu.csv/x"]
    [message] = {error(simulated_db, sql, path).replace(f"'{path}'", "") for path in paths}
    assert "paths are off" in message


@pytest.mark.parametrize("table", catalogue.tables(), ids=str)
def test_attached_profiles_and_blobs_keep_working(simulated_db, simulated, table):
    sql, parameters = table.select(), []
    for name in ("before", "after"):
        if f"'{name}.sqlite'" in sql:
            simulated_db.execute(f"ATTACH '{name}.sqlite' AS {name}")
            sql = sql.replace(f"'{name}.sqlite'", f"'{name}'")
    if "path" in table.arguments:
        parameters = [(simulated / table.value("path").strip("'")).read_bytes()]
        columns = ", ".join(f'"{name}"' for name in table.columns if name != "source")
        sql = sql.replace(table.value("path"), "?").replace("*", columns)
    expected = tuples(simulated_db, sql, *parameters)
    value(simulated_db, OFF)
    assert tuples(simulated_db, sql, *parameters) == expected


def test_a_blob_cannot_name_a_file_to_be_read(simulated_db, simulated):
    lprof = (simulated / "loader.py.lprof").read_bytes()
    sql = "SELECT count(source) FROM line_profile(?)"
    assert value(simulated_db, sql, lprof) > 0
    value(simulated_db, OFF)
    assert value(simulated_db, sql, lprof) == 0
    assert "paths are off" in error(simulated_db, f"{sql} WHERE source_dir = '.'", lprof)


def test_the_default_profile_is_no_way_round(simulated_db):
    value(simulated_db, "SELECT kstats_config('profile', 'after.sqlite')")
    value(simulated_db, OFF)
    assert "paths are off" in error(simulated_db, "SELECT * FROM kernel_stats")


def test_nothing_turns_them_on_again(simulated_db):
    assert value(simulated_db, "SELECT kstats_config('paths', 'on')") == "on"
    value(simulated_db, OFF)
    assert "stay off" in error(simulated_db, "SELECT kstats_config('PATHS', 'ON')")
    for other in (1, None, "", b"on"):
        assert "paths" in error(simulated_db, "SELECT kstats_config('paths', ?)", other)
    assert value(load(simulated_db), "SELECT kstats_config('paths')") == "off"
    with closing(connect()) as another:
        assert tuples(another, "SELECT * FROM kernel_stats(?)", PROFILE)


@pytest.mark.parametrize(
    ("variable", "setting"), [("off", "off"), ("0", "off"), ("of", "off"), ("ON", "on"), ("", "on")]
)
def test_the_environment_variable(monkeypatch, variable, setting):
    monkeypatch.setenv("KSTATS_PATHS", variable)
    with closing(connect()) as db:
        monkeypatch.delenv("KSTATS_PATHS")
        assert value(db, "SELECT kstats_config('paths')") == setting
        assert ("paths are off" in error(db, "SELECT * FROM perf_stat('x')")) == (setting == "off")
