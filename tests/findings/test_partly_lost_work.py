"""Graph replays that lack kernels, wild times, and the profiler's own word of a loss."""

import pytest
from planted import MS, US, findings
from support.host import tuples, value

NODES = [("gemm", 0, 400), ("add", 401, 100), ("reduce", 502, 300)]


def warnings(db):
    return tuples(db, "SELECT kind, count FROM profile_warnings")


def replay(profile, step, nodes, *, at=None, graph=None, **more):
    at = (1000 * (step + 1) if at is None else at) * US
    profile.call("cudaGraphLaunch", at, at + 20 * US, correlation=step + 1)
    for name, offset, time in nodes:
        start = at + (30 + offset) * US
        profile.kernel(name, start, start + time * US, correlation=step + 1, graphId=graph, **more)


@pytest.mark.parametrize("graph", [None, 5])
@pytest.mark.parametrize(
    ("kept", "short"),
    [
        (lambda step: NODES[step % 3 :][:1], 12),
        (lambda step: NODES[:1] if step in (3, 4, 8) else NODES, 3),
        (lambda step: NODES[::2] if step == 5 else NODES, 1),
        (lambda step: NODES, 0),
        (lambda step: NODES[:1] if step == 11 else NODES, 0),  # the recording ends
    ],
)
def test_replays_that_lack_kernels(profile, graph, kept, short):
    for step in range(12):
        replay(profile, step, kept(step), graph=graph)
    db = profile.connect()
    assert warnings(db) == [("missing_gpu_rows", short)] * bool(short)
    if short:
        sql = "SELECT count(*) FROM gpu_gaps WHERE cause = 'host' AND duration_ns > 250e3"
        assert value(db, sql) == 0


def test_a_skipped_conditional_node_leaves_no_room_and_is_not_lost(profile):
    at = 1000
    for step in range(12):
        nodes = NODES[: 1 + 2 * (step % 2)]
        replay(profile, step, nodes, at=at, graph=5)
        at += sum(nodes[-1][1:]) + 5
    assert warnings(profile.connect()) == []


def test_graphs_for_other_batch_sizes_are_not_lost(profile):
    for step in range(12):
        replay(profile, step, NODES[: 1 + 2 * (step % 2)], grid=(1 + step % 2, 1, 1))
    assert warnings(profile.connect()) == []


def test_a_graph_that_always_pauses_for_the_host_is_not_lost(profile):
    for step in range(12):
        replay(profile, step, [*NODES[::2], ("last", 950, 10)])
    assert warnings(profile.connect()) == []


HOUR = 3_600_000 * MS


@pytest.mark.parametrize("steps", [6, 100])
@pytest.mark.parametrize(("start", "end"), [(-HOUR, -HOUR), (HOUR, HOUR), (0, HOUR)])
def test_one_kernel_with_a_wild_time(profile, steps, start, end):
    for step in range(steps):
        at, wild = 2 * HOUR + step * MS, step == 2
        profile.call("cudaLaunchKernel", at, at + 5 * US, correlation=step + 1)
        times = at + 10 * US + start * wild, at + 980 * US + end * wild
        profile.kernel("gemm", *times, correlation=step + 1)
        profile.call("cudaDeviceSynchronize", at + 6 * US, at + 990 * US)
    db = profile.connect()
    assert dict(warnings(db)).keys() - {"stream_overlap"} == {"wild_timestamps"}
    assert dict(warnings(db))["wild_timestamps"] == 1
    assert "wild_timestamps" in value(db, "SELECT answer FROM kstats_answer")[:400]
    message = value(db, "SELECT message FROM profile_warnings WHERE kind = 'wild_timestamps'")
    others = message.partition("with from")[2].removesuffix(".")
    assert value(db, f"SELECT busy_pct FROM gpu_usage WHERE from{others}") > 80
    findings(db)


def test_a_gpu_that_works_on_after_the_last_call_has_no_wild_time(profile):
    for step in range(5):
        profile.call("cudaLaunchKernel", (step + 1) * US, (step + 2) * US, correlation=step + 1)
        profile.kernel("long", MS + step * HOUR, MS + (step + 1) * HOUR, correlation=step + 1)
    assert warnings(profile.connect()) == []


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Could not parse 37 CUPTI activity records. Please try updating the CUDA driver.", 37),
        ("12 CUPTI events were detected incomplete while processing a buffer", 12),
        ("5 GPU events were discarded as their timestamps could not be converted.", 5),
        ("CUPTI dropped 900 records.", 900),
        ("CUPTI buffer allocation limit of 52428800 bytes is exceeded.", 1),
        ("Discarded '@' in NVTX capture range.", 0),
    ],
)
def test_nsys_s_words_for_a_loss(profile, text, count):
    profile.call("cudaLaunchKernel", 1, 2, correlation=1).kernel("k", 3, 9, correlation=1)
    db = profile.add("DIAGNOSTIC_EVENT", severity=2, text=text).connect()
    assert warnings(db) == [("dropped_events", count)] * bool(count)
