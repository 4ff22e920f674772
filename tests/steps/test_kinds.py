"""Steps of several kinds are named, chosen and judged apart, and empty ones keep their own time."""

import gzip
import json
import sqlite3
from pathlib import Path

import pytest
from support import pytorch_program
from support.host import error, rows, tuples, value
from support.loops import ADAM, GEMM, MS, US, Program

# A batch of 8 that generate, alone and beside a prompt of 512 tokens.
SERVERS = {
    "vllm": ("execute_context_0(0)_generation_8(8)", "execute_context_1(512)_generation_8(8)"),
    "vllm in detail": (
        "execute_8_context_0(sq0sk0sqsq0sqsk0)_generation_8(sq8sk90sqsq8sqsk90)",
        "execute_520_context_1(sq512sk512sqsq9sqsk9)_generation_8(sq8sk90sqsq8sqsk90)",
    ),
    "sglang": ("step[DECODE bs=8]", "step[EXTEND bs=9 toks=520]"),
    "tensorrt-llm": (
        "[Executor] _forward_step 7: 0 ctx reqs, 0 ctx tokens, 8 gen reqs",
        "[Executor] _forward_step 8: 1 ctx reqs, 512 ctx tokens, 8 gen reqs",
    ),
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


def remarks(db, path, where="1"):
    sql = f"SELECT value FROM profile_summary(?) WHERE section IN ('answer', 'remarks') AND {where}"
    return " ".join(str(said) for (said,) in tuples(db, sql, path))


def test_conclusions_are_of_the_kind_with_most_time_and_tell_the_others(tmp_path):
    p = Program(noise=0)
    for n in range(12):
        name = (
            "execute_context_0(0)_generation_4(4)"
            if n
            else "execute_context_1(512)_generation_0(0)"
        )
        with p.step(name):
            p.kernel("gemv" if n else GEMM, (20 if n else 100) * MS - 11 * US)
            p.wait()
    db, path = p.connect(tmp_path)
    said = remarks(db, path)
    assert said.startswith("A decode step takes 20.0 ms")
    assert "Prefill: 1 step, 512 tokens, 100 ms." in said
    assert "Decode: 11 steps, batch 4, 20.0 ms a token, 200 tokens/s." in said
    assert remarks(db, path, "steps = 'prefill'").startswith("A prefill step takes 100 ms")
    sql = "SELECT step_kind, step_ns, predicted_step_ns FROM what_if('kernel:gemv', 0.5, ?)"
    assert tuples(db, sql, path) == [
        ("decode", pytest.approx(20 * MS, 0.01), pytest.approx(10 * MS, 0.01))
    ]
    found = rows(db, "SELECT * FROM profile_findings(?)", path)
    assert found
    assert all("steps = 'decode'" in row["evidence_sql"] for row in found)


@pytest.mark.parametrize("cold", [False, True])
def test_an_unmarked_prefill_is_warm_up_only_before_more_warm_up(tmp_path, cold):
    p = Program()
    for n in range(12):
        p.work(50 * MS if cold and n < 2 else 50 * US)
        layer = ["gemv", "paged_attention"] if n else [GEMM, "flash_fwd"]
        for name in ["embed", *layer * 8, "head", "argmax"]:
            p.kernel(name, 20 * US if n else 200 * US)
        p.wait()
    db, path = p.connect(tmp_path)
    state = "warmup" if cold else "steady"
    found = tuples(db, "SELECT kind, state FROM gpu_steps(?)", path)
    assert found == [("prefill", state), ("decode", state), *[("decode", "steady")] * 10]


def test_time_by_kind_is_for_one_step_of_that_kind(tmp_path):
    program = serving()
    db, path = program.connect(tmp_path)
    prefills = sum(program.durations()[4::10])
    decodes = sum(program.durations()) - prefills
    sql = "SELECT step_kind, total_ns, per_step_ns FROM time_by('step_kind', ?) ORDER BY 1"
    assert tuples(db, sql, path) == [
        ("decode", decodes, pytest.approx(decodes / 27)),
        ("prefill", prefills, pytest.approx(prefills / 3)),
    ]


def test_a_range_within_a_profilers_step_names_its_kind(tmp_path):
    p = Program()
    kinds = ["train"] * 8 + ["eval"] * 8 + ["train"] * 8
    for n, kind in enumerate(kinds):
        word = "training" if kind == "train" else "validation"
        with p.step(f"ProfilerStep#{n}"), p.range(f"Strategy.{word}_step"):
            for name in [GEMM] + [GEMM, ADAM] * (kind == "train"):
                p.kernel(name, 400 * US)
            p.wait()
    db, path = p.connect(tmp_path)
    assert tuples(db, "SELECT kind, state FROM gpu_steps(?)", path) == [
        (k, "steady" if k == "train" else "eval") for k in kinds
    ]


def test_unnamed_kinds_get_letters_and_a_step_that_only_does_more_gets_none(tmp_path):
    p = Program()
    for n in range(30):
        with p.step("step"):
            p.kernel("coarse" if n % 5 == 3 else "fine", 3 * MS if n % 5 == 3 else MS)
            if n % 10 == 6:
                p.kernel("rebuild_neighbours", 5 * MS)
            p.wait()
    db, path = p.connect(tmp_path)
    found = rows(db, "SELECT * FROM gpu_steps(?)", path)
    assert "".join(row["kind"] for row in found) == "AAABA" * 6
    assert [row["step"] for row in found if row["state"] == "slow"] == [7, 17, 27]


DECODE = ["gemv", "paged_attention"] * 4


def test_two_markers_in_each_turn_are_one_step(tmp_path):
    p = Program()
    for _ in range(30):
        with p.range("step[DECODE bs=8]"):
            p.replay(DECODE)
        with p.range("step[DECODE bs=8]"):
            p.kernel("argmax", 10 * US)
        p.wait()
    db, path = p.connect(tmp_path)
    sql = "SELECT kind, batch, launches, count(*) FROM gpu_steps(?) GROUP BY 1, 2, 3"
    assert tuples(db, sql, path) == [("decode", 8, 9, 30)]


def test_a_servers_unmarked_turns_are_steps_too(tmp_path):
    p = Program()
    for n in range(60):
        with p.range(n % 20 < 12 and SERVERS["vllm"][0]):
            p.replay(DECODE)
            if n % 20 < 12:
                p.kernel("argmax", 10 * US)
            p.wait()
    db, path = p.connect(tmp_path)
    sql = "SELECT kind, state, count(*) FROM gpu_steps(?) GROUP BY 1, 2"
    assert tuples(db, sql, path) == [("decode", "steady", 60)]


@pytest.mark.parametrize(("layers", "steps"), [(12, 5), (1, 1)], ids=["passes", "layers"])
def test_one_profilers_step_around_whole_passes_is_a_window(tmp_path, layers, steps):
    p = Program()
    with p.range("ProfilerStep#1"):
        for _ in range(5):
            p.kernel("embed_time", 10 * US)
            p.kernel("add_noise", 10 * US)
            for name in [GEMM, "flash_fwd_kernel"] * layers:
                p.kernel(name, 100 * US)
    db, path = p.connect(tmp_path)
    assert value(db, "SELECT count(*) FROM gpu_steps(?)", path) == steps
    evidence = value(db, "SELECT evidence FROM run_stages(?) WHERE kind = 'loop'", path)
    assert f"or else {6 - steps}, by the " in evidence


@pytest.mark.parametrize(("marker", "count"), [("ProfilerStep#1", 1), ("iteration", 2)])
def test_a_marked_step_keeps_the_batches_that_it_gathers(tmp_path, marker, count):
    p = Program()
    for _ in range(count):
        with p.range(marker):
            for name in (["embed", "mask"] + [GEMM, "flash_fwd"] * 8 + [GEMM, "flash_bwd"] * 8) * 5:
                p.kernel(name, 100 * US)
    db, path = p.connect(tmp_path)
    assert value(db, "SELECT count(*) FROM gpu_steps(?)", path) == count


def test_ranges_called_step_are_believed_though_their_kernels_take_turns(tmp_path):
    p = Program()
    for n in range(20):
        with p.range("step"):
            p.kernel("red" if n % 2 else "black", 100 * US)
    db, path = p.connect(tmp_path)
    assert value(db, "SELECT count(*) FROM gpu_steps(?)", path) == 20


def test_a_range_that_jax_numbers_is_a_step(tmp_path):
    p = Program()
    for _ in range(8):
        with p.step("update"):
            for _ in range(4):
                with p.range("grad_step"):
                    p.kernel(GEMM, 600 * US)
            p.wait()
    db, path = p.connect(tmp_path, "xla")
    assert value(db, "SELECT count(*) FROM gpu_steps(?)", path) == 32
    trace = json.loads(gzip.decompress(Path(path).read_bytes()))
    for number, event in enumerate(trace["traceEvents"]):
        if event.get("name") == "update":
            event["args"] = {"step_num": str(number)}
    numbered = tmp_path / "numbered.trace.json"
    numbered.write_text(json.dumps(trace), encoding="utf-8")
    assert value(db, "SELECT count(*) FROM gpu_steps(?)", str(numbered)) == 8


def waiting_server(folder, decode=1000):
    p = pytorch_program.Program(tick=US)
    for request in range(6):
        p.run(400_000 + 90_000 * request)
        for step in range(20):
            fills = int(step == 0)
            marker = f"execute_context_{fills}({512 * fills})_generation_{1 - fills}({1 - fills})"
            with p.event("user_annotation", marker):
                for _ in range(8):
                    p.launch(*(("big", 5000) if fills else ("small", decode)))
                p.wait()
    return p.save(folder / f"server-{decode}.json")


def test_slower_decodes_are_told_although_a_servers_waits_dwarf_them(db, tmp_path):
    sql = "SELECT answer FROM kstats_answer WHERE before_profile = ? AND after_profile = ?"
    [(text,)] = tuples(db, sql, waiting_server(tmp_path), waiting_server(tmp_path, 1200))
    assert "But decode steps are 20 % slower." in " ".join(text.split())


def test_a_server_that_waits_for_requests_is_judged_by_its_decodes(db, tmp_path):
    path = waiting_server(tmp_path)
    [(screen,)] = tuples(db, "SELECT answer FROM kstats_answer(?)", path)
    assert screen.startswith("A decode step takes 8.0")
    assert "Prefill: 6 steps, 512 tokens, 598 ms each, 93 % of it idle." in " ".join(screen.split())
    sql = "SELECT advice, saved_ns FROM profile_findings(?) WHERE steps = 'prefill'"
    found = tuples(db, sql, path)
    assert "waits for requests" in found[0][0]
    assert not any(saved for _, saved in found)


@pytest.mark.parametrize(("rare", "usual"), [("prefill", "decode"), ("eval_step", "train_step")])
def test_a_loop_goes_by_the_name_of_most_of_its_ranges(tmp_path, rare, usual):
    p = Program()
    for n in range(12):
        with p.step(usual if n % 11 else rare):
            p.replay(DECODE)
            p.wait()
    db, path = p.connect(tmp_path)
    assert value(db, "SELECT count(*) FROM gpu_steps(?)", path) == 12
    assert f"found by the ranges '{usual}'" in value(
        db, "SELECT evidence FROM run_stages(?) WHERE evidence LIKE 'found%'", path
    )


@pytest.mark.parametrize("kind", ["prefill", "decode"])
@pytest.mark.parametrize(
    "source",
    [
        "{table} WHERE steps IN ('decode', 'prefill')",
        "(SELECT 'decode' AS own UNION ALL SELECT 'prefill') CROSS JOIN {table} WHERE steps = own",
    ],
)
def test_a_value_that_only_one_of_several_answers_has_is_no_slip(tmp_path, source, kind):
    if sqlite3.sqlite_version_info < (3, 38):
        pytest.skip("only since 3.38 does SQLite tell a literal from a list")
    p = Program()
    for n in range(30):
        with p.step(SERVERS["vllm"][n % 10 == 4]):
            p.kernel("scan_prefill" if n % 10 == 4 else "scan", 6 * MS if n % 10 == 4 else 700 * US)
            p.wait()
    db, path = p.connect(tmp_path)

    def found(column, table, wanted):
        sql = f"SELECT {column} FROM {source.format(table=table)} AND profile = ?"
        return tuples(db, f"{sql} AND {column} = '{wanted}'", path)

    assert found("step_kind", "what_if('host', 0.5)", kind) == [(kind,)]
    label = "scan" if kind == "decode" else "scan_prefill"
    assert found("kernel", "time_by('kernel')", label) == [(label,)]
    assert found("kernel", "time_by('category')", label) == [(label,)]


def test_steps_that_are_chosen_already_are_not_asked_for(tmp_path):
    db, path = serving().connect(tmp_path)
    sql = "SELECT * FROM what_if('host', 0.5, ?) WHERE steps = 'decode' AND step_kind = 'prefill'"
    assert tuples(db, sql, path) == []
