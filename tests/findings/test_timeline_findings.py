"""The rules about the timeline: each finds its planted fault, and nothing else."""

import pytest
from planted import MS, US, Run, faults, only_fault
from support.host import rows, value
from support.profiles import Profile


def stalled(profile, host_call, **more):
    """The GPU waits 200 us more before each step but the first."""
    run = Run(profile).step()
    for _ in range(39):
        run.idle(200 * US, host_call, **more).step(late=True)
    return profile.connect()


@pytest.mark.parametrize(
    ("cause", "host_call"),
    [
        ("sync", "cudaStreamSynchronize"),
        ("copy", "cudaMemcpy"),
        ("alloc", "cudaMalloc"),
        ("launch", "cudaLaunchKernel"),
        ("api", "cudaStreamCreate"),
        ("os", "read"),
        ("host", None),
    ],
)
def test_idle_time_by_cause(profile, cause, host_call):
    db = stalled(profile, host_call, **({"table": "OSRT_API"} if cause == "os" else {}))
    found = only_fault(db, f"idle_{cause}")
    # The call takes all but 10 ns of 200 us. Of the 2 us before it, the next launch takes 5 ns.
    each = {"host": 202 * US - 5, "launch": 200 * US - 5}.get(cause, 200 * US - 10)
    assert found["impact_ns"] == 39 * each
    assert found["impact_pct"] == pytest.approx(
        100 * found["impact_ns"] / value(db, "SELECT span_ns FROM gpu_usage")
    )
    assert f"the longest {round(each / US)} us" in found["seen"]
    assert (f", in {host_call}" in found["seen"]) == bool(host_call)
    assert "from_time" not in found["advice"]
    evidence = {(r["cause"], r["duration_ns"]) for r in rows(db, found["evidence_sql"])}
    assert evidence == {(cause, 202 * US)}


def test_idle_time_with_work_queued(profile):
    run = Run(profile)
    run.steps(then=lambda _: run.idle(200 * US))
    assert only_fault(profile.connect(), "idle_queued")["impact_ns"] == 39 * 202 * US


def test_idle_time_with_no_calls_recorded(profile):
    found = only_fault(profile.kernels("k", [MS] * 10, gap=MS).connect(), "idle_unknown")
    assert found["impact_ns"] == 9 * MS
    assert found["next_command"].startswith("nsys profile --trace=cuda")


def test_one_long_gap_names_its_range(profile):
    run = Run(profile).step()
    profile.range("load 'data'", run.now, run.now + 50 * MS)
    run.idle(50 * MS).step(late=True).steps()
    db = profile.connect()
    fix, slow = faults(db)
    assert (fix["fix"], slow["fix"], slow["kind"]) == ("host_code", "host_code", "slow_step")
    assert "(+50.0 ms idle, host, in 'load 'data'')" in slow["seen"]
    found = only_fault(
        db, "idle_host", "profile_findings WHERE to_time = '63ms' AND from_time = '10.5ms'"
    )
    assert "one gap at 11.0 ms, in the range 'load 'data''" in found["seen"]
    assert "start-up" not in found["advice"]


def test_start_up_is_one_finding_and_the_whole_file_comes_with_the_window_that_skips_it(profile):
    run = Run(profile).kernel("init", US).copy(20 * MS).copy(30 * MS, source=1)
    begins = run.idle(50 * MS, "cudaMalloc").now
    run.step(late=True).steps()
    db = profile.connect()
    start_up = only_fault(db, "start_up")
    assert start_up["impact_ns"] == begins - 10 * MS
    assert start_up["seen"].startswith("Start-up takes 100 ms, as long as ")
    found = faults(db, "profile_findings WHERE steps = 'all'")
    assert {row["kind"] for row in found} == {"idle_alloc", "exposed_copies", "pageable_copies"}
    assert all(
        f"start-up; to look past it, add from_time = {begins}." in r["advice"] for r in found
    )
    assert faults(db, f"profile_findings WHERE from_time = {begins}") == []


def tiny_kernels(run, count, gap, host_call=None):
    for _ in range(count):
        run.idle(gap, host_call).kernel("tiny", 2 * US, late=True)


def test_launch_bound_stretches_are_not_also_idle_time(profile):
    run = Run(profile)
    run.steps(then=lambda _: tiny_kernels(run, 50, 10 * US))
    db = profile.connect()
    found = only_fault(db, "launch_bound")
    assert found["impact_ns"] == 40 * (50 * 10 + 2) * US
    assert "between tiny kernels: 50 launches a step" in found["seen"]
    assert [row["next_label"] for row in rows(db, found["evidence_sql"])] == ["tiny"] * 50


def test_copies_between_tiny_kernels_are_not_their_work(profile):
    run = Run(profile)
    for _ in range(200):
        tiny_kernels(run, 1, 30 * US)
        run.copy(4 * US, size=100)
    [found] = [row for row in faults(profile.connect()) if row["kind"] == "launch_bound"]
    assert " 2.00 us of work each" in found["seen"]


def test_tiny_kernels_that_keep_the_gpu_busy_are_no_fault(profile):
    run = Run(profile)
    run.steps(then=lambda _: tiny_kernels(run, 50, 500))
    assert faults(profile.connect()) == []


def test_tiny_kernels_that_each_synchronize_are_blamed_on_that(profile):
    run = Run(profile)
    run.steps(then=lambda _: tiny_kernels(run, 20, 10 * US, "cudaDeviceSynchronize"))
    only_fault(profile.connect(), "idle_sync")


def test_launch_bound_evidence_finds_its_file_and_device(tmp_path, db):
    for rank in (0, 1):
        profile = Profile(tmp_path / f"rank{rank}.sqlite")
        for device in (0, 1):
            run = Run(profile, device=device).steps(10)
            tiny_kernels(run, 400 if rank and device else 20, 10 * US)
        profile.save()
    [found] = [
        row
        for row in faults(db, "profile_findings(?) WHERE steps = 'all'", f"{tmp_path}/rank*")
        if row["kind"] == "launch_bound"
    ]
    places = {(row["file"], row["device"]) for row in rows(db, found["evidence_sql"])}
    assert places == {(f"{tmp_path}/rank1.sqlite", 1)}


@pytest.mark.parametrize(("size", "advice"), [(10**6, "cudaMallocHost"), (100, "gather")])
def test_pageable_copies_are_not_also_exposed(profile, size, advice):
    run = Run(profile)
    copies = 1 if size > 100 else 20
    run.steps(then=lambda _: [run.copy(200 * US // copies, size=size) for _ in range(copies)])
    db = profile.connect()
    found = only_fault(db, "pageable_copies")
    assert found["impact_ns"] == 8 * MS
    assert found["seen"].startswith("Pageable memory is copied for 200 us a step")
    assert ("at 5.00 GB/s" in found["seen"]) == (size == 10**6)
    assert advice in found["advice"]
    assert [row["total_ns"] for row in rows(db, found["evidence_sql"])] == [8 * MS]


@pytest.mark.parametrize(
    ("copy", "advice"),
    [({"source": 1}, "overlap already"), ({"kind": 8, "source": 2}, "within a GPU")],
)
def test_exposed_copies(profile, copy, advice):
    run = Run(profile)
    run.steps(then=lambda _: run.copy(300 * US, **copy))
    db = profile.connect()
    [found] = [row for row in faults(db) if row["kind"] == "exposed_copies"]
    assert found["impact_ns"] == 12 * MS
    assert advice in found["advice"]
    assert [row["exposed_copy_ns"] for row in rows(db, found["evidence_sql"])] == [12 * MS]


def test_exposed_communication(profile):
    # A collective's time varies with its wait and its grid is small, and neither is a fault.
    run = Run(profile)
    run.steps(
        then=lambda i: run.kernel("ncclDevKernel_AllReduce", (1 + i % 2 * 4) * MS, grid=(2, 1, 1))
    )
    db = profile.connect()
    found = only_fault(db, "exposed_comm")
    assert found["impact_ns"] == 120 * MS
    assert [row["exposed_comm_ns"] for row in rows(db, found["evidence_sql"])] == [120 * MS]


def ranks(tmp_path, *, pace=1.0, delay=0, collectives=True):
    """Four ranks, of which the third computes at `pace` and starts each step `delay` late."""
    lag = round((pace - 1) * MS) + delay
    for rank in range(4):
        profile = Profile(tmp_path / f"rank{rank}.sqlite")
        run = Run(profile)
        for _ in range(20):
            if rank == 2:
                run.idle(delay).kernel("gemm", round(pace * MS), late=True)
            else:
                run.kernel("gemm", MS)
            if collectives:
                run.kernel("ncclDevKernel_AllReduce", 20 * US + (0 if rank == 2 else lag))
        profile.save()
    return "profile_findings(?)", f"{tmp_path}/rank*.sqlite"


def test_even_ranks_are_no_fault(tmp_path, db):
    assert faults(db, *ranks(tmp_path, pace=1.01)) == []


def test_waiting_for_a_slow_rank_is_not_also_exposed_communication(tmp_path, db):
    found = only_fault(db, "slow_rank", *ranks(tmp_path, pace=1.3))
    assert found["impact_ns"] == 3 * 20 * 300 * US
    assert found["seen"] == (
        "The rank in rank2.sqlite arrives last at 20 of 20 collectives, "
        "and keeps each of the others waiting for 300 us a step, while it waits 0 ns a step itself."
    )
    assert "kernel_diff" in found["advice"]
    assert [row["waited_ns"] for row in rows(db, found["evidence_sql"])] == [0] + [6 * MS] * 3


def test_a_rank_that_starts_late(tmp_path, db):
    found = only_fault(db, "slow_rank", *ranks(tmp_path, delay=200 * US))
    assert "starts late" in found["advice"]


def test_a_slow_rank_without_collectives(tmp_path, db):
    found = only_fault(db, "slow_rank", *ranks(tmp_path, pace=1.3, collectives=False))
    assert found["impact_ns"] == 18 * MS
    assert "30 % more than the median rank" in found["seen"]
