"""Text from files, made safe for a terminal."""

from __future__ import annotations


def printable(text: str) -> str:
    """On one line, with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(
        letter if letter.isprintable() else " " if letter.isspace() else ascii(letter)[1:-1]
        for letter in text
    )


def is_terminal(stream: object) -> bool:
    """A program may have no stream, or put a logger of its own in its place."""
    return bool(getattr(stream, "isatty", bool)())


def can_draw(stream: object) -> bool:
    """Whether its encoding has the characters of rules and bars."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return b"?" not in "─…█▉▊▋▌▍▎▏▓▒░".encode(encoding, "replace")
