"""Real runs, and simulated ones that once misled, against the answers that come with them."""

import csv
import re
import sqlite3
import statistics
from collections import Counter
from itertools import pairwise

import pytest
from predictions import predictions, table
from screens import SCREENS, names, screen
from support.host import ROOT, SHARED, rows, shared, tuples, value

pytestmark = pytest.mark.once


def answers():
    for folder in ("runs", "cases") if SHARED.is_dir() else ():
        with (SHARED / folder / "answers.tsv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                yield pytest.param(f"{folder}/{row['name']}", row, id=row["name"])


def busiest_steps(db, path):
    try:
        steps = rows(db, "SELECT * FROM gpu_steps(?)", path)
    except sqlite3.OperationalError as error:
        if "no steps were found" not in str(error):
            raise
        return []
    work = Counter()
    for step in steps:
        work[step["pid"], step["device"]] += step["compute_ns"]
    busiest = max(work, key=work.get)
    return [step for step in steps if (step["pid"], step["device"]) == busiest and step["launches"]]


@pytest.mark.parametrize(("name", "right"), list(answers()) or [("absent", None)])
def test_a_run_is_read_rightly(db, name, right):
    path = str(shared(name))
    steps = busiest_steps(db, path)
    times = [step["duration_ns"] for step in steps if step["state"] in ("steady", "slow")]
    assert all(times)
    if right["steps"]:
        assert any(abs(len(steps) - n) <= n // 50 for n in map(int, right["steps"].split()))
    if right["step_ms"]:
        assert statistics.mean(times) / 1e6 == pytest.approx(float(right["step_ms"]), rel=0.05)
    if right["kinds"]:
        kinds = Counter(step["kind"] for step in steps)
        assert {f"{kind}={count}" for kind, count in kinds.items()} == set(right["kinds"].split())

    stages = tuples(db, "SELECT start_ns, end_ns FROM run_stages(?)", path)
    assert all(before[1] == after[0] for before, after in pairwise(stages))
    assert stages[0][0] <= 0
    assert stages[-1][1] >= value(db, "SELECT max(end_ns) FROM kernel_launches(?)", path)

    for chosen in ["all", *["steady"] * bool(steps)]:
        where = f"?) WHERE steps = '{chosen}'"
        span = value(db, f"SELECT sum(span_ns) FROM gpu_usage({where}", path)
        for by in ("range,cause", "stage,step_kind"):
            assert value(db, f"SELECT sum(total_ns) FROM time_by('{by}', {where}", path) == span

    first_screen = value(db, "SELECT * FROM kstats_answer WHERE profile = ?", path)
    [(label, share)] = tuples(db, "SELECT label, share_pct FROM kernel_stats(?) LIMIT 1", path)
    assert share < 30 or label[:10] in first_screen
    assert right["written_in"] == "pytorch" or not re.search("(?i)torch|DataLoader", first_screen)

    fixes = [fix for (fix,) in tuples(db, "SELECT fix FROM profile_findings(?)", path)]
    assert not right["fixes"] or set(fixes[:3]) & set(right["fixes"].split())
    assert not set(fixes) & set(right["never"].split())


def test_real_changes_are_predicted(db):
    found = [figures for _, *figures in predictions(db)]
    assert statistics.median(abs(likely - real) for real, likely, _, _ in found) <= 0.05
    assert statistics.mean(low <= real <= high for real, _, low, high in found) >= 0.8
    assert table(db) in (ROOT / "docs/fixes.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", names() or ["absent"])
def test_the_first_screen_is_the_one_that_was_reviewed(name):
    shared("runs")
    reviewed = (SCREENS / f"{name}.txt").read_text(encoding="utf-8")
    assert screen(name) == reviewed, "run: python tests/real_runs/screens.py"
