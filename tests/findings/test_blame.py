"""Time is charged to what took it: MPI, the profiler, managed memory, the late rank."""

import pytest
from planted import MS, US, Run, faults, findings, only_fault
from support.host import connect, real_profile, rows, shared, tuples, value
from support.profiles import PID, global_id
from support.writers import xla


def stalled(profile, fill):
    """`fill(start, end)` records what the host does in a gap of 202 us before each step."""
    run = Run(profile).step()
    for _ in range(39):
        fill(run.now, run.now + 190 * US)
        run.idle(200 * US).step(late=True)
    return profile.connect()


def gaps(db, finding):
    return {(row["cause"], row["host_call"]) for row in rows(db, finding["evidence_sql"])}


@pytest.mark.parametrize("inner", [None, "cuMemHostAlloc"])
@pytest.mark.parametrize("table", ["MPI_P2P_EVENTS", "MPI_COLLECTIVES_EVENTS", "NVTX_EVENTS"])
def test_a_gap_in_mpi_even_in_a_cuda_call_that_mpi_makes(profile, table, inner):
    def receive(start, end):
        row = {"globalTid": global_id(PID, PID), "textId": profile.string("MPI_Recv")}
        profile.add(table, start=start, end=end, eventType=59, text=None, **row)
        if inner:
            profile.call(inner, start + US, end - US)

    db = stalled(profile, receive)
    found = only_fault(db, "idle_mpi")
    assert found["impact_ns"] == 39 * 190 * US
    assert gaps(db, found) == {("mpi", "MPI_Recv")}
    assert "MPI_Irecv" in found["advice"]


@pytest.mark.once
@pytest.mark.parametrize("name", ["MPI_Send to {}", "MPI_Send_{}"])
def test_more_numbered_ranges_of_mpi_than_calls_can_have_names(profile, name):
    for n in range(70_000):
        profile.range(name.format(n), 100 + 10 * n, 105 + 10 * n)
    for n, start in enumerate([10, 800_000], 1):
        profile.call("cudaLaunchKernel", start, start + 5, correlation=n)
        profile.kernel("k", start + 5, start + 20, correlation=n)
    db = profile.connect()
    assert tuples(db, "SELECT total_ns FROM gpu_idle WHERE cause = 'mpi'") == [(350_000,)]
    calls = tuples(db, "SELECT name, calls FROM api_stats WHERE source = 'mpi'")
    assert calls == [("MPI_Send", 70_000)]


@pytest.mark.parametrize(("tid", "cause", "call"), [(PID, "profiler", "flush"), (7, "host", None)])
def test_the_profiler_is_blamed_only_on_the_launching_thread(profile, tid, cause, call):
    db = stalled(
        profile, lambda *times: profile.call("flush", *times, tid=tid, table="PROFILER_OVERHEAD")
    )
    found = only_fault(db, f"idle_{cause}")
    assert gaps(db, found) == {(cause, call)}
    assert ("the recording's cost" in found["advice"]) == (cause == "profiler")


@pytest.mark.parametrize("kind", [11, 12, 13])
def test_a_gap_that_a_migration_ends(profile, kind):
    profile.call("cuInit", 1, 2, correlation=0)
    db = stalled(profile, lambda _, end: profile.copy(end, end + 10 * US, kind=kind, correlation=0))
    found = only_fault(db, "idle_migration")
    assert found["impact_ns"] == 39 * 192 * US
    assert "cudaMemPrefetchAsync" in found["advice"]
    assert value(db, "SELECT exposed_copy_ns FROM gpu_usage") == 39 * 10 * US


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("profiles/mpi-4proc-4gpu-openacc.sqlite", "idle_mpi"),
        ("recordings/unified-memory-t4.sqlite", "idle_migration"),
    ],
)
def test_what_real_files_are_blamed_on(path, kind):
    found = [row["kind"] for row in findings(connect(shared(path)))]
    assert kind in found[:2]
    assert not {"idle_alloc", "idle_unknown"} & set(found)


@pytest.mark.parametrize(
    ("context", "sms", "blamed"),
    [
        ({"greenContextId": 2}, 16, None),
        ({"contextId": 2}, 16, None),
        ({"greenContextId": 2}, 64, "64 SMs of its context"),
        ({"greenContextId": 0}, 16, "108 SMs of its GPU"),
    ],
)
def test_a_grid_is_measured_against_its_green_context(profile, context, sms, blamed):
    profile.add("TARGET_INFO_GPU", id=0, name="Simulated", smCount=108)
    place = {"processId": PID, "deviceId": 0}
    profile.add("TARGET_INFO_CUDA_CONTEXT_INFO", contextId=1, **place)
    profile.add("TARGET_INFO_CUDA_CONTEXT_INFO", contextId=2, numMultiprocessors=sms, **place)
    db = profile.kernels("k", [MS] * 50, grid=(16, 1, 1), **context).connect()
    if blamed:
        assert blamed in only_fault(db, "small_grid")["seen"]
    else:
        assert faults(db) == []


def test_the_real_straggler_is_not_accused_of_what_the_other_rank_did():
    db = real_profile("v2026-2gpu-nccl-after")
    sql = "SELECT device, late_count, caused_wait_ns, straggler FROM rank_stats"
    assert tuples(db, sql) == [(0, 15, 18_275_249, "waits least"), (1, 16, 4_511_180, None)]
    found = findings(db, "profile_findings WHERE steps = 'all' AND kind = 'slow_rank'")
    assert [row["seen"] for row in found] == [
        "The rank on device 0 keeps the other one waiting for 18.3 ms, "
        "while it waits 4.51 ms itself."
    ]


def test_a_rank_that_is_never_last_is_no_straggler(db):
    found = findings(db, "profile_findings(?)", str(shared("profiles") / "ranks4-*"))
    assert "slow_rank" not in [row["kind"] for row in found]


@pytest.mark.parametrize(
    ("inside", "words"), [("PjitFunction(step)", "lax.scan"), ("log", "Move that work")]
)
def test_jaxs_own_dispatch_is_not_the_programs_work(db, tmp_path, inside, words):
    events = [xla.naming("/device:GPU:0", 1), xla.naming("Stream #1(Compute)", 1, 1)]
    for n in range(10):
        at, launch = (n + 1) * 1_000_000, {"correlation_id": n + 1}
        events += [
            xla.event(xla.HOST, 5, "train", at, at + 999_000, step_num=n),
            xla.event(xla.HOST, 5, inside, at + 1000, at + 650_000),
            xla.event(xla.HOST, 5, "cuLaunchKernel", at + 690_000, at + 695_000, **launch),
            xla.event(1, 1, "fusion", at + 700_000, at + 990_000, kernel_details="", **launch),
        ]
    (path := tmp_path / "host.trace.json").write_text(xla.trace(events))
    sql = "SELECT how FROM profile_findings(?) WHERE fix = 'host_code'"
    assert words in db.execute(sql, [str(path)]).fetchone()[0]
