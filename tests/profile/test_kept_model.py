"""A connection keeps what it has read of a profile, and no answer depends on that."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from support import catalogue, scratch
from support.host import bytes_read, connect, counts_reads, edit, rows, settle, tuples, value

KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
BUSY = "SELECT sum(compute_ns) FROM gpu_usage"
LONGER = f"UPDATE {KERNELS} SET end = end + 1 WHERE rowid = 1"


@pytest.fixture
def path(profile):
    profile.kernels("k", [10] * 5000).save()
    settle(profile.path)
    return str(profile.path)


@counts_reads
@pytest.mark.parametrize("by_path", [False, True])
def test_a_later_question_reads_no_launch_again(path, by_path):
    db = connect(None if by_path else path)

    def share_read(table):
        before = bytes_read()
        tuples(db, f"SELECT * FROM {table}(?)", path if by_path else "main")
        return (bytes_read() - before) / os.path.getsize(path)

    assert share_read("gpu_usage") > 0.7
    assert max(map(share_read, ["gpu_idle", "kernel_stats", "gpu_steps", "launch_stats"])) < 0.3
    tuples(db, "SELECT kstats_config('cache_mib', 0)")
    assert share_read("gpu_usage") > 0.7


@counts_reads
def test_a_summary_reads_a_file_no_more_for_being_too_big_to_keep(profile):
    path = profile.kernels("k", [10] * 50_000, gap=0).save()
    settle(path)

    def read_with_cache(mib):
        db, before = connect(), bytes_read()
        tuples(db, "SELECT kstats_config('cache_mib', ?)", mib)
        tuples(db, "SELECT * FROM profile_summary(?)", str(path))
        return bytes_read() - before

    assert read_with_cache(1) < read_with_cache(1024) + os.path.getsize(path) / 2


@counts_reads
def test_a_diff_reads_each_side_once_where_only_one_can_be_kept(db, profile, tmp_path):
    profile.kernels("k", [10] * 20_000).save()
    paths = str(profile.path), str(shutil.copy(profile.path, tmp_path / "other.sqlite"))
    for each in paths:
        settle(each)

    def files_read_by_two_diffs(limit):
        counts = []
        for each in (0, limit):
            tuples(db, "SELECT kstats_config('cache_mib', ?)", each)
        for _ in range(2):
            before = bytes_read()
            tuples(db, "SELECT * FROM diff_report(?, ?)", *paths)
            counts.append(bytes_read() - before)
        return [round(count / os.path.getsize(paths[0])) for count in counts]

    assert [2, 1] in map(files_read_by_two_diffs, range(2, 40, 2))


@pytest.mark.host
@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_write_gives_fresh_answers(path, journal):
    edit(path, f"PRAGMA journal_mode = {journal}")
    db, by_path = connect(), connect()
    db.execute("ATTACH ? AS p", [path])

    def busy():
        settle(path)
        return value(db, BUSY), value(by_path, f"{BUSY}(?)", path)

    assert busy() == busy() == (50_000, 50_000)
    edit(path, LONGER)
    assert busy() == (50_001, 50_001)
    db.executescript(f"BEGIN; {LONGER}")
    assert busy() == (50_002, 50_001)
    db.execute("ROLLBACK")
    assert busy() == (50_001, 50_001)
    db.executescript(LONGER)
    assert busy() == (50_002, 50_002)


@pytest.mark.skipif(os.name == "nt", reason="an open file cannot be replaced")
def test_a_file_that_is_replaced_while_it_is_attached(db, path, tmp_path):
    other = shutil.copy(path, tmp_path / "other")
    edit(other, LONGER)
    db.execute("ATTACH ? AS p", [path])
    assert value(db, BUSY) == 50_000
    os.replace(other, path)
    settle(path)
    assert value(db, BUSY) == 50_000
    db.execute("DETACH p")
    db.execute("ATTACH ? AS p", [path])
    assert value(db, BUSY) == 50_001


def test_new_category_rules_give_fresh_answers(path):
    db = connect(path)
    assert value(db, BUSY) == 50_000
    tuples(db, "SELECT kstats_config('categories', 'comm=k')")
    assert tuples(db, "SELECT compute_ns, comm_ns FROM gpu_usage") == [(0, 50_000)]


def test_an_answer_that_is_asked_for_again_follows_the_files_and_settings(db, path, tmp_path):
    def answer(connection, columns="answer"):
        return tuples(connection, f"SELECT {columns} FROM kstats_answer(?)", f"{tmp_path}/*.sqlite")

    changes = [
        lambda: None,
        lambda: edit(path, f"UPDATE {KERNELS} SET end = end + 5"),
        lambda: settle(shutil.copy(path, tmp_path / "other.sqlite")),
    ]
    seen = []
    for change in changes:
        change()
        settle(path)
        seen.append(answer(db))
        assert seen[-1] == answer(db) == answer(connect())
    assert answer(db, "html") == answer(connect(), "html") != [(None,)]
    tuples(db, "SELECT kstats_config('categories', 'comm=k')")
    assert len({str(one) for one in [*seen, answer(db)]}) == len(changes) + 1


@pytest.mark.parametrize("where", ["1", "from_time = 100"])
def test_a_summary_leaves_the_findings_of_its_arguments(path, where):
    db, statements = connect(path), []
    sql = f"SELECT *, label, evidence FROM profile_findings WHERE {where}"
    tuples(db, "SELECT * FROM profile_summary WHERE to_time = 5000")
    tuples(db, f"SELECT * FROM profile_summary WHERE {where}")
    db.set_trace_callback(statements.append)
    assert rows(db, sql) == rows(connect(path), sql) != []
    at_once = len(statements)
    tuples(db, f"{sql} AND to_time = 9000")
    assert len(statements) > 2 * at_once


def test_kept_answers_of_other_arguments_are_not_confused(path):
    db, sql = connect(path), "SELECT saved_ns FROM what_if('kernel:k', ?)"
    saved = [value(db, sql, n / 50) for n in 2 * list(range(50))]
    assert saved == 2 * [value(connect(path), sql, n / 50) for n in range(50)]
    assert len(set(saved)) == 50


@pytest.mark.host
def test_what_an_authorizer_hides_later_stays_hidden(path):
    db = connect(path)
    assert value(db, "SELECT device FROM gpu_usage") == 0
    db.set_authorizer(lambda _, __, column, *___: sqlite3.SQLITE_IGNORE * (column == "deviceId"))
    assert value(db, "SELECT device FROM gpu_usage") is None


def test_rows_that_are_being_read_outlast_the_model(path):
    db = connect(path)
    reading = db.execute("SELECT start_ns, label FROM kernel_launches")
    first = reading.fetchmany(10)
    tuples(db, "SELECT * FROM profile_findings")
    tuples(db, "SELECT kstats_config('cache_mib', 0)")
    assert first + reading.fetchall() == [(1000 + 20 * n, "k") for n in range(5000)]


@pytest.mark.threads
def test_no_answer_depends_on_what_was_asked_before(simulated, monkeypatch):
    monkeypatch.chdir(simulated)
    queries = [
        f"{table.select(*conditions)} LIMIT 2000"
        for table in catalogue.tables()
        if "profile" in table.arguments and table.name != "profile_info"
        for conditions in [[], ["steps = '3-4'"]][: 1 + ("steps" in table.arguments)]
    ]

    def answer(db, sql):
        try:
            return tuples(db, sql)
        except sqlite3.Error as refusal:
            return str(refusal)

    fresh = {}
    for sql in queries:
        with closing(connect(scratch.PROFILE)) as db:
            fresh[sql] = answer(db, sql)
    for order in (queries, queries[::-1]):
        with closing(connect(scratch.PROFILE)) as db:
            assert [sql for sql in order if answer(db, sql) != fresh[sql]] == []
