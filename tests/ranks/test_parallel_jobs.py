"""Simulated jobs with planted stragglers, against the waits that the simulator knows."""

import random

import pytest
from support.host import rows, tuples, value
from support.jobs import MS, US, Job

SHAPES = {
    "data": {"data": 4, "more": ["broadcast"]},
    "sharded": {"data": 4, "more": ["sharded"]},
    "tensor": {"tensor": 4},
    "pipeline": {"stages": 4},
    "data and tensor": {"data": 2, "tensor": 4, "more": ["broadcast"]},
    "all three": {"data": 2, "tensor": 2, "stages": 3, "steps": 5},
}
WAITS = "SELECT waited_ns FROM rank_stats(?) ORDER BY pid"
LATE = "SELECT pid - 500 FROM rank_stats(?) WHERE straggler NOT NULL"


def waits(db, files):
    return [wait or 0 for (wait,) in tuples(db, WAITS, files)]


@pytest.mark.parametrize("form", ["trace", "export"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_slow_rank_is_named_and_every_wait_is_right(db, tmp_path, shape, form):
    job = Job(**SHAPES[shape], slow={2: 1.3})
    files = job.save(tmp_path, form)
    assert waits(db, files) == job.waits()
    assert tuples(db, LATE, files) == [(2,)]
    sql = "SELECT sum(wait_ns), sum(calls - paired) FROM collective_stats(?)"
    assert tuples(db, sql, files) == [(sum(job.waits()), 0)]
    sql = "SELECT summary FROM profile_findings(?) WHERE kind = 'slow_rank'"
    assert "rank2." in value(db, sql, files)


@pytest.mark.parametrize("shape", SHAPES)
def test_equal_ranks_have_no_slow_one(db, tmp_path, shape):
    files = Job(**SHAPES[shape] | {"steps": 12}, noise=0.01).save(tmp_path)
    assert (
        tuples(db, "SELECT summary FROM profile_findings(?) WHERE kind = 'slow_rank'", files) == []
    )


@pytest.mark.parametrize("detail", ["ranges", "names"])
@pytest.mark.parametrize("shape", SHAPES)
def test_groups_that_the_files_do_not_name_are_told_by_time(db, tmp_path, shape, detail):
    job = Job(**SHAPES[shape], slow={2: 1.3})
    files = job.save(tmp_path, detail=detail)
    # Two groups that end together are taken for one, which costs the difference of their transfers.
    assert waits(db, files) == pytest.approx(job.waits(), abs=0.02 * max(job.waits()))
    assert tuples(db, LATE, files) == [(2,)]


@pytest.mark.parametrize("seed", range(24))
def test_skewed_clocks_cut_recordings_and_lost_kernels(db, tmp_path, seed):
    chance = random.Random(seed)
    shape = chance.choice(list(SHAPES))
    job = Job(**SHAPES[shape] | {"steps": 14}, slow={1: 1.3}, noise=0.05, seed=seed)
    for rank in range(job.count):
        job.skews[rank] = chance.choice([0, 300 * US, -7 * MS, 4000 * MS]) * (seed % 3 > 0)
        job.keep(rank, range(chance.randrange(2), 14 - chance.randrange(2)))
    lost = chance.choice(job.collectives(chance.randrange(job.count)))
    job.work[lost.rank].remove(lost)
    files = job.save(tmp_path)
    # Those that the longest series lacks pair only where their ends are together.
    assert waits(db, files) == pytest.approx(job.waits(), abs=0.01 * max(job.waits()))
    assert tuples(db, LATE, files) == [(1,)]


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize("form", ["trace", "export"])
@pytest.mark.parametrize("skew", [0, 5000 * MS])
@pytest.mark.parametrize("stalled", [0, 1])
def test_a_stall_before_a_broadcast(db, tmp_path, noise, form, skew, stalled):
    job = Job(3, stalls={(stalled, 4): 5 * MS}, noise=noise, more=["broadcast"])
    job.skews[1] = skew
    job.keep(2, range(1, 8))
    files = job.save(tmp_path, form)
    assert waits(db, files) == job.waits()
    assert tuples(db, LATE, files) == [(stalled,)]


@pytest.mark.parametrize("noise", [0, 0.03])
def test_recordings_of_equal_length_that_are_a_step_apart(db, tmp_path, noise):
    job = Job(2, steps=9, slow={1: 1.3}, noise=noise)
    job.keep(0, range(8))
    job.keep(1, range(1, 9))
    files = job.save(tmp_path)
    assert waits(db, files) == job.waits()
    assert tuples(db, "SELECT calls, paired FROM collective_stats(?)", files) == [(16, 14)]


def test_files_with_no_clock_pair_by_their_gaps(db, tmp_path):
    job = Job(3, steps=12, slow={1: 1.3})
    job.keep(0, range(10))
    job.keep(1, range(2, 12))
    assert waits(db, job.save(tmp_path, "export", clock=False)) == job.waits()


@pytest.mark.parametrize("form", ["trace", "export"])
def test_a_kernel_that_lacks_its_arguments_has_its_partners(db, tmp_path, form):
    job = Job(2, slow={1: 1.3})
    job.collectives(1)[3].has_arguments = False
    files = job.save(tmp_path, form)
    assert waits(db, files) == job.waits()
    sql = "SELECT bytes, calls, paired, bus_gb_per_s FROM collective_stats(?)"
    assert tuples(db, sql, files) == [(4_000_000, 16, 16, 20)]


def test_a_stray_collective_does_not_lower_the_bandwidth(db, tmp_path):
    job = Job(2, steps=12, slow={1: 1.3})
    job.keep(1, range(1, 12))
    files = job.save(tmp_path)
    [row] = rows(db, "SELECT * FROM collective_stats(?)", files)
    assert (row["calls"], row["paired"], row["transfer_ns"]) == (23, 22, 22 * 200 * US)
    assert (row["wait_ns"], row["gb_per_s"]) == (sum(job.waits()), 20)
    assert tuples(db, "SELECT kind FROM profile_warnings(?)", files) == []


def test_many_strays_are_a_warning(db, tmp_path):
    job = Job(2, steps=12)
    job.keep(1, range(6))
    message = value(db, "SELECT message FROM profile_warnings(?)", job.save(tmp_path))
    assert message.startswith("6 of 18 collectives have no partner")


def test_two_runs_in_one_folder_do_not_pair_with_each_other(db, tmp_path):
    jobs = [Job(2, slow={1: factor}, noise=0) for factor in (1.3, 1.3)]
    jobs[1].skews = [60_000 * MS] * 2
    for number, job in enumerate(jobs):
        for rank in range(2):
            job.save_trace(rank, tmp_path / f"{number}-{rank}.json", pid=500 + 2 * number + rank)
    assert waits(db, str(tmp_path)) == jobs[0].waits() + jobs[1].waits()


def test_each_step_has_its_own_late_rank(db, tmp_path):
    job = Job(3, stalls={(0, 2): 3 * MS, (2, 5): 3 * MS}, noise=0)
    sql = """SELECT step_number, rank, caused_wait_ns FROM rank_stats(?)
             WHERE split_by = 'step' AND straggler NOT NULL"""
    assert tuples(db, sql, job.save(tmp_path)) == [(3, 0, 6 * MS), (6, 2, 6 * MS)]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_replay_predicts_what_a_faster_straggler_saves(db, tmp_path, shape):
    before, after = (Job(**SHAPES[shape], slow={2: factor}) for factor in (1.5, 1))
    sql = """SELECT step_ns - predicted_step_ns FROM what_if('category:gemm', 1 / 1.5, ?)
             WHERE pid = 502 AND steps = 'all'"""
    before.skews[1] = 9 * MS

    def mean_step(job):
        return (job.steps[2][-1][3] - job.steps[2][0][1]) / len(job.steps[2])

    saved = mean_step(before) - mean_step(after)
    # The optimizer's kernel is slow too, and stays so.
    assert value(db, sql, before.save(tmp_path)) == pytest.approx(saved, abs=60 * US + saved / 50)


@pytest.mark.once
def test_a_job_too_big_to_hold_is_replayed_by_whole_pipelines(db, tmp_path):
    found = []
    for replicas in (2, 540):
        folder = tmp_path / str(replicas)
        folder.mkdir()
        last = 4 * replicas - 1
        files = Job(replicas, 2, 2, steps=2, slow={last: 1.3}, noise=0).save(folder)
        sql = "SELECT * FROM what_if('category:gemm', 0.5, ?) WHERE steps = 'all'"
        found += rows(db, sql, files)
    assert "of the 2160 files are replayed" in found[1]["caveat"]
    assert found[1]["saved_ns"] == pytest.approx(found[0]["saved_ns"], rel=0.001)
