"""The model that a script carries out. A step enters it only once it has verified, so the whole does."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeproof.generators.yaml_model import to_yaml
from pipeproof.lineage.graph import Graph
from pipeproof.lineage.nodes import Node, is_saving
from pipeproof.lineage.recovery.expressions import column_read
from pipeproof.lineage.recovery.fields import Call
from pipeproof.lineage.recovery.proposals import UNFORESEEN, Proposal, Proposer, opaque_calls
from pipeproof.lineage.recovery.terms import Unrecognised
from pipeproof.lineage.recovery.trials import document_of, trial
from pipeproof.lineage.snapshots import Snapshot, Snapshots
from pipeproof.tables.sources import table_name
from pipeproof.transforms.declarations import inferred_field
from pipeproof.transforms.schema import Schema

_LONGEST_NAME = 60


@dataclass(eq=False)
class _Table:
    node: Node
    snapshot: Snapshot
    schema: Schema
    frames: list[Node] = field(default_factory=list)
    """The later ones that equal it, such as its copies."""

    @property
    def variable(self) -> str | None:
        return next(filter(None, (each.frame.variable for each in (self.node, *self.frames))), None)


@dataclass
class _Step:
    source: _Table
    calls: list[Call]
    """With a `_Table` wherever they name one."""
    tables: list[_Table]


@dataclass(frozen=True)
class Recovered:
    text: str
    tables: dict[str, Path]
    """The snapshot of each."""
    steps: int
    custom_steps: int


def recover(snapshots: Snapshots, names: Mapping[int, str], reserved: Collection[str]) -> Recovered | None:
    """None where the script has no table. `names` are for certain frames, and `reserved` ones for none."""
    recovery = _Recovery(snapshots)
    for node in _results(snapshots, names):
        recovery.table(node)
    if not recovery.inputs:
        return None
    if not recovery.steps:
        recovery.add_copy(recovery.inputs[0])
    return _Writer(recovery, names, reserved).write()


def _results(snapshots: Snapshots, named: Collection[int]) -> list[Node]:
    """The frames that the script names, saves or learns from."""
    graph = snapshots.trace.graph
    wanted = {each.id for each in graph.frames if each.kind == "frame" and each.variable}
    wanted |= {each.frame for each in graph.sources} | set(named)
    wanted |= {
        each for fit in graph.models for each in (fit.feature_frame, fit.label_frame) if each is not None
    }
    wanted |= {each for op in graph.operations if is_saving(op) for each in op.inputs.get("self", ())}
    return [Node(graph, each) for each in sorted(wanted)]


def _midway(graph: Graph) -> Iterator[Node]:
    """The versions that a loop over cells goes through. The whole loop is one step."""
    for operation in graph.operations:
        sets_cell = (
            operation.call.endswith(("at.__setitem__", "loc.__setitem__")) and "key" not in operation.inputs
        )
        for node in (Node(graph, each) for each in operation.inputs.get("self", ()) if sets_cell):
            if node.operation.in_place and node.operation.span == operation.span:
                yield node


def _with_tables(value: Any, change: Callable[[Any], Any], kind: type) -> Any:
    if isinstance(value, dict):
        return {key: _with_tables(each, change, kind) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_with_tables(each, change, kind) for each in value)
    return change(value) if isinstance(value, kind) else value


def _spelled(step: _Step, name_of: Callable[[_Table], str]) -> dict[str, Any]:
    calls = [{kind: arguments} for kind, arguments in _with_tables(step.calls, name_of, _Table)]
    return {"from": name_of(step.source), **(calls[0] if len(calls) == 1 else {"job": calls})}


class _Recovery:
    def __init__(self, snapshots: Snapshots) -> None:
        self.snapshots = snapshots
        self.inputs: list[_Table] = []
        self.steps: list[_Step] = []
        self._tables: dict[Node, _Table | None] = dict.fromkeys(_midway(snapshots.trace.graph))

    def table(self, node: Node) -> _Table | None:
        """Adds the step that makes it, after those for the tables that it needs."""
        if node not in self._tables:
            snapshot = self.snapshots.of(node.id)
            self._tables[node] = self._recover(node, snapshot) if snapshot else None
        return self._tables[node]

    def _required(self, node: Node) -> _Table:
        if (table := self.table(node)) is None:
            raise Unrecognised
        return table

    def _recover(self, node: Node, snapshot: Snapshot) -> _Table | None:
        own = _Table(node, snapshot, Schema(tuple(map(inferred_field, snapshot.table.columns))))
        source = next(filter(None, map(self.snapshots.of, (each.id for each in node.ancestors()))), None)
        if source is None:
            self.inputs.append(own)
            return own
        if node.method == "train_test_split" and self._split(node):
            return self._tables[node]
        for proposal in Proposer(self.snapshots, node, snapshot).proposals():
            with suppress(Unrecognised):
                if found := self._take(proposal, own):
                    return found
        return self._opaque(own)

    def _take(self, proposal: Proposal, own: _Table) -> _Table | None:
        source = self._required(proposal.source)
        if proposal.calls:
            calls = _with_tables(proposal.calls, self._required, Node)
            return own if self._add(_Step(source, calls, [own])) else None
        if not own.snapshot.equals(source.snapshot):
            return None
        source.frames.append(own.node)
        return source

    def _add(self, step: _Step) -> bool:
        reads: dict[str, tuple[Path, Schema]] = {}
        leaves = {f"left{place}": each.snapshot for place, each in enumerate(step.tables)}

        def name_of(table: _Table) -> str:
            if table in step.tables:
                return f"left{step.tables.index(table)}"
            reads[f"read{table.node.id}"] = table.snapshot.path, table.schema
            return f"read{table.node.id}"

        schema = trial(
            {"name": "left0" if len(leaves) == 1 else "parts", **_spelled(step, name_of)}, reads, leaves
        )
        for table in step.tables if schema is not None else ():
            table.schema = schema or table.schema
        self.steps += [step] * (schema is not None)
        return schema is not None

    def _split(self, node: Node) -> bool:
        source, place = next(node.lineal()), node.siblings.index(node) // 2 * 2
        parts = [(each, self.snapshots.of(each.id)) for each in node.siblings[place : place + 2]]
        tables = [_Table(each, snapshot, Schema()) for each, snapshot in parts if snapshot]
        if (
            len(tables) != 2
            or any(each in self._tables for each, _ in parts)
            or not (whole := self.table(source))
        ):
            return False
        with suppress(*UNFORESEEN):
            for arguments in _split_arguments(node, whole.snapshot, tables[0].snapshot):
                if self._add(_Step(whole, [("split", {**arguments, "into": tables})], tables)):
                    self._tables |= {each.node: each for each in tables}
                    return True
        return False

    def _opaque(self, own: _Table) -> _Table | None:
        node = own.node
        earlier = (each for each in (*node.lineal(), *node.ancestors()) if self.snapshots.of(each.id))
        source = next(filter(None, map(self.table, earlier)), None)
        if source is None:
            return None
        if own.snapshot.equals(source.snapshot):
            source.frames.append(node)
            return source
        others = (self.table(each) for each in node.inputs if each.kind == "frame" and each.frame.variable)
        further = [each for each in dict.fromkeys(others) if each and each is not source]
        details = {**({"with": further} if further else {}), "reason": _reason(node)}
        for call in opaque_calls(source.snapshot, source.schema, own.snapshot, details):
            if self._add(_Step(source, [call], [own])):
                return own
        return None

    def add_copy(self, source: _Table) -> None:
        """A model without steps cannot be verified."""
        copy = _Table(source.node, source.snapshot, source.schema)
        self.steps.append(_Step(source, [("select", {"field": source.snapshot.names})], [copy]))


def _split_arguments(node: Node, whole: Snapshot, first: Snapshot) -> Iterator[dict[str, Any]]:
    train, test = node.get("train_size"), node.get("test_size") or 0.25
    share = train if train else round(1 - test, 12) if isinstance(test, float) else None
    size: dict[str, Any] = {"fraction": share} if isinstance(share, float) else {"count": first.rows}
    size |= {"using": "first"} if node.get("shuffle") is False else {}
    classes = node.get("stratify")
    if isinstance(classes, Node) and (column := column_read(classes)) and column[1] in whole.names:
        yield {**size, "stratify": column[1]}
    yield size


def _reason(node: Node) -> str:
    operation, value = node.operation, node.get("value")
    if operation.repeats > 1:
        return "the rest of a long loop"
    if operation.call.endswith("__setitem__") and isinstance(value, Node):
        operation = value.operation
    call = operation.call or "the script's own code"
    return (
        f"{call} is unknown"
        if operation.effect == "unknown"
        else f"the library does not describe this {call}"
    )


class _Writer:
    def __init__(self, recovery: _Recovery, names: Mapping[int, str], reserved: Collection[str]) -> None:
        self.recovery, self.trace = recovery, recovery.snapshots.trace
        self.script = Path(self.trace.graph.script)
        self.taken = {each.casefold() for each in (*reserved, *names.values())}
        self.names: dict[_Table, str] = {}
        for table in [*recovery.inputs, *(each for step in recovery.steps for each in step.tables)]:
            given = (names[each.id] for each in (table.node, *table.frames) if each.id in names)
            unused = (each for each in given if each not in self.names.values())
            self.names[table] = next(unused, None) or self._new_name(_stem(table))

    def _new_name(self, stem: str) -> str:
        stem = re.sub(r"\W+", "_", stem).strip("_")[:_LONGEST_NAME] or "table"
        name, number = stem, 1
        while name.casefold() in self.taken:
            name, number = f"{stem}_{number + 1}", number + 1
        self.taken.add(name.casefold())
        return name

    def write(self) -> Recovered:
        inputs = {self.names[each]: f"{self.names[each]}.parquet" for each in self.recovery.inputs}
        steps, previous = [], next(iter(inputs))
        for step in self.recovery.steps:
            first = self.names[step.tables[0]]
            name = first if len(step.tables) == 1 else self._new_name(f"{self.names[step.source]}_split")
            spelled = _spelled(step, self.names.__getitem__)
            if spelled["from"] == previous:
                del spelled["from"]
            steps.append({"name": name, "description": self._place(step.tables[0].node), **spelled})
            previous = first
        document = document_of(
            inputs, steps, name=self.script.stem, description=f"What {self.script.name} did"
        )
        tables = {name: table.snapshot.path for table, name in self.names.items()}
        return Recovered(to_yaml(document), tables, len(steps), sum("custom" in each for each in steps))

    def _place(self, node: Node) -> str:
        operation = node.operation
        place = f"{Path(operation.file or self.script).name}:{operation.line}"
        return f"{place}: {textwrap.shorten(operation.code, 80, placeholder=' ...')}".removesuffix(": ")


def _stem(table: _Table) -> str:
    if table.variable:
        return table.variable
    if source := next((each for each in table.node.graph.sources if each.frame == table.node.id), None):
        return table_name(Path(source.location).name) if source.location else "input"
    earlier = next(filter(None, (each.frame.variable for each in table.node.lineal())), "")
    verb = table.node.operation.call.rpartition(".")[2].strip("_")
    return f"{earlier}_{'part' if verb == 'getitem' else verb}"
