"""A pytest plugin for .release/test: keeps to the SQL-level tests that the system can run."""

import subprocess
import sys
from collections import defaultdict

import pytest

# These need compilers, Python packages or other programs that only the real machine has.
NOT_SQL_LEVEL = {"bench", "c", "examples", "fuzz", "python"}

# Part of a test's id: why it cannot pass on Windows.
NOT_ON_WINDOWS = {
    "test_paths_that_are_no_files": "makes a FIFO",
    "test_a_link_is_followed_and_the_file_closed": "makes a symbolic link and reads /dev/fd",
    "test_perf_data_names_the_command": "expects a path with no backslash to quote",
    "test_a_long_scan_stops_part_way": "counts bytes read through /proc",
    "test_a_later_question_reads_no": "counts bytes read through /proc",
    "test_the_file_is_parsed_once": "counts bytes read through /proc",
}


class PopenWithoutSh(subprocess.Popen):
    def __init__(self, args, *more, **options):
        if args[0] in ("sh", "bash"):
            pytest.skip("needs a POSIX shell")
        super().__init__(args, *more, **options)


def pytest_configure():
    if sys.platform == "win32":
        subprocess.Popen = PopenWithoutSh


def pytest_addoption(parser):
    parser.addoption(
        "--most-cases", type=int, help="run an even sample of each parametrised test's cases"
    )


def pytest_ignore_collect(collection_path):
    return collection_path.name in NOT_SQL_LEVEL or None


def sample(items, most):
    cases = defaultdict(list)
    for item in items:
        cases[item.nodeid.partition("[")[0]].append(item)
    return [item for every in cases.values() for item in every[:: -(-len(every) // most)]]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if most := config.getoption("--most-cases"):
        kept = sample(items, most)
        config.hook.pytest_deselected(items=list(set(items) - set(kept)))
        items[:] = kept
    for item in items if sys.platform == "win32" else []:
        for part, reason in NOT_ON_WINDOWS.items():
            if part in item.nodeid:
                item.add_marker(pytest.mark.skip(reason=reason))


def pytest_runtest_logreport(report):
    """A run is long, so the log tells of a failure at once."""
    if report.failed:
        print(f"\n{report.nodeid}\n{report.longreprtext[-1500:]}", flush=True)
