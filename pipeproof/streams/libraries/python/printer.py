"""Python's table, and its short cuts.

Channels validate every record in Python. So where an operation is Python's own once its operands are known to
be defined, it is printed as a guard and an operator, and not as a call of the runtime.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from pipeproof.errors import PipeproofError
from pipeproof.generators.expressions import Binding, Printed
from pipeproof.generators.pandas.code import literal
from pipeproof.ocl import tree
from pipeproof.ocl.library.strings import regular_expression
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, VOID, CollectionType, EnumType, Type
from pipeproof.streams.libraries.printer import RulePrinter
from pipeproof.streams.libraries.target import Target
from pipeproof.streams.records.model import RecordModel
from pipeproof.streams.records.rules import attribute_at


def _name(function: str) -> str:
    return re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", function)


PYTHON = Target(
    language="Python",
    name=_name,
    reference=_name,
    function="lambda {variable}: {body}",
    later="lambda: {body}",
    items="[{}]",
    null="None",
    true="True",
    false="False",
    integer=str,
    real=literal,
    string=literal,
    pattern=lambda _, pattern: f"re.compile({literal(regular_expression(pattern).pattern)}, re.ASCII)",
)
# Defined whenever their operands are.
_NATIVE = {
    **{sign: f"({{0}} {sign} {{1}})" for sign in ("+", "-", "*", "<", "<=", ">", ">=")},
    **{"neg": "(-{0})", "abs": "abs({0})", "size": "len({0})", "concat": "({0} + {1})"},
    **{"isEmpty": "(not {0})", "notEmpty": "bool({0})", "contains": "({1} in {0})"},
    **{"startsWith": "{0}.startswith({1})", "endsWith": "{0}.endswith({1})"},
    **{"toUpper": "{0}.upper()", "toLower": "{0}.lower()"},
}
# What each operand must be for the whole to be true.
_CONNECTIVES = {"and": ("and", True, True), "or": ("or", True, True), "implies": ("or", False, True)}


@dataclass(frozen=True)
class _Guarded:
    """A value that is defined just if the guards hold."""

    guards: tuple[str, ...]
    text: str


class PythonPrinter(RulePrinter):
    def __init__(self, model: RecordModel) -> None:
        super().__init__(PYTHON, model)
        self._defined = {"self"}

    def condition(self, body: tree.Expression) -> str:
        text = self._is(body, True).text
        try:
            compile(text, "<rule>", "eval")
        except (SyntaxError, MemoryError, RecursionError):
            raise PipeproofError("it is nested too deeply for Python") from None
        return text

    def print(self, node: tree.Expression) -> Printed:
        value = self._guarded(node)
        if value is None:
            return super().print(node)
        guards = [each for each in value.guards if each != f"{value.text} is not None"]
        return Printed(f"({value.text} if {' and '.join(guards)} else None)" if guards else value.text)

    def _is(self, node: tree.Expression, wanted: bool) -> Printed:
        """A condition that holds just if the node has this value, and so not if it is undefined."""
        match node:
            case tree.LibraryCall(name="not", arguments=[operand]):
                return self._is(operand, not wanted)
            case tree.LibraryCall(name=name, arguments=operands) if name in _CONNECTIVES:
                word, *needs = _CONNECTIVES[name]
                binding = Binding.AND if (word == "and") == wanted else Binding.OR
                sides = (self._is(each, need == wanted) for each, need in zip(operands, needs, strict=True))
                return Printed(
                    f" {binding.name.lower()} ".join(each.within(binding) for each in sides), binding
                )
        if value := self._guarded(node):
            guards = value.guards
            return Printed(
                " and ".join([*guards, value.text if wanted else f"not {value.text}"]), Binding.AND
            )
        return Printed(f"{super().print(node).text} is {wanted}")

    def _guarded(self, node: tree.Expression) -> _Guarded | None:
        match node:
            case tree.Literal(value=value) if value is not None and _is_scalar(node.type):
                return _Guarded((), self.literal(value))
            case tree.Variable():
                name = self.variables[node.name]
                return _Guarded(() if name in self._defined else (f"{name} is not None",), name)
            case tree.FeatureRead():
                return self._attribute(node)
            case tree.LibraryCall():
                return self._comparison(node) or self._native(node)
            case tree.Iteration(name="forAll" | "exists", variables=[name]):
                return self._quantifier(node, name)
        return None

    def _attribute(self, node: tree.FeatureRead) -> _Guarded | None:
        attribute = attribute_at(self.model, node)
        if attribute is None or not (source := self._guarded(node.source)):
            return None
        text = f"{source.text}[{self.literal(attribute.name)}]"
        if not attribute.is_many:
            return _Guarded(
                (*source.guards, f"{text} is not None"), text + "[:-1]" * (attribute.type == "dateTime")
            )
        is_as_stored = attribute.type in self.model.class_named or not attribute.is_unique
        return _Guarded(source.guards, text) if is_as_stored and attribute.type != "dateTime" else None

    def _comparison(self, node: tree.LibraryCall) -> _Guarded | None:
        """Those that take undefined operands, and so have no guards."""
        first, last = node.arguments[0], node.arguments[-1]
        is_null = isinstance(last, tree.Literal) and last.value is None
        if node.name in ("isUndefined", "isDefined") or (node.name in ("=", "<>") and is_null):
            if isinstance(first, tree.Literal) or (value := self._guarded(first)) is None:
                return None
            is_defined = f"({' and '.join(value.guards) or True})"
            return _Guarded((), is_defined if node.name in ("isDefined", "<>") else f"(not {is_defined})")
        if node.name in ("=", "<>") and _is_scalar(first.type) and _is_scalar(last.type):
            if first.type is REAL and last.type is REAL and not isinstance(last, tree.Literal):
                return None  # NaN equals itself
            return _Guarded(
                (), f"({self._text(first)} {'==' if node.name == '=' else '!='} {self._text(last)})"
            )
        if node.name in ("includes", "excludes") and isinstance(first, tree.CollectionLiteral):
            listed = [each.value for each in first.items if isinstance(each, tree.Literal)]
            if len(listed) == len(first.items) and _is_scalar(last.type):
                items = self.constant(f"frozenset([{', '.join(map(self.literal, listed))}])")
                return _Guarded(
                    (), f"({self._text(last)} {'in' if node.name == 'includes' else 'not in'} {items})"
                )
        return None

    def _native(self, node: tree.LibraryCall) -> _Guarded | None:
        form, operands = _NATIVE.get(node.name), node.arguments
        if node.name == "matches" and isinstance(operands[1], tree.Literal) and operands[1].value is not None:
            pattern = self.pattern("matches", operands[1].value)
            form, operands = f"({pattern}.fullmatch({{0}}) is not None)", operands[:1]
        if form is None or isinstance(node.type, CollectionType):
            return None
        values = [value for each in operands if (value := self._guarded(each))]
        if len(values) < len(operands):
            return None
        guards = dict.fromkeys(guard for each in values for guard in each.guards)
        return _Guarded(tuple(guards), form.format(*(each.text for each in values)))

    def _quantifier(self, node: tree.Iteration, name: str) -> _Guarded | None:
        if not (source := self._guarded(node.source)):
            return None
        each = self.fresh()
        if isinstance(node.source, tree.FeatureRead):  # an attribute's list has no undefined item
            self._defined.add(each)
        body = self.within(name, each, node.body, lambda body: self._is(body, True).text)
        function = "all" if node.name == "forAll" else "any"
        return _Guarded(source.guards, f"{function}({body} for {each} in {source.text})")


def _is_scalar(type: Type) -> bool:
    return type in (BOOLEAN, INTEGER, REAL, STRING, VOID) or isinstance(type, EnumType)
