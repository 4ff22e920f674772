"""Compares what_if with reruns of simulated programs. As a script, prints its errors.

Usage: PYTHONPATH=tests python tests/path/accuracy.py [PROGRAMS]
"""

import sys
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from random import Random
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory

from machine import Change, simulate
from random_programs import STEPS, random_program
from recorder import record
from support.host import connect, rows

FACTORS = 0, 0.25, 0.5, 0.8, 1.5, 2
PREDICTION = f"SELECT * FROM what_if(?, ?, ?) WHERE steps = '2-{STEPS}' AND step_by = 'step *'"


@dataclass
class Outcome:
    change: Change
    gain_pct: float  # the true one
    error_pct: float  # of the span or of the mean step, whichever is worse
    caveat: str | None


def step_ends(process):
    ends = [0] * (STEPS + 1)
    for operation, step in process.step_of.items():
        ends[step] = max(ends[step], operation.end)
    return [max(ends[: n + 1]) for n in range(1, STEPS + 1)]


def measure(processes):
    """The span of all steps but the first, and the mean step."""
    ranks = [*map(step_ends, processes)]
    span = max(ends[-1] for ends in ranks) - min(ends[0] for ends in ranks)
    return span, mean((ends[-1] - ends[0]) / (STEPS - 1) for ends in ranks)


def compare(db, seed, *, features=None, form=None, waits=(True,), changes=()):
    """For each change, or three at random, yields an outcome for each of `waits`."""
    program, rng = random_program(seed, features), Random(seed)
    # PyTorch's traces do not say which streams take turns with the legacy one.
    form = form or rng.choice(
        ["nsys", "nsys ranks", "kineto"][: 3 - ("legacy" in program.features)]
    )
    span, step = measure(simulate(program, Change()))
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        paths = [
            record(simulate(program, Change()), Path(folder), form, recorded)
            for folder, recorded in zip((first, second), waits, strict=False)
        ]
        targets = rng.sample(program.targets, 3)
        for change in changes or [Change(target, rng.choice(FACTORS)) for target in targets]:
            true_span, true_step = measure(simulate(program, change))
            outcomes = []
            for path in paths:
                [row] = rows(db, PREDICTION, change.target, change.factor, path)
                assert isclose(row["step_ns"], step)
                errors = abs(row["predicted_ns"] - true_span) / span
                error = max(errors, abs(row["predicted_step_ns"] - true_step) / step)
                gain = 1 - true_span / span
                outcomes.append(Outcome(change, 100 * gain, 100 * error, row["caveat"]))
            yield outcomes


def main(programs=200):
    db, seeds = connect(), range(1000, 1000 + programs)  # apart from those of the tests
    found = [pair for seed in seeds for pair in compare(db, seed, waits=(True, False))]
    print(
        f"{len(found)} changes; median {median(abs(a.gain_pct) for a, _ in found):.1f} % of a step"
    )
    print("| waits | within 1 % | median | 90th percentile | 99th | worst |\n|---|" + "--:|" * 5)
    for name, outcomes in zip(("recorded", "inferred"), zip(*found, strict=True), strict=True):
        assert name == "recorded" or all(o.caveat for o in outcomes)
        errors = [outcome.error_pct for outcome in outcomes]
        cuts = quantiles(errors, n=100, method="inclusive")
        figures = cuts[49], cuts[89], cuts[98], max(errors)
        print(
            f"| {name} | {sum(error <= 1 for error in errors)} |",
            *(f"{figure:.2f} % |" for figure in figures),
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
