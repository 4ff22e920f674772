"""What the command says of steps: the first screen, --where, the verdict and its gate."""

import json
import re
import subprocess
import sys
from pathlib import Path

import kstats
import numpy as np
import pytest
from commands import failure, flat, output, run
from support.host import shared
from support.loops import MS, training
from support.writers import save

PAIR = ("before.sqlite", "after.sqlite")


def record(name, count=20, *, each=None, plant=None, **options):
    plant = dict.fromkeys(range(1, count + 1), each or {}) | (plant or {})
    program = training(count, marked=True, phases=True, plant=plant, **options)
    save(program.run, "nsys", Path(name).absolute())
    return program


def test_the_screen_answers_before_it_lists():
    program = record("run", plant={7: {"load": 30 * MS}})
    text = output("run.sqlite", "--where", "steps = '2-20'", COLUMNS="100")
    times = np.array(program.durations()[1:]) / MS
    assert text.startswith(
        f"A step takes {times.mean():.2f} ms on average (the median {np.median(times):.2f} ms)"
    )
    slow = rf"Step 7 \('[^']*6'\) takes {times.max():.1f} ms: .* idle, host, in 'load'"
    assert re.search(slow, " ".join(text.split()))
    order = ["Run ", "Mean step ", "1. ", "Steps ", "Slow ", "Category ", "label ", "To dig"]
    places = [text.index(f"\n{start}") for start in order]
    assert places == sorted(places)
    assert len(text.splitlines()) <= 40


@pytest.mark.parametrize("width", ["50", "100"])
@pytest.mark.parametrize("names", [["run"], ['it\'s $HOME `a` "b" !'], ["a 1", "a 2"]], ids=str)
def test_the_last_lines_can_be_pasted(names, width):
    for name in names:
        record(name, each={"load": 6 * MS})
    files = [f"{name}.sqlite" for name in names]
    flags = "--peaks", "gpu=H100 SXM", "--where", "steps = '4-9'"
    text = output(*files, *flags, COLUMNS=width)
    script = text.partition("\nTo dig further\n")[2]
    assert script.count("--peaks 'gpu=H100 SXM'") == script.count("  kstats ") >= 2
    pasted = subprocess.run(["sh", "-ec", script], capture_output=True, encoding="utf-8")
    assert (pasted.returncode, pasted.stderr) == (0, "")
    idle = re.search(r"idle (\S+) ms", text)[1]
    causes = re.findall(r"^(?!\[busy)\S+ / .*? \S+% +(\S+) ms", pasted.stdout, re.M)
    assert float(causes[0]) == pytest.approx(float(idle), rel=0.02)


@pytest.mark.parametrize(
    "question",
    [
        {"profile": "run.sqlite"},
        {"profile": "run.sqlite", "where_sql": "steps = 3"},
        {"before_profile": "run.sqlite", "after_profile": "run.sqlite", "fail_if_slower": 5},
    ],
    ids=" ".join,
)
def test_a_screen_is_one_query_of_the_profile(monkeypatch, capsys, question):
    from kstats._command import answer

    record("run")
    db, asked = kstats.connect(), []
    db.set_trace_callback(asked.append)
    monkeypatch.setattr(answer, "open_session", lambda _: (db, True))
    monkeypatch.setattr(answer, "readable", str)
    assert answer.show(question) == 0
    assert "flash_fwd_kernel" in capsys.readouterr().out
    assert sum("run.sqlite" in sql or ":file" in sql or ":before" in sql for sql in asked) == 1


def test_the_first_screen_imports_nothing_slow():
    record("run")
    code = "import sys; from kstats._command import main; main(); print(*sys.modules)"
    text = subprocess.check_output([sys.executable, "-S", "-c", code, "run.sqlite"], text=True)
    assert text.startswith("A step takes")
    slow = {"argparse", "json", "pathlib", "re", "shutil", "subprocess", "tempfile", "typing"}
    assert not slow & set(text.splitlines()[-1].split())


@pytest.mark.parametrize(
    "where",
    [
        "(3 = STEPS) AND ((calls BETWEEN 5 AND 8))",
        '"steps" IS 3 /* AND steps = 4 */ AND calls > 4 -- AND steps = 5',
        "steps = (SELECT min(step) + 2 FROM gpu_steps) AND calls > 4 AND name <> ' AND steps = 4'",
        "steps = 3 AND name IN (SELECT name FROM kernel_stats WHERE steps = 4 AND calls > 4)",
        "steps = 3 AND (name = 'ampere_sgemm_128x64_nn' OR name = 'vectorized_elementwise_kernel')",
        "steps = 3 AND in_category = 'gemm,elementwise' AND calls > 4 AND device = 0",
    ],
)
def test_where_is_sql_in_any_form(where):
    record("run")
    answer = json.loads(output("run.sqlite", "--json", "--where", where))
    assert [answer["steps"][key] for key in ("first", "last", "recorded")] == [3, 3, 20]
    assert {row["label"]: row["launches"] for row in answer["kernels"]} == {
        "ampere_sgemm_128x64_nn": 8,
        "vectorized_elementwise_kernel": 8,
    }


def test_a_condition_filters_only_the_kernels():
    record("run")
    whole, some = output("run.sqlite"), output("run.sqlite", "--where", "name LIKE '%sgemm%'")
    top, _, kernels = some.partition("\n2 kernels where name LIKE '%sgemm%': ")
    assert whole.startswith(top.partition("\nSteps ")[0])
    assert "in 12 launches a step" in kernels
    assert "flash" not in kernels


def test_exact_rows_are_of_the_whole_file_unless_told():
    record("run")

    def calls(*where):
        found = json.loads(output("run.sqlite", "--format", "json", *where))
        return {row["name"]: row["calls"] for row in found}

    assert calls()["normal_and_transform"] == 4
    assert calls("--where", "steps = 3 AND calls > 4") == {
        "ampere_sgemm_128x64_nn": 8,
        "vectorized_elementwise_kernel": 8,
    }


def test_a_diff_takes_the_short_words():
    record("before")
    record("after", plant={5: {"load": 30 * MS}})

    def answer(where):
        return json.loads(output("diff", *PAIR, "--json", "--where", where))

    kept = {row["name"] for row in answer("category = 'gemm'")["kernels"]}
    assert kept == {"ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_nt"}
    assert answer("step = 5") == answer("steps = 5") != answer("steps = 6")
    assert answer("phase = 'forward'") == answer("in_range = 'forward'") != answer("")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("steps IN (3, 4)", "only as `steps = VALUE`"),
        ("steps = 3 OR calls > 1", "only as `steps = VALUE`"),
        ("steps = 3 AND steps = 4", "only as `steps = VALUE`"),
        ("device = 0 OR warmup = 1", "only as `(device|warmup) = VALUE`"),
        ("profile = 'other.sqlite'", "profile is given already"),
        ("calls < 0", "no kernel is left"),
        ("1 = 2", "nothing can match"),
        ("1); DROP TABLE StringIds; SELECT (1", "semicolon"),
        ("calls > :few", ":few has no value"),
        ("stop = 3", "takes the columns of kernel_stats, and .*steps"),
        ("steps = 99", "^kstats: steps asks for step 99"),
    ],
)
def test_a_bad_where_says_what_it_takes(where, message):
    record("run")
    assert re.search(message, failure("run.sqlite", "--where", where))


def test_the_report_takes_where():
    record("run")
    page = output("report", "run.sqlite", "-o", "-", "--where", "steps = 5 AND name LIKE 'flash%'")
    assert "Step 5 of 20" in page
    cards = page.partition('id="kernels"')[2].partition("</section>")[0]
    assert re.findall("<h3>(.*?)</h3>", cards) == ["flash_fwd_kernel"]


@pytest.mark.parametrize(
    ("each", "limit", "status"),
    [({}, "2", 0), ({"load": MS}, "5", 1), ({"load": MS}, "20", 0)],
    ids=["noise", "slower", "within the limit"],
)
def test_the_gate_on_steps(each, limit, status):
    record("before")
    record("after", each=each, seed=1)
    result = run("diff", *PAIR, "--fail-if-step-slower", limit, "--fail-if-slower", "5")
    assert result.returncode == status
    step, kernels = result.stdout.strip().split("\n\n")[-2:]
    assert step.startswith(["Passed", "FAILED"][status])
    assert kernels.startswith("Passed: 0 of")


def test_too_few_steps_do_not_pass_the_gate():
    record("before", 3)
    record("after", 3, plant={2: {"length": 2}})
    assert "record more steps" in failure("diff", *PAIR, "--fail-if-step-slower", "5")


def test_in_a_diff_arguments_reach_both_tables_and_conditions_only_kernels():
    record("before")
    record("after", plant={step: {"length": 2} for step in range(11, 21)}, seed=1)
    gate = ("diff", *PAIR, "--fail-if-step-slower", "5", "--where")
    early = output(*gate, "steps = '2-10'")
    assert "9 before and 9 after" in early
    assert re.search(r"flash_fwd_kernel +same", early)
    late = run(*gate, "name LIKE '%sgemm%' AND steps = '11-20'")
    assert late.returncode == 1
    assert "attention kernels" in flat(late.stdout)
    assert "flash_fwd_kernel" not in late.stdout


def test_a_diff_writes_a_page_and_replaces_only_its_own():
    record("before")
    record("after", each={"load": MS}, seed=1)
    verdict = output("diff", *PAIR, "-o", "page.html").splitlines()[0]
    assert verdict in flat(Path("page.html").read_text())
    assert output("diff", *PAIR, "-o", "-").startswith("<!")
    assert "is not a kstats report" in failure("diff", *PAIR, "-o", PAIR[0])


def test_the_real_pair_does_not_pass_the_gate():
    pair = [shared(f"profiles/v2026-2gpu-nccl-{side}.sqlite") for side in ("before", "after")]
    result = run("diff", *pair, "--fail-if-step-slower", "5")
    # Fifteen drifting steps show that it is slower, and not that it is so by 5 %.
    assert result.returncode == 2
    assert result.stdout.startswith("The later run is 13 % slower")
    assert flat(result.stdout).count("These launches have no API row") == 1


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        (
            "ranks8-*",
            ["in the longest file: start-up", "gpu6.sqlite is 69 % above", "copies 33.2 ms (37 %)"],
        ),
        ("pytorch-train-62k", ["optimizer takes 1776 launches a step", "Fuse the chains of"]),
        ("pytorch-ddp-nccl-overlap", ["channels_last"]),
    ],
)
def test_real_profiles_get_their_diagnosis(name, phrases):
    text = flat(output(shared(f"profiles/{name}.sqlite"), COLUMNS="100"))
    assert [text.count(phrase) for phrase in phrases] == [1] * len(phrases)
