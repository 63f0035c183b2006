"""Rules in another language. This one printer serves all targets, each through its table.

At run time a value is null, a Boolean, an unbounded integer, a double, a text, an object or a list. An
enumeration literal is its name, and a tuple is the list of its parts by name. Types settle the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast
from zoneinfo import available_timezones

from pipeproof.errors import PipeproofError
from pipeproof.generators.expressions import Printed, Printer, Untranslatable
from pipeproof.ocl import tree
from pipeproof.ocl.library.dates import format_pattern
from pipeproof.ocl.library.strings import regular_expression
from pipeproof.ocl.model import Class
from pipeproof.ocl.types import INTEGER, STRING, VOID, CollectionType, TupleType, Type, conforms
from pipeproof.ocl.values import UNLIMITED, EnumValue, Value
from pipeproof.streams.libraries import expressible, operations, patterns
from pipeproof.streams.libraries.target import Target
from pipeproof.streams.records.inlining import map_children
from pipeproof.streams.records.model import RecordModel, Rule
from pipeproof.streams.records.rules import attribute_at

_WITH_PATTERN = ("matches", "replaceAll", "replaceFirst", "split")
_CONVERSIONS = ("asSet", "asBag", "asSequence", "asOrderedSet")


class RulePrinter(Printer):
    def __init__(self, target: Target, model: RecordModel) -> None:
        self.target, self.model = target, model
        self.language, self.forms = target.language, target.forms
        self.constants: dict[str, str] = {}
        """What is computed once, by its code."""
        self.needs_links = False
        """Whether a rule asks an object for its class, its place or its holder."""
        self.variables = {"self": "self"}
        self._declared = 0

    def rule(self, rule: Rule, body: tree.Expression) -> str:
        try:
            body = _balanced(body)
            expressible.check(body, self.language)
            return self.condition(body)
        except PipeproofError as error:
            message = f"the rule {rule.id} cannot be generated: {error.message}"
            raise PipeproofError(message, hint=error.hint or f"It is: {rule.expression[:200]}") from None

    def condition(self, body: tree.Expression) -> str:
        return self.print(body).text

    def operand(self, node: tree.Expression, wanted: str | None) -> Printed:
        return Printed(self._later(node)) if wanted == "later" else self.print(node)

    def call(self, node: tree.LibraryCall) -> Printed:
        if special := self._special(node):
            return Printed(special)
        form = self.form_of(node)
        assert isinstance(form, str)
        operands = ", ".join(f"{{{place}}}" for place in range(len(node.arguments)))
        text = self.apply(form.replace("*", operands), node.arguments).text
        return Printed(self._as_kind(text, node.type) if node.name in operations.MAY_REPEAT else text)

    def _special(self, node: tree.LibraryCall) -> str | None:
        name, (source, *rest) = node.name, node.arguments
        if name in ("isUndefined", "isDefined"):
            function = "logic.equal" if name == "isUndefined" else "logic.unequal"
            return self._total(function, self._text(source), self.target.null)
        if name in ("=", "<>") and any(expressible.is_unordered(each.type) for each in node.arguments):
            same = self._total("lists.sameItems", *map(self._text, node.arguments))
            return same if name == "=" else self._strict("logic.negation", same)
        if name == "sum" and isinstance(source.type, CollectionType):
            is_whole = conforms(source.type.element, INTEGER)
            return self._strict("numbers.total" if is_whole else "numbers.realTotal", self._text(source))
        if name in _CONVERSIONS or name == "flatten":
            return self._conversion(node, source)
        if name in _WITH_PATTERN:
            return self._with_pattern(node)
        if name in ("toDate", "toDateTime", "toTime", "formatTime", "inZone") and rest:
            return self._with_format(node)
        return None

    def _conversion(self, node: tree.LibraryCall, source: tree.Expression) -> str:
        text = self._text(source)
        if not isinstance(source.type, CollectionType):
            return text
        if node.name == "flatten" and isinstance(source.type.element, CollectionType):
            text = self._strict("lists.flatten", text)
        elif expressible.is_unordered(source.type) and not expressible.is_unordered(node.type):
            self.needs_links |= isinstance(source.type.element, Class)
            text = self._strict("lists.ascending", text)
        return self._as_kind(text, node.type)

    def _with_pattern(self, node: tree.LibraryCall) -> str:
        pattern, *template = (_written_out(node, each) for each in node.arguments[1:])
        operands = [self._text(node.arguments[0]), self.pattern(node.name, pattern)]
        if template:
            pieces = patterns.template_pieces(template[0], regular_expression(pattern))
            operands.append(self._list([self.literal(each) for each in pieces]))
        return self._strict(operations.STRICT[node.name], *operands)

    def _with_format(self, node: tree.LibraryCall) -> str | None:
        format = _written_out(node, node.arguments[1])
        if node.name == "inZone":
            if format not in available_timezones():
                raise PipeproofError(f"there is no time zone {format!r}")
            return None
        pattern = format_pattern(format)
        if node.name == "formatTime":
            return None
        if "dates.parse" in self.target.lacks:
            raise PipeproofError(f"{node.name!r} with a format cannot be written in {self.language}")
        operands = self._text(node.arguments[0]), self.literal(format), self.pattern("matches", pattern)
        return self._strict(operations.STRICT[node.name], self._strict("dates.parse", *operands))

    def pattern(self, operation: str, pattern: str) -> str:
        return self.constant(self.target.pattern(operation, pattern))

    def constant(self, code: str) -> str:
        return self.constants.setdefault(code, f"CONSTANT_{len(self.constants) + 1}")

    def structure(self, node: tree.Expression) -> Printed:
        return Printed(self._structure(node))

    def _structure(self, node: tree.Expression) -> str:
        match node:
            case tree.Literal() if node.value is not UNLIMITED:
                return self.literal(node.value)
            case tree.Variable():
                return self.variables[node.name]
            case tree.FeatureRead():
                return self._feature(node)
            case tree.Let():
                return self._total(
                    "logic.bind", self._text(node.value), self._function([node.name], node.body)
                )
            case tree.If():
                branches = self._later(node.then), self._later(node.otherwise)
                return self._total("logic.branch", self._text(node.condition), *branches)
            case tree.TupleLiteral():
                return self._list([self._text(node.parts[name]) for name in sorted(node.parts)])
            case tree.TuplePart(source=tree.Expression(type=TupleType(parts=parts))):
                place = sorted(dict(parts)).index(node.name) + 1
                return self._strict("lists.at", self._text(node.source), self.literal(place))
            case tree.CollectionLiteral():
                return self._collection(node)
            case tree.Iteration():
                return self._iteration(node)
            case tree.Iterate(variables=[variable]):
                operands = self._text(node.source), self._function([variable, node.accumulator], node.body)
                function = self.target.reference("lists.iterate")
                return self._total("logic.withElement", function, *operands, self._text(node.initial))
            case tree.TypeCall():
                return self._type_call(node)
        raise Untranslatable(node, self.language)

    def literal(self, value: Value) -> str:
        target = self.target
        match value:
            case None | bool():
                return {None: target.null, True: target.true, False: target.false}[value]
            case int():
                return target.integer(value)
            case float():
                return target.real(value)
        return target.string(value.name if isinstance(value, EnumValue) else value)

    def _feature(self, node: tree.FeatureRead) -> str:
        attribute = attribute_at(self.model, node)
        operands = self._text(node.source), self.literal(node.feature.name)
        text = self._strict("logic.read" if attribute else "logic.holder", *operands)
        if attribute is None:
            self.needs_links = True
            return text
        if attribute.type == "dateTime" and attribute.is_many:
            text = self._each("collect", text, lambda each: self._strict("dates.withoutZone", each))
        elif attribute.type == "dateTime":
            text = self._strict("dates.withoutZone", text)
        return text if attribute.type in self.model.class_named else self._as_kind(text, node.type)

    def _collection(self, node: tree.CollectionLiteral) -> str:
        if not any(isinstance(each, tree.Range) for each in node.items):
            return self._as_kind(self._list(list(map(self._text, node.items))), node.type)
        text = ""
        for each in node.items:
            if isinstance(each, tree.Range):
                run = self._strict("lists.between", self._text(each.first), self._text(each.last))
            else:
                run = self._list([self._text(each)])
            text = self._strict("lists.concat", text, run) if text else run
        return self._as_kind(text, node.type)

    def _iteration(self, node: tree.Iteration) -> str:
        source, is_flat = self._text(node.source), not isinstance(node.body.type, CollectionType)
        if len(node.variables) > 1:
            return self._bound(source, lambda items: self._combinations(node, items, node.variables))
        wrap = (lambda body: self._list([body])) if node.name == "closure" and is_flat else str
        text = self._each(
            node.name, source, lambda each: wrap(self.within(node.variables[0], each, node.body))
        )
        return self._strict("lists.flatten", text) if node.name == "collect" and not is_flat else text

    def _combinations(self, node: tree.Iteration, items: str, names: Sequence[str]) -> str:
        inner = (lambda _: self._combinations(node, items, names[1:])) if names[1:] else self._text

        def rest(each: str) -> str:
            return self.within(names[0], each, node.body, inner)

        if node.name != "one":
            return self._each(node.name, items, rest)
        verdicts = self._each("collect", items, rest)
        verdicts = self._strict("lists.flatten", verdicts) if names[1:] else verdicts
        return self._each("one", verdicts, str) if names is node.variables else verdicts

    def _type_call(self, node: tree.TypeCall) -> str:
        source = self._text(node.source)
        if node.name == "oclAsType" and conforms(node.source.type, node.target):
            return source
        given = node.source.type
        given = given.element if isinstance(given, CollectionType) and "select" in node.name else given
        if not isinstance(node.target, Class) or not (isinstance(given, Class) or given is VOID):
            raise Untranslatable(node, self.language)
        self.needs_links = True
        is_exact = node.name in ("oclIsTypeOf", "selectByType")
        names: list[str | None] = [each.name for each in self.model.variants(node.target.name)]
        names = [node.target.name] if is_exact else names + [None] * (node.name == "oclIsKindOf")
        classes = self._list(list(map(self.literal, names)))
        if node.name.startswith("oclIs"):
            return self._total("logic.isOf", source, classes)
        name, items = ("any", self._list([source])) if node.name == "oclAsType" else ("select", source)
        return self._each(name, items, lambda each: self._total("logic.isOf", each, classes))

    def _as_kind(self, items: str, type: Type) -> str:
        return (
            self._strict("lists.distinct", items)
            if isinstance(type, CollectionType) and type.kind.is_unique
            else items
        )

    def _text(self, node: tree.Expression) -> str:
        return self.print(node).text

    def _list(self, items: list[str]) -> str:
        return self.target.items.format(", ".join(items))

    def _total(self, function: str, *operands: str) -> str:
        return f"{self.target.name(function)}({', '.join(operands)})"

    def _strict(self, function: str, *operands: str) -> str:
        return self._total("logic.strictly", self.target.reference(function), *operands)

    def _later(self, node: tree.Expression) -> str:
        return self.target.later.format(body=self._text(node))

    def _each(self, iterator: str, items: str, body: Callable[[str], str]) -> str:
        return self._strict(operations.ITERATORS[iterator], items, self._lambda(body))

    def _bound(self, value: str, body: Callable[[str], str]) -> str:
        return self._total("logic.bind", value, self._lambda(body))

    def _lambda(self, body: Callable[[str], str]) -> str:
        variable = self.fresh()
        return self.target.function.format(variable=variable, body=body(variable))

    def _function(self, names: list[str], body: tree.Expression) -> str:
        """Of one variable at a time."""
        inner = (lambda _: self._function(names[1:], body)) if names[1:] else self._text
        return self._lambda(lambda each: self.within(names[0], each, body, inner))

    def fresh(self) -> str:
        self._declared += 1
        return f"v{self._declared}"

    def within(
        self,
        name: str,
        code: str,
        body: tree.Expression,
        print: Callable[[tree.Expression], str] | None = None,
    ) -> str:
        """The body, where `code` stands for a variable."""
        outer, self.variables = self.variables, {**self.variables, name: code}
        try:
            return (print or self._text)(body)
        finally:
            self.variables = outer


def _balanced(node: tree.Expression) -> tree.Expression:
    """A long chain of `and` or of `or` as a shallow tree, since compilers limit how deep code can nest."""
    if not (isinstance(node, tree.LibraryCall) and node.name in ("and", "or")):
        return map_children(node, _balanced)
    terms, rest = [], cast(tree.Expression, node)
    while isinstance(rest, tree.LibraryCall) and rest.name == node.name:
        rest, last = rest.arguments
        terms.append(last)
    terms = [_balanced(each) for each in (rest, *reversed(terms))]
    while len(terms) > 1:
        pairs = (terms[at : at + 2] for at in range(0, len(terms), 2))
        terms = [replace(node, arguments=pair) if pair[1:] else pair[0] for pair in pairs]
    return terms[0]


def _written_out(call: tree.LibraryCall, node: tree.Expression) -> str:
    if isinstance(node, tree.Literal) and isinstance(node.value, str):
        return node.value
    if isinstance(node, tree.LibraryCall) and node.name in ("+", "concat") and node.type is STRING:
        return "".join(_written_out(call, each) for each in node.arguments)
    raise PipeproofError(f"{call.name!r} takes only text that is written out in the rule")
