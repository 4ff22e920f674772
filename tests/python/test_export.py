"""Binary reports: against mock tools, and against the real ones where they are on PATH."""

import csv
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import kstats
import pytest
from commands import KSTATS, MOCK_NSYS, failure, install_tool
from kstats import _scratch
from support.host import error, value
from support.profiles import Profile

pytestmark = pytest.mark.once

EXPORT = os.path.join("kstats-exports", "run.sqlite")

# Draws its progress, as nsys does, and outlives its reader. It gives up, so that no test hangs.
LINGER = """trap '' PIPE; exec > started
for _ in $(seq 600); do printf '[1%%]' >&2; sleep 0.1; done; echo never stopped"""


@pytest.fixture
def nsys():
    return install_tool("nsys", MOCK_NSYS)


def record(name="run.nsys-rep", launches=3, time=1000, session=None, **facts):
    profile = Profile(Path(name)).kernels("gemm", [10] * launches)
    if session:
        profile.add("META_DATA_CAPTURE", name="PROFILING_SESSION_UUID", value=session)
    for fact, text in {"INPUT_FILE": Path(name).with_suffix(".nsys-rep").name, **facts}.items():
        profile.add("META_DATA_EXPORT", name=f"EXPORT_PARAM_{fact}", value=text)
    os.utime(profile.save(), (time, time))
    return profile.path


def launches(path="run.nsys-rep"):
    with closing(kstats.connect(path)) as db:
        return value(db, "SELECT count(*) FROM CUPTI_ACTIVITY_KIND_KERNEL")


def test_a_report_is_exported_once_with_a_note(nsys, capsys):
    record()
    assert launches() == 3
    assert capsys.readouterr() == ("", f"kstats: exporting run.nsys-rep to {EXPORT}\n")
    assert launches() == 3
    assert capsys.readouterr() == ("", "")
    assert len(nsys()) == 1
    assert kstats.export(Path("run.nsys-rep")) == EXPORT


@pytest.mark.parametrize("time", [500, 2000])
def test_a_replaced_report_is_exported_again_even_if_older(nsys, time):
    record()
    assert launches() == 3
    record(launches=5, time=time)
    assert launches() == 5


@pytest.mark.parametrize("name", ["-o.nsys-rep", "a $(b) 'c' %p 計測.nsys-rep", "old.QDREP"])
def test_any_report_name(nsys, name):
    record(name)
    assert launches(name) == 3


def test_the_users_current_export_is_used(nsys):
    record()
    record("run.sqlite", launches=7, time=2000, TIME_SHIFT="0", TIMES_TO_EXPORT="")
    assert launches() == 7
    assert nsys() == []


@pytest.mark.parametrize(
    "flaw",
    [
        {"time": 500},
        {"INPUT_FILE": "other.nsys-rep"},
        {"TIMES_TO_EXPORT": "1s/2s"},
        {"TABLES_TO_EXPORT": "NVTX.*"},
        {"TIME_NORMALIZE": "true"},
    ],
)
def test_the_users_other_exports_are_neither_used_nor_touched(nsys, flaw):
    record()
    theirs = record("run.sqlite", launches=7, **{"time": 2000} | flaw)
    before = theirs.read_bytes()
    assert launches() == 3
    assert theirs.read_bytes() == before


def test_an_unrelated_file_of_the_same_name_is_left_alone(nsys):
    record()
    Path("run.sqlite").write_text("my notes")
    assert launches() == 3
    assert Path("run.sqlite").read_text() == "my notes"


def test_an_export_that_the_user_edited_is_never_replaced(nsys):
    record()
    with closing(sqlite3.connect(kstats.export("run.nsys-rep"))) as db:
        db.execute("CREATE TABLE notes (text)")
    assert launches() == 3
    record(launches=5, time=2000)
    with pytest.raises(FileExistsError, match="not as kstats left it; move or delete it"):
        launches()
    assert value(kstats.connect(EXPORT), "SELECT count(*) FROM notes") == 0
    os.remove(EXPORT)
    assert launches() == 5


def test_a_read_only_folder_sends_the_export_to_the_cache(nsys, monkeypatch, tmp_path):
    record()
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root can always write
    assert Path(kstats.export("run.nsys-rep")).is_relative_to(tmp_path / ".cache/kstats")
    assert launches() == 3
    assert len(nsys()) == 1
    assert not os.path.exists("kstats-exports")


def test_simultaneous_exports_agree(nsys):
    record()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(launches, ["run.nsys-rep"] * 4)) == [3] * 4


def test_without_the_tool_the_error_gives_the_command(monkeypatch):
    monkeypatch.setenv("PATH", ".bin")
    record("my run.nsys-rep")
    Path("k.ncu-rep").write_bytes(b"NVR\0")
    assert "`nsys export --type sqlite --output 'my run.sqlite' 'my run.nsys-rep'`" in failure(
        "my run.nsys-rep"
    )
    assert "`ncu --import k.ncu-rep --csv --print-units base > k.csv`" in failure("k.ncu-rep")
    assert not os.path.exists("kstats-exports")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (
            MOCK_NSYS + "echo 'Exportation error: Disk full.' >&2; exit 1",
            "Exportation error: Disk full",
        ),
        ("exit 0", "it wrote nothing"),
        ("exit 3", "exit status 3"),
    ],
)
def test_a_failed_export_says_why_and_leaves_nothing(script, reason):
    install_tool("nsys", script)
    record()
    with pytest.raises(sqlite3.OperationalError, match=f"could not export run.nsys-rep: {reason};"):
        launches()
    assert os.listdir("kstats-exports") == [".gitignore"]


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_an_export_that_is_cut_short_leaves_nothing(stop, status):
    os.mkfifo("started")
    install_tool("nsys", MOCK_NSYS + LINGER)
    record()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*KSTATS, "run.nsys-rep"], text=True, **pipes) as command:
        with open("started") as tool:
            command.send_signal(stop)
            assert tool.read() == ""  # it has ended too
        assert "Traceback" not in command.communicate(timeout=60)[1]
    assert command.returncode == status
    assert os.listdir("kstats-exports") == [".gitignore"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stop_just_as_the_tool_starts_ends_the_tool(stop):
    os.mkfifo("started")
    install_tool("nsys", MOCK_NSYS + LINGER)
    record()
    code = """if True:
        import subprocess, signal, sys
        from kstats._command import main
        class Slow(subprocess.Popen):
            def __init__(self, command, **options):
                super().__init__(command, **options)
                if "export" in command:
                    signal.raise_signal(int(input()))
        subprocess.Popen = Slow
        sys.exit(main())"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    words = [sys.executable, "-c", code, "run.nsys-rep"]
    with subprocess.Popen(words, **pipes) as command, open("started") as tool:
        command.communicate(f"{stop:d}\n")
        assert tool.read() == ""
    assert os.listdir("kstats-exports") == [".gitignore"]


def test_what_a_crash_left_goes_with_the_next_export(nsys):
    with subprocess.Popen(["true"]) as ended:
        pass
    machine = _scratch._machine()
    gone = [f"{machine}-{ended.pid}-a", "0000-1-old", "k3j2"]
    kept = [f"{machine}-{os.getpid()}-a", "0000-1-new"]
    for name in gone + kept:
        Path("kstats-exports", f".partial-{name}").mkdir(parents=True)
    os.utime("kstats-exports/.partial-0000-1-old", (1000, 1000))
    record()
    assert launches() == 3
    left = {path.name for path in Path("kstats-exports").glob(".partial-*")}
    assert left == {f".partial-{name}" for name in kept}


def test_an_old_nsys_is_run_without_the_option_it_lacks():
    nsys = install_tool("nsys", '[ $# = 4 ] || exit 1; cp "$4" "${3#--output=}"')
    record()
    assert launches() == 3
    assert ["--include-json=true" in call for call in nsys()] == [True, False]


@pytest.mark.parametrize("has_id", [False, True])
def test_an_older_report_moved_over_one_with_an_export_beside_it(nsys, has_id):
    def session(name):
        return {"session": name * 8} if has_id else {}

    record("old.nsys-rep", launches=5, time=500, **session("a"))
    record(**session("b"))
    record("run.sqlite", time=2000, **session("b"))
    assert launches() == 3
    assert nsys() == []
    while os.stat("run.nsys-rep").st_ctime_ns <= os.stat("run.sqlite").st_ctime_ns:
        os.replace("old.nsys-rep" if os.path.exists("old.nsys-rep") else "run.nsys-rep", "moved")
        os.replace("moved", "run.nsys-rep")
    if has_id:  # as in a copy of the folder
        os.utime("run.sqlite")
    assert "must be exported first" in error(kstats.connect(), "SELECT * FROM kernel_stats('.')")
    assert launches() == 5
    assert value(kstats.connect("."), "SELECT sum(calls) FROM kernel_stats") == 5


def test_an_export_with_the_id_of_its_report_is_used_whatever_their_times(nsys):
    record("run.sqlite", launches=7, time=500, session="a" * 8)
    record(session="a" * 8)
    assert launches() == 7


def test_another_report_of_the_same_size_and_time_is_exported_again(nsys):
    size = record().stat().st_size
    assert launches() == 3
    assert record(launches=4).stat().st_size == size
    assert launches() == 4


def test_a_pattern_of_reports_gives_a_pattern_of_just_their_exports(nsys):
    for rank in range(2):
        record(f"rank{rank}.nsys-rep")
    record("rank0.sqlite", time=2000)
    assert kstats.export("rank*.nsys-rep") == os.path.join("kstats-exports", "rank*.sqlite")
    assert len(nsys()) == 2
    record("rank1.sqlite", time=2000)
    assert kstats.export("rank*.nsys-rep") == "rank*.sqlite"
    os.remove("rank1.nsys-rep")
    assert kstats.export("rank*.nsys-rep") == os.path.join("kstats-exports", "rank0.sqlite")
    with pytest.raises(FileNotFoundError, match=r"no file matches node\*"):
        kstats.export("node*.nsys-rep")


def test_an_old_ncu_is_run_without_the_options_it_lacks():
    ncu = install_tool(
        "ncu", '[ $# = 5 ] || { echo "==ERROR== unrecognised option"; exit 1; }; cat "$2"'
    )
    Path("k.ncu-rep").write_text("ID,Kernel Name\n")
    assert Path(kstats.export("k.ncu-rep")).read_text() == "ID,Kernel Name\n"
    assert ["--rename-kernels 0" in call for call in ncu()] == [True, False]


def real_tool(name):
    """The one in $NSYS or $NCU, or else on PATH."""
    tool = os.environ.get(name.upper()) or shutil.which(name) or pytest.skip(f"no {name} on PATH")
    Path(".bin", name).symlink_to(tool)
    return tool


def test_the_real_nsys():
    nsys = real_tool("nsys")
    options = ["--trace=osrt", "--sample=none", "--cpuctxsw=none", "--output=run"]
    made_up = {"PATH": os.defpath, "HOME": os.getcwd(), "TOKEN": "made_up_1"}
    program = ["sh", "-c", "echo $TOKEN", "--key=made_up_2"]
    subprocess.run([nsys, "profile", *options, *program], check=True, env=made_up)
    assert b"made_up_" not in Path(kstats.export("run.nsys-rep")).read_bytes()
    assert value(kstats.connect("run.nsys-rep"), "SELECT count(*) FROM META_DATA_EXPORT") > 0
    subprocess.run([nsys, "export", "--type=sqlite", "--times=0/1ms", "run.nsys-rep"], check=True)
    assert kstats.export("run.nsys-rep") == EXPORT
    subprocess.run([nsys, "export", "--type=sqlite", "-f", "true", "run.nsys-rep"], check=True)
    assert kstats.export("run.nsys-rep") == "run.sqlite"
    assert b"made_up_" in Path("run.sqlite").read_bytes()
    Path("cut.nsys-rep").write_bytes(Path("run.nsys-rep").read_bytes()[:5000])
    with pytest.raises(sqlite3.OperationalError, match="Exportation error"):
        kstats.export("cut.nsys-rep")


def test_the_real_ncu():
    home = Path(real_tool("ncu")).resolve().parent
    samples = "extras/samples/*/sobelDouble.ncu-rep"
    found = [*home.glob(samples), *home.parent.glob(f"*/{samples}")]
    shutil.copy(found[0] if found else pytest.skip("ncu has no samples"), "k.ncu-rep")
    with open(kstats.export("k.ncu-rep"), newline="") as file:
        units = {row["Metric Name"]: row["Metric Unit"] for row in csv.DictReader(file)}
    assert units["Duration"] in ("ns", "nsecond")
