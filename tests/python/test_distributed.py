"""On a real cluster of worker processes, on loopback."""

import os
import random
import shutil
import sqlite3
import sys
from pathlib import Path

import kstats
import pandas as pd
import pytest
from commands import MOCK_NSYS, install_tool
from distributed import Client, LocalCluster, WorkerPlugin
from kstats.distributed import kernel_stats
from support import chrome
from support.host import shared
from support.jobs import Job
from support.profiles import Profile
from support.runs import tiny_loop
from support.writers import WRITERS, save

pytestmark = pytest.mark.once

RANKS = 20


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    options |= {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def ranks():
    """Twins that only a rare rank has, so that labels depend on every file; and tied totals."""
    chance = random.Random(1)
    for rank in range(RANKS):
        profile = Profile(Path(f"rank{rank}.sqlite"))
        profile.kernels("void a::scan<int>(int)", [chance.randrange(10**9) for _ in range(50)])
        profile.kernels(
            "gemm", [chance.randrange(90, 99) for _ in range(rank + 1)], device=rank % 3
        )
        for tied in chance.sample(["é", "Z", "a"], 3):
            profile.kernels(tied, [7])
        if rank == 13:
            profile.kernels("void b::scan<int>(int)", [5], device=1).graph(10, 500)
        if rank != 5:
            profile.call("cudaLaunchKernel", 20, 30, correlation=1)
        profile.kernel("gemm", 40, 50 + rank, correlation=1)
        if rank % 4:
            profile.range("step" if rank % 2 else "other", 10, 35)
        profile.save()


def assert_as_on_one_machine(frame, pattern="rank*.sqlite", **arguments):
    conditions = "".join(f" AND {name} = :{name}" for name in arguments)
    sql = f"SELECT * FROM kernel_stats WHERE profile = :pattern{conditions}"
    expected = pd.read_sql(sql, kstats.connect(), params=arguments | {"pattern": pattern})
    pd.testing.assert_frame_equal(frame, expected, check_exact=True)


@pytest.mark.filterwarnings("ignore:.*add no launch")
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"warmup": 3},
        {"warmup": 1000},
        {"method": "nearest", "graphs": 0},
        {"name_kind": "short"},
        {"device": 0},
        {"device": 2},
        {"in_range": "step"},
        {"nvtx": "other", "nvtx_scope": "thread"},
        {"from_time": "2us", "to_time": "1s"},
    ],
    ids=str,
)
def test_the_answer_is_that_of_one_machine(client, ranks, arguments):
    assert_as_on_one_machine(kernel_stats("rank*.sqlite", client, **arguments), **arguments)


@pytest.mark.filterwarnings("ignore:.*add no launch")
def test_a_numpy_integer_is_an_argument(client, ranks):
    warmup = pd.Series([3]).iloc[0]
    assert_as_on_one_machine(kernel_stats("rank*.sqlite", client, warmup=warmup), warmup=3)


@pytest.mark.filterwarnings("ignore:.*add no launch")
@pytest.mark.parametrize("name", ["ranks8-*", "*"])
def test_real_profiles(client, name):
    pattern = str(shared(f"profiles/{name}.sqlite"))
    assert_as_on_one_machine(kernel_stats(pattern, client), pattern)


def test_lists_count_each_file_once(client, ranks):
    frame = kernel_stats([Path("rank1.sqlite"), "./rank[12].sqlite"], client)
    assert_as_on_one_machine(frame, "rank[12].sqlite")
    assert_as_on_one_machine(kernel_stats(Path("rank1.sqlite"), client), "rank1.sqlite")


@pytest.mark.parametrize("as_list", [False, True])
def test_a_job_s_folder_gives_one_machine_s_rows_and_lists_the_same_files(client, as_list):
    folder, job = Path("job").absolute(), Job(2, 2, 2, steps=4, slow={3: 1.3})
    folder.mkdir()
    for rank in range(job.count):
        for cycle in range(2):
            job.save_trace(rank, folder / f"{rank}.{cycle}.json", range(2 * cycle, 2 * cycle + 2))
    (folder / "notes.txt").write_text("no recording")
    chrome.save(folder / "front.json", [chrome.event("user_annotation", "tokenize", 1, 9)])
    (folder / "other.json").write_text('{"traceEvents": [{"ph": "X", "cat": "v8", "ts": 1}]}')
    with pytest.warns(UserWarning, match="passed over") as warned:
        frame = kernel_stats(sorted(folder.iterdir()) if as_list else folder, client)
    assert_as_on_one_machine(frame, str(folder))
    sql = "SELECT message FROM profile_warnings(?) WHERE kind = 'passed_over'"
    theirs = {f"{folder}{os.sep}{text}" for (text,) in kstats.connect().execute(sql, [str(folder)])}
    [ours] = (str(each.message) for each in warned if each.category is UserWarning)
    assert len(theirs) == 3
    assert set(ours.removeprefix("passed over: ").split("; ")) == theirs


def test_a_file_recorded_again_is_read_again(client, profile):
    for calls in (1, 2):
        path = profile.kernel("gemm", 10, 20).save()
        assert kernel_stats([path], client)["calls"].tolist() == [calls]


def test_workers_export_reports(client, ranks):
    def set_path(folders):
        os.environ["PATH"] = folders

    calls = install_tool("nsys", MOCK_NSYS)
    client.run(set_path, os.environ["PATH"])
    for rank in range(3):
        shutil.copy(f"rank{rank}.sqlite", f"node{rank}.nsys-rep")
    assert_as_on_one_machine(kernel_stats("node*.nsys-rep", client), "rank[0-2].sqlite")
    assert len(calls()) == 3


class DieOnce(WorkerPlugin):
    """The first worker to finish five tasks dies, and their results with it."""

    def __init__(self, tombstone):
        self.tombstone, self.finished = tombstone, 0

    def transition(self, key, start, finish, **details):
        self.finished += (start, finish) == ("executing", "memory")
        if self.finished == 5:
            try:
                os.mkdir(self.tombstone)
            except FileExistsError:
                return
            os._exit(1)


def test_a_worker_dies_midway(client, ranks, tmp_path):
    before = set(client.run(os.getpid).values())
    client.register_plugin(DieOnce(tmp_path / "died"), name="die")
    frame = kernel_stats("rank*.sqlite", client)
    assert (tmp_path / "died").exists()
    assert_as_on_one_machine(frame)
    client.wait_for_workers(2, timeout=120)
    assert len(before - set(client.run(os.getpid).values())) == 1
    client.unregister_worker_plugin("die")


def test_progress(client, ranks, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    kernel_stats("rank*.sqlite", client)
    shown = capsys.readouterr().err
    assert all(f"\r{count} of {RANKS}" in shown for count in range(1, RANKS + 1))
    kernel_stats("rank*.sqlite", client, progress=False)
    assert capsys.readouterr().err == ""


def test_an_idle_rank_is_a_warning_and_no_work_at_all_an_error(client, ranks):
    Profile(Path("rank99.sqlite")).call("cudaMalloc", 1, 2).save()
    with pytest.warns(UserWarning, match=r"1 of 21 files .*rank99\.sqlite.*no GPU work"):
        assert_as_on_one_machine(kernel_stats("rank*.sqlite", client))
    with pytest.raises(sqlite3.OperationalError, match="no GPU work"):
        kernel_stats("rank99.sqlite", client)


def test_a_damaged_or_missing_file_is_named(client, ranks):
    Path("rank no launch.sqlite").write_bytes(Path("rank7.sqlite").read_bytes()[:5000])
    with pytest.raises(sqlite3.Error, match=r"rank no launch\.sqlite"):
        kernel_stats("rank*.sqlite", client)
    with pytest.raises(FileNotFoundError, match=r"absent\.sqlite"):
        kernel_stats(["rank1.sqlite", "absent.sqlite"], client)


@pytest.mark.parametrize(
    ("paths", "arguments", "kind", "message"),
    [
        ("node*.sqlite", {}, FileNotFoundError, "no file matches"),
        ([], {}, ValueError, "no paths"),
        ("rank*.sqlite", {"split_by": "file"}, TypeError, "no argument 'split_by'"),
        ("rank*.sqlite", {"warmpu": 1}, TypeError, "the arguments are: .*warmup"),
        ("rank*.sqlite", {"method": "best"}, sqlite3.Error, "linear"),
        ("rank*.sqlite", {"device": 9}, sqlite3.Error, "no launch has device 9"),
    ],
)
def test_mistakes(client, ranks, paths, arguments, kind, message):
    with pytest.raises(kind, match=message):
        kernel_stats(paths, client, **arguments)


def test_every_format_in_one_pattern(client):
    """The files beside a CSV kernel trace match too, and are no profiles of their own."""
    for name in WRITERS:
        save(tiny_loop(), name, Path(f"run-{name}"))
    frame = kernel_stats("run-*", client, progress=False)
    assert frame["total_ns"].sum() == 3 * 11 * len(WRITERS)
    assert_as_on_one_machine(frame, "run-*")
