"""Code and modules from the frames of PyTorch's traces."""

import json
import random
import re
import sqlite3
from collections import Counter
from pathlib import Path

import pytest
from slow_code import Trace
from support.host import connect, settle
from support.pytorch_program import Program, training

STEP = 2820


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = training().save(tmp_path_factory.mktemp("code") / "training.json")
    settle(path)
    return path


def per_step(db, dimensions, path, condition="1"):
    sql = f"SELECT item, per_step_ns FROM time_by(?, ?) WHERE steps = '2-3' AND {condition}"
    return dict(db.execute(sql, [dimensions, path]))


def one(db, sql, *values):
    return db.execute(sql, values).fetchone()[0]


def test_code_is_the_innermost_frame_outside_the_framework(db, path):
    assert per_step(db, "code,activity", path, "activity = 'compute'") == {
        "model.py:20 forward / compute": 2 * 200 + 2 * 400,  # with its backward work
        "model.py:8 rotate / compute": 2 * 100,
        "train.py:3 log / compute": 250,
        "train.py:10 train_step / compute": 50,  # which called backward
    }
    times = per_step(db, "code", path)
    assert times["data.py:5 load"] == 1000
    assert sum(times.values()) == STEP


def test_layers_pool_by_their_class(db, path):
    assert per_step(db, "module_path,activity", path, "activity = 'compute'") == {
        "Block > Linear / compute": 1200,
        "Block / compute": 200,
        "[no module] / compute": 300,
    }
    assert set(per_step(db, "module", path)) == {"Block", "Linear", "[no module]"}
    assert (
        "train.py:30 <module> > train.py:10 train_step > model.py:20 forward > model.py:8 rotate"
        in per_step(db, "code_path", path)
    )


@pytest.mark.parametrize(
    ("condition", "total"),
    [
        ("in_code = 'rotate'", 200),
        ("in_code = 'forward'", 1400),
        ("in_code = 'model.py'", 1400),
        ("in_code = 'model.py:8'", 200),
        ("in_code = 'model.py:8 rotate'", 200),
        ("in_code = 'train_*'", 1700),
        ("in_code = 'Block.forward'", 1400),
        ("in_code = 'Block.forward (model.py:20)'", 1400),
        ("in_code = 'rotate (model.py:8)'", 200),
        ("in_module = 'Block'", 1400),
        ("in_module = 'Linear_1'", 600),
        ("in_module = 'Block_0' AND in_code = 'rotate'", 100),
    ],
)
def test_launches_are_chosen_at_any_depth(db, path, condition, total):
    assert (
        one(db, f"SELECT sum(total_ns) FROM kernel_stats(?) WHERE {condition}", path) == 4 * total
    )


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("in_code = 'rot'", "no code is called 'rot'.*as: model.py:8 rotate$"),
        ("in_code = '_call_impl'", "no code is called"),
        ("in_module = 'Conv'", "as: Block, Linear$"),
        ("in_module = 'linear'", "as: Linear$"),
        ("in_code = 'Linear.forward'", "no code is called"),
        ("in_code = 'load'", "no launch belongs to 'load'"),
    ],
)
def test_a_choice_of_nothing_is_explained(db, path, condition, message):
    with pytest.raises(sqlite3.OperationalError, match=message):
        db.execute(f"SELECT * FROM kernel_stats(?) WHERE {condition}", [path])


def test_a_target_that_is_nearly_right_gets_the_name(db, path):
    with pytest.raises(sqlite3.OperationalError, match=r"no module is called 'Lin'.*as: Linear$"):
        db.execute("SELECT * FROM what_if('module:Lin', 0.5, ?)", [path])


def test_a_trace_without_frames_says_how_to_record_them(db, tmp_path):
    p = Program()
    p.launch("kernel", 100)
    path = p.save(tmp_path / "bare.json")
    for dimension in ("code", "module"):
        with pytest.raises(sqlite3.OperationalError, match="with_stack=True"):
            db.execute("SELECT * FROM time_by(?, ?)", [dimension, path])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("time_by('module', ?)", "no modules were recorded, although stacks were"),
        ("what_if('module:Linear', 0.5, ?)", "no modules were recorded, although stacks were"),
        ("op_stats(?) WHERE split_by = 'module'", "no modules were recorded, although stacks were"),
        ("time_by('code', ?)", "the stacks hold no code of the program's own"),
    ],
)
def test_a_trace_with_stacks_is_not_told_to_record_them(db, tmp_path, source, cause):
    p = Program()
    with p.op("aten::mm", **{"Call stack": "/lib/site-packages/torch/nn/functional.py(9): linear"}):
        p.launch("sgemm", 100)
    with pytest.raises(sqlite3.OperationalError, match=cause) as error:
        db.execute(f"SELECT * FROM {source}", [p.save(tmp_path / "old.json")])
    assert "with_stack" not in str(error.value)


def test_a_changed_rule_gives_fresh_answers(db, path):
    before = per_step(db, "code", path)
    db.execute("SELECT kstats_config('framework', 'rotate, data.py, !torch/nn/modules/linear.py')")
    after = per_step(db, "code", path)
    assert after["linear.py:120 forward"] > 1200
    assert after["train.py:10 train_step"] == before["train.py:10 train_step"] + 1000
    assert "model.py:8 rotate" not in after
    db.execute("SELECT kstats_config('framework', '')")
    assert per_step(db, "code", path) == before
    with pytest.raises(sqlite3.OperationalError, match="an empty item"):
        db.execute("SELECT kstats_config('framework', 'a,,b')")


def test_frames_are_read_after_a_question_that_needed_none(db, path):
    db.execute("SELECT * FROM kernel_stats(?)", [path]).fetchall()
    assert one(db, "SELECT value FROM profile_info(?) WHERE key = 'scan'", path) == "cache"
    assert per_step(db, "code_path", path) == per_step(connect(), "code_path", path)


@pytest.mark.parametrize(
    ("file", "own"),
    [
        ("/usr/lib/python3.11/site-packages/torch/nn/functional.py", False),
        ("/usr/lib/python3.11/dist-packages/transformers/model.py", True),
        ("/usr/lib/python3.11/profile.py", False),
        ("C:\\Python311\\Lib\\site-packages\\torch\\functional.py", False),
        ("/src/pytorch/torch/nn/modules/module.py", False),
        ("/home/someone/torch/train.py", True),
        ("profile.py", True),
        ("pandas/core/indexing.py", False),
        (f"/cache/ab/c{'a' * 51}.py", False),
        ("threading.py", False),
        ("logging/__init__.py", False),
        ("app/logging/queue.py", True),
        ("<frozen os>", False),
        ("<eval_with_key>.3", False),
        ("/tmp/torchinductor_root/ab/cab.py", False),
        ("<ipython-input-3-5f>", True),
        ("C:\\work\\my model (2)\\net.py", True),
    ],
)
def test_whose_a_file_is(db, tmp_path, file, own):
    p = Program()
    with p.frame("main.py(1): main"), p.frame(f"{file}(7): f"):
        p.launch("kernel", 100)
    code = one(db, "SELECT code FROM time_by('code', ?)", p.save(tmp_path / "trace.json"))
    assert code == (re.split(r"[/\\]", file)[-1] + ":7 f" if own else "main.py:1 main")


@pytest.mark.parametrize("seed", range(8))
def test_gaps_are_split_at_every_frame(db, tmp_path, seed):
    dice, p = random.Random(seed), Program()

    def block(depth):
        for _ in range(dice.randrange(2, 5)):
            p.run(dice.randrange(1, 60))
            if depth and dice.random() < 0.7:
                n = dice.randrange(4)
                names = [
                    f"own.py({n + 1}): f{n}",
                    f"torch/a.py({n}): g",
                    f"nn.Module: M{n}_{depth}",
                ]
                with p.frame(dice.choice(names)):
                    block(depth - 1)
                    p.run(1)
            else:
                p.call("cudaLaunchKernel")
                p.gpu_free = max(p.gpu_free, p.now + dice.randrange(-8, 20))
                p.work("kernel", dice.randrange(1, 90))

    for _ in range(3):
        block(5)
    path = p.save(tmp_path / "random.json")
    trace = Trace(path, "own")
    for dimension, stacks in [("code", trace.frames), ("module", trace.modules)]:
        sql = f"""SELECT {dimension}, total_ns FROM time_by('{dimension},activity', ?)
                  WHERE steps = 'all' AND activity = ? AND {dimension} NOTNULL"""
        assert Counter(dict(db.execute(sql, [path, "compute"]))) == trace.kernel_time(stacks)
        assert Counter(dict(db.execute(sql, [path, "idle"]))) == trace.idle_time(stacks)


def test_an_old_trace_has_the_stack_of_each_operator(db, tmp_path):
    p = Program()
    torch = "/env/lib/python3.7/site-packages/torch/nn/functional.py(9): linear"
    for line in (11, 12):
        with p.op("aten::mm", **{"Call stack": f"{torch};net.py({line}): forward;run.py(4): main"}):
            p.launch("sgemm", 100)
        p.run(500)
    assert dict(
        db.execute("SELECT item, total_ns FROM time_by('code', ?)", [p.save(tmp_path / "old.json")])
    ) == {
        "net.py:11 forward": 100,
        "run.py:4 main": 400,  # which both stacks share
        "net.py:12 forward": 110,
    }


def test_endless_recursion_stays_small(db, tmp_path):
    p = Program()
    frames = [p.frame(f"deep.py({n % 2 + 1}): f{n % 2}") for n in range(5000)]
    for frame in frames:
        frame.__enter__()
        p.run(1)
    p.launch("kernel", 100)
    for frame in reversed(frames):
        frame.__exit__(None, None, None)
    [(code, stack)] = db.execute(
        "SELECT code, code_path FROM time_by('code,code_path', ?)", [p.save(tmp_path / "deep.json")]
    )
    assert code == "deep.py:2 f1"
    assert len(stack) < 6000


def test_a_gap_names_its_code(db, path):
    sql = "SELECT DISTINCT code, module FROM gpu_gaps(?) WHERE duration_ns > 1000"
    assert db.execute(sql, [path]).fetchall() == [("data.py:5 load", None)]
    sql = "SELECT DISTINCT code, module FROM gpu_gaps(?) WHERE next_label = 'cat_kernel'"
    assert db.execute(sql, [path]).fetchall() == [("model.py:8 rotate", "Block")]


def test_a_wait_names_the_operator_that_was_called(db, path):
    sql = """SELECT code, calls, total_ns FROM api_stats(?) WHERE split_by = 'code'
             AND host_op = 'aten::item' AND name = 'cudaStreamSynchronize'"""
    assert db.execute(sql, [path]).fetchall() == [("train.py:3 log", 4, 4 * 255)]


def test_a_gap_in_a_wait_names_its_operator(db, tmp_path):
    p = Program()
    with p.frame("run.py(2): generate"):
        p.launch("first", 100)
        with p.op("aten::item"), p.op("aten::_local_scalar_dense"):
            p.call("cudaStreamSynchronize", 900)
        p.launch("second", 100)
    path = p.save(tmp_path / "wait.json")
    rows = db.execute("SELECT cause, host_op, code FROM gpu_gaps(?)", [path]).fetchall()
    assert rows == [("sync", "aten::item", "run.py:2 generate")]
    summary = one(db, "SELECT summary FROM profile_findings(?) WHERE kind = 'idle_sync'", path)
    assert "aten::item in generate (run.py:2)" in summary


def test_the_first_screen_names_the_waits_in_the_loop(db, tmp_path):
    p = Program()
    for step in range(5):
        with p.step(step), p.frame("run.py(2): generate"):
            p.launch("kernel", 895)
            with p.op("aten::item"), p.op("aten::_local_scalar_dense"):
                p.wait()
    screen = answer(db, p.save(tmp_path / "loop.json"))
    assert "Waits 900 ns for aten::item in generate (run.py:2)." in screen


def test_the_fix_for_a_wait_has_the_code_that_waits(db, tmp_path):
    p = Program(tick=1000)
    for step in range(6):
        with p.step(step), p.frame("run.py(2): generate"):
            p.run(400)
            p.launch("kernel", 900)
            with p.frame("run.py(9): is_done"), p.op("aten::item"):
                p.wait()
    sql = "SELECT code FROM profile_findings(?) WHERE fix = 'no_sync'"
    assert one(db, sql, p.save(tmp_path / "loop.json")) == "run.py:9 is_done"


def test_a_finding_s_module_is_that_of_its_code(db, tmp_path):
    p = Program(tick=1000)
    places = [("Norm", "normalize", 400), ("Block", "rotate", 300), ("Block", "attend", 300)]
    for step in range(6):
        with p.step(step):
            for module, function, length in places:
                with p.module(f"{module}_0"), p.frame(f"model.py(5): {function}"):
                    p.launch("kernel", length)
            p.wait()
    sql = "SELECT DISTINCT code, module FROM profile_findings(?) WHERE fix = 'measure'"
    rows = db.execute(sql, [p.save(tmp_path / "loop.json")]).fetchall()
    assert rows == [("model.py:5 normalize", "Norm")]


def answer(db, path):
    return " ".join(one(db, "SELECT answer FROM kstats_answer(?)", path).split())


def test_the_findings_and_the_first_screen_name_functions(db, path, tmp_path):
    slower = training(tick=1000).save(tmp_path / "slower.json")
    sql = "SELECT code, module FROM profile_findings(?) WHERE fix = 'half_precision'"
    assert db.execute(sql, [slower]).fetchone() == ("model.py:20 forward", "Linear")
    screen = answer(db, path)
    assert (
        "Code 1.25 us in Block.forward (model.py:20); 1.00 us, mostly idle, in load (data.py:5)"
        in screen
    )
    assert " at model.py" not in screen  # the number is not that of the calling line


def test_the_critical_path_by_code(db, path):
    sql = """SELECT code, sum(on_path_ns) FROM critical_path(?)
             WHERE steps = '2-3' AND split_by = 'code' GROUP BY 1"""
    on_path = dict(db.execute(sql, [path]))
    assert on_path["data.py:5 load"] == 2 * 1000
    assert on_path["model.py:8 rotate"] == 2 * 2 * 115
    assert sum(on_path.values()) == 2 * STEP
    for table in ("critical_path", "critical_segments"):
        sql = f"SELECT DISTINCT code, module FROM {table}(?) WHERE label = 'cat_kernel'"
        assert db.execute(sql, [path]).fetchall() == [("model.py:8 rotate", "Block")]
    sql = (
        "SELECT DISTINCT code FROM critical_segments(?) WHERE kind = 'host' AND duration_ns >= 1000"
    )
    assert db.execute(sql, [path]).fetchall() == [("data.py:5 load",)]


@pytest.mark.parametrize(
    ("target", "saved"),
    [
        ("code:load", 1000 / 2),
        ("code:rotate", 2 * 115 / 2),
        ("module:Linear", (2 * 215 + 2 * 410) / 2),
    ],
)
def test_code_and_modules_are_targets(db, tmp_path, target, saved):
    path = training(tick=1000).save(tmp_path / "slower.json")  # so that the threads' hand-offs show
    sql = "SELECT step_ns - predicted_step_ns FROM what_if(?, 0.5, ?) WHERE steps = '2-3'"
    assert one(db, sql, target, path) == saved * 1000


def test_the_page_draws_the_trees_and_names_no_folder(db, path):
    page = one(db, "SELECT html FROM profile_report(?) WHERE steps = '2-3'", path)
    assert "secret" not in page
    assert "someone" not in page
    boxes = re.findall(
        r'left:([\d.]+)%;width:([\d.]+)%;--row:(\d+);--busy:([\d.]+)%" title="(.*?): ', page
    )
    found = {name: tuple(map(float, figures)) for *figures, name in boxes}
    assert found["Linear"] == pytest.approx((0, 100 * 1250 / STEP, 2, 100 * 1200 / 1250), abs=0.5)
    assert found["data.py:5 load"] == pytest.approx(
        (100 * 1475 / STEP, 100 * 1000 / STEP, 3, 0), abs=0.5
    )
    assert "train.py:30 &lt;module&gt;" in found
    assert "first line" in page


@pytest.mark.parametrize("frames_later", [False, True])
def test_a_merged_trace_keeps_each_rank_s_code(db, path, tmp_path, frames_later):
    events = json.loads(Path(path).read_text())["traceEvents"]
    merged = [e | {"pid": f"[TP0{rank}] {e['pid']}"} for rank in (0, 1) for e in events]
    both = str(tmp_path / "merged.json")
    Path(both).write_text(json.dumps({"traceEvents": merged}))
    if frames_later:
        db.execute("SELECT * FROM kernel_stats(?)", [both]).fetchall()
    sql = "SELECT item, total_ns FROM time_by('code_path,module_path,activity', ?)"
    assert dict(db.execute(sql, [both])) == {item: 2 * ns for item, ns in db.execute(sql, [path])}
