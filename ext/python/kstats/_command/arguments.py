"""The command line."""

from __future__ import annotations

import argparse
import io
import itertools
import math
import os
import re
import sys

import kstats
from kstats._command import completion, files, query, session, trace
from kstats._command.answer import WHOLE_ANSWER, show
from kstats._command.session import CommandError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# The operands and the purpose of each.
SUBCOMMANDS = {
    "diff": ("BEFORE AFTER", "whether a step got slower or faster, and why"),
    "report": ("PROFILE", "write a self-contained HTML page"),
    "trace": ("PROFILE", "cut steps out as a trace for Perfetto"),
    "what-if": ("PROFILE TARGET [FACTOR]", "predict the gain of a change"),
}
OPERANDS = {
    "TARGET": "a fix, such as graphs or half_precision; or kernel:NAME, category:NAME, op:NAME, "
    "module:NAME, code:NAME, range:NAME, api:NAME, comm, copy, host or host:RANGE; or a quoted "
    "list of fixes and of targets with factors, as 'fuse, category:gemm*0.4'",
    "[FACTOR]": "multiplies the time of each target that has no factor: 0.5 for twice as fast",
}
OUTPUTS = {
    "report": "where to write it, or - for stdout (default: the profile's name with .html, here)",
    "trace": "where to write it, gzipped if it ends in .gz, or - for stdout (default: the "
    "profile's name with .perfetto.json.gz, here)",
}
GATES = {
    "--fail-if-step-slower": "a step is significantly slower, by PCT percent or more",
    "--fail-if-slower": "any one kernel is significantly slower, by PCT percent or more",
}
# Flags that other tools have, or other commands.
_MEANT_BY_FLAGS = {
    "--step": '--where "step = 5"',
    "--steps": "--where \"steps = '10-20'\"",
    "--device": '--where "device = 0"',
    "--gpu": '--where "device = 0"',
    "--csv": "--format csv",
    "--markdown": "--format markdown",
    "--html": "-o page.html",
    "--json": "`kstats FILE --json`",
}
_PAGE_TOO = "also write an HTML page; - writes it to stdout"
# The program's own output may come before these.
_NCU_SIGNS = (b"Kernel Name", b"==PROF==", b"Section: GPU Speed Of Light", b"Metric Unit")
_NCU_SIGN_WITHIN = 1 << 20

EXAMPLES = """\
examples:
  kstats run.nsys-rep
  kstats traces/
  kstats run.sqlite report.ncu-rep
  kstats replay.json.gz --capture capture.json.gz
  kstats trace.json.gz --where "steps = 12"
  kstats run.sqlite "SELECT * FROM gpu_steps WHERE state = 'slow'"
  kstats run.sqlite "SELECT name, meaning FROM kstats_help WHERE kind = 'table'"
  kstats 'rank*.sqlite' "SELECT * FROM rank_stats" --format csv
  kstats what-if run.sqlite 'half_precision, graphs'
  kstats what-if run.sqlite category:elementwise 0.5
  kstats trace run.sqlite --where "steps = 7" -o step.json.gz
  kstats diff old.ncu-rep new.ncu-rep
  kstats diff old.sqlite new.sqlite --fail-if-step-slower 5"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CommandError(f"{message}; see `{self.prog} --help`")

    def add_shared(self, *, prints_answer: bool, names_code: bool = True) -> None:
        self.add_argument(
            "--where",
            metavar="SQL",
            type=lambda text: re.sub(r"(?i)^\s*where\s", "", text),
            help="choose the steps, GPU or range to analyse, or the kernels to list: "
            "\"steps = '10-20' AND name NOT LIKE 'nccl%%'\"",
        )
        self.add_argument(
            "--peaks",
            metavar="LIST",
            help="the GPU's peak rates, if kstats lacks them: 'gpu=H100 SXM', or in TFLOP/s "
            "'bf16=989,gb_per_s=3350'",
        )
        if names_code:
            self.add_argument(
                "--capture",
                metavar="FILE",
                help="the profile in which the graphs were captured, for their operators and code",
            )
            self.add_argument(
                "--framework",
                metavar="LIST",
                help="folders, files or functions to skip when naming your code; ! stops one from "
                "being skipped: 'vllm, !torch/optim'",
            )
        if prints_answer:
            styles = self.add_mutually_exclusive_group()
            styles.add_argument(
                "--format",
                choices=("table", "csv", "json", "markdown"),
                metavar="FORMAT",
                help="table (the default), markdown, or the exact rows as csv or json",
            )
            styles.add_argument("--json", action="store_true", help="the whole answer as JSON")


def run(words: list[str]) -> int:
    if not words or (words[0] == "help" and not os.path.exists("help")):
        words = [*words[1:], "-h"]
    command, words = _take_command(words)
    parser = _subcommand_parser(command) if command else _main_parser()
    given, extra = parser.parse_known_intermixed_args(words)
    if extra:
        meant = _MEANT_BY_FLAGS.get(extra[0].partition("=")[0])
        parser.error(f"unexpected {extra[0]}" + (f"; try {meant}" if meant else ""))
    session.settings.update(peaks=given.peaks, framework=vars(given).get("framework"))
    capture = {"capture": [given.capture]} if vars(given).get("capture") is not None else {}
    if command == "trace":
        return trace.run(given.profile, given.where, given.output)
    if command == "report":
        page = given.output or files.default_name(
            _profile(given.profile)["profile"], "report", ".html"
        )
        files.check_replaceable(page)
        return show(_profile(given.profile) | capture | {"where_sql": given.where}, None, page)
    style = WHOLE_ANSWER if given.json else given.format or "table"
    if style != "table" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    if given.output:
        files.check_replaceable(given.output)
    if not command:
        return _run_main(given, capture, style)
    question = {"where_sql": given.where} | capture
    if command == "diff":
        question |= _sides([given.before, *given.after])
    if command == "what-if":
        _find_factor(given)
    names = ("profile", "target", "factor", "fail_if_step_slower", "fail_if_slower")
    return show(question | {name: vars(given).get(name) for name in names}, style, given.output)


def _take_command(words: list[str]) -> tuple[str, list[str]]:
    """After the first place, a command's name may also be a file or a flag's value."""
    for at, (before, word) in enumerate(zip(["", *words], words)):
        is_value = before.startswith("-") and before != "--json" and "=" not in before
        if word in SUBCOMMANDS and (at == 0 or not (is_value or os.path.exists(word))):
            return word, words[:at] + words[at + 1 :]
    return "", words


def _find_factor(given: argparse.Namespace) -> None:
    """The profile takes all words but the last, so a factor arrives in the target's place."""
    try:
        factor = float(given.factor or given.target)
    except ValueError:
        word = given.factor or given.target
        if given.factor is None and (len(given.profile) < 2 or os.path.exists(given.profile[-1])):
            return
        raise CommandError(f"FACTOR is '{word}', which is not a number") from None
    if given.factor is None:
        if len(given.profile) < 2:
            raise CommandError("the target is missing; see `kstats what-if --help`")
        given.target = given.profile.pop()
    given.factor = factor


def _is_from_ncu(path: str) -> bool:
    if path.lower().endswith((".ncu-rep", ".ncu-repz")):
        return True
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        head = file.read(_NCU_SIGN_WITHIN)
    is_other = head.lstrip().startswith((b"SQLite format", b"{"))
    return not is_other and any(sign in head for sign in _NCU_SIGNS)


def _profile(paths: list[str]) -> dict[str, list[str]]:
    """Beside a profile, a report of ncu is evidence about its kernels."""
    reports = [path for path in paths if len(paths) > 1 and _is_from_ncu(path)]
    if len(reports) > 1:
        raise CommandError(
            "several reports of ncu; give one with a profile, or compare two with `kstats diff`"
        )
    profile = {"profile": [path for path in paths if path not in reports]}
    return profile | {"ncu": reports} if reports else profile


def _sides(paths: list[str]) -> dict[str, list[str]]:
    """Where the shell has expanded before/* and after/*, the folders tell the runs apart."""
    by_folder = [[*files] for _, files in itertools.groupby(paths, os.path.dirname)]
    sides = [[path] for path in paths] if len(paths) == 2 else by_folder
    if len(sides) != 2:
        raise CommandError(
            "too many files to tell which run each is of; name each run's folder, or quote a "
            "pattern ('before*.sqlite')"
        )
    return {"before_profile": sides[0], "after_profile": sides[1]}


def _percentage(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage of 0 or more")
    return value


def _subcommand_parser(command: str) -> Parser:
    operands, purpose = SUBCOMMANDS[command]
    parser = Parser(f"kstats {command}", description=purpose, allow_abbrev=False)
    for name in operands.split():
        meaning = OPERANDS.get(name, "a profile: its files, their folder or a quoted pattern")
        count = {"PROFILE": "+", "AFTER": "+", "[FACTOR]": "?"}.get(name)
        bare = name.strip("[]")
        parser.add_argument(bare.lower(), metavar=bare, nargs=count, help=meaning)
    for flag, failure in GATES.items() if command == "diff" else ():
        meaning = f"exit with status 1 if {failure}"
        parser.add_argument(flag, type=_percentage, metavar="PCT", help=meaning)
    meaning = OUTPUTS.get(command, _PAGE_TOO)
    parser.add_argument("-o", "--output", metavar="FILE", help=meaning)
    parser.add_shared(
        prints_answer=command not in OUTPUTS, names_code=command in ("report", "what-if")
    )
    return parser


def _usage() -> str:
    forms = {"FILE": "how long a step takes, why, and what to fix", "FILE SQL": "run a query"}
    forms |= {f"{name} {operands}": purpose for name, (operands, purpose) in SUBCOMMANDS.items()}
    width = max(map(len, forms))
    lines = [f"kstats {form:{width}}   {purpose}" for form, purpose in forms.items()]
    return "\n       ".join(
        [*lines, "kstats --path | --queries | --skill | --completion SHELL | --version"]
    )


def _main_parser() -> Parser:
    as_written = argparse.RawDescriptionHelpFormatter
    parser = Parser("kstats", _usage(), None, EXAMPLES, [], as_written, allow_abbrev=False)
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="an Nsight Systems .sqlite or .nsys-rep, a trace from PyTorch, JAX or rocprofv3, "
        "several of them or their folder, or the output of ncu, perf or line_profiler; "
        "a report of ncu may stand beside its program's profile",
    )
    parser.add_argument(
        "sql",
        nargs="?",
        metavar="SQL",
        help="statements, - to read them, a table's name, or a name from --queries; :file stands "
        "for FILE, :ncu for a report of ncu beside it, and :capture for that flag's file",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help=_PAGE_TOO)
    parser.add_shared(prints_answer=True)
    parser.add_argument("--path", action="store_true", help="print the extension's path")
    parser.add_argument("--queries", action="store_true", help="list the ready-made queries")
    parser.add_argument(
        "--skill", action="store_true", help="print SKILL.md, a short guide for coding agents"
    )
    parser.add_argument(
        "--completion",
        choices=completion.SHELLS,
        metavar="SHELL",
        help='print a script for bash or zsh: eval "$(kstats --completion bash)"',
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    return parser


def _run_main(given: argparse.Namespace, capture: dict[str, list[str]], style: str) -> int:
    if given.files and query.is_select(given.files[0]):
        given.sql = given.files.pop(0)
    elif len(given.files) > 1 and query.is_sql(given.files[-1]):
        given.sql = given.files.pop()
    for word in given.files:
        if word.upper() == "SELECT" and not os.path.exists(word):
            raise CommandError("put the SQL in double quotes, so that the shell keeps it whole")
        if re.fullmatch(r"[a-z_-]+", word) and not os.path.exists(word):
            raise CommandError(f"no such file or command: {word}; see `kstats --help`")
    if given.path:
        print(kstats.loadable_path())
    elif given.queries:
        query.list_ready_made(style)
    elif given.skill:
        with open(os.path.join(os.path.dirname(kstats.__file__), "SKILL.md"), "rb") as skill:
            sys.stdout.buffer.write(skill.read())
    elif given.completion:
        parsers = {name: _subcommand_parser(name) for name in SUBCOMMANDS}
        print(completion.script(given.completion, _main_parser(), parsers, kstats.queries()))
    elif given.version:
        print("kstats", kstats.connect().execute("SELECT kstats_version()").fetchone()[0])
    elif not given.files and given.sql is None:
        raise CommandError("no FILE was given; see `kstats --help`")
    elif given.sql is None:
        return show(
            _profile(given.files) | capture | {"where_sql": given.where}, style, given.output
        )
    elif given.where is not None:
        raise CommandError("--where does not go with SQL; put it in the query's own WHERE")
    elif given.output:
        raise CommandError("-o does not go with SQL; redirect the rows with >")
    else:
        query.run(_profile(given.files) | capture, given.sql, style)
    return 0
