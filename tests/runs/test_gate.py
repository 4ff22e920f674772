"""The gate, and what makes two runs the same work, on loops whose steps are given."""

import json

import numpy as np
import pytest
from support.host import edit, rows, tuples
from support.profiles import Profile

MS = 1_000_000


def loop(path, times, *, kernel="work", grid=1000, marker=lambda n: f"step {n}"):
    """Each step is host work and then a kernel of 0.5 ms, which it waits for."""
    profile, now = Profile(path), MS
    for n, time in enumerate(times):
        end = now + round(time * MS)
        profile.range(marker(n), now, end)
        profile.call("cudaLaunchKernel", end - MS // 2 - 10, end - MS // 2, correlation=n + 1)
        profile.kernel(kernel, end - MS // 2, end, grid=(grid, 1, 1), correlation=n + 1)
        now = end
    return str(profile.save())


@pytest.fixture
def answer(db, tmp_path):
    def first_row(before, after, later=None, **both):
        paths = (
            loop(tmp_path / "a", before, **both),
            loop(tmp_path / "b", after, **both | (later or {})),
        )
        found = rows(db, "SELECT * FROM run_diff(?, ?)", *paths)
        status = 1 if found[0]["low_pct"] >= 5 else 0 if found[0]["high_pct"] < 5 else 2
        for path in paths:
            (tmp_path / path).unlink()
        return found[0] | {"status": status, "rows": found}

    return first_row


@pytest.mark.once
def test_a_slowdown_of_a_fifth_never_passes_in_six_noisy_steps(answer):
    noise = np.random.default_rng(1).lognormal(0, 0.05, (40, 2, 6))
    statuses = [answer(10 * before, 12 * after)["status"] for before, after in noise]
    assert 0 not in statuses
    assert statuses.count(1) >= 20


@pytest.mark.once
def test_noise_that_drifts_seldom_fails(answer):
    chance = np.random.default_rng(2)
    deviations = chance.normal(0, 0.05, (30, 2, 50))
    for step in range(1, 30):
        deviations[step] = 0.8 * deviations[step - 1] + 0.6 * deviations[step]
    statuses = [answer(*10 * np.exp(pair))["status"] for pair in deviations.transpose(2, 1, 0)]
    assert statuses.count(1) <= 1


def test_steps_that_alternate_are_judged_by_their_mean(answer):
    found = answer([8, 230] * 10, [180] * 20)
    assert (found["before_ns"], found["after_ns"], found["status"]) == (119 * MS, 180 * MS, 1)
    assert answer([8, 230] * 10, [230, 8] * 15)["status"] == 0


def test_work_that_shrinks_alike_in_both_runs_is_no_noise(answer):
    shrinking = np.linspace(40, 2, 60)
    assert answer(shrinking, shrinking * 1.01)["status"] == 0
    assert answer(shrinking, shrinking * 1.1)["status"] == 1


def test_one_stall_is_named_and_two_are_the_runs_cost(answer):
    found = answer([10] * 20, [10] * 10 + [60] + [10] * 9)
    assert (found["status"], found["change_pct"]) == (0, pytest.approx(25))
    assert "Step 11 of the later run stalled, and took 60.0 ms" in found["note"]
    assert answer([10] * 20, ([10] * 7 + [60]) * 2 + [10] * 4)["status"] != 0


def test_the_same_work_in_more_chunks_is_compared_as_a_whole(answer):
    found = answer([4] * 30, [1.5] * 120, {"grid": 250})
    assert (found["item"], found["verdict"], found["status"]) == ("whole loop", "slower", 1)
    assert [found["before_ns"], found["after_ns"]] == pytest.approx([120 * MS, 180 * MS])
    assert answer([4] * 30, [1.5] * 120)["verdict"] == "faster"


def test_a_bigger_grid_is_told_and_not_taken_for_more_work(answer):
    found = answer([4] * 30, [1.5] * 30, {"grid": 8000})
    assert found["verdict"] == "faster"
    assert "8.00 times the threads or bytes" in found["note"]


@pytest.mark.parametrize(
    ("before", "after", "one"),
    [
        ("main_48_gpu", "main_49_gpu", True),
        ("__omp_offloading_fd02_4a1b9c_solve_l48", "__omp_offloading_803_77e01d_solve_l52", True),
        ("nvkernel_main_F1L48_2", "nvkernel_main_F1L50_2", True),
        ("triton_poi_fused_add_3", "triton_poi_fused_add_11", True),
        ("void scale<4>(float*)", "void scale<8>(float*)", False),
        ("gemm_f16_128x64", "gemm_bf16_128x64", False),
    ],
)
def test_names_that_differ_in_a_line_or_a_hash_are_one_kernel(db, tmp_path, before, after, one):
    paths = [
        loop(tmp_path / side, [1] * 8, kernel=name) for side, name in [("a", before), ("b", after)]
    ]
    found = tuples(db, "SELECT name, verdict FROM kernel_diff(?, ?) ORDER BY 2", *paths)
    assert found == ([(after, "same")] if one else [(before, "gone"), (after, "new")])


def screen(db, before, after, gate=5):
    sql = """SELECT answer, exit_status FROM kstats_answer
             WHERE before_profile = ? AND after_profile = ?"""
    return tuples(db, f"{sql} AND fail_if_step_slower = {gate} AND width = 160", before, after)[0]


@pytest.mark.parametrize(("times", "status"), [([10] * 8, 0), ([12] * 8, 1), ([8, 9, 14], 2)])
def test_the_status_says_what_is_shown(db, tmp_path, times, status):
    assert screen(db, loop(tmp_path / "a", [10] * 8), loop(tmp_path / "b", times))[1] == status


def test_kernels_that_replaced_each_other_share_a_row(db, tmp_path):
    before = loop(tmp_path / "a", [1] * 8, kernel="ampere_sgemm_128x64_nn")
    after = loop(tmp_path / "b", [1] * 8, kernel="nvjet_tst_256x128_TNN")
    lines = screen(db, before, after)[0].splitlines()
    row = next(n for n, line in enumerate(lines) if line.startswith("nvjet_tst_256x128_TNN"))
    assert lines[row].split()[1:6] == ["new", "500", "us", "500", "us"]
    assert lines[row + 1].split() == ["in", "place", "of", "ampere_sgemm_128x64_nn"]


def test_a_program_gets_what_replaced_what_under_keys(db, tmp_path):
    def record(name, times):
        profile, now = Profile(tmp_path / name), MS
        for _ in range(8):
            start = now
            for kernel, time in times.items():
                profile.call("cudaLaunchKernel", now + 5, now + 10, correlation=now)
                profile.kernel(kernel, now + 10, now + 10 + time, correlation=now)
                now += 10 + time
            profile.range("step", start, now)
        return str(profile.save())

    paths = (
        record("a", {"a_sgemm": 9000, "b_sgemm": 2000, "kept": 8000}),
        record("b", {"nvjet_x": 3000, "nvjet_y": 2000, "nvjet_z": 1000, "kept": 8000}),
    )
    sql = """SELECT answer FROM kstats_answer
             WHERE before_profile = ? AND after_profile = ? AND format = 'json'"""
    keys = ["label", "before_ns", "after_ns", "kernels_before", "kernels_after", "replaced_name"]
    kernels = json.loads(tuples(db, sql, *paths)[0][0])["kernels"]
    assert [[kernel[key] for key in keys] for kernel in kernels] == [
        ["nvjet_x", 11000, 6000, 2, 3, "a_sgemm"],
        ["kept", 8000, 8000, 1, 1, None],
    ]
    text = screen(db, *paths)[0]
    assert "nvjet_x (and 2)" in text
    assert "in place of a_sgemm (and 1)" in text


def test_a_change_of_gpu_is_said_first(db, tmp_path):
    paths = [loop(tmp_path / name, [1] * 8) for name in "ab"]
    for path, gpu in zip(paths, ["A100", "H100"], strict=True):
        table = "DROP TABLE IF EXISTS TARGET_INFO_GPU; CREATE TABLE TARGET_INFO_GPU (id, name)"
        edit(path, f"{table}; INSERT INTO TARGET_INFO_GPU VALUES (0, '{gpu}')")
    assert screen(db, *paths)[0].startswith("The GPU changed, from A100 to H100.\nThe later run")


def test_a_slower_kind_of_step_fails_the_gate_alone(db, tmp_path):
    def serve(name, prefill):
        times = ([prefill] + [10] * 19) * 6
        return loop(
            tmp_path / name,
            times,
            marker=lambda n: (
                f"execute_context_{int(n % 20 == 0)}({512 * (n % 20 == 0)})_generation_1(1)"
            ),
        )

    paths = serve("a", 20), serve("b", 26)
    sql = "SELECT item, before_ns, after_ns, verdict FROM run_diff(?, ?) WHERE section = 'kind'"
    assert sorted(tuples(db, sql, *paths)) == [
        ("decode", 10 * MS, 10 * MS, "same"),
        ("prefill", 20 * MS, 26 * MS, "slower"),
    ]
    text, status = screen(db, *paths)
    assert status == 1
    assert "a prefill step is slower" in text
