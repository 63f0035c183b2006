"""The rules of a Rule Engine. Their logic has two values: a test on a missing cell is false."""

from __future__ import annotations

import re
from typing import Any

from lark import Token

from pipeproof.importers.knime.columns import NUMBERS, Kind, Table
from pipeproof.importers.knime.expressions import terms
from pipeproof.importers.knime.expressions.terms import NULL, Term, cases, joined, term, where_known
from pipeproof.importers.knime.settings import Untranslatable

Rule = tuple[Term, Term]


def read_rules(lines: list[str], table: Table) -> list[Rule]:
    reader = _Rules(table)
    return [
        reader.read("rule", line) for line in lines if line.strip() and not line.lstrip().startswith("//")
    ]


def outcome(rules: list[Rule], otherwise: Term = NULL) -> Term:
    """That of the first rule that holds."""
    kind = terms.common_kind(value.kind for _, value in rules) if rules else Kind.STRING
    branches = []
    for test, value in rules:
        if test.constant is True:
            otherwise = terms.converted(value, kind)
            break
        branches.append((test, terms.converted(value, kind)))
    return cases(branches, otherwise, kind)


def verdict(rules: list[Rule]) -> Term:
    """For a filter: whether the first rule that holds says TRUE."""
    if any(not isinstance(value.constant, bool) for _, value in rules):
        raise Untranslatable("one of its rules gives neither TRUE nor FALSE")
    while rules and not rules[-1][1].constant:
        rules = rules[:-1]
    if all(value.constant for _, value in rules):
        return joined("or", [test for test, _ in rules] or [term(False)])
    return outcome(rules, term(False))


def _compare(left: Term, symbol: str, right: Term) -> Term:
    kinds = {left.kind, right.kind}
    if kinds == {Kind.BOOLEAN} and symbol != "=":
        kinds = {Kind.INT}
    # An unknown column beside a number is taken for numbers. If it holds text, the step is skipped.
    if Kind.UNKNOWN not in kinds or Kind.STRING in kinds:
        left, right = (terms.converted(each, terms.common_kind(kinds)) for each in (left, right))
    if symbol == "=":
        return left.op("=", right)
    test = where_known(left.op(symbol, right), left, right)
    may_both_miss = symbol in ("<=", ">=") and not (left.is_known or right.is_known)
    return test.op("or", left.op("=", right)) if may_both_miss else test


def _pattern(operand: Term) -> str:
    if not isinstance(operand.constant, str):
        raise Untranslatable("one of its patterns is no constant text")
    return operand.constant


class _Rules(terms.Translator):
    def rule(self, children: list[Term]) -> Rule:
        return children[0], children[1]

    def disjunction(self, children: list[Term]) -> Term:
        return joined("or", children)

    def exclusion(self, children: list[Term]) -> Term:
        return joined("xor", children)

    def conjunction(self, children: list[Term]) -> Term:
        return joined("and", children)

    def negation(self, children: list[Term]) -> Term:
        return children[0].prefixed("not ")

    def missing(self, children: list[Term]) -> Term:
        return children[0].is_missing

    def comparison(self, children: list[Any]) -> Term:
        return _compare(children[0], str(children[1]), children[2])

    def like(self, children: list[Term]) -> Term:
        test = terms.like(children[0].as_text(), _pattern(children[1]))
        return test if test.is_known else where_known(test, children[0])

    def matches(self, children: list[Term]) -> Term:
        return where_known(terms.matches(children[0].as_text(), _pattern(children[1])), children[0])

    def membership(self, children: list[Term]) -> Term:
        cell, *options = children
        kinds = {each.kind for each in children}
        if (
            options[1:]
            and all(each.is_known for each in options)
            and (kinds <= NUMBERS or kinds == {Kind.STRING})
        ):
            listing = ", ".join(each.text for each in options)
            return Term(f"Set{{{listing}}}->includes({cell.text})", Kind.BOOLEAN, is_known=True)
        return joined("or", [_compare(cell, "=", each) for each in options])

    def flag(self, children: list[Term]) -> Term:
        if children[0].kind not in (Kind.BOOLEAN, Kind.UNKNOWN):
            raise Untranslatable(f"{children[0].text} in one of its rules is no condition")
        return children[0] if children[0].is_known else children[0].op("=", True)

    def number(self, children: list[Token]) -> Term:
        number = super().number(children)
        is_large = isinstance(number.constant, int) and not -(2**31) <= number.constant < 2**31
        return term(float("".join(children))) if is_large else number

    def text(self, children: list[Token]) -> Term:
        return term(str(children[0][1:-1]))

    def slashed_text(self, children: list[Token]) -> Term:
        return term(re.sub(r"\\(.)", r"\1", children[0][1:-1]))

    def boolean(self, children: list[Token]) -> Term:
        return term(children[0] == "TRUE")
