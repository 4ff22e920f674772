"""A parsed trace is kept for the connection, and never outlives its file."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from support import catalogue, chrome
from support.chrome import call, kernel
from support.host import bytes_read, connect, counts_reads, error, settle, tuples, value

TOTAL = "SELECT sum(total_ns) FROM kernel_stats(?)"


def write(path, duration=5, launches=4000):
    """Over a megabyte, so that it is kept even when it has just been written."""
    pairs = (
        (call("cudaLaunchKernel", n, 1, n), kernel("k", n, duration, n)) for n in range(launches)
    )
    return chrome.save(path, [event for pair in pairs for event in pair])


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "trace.json")


def scan(db, path):
    return value(db, "SELECT value FROM profile_info(?) WHERE key = 'scan'", path)


def passes(db, path, sql):
    before = bytes_read()
    with suppress(sqlite3.OperationalError):  # where the file has nothing for it
        tuples(db, sql.replace("?", f"'{path}'"))
    return round((bytes_read() - before) / os.path.getsize(path))


@counts_reads
def test_the_file_is_parsed_once(db, path):
    def count(*tables):
        return [passes(db, path, f"SELECT * FROM {table}(?)") for table in tables]

    tables = ["kernel_stats", "kernel_share", "gpu_usage", "launch_stats", "profile_findings"]
    assert count(*tables, "kernel_stats") == [1, 0, 0, 0, 0, 0]
    tuples(db, "SELECT kstats_config('cache_mib', 0)")
    assert count(*tables[:4], "gpu_idle") == [1] * 5


def write_every_kind(path, steps=40, launches=50):
    def events(n):
        at, memory = 100 * n + 10, {"Device Type": 1, "Device Id": 0, "Bytes": 8, "Addr": 8 * n}
        if n % launches == 0:
            yield chrome.event("user_annotation", f"ProfilerStep#{n}", at, 100 * launches)
        yield chrome.event("cpu_op", "aten::mm", at + 1, 40, **{"Sequence number": n})
        yield chrome.event("cpu_instant_event", "[memory]", at + 2, 0, **memory)
        yield call("cudaLaunchKernel", at + 3, 5, 3 * n + 1)
        yield kernel(f"k{n % launches}", at + 9, 20, 3 * n + 1)
        yield call("cudaMemcpyAsync", at + 10, 5, 3 * n + 2)
        yield chrome.on_gpu("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", at + 30, 9, 3 * n + 2)
        yield call("cudaStreamSynchronize", at + 20, 20, 3 * n + 3)
        yield chrome.on_gpu("cuda_sync", "Stream Sync", at + 20, 20, 3 * n + 3)

    return chrome.save(path, [event for n in range(steps * launches) for event in events(n)])


@counts_reads
@pytest.mark.parametrize("first", ["memcpy_stats", "api_stats", "op_stats", "profile_summary"])
def test_no_table_or_choice_of_steps_parses_it_again(db, tmp_path, first):
    path = write_every_kind(tmp_path / "trace.json")
    assert passes(db, path, f"SELECT * FROM {first}(?)") == 1
    tables = [table for table in catalogue.tables() if "profile" in table.arguments]
    queries = [table.select("profile = ?") for table in tables]
    for choice in ("step_by = 'kernels'", "stage = 1"):
        queries += [f"SELECT * FROM gpu_steps(?) WHERE {choice}"]
    assert [sql for sql in queries if passes(db, path, sql)] == []


@counts_reads
def test_a_folder_is_parsed_once(db, tmp_path):
    path, _ = (write_every_kind(tmp_path / name) for name in ("a.json", "b.json"))
    queries = [f"SELECT * FROM op_stats('{tmp_path}')"] * 2
    queries += [f"SELECT * FROM kernel_stats('{tmp_path}') WHERE file = 'a.json'"]
    assert [passes(db, path, sql) for sql in queries] == [2, 0, 0]


@counts_reads
@pytest.mark.parametrize("choice", ["nvtx_names = 'raw'", "nvtx_scope = 'process'"])
def test_another_reading_of_the_ranges_parses_it_once_more(db, tmp_path, choice):
    path = write_every_kind(tmp_path / "trace.json")
    tables = ["nvtx_stats", "op_stats", "critical_path"]
    queries = [f"SELECT * FROM {t}(?) WHERE {where}" for t in tables for where in (1, choice)]
    assert [passes(db, path, sql) for sql in queries] == [1, 1, 0, 0, 0, 0]
    with closing(connect()) as other:
        assert [tuples(db, sql, path) for sql in queries[::-1]] == [
            tuples(other, sql, path) for sql in queries[::-1]
        ]


@counts_reads
def test_a_record_is_held_once(db, tmp_path):
    """Each takes 24 bytes, and a call 4 more: 1.6 MB once, and 3 MB twice."""
    path = write(tmp_path / "trace.json", launches=30_000)
    tuples(db, "SELECT kstats_config('cache_mib', 2)")
    assert [passes(db, path, "SELECT * FROM launch_stats(?)") for _ in range(2)] == [1, 0]


def test_each_connection_has_its_own(db, path):
    assert [scan(db, path), scan(db, path)] == ["text", "cache"]
    with closing(connect()) as other:
        assert scan(other, path) == "text"


@pytest.mark.parametrize("launches", [3, 4000])
def test_a_file_that_changes_at_once_and_keeps_its_size_and_time(db, tmp_path, launches):
    path = tmp_path / "trace.json"
    texts = {n: Path(write(path, n, launches)).read_bytes() for n in (1, 2)}
    for duration in (1, 2, 1, 2):
        path.write_bytes(texts[duration])
        if sys.platform != "win32":  # which has no time of the last change
            os.utime(path, (1, 1))
        assert value(db, TOTAL, str(path)) == duration * launches
    path.unlink()
    assert "no such file" in error(db, TOTAL, str(path))


def test_one_file_by_two_names(db, path, monkeypatch):
    monkeypatch.chdir(Path(path).parent)
    assert [scan(db, path), scan(db, "./trace.json")] == ["text", "cache"]


def test_one_name_in_two_folders(db, tmp_path, monkeypatch):
    for duration in (1, 2):
        (tmp_path / str(duration)).mkdir()
        write(tmp_path / str(duration) / "trace.json", duration)
    for duration in (1, 2, 1):
        monkeypatch.chdir(tmp_path / str(duration))
        assert value(db, TOTAL, "trace.json") == duration * 4000


def test_a_file_that_appears_beside_a_kernel_trace(db, tmp_path):
    kernels = tmp_path / "kernel_trace.csv"
    kernels.write_text("Kernel_Name,Start_Timestamp,End_Timestamp\nk,10,20\n")
    settle(kernels)
    assert [scan(db, str(kernels)), scan(db, str(kernels))] == ["text", "cache"]
    text = "Domain,Function,Start_Timestamp,End_Timestamp\nHIP_RUNTIME_API,hipMalloc,1,2\n"
    (tmp_path / "hip_api_trace.csv").write_text(text)
    assert value(db, "SELECT name FROM api_stats(?)", str(kernels)) == "hipMalloc"


@pytest.mark.threads
def test_the_limit_drops_what_was_used_longest_ago(db, tmp_path):
    """Each takes some 70 bytes for each of 24,000 records, so two fit in 4 MiB."""
    first, second, third = (write(tmp_path / name, launches=12_000) for name in "abc")
    assert value(db, "SELECT kstats_config('cache_mib')") == 1024
    assert value(db, "SELECT kstats_config('cache_mib', 4)") == 4
    order = [first, second, first, third, first, second]
    assert [scan(db, path) for path in order] == ["text", "text", "cache", "text", "cache", "text"]
    assert value(db, TOTAL, str(tmp_path / "?")) == 3 * 12_000 * 5
    tuples(db, "SELECT kstats_config('cache_mib', 0)")
    assert [scan(db, second), scan(db, second)] == ["text", "text"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "c"]


@pytest.mark.parametrize("wrong", [-1, 0.5, "much", None, 2**40])
def test_a_wrong_limit(db, wrong):
    assert "whole number from 0" in error(db, "SELECT kstats_config('cache_mib', ?)", wrong)


def test_rows_outlive_the_cache(db, path):
    launches = db.execute("SELECT name, api FROM kernel_launches(?)", [path])
    launches.fetchone()
    tuples(db, "SELECT kstats_config('cache_mib', 0)")
    assert set(launches) == {("k", "cudaLaunchKernel")}


def test_an_interrupted_parse_leaves_nothing_behind(db, tmp_path):
    path = write(tmp_path / "trace.json", launches=20_000)
    tuples(db, "SELECT kstats_config('threads', 1)")  # others could finish while this one sleeps
    ticks = iter(range(10**9))

    def tick():
        time.sleep(0.001)  # kstats asks once a millisecond, so a quick parse would end unasked
        if next(ticks) > 40:  # about half way through the file
            db.interrupt()

    db.set_progress_handler(tick, 1)
    assert error(db, "SELECT * FROM launch_stats(?)", path) == "interrupted"
    db.set_progress_handler(None, 0)
    assert value(db, TOTAL, path) == 100_000


def test_the_profile_setting(db, path):
    assert value(db, "SELECT kstats_config('profile', ?)", path) == path
    assert value(db, "SELECT calls FROM kernel_stats") == 4000
    assert value(db, "SELECT kstats_config('profile', '')") == ""
    assert "no profile is open" in error(db, "SELECT * FROM kernel_stats")


def test_paths_off_hides_what_is_kept(db, path):
    tuples(db, "SELECT kstats_config('profile', ?)", path)
    assert value(db, TOTAL, path)
    tuples(db, "SELECT kstats_config('paths', 'off')")
    for sql in (TOTAL.replace("?", f"'{path}'"), "SELECT * FROM kernel_stats"):
        assert "paths are off" in error(db, sql)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX locks")
def test_looking_at_a_file_keeps_the_locks_on_it(db, profile):
    path = profile.kernel("k", 1, 2).save()
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert value(db, TOTAL, str(path)) == 1
        script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"
        done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
        assert "locked" in done.stderr
