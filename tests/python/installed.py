"""The main job on an installed kstats, in an empty folder. .ci/wheel runs it, without pytest."""

import gzip
import json
import re
import sqlite3
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import kstats

SCHEMA = """
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'relu');
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start INTEGER, end INTEGER, demangledName INTEGER,
    shortName INTEGER, deviceId INTEGER DEFAULT 0, streamId INTEGER DEFAULT 7,
    correlationId INTEGER, globalPid INTEGER DEFAULT 16777216);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (start, end, demangledName, shortName)
VALUES (100, 110, 1, 1), (200, 220, 1, 1), (300, 360, 1, 1), (400, 410, 2, 2);
"""
SQL = "SELECT label, calls, share_pct, p50_ns FROM kernel_stats"
EXPECTED = [("gemm", 3, 90.0, 20.0), ("relu", 1, 10.0, 10.0)]


def command(*words):
    return subprocess.check_output([Path(sys.executable).with_name("kstats"), *words], text=True)


def check_package():
    files = {file.as_posix() for file in metadata.files("kstats")}
    assert "kstats/py.typed" in files
    assert all(file.startswith(("kstats", "../")) for file in files), files
    assert all("extra ==" in need for need in metadata.requires("kstats"))
    assert Path(kstats.loadable_path()).is_relative_to(sys.prefix)
    assert command("--skill").startswith("---\nname: kstats\n")
    assert command("--path").strip() == kstats.loadable_path()
    assert command("--version").split() == ["kstats", metadata.version("kstats")]
    assert kstats.__version__ == metadata.version("kstats")


def check_main_job(can_load):
    own = sqlite3.connect("run.sqlite")
    own.executescript(SCHEMA)
    assert kstats.connect("run.sqlite").execute(SQL).fetchall() == EXPECTED
    rows = json.loads(command("run.sqlite", SQL, "--format", "json"))
    assert [tuple(row.values()) for row in rows] == EXPECTED
    assert re.search(r"^gemm +[\d.]+%", command("run*.sqlite"), re.MULTILINE)
    assert kstats.summary("run.sqlite").data["kernels"][0]["label"] == "gemm"
    assert "gemm" in command("run.sqlite", "hot_kernels")
    try:
        kstats.load(own)
        loaded = own.execute(SQL).fetchall() == EXPECTED
    except sqlite3.NotSupportedError:
        loaded = False
    assert loaded == can_load


def check_gzip():
    kernel = {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 1, "dur": 2}
    Path("run.json.gz").write_bytes(gzip.compress(json.dumps({"traceEvents": [kernel]}).encode()))
    assert kstats.connect("run.json.gz").execute(SQL).fetchall() == [("gemm", 1, 100.0, 2000.0)]


if __name__ == "__main__":
    check_package()
    check_main_job({"can-load": True, "cannot-load": False}[sys.argv[1]])
    check_gzip()
    print("ok")
