"""Text. Positions start at 1. USE counts UTF-16 units, as Java does; the other dialects count characters."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable
from functools import lru_cache, wraps

from pipeproof.ocl.dialect import ECLIPSE, STANDARD, USE
from pipeproof.ocl.library.definitions import BEYOND_USE, Body, operation
from pipeproof.ocl.library.numbers import INT32
from pipeproof.ocl.limits import MAX_INTEGER_DIGITS, EvaluationError, check_string_size
from pipeproof.ocl.types import Kind
from pipeproof.ocl.values import Collection, Value, from_utf16_units, make_collection, utf16_units


def _positional(signature: str, doc: str) -> Callable[[Body], Body]:
    """Declares an operation on characters, and for USE the same on UTF-16 units."""

    def declare(body: Body) -> Body:
        @wraps(body)
        def on_units(*arguments: Value) -> Value:
            result = body(*[utf16_units(each) if isinstance(each, str) else each for each in arguments])
            return from_utf16_units(result) if isinstance(result, str) else result

        operation(signature, doc, dialects=[USE])(on_units)
        return operation(signature, doc, dialects=BEYOND_USE)(body)

    return declare


def _sequence(texts: Iterable[str]) -> Collection:
    return make_collection(Kind.SEQUENCE, texts)


@operation("concat(String, String): String", "One text after the other.")
@operation("+(String, String): String", "One text after the other.")
def _concat(left: str, right: str) -> str:
    check_string_size(len(left) + len(right))
    return left + right


@_positional("<(String, String): Boolean", "Earlier, by character code: `'Z' < 'a'`.")
def _less(left: str, right: str) -> bool:
    return left < right


@_positional("<=(String, String): Boolean", "Earlier or equal.")
def _at_most(left: str, right: str) -> bool:
    return left <= right


@_positional(">(String, String): Boolean", "Later.")
def _greater(left: str, right: str) -> bool:
    return left > right


@_positional(">=(String, String): Boolean", "Later or equal.")
def _at_least(left: str, right: str) -> bool:
    return left >= right


@operation("min(String, String): String", "The earlier of the two.", dialects=BEYOND_USE)
def _min(left: str, right: str) -> str:
    return min(left, right)


@operation("max(String, String): String", "The later of the two.", dialects=BEYOND_USE)
def _max(left: str, right: str) -> str:
    return max(left, right)


@_positional("size(String): Integer", "The number of characters.")
def _size(text: str) -> int:
    return len(text)


@_positional("at(String, Integer): String", "The character at a position. Undefined out of range.")
def _at(text: str, index: int) -> str | None:
    return text[index - 1] if 1 <= index <= len(text) else None


@_positional(
    "substring(String, Integer, Integer): String",
    "From one position to another, both included. `''` for a bad range.",
)
def _substring(text: str, first: int, last: int) -> str:
    return text[first - 1 : last] if 1 <= first <= last <= len(text) else ""


@_positional("indexOf(String, String): Integer", "Where the other text first occurs, or 0.")
def _index_of(text: str, part: str) -> int:
    return text.find(part) + 1 if text else 0


@operation(
    "lastIndexOf(String, String): Integer", "Where the other text last occurs, or 0.", dialects=BEYOND_USE
)
def _last_index_of(text: str, part: str) -> int:
    return text.rfind(part) + 1


@_positional("characters(String): Sequence(String)", "The characters, one by one.")
def _characters(text: str) -> Collection:
    return _sequence(text)


@operation("toUpper(String): String", "In upper case.", aliases=["toUpperCase"])
def _upper(text: str) -> str:
    return text.upper()


@operation("toLower(String): String", "In lower case.", aliases=["toLowerCase"])
def _lower(text: str) -> str:
    return text.lower()


@operation("equalsIgnoreCase(String, String): Boolean", "Equality, whatever the case.")
def _equals_ignore_case(left: str, right: str) -> bool:
    return left.lower() == right.lower()


@operation("trim(String): String", "Without spaces, tabs and line breaks at either end.", dialects=BEYOND_USE)
def _trim(text: str) -> str:
    return text.strip(" \t\n\r\f\v")


@operation(
    "startsWith(String, String): Boolean", "Whether it starts with the other text.", dialects=BEYOND_USE
)
def _starts_with(text: str, part: str) -> bool:
    return text.startswith(part)


@operation("endsWith(String, String): Boolean", "Whether it ends with the other text.", dialects=BEYOND_USE)
def _ends_with(text: str, part: str) -> bool:
    return text.endswith(part)


@operation("contains(String, String): Boolean", "Whether the other text occurs in it.", dialects=BEYOND_USE)
def _contains(text: str, part: str) -> bool:
    return part in text


@operation(
    "replace(String, String, String): String",
    "With every occurrence of one text replaced by another.",
    dialects=BEYOND_USE,
    aliases=["substituteAll"],
)
def _replace(text: str, old: str, new: str) -> str:
    check_string_size(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new) if old else text


@operation(
    "substituteFirst(String, String, String): String",
    "The same, for the first occurrence.",
    dialects=[ECLIPSE],
)
def _substitute_first(text: str, old: str, new: str) -> str:
    return text.replace(old, new, 1)


_JAVA_CLASSES = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "XDigit": "0-9a-fA-F",
    "Space": r"\s",
    "Blank": r" \t",
    "Punct": r"!-/:-@\[-`{-~",
}
_JAVA_SYNTAX = re.compile(r"\\p\{(\w+)\}|\\Q(.*?)(?:\\E|\Z)|\\.|\(\?<(?=\w)|[\[\]]", re.DOTALL)


@lru_cache(maxsize=256)
def regular_expression(pattern: str) -> re.Pattern[str]:
    r"""As in Java and in DuckDB, `\d`, `\w` and `\s` match only ASCII."""
    in_class = False

    def translate(match: re.Match[str]) -> str:
        nonlocal in_class
        if match[0] in "[]":
            in_class = match[0] == "["
        if match[1] in _JAVA_CLASSES:
            return _JAVA_CLASSES[match[1]] if in_class else f"[{_JAVA_CLASSES[match[1]]}]"
        if match[2] is not None:
            return re.escape(match[2])
        return {"(?<": "(?P<", r"\z": r"\Z"}.get(match[0], match[0])

    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(_JAVA_SYNTAX.sub(translate, pattern), re.ASCII)
    except (re.error, OverflowError, ValueError) as error:
        raise EvaluationError(f"{pattern!r} is not a regular expression: {error}") from None


@operation(
    "matches(String, String): Boolean",
    "Whether the whole text matches a regular expression.",
    dialects=BEYOND_USE,
)
def _matches(text: str, pattern: str) -> bool:
    return regular_expression(pattern).fullmatch(text) is not None


def _substitute(text: str, pattern: str, template: str, count: int) -> str:
    expression = regular_expression(pattern)
    size = len(text)

    def piece(match: re.Match[str], reference: re.Match[str]) -> str:
        if reference[1] is None:
            return reference[2]
        if int(reference[1]) > expression.groups:
            raise EvaluationError(f"{pattern!r} has no group {reference[1]}")
        return match[int(reference[1])] or ""

    def expand(match: re.Match[str]) -> str:
        nonlocal size
        replacement = re.sub(r"\$([0-9])|\\([$\\])", lambda reference: piece(match, reference), template)
        size += len(replacement)
        check_string_size(size)
        return replacement

    return expression.sub(expand, text, count)


@operation(
    "replaceAll(String, String, String): String",
    "With every match of a regular expression replaced. `$1` stands for its first group.",
    dialects=BEYOND_USE,
)
def _replace_all(text: str, pattern: str, template: str) -> str:
    return _substitute(text, pattern, template, 0)


@operation(
    "replaceFirst(String, String, String): String", "The same, for the first match.", dialects=BEYOND_USE
)
def _replace_first(text: str, pattern: str, template: str) -> str:
    return _substitute(text, pattern, template, 1)


@operation(
    "split(String, String): Sequence(String)",
    "The parts between the matches of a regular expression, without empty ones at the end.",
)
def _split(text: str, pattern: str) -> Collection:
    parts, start = [], 0
    for match in regular_expression(pattern).finditer(text):
        if match.end():
            parts.append(text[start : match.start()])
            start = match.end()
    parts.append(text[start:])
    while text and parts and not parts[-1]:
        parts.pop()
    return _sequence(parts)


@operation("tokenize(String): Sequence(String)", "The words between white space.", dialects=[ECLIPSE])
@operation(
    "tokenize(String, String): Sequence(String)",
    "The parts between any of these characters.",
    dialects=[ECLIPSE],
)
@operation(
    "tokenize(String, String, Boolean): Sequence(String)",
    "The parts between any of these characters and, if true, those characters too.",
    dialects=[ECLIPSE],
)
def _tokenize(text: str, delimiters: str = " \t\n\r\f", keep: bool = False) -> Collection:
    parts = re.split(f"([{re.escape(delimiters)}])", text) if delimiters else [text]
    return _sequence(filter(None, parts if keep else parts[::2]))


@operation(
    "compareTo(String, String): Integer", "-1, 0 or 1, as it is earlier, equal or later.", dialects=[ECLIPSE]
)
def _compare_to(left: str, right: str) -> int:
    return (left > right) - (left < right)


_WHOLE = re.compile(rf"[+-]?[0-9]{{1,{MAX_INTEGER_DIGITS}}}")
_DECIMAL = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_REAL = re.compile(rf"\s*({_DECIMAL}|[+-]?Infinity)\s*", re.ASCII)
_JAVA_REAL = re.compile(rf"[\0- ]*(?:({_DECIMAL})[fFdD]?|([+-]?(?:Infinity|NaN)))[\0- ]*")


@operation(
    "toInteger(String): Integer", "The whole number that it spells, else undefined.", dialects=BEYOND_USE
)
def _to_integer(text: str) -> int | None:
    return int(text) if _WHOLE.fullmatch(text) else None


@operation("toInteger(String): Integer", "The same, and undefined past 32 bits.", dialects=[USE])
def _to_integer_32(text: str) -> int | None:
    number = _to_integer(text)
    return number if number is not None and number in INT32 else None


@operation("toReal(String): Real", "The number that it spells, else undefined.", dialects=BEYOND_USE)
def _to_real(text: str) -> float | None:
    match = _REAL.fullmatch(text)
    return float(match[1]) if match else None


@operation("toReal(String): Real", "The same, with Java's `'NaN'`, `'1f'` and `'1d'`.", dialects=[USE])
def _to_java_real(text: str) -> float | None:
    match = _JAVA_REAL.fullmatch(text)
    return float(match[1] or match[2]) if match else None


@operation(
    "toBoolean(String): Boolean", "True for `'true'` in any case, else false.", dialects=[USE, STANDARD]
)
def _to_boolean(text: str) -> bool:
    return text.lower() == "true"


@operation("toBoolean(String): Boolean", "True for `'true'`, else false.", dialects=[ECLIPSE])
def _to_exact_boolean(text: str) -> bool:
    return text == "true"
