"""Times contenders, checks that they agree, and prints Markdown. A topic gets a Bench."""

import math
import os
import sqlite3
import statistics
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random

from contenders import disagreement
from support.host import SHARED
from support.profiles import KERNELS
from support.scratch import simulate

SLOW_SECONDS, SLOW_REPEATS = 2, 3
ONCE_SECONDS = 20
REFUSALS = 1, 2  # exit statuses of the shell, Python and the command


@dataclass
class Result:
    seconds: float  # the median
    cpu_seconds: float
    peak_bytes: int
    output: str
    refusal: str = ""  # the error, where one was allowed
    least_seconds: float = 0


def note(text):
    print(text, file=sys.stderr, flush=True)


def table(*rows):
    """Prints a Markdown table whose first row is its headings."""
    for row in (rows[0], ["---", *["--:"] * (len(rows[0]) - 1)], *rows[1:]):
        print("| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |")
    print(flush=True)


def launches_in(path):
    with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True)) as db:
        return db.execute(f"SELECT max(rowid) FROM {KERNELS}").fetchone()[0]


def compile_stopwatch(path):
    subprocess.run(["cc", "-o", path, Path(__file__).with_name("measure.c")], check=True)


class Bench:
    def __init__(self, cache, repeats, scale):
        self.cache, self.repeats, self.scale = cache, repeats, scale
        self.stopwatch = self.cached("measure", compile_stopwatch)
        self.real = (SHARED / "tools" / "tile_profile.py").exists()
        self.disagreements = []

    def cached(self, name, make):
        """The file or folder `name` in the cache, which `make(path)` writes the first time."""
        path = self.cache / name
        if not path.exists():
            note(f"making {path}")
            unfinished = self.cache / f"unfinished-{name}"
            if unfinished.is_file():
                unfinished.unlink()
            make(unfinished)
            unfinished.rename(path)
        return path

    def profile(self, launches=1e6, source="pytorch-train-62k", kernels_only=False):
        """A real profile grown to size, or without the real ones a simulated profile."""
        launches = max(1, round(launches * self.scale))
        if not self.real:
            one_step = self.cached("one-step.sqlite", lambda path: simulate(path, "--steps", 1))
            steps = math.ceil(launches / launches_in(one_step))
            name = f"simulated-{launches}.sqlite"
            return self.cached(name, lambda path: simulate(path, "--steps", steps))

        def tile(path):
            tool = [sys.executable, SHARED / "tools" / "tile_profile.py"]
            tool += ["--kernels-only"] * kernels_only
            files = [SHARED / "profiles" / f"{source}.sqlite", path]
            subprocess.run([*tool, *files, str(launches)], check=True, stdout=subprocess.DEVNULL)

        return self.cached(f"{source}-{launches}{'-kernels' * kernels_only}.sqlite", tile)

    def run_once(self, contender, may_refuse=False, keeps_output=True):
        if contender.prepare:
            contender.prepare()
        report, output = self.cache / "measured.txt", self.cache / "output.txt"
        if not keeps_output:
            output = Path(os.devnull)
        with output.open("wb") as sink:
            done = subprocess.run(
                [self.stopwatch, report, *contender.command],
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=subprocess.PIPE,
            )
        error = done.stderr.decode(errors="replace") if done.returncode else ""
        if done.returncode and not (may_refuse and done.returncode in REFUSALS):
            sys.exit(f"{contender.name} failed:\n{error}")
        seconds, cpu_seconds, peak = report.read_text().split()
        return Result(float(seconds), float(cpu_seconds), int(peak), output.read_text(), error)

    def run_warm(self, contender, **options):
        """Runs it twice in a row. A virtual machine may hand back to its host the memory that lay
        free for a moment, and then take 2 ms to get each megabyte again."""
        first = self.run_once(contender, **options)
        return first if first.seconds > ONCE_SECONDS else self.run_once(contender, **options)

    def measure(self, contenders):
        """Takes turns in shuffled order, so that a busy moment falls on all alike, even one that
        comes back regularly. A slow one runs fewer times."""
        runs = {contender.name: [] for contender in contenders}
        assert len(runs) == len(contenders), "two contenders have one name"
        for round_number in range(self.repeats):
            for contender in Random(round_number).sample(contenders, len(contenders)):
                past = runs[contender.name]
                once = past and past[0].seconds > ONCE_SECONDS
                wanted = 1 if once else min(self.repeats, SLOW_REPEATS)
                if len(past) >= wanted and min(run.seconds for run in past) > SLOW_SECONDS:
                    continue
                past.append(self.run_warm(contender))
        return {
            name: Result(
                statistics.median(run.seconds for run in past),
                statistics.median(run.cpu_seconds for run in past),
                max(run.peak_bytes for run in past),
                past[-1].output,
                least_seconds=min(run.seconds for run in past),
            )
            for name, past in runs.items()
        }

    def check(self, contenders, results):
        """Each one's verdict against the first that gives an answer."""
        answers = [(c, c.answer(results[c.name].output)) for c in contenders if c.answer]
        verdicts = {contender.name: "reference" for contender, _ in answers[:1]}
        for contender, facts in answers[1:]:
            fault = disagreement(answers[0][1], facts, contender.tolerance)
            verdicts[contender.name] = "DIFFERS" if fault else "agrees"
            if fault:
                self.disagreements.append(f"{contender.name}: {fault}")
        return verdicts

    def compare(self, title, *contenders):
        """Prints times as multiples of the first contender's, and returns {name: Result}."""
        note(f"measuring: {title}")
        present = [contender for contender in contenders if not contender.absent]
        results = self.measure(present)
        verdicts = self.check(present, results)
        unit = next(iter(results.values())).seconds if results else 1
        rows = [["program", "seconds", "times the first", "CPU seconds", "peak MB", "answer"]]
        for name, result in results.items():
            times = f"{result.seconds:.3f}", f"{result.seconds / unit:.2f}"
            costs = f"{result.cpu_seconds:.3f}", f"{result.peak_bytes / 1e6:.1f}"
            rows.append([name, *times, *costs, verdicts.get(name, "")])
        print(f"### {title}\n")
        table(*rows)
        for contender in contenders:
            if contender.absent:
                print(f"Not run: {contender.name} ({contender.absent}).\n")
        return results

    @staticmethod
    def goal(what, measured, *, at_most=math.inf, at_least=-math.inf):
        """Reports a figure beside its goal. A miss is no failure, as timings are noisy."""
        bound = f"at most {at_most:.4g}" if at_most < math.inf else f"at least {at_least:.4g}"
        verdict = "met" if at_least <= measured <= at_most else "MISSED"
        print(f"{what}: {measured:.3g} (goal {bound}: {verdict}).\n", flush=True)
