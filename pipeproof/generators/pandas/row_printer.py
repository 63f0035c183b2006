"""OCL as plain Python on one row. A collection is a list, a tuple is a dict, and None is undefined."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import chain

from pipeproof.generators.expressions import Binding, Form, Forms, Printed, Printer, Untranslatable, if_chain
from pipeproof.generators.pandas.code import identifier, literal
from pipeproof.ocl import tree
from pipeproof.ocl.library.strings import regular_expression
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, CollectionType, Kind, conforms

_OPERATORS = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "truediv", "neg": "neg", "concat": "add", "xor": "ne"},
    **{"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "not": "not_", "contains": "contains"},
    **{"includes": "contains", "isEmpty": "not_"},
}
_DAY_PARTS = {"year": "year", "month": "month", "day": "day", "dayOfWeek": "isoweekday()"}
_DAY_PARTS["dayOfYear"] = "timetuple().tm_yday"

# Functions of defined operands. `strictly` makes them undefined where an operand is, or where they raise.
_STRICT = {
    **{name: f"operator.{function}" for name, function in _OPERATORS.items()},
    **{name: f"math.{name}" for name in ("floor", "ceil", "sqrt", "pow", "exp", "log10")},
    **{name: name for name in ("abs", "min", "max")},
    **{name: f"lambda s: day_in(s).{part}" for name, part in _DAY_PARTS.items()},
    **{name: f"lambda s: moment_in(s).{name}" for name in ("hour", "minute", "second")},
    "div": "lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)",
    "mod": "lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1)",
    "round": "lambda x: math.floor(x) + (x - math.floor(x) >= 0.5)",
    "ln": "math.log",
    "sign": "lambda x: (x > 0) - (x < 0)",
    "Real.toReal": "float",
    "toText": "lambda x: repr(float(x))",
    "Integer.toString": "str",
    "Real.toString": "java_text",
    "String.toString": "str",
    "Boolean.toString": "lambda b: str(b).lower()",
    "size": "len",
    "at": "item_at",
    "substring": 'lambda s, i, j: s[i - 1 : j] if 1 <= i <= j <= len(s) else ""',
    "String.indexOf": "lambda s, part: s.find(part) + 1 if s else 0",
    "lastIndexOf": "lambda s, part: s.rfind(part) + 1",
    "characters": "list",
    "toUpper": "str.upper",
    "toLower": "str.lower",
    "equalsIgnoreCase": "lambda a, b: a.lower() == b.lower()",
    "trim": r'lambda s: s.strip(" \t\n\r\f\v")',
    "startsWith": "str.startswith",
    "endsWith": "str.endswith",
    "replace": "lambda s, old, new: s.replace(old, new) if old else s",
    "matches": "lambda s, pattern: bool(re.fullmatch(pattern, s))",
    "replaceAll": "substituted",
    "replaceFirst": "lambda s, pattern, new: substituted(s, pattern, new, 1)",
    "split": "split_text",
    "toInteger": 'lambda s: int(s) if re.fullmatch("[+-]?[0-9]+", s) else None',
    "String.toReal": "number_in",
    "toBoolean": 'lambda s: s.lower() == "true"',
    "toDate": "lambda *given: iso_text(day_in(*given).date())",
    "toDateTime": "lambda *given: iso_text(day_in(*given))",
    "toTime": "lambda *given: iso_text(moment_in(*given).time())",
    "formatTime": "lambda s, pattern: moment_in(s).replace(tzinfo=UTC).strftime(pattern)",
    "plusDays": "days_later",
    "daysUntil": "lambda a, b: (day_in(b).date() - day_in(a).date()).days",
    "secondsUntil": "lambda a, b: (moment_in(b) - moment_in(a)).total_seconds()",
    "inZone": "local_time",
    "notEmpty": "bool",
    "Collection.sum": "lambda c: None if None in c else sum(c)",
    "Collection.min": "lambda c: None if None in c else min(c)",
    "Collection.max": "lambda c: None if None in c else max(c)",
    "includesAll": "lambda a, b: all(each in a for each in b)",
    "excludesAll": "lambda a, b: not any(each in a for each in b)",
    "excludingAll": "lambda a, b: [each for each in a if each not in b]",
    "Collection.-": "lambda a, b: [each for each in a if each not in b]",
    "Set.intersection": "lambda a, b: [each for each in a if each in b]",
    "OrderedSet.intersection": "lambda a, b: [each for each in a if each in b]",
    "symmetricDifference": "lambda a, b: [each for each in a + b if (each in a) != (each in b)]",
    **dict.fromkeys(("union", "includingAll"), "operator.add"),
    **dict.fromkeys(("asSet", "asBag", "asSequence", "asOrderedSet"), "list"),
    **dict.fromkeys(
        ("subSequence", "subOrderedSet"), "lambda c, i, j: c[i - 1 : j] if 1 <= i <= j <= len(c) else None"
    ),
    "flatten": "flattened",
    "first": "lambda c: item_at(c, 1)",
    "last": "lambda c: item_at(c, len(c))",
    "reverse": "lambda c: c[::-1]",
    "joinWith": "lambda c, mark: None if None in c else mark.join(c)",
}
# These take an undefined element, so it travels in a list.
_WITH_ELEMENT = {
    "includes": "v[0] in c",
    "excludes": "v[0] not in c",
    "count": "c.count(v[0])",
    "including": "c + v",
    "append": "c + v",
    "prepend": "v + c",
    "excluding": "[each for each in c if each != v[0]]",
    "Collection.indexOf": "c.index(v[0]) + 1",
}
FORMS: Forms = {
    **{key: f"strictly({function}, *)" for key, function in _STRICT.items()},
    **{key: f"strictly(lambda c, v: {body}, {{0}}, [{{1}}])" for key, body in _WITH_ELEMENT.items()},
    "=": ("{0} == {1}", Binding.COMPARISON),
    "<>": ("{0} != {1}", Binding.COMPARISON),
    "isUndefined": ("{0} is None", Binding.COMPARISON),
    "isDefined": ("{0} is not None", Binding.COMPARISON),
    "and": "both({0}, {1})",
    "or": "either({0}, {1})",
    "implies": "either(strictly(operator.not_, {0}), {1})",
    "oclAsSet": "[each for each in [{0}] if each is not None]",
}
_ITERATORS = {
    "select": "[{variable} {loops} if {body}]",
    "reject": "[{variable} {loops} if not {atom}]",
    "collect": "flattened({body} {loops})",
    "collectNested": "[{body} {loops}]",
    "forAll": "all({body} {loops})",
    "exists": "any({body} {loops})",
    "one": "sum(bool({body}) {loops}) == 1",
    "any": "next(({variable} {loops} if {body}), None)",
    "isUnique": "len(distinct({body} {loops})) == len({items})",
    "sortedBy": "ascending({items}, lambda {variable}: {body})",
}
_WITH_PATTERN = ("matches", "replaceAll", "replaceFirst", "split")
_PYTHON_TYPES = {INTEGER: "(int,)", REAL: "(int, float)", STRING: "(str,)", BOOLEAN: "(bool,)"}


def python_pattern(pattern: str) -> str:
    """In OCL, as in Java, classes such as digits hold only ASCII."""
    translated = regular_expression(pattern).pattern
    return f"(?a){translated}" if re.search(r"\\[dDwWsSbB]|\(\?[a-z]*i", translated) else translated


def as_null_test(node: tree.LibraryCall) -> tree.LibraryCall:
    """`x = null` as `x.isUndefined()`."""
    others = [each for each in node.arguments if not (isinstance(each, tree.Literal) and each.value is None)]
    if node.name not in ("=", "<>") or len(others) == 2:
        return node
    name = "isUndefined" if node.name == "=" else "isDefined"
    return tree.LibraryCall(BOOLEAN, name, others or node.arguments[:1])


class RowPrinter(Printer):
    language, forms = "Python", FORMS

    def __init__(self, variables: Mapping[str, str], tables: Mapping[str, str]) -> None:
        """Both give the Python for a free variable."""
        self.variables, self.tables = {**variables, **tables}, set(tables.values())

    def call(self, node: tree.LibraryCall) -> Printed:
        node = as_null_test(node)
        operands, form = list(node.arguments), self.form_of(node)
        if node.name in _WITH_PATTERN and isinstance(pattern := operands[1], tree.Literal) and pattern.value:
            operands[1] = tree.Literal(STRING, python_pattern(str(pattern.value)))
        if node.name in ("=", "<>") and operands[0].type == operands[1].type == BOOLEAN:
            form = ("{0} is {1}" if node.name == "=" else "{0} is not {1}", Binding.COMPARISON)
        if node.name in ("isUndefined", "isDefined") and isinstance(operands[0], tree.Literal):
            return Printed(repr((operands[0].value is None) == (node.name == "isUndefined")))
        return _as_kind(self.apply(_with_operands(form, len(operands)), operands), node)

    def structure(self, node: tree.Expression) -> Printed:
        match node:
            case tree.Literal():
                text = literal(node.value)
                return Printed(text, Binding.UNARY if text.startswith("-") else Binding.ATOM)
            case tree.Variable():
                return Printed(self.variables[node.name])
            case tree.TuplePart(source=tree.Variable(name=name)) if self._is_row(name):
                return Printed(f"{self.variables[name]}[{literal(node.name)}]")
            case tree.TuplePart():
                return Printed(f"strictly(dict.get, {self.print(node.source).text}, {literal(node.name)})")
            case tree.If():
                cases, otherwise = if_chain(node)
                listed = [self.print(each).text for each in (*chain.from_iterable(cases), otherwise)]
                return Printed(f"branch({', '.join(listed)})")
            case tree.Let():
                [name], body = self._scoped([node.name], node.body)
                return Printed(f"(lambda {name}: {body.text})({self.print(node.value).text})")
            case tree.TupleLiteral():
                parts = (
                    f"{literal(name)}: {self.print(node.parts[name]).text}" for name in sorted(node.parts)
                )
                return Printed("{" + ", ".join(parts) + "}")
            case tree.Range():
                return self.apply(
                    "strictly(lambda i, j: list(range(i, j + 1)), {0}, {1})", tree.children(node)
                )
            case tree.CollectionLiteral() if any(isinstance(item, tree.Range) for item in node.items):
                runs = (
                    self.print(item).text if isinstance(item, tree.Range) else f"[{self.print(item).text}]"
                    for item in node.items
                )
                return _as_kind(Printed(f"strictly(lambda *runs: flattened(runs), {', '.join(runs)})"), node)
            case tree.CollectionLiteral():
                return _as_kind(Printed(f"[{', '.join(self.print(item).text for item in node.items)}]"), node)
            case tree.Iteration() if node.name in _ITERATORS:
                return self._iteration(node)
            case tree.Iterate() if len(node.variables) == 1:
                names, body = self._scoped([node.accumulator, *node.variables], node.body)
                fold = (
                    f"reduce(lambda {', '.join(names)}: {body.text}, items, {self.print(node.initial).text})"
                )
                return Printed(f"strictly(lambda items: {fold}, {self.print(node.source).text})")
            case tree.TypeCall(name="oclAsType") if conforms(node.source.type, node.target):
                return self.print(node.source)
            case tree.TypeCall(name="oclAsType") if node.target in _PYTHON_TYPES:
                cast = f"lambda v: v if type(v) in {_PYTHON_TYPES[node.target]} else None"
                return Printed(f"strictly({cast}, {self.print(node.source).text})")
        raise Untranslatable(node, self.language)

    def _is_row(self, name: str) -> bool:
        return name == "self" or self.variables[name].endswith("_row")

    def _is_table(self, node: tree.Expression) -> bool:
        return isinstance(node, tree.Variable) and self.variables[node.name] in self.tables

    def _scoped(
        self, names: list[str], body: tree.Expression, suffix: str = "_"
    ) -> tuple[list[str], Printed]:
        outer = dict(self.variables)
        for name in names:
            self.variables[name] = identifier(
                name if name[0] != "$" else "each", self.variables.values(), suffix
            )
        try:
            return [self.variables[name] for name in names], self.print(body)
        finally:
            self.variables = outer

    def _iteration(self, node: tree.Iteration) -> Printed:
        is_table = self._is_table(node.source)
        names, body = self._scoped(node.variables, node.body, "_row" if is_table else "_")
        source = self.print(node.source).text
        items = source + self._search(node) if is_table else "items"
        text = _ITERATORS[node.name].format(
            variable=names[0],
            loops=" ".join(f"for {name} in {items}" for name in names),
            items=items,
            body=body.text,
            atom=f"bool({body.text})",
        )
        whole = Printed(text, Binding.COMPARISON if node.name in ("one", "isUnique") else Binding.ATOM)
        return _as_kind(whole if is_table else Printed(f"strictly(lambda items: {text}, {source})"), node)

    def _search(self, node: tree.Iteration) -> str:
        """Narrows a table by its index, where the condition asks for a field to equal something."""
        if node.name not in ("select", "exists", "any", "one") or len(node.variables) > 1:
            return ""
        pending = [node.body]
        while pending:
            match pending.pop():
                case tree.LibraryCall(name="and", arguments=arguments):
                    pending += arguments
                case tree.LibraryCall(name="=", arguments=[left, right]):
                    for ours, theirs in ((left, right), (right, left)):
                        is_field = isinstance(ours, tree.TuplePart) and isinstance(ours.source, tree.Variable)
                        if is_field and tree.free_variables(ours) - tree.free_variables(theirs) == {
                            *node.variables
                        }:
                            return f".having({literal(ours.name)}, {self.print(theirs).text})"  # type: ignore[attr-defined]
        return ""


def _with_operands(form: Form, count: int) -> Form:
    if isinstance(form, str) and form.endswith(", *)"):
        return form[:-2] + ", ".join(f"{{{place}}}" for place in range(count)) + ")"
    return form


def _as_kind(items: Printed, node: tree.Expression) -> Printed:
    """A Set has no repeats. It and a Bag are kept sorted, so that equal ones are equal lists."""
    if not isinstance(node.type, CollectionType):
        return items
    if node.type.kind.is_unique:
        items = Printed(f"strictly(distinct, {items.text})")
    if node.type.kind in (Kind.SET, Kind.BAG) and node.type.element in _PYTHON_TYPES:
        items = Printed(f"strictly(ascending, {items.text})")
    return items
