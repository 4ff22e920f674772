"""The first screen fits a terminal, gives up the least useful lines first, and leads further."""

import json
import os
import re
import shlex
from collections import defaultdict

import pytest
from support.further import check_further
from support.host import ROOT, SHARED, rows, shared, tuples, value
from support.loops import MS, US, Program, data_parallel, training
from support.profiles import Profile
from support.pytorch_program import Program as PyTorchProgram
from support.real_files import FILES, GLOBS
from support.writers import save

RUNS = [
    str(path.relative_to(SHARED))
    for pattern in ("runs/*.sqlite", "runs/*.gz", "cases/*.sqlite", "cases/*.gz")
    for path in SHARED.glob(pattern)
]
PROFILES = sorted([*FILES, *GLOBS, *RUNS, "runs/dlrm-rank*"])
OTHERS = sorted(
    str(path.relative_to(SHARED))
    for pattern in (
        "samples/*/*",
        "runs/ncu/*",
        "recordings/ncu-*",
        "traces/*cpu-only*",
        "traces/*api_trace.csv",
        "traces/*docs_memory_copy_trace.csv",
    )
    for path in SHARED.glob(pattern)
)
NO_KERNELS = {"runs/driver-too-new.sqlite", "runs/ranges-only.sqlite"}


def screen(db, path, more="width = 100"):
    return value(db, f"SELECT answer FROM kstats_answer(?) WHERE {more}", str(path))


def height(text, width=100):
    return sum(max(-(-len(line) // width), 1) for line in text.splitlines())


def items(text):
    """The lines of each numbered item."""
    return [item.splitlines() for item in re.findall(r"^\d\. .*\n(?:   .*\n)*", text, re.M)]


def summary(db, path, where="1"):
    found = defaultdict(lambda: defaultdict(dict))
    sql = f"SELECT * FROM profile_summary(?) WHERE {where}"
    for section, entry, key, fact in tuples(db, sql, str(path)):
        assert key not in found[section][entry]
        found[section][entry][key] = fact
    return {section: list(entries.values()) for section, entries in found.items()}


def check_queries(db, path, where="1"):
    """Each runs, and is of the same work as the screen. Returns their tables."""
    said = summary(db, path, where)
    [answer], tables = said["answer"], []
    queries = [row["sql"] for row in said["further"] if row["sql"]]
    # The screen counts the time of kernels that overlap on one stream once.
    overlaps = any(row["kind"] == "stream_overlap" for row in said.get("warnings", []))
    has_unused_gpu = not answer["gpu_steps"] and "unused_gpu" in str(said["remarks"])
    assert 2 <= len(queries) <= 3
    for sql in queries:
        found = rows(db, re.sub(r" LIMIT \d+$", "", sql))
        tables.append(re.search(r"FROM (\w+)", sql)[1])
        assert found, sql
        if tables[-1] == "time_by" and not has_unused_gpu:
            column, key = ("per_step_ns", "time_ns") if answer["gpu_steps"] else ["share_pct"] * 2
            parts = {part["name"]: part[key] for part in said["parts"]}
            assert sum(row[column] or 0 for row in found) == pytest.approx(sum(parts.values())), sql
            gaps = [row[column] or 0 for row in found if not row["item"].startswith("[busy]")]
            assert "'cause" not in sql or sum(gaps) == pytest.approx(parts["idle"]), sql
        if tables[-1] in ("speed_of_light", "op_stats") and not overlaps:
            total = sum(row.get("total_ns") or row.get("kernel_ns") or 0 for row in found)
            unused = 0.02 * total if "unused_gpu" in str(said["remarks"]) else 0
            assert 0 <= total - answer["total_ns"] <= unused, sql
        if tables[-1] == "gpu_gaps":
            times = [row["duration_ns"] for row in found]
            assert times == sorted(times, reverse=True), sql
        if tables[-1] == "profile_findings":
            fixes = {row["summary"] for row in said.get("plan", []) if row["outcome"]}
            assert fixes <= {row["summary"] for row in found}, sql
            assert len(found) == answer["findings"], sql
    return tables


def crowded(folder, name_size=10):
    """It has something to say under nearly every topic, and a host that the profiler slows."""
    p, tail = PyTorchProgram(), "x" * name_size
    for step in range(12):
        with p.step(step), p.frame(f"train.py(1): step{tail}"):
            p.run(900_000 * (step in (5, 7, 9)))
            for layer in range(20):
                place = f"model{tail}.py({layer % 3}): layer{tail}"
                with p.module(f"Block{layer % 3}{tail}_0"), p.frame(place):
                    for _ in range(20):
                        with p.frame("torch/nn/module.py(1): call"):
                            p.run(1000)
                    with p.op(f"aten::op{layer % 4}{tail}"):
                        kind = ("sgemm", "elementwise_kernel", "softmax")[layer % 3]
                        p.launch(f"{kind}_{layer}{tail}", 4000)
            with p.op("aten::item"):
                p.wait()
    return p.save(folder / "crowded.json")


@pytest.mark.parametrize("width", [0, 70, 80, 100, 200])
@pytest.mark.parametrize("name_size", [0, 40, 150])
def test_a_crowded_screen_fits(db, tmp_path, monkeypatch, width, name_size):
    monkeypatch.chdir(tmp_path)
    path = os.path.basename(crowded(tmp_path, name_size))
    assert len(screen(db, path, "format = 'markdown'").splitlines()) > 50
    text = screen(db, path, f"width = {width}")
    assert height(text, width or 100) <= 40
    assert text.startswith("A step takes")
    assert "profiler_overhead" in text
    assert re.search(r"Caution Without the profiler they may save \d", " ".join(text.split()))
    assert text.partition("\nTo dig further\n")[2].count("  kstats crowded.json") >= 2
    if width not in (70, 80):
        assert {len(item) for item in items(text)} == {3}


def test_what_a_full_screen_lacks_is_still_in_the_summary(db, tmp_path):
    path = crowded(tmp_path, 40)
    topics = [remark["topic"] for remark in summary(db, path)["remarks"]]
    text = screen(db, path)
    assert topics.count("Slow") == 3
    assert len(re.findall(r"Step \d+ \('ProfilerStep#\d+'\) takes", text)) == 1
    assert all(f"\n{topic} " in text for topic in ("Run", "Steps", "Code"))


def test_a_long_summary_keeps_its_file_and_line(db, tmp_path):
    p = PyTorchProgram()
    for step in range(6):
        with p.step(step), p.frame(f"model.py(61): {'very_long_' * 9}name"), p.op("aten::mm"):
            p.launch("ampere_sgemm_128x64_nn", 900_000)
            p.wait()
    [_, what, _] = items(screen(db, p.save(tmp_path / "long.json")))[0]
    assert re.fullmatch(r"   Products run in FP32 for .* a step, in model.py:61\.", what)


def test_a_long_command_is_whole_among_the_last_lines(db, tmp_path):
    p = Program()
    for _ in range(10):
        p.kernel("own_" * 40, MS)
    path = save(p.run, "nsys", tmp_path / "run")[0]
    text = screen(db, path)
    assert items(text)[0][2] == '   Run the first command under "To dig further".'
    assert max(map(len, text.partition("  kstats")[0].splitlines())) <= 100
    pasted = text.partition("To dig further\n")[2].replace("\\\n", "").splitlines()[0]
    command = value(db, "SELECT next_command FROM profile_findings(?)", str(path))
    assert pasted.split() == command.split()


def test_a_trifle_is_not_to_be_measured(db, tmp_path):
    path = (
        Profile(tmp_path / "a.sqlite").call("cudaMalloc", 1, 9).kernel("add", 10**9, 10**9 + 2000)
    )
    text = screen(db, path.save())
    assert "That is too little to tune." in text
    assert not items(text)


def test_the_queries_follow_what_the_screen_says(db, tmp_path):
    def tables(name, program):
        return check_queries(db, save(program.run, "nsys", tmp_path / name)[0])

    assert tables("busy", training())[0] == "speed_of_light"
    starved = training(plant={step: {"load": 30 * MS} for step in range(1, 21)})
    assert tables("starved", starved)[0] == "time_by"
    assert "gpu_steps" in tables("slow", training(plant={7: {"load": 30 * MS}}))
    late = data_parallel(lengths={(2, step): 2 for step in range(1, 21)})
    assert "rank_stats" in tables("late", late[0])


@pytest.mark.parametrize(
    "where",
    ["1", "steps = 'all'", "steps = 'steady'", "steps = '3-9'", "steps = 'prefill'", "device = 0"],
)
def test_the_queries_are_of_the_screens_steps(db, tmp_path, where):
    p = Program()
    for step in range(30):
        fills = step % 5 == 4
        with p.step("step[EXTEND bs=9 toks=520]" if fills else "step[DECODE bs=8]"):
            p.work(900 * US)
            p.kernel(*(("sgemm", 2 * MS) if fills else ("gemv", 700 * US)))
            p.wait()
    assert "time_by" in check_queries(db, save(p.run, "nsys", tmp_path / "run")[0], where)


@pytest.mark.parametrize(("count", "name"), [(12, "'rank_of_a_long_job_*.sqlite'"), (11, "FILES")])
def test_a_long_list_of_files_becomes_its_pattern(db, tmp_path, monkeypatch, count, name):
    monkeypatch.chdir(tmp_path)
    files = [f"rank_of_a_long_job_{rank}.sqlite" for rank in range(12)]
    for file in files:
        Profile(tmp_path / file).kernels("gemm", [1000]).save()
    assert screen(db, json.dumps(files[:count])).count(f"  kstats {name} ") >= 2


def test_an_attached_profile_gets_queries_and_no_commands(simulated_db):
    text = value(simulated_db, "SELECT answer FROM kstats_answer WHERE width = 60")
    *queries, rest = text.partition("To dig further\n")[2].split(";")
    assert (len(queries) >= 2, rest) == (True, "\n")
    assert all(rows(simulated_db, sql) for sql in queries)


@pytest.mark.once
@pytest.mark.parametrize("name", PROFILES)
def test_a_real_profile(db, name):
    path = shared(name)
    text = screen(db, path)
    assert max(map(len, text.partition("To dig further")[0].splitlines())) <= 100
    assert height(text) <= 40
    assert height(screen(db, path, "width = 80"), 80) <= 40
    assert all(len(item) == 3 for item in items(text) if "  saves " in item[0])
    if name in NO_KERNELS:
        check_further(db, json.loads(screen(db, path, "format = 'json'")))
    else:
        check_queries(db, path)


@pytest.mark.parametrize("name", ["ncu.csv", "perf-stat.txt", "perf-script.txt", "loader.py.lprof"])
def test_another_profiler_s_screen_leads_further_unless_it_came_through_a_pipe(db, name):
    path = ROOT / "tests/docs/fixtures" / name
    answer = json.loads(screen(db, path, "format = 'json'"))
    check_further(db, answer)
    for query in answer["further"]:
        command, file, sql = shlex.split(query["command"])
        assert (command, file) == ("kstats", str(path))
        assert db.execute(sql, {"file": file}).fetchall() == tuples(db, query["sql"])
    assert "dig further" not in value(db, "SELECT answer FROM kstats_answer(?)", path.read_bytes())


@pytest.mark.once
def test_other_real_files(db):
    shared("samples")
    heights = {}
    for name in OTHERS:
        try:
            heights[name] = height(screen(db, shared(name)))
        except db.OperationalError:
            continue  # a script, or a sample of what is refused
        check_further(db, json.loads(screen(db, shared(name), "format = 'json'")))
    assert len(heights) > 30
    assert {name: lines for name, lines in heights.items() if lines > 40} == {}


@pytest.mark.once
@pytest.mark.parametrize("name", ["blocked", "slabs"])
def test_a_real_profile_with_its_report(db, name):
    path, where = (
        shared(f"runs/matmul-{name}.sqlite"),
        f"ncu = '{SHARED}/runs/ncu/matmul-{name}.csv'",
    )
    assert height(screen(db, path, where)) <= 40
    assert "speed_of_light" in check_queries(db, path, where)
    first = summary(db, path, where)["further"][0]["sql"]
    assert rows(db, first)[0]["source"] == "ncu"
