"""Who owns each nanosecond: small cases by arithmetic, and relations that need no oracle."""

import itertools
import random
import shutil

import pytest
from random_timeline import random_timeline
from support.host import connect, error, real_profile_names, rows, settle, shared, tuples, value
from support.profiles import PID, Profile
from support.sampled import add_sample

MS = 1_000_000
AUTOGRAD = PID + 1
DIMENSIONS = ["activity", "cause", "category", "kernel", "range", "phase", "device", "file"]


def time_by(db, dimensions, condition="steps = 'all'", column="total_ns"):
    return dict(tuples(db, f"SELECT item, {column} FROM time_by(?) WHERE {condition}", dimensions))


def launch(profile, name, called, run, **more):
    correlation = profile.launched = getattr(profile, "launched", 0) + 1
    tid = more.pop("tid", None)
    profile.call("cudaLaunchKernel", *called, correlation=correlation, tid=tid)
    return profile.kernel(name, *run, correlation=correlation, **more)


def serial_loop(profile, ranges, steps=12, **place):
    """Each step passes through `ranges` on the host, then launches a kernel and waits for it."""
    now = MS
    for step in range(steps):
        start = now
        for name, time in ranges.items():
            profile.range(name, now, now + time)
            now += time
        launch(profile, "gemm", (now, now + 5000), (now + 6000, now + 6000 + MS), **place)
        profile.call("cudaDeviceSynchronize", now + 5000, now + 7000 + MS)
        profile.range("compute", now, now + 7000 + MS)
        now += 7000 + MS
        profile.range(f"step {step}", start, now)
    return profile


RANGES = {"load": 44 * MS, "log": 2 * MS, "augment": 44 * MS}


def test_a_gap_is_split_among_the_ranges_that_it_spans(profile):
    db = serial_loop(profile, RANGES).connect()
    expected = RANGES | {"compute": MS + 7000}
    assert time_by(db, "range", "steps = '2-'", "per_step_ns") == expected
    assert time_by(db, "phase", "steps = '2-'", "per_step_ns") == expected
    assert set(tuples(db, "SELECT host_nvtx FROM gpu_gaps")) == {("load",)}


def test_a_small_change_to_one_range_changes_only_its_row(tmp_path):
    before, after = (
        time_by(serial_loop(Profile(tmp_path / name), ranges).connect(), "range", "steps = '2-'")
        for name, ranges in [("a", RANGES), ("b", RANGES | {"load": 60 * MS})]
    )
    assert after == before | {"load": before["load"] + 11 * 16 * MS}


def test_on_a_serial_program_the_phases_agree_with_the_critical_path(profile):
    db = serial_loop(profile, RANGES).connect()
    path = dict(tuples(db, "SELECT label, on_path_ns FROM critical_path WHERE steps = '2-'"))
    phases = time_by(db, "phase", "steps = '2-'")
    assert {name: path[name] for name in RANGES} == {name: phases[name] for name in RANGES}
    assert sum(path.values()) == sum(phases.values())


def test_from_the_return_of_its_launch_the_work_was_queued(profile):
    launch(profile, "a", (0, 5), (10, 100)).call("cudaStreamSynchronize", 6, 110)
    db = launch(profile, "b", (120, 130), (900, 1000)).call("cudaDeviceSynchronize", 131, 1001)
    db = db.connect()
    idle = {"sync": 10, "host": 10, "launch": 10, "queued": 770}
    assert dict(tuples(db, "SELECT cause, total_ns FROM gpu_idle")) == idle
    assert time_by(db, "cause") == idle | {"[busy]": 190}
    assert value(db, "SELECT cause FROM gpu_gaps") == "queued"


def test_loading_a_module_is_no_cost_of_launching(profile):
    launch(profile, "a", (0, 5), (10, 100))
    launch(profile, "b", (100, 600), (600, 700))
    for name, start, end in [("Runtime Triggered Module Loading", 150, 550), ("Flush", 560, 570)]:
        profile.call(name, start, end, table="CUPTI_ACTIVITY_KIND_OVERHEAD")
    idle = dict(tuples(profile.connect(), "SELECT cause, total_ns FROM gpu_idle"))
    assert idle == {"loading": 400, "launch": 90, "profiler": 10}


def test_kernels_that_run_at_once_share_the_time_and_hide_other_work(profile):
    profile.kernel("a", 100, 400).kernel("b", 200, 300, stream=8).copy(0, 700, stream=9)
    db = profile.kernel("ncclDevKernel_AllReduce", 300, 600, stream=10).connect()
    assert time_by(db, "kernel") == {
        "a": 250,
        "b": 50,
        "ncclDevKernel_AllReduce": 200,
        "[CUDA memcpy Host-to-Device]": 200,
    }
    assert time_by(db, "activity") == {"compute": 300, "communication": 200, "copy": 200}
    assert time_by(db, "activity", column="launches") == {
        "compute": 2,
        "communication": 1,
        "copy": 0,
    }


def training(profile, *, marked, kernel="softmax_backward", steps=4):
    for step in range(steps):
        at = 1000 * step
        profile.range(f"step {step}", at, at + 1000).range("forward", at, at + 200)
        launch(profile, "softmax", (at + 10, at + 20), (at + 20, at + 120))
        if marked:
            profile.range(marked, at + 200, at + 900)
        launch(profile, kernel, (at + 210, at + 220), (at + 220, at + 420), tid=AUTOGRAD)
        profile.range("nccl:all_reduce", at + 300, at + 330, tid=AUTOGRAD)
        launch(profile, "ncclKernel", (at + 310, at + 320), (at + 420, at + 720), tid=AUTOGRAD)
    return profile.connect()


@pytest.mark.parametrize("marked", ["## backward ##", None])
def test_what_autograd_launches_belongs_to_backward(profile, marked):
    db = training(profile, marked=marked)
    busy = time_by(db, "phase, activity", "steps = 'all' AND activity <> 'idle'")
    name = marked or "backward"
    assert busy == {
        "forward / compute": 400,
        f"{name} / compute": 800,
        f"{name} / communication": 1200,
    }
    assert time_by(db, "range, activity")["nccl:all_reduce / communication"] == 1200


@pytest.mark.parametrize("condition", ["phase = 'backward'", "in_range = 'backward'"])
def test_the_phase_that_no_range_marks_can_be_chosen(profile, condition):
    db = training(profile, marked=None)
    kernels = tuples(db, f"SELECT name, total_ns FROM kernel_stats WHERE {condition}")
    assert kernels == [("ncclKernel", 1200), ("softmax_backward", 800)]
    assert value(db, f"SELECT sum(calls) FROM api_stats WHERE {condition}") == 8
    ranges = tuples(db, f"SELECT name, instances FROM nvtx_stats WHERE {condition} AND instances")
    assert ranges == [("nccl:all_reduce", 4)]
    assert value(db, f"SELECT busy_ns FROM gpu_usage WHERE {condition}") == 2000


def test_that_phase_needs_no_range_at_all(profile):
    for at in range(0, 4000, 1000):
        launch(profile, "softmax", (at + 10, at + 20), (at + 20, at + 120))
        for start in (at + 200, at + 400, at + 600):
            times = (start, start + 10), (start + 10, start + 60)
            launch(profile, "softmax_backward", *times, tid=AUTOGRAD)
    sql = "SELECT name, total_ns FROM kernel_stats WHERE phase = 'backward'"
    assert tuples(profile.connect(), sql) == [("softmax_backward", 600)]


def test_a_thread_that_only_samples_show_is_not_autograds(profile):
    for tid in range(500, 600):
        add_sample(profile, 1250, "decode", tid=tid)
    add_sample(profile, 1250, "evaluate", tid=AUTOGRAD)
    db = training(profile, marked=None)
    settle(profile.path)
    time_by(db, "phase")
    sql = "SELECT symbol FROM cpu_hotspots WHERE phase = 'backward'"
    assert tuples(db, sql) == [("evaluate",)]


@pytest.mark.parametrize("run", [{"marked": None, "kernel": "gemm"}, {"marked": "## backward ##"}])
def test_that_phase_is_unknown_where_time_by_does_not_show_it(profile, run):
    db = training(profile, **run)
    assert "is called 'backward'" in error(
        db, "SELECT * FROM kernel_stats WHERE phase = 'backward'"
    )


def test_a_range_of_autograds_thread_does_not_hide_its_launches_from_the_main_threads(profile):
    db = training(profile, marked="backward", kernel="gemm")
    sql = "SELECT kernels, kernel_ns FROM nvtx_stats WHERE name = 'backward'"
    assert tuples(db, sql) == [(8, 2000)]
    assert value(db, "SELECT sum(calls) FROM kernel_stats WHERE in_range = 'backward'") == 8
    assert set(tuples(db, "SELECT kernels FROM nvtx_ranges WHERE name = 'backward'")) == {(2,)}
    sql = "SELECT nvtx_path FROM kernel_launches WHERE name = 'ncclKernel' LIMIT 1"
    assert value(db, sql) == "step 0 > backward > nccl:all_reduce"


def test_a_loader_that_works_beside_the_main_thread_keeps_its_launches(profile):
    profile.range("forward", 0, 1000)
    for at in range(0, 1000, 100):
        launch(profile, "gemm", (at, at + 10), (at + 10, at + 50))
        profile.range("decode", at + 20, at + 40, tid=AUTOGRAD)
        launch(profile, "jpeg", (at + 25, at + 35), (at + 50, at + 60), tid=AUTOGRAD)
    kernels = tuples(profile.connect(), "SELECT name, kernel_ns FROM nvtx_stats")
    assert dict(kernels) == {"forward": 400, "decode": 100}


def test_a_stray_kernel_on_another_gpu_changes_no_figure_for_a_step(tmp_path):
    plain, stray = (serial_loop(Profile(tmp_path / name), {"load": MS}) for name in "ab")
    launch(stray, "fill", (5 * MS, 5 * MS + 10), (5 * MS + 20, 5 * MS + 900), device=1)
    sql = "SELECT per_step_ns FROM time_by('kernel') WHERE kernel = 'gemm'"
    assert value(plain.connect(), sql) == value(stray.connect(), sql) == MS
    sql = "SELECT kind FROM profile_findings"
    assert tuples(plain.connect(), sql) == tuples(stray.connect(), sql)


def test_copies_of_a_file_give_one_files_figures_for_a_step(db, simulated, tmp_path):
    for rank in range(3):
        shutil.copy(simulated / "before.sqlite", tmp_path / f"{rank}.sqlite")
    one, three = str(tmp_path / "0.sqlite"), str(tmp_path / "?.sqlite")
    for sql in [
        "SELECT item, share_pct, per_step_ns FROM time_by('phase, cause', ?)",
        "SELECT kind, label, saved_ns FROM profile_findings(?)",
        "SELECT step_ns, predicted_step_ns FROM what_if('category:gemm', 0.5, ?)",
    ]:
        assert tuples(db, sql, three) == [pytest.approx(row) for row in tuples(db, sql, one)]


def check_sums(db, path, conditions):
    for dimensions, condition in conditions:
        condition = f"profile = ?1 AND {condition}"
        try:
            span = value(db, f"SELECT sum(span_ns) FROM gpu_usage WHERE {condition}", path)
        except db.Error:
            continue
        found = rows(db, f"SELECT * FROM time_by(?2) WHERE {condition}", path, dimensions)
        assert sum(row["total_ns"] for row in found) == span, (dimensions, condition)
        assert len({row["item"] for row in found}) == len(found)
        sql = (
            f"SELECT cause, sum(total_ns) FROM {{}} WHERE {condition} AND cause NOTNULL GROUP BY 1"
        )
        assert tuples(db, sql.format("time_by('cause')"), path) == tuples(
            db, sql.format("gpu_idle"), path
        )
        yield


@pytest.mark.parametrize("seed", range(6))
def test_every_list_of_dimensions_adds_up_to_the_span(db, tmp_path, seed):
    path, _ = random_timeline(seed, tmp_path / "p")
    choose = random.Random(seed)
    parts = ["1", "from_time = 90 AND to_time = 301", "pid = 100", "device = 0", "warmup = 1"]
    parts += ["in_range = 'forward'", "in_category = 'gemm'", "stream = 7", "graphs = 0"]
    conditions = [
        (", ".join(choose.sample(DIMENSIONS, choose.randint(1, 4))), f"steps = 'all' AND {part}")
        for part in parts
    ]
    assert len(list(check_sums(db, str(path), conditions))) >= 5


@pytest.mark.once
@pytest.mark.parametrize("name", real_profile_names("pytorch*"))
def test_real_profiles_add_up(db, name):
    conditions = itertools.product(["range, cause", "step, kernel"], ["steps = 'all'"])
    assert list(check_sums(db, str(shared(f"profiles/{name}.sqlite")), conditions))


def test_steps_add_up_to_gpu_steps(simulated_db):
    by_step = tuples(simulated_db, "SELECT step, total_ns FROM time_by('step') ORDER BY 1")
    sql = "SELECT step, duration_ns FROM gpu_steps WHERE steps = 'steady'"
    assert by_step == tuples(simulated_db, sql)


@pytest.mark.threads
def test_threads_change_no_share(profile):
    """Enough launches to be cut among threads, on three streams that overlap."""
    choose = random.Random(1)
    for n in range(21_000):
        start = 100 * n + choose.randrange(60)
        profile.kernel(f"k{n % 7}", start, start + choose.randrange(250), stream=n % 3)
    db = profile.connect()
    answers = []
    for threads in (1, 3):
        tuples(db, "SELECT kstats_config('threads', ?)", threads)
        answers.append(tuples(db, "SELECT * FROM time_by('kernel') WHERE steps = 'all'"))
    assert answers[0] == answers[1]
    assert sum(row[3] for row in answers[0]) == value(db, "SELECT span_ns FROM gpu_usage")


def test_errors_name_what_to_do(simulated):
    db = connect(simulated / "before.sqlite")
    assert "it is a comma list of: stage, step, device" in error(
        db, "SELECT * FROM time_by('colour')"
    )
    assert "add 'cause' to dimensions" in error(db, "SELECT cause FROM time_by('range')")
    assert "no modules were recorded" in error(db, "SELECT * FROM time_by('module')")
