"""One of the two traces, and the words for how its tables and settings differ from the other's."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pipeproof.lineage.graph import Fit, Graph, Operation, Source
from pipeproof.lineage.nodes import Node, Opaque, decoded
from pipeproof.lineage.snapshots import Snapshot, Snapshots
from pipeproof.texts import counted, shortened

_MOST_NAMED = 6


@dataclass(frozen=True)
class Side:
    snapshots: Snapshots
    fit: Fit

    @property
    def graph(self) -> Graph:
        return self.snapshots.trace.graph

    @property
    def frames(self) -> list[int]:
        return [each for each in (self.fit.feature_frame, self.fit.label_frame) if each is not None]

    def operations(self) -> list[Operation]:
        """Those that lead to the training data, and to the transformers that it went through."""
        found = {each.id: each for each in self.graph.history(*self.frames)}
        taught = (
            self.graph.fits[each.estimator].feature_frame
            for each in found.values()
            if each.estimator is not None
        )
        found |= {
            each.id: each for each in self.graph.history(*(each for each in taught if each is not None))
        }
        return [found[each] for each in sorted(found)]

    def table_before(self, operation: Operation | None) -> Snapshot | None:
        earlier = Node(self.graph, operation.outputs[0]).lineal() if operation else ()
        return next(filter(None, (self.snapshots.of(each.id) for each in earlier)), None)

    def source_of(self, operation: Operation) -> Source | None:
        return next((each for each in self.graph.sources if each.frame in operation.outputs), None)

    def settings(self, operation: Operation) -> dict[str, Any]:
        """Its arguments besides the data, with the parameters of its estimator."""
        given = {key: value for key, value in operation.arguments.items() if key not in operation.inputs}
        own = {} if operation.estimator is None else self.graph.fits[operation.estimator].parameters
        return flattened(given | own)


def flattened(parameters: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """As text, with those of nested estimators under `step.name`."""
    flat: dict[str, str] = {}

    def add(name: str, value: Any) -> None:
        if isinstance(value, Opaque) and value.kind == "estimator":
            flat[name] = value.name.rpartition(".")[2]
            for key, each in value.parameters.items():
                add(f"{name}.{key}", each)
        elif isinstance(value, list) and value and all(_is_step(each) for each in value):
            for step, estimator, *columns in value:
                add(step if name.endswith("steps") and "." not in name else f"{name}.{step}", estimator)
                flat.update({f"{name}.{step} columns": _spelled(each) for each in columns})
        else:
            flat[name] = _spelled(value)

    for name, value in decoded(parameters, lambda *_: Opaque("data", "data")).items():
        add(prefix + name, value)
    return flat


def _is_step(value: Any) -> bool:
    return (
        isinstance(value, list)
        and len(value) in (2, 3)
        and isinstance(value[1], Opaque | str)
        and isinstance(value[0], str)
    )


def _spelled(value: Any) -> str:
    # An object's address differs in every run.
    return json.dumps(
        value,
        ensure_ascii=False,
        default=lambda each: getattr(each, "name", str(each)).partition(" at 0x")[0],
    )


def changes_in(left: dict[str, str], right: dict[str, str]) -> list[str]:
    names = (name for name in left | right if left.get(name) != right.get(name))
    return [
        f"{name} {shortened(left.get(name, 'unset'))} -> {shortened(right.get(name, 'unset'))}"
        for name in names
    ]


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def difference(left: Snapshot, right: Snapshot) -> str | None:
    """In a few words, and without any cell."""
    if left.equals(right):
        return None
    parts = [f"{left.rows:,} -> {counted(right.rows, 'row')}"] * (left.rows != right.rows)
    for verb, ours, theirs in (("lacks", left, right), ("gains", right, left)):
        if only := [name for name in ours.names if name not in theirs.columns]:
            parts.append(f"{verb} {listing(only)}")
    if left.rows == right.rows and (changed := right.changed_from(left)):
        parts.append(_changed_cells(left, right, changed))
    return "; ".join(parts)


def _changed_cells(left: Snapshot, right: Snapshot, changed: list[str]) -> str:
    def rows(side: Snapshot) -> str:
        cells = ", ".join(side.fingerprint(name) for name in left.names if name in right.columns)
        return f"(SELECT n, hash(hash({cells})) AS cells FROM {side.table.relation})"

    both = f"{rows(left)} a JOIN {rows(right)} b USING (n)"
    query = f"SELECT count_if(a.cells <> b.cells), sum(a.cells) = sum(b.cells) FROM {both}"
    [(count, is_reordered)] = left.table.database.fetch(query)
    if is_reordered:
        return "the same rows in another order"
    return f"{listing(changed)} {'differs' if len(changed) == 1 else 'differ'} in {counted(count, 'row')}"
