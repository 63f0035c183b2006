"""The `info` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.ocl.types import Type
from pipeproof.ocl.values import format_value
from pipeproof.usefiles.machine import Frame
from pipeproof.usefiles.model import Association, End, UseClass, UseModel, UseOperation
from pipeproof.usefiles.scripts import Command
from pipeproof.usefiles.session import Session
from pipeproof.usefiles.shell.output import counted

TOPICS = ("class", "model", "opstack", "prog", "state", "vars")


def describe(session: Session, command: Command) -> Iterator[str]:
    match command.rest.split():
        case ["class", name]:
            cls = session.model.classes.get(name)
            if not isinstance(cls, UseClass):
                hint = did_you_mean(name, session.model.classes)
                raise PipeproofError(f"there is no class {name!r}", command.position, hint)
            yield from _class(cls)
            yield f"{counted(len(session.state.extents[cls]), 'object')} of this class in current state."
        case ["model"]:
            yield from _model(session.model)
            yield f"{counted(len(session.state.objects), 'object')} total in current state."
        case ["state"]:
            yield from _state(session)
        case ["vars"]:
            yield from _variables(session)
        case ["opstack"]:
            calls = [session.machine.describe(frame) for frame in _frames(session) if frame.operation]
            yield from [f"{number}. {call}" for number, call in enumerate(calls, 1)] or [
                "no active operations."
            ]
        case ["prog"]:
            yield banner()
        case _:
            raise PipeproofError(f"expected one of {', '.join(TOPICS)}", command.position, "Try 'help info'.")


def banner() -> str:
    from importlib.metadata import version

    return f"pipeproof {version('pipeproof')}, compatible with USE 7.5"


def _frames(session: Session) -> list[Frame]:
    """The innermost first."""
    frames = [session.machine.frame]
    while frames[-1].caller is not None:
        frames.append(frames[-1].caller)
    return frames


def _variables(session: Session) -> Iterator[str]:
    frames = _frames(session)
    for depth, frame in enumerate(frames):
        yield f"[frame {len(frames) - 1 - depth}]"
        for name in frame.variables:
            value = frame[name]
            yield f"  {name} : {session.machine.type_of(value)} = {format_value(value, session.world)}"
        if not frame.variables:
            yield "  empty"
    yield "[object variables]"
    yield from [
        f"  {name} : {each.cls} = {name}" for name, each in sorted(session.state.objects.items())
    ] or ["  empty"]


def _state(session: Session) -> Iterator[str]:
    state, world = session.state, session.world
    classes = sorted((cls for cls in session.model.all_classes if cls.has_objects), key=str)
    rows = [
        [f"({cls})" if cls.is_abstract else cls.name, len(state.extents[cls]), len(world.instances(cls))]
        for cls in classes
    ]
    yield "State: state#1"
    yield from _table(["class", "#objects", "+ #objects in subclasses"], rows, [len(state.objects), ""])
    yield ""
    counts = {name: len(world.links(each)) for name, each in sorted(session.model.associations.items())}
    yield from _table(["association", "#links"], list(counts.items()), [sum(counts.values())])


def _table(
    header: Sequence[str], rows: Sequence[Sequence[object]], totals: Sequence[object]
) -> Iterator[str]:
    cells = [[str(cell) for cell in row] for row in (header, *rows, ["total", *totals])]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [f"{row[0]:<{widths[0]}} : {' '.join(map(str.rjust, row[1:], widths[1:]))}" for row in cells]
    rule = "-" * len(lines[0])
    yield from (lines[0], rule, *lines[1:-1], rule, lines[-1])


def _model(model: UseModel) -> Iterator[str]:
    yield f"model {model.name}\n"
    for name, enum in sorted(model.enums.items()):
        yield f"enum {name} {{ {', '.join(enum.literals)} }};\n"
    classes = sorted(model.all_classes, key=str)
    for cls in classes:
        yield from (*_class(cls), "")
    for name, association in sorted(model.associations.items()):
        if not association.has_objects:
            yield from (f"{association.keyword} {name} between", *_ends(association), "end", "")
    yield "constraints"
    for _, each in sorted(model.invariants.items()):
        kind = "existential inv" if each.is_existential else "inv"
        yield f"context {', '.join(each.variables)} : {each.context} {kind} {each.name}:\n  {each.text}\n"
    for operation in (each for cls in classes for each in _operations(cls)):
        for kind, conditions in operation.conditions.items():
            for condition in conditions:
                yield f"context {operation.owner}::{_signature(operation)}"
                yield f"  {kind} {condition.name}: {condition.text}\n"


def _operations(cls: UseClass) -> list[UseOperation]:
    return [each for each in (cls.constructor, *cls.operations.values()) if isinstance(each, UseOperation)]


def _parameters(parameters: Sequence[tuple[str, Type]]) -> str:
    return f"({', '.join(f'{name} : {declared}' for name, declared in parameters)})"


def _signature(operation: UseOperation) -> str:
    return (
        operation.name
        + _parameters(operation.parameters)
        + (f" : {operation.result}" if operation.result else "")
    )


def _class(cls: UseClass) -> Iterator[str]:
    parents = f" < {','.join(map(str, cls.superclasses))}" if cls.superclasses else ""
    yield f"{'abstract ' if cls.is_abstract else ''}{cls.keyword} {cls}{parents}"
    if cls.association:
        yield from ("between", *_ends(cls.association))
    attributes = {} if cls.constructor else cls.attributes
    if attributes:
        yield "attributes"
    for name, attribute in sorted(attributes.items()):
        yield f"  {name} : {attribute.type}{' -- derived' if attribute.derivation else ''}"
    if operations := _operations(cls):
        yield "operations"
    for operation in operations:
        yield f"  {_signature(operation)}{' =' if operation.is_query else ''}"
        if operation.text:
            yield f"    {operation.text}"
    yield "end"


def _ends(association: Association) -> Iterator[str]:
    return (f"  {end.cls}[{end.multiplicity}] role {' '.join(_properties(end))}" for end in association.ends)


def _properties(end: End) -> Iterator[str]:
    yield end.role
    if end.qualifiers:
        yield f"qualifier {_parameters(end.qualifiers)}"
    yield from (f"subsets {each.role}" for each in end.subsets)
    yield from (f"redefines {each.role}" for each in end.redefines)
    flags = {"ordered": end.is_ordered, "union": end.is_union, "-- derived": end.is_derived}
    yield from (word for word, is_set in flags.items() if is_set)
