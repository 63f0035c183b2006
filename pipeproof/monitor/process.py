"""A process model, checked and ready to run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pipeproof.errors import PipeproofError, did_you_mean, raise_all
from pipeproof.importers import load_process
from pipeproof.metamodel.document import ProcessDocument
from pipeproof.metamodel.outline import Entries, Node, Scalar, as_entries, as_flag, as_items, as_text
from pipeproof.metamodel.to_outline import to_outline
from pipeproof.monitor.cells import Values
from pipeproof.monitor.expressions import Compiler, Expression
from pipeproof.monitor.lookups import LookupTable
from pipeproof.monitor.references import Reference, read_reference, typed_schema
from pipeproof.monitor.times import read_duration
from pipeproof.ocl.reuse import Code, Frame
from pipeproof.tables.dialect import Dialect
from pipeproof.transforms.schema import Schema

UNEXPECTED, WITHIN, TYPE, VALID = "unexpected", "within", "type", "valid"
NEW = ""
"""The state of an object that does not exist yet."""
_Built = TypeVar("_Built")


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    switch: str
    """The name by which it is switched on and off."""
    expression: Expression
    description: str | None
    every: int | None
    every_text: str | None
    starts_on: bool


@dataclass(frozen=True, eq=False)
class Transition:
    name: str
    sources: tuple[str, ...]
    target: str | None
    """None if it deletes the object."""
    guard: Expression | None
    within: int | None
    within_text: str | None
    rules: tuple[Rule, ...]

    @property
    def row_parts(self) -> tuple[Code, ...]:
        """What holds of the row just after it."""
        return self.guard.row_parts if self.guard else ()

    @property
    def is_blind_loop(self) -> bool:
        """It keeps the state, and says nothing of the row but how it differs from the one before."""
        return self.sources == (self.target,) and not self.row_parts

    @property
    def deadline_switch(self) -> str:
        return f"{self.name}.{WITHIN}"


@dataclass(frozen=True)
class Process:
    name: str
    table: str
    id: tuple[str, ...]
    schema: Schema
    references: tuple[Reference, ...]
    transitions: tuple[Transition, ...]
    invariants: tuple[Rule, ...]
    lookups: Mapping[str, LookupTable]
    """The rows that rules see of each reference table, and of the objects' own."""
    frame: Callable[[Values, Values | None, str | None], Frame]
    """Gives what the expressions are evaluated on, for a version, the one before it, and the time."""

    @property
    def states(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.target for each in self.transitions if each.target))

    def leaving(self, state: str) -> list[Transition]:
        return [each for each in self.transitions if state in each.sources]

    def is_final(self, state: str) -> bool:
        return all(each.target in (state, None) for each in self.leaving(state))

    @property
    def rules(self) -> list[Rule]:
        return [*(rule for each in self.transitions for rule in each.rules), *self.invariants]

    def switches(self) -> dict[str, bool]:
        """All that can be switched, and whether the model has it on."""
        switches: dict[str, bool] = {}
        for transition in self.transitions:
            switches |= {rule.switch: rule.starts_on for rule in transition.rules}
            switches |= {transition.deadline_switch: True} if transition.within else {}
        switches |= {rule.switch: rule.starts_on for rule in self.invariants}
        return switches | dict.fromkeys([*[UNEXPECTED] * bool(self.transitions), TYPE, VALID], True)

    def switches_called(self, name: str) -> list[str]:
        """A rule's bare name stands for it in every transition."""
        known = self.switches()
        endings = {each: each.rpartition(".")[2] for each in known}
        if found := [each for each in known if name in (each, endings[each])]:
            return found
        hint = did_you_mean(name, [*known, *endings.values()]) or f"It has: {', '.join(known)}."
        raise PipeproofError(f"the process has no rule {name!r}", hint=hint)


def read_process(
    model: Path | ProcessDocument,
    locations: Mapping[str, object] | None = None,
    dialects: Mapping[str | None, Dialect] | None = None,
) -> Process:
    """`locations` and `dialects` say where the files of reference tables are, and how they are written."""
    document = load_process(model) if isinstance(model, Path) else model
    return _Planner(document, locations or {}, dialects or {}).process()


class _Planner:
    def __init__(
        self,
        document: ProcessDocument,
        locations: Mapping[str, object],
        dialects: Mapping[str | None, Dialect],
    ) -> None:
        self.root = to_outline(document)
        self.errors: list[PipeproofError] = []
        watched = as_entries(self.root.get("object"))
        self.table = as_text(watched.entries["table"])
        self.schema = typed_schema(as_entries(watched.get("fields")))
        self.id = tuple(self.schema.find(each, self.table).name for each in as_items(watched.get("id")))
        declared = as_entries(self.root.get("references"))
        for name in (*locations, *filter(None, dialects)):
            if name not in declared.entries:
                hint = did_you_mean(name, declared.entries) or "Declare it in the model, under `references`."
                raise PipeproofError(f"the process has no reference table {name!r}", hint=hint)
        self.references = tuple(
            read_reference(declared.key(name), as_entries(node), document.folder, locations, dialects)
            for name, node in declared.entries.items()
        )
        schemas = {each.name: each.schema for each in self.references}
        self.compiler = Compiler(self.schema, schemas | {self.table: self.schema})

    def process(self) -> Process:
        listed = [as_entries(each) for each in as_items(self.root.get("transitions"))]
        transitions = tuple(map(self._transition, listed))
        invariants = tuple(self._rules(self.root.get("invariants"), "", None))
        self.errors += _hidden_transitions(transitions, listed)
        raise_all(self.errors)
        name = as_text(self.root.entries["process"])
        return Process(
            name,
            self.table,
            self.id,
            self.schema,
            self.references,
            transitions,
            invariants,
            self.compiler.tables,
            self.compiler.frame,
        )

    def _attempt(self, build: Callable[[Node], _Built], node: Node | None) -> _Built | None:
        """Goes on after a fault, so that all are reported at once."""
        try:
            return None if node is None else build(node)
        except PipeproofError as error:
            self.errors.append(error)
            return None

    def _expression(self, node: Node | None, no_previous: str | None, recurs: bool) -> Expression | None:
        expression = self._attempt(lambda given: self.compiler.compile(given, no_previous), node)
        if node and expression and self.table in expression.tables and not recurs:
            hint = "Put it under `invariants`, as {rule: ..., every: 10m}."
            self.errors.append(node.error(f"only a periodic rule can look at all of {self.table}", hint))
        return expression

    def _transition(self, entries: Entries) -> Transition:
        name = as_text(entries.entries["name"])
        sources = tuple(map(as_text, as_items(entries.get("from"))))
        no_previous = None if sources else "for a new object"
        return Transition(
            name,
            sources or (NEW,),
            _text(entries, "to"),
            self._expression(entries.get("when"), no_previous, recurs=False),
            self._attempt(read_duration, entries.get("within")),
            _text(entries, "within"),
            tuple(self._rules(entries.get("post"), f"{name}.", no_previous)),
        )

    def _rules(self, node: Node | None, prefix: str, no_previous: str | None) -> Iterator[Rule]:
        for name, given in as_entries(node).entries.items():
            entries = Entries({"rule": given}) if isinstance(given, Scalar) else as_entries(given)
            every, enabled = entries.get("every"), entries.get("enabled")
            where = "in a periodic rule" if every else no_previous
            period = self._attempt(read_duration, every)
            if expression := self._expression(entries.get("rule"), where, recurs=bool(every)):
                starts_on = enabled is None or as_flag(enabled)
                description, every_text = _text(entries, "description"), _text(entries, "every")
                yield Rule(name, prefix + name, expression, description, period, every_text, starts_on)


def _text(entries: Entries, key: str) -> str | None:
    return as_text(node) if (node := entries.get(key)) else None


def _hidden_transitions(
    transitions: tuple[Transition, ...], listed: list[Entries]
) -> Iterator[PipeproofError]:
    """The first transition that matches is taken, so one with the guard of an earlier one never is."""
    first: dict[tuple[str, bool, str | None], Transition] = {}
    for transition, entries in zip(transitions, listed, strict=True):
        guard, deletes = _text(entries, "when"), transition.target is None
        for source in transition.sources:
            earlier = first.get((source, deletes, None)) or first.setdefault(
                (source, deletes, guard), transition
            )
            if earlier is not transition:
                where = f" from {source}" if source else ""
                message = f"{transition.name} is never taken{where}, as {earlier.name} matches first"
                yield entries.error(message, "Tell them apart with `when`.")
