"""How conditions become arguments, in every form that SQLite plans."""

import sqlite3

import pytest
from support.host import count_runs, error, load, tuples, value


@pytest.fixture
def gpus(profile):
    profile.kernels("a", [100, 10, 1]).kernels("b", [7, 7], device=1, stream=9)
    return profile.kernels("a", [1000, 2000], device=1, start=5000).connect()


@pytest.mark.parametrize(
    "condition",
    ["warmup IN (0, 1)", "(warmup = 0 OR warmup = 1)", "warmup IN (SELECT 0 UNION SELECT 1)"],
)
def test_in_and_or_answer_once_for_each_value(gpus, condition):
    found = tuples(
        gpus,
        f"SELECT warmup, total_ns FROM kernel_stats WHERE {condition} AND name = 'a' ORDER BY 1",
    )
    assert found == [(0, 3111), (1, 2011)]


def test_or_between_arguments_never_pools(gpus):
    found = tuples(
        gpus, "SELECT name, total_ns FROM kernel_stats('main') WHERE device = 0 OR from_time = 5000"
    )
    assert sorted(found) == [("a", 111), ("a", 3000)]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("WHERE warmup > 3", "warmup is an argument: give it as warmup = value"),
        ("WHERE warmup = 1 OR calls > 0", "warmup is an argument"),
        ("WHERE calls > 0 OR warmup = 1", "warmup is an argument"),
        ("('main') WHERE calls = 0 AND warmup > 3", "warmup is an argument"),
        ("WHERE profile LIKE 'm%'", "profile is an argument"),
        ("WHERE warmup = 1 AND warmup = 2", "warmup has two values"),
        ("WHERE device = 0 AND device = 1", "device has two values"),
        ("('main') WHERE profile = 'other'", "profile has two values"),
        ("WHERE warmup = -1", "warmup is -1; it must be a whole number"),
        ("WHERE warmup = 1.5", "whole number"),
        ("WHERE warmup = NULL", "warmup is NULL"),
        ("WHERE graphs = 2", "0 or 1"),
        ("WHERE from_time = '3 weeks'", "units: ns, us, ms, s"),
        ("WHERE from_time = '99999999999999 s'", "from_time is"),
        ("WHERE from_time = 9 AND to_time = 9", "before to_time"),
        ("WHERE from_time = '1s'", "the first starts at 1.00 us and the last at 6.01 us"),
        ("WHERE device = 5", "no launch has device 5; the devices are: 0, 1"),
        ("WHERE device = 0 AND stream = 9", "all the arguments together"),
        ("WHERE device > 0", "add 'device' to split_by"),
        ("WHERE grid = '1x1x1'", "add 'shape' to split_by"),
        ("WHERE split_by = 'device,colour'", "cannot split by 'colour'"),
        ("WHERE name_kind = 'long'", "one of: demangled, short, mangled"),
        ("WHERE file = 'x'", "no file 'x'; the files are: profile.sqlite"),
        ("('befor')", "kernel_stats: no profile 'befor'; attached profiles are: main"),
    ],
)
def test_no_argument_is_quietly_ignored(gpus, rest, message):
    assert message in error(gpus, f"SELECT * FROM kernel_stats {rest}")


def test_a_missing_argument_shows_the_signature(gpus):
    assert "call it as kernel_percentiles(kernel [, profile])" in error(
        gpus, "SELECT * FROM kernel_percentiles"
    )


def test_an_argument_after_a_left_join(gpus):
    join = "SELECT total_ns FROM (SELECT 'b' AS n) LEFT JOIN kernel_stats k ON k.name = n"
    assert value(gpus, f"{join} AND warmup = 1") == 7
    try:
        assert value(gpus, f"{join} WHERE warmup = 1") == 7
    except sqlite3.OperationalError as refusal:
        assert "in ON after a LEFT JOIN" in str(refusal)  # noqa: PT017 - it depends on the planner


def test_arguments_from_another_table(gpus):
    lateral = """SELECT s.label, p.duration_ns
                 FROM kernel_share s, kernel_percentiles(s.name) p WHERE points = '100'"""
    assert tuples(gpus, lateral) == [("a", 2000), ("b", 7)]
    chosen = """SELECT d, sum(calls) FROM (SELECT 0 AS d UNION SELECT 1)
                JOIN kernel_stats ON device = d GROUP BY 1"""
    assert tuples(gpus, chosen) == [(0, 3), (1, 4)]


def test_split_tables_join_on_a_part_that_one_side_lacks(gpus):
    found, runs = count_runs(
        gpus,
        """SELECT x.device, x.name FROM kernel_stats x JOIN kernel_share y USING (device, name)
           WHERE x.split_by = 'device' AND y.split_by = 'device' AND y.from_time = 5000""",
    )
    assert (found, runs) == ([(1, "a")], 2)


def test_repeated_arguments_run_once(gpus):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 49)"
    inner = "SELECT sum(calls) FROM n CROSS JOIN kernel_stats WHERE warmup = i % 2"
    assert count_runs(gpus, f"{numbers} {inner}") == ([(25 * 7 + 25 * 4,)], 2)
    correlated = "SELECT sum((SELECT count(*) FROM kernel_stats WHERE calls > i)) FROM n"
    assert count_runs(gpus, f"{numbers} {correlated}") == ([(7,)], 1)


def test_no_result_outlives_its_statement(profile):
    db = load(sqlite3.connect(profile.kernels("a", [1]).kernels("b", [2]).kernels("c", [3]).save()))
    unfinished = db.execute("SELECT * FROM kernel_stats")
    total = "SELECT sum(total_ns) FROM kernel_stats"
    assert value(db, total) == 6
    db.execute("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET end = end + 10")
    assert value(db, total) == 36
    unfinished.close()


def test_settings(db):
    assert (
        value(db, "SELECT kstats_config('threads', 3)")
        == value(db, "SELECT kstats_config('threads')")
        == 3
    )
    assert value(db, "SELECT kstats_config('scan')") == "auto"
    assert "from 1 to 64" in error(db, "SELECT kstats_config('threads', 0)")
    assert "'auto' or 'sql'" in error(db, "SELECT kstats_config('scan', 'fast')")
    assert "threads, scan" in error(db, "SELECT kstats_config('thread')")


def test_a_left_join_on_a_part_through_a_subquery(gpus):
    split = "SELECT device, calls FROM kernel_stats WHERE split_by = 'device' LIMIT -1"
    sql = f"""SELECT d, sum(calls) FROM (SELECT 0 AS d UNION SELECT 5)
              LEFT JOIN ({split}) ON device = d GROUP BY d"""
    assert tuples(gpus, sql) == [(0, 3), (5, None)]
