"""Folders and lists of files, in Python and on the command line."""

import os
import resource
import shutil
import subprocess
from pathlib import Path

import kstats
import pytest
from commands import KSTATS, MOCK_NSYS, failure, install_tool, output
from support.host import tuples, value
from support.profiles import Profile

pytestmark = pytest.mark.once

CALLS = "SELECT sum(calls) FROM kernel_stats"


def record(folder, ending=".sqlite", duration=1000):
    Path(folder).mkdir(exist_ok=True)
    paths = [Path(folder, f"rank{rank}{ending}") for rank in range(2)]
    return [Profile(path).kernels("k", [duration] * 8).save() for path in paths]


def test_connect_takes_a_folder_a_pattern_or_a_list():
    ranks = record("job[1]")
    os.chdir("job[1]")
    connections = [kstats.connect(given) for given in (".", "rank*", [p.name for p in ranks])]
    os.chdir("..")
    assert [value(db, CALLS) for db in connections] == [16] * 3


@pytest.mark.parametrize(
    "words", [([], []), ([], [CALLS]), (["what-if"], ["kernel:k", "0.5"]), ([], ["--format=csv"])]
)
def test_the_command_answers_alike_for_each_way_to_name_them(words):
    before, after = words
    ranks = record("job")
    # The commands at the end of a screen name the files as the user did.
    ways = ["job/*.sqlite"], ["job"], ranks
    assert len({output(*before, *way, *after).partition("To dig")[0] for way in ways}) == 1


def test_a_ready_made_query_is_not_taken_for_a_folder_of_its_name():
    record("job")
    Path("gpu_busy").mkdir()
    assert "exposed_comm" in output("job", "gpu_busy")
    Path("mine.sql").write_text(CALLS)
    assert "kstats FILE - < mine.sql" in failure("job", "mine.sql")


def test_a_diff_of_two_folders_or_of_their_files():
    before, after = record("before"), record("after", duration=2000)
    wanted = output("diff", "before/*", "after/*")
    assert "slower" in wanted
    for sides in (["before", "after"], [*before, *after]):
        assert output("diff", *sides).splitlines()[0] == wanted.splitlines()[0]


def test_outputs_are_named_after_the_files_and_are_never_taken_for_ranks():
    ranks = record("job")
    assert output("report", "job/") == "job.html\n"
    os.chdir("job")
    for _ in range(2):
        assert output("trace", *(rank.name for rank in ranks)) == "rank.perfetto.json.gz\n"
        assert output("trace", "rank*") == "rank.perfetto.json.gz\n"
    for profile in (["."], ["rank*"], sorted(os.listdir())):
        assert output(*profile, CALLS, "--format=csv").split()[-1] == "16"
        assert "rank.perfetto.json.gz is kstats's own output" in output(*profile)


def test_a_folder_s_reports_are_exported_and_count_once():
    nsys = install_tool("nsys", MOCK_NSYS)
    reports = record("job", ".nsys-rep")
    shutil.copy(record("other")[0], "job")  # no export of rank0.nsys-rep
    for profile in ("job", reports, [*Path("job").iterdir()], "job/*"):
        assert value(kstats.connect(profile), CALLS) == 16
    assert len(nsys()) == 2
    sql = "SELECT file FROM profile_warnings WHERE kind = 'passed_over'"
    passed = [Path(file).name for (file,) in tuples(kstats.connect("job"), sql)]
    assert sorted(passed) == ["kstats-exports", "rank0.sqlite"]


@pytest.mark.parametrize("command", ["report", "trace"])
def test_a_failed_write_leaves_the_old_output_whole(command):
    record("job")
    output(command, "job", "-o", "out")
    os.chmod("out", 0o640)
    old, names = Path("out").read_bytes(), os.listdir()
    result = subprocess.run(
        [*KSTATS, command, "job", "-o", "out"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (result.returncode, result.stderr) == (2, "kstats: cannot write out: File too large\n")
    assert (Path("out").read_bytes(), os.listdir()) == (old, names)
    output(command, "job/rank0.sqlite", "-o", "out")
    assert Path("out").read_bytes() != old
    assert os.stat("out").st_mode & 0o777 == 0o640
