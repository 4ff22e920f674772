"""Waits that no call of the waiting thread records, against reruns of the simulated program."""

from dataclasses import replace
from random import Random

import pytest
from accuracy import measure
from handmade import MAIN, STREAMS, SYNC, US, think
from machine import Change, Work, simulate
from random_programs import STEPS, Program
from recorder import record
from support.host import rows, tuples, value
from support.runs import Call, Operation

LATER = f"steps = '2-{STEPS}' AND step_by = 'step *'"


def kernel(rng, microseconds, name="solve", **more):
    work = Work(name, "other", round(microseconds * US * rng.uniform(0.9, 1.1)), 4 * US, US)
    return "launch", replace(work, **more), MAIN, 5 * US


def after(*wait):
    """The host prepares for 1 ms, launches 8 ms of work, and waits."""
    return lambda rng, _: [think(1000), kernel(rng, 3000, "first"), kernel(rng, 5000), *wait]


def a_step_ahead(rng, step):
    """It launches a step, and waits for the one before: the GPU never runs dry."""
    watch = [("record", step, MAIN, US), ("watch", step, 3 * US)]
    return [think(500), kernel(rng, 8000), *watch, ("join", step - 1, 300 * US)]


def managed(rng, _):
    return [think(500), kernel(rng, 8000, faults=20), SYNC, ("touch", 10, 100 * US)]


def locked(rng, _):
    return [kernel(rng, 1000, "first"), ("pin", 6000 * US), kernel(rng, 2000), SYNC, think(300)]


def to_a_peer(rng, _):
    copy = "copy_to_peer", Work("copy", "copy", 3000 * US, 2 * US, US), MAIN, 8 * US
    return [copy, think(5000), kernel(rng, 100), think(500)]


def host_bound(rng, _):
    """No wait: the host works on for a good while after the GPU is done."""
    return [kernel(rng, 6000), think(round(8000 * rng.uniform(0.95, 1.05)))]


def watched_by_a_bystander(rng, step):
    return [kernel(rng, 4000), ("record", step, MAIN, US), ("watch", step, 3 * US), think(8000)]


def works_beside_the_gpu(rng, _):
    return [kernel(rng, 8000), think(5000), kernel(rng, 10, "last"), SYNC]


PROGRAMS = {
    "a callback": (after(("callback", MAIN, 7 * US, 600 * US)), True),
    "a spin on memory": (after(("spin", MAIN, 5 * US)), True),
    "polling": (after(("poll", MAIN, 2 * US, 20 * US)), True),
    "a worker": (after(("record", 0, MAIN, US), ("watch", 0, 3 * US), ("join", 0, 600 * US)), True),
    "a worker, a step ahead": (a_step_ahead, True),
    "managed memory": (managed, False),
    "the runtime's lock": (locked, False),
    "a copy to a peer": (to_a_peer, False),
    "a slow host": (host_bound, False),
    "a bystander's wait": (watched_by_a_bystander, False),
    "work beside the GPU": (works_beside_the_gpu, False),
}


def program_of(write, steps=STEPS):
    rng = Random(1)
    loop = [("range", f"step {n}", write(rng, n)) for n in range(1, steps + 1)]
    return Program(set(), STREAMS, [[*loop, SYNC]], [])


def error_pct(db, path, program, change):
    """Of the predicted step, as a share of the recorded one."""
    sql = f"SELECT step_ns, predicted_step_ns FROM what_if(?, ?, ?) WHERE {LATER}"
    [(step, predicted)] = tuples(db, sql, change.target, change.factor, path)
    return 100 * abs(predicted - measure(simulate(program, change))[1]) / step


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_replay_is_true(db, tmp_path, name):
    write, waits_unseen = PROGRAMS[name]
    program = program_of(write)
    path = record(simulate(program, Change()), tmp_path, "nsys")
    changes = [Change("kernel:solve", 0.25), Change("kernel:solve", 1.2), Change("host", 0.5)]
    changes += [Change("api:cudaHostAlloc", 0)] * (write is locked)
    changes += [Change("copy", 1.5)] * (write is to_a_peer)
    errors = {change: error_pct(db, path, program, change) for change in changes}
    # The pages that the host faults back are on the GPU's clock, and keep their distances.
    assert max(errors.values()) < (6 if write is managed else 1.5), errors
    caveat = value(db, f"SELECT caveat FROM critical_path(?) WHERE {LATER} LIMIT 1", path)
    assert ("polls or is silent" in (caveat or "")) == waits_unseen


def test_a_host_that_keeps_the_pace_of_a_busy_gpu_is_waiting(db, tmp_path):
    """The worker's calls are not recorded, so only the steady lead tells."""
    program = program_of(a_step_ahead, 30)
    [process] = simulate(program, Change())
    process.run.keep(lambda record: getattr(record, "tid", process.pid) == process.pid)
    process.waits.clear()
    sql = "SELECT saved_pct FROM what_if('kernel:solve*0.5') WHERE profile = ?"
    assert value(db, sql, record([process], tmp_path, "nsys")) == pytest.approx(50, abs=2)


def test_a_host_that_gains_on_the_gpu_is_not(db, tmp_path):
    program = program_of(lambda rng, _: [kernel(rng, 8000), think(6000)], 30)
    path = record(simulate(program, Change()), tmp_path, "nsys")
    sql = "SELECT predicted_step_ns FROM what_if('kernel:solve*0.25') WHERE profile = ?"
    assert value(db, sql, path) == pytest.approx(6000 * US, rel=0.04)


def test_the_path_names_the_lock_and_the_faults(db, tmp_path):
    sql = "SELECT label FROM critical_path(?) WHERE steps = 3 LIMIT 2"
    for write, labels in [
        (locked, ["cudaHostAlloc", "solve"]),
        (managed, ["solve", "[between page faults]"]),
    ]:
        (tmp_path / write.__name__).mkdir()
        path = record(simulate(program_of(write), Change()), tmp_path / write.__name__, "nsys")
        assert [label for [label] in tuples(db, sql, path)] == labels


def test_a_path_on_the_host_beside_a_busy_gpu_is_doubted(db, tmp_path):
    """The GPU is busy for 96 %, and its work ends a little too early to have woken the thread."""
    step = [("launch", Work("solve", "other", 9600 * US, 0, 0), MAIN, 0), think(10_000)]
    path = record(simulate(program_of(lambda *_: step), Change()), tmp_path, "nsys")
    [row] = rows(db, "SELECT * FROM what_if('kernel:solve', 0.5, ?)", path)
    assert "although a GPU is busy for 97 %" in row["caveat"]
    [hot] = rows(db, "SELECT * FROM profile_findings(?) WHERE kind = 'hot_kernel'", path)
    assert hot["saved_ns"] is None


def test_a_loader_that_sleeps_between_steps_hands_nothing_over(db, tmp_path):
    """In step 4 the main thread pauses by chance, just as the loader wakes."""

    def write(rng, step):
        return [kernel(rng, 50_000), think(2000 if step == 4 else 10), SYNC, think(100)]

    program = program_of(write)
    [process] = simulate(program, Change())
    for number, solve in enumerate([*process.run.operations]):
        start = solve.call.end + (1900 if number == 3 else 500) * US
        ids = {"pid": 100, "tid": 150, "correlation": 1000 + number}
        call = Call(name="cudaMemcpyAsync", start=start, end=start + US, **ids)
        ends = {"direction": "Host-to-Device", "source": "Pinned", "destination": "Device"}
        time = {"start": call.end, "end": call.end + 400 * US}
        process.run.calls.append(call)
        process.run.operations.append(
            Operation(kind="copy", pid=100, stream=16, call=call, bytes=64, **time, **ends)
        )
    path = record([process], tmp_path, "nsys")
    assert error_pct(db, path, program, Change("kernel:solve", 0.1)) < 1
