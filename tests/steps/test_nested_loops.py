"""Programs that have more than one loop: which of them gives the steps."""

import pytest
from support.host import rows, tuples
from support.loops import ADAM, ADD, GEMM, MS, NORM, US, Program, forward, start_up, train_step

DECODE = ["rms_norm", "gemv", "rotary", "paged_attention", "gemv", "silu", "gemv"] * 8


def steps(program, folder):
    db, path = program.connect(folder)
    return rows(db, "SELECT * FROM gpu_steps(?)", path)


def durations(program, folder):
    return [row["duration_ns"] for row in steps(program, folder)]


def batch(p, *, backward):
    p.upload(100 * US)
    p.kernel("embedding_lookup", 50 * US)
    forward(p)
    p.kernel("nll_loss_forward", 50 * US)
    for name in ["ampere_sgemm_128x64_nt", ADD] * 4 * backward:
        p.kernel(name, 200 * US)
    p.wait()


@pytest.mark.parametrize("gathered", [2, 4, 8])
def test_batches_whose_gradients_accumulate_are_one_step(tmp_path, gathered):
    p = Program()
    for _ in range(10):
        with p.step():
            for _ in range(gathered):
                batch(p, backward=True)
            p.kernel(ADAM, 400 * US)
            p.wait()
    assert durations(p, tmp_path) == p.durations()


def with_evaluations(name, batches, evaluation=None):
    p = Program()
    for n in range(1, 36):
        train_step(p, name)
        for _ in range(batches * (n % 10 == 0)):
            with p.range(evaluation):
                batch(p, backward=False)
    return p


@pytest.mark.parametrize("names", [(None, None), ("train_step", "validation_step")], ids=str)
@pytest.mark.parametrize("batches", [5, 15])
def test_an_evaluations_batches_are_steps_of_their_own_kind(tmp_path, names, batches):
    found = steps(with_evaluations(names[0], batches, names[1]), tmp_path)
    assert [row["kind"] for row in found] == (["train"] * 10 + ["eval"] * batches) * 3 + [
        "train"
    ] * 5
    assert {row["state"] for row in found} == {"steady", "eval"}


@pytest.mark.parametrize("batches", [5, 15])
def test_an_evaluation_with_no_range_makes_the_marked_step_before_it_slow(tmp_path, batches):
    found = steps(with_evaluations("train_step", batches), tmp_path)
    assert [row["range"] for row in found] == ["train_step"] * 35
    assert [row["step"] for row in found if row["state"] != "steady"] == [10, 20, 30]


def test_ranges_of_a_pipelines_forward_passes_are_not_steps(tmp_path):
    p = Program()
    for _ in range(6):
        with p.step():
            for _ in range(8):
                with p.range("forward_step"):
                    forward(p)
            for name in ["ampere_sgemm_128x64_nt", ADD] * 32 + [ADAM]:
                p.kernel(name, 400 * US)
            p.wait()
    assert durations(p, tmp_path) == p.durations()


@pytest.mark.parametrize("each", [1, 12])
def test_epochs_are_steps_only_if_they_have_one_each(tmp_path, each):
    p = Program()
    for epoch in range(4):
        with p.range(f"epoch {epoch}"):
            for _ in range(each):
                train_step(p)
    assert durations(p, tmp_path)[1:] == p.durations()[1:]


def test_stages_that_never_wait_are_not_steps(tmp_path):
    p = Program()
    for _ in range(40):
        with p.step():
            p.kernel("limit_time_step", 50 * US)
            p.wait()
            for name in ["halo", "flux_x", "flux_y", "flux_z", "update"] * 3:
                p.kernel(name, 200 * US)
    assert len(steps(p, tmp_path)) == 40


@pytest.mark.parametrize("iterations", [(2, 6), (9, 10), (10, 30), (60, 120)], ids=str)
@pytest.mark.parametrize("count", [6, 20])
def test_a_solvers_iterations_vary_within_a_time_step(tmp_path, iterations, count):
    p = Program()
    start_up(p)
    for _ in range(count):
        with p.step():
            for name in ("advect", "diffuse", "right_side"):
                p.kernel(name, 300 * US)
            for _ in range(p.random.randint(*iterations)):
                for name in ("spmv", "dot", "axpy", "axpy", "dot"):
                    p.kernel(name, 50 * US)
                p.wait()
            p.kernel("project", 200 * US)
            p.wait()
    found = durations(p, tmp_path)
    assert (len(found), sum(found)) == (count, pytest.approx(sum(p.durations()), rel=0.05))


@pytest.mark.parametrize(
    ("trials", "each"),
    [([f"convolve_{n // 8}" for n in range(160)], 2 * MS), (["flush", "matmul"] * 200, 330 * US)],
    ids=["many kernels", "one kernel"],
)
def test_tuning_that_takes_most_of_the_time_is_start_up(tmp_path, trials, each):
    p = Program()
    for name in trials:
        p.kernel(name, each)
    p.wait()
    for _ in range(10):
        train_step(p)
    assert durations(p, tmp_path) == p.durations()


@pytest.mark.parametrize(("eager", "replays"), [(3, 20), (11, 20)])
def test_eager_steps_before_a_graph_are_start_up(tmp_path, eager, replays):
    p = Program()
    for _ in range(eager):
        for name in ["embed", *DECODE]:
            p.kernel(name, 20 * US)
        p.wait()
    for _ in range(replays):
        with p.step():
            p.replay(["embed", *DECODE])
            p.wait()
    db, path = p.connect(tmp_path)
    found = tuples(db, "SELECT duration_ns FROM gpu_steps(?)", path)
    assert [duration for (duration,) in found] == p.durations()
    assert ("start_up",) in tuples(db, "SELECT kind FROM profile_findings(?)", path)


def test_a_servers_tokens_are_its_steps_and_not_the_layers_of_its_prefill(tmp_path):
    p = Program()
    for tokens in (9, 25, 14, 31, 6):
        for name in [NORM, GEMM, "rotary", "attend", GEMM, NORM, GEMM, "silu", GEMM] * 8:
            p.kernel(name, 350 * US)
        p.wait()
        for _ in range(tokens):
            p.kernel("embed", 3 * US)
            p.replay(DECODE)
            p.kernel("head", 100 * US)
            p.kernel("argmax", 10 * US)
            p.wait()
    assert len(steps(p, tmp_path)) == 9 + 25 + 14 + 31 + 6


@pytest.mark.parametrize(("after", "told"), [(30 * MS, True), (200 * MS, False)])
def test_a_slow_step_is_a_finding_only_in_a_loop_with_most_of_the_work(tmp_path, after, told):
    p = Program()
    for n in range(20):
        train_step(p, load=40 * MS if n == 12 else 100 * US)
    p.kernel("export", after)
    db, path = p.connect(tmp_path)
    assert (("slow_step",) in tuples(db, "SELECT kind FROM profile_findings(?)", path)) == told


@pytest.mark.parametrize(
    ("launches", "count"),
    [
        pytest.param(("a|b|c|" * 4 + "u|") * 20, 20, id="stages that each wait"),
        pytest.param(("ab" * 10 + "r|") * 30, 300, id="a residual now and then"),
        pytest.param("abc" * 30 + "a|", 30, id="a last diagonal block"),
        pytest.param("aa" + "abc|" * 20, 20, id="a small loop that touches a big one"),
        pytest.param("i" * 12 + "B|", 0, id="set-up and one kernel"),
        pytest.param("B|" + "ab|" * 100, 100, id="one kernel and a loop"),
    ],
)
def test_small_programs(tmp_path, launches, count):
    """A letter is a kernel, of which B is long and r reduces; a bar is a wait."""
    p = Program()
    for name in launches:
        if name == "|":
            p.wait()
        else:
            p.kernel("reduce_kernel" if name == "r" else name, 50 * MS if name == "B" else 100 * US)
    db, path = p.connect(tmp_path)
    sql = "SELECT total(steps) FROM run_stages(?)"
    assert tuples(db, sql, path) == [(count,)]
