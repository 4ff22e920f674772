"""What a new user is likely to type works, or fails with what to type instead."""

import shlex
from pathlib import Path

import pytest
from commands import failure, output

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def path(profile):
    return profile.kernels("gemm", [10, 20, 30]).kernels("scan", [7], start=2000).save()


def words(line):
    return shlex.split(line.replace("FILE", "profile.sqlite"))


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("help", "--help"),
        ("help diff", "diff --help"),
        ("--json diff FILE FILE", "diff FILE FILE --json"),
        ("--format csv FILE diff FILE", "diff FILE FILE --format csv"),
        ("FILE kernel_stats", "FILE 'SELECT * FROM kernel_stats'"),
        ("""FILE "time_by('kernel')" """, """FILE "SELECT * FROM time_by('kernel')" """),
        ("'select * from kernel_stats' FILE", "FILE 'SELECT * FROM kernel_stats'"),
        (
            """  "SELECT calls FROM kernel_stats('FILE')" """,
            "FILE 'SELECT calls FROM kernel_stats'",
        ),
        ("FILE 'VALUES(1)'", "FILE 'SELECT 1 AS column1'"),
        ("FILE --where 'where calls > 1'", "FILE --where 'calls > 1'"),
        ("trace FILE -o - --where 'WHERE device = 0'", "trace FILE -o - --where 'device = 0'"),
        ("FILE -o -", "report FILE -o -"),
    ],
)
def test_it_works(slip, meant):
    assert output(*words(slip)) == output(*words(meant))


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ("whatif FILE graphs", "no such file or command: whatif"),
        ("missing.sqlite FILE 'SELECT 1'", "no such file: missing.sqlite"),
        ("FILE SELECT label FROM kernel_stats", "in double quotes"),
        ("FILE --step=5", 'try --where "step = 5"'),
        ("FILE --csv", "try --format csv"),
        ("report FILE --json", "try `kstats FILE --json`"),
        ("FILE --where category='gemm'", "write 'gemm', with double quotes"),
        ("FILE 'SELECT kernel_stats()'", "write SELECT * FROM kernel_stats"),
        ("FILE 'SHOW TABLES'", "kstats_help lists"),
        ("FILE cuda_gpu_kern_sum", "did you mean kernel_stats?"),
        ("FILE slowsteps", "kstats --queries"),
        ("FILE kernel_stats -o rows.txt", "-o does not go with SQL"),
        ("FILE -o FILE", "is not a kstats report"),
    ],
)
def test_it_says_what_to_do(slip, message):
    assert message in failure(*words(slip))


def test_a_file_or_a_value_is_not_taken_for_a_command(path):
    screen = output("profile.sqlite")
    assert output("profile.sqlite", "-o", "report") == f"{screen}\nThe page is report\n"
    assert "<html" in Path("report").read_text(encoding="utf-8")
    for name in ("trace", "help"):
        Path(name).write_bytes(path.read_bytes())
        assert (
            output("--format", "csv", name, "SELECT sum(calls) AS n FROM kernel_stats") == "n\n4\n"
        )
    assert output("help").splitlines()[0] == screen.splitlines()[0]
