"""Each folder of ext/ uses only the layers below it, no files call each other in a circle, and only
trace/ knows a profiler."""

import re
import subprocess
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest
from support.host import LIBRARY

pytestmark = pytest.mark.once

EXT = Path(__file__).parents[2] / "ext"
# From the top down, as in docs/architecture.md. Folders on one line do not use each other.
LAYERS = (
    "kstats.c",
    "reports",
    "functions",
    "page export",
    "findings",
    "table",
    "analysis",
    "query",
    "model",
    "trace",
    "scan formats",
    "names stats",
    "util",
)
DEPTH = {folder: depth for depth, line in enumerate(LAYERS) for folder in line.split()}
SOURCES = sorted(path.relative_to(EXT) for path in EXT.rglob("*.[ch]"))


def points_upward(user, used):
    return used != user and DEPTH[used] <= DEPTH[user]


def upward_includes(folder, text):
    paths = re.findall(r'^\s*#\s*include "([^"]+)"', text, re.MULTILINE)
    return [path for path in paths if points_upward(folder, path.split("/")[0])]


def test_an_upward_or_sideways_include_is_noticed():
    text = '#include "util/job.h"\n#include "table/table.h"\n#include "formats/csv.h"\n'
    assert upward_includes("scan", text) == ["table/table.h", "formats/csv.h"]


def test_no_include_points_upward():
    found = {path: upward_includes(path.parts[0], (EXT / path).read_text()) for path in SOURCES}
    assert len(found) > 100
    assert {path: includes for path, includes in found.items() if includes} == {}


@pytest.fixture(scope="module")
def calls():
    """For each source file, the others whose functions or data it uses."""
    objects = Path(LIBRARY).parent / "CMakeFiles/kstats_objects.dir/ext"
    if not objects.is_dir():
        pytest.skip("the library's object files are not beside it")
    owners, uses = {}, {}
    files = [f"{path}.o" for path in SOURCES if path.suffix == ".c"]
    symbols = subprocess.check_output(["nm", "-gA", *files], cwd=objects, text=True)
    for file, kind, name in re.findall(r"^(.+)\.o:.* (\w) _?(ks_\w+)$", symbols, re.MULTILINE):
        if kind == "U":
            uses.setdefault(file, []).append(name)
        else:
            owners[name] = file
    found = {file: {owners[n] for n in names if n in owners} for file, names in uses.items()}
    assert sum(map(len, found.values())) > 500
    return found


def test_no_call_points_upward(calls):
    pairs = [(Path(user), Path(used)) for user in calls for used in calls[user]]
    assert [(a, b) for a, b in pairs if points_upward(a.parts[0], b.parts[0])] == []


def circle(calls):
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_a_circle_is_noticed():
    assert circle({"a": {"b", "c"}, "b": {"c"}}) == []
    assert set(circle({"a": {"b"}, "b": {"c", "d"}, "c": {"a"}})) == {"a", "b", "c"}


def test_no_files_call_each_other_in_a_circle(calls):
    assert circle(calls) == []


def test_nothing_above_trace_knows_a_profiler():
    sign = re.compile(
        r"CUPTI_|NVTX_EVENTS|OSRT_API|TARGET_INFO|rocpd_|nsys (profile|export)|rocprofv3 -"
        r"|ks_\w+_format\b|trace/\w+/"
    )
    above = [path for path in SOURCES if DEPTH[path.parts[0]] < DEPTH["trace"]]
    assert len(above) > 50
    assert [(p, found[0]) for p in above if (found := sign.search((EXT / p).read_text()))] == []
