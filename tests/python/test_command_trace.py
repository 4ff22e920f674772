import gzip
import os
from pathlib import Path

import kstats
import pytest
from commands import failure, output
from support.host import value
from support.loops import training
from support.writers import save


@pytest.fixture(autouse=True)
def profiles(tmp_path):
    for writer in ("nsys", "kineto"):
        save(training(4, marked=True).run, writer, tmp_path / "run")


def trace_of(where="1"):
    return value(kstats.connect(), f"SELECT json FROM profile_trace('run.sqlite') WHERE {where}")


def test_a_step_gzipped_plain_or_on_stdout():
    words, wanted = ("trace", "run.sqlite", "--where", "steps = 3"), trace_of("steps = 3")
    assert output(*words, "-o", "step.json.gz") == "step.json.gz\n"
    assert gzip.decompress(Path("step.json.gz").read_bytes()).decode() == wanted
    output(*words, "-o", "step.json")
    assert Path("step.json").read_text() == wanted == output(*words, "-o", "-")


def test_the_default_name_and_an_earlier_trace_is_replaced():
    output("trace", "run.sqlite", "--where", "steps = 3")
    assert output("trace", "run.sqlite") == "run.perfetto.json.gz\n"
    assert gzip.decompress(Path("run.perfetto.json.gz").read_bytes()).decode() == trace_of()


def test_no_profile_is_overwritten():
    Path("run.json.gz").write_bytes(gzip.compress(Path("run.pt.trace.json").read_bytes()))
    Path("cut.json").write_text(trace_of())
    os.symlink("cut.json", "link.json")
    before = {path: path.read_bytes() for path in Path().glob("*.*") if path.is_file()}
    for name in ("run.sqlite", "run.pt.trace.json", "run.json.gz"):
        assert "is not a kstats trace" in failure("trace", "run.sqlite", "-o", name)
    for profile, name in [("cut.json", "link.json"), ("c*.json", "cut.json")]:
        assert "is the profile itself" in failure("trace", profile, "-o", name)
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("steps = 9", "the last is 4"),
        ("steps > 2", "steps = '3-9'"),
        ("name = 'x'", "cannot take name"),
    ],
)
def test_a_failure_writes_nothing(where, words):
    assert words in failure("trace", "run.sqlite", "--where", where, "-o", "step.json")
    assert not os.path.exists("step.json")


def test_a_long_trace_is_written_chunked(profile):
    path = profile.kernels("k", [100] * 10_000).save()
    output("trace", path, "-o", "long.json.gz")
    whole = value(kstats.connect(), "SELECT kstats_trace(?)", str(path))
    assert gzip.decompress(Path("long.json.gz").read_bytes()).decode() == whole
    assert "cannot take" in failure("trace", path, "--where", "json LIKE '{%'", "-o", "cut.json")
    assert not Path("cut.json").exists()
