"""Binds calls to schemas that have families.

A model that names a member makes it an ordinary field. A selector is finished when the code runs.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from pipeproof.errors import PipeproofError
from pipeproof.generators.pandas.families import (
    Selection,
    families_of,
    is_learnt,
    select,
    stand_ins,
    with_families,
)
from pipeproof.metamodel.outline import Entries, Items, Node, Scalar, as_entries, as_items, as_text
from pipeproof.tables.schema import DataType
from pipeproof.transforms.binding import Application, apply, fields_of
from pipeproof.transforms.contracts import Contracts
from pipeproof.transforms.definition import Parameter, Surroundings
from pipeproof.transforms.parameters import FieldNames, Group, RowExpression
from pipeproof.transforms.plan import Call
from pipeproof.transforms.schema import Field, Schema

_WORD = re.compile(r"_'((?:[^'\\]|\\.)*)'|'(?:[^'\\]|\\.)*'|(\w+)")


@dataclass
class Bound:
    call: Call
    applications: list[Application]
    schema: Schema
    tables: dict[str, Schema]
    selections: dict[str, Selection] = field(default_factory=dict)


class _Unnamed(Exception):
    def __init__(self, schema: Schema, name: str) -> None:
        self.schema, self.name = schema, name


class _Asking(Schema):
    def find(self, node: Node, table: str, gone: dict[str, str] | None = None) -> Field:
        if as_text(node) not in self and families_of(as_text(node), self):
            raise _Unnamed(self, as_text(node))
        return super().find(node, table, gone)


def bind(
    call: Call, schema: Schema, source: str, tables: Mapping[str, Schema], contracts: Contracts
) -> list[Bound]:
    """One binding, or several where a field that the call names may have several types."""
    found: list[Bound] = []
    errors = []
    for guess in DataType:
        binder = _Binder(call, schema, source, tables, contracts, guess)
        try:
            found.append(binder.bind())
        except PipeproofError as error:
            errors.append(error)
        if not binder.has_guessed:
            break
    if not found:
        raise errors[0]
    return found


class _Binder:
    def __init__(
        self,
        call: Call,
        schema: Schema,
        source: str,
        tables: Mapping[str, Schema],
        contracts: Contracts,
        guess: DataType,
    ) -> None:
        self.call, self.schema, self.source, self.contracts = call, schema, source, contracts
        self.tables, self.guess, self.has_guessed = dict(tables), guess, False

    def bind(self) -> Bound:
        for name in self._words():
            self.schema = self._assume(self.schema, name)
        while True:
            tables = {name: _Asking(schema.fields) for name, schema in self.tables.items()}
            try:
                return self._apply(dict(tables))
            except _Unnamed as unnamed:
                if table := next((name for name in tables if tables[name] is unnamed.schema), None):
                    self.tables[table] = self._assume(self.tables[table], unnamed.name)
                elif unnamed.name in self.schema or not families_of(unnamed.name, self.schema):
                    raise self.call.arguments.error(f"there is no field {unnamed.name!r} here") from None
                else:
                    self.schema = self._assume(self.schema, unnamed.name)

    def _assume(self, schema: Schema, name: str) -> Schema:
        families = families_of(name, schema)
        self.has_guessed |= len({each.type for each in families}) > 1
        chosen = next((each for each in families if each.type is self.guess), families[0])
        return schema.with_fields(replace(chosen, name=name))

    def _words(self) -> list[str]:
        """The names in the call's expressions that can only be members of families."""
        found = []
        for text in _expressions(self.call.arguments, self.call.definition.parameters):
            declared = {
                *re.findall(r"(\w+)\s*(?:\||:|,\s*\w+\s*\|)", text),
                *re.findall(r"let\s+(\w+)", text),
            }
            for match in _WORD.finditer(text):
                word = match[2] or re.sub(
                    r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), match[1] or ""
                )
                is_member = text[: match.start()].endswith(".") and not text[: match.start()].endswith(
                    "self."
                )
                is_syntax = (
                    word in _KEYWORDS or word[:1].isdigit() or text[match.end() :].lstrip()[:1] in ("(", "{")
                )
                if word and not (
                    is_member or (match[2] and is_syntax) or word in declared or word in self.tables
                ):
                    found.append(word)
        return [w for w in dict.fromkeys(found) if w not in self.schema and families_of(w, self.schema)]

    def _apply(self, tables: dict[str, Schema]) -> Bound:
        bound, schema = Bound(self.call, [], self.schema, self.tables), _Asking(self.schema.fields)
        call = self._with_selections(schema, tables, bound.selections)
        doubtful: set[str] = set()

        def count_missing(name: str) -> tuple[int, int]:
            doubtful.add(name)  # whether it stays depends on the answer
            return 0, 1

        around = Surroundings(
            self.contracts, tables, self.source, discover=stand_ins, count_missing=count_missing
        )
        for node in fields_of(call, schema, around):
            application = apply(call, node, schema, around)
            bound.applications.append(application)
            schema = _Asking(application.effect.schema.fields, application.effect.schema.is_open)
        effects = [each.effect for each in bound.applications if each.effect.is_opaque]
        untyped = [write.name for effect in effects for write in effect.writes if schema[write.name].is_blank]
        bound.schema = with_families(schema, untyped, doubtful)
        selection = bound.selections.get("field")
        if selection and call.definition.each_field and selection.is_partial:
            passed_over = (each for each in self.schema if is_learnt(each.name))
            bound.schema = bound.schema.with_fields(*passed_over)
        return bound

    def _with_selections(
        self, schema: Schema, tables: Mapping[str, Schema], selections: dict[str, Selection]
    ) -> Call:
        """With the selectors spelled out, families included."""
        entries = dict(self.call.arguments.entries)
        for name, node in self.call.arguments.entries.items():
            kind = self.call.definition.parameters[name].kind
            if isinstance(kind, FieldNames) and any(isinstance(item, Entries) for item in as_items(node)):
                among = tables[as_text(entries[kind.of_table])] if kind.of_table else schema
                if is_learnt(among.names):
                    names, selections[name] = select(node, among, self.source)
                    entries[name] = Items([Scalar(each, position=node.position) for each in names])
        return replace(self.call, arguments=replace(self.call.arguments, entries=entries))


_KEYWORDS = {"if", "then", "else", "endif", "let", "in", "and", "or", "xor", "implies", "not", "div"}
_KEYWORDS |= {"true", "false", "null", "self", "rowNumber", "Integer", "Real", "String", "Boolean"}


def _expressions(given: Entries, parameters: Mapping[str, Parameter]) -> Iterator[str]:
    for name, parameter in parameters.items():
        node = given.get(name)
        if isinstance(parameter.kind, RowExpression) and node:
            yield as_text(node)
        elif isinstance(parameter.kind, Group) and isinstance(node, Entries):
            yield from _expressions(as_entries(node), parameter.kind.parts)
