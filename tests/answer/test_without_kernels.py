"""The first screen of a recording that has no kernels."""

import json
import shlex

import pytest
from support import chrome
from support.further import check_further
from support.host import error, shared, tuples, value

DRIVER = "Installed CUDA driver version (12.2) is not supported by this build of Nsight Systems."


def blocks(db, *profile):
    sql = f"SELECT answer FROM kstats_answer({'?' * len(profile)}) WHERE format = 'json'"
    return json.loads(value(db, sql, *profile))


def test_it_shows_all_that_the_file_holds_within_a_screen(profile):
    for i in range(30):
        name = f"{chr(97 + i % 26) * (1 + i // 26)}"
        profile.range(f"range_{name}", 1000 * i + 1, 1000 * i + 101 + i)
        profile.call(f"cudaMalloc_{name}", 1000 * i + 5, 1000 * i + 10 + i)
        profile.call(f"read_{name}", 1000 * i + 500, 1000 * i + 600 + i, table="OSRT_API")
    db = profile.copy(5, 25).connect()
    found = blocks(db)
    assert "only copied" in found["answer"]["headline"]
    assert (found["stages"], found["steps"], found["plan"]) == ([], None, [])
    assert found["copies"][0]["total_ns"] == 20
    assert (found["ranges"][0]["name"], found["ranges"][0]["cpu_ns"]) == ("range_dd", 129)
    assert found["calls"][0]["total_ns"] == 34
    assert found["os_calls"][0] == {"name": "read_dd", "calls": 1, "total_ns": 129}
    text, status, page = tuples(db, "SELECT answer, exit_status, html FROM kstats_answer")[0]
    assert len(text.splitlines()) <= 40
    assert status == 0
    assert "range_dd" in text
    assert "range_dd" in page
    assert text.partition("To dig further\n")[2].splitlines()[:2] == [
        "  SELECT * FROM memcpy_stats;",
        "  SELECT * FROM nvtx_stats WHERE nvtx_names = 'folded' ORDER BY cpu_ns DESC;",
    ]
    check_further(db, found)
    assert "no GPU work" in error(db, "SELECT * FROM kernel_stats")


@pytest.mark.parametrize(
    ("record", "tables"),
    [
        (
            lambda p: p.range("load 1", 1, 100).range("load 2", 200, 250),
            ["nvtx_stats", "nvtx_ranges"],
        ),
        (lambda p: p.copy(5, 25), ["memcpy_stats", "profile_info"]),
        (lambda p: p.call("cudaMalloc", 5, 25), ["api_stats", "profile_info"]),
        (lambda p: p.call("read", 5, 25, table="OSRT_API"), ["api_stats", "profile_info"]),
    ],
)
def test_one_table_is_followed_by_two_queries_with_its_figures(db, profile, record, tables):
    path = str(record(profile).save())
    assert check_further(db, blocks(db, path)) == tables
    value(db, "SELECT kstats_config('profile', ?)", path)
    assert check_further(db, blocks(db)) == tables


def test_operators_count_once_where_they_nest(db, tmp_path):
    events = [
        chrome.event("cpu_op", "aten::linear", 0, 100),
        chrome.event("cpu_op", "aten::mm", 10, 80),
        chrome.event("cpu_op", "aten::mm", 200, 30),
    ]
    for name in "ab":
        chrome.save(tmp_path / f"{name}.json", events)
    assert [tuple(row.values()) for row in blocks(db, str(tmp_path))["operators"]] == [
        ("aten::linear", 2, 200),
        ("aten::mm", 2, 60),
    ]
    assert check_further(db, blocks(db, str(tmp_path))) == ["profile_info", "profile_warnings"]


def test_the_commands_name_many_files_by_a_pattern(db, tmp_path):
    paths = [tmp_path / f"rank{rank}.json" for rank in range(30)]
    for path in paths:
        chrome.save(path, [chrome.event("user_annotation", "load", 0, 100)])
    for query in blocks(db, json.dumps([*map(str, paths)]))["further"]:
        assert shlex.split(query["command"])[:-1] == ["kstats", str(tmp_path / "rank*.json")]


@pytest.mark.parametrize(
    ("said", "fix"),
    [(DRIVER, "a newer nsys"), ("A client is already subscribed to CUPTI.", "other profiler")],
)
def test_the_profiler_s_own_cause_takes_the_place_of_a_guess(profile, said, fix):
    profile.add("DIAGNOSTIC_EVENT", text="No CUDA events collected. Does the process use CUDA?")
    db = profile.add("DIAGNOSTIC_EVENT", text=said).range("main", 1, 9).connect()
    for message in (
        error(db, "SELECT * FROM kernel_stats"),
        error(db, "SELECT * FROM gpu_usage"),
        value(db, "SELECT message FROM profile_warnings"),
        " ".join(value(db, "SELECT answer FROM kstats_answer").split()),
    ):
        assert said in message
        assert fix in message
        assert "--trace=cuda" not in message


def test_that_cause_is_no_warning_where_kernels_were_recorded(profile):
    profile.call("cudaLaunchKernel", 1, 2, correlation=1).kernel("k", 3, 9, correlation=1)
    db = profile.add("DIAGNOSTIC_EVENT", text=DRIVER).connect()
    assert tuples(db, "SELECT * FROM profile_warnings") == []


def test_real_recordings(db):
    ranges = blocks(db, str(shared("runs/ranges-only.sqlite")))["ranges"]
    assert (ranges[0]["name"], ranges[0]["instances"]) == ("3D_backbone", 188)
    found = blocks(db, str(shared("runs/driver-too-new.sqlite")))
    assert "(12.2) is not supported" in found["answer"]["headline"]
    assert found["host_code"][0]["samples"] == 649


def test_a_long_name_is_cut_in_a_pipe_too(profile):
    db = profile.range("long_" * 60, 1, 100).connect()
    assert max(map(len, value(db, "SELECT answer FROM kstats_answer").splitlines())) == 100
    assert blocks(db)["ranges"][0]["name"] == "long_" * 60
