"""Writes simulated kernprof text into the folder given."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support.lprof import listing

timings = {("a.py", 1, "f"): [(2, 1, 2 * 10**9), (3, 70, 900)], ("a.py", 4, "g"): []}
text = listing(timings, "def f():\n    x = '語'\n    1 + x\ndef g(): pass\n")
seeds = [
    text.encode(),
    text.replace("File:", "Could not find file").replace("100.0  ", "\n100.0  ").encode(),
    ("\ufeff" + text).replace("\n", "\x1b[0m\r\n").encode("utf-16-be"),
]
for number, seed in enumerate(seeds):
    Path(sys.argv[1], f"seed-{number}").write_bytes(seed)
