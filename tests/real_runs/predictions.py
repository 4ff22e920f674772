"""Predicts each real pair's change from its earlier run. As a script, prints the manual's table.

Usage: PYTHONPATH=tests python tests/real_runs/predictions.py
"""

import csv

from support.host import connect, rows, shared, value


def predictions(db):
    """Each pair, with the share of its time that is left: the real, likely, least and most."""
    with shared("runs/pairs.tsv").open(encoding="utf-8") as file:
        pairs = [*csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    for pair in pairs:
        if not pair["fixes"]:
            continue
        fixes, steps = ", ".join(pair["fixes"].split()), pair["steps"]
        sql = "SELECT * FROM what_if(?) WHERE profile = ?" + f" AND steps = '{steps}'" * bool(steps)
        [row] = rows(db, sql, fixes, str(shared(f"runs/{pair['before']}")))
        before = row["step_ns"] or row["span_ns"]
        times = row["predicted_step_ns"] or row["predicted_ns"], row["low_ns"], row["high_ns"]
        real = float(pair["after_ms"]) / float(pair["before_ms"])
        yield pair | {"fixes": fixes}, real, *(time / before for time in times)


def table(db):
    lines = []
    for pair, real, likely, low, high in predictions(db):
        before = float(pair["before_ms"]) * 1e6
        times = [value(db, "SELECT format_ns(?)", before * x) for x in (1, likely, low, high, real)]
        name = pair["before"].partition(".")[0]
        lines.append(
            "| {} | `{}` | {} | {} ({} to {}) | {} |\n".format(name, pair["fixes"], *times)
        )
    return "".join(lines)


if __name__ == "__main__":
    print(table(connect()), end="")
