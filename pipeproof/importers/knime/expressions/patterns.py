"""Wildcards, Java's regular expressions and Java's date formats."""

from __future__ import annotations

import re

from pipeproof.importers.knime.settings import Untranslatable
from pipeproof.ocl.library.strings import regular_expression
from pipeproof.ocl.limits import EvaluationError

_DATE_FIELDS = {
    **dict.fromkeys(["yyyy", "uuuu", "y", "u"], "%Y"),
    **dict.fromkeys(["M", "MM"], "%m"),
    **dict.fromkeys(["d", "dd"], "%d"),
    **dict.fromkeys(["H", "HH"], "%H"),
    **dict.fromkeys(["h", "hh"], "%I"),
    **dict.fromkeys(["m", "mm"], "%M"),
    **dict.fromkeys(["s", "ss"], "%S"),
    **dict.fromkeys(["S", "SS", "SSS", "SSSSSS"], "%f"),
    **dict.fromkeys(["E", "EE", "EEE"], "%a"),
    **{"yy": "%y", "uu": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A", "a": "%p"},
}
_SPELLED = {
    "%b": "[A-Z][a-z]{2}",
    "%a": "[A-Z][a-z]{2}",
    "%B": "[A-Z][a-z]+",
    "%A": "[A-Z][a-z]+",
    "%p": "[AP]M",
}
MOST_SECTIONS = 3


def escaped(text: str) -> str:
    return re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", text)


def wildcard_regex(pattern: str) -> str:
    return "".join({"*": ".*", "?": "."}.get(each) or escaped(each) for each in pattern)


def java_regex(pattern: str) -> str:
    """The pattern itself, if OCL reads it as Java does."""
    bare = re.sub(r"\\Q.*?\\E|\\.", "_", pattern, flags=re.DOTALL)
    try:
        regular_expression(f"(?s){pattern}")
    except EvaluationError:
        raise Untranslatable(f"the regular expression {pattern!r} is not supported") from None
    if re.search(r"\[[^]]*(\[|&&)", bare):
        raise Untranslatable(f"the regular expression {pattern!r} nests its character classes")
    return pattern


def date_formats(pattern: str) -> list[tuple[str, str]]:
    """For each way to take the optional sections: a `strptime` format, and what text of it looks like.

    Java insists on the number of digits, where `strptime` does not.
    """
    if pattern.count("[") > MOST_SECTIONS:
        raise Untranslatable(f"the date format {pattern!r} has too many optional sections")
    section = re.search(r"\[([^][]*)\]", pattern)
    if section is None:
        pieces = [_date_piece(each[0]) for each in re.finditer(r"'[^']*'|([A-Za-z])\1*|.", pattern)]
        return [("".join(piece for piece, _ in pieces), "".join(shape for _, shape in pieces))]
    start, end = pattern[: section.start()], pattern[section.end() :]
    return list(dict.fromkeys([*date_formats(start + section[1] + end), *date_formats(start + end)]))


def _date_piece(piece: str) -> tuple[str, str]:
    if piece in _DATE_FIELDS:
        directive = _DATE_FIELDS[piece]
        digits = "4" if directive == "%Y" else "1,2" if len(piece) == 1 and piece != "S" else len(piece)
        return directive, _SPELLED.get(directive) or f"[0-9]{{{digits}}}"
    if re.match(r"[A-Za-z[\]{}#]|'$", piece):
        raise Untranslatable(f"{piece!r} in a date format is not supported")
    text = "'" if piece == "''" else piece.strip("'")
    return text.replace("%", "%%"), escaped(text)
