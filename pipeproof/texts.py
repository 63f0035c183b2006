"""Users' text made harmless for one line of output, and counts in words."""

from __future__ import annotations

_WIDEST = 40


def printable(text: str) -> str:
    """With nothing in it that a terminal would obey. Such characters are spelled as escapes."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def blanked(text: str) -> str:
    """The same, with spaces in their place, so that every other character keeps its column."""
    return "".join(each if each.isprintable() else " " for each in text)


def prose(text: str) -> str:
    """One line that can end no comment or docstring in generated Python, Java or TypeScript."""
    return " ".join(blanked(text).replace("\\", "/").replace('"', "'").replace("*/", "* /").split())


def shortened(text: str) -> str:
    return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 13]}...{text[-10:]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
