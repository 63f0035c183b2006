"""The OCL of a process: over one version of an object, with `@pre`, `now()` and tables to look into."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any

from pipeproof.errors import PipeproofError, Position
from pipeproof.metamodel.outline import Node, as_text
from pipeproof.monitor.cells import Values
from pipeproof.monitor.lookups import LookupTable
from pipeproof.ocl import calls, closures, library, parser, reuse, tree
from pipeproof.ocl.checker import Checker
from pipeproof.ocl.dialect import STANDARD
from pipeproof.ocl.instances import InstanceWorld
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.model import Model
from pipeproof.ocl.reuse import Code, Frame
from pipeproof.ocl.types import BOOLEAN, STRING, TupleType, Type
from pipeproof.ocl.values import TupleValue, Value
from pipeproof.tables.schema import DataType
from pipeproof.transforms.expressions import refuse_futile_comparison, row_type, sequence_of, walk
from pipeproof.transforms.schema import Field, Schema
from pipeproof.transforms.times import align_times

_PRE, _NOW = "$pre", "$now"


@dataclass(frozen=True)
class Expression:
    text: str
    run: Code
    """Takes a `Compiler.frame`."""
    fields: frozenset[str]
    """Those of the object that it reads."""
    former_fields: frozenset[str]
    """Those that it reads `@pre`."""
    uses_now: bool
    tables: frozenset[str]
    row_parts: tuple[Code, ...]
    """The parts between its `and`s that one row decides by itself."""


class _Table(tree.Variable):
    """A name that stands for a table, and not for a variable that hides it."""


class _Version(tree.Variable):
    """The object, or its previous version."""


class _Checker(Checker):
    tables: Mapping[str, Type]
    no_previous: str | None

    def variable(self, name: str) -> tree.Variable | None:
        if name in self.tables and name not in self.locals:
            return _Table(self.tables[name], name)
        if name == "self" and name not in self.locals:
            return _Version(self.variables[name], name)
        return super().variable(name)

    def _call(self, node: parser.Node, *children: Any) -> tree.Expression:
        call = calls.Call.read(node, self.source)
        if call.at_pre and call.is_plain and (variable := self.variable(call.name)):
            return self._previous(variable, call)
        return super()._call(node, *children)

    def extension(self, source: tree.Expression | Type | None, call: calls.Call) -> tree.Expression | None:
        if source is None and call.path == ["now"] and call.arguments == []:
            return tree.Variable(STRING, _NOW)
        if isinstance(source, tree.Expression) and call.at_pre:
            previous = self._previous(source, call)
            if call.is_plain and isinstance(source.type, TupleType) and call.name in dict(source.type.parts):
                return tree.TuplePart(dict(source.type.parts)[call.name], previous, call.name)
        return None

    def _previous(self, source: tree.Expression, call: calls.Call) -> tree.Expression:
        if not isinstance(source, _Version) or source.name != "self":
            raise self.error("'@pre' applies only to the object and its fields", call.token)
        if self.no_previous:
            raise self.error(f"'@pre' has no meaning {self.no_previous}", call.token)
        return _Version(source.type, _PRE)


class Compiler:
    def __init__(self, schema: Schema, tables: Mapping[str, Schema]) -> None:
        self._schema = schema
        self._schemas = {name: each for name, each in tables.items() if name not in schema}
        self._interpreter = Interpreter(InstanceWorld())
        self.tables = {name: LookupTable(self._interpreter.memory) for name in tables}
        # Each cell has a slot of its own, so that reading it is one step. The first comes twice, as a getter
        # of one item would give no tuple.
        names = [*schema.names, *schema.names[:1]]
        self._cells, self._no_cells = itemgetter(*names), [None] * len(names)
        self._inputs = [
            *(f"{version}.{name}" for version in ("self", _PRE) for name in names),
            _NOW,
            "self",
            _PRE,
        ]
        self._padding: list[None] = []
        self._uses_whole_rows = False

    def frame(self, values: Values, previous: Values | None, now: str | None) -> Frame:
        """What all the expressions are evaluated on."""
        rows = (
            (TupleValue(values), previous and TupleValue(previous)) if self._uses_whole_rows else (None, None)
        )
        return [
            *self._cells(values),
            *(self._cells(previous) if previous else self._no_cells),
            now,
            *rows,
            *self._padding,
        ]

    def compile(self, node: Node, no_previous: str | None = None) -> Expression:
        """`no_previous` says where the expression stands, if there is no previous version there."""
        text = as_text(node)
        syntax = parser.parse_expression(text, node.position or Position("<expression>"), STANDARD)
        types = {name: sequence_of(row_type(schema)) for name, schema in self._schemas.items()}
        checker = _Checker(syntax.source, Model(""), {**types, "self": row_type(self._schema)})
        checker.tables, checker.no_previous = types, no_previous
        written = checker.check(syntax.tree, BOOLEAN)
        for each in walk(written):
            refuse_futile_comparison(each)
            self._refuse_unknown_value(each)
        align_times(walk(written), self._field_of)
        free = tree.free_variables(written)
        row_parts = [each for each in _conjuncts(written) if tree.free_variables(each) == {"self"}]
        fields, former_fields = (self._fields_read(written, name) for name in ("self", _PRE))
        for each in list(walk(written)):
            self._narrow(each)
        return Expression(
            text,
            self._code(written),
            fields,
            former_fields,
            _NOW in free,
            free.intersection(self.tables) - {"self"},
            tuple(map(self._code, row_parts)),
        )

    def _field_of(self, node: tree.Expression) -> Field | None:
        if isinstance(node, tree.Variable) and node.name == _NOW:
            return Field("now()", DataType.DATE_TIME)
        if isinstance(node, tree.TuplePart):
            for schema in (self._schema, *self._schemas.values()):
                if node.source.type == row_type(schema):
                    return schema[node.name]
        return None

    def _refuse_unknown_value(self, node: tree.Expression) -> None:
        """`status = 'paused'` where the field lists 'pause' would make every pause unexpected."""
        if isinstance(node, tree.LibraryCall) and node.name == "=":
            for side, other in (node.arguments, node.arguments[::-1]):
                field = self._field_of(side)
                is_listed = field and field.type is DataType.STRING and field.values
                text = other.value if isinstance(other, tree.Literal) else None
                if (
                    field
                    and is_listed
                    and isinstance(text, str)
                    and text not in (*field.values, *field.invalid)
                ):
                    hint = f"Its values are {', '.join(map(repr, field.values))}."
                    raise PipeproofError(f"{field.name} is never {text!r}", other.position, hint)

    def _fields_read(self, written: tree.Expression, variable: str) -> frozenset[str]:
        uses = [each for each in walk(written) if isinstance(each, _Version) and each.name == variable]
        parts = [each for each in walk(written) if isinstance(each, tree.TuplePart) and each.source in uses]
        return frozenset([each.name for each in parts] if len(parts) == len(uses) else self._schema.names)

    def _narrow(self, node: tree.Expression) -> None:
        """In place: a search of a table by one of its fields goes through an index."""
        if isinstance(node, tree.Iteration) and library.ITERATORS[node.name].is_search:
            for each in reuse.equalities(node.body, node.variables[0], tree.free_variables):
                self._search(node, each.element_side, each.probe)
        elif isinstance(node, tree.LibraryCall) and node.name in ("includes", "excludes", "count"):
            cells = node.arguments[0]
            if isinstance(cells, tree.Iteration) and cells.name == "collect":
                self._search(cells, cells.body, node.arguments[1])

    def _search(self, loop: tree.Iteration, side: tree.Expression, probe: tree.Expression) -> None:
        if not (isinstance(loop.source, _Table) and isinstance(side, tree.TuplePart)):
            return
        if isinstance(side.source, tree.Variable) and [side.source.name] == loop.variables:
            having = partial(self.tables[loop.source.name].having, side.name)
            loop.source = _native(loop.source.type, having, probe)

    def _code(self, expression: tree.Expression) -> Code:
        expression = _with_cells(expression)
        free = tree.free_variables(expression)
        for name in free.difference(self._inputs):
            rows = _native(sequence_of(row_type(self._schemas[name])), self.tables[name].whole)
            expression = tree.Let(expression.type, name, rows, expression)
        program = closures.Program(self._interpreter, expression, self._inputs)
        self._padding += [None] * (program.size - len(self._inputs) - len(self._padding))
        self._uses_whole_rows |= not free.isdisjoint(("self", _PRE))
        return program.code


def _with_cells(node: Any) -> Any:
    """A copy in which each field of a version is a variable."""
    if isinstance(node, tree.TuplePart) and isinstance(node.source, _Version):
        return tree.Variable(node.type, f"{node.source.name}.{node.name}")
    if isinstance(node, tree.Expression):
        return replace(node, **{name: _with_cells(part) for name, part in vars(node).items()})
    if isinstance(node, dict):
        return {name: _with_cells(part) for name, part in node.items()}
    return list(map(_with_cells, node)) if isinstance(node, list) else node


def _native(result: Type, body: Callable[..., Value], *arguments: tree.Expression) -> tree.Expression:
    definition = library.Definition("lookUp", (), "", body, takes_undefined=range(len(arguments)))
    return tree.LibraryCall(result, definition.name, list(arguments), definition=definition)


def _conjuncts(node: tree.Expression) -> Iterator[tree.Expression]:
    if isinstance(node, tree.LibraryCall) and node.name == "and":
        for side in node.arguments:
            yield from _conjuncts(side)
    else:
        yield node
