"""A folder, or a list of files, as a profile."""

import bz2
import gzip
import json
import os
import sys
from pathlib import Path

import pytest
from support import chrome
from support.host import edit, error, tuples, value
from support.profiles import Profile
from support.runs import tiny_loop
from support.writers import WRITERS, save

pytestmark = pytest.mark.threads

FRONT_END = [
    chrome.event("user_annotation", "tokenize", 0, 500),
    chrome.call("cudaDeviceSynchronize", 600, 5),
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    data = content if isinstance(content, bytes) else content.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def record(path, duration=10):
    events = [chrome.call("cudaLaunchKernel", 0, 5), chrome.kernel("k", 10, duration)]
    return put(path, chrome.trace(events))


def read(db, profile):
    return [file for (file,) in tuples(db, "SELECT DISTINCT file FROM profile_info(?)", profile)]


def passed_over(db, profile):
    sql = "SELECT file, message FROM profile_warnings(?) WHERE kind = 'passed_over'"
    return dict(tuples(db, sql, profile))


@pytest.mark.parametrize("writer", WRITERS)
def test_a_folder_gives_the_rows_of_its_pattern(db, writer):
    Path("job").mkdir()
    for rank in range(2):
        path, _ = save(tiny_loop(), writer, Path(f"job/rank{rank}"))
    pattern = Path(path).as_posix().replace("rank1", "rank*")
    for table in ("kernel_stats", "gpu_steps", "nvtx_stats", "profile_summary"):
        # The queries that end a summary name the profile as it was given.
        where = "section <> 'further'" if table == "profile_summary" else "1"
        wanted = tuples(db, f"SELECT * FROM {table}(?) WHERE {where}", pattern)
        for profile in ("job", "job/", json.dumps([f"job/{name}" for name in os.listdir("job")])):
            assert tuples(db, f"SELECT * FROM {table}(?) WHERE {where}", profile) == wanted
    assert value(db, "SELECT total_ns FROM kernel_stats('job')") == 2 * 3 * 11


def test_what_is_no_gpu_recording_is_passed_over_and_listed(db):
    ranks = [record(f"job/rank{rank}.pt.trace.json.gz", 10 + rank).as_posix() for rank in (2, 10)]
    others = {
        "front.pt.trace.json.gz": (chrome.trace(FRONT_END), "no GPU work"),
        "cut.json.gz": (value(db, "SELECT kstats_trace(?)", ranks[0]), "own output"),
        "job.html": (value(db, "SELECT kstats_report(?)", ranks[0]), "a web page"),
        "config.json": ('{"model": "m"}', "no trace"),
        "tokens.json": (json.dumps(dict.fromkeys(map(str, range(20000)), 1)), "no trace"),
        "ray.json": ('[{"ph": "X", "name": "task", "ts": 1, "dur": 2}]', "does not read"),
        "rank2.pt.trace.json.tmp": ('{"traceEvents": [{"ph"', "still being written"),
        "merged-1.trace.json.gz": (gzip.decompress(Path(ranks[0]).read_bytes()), "a copy"),
        "profiler_out_0.txt": ("Name  Self CPU %", "no recording"),
        "memory.pickle": (b"\x80\x04}.", "pickle"),
        "stderr.log": ("", "empty"),
        "typo.sqlite": ("", "empty"),
    }
    for name, (content, _) in others.items():
        put(f"job/{name}", content)
    edit("job/mlflow.db", "CREATE TABLE runs (x)")
    record("job/capture_traces/capture.json")
    record("job/.hidden.json")
    reasons = {name: reason for name, (_, reason) in others.items()}
    reasons |= {"mlflow.db": "another kind of database", "capture_traces": "a folder"}

    assert read(db, "job") == ranks
    assert value(db, "SELECT total_ns FROM kernel_stats('job')") == 12 + 20
    assert "tokenize" not in error(db, "SELECT * FROM nvtx_stats('job')")
    listed = passed_over(db, "job")
    assert sorted(listed) == sorted(f"job/{name}" for name in reasons)
    assert all(reason in listed[f"job/{name}"] for name, reason in reasons.items())
    screen = value(db, "SELECT answer FROM kstats_answer('job')")
    assert "config.json is JSON" in screen
    assert "8 more in profile_warnings" in screen


def test_a_rank_that_lost_its_gpu_rows_is_still_a_rank(db):
    record("job/0.json")
    put("job/1.json", chrome.trace([chrome.call("cudaLaunchKernel", 0, 5)]))
    assert read(db, "job") == ["job/0.json", "job/1.json"]


def test_recordings_without_gpu_work_are_read_where_there_are_no_others(db):
    for name in "ab":
        put(f"job/{name}.json", chrome.trace(FRONT_END))
    assert value(db, "SELECT sum(calls) FROM api_stats('job')") == 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("1.json", chrome.trace([chrome.kernel("k", 1, 1)])[:-40], "cut short"),
        ("1.json.gz", "", "empty"),
        ("1.json.bz2", bz2.compress(b"{}"), "bunzip2"),
        ("1.sqlite", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("1.sqlite", "some words " * 100, "not a SQLite database"),
        ("1.nsys-rep", "NVIDIA Tegra Profiler Report", "must be exported first"),
    ],
    ids=lambda given: str(given)[:12],
)
def test_a_rank_that_cannot_be_read_is_an_error(db, name, content, cause):
    record("job/0.json")
    put(f"job/{name}", content)
    for table, profile in [
        ("kernel_stats", "job"),
        *(("kstats_answer", p) for p in ("job", "job/*")),
    ]:
        message = error(db, f"SELECT * FROM {table}(?)", profile)
        assert f"job/{name}" in message
        assert cause in message


def test_jax_s_folder_means_the_latest_session_of_each_host(db):
    sessions = "log/plugins/profile/2026_01_0"
    for session in ("1_09_00_00/a", "2_09_00_00/a", "2_09_00_01/b"):
        record(f"{sessions}{session}.trace.json.gz")
        put(f"{sessions}{session}.xplane.pb", b"\x0a\x01")
    record(f"{sessions}2_09_00_00/perfetto_trace.json.gz")
    put("log/events.out.tfevents.1", b"\x00")
    latest = [f"{sessions}2_09_00_00/a.trace.json.gz", f"{sessions}2_09_00_01/b.trace.json.gz"]
    assert read(db, "log") == read(db, "log/plugins/profile") == latest
    assert "earlier session" in passed_over(db, "log")[f"{sessions}1_09_00_00/a.trace.json.gz"]
    assert json.loads(value(db, "SELECT kstats_files('log')")) == latest


def test_one_recording_in_two_forms_counts_once(db):
    record("job/t.json")
    record("job/t.json.gz")
    Path("out/host").mkdir(parents=True)
    save(tiny_loop(), "rocprof_csv", Path("out/host/7"))
    save(tiny_loop(), "rocpd", Path("out/host/7"))
    assert read(db, "job") == ["job/t.json"]
    assert read(db, "out") == ["out/host/7_results.db"]


def test_a_list_takes_files_folders_and_patterns_and_each_file_once(db):
    odd = "b 1.json" if os.name == "nt" else 'b "1".json'
    files = [record(name).as_posix() for name in ("a/0.json", odd, "c2.json", "c10.json")]
    assert read(db, json.dumps(["c*.json", "a", files[1], "c2.json"])) == files
    assert "no such file: d.json" in error(db, "SELECT * FROM kernel_stats(?)", '["a", "d.json"]')
    assert "JSON array" in error(db, "SELECT * FROM kernel_stats(?)", '["a"] ["a"]')
    assert "no recording" in error(db, "SELECT * FROM kernel_stats('[]')")


def test_a_pattern_passes_over_kstats_s_own_trace_unless_it_is_all_there_is(db):
    ranks = [str(record(f"rank{rank}.json.gz")) for rank in range(2)]
    own = str(put("rank0.perfetto.json.gz", value(db, "SELECT kstats_trace(?)", ranks[0])))
    assert read(db, "rank*.json.gz") == ranks
    assert list(passed_over(db, "rank*.json.gz")) == [own]
    assert read(db, "*.perfetto.json.gz") == read(db, own) == [own]


def test_a_folder_without_recordings_says_what_it_has(db):
    put("log/run/host.xplane.pb", b"\x0a")
    put("log/all.zip", b"PK\x03\x04")
    message = error(db, "SELECT * FROM kernel_stats('log')")
    assert "all.zip is a zip archive" in message
    assert "host.xplane.pb is XLA's binary form" in message


def test_a_folder_is_read_afresh_when_a_rank_arrives(db):
    record("job/0.json")
    assert value(db, "SELECT calls FROM kernel_stats('job')") == 1
    Profile(Path("job/1.sqlite")).kernels("k", [1]).save()
    assert value(db, "SELECT calls FROM kernel_stats('job')") == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_links_that_loop_or_lead_nowhere(db):
    record("job/run/0.json")
    Path("job/again").symlink_to(".")
    Path("job/run/latest").symlink_to("gone")
    assert value(db, "SELECT calls FROM kernel_stats('job')") == 1
    Path("job/run/1.json").symlink_to("gone")
    assert "link to a missing file" in error(db, "SELECT * FROM kernel_stats('job/run')")


def test_with_paths_off_no_folder_is_listed(db):
    record("job/0.json")
    value(db, "SELECT kstats_config('paths', 'off')")
    for sql in ("SELECT kstats_files('job')", "SELECT * FROM kernel_stats('job')"):
        assert "paths are off" in error(db, sql)
