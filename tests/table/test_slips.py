"""What a new user is likely to write works, or fails with the right name."""

import sqlite3

import pytest
from support.catalogue import tables
from support.host import connect, rows, tuples, value


def having(kind, name):
    sql = "SELECT subject FROM kstats_help WHERE kind = ? AND name = ?"
    names = {subject for (subject,) in tuples(connect(), sql, kind, name)}
    return [table for table in tables() if table.name in names]


def outcome(db, sql, *values):
    try:
        return tuples(db, sql, *values)
    except sqlite3.OperationalError as error:
        return str(error)


@pytest.mark.parametrize(
    ("word", "argument", "given"),
    [
        ("step", "steps", "5"),
        ("category", "in_category", "'gemm'"),
        ("phase", "in_range", "'forward'"),
        ("range", "in_range", "'mlp'"),
    ],
)
def test_a_shorthand_gives_what_its_argument_does(simulated_db, word, argument, given):
    sql = "SELECT subject FROM kstats_help WHERE name = ? AND meaning = ?"
    names = {name for (name,) in tuples(simulated_db, sql, word, f"Short for {argument}.")}
    answered = 0
    for table in tables():
        if table.name in names and "html" not in table.columns and table.name != "profile_trace":
            short = outcome(simulated_db, table.select(f"{word} = {given}"))
            full = outcome(simulated_db, table.select(f"{argument} = {given}"))
            # An error may end with more advice.
            assert short.startswith(full) if isinstance(short, str) else short == full, table
            answered += isinstance(short, list) and len(short) > 0
    assert answered >= 4


@pytest.mark.parametrize(
    ("word", "argument"),
    [("step", "steps"), ("category", "in_category"), ("module", "in_module"), ("code", "in_code")],
)
def test_every_table_with_the_argument_knows_the_word(db, word, argument):
    """Even the widest, since SQLite tells of only 63 columns."""
    for table in having("argument", argument):
        assert (word,) in tuples(db, "SELECT name FROM pragma_table_xinfo(?)", table.name), table


def test_an_event_has_its_step_and_category(simulated_db):
    slip = """SELECT step, category, count(*) FROM kernel_launches
              WHERE step BETWEEN 3 AND 4 GROUP BY step, category"""
    plain = """SELECT step_number, kernel_category(name), count(*) FROM kernel_launches
               WHERE steps = '3-4' GROUP BY 1, 2"""
    assert tuples(simulated_db, slip) == tuples(simulated_db, plain) != []


def test_an_outer_step_is_not_taken_for_the_tables_own(simulated_db):
    sql = """SELECT launches, (SELECT count(*) FROM kernel_launches WHERE step_number = {})
             FROM gpu_steps s WHERE step = 5"""
    assert tuples(simulated_db, sql.format("s.step")) == [(201, 201)]
    assert "as in s.step" in outcome(simulated_db, sql.format("step"))
    alias = "SELECT step_number AS step, count(*) FROM kernel_launches GROUP BY step"
    assert (5, 201) in tuples(simulated_db, alias)


def test_a_kernels_category_is_a_column(simulated_db):
    for table in having("hidden column", "category"):
        if table.name in ("time_by", "kernel_metrics"):
            continue
        softmax = tuples(simulated_db, table.select("category = 'softmax'"))
        assert softmax == tuples(simulated_db, table.select("name LIKE '%softmax%'")) != [], table


@pytest.mark.parametrize(
    "more", ["", "AND split_by = 'step'", "AND steps = 'steady'", "AND step IN (5, 5.0)"]
)
def test_a_step_reads_back(simulated_db, more):
    expected = tuples(simulated_db, "SELECT 5, label, total_ns FROM kernel_stats WHERE steps = 5")
    sql = f"SELECT step, label, total_ns FROM kernel_stats WHERE step = 5 {more}"
    assert tuples(simulated_db, sql) == expected


@pytest.mark.parametrize(
    ("table", "time", "whole"),
    [("kernel_stats", "total_ns", None), ("time_by('activity')", "per_step_ns", "duration_ns")],
)
def test_a_join_on_step(simulated_db, table, time, whole):
    whole = whole or "(SELECT sum(duration_ns) FROM kernel_launches WHERE step_number = s.step)"
    sql = f"""SELECT sum(t.{time}), {whole} FROM gpu_steps s CROSS JOIN {table} t
              WHERE t.step = s.step AND s.state = 'slow' GROUP BY s.step"""
    found = tuples(simulated_db, sql)
    assert len(found) == 5
    assert all(joined == alone for joined, alone in found)


@pytest.mark.parametrize(
    ("dimension", "given"),
    [("category", "gemm"), ("activity", "idle"), ("cause", "launch"), ("phase", "forward")],
)
def test_a_dimension_need_not_be_listed(simulated_db, dimension, given):
    sql = "SELECT range, share_pct, per_step_ns, total_ns, launches FROM time_by(?) WHERE {} = ?"
    sql = sql.format(dimension)
    listed = rows(simulated_db, sql, f"range, {dimension}", given)
    assert rows(simulated_db, sql, "range", given) == listed != []


def test_the_first_screen_takes_them(simulated_db):
    sql = "SELECT answer FROM kstats_answer WHERE where_sql = ?"
    assert value(simulated_db, sql, "step = 10") == value(simulated_db, sql, "steps = 10")
    assert "2 kernels where" in value(simulated_db, sql, "category = 'gemm'")


@pytest.mark.parametrize(
    ("source", "condition", "advice"),
    [
        ("kernel_stats", "category = ?", "never 'x'; it is one of: gemm, conv"),
        ("category_stats", "category = ?", "it is one of: gemm"),
        ("gpu_steps", "state = ?", "it is one of: steady, slow"),
        ("gpu_gaps", "cause = ?", "it is one of: sync"),
        ("time_by('kernel')", "phase = ?", "the rows have 'forward', 'backward'"),
        ("kernel_stats", "phase = ?", "the ranges are: .*forward"),
        ("kernel_stats", "step = ?", "must be a number. steps takes a span"),
        ("kernel_stats", "step > ?", "add 'step' to split_by.* steps = '3-6'"),
        ("gpu_steps", "step = ?", "never 'x'.* write steps = 'x'"),
        ("time_by('step')", "step = ?", "write steps = 'x'"),
        ("kernel_launches", "step_number = ?", "write steps = 'x'"),
        ("kernel_stats", "phase LIKE ?", "short for in_range"),
        ("kernel_stats", "phase = ? AND in_range = 'mlp'", "has a value already"),
        ("time_by('kernel')", "phase LIKE ?", "add 'phase' to dimensions"),
    ],
)
def test_a_wrong_value_names_the_right_ones(simulated_db, source, condition, advice):
    with pytest.raises(sqlite3.OperationalError, match=advice):
        tuples(simulated_db, f"SELECT * FROM {source} WHERE {condition}", "x")


def test_a_step_in_quotes_is_a_number_but_no_span(simulated_db):
    sql = "SELECT step FROM gpu_steps WHERE step = ?"
    assert outcome(simulated_db, sql, "3") == outcome(simulated_db, sql, "3.0") == [(3,)]
    assert "write steps = '3-6'" in outcome(simulated_db, sql, "3-6")


def test_a_span_of_steps_works_or_names_the_argument(simulated_db):
    refused = set()
    for table in having("argument", "steps"):
        found = outcome(simulated_db, table.select("step BETWEEN 3 AND 6"))
        if isinstance(found, str) and "no rows: " not in found:
            assert "write steps = '3-6'" in found, table
            refused.add(table.name)
    assert refused >= {"time_by", "profile_findings", "kernel_stats"}
    sql = "SELECT answer FROM kstats_answer WHERE where_sql = 'step BETWEEN 3 AND 6'"
    assert "write steps = '3-6'" in outcome(simulated_db, sql)


@pytest.mark.parametrize("dimensions", ["kernel", "phase"])
def test_a_piece_of_a_kernels_name_is_sent_to_like(simulated_db, dimensions):
    sql = "SELECT count(*) FROM time_by(?) WHERE kernel = ?"
    assert "write kernel LIKE '%GEMM%'" in outcome(simulated_db, sql, dimensions, "GEMM")


def test_a_kernel_that_is_only_absent_gives_no_rows(simulated_db):
    sql = "SELECT count(*) FROM time_by('kernel') WHERE "
    assert value(simulated_db, sql + "kernel = 'no_such'") == 0
    assert value(simulated_db, sql + "+kernel = 'gemm'") == 0
    assert value(simulated_db, sql + "kernel LIKE '%GEMM%'") == 2


def test_a_value_of_another_column_is_sent_there(simulated_db):
    sql = "SELECT count(*) FROM gpu_steps WHERE "
    assert "write state = 'steady'" in outcome(simulated_db, sql + "kind = ?", "steady")
    assert value(simulated_db, sql + "+kind = ?", "steady") == 0
    assert value(simulated_db, sql + "kind = ?", "prefill") == 0
    label = value(simulated_db, "SELECT label FROM kernel_stats WHERE label <> name LIMIT 1")
    sql = "SELECT calls FROM kernel_stats WHERE name = ?"
    assert f"write label = '{label}'" in outcome(simulated_db, sql, label)
    assert outcome(simulated_db, sql, "no_such") == []


def test_a_column_that_only_reports_the_steps_does_not_choose_them(simulated_db):
    sql = "SELECT * FROM what_if(?, ?) WHERE step_kind = ?"
    assert "write steps = 'prefill'" in outcome(simulated_db, sql, "host", 0.5, "prefill")
    sql = "SELECT * FROM run_stages WHERE steps = ?"
    assert "steps is a number here" in outcome(simulated_db, sql, "steady")


def test_a_value_that_is_only_absent_gives_no_rows(simulated_db):
    assert tuples(simulated_db, "SELECT * FROM kernel_stats WHERE category = 'fft'") == []
    sql = "SELECT count(*) FROM kernel_stats WHERE category = 'GEMM' COLLATE NOCASE"
    assert value(simulated_db, sql) == 2


def test_help_opens_with_ten_tables(db):
    topics = [t for (t,) in tuples(db, "SELECT topic FROM kstats_help WHERE kind = 'table'")]
    assert topics[:10] == ["Start here"] * 10
    assert topics.count("Start here") == 10


def test_help_takes_a_name(db):
    assert tuples(db, "SELECT * FROM kstats_help('Time_By')") == tuples(
        db, "SELECT * FROM kstats_help WHERE subject = 'time_by'"
    )
    assert tuples(db, "SELECT kind FROM kstats_help('format_ns')") == [("function",)]
    assert "is called 'time'" in outcome(db, "SELECT * FROM kstats_help('time')")


def test_a_fix_that_does_not_exist_is_named(simulated_db):
    sql = "SELECT fix FROM profile_findings WHERE fix = ?"
    assert outcome(simulated_db, sql, "fuse") == [("fuse",)]
    assert outcome(simulated_db, sql, "balance_ranks") == []
    assert "one of: half_precision," in outcome(simulated_db, sql, "bf16")
    assert "the fix, 'graphs'" in outcome(simulated_db, "SELECT * FROM what_if('graph')")
