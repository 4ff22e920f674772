"""What kstats_trace() and profile_trace write, on simulated runs."""

import json
import sqlite3

import pytest
from support.host import connect, error, tuples, value
from support.loops import GEMM, MS, US, Program, data_parallel, train_step, training
from support.profiles import KERNELS
from support.runs import Range
from support.writers import WRITERS, save
from viewer import WORK, Trace, kernel_figures


def saved(program, folder, writer="nsys", name="run"):
    return str(save(program.run, writer, folder / name)[0])


def times(records):
    return sorted((record.start, record.end) for record in records)


def times_of(spans):
    return [(start, end) for start, end, _ in spans]


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("where", ["1", "steps = 3", "steps = '2-4'", "in_range = 'backward'"])
def test_read_back_it_gives_the_same_statistics(db, tmp_path, writer, where):
    path = saved(training(5, marked=True, phases=True), tmp_path, writer)
    cut = Trace(db, path, where).save(tmp_path)
    assert kernel_figures(db, cut) == kernel_figures(db, path, where)
    for split in ("nvtx", "shape", "stream"):
        sql = f"SELECT name, split, total_ns FROM kernel_stats(?) WHERE split_by = '{split}' AND "
        assert set(tuples(db, sql + "1", cut)) == set(tuples(db, sql + where, path))
    if "steps" in where:
        sql = "SELECT * FROM memcpy_stats(?) WHERE "
        assert tuples(db, sql + "1", cut) == tuples(db, sql + where, path)


def test_a_step_is_its_work_its_calls_and_its_ranges(db, tmp_path):
    program = training(6, marked=True, phases=True)
    program.run.ranges.append(Range(name="epoch", start=5, end=program.now, pid=100, tid=100))
    path = saved(program, tmp_path)
    trace, step = Trace(db, path, "steps = 4"), program.steps[3]
    assert times_of(trace.spans(*WORK)) == times(step)
    assert {(call["start"], work["start"]) for call, work in trace.arrows} == {
        (operation.call.start, operation.start) for operation in step
    }
    start, end = (r.start for r in program.run.ranges if r.name in ("step 3", "step 4"))
    calls = [call for call in program.run.calls if start <= call.start < end]
    assert times_of(trace.spans("cuda_runtime")) == times(calls)
    ranges = [(r.start, r.end, r.name) for r in program.run.ranges if start <= r.start < end]
    assert trace.spans("user_annotation") == sorted([*ranges, (start, end, "epoch")])
    [epoch] = [one for one in trace.slices("user_annotation") if one["name"] == "epoch"]
    assert epoch["args"] == {"uncut duration (ns)": program.now - 5}
    ends = [max(operation.end for operation in own) for own in program.steps]
    assert trace.spans("step") == [(ends[2], ends[3], "step 4")]

    read_back = tuples(db, "SELECT name FROM nvtx_ranges(?)", trace.save(tmp_path))
    assert sorted(read_back) == sorted((name,) for _, _, name in trace.spans("user_annotation"))


@pytest.mark.parametrize("where", ["steps = 'all'", "steps = 3"])
def test_the_critical_path_has_a_track_of_its_own(db, tmp_path, where):
    path = saved(training(5, phases=True), tmp_path)
    trace = Trace(db, path, where)
    sql = f"SELECT start_ns, end_ns, label, kind FROM critical_segments(?) WHERE {where}"
    [track] = [track for track, name in trace.names.items() if name == "critical path"]
    found = [(s["start"], s["end"], s["name"], s["args"]["kind"]) for s in trace.tracks[track]]
    assert found == tuples(db, sql, path)
    assert {kind for *_, kind in found} >= {"kernel", "copy", "host"}


def test_the_function_gives_the_whole_file(tmp_path):
    path = saved(training(4), tmp_path)
    db = connect(path)
    assert value(db, "SELECT kstats_trace()") == Trace(db, path).text
    assert value(db, "SELECT kstats_trace(?)", path) == Trace(db, path, "steps = 'all'").text


def test_what_does_not_nest_goes_beside_its_track_and_is_read_back_on_it(db, tmp_path):
    p = Program()
    for n in range(100):
        start, launch = p.now, p.kernel(GEMM, 10 * US)
        launch.end += n % 50 * 20 * US
        end = launch.call.start + US if n % 2 else start + 700 * US
        p.run.ranges.append(
            Range(name=f"r{n}", start=start - 1, end=end, pid=100, tid=100, nested=False)
        )
    path = saved(p, tmp_path)
    trace = Trace(db, path)
    assert {"thread, overlapping", "stream, overlapping"} <= set(trace.names.values())
    assert len(trace.arrows) == 100
    cut = trace.save(tmp_path)
    for sql in (
        "SELECT name, cpu_ns, kernels, tid FROM nvtx_ranges(?)",
        "SELECT duration_ns, stream, nvtx FROM kernel_launches(?)",
    ):
        assert tuples(db, sql, cut) == tuples(db, sql, path)


def test_files_that_share_their_ids_stay_apart(db, tmp_path):
    for rank in range(3):
        saved(training(4, marked=True, seed=rank), tmp_path, name=f"rank{rank}")
    pattern = str(tmp_path / "rank*.sqlite")
    trace = Trace(db, pattern, "steps = 2")
    assert sorted(trace.groups.values())[-3:] == [
        f"GPU 0 (rank{rank}.sqlite, process 100)" for rank in range(3)
    ]
    sql = "SELECT sum(calls), sum(total_ns) FROM kernel_stats(?) WHERE {} GROUP BY split ORDER BY 2"
    apart = tuples(db, sql.format("steps = 2 AND split_by = 'file'"), pattern)
    assert len(apart) == 3
    for part in ("pid", "device"):
        assert tuples(db, sql.format(f"split_by = '{part}'"), trace.save(tmp_path)) == apart


def test_one_rank_of_several(db, tmp_path):
    programs = data_parallel(5, ranks=3)
    trace = Trace(db, saved(programs[0], tmp_path), "steps = 3 AND device = 1")
    assert set(trace.groups.values()) == {
        "Critical path",
        "CPU (process 101)",
        "GPU 1 (process 101)",
    }
    assert times_of(trace.spans(*WORK)) == times(programs[1].steps[2])


def test_launches_of_other_steps_are_left_out_with_their_work(db, tmp_path):
    p = Program()
    for _ in range(6):
        p.kernel(GEMM, MS)
    start = p.run.operations[3].start
    trace = Trace(db, saved(p, tmp_path), f"from_time = 0 AND to_time = {start}")
    assert len(trace.slices("cuda_runtime")) == len(trace.slices("kernel")) == 3


@pytest.mark.parametrize("start", [-(10**9) - 7, 1_700_000_000_123_456_789])
def test_times_that_a_viewer_cannot_take_get_a_base(db, tmp_path, start):
    p = Program()
    p.now = start
    train_step(p, "step 1")
    trace = Trace(db, saved(p, tmp_path))
    assert times_of(trace.spans(*WORK)) == times(p.run.operations)
    assert max(one["ts"] for one in trace.slices(*WORK)) < 2_000_000


def test_work_that_seems_to_start_before_its_call_has_no_arrow(db, tmp_path):
    p = Program()
    early, _ = p.kernel(GEMM, MS), p.kernel(GEMM, MS)
    early.start = early.call.start - US
    assert len(Trace(db, saved(p, tmp_path)).arrows) == 1


def test_any_name_is_escaped(db, tmp_path):
    names = [
        'say "hi"',
        "back\\slash\\",
        "line\nbreak\t\x01",
        "計測 🚀",
        "%s%n",
        '"},{"ph":"X"',
        "{",
    ]
    p = Program()
    for name in names:
        with p.range(name):
            p.kernel(name, MS)
    path = saved(p, tmp_path)
    trace = Trace(db, path)
    for category in ("kernel", "user_annotation"):
        assert [name for _, _, name in trace.spans(category)] == names
    assert kernel_figures(db, trace.save(tmp_path)) == kernel_figures(db, path)


def test_a_name_that_is_not_utf8_is_repaired(profile):
    with sqlite3.connect(path := profile.kernels("k", [10]).save()) as raw:
        raw.execute(
            "UPDATE StringIds SET value = CAST(x'61ff62' AS TEXT) "
            f"WHERE id IN (SELECT demangledName FROM {KERNELS})"
        )
    raw.close()
    events = json.loads(value(connect(path), "SELECT kstats_trace()"))["traceEvents"]
    assert [event["name"] for event in events if event["cat"] == "kernel"] == ["a?b"]


def test_past_the_length_limit_it_says_to_choose_less(db, tmp_path):
    path = saved(training(30), tmp_path)
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 50_000)
    for sql in ("SELECT kstats_trace(?)", "SELECT json FROM profile_trace(?)"):
        message = error(db, sql, path)
        assert "limit of 50000 bytes" in message
        assert "steps = 7" in message
    assert Trace(db, path, "steps = 7").slices("kernel")


def test_a_step_that_is_not_there(db, tmp_path):
    path = saved(training(4), tmp_path)
    assert "the last is 4" in error(db, "SELECT json FROM profile_trace(?) WHERE steps = 9", path)


def test_pieces_join_to_the_whole_and_do_not_grow_with_it(profile):
    db = connect(profile.kernels("k", [100] * 20_000).save())
    pieces = [text for [text] in tuples(db, "SELECT json FROM profile_trace WHERE chunked = 1")]
    assert "".join(pieces) == value(db, "SELECT json FROM profile_trace")
    assert len(pieces) > 5
    assert max(map(len, pieces)) < 2**21
    twice = """SELECT json FROM (SELECT 1 UNION ALL SELECT 2) CROSS JOIN profile_trace
               WHERE chunked = 1"""
    assert [text for [text] in tuples(db, twice)] == pieces * 2


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16le"])
def test_the_text_outlasts_its_cursor_and_no_reader_changes_it(db, tmp_path, encoding):
    path = saved(training(3), tmp_path)
    whole = value(db, "SELECT json FROM profile_trace(?)", path)
    db = connect()
    db.execute(f"PRAGMA encoding = '{encoding}'")
    for text in ("(SELECT json FROM profile_trace(?1))", "kstats_trace(?1)"):
        sql = f"SELECT {text} || n, {text} FROM (SELECT 2 AS n UNION ALL SELECT 1) ORDER BY 1"
        assert tuples(db, sql, path) == [(whole + "1", whole), (whole + "2", whole)]
    sql = "SELECT json || 'x', length(json), max(json) FROM profile_trace(?)"
    assert tuples(db, sql, path) == [(whole + "x", len(whole), whole)]
