"""A replayed graph's kernels get their operators, shapes, modules and code from its capture."""

import json
import sqlite3
from pathlib import Path

import pytest
from support.profiles import PID, global_id
from support.pytorch_program import KERNELS, Program, capture, replay

A100 = [
    {"id": 0, "name": "NVIDIA A100-SXM4-40GB", "numSms": 108, "computeMajor": 8, "computeMinor": 0}
]


def operators(db, path, captured=None):
    sql = "SELECT op, kernel_ns, calls FROM op_stats(?)" + " WHERE capture = ?" * bool(captured)
    return {op: rest for op, *rest in db.execute(sql, [path, captured][: 1 + bool(captured)])}


WANTED = {"aten::mm": [1200, 3], "aten::add": [300, 3], "triton_poi_fused_0": [150, 3]}


@pytest.fixture
def files(tmp_path):
    replayed = replay(Program()).save(tmp_path / "replay.json", deviceProperties=A100)
    return replayed, capture(Program()).save(tmp_path / "capture.json")


@pytest.mark.parametrize("api", ["cuda", "hip"])
def test_a_capture_in_the_same_file_or_in_another(db, tmp_path, api):
    both = replay(capture(Program(), api), api).save(tmp_path / "both.json")
    assert operators(db, both) == WANTED
    alone = replay(Program(), api).save(tmp_path / "replay.json")
    assert operators(db, alone, capture(Program(), api).save(tmp_path / "capture.json")) == WANTED
    with pytest.raises(sqlite3.OperationalError, match="no PyTorch operators"):
        operators(db, alone)


def test_a_capture_leaves_the_run_s_times_alone(db, files, tmp_path):
    sql = "SELECT min(start_ns), max(end_ns) FROM run_stages(?)"
    whole = db.execute(sql, files[:1]).fetchone()
    screen = "SELECT answer FROM kstats_answer(?)"
    [with_capture] = db.execute(f"{screen} WHERE capture = ?", files).fetchone()
    [run] = (line for line in with_capture.splitlines() if line.startswith("Run "))
    assert run in db.execute(screen, files[:1]).fetchone()[0].splitlines()
    assert db.execute(sql, files[:1]).fetchone() == whole
    both = replay(capture(Program())).save(tmp_path / "both.json")
    before = db.execute(sql, [both]).fetchone()
    assert operators(db, both) == WANTED
    assert db.execute(sql, [both]).fetchone() == before
    assert before[0] == 0


def test_shapes_give_rates_and_floors(db, files):
    sql = "SELECT flops FROM op_stats(?) WHERE capture = ? AND op = 'aten::mm'"
    assert db.execute(sql, files).fetchone() == (3 * 2 * 1024 * 512 * 256,)
    sql = """SELECT op, source, floor_ns > 0 FROM speed_of_light(?)
             WHERE capture = ? AND label LIKE 'sgemm%'"""
    assert db.execute(sql, files).fetchone() == ("aten::mm", "shapes", 1)


def test_captured_code_lies_under_the_replays(db, files):
    sql = """SELECT item, total_ns FROM time_by('code_path,module_path,activity', ?)
             WHERE capture = ? AND steps = 'all' AND activity = 'compute'"""
    assert dict(db.execute(sql, files)) == {
        "run.py:9 generate > model.py:20 forward / Block > Linear / compute": 1200,
        "run.py:9 generate > model.py:20 forward / Block / compute": 300,
        "run.py:9 generate > run.py:5 capture_all / [no module] / compute": 150,
    }
    sql = "SELECT sum(total_ns) FROM kernel_stats(?) WHERE capture = ? AND in_module = 'Block'"
    assert db.execute(sql, files).fetchone() == (1500,)


@pytest.mark.parametrize(
    ("target", "saved"), [("op:aten::linear", 600), ("module:Block", 750), ("code:forward", 750)]
)
def test_captured_parts_are_targets(db, files, target, saved):
    sql = "SELECT saved_ns FROM what_if(?, 0.5, ?) WHERE capture = ? AND steps = 'all'"
    assert db.execute(sql, [target, *files]).fetchone() == (saved,)


@pytest.mark.parametrize(
    ("api", "changes", "reason"),
    [
        ("cuda", {"order": (0, 1)}, "a replay has 2 launches, and the nearest captured graph 3"),
        (
            "cuda",
            {"order": (1, 0, 2)},
            "launch 1 of 3 is vectorized_elementwise_kernel.*of aten::mm",
        ),
        ("cuda", {"order": (0, 0, 2)}, "launch 2 of 3 is sgemm_128x64.*of aten::add"),
        ("cuda", {"order": (0, 1, 1)}, "launch 3 of 3"),
        ("hip", {"order": (0, 2, 1)}, "launch 2 of 3 is triton_poi_fused_0"),
        (
            "hip",
            {"kernels": {"sgemm_32x32": 1} | KERNELS, "order": (0, 2, 3)},
            "and sgemm_128x64 in the capture",
        ),
    ],
)
def test_a_capture_that_does_not_fit_is_refused(db, tmp_path, api, changes, reason):
    other = replay(Program(), api, **changes).save(tmp_path / "replay.json")
    with pytest.raises(sqlite3.OperationalError, match=f"does not fit.*{reason}"):
        operators(db, other, capture(Program(), api).save(tmp_path / "capture.json"))
    both = replay(capture(Program(), api), api, **changes).save(tmp_path / "both.json")
    assert list(operators(db, both)) == ["[no operator]"]


def test_files_of_the_wrong_kind_are_refused(db, files):
    with pytest.raises(sqlite3.OperationalError, match="no graph is captured in"):
        operators(db, files[0], files[0])
    with pytest.raises(sqlite3.OperationalError, match="replays no graph"):
        operators(db, files[1], files[1])


def test_branches_are_matched_by_ids_or_names(db, tmp_path):
    def match(api, **changes):
        p = replay(Program(), api, order=(1, 2, 0), streams=(7, 7, 8), **changes)
        captured = capture(Program(), api, forks=True).save(tmp_path / f"{api}.json")
        return operators(db, p.save(tmp_path / "replay.json"), captured)

    assert match("cuda", ids=True) == match("hip") == WANTED
    with pytest.raises(sqlite3.OperationalError, match="several streams"):
        match("cuda")


def test_of_several_that_fit_only_what_they_agree_on_counts(db, files, tmp_path):
    (folder := tmp_path / "captures").mkdir()
    for batch in (1, 1024):
        capture(Program(), batch=batch).save(folder / f"batch{batch}.pt.trace.json")
    assert operators(db, files[0], str(folder)) == WANTED
    sql = "SELECT DISTINCT flops FROM op_stats(?) WHERE capture = ?"
    assert db.execute(sql, [files[0], str(folder)]).fetchall() == [(None,)]


def test_a_changed_capture_gives_fresh_answers(db, files, tmp_path):
    sql = "SELECT flops FROM op_stats(?) WHERE capture = ? AND op = 'aten::mm'"
    [before] = db.execute(sql, files).fetchone()
    capture(Program(), batch=2048).save(tmp_path / "capture.json")
    assert db.execute(sql, files).fetchone() == (2 * before,)


def test_nsys_says_which_node_each_call_made(profile):
    def node(time, number, original=None):
        ids = {"graphNodeId": number, "originalGraphNodeId": original}
        profile.add("CUDA_GRAPH_NODE_EVENTS", start=time, globalTid=global_id(PID, PID), **ids)

    for graph, start in [(1, 1000), (2, 2000)]:
        profile.call("cudaStreamBeginCapture", start, start + 5)
        for n in range(2):
            at = start + 100 * (n + 1)
            profile.range(f"mine::graph{graph}_node{n}, op_id = {at}", at, at + 50)
            profile.call("cudaLaunchKernel", at + 10, at + 20, correlation=at)
            node(at + 15, graph << 32 | n)
        profile.call("cudaStreamEndCapture", start + 500, start + 505)
    profile.call("cudaGraphLaunch", 4000, 4010, correlation=4000)
    for n in range(2):
        node(3000, 9 << 32 | n, 2 << 32 | 1 - n)
        profile.kernel(
            "kernel", 5000 + 1000 * n, 5100 + 1100 * n, correlation=4000, graphNodeId=9 << 32 | n
        )
    rows = profile.connect().execute("SELECT op, kernel_ns FROM op_stats")
    assert dict(rows) == {"mine::graph2_node1": 100, "mine::graph2_node0": 200}


def test_a_diff_does_not_credit_the_operators_that_a_graph_hides(db, tmp_path):
    def run(name, product, in_graph=False):
        p = Program()
        for step in range(8):
            with p.step(step):
                with p.op("aten::add"):
                    p.launch("add", 300)
                if in_graph:
                    p.call("cudaGraphLaunch")
                    p.work("sgemm", product)
                else:
                    with p.op("aten::mm"):
                        p.launch("sgemm", product)
                p.wait()
        return p.save(tmp_path / f"{name}.json")

    sql = "SELECT item, delta_ns FROM run_diff(?, ?) WHERE section = 'op' AND delta_ns"
    eager = run("eager", 400)
    assert db.execute(sql, [eager, run("quicker", 200)]).fetchall() == [("aten::mm", -200)]
    assert db.execute(sql, [eager, run("graph", 400, in_graph=True)]).fetchall() == []


@pytest.mark.parametrize("api", ["cuda", "hip"])
def test_merged_ranks_that_each_capture(db, tmp_path, api):
    one = replay(capture(Program(), api), api).save(tmp_path / "one.json")
    events = json.loads(Path(one).read_text())["traceEvents"]
    merged = [e | {"pid": f"[TP0{rank}] {e['pid']}"} for rank in (0, 1) for e in events]
    (tmp_path / "merged.json").write_text(json.dumps({"traceEvents": merged}))
    twice = {op: [2 * time, 2 * calls] for op, (time, calls) in WANTED.items()}
    assert operators(db, str(tmp_path / "merged.json")) == twice
