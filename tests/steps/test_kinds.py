"""Steps of several kinds are named, chosen and judged apart, and empty ones keep their own time."""

import pytest
from support.host import error, rows, tuples, value
from support.loops import GEMM, MS, US, Program

# A batch of 8 that generate, alone and beside a prompt of 512 tokens.
SERVERS = {
    "vllm": ("execute_context_0(0)_generation_8(8)", "execute_context_1(512)_generation_8(8)"),
    "vllm in detail": (
        "execute_8_context_0(sq0sk0sqsq0sqsk0)_generation_8(sq8sk90sqsq8sqsk90)",
        "execute_520_context_1(sq512sk512sqsq9sqsk9)_generation_8(sq8sk90sqsq8sqsk90)",
    ),
    "sglang": ("step[DECODE bs=8]", "step[EXTEND bs=9 toks=520]"),
}


def serving(names=SERVERS["vllm"], count=30):
    p = Program()
    for n in range(count):
        fills = n % 10 == 4
        with p.step(names[fills]):
            with p.range("schedule"):
                p.work(200 * US)
            p.kernel(GEMM if fills else "gemv", 6 * MS if fills else 700 * US)
            p.kernel("argmax", 10 * US)
            p.wait()
    return p


@pytest.mark.parametrize("server", SERVERS)
def test_a_servers_markers_give_kind_batch_and_tokens(tmp_path, server):
    db, path = serving(SERVERS[server]).connect(tmp_path)
    sql = "SELECT kind, batch, tokens, state, count(*) FROM gpu_steps(?) GROUP BY 1, 2, 3, 4"
    assert tuples(db, sql, path) == [
        ("decode", 8, 8, "steady", 27),
        ("prefill", 9, 520, "steady", 3),
    ]


@pytest.mark.parametrize("more", ["1", "stream = 7", "from_time = 1"])
@pytest.mark.parametrize("kind", ["prefill", "decode"])
def test_a_kind_chooses_the_same_time_in_every_table(tmp_path, kind, more):
    program = serving()
    db, path = program.connect(tmp_path)
    chosen = [n for n in range(30) if (n % 10 == 4) == (kind == "prefill")]
    span = sum(program.durations()[n] for n in chosen)
    busy = sum(o.end - o.start for n in chosen for o in program.steps[n])

    def total(column, table, where=more):
        return value(
            db, f"SELECT sum({column}) FROM {table} WHERE steps = ? AND {where}", path, kind
        )

    assert total("duration_ns", "gpu_steps(?)", "1") == span
    assert total("span_ns", "gpu_usage(?)") == span
    assert total("total_ns", "time_by('range,cause', ?)") == span
    assert total("per_step_ns", "time_by('range', ?)", "1") == pytest.approx(span / len(chosen))
    assert total("total_ns", "kernel_stats(?)") == busy
    assert total("total_ns", "gpu_idle(?)") == span - busy
    assert total("duration_ns", "gpu_gaps(?)") == span - busy


def test_an_unknown_kind_is_refused_with_those_there_are(tmp_path):
    db, path = serving().connect(tmp_path)
    message = error(db, "SELECT * FROM kernel_stats(?) WHERE steps = 'eval'", path)
    assert "the kinds are: decode, prefill" in message


def test_turns_that_launch_nothing_are_empty_and_keep_their_time(tmp_path):
    p = Program(noise=0)
    for n in range(12):
        with p.step(f"ProfilerStep#{n}"):
            p.work(MS)
            if not 4 <= n < 8:
                p.kernel(GEMM, 9 * MS)
                p.wait()
    db, path = p.connect(tmp_path)
    found = rows(db, "SELECT * FROM gpu_steps(?)", path)
    assert [row["state"] for row in found] == ["steady"] * 4 + ["empty"] * 4 + ["steady"] * 4
    times = [row["duration_ns"] / MS for row in found]
    assert times == pytest.approx([10] * 4 + [1] * 4 + [10] * 4, rel=0.03)
    steady = sum(row["duration_ns"] for row in found if row["state"] == "steady")
    for table, column in [("gpu_usage(?)", "span_ns"), ("time_by('cause', ?)", "total_ns")]:
        assert (
            value(db, f"SELECT sum({column}) FROM {table} WHERE steps = 'steady'", path) == steady
        )
    sql = "SELECT sum(duration_ns) FROM gpu_gaps(?) WHERE steps = 'steady'"
    assert value(db, sql, path) == steady - 8 * 9 * MS


def test_a_marked_first_step_starts_at_its_marker(tmp_path):
    p = Program(noise=0)
    for _ in range(4):
        with p.step("step"):
            with p.range("load"):
                p.work(44 * MS)
            p.kernel(GEMM, 10 * MS)
            p.wait()
    db, path = p.connect(tmp_path)
    sql = "SELECT per_step_ns FROM time_by('range', ?) WHERE range = 'load'"
    assert value(db, sql, path) == pytest.approx(44 * MS, rel=0.001)
    first = value(db, "SELECT start_ns FROM gpu_steps(?) WHERE steps = 1", path)
    assert first == p.run.ranges[1].start
    sql = "SELECT start_ns, prev_label FROM gpu_gaps(?) WHERE steps = 1"
    assert tuples(db, sql, path) == [(first, None)]
    # The whole file's span is still that of its GPU's work.
    whole = p.run.operations[-1].end - p.run.operations[0].start
    assert value(db, "SELECT span_ns FROM gpu_usage(?)", path) == whole
    assert (
        value(db, "SELECT sum(total_ns) FROM time_by('range', ?) WHERE steps = 'all'", path)
        == whole
    )
