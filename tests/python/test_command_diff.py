import json
import random
import subprocess
from pathlib import Path

import pytest
from commands import MOCK_NSYS, failure, install_tool, output, run
from support.host import ROOT, shared
from support.loops import training
from support.profiles import Profile
from support.writers import save

PAIR = ("before.sqlite", "after.sqlite")


def record(path, **kernels):
    """Each kernel is (launches, duration), with noise of 0.1 %."""
    profile, chance = Profile(Path(path)), random.Random(path)
    for name, (launches, duration) in kernels.items():
        profile.kernels(name, [chance.gauss(duration, duration / 1000) for _ in range(launches)])
    return profile.save()


@pytest.fixture(autouse=True)
def runs():
    record(PAIR[0], big=(200, 900_000), gemm=(100, 10_000), norm=(100, 10_000), old=(10, 1000))
    record(PAIR[1], big=(100, 900_000), gemm=(100, 12_000), norm=(100, 5000), fresh=(10, 1000))


def test_the_biggest_change_comes_first():
    text = output("diff", *PAIR, "--where", "steps = 'all'")
    lines = text.partition("\nKernels, ")[2].splitlines()[1:]
    listed = {line.split()[0]: line.split()[1:] for line in lines[2:7]}
    assert next(iter(listed)) == "big"
    assert listed["gemm"][:8] == ["slower", "+20.0%", "1.00", "ms", "1.20", "ms", "+200", "us"]
    assert (
        "5 kernels: 1 slower, 1 faster, 1 new, 1 gone, 1 same. "
        "Kernel time went from 182 ms to 91.7 ms: "
    ) in " ".join(text.split())


def test_exact_formats_hold_the_table_alone():
    result = run("diff", *PAIR, "--format", "json", "--fail-if-slower", "10")
    rows = {row["name"]: row["calls_after"] for row in json.loads(result.stdout)}
    assert rows == {"big": 100, "gemm": 100, "norm": 100, "old": 0, "fresh": 10}
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("FAILED")


@pytest.mark.parametrize(("limit", "status"), [("5", 1), ("19%", 1), ("21", 0)])
def test_the_gate(limit, status):
    result = run("diff", *PAIR, "--fail-if-slower", limit)
    assert result.returncode == status
    assert ["Passed: 0 of 3", "FAILED: 1 of 3"][status] in result.stdout
    assert "2 could not be compared" in result.stdout


def test_the_gate_can_be_tighter_than_the_default_change():
    record("after.sqlite", gemm=(100, 10_300))
    assert "slower" not in output("diff", *PAIR)
    assert run("diff", *PAIR, "--fail-if-slower", "2").returncode == 1


def test_more_launches_pass_the_gate():
    record("after.sqlite", gemm=(300, 10_000))
    assert "Passed" in output("diff", *PAIR, "--fail-if-slower", "2")


def test_where_takes_arguments_and_conditions():
    where = "warmup = 40 AND name NOT LIKE 'ge%' -- noisy"
    text = output("diff", *PAIR, "--where", where, "--fail-if-slower", "10", "--format", "json")
    calls = {row["name"]: row["calls_before"] for row in json.loads(text)}
    assert (calls["big"], calls["norm"], "gemm" in calls) == (160, 60, False)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--where", "name = 'typo'"], "no kernel is left"),
        (["--where", "name = 'old'", "--fail-if-slower", "5", "--format", "table"], "cannot judge"),
        (["--fail-if-slower", "nan"], "not a percentage"),
        (["--fail-if-slower=-1"], "not a percentage"),
        (["after.sqlite"], "quote a pattern"),
    ],
)
def test_a_gate_that_cannot_judge_is_an_error(words, message):
    assert message in failure("diff", *PAIR, *words)


def test_missing_files():
    assert "no such file: absent.sqlite" in failure("diff", PAIR[0], "absent.sqlite")
    assert "required: AFTER" in failure("diff", PAIR[0])


def test_patterns_and_warnings():
    Profile(Path("after2.sqlite")).call("cudaMalloc", 1, 2).save()
    text = output("diff", "before*.sqlite", "after*.sqlite", "--where", "steps = 'all'")
    assert "1 slower" in text
    assert "after2.sqlite: " in text.partition("Warnings")[2]


def test_the_real_pair_passes_though_its_totals_differ():
    pair = [shared(f"profiles/v2026-2gpu-nccl-{side}.sqlite") for side in ("before", "after")]
    lines = output("diff", *pair, "--fail-if-slower", "10", COLUMNS="80").splitlines()
    [flash] = [line for line in lines if line.startswith("flash_fwd_kernel")]
    assert flash.split()[1] == "same"
    assert flash.endswith("-31.6 ms")
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(("program", "status"), [("before", 0), ("after", 1), ("crash", 2)])
def test_the_example_ci_step(program, status):
    for name, length in [("before", 1), ("after", 2)]:
        plant = {step: {"length": length} for step in range(1, 11)}
        save(training(10, plant=plant).run, "nsys", Path(f"loop-{name}").absolute())
    record_it = '[ "$1" != profile ] || { shift $(($# - 1)); exec cp "$1" candidate.nsys-rep; }'
    install_tool("nsys", record_it + MOCK_NSYS)
    script = ROOT / "examples" / "ci_gate.sh"
    done = subprocess.run([script, "loop-before.sqlite", f"loop-{program}.sqlite"])
    assert done.returncode == status
    if status < 2:
        assert ("% slower" in Path("step-diff.md").read_text()) == (status == 1)


@pytest.mark.parametrize(("duration", "status"), [(1000, 0), (2000, 1)])
def test_the_gate_follows_a_whole_graph_whose_id_moved(duration, status):
    for path, graph, length in zip(PAIR, (2, 5), (1000, duration)):
        profile = Profile(Path(path))
        for i in range(1, 31):
            profile.graph(3000 * i, 3000 * i + length + i, graph=graph)
        profile.save()
    result = run("diff", *PAIR, "--format", "json", "--fail-if-slower", "10")
    assert [row["verdict"] for row in json.loads(result.stdout)] == [["same", "slower"][status]]
    assert result.returncode == status
