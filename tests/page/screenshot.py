"""Makes docs/report.png from the simulated profile. Run it with PYTHONPATH=tests."""

import io
import tempfile
from contextlib import closing
from pathlib import Path

from browser import Browser
from PIL import Image
from reading import Page
from support.host import ROOT, connect
from support.scratch import simulate

WIDTH = 900
EDGES = "(box => [box.top, box.bottom])(document.querySelector('{}').getBoundingClientRect())"
# Each column's colour scheme, and its parts from one element's top to another's bottom.
COLUMNS = {
    "light": [("html", "#findings > article:nth-of-type(3)")],
    "dark": [
        ("#steps", "#steps"),
        ("#kernel-3", "#kernel-3"),
        ("#gpus", "#gpus"),
    ],
}


def cut(browser, first, last):
    top = max(browser.evaluate(EDGES.format(first))[0] - (6 if "kernel" in first else 24), 0)
    bottom = browser.evaluate(EDGES.format(last))[1] + 4
    return Image.open(io.BytesIO(browser.screenshot(round(top), round(bottom - top))))


def main():
    with tempfile.TemporaryDirectory() as folder, closing(Browser()) as browser:
        profile = Path(folder, "simulated.sqlite")
        simulate(profile)
        page = Page(connect(profile)).save(Path(folder, "report.html"))
        columns = []
        for scheme, parts in COLUMNS.items():
            browser.open(page, width=WIDTH, scheme=scheme)
            columns.append([cut(browser, *part) for part in parts])
    height = max(sum(part.height for part in column) for column in columns) + 12
    image = Image.new("RGB", (WIDTH * len(columns), height))
    for number, column in enumerate(columns):
        left, top = WIDTH * number, 0
        image.paste(column[0].getpixel((0, 0)), (left, 0, left + WIDTH, height))
        for part in column:
            image.paste(part, (left, top))
            top += part.height
    image.quantize(256, dither=Image.Dither.NONE).save(ROOT / "docs" / "report.png", optimize=True)


if __name__ == "__main__":
    main()
