"""Steps are found with no help, in simulated programs and in real ones."""

import csv
import statistics

import pytest
from support.host import SHARED, error, rows, shared, tuples, value
from support.loops import ADD, GEMM, MS, NORM, US, Program, forward, start_up, train_step, training
from support.writers import WRITERS


def durations(program, folder, where="1", writer="nsys"):
    db, path = program.connect(folder, writer)
    return [d for (d,) in tuples(db, f"SELECT duration_ns FROM gpu_steps(?) WHERE {where}", path)]


def launches(program, folder):
    db, path = program.connect(folder)
    return [n for (n,) in tuples(db, "SELECT launches FROM gpu_steps(?)", path)]


def kernel_counts(program):
    return [sum(o.kind == "kernel" for o in step) for step in program.steps]


def real_answers():
    if not SHARED.is_dir():
        return [{"file": "absent"}]
    with (SHARED / "steps.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("step_by", ["auto", "kernels"])
@pytest.mark.parametrize("answer", real_answers(), ids=lambda answer: answer["file"])
def test_real_programs(db, answer, step_by):
    sql = "SELECT state, duration_ns, pid FROM gpu_steps(?) WHERE step_by = ?"
    path, count = str(shared(answer["file"])), int(answer["steps"])
    if not count:
        assert "no steps were found" in error(db, sql, path, step_by)
        return
    found = rows(db, sql, path, step_by)
    found = [row for row in found if row["pid"] == found[0]["pid"]]
    assert abs(len(found) - count) <= max(1, 0.02 * count)
    steady = [row["duration_ns"] for row in found if row["state"] in ("steady", "slow")]
    assert statistics.median(steady) / MS == pytest.approx(float(answer["median_step_ms"]), 0.05)


@pytest.mark.parametrize("marked", [False, True])
@pytest.mark.parametrize("phases", [False, True])
def test_a_training_loop_after_its_start_up(tmp_path, marked, phases):
    program = training(marked=marked, phases=phases)
    assert durations(program, tmp_path) == program.durations()
    assert durations(program, tmp_path, "step_by = 'kernels'") == program.durations(marked=False)


@pytest.mark.parametrize("writer", WRITERS)
def test_every_format_has_the_same_steps(tmp_path, writer):
    program = training(8, marked=True)
    assert durations(program, tmp_path, writer=writer) == program.durations()


@pytest.mark.parametrize("layers", [1, 2, 3, 24, 80])
@pytest.mark.parametrize("count", [3, 4, 11])
def test_layers_are_not_steps(tmp_path, layers, count):
    p = Program()
    start_up(p, layers)
    for _ in range(count):
        train_step(p, layers=layers)
    assert durations(p, tmp_path) == p.durations()


def test_ranges_of_layers_are_not_steps(tmp_path):
    p = Program()
    for _ in range(6):
        with p.step():
            p.kernel("embedding_lookup", 20 * US)
            for layer in range(12):
                with p.range(f"layer {layer}"):
                    forward(p, 1)
            p.kernel("sample_token", 20 * US)
            p.wait()
    assert durations(p, tmp_path) == p.durations()


def test_a_loop_that_never_waits(tmp_path):
    p = Program()
    p.kernel("fill", 10 * US)
    for _ in range(200):
        with p.step():
            for name in ("flux", "update", "boundary"):
                p.kernel(name, 100 * US)
    p.wait()
    assert durations(p, tmp_path) == p.durations()


def test_one_kernel_is_the_loop(tmp_path):
    p = Program()
    for _ in range(50):
        with p.step():
            p.kernel("stencil", 100 * US)
    assert durations(p, tmp_path) == p.durations()


@pytest.mark.parametrize("seed", range(5))
def test_streams_interleave_differently_in_each_step(tmp_path, seed):
    p = Program(seed=seed, noise=0.3)
    for _ in range(40):
        with p.step():
            p.kernel("prepare", 50 * US)
            lanes = [7] * 6 + [8] * 6
            p.random.shuffle(lanes)
            for stream in lanes:
                p.kernel(GEMM if stream == 7 else ADD, 100 * US, stream=stream)
            p.wait()
    assert durations(p, tmp_path) == p.durations()


@pytest.mark.parametrize("seed", range(5))
def test_steps_differ_a_little(tmp_path, seed):
    p = Program(seed=seed)
    start_up(p)
    for n in range(40):
        with p.step():
            p.upload(50 * US)
            p.kernel("embedding_lookup", 50 * US)
            forward(p, 8)
            for _ in range(p.random.randrange(3)):
                p.kernel("clip_gradient", 10 * US)
            if n % 10 == 9:
                p.kernel("mean_for_the_log", 10 * US)
            p.kernel("update", 200 * US)
            p.wait()
    assert launches(p, tmp_path) == kernel_counts(p)


def test_a_process_with_two_gpus_has_the_same_steps_on_each(tmp_path):
    p = Program()
    for _ in range(10):
        for device in p.random.sample([0, 1], 2):
            p.device = device
            p.kernel("scatter", 20 * US)
            forward(p)
            p.kernel("gather", 20 * US)
        p.wait()
    db, path = p.connect(tmp_path)
    sql = "SELECT device, count(*), sum(launches) FROM gpu_steps(?) GROUP BY 1"
    [(_, *first), (_, *second)] = tuples(db, sql, path)
    assert first == [10, 220]
    assert second[0] == 10


def test_work_that_another_thread_launches_is_the_steps(tmp_path):
    p = Program()
    for n in range(5):
        with p.step(f"step {n}"):
            p.kernel(GEMM, MS)
            p.tid += 1
            p.kernel(NORM, MS)
            p.tid -= 1
    assert launches(p, tmp_path) == [2] * 5
    assert durations(p, tmp_path) == p.durations()


@pytest.mark.parametrize("name", ["ProfilerStep#7", "step 0", "iteration"])
def test_one_marked_step_is_enough(tmp_path, name):
    p = Program()
    train_step(p, name)
    db, path = p.connect(tmp_path)
    sql = "SELECT step, range, duration_ns FROM gpu_steps(?)"
    assert tuples(db, sql, path) == [(1, name, *p.durations())]


def test_vllms_ranges_differ_in_every_step(tmp_path):
    p = Program()
    names = [f"execute_4_context_0(sq0sk0)_generation_4(sq4sk{keys})" for keys in range(90, 95)]
    for name in names:
        train_step(p, name)
    db, path = p.connect(tmp_path)
    assert tuples(db, "SELECT range FROM gpu_steps(?)", path) == [(name,) for name in names]


def test_step_by_names_the_ranges(tmp_path):
    program = training(6, marked=True, phases=True)
    db, path = program.connect(tmp_path)
    sql = "SELECT range FROM gpu_steps(?) WHERE step_by = ?"
    assert tuples(db, sql, path, "forward") == [("forward",)] * 6
    assert tuples(db, sql, path, "step [24]") == [("step 2",), ("step 4",)]
    assert tuples(db, sql, path, "kernels") == [(None,)] * 6
    assert "'epoch'" in error(db, sql, path, "epoch")


@pytest.mark.parametrize(
    ("marked", "how"), [(True, "the ranges 'step #'"), (False, "the launches")]
)
def test_profile_info_says_how_steps_were_found(tmp_path, marked, how):
    db, path = training(6, marked=marked).connect(tmp_path)
    sql = "SELECT value FROM profile_info(?) WHERE key = ?"
    assert (value(db, sql, path, "steps"), value(db, sql, path, "steps_found_by")) == (6, how)


@pytest.mark.parametrize("seed", range(10))
def test_launches_in_no_order_are_no_loop(tmp_path, seed):
    p = Program(seed=seed)
    for _ in range(300):
        p.kernel(f"kernel_{p.random.randrange(40)}", 100 * US)
    db, path = p.connect(tmp_path)
    assert "no steps were found" in error(db, "SELECT * FROM gpu_steps(?)", path)


@pytest.mark.parametrize("table", ["gpu_steps(?)", "kernel_stats(?) WHERE steps = 'steady'"])
def test_two_turns_are_no_loop_and_the_error_says_how_to_mark_steps(tmp_path, table):
    p = Program()
    for name in ["a", "b", "c", "d"] * 2:
        p.kernel(name, 100 * US)
    db, path = p.connect(tmp_path)
    message = error(db, f"SELECT * FROM {table}", path)
    assert "no steps were found" in message
    assert "step_by" in message


def test_unlike_layers_that_share_a_kernel_are_no_steps(tmp_path):
    p = Program()
    for layer in range(12):
        for part in ("pad", "convolve", "pool"):
            p.kernel(f"{part}_{layer}", 100 * US)
        p.kernel(ADD, 10 * US)
    db, path = p.connect(tmp_path)
    assert "no steps were found" in error(db, "SELECT * FROM gpu_steps(?)", path)


def test_a_server_whose_kernels_vary_with_its_batch(tmp_path):
    p = Program()
    for _ in range(30):
        gemm = f"gemm_for_{p.random.randrange(6)}_rows"
        with p.step():
            p.kernel("embedding_lookup", 10 * US)
            for name in [NORM, gemm, "rotate", "attend", ADD] * 8:
                p.kernel(name, 50 * US)
            p.kernel("sample_token", 10 * US)
            p.wait()
    assert durations(p, tmp_path) == p.durations()
