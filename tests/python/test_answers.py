"""Answers as objects, in a notebook, and from PyTorch's profiler, for which there is a stand-in."""

import html
import io
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import kstats
import pytest
from commands import output
from support import chrome

pytestmark = pytest.mark.once
MARKUP = "</pre><img src=x onerror=alert(1)>\"'&amp;"


class Profiler:
    """As torch.profiler.profile, it lets its trace be saved once."""

    def __init__(self, events):
        self.events = events

    def export_chrome_trace(self, path):
        if self.events is None:
            raise RuntimeError("Trace is already saved.")
        chrome.save(Path(path), self.events)
        self.events = None


def kernels(name):
    return [chrome.event("kernel", name, 100 * i + 1, 50, device=0, stream=7) for i in range(8)]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            lambda: kstats.summary("profile.sqlite", where="step = 20", peaks="gpu=H100 SXM"),
            ["profile.sqlite", "--where", "step = 20", "--peaks", "gpu=H100 SXM"],
        ),
        (
            lambda: kstats.what_if(Path("profile.sqlite"), "host", 0.5),
            ["what-if", "profile.sqlite", "host", "0.5"],
        ),
        (
            lambda: kstats.diff("before.sqlite", ["after.sqlite"], fail_if_step_slower=5),
            ["diff", "before.sqlite", "after.sqlite", "--fail-if-step-slower", "5"],
        ),
    ],
)
def test_an_answer_is_the_commands(simulated, tmp_path, call, words):
    shutil.copytree(simulated, tmp_path, dirs_exist_ok=True)
    answer = call()
    assert f"{answer}\n" == answer.text == output(*words)
    assert answer.data == json.loads(output(*words, "--json"))
    assert answer.data["answer"]["headline"] in answer.html


def test_an_answer_with_no_page_still_shows(simulated):
    answer = kstats.summary(simulated / "profile.sqlite", where="stream = 7")
    assert answer.html is None
    assert "gemm" in answer._repr_html_()


def test_a_notebook_gets_tables_that_fit_its_cell(monkeypatch):
    for name, launches in ("before", "a"), ("after", "b"):
        chrome.save(Path(f"{name}.json"), kernels(launches * 90))
    piped = kstats.diff("before.json", "after.json").text
    cell = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})
    monkeypatch.setattr(sys, "stdout", cell())
    shown = kstats.diff("before.json", "after.json").text
    assert max(map(len, shown.splitlines())) <= 100 < max(map(len, piped.splitlines()))


def test_errors(simulated):
    with pytest.raises(FileNotFoundError, match="absent"):
        kstats.summary("absent.sqlite")
    with pytest.raises(sqlite3.Error, match="no such column: nonsense"):
        kstats.summary(simulated / "profile.sqlite", where="nonsense = 1")


def test_a_notebook_shows_names_as_text_even_once_the_file_is_gone():
    formatters = pytest.importorskip("IPython.core.formatters")
    chrome.save(Path("trace.json"), kernels(MARKUP))
    answer = kstats.summary("trace.json")
    Path("trace.json").unlink()
    shown, _ = formatters.DisplayFormatter().format(answer)
    assert shown["text/plain"] == answer.text.rstrip()
    assert re.findall(r"<(\w+)", shown["text/html"]) == ["pre", "details", "summary", "iframe"]
    text, page = re.search(
        r'>(.*)</pre>.*sandbox="" srcdoc="([^"]*)"', shown["text/html"], re.DOTALL
    ).groups()
    assert html.unescape(text) == answer.text
    assert "".join(html.unescape(page).split('<base href="about:srcdoc">')) == answer.html
    assert "about:srcdoc" in page
    assert "<img" in answer.text
    assert "<img" not in answer.html


def test_the_handler_prints_the_first_screen_and_keeps_each_trace(capsys):
    kstats.on_trace_ready(Profiler(kernels("gemm")))
    [trace] = Path("kstats-traces").iterdir()
    assert capsys.readouterr().out == f"{output(trace)}\nThe trace is {trace}\n"
    for _ in range(2):
        kstats.on_trace_ready(Profiler(kernels("gemm")), "deep/er")
    assert len([*Path("deep/er").glob("*.pt.trace.json")]) == 2


@pytest.mark.parametrize("folder", ["traces", Path("traces")])
def test_a_folder_alone_makes_a_handler(capsys, folder):
    handler = kstats.on_trace_ready(folder)
    assert not Path("traces").exists()
    handler(Profiler(kernels("gemm")))
    [trace] = Path("traces").iterdir()
    assert capsys.readouterr().out == f"{output(trace)}\nThe trace is {trace}\n"


def test_a_trace_of_the_cpu_shows_its_operators(capsys):
    kstats.on_trace_ready(Profiler([chrome.event("cpu_op", "aten::linear", 1, 100)]))
    assert re.search(r"No GPU work.*aten::linear +1 +100 ns", capsys.readouterr().out, re.DOTALL)


@pytest.mark.parametrize(
    ("events", "folder", "cause"),
    [(None, "traces", "already saved"), ([], "traces", "GPU work"), ([], "taken", "taken")],
)
def test_a_failure_does_not_end_the_training(capsys, events, folder, cause):
    Path("taken").touch()
    kstats.on_trace_ready(Profiler(events), folder)
    assert re.fullmatch(f"kstats: .*{cause}.*\n", capsys.readouterr().err)


def test_importing_the_package_imports_none_of_this():
    script = "import kstats, sys; print('kstats._answers' in sys.modules, 'summary' in dir(kstats))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False True\n"
