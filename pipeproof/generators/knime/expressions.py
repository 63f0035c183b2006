"""A row expression as KNIME's nodes: a Math Formula for numbers, a String Manipulation for text, and a Rule
Engine for choices. Where these nest, the inner one writes a helper column."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace

from pipeproof.generators.knime import nodes
from pipeproof.generators.knime.branch import (
    Branch,
    Inexpressible,
    Rule,
    both,
    either,
    literal,
    number,
    outcome,
    reference,
)
from pipeproof.importers.knime.columns import NUMBERS, TIMES, Kind
from pipeproof.importers.knime.expressions.patterns import escaped
from pipeproof.ocl import tree
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, VOID, Type

_KINDS: dict[Type, Kind] = {INTEGER: Kind.INT, REAL: Kind.DOUBLE, STRING: Kind.STRING, BOOLEAN: Kind.BOOLEAN}
_FORMULAS = {
    **{symbol: f"({{0}} {symbol} {{1}})" for symbol in "+-*/"},
    **{name: f"{name}({{0}})" for name in ("abs", "sqrt", "exp", "ln", "floor", "ceil")},
    **{
        "neg": "(-{0})",
        "toReal": "{0}",
        "log10": "log({0})",
        "round": "floor({0} + 0.5)",
        "sign": "signum({0})",
    },
    **{
        "pow": "pow({0}, {1})",
        "mod": "mod({0}, {1})",
        "min": "min_in_args({0}, {1})",
        "max": "max_in_args({0}, {1})",
    },
}
# Inside a formula these can give infinity or NaN, which some others would turn into a number again.
_PARTIAL = {"/", "sqrt", "exp", "ln", "log10", "pow", "mod"}
_MANIPULATIONS = {
    **dict.fromkeys(["+", "concat"], "join({0}, {1})"),
    **{"toUpper": "upperCase({0})", "toLower": "lowerCase({0})", "size": "length({0})"},
    "trim": r'regexReplace({0}, "^[ \\t\\r\\n]+|[ \\t\\r\\n]+\\z", "")',
    **{"replace": "replace({0}, {1}, {2})", "replaceAll": "regexReplace({0}, {1}, {2})"},
}
_PATTERNS = {"startsWith": "(?s){0}.*", "endsWith": "(?s).*{0}", "contains": "(?s).*{0}.*"}
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True)
class Test:
    """OCL's logic has three values and KNIME's has two, so each side of a test is a condition of its own."""

    holds: str
    fails: str
    is_total: bool = False

    @staticmethod
    def total(holds: str) -> Test:
        return Test(holds, f"NOT ({holds})", True)

    def negated(self) -> Test:
        return replace(self, holds=self.fails, fails=self.holds)

    def conjoined(self, other: Test) -> Test:
        return Test(
            both(self.holds, other.holds), either(self.fails, other.fails), self.is_total and other.is_total
        )

    def disjoined(self, other: Test) -> Test:
        return self.negated().conjoined(other.negated()).negated()


class Compiler:
    def __init__(self, branch: Branch) -> None:
        self.branch = branch
        self.variables: dict[str, str] = {}

    def write(self, target: str, node: tree.Expression, kind: Kind) -> None:
        branch = self.branch
        if isinstance(node, tree.Let):
            self._within(node).write(target, node.body, kind)
        elif source := self._named(node):
            branch.copy(source, target, kind)
        elif isinstance(node, tree.If | tree.Literal):
            rules, kinds = self._choices(node, kind, "TRUE")
            branch.rules(target, rules, Kind.LONG if Kind.LONG in kinds else kind)
        elif node.type == BOOLEAN:
            test = self.test(node)
            branch.rules(
                target, [(test.holds, "TRUE"), ("TRUE" if test.is_total else test.fails, "FALSE")], kind
            )
        elif self._is_numeric(node):
            branch.formula(target, self._formula(node, kind), kind)
        else:
            text, made = self._manipulation(node, is_outermost=True), _KINDS[node.type]
            if kind in TIMES:
                raise Inexpressible("its expression gives a date or a time")
            branch.write(
                target, made, lambda replaces: nodes.string_manipulation(text, target, replaces, made)
            )
            branch.copy(target, target, kind)

    def _within(self, let: tree.Let) -> Compiler:
        inner = Compiler(self.branch)
        inner.variables = self.variables | {let.name: self._column(let.value)}
        return inner

    def _named(self, node: tree.Expression) -> str | None:
        if isinstance(node, tree.Variable):
            return self.variables.get(node.name)
        is_field = isinstance(node, tree.TuplePart) and isinstance(node.source, tree.Variable)
        return node.name if is_field and node.source.name == "self" else None  # type: ignore[attr-defined]

    def _column(self, node: tree.Expression) -> str:
        if name := self._named(node):
            return name
        if node.type not in _KINDS:
            raise _unknown(node)
        self.write(name := self.branch.helper(), node, self._kind(node))
        return name

    def _kind(self, node: tree.Expression) -> Kind:
        name = self._named(node)
        return self.branch.kinds[name] if name else _KINDS.get(node.type, Kind.UNKNOWN)

    def _choices(self, node: tree.Expression, kind: Kind, given: str) -> tuple[list[Rule], set[Kind]]:
        """The rules for the rows in which `given` holds. An undefined condition gives a missing cell."""
        rules: list[Rule] = []
        kinds: set[Kind] = set()
        while isinstance(node, tree.If):
            test = self.test(node.condition)
            inner, found = self._choices(node.then, kind, both(given, test.holds))
            rules, kinds = [*rules, *inner], kinds | found
            given, node = given if test.is_total else both(given, test.fails), node.otherwise
            if test.is_total and inner[-1][0] != both(given, test.holds):
                rules.append((both(given, test.holds), None))
        if isinstance(node, tree.Literal):
            return [*rules, (given, outcome(node.value, kind))], kinds
        name = self._column(node)
        if self.branch.kinds[name] in TIMES and self.branch.kinds[name] is not kind:
            raise Inexpressible("its expression mixes dates or times with other values")
        return [*rules, (given, self.branch.reference_as(name, kind))], kinds | {self.branch.kinds[name]}

    def _is_numeric(self, node: tree.Expression) -> bool:
        if isinstance(node, tree.LibraryCall):
            return node.name in _FORMULAS and all(each.type in (INTEGER, REAL) for each in node.arguments)
        return isinstance(node, tree.Variable) and node.name == "rowNumber"

    def _formula(self, node: tree.Expression, kind: Kind, may_overflow: bool = True) -> str:
        if isinstance(node, tree.Literal) and node.value is not None:
            return f"({number(node.value)})" if node.value < 0 else number(node.value)
        if isinstance(node, tree.Variable) and node.name == "rowNumber":
            return "($$ROWINDEX$$ + 1)"
        if (
            not isinstance(node, tree.LibraryCall)
            or not self._is_numeric(node)
            or (node.name in _PARTIAL and not may_overflow)
        ):
            name = self._column(node)
            if self.branch.kinds[name] is Kind.LONG and kind is Kind.INT:
                raise Inexpressible(f"KNIME computes with {name!r} in doubles, and its integers are too long")
            return reference(name)
        passes_on = [node.name in ("+", "-", "*", "neg", "/"), node.name in ("+", "-", "*")]
        operands = (
            self._formula(each, kind, may_overflow and passes)
            for each, passes in zip(node.arguments, passes_on, strict=False)
        )
        return _FORMULAS[node.name].format(*operands)

    def _manipulation(self, node: tree.Expression, is_outermost: bool = False) -> str:
        if isinstance(node, tree.Literal) and isinstance(node.value, str):
            return json.dumps(node.value).replace("$", "\\u0024")
        if (
            isinstance(node, tree.LibraryCall)
            and node.name == "toString"
            and node.arguments[0].type == INTEGER
        ):
            return f"string({reference(self._column(node.arguments[0]))})"
        if (
            isinstance(node, tree.LibraryCall)
            and node.name in _MANIPULATIONS
            and node.arguments[0].type == STRING
        ):
            if node.name.startswith("replace") and not all(
                isinstance(each, tree.Literal) for each in node.arguments[1:]
            ):
                raise Inexpressible(f"its expression passes {node.name} a text that depends on the row")
            if node.name != "replace" or node.arguments[1].value:  # type: ignore[attr-defined]
                return _MANIPULATIONS[node.name].format(*map(self._manipulation, node.arguments))
        if is_outermost:
            raise _unknown(node)
        name = self._column(node)
        if self.branch.kinds[name] is not Kind.STRING:
            raise Inexpressible(f"its expression takes {name!r} as text")
        return reference(name)

    def test(self, node: tree.Expression) -> Test:
        if isinstance(node, tree.Let):
            return self._within(node).test(node.body)
        if isinstance(node, tree.Literal):
            return Test(
                "TRUE" if node.value is True else "FALSE",
                "TRUE" if node.value is False else "FALSE",
                node.value is not None,
            )
        if not isinstance(node, tree.LibraryCall):
            if not (self._named(node) or isinstance(node, tree.If)):
                raise _unknown(node)
            flag = reference(self._column(node))
            return Test(f"{flag} = TRUE", f"{flag} = FALSE")
        first, *others = node.arguments
        match node.name:
            case "not":
                return self.test(first).negated()
            case "and":
                return self.test(first).conjoined(self.test(others[0]))
            case "or":
                return self.test(first).disjoined(self.test(others[0]))
            case "implies":
                return self.test(first).negated().disjoined(self.test(others[0]))
            case "isUndefined" | "isDefined" | "=" | "<>":
                equal = self._equal(first, others[0] if others else tree.Literal(VOID, None))
                return equal if node.name in ("=", "isUndefined") else equal.negated()
            case "includes" | "excludes" if isinstance(first, tree.CollectionLiteral):
                among = Test.total(either(*(self._equal(others[0], each).holds for each in first.items)))
                return among if node.name == "includes" else among.negated()
        return self._relation(node)

    def _operands(self, left: tree.Expression, right: tree.Expression) -> tuple[list[str], list[str]]:
        """Both as a rule spells them, and the conditions that they are not missing."""
        kinds = {self._kind(left), self._kind(right)}
        if len(kinds) > 1 and not kinds <= NUMBERS and kinds != {Kind.DATE, Kind.STRING}:
            raise Inexpressible("its expression compares values of different types")
        spelled = [
            literal(each.value, self._kind(each))
            if isinstance(each, tree.Literal)
            else reference(self._column(each))
            for each in (left, right)
        ]
        if None in spelled:
            raise _unknown(left)
        return list(map(str, spelled)), [f"NOT MISSING {each}" for each in spelled if each and each[0] == "$"]

    def _equal(self, left: tree.Expression, right: tree.Expression) -> Test:
        for one, other in ((left, right), (right, left)):
            if isinstance(one, tree.Literal) and one.value is None:
                return Test.total(f"MISSING {reference(self._column(other))}")
        return Test.total(" = ".join(self._operands(left, right)[0]))

    def _relation(self, node: tree.LibraryCall) -> Test:
        if node.name in _OPPOSITES:
            (left, right), known = self._operands(*node.arguments)
            guard = known[:1] if known[1:] else []  # in KNIME two missing cells are equal
            return Test(
                both(*guard, f"{left} {node.name} {right}"),
                both(*guard, f"{left} {_OPPOSITES[node.name]} {right}"),
            )
        pattern = node.arguments[-1]
        if (
            node.name not in (*_PATTERNS, "matches")
            or not isinstance(pattern, tree.Literal)
            or pattern.value is None
        ):
            raise _unknown(node)
        regex = (
            _PATTERNS[node.name].format(escaped(pattern.value)) if node.name in _PATTERNS else pattern.value
        )
        text = reference(self._column(node.arguments[0]))
        matches = f"{text} MATCHES {literal(regex, Kind.STRING)}"
        return Test(matches, f"NOT MISSING {text} AND NOT {matches}")


def _unknown(node: tree.Expression) -> Inexpressible:
    what = getattr(node, "name", None) if isinstance(node, tree.LibraryCall | tree.Iteration) else None
    return Inexpressible(f"KNIME has no exact form of {what or 'a part of its expression'}")
