"""Makes the first screen of each real run. To rewrite them: python tests/real_runs/screens.py

They are checked in so that a change of conclusion shows in review.
"""

import sqlite3
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.host import SHARED, connect, value

SCREENS = Path(__file__).with_name("screens")


def names():
    """The ranks of a job are one profile."""
    files = [*SHARED.glob("runs/*.sqlite"), *SHARED.glob("runs/*.json.gz")]
    return sorted({path.name.partition(".")[0].partition("-rank")[0] for path in files})


def screen(name):
    with chdir(SHARED / "runs"), closing(connect()) as db:
        [profile, *_] = [path.name for path in Path().glob(f"{name}.*")] or [f"{name}-rank*"]
        try:
            sql = "SELECT * FROM kstats_answer WHERE profile = ? AND width = 100"
            return value(db, sql, profile).rstrip("\n") + "\n"
        except sqlite3.Error as error:
            return f"{error}\n"


if __name__ == "__main__":
    if not names():
        sys.exit(f"no real runs at {SHARED}; set KSTATS_SHARED")
    with ProcessPoolExecutor() as pool:
        made = dict(zip(names(), pool.map(screen, names()), strict=True))
    for path in sorted({*SCREENS.iterdir(), *(SCREENS / f"{name}.txt" for name in made)}):
        if path.stem not in made:
            path.unlink()
        elif not path.exists() or path.read_text(encoding="utf-8") != made[path.stem]:
            path.write_text(made[path.stem], encoding="utf-8")
            print(f"Rewrote {path.name}")
