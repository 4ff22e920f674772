"""One simulated training run gives the same rows in every format, and survives want of memory."""

import os
import sqlite3
import sys
from contextlib import closing

import pytest
from support import catalogue, programs, scratch
from support.host import rows, tuples
from support.profiles import CALLS, COPIES, KERNELS
from support.runs import Call, Operation, Range, Run
from support.writers import save, writer

FORMATS = ["kineto", "kineto_rocm", "xla", "rocpd", "rocprof_csv"]
# What tells of the file or the profiler, and not of the run.
OTHER_TABLES = {"profile_info", "profile_warnings", "profile_findings", "profile_summary"}
OTHER_TABLES |= {"profile_trace", "profile_report"}  # they name the file, its clock and its GPU
OTHER_TABLES |= {"kstats_answer"}  # profile_summary, drawn
OTHER_TABLES |= {"op_stats"}  # operators are ranges to one, and records of their own to another
OTHER_COLUMNS = {"file", "pid", "gpu", "registers", "shared_bytes", "caveat"}
OTHER_COLUMNS |= {"module", "host_op"}  # only PyTorch's profiler has records of these
# Each writer names a GPU of its own.
OF_THE_GPU = {
    "memcpy_stats": {"link", "link_gb_per_s", "pct_of_peak"},
    "speed_of_light": {"bound", "occupancy_pct", "limiter", "waves", "lanes_pct", "op"},
}


def read_run(path):
    with closing(sqlite3.connect(path)) as db:
        text = dict(tuples(db, "SELECT id, value FROM StringIds"))

        def each(table):
            for row in rows(db, f"SELECT * FROM {table}"):
                yield row, {"start": row["start"], "end": row["end"], "pid": 100}

        def thread(row):
            return 100 + (row["globalTid"] & 0xFFFFFF) - (row["globalTid"] >> 24 & 0xFFFFFF)

        calls = {}
        for row, common in each(CALLS):
            name, correlation = text[row["nameId"]].partition("_v")[0], row["correlationId"]
            calls[correlation] = Call(name=name, tid=thread(row), correlation=correlation, **common)
        run = Run(calls=list(calls.values()))
        for row, common in [*each(KERNELS), *each(COPIES)]:
            o = Operation(
                kind="kernel",
                stream=row["streamId"],
                call=calls.get(row["correlationId"]),
                **common,
            )
            if "copyKind" in row:
                o.kind, o.bytes = "copy", row["bytes"]
                to_gpu = row["copyKind"] == 1
                o.direction = "Host-to-Device" if to_gpu else "Device-to-Host"
                o.source, o.destination = ("Pageable", "Device")[:: 1 if to_gpu else -1]
            else:
                o.name, o.grid = text[row["demangledName"]], row["gridX"]
            run.operations.append(o)
        for row, common in each("NVTX_EVENTS WHERE eventType = 59"):
            name = row["text"] or text[row["textId"]]
            run.ranges.append(Range(name=name, tid=thread(row), **common))
        return run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return read_run(scratch.simulate(tmp_path_factory.mktemp("run") / "run.sqlite", "--steps", 6))


def answer(db, table, path):
    sql = f"SELECT * FROM {table}({', '.join([*map(table.value, table.required), '?'])})"
    try:
        found = rows(db, sql, str(path))
    except sqlite3.OperationalError as refusal:
        if "no rows: " not in str(refusal):
            raise
        return None
    other = OTHER_COLUMNS | OF_THE_GPU.get(table.name, set())
    shown = [{name: x for name, x in row.items() if name not in other} for row in found]
    return repr(shown).replace("HIP", "CUDA")


@pytest.mark.parametrize("name", FORMATS)
def test_the_same_rows_as_from_nsight_systems(db, run, tmp_path, name):
    path, recorded = save(run, name, tmp_path / "run")
    for record in recorded.records():
        record.pid = 100
    reference, _ = save(recorded, "nsys", tmp_path / "reference")
    tables = [
        t for t in catalogue.tables() if "profile" in t.arguments and t.name not in OTHER_TABLES
    ]
    answers = {table.name: answer(db, table, path) for table in tables}
    assert answers == {table.name: answer(db, table, reference) for table in tables}
    assert sum(len(text or "") > 99 for text in answers.values()) >= 12
    sql = "SELECT count(*) FROM kernel_diff(?, ?) WHERE delta_ns = 0"
    assert (
        tuples(db, sql, str(path), str(reference))
        == tuples(db, sql, str(path), str(path))
        != [(0,)]
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs the linker's --wrap")
@pytest.mark.parametrize("name", FORMATS)
def test_any_allocation_may_fail(run, tmp_path, name):
    brief = Run(run.operations[:3] + run.operations[-1:], run.calls[:9], ranges=run.ranges[:3])
    save(brief, name, tmp_path / "run")
    path, most = f"run{writer(name).SUFFIX}", os.environ.get("KSTATS_MOST_FAILURES", 10**6)
    sql = f"""SELECT * FROM profile_info('{path}'), kernel_launches('{path}')
              WHERE key LIKE 'gpu%' OR key = 'exporter'"""
    rounds = programs.run("starve", "--cold", ":memory:", 1, most, sql, cwd=tmp_path).splitlines()
    assert int(rounds[0].split()[3]) > 20
