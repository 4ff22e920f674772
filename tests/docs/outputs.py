"""Makes the outputs that the manual shows. To rewrite them: python tests/docs/outputs.py

A ```text block is the output of the ```sql or ```sh block before it. A page's SQL shares one
connection, as it does for a reader who follows along. These words may follow ```text:

    lines=N         shows each paragraph's first N lines, not counting those that continue one
    paragraphs=1,3  shows only those paragraphs; -1 is the last
    status=N        expects the commands to exit with N
    real            runs the commands among the real recordings, and is kept as it is without them
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import textwrap
from contextlib import chdir
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from shell import Shell, reader_folder
from support import scratch
from support.host import ROOT, SHARED

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)([^\n]*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
WIDTH = 100


def cell(value):
    if isinstance(value, float):
        return str(float(f"{value:.15g}"))
    return "" if value is None else str(value)


def in_columns(names, rows):
    """As `sqlite3 -column -header` prints them, but a long last column is wrapped."""
    cells = [[cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(names, *cells, strict=True)]
    indent = sum(width + 2 for width in widths[:-1])
    widths[-1] = min(widths[-1], max(WIDTH - indent, 40))
    lines = []
    for *first, last in [names, ["-" * width for width in widths], *cells]:
        start = "".join(text.ljust(width + 2) for text, width in zip(first, widths, strict=False))
        parts = textwrap.wrap(last, widths[-1], break_long_words=False, break_on_hyphens=False)
        lines.append((start + f"\n{' ' * max(indent, 2)}".join(parts)).rstrip() + "\n")
    return "".join(lines)


def run_commands(script, folder, status):
    command = f'kstats() {{ {shlex.quote(sys.executable)} -P -m kstats "$@"; }}\n{script}'
    site = str(Path("site").absolute())
    environment = os.environ | {"PYTHONPATH": site, "PYTHONUTF8": "1", "COLUMNS": str(WIDTH)}
    done = subprocess.run(
        ["sh", "-ec", command], cwd=folder, env=environment, encoding="utf-8", capture_output=True
    )
    assert done.returncode == status, f"status {done.returncode} from {script}{done.stderr}"
    return done.stdout


def shortened(output, lines="", paragraphs=""):
    shown = [re.findall(r".+\n(?: .*\n)*", f"{part}\n") for part in output.split("\n\n")]
    if paragraphs:
        shown = [shown[n - (n > 0)] for n in map(int, paragraphs.split(","))]
    return "\n".join("".join(own[: int(lines) if lines else None]) for own in shown)


def with_real_outputs(page, shell, runs=None):
    """Runs all of the page's SQL, and those of its commands whose output is shown.

    `runs` is the folder of the real recordings, if they are at hand.
    """
    before = None, ""

    def renew(block):
        nonlocal before
        (source, code), (indent, language, words, body) = before, block.groups()
        before = language, textwrap.dedent(body)
        if language == "sql":
            shell.results.clear()
            shell.run(textwrap.dedent(body))
        if language != "text":
            return block[0]
        assert source in ("sql", "sh"), f"this output follows no sql or sh block:\n{body}"
        options = dict(word.partition("=")[::2] for word in words.split())
        is_real = options.pop("real", None) is not None
        assert not is_real or source == "sh", "only commands run among the real recordings"
        if is_real and not runs:
            return block[0]
        if source == "sql":
            output = "\n".join(in_columns(*result) for result in shell.results)
        else:
            output = run_commands(code, runs if is_real else None, int(options.pop("status", 0)))
        output = textwrap.indent(shortened(output, **options), indent)
        return f"{page[block.start() : block.start(4)]}{output}{indent}```"

    return BLOCK.sub(renew, page)


def rewrite(folder):
    simulated = scratch.fill(folder / "simulated")
    runs = SHARED / "runs" if SHARED.is_dir() else None
    if not runs:
        print(f"There are no real recordings at {SHARED}, so their outputs stay as they are.")
    for number, page in enumerate(PAGES):
        old = page.read_text(encoding="utf-8")
        with chdir(reader_folder(simulated, folder / str(number))):
            new = with_real_outputs(old, Shell(), runs)
        if new != old:
            page.write_text(new, encoding="utf-8")
            print(f"Rewrote {page.relative_to(ROOT)}; check the figures in its prose too.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        rewrite(Path(temporary))
