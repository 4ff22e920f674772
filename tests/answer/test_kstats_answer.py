"""One answer, however it is drawn: as text, as JSON, as a page and as profile_summary's rows."""

import json
import re

import pytest
from support.host import ROOT, error, rows, tuples, value

DIFF = "before_profile = 'before.sqlite' AND after_profile = 'after.sqlite'"
WHAT_IF = "target = 'host' AND factor = 0.5"
QUESTIONS = {
    "profile": "1",
    "diff": f"{DIFF} AND fail_if_step_slower = 5 AND where_sql = 'calls_after > 9'",
    "what_if": f"{WHAT_IF} AND where_sql = 'steps = 3'",
    "ncu_kernels": "profile = 'ncu.csv'",
    "perf_stat": "profile = 'perf-stat.txt'",
    "sql": "sql = 'SELECT * FROM kernel_stats'",
}


def ask(db, question, column="answer"):
    return value(db, f"SELECT {column} FROM kstats_answer WHERE {question}")


def blocks(db, question):
    return json.loads(ask(db, f"{question} AND format = 'json'"), object_pairs_hook=distinct)


def distinct(pairs):
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


@pytest.mark.host
@pytest.mark.parametrize("name", QUESTIONS)
def test_every_drawing_says_the_same(simulated_db, name):
    question = QUESTIONS[name]
    whole = blocks(simulated_db, question)
    assert (whole["version"], whole["question"]) == (1, name)
    first = next(iter((whole.get("answer") or whole["rows"][0]).values()))
    text, page = ask(simulated_db, question), ask(simulated_db, question, "html")
    assert str(first) in " ".join(text.split())
    assert str(first).replace("<", "&lt;").replace(">", "&gt;") in page
    painted = ask(simulated_db, f"{question} AND colour = 1")
    assert re.sub(r"\x1b\[\d+m", "", painted) == text
    assert ask(simulated_db, f"{question} AND ascii = 1 AND width = 50").isascii()


def test_the_json_has_the_tables_figures(simulated_db):
    found = blocks(simulated_db, "1")
    steps = rows(simulated_db, "SELECT * FROM gpu_steps WHERE steps = 'steady'")
    parts = {part["name"]: part["time_ns"] for part in found["parts"]}
    assert parts["idle"] == pytest.approx(sum(step["idle_ns"] for step in steps) / len(steps))
    kernels = rows(simulated_db, "SELECT * FROM kernel_stats WHERE steps = 'steady'")
    for shown, kernel in zip(found["kernels"], kernels, strict=True):
        for name in ("label", "calls", "total_ns", "p99_ns", "max_ns", "share_pct"):
            assert shown[name] == pytest.approx(kernel[name])
        assert shown["launches"] == pytest.approx(kernel["calls"] / len(steps))
    [predicted] = rows(simulated_db, "SELECT * FROM what_if('host', 0.5)")
    assert blocks(simulated_db, WHAT_IF)["prediction"] == pytest.approx(predicted)


def test_the_json_has_stages_steps_and_warnings_as_numbers(simulated_db):
    found = blocks(simulated_db, "1")
    for key, sql in {
        "stages": "SELECT * FROM run_stages",
        "slow_steps": "SELECT * FROM gpu_steps WHERE state = 'slow' ORDER BY duration_ns DESC",
        "warnings": "SELECT *, files FROM profile_warnings",
    }.items():
        assert found[key]
        for shown, row in zip(found[key], rows(simulated_db, sql), strict=True):
            assert shown == pytest.approx({name: row[name] for name in shown})
    sql = """SELECT count(*) AS counted, avg(duration_ns) AS mean_ns, median(duration_ns) AS p50_ns,
             max(duration_ns) AS max_ns, min(step) AS first FROM gpu_steps WHERE steps = 'steady'"""
    [steps] = rows(simulated_db, sql)
    assert {name: found["steps"][name] for name in steps} == pytest.approx(steps)
    sql = "SELECT fix, step_after_ns FROM profile_findings WHERE step_after_ns NOT NULL"
    assert [(fix["fix"], fix["step_after_ns"]) for fix in found["plan"]] == [
        (fix, pytest.approx(after)) for fix, after in tuples(simulated_db, sql)
    ]
    for question in (DIFF, WHAT_IF):
        assert {each["kind"] for each in blocks(simulated_db, question)["warnings"]} == {
            "no_api_row"
        }


def test_the_manual_lists_keys_that_the_json_has(simulated_db):
    answers = {name: blocks(simulated_db, QUESTIONS[name]) for name in ("profile", "what_if")}
    answers["diff"] = blocks(simulated_db, f"{DIFF} AND fail_if_step_slower = 5")
    manual = (ROOT / "docs" / "command.md").read_text(encoding="utf-8")
    table = manual.split("| `question` | key | holds |\n|---|---|---|\n")[1].split("\n\n")[0]
    for line in table.splitlines():
        question, keys, names = (re.findall(r"`(\w+)`", cell) for cell in line.split("|")[1:4])
        if question:
            answer = answers[question[0]]
        for held in (answer[key] for key in keys):
            rows_held = held if isinstance(held, list) else [held]
            others = {"null", "passed", "failed", "run_stages", "what_if", "profile_warnings"}
            assert all(set(names) - others <= row.keys() for row in rows_held), line


def test_profile_summary_is_the_same_document(simulated_db):
    found = blocks(simulated_db, "1")
    summary = tuples(simulated_db, "SELECT * FROM profile_summary")
    sections = [
        "answer",
        "remarks",
        "parts",
        "plan",
        "breakdowns",
        "kernels",
        "warnings",
        "further",
    ]
    assert list(dict.fromkeys(row[0] for row in summary)) == sections
    for section, entry, key, fact in summary:
        if section == "answer":
            assert found[section][key] == pytest.approx(fact)
        if section in ("parts", "plan", "kernels"):
            assert found[section][entry - 1][key] == pytest.approx(fact)


@pytest.mark.parametrize(
    ("gates", "status", "outcomes"),
    [
        ("fail_if_step_slower = 5", 0, ["passed"]),
        ("fail_if_step_slower = 5 AND fail_if_slower = 5", 1, ["passed", "failed"]),
        ("fail_if_step_slower = 1 AND where_sql = 'steps = 3'", 2, ["cannot judge"]),
    ],
)
def test_gates(simulated_db, gates, status, outcomes):
    question = f"{DIFF} AND {gates}"
    assert ask(simulated_db, question, "exit_status") == status
    assert (ask(simulated_db, question, "gate_error") is not None) == (status == 2)
    assert [gate["outcome"] for gate in blocks(simulated_db, question)["gates"]] == outcomes


@pytest.mark.parametrize("width", [60, 80, 100, 200])
def test_kernels_fill_the_screen_and_no_more(db, profile, monkeypatch, width):
    monkeypatch.chdir(profile.path.parent)  # a long path would take lines of its own
    for number in range(30):
        profile.kernels(f"k{number}", [1000], start=2000 * number + 1)
    lines = ask(db, f"profile = '{profile.save().name}' AND width = {width}").splitlines()
    shown = sum(line.startswith("k") for line in lines)
    assert len(lines) == 40 or (len(lines) < 40 and shown == 15)


def test_json_keeps_names_and_commands_no_terminal(db):
    sql = "SELECT char(27, 34, 92, 155, 8238, 233) || CAST(x'ff' AS TEXT) AS a, 1e999 AS b"
    text = value(db, "SELECT answer FROM kstats_answer WHERE sql = ? AND format = 'json'", sql)
    assert text.replace("\n", "").isprintable()
    assert json.loads(text)["rows"] == [{"a": '\x1b"\\\x9b\u202eé\ufffd', "b": None}]


def test_a_page_keeps_a_small_number(db):
    assert "<td>1.5e-07</td>" in ask(db, "sql = 'SELECT 1.5e-7 AS p_value'", "html")


def test_a_nul_hides_nothing(db):
    assert ask(db, "sql = 'SELECT char(97, 0, 98) AS a'").split()[-1] == r"a\x00b"


def test_columns_of_one_name_keep_their_unit(db):
    text = ask(db, "sql = 'SELECT 1500 AS a_ns, 2500 AS a_ns'")
    assert text.splitlines()[::2] == ["      a        a", "1.50 us  2.50 us"]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("sql = 'DELETE FROM StringIds'", "syntax error"),
        ("sql = 'SELECT 1); DELETE FROM StringIds; SELECT (1'", "semicolon"),
        ("sql = 'SELECT 1' AND profile = 'main'", "profile does not go with sql"),
        (f"{DIFF} AND {WHAT_IF}", "target does not go with before_profile"),
        ("fail_if_slower = 5", "fail_if_slower needs before_profile"),
        ("factor = 2", "factor needs target"),
        (f"{WHAT_IF} AND where_sql = 'saved_ns > 0'", "takes arguments of what_if"),
        (f"{DIFF} AND fail_if_slower = 5 AND where_sql = 'min_change_pct = 9'", "gate's limit"),
        ("profile = 'ncu.csv' AND where_sql = 'device = 0'", "query ncu_kernels(:file)"),
    ],
)
def test_a_question_that_makes_no_sense(simulated_db, question, message):
    assert message in error(simulated_db, f"SELECT * FROM kstats_answer WHERE {question}")


def test_a_share_of_the_peak_is_drawn_as_a_percentage(db):
    sql = "SELECT 19.70661 AS pct_of_peak, 12.34 AS share_pct"
    lines = value(db, "SELECT answer FROM kstats_answer WHERE sql = ?", sql).splitlines()
    assert (lines[0].split(), lines[2].split()) == (["pct_of_peak", "share"], ["19.7%", "12.3%"])
