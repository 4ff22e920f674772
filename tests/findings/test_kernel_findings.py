"""The rules about kernels: each finds its planted fault, and nothing else."""

import pytest
from planted import MS, SMS, US, Run, faults, findings, only_fault
from support.host import rows, tuples, value

WHOLE = "profile_findings WHERE steps = 'all'"


def with_extra(profile, duration, count=40, **more):
    """A healthy run, with a kernel `extra` that takes `duration(i)` in step i."""
    run = Run(profile)
    run.steps(count, lambda i: run.kernel("extra", duration(i), **more))
    return profile.connect()


@pytest.mark.parametrize("seed", range(5))
def test_a_healthy_run_has_only_hot_kernels(profile, seed):
    Run(profile, seed=seed).steps()
    Run(profile, seed=seed + 10, device=1, pid=200).steps()
    found = findings(profile.connect())
    assert [(row["kind"], row["label"]) for row in found] == [
        ("hot_kernel", "gemm"),
        ("hot_kernel", "softmax"),
    ]


def test_noisy_kernels_are_no_fault(profile):
    run = Run(profile)
    for _ in range(24):
        for k in range(30):
            run.kernel(f"k{k}", 100 * US * run.random.lognormvariate(0, 0.15))
    assert findings(profile.connect()) == []


def test_the_edge_of_one_wide_mode_is_no_second_speed(profile):
    spread = [700, 750, 800, 1000, 1100, 1700, 1200, 650, 1650, 900, 1000, 1750]
    assert faults(profile.kernels("k", [d * US for d in spread], gap=0).connect()) == []


def test_hot_kernels(profile):
    run = Run(profile)
    for _ in range(10):
        run.kernel("a", 5 * MS).kernel("b", 3500 * US).kernel("c", MS).kernel("d", 500 * US)
    db = profile.connect()
    first, second = findings(db)
    assert first["seen"] == (
        "a takes 5.00 ms a step, 50 % of kernel time, in 1 launch a step; "
        "the biggest 2 of the 4 kernels make 85 %."
    )
    assert (first["impact_ns"], first["impact_pct"]) == (50 * MS, 50)
    assert (second["label"], second["impact_ns"]) == ("b", 35 * MS)
    assert [row["cum_share_pct"] for row in rows(db, first["evidence_sql"])] == [50, 85]


@pytest.mark.parametrize(
    ("name", "duration", "advice"),
    [
        ("void cudnn::nchwToNhwcKernel<float>(float *)", MS, "channels_last"),
        ("void at::elementwise_kernel<at::direct_copy_kernel_cuda>(int)", MS, ".contiguous()"),
        ("void at::vectorized_elementwise_kernel<4>(int)", MS, "fuse them"),
        ("ampere_sgemm_128x64_tn", MS, "16-bit"),
        ("mine", 2 * US, "too short"),
        ("mine", MS, "ncu"),
    ],
)
def test_advice_fits_the_hot_kernel(profile, name, duration, advice):
    [hot] = findings(profile.kernels(name, [duration] * 100, gap=0).connect())
    assert advice in hot["advice"]


def test_overlapping_launches_cannot_save_more_than_the_busy_time(profile):
    for stream in range(4):
        profile.kernels("k", [MS] * 5, stream=stream, gap=0)
    [hot] = findings(profile.connect())
    assert (hot["impact_ns"], hot["impact_pct"]) == (5 * MS, 100)


def test_hidden_graphs(profile):
    run = Run(profile)
    run.steps(then=lambda _: run.graph(3 * MS))
    db = profile.connect()
    found = only_fault(db, "hidden_graphs")
    assert found["impact_ns"] == 120 * MS
    assert "in 1 launch a step of 1 CUDA graph" in found["seen"]
    assert "--cuda-graph-trace=node" in found["next_command"]
    assert [row["total_ns"] for row in rows(db, found["evidence_sql"])] == [120 * MS]
    assert not any("[CUDA" in row["label"] for row in findings(db) if row["kind"] == "hot_kernel")


@pytest.mark.parametrize("every", [2, 20])
def test_that_a_bigger_problem_takes_longer_is_no_finding_about_the_kernel(profile, every):
    run = Run(profile)

    def extra(i):
        big = i % every == 1
        run.kernel("extra", 4 * MS if big else 100 * US, grid=(8000 if big else 200, 1, 1))

    run.steps(then=extra)
    found = faults(profile.connect())
    assert [row["kind"] for row in found] == ["slow_step"] * (every == 20)
    assert all("in extra, larger grids" in row["seen"] for row in found)


def test_a_slow_shape_that_is_no_bigger(profile):
    run = Run(profile)
    run.steps(
        then=lambda _: run.kernel("x", MS, grid=(200, 2, 1)).kernel("x", 99 * US, grid=(400, 1, 1))
    )
    assert "each thread" in only_fault(profile.connect(), "shape_spread")["advice"]


def test_shapes_that_take_the_same_time_are_no_fault(profile):
    run = Run(profile)
    run.steps(then=lambda i: run.kernel("extra", run.jitter(MS), grid=(200 + i % 2, 1, 1)))
    assert faults(profile.connect()) == []


def test_a_tail_that_shape_does_not_explain(profile):
    db = with_extra(profile, lambda i: 5 * MS if i in (11, 17, 52, 90) else 500 * US, count=100)
    by_kind = {row["kind"]: row for row in faults(db)}
    assert set(by_kind) == {"long_tail", "slow_step"}
    found = by_kind["long_tail"]
    assert found["impact_ns"] == 4 * 4500 * US
    assert "4 of 100 launches take about 5.00 ms, and the rest 500 us" in found["seen"]
    assert "--launch-skip 11 " in found["next_command"]
    assert [row["calls"] for row in rows(db, found["evidence_sql"]) if row["calls"]] == [96, 4]


def test_two_speeds_in_a_repeating_pattern(profile):
    # The first launch is slow too, but so is the first of every step: it is no warm-up.
    db = with_extra(profile, lambda i: 3 * MS if i % 5 in (0, 2) else 500 * US)
    found = only_fault(db, "two_speeds")
    assert found["impact_ns"] == 16 * 2500 * US
    assert "16 of 40 launches, in a repeating pattern," in found["seen"]


def test_slow_launches_in_one_stretch(profile):
    db = with_extra(profile, lambda i: 3 * MS if 15 <= i < 25 else 500 * US)
    found = only_fault(db, "two_speeds")
    assert "all in one stretch" in found["seen"]
    assert "kernel_trend" in found["evidence_sql"]


def test_evidence_narrows_to_the_uneven_shape_and_device(profile):
    for device in (0, 1):
        run = Run(profile, device=device)
        for i in range(40):
            run.step().kernel("extra", 500 * US, grid=(300, 1, 1))
            run.kernel("extra", 9 * MS if device and i in (7, 30) else 500 * US)
    db = profile.connect()
    [found] = [row for row in faults(db) if row["kind"] == "long_tail"]
    assert "(grid 400x1x1, block 128x1x1) on device 1" in found["seen"]
    assert [row["calls"] for row in rows(db, found["evidence_sql"]) if row["calls"]] == [38, 2]


def test_slow_first_launches_and_the_warmup_that_ends_them(profile):
    db = with_extra(profile, lambda i: [9 * MS, 4 * MS, 2 * MS][i] if i < 3 else 500 * US)
    assert "includes 3 warm-up steps" in only_fault(db, "start_up")["seen"]
    found = only_fault(db, "slow_start", WHOLE)
    assert found["impact_ns"] == 13500 * US
    assert "the first 3 launches of extra average 5.00 ms" in found["seen"]
    assert "warmup = 3 " in found["advice"]
    assert rows(db, found["evidence_sql"])[0]["max_ns"] == 9 * MS
    assert "warmup = 3 " in only_fault(db, "slow_start", f"{WHOLE} AND warmup = 1")["advice"]
    assert faults(db, f"{WHOLE} AND warmup = 3") == []


def test_warmup_counts_launches_of_every_shape(profile):
    run = Run(profile)

    def extra(i):
        run.kernel("extra", 500 * US, grid=(300, 1, 1))
        run.kernel("extra", 5 * MS if i == 0 else 500 * US)

    run.steps(then=extra)
    db = profile.connect()
    assert "warmup = 2 " in only_fault(db, "slow_start", WHOLE)["advice"]
    assert faults(db, f"{WHOLE} AND warmup = 2") == []


def test_the_start_of_a_window_is_no_warmup(profile):
    db = with_extra(profile, lambda i: 9 * MS if i == 10 else 500 * US)
    start = value(db, "SELECT start FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE end - start = 9e6")
    only_fault(db, "long_tail", "profile_findings WHERE from_time = ?", start)


def test_throttling_is_one_finding_for_all_kernels(profile):
    run = Run(profile)
    for i in range(80):
        run.step(pace=1 if i < 40 else 1.3)
    db = profile.connect()
    found = only_fault(db, "drift")
    assert found["seen"].startswith("3 kernels get slower")
    assert found["impact_ns"] == pytest.approx(40 * 300 * US, rel=0.1)
    medians = [row["p50_ns"] for row in rows(db, found["evidence_sql"])]
    assert medians[-1] / medians[0] == pytest.approx(1.3, rel=0.1)


@pytest.mark.parametrize(("slope", "word"), [(20 * US, "slower"), (-20 * US, "faster")])
def test_a_steady_drift_is_not_also_two_speeds(profile, slope, word):
    found = only_fault(with_extra(profile, lambda i: MS + slope * (i - 40), count=80), "drift")
    assert found["seen"].startswith(f"1 kernel gets {word}")


def test_a_changing_mix_of_shapes_is_no_drift(profile):
    run = Run(profile)
    run.steps(
        then=lambda i: run.kernel("x", (400 + i // 20 * 200) * US, grid=(400, 1 + i // 20, 1))
    )
    assert faults(profile.connect()) == []


def test_small_grid(profile):
    db = with_extra(profile, lambda _: 500 * US, grid=(5, 2, 1))
    found = only_fault(db, "small_grid")
    assert found["impact_ns"] == 20 * MS
    assert f"only 10 blocks (grid 5x2x1, block 128x1x1) for the {SMS} SMs" in found["seen"]
    assert ("extra", 20 * MS) in [row[:2] for row in tuples(db, found["evidence_sql"])]


def test_a_grid_that_nearly_fills_the_gpu_is_no_fault(profile):
    assert faults(with_extra(profile, lambda _: 500 * US, grid=(SMS - 4, 1, 1))) == []


def test_small_grids_that_fill_the_gpu_together_are_no_fault(profile):
    Run(profile)
    for stream in range(8):
        profile.kernels("k", [MS] * 10, stream=stream, grid=(10, 1, 1))
    assert faults(profile.connect()) == []


def test_no_small_grid_without_an_sm_count(profile):
    assert faults(profile.kernels("k", [MS] * 10, grid=(1, 1, 1)).connect()) == []


def test_one_fix_takes_all_the_kernels_that_it_changes(profile):
    run = Run(profile)
    for k in range(10):
        run.kernel(f"k{k}", MS + k * US, grid=(1, 1, 1))
    [found] = findings(profile.connect())
    assert (found["fix"], found["label"]) == ("fill_gpu", "k9")
    assert found["impact_ns"] == 10 * MS + 45 * US
    assert found["evidence"].count("only 1 block") == 3
