"""The expression of a String Manipulation: calls of KNIME's functions, in Java's syntax."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from lark import Token

from pipeproof.importers.knime.columns import NUMBERS, WHOLE, Kind, Table
from pipeproof.importers.knime.expressions import terms
from pipeproof.importers.knime.expressions.patterns import java_regex
from pipeproof.importers.knime.expressions.terms import NULL, Term, cases, joined, shared, term
from pipeproof.importers.knime.settings import Untranslatable

STRING, INT = Kind.STRING, Kind.INT
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", '"': '"', "'": "'", "\\": "\\"}
# Java's `Character.isWhitespace`.
_SPACES = "[\t-\r\x1c- \u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000]+"
MOST_PADDING = 1000


def read_manipulation(text: str, table: Table, passes_null: bool, current: str | None = None) -> Term:
    """Unless it `passes_null` to the functions, one missing cell makes the result missing."""
    reader = _Manipulation(table, passes_null, current)
    value: Term = reader.read("java", text.strip().removesuffix(";"))
    if passes_null or not reader.hides_gaps:
        return value
    return terms.unless_missing(value, (replace(each, is_known=False) for each in reader.columns))


def _text(value: Term) -> Term:
    if value.kind not in (STRING, Kind.UNKNOWN, Kind.DATE):
        raise Untranslatable(f"its expression passes {value.text} where Java needs a text")
    return value.as_text()


def _written(value: Term) -> str:
    if not isinstance(value.constant, str):
        raise Untranslatable(f"{value.text} in its expression would have to be a constant text")
    return value.constant


def _or(value: Term, otherwise: str | int) -> Term:
    if value.is_known:
        return value
    filled = shared(value, lambda v: cases([(v.is_missing, term(otherwise))], v, value.kind))
    return replace(filled, is_known=True)


def _same(text: Term, name: str, *arguments: Term | str | int, kind: Kind = STRING) -> Term:
    """A call that is defined wherever the text is."""
    return replace(_text(text).call(name, kind, *arguments), is_known=text.is_known)


def _join(separator: Term, *parts: Term) -> Term:
    pieces = [_or(_text(part), "") for part in parts]
    if separator.constant != "":
        pieces = [each for piece in pieces for each in (_or(_text(separator), ""), piece)][1:]
    if any(part.is_known for part in parts):
        return joined("+", pieces, STRING)
    return cases(
        [(joined("and", [part.is_missing for part in parts]), NULL)], joined("+", pieces, STRING), STRING
    )


def _substring(text: Term, start: Term, length: Term | None = None) -> Term:
    if any(each.kind not in WHOLE for each in (start, length) if each):
        raise Untranslatable("its expression passes substr a position that is no whole number")
    is_fixed = isinstance(start.constant, int)
    skipped = term(max(int(start.constant or 0), 0)) if is_fixed else start.call("max", INT, 0)
    first = term(int(skipped.constant or 0) + 1) if is_fixed else skipped.op("+", 1, INT)

    def cut(text: Term) -> Term:
        size = text.call("size", INT)
        if length and is_fixed and isinstance(length.constant, int):
            size = size.call("min", INT, int(skipped.constant or 0) + length.constant)
        elif length:
            size = size.call("min", INT, skipped.op("+", length, INT))
        return text.call("substring", STRING, first, size)

    return replace(shared(_text(text), cut), is_known=text.is_known)


def _replace(text: Term, search: Term, replacement: Term) -> Term:
    if search.constant == "":
        return _text(text)
    if search.constant is not None and replacement.is_known:
        return _same(text, "replace", _text(search), _text(replacement))
    stays = joined("or", [search.is_missing, search.op("=", ""), replacement.is_missing])
    replaced = _same(text, "replace", _text(search), _text(replacement))
    return replace(cases([(stays, _text(text))], replaced, STRING), is_known=text.is_known)


def _replace_chars(text: Term, search: Term, replacement: Term) -> Term:
    """All at once, so a character that is put in is not replaced again."""
    new = _written(replacement)
    pairs: dict[str, str] = {}
    for place, character in enumerate(_written(search)):
        pairs.setdefault(character, new[place : place + 1])
    if any(after in list(pairs)[place + 1 :] for place, after in enumerate(pairs.values())):
        raise Untranslatable("its replaceChars puts in a character that it also replaces")
    return reduce(lambda done, pair: _same(done, "replace", *pair), pairs.items(), _text(text))


def _pad(at_start: bool, text: Term, length: Term, filler: Term | None = None) -> Term:
    if not isinstance(length.constant, int) or length.constant > MOST_PADDING:
        raise Untranslatable("its expression pads to a length that is not written out")
    padding = term(((_written(filler) if filler else "") or " ") * length.constant)

    def padded(text: Term) -> Term:
        fill = padding.call("substring", STRING, 1, length.op("-", text.call("size", INT), INT))
        return fill.op("+", text, STRING) if at_start else text.op("+", fill, STRING)

    return replace(shared(_text(text), padded), is_known=text.is_known)


def _to_whole(kind: Kind, value: Term) -> Term:
    if value.kind in WHOLE:
        return replace(value, kind=kind)
    if value.kind is Kind.DOUBLE:
        return shared(
            value, lambda x: x.call("sign", kind).op("*", x.call("abs", kind).call("floor", kind), kind)
        )

    def parsed(text: Term) -> Term:
        return cases([(terms.matches(text, "[+-]?[0-9]+"), text.call("toInteger", kind))], NULL, kind)

    number = shared(_text(value), parsed)
    return terms.fitting_32_bits(number) if kind is INT else number


def _to_double(value: Term) -> Term:
    number = value if value.kind in {*NUMBERS, Kind.UNKNOWN} else _text(value).call("trim", STRING)
    return number.call("toReal", Kind.DOUBLE)


def _index(text: Term, part: Term) -> Term:
    if part.constant == "":
        raise Untranslatable("its expression looks for an empty text")
    return _or(_same(text, "indexOf", _written(part), kind=INT), 0).op("-", 1, INT)


def _count(text: Term, part: Term) -> Term:
    def counted(text: Term) -> Term:
        gone = text.call("size", INT).op("-", _replace(text, part, term("")).call("size", INT), INT)
        return gone.op("/", max(len(_written(part)), 1), Kind.DOUBLE).call("round", INT)

    return replace(shared(_or(_text(text), ""), counted), is_known=True)


def replace_matches(text: Term, pattern: str, template: str) -> Term:
    if re.search(r"\$(\{|[0-9]{2}|[^0-9]|$)", re.sub(r"\\.", "", template)):
        raise Untranslatable(f"the replacement {template!r} is not supported")
    return _same(text, "replaceAll", java_regex(pattern), re.sub(r"\\([^$\\])", r"\1", template))


def _regex_matcher(text: Term, pattern: Term) -> Term:
    return cases([(terms.matches(_text(text), _written(pattern)), term("True"))], term("False"), STRING)


_FUNCTIONS: dict[tuple[str, int | None], Callable[..., Term]] = {
    ("join", None): partial(_join, term("")),
    ("joinSep", None): _join,
    ("upperCase", 1): lambda text: _same(text, "toUpper"),
    ("lowerCase", 1): lambda text: _same(text, "toLower"),
    ("strip", 1): lambda text: _same(text, "replaceAll", f"^{_SPACES}|{_SPACES}$", ""),
    ("stripStart", 1): lambda text: _same(text, "replaceAll", f"^{_SPACES}", ""),
    ("stripEnd", 1): lambda text: _same(text, "replaceAll", f"{_SPACES}$", ""),
    ("length", 1): lambda text: _or(_same(text, "size", kind=INT), 0),
    ("substr", 2): _substring,
    ("substr", 3): _substring,
    ("replace", 3): _replace,
    ("replaceChars", 3): _replace_chars,
    ("removeChars", 1): lambda text: _same(text, "replace", " ", ""),
    ("removeChars", 2): lambda text, chars: _replace_chars(text, chars, term("")),
    ("removeDuplicates", 1): lambda text: _same(text, "replaceAll", " +", " "),
    ("regexReplace", 3): lambda text, old, new: replace_matches(text, _written(old), _written(new)),
    ("regexMatcher", 2): _regex_matcher,
    **{("padLeft", count): partial(_pad, True) for count in (2, 3)},
    **{("padRight", count): partial(_pad, False) for count in (2, 3)},
    ("indexOf", 2): _index,
    ("count", 2): _count,
    ("string", 1): Term.as_text,
    ("toEmpty", 1): lambda text: _or(_text(text), ""),
    ("toNull", 1): lambda text: shared(_text(text), lambda v: cases([(v.op("=", ""), NULL)], v, STRING)),
    ("toInt", 1): partial(_to_whole, INT),
    ("toLong", 1): partial(_to_whole, Kind.LONG),
    ("toDouble", 1): _to_double,
    ("toBoolean", 1): lambda text: _same(text, "toBoolean", kind=Kind.BOOLEAN),
}
# With these, a missing cell need not make the result missing by itself.
_HIDING = {"toEmpty", "length", "indexOf", "count", "join", "joinSep"}


class _Manipulation(terms.Translator):
    def __init__(self, table: Table, passes_null: bool, current: str | None) -> None:
        super().__init__(table)
        self.passes_null, self.current = passes_null, current
        self.hides_gaps = False

    def column(self, children: list[Token]) -> Term:
        return replace(super().column(children), is_known=not self.passes_null)

    def property(self, children: list[Token]) -> Term:
        if children[0] == "$$CURRENTCOLUMN$$" and self.current is not None:
            return self.column([children[0].update(value="$" + self.current.replace("$", "\\$") + "$")])
        return super().property(children)

    def text(self, children: list[Token]) -> Term:
        def unescaped(match: re.Match[str]) -> str:
            if not match[1] and match[2] not in _ESCAPES:
                raise Untranslatable(f"its expression has the escape {match[0]}")
            return chr(int(match[1], 16)) if match[1] else _ESCAPES[match[2]]

        units = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", unescaped, children[0][1:-1])
        return term(units.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    def null(self, children: list[Token]) -> Term:
        return replace(NULL, kind=STRING)

    def arithmetic(self, children: list[Any]) -> Term:
        left: Term = children[0]
        symbol, right = str(children[1]), children[2]
        if {left.kind, right.kind} <= NUMBERS:
            return left.op(symbol, right, terms.common_kind([left.kind, right.kind]))
        if symbol != "+" or STRING not in (left.kind, right.kind):
            raise Untranslatable(f"the types around a {symbol} in its expression are not known")
        self.hides_gaps |= not (left.is_known and right.is_known)
        pieces = (_or(each.as_text(), "null") for each in (left, right))
        return joined("+", pieces, STRING)

    def call(self, children: list[Any]) -> Term:
        name, arguments = str(children[0]), children[1:]
        function = _FUNCTIONS.get((name, len(arguments))) or _FUNCTIONS.get((name, None))
        if function is None or (name, len(arguments)) == ("joinSep", 1):
            raise Untranslatable(f"the function {name} with {len(arguments)} arguments is not supported")
        has_choice = name == "replace" and arguments[1].constant is None
        self.hides_gaps |= has_choice or (name in _HIDING and not all(each.is_known for each in arguments))
        return function(*arguments)
