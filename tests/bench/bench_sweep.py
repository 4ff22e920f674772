"""Everything in kstats_help, and every command, on each format at two sizes.

Tables and functions run in the shell, from Python and by the command, and their output is
discarded. Times are CPU seconds, less those of a process that does nothing. All are saved as
sweep.csv in the cache.
"""

import csv
import shutil
import sys
from dataclasses import dataclass, field

import bench_ncu_lprof
import bench_perf
import bench_sampled
import bench_traces
from bench_diagnosis import install_package
from contenders import Contender, kstats
from frame import note, table
from support import catalogue, loops, ncu, perf
from support.profiles import KERNELS
from support.writers import WRITERS, save, writer

LAUNCHES, MEGABYTES, ROWS = 20_000, 10, 60_000  # of the small inputs
SIZES, MOST_GROWTH = (1, 10), 12
NOISE_SECONDS = 0.004  # of the small input; growth is not taken from less
STARTS = 20  # the quickest counts, as it does of a case
LISTED = 15
WHOLE_FROM_SCALE = 0.3  # below it, only a share of the cases runs
REAL_TRACES = {
    "real, shapes": "kineto-2026-mi300-ddp-resnet.json.gz",
    "real, stacks": "kineto-2025-h100-bert-stacks.json.gz",
}
REAL_PROFILES = {"real, ranges": "tensorrt-nvtx-startend", "real, ranks": "v2026-2gpu-nccl-before"}
SAMPLED = "kernel_metrics", "cpu_hotspots"
TARGET = "category:gemm"
KERNEL_OF = {"real, shapes": "batched_transpose", "real, stacks": "elementwise"}
KERNEL_OF |= {"real, ranges": "gemm", "real, ranks": "nccl"}
FROM_PYTHON = """
import kstats, sys
kstats.connect(*sys.argv[2:]).execute(sys.argv[1]).fetchall()
"""
HEADLINES = ["kernel_stats", "profile_summary", "FILE", "diff", "report", "trace", "what-if"]
FUNCTION_ROWS = {
    "dist": "(SELECT dist FROM kernel_stats WHERE split_by = 'step')",
    "name": f"(SELECT value AS name FROM {KERNELS} JOIN StringIds ON id = demangledName)",
    "x": KERNELS,
    "duration_ns": KERNELS,
}


@dataclass
class Case:
    subject: str
    door: str
    input: str
    sizes: list  # a contender for each
    seconds: list = field(default_factory=list)
    refusal: str = ""

    @property
    def growth(self):
        return self.seconds[1] / max(self.seconds[0], NOISE_SECONDS)


def simulated(bench, form, launches):
    def write(folder):
        folder.mkdir(exist_ok=True)
        program = loops.training(1, marked=True, phases=True)
        while len(program.run.operations) < launches:
            loops.train_step(program, f"step {len(program.steps)}", phases=True, layers=40)
        save(program.run, form, folder / "run")

    return bench.cached(f"sweep-{form}-{launches}", write) / f"run{writer(form).SUFFIX}"


def rerun_of(bench, path):
    """A file of its own, or a diff would read only one."""
    own = path.parent.name.startswith("sweep-")
    if own:
        name = f"rerun-{path.parent.name}"
        return bench.cached(name, lambda out: shutil.copytree(path.parent, out)) / path.name
    return bench.cached(f"rerun-{path.name}", lambda out: shutil.copy(path, out))


def profiles(bench):
    """By format, a small file and a large one."""
    launches = max(1, round(LAUNCHES * bench.scale))
    found = {form: [simulated(bench, form, launches * n) for n in SIZES] for form in WRITERS}
    for name, source in REAL_TRACES.items() if bench.real else ():
        found[name] = [bench_traces.trace(bench, MEGABYTES * n, source) for n in SIZES]
    for name, source in REAL_PROFILES.items() if bench.real else ():
        found[name] = [bench.profile(LAUNCHES * n, source) for n in SIZES]
    return found


def other_files(bench):
    """Likewise, by the start of the names of the tables that read them."""
    stacks = perf.script(perf.random_samples(200, ["cycles"], bench_perf.FRAMES, depth=40))
    counts = perf.stat_text([perf.Reading("cycles", 10**9, time=n) for n in range(1, 99)], "en_US")
    makers = {
        "ncu_": lambda size: bench_ncu_lprof.ncu_file(bench, ncu.details_csv, size),
        "perf_hot": lambda size: bench_perf.repeated(bench, "sweep-script", stacks, size),
        "perf_s": lambda size: bench_perf.repeated(bench, "sweep-stat", counts, size / 10),
        "line_": lambda size: bench_ncu_lprof.lprof_file(bench, size * 50),
    }
    return {key: [make(MEGABYTES * n) for n in SIZES] for key, make in makers.items()}


def query(bench, subject, form, path):
    values = {"profile": path, "path": path, "before_profile": path, "target": TARGET}
    values |= {"kernel": KERNEL_OF.get(form, loops.ATTENTION)}
    if "after_profile" in subject.required:
        values["after_profile"] = rerun_of(bench, path)
    wanted = dict.fromkeys(subject.required + ["profile"] * ("profile" in subject.signature))
    given = [f"{n} = " + (f"'{values[n]}'" if n in values else subject.value(n)) for n in wanted]
    return f"SELECT * FROM {subject.name} WHERE {' AND '.join(given) or 1}"


class Doors:
    def __init__(self, bench):
        site = install_package(bench)
        self.python = ["env", "-u", "PYTHONDONTWRITEBYTECODE", f"PYTHONPATH={site}"]
        self.python += [sys.executable, "-P"]

    def shell(self, sql, path=None):
        return kstats("shell", path, sql)

    def from_python(self, sql, *path):
        return Contender("Python", [*self.python, "-c", FROM_PYTHON, sql, *path])

    def command(self, *arguments):
        return Contender("command", [*self.python, "-m", "kstats", *arguments])

    def cases(self, subject, form, queries, paths):
        """Where the paths are of profiles in SQLite's format, those are opened."""
        both = list(zip(queries, paths, strict=True))
        opened = [(sql, path) if path.suffix == ".sqlite" else (sql,) for sql, path in both]
        yield Case(subject, "shell", form, [self.shell(*one) for one in opened])
        yield Case(subject, "Python", form, [self.from_python(*one) for one in opened])
        yield Case(subject, "command", form, [self.command(path, sql) for sql, path in both])


def table_cases(bench, doors, files):
    others = other_files(bench)
    for subject in catalogue.tables():
        inputs = files
        if "path" in subject.required:
            inputs = {"its own": next(v for k, v in others.items() if subject.name.startswith(k))}
        if subject.name in SAMPLED:
            inputs = {"its own": [bench_sampled.profile(bench, ROWS * n) for n in SIZES]}
        for form, paths in inputs.items():
            queries = [query(bench, subject, form, path) for path in paths]
            yield from doors.cases(subject.name, form, queries, paths)


def command_cases(bench, doors, files):
    output = bench.cache / "sweep-output"
    commands = {
        "FILE": lambda path: [path],
        "diff": lambda path: ["diff", path, rerun_of(bench, path)],
        "report": lambda path: ["report", path, "-o", f"{output}.html"],
        "trace": lambda path: ["trace", path, "-o", f"{output}.json.gz"],
        "what-if": lambda path: ["what-if", path, TARGET, "0.5"],
    }
    for name, arguments in commands.items():
        for form, paths in files.items():
            yield Case(name, "command", form, [doors.command(*arguments(p)) for p in paths])


def function_cases(bench, doors):
    paths = [bench.profile(ROWS * n) for n in SIZES]
    for function in catalogue.functions():
        column = next((name for name in function.parameters if name in FUNCTION_ROWS), None)
        if function.name == "kstats_config":
            column = None
        call = function.call(**{"name": "name"} if column == "name" else {})
        rows = f" FROM {FUNCTION_ROWS[column]}" if column else ""
        sql = f"SELECT total(length(one)) FROM (SELECT {call} AS one{rows})"
        yield from doors.cases(str(function), "launches", [sql, sql], paths)


def measure(run, case, idle):
    """Keeps the least of its times so far."""
    results = [run(contender, may_refuse=True, keeps_output=False) for contender in case.sizes]
    seconds = [max(result.cpu_seconds - idle[case.door], 0) for result in results]
    case.seconds = [*map(min, seconds, case.seconds or seconds)]
    case.refusal = results[1].refusal


def list_cases(title, cases):
    print(f"### {title}\n")
    table(
        ["subject", "door", "input", "small", "large", "growth"],
        *(
            [c.subject, c.door, c.input, *(f"{s:.3f}" for s in c.seconds), f"{c.growth:.1f}"]
            for c in cases[:LISTED]
        ),
    )


def list_formats(files, cases):
    first_door = {(c.subject, c.input): f"{c.seconds[1]:.2f}" for c in reversed(cases)}
    print("### The large inputs\n")
    table(
        ["input", "MB", *HEADLINES],
        *(
            [form, f"{large.stat().st_size / 1e6:.0f}"]
            + [first_door.get((name, form), "") for name in HEADLINES]
            for form, (_, large) in files.items()
        ),
    )


def run(bench):
    doors, files = Doors(bench), profiles(bench)
    cases = [*table_cases(bench, doors, files), *command_cases(bench, doors, files)]
    cases += function_cases(bench, doors)
    cases = cases[:: max(1, round(WHOLE_FROM_SCALE / bench.scale))]
    nothing = doors.shell("SELECT 1"), doors.from_python("SELECT 1"), doors.command("--version")
    idle = {
        one.name: min(bench.run_once(one).cpu_seconds for _ in range(STARTS)) for one in nothing
    }
    note(f"measuring: {len(cases)} cases")
    for case in cases:
        measure(bench.run_once, case, idle)
    for case in cases * min(bench.repeats - 1, 3):
        if case.growth > MOST_GROWTH:
            measure(bench.run_warm, case, idle)

    with (bench.cache / "sweep.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [c.subject, c.door, c.input, *c.seconds, c.refusal] for c in cases
        )
    answered = [case for case in cases if not case.refusal]
    print(f"Of {len(cases)} cases, {len(cases) - len(answered)} end in an error.\n")
    doors_tried, doors_open = ({(c.subject, c.door) for c in some} for some in (cases, answered))
    print(f"Only errors: {sorted(doors_tried - doors_open) or 'none'}.\n")
    list_formats(files, answered)
    list_cases("The slowest", sorted(answered, key=lambda case: -case.seconds[1]))
    list_cases("Those that grow most", sorted(cases, key=lambda case: -case.growth))
    bench.goal("The most growth", max(case.growth for case in cases), at_most=MOST_GROWTH)
