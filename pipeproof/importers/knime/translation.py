"""What the translator of a node is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from pipeproof.importers.knime.columns import Column, Kind, Table
from pipeproof.importers.knime.expressions.terms import Term
from pipeproof.importers.knime.graph import Node
from pipeproof.importers.knime.selections import Selection, listed, read_selection
from pipeproof.importers.knime.settings import Settings

Call = dict[str, Any]
"""One transformation, as a model spells it."""


@dataclass
class Output:
    """The step that fills a port."""

    calls: list[Call]
    source: Table | None = None
    """By default, the node's first input."""
    kinds: dict[str, Kind] = field(default_factory=dict)
    """Of the columns whose type the model does not tell, as it has no `long`."""
    columns: dict[str, Column] = field(default_factory=dict)
    """Those of which more is known."""
    settings: dict[str, Any] = field(default_factory=dict)
    ports: tuple[int, ...] = (1,)
    is_ordered: bool | None = None
    """By default, as its input is."""
    forgets_domains: bool = False
    dropped: list[str] = field(default_factory=list)
    """Columns that go in a transformation whose result depends on the data."""


class Wiring(Protocol):
    def table_at(self, node: Node, port: int) -> Table: ...

    def node_at(self, node: Node, port: int) -> Node: ...

    def table_name(self, node: Node, port: int) -> str: ...


@dataclass
class Context:
    node: Node
    wiring: Wiring
    _inputs: dict[int, Table] = field(default_factory=dict)

    @property
    def model(self) -> Settings:
        return self.node.model

    @property
    def table(self) -> Table:
        return self.input(1)

    @property
    def tables(self) -> list[Table]:
        """The inputs that the translator has asked for."""
        return list(self._inputs.values())

    def input(self, port: int) -> Table:
        if port not in self._inputs:
            self._inputs[port] = self.wiring.table_at(self.node, port)
        return self._inputs[port]

    def also_reads(self, table: Table) -> None:
        self._inputs[-len(self._inputs) - 1] = table

    def select(self, *keys: str, port: int = 1) -> Selection:
        """The column selection under whichever key this release uses."""
        return read_selection(self.model, self.model.first_of(*keys), self.input(port))

    def upstream(self, port: int) -> Context:
        return Context(self.wiring.node_at(self.node, port), self.wiring)


Translator = Callable[[Context], Output | list[Output]]
TRANSLATORS: dict[str, Translator] = {}


def translates(*factories: str) -> Callable[[Translator], Translator]:
    """A factory that does not start with `org.` is in `org.knime.base.node`."""

    def register(translator: Translator) -> Translator:
        for name in factories:
            TRANSLATORS[name if name.startswith("org.") else f"org.knime.base.node.{name}"] = translator
        return translator

    return register


def call(transformation: str, **arguments: Any) -> Call:
    """Arguments that are None are left out."""
    return {transformation: {key.rstrip("_"): each for key, each in arguments.items() if each is not None}}


def on_each(transformation: str, selection: Selection, **arguments: Any) -> list[Call]:
    return [] if selection.is_empty else [call(transformation, field=selection.spelled, **arguments)]


def derive(name: str, value: Term) -> Call:
    return call("derive", derived=name, expression=value.text, type=value.kind.type)


def remove(names: list[str]) -> list[Call]:
    return [call("removeDataField", field=listed(names))] if names else []


def rename(names: dict[str, str]) -> list[Call]:
    changed = {old: new for old, new in names.items() if old != new}
    return [call("rename", map=changed)] if changed else []


def keep_only(selection: Selection) -> list[Call]:
    if selection.table.is_open or selection.among is not None:
        return [call("select", field=selection.spelled)]
    return remove([name for name in selection.table.columns if name not in selection.known])


def sort_key(name: str, descending: bool = False, missing_last: bool = False) -> Any:
    """In KNIME a missing value is the smallest."""
    flags = {"descending": descending, "missingFirst": not (descending or missing_last)}
    return {"field": name, **{key: True for key, is_set in flags.items() if is_set}}
