"""Nothing that kstats writes has a recording's environment or metadata, nor a page its folders.

Every secret here is made up.
"""

import gzip
import html
import json
import os
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import kstats
import pytest
from commands import MOCK_NSYS, install_tool, output, run
from support.host import ROOT, edit, tuples, value
from support.profiles import Profile
from support.runs import tiny_loop
from support.writers import save

pytestmark = pytest.mark.once

SECRET = "made_up_secret"
FOLDER = "private_folder"


def record_report(name="run.nsys-rep"):
    """With the environment wherever nsys 2025.6 puts it."""
    profile = Profile(Path(name)).kernels("operator=(T&)", [1000] * 5)
    profile.range(None, 0, 9000, textId=profile.string("BATCH=8"))
    for text in (f"PATH=/bin\0TOKEN={SECRET}", f"only={SECRET}", f"a.b=1\0token={SECRET * 900}"):
        profile.string(text)
    profile.add("ProcessStreams", contentId=profile.string(f"logged in with {SECRET}\n"))
    profile.add("ANALYSIS_FILE", contentId=profile.string(f"export KEY {SECRET}"))
    profile.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="node7")
    profile.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value=f"A=1;TOKEN={SECRET}")
    for key, text in [
        ("RATE_HZ", "1000"),
        ("PROCESS_0:COMMAND", "python"),
        ("PROCESS_0:ARGUMENT_1", f"--token={SECRET}"),
        ("PROCESS_0:ENVIRONMENT_VARIABLE", f'TOKEN="{SECRET}"'),
    ]:
        profile.add("META_DATA_CAPTURE", name=key, value=text)
    path = profile.save()
    # In a free page too.
    edit(path, f"PRAGMA secure_delete = 0; CREATE TABLE t AS SELECT '{SECRET}'; DROP TABLE t")
    return path


def test_an_export_is_private_ignored_by_git_and_without_the_environment():
    install_tool("nsys", MOCK_NSYS)
    record_report().chmod(0o600)
    export = Path(kstats.export("run.nsys-rep"))
    assert [path.stat().st_mode & 0o777 for path in (export.parent, export)] == [0o700, 0o600]
    assert [path for path in export.parent.iterdir() if SECRET.encode() in path.read_bytes()] == []
    with closing(kstats.connect(export)) as db:
        assert tuples(db, "SELECT name, calls FROM kernel_stats") == [("operator=(T&)", 5)]
        assert value(db, "SELECT name FROM nvtx_stats WHERE nvtx_names = 'raw'") == "BATCH=8"
        assert value(db, "SELECT value FROM TARGET_INFO_SYSTEM_ENV") == "node7"
        assert tuples(db, "SELECT value FROM META_DATA_CAPTURE") == [("1000",), ("python",)]
    if shutil.which("git"):
        script = "git init -q && git add -A && git ls-files"
        added = subprocess.run(script, shell=True, check=True, capture_output=True, text=True)
        assert "run.nsys-rep" in added.stdout
        assert "kstats-exports" not in added.stdout


def test_an_export_of_an_earlier_release_is_made_again():
    install_tool("nsys", MOCK_NSYS)
    report = record_report()
    Path("kstats-exports").mkdir()
    old = Path(shutil.copy(report, "kstats-exports/run.sqlite"))
    stamps = [f"{path.stat().st_size} {path.stat().st_mtime_ns}\n" for path in (report, old)]
    Path("kstats-exports/.run.sqlite.stamp").write_text("".join(stamps))
    assert SECRET.encode() not in Path(kstats.export(report)).read_bytes()


def record_trace(writer):
    path, _ = save(tiny_loop(), writer, Path("run"))
    if writer == "rocpd":
        edit(path, f"CREATE TABLE rocpd_info_process_0 AS SELECT 'TOKEN={SECRET}' AS environment")
        return path
    text = (
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    ).decode()
    planted = json.dumps({"metadata": {"env": {"TOKEN": SECRET}}, "traceName": SECRET})
    path = Path("planted.json")
    path.write_text(text.replace("{", planted[:-1] + ",", 1))
    return path


@pytest.mark.parametrize("writer", ["nsys", "kineto", "xla", "rocpd"])
def test_no_answer_page_or_trace_has_a_secret(writer):
    path = record_report("run.sqlite") if writer == "nsys" else record_trace(writer)
    assert SECRET.encode() in path.read_bytes()
    db, written = kstats.connect(path), []
    tables = "SELECT subject FROM kstats_help WHERE kind = 'table'"
    for sql in [
        *(f"SELECT * FROM {table}" for (table,) in tuples(db, tables)),
        "SELECT answer, html FROM kstats_answer WHERE format = 'json'",
        f"SELECT html FROM diff_report('{path}', '{path}')",
    ]:
        try:
            written.append(tuples(db, sql))
        except db.Error as error:
            written.append(str(error))
    assert "traceEvents" in str(written)
    assert "<!DOCTYPE" in str(written)
    assert SECRET not in str(written)


@pytest.mark.parametrize(
    "text",
    [
        '{"metadata": {"TOKEN": "%s"',
        '{"metadata": {"TOKEN": "%s"}}',
        '{"metadata": "a "%s" b", "traceEvents": [{"ph": "X"',
        '{"traceEvents": [], "metadata": {"TOKEN": "%s"}} trailing',
        '{\n"metadata": "TOKEN=%s", "world_size": 8\n}',
        "TOKEN=%s\nPATH=/bin\n",
    ],
)
def test_no_error_quotes_a_secret(text):
    Path("t.json").write_text(text % SECRET)
    for result in (run("t.json"), run("/dev/stdin", stdin=text % SECRET)):
        assert result.returncode == 2
        assert SECRET not in result.stdout + result.stderr


@pytest.fixture
def ranks(simulated):
    for node in (1, 2):
        Path(FOLDER, f"{FOLDER}{node}").mkdir(parents=True)
        shutil.copy(simulated / f"rank{node}.sqlite", Path(FOLDER, f"{FOLDER}{node}"))
        shutil.copy(simulated / f"rank{node}.sqlite", FOLDER)
    return Path(FOLDER).absolute()


@pytest.mark.parametrize(
    "given",
    [
        "{}/rank1.sqlite",
        "{}/rank*.sqlite",
        "{}",
        "{}/*/*.sqlite",
        '["{0}/rank1.sqlite", "{0}/rank2.sqlite"]',
    ],
)
def test_a_page_has_no_folder_and_its_queries_work_beside_the_files(ranks, given):
    page = value(kstats.connect(), "SELECT kstats_report(?)", given.format(ranks))
    assert FOLDER not in page
    assert os.getcwd() not in page
    queries = re.findall('<pre class="evidence_sql">(.*?)</pre>', page)
    assert queries
    os.chdir(ranks)
    db = kstats.connect()
    assert all(tuples(db, html.unescape(query)) for query in queries)


def test_no_other_page_has_a_folder(ranks):
    trace, _ = save(tiny_loop(), "kineto", Path(FOLDER, "t"))
    pages = [value(kstats.connect(trace), "SELECT kstats_report()")]
    pages.append(output("diff", ranks / "rank1.sqlite", ranks, "-o", "-"))
    pages.append(output("what-if", ranks, "host", "0.5", "-o", "-"))
    no_kernels = Profile(ranks / "ranges.sqlite").range("load", 1, 100).save()
    pages.append(output("report", no_kernels, "-o", "-"))
    for name in ("ncu.csv", "perf-script.txt", "loader.py.lprof"):
        pages.append(
            output("report", shutil.copy(ROOT / "tests/docs/fixtures" / name, ranks), "-o", "-")
        )
    for page in pages:
        assert "</html>" in page
        assert FOLDER not in page
        assert os.getcwd() not in page
