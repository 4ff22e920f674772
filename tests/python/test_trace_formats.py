"""The package and the command on each format."""

import os
import sqlite3
from pathlib import Path

import kstats
import pytest
from commands import output
from support.host import tuples
from support.runs import tiny_loop
from support.writers import save

pytestmark = pytest.mark.once

FORMATS = ["kineto", "xla", "rocpd", "rocprof_csv"]
TOTALS = "SELECT label, calls, total_ns FROM kernel_stats"


@pytest.mark.parametrize("name", FORMATS)
def test_connect(name):
    db = kstats.connect(save(tiny_loop(), name, Path("run"))[0])
    os.chdir(".bin")
    assert tuples(db, TOTALS) == [("gemm", 3, 33)]


@pytest.mark.parametrize("name", FORMATS)
def test_the_command(name):
    path, _ = save(tiny_loop(), name, Path("run"))
    assert "gemm" in output(path)
    assert output(path, TOTALS, "--format", "csv").splitlines()[1] == "gemm,3,33"


@pytest.mark.parametrize("name", ["nsys", *FORMATS])
def test_the_command_names_a_file_as_it_was_typed(name):
    path, _ = save(tiny_loop(), name, Path("run").absolute())
    typed = os.path.relpath(path)
    sql = "SELECT DISTINCT file FROM gpu_usage"
    assert output(typed, sql, "--format", "csv").split() == ["file", typed]


def test_a_cut_trace_fails_at_once():
    path, _ = save(tiny_loop(), "kineto", Path("run"))
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(sqlite3.DatabaseError, match="cut short"):
        kstats.connect(path)
