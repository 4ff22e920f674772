"""Another build, in its own system's sqlite3 shell, answers as the library under test does.

.release/test names a release library in KSTATS_TARGET, and .ci/run a build for this machine in
KSTATS_OTHER_LIBRARY.
"""

import filecmp
import os
import shutil
import sqlite3
import struct
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support import catalogue
from support.host import LIBRARY, ROOT, connect, shared, tuples
from support.profiles import KERNELS, Profile
from support.scratch import PROFILE

TARGET = os.environ.get("KSTATS_TARGET", "")
OTHER = f"{ROOT}/build-release/{TARGET}/kstats" if TARGET else os.getenv("KSTATS_OTHER_LIBRARY")
SCRIPT = "queries.sql"
OF_A_PROFILE = [table for table in catalogue.tables() if "profile" in table.arguments]


pytestmark = pytest.mark.skipif(not OTHER, reason="KSTATS_OTHER_LIBRARY names no second build")


def file_of(library):
    [path] = Path(library).parent.glob(f"{Path(library).name}.[sd][oly]*")
    return path


def run_shell(script):
    """Returns what the shell complains of."""
    shutil.copy(file_of(OTHER), f"kstats{file_of(OTHER).suffix}")
    Path(SCRIPT).write_text(f".load ./kstats\n{script}", encoding="utf-8")
    system = [ROOT / ".release" / "test", "--on", TARGET, os.getcwd()] if TARGET else []
    command = [*system, "sqlite3", "-batch", PROFILE, f".read {SCRIPT}"]
    done = subprocess.run(command, input="", capture_output=True, encoding="utf-8", timeout=900)
    return done.stderr


def comparable(column, cell):
    """Exact, but for p-values, whose last digit is up to each system's erfc."""
    is_p_value = column.endswith("p_value") and cell
    return pytest.approx(cell, rel=1e-10, abs=1e-300) if is_p_value else cell


def outcome(db, sql):
    try:
        cursor = db.execute(sql)
        columns = [column[0] for column in cursor.description]
        return [tuple(map(comparable, columns, row)) for row in cursor]
    except sqlite3.Error as failure:
        return str(failure)


def recording(table, sql, expected):
    """Has the shell put its rows in untyped columns, which keep every bit of every value."""
    if isinstance(expected, str) or not expected:
        return [f"CREATE TABLE answers.{table} AS {sql}"]
    columns = ", ".join(f"c{i}" for i in range(len(expected[0])))
    return [f"CREATE TABLE answers.{table} ({columns})", f"INSERT INTO answers.{table} {sql}"]


def assert_same_answers(queries, threads=3):
    """Returns each query's rows, or its error."""
    script = [f"SELECT kstats_config('threads', {threads})"]
    with closing(connect(PROFILE)) as here:
        tuples(here, script[0])
        answers = [outcome(here, sql) for sql in queries]
    errors = {answer for answer in answers if isinstance(answer, str)}
    script += ["ATTACH 'answers.db' AS answers", "PRAGMA answers.synchronous = OFF"]
    for i, sql in enumerate(queries):
        script += recording(f"q{i}", sql, answers[i])
    complaints = run_shell("".join(f"{statement};\n" for statement in script))
    unexpected = [line for line in complaints.splitlines() if not any(e in line for e in errors)]
    print(*unexpected, sep="\n")
    with closing(sqlite3.connect("answers.db")) as there:
        for i, (sql, expected) in enumerate(zip(queries, answers, strict=True)):
            if isinstance(expected, str):
                assert expected in complaints, sql
                continue
            found = outcome(there, f"SELECT * FROM q{i} ORDER BY rowid")
            assert isinstance(found, list), sql
            assert len(found) == len(expected), sql
            for row, expected_row in zip(found, expected, strict=True):
                assert row == expected_row, sql
    return answers


def assert_same_rows(queries, **settings):
    expected = assert_same_answers(queries, **settings)
    assert [found for found in expected if isinstance(found, str)] == []
    return expected


@pytest.fixture(autouse=True)
def in_scratch_folder(simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(simulated, tmp_path / "données 分析"))


def test_the_builds_differ():
    assert not filecmp.cmp(file_of(LIBRARY), file_of(OTHER), shallow=False)


@pytest.mark.parametrize("threads", [1, 3])
def test_every_table(threads):
    queries = [table.select() for table in catalogue.tables()]
    assert_same_rows(queries, threads=threads)


def test_every_function():
    relative = {"kstats_files": {"profile": "'rank*.sqlite'"}}  # systems spell full paths their way
    assert_same_rows([f.select(**relative.get(f.name, {})) for f in catalogue.functions()])


def test_arguments_and_their_errors():
    conditions = ["warmup = 5", "from_time = '0.25 s'", "in_range = 'forward'", "stream = 7"]
    conditions += ["split_by = 'device,shape'", "method = 'nearest'", "warmup = 'пять'"]
    conditions += ["warmup = 4294967297", "to_time = 9223372036854775807", "profile = 'нет*'"]
    assert_same_answers(
        [
            table.select(condition)
            for table in catalogue.tables()
            for condition in conditions
            if condition.split()[0] in table.arguments
        ]
    )


def test_paths_and_globs_in_other_scripts():
    Path("узел 🚀").mkdir()
    for rank in range(4):
        shutil.copy(f"rank{rank}.sqlite", f"узел 🚀/秩{rank}.sqlite")
    queries = [table.select("profile = 'у*/秩?.sqlite'") for table in OF_A_PROFILE]
    queries += ["SELECT * FROM kernel_stats('узел 🚀/秩2.sqlite')"]
    for table in catalogue.tables():
        if table.required == ["path"]:
            copy = shutil.copy(table.value("path").strip("'"), f"узел 🚀/{table} é")
            queries += [f"SELECT * FROM {table}('{copy}')"]
    assert_same_rows(queries)


def test_values_past_32_and_53_bits():
    durations = [2**31, 2**32 + 1, 2**53 + 1, 2**55 + 3]
    Profile(Path("long.sqlite")).kernels("gemm", durations, start=2**60).save()
    queries = ["SELECT total_ns, max_ns FROM kernel_stats('long.sqlite')"]
    queries += [table.select("profile = 'long.sqlite'") for table in OF_A_PROFILE]
    assert assert_same_answers(queries)[0] == [(sum(durations), max(durations))]


def test_pages_past_four_gigabytes():
    with open(shutil.copy(PROFILE, "far.sqlite"), "r+b") as file:
        file.seek(16)
        [page_size] = struct.unpack(">H", file.read(2))
        # A hole takes no room, and SQLite adds its next pages after it.
        file.seek(28)
        file.write(struct.pack(">I", 5 * 2**30 // page_size))
        file.truncate(5 * 2**30)
    with closing(sqlite3.connect("far.sqlite", isolation_level=None)) as db:
        db.execute(f"INSERT INTO {KERNELS} SELECT * FROM {KERNELS}")
        plain = tuples(db, f"SELECT count(*), sum(end - start) FROM {KERNELS}")
    totals = "SELECT sum(calls), sum(total_ns) FROM kernel_stats('far.sqlite')"
    scan = "SELECT value FROM profile_info('far.sqlite') WHERE key = 'scan'"
    assert assert_same_rows([totals, scan]) == [plain, [("pages",)]]
    os.remove("far.sqlite")


def test_real_profiles():
    if TARGET:  # whose system sees only this folder
        shutil.copytree(shared("profiles"), "real", ignore=shutil.ignore_patterns("expected"))
    else:
        Path("real").symlink_to(shared("profiles"))
    paths = sorted(Path("real").glob("*.sqlite"))
    if TARGET.startswith("windows"):  # where nvprof's names stay mangled
        paths = [path for path in paths if not path.name.startswith("nvprof")]
    if not TARGET:  # a sanitized build takes minutes over the large ones
        paths = [path for path in paths if path.stat().st_size < 2 * 10**6]
    assert paths
    assert_same_answers(
        [
            table.select(f"profile = '{path}'") + " LIMIT 500"
            for path in paths
            for table in OF_A_PROFILE
        ]
    )
