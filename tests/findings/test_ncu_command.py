"""next_command must pick the intended launch, as a shell and then ncu read it."""

import os
import re
import shutil
import subprocess

import pytest
from planted import MS, findings
from support.host import real_profile, rows

NCU = os.environ.get("NCU") or shutil.which("ncu")


def words(command):
    """As a real shell splits them."""
    script = "ncu() { printf '%s\\0' \"$@\"; }; " + command
    output = subprocess.run(["sh", "-c", script], capture_output=True, check=True, text=True)
    return output.stdout.split("\0")[:-1]


def options(command):
    *flags, program = words(command)
    assert program == "YOUR_PROGRAM"
    flat = [part for word in flags for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    return dict(zip(flat[::2], flat[1::2], strict=True))


def hottest(db, *query):
    return options(
        next(r for r in findings(db, *query) if r["kind"] == "hot_kernel")["next_command"]
    )


def test_a_typical_launch_of_the_heaviest_shape(profile):
    start = 1000
    for duration, blocks in [
        (9, 2),
        (1, 1),
        (7, 2),
        (1, 1),
        (5, 2),
        (5, 2),
        (4, 2),
        (3, 2),
        (5, 2),
    ]:
        profile.kernel("void ns::k<int>(int)", start, start + duration * MS, grid=(blocks, 1, 1))
        start += duration * MS
    assert hottest(profile.connect()) == {
        "--set": "full",
        "--kernel-name": "k",
        "--launch-skip": "4",
        "--launch-count": "1",
        "-o": "k_4",
    }


@pytest.mark.parametrize("where", ["from_time = '20ms'", "warmup = 20"])
def test_the_skip_counts_launches_that_the_query_left_out(profile, where):
    db = profile.kernels("k", [MS] * 30, gap=0).connect()
    assert hottest(db, f"profile_findings WHERE {where}")["--launch-skip"] == "21"


@pytest.mark.parametrize("mangled", [True, False])
def test_instances_of_one_template(profile, mangled):
    def name(text):
        return {"mangledName": profile.string(text) if mangled else None}

    profile.kernels("void k<int>(int)", [10] * 7, **name("_Z1kIiEvT_"))
    profile.kernels("void k<float>(float)", [MS] * 5, start=2000, **name("_Z1kIfEvT_"))
    found = hottest(profile.connect())
    chosen = [found.get(flag) for flag in ("--kernel-name-base", "--kernel-name", "--launch-skip")]
    name = ["mangled", "_Z1kIfEvT_"] if mangled else ["demangled", "regex:k<.*float"]
    assert chosen == [*name, "1"]


def test_a_recording_that_starts_late_still_names_its_own_kernel(profile):
    """ncu counts from the program's start, where other instances of the template may have run."""
    template = "void at::native::each<(int)4, at::native::{}Functor<float>>(int, T2)"
    profile.kernels(template.format("Mul"), [MS] * 5)
    pattern = hottest(profile.connect())["--kernel-name"].removeprefix("regex:")
    assert re.search(pattern, "void at::each<4, at::MulFunctor<float>>(int, T2)")  # as ncu has it
    assert not re.search(pattern, "void at::each<4, at::FillFunctor<float>>(int, T2)")


def test_the_skip_counts_every_kernel_that_the_pattern_fits(profile):
    profile.kernels("void k<2, float>(float)", [10] * 7)
    profile.kernels("void k<4, float>(float)", [MS] * 5, start=2000)
    assert hottest(profile.connect())["--launch-skip"] == "8"


def test_the_skip_is_within_a_process_and_a_device(profile):
    profile.kernels("k", [10] * 50, pid=200)
    profile.kernels("k", [MS] * 5, start=10**4)
    found = hottest(profile.connect())
    assert (found["--launch-skip"], found.get("--filter-mode")) == ("1", None)

    found = hottest(profile.kernels("k", [10] * 50, device=1).connect())
    assert (found["--launch-skip"], found["--filter-mode"]) == ("1", "per-gpu")


def test_a_name_that_the_export_cut_short(profile):
    db = profile.kernels("__omp_offloading_31_Z_2...", [MS] * 3).connect()
    assert hottest(db)["--kernel-name"] == "regex:^__omp_offloading_31_Z_2"


def test_names_stay_one_word(profile):
    name = '_Z1k\'; echo $(echo a) `echo b` "c" *'
    profile.kernels("void k<int>(int)", [10], mangledName=profile.string("_Z1kIiEvT_"))
    profile.kernels("void k<float>(float)", [MS] * 3, mangledName=profile.string(name))
    assert hottest(profile.connect())["--kernel-name"] == name


@pytest.mark.parametrize("name", ["pytorch-train-62k", "v2026-2gpu-nccl-before"])
def test_real_commands_reach_a_launch_of_their_kernel(name):
    db = real_profile(name)
    hot = [row for row in findings(db) if row["kind"] == "hot_kernel"]
    assert hot
    for row in hot:
        found = options(row["next_command"])
        column = "mangledName" if "--kernel-name-base" in found else "shortName"
        reached = rows(
            db,
            f"""SELECT (SELECT value FROM StringIds WHERE id = demangledName) AS name
                FROM CUPTI_ACTIVITY_KIND_KERNEL
                WHERE {column} IN (SELECT id FROM StringIds WHERE value = ?) AND deviceId = 0
                ORDER BY start LIMIT 1 OFFSET ?""",
            found["--kernel-name"],
            found["--launch-skip"],
        )
        assert reached == [{"name": row["name"]}]


@pytest.mark.skipif(not NCU, reason="no ncu; put it on PATH or set NCU")
def test_ncu_knows_every_option(profile):
    for device in (0, 1):
        profile.kernels("void k<int>(int)", [10], device=device)
        profile.kernels(
            "void k<char>(char)", [MS] * 3, device=device, mangledName=profile.string("_Z1kIcEvT_")
        )
    found = hottest(profile.connect())
    assert len(found) == 7
    usage = subprocess.run([NCU, "--help"], capture_output=True, check=True, text=True).stdout
    for flag in found:
        assert re.search(rf"^  (-. \[ )?{flag} ", usage, re.MULTILINE), flag
