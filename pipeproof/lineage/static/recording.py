"""Builds the graph while the script is read."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeproof.lineage.graph import Column, Frame, Graph, Lineage, Operation
from pipeproof.lineage.knowledge import Knowledge
from pipeproof.lineage.scripts import Script
from pipeproof.lineage.static.mentions import Mentions
from pipeproof.lineage.static.rows import Rows, Step
from pipeproof.lineage.static.tables import UNNAMED, Field, Name, Table, doubted
from pipeproof.lineage.static.values import Arguments, Data, Unknown, Value, data_in

_GRAPH_KINDS = {"text": "series", "dates": "series", "row": "series", "window": "groups", "unknown": "frame"}


@dataclass
class Recorder:
    script: Script
    knowledge: Knowledge
    mentions: Mentions
    folders: tuple[Path, ...]
    """Where data files are looked for. With none, no file is opened."""
    graph: Graph
    call: Callable[[Value, list[Value], Arguments], Value]
    node: ast.AST | None = None
    file: str | None = None
    rows: dict[int, Rows] = field(default_factory=dict)
    written: dict[str, Table] = field(default_factory=dict)
    columns_made: int = 0
    _codes: dict[ast.AST | None, str] = field(default_factory=dict)

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 0)

    @property
    def code(self) -> str:
        if self.node not in self._codes:
            self._codes[self.node] = ast.unparse(self.node).partition("\n")[0] if self.node else ""
        return self._codes[self.node]

    def begin(self, call: str, effect: str, arguments: Arguments) -> Operation:
        inputs = {name: [data.table.frame for data in data_in(value)] for name, value in arguments.items()}
        operation = Operation(len(self.graph.operations), self.line, call, effect, self.code, file=self.file)
        operation.inputs = {name: frames for name, frames in inputs.items() if frames}
        operation.cell = None if self.file else self.script.cell_of(self.line)
        self.graph.operations.append(operation)
        return operation

    def give(self, operation: Operation, table: Table) -> Data:
        kind = _GRAPH_KINDS.get(table.kind, table.kind)
        frame = Frame(len(self.graph.frames), operation.id, kind, columns_of(table.fields))
        self.graph.frames.append(frame)
        self.columns_made += len(table.fields)
        operation.outputs.append(frame.id)
        self.rows[frame.id] = table.rows
        return Data(replace(table, frame=frame.id))

    def change(self, operation: Operation, data: Data, table: Table) -> None:
        variable = self.graph.frames[data.table.frame].variable
        operation.in_place = True
        before, data.table = data.table, self.give(operation, table).table
        self.name(data, variable)
        if (owner := data.column_of) and before.is_single and before.fields[0] in owner.table.fields:
            # It does before pandas 3, which copies on write.
            old, more = before.fields[0], doubted(table.lineage)
            if not more.possible <= old.lineage.origins | old.lineage.possible:
                fields = (each.fed(more) if each == old else each for each in owner.table.fields)
                self.change(
                    self.begin("view", "assign", {"self": owner, "value": data}),
                    owner,
                    owner.table.having(fields),
                )

    def name(self, data: Data, variable: str | None) -> None:
        frame = self.graph.frames[data.table.frame]
        frame.variable = frame.variable or variable

    def obscured(self, operation: Operation, values: Value) -> Table:
        """What comes out where the effect of an operation is not known."""
        operation.effect = "unknown"
        lineage = Lineage.union(data.table.lineage for data in data_in(values))
        fields = (Field(UNNAMED, lineage.through_unknown(operation.id)),)
        return Table("unknown", fields, (Step("new", operation.id),))

    def unknown_call(self, call: str, arguments: Arguments) -> Value:
        if not any(data_in(arguments)):
            return Unknown(call, self.line)
        operation = self.begin(call, "unknown", arguments)
        return self.give(operation, self.obscured(operation, arguments))

    def derived(self, call: str, values: Value) -> Value:
        """One value, computed by plain Python from all of these."""
        tables = [data.table for data in data_in(values)]
        if not tables:
            return Unknown(call, self.line)
        operation = self.begin(call, "all", {"data": values})
        return self.give(operation, tables[0].blended(Lineage.union(t.lineage for t in tables), "series"))

    def as_data(self, value: Value) -> Data:
        """Whatever the script uses as a table."""
        if isinstance(value, Data):
            return value
        if tables := [data.table for data in data_in(value)]:
            operation = self.begin("list", "all", {"data": value})
            lineage = Lineage.union(table.lineage for table in tables)
            kind = "series" if all(table.is_single for table in tables) and len(tables) == 1 else "array"
            return self.give(operation, Table(kind, ()).blended(lineage, kind))
        if isinstance(value, Unknown) and value.line:
            operation = self.begin(value.code, "unknown", {})
            operation.line, operation.code = value.line, value.code
            return self.give(operation, self.obscured(operation, []))
        operation = self.begin("constant", "none", {})
        return self.give(operation, Table("series", (Field(Name("0"), Lineage()),)))


def columns_of(fields: Iterable[Field]) -> list[Column]:
    return [each.column for each in fields]
