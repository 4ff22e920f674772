import gc
import os
import signal
import sqlite3
from contextlib import closing

import pytest
from support import scratch
from support.host import LIBRARY, connect
from support.profiles import Profile

# The tests that face the host, by how their ids start. Mark any other with `host`.
FACE_THE_HOST = (
    "docs/",
    "findings/test_findings_arguments.py",
    "functions/",
    "gui/",
    "hosts/",
    "platforms/",
    "profile/test_finding_profiles.py",
    "python/",
    "scan/",
    "sweeps/test_allocations.py",
    "sweeps/test_bad_arguments.py",
    "sweeps/test_bad_files.py::test_a_wrong_file",
    "sweeps/test_consistency.py",
    "sweeps/test_interrupts.py",
    "table/",
    "timeline/test_timeline_properties.py::test_a_glob",
)
WAYS_TO_REAL_FILES = {"SHARED", "shared", "real_profile", "nsys_report"}


def pytest_itemcollected(item):
    faces_the_host = item.nodeid.removeprefix("tests/").startswith(FACE_THE_HOST)
    if faces_the_host and not item.get_closest_marker("once"):
        item.add_marker("host")
    if WAYS_TO_REAL_FILES & set(item.function.__code__.co_names):
        item.add_marker("shared")


def pytest_configure():
    """CI swaps SQLite through the dynamic loader, which would fall back to the system's quietly."""
    wanted = os.environ.get("KSTATS_SQLITE_VERSION")
    if wanted and not sqlite3.sqlite_version.startswith(f"{wanted}."):
        raise pytest.UsageError(f"wanted SQLite {wanted}, but Python has {sqlite3.sqlite_version}")


def pytest_sessionstart():
    """A shell's background job ignores Ctrl-C, and so would every program that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()  # or every collection of garbage would walk all the tests


@pytest.fixture(scope="session", autouse=True)
def loaded():
    """Otherwise the library is unloaded with each connection, which is slow under a sanitizer."""
    with closing(connect()):
        yield


def pytest_make_parametrize_id(val, argname):
    """Bytes make unreadable ids, and some (gzip's hold the time) differ between xdist's workers."""
    return argname if isinstance(val, bytes) else None


def pytest_report_header():
    return f"SQLite {sqlite3.sqlite_version}, {LIBRARY}"


@pytest.fixture
def db():
    """An empty database with kstats loaded."""
    connection = connect()
    yield connection
    connection.close()


@pytest.fixture
def profile(tmp_path):
    """A profile to fill, then to `.connect()` to or `.save()`."""
    return Profile(tmp_path / "profile.sqlite")


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A folder, not to be changed, with profile, before, after and rank0 to rank3.sqlite."""
    return scratch.fill(tmp_path_factory.mktemp("simulated"))


@pytest.fixture(scope="session")
def brief(tmp_path_factory):
    """Like `simulated`, but of two steps, for tests that run very many queries."""
    return scratch.fill(tmp_path_factory.mktemp("brief"), steps=2)


@pytest.fixture
def simulated_db(simulated, monkeypatch):
    """The simulated profile as main, with its folder as the current one."""
    monkeypatch.chdir(simulated)
    connection = connect(scratch.PROFILE)
    yield connection
    connection.close()
