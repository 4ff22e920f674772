"""One word means one thing: a name has the same type and unit wherever it stands."""

import re
from collections import defaultdict

import pytest
from support.catalogue import tables
from support.host import connect, error, rows
from support.scratch import FIXTURES

pytestmark = pytest.mark.once

NUMBERS = {"INTEGER", "REAL", "integer", "number", "0, 1"}
# Changes, which have a sign and no upper limit.
CHANGES = {
    "saved_pct",
    "vs_median_pct",
    "change_pct",
    "low_pct",
    "high_pct",
    "speed_pct",
    "tail_pct",
}
# A name that is added to one of these needs a reason as good.
EXCEPTIONS = {
    ("run_stages", "steps"),  # their count
    ("kstats_answer", "profile"),  # takes the content of a pipe too
    ("profile_info", "value"),  # of any type
    ("profile_summary", "value"),
    ("kernel_percentiles", "duration_us"),  # beside duration_ns
}


@pytest.fixture(scope="module")
def names():
    sql = "SELECT * FROM kstats_help WHERE kind NOT IN ('table', 'function')"
    return [e for e in rows(connect(), sql) if (e["subject"], e["name"]) not in EXCEPTIONS]


def with_several(entries, trait):
    found = defaultdict(dict)
    for entry in entries:
        found[entry["name"]][trait(entry)] = entry["subject"]
    return {name: traits for name, traits in found.items() if len(traits) > 1}


def test_a_name_is_a_number_everywhere_or_nowhere(names):
    assert with_several(names, lambda entry: entry["type"] in NUMBERS) == {}


def test_an_argument_takes_the_same_values_everywhere(names):
    arguments = [entry for entry in names if entry["kind"] == "argument"]
    assert with_several(arguments, lambda entry: entry["type"]) == {}


def test_units_are_nanoseconds_and_percent(names):
    for entry in names:
        name = entry["name"]
        assert not re.search(r"_(us|ms|sec|seconds|percent|fraction|ratio|[kmg]i?b)$", name), entry
        assert not name.endswith("_ns") or entry["type"] in ("INTEGER", "REAL"), entry
        assert "pct" not in name.split("_") or entry["type"] in ("REAL", "number"), entry


def test_values_have_their_column_s_type_and_range(simulated_db, simulated, monkeypatch):
    monkeypatch.chdir(simulated)
    kinds, shares = {"INTEGER": int, "REAL": float, "TEXT": str}, set()
    for table in tables():
        try:
            found = rows(simulated_db, table.select() + " LIMIT 300")
        except simulated_db.OperationalError as refusal:
            assert "no rows: " in str(refusal)  # noqa: PT017
            continue
        for name, cell in (each for row in found for each in row.items() if each[1] is not None):
            assert isinstance(cell, kinds.get(table.types[name], object)), (table, name)
            if "pct" in name.split("_") and name not in CHANGES:
                assert 0 <= cell <= 100 + 1e-9, (table, name)
                shares.add((table.name, name))
    assert len(shares) > 25


@pytest.mark.parametrize(
    ("table", "column", "given", "meant"),
    [
        ("critical_path", "kind", "communication", "comm"),
        ("critical_segments", "kind", "compute", "kernel"),
        ("time_by('kernel')", "activity", "comm", "communication"),
        ("profile_warnings", "kind", "overhead", "profiler_overhead"),
        ("speed_of_light", "bound", "small_grid", "grid"),
        ("speed_of_light", "limiter", "shared_bytes", "shared_memory"),
        ("speed_of_light", "source", "cuda", "launch"),
        (f"ncu_kernels('{FIXTURES}/ncu.csv')", "bound", "grid", "small_grid"),
        ("run_diff('main', 'main')", "section", "phase", "range"),
    ],
)
def test_another_table_s_word_is_refused_with_this_one_s(simulated_db, table, column, given, meant):
    sql = f"SELECT * FROM {table} WHERE {column} = ?"
    assert meant in error(simulated_db, sql, given).partition("it is one of: ")[2].split(", ")
    rows(simulated_db, sql, meant)
