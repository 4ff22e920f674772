import csv
import io
import json
import os
import pty
import signal
import sqlite3
import subprocess
import termios
import unicodedata
from pathlib import Path

import kstats
import pytest
from commands import KSTATS, failure, output, run
from kstats._command import query as command_query
from kstats._command.session import CommandError

pytestmark = pytest.mark.once

FOREVER = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


@pytest.fixture(autouse=True)
def path(profile):
    return profile.kernels("gemm", [10, 20, 30]).save()


def query(sql, style="table", **options):
    return output("profile.sqlite", "--format", style, sql, **options)


def cells_wide(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


def test_path_version_and_help():
    assert output("--path") == kstats.loadable_path() + "\n"
    [[version]] = kstats.connect().execute("SELECT kstats_version()")
    assert output("--version") == f"kstats {version}\n"
    assert "kstats diff BEFORE AFTER" in output()
    assert "--fail-if-slower PCT" in output("diff", "--help")


def test_a_table_has_readable_units():
    sql = """SELECT 'a' AS label, 55210 AS p50_ns, 12.345 AS share_pct, 1234567891 AS start_ns,
                    1.0 / 3 AS x, 1500 AS delta_ns
             UNION ALL SELECT 'bb', 1310000000, 100, 5, NULL, -20"""
    assert query(sql).splitlines() == [
        "label      p50   share    start_ns         x     delta",
        "─────  ───────  ──────  ──────────  ────────  ────────",
        "a      55.2 us   12.3%  1234567891  0.333333  +1.50 us",
        "bb      1.31 s  100.0%           5              -20 ns",
    ]


def test_json_and_csv_are_exact():
    sql = "SELECT 9007199254740993 AS a_ns, 0.1 + 0.2 AS b, NULL AS c, x'00ff' AS d, 'é\"\n,' AS e"
    expected = {"a_ns": 9007199254740993, "b": 0.1 + 0.2, "c": None, "d": "00ff", "e": 'é"\n,'}
    assert json.loads(query(sql, "json", PYTHONIOENCODING="ascii")) == [expected]
    assert list(csv.DictReader(io.StringIO(query(sql, "csv")))) == [
        {name: "" if cell is None else str(cell) for name, cell in expected.items()}
    ]


def test_repeated_values_keep_their_types():
    values = "1, 1.0, '1', x'31', 0.0, -0.0, 1e-7, NULL, '', ' a', '%s\"'"
    sql = f'SELECT column1 AS "%" FROM (VALUES ({"), (".join(values.split(", ") * 2)}))'
    spelled = ["1", "1.0", "1", "31", "0.0", "-0.0", "1e-07", '""', '""', " a", '"%s"""']
    assert query(sql, "csv").splitlines() == ["%", *spelled * 2]
    parsed = [1, 1.0, "1", "31", 0.0, -0.0, 1e-7, None, "", " a", '%s"']
    assert [repr(row["%"]) for row in json.loads(query(sql, "json"))] == [*map(repr, parsed * 2)]


@pytest.mark.parametrize("style", ["table", "csv"])
def test_more_names_than_are_remembered(style):
    sql = f"{FOREVER} SELECT 'é' || (i % 5000) AS name FROM n LIMIT 30000"
    lines = query(sql, style).splitlines()
    assert lines[-30000:] == [f"é{i % 5000}" for i in range(1, 30001)]


def test_any_statement_with_rows_is_drawn_and_runs_once():
    script = """CREATE TEMP TABLE t(total_ns); INSERT INTO t VALUES (1500);
                SELECT TOTAL_NS, t.total_ns FROM t; SELECT total_ns, :file FROM t;
                PRAGMA query_only"""
    assert [line.split() for line in query(script).splitlines() if "─" not in line] == [
        *(["total", "total"], ["1.50", "us", "1.50", "us"], []),
        *(["total", ":file"], ["1.50", "us", "profile.sqlite"], []),
        *(["query_only"], ["0"]),
    ]


def test_json_stays_valid_and_loses_no_column():
    text = query("SELECT 1 AS a, 2 AS a, -1e999 AS b; SELECT 1 WHERE 0", "json")
    first, second = (json.loads(line, parse_constant=pytest.fail) for line in text.splitlines())
    assert (first, second) == ([{"a": 1, "a:2": 2, "b": float("-inf")}], [])


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers():
    sql = """SELECT '=1+1' AS "=h", '+a', '-b', '@c', char(9) || '=d', -5, 'x=y'"""
    header, row = csv.reader(io.StringIO(query(sql, "csv")))
    assert header[0] == "'=h"
    assert row == ["'=1+1", "'+a", "'-b", "'@c", "'\t=d", "-5", "x=y"]


def test_markdown_keeps_names_as_text():
    assert query("SELECT 'a_b<T*>|_c_' AS name, 1500 AS total_ns", "markdown").splitlines() == [
        "| name | total |",
        "| --- | ---: |",
        r"| a_b\<T\*\>\|\_c\_ | 1.50 us |",
    ]


def test_a_name_cannot_command_the_terminal():
    sql = "SELECT 'a' || char(27) || '[2J' || char(10) || CAST(x'ff' AS TEXT) AS name"
    assert query(sql).splitlines()[2] == "a\\x1b[2J \\xff"


@pytest.mark.parametrize("width", [20, 40, 80])
def test_tables_fit_and_numbers_stay_whole(width):
    sql = f"""SELECT '{"計測" * 40}' AS label, 123456789 AS calls, '{"word 語 " * 30}' AS message,
                     1 AS b, 2 AS c"""
    text = query(sql, COLUMNS=str(width))
    assert max(map(cells_wide, text.splitlines())) <= width
    assert {"123456789", "1", "2"} <= set(text.split())
    assert text.count("word") == 30


def test_a_wide_table_continues_below():
    sql = """SELECT 'k' AS label, 1000 AS busy_ns, 5 AS busy_pct, 123456789 AS calls,
                    NULL AS split, 'void k()' AS name"""
    assert [line.split() for line in query(sql, COLUMNS="30").splitlines() if "─" not in line] == [
        ["label", "busy", "busy_pct"],
        ["k", "1.00", "us", "5.0%"],
        [],
        ["label", "calls"],
        ["k", "123456789"],
    ]


def test_names_are_cut_where_they_stay_distinct():
    names = [f"{'a' * 20}{middle}{'z' * 50}" for middle in "XY"]
    lines = query("SELECT '{}' AS name UNION ALL SELECT '{}'".format(*names), COLUMNS="30")
    first, second = lines.splitlines()[2:]
    assert "X" in first
    assert "Y" in second
    assert len(first) == 30


@pytest.mark.parametrize("name", ["width", "sql", "listener"])
def test_a_parameter_without_a_value_is_an_error(name):
    assert name in failure("profile.sqlite", f"SELECT :{name}")


def test_one_huge_cell_costs_no_more_than_itself():
    text = query("SELECT printf('%.*c', 100000, 'x') AS page")
    assert [len(line) for line in text.splitlines()] == [4, 1000, 100_000]


def test_a_table_beyond_the_longest_text_says_what_to_do(monkeypatch):
    db = kstats.connect()
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 50_000)
    monkeypatch.setattr(command_query, "open_session", lambda file: (db, False))
    with pytest.raises(CommandError, match=r"too big; .* --format csv"):
        command_query.run({"profile": []}, f"{FOREVER} SELECT i FROM n LIMIT 20000", "table")


def test_a_terminal_sets_the_width_and_a_pipe_has_none():
    sql = f"SELECT '{'x' * 300}' AS name"
    assert "x" * 300 in query(sql)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 50))
    subprocess.run([*KSTATS, "profile.sqlite", sql], stdout=theirs, env=os.environ, check=True)
    os.close(theirs)
    with open(ours, encoding="utf-8") as screen:
        assert [len(screen.readline().rstrip()) for _ in range(3)] == [4, 50, 50]


def test_an_ascii_terminal_gets_ascii():
    assert query("SELECT '██' AS bar", PYTHONIOENCODING="ascii") == "bar\n---\n##\n"


def test_scripts_from_stdin_and_the_file_parameter():
    script = (
        "\ufeff-- one; two\nCREATE TEMP VIEW v AS SELECT ';' AS a;\nSELECT a, :file AS f FROM v;"
    )
    assert query("-", "csv", stdin=script + "\n-- end\n") == "a,f\n;,profile.sqlite\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.sqlite"], "no such file: missing.sqlite"),
        (["--format", "csv"], "no FILE was given"),
        (["profile.sqlite", "SELEC 1"], 'near "SELEC": syntax error'),
        (["profile.sqlite", "SELECT * FROM kernel_stat"], "mean kernel_stats"),
        (["profile.sqlite", "SELECT * FROM zebra"], "kstats_help lists"),
        (["profile.sqlite", "SELECT share FROM kernel_stats"], "mean share_pct?"),
        (["profile.sqlite", "SELECT waves FROM kernel_stats"], "it is in speed_of_light"),
        (["profile.sqlite", "--where", "kernel = 'a'"], "mean label?"),
        (["profile.sqlite", "DELETE FROM StringIds"], "readonly"),
        (["profile.sqlite", "SELECT ?"], "inding"),
        (["profile.sqlite", " "], "the SQL is empty"),
        (["profile.sqlite", "SELECT '\udcff'"], "must be UTF-8"),
        (["profile.sqlite", "--format", "xml"], "invalid choice: 'xml'"),
        (["profile.sqlite", "--fromat"], "unexpected --fromat"),
        (["profile.sqlite", "profile.sqlit"], "no such file: profile.sqlit"),
    ],
)
def test_errors_are_one_line(words, message):
    assert message in failure(*words)
    assert not Path("missing.sqlite").exists()


def test_ctrl_c_stops_a_query():
    sql = f"SELECT 1; {FOREVER} SELECT count(*) FROM n"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*KSTATS, "profile.sqlite", sql], **pipes) as command:
        try:
            command.stdout.readline()
            command.send_signal(signal.SIGINT)
            assert command.communicate(timeout=60)[1] == b""
        finally:
            command.kill()
    assert command.returncode == -signal.SIGINT


@pytest.mark.parametrize("style", ["csv", "json"])
def test_rows_stream_and_a_closed_pipe_is_quiet(style):
    words = [*KSTATS, "profile.sqlite", f"{FOREVER} SELECT i FROM n", "--format", style]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as command:
        assert command.stdout.readline()
        command.stdout.close()
        assert command.stderr.read() == b""
    assert command.returncode == 141


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*KSTATS, "--path"], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (2, b"kstats: No space left on device\n")


def test_an_error_after_some_rows_still_fails():
    result = run("profile.sqlite", "SELECT 1 AS a; SELECT abs(-9223372036854775807 - 1)")
    assert (result.returncode, result.stdout.split()[-1]) == (2, "1")
    assert result.stderr == "kstats: integer overflow\n"
