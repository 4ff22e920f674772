"""Reads a report back: its elements, and the figures that it shows."""

import re
from xml.etree import ElementTree

import pytest
from support.host import value

MOST_BYTES = 1_000_000
SECTIONS = [
    "findings",
    "glance",
    "steps",
    "inside",
    "breakdowns",
    "code",
    "shares",
    "limits",
    "kernels",
    "metrics",
    "operators",
    "gpus",
    "idle",
    "cpu",
    "ranks",
    "collectives",
    "ranges",
    "copies",
    "memory",
    "warnings",
]
TAGS = re.compile(
    "body|header|main|footer|nav|section|article|div|h[123]|p|a|b|i|span|code|pre|d[ltd]|details|"
    "summary|figure|figcaption|table|thead|tbody|t[rhd]|svg|g|title|rect|circle|line|path|text"
)
DASH = "\N{EN DASH}"
UNITS = {"": 1, "%": 1, "ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "B": 1, "kB": 1e3, "MB": 1e6}
UNITS |= {"GB": 1e9, "TB": 1e12}


class Page:
    """Making one checks what must hold of every report."""

    sections = SECTIONS
    optional = (
        "glance",
        "steps",
        "inside",
        "breakdowns",
        "code",
        "limits",
        "metrics",
        "cpu",
        "operators",
        "collectives",
        "memory",
    )

    def __init__(self, db, *profile):
        self.read(value(db, f"SELECT kstats_report({'?' * len(profile)})", *map(str, profile)))

    def read(self, html):
        self.html = html
        assert len(self.html.encode()) < MOST_BYTES
        self.head, _, rest = self.html.partition("</head>")
        assert not re.search(r"url\(|@import|<link|<script", self.head)
        self.body = ElementTree.fromstring(rest.removesuffix("</html>\n").strip())
        found = [section.get("id") for section in self.body.iter("section")]
        assert found == [id for id in self.sections if id in found or id not in self.optional]
        assert [link.get("href")[1:] for link in self.body.find(".//nav")] == found
        targets = {f"#{element.get('id')}" for element in self.body.iterfind(".//*[@id]")}
        for element in self.body.iter():
            assert TAGS.fullmatch(element.tag)
            assert element.get("href", "#kernels") in targets
            for name in ("cx", "cy", "x", "x1", "x2", "y", "y1", "y2", "width", "height"):
                place = element.get(name, "0")
                assert re.fullmatch(r"-?\d+|\d\d?(\.\d\d)?%|100(\.00)?%", place), (name, place)

    def __getitem__(self, name):
        return self.body.find(f".//*[@id='{name}']")

    def cards(self, section):
        return list(self[section].iter("article"))

    def save(self, path):
        path.write_text(self.html, encoding="utf-8")
        return path


class DiffPage(Page):
    sections = ("fixes", "steps", "changes", "kernels", "warnings")
    optional = ("fixes", "steps", "warnings")

    def __init__(self, db, before, after):
        self.read(value(db, "SELECT html FROM diff_report(?, ?)", str(before), str(after)))


def text(element):
    return "".join(element.itertext())


def styled(element, style):
    return [one for one in element.iter() if style in one.get("class", "").split()]


def say(element, style):
    """The text of the one descendant with this class."""
    [only] = styled(element, style)
    return text(only)


def figures(element):
    return {text(pair[0]): text(pair[1]) for pair in element.find("dl")}


def table(element):
    headings = [text(cell) for cell in element.iter("th")]
    lines = element.iterfind(".//tbody/tr")
    return [dict(zip(headings, map(text, line), strict=True)) for line in lines]


def place(element, name):
    return float(element.get(name).removesuffix("%"))


def shown(figure):
    """What a figure such as "1.25 ms" equals, within its rounding."""
    if figure == DASH:
        return None
    if figure == "<0.1 %":
        return pytest.approx(0.025, abs=0.025)
    digits, _, unit = figure.replace(",", "").partition(" ")
    last = 10.0 ** -len(digits.partition(".")[2])
    return pytest.approx(float(digits) * UNITS[unit], abs=0.501 * last * UNITS[unit])


def ticks(plot, axis):
    """Each label of the "x" or "y" axis, with its place."""
    [group] = styled(plot, axis)
    return {label.text: place(label, axis) for label in group.iter("text")}


def heights(strip, style):
    """One layer's height in each slice of a strip, or None where it is not drawn."""
    paths = [path for path in strip.iter("path") if path.get("class") == style]
    if not paths:
        return None
    steps = [(int(x), int(y)) for x, y in re.findall(r"H(\d+)V(\d+)", paths[0].get("d"))]
    return [
        100 - y for (x, y), (end, _) in zip(steps, steps[1:], strict=False) for _ in range(x, end)
    ]
