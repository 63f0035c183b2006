"""Adds a run to a pipeline's script: the objects of which `verify` asks each condition, and its query."""

from __future__ import annotations

from collections.abc import Collection as Some
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pipeproof.execution.objects import FieldObject, TableObject, World
from pipeproof.execution.views import Unavailable
from pipeproof.generators.use import memos
from pipeproof.generators.use.overrides import Overrides, inline_text, query_name
from pipeproof.generators.use.printing import member_name
from pipeproof.generators.use.rehearsal import Rehearsal, Statistic
from pipeproof.generators.use.script import Script, comment
from pipeproof.generators.use.translation import LARGEST_EXACT, Unfaithful, is_user_class
from pipeproof.importers.table_model import spelled
from pipeproof.metamodel import classes
from pipeproof.metamodel.ecore import objects
from pipeproof.metamodel.use_structure import RUN_MARK, association_of
from pipeproof.ocl import tree
from pipeproof.ocl.instances import Instance
from pipeproof.ocl.library.numbers import INT32
from pipeproof.ocl.limits import EvaluationError
from pipeproof.ocl.types import INTEGER
from pipeproof.ocl.values import Collection, Composite, TupleValue, Value
from pipeproof.tables.database import Database
from pipeproof.usefiles.spelling import literal

_CELLS_IN_A_LINE = 25


@dataclass(frozen=True)
class Condition:
    step: str
    field: str | None
    kind: str
    name: str
    target: str | None = None

    def __str__(self) -> str:
        of = "" if self.field is None else f" of {self.field}"
        into = "" if self.target in (None, self.field) else f" into {self.target}"
        return f"{self.step}: {self.kind} {self.name}{of}{into}"


@dataclass(frozen=True)
class Query:
    condition: Condition
    subject: Instance
    body: tree.Expression
    right_answers: Some[bool]
    whole: Statistic | None = None
    """Where the subject's tables are cut, its statistics on the whole ones."""


class RunExport:
    def __init__(self, script: Script, overrides: Overrides | None, database: Database) -> None:
        self.script, self.overrides, self.database = script, overrides, database
        self.queries = 0
        self.left_out: list[tuple[Condition, str]] = []
        self.holders: dict[tuple[object, ...], str] = {}
        """The field that has the Data of a column. Others with the same cells take them from it."""
        script.lines += ["", RUN_MARK]

    def begin_step(self, step: str) -> None:
        self.script.lines += ["", comment(f"Step {step}")]

    def leave_out(self, condition: Condition, reason: str) -> None:
        self.left_out.append((condition, reason))
        self.script.lines.append(comment(f"left out: {condition}: {reason}"))

    def ask(self, world: World, queries: Sequence[Query]) -> None:
        """The queries are those of one step."""
        rehearsal = Rehearsal(world, self.database)
        rehearsal.whole = {each.subject: each.whole for each in queries if each.whole}
        faithful = []
        for query in queries:
            if reason := _obstacle(query, rehearsal):
                self.leave_out(query.condition, reason)
            else:
                faithful.append(query)
                # A condition may be decided before it reads them, but not once the script is edited.
                rehearsal.read_fields.update(filter(None, map(query.subject.slots.get, ("source", "result"))))
        if faithful:
            step = _StepObjects(self, faithful[0].condition.step, rehearsal)
            asked = [(comment(str(each.condition)), step.question(each)) for each in faithful]
            self.script.lines += (line for pair in asked for line in pair)
            self.queries += len(asked)


def _obstacle(query: Query, rehearsal: Rehearsal) -> str | None:
    try:
        for each in _instances([query.subject, *query.subject.slots.values()]):
            if is_user_class(each.cls):
                inline_text(each.cls, "self")
        if rehearsal.holds(query.body, query.subject) in query.right_answers:
            return None
    except (Unfaithful, Unavailable) as reason:
        return str(reason)
    except EvaluationError as error:
        return error.message
    return (
        "it depends on rows that are not exported" if query.whole else "USE's arithmetic gives another answer"
    )


def _instances(values: Iterable[Value]) -> Iterable[Instance]:
    for value in values:
        if isinstance(value, Instance):
            yield value
        elif isinstance(value, Composite):
            yield from _instances(value.contents())


class _StepObjects:
    """Writes an object when it is first needed, after all that it refers to."""

    def __init__(self, export: RunExport, step: str, rehearsal: Rehearsal) -> None:
        self.export, self.script, self.step, self.rehearsal = export, export.script, step, rehearsal
        self.names: dict[Instance, str] = {}

    def question(self, query: Query) -> str:
        subject, condition = query.subject, query.condition
        operation = query_name(condition.kind, condition.name)
        if is_user_class(subject.cls):
            name, has_class = self._expression(subject, condition.name, operation)
            return f"?{name}.{operation}()" if has_class else f"?({inline_text(subject.cls, name)}) = true"
        if subject not in self.names:
            self.names[subject] = self._contract(subject, condition.field)
        return f"?{self.names[subject]}.{operation}()"

    def _contract(self, contract: Instance, field: str | None) -> str:
        kind = contract.slots.get("kind") or contract.cls.name.lower()
        slots = {**contract.slots, "kind": kind}
        if (contract, "parts") not in self.rehearsal.read_features:
            slots.pop("parts", None)
        texts = self._attributes(contract, slots)
        for operation, learnt in self.rehearsal.statistics.get(contract, {}).items():
            entries = (self._text(TupleValue({"group": group, "value": value})) for group, value in learnt)
            texts[str(memos.memo_of(operation, contract.cls))] = f"Sequence{{{', '.join(entries)}}}"
        name = self._create("_".join(filter(None, [kind, field])), contract.cls.name, texts)
        self.script.lines.append(f"!{name}.prepare()")
        return name

    def _expression(self, expression: Instance, label: str, query: str | None) -> tuple[str, bool]:
        """Its name, and whether the exported model has a class for it."""
        overrides = self.export.overrides
        override = overrides and overrides.find(self.step, query, expression.cls)
        texts = self._attributes(expression, expression.slots)
        tables = [] if override else [self._name(each) for each in self.rehearsal.asked.get(expression, {})]
        name = self._create(label, override.class_name if override else "RowExpression", texts)
        self.script.lines += [f"!{name}.prepare()"] * bool(override)
        for table in tables:
            values = f"table.indices()->collectNested(i | {inline_text(expression.cls, name)})"
            result = f"let table = {table} in Tuple{{table = table, values = {values}}}"
            self.script.set(name, "results", f"{name}.results->including({result})")
        return name, bool(override)

    def _create(self, label: str, cls: str, attributes: dict[str, str]) -> str:
        name = self.script.create(f"{self.step}_{label}", cls)
        for attribute, text in attributes.items():
            self.script.set(name, attribute, text)
        return name

    def _attributes(self, instance: Instance, slots: dict[str, Value]) -> dict[str, str]:
        texts = {}
        for key, value in slots.items():
            feature = instance.cls.feature(key)
            if feature is None or feature.is_navigation or value is None:
                continue
            if feature.type is not INTEGER or value in INT32:  # else no query reads it
                texts[member_name(key)] = self._text(value)
        return texts

    def _text(self, value: Value) -> str:
        match value:
            case Instance():
                return self._name(value)
            case Collection():
                return f"{value.kind}{{{', '.join(map(self._text, value.items))}}}"
            case TupleValue():
                parts = (f"{member_name(name)} = {self._text(part)}" for name, part in value.parts.items())
                return f"Tuple{{{', '.join(parts)}}}"
            case int() if value not in INT32:
                return literal(float(value) if abs(value) <= LARGEST_EXACT else None)
        return literal(value)

    def _name(self, instance: Instance) -> str:
        if instance not in self.names:
            if isinstance(instance, TableObject):
                self._table(instance)
            elif isinstance(instance, FieldObject):
                self._member(instance)
            else:
                self.names[instance], _ = self._expression(instance, "expression", None)
        return self.names[instance]

    def _table(self, table: TableObject) -> None:
        view, texts = table.view, {"name": literal(table.view.name)}
        with suppress(Unavailable):
            texts["rows"] = str(view.size)
        name = self.names[table] = self._create(view.name, "DataDictionary", texts)
        if numbers := table.slots.get("rowNumbers"):
            self.script.insert(name, self._field(numbers, name), "RowNumbers")
        self.script.lines.append(f"!{name}.prepare()")
        needed = self.rehearsal.found | self.rehearsal.read_fields
        wanted = {each.name for each in needed if each.table is table}
        for each in view.schema.names:
            if "dataFields" in table.slots or each in wanted:
                self._name(table.find(each))  # type: ignore[arg-type]

    def _member(self, field: FieldObject) -> None:
        table = self._name(field.table)
        if field not in self.names:
            is_listed = field.table.find(field.name) is field
            self._field(field, table, is_listed)

    def _field(self, field: FieldObject, table: str, is_listed: bool = False) -> str:
        texts = self._attributes(field, field.slots)
        name = self.names[field] = self.script.create(f"{table}_{field.name}", field.cls.name)
        for attribute, text in texts.items():
            self.script.set(name, attribute, text)
        if is_listed:
            self.script.insert(table, name, "DataDictDataField")
        for reference in objects.containments_of(getattr(classes, field.cls.name).eClass):
            for part in field.slots.get(reference.name, []):
                label = f"{name.removeprefix(f'{self.step}_')}_{reference.name}"
                made = self._create(label, part.cls.name, self._attributes(part, part.slots))
                self.script.insert(name, made, str(association_of(reference)))
        if field in self.rehearsal.read_fields:
            with suppress(Unavailable):
                self._data(field, name)
        return name

    def _data(self, field: FieldObject, name: str) -> None:
        cells = tuple(None if cell is None else spelled(cell) for cell in self.rehearsal.cells(field))
        holder = self.export.holders.setdefault((field.table.name, field.name, field.field.type, cells), name)
        if holder != name:
            self.script.set(name, "cells", f"{holder}.cells")
        for start in range(0, len(cells) * (holder == name), _CELLS_IN_A_LINE):
            texts = ", ".join(map(literal, cells[start : start + _CELLS_IN_A_LINE]))
            self.script.lines.append(f"!{name}.addData({start + 1}, Sequence{{{texts}}})")
        self.script.lines.append(f"!{name}.prepare()")
