"""A model as steps in order, with parameters filled in and jobs flattened. No schema is involved yet."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from pipeproof.errors import PipeproofError, Position, did_you_mean, raise_all
from pipeproof.metamodel.document import Document
from pipeproof.metamodel.from_outline import STEP_SETTINGS, action_key
from pipeproof.metamodel.outline import (
    Entries,
    Items,
    Node,
    Scalar,
    as_choice,
    as_entries,
    as_flag,
    as_items,
    as_text,
    spell,
)
from pipeproof.metamodel.to_outline import to_outline
from pipeproof.tables.dialect import Dialect
from pipeproof.transforms.contracts import Contracts
from pipeproof.transforms.definition import Definition
from pipeproof.transforms.judging import ORDERS, Judging, read_judging
from pipeproof.transforms.library import Library
from pipeproof.transforms.parameters import ListOf, TableName
from pipeproof.transforms.params import fill, read_params

MOST_TRANSFORMATIONS = 100_000
_PARSED_IN_OCL = re.compile(r"(?:_'([^']*)'|(\w+))\.to(?:Date|DateTime|Time)\(\s*'")


@dataclass(frozen=True)
class Input:
    name: str
    path: str | None
    fields: Entries
    dialect: Dialect
    order: str | None
    is_optional: bool
    """Its file may be absent, and what depends on it is then skipped."""
    position: Position | None


@dataclass(frozen=True)
class Call:
    definition: Definition
    arguments: Entries


@dataclass(frozen=True)
class Step:
    name: str
    source: str
    tables: list[str]
    """The tables that it leaves: its own name, or the parts of a split."""
    calls: list[Call]
    entries: Entries
    """The step as it is written."""
    judging: Judging
    dialect: Dialect
    is_faulty: bool = False

    @property
    def description(self) -> str:
        return as_text(node) if (node := self.entries.get("description")) else ""

    @property
    def is_optional(self) -> bool:
        """Where it does not apply to its input, it is skipped, and is no fault in the model."""
        return bool((node := self.entries.get("optional")) and as_flag(node))

    def own_conditions(self, kind: str) -> dict[str, Node]:
        return as_entries(self.entries.get(kind)).entries


@dataclass
class Plan:
    document: Document
    library: Library
    params: dict[str, Node]
    inputs: dict[str, Input] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    """Other names by which `--table` takes a table."""
    conditions: Node | None = None
    """What the model says of conditions by name, for all steps."""
    errors: list[PipeproofError] = field(default_factory=list)
    """Faults that do not stop the schemas from being checked. `flow.check` raises them with its own."""

    @property
    def name(self) -> str:
        path = self.document.path
        return self.document.pipeline.name or (path.stem if path else "pipeline")

    @property
    def table_names(self) -> list[str]:
        return [*self.inputs, *(name for step in self.steps for name in step.tables)]

    @cached_property
    def parsed_fields(self) -> set[str]:
        """Those whose first use states how their text is spelled. A reader must leave them as text."""
        parsed: set[str] = set()
        used: set[str] = set()
        for call in (call for step in self.steps for call in step.calls):
            texts = list(_texts(call.arguments))
            found = {quoted or bare for text in texts for quoted, bare in _PARSED_IN_OCL.findall(text)}
            if call.definition.parses(call.arguments):
                found |= set(_texts(call.arguments.entries["field"]))
            parsed |= found - used
            used.update(texts if call.definition.each_field else ())
        return parsed

    @cached_property
    def contracts(self) -> Contracts:
        """Those of a model with folders of its own are kept apart, as two such may use one name."""
        return Contracts() if self.library.folders else _shared_contracts()


@cache
def _shared_contracts() -> Contracts:
    return Contracts()


def _texts(node: Node) -> Iterator[str]:
    if isinstance(node, Scalar):
        yield node.text or ""
    else:
        for each in node.items if isinstance(node, Items) else node.entries.values():
            yield from _texts(each)


def make_plan(document: Document, settings: Mapping[str, object] | None = None) -> Plan:
    """`settings` gives values to the model's `params`."""
    root = to_outline(document)
    given = {name: spell(value) for name, value in (settings or {}).items()}
    declared = root.get("params")
    params, unset = read_params(declared, given, declared or root, "--set {name}=VALUE")
    folders = [_library_folder(node, document.folder) for node in as_items(root.get("library"))]
    plan = Plan(document, Library(folders), params, conditions=root.get("conditions"))
    _Planner(plan, root, unset).read()
    return plan


def _library_folder(node: Node, base: Path) -> Path:
    folder = base / as_text(node)
    if not folder.is_dir():
        raise node.error(f"there is no folder {as_text(node)!r} beside the model")
    return folder


def _read_dialect(entries: Entries) -> Dialect:
    options = as_entries(entries.get("dialect"))
    return Dialect.from_options(
        {key: as_text(node) for key, node in options.entries.items()}, options.position
    )


class _Planner:
    def __init__(self, plan: Plan, root: Entries, unset: Mapping[str, PipeproofError]) -> None:
        self.plan, self.root = plan, root
        self.params: dict[str, Node | PipeproofError] = {**plan.params, **unset}
        plan.errors += unset.values()
        self.jobs = as_entries(root.get("jobs")).entries
        settings = as_entries(fill(root.without("steps", "inputs", "jobs", "params"), self.params))
        self.judging, self.dialect = read_judging(settings, Judging()), _read_dialect(settings)
        self.transformations = 0

    def read(self) -> None:
        inputs = as_entries(fill(self.root.entries["inputs"], self.params))
        for name, node in inputs.entries.items():
            self.plan.inputs[name] = self._input(inputs.key(name), as_entries(node))
        previous = next(iter(self.plan.inputs))
        for node in as_items(self.root.get("steps")):
            self.plan.steps.append(self._step(as_entries(node), previous))
            previous = self.plan.steps[-1].tables[0]
        self._check_names()
        self._read_aliases()
        self.plan.steps = _in_order(self.plan)

    def _input(self, name: Scalar, entries: Entries) -> Input:
        path, order = entries.get("path"), entries.get("order")
        return Input(
            as_text(name),
            as_text(path) if path else None,
            as_entries(entries.get("fields")),
            self.dialect.merged(_read_dialect(entries)),
            as_choice(order, ORDERS) if order else self.judging.order,
            bool((optional := entries.get("optional")) and as_flag(optional)),
            name.position,
        )

    def _step(self, written: Entries, previous: str) -> Step:
        name, faults = as_text(written.entries["name"]), len(self.plan.errors)
        try:
            entries = as_entries(fill(written, self.params))
            calls = list(self._calls(entries, ()))
            source = as_text(node) if (node := entries.get("from")) else previous
            judging, dialect = (
                read_judging(entries, self.judging),
                self.dialect.merged(_read_dialect(entries)),
            )
            is_faulty = len(self.plan.errors) > faults
            return Step(name, source, _tables(name, calls), calls, entries, judging, dialect, is_faulty)
        except PipeproofError as error:
            self.plan.errors.append(error)
            return Step(name, previous, [name], [], written, self.judging, self.dialect, is_faulty=True)

    def _calls(self, element: Entries, jobs: tuple[str, ...]) -> Iterator[Call]:
        kind = action_key(element, STEP_SETTINGS)
        node = element.entries[kind]
        self.transformations += 1
        if self.transformations > MOST_TRANSFORMATIONS:
            raise element.error(f"the model expands to more than {MOST_TRANSFORMATIONS:,} transformations")
        if kind == "job":
            for part in as_items(node):
                yield from self._calls(as_entries(part), jobs)
        elif kind == "use":
            yield from self._use(
                Entries({"job": node}) if isinstance(node, Scalar) else as_entries(node), jobs
            )
        else:
            try:
                yield self._call(element.key(kind), as_entries(node))
            except PipeproofError as error:
                self.plan.errors.append(error)

    def _call(self, kind: Scalar, arguments: Entries) -> Call:
        name, library = as_text(kind), self.plan.library
        definition = library.find(name)
        if definition is None:
            hint = (
                did_you_mean(name, [*library.names, "job", *STEP_SETTINGS])
                or f"There are: {', '.join(library.names)}."
            )
            raise kind.error(f"there is no transformation {name!r}", hint)
        arguments.allow_only(definition.parameters, name)
        absent = [
            key for key, each in definition.parameters.items() if each.required and not arguments.get(key)
        ]
        raise_all([kind.error(f"{name} needs {key!r}") for key in absent])
        return Call(definition, Entries(arguments.entries, arguments.key_positions, position=kind.position))

    def _use(self, arguments: Entries, jobs: tuple[str, ...]) -> Iterator[Call]:
        node = arguments.require("job", "use")
        name = as_text(node)
        if name not in self.jobs:
            raise node.error(
                f"there is no job {name!r}", did_you_mean(name, self.jobs) or "Define it under `jobs`."
            )
        if name in jobs:
            raise node.error(f"the job {name!r} uses itself: {' -> '.join((*jobs, name))}")
        job = self.jobs[name]
        entries = Entries({"job": job}, position=job.position) if isinstance(job, Items) else as_entries(job)
        entries.allow_only(("description", "params", "job"), "a job")
        values, unset = read_params(
            entries.get("params"), arguments.without("job").entries, node, "`{name}: VALUE`"
        )
        raise_all(list(unset.values()))
        for part in as_items(fill(entries.require("job", "a job"), {**self.params, **values})):
            action_key(as_entries(part), ("description",))
            yield from self._calls(as_entries(part), (*jobs, name))

    def _read_aliases(self) -> None:
        names = set(self.plan.table_names)
        for alias, node in as_entries(self.root.get("aliases")).entries.items():
            self.plan.aliases[alias] = name = as_text(node)
            if name not in names:
                self.plan.errors.append(node.error(f"there is no table {name!r}", did_you_mean(name, names)))

    def _check_names(self) -> None:
        seen = set(self.plan.inputs)
        for step in self.plan.steps:
            for name in step.tables:
                if name in seen:
                    self.plan.errors.append(step.entries.error(f"another table is already called {name!r}"))
                if not name.isprintable() or "/" in name or "\\" in name or name.startswith("."):
                    hint = "Leave out slashes and a leading dot."
                    self.plan.errors.append(step.entries.error(f"{name!r} cannot name a file of a run", hint))
                seen.add(name)


def _tables(name: str, calls: list[Call]) -> list[str]:
    for call in calls[:-1]:
        if _tables("", [call]) != [""]:
            raise call.arguments.error(
                f"{call.definition.name} leaves several tables, so it must end its job"
            )
    if not calls or "into" not in calls[-1].definition.parameters:
        return [name]
    into = calls[-1].arguments.get("into") or spell(calls[-1].definition.parameters["into"].default or [])
    return [as_text(node) for node in as_items(into)] or [name]


def tables_read(step: Step) -> Iterator[str]:
    yield step.source
    for call in step.calls:
        for key, parameter in call.definition.parameters.items():
            kind = parameter.kind.item if isinstance(parameter.kind, ListOf) else parameter.kind
            if isinstance(kind, TableName):
                yield from (n.text or "" for n in as_items(call.arguments.get(key)) if isinstance(n, Scalar))


def _in_order(plan: Plan) -> list[Step]:
    """As written, except that a step comes after those whose tables it names."""
    writers = {name: step for step in plan.steps for name in step.tables}
    done: dict[str, Step] = {}
    report = plan.errors.append

    def visit(step: Step, path: tuple[str, ...]) -> None:
        if step.name in path:
            cycle = " -> ".join((*path[path.index(step.name) :], step.name))
            report(
                (step.entries.get("from") or step.entries).error(
                    f"the steps read each other in a cycle: {cycle}"
                )
            )
        elif step.name not in done:
            for name in tables_read(step):
                if name in writers and name not in plan.inputs:
                    visit(writers[name], (*path, step.name))
            done[step.name] = step

    for step in plan.steps:
        if step.source not in writers and step.source not in plan.inputs:
            hint = did_you_mean(step.source, plan.table_names)
            report(
                (step.entries.get("from") or step.entries).error(f"there is no table {step.source!r}", hint)
            )
        visit(step, ())
    return list(done.values())
