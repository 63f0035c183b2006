"""Turns what a hook saw into a `Call`: its entry, its name, and its arguments by name."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from pipeproof.lineage.knowledge import Knowledge
from pipeproof.lineage.knowledge.entries import Entry
from pipeproof.lineage.tracing.calls import Call
from pipeproof.lineage.tracing.literals import public_name
from pipeproof.lineage.tracing.sites import Expression
from pipeproof.lineage.tracing.values import PANDAS, is_table
from pipeproof.lineage.tracing.watching import Feed

_ACCESSORS = {
    "StringMethods": "Series.str",
    "CategoricalAccessor": "Series.cat",
    **dict.fromkeys(("DatetimeProperties", "TimedeltaProperties", "PeriodProperties"), "Series.dt"),
}
_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}
_INDEXERS = {"_LocIndexer": "loc", "_iLocIndexer": "iloc", "_AtIndexer": "at", "_iAtIndexer": "iat"}
# Syntax, and so not in the knowledge base.
_OPERATOR = Entry("operator", "each", "same", params=("other",), data=("self", "other"))
_PRODUCT = Entry("operator", "all", "same", params=("other",), data=("self", "other"))
_UNARY = Entry("operator", "each", "same", params=("x",), data=("x",))
_LISTING = Entry("list", "keep", "same", params=("x",), data=("x",))
ROW_BY_ROW = Entry("iteration", "keep", "same", data=("self",))
ITEM = Entry("operator", "item", "key", params=("key",), data=("self",))


def owner_name(value: Any) -> str:
    kind = type(value)
    if kind.__module__.startswith("pandas"):
        return f"pandas.{_ACCESSORS.get(kind.__name__, kind.__name__)}"
    return public_name(kind)


def indexer_of(value: Any) -> str | None:
    return _INDEXERS.get(type(value).__name__)


class Binder:
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._parameters: dict[str, tuple[str, ...]] = {}

    def entry_of(self, function: Any) -> tuple[Entry | None, Any]:
        """And the receiver, for a method."""
        if entry := self.knowledge.of_callable(function):
            return entry, None
        receiver = getattr(function, "__self__", None) if inspect.isroutine(function) else None
        if receiver is None or isinstance(receiver, ModuleType):
            return None, None
        if isinstance(receiver, type):
            return self.knowledge.named(f"{public_name(receiver)}.{function.__name__}"), None
        entry = self.knowledge.of_member(receiver, function.__name__)
        return None if entry and entry.attribute else entry, receiver

    def call(self, site: Expression, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
        entry, receiver = self.entry_of(function)
        if args and is_table(args[0]) and (function is abs or function is round):
            entry = _UNARY
        elif isinstance(receiver, PANDAS) and function.__name__ in ("iterrows", "itertuples"):
            entry = ROW_BY_ROW
        elif function is list and args and is_table(args[0]) and np.ndim(args[0]) == 1:
            entry = _LISTING
        if receiver is not None:
            name = f"{owner_name(receiver)}.{function.__name__}"
        else:
            name = entry.name if entry and "." in entry.name else public_name(function)
        return self._bound(site, name, entry, function, receiver, args, kwargs, site.feeds)

    def operator(self, site: Expression, operands: Sequence[Any]) -> Call:
        name, feeds = site.name, site.feeds
        if name == "getitem":
            return self._subscript(site, *operands)
        is_in_place = name.startswith("i") and name != "invert"
        if len(operands) == 2 and _rank(operands[1]) > _rank(operands[0]):
            name = name.removeprefix("i") if is_in_place else name
            name, operands, feeds = _MIRRORED.get(name, f"r{name}"), operands[::-1], feeds[::-1]
            is_in_place = False
        entry = _PRODUCT if name.endswith("matmul") else _OPERATOR
        call = self._bound(
            site, f"{owner_name(operands[0])}.__{name}__", entry, None, operands[0], operands[1:], {}, feeds
        )
        call.in_place = is_in_place and isinstance(operands[0], (*PANDAS, np.ndarray))
        return call

    def _subscript(self, site: Expression, owner: Any, key: Any) -> Call:
        if indexer := indexer_of(owner):
            owner = owner.obj
        entry = self.knowledge.of_member(owner, indexer or "__getitem__")
        name = ".".join(filter(None, [owner_name(owner), indexer, "__getitem__"]))
        if owner is np.c_ or owner is np.r_:
            entry = self.knowledge.named(name := "numpy.c_" if owner is np.c_ else "numpy.r_")
        return self.item(site, name, entry, owner, key)

    def item(self, site: Expression, name: str, entry: Entry | None, owner: Any, key: Any) -> Call:
        call = Call(site, name, entry, None, owner, [key], {}, {"self": owner, "key": key})
        call.shown = dict(call.bound)
        self._follow(call, dict(zip(("self", "key"), site.feeds, strict=False)))
        return call

    def attribute(self, site: Expression, owner: Any, entry: Entry | None) -> Call:
        return self._bound(site, f"{owner_name(owner)}.{site.name}", entry, None, owner, (), {}, site.feeds)

    def _bound(
        self,
        site: Expression,
        name: str,
        entry: Entry | None,
        function: Any,
        receiver: Any,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        feeds: Sequence[Feed],
    ) -> Call:
        own = Entry(name, params=self._parameters_of(name, function, entry, len(args)))
        shown = own.bind(args, kwargs, receiver)
        bound = shown | entry.bind(args, kwargs, receiver) if entry else shown
        call = Call(site, name, entry, function, receiver, args, kwargs, dict(bound), shown=dict(shown))
        call.in_place = kwargs.get("inplace") is True or bool(entry and entry.mutates)
        given = [Feed.joining(*feeds[1:])] * len(args) if site.is_spread else feeds[1:]
        named = {key: site.named.get(key) or site.named[None] for key in kwargs}
        self._follow(call, (entry or own).bind(given, named, feeds[0] if receiver is not None else None))
        return call

    @staticmethod
    def _follow(call: Call, feeds: Mapping[str, Feed | tuple[Feed, ...]]) -> None:
        watcher = call.site.watcher
        for parameter, given in feeds.items():
            if isinstance(given, tuple):
                feed = Feed.joining(*given)
                feed.parts = list(given)
            else:
                feed = given
            if trail := watcher.trail(feed):
                call.trails[parameter], call.parts[parameter] = trail, watcher.parts(feed)

    def _parameters_of(self, name: str, function: Any, entry: Entry | None, count: int) -> tuple[str, ...]:
        if count and name not in self._parameters:
            try:
                found = inspect.signature(function).parameters.values()
                names = [
                    f"{'*' * (p.kind is p.VAR_POSITIONAL)}{p.name}" for p in found if p.kind < p.KEYWORD_ONLY
                ]
            except (TypeError, ValueError):
                names = []
            is_vague = entry and entry.params and (not names or names[0] == "*args")
            self._parameters[name] = (*(entry.params if entry and is_vague else names), "*args")
        return self._parameters.get(name, ())


def _rank(value: Any) -> int:
    """Which operand handles an operator."""
    return (
        value.ndim + 2
        if isinstance(value, PANDAS)
        else 2
        if is_table(value)
        else isinstance(value, np.generic)
    )
