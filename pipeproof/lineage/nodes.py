"""A trace's graph as objects to walk: a value, the call that made it, and that call's arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pipeproof.lineage.graph import Fit, Frame, Graph, Operation

_MAIN = ("self", "left", "data", "X", "x", "a", "arg", "arrays", "objs")


@dataclass(frozen=True)
class Opaque:
    """An argument that the trace names, and does not hold: a function, a class, an estimator, any object."""

    kind: str
    name: str
    parameters: dict[str, Any] = field(default_factory=dict, compare=False)


def is_saving(operation: Operation) -> bool:
    """Such as `to_csv`."""
    return operation.effect.startswith("write") and not operation.in_place


def decoded(value: Any, of_frame: Callable[[int, Any], Any]) -> Any:
    """An argument as the script had it. `of_frame` takes the id of a traced value, and its plain value."""
    if isinstance(value, list):
        return [decoded(each, of_frame) for each in value]
    if not isinstance(value, dict):
        return value
    parts = {key: each if key == "$frame" else decoded(each, of_frame) for key, each in value.items()}
    match parts:
        case {"$frame": int(frame)}:
            return of_frame(frame, parts.get("value"))
        case {"$float": str(text)}:
            return float(text)
        case {"$slice": list(bounds)}:
            return slice(*bounds)
        case {"$tuple": list(items)}:
            return tuple(items)
        case {"$dict": list(pairs)}:
            return {repr(key) if isinstance(key, list | dict) else key: each for key, each in pairs}
    for kind in ("estimator", "function", "type", "repr"):
        if f"${kind}" in parts:
            return Opaque(kind, str(parts[f"${kind}"]), parts.get("parameters", {}))
    return parts


@dataclass(frozen=True)
class Node:
    graph: Graph = field(compare=False, repr=False)
    id: int
    value: Any = field(default=None, compare=False)
    """Of a statistic, where it was an argument."""

    @property
    def frame(self) -> Frame:
        return self.graph.frames[self.id]

    @property
    def operation(self) -> Operation:
        return self.graph.operations[self.frame.operation]

    @property
    def kind(self) -> str:
        return self.frame.kind

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.frame.columns]

    @property
    def method(self) -> str:
        """The call's last name, with an indexer or accessor: `dropna`, `loc.__setitem__`, `str.lower`."""
        operation = self.operation
        if operation.effect == "unknown" or operation.repeats > 1:
            return ""
        *_, owner, name = ["", *operation.call.split(".")]
        return f"{owner}.{name}" if owner in ("loc", "iloc", "at", "iat", "str", "dt") else name

    @cached_property
    def arguments(self) -> dict[str, Any]:
        given = decoded(self.operation.arguments, lambda frame, value: Node(self.graph, frame, value))
        further = given.pop("kwargs") if isinstance(given.get("kwargs"), dict) else {}
        inputs = {
            key: Node(self.graph, ids[0]) for key, ids in self.operation.inputs.items() if len(ids) == 1
        }
        return {**given, **further, **{key: each for key, each in inputs.items() if key not in given}}

    def get(self, *names: str, default: Any = None) -> Any:
        """The argument with one of these names."""
        return next((self.arguments[name] for name in names if name in self.arguments), default)

    @property
    def inputs(self) -> list[Node]:
        """The main data come first."""
        groups = sorted(self.operation.inputs.items(), key=lambda entry: entry[0] not in _MAIN)
        return [Node(self.graph, each) for _, ids in groups for each in ids]

    @property
    def siblings(self) -> list[Node]:
        """All that its call gave."""
        return [Node(self.graph, each) for each in self.operation.outputs]

    @property
    def fit(self) -> Fit | None:
        estimator = self.operation.estimator
        return None if estimator is None else self.graph.fits[estimator]

    def ancestors(self) -> Iterator[Node]:
        """Nearest first."""
        waiting, seen = self.inputs, set()
        while waiting:
            if (node := waiting.pop(0)) not in seen:
                seen.add(node)
                yield node
                waiting += node.inputs

    def lineal(self) -> Iterator[Node]:
        """Each first input in turn, back to a source."""
        node = self
        while node.inputs:
            # A split, a shuffle and a sampler take several tables, and give each its own results.
            outputs, given = node.operation.outputs, node.operation.inputs
            mains = given.get("arrays") or [*given.get("X", ()), *given.get("y", ())]
            if mains and len(outputs) % len(mains) == 0 and node.id in outputs:
                node = Node(self.graph, mains[outputs.index(node.id) * len(mains) // len(outputs)])
            else:
                node = node.inputs[0]
            yield node

    def results_of_callbacks(self) -> list[Node]:
        """What the functions among its arguments gave: the values within its code that nothing took."""
        operation, taken, found = self.operation, set[int](), list[Node]()
        for each in reversed(self.graph.operations[: operation.id + 1]):
            if not (
                each.span and operation.span and operation.span[:2] <= each.span[:2] <= operation.span[2:]
            ):
                break
            found += [
                Node(self.graph, one) for one in each.outputs if one not in taken and each is not operation
            ]
            taken.update(one for ids in each.inputs.values() for one in ids)
        return found[::-1]
