"""In any SQL, a table gives what a stored copy gives, or an error whose advice leads to that.

KSTATS_QUERIES sets how many queries each table leads, and KSTATS_SEED which.
"""

import os
import sqlite3
from collections import Counter
from contextlib import closing
from random import Random

import pytest
from queries import Query, compare_initials
from sources import Copies
from support import catalogue, scratch
from support.host import connect

QUERIES = int(os.environ.get("KSTATS_QUERIES", 20))
SEED = os.environ.get("KSTATS_SEED", "1")
MOST_STEPS = 300_000  # of SQLite's machine: a query that takes more on the copies is passed over
FETCHED = {}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return scratch.fill(tmp_path_factory.mktemp("copies"), steps=3)


def answer(db, query, stored):
    """The rows, or the error's message."""
    *views, sql = query.script(stored)
    db.execute("SAVEPOINT views")
    try:
        for view in views:
            db.execute(view)
        db.set_progress_handler(lambda: True, MOST_STEPS * (1 if stored else 50))
        rows = db.execute(sql, query.parameters).fetchall()
        return rows if query.ordered else Counter(rows)
    except sqlite3.OperationalError as refusal:
        return str(refusal)
    finally:
        db.set_progress_handler(None, 0)
        db.execute("ROLLBACK TO views")
        db.execute("RELEASE views")


def check(db, query, seed):
    """Says how the query fared."""
    for statement in query.setup():
        db.execute(statement)
    outcome = "answered"
    while (expected := answer(db, query, True)) != "interrupted":
        found = answer(db, query, False)
        if found == "interrupted":
            return "planned worse"
        story = f"seed {seed}, {query.parameters}:\n" + ";\n".join(
            [*query.setup(), *query.script(False)]
        )
        assert not isinstance(expected, str), f"{expected}\n{story}"
        if not isinstance(found, str):
            if found != expected:
                # Under a collation, the automatic indexes of SQLite 3.38 to 3.41 lose rows.
                db.execute("PRAGMA automatic_index = OFF")
                found, expected = answer(db, query, False), answer(db, query, True)
                db.execute("PRAGMA automatic_index = ON")
                if "interrupted" in (found, expected):
                    break
            assert found == expected, story
            return outcome if expected else f"{outcome}, no rows"
        assert query.follow(found), f"{found}\n{story}"
        outcome = "mended"
    return "too long"


@pytest.mark.parametrize("table", catalogue.tables(), ids=str)
def test_random_queries(folder, monkeypatch, table):
    monkeypatch.chdir(folder)
    outcomes = Counter()
    with closing(connect(scratch.PROFILE)) as db:
        db.isolation_level = None
        db.create_collation("initial", compare_initials)
        copies = Copies(db, FETCHED)
        for number in range(QUERIES):
            seed = f"{SEED} {table} {number}"
            query = Query(Random(seed), copies, catalogue.tables(), table)
            outcomes[check(db, query, seed)] += 1
            for own in query.own_tables:
                db.execute(f"DROP TABLE {own.alias}")
    # Refusing everything, or finding nothing, would be no proof.
    assert outcomes["answered"] >= QUERIES // 10, outcomes
