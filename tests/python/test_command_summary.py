"""kstats FILE"""

import csv
import io
import json
from pathlib import Path

import pytest
from commands import MOCK_NSYS, failure, flat, install_tool, output, run
from support.host import shared
from support.profiles import Profile


def cells(line):
    return [cell.strip() for cell in line.split("  ") if cell.strip()]


def kernel_rows(text):
    """The cells of the table of kernels, titles first."""
    lines = ("label " + text.partition("\nlabel ")[2]).split("\n\n")[0].splitlines()
    return [cells(line) for line in lines if "─" not in line]


def test_hot_kernels_in_readable_units(profile):
    path = profile.kernels("relu", [1000]).kernels("gemm", [1000, 2000, 6000], start=9000).save()
    text = output(path)
    titles, first, second = kernel_rows(text)
    assert titles == ["label", "share", "time", "launches", "p50", "p99", "max"]
    assert first == ["gemm", "90.0%", "9.00 us", "3", "2.00 us", "5.92 us", "6.00 us"]
    assert second[:2] == ["relu", "10.0%"]
    assert "2 kernels: 10.0 us in 4 launches" in text.splitlines()
    assert "\nWarnings\n- no_api_row (4): " in text


@pytest.mark.parametrize("width", [40, 80, 120])
def test_many_long_names_fit(profile, width):
    for number in range(20):
        profile.kernels(f"{'long_' * 5}{number:02}{'_name' * 5}", [1000])
    text = output(profile.save().name, COLUMNS=str(width))  # a long path would take lines too
    # In a sentence, a name too long for a line stays whole.
    assert all(
        len(line) <= width or len(line[3:].strip("\\").split()) == 1 for line in text.splitlines()
    )
    shown = text.count(" 5.0%  ")
    assert 5 <= shown <= 15
    assert f"of which these {shown} take {5 * shown}.0%" in flat(text)


def test_warnings_follow_the_table_and_stay_out_of_exact_output(profile):
    path = profile.kernel("=1+1", 1, 3).graph(3, 101).save()
    assert "--cuda-graph-trace=node" in output(path).partition("\nWarnings\n- ")[2]
    assert "\n**Warnings**\n\n- " in output(path, "--format", "markdown")
    result = run(path, "--format", "csv")
    rows = [(row["name"], row["total_ns"]) for row in csv.DictReader(io.StringIO(result.stdout))]
    assert rows == [("[CUDA graph 1]", "98"), ("'=1+1", "2")]
    assert "--cuda-graph-trace=node" in result.stderr


@pytest.mark.parametrize("suffix", ["sqlite", "nsys-rep"])
def test_a_pattern_pools_files_and_warnings_name_theirs(suffix):
    install_tool("nsys", MOCK_NSYS)
    Profile(Path(f"rank0.{suffix}")).kernels("gemm", [10, 20]).save()
    Profile(Path(f"rank1.{suffix}")).kernels("gemm", [60]).save()
    for rank in (2, 3, 4):
        Profile(Path(f"rank{rank}.{suffix}")).call("cudaMalloc", 1, 2).save()
    text = output(f"rank*.{suffix}")
    assert kernel_rows(text)[1][:5] == ["gemm", "100.0%", "90 ns", "3", "20 ns"]
    assert text.count("no_gpu_work") == 1
    assert "rank2.sqlite: no_gpu_work" in flat(text)
    assert "(Likewise in 2 other files.)" in flat(text)
    sql = "SELECT calls FROM kernel_stats(:file)"
    assert json.loads(output(f"rank*.{suffix}", sql, "--format", "json")) == [{"calls": 3}]


def test_three_fixes_come_before_the_kernels(simulated, simulated_db):
    sql = "SELECT advice, how, step_after_ns FROM profile_findings LIMIT 3"
    lines = output(simulated / "profile.sqlite").partition("\nlabel ")[0].splitlines()
    first = next(place for place, line in enumerate(lines) if line.startswith("1. "))
    for number, (advice, how, after) in enumerate(simulated_db.execute(sql)):
        title, _, third = lines[first + 3 * number :][:3]
        assert title.startswith(f"{number + 1}. {advice[:25].partition('.')[0]}")
        assert title.endswith(f"→  {after / 1e6:.1f} ms")
        assert third.strip() == how
    [(last,)] = simulated_db.execute("SELECT min(step_after_ns) FROM profile_findings")
    assert lines[1] == (
        f"Three changes would make it about {after / 1e6:.1f} ms, "
        f"and the whole plan {last / 1e6:#.3g} ms."
    )


def test_a_query_on_a_pattern_needs_no_parameter(profile):
    profile.kernel("gemm", 1, 2).save()
    assert "gemm" in output("*.sqlite", "SELECT label FROM kernel_stats")


@pytest.mark.parametrize("name", ["main", "r[1].sqlite", "it's.sqlite"])
def test_any_file_name(profile, name):
    profile.kernel("gemm", 1, 2).save().rename(name)
    assert "gemm" in output(name)


def test_files_that_cannot_be_summarised(profile):
    assert "no GPU work" in failure(profile.save())
    assert "no file matches" in failure("rank*.sqlite")
    assert "is in the folder '.bin': kstats is no recording" in failure(".bin")
    Path("empty").touch()
    assert "empty" in failure("empty")


@pytest.mark.parametrize("name", ["pytorch-train-62k", "v2024-pytorch-graph-level", "ranks4-*"])
def test_real_profiles_fit_a_terminal(name):
    lines = output(shared(f"profiles/{name}.sqlite"), COLUMNS="80").splitlines()
    assert max(map(len, lines)) <= 80
    labels = [row[0] for row in kernel_rows("\n".join(lines))[1:]]
    assert len(set(labels)) == len(labels) > 0
