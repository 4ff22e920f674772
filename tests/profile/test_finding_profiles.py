"""The profile argument: attached names, paths and globs."""

import sqlite3
import sys

import numpy as np
import pytest
from support import globs
from support.host import connect, edit, error, tuples, value
from support.profiles import KERNELS, Profile

pytestmark = pytest.mark.threads

RANKS = [0, 2, 10]


def durations(rank):
    return [(rank + 1) * 100 + step * step for step in range(50)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for rank in RANKS:
        profile = Profile(tmp_path / f"rank{rank}.sqlite")
        for padding in range(rank):  # so that each file has its own ids
            profile.string(f"unused {padding}")
        extra = {"greenContextId": None} if rank else {}
        profile.kernels("shared", durations(rank), **extra).kernels(f"only{rank}", [5]).save()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_only_profile_is_the_default_and_two_need_a_name(folder, db):
    assert "no profile is open" in error(db, "SELECT * FROM kernel_stats")
    db.execute("""ATTACH 'rank2.sqlite' AS "be""fore" """)
    assert value(db, "SELECT max(max_ns) FROM kernel_stats") == max(durations(2))
    db.execute("ATTACH 'rank0.sqlite' AS after")
    assert 'several profiles are attached (be"fore, after)' in error(
        db, "SELECT * FROM after.kernel_stats"
    )
    assert "several profiles" in error(db, "SELECT kernel_share(5)")
    assert value(db, "SELECT max(max_ns) FROM kernel_stats('AFTER')") == max(durations(0))
    both = "SELECT 'after' AS p UNION SELECT 'rank2.sqlite'"
    assert "GROUP BY it" in error(db, f"SELECT kernel_share(5, p) FROM ({both})")
    shares = [(500 / (sum(durations(rank)) + 5),) for rank in (0, 2)]
    assert tuples(db, f"SELECT kernel_share(5, p) FROM ({both}) GROUP BY p") == shares


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_a_glob_pools_exactly(folder, db, threads):
    value(db, "SELECT kstats_config('threads', ?)", threads)
    pooled = [duration for rank in RANKS for duration in durations(rank)]
    found = tuples(
        db, "SELECT calls, p99_ns FROM kernel_stats('rank*.sqlite') WHERE name = 'shared'"
    )
    assert found == [(150, pytest.approx(np.percentile(pooled, 99), rel=1e-14))]
    by_file = """SELECT file, min_ns FROM kernel_stats('rank*')
                 WHERE split_by = 'file' AND warmup = 1 AND calls"""
    assert tuples(db, by_file) == [
        (f"rank{rank}.sqlite", durations(rank)[1]) for rank in RANKS[::-1]
    ]


@pytest.mark.parametrize(
    ("pattern", "ranks"),
    [("rank*", RANKS), ("rank?.sqlite", [0, 2]), ("rank[12]*", [2, 10]), ("rank[!0].sqlite", [2])],
)
def test_patterns_and_natural_order(folder, db, pattern, ranks):
    (folder / "rank5-folder").mkdir()
    found = tuples(db, "SELECT file FROM profile_info(?) WHERE key = 'scan'", pattern)
    assert found == [(f"rank{rank}.sqlite",) for rank in ranks]


def test_wildcards_in_folders(tmp_path, db):
    for node, duration in [("nœud1", 3), ("nœud2", 4), (".hidden", 100)]:
        (tmp_path / node).mkdir()
        Profile(tmp_path / node / "gpu.sqlite").kernels("k", [duration]).save()
    pattern = str(tmp_path / "*" / "gpu.sqlite")
    assert value(db, "SELECT total_ns FROM kernel_stats(?)", pattern) == 7
    one = str(tmp_path / "nœud2" / "gpu.sqlite")
    assert value(db, "SELECT total_ns FROM kernel_stats(?) WHERE file = ?", pattern, one) == 4
    assert "several files are called" in error(
        db, "SELECT * FROM kernel_stats(?) WHERE file = 'gpu.sqlite'", pattern
    )


@pytest.mark.parametrize("name", ["run[1].sqlite", "100%41 it's #1.sqlite", "計測.sqlite"])
def test_a_path_is_only_a_path(tmp_path, db, name):
    path = Profile(tmp_path / name).kernels("k", [9]).save()
    assert value(db, "SELECT total_ns FROM kernel_stats(?)", str(path)) == 9


def test_a_rank_without_gpu_work_is_a_warning(folder, db):
    Profile(folder / "rank3.sqlite").save()
    assert value(db, "SELECT sum(calls) FROM kernel_stats('rank*')") == 153
    assert (
        value(db, "SELECT file FROM profile_warnings('rank*') WHERE kind = 'no_gpu_work'")
        == "rank3.sqlite"
    )
    assert "no GPU work" in error(db, "SELECT * FROM kernel_stats('rank3.sqlite')")


def test_bad_files_are_named_with_their_cause(folder, db):
    def refusal(profile):
        return error(db, "SELECT * FROM kernel_stats(?)", profile)

    assert "no file matches 'job*'" in refusal("job*")
    assert "no such file" in refusal("absent.sqlite")
    assert not (folder / "absent.sqlite").exists()
    (folder / "my run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report")
    assert "nsys export --type sqlite 'my run.nsys-rep'" in refusal("my run.nsys-rep")
    (folder / "empty").touch()
    assert "an empty database" in refusal("empty")
    edit(folder / "shop.db", "CREATE TABLE orders (x)")
    assert "another kind of database" in refusal("shop.db")
    (folder / "rank7.sqlite").write_text("some words " * 100)
    assert "rank7.sqlite: not a SQLite database" in refusal("rank*")
    edit(folder / "rank0.sqlite", "DROP TABLE StringIds")
    assert "StringIds, is missing" in refusal("rank0.sqlite")


def test_many_files_need_few_descriptors(tmp_path, db):
    resource = pytest.importorskip("resource")
    content = Profile(tmp_path / "seed").kernels("k", [3]).save().read_bytes()
    for rank in range(400):
        (tmp_path / f"{rank}.sqlite").write_bytes(content)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert value(db, "SELECT total_ns FROM kernel_stats(?)", f"{tmp_path}/*.sqlite") == 1200
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_an_attached_profile_is_unlocked_afterwards(folder):
    db = connect("rank0.sqlite")
    assert value(db, "SELECT sum(calls) FROM kernel_stats") == 51
    writer = sqlite3.connect("rank0.sqlite", timeout=0)
    assert writer.execute("BEGIN EXCLUSIVE").connection.in_transaction


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_a_rank_that_is_a_broken_link_is_not_passed_over(folder, db):
    (folder / "rank4.sqlite").symlink_to("moved.sqlite")
    assert "'rank4.sqlite' is a link to a missing file" in error(
        db, "SELECT * FROM kernel_stats('rank*')"
    )


def test_an_id_is_refused_across_files(folder, db):
    assert "another kernel in each file" in error(
        db, "SELECT * FROM kernel_percentiles(1, 'rank*')"
    )


@pytest.mark.parametrize(
    "call", ["SELECT name FROM kernel_stats('temp')", "SELECT kernel_share(1, 'temp')"]
)
def test_a_view_that_calls_kstats_on_itself(folder, call):
    db = connect("rank0.sqlite")
    db.execute(f"CREATE TEMP VIEW {KERNELS} AS SELECT * FROM main.{KERNELS}")
    db.execute(f"CREATE TEMP VIEW StringIds AS SELECT id, ({call}) AS value FROM main.StringIds")
    assert "drop the view" in error(db, "SELECT * FROM kernel_stats('temp')")
    assert value(db, "SELECT sum(calls) FROM kernel_stats('rank2.sqlite')") == 51


def test_the_error_for_several_profiles_gives_paths_that_work(folder):
    db = connect("rank0.sqlite")
    db.execute("ATTACH 'rank2.sqlite' AS attached")
    choices = error(db, "SELECT * FROM attached.kernel_stats()").partition("argument: ")[2]
    longest = [value(db, f"SELECT max(max_ns) FROM kernel_stats({c})") for c in choices.split(", ")]
    assert longest == [max(durations(0)), max(durations(2))]
    assert "'main'" not in choices
    value(db, "SELECT kstats_config('paths', 'off')")
    assert error(db, "SELECT * FROM kernel_stats").endswith("'main', 'attached'")


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
@pytest.mark.parametrize(("pattern", "files"), globs.MATCHES.items())
def test_brackets_and_links(tmp_path, monkeypatch, db, pattern, files):
    monkeypatch.chdir(globs.fill(tmp_path))
    found = tuples(db, "SELECT file FROM profile_info(?) WHERE key = 'scan'", pattern)
    assert found == [(file,) for file in files]
