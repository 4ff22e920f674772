"""Every table keeps to its descriptor, and gives one answer however it is asked."""

import hashlib

import pytest
from outcomes import is_refusal, outcome
from support import catalogue
from support.host import rows, tuples

TYPES = {"INTEGER": {int}, "REAL": {float}, "TEXT": {str}, "BLOB": {bytes}, "NUMERIC": {int, float}}
TYPES["ANY"] = {int, float, str}

every_table = pytest.mark.parametrize("table", catalogue.tables(), ids=str)


@every_table
def test_columns_have_their_declared_names_and_types(simulated_db, table):
    found = rows(simulated_db, table.select())
    assert list(found[0]) == table.columns
    assert found == rows(simulated_db, f"SELECT * FROM {table.call()}")
    for column in rows(simulated_db, f"PRAGMA table_info({table})"):
        types = {type(row[column["name"]]) for row in found} - {type(None)}
        assert types <= TYPES[column["type"]], column["name"]


@every_table
def test_a_column_alone_is_the_same(simulated_db, table):
    """Tables skip the work for columns that are not read."""
    everything = rows(simulated_db, table.select())
    for column in table.columns:
        alone = tuples(simulated_db, f'SELECT "{column}" FROM {table.call()}')
        assert alone == [(row[column],) for row in everything], column
    assert tuples(simulated_db, f"SELECT count(*) FROM {table.call()}") == [(len(everything),)]


@pytest.mark.parametrize(
    ("table", "column"), [(t, c) for t in catalogue.tables() for c in t.hidden_columns], ids=str
)
def test_a_hidden_column_has_values_or_says_how_to_get_them(simulated_db, table, column):
    found = outcome(simulated_db, f'SELECT "{column}" FROM {table.call()}')
    assert ("split_by" in found or "dimensions" in found) if is_refusal(found, table) else found


@pytest.mark.threads
@every_table
def test_threads_and_the_scan_change_nothing(simulated_db, table):
    sql = table.select()
    if table.name == "profile_info":
        sql += " AND key NOT LIKE '%scan%' AND key NOT LIKE '%thread%'"
    answers = []
    for setting in [("threads", 1), ("threads", 5), ("scan", "sql")]:
        tuples(simulated_db, "SELECT kstats_config(?, ?)", *setting)
        answers.append(tuples(simulated_db, sql))
    assert answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize("table", [t for t in catalogue.tables() if "path" in t.arguments], ids=str)
def test_content_serves_as_well_as_a_path(simulated_db, simulated, table):
    content = (simulated / table.value("path").strip("'")).read_bytes()
    by_content = tuples(simulated_db, f"SELECT * FROM {table}(?)", content)
    assert by_content == tuples(simulated_db, table.select())


def test_nothing_is_written_or_left_open(simulated_db, simulated):
    def state():
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in simulated.iterdir()}

    def next_descriptor():
        with open(__file__) as file:
            return file.fileno()

    tuples(simulated_db, "SELECT count(*) FROM sqlite_master")
    queries = [subject.select() for subject in [*catalogue.tables(), *catalogue.functions()]]
    queries += [
        t.select("profile = 'after.sqlite'") for t in catalogue.tables() if "profile" in t.arguments
    ]
    before, descriptor = state(), next_descriptor()
    for sql in queries:
        tuples(simulated_db, sql)
    assert next_descriptor() <= descriptor
    assert state() == before
