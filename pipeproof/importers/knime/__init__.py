"""A KNIME workflow as a model. Only its settings are read: nothing in it is executed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pipeproof.errors import Position
from pipeproof.importers.knime.archive import open_workflow
from pipeproof.importers.knime.builder import Builder, Outcome, alias
from pipeproof.importers.knime.graph import Port, read_graph
from pipeproof.importers.knime.roles import Role
from pipeproof.metamodel.document import Document
from pipeproof.metamodel.from_outline import from_outline
from pipeproof.metamodel.outline import (
    Entries,
    Items,
    Node,
    as_entries,
    as_items,
    as_text,
    map_scalars,
    spell,
)


def read_workflow(path: Path) -> Document:
    return translate(path)[0]


def translate(path: Path) -> tuple[Document, list[Outcome]]:
    """The model, and what became of each node."""
    with open_workflow(path) as files:
        builder = Builder(read_graph(files))
        root = as_entries(spell(builder.outline()))
    inputs = as_entries(root.entries["inputs"]).entries
    named = [(as_text(as_entries(each).entries["name"]), each) for each in as_items(root.entries["steps"])]
    located: dict[str, Node] = {
        "inputs": Entries({name: _literal(each, builder.positions[name]) for name, each in inputs.items()}),
        "steps": Items([_literal(each, builder.positions[name]) for name, each in named]),
        "name": _literal(root.entries["name"], Position(str(path))),
    }
    document = from_outline(Entries(root.entries | located, position=Position(str(path))), path)
    outcomes = list(builder.outcomes.values())
    document.notes += _notes(outcomes)
    return document, outcomes


def _literal(node: Node, position: Position) -> Node:
    """With its place, and with no text that a model would take for a parameter."""
    return map_scalars(
        node, lambda each: replace(each, text=each.text and each.text.replace("${", "$${"), position=position)
    )


def _notes(outcomes: list[Outcome]) -> Iterator[str]:
    changing = [each for each in outcomes if each.role is Role.DATA]
    done = Counter(each.node.name for each in changing if not each.reason)
    yield f"translated {done.total()} of {len(changing)} nodes that change data" + _listing(": ", done)
    failures: dict[tuple[str, str], list[str]] = {}
    for each in outcomes:
        if each.reason and each.role is Role.READER:
            id = alias(Port(each.node.id, 1))
            yield f"not read: {each.node.name} ({id}): {each.reason}; give its table with --table {id}=FILE"
        elif each.reason and each.role is Role.DATA:
            failures.setdefault((each.node.name, each.reason), []).append(alias(Port(each.node.id, 1)))
    for (name, reason), ids in failures.items():
        yield f"not translated: {name} ({', '.join(ids)}): {reason}"
    others = Counter(e.node.name for e in outcomes if e.reason and e.role not in (Role.DATA, Role.READER))
    if others:
        yield "not checked, as they are views, learners, writers or the like" + _listing(": ", others)


def _listing(start: str, names: Counter[str]) -> str:
    items = [name if count == 1 else f"{name} x{count}" for name, count in names.most_common()]
    return start + ", ".join(items) if items else ""
