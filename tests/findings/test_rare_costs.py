"""A fix whose time lies in a few steps says so, since its figure is a mean over all."""

import re

import pytest
from support.host import value
from support.loops import MS, US, Program


def save(p):
    ends = {"direction": "Device-to-Host", "source": "Device", "destination": "Pageable"}
    p.enqueue("cudaMemcpy", 30 * MS, kind="copy", bytes=60 * 10**6, **ends)
    p.wait()
    p.work(10 * MS)


def load(p):
    with p.range("load_batch"):
        p.work(30 * MS)


def think(p):
    p.work(30 * MS)


@pytest.mark.parametrize(
    ("fix", "cost"), [("pin_memory", save), ("load_ahead", load), ("host_code", think)]
)
@pytest.mark.parametrize(
    ("costly", "told"),
    [({2}, ["all in step 2"]), ({2, 4, 5}, ["all in 3 of 20 steps"]), (range(1, 21), [])],
)
def test_it_names_the_steps(tmp_path, fix, cost, costly, told):
    p = Program()
    for n in range(1, 21):
        with p.step("step"):
            if n in costly:
                cost(p)
            p.kernel("solve", 5000 * US)
            p.wait()
    db, path = p.connect(tmp_path)
    sql = "SELECT summary FROM profile_findings(?) WHERE fix = ? AND saved_ns"
    assert re.findall(r"a step \((.*?)\)", value(db, sql, path, fix)) == told
