"""Fails allocations in turn; tests/c/starve.c says what must then hold."""

import os
import sys

import pytest
from support import catalogue, chrome, programs, pytorch_program
from support.host import shared
from support.jobs import Job
from support.scratch import PROFILE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the linker's --wrap")

MOST = int(os.environ.get("KSTATS_MOST_FAILURES", 300))
SAMPLE = min(MOST or 50, 50)  # where a run is slow
# Asked again, these run nothing.
KEEP_ROWS = {"critical_path", "what_if", "profile_findings", "profile_report", "profile_summary"}
ARGUMENTS = [
    "warmup = 1",
    "from_time = '25ms'",
    "in_range = 'forward'",
    "split_by = 'file,stream,nvtx,shape'",
    "name_kind = 'short'",
    "profile = 'rank[01].sqlite'",
]


def starve(*arguments, cwd=None):
    """How many runs were refused for want of memory."""
    rounds = [line.split() for line in programs.run("starve", *arguments, cwd=cwd).splitlines()]
    assert [name for name, *_ in rounds] == ["kstats", "sqlite"]
    return {name: int(refusals) for name, _, _, refusals in rounds}


def test_loading():
    assert all(starve("load").values())


@pytest.mark.parametrize("table", catalogue.tables(), ids=str)
def test_table(brief, table):
    assert all(starve(PROFILE, 1, MOST, table.select(), cwd=brief).values())


@pytest.mark.parametrize("table", [t for t in catalogue.tables() if t.name in KEEP_ROWS], ids=str)
def test_a_table_that_keeps_its_rows(brief, table):
    assert all(starve("--cold", PROFILE, 1, MOST // 5, table.select(), cwd=brief).values())


@pytest.mark.parametrize("profile", ["detailed.sqlite", "rank[01].sqlite"])
def test_reading_the_whole_model(brief, profile):
    sql = f"SELECT answer FROM kstats_answer('{profile}')"
    assert all(starve("--cold", ":memory:", 1, MOST // 3, sql, cwd=brief).values())


@pytest.mark.parametrize("function", catalogue.functions(), ids=str)
def test_function(brief, function):
    assert starve(PROFILE, 1, MOST, function.select(), cwd=brief)["sqlite"]


@pytest.mark.parametrize("argument", ARGUMENTS)
def test_argument(brief, argument):
    sql = f"SELECT * FROM kernel_stats WHERE {argument}"
    assert all(starve(PROFILE, 1, MOST, sql, cwd=brief).values())


@pytest.mark.parametrize(
    "question",
    [
        "where_sql = 'steps = 2 AND calls > 1'",
        "before_profile = 'main' AND after_profile = 'main' AND fail_if_slower = 5",
        "target = 'host' AND factor = 0.5",
        "profile = 'ncu.csv'",
        "sql = 'SELECT * FROM kernel_stats'",
    ],
)
def test_other_answers(brief, question):
    sql = f"SELECT answer, html FROM kstats_answer WHERE {question} AND width = 50"
    assert all(starve(PROFILE, 1, MOST // 2, sql, cwd=brief).values())


@pytest.mark.parametrize("table", ["nvtx_stats", "launch_stats", "gpu_gaps", "api_stats"])
def test_timeline_of_several_files_within_a_range(brief, table):
    sql = f"SELECT * FROM {table}('rank[01].sqlite') WHERE in_range = '*ward' AND from_time = 1"
    assert all(starve(":memory:", 1, SAMPLE, sql, cwd=brief).values())


@pytest.mark.parametrize("table", ["kernel_stats", "nvtx_stats"])
def test_a_real_nvprof_file(table):
    path = shared("profiles/nvprof-jetson-nano-yolo.sqlite")
    assert all(starve("--cold", path, 1, SAMPLE, f"SELECT * FROM {table}").values())


@pytest.mark.threads
@pytest.mark.parametrize("profile", [PROFILE, "rank*.sqlite"])
def test_on_several_threads(simulated, profile):
    sql = f"SELECT * FROM kernel_stats('{profile}')"
    assert all(starve(":memory:", 3, SAMPLE, sql, cwd=simulated).values())


def test_a_join_by_time(brief):
    sql = """SELECT count(*) FROM (VALUES (0), (1e6), (2e6))
             CROSS JOIN kernel_launches ON start_ns BETWEEN column1 AND column1 + 1e7"""
    assert all(starve(PROFILE, 1, MOST, sql, cwd=brief).values())


@pytest.mark.parametrize("profile", ["job", '["job/front.json", "job/notes.txt"]'])
def test_a_folder_of_traces_and_other_files(tmp_path, profile):
    (tmp_path / "job").mkdir()
    host = [
        chrome.event("user_annotation", "step", 0, 0) | {"ph": "B"},
        chrome.event("user_annotation", "step", 90, 0) | {"ph": "E"},
        chrome.event("cpu_op", "aten::mm", 1, 50),
    ]
    work = [chrome.call("hipGraphLaunch", 5, 5), chrome.kernel("_ZN1a1bIi", 20, 9)]
    chrome.save(tmp_path / "job/front.json", host)
    chrome.save(tmp_path / "job/rank.json", host + work)
    (tmp_path / "job/notes.txt").write_text("no recording")
    sql = f"SELECT answer, html FROM kstats_answer('{profile}')"
    assert all(starve("--cold", ":memory:", 1, MOST, sql, cwd=tmp_path).values())


@pytest.mark.parametrize("profile", ["rank*", "labelled.json", "sorted.json"])
def test_ranks_in_groups_and_merged_traces(tmp_path, profile):
    job = Job(2, 1, 2, steps=2, slow={1: 1.3}, more=["broadcast"])
    job.save(tmp_path, "export")
    events = [(rank, event) for rank in range(job.count) for event in job.events(rank)]
    labelled = [event | {"pid": f"[TP{rank}] {event['pid']}"} for rank, event in events]
    chrome.save(tmp_path / "labelled.json", labelled)
    chrome.save(tmp_path / "sorted.json", sorted((e for _, e in events), key=lambda e: e["ts"]))
    sql = f"SELECT * FROM rank_stats('{profile}'), collective_stats('{profile}')"
    assert all(starve("--cold", ":memory:", 1, MOST, sql, cwd=tmp_path).values())


@pytest.mark.parametrize(
    ("table", "profile", "condition"),
    [
        ("kstats_answer(", "training.json", "1"),
        ("time_by('code_path,module_path,op', ", "training.json", "steps = 'all'"),
        ("time_by('code_path,module_path,op', ", "replay.json", "capture = 'capture.json'"),
        ("what_if('code:rotate', 0.5, ", "training.json", "1"),
    ],
)
def test_code_and_captures(tmp_path, table, profile, condition):
    pytorch_program.training().save(tmp_path / "training.json")
    for write in (pytorch_program.capture, pytorch_program.replay):
        write(pytorch_program.Program(), "hip").save(tmp_path / f"{write.__name__}.json")
    sql = f"SELECT * FROM {table}'{profile}') WHERE {condition}"
    assert all(starve("--cold", ":memory:", 1, MOST, sql, cwd=tmp_path).values())
