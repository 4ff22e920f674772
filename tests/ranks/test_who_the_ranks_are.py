"""A rank with several files, and a file with several ranks."""

import shutil

import pytest
from support import chrome
from support.host import error, rows, tuples
from support.jobs import EPOCH, MS, US, Job
from support.profiles import global_id

FIGURES = "kernel_ns, compute_ns, comm_ns, waited_ns, late_count, straggler, caused_wait_ns"
CYCLES = [range(6), range(20, 26), range(40, 46)]


def save_cycles(job, folder, cycles):
    for rank, own in enumerate(cycles):
        for number, steps in enumerate(own):
            job.save_trace(rank, folder / f"host_{rank}.{number}.json", steps)
        job.keep(rank, {step for steps in own for step in steps})
    return str(folder)


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize("second", [CYCLES, CYCLES[1:], CYCLES[::2]])
def test_cycles_are_one_rank(db, tmp_path, noise, second):
    job = Job(2, steps=46, slow={1: 1.3}, noise=noise)
    files = save_cycles(job, tmp_path, [CYCLES, second])
    sql = "SELECT rank, files, step_count, waited_ns, straggler FROM rank_stats(?) ORDER BY rank"
    assert tuples(db, sql, files) == [
        (0, 3, 18, job.waits()[0], None),
        (1, len(second), 6 * len(second), job.waits()[1], "waits least"),
    ]
    assert "the 2 GPUs" in str(tuples(db, "SELECT * FROM profile_summary(?)", files))


def test_a_slow_rank_is_mended_in_all_its_cycles(db, tmp_path):
    job = Job(2, steps=46, slow={1: 1.5}, noise=0)
    sql = """SELECT summary, saved_ns FROM profile_findings(?) WHERE kind = 'slow_rank'"""
    [whole] = tuples(db, sql, job.save(tmp_path))
    (tmp_path / "cycles").mkdir()
    [cycles] = tuples(db, sql, save_cycles(job, tmp_path / "cycles", [CYCLES] * 2))
    assert "keeps the other one waiting for 1.0" in cycles[0]
    assert cycles[1] / 18 == pytest.approx(whole[1] / 46, rel=0.02)


@pytest.mark.parametrize("info", [{}, {"distributedInfo": {"rank": 0, "world_size": 1}}])
def test_a_lone_gpu_is_not_its_own_straggler(db, tmp_path, info):
    for number, factor in enumerate([1, 1.5]):
        job = Job(slow={0: factor})
        job.skews[0] = number * 1000 * MS
        chrome.save(tmp_path / f"{number}.json", chrome.trace(list(job.events(0)), **info))
    assert tuples(db, "SELECT files, straggler FROM rank_stats(?)", str(tmp_path)) == [(2, None)]
    assert tuples(db, "SELECT kind FROM profile_warnings(?)", str(tmp_path)) == []


def save_runs(folder, factors, count=1, numbered=False, apart=60_000 * MS, first=EPOCH):
    """Each run has processes of its own."""
    for run, factor in enumerate(factors):
        job = Job(count, slow=dict.fromkeys(range(count), factor))
        job.skews = [first + run * apart] * count
        for rank in range(count):
            info = {"distributedInfo": {"rank": rank, "world_size": count}} if numbered else {}
            events = list(job.events(rank, pid=100 * (run + 1) + rank))
            chrome.save(folder / f"run{run}-{rank}.json", chrome.trace(events, **info))
    return str(folder)


@pytest.mark.parametrize(("count", "numbered"), [(1, False), (1, True), (2, True)])
@pytest.mark.parametrize("factors", [[1, 1.3], [1.3, 1], [1, 1, 2]])
def test_runs_that_differ_get_no_common_verdict(db, tmp_path, factors, count, numbered):
    files = save_runs(tmp_path, factors, count, numbered)
    for table in ("profile_summary", "profile_findings", "profile_report", "kstats_answer"):
        message = error(db, f"SELECT * FROM {table}(?)", files)
        assert "are two runs" in message
        assert "run0-" in message
        assert f"run{len(factors) - 1}-" in message
    sql = "SELECT calls FROM kernel_stats(?) WHERE name = 'fused_adam_kernel'"
    assert tuples(db, sql, files) == [(8 * count * len(factors),)]


def test_a_file_without_a_clock_does_not_hide_two_runs(db, tmp_path):
    Job().export(0, tmp_path / "a.sqlite", clock=False)
    assert "are two runs" in error(
        db, "SELECT * FROM profile_summary(?)", save_runs(tmp_path, [1, 2])
    )


def test_clocks_that_count_from_a_machines_start_do_not_show_two_runs(db, tmp_path):
    files = save_runs(tmp_path, [1, 2], first=0)
    assert "the 2 GPUs" in str(tuples(db, "SELECT * FROM profile_summary(?)", files))


@pytest.mark.parametrize(("factors", "apart"), [([1, 1.02], 60_000 * MS), ([1, 2], 0)])
def test_reruns_and_programs_that_run_at_once_are_pooled(db, tmp_path, factors, apart):
    files = save_runs(tmp_path, factors, apart=apart)
    assert "the 2 GPUs" in str(tuples(db, "SELECT * FROM profile_summary(?)", files))


@pytest.mark.parametrize("numbered", [False, True])
def test_a_wrong_clock_does_not_make_two_runs_of_a_job(db, tmp_path, numbered):
    """One rank's recording has a slow step that the other's lacks, so their paces differ."""
    job = Job(2, stalls={(0, 4): 20 * MS})
    job.skews = [EPOCH, EPOCH + 60_000 * MS]
    for rank, steps in enumerate([range(8), range(4)]):
        info = {"distributedInfo": {"rank": rank, "world_size": 2}} if numbered else {}
        chrome.save(tmp_path / f"{rank}.json", chrome.trace(list(job.events(rank, steps)), **info))
    assert "the 2 GPUs" in str(tuples(db, "SELECT * FROM profile_summary(?)", str(tmp_path)))


def test_containers_that_have_one_pid_are_several_ranks(db, tmp_path):
    job = Job(3, slow={1: 1.3})
    for rank in range(3):
        chrome.save(tmp_path / f"{rank}.json", list(job.events(rank, pid=1, device=0)))
    sql = "SELECT waited_ns FROM rank_stats(?) ORDER BY file"
    assert [wait for (wait,) in tuples(db, sql, str(tmp_path))] == job.waits()


@pytest.mark.parametrize(("hosts", "count"), [("aa", 1), ("ab", 2)])
def test_an_export_gives_its_host_and_rank(db, tmp_path, hosts, count):
    job = Job(steps=12)
    for number, host in enumerate(hosts):
        job.skews[0] = number * 1000 * MS
        profile = job.export(0, tmp_path / f"{number}.sqlite")
        profile.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value="TOKEN=secret")
        profile.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value=host)
        profile.add("MPI_RANKS", globalTid=global_id(500, 500), rank=5).save()
    sql = "SELECT hostname, rank FROM rank_stats(?) ORDER BY hostname"
    assert tuples(db, sql, str(tmp_path)) == [(host, 5) for host in hosts[:count]]


@pytest.mark.parametrize("marked", [True, False])
def test_equal_ranks_with_more_and_fewer_steps(db, tmp_path, marked):
    for rank, steps in enumerate([20, 17]):
        events = Job(steps=steps, noise=0).events(0, pid=500 + rank)
        kept = [event for event in events if marked or event["cat"] != "user_annotation"]
        chrome.save(tmp_path / f"{rank}.json", kept)
    sql = "SELECT compute_per_step_ns, vs_median_pct, straggler FROM rank_stats(?)"
    assert tuples(db, sql, str(tmp_path)) == [(2100 * US, 0, None)] * 2


def relabel(form):
    return lambda rank, event: event | {"pid": form.format(rank=rank, pid=event["pid"])}


def offset(rank, event):
    """As AMD's TraceFusion."""
    moved = {"correlation": event["args"].get("correlation", 0) + rank * 10**6}
    return event | {"pid": event["pid"] + rank * 10**4, "args": event["args"] | moved}


MERGES = {
    "SGLang's labels": (relabel("[TP{rank:02}] {pid}"), {}, True),
    "labels, one pid, one device": (relabel("[TP{rank:02}] {pid}"), {"pid": 7, "device": 0}, True),
    "labels of two numbers": (relabel("[TP{rank:02}-DP00] {pid}"), {"device": 0}, False),
    "labels last": (relabel("{pid}_rank{rank}"), {}, True),
    "offsets": (offset, {"device": 0}, False),
    "plain": (lambda rank, event: event, {}, False),
}


def merge(job, path, change, options, by_time):
    events = [change(r, event) for r in range(job.count) for event in job.events(r, **options)]
    if by_time:
        events.sort(key=lambda event: event["ts"])
    gpus = [{"id": number, "name": "H100", "numSms": 132} for number in range(4)]
    first = {"distributedInfo": {"rank": 0, "world_size": 4}, "deviceProperties": gpus}
    return chrome.save(path, chrome.trace(events, **first))


@pytest.mark.parametrize("by_time", [False, True])
@pytest.mark.parametrize("how", MERGES)
def test_a_merged_trace_gives_what_its_ranks_files_do(db, tmp_path, how, by_time):
    change, options, numbered = MERGES[how]
    job = Job(2, 2, slow={1: 1.3}, stalls={(0, 3): MS})
    job.skews[2:] = [3 * MS] * 2
    files = job.save(tmp_path)
    merged = merge(job, tmp_path / "all.json", change, options, by_time)
    for sql in (
        f"SELECT {FIGURES} FROM rank_stats(?) ORDER BY 1",
        "SELECT span_ns, busy_ns FROM gpu_usage(?) ORDER BY 1, 2",
        "SELECT * FROM collective_stats(?)",
        "SELECT kind FROM profile_warnings(?)",
        "SELECT item, total_ns FROM time_by('range,cause', ?) ORDER BY 1",
    ):
        assert tuples(db, sql, merged) == tuples(db, sql, files)
    [late] = rows(db, "SELECT * FROM rank_stats(?) WHERE straggler NOT NULL", merged)
    assert late["rank"] == (1 if numbered else None)
    assert late["pid"] % 10**4 == options.get("pid", 501)


@pytest.mark.parametrize("by_time", [False, True])
def test_two_nodes_device_0_are_two_gpus(db, tmp_path, by_time):
    job = Job(2, slow={1: 1.3}, noise=0)
    merged = merge(job, tmp_path / "all.json", lambda rank, event: event, {"device": 0}, by_time)
    sql = "SELECT pid, device, waited_ns FROM rank_stats(?) ORDER BY pid"
    assert tuples(db, sql, merged) == [(500, 0, job.waits()[0]), (501, 1, 0)]
    assert tuples(db, "SELECT gpu FROM gpu_usage(?)", merged) == [("H100",)] * 2


def test_a_merge_that_cannot_be_undone_is_a_warning(db, tmp_path):
    job = Job(4)
    events = [event for r in range(4) for event in job.events(r, device=r % 2)]
    merged = chrome.save(tmp_path / "all.json", sorted(events, key=lambda event: event["ts"]))
    messages = tuples(db, "SELECT message FROM profile_warnings(?)", merged)
    assert any("give the ranks' own files" in message for (message,) in messages)
    assert tuples(db, "SELECT 1 FROM profile_findings(?) WHERE kind = 'slow_rank'", merged) == []


def test_copies_of_a_job_have_its_gains(db, tmp_path):
    job = Job(2, slow={1: 1.5})
    merged = merge(job, tmp_path / "0.json", lambda rank, event: event, {}, False)
    for number in range(1, 4):
        shutil.copy(merged, tmp_path / f"{number}.json")
    sql = "SELECT kind, saved_ns FROM profile_findings(?) WHERE kind <> 'slow_rank' ORDER BY 1, 2"
    assert tuples(db, sql, str(tmp_path)) == tuples(db, sql, merged)
