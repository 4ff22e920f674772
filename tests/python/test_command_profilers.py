"""kstats FILE on the output of ncu, perf and line_profiler."""

import gzip
import json
from pathlib import Path

import pytest
from commands import failure, install_tool, output
from support import ncu
from support.host import shared

pytestmark = pytest.mark.once

NCU = """\
"ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"
"0","copy(float *)","GPU Speed Of Light Throughput","Duration","ns","2000"
"1","gemm(float *)","GPU Speed Of Light Throughput","Duration","ns","55200"
"1","gemm(float *)","GPU Speed Of Light Throughput","Compute (SM) Throughput","%","91.5"
"1","gemm(float *)","GPU Speed Of Light Throughput","Memory Throughput","%","20.5"
"""
PERF_STAT = """\
 Performance counter stats for './a.out':

        3000000000      cycles
        1000000000      instructions

       1.500000000 seconds time elapsed
"""
FOLDED = "main;solve 75\nmain;load 25\n"
LINES = """\
Timer unit: 1e-06 s

Total time: 0.004 s
File: a.py
Function: work at line 1

Line #      Hits         Time  Per Hit   % Time  Line Contents
==============================================================
     1                                           def work():
     2         1       1000.0   1000.0     25.0      a = load()
     3         2       3000.0   1500.0     75.0      solve(a)
"""


@pytest.mark.parametrize(
    ("content", "first_row", "remark"),
    [
        (NCU, "gemm 1 55.2 us 91.5% 20.5% compute", "What to try - gemm: "),
        (PERF_STAT, "1 cycles 3000000000", "Verdict - run 1: stalled"),
        (FOLDED, "solve 75.0% 75.0% 75.0%", "load 25.0% 25.0% 100.0%"),
        (LINES, "work 3 2 3.00 ms 1.50 ms 75.0% solve(a)", "a = load()"),
    ],
    ids=["ncu", "perf stat", "folded", "line_profiler"],
)
def test_files_are_known_by_content_even_through_a_pipe(content, first_row, remark):
    Path("unnamed").write_text(content)
    text = output("unnamed")
    assert " ".join(text.splitlines()[2].split()).startswith(first_row)
    assert remark in " ".join(text.split())
    assert output("/dev/stdin", stdin=content) == text.partition("\nTo dig further")[0]


def test_exact_formats_and_queries():
    Path("stacks").write_text(FOLDED)
    rows = json.loads(output("stacks", "--format", "json"))
    assert {row["symbol"]: row["self_pct"] for row in rows} == {"solve": 75, "load": 25, "main": 0}
    sql = "SELECT symbol FROM perf_hotspots(:file) LIMIT 1"
    assert output("stacks", sql, "--format", "csv") == "symbol\nsolve\n"


def test_long_results_say_how_to_see_the_rest():
    Path("stacks").write_text("".join(f"main;f{number} 1\n" for number in range(23)))
    assert "\n4 more rows: SELECT * FROM perf_hotspots(:file)\n" in output("stacks")


def test_a_binary_ncu_report_is_imported():
    calls = install_tool("ncu", f"cat <<'END'\n{NCU}END")
    Path("k.ncu-rep").write_bytes(b"NVR\0")
    assert "55.2 us" in output("k.ncu-rep")
    assert calls()[0].startswith(f"--import {Path.cwd()}/k.ncu-rep --csv --print-units base")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Dear diary,\n", "cannot read file: expected a profile from Nsight Systems, ncu, perf"),
        (b"PERFILE2" + bytes(200), "perf script -i file"),
        (gzip.compress(gzip.compress(FOLDED.encode())), "unpack it"),
        (NCU.encode()[:-12], "ncu_kernels: "),
    ],
    ids=["prose", "perf.data", "gzip twice", "cut short"],
)
def test_other_files(content, message):
    Path("file").write_bytes(content)
    assert message in failure("file")


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("ncu/pair_clima_ncu.csv", "bound"),
        ("perf/stat_hybrid_de_DE.txt", "event"),
        ("perf/report_multi_event.txt", "symbol"),
        ("perf/gen_script_callgraph.txt", "symbol"),
        ("lprof/linux_1e-09.lprof", "function"),
    ],
)
def test_real_files_fit_a_terminal(name, title):
    text = output(shared(f"samples/{name}"), COLUMNS="80")
    assert title in text.partition("\n─")[0].splitlines()[-1].split()
    assert max(map(len, text.splitlines())) <= 80


def test_a_report_of_ncu_beside_its_profile(profile, tmp_path):
    path = profile.kernels("scale", [10**6] * 4, grid=(4096, 1, 1), block=(256, 1, 1)).save()
    report = tmp_path / "report.csv"
    report.write_text(ncu.details_csv(ncu.measured(30, 88, name="scale")))
    assert "scale is bound by memory, at 88 %" in output(path, report)
    assert output(report, path) == output(path, report)
    assert "memory" in output(path, report, "SELECT bound FROM speed_of_light WHERE ncu = :ncu")
    assert "memory, by ncu" in output("report", path, report, "-o", "-")
    assert "kstats diff" in failure(report, report)


def test_a_diff_of_two_reports_of_ncu(tmp_path):
    for name, us in ("naive", 80), ("tiled", 60):
        (tmp_path / f"{name}.csv").write_text(ncu.details_csv(ncu.measured(us=us, name=name)))
    words = "diff", tmp_path / "naive.csv", tmp_path / "tiled.csv"
    assert output(*words).startswith("tiled takes 60.0 us, 25 % less")
    assert json.loads(output(*words, "--format", "json"))[0]["change_pct"] == -25


def test_peaks_from_the_command_line(profile):
    path, sql = profile.kernel("k", 1, 9).save(), "SELECT occupancy_pct FROM speed_of_light"
    assert "100" in output(path, sql, "--peaks", "gpu=T4")
    assert "KEY=VALUE" in failure(path, "--peaks", "fast")
