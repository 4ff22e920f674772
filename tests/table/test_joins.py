"""Joins, ORs and lists whose right answer follows from a few launches."""

import sqlite3

import pytest
from support import catalogue
from support.host import connect, count_runs, error, real_profile, shared, tuples, value
from support.profiles import KERNELS, Profile

outer_joins = pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 39), reason="no FULL JOIN")
TELLS_ORIGIN = sqlite3.sqlite_version_info >= (3, 38)
NUMBERS = "(SELECT 0 AS n UNION ALL SELECT 5 UNION ALL SELECT NULL UNION ALL SELECT 1)"


@pytest.fixture
def gpus(profile):
    profile.kernels("a", [100, 10, 1]).kernels("b", [7, 7], device=1, stream=9)
    return profile.kernels("c", [1000, 2000], device=1, start=5000).connect()


@pytest.fixture
def ranks(tmp_path, monkeypatch):
    """d/r0.sqlite and d/r1.sqlite."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d").mkdir()
    Profile(tmp_path / "d/r0.sqlite").kernels("a", [1]).kernels("b", [20], start=2000).save()
    Profile(tmp_path / "d/r1.sqlite").kernels("b", [300]).kernels("c", [4000], start=2000).save()
    return connect()


def runs(db, sql):
    return count_runs(db, sql)[1]


@outer_joins
def test_a_full_join_has_each_row_once(ranks):
    sql = """SELECT name, x.total_ns, y.total_ns FROM kernel_stats('d/r0.sqlite') x
             FULL JOIN kernel_stats('d/r1.sqlite') y USING (name) ORDER BY 1"""
    assert tuples(ranks, sql) == [("a", 1, None), ("b", 20, 300), ("c", None, 4000)]


@outer_joins
def test_a_right_join_answers_or_names_a_form_that_does(ranks):
    sql = """SELECT y.name, x.total_ns FROM kernel_stats('d/r0.sqlite') x
             RIGHT JOIN {} y USING (name) ORDER BY 1"""
    try:
        found = tuples(ranks, sql.format("kernel_stats('d/r1.sqlite')"))
    except sqlite3.OperationalError as refusal:
        form = str(refusal).partition("in any join, ")[2]
        found = tuples(ranks, sql.format(form.replace("value", "'d/r1.sqlite'")))
    assert found == [("b", 20), ("c", None)]


@outer_joins
def test_a_full_join_of_two_real_runs():
    after = shared("profiles/v2026-2gpu-nccl-after.sqlite")
    sql = """SELECT count(*), sum(y.total_ns)
             FROM kernel_stats('main') FULL JOIN kernel_stats(?) y USING (name)"""
    assert tuples(real_profile("v2026-2gpu-nccl-before"), sql, str(after)) == [(27, 488_835_406)]


def test_rowids_count_from_one(gpus):
    for _ in range(2):
        assert tuples(gpus, "SELECT rowid, name FROM kernel_stats") == [
            (1, "c"),
            (2, "a"),
            (3, "b"),
        ]


@pytest.mark.parametrize(
    "condition",
    [
        "split_by = 'stream,device' AND (stream = 7 OR device = 0)",
        "split_by = 'stream,device' AND (stream = 7 OR device = 0 OR device = 5)",
        "warmup = 0 AND calls > 2 OR warmup = 0 AND total_ns > 100",
    ],
)
def test_a_row_in_both_arms_comes_once(gpus, condition):
    assert sorted(tuples(gpus, f"SELECT name FROM kernel_stats WHERE {condition}")) == [
        ("a",),
        ("c",),
    ]


IGNORABLE = [
    "{first} IS NOT 0.5 OR {name} = 1",
    "{first} = 0.5 OR {name} = 1 OR {first} IS NOT 0.5",
    "coalesce(1, {name}) AND 1 OR {name} IN (0, 1)",
    "{other} AND ({first} IS NOT 0.5 OR {name} = 1)",
]


@pytest.mark.parametrize("table", [t for t in catalogue.tables() if t.arguments], ids=str)
def test_an_argument_in_an_or_with_a_column_is_refused(simulated_db, table):
    other = "profile = 'main'" if "profile" in table.arguments else "1"
    for name in set(table.arguments) - {*table.required, "profile"}:
        for form in IGNORABLE:
            condition = form.format(first=f'"{table.columns[0]}"', name=name, other=other)
            # A statement that is only prepared must leave no trace in the next one's plan.
            sql = f"SELECT * FROM {table.call()} WHERE {condition}"
            tuples(simulated_db, f"EXPLAIN {sql}")
            message = error(simulated_db, sql)
            assert f"{name} is an argument" in message or f"add '{name}' to" in message, sql


def test_an_or_between_arguments_excuses_no_other(gpus):
    between = "SELECT * FROM kernel_stats('main') WHERE (device = 0 OR from_time = 5000)"
    assert len(tuples(gpus, f"{between} AND warmup = 0")) == 2
    assert "is an argument" in error(gpus, f"{between} AND (calls > 0 OR warmup = 1)")
    lookalike = (
        "SELECT * FROM kernel_stats('main') WHERE device = 0 AND (calls > 0 OR from_time = 5000)"
    )
    assert "from_time is an argument" in error(gpus, lookalike)
    assert "from_time is an argument" in error(gpus, f"{between} UNION ALL {lookalike}")


@pytest.mark.parametrize("split", ["", "AND split_by = 'file'"])
def test_a_chosen_file_may_be_a_base_name(ranks, split):
    sql = f"SELECT file, sum(total_ns) FROM kernel_stats('d/r*') WHERE file {{}} {split} GROUP BY 1"
    assert tuples(ranks, sql.format("= 'r0.sqlite'")) == [("d/r0.sqlite", 21)]
    assert tuples(ranks, sql.format("IN ('r1.sqlite', 'd/r0.sqlite')")) == [
        ("d/r0.sqlite", 21),
        ("d/r1.sqlite", 4300),
    ]


@pytest.mark.parametrize(
    "table",
    [t for t in catalogue.tables() if "file" in t.columns and "profile" in t.arguments],
    ids=str,
)
def test_a_visible_file_refuses_a_base_name(simulated_db, table):
    sql = table.select("profile = './rank*.sqlite'")
    for condition in ("= 'rank0.sqlite'", "IN ('rank0.sqlite', 'rank1.sqlite')", "= :name"):
        with pytest.raises(sqlite3.OperationalError, match=r"write file = '\./rank0\.sqlite'"):
            simulated_db.execute(f"{sql} AND file {condition}", {"name": "rank0.sqlite"}).fetchall()
    at = table.columns.index("file")
    expected = [row for row in tuples(simulated_db, sql) if row[at] == "./rank0.sqlite"]
    assert tuples(simulated_db, f"{sql} AND file = './rank0.sqlite'") == expected


def test_a_base_name_of_several_files_is_refused(tmp_path):
    for folder in "xy":
        (tmp_path / folder).mkdir()
        Profile(tmp_path / folder / "r.sqlite").kernels("a", [1]).save()
    for table in ("gpu_usage(?) WHERE", "kernel_stats(?) WHERE split_by = 'file' AND"):
        sql = f"SELECT * FROM {table} file = 'r.sqlite'"
        assert "several files are called" in error(connect(), sql, f"{tmp_path}/*/r.sqlite")


@pytest.mark.parametrize("split", ["split_by = 'device'", "split_by = 'stream'", "1"])
def test_a_left_join_on_a_part_that_is_absent(gpus, split):
    sql = f"""SELECT n, sum(calls) FROM {NUMBERS}
              LEFT JOIN kernel_stats ON device = n AND {split} GROUP BY n"""
    if TELLS_ORIGIN or "device" in split:
        assert tuples(gpus, sql) == [(None, None), (0, 3), (1, 4), (5, None)]
        assert runs(gpus, sql) == 1
    else:
        assert "add 'device' to split_by" in error(gpus, sql)


def test_an_absent_part_that_is_written_out_is_still_an_error(gpus):
    sql = "SELECT * FROM kernel_stats WHERE "
    assert "the devices are: 0, 1" in error(gpus, sql + "device = ?", 5)
    assert "add 'device' to split_by" in error(gpus, sql + "device IN (0, 5)")
    assert len(tuples(gpus, sql + "device IN (0, 5) AND split_by = 'device'")) == 1
    assert tuples(gpus, sql + "+device = 5 AND split_by = 'device'") == []
    if TELLS_ORIGIN:
        assert "write +device" in error(gpus, sql + "device = 5 AND split_by = 'device'")


def test_a_join_hides_no_other_mistake(gpus):
    join = f"SELECT * FROM {NUMBERS} LEFT JOIN kernel_stats ON device = n AND "
    assert "from_time" in error(gpus, join + "from_time = '9s'")
    assert "add 'shape' to split_by" in error(gpus, join + "grid = n")


def test_an_argument_that_the_order_of_tables_withholds(gpus):
    sql = "SELECT * FROM kernel_percentiles(s.name) CROSS JOIN kernel_stats s"
    assert "kernel_percentiles: kernel is" in error(gpus, sql)


def test_a_required_argument_in_where_is_read_back(ranks):
    sql = """SELECT after_profile, count(*) FROM kernel_diff('d/r0.sqlite')
             WHERE after_profile IN ('d/r0.sqlite', 'd/r1.sqlite') GROUP BY before_profile, 1"""
    assert tuples(ranks, sql) == [("d/r0.sqlite", 2), ("d/r1.sqlite", 3)]
    sql = """SELECT DISTINCT min_change_pct FROM kernel_diff('d/r0.sqlite', 'd/r1.sqlite')
             WHERE min_change_pct IN (0, 0.5, 0.8)"""
    assert tuples(ranks, sql) == [(0,), (0.5,), (0.8,)]


@pytest.mark.parametrize(
    "condition", ["name IN ('a', 'b', 'c')", "name = 'b' OR calls = 3 OR total_ns = :total"]
)
def test_a_list_or_an_or_keeps_the_biggest_first(gpus, condition):
    found = gpus.execute(f"SELECT name FROM kernel_stats WHERE {condition}", {"total": 3000})
    assert found.fetchall() == [("c",), ("a",), ("b",)]


def test_arguments_that_take_turns_run_once_each(gpus):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 399)"
    assert (
        runs(gpus, f"{numbers} SELECT 1 FROM n CROSS JOIN kernel_stats ON from_time = i % 40") == 40
    )
    streamed = f"{numbers} SELECT 1 FROM n CROSS JOIN kernel_launches ON from_time = i % 2"
    assert runs(gpus, streamed) == 4  # each is streamed, and then stored


NAMES = 1500
JOINS = [
    "kernel_stats x JOIN launch_stats y USING (name)",
    "kernel_launches x JOIN kernel_stats y USING (label)",
    "kernel_stats x LEFT JOIN kernel_launches y ON y.name = x.name",
    "kernel_launches x JOIN kernel_launches y USING (start_ns, device)",
    "kernel_stats x JOIN kernel_share y USING (name) JOIN launch_stats z USING (name)",
    "kernel_stats x JOIN StringIds y ON y.value = x.name",
    "kernel_stats x JOIN StringIds y ON y.value = lower(x.name)",
    "StringIds x LEFT JOIN kernel_stats y ON y.name = upper(x.value) COLLATE NOCASE",
    "StringIds x LEFT JOIN kernel_stats y ON y.total_ns = x.id || ''",
    f"{KERNELS} x JOIN kernel_launches y ON y.start_ns = x.start",
    "kernel_launches x WHERE EXISTS (SELECT 1 FROM kernel_stats WHERE name = x.name)",
]


@pytest.mark.parametrize("join", JOINS)
def test_a_join_is_not_quadratic(profile, join):
    for number in range(1, NAMES + 1):
        profile.kernel(f"k{number}", number * 2000, number * 2001, correlation=number)
    db, steps = profile.connect(), []
    db.set_progress_handler(lambda: steps.append(1), NAMES)
    assert value(db, f"SELECT count(*) FROM {join}") == NAMES
    assert len(steps) < NAMES / 5  # a nested scan takes at least 3 * NAMES


@pytest.mark.parametrize("table", ["kernel_stats", "launch_stats"])
def test_one_glob_has_one_set_of_labels(db, tmp_path, table):
    for kind in ("float", "double"):
        Profile(tmp_path / f"{kind}.sqlite").kernels(f"scale({kind}*)", [10] * 10).save()
    sql = f"""SELECT count(*), count(DISTINCT label)
              FROM kernel_launches(?1) JOIN {table}(?1) USING (label, file)"""
    assert tuples(db, sql, str(tmp_path / "*.sqlite")) == [(20, 2)]
