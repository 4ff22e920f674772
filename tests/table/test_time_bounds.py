"""Bounds on time columns skip rows, and change no answer."""

import sqlite3
from random import Random

import pytest
from support.host import connect, count_runs, tuples, value
from support.profiles import Profile

LAUNCHES = 1500  # in each of two files
TABLE = "kernel_launches('r*.sqlite')"
COLUMNS = "k.rowid, k.start_ns, k.end_ns, k.file"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Launches that overlap and tie, a few of them very long."""
    folder, chance = tmp_path_factory.mktemp("bounds"), Random(1)
    for rank in range(2):
        profile = Profile(folder / f"r{rank}.sqlite")
        for launch in range(LAUNCHES):
            start = 10 * launch + 10 * chance.randrange(-3, 3) - 500
            length = 9000 if launch % 700 == 5 else chance.randrange(1, 25)
            profile.kernel(f"k{launch % 3}", start, start + length, device=launch % 2)
        profile.save()
    return folder


@pytest.fixture
def db(folder, monkeypatch):
    """Beside the files: `stored`, a copy of their launches, and `w`, windows of 40 ns."""
    monkeypatch.chdir(folder)
    db = connect()
    db.executescript(
        f"""CREATE TABLE stored (start_ns INTEGER, end_ns INTEGER, file TEXT, device INTEGER);
            INSERT INTO stored SELECT start_ns, end_ns, file, device FROM {TABLE};
            CREATE TABLE w (a, b, gpu INTEGER, a_text TEXT, b_text TEXT);
            INSERT INTO w SELECT start_ns, start_ns + 40, device, start_ns, start_ns + 40
            FROM stored WHERE rowid % 47 = 0 ORDER BY rowid * 7919 % 101"""
    )
    yield db
    db.close()


def both(db, sql, *parameters):
    return [tuples(db, sql.format(table), *parameters) for table in (TABLE, "stored")]


def steps(db, sql):
    """Of SQLite's machine, which takes several for each row that is served."""
    ticks = []
    db.set_progress_handler(lambda: ticks.append(1), 1000)
    tuples(db, sql)
    db.set_progress_handler(None, 0)
    return 1000 * len(ticks)


@pytest.mark.parametrize("column", ["start_ns", "end_ns"])
def test_any_value_as_a_bound(db, column):
    numbers = [-500, 0, 7000, 7000.0, 6999.5, -489.5, -490.5, 2**63 - 1, -(2**63), 1e300, -1e999]
    for bound in [*numbers, None, "7000", " 7e3 ", "7000ns", "7-1", "", b"7000"]:
        for operator in ("<", "<=", ">", ">=", "=", "IS"):
            sql = f"SELECT count(*), sum(k.rowid) FROM {{}} k WHERE {column} {operator} ?"
            found, expected = both(db, sql, bound)
            assert found == expected, (operator, bound)


@pytest.mark.parametrize(
    "condition",
    [
        "start_ns BETWEEN ?1 AND ?2",
        "start_ns BETWEEN ?1 AND ?2 OR end_ns BETWEEN 0 AND 50 OR start_ns = 7000",
        "(start_ns, file) > (?1, 'r0.sqlite') AND end_ns < ?2 AND device = 1",
        " AND ".join(f"start_ns >= ?1 + {n} AND end_ns <= ?2 - {n}" for n in range(9)),
    ],
)
def test_rows_keep_their_order_and_numbers(db, condition):
    found, expected = both(db, f"SELECT {COLUMNS} FROM {{}} k WHERE {condition}", 6900, 7100)
    assert found == expected
    assert 10 < len(found) < 100


BY_TIME = [
    "k.start_ns BETWEEN a AND b",
    "k.start_ns BETWEEN a_text AND b_text",
    "k.start_ns >= a AND k.end_ns <= b",
    "k.start_ns < b AND k.end_ns > a",
    "a BETWEEN k.start_ns AND k.end_ns",
    "k.start_ns < b AND k.end_ns > a AND k.device = gpu",
    "k.start_ns = a AND k.end_ns BETWEEN a AND b",
]
JOINS = ["w JOIN {} k", "{} k JOIN w", "w LEFT JOIN {} k"]


@pytest.mark.parametrize("condition", BY_TIME)
@pytest.mark.parametrize("join", JOINS)
def test_a_join_by_time_reads_only_what_it_needs(db, join, condition):
    sql = f"SELECT a, {COLUMNS} FROM {join} ON {condition} ORDER BY 1, 2"
    found, expected = both(db, sql)
    assert found == expected != []
    pairs = value(db, "SELECT count(*) FROM w, stored")
    assert steps(db, sql.format(TABLE)) < pairs / 4


@pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 39), reason="no FULL JOIN")
@pytest.mark.parametrize("condition", [*BY_TIME[2:4], f"{BY_TIME[0]} OR k.end_ns BETWEEN a AND b"])
def test_a_full_join_knows_its_rows_again(db, condition):
    # SQLite 3.40 drops the parentheses of the table after FULL JOIN.
    db.execute("ATTACH 'r0.sqlite' AS only")
    db.execute("DELETE FROM stored WHERE file <> 'r0.sqlite'")
    sql = f"SELECT a, {COLUMNS} FROM w FULL JOIN {{}} k ON {condition} ORDER BY 1, 2"
    assert tuples(db, sql.format("kernel_launches")) == tuples(db, sql.format("stored"))


def test_a_correlated_bound_reads_the_profile_once(db):
    db.execute("ATTACH 'r0.sqlite' AS only")
    inner = "SELECT count(*) FROM kernel_launches WHERE start_ns BETWEEN a AND b"
    found, runs = count_runs(db, f"SELECT ({inner}) FROM w LIMIT 50")
    assert (len(found), runs) == (50, 1)
