"""Makes the outline of a model from a workflow's graph."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field, replace
from typing import Any

from pipeproof.errors import Position
from pipeproof.importers.knime import nodes
from pipeproof.importers.knime.columns import Column, Table, saved_columns
from pipeproof.importers.knime.graph import Id, Node, Port, Workflow
from pipeproof.importers.knime.readers import READERS, Reading, declared
from pipeproof.importers.knime.roles import WITHOUT_TABLE, Role, extended_port, role_of
from pipeproof.importers.knime.schemas import Follower
from pipeproof.importers.knime.settings import Untranslatable, read_settings
from pipeproof.importers.knime.translation import Context, Output, call
from pipeproof.metamodel.document import FORMAT_VERSION

_TABLE_CLASS = "org.knime.core.node.BufferedDataTable"


@dataclass
class Outcome:
    node: Node
    role: Role
    reason: str | None = None
    """Why it is not translated."""


@dataclass
class Builder:
    workflow: Workflow
    inputs: dict[str, Any] = field(default_factory=dict)
    steps: list[dict[str, Any]] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    outcomes: dict[Id, Outcome] = field(default_factory=dict)
    positions: dict[str, Position] = field(default_factory=dict)
    _tables: dict[Port, Table] = field(default_factory=dict)
    _follower: Follower = field(default_factory=Follower)

    def outline(self) -> dict[str, Any]:
        for node in self.workflow.nodes.values():
            self._add(node)
        for port, source in self.workflow.outlets.items():
            if source in self._tables:
                self.aliases.setdefault(alias(port), self._tables[source].name)
        if not self.inputs:
            raise self.workflow.files.refusal("the workflow has no node that makes a table")
        name = self.workflow.files.name
        parts = {"inputs": self.inputs, "steps": self.steps, "aliases": self.aliases}
        return {"pipeproof": FORMAT_VERSION, "name": name, "dialect": {"rowLabels": "RowID"}, **parts}

    def table_name(self, node: Node, port: int, part: str = "") -> str:
        plain = unicodedata.normalize("NFKD", node.name.replace("(deprecated)", "")).lower()
        words = re.findall("[a-z0-9]+", plain[:80]) or ["node"]
        return "-".join([*words, *[f"port{port}"] * (port != 1), *[part] * bool(part), *map(str, node.id)])

    def node_at(self, node: Node, port: int) -> Node:
        if port not in node.sources:
            raise Untranslatable(f"its input {port} is not connected")
        return self.workflow.nodes[node.sources[port].node]

    def table_at(self, node: Node, port: int) -> Table:
        """A copy, in which a translator may note the columns that it needs."""
        source, output = self.node_at(node, port), node.sources[port]
        if output not in self._tables:
            self._opaque(source, output.number)
        return replace(self._tables[output], columns=dict(self._tables[output].columns))

    def _add(self, node: Node) -> None:
        is_known = node.factory in nodes.TRANSLATORS or node.factory in READERS
        role = Role.DATA if is_known and node.factory not in nodes.UNCOUNTED else role_of(node)
        outcome = self.outcomes[node.id] = Outcome(node, Role.READER if node.factory in READERS else role)
        try:
            if not is_known:
                raise Untranslatable("this node is not supported")
            for setting, variable in node.overridden.items():
                raise Untranslatable(f"the flow variable {variable!r} overrides its setting {setting!r}")
            if node.factory in READERS:
                self._read(node, READERS[node.factory](node.model, self.workflow.files))
            else:
                self._translate(node)
        except Untranslatable as problem:
            outcome.reason = str(problem)
        except RecursionError:
            outcome.reason = "its expression is nested too deeply"
        if outcome.reason and role not in WITHOUT_TABLE:
            self._opaque(node, 1)
        elif role is Role.WRITER and node.sources and _writes_table(node):
            self.aliases[alias(Port(node.id, 1))] = self.table_at(node, max(node.sources)).name

    def _read(self, node: Node, reading: Reading) -> None:
        """Where the reader changes what it reads, it is a step too, and its port is that step's table."""
        name = self.table_name(node, 1, "file" if reading.calls else "")
        columns = reading.columns or self._saved(node, 1) or {}
        table = Table(name, columns, is_open=not columns or reading.is_open)
        port = Port(node.id, 1)
        if reading.calls:
            result = self._follower.result(self.table_name(node, 1), Output(reading.calls), table, [table])
        self._input(node, table, {"path": reading.path, "dialect": reading.dialect})
        self._note(port, table)
        if reading.calls:
            self._step(node, result.name, table, reading.calls, {})
            self._tables[port] = result
            self.aliases[f"{alias(port)}/1"] = result.name

    def _translate(self, node: Node) -> None:
        context = Context(node, self)
        made = nodes.TRANSLATORS[node.factory](context)
        results = []
        for output in made if isinstance(made, list) else [made]:
            source, name = output.source or context.table, self.table_name(node, output.ports[0])
            results.append((output, source, self._follower.result(name, output, source, context.tables)))
        leniency = {"optional": True} if any(each.is_open for each in context.tables) else {}
        for output, source, table in results:
            self._step(node, table.name, source, output.calls, leniency | output.settings)
            for port in output.ports:
                self._note(Port(node.id, port), replace(table, name=self.table_name(node, port)))

    def _opaque(self, node: Node, port: int) -> None:
        """A `custom` step, or an input where no table leads to the node."""
        reason = self.outcomes[node.id].reason or f"its output {port} is not supported"
        saved = self._saved(node, port)
        table = Table(self.table_name(node, port), saved or {}, is_open=True)
        extended = extended_port(node) if port == 1 else None
        sources = [self.table_at(node, each) for each in sorted(node.sources) if self._is_table(node, each)]
        if extended in node.sources:
            assert extended
            source = self.table_at(node, extended)
            table = replace(source, name=table.name, columns=source.columns | table.columns, is_open=True)
            added = {name: column for name, column in table.columns.items() if name not in source.columns}
            custom = call("custom", reason=reason, adds=declared(added) or None, open=True)
            self._step(node, table.name, source, [custom], {})
        elif sources:
            others = list(dict.fromkeys(each.name for each in sources[1:])) or None
            shape = {"adds": declared(table.columns) or None, "rows": "any", "keeps": "none", "open": True}
            self._step(
                node, table.name, sources[0], [call("custom", reason=reason, with_=others, **shape)], {}
            )
        else:
            self._input(node, replace(table, is_open=True), {"description": self._description(node, reason)})
            table.is_open = not saved
        self._note(Port(node.id, port), table)

    def _is_table(self, node: Node, port: int) -> bool:
        """For a node whose ports are unknown: whether this input is worth a step."""
        source, output = self.node_at(node, port), node.sources[port]
        if output in self._tables:
            return True
        stated = source.settings.get(f"ports/port_{output.number}/port_object_class")
        outcome = self.outcomes[source.id]
        return stated == _TABLE_CLASS if stated else bool(outcome.reason) and outcome.role in _WITH_TABLES

    def _saved(self, node: Node, port: int) -> dict[str, Column] | None:
        files, stated = self.workflow.files, node.settings.part(f"ports/port_{port}")
        folder = stated.get("port_dir_location")
        if not folder or stated.get("port_object_class") != _TABLE_CLASS:
            return None
        file = files.within(node.folder, f"{folder}/spec.xml")
        return saved_columns(read_settings(files, file)) if files.has(file) else None

    def _description(self, node: Node, *further: str) -> str | None:
        annotation = " ".join(node.settings.text("nodeAnnotation/text", "").split())
        is_default = re.fullmatch(r"Node \d+", annotation)
        place = " > ".join(node.within)
        return ": ".join(each for each in (place, "" if is_default else annotation, *further) if each) or None

    def _input(self, node: Node, table: Table, keys: dict[str, Any]) -> None:
        entries = {"description": self._description(node), "optional": True, **keys}
        entries["fields"] = declared(table.columns)
        self.inputs[table.name] = {key: each for key, each in entries.items() if each}
        self._locate(node, table.name)

    def _step(self, node: Node, name: str, source: Table, calls: list[Any], settings: dict[str, Any]) -> None:
        previous = self._previous_table()
        head = {"name": name, "description": self._description(node)}
        head["from"] = None if source.name == previous else source.name
        body = calls[0] if len(calls) == 1 else {"job": calls or [call("select", field={"except": []})]}
        self.steps.append({key: each for key, each in head.items() if each} | settings | body)
        self._locate(node, name)

    def _previous_table(self) -> str:
        return str(self.steps[-1]["name"]) if self.steps else next(iter(self.inputs))

    def _locate(self, node: Node, name: str) -> None:
        self.positions[name] = self.workflow.files.position(node.folder)

    def _note(self, port: Port, table: Table) -> None:
        self._tables[port] = table
        self.aliases[alias(port)] = table.name


_WITH_TABLES = (Role.DATA, Role.CONTROL, Role.ANALYSIS, Role.READER)


def _writes_table(node: Node) -> bool:
    return bool(re.search("CSV|Excel|XLS|Table|Parquet", node.factory))


def alias(port: Port) -> str:
    id = ":".join(map(str, port.node))
    return id if port.number == 1 else f"{id}/{port.number}"
