"""Pieces of OCL text that know their type, and where they need parentheses."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from pathlib import Path
from typing import Any

import lark

from pipeproof.importers.knime.columns import NUMBERS, WHOLE, Kind, Table
from pipeproof.importers.knime.expressions.patterns import java_regex, wildcard_regex
from pipeproof.importers.knime.settings import Untranslatable
from pipeproof.ocl.printer import print_literal, print_name

_LEVELS = [["let"], ["or"], ["xor"], ["and"], ["=", "<>"], ["<", "<=", ">", ">="], ["+", "-"], ["*", "/"]]
_BINDING = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}
_PREFIX, _ATOM = len(_LEVELS), len(_LEVELS) + 1
Constant = bool | int | float | str


@dataclass(frozen=True)
class Term:
    text: str
    kind: Kind
    binding: int = _ATOM
    constant: Constant | None = None
    is_known: bool = False
    """It is never undefined."""

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    def call(self, name: str, kind: Kind, *arguments: Term | Constant) -> Term:
        listing = ", ".join(term(each).text for each in arguments)
        return Term(f"{self.within(_ATOM)}.{name}({listing})", kind)

    def op(self, symbol: str, other: Term | Constant, kind: Kind = Kind.BOOLEAN) -> Term:
        binding, right = _BINDING[symbol], term(other)
        is_known = symbol in ("=", "<>") or (self.is_known and right.is_known and symbol != "/")
        text = f"{self.within(binding)} {symbol} {right.within(binding + 1)}"
        return Term(text, kind, binding, is_known=is_known)

    def prefixed(self, symbol: str) -> Term:
        return Term(f"{symbol}{self.within(_ATOM)}", self.kind, _PREFIX, is_known=self.is_known)

    @property
    def is_missing(self) -> Term:
        return self.op("=", NULL)

    def as_text(self) -> Term:
        """As Java's `toString` gives it."""
        return replace(self._spelled(), is_known=self.is_known)

    def _spelled(self) -> Term:
        if self.kind in (Kind.DATE_TIME, Kind.TIME):
            # Java leaves out seconds that are zero.
            return self.call("replaceFirst", Kind.STRING, "(:[0-9]{2}):00$", "$1")
        if self.kind in (Kind.STRING, Kind.DATE):
            return replace(self, kind=Kind.STRING)
        if self.constant is not None:
            return term(self.text)
        number = self.call("toReal", Kind.DOUBLE) if self.kind is Kind.DOUBLE else self
        return number.call("toString", Kind.STRING)


NULL = Term("null", Kind.UNKNOWN)
_KINDS = {bool: Kind.BOOLEAN, int: Kind.INT, float: Kind.DOUBLE, str: Kind.STRING}


def term(value: Term | Constant) -> Term:
    if isinstance(value, Term):
        return value
    text = print_literal(value)
    return Term(text, _KINDS[type(value)], _PREFIX if text.startswith("-") else _ATOM, value, True)


def column(table: Table, name: str) -> Term:
    text = print_name(name)
    return Term(f"self.{text}" if name in ("self", "_value") else text, table.kind(name))


def all_rows(table: Table) -> str:
    return print_name(table.name)


def row_property(table: Table, name: str) -> Term:
    if name == "ROWCOUNT":
        return Term(f"{all_rows(table)}->size()", Kind.LONG, is_known=True)
    if name != "ROWINDEX" or "rowNumber" in table.columns:
        raise Untranslatable(f"it uses $${name}$$, which a model does not have")
    return Term("rowNumber", Kind.LONG, is_known=True).op("-", 1, Kind.LONG)


def joined(symbol: str, terms: Iterable[Term], kind: Kind = Kind.BOOLEAN) -> Term:
    return reduce(lambda left, right: left.op(symbol, right, kind), terms)


def where_known(test: Term, *operands: Term) -> Term:
    """False, and not undefined, where an operand is missing."""
    guards = dict.fromkeys(each.op("<>", NULL) for each in operands if not each.is_known)
    return replace(joined("and", [*guards, test]), is_known=True)


def cases(branches: Sequence[tuple[Term, Term]], otherwise: Term, kind: Kind) -> Term:
    if not branches:
        return replace(otherwise, kind=kind)
    lines = [f"if {test.text} then {value.text}" for test, value in branches]
    space = " " if len(lines) == 1 else "\n"
    is_known = otherwise.is_known and all(test.is_known and value.is_known for test, value in branches)
    return Term(f"{f'{space}else'.join(lines)}{space}else {otherwise.text} endif", kind, is_known=is_known)


def unless_missing(value: Term, operands: Iterable[Term]) -> Term:
    gaps = list(dict.fromkeys(each.is_missing for each in operands))
    return cases([(joined("or", gaps), NULL)] if gaps else [], value, value.kind)


def shared(value: Term, use: Callable[[Term], Term]) -> Term:
    """`use(value)`, with a long value written once."""
    if value.constant is not None or re.fullmatch(r"\w+|_'[^']*'", value.text):
        return use(value)
    body = use(Term("_value", value.kind, is_known=value.is_known))
    return Term(f"let _value = {value.within(1)} in {body.text}", body.kind, 0)


def fitting_32_bits(number: Term) -> Term:
    def fitted(n: Term) -> Term:
        return cases([(n.op(">=", -(2**31)).op("and", n.op("<", 2**31)), n)], NULL, Kind.INT)

    return shared(number, fitted)


def common_kind(kinds: Iterable[Kind]) -> Kind:
    """KNIME's common supertype. A Boolean is a number too, and what has nothing in common is text."""
    found = set(kinds)
    if len(found) == 1:
        return found.pop()
    if found <= NUMBERS | {Kind.BOOLEAN, Kind.UNKNOWN}:
        return next(kind for kind in (Kind.UNKNOWN, Kind.DOUBLE, Kind.LONG, Kind.INT) if kind in found)
    return Kind.STRING


def converted(value: Term, kind: Kind) -> Term:
    if kind is Kind.STRING:
        return value.as_text()
    if value.kind is Kind.BOOLEAN and kind in {*WHOLE, Kind.DOUBLE, Kind.UNKNOWN}:
        return cases([(value, term(1))], term(0), Kind.INT)
    return value


def like(text: Term, pattern: str, minds_case: bool = True) -> Term:
    """Whether the whole text matches a wildcard pattern. Undefined, or false, for a missing text."""
    if not minds_case and pattern.lower() != pattern.upper():
        text, pattern = text.call("toLower", Kind.STRING), pattern.lower()
    core = pattern.strip("*")
    if re.search(r"[*?]", core) or (pattern and not core):
        return text.call("matches", Kind.BOOLEAN, f"(?s){wildcard_regex(pattern)}")
    ends = pattern.startswith("*"), pattern.endswith("*")
    name = {(True, True): "contains", (True, False): "endsWith", (False, True): "startsWith"}.get(ends)
    return text.call(name, Kind.BOOLEAN, core) if name else text.op("=", core)


def matches(text: Term, pattern: str, flags: str = "") -> Term:
    return text.call("matches", Kind.BOOLEAN, f"(?{flags})" * bool(flags) + java_regex(pattern))


class Translator(lark.Transformer[lark.Token, Term]):
    """Turns one of the languages in `grammar.lark` into a term."""

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table = table
        self.columns: list[Term] = []

    def read(self, start: str, text: str) -> Any:
        try:
            return self.transform(_parser(start).parse(text))
        except lark.UnexpectedInput as error:
            at = max(error.pos_in_stream or 0, 0)
            raise Untranslatable(f"its expression is not understood at {text[at : at + 30]!r}") from None
        except lark.exceptions.VisitError as error:
            raise error.orig_exc from None

    def column(self, children: list[lark.Token]) -> Term:
        self.columns.append(column(self.table, children[0][1:-1].replace("\\$", "$")))
        return self.columns[-1]

    def property(self, children: list[lark.Token]) -> Term:
        return row_property(self.table, children[0][2:-2])

    def variable(self, children: list[lark.Token]) -> Term:
        raise Untranslatable(f"its expression uses the flow variable {children[0][4:-3]!r}")

    def number(self, children: list[lark.Token]) -> Term:
        text = "".join(children)
        return term(int(text) if re.fullmatch("-?[0-9]{1,19}", text) else float(text))


@cache
def _parser(start: str) -> lark.Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", start=start, maybe_placeholders=False)
