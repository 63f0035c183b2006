"""The hooks that a rewritten script calls. They hand tables to the tracker, and keep the trails."""

from __future__ import annotations

import operator
import sys
import threading
from functools import partial
from sys import _getframe
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from pipeproof.lineage.graph import Lineage
from pipeproof.lineage.tracing.scopes import Variable
from pipeproof.lineage.tracing.watching import Feed, Guard, Place, Site, Unpickled, Watcher, blurred, joined

if TYPE_CHECKING:
    from pipeproof.lineage.tracing.calls import Call as TrackedCall
    from pipeproof.lineage.tracing.tracker import Tracker

OPERATORS = {
    **{"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv", "Mod": "mod"},
    **{"Pow": "pow", "MatMult": "matmul", "LShift": "lshift", "RShift": "rshift"},
    **{"BitAnd": "and", "BitOr": "or", "BitXor": "xor", "USub": "neg", "UAdd": "pos", "Invert": "invert"},
    **{"Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge"},
}
_COLLECTING = {"append", "extend", "insert", "add", "update", "setdefault", "appendleft"}
Path = tuple[int, ...] | None


class Pending:
    """A call that has begun."""

    __slots__ = ("arguments", "has_returned", "is_own", "keywords", "parts", "returned", "site", "tracked")

    def __init__(self, site: Expression, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.site, self.arguments, self.keywords = site, arguments, keywords
        self.tracked: TrackedCall | None = None
        self.is_own = False  # it calls a function of the script
        self.has_returned = False
        self.returned: Lineage | None = None
        self.parts: list[Lineage | None] | None = None


class Expression(Site):
    """`feeds` has one for each operand. In a call, the first is that of the function or its receiver."""

    def __init__(
        self, watcher: Watcher, guard: Guard, place: Place, feeds: list[Feed], name: str = ""
    ) -> None:
        super().__init__(watcher, guard, place)
        self.feeds, self.name = feeds, name
        self.named: dict[str | None, Feed] = {}
        self.is_spread = False

    def pend(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Pending:
        self.runs += 1
        pending = self.watcher.pending[id(_getframe(2))] = Pending(self, arguments, keywords)
        return pending

    def end(self, result: Any) -> Any:
        watcher = self.watcher
        pending = watcher.pending.pop(id(_getframe(1)), None)
        if pending is None:
            return result
        self.parts = self.rows = None
        if pending.tracked and watcher.tracker:
            self.trail = watcher.tracker.end(pending.tracked, result, pending.returned)
        else:
            self.trail = self.plain_trail(pending, result)
            if watcher.tracker and watcher.tracker.is_table(result):
                self.trail = watcher.tracker.settle(pending, result, self.trail)
        return result

    def plain_trail(self, pending: Pending, result: Any) -> Lineage | None:
        return joined(map(self.watcher.trail, self.feeds))


class Operator(Expression):
    def begin(self, *operands: Any) -> Any:
        pending = self.pend(operands, {})
        if tracker := self.watcher.started():
            pending.tracked = tracker.begin_operator(self, operands)
        return partial(getattr(operator, f"__{self.name}__"), *operands)

    def plain_trail(self, pending: Pending, result: Any) -> Lineage | None:
        trails = list(map(self.watcher.trail, self.feeds))
        if self.name == "getitem":
            owner, key = pending.arguments
            if not isinstance(owner, str | bytes) and not isinstance(key, slice):
                trails[0] = blurred(trails[0])
        return joined(trails)


class Attribute(Expression):
    def begin(self, owner: Any) -> Any:
        pending = self.pend((owner,), {})
        if tracker := self.watcher.started():
            pending.tracked = tracker.begin_attribute(self, owner)
        return partial(getattr, owner, self.name)


class Call(Expression):
    def __init__(
        self,
        watcher: Watcher,
        guard: Guard,
        place: Place,
        feeds: list[Feed],
        named: dict[str | None, Feed],
        is_spread: bool,
        holder: Variable | None,
        conditions: Feed,
    ) -> None:
        super().__init__(watcher, guard, place, feeds)
        self.named, self.is_spread, self.holder, self.conditions = named, is_spread, holder, conditions
        self._held: dict[int, Any] = {}

    def begin(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        pending = self.pend((function, *arguments), keywords)
        if not callable(function):
            return function  # and calling it raises the usual error
        tracker = self.watcher.started()
        if self._is_own(function) and not (tracker and tracker.describes(function)):
            pending.is_own = True
            if self.runs < 3 or (tracker and any(map(tracker.is_table, (*arguments, *keywords.values())))):
                self.watcher.rearm()
        elif tracker:
            pending.tracked = tracker.begin_call(self, function, arguments, keywords)
        return partial(function, *arguments, **keywords)

    def _is_own(self, function: Any) -> bool:
        if isinstance(function, type):
            function = next((vars(c)["__init__"] for c in function.__mro__ if "__init__" in vars(c)), None)
        elif not isinstance(function, FunctionType | MethodType | partial):
            function = getattr(type(function), "__call__", None)  # noqa: B004
        for _ in range(10):  # through `partial`, a method and decorators
            if isinstance(function, FunctionType):
                if function.__code__.co_filename in self.watcher.files:
                    return True
                function = getattr(function, "__wrapped__", None)
            elif isinstance(function, MethodType | partial):
                function = function.func if isinstance(function, partial) else function.__func__
            else:
                break
        return False

    def plain_trail(self, pending: Pending, result: Any) -> Lineage | None:
        watcher, function = self.watcher, pending.arguments[0]
        values = (getattr(function, "__self__", None), *pending.arguments[1:])
        trails = list(map(watcher.trail, self.feeds))
        if pending.is_own and pending.has_returned:
            self.parts = pending.parts
            return pending.returned
        if function is len and watcher.tracker and watcher.tracker.is_followed(values[1]):
            return None  # the number of rows
        if watcher.tracker and not pending.is_own:
            held = list(map(watcher.tracker.trail_of, values))
            trails = (
                [joined(held + trails)]
                if self.is_spread
                else list(map(joined, zip(trails, held, strict=True)))
            )
        trail = joined([*trails, *map(watcher.trail, self.named.values()), pending.returned])
        if watcher.tracker and len(values) > 1 and not self.is_spread and isinstance(function, type):
            self._follow_items(watcher.tracker, function, values[1:], trails[1:], result)
        if isinstance(function, type(len)) and function.__name__ in _COLLECTING:
            watcher.extend(self.holder, joined([trail, watcher.condition(self.conditions)]))
        return trail

    def _follow_items(
        self,
        tracker: Tracker,
        function: type,
        given: tuple[Any, ...],
        trails: list[Lineage | None],
        result: Any,
    ) -> None:
        """Through the built-ins that go item by item."""
        feed = self.feeds[-1]
        if function in (zip, enumerate, map, list):
            rows = [
                tracker.rows_of(value) or self.watcher.rows(f)
                for value, f in zip(given, self.feeds[1:], strict=True)
            ]
            self.rows = next(filter(None, rows), None)
        if function is zip or function is enumerate:
            self.parts = trails if function is zip else [None, joined(trails)]
        elif function is list and self.rows:
            tracker.collected(self, result, self.watcher.parts(feed) or trails, self.rows)

    def is_temporary(self, receiver: Any) -> bool:
        """Whether a change to this frame or series is lost. It is kept for `held`."""
        probe = object()
        is_pandas = type(receiver).__module__.startswith("pandas")
        # Before Python 3.14, the caller hands its reference over.
        is_alone = sys.getrefcount(receiver) <= sys.getrefcount(probe)
        self._held[threading.get_ident()] = receiver
        self.runs += 1
        return is_pandas and is_alone

    def held(self) -> Any:
        return self._held.pop(threading.get_ident())


class Entry(Site):
    """The start of one of the script's functions."""

    def __init__(self, watcher: Watcher, guard: Guard, place: Place, names: list[Variable]) -> None:
        super().__init__(watcher, guard, place)
        self.names = names

    def enter(self, *values: Any) -> None:
        self.runs += 1
        watcher = self.watcher
        watcher.trails.update(dict.fromkeys(self.names))
        frame = _getframe(1)
        caller = watcher.caller_of(frame)
        if caller and caller.tracked and watcher.tracker:
            watcher.tracker.called_back(caller.tracked, frame, values)
        elif caller and caller.is_own and not caller.site.is_spread:
            is_bound = isinstance(caller.arguments[0], MethodType | type)
            given = dict(zip(self.names[is_bound:], caller.site.feeds[1:], strict=False))
            given |= {name: caller.site.named[name[1]] for name in self.names if name[1] in caller.site.named}
            watcher.trails.update({name: watcher.trail(feed) for name, feed in given.items()})


class Return(Site):
    def __init__(self, watcher: Watcher, guard: Guard, place: Place, feed: Feed, conditions: Feed) -> None:
        super().__init__(watcher, guard, place)
        self.feed, self.conditions = feed, conditions

    def leave(self, value: Any) -> Any:
        self.runs += 1
        watcher, frame = self.watcher, _getframe(1)
        if caller := watcher.caller_of(frame):
            trail = joined([watcher.trail(self.feed), watcher.condition(self.conditions)])
            if caller.tracked and watcher.tracker:
                trail = watcher.tracker.returned_to(caller.tracked, frame, value, trail)
            caller.has_returned = True
            caller.returned, caller.parts = joined([caller.returned, trail]), watcher.parts(self.feed)
        return value


class Loop(Site):
    """`names` has the variables of each part of the loop's target."""

    def __init__(
        self, watcher: Watcher, guard: Guard, place: Place, feed: Feed, names: list[list[Variable]]
    ) -> None:
        super().__init__(watcher, guard, place)
        self.feed, self.names = feed, names
        self.inner: list[Guard] = []

    def iterate(self, values: Any) -> Any:
        self.runs += 1
        watcher = self.watcher
        watcher.rearm(self.inner)
        trail, parts = watcher.trail(self.feed), None if self.feed.parts else watcher.parts(self.feed)
        if watcher.tracker:
            self.parts = None
            values, trail = watcher.tracker.iterated(self, values, trail) or (values, trail)
            parts, self.rows = self.parts or parts, self.rows or watcher.rows(self.feed)
        if self.feed.parts:
            trail = blurred(trail)
        if len(self.names) == 1 or not parts or len(parts) != len(self.names):
            parts = [trail if len(self.names) == 1 else blurred(trail)] * len(self.names)
        for names, part in zip(self.names, parts, strict=True):
            watcher.trails.update(dict.fromkeys(names, part))
        return values


class Collection(Site):
    """A list comprehension with one item for each that it is given."""

    def __init__(self, watcher: Watcher, guard: Guard, place: Place, feed: Feed, loop: Loop) -> None:
        super().__init__(watcher, guard, place)
        self.feed, self.loop = feed, loop

    def collected(self, values: list[Any]) -> list[Any]:
        self.runs += 1
        if self.watcher.tracker and self.loop.rows and (trail := self.watcher.trail(self.feed)):
            trails = self.watcher.parts(self.feed) if self.feed.parts else None
            self.watcher.tracker.collected(self, values, trails or [trail], self.loop.rows)
        return values


class Store(Site):
    """An assignment or a `del`."""

    def __init__(self, watcher: Watcher, guard: Guard, place: Place) -> None:
        super().__init__(watcher, guard, place)
        self.feed, self.conditions = Feed(), Feed()
        self.names: list[tuple[str, Variable, Path]] = []
        self.deletes = False
        self.augments: str | None = None
        # By frame: the value, and the target that is being written.
        self.values: dict[int, Any] = {}
        self.writes: dict[int, tuple[Target, Any]] = {}

    def value(self, value: Any) -> Any:
        frame = id(_getframe(1))
        self.values[frame] = value
        if not self.augments:  # that evaluates its target first
            self.writes.pop(frame, None)
        return value

    def _part_at(self, frame: int, path: Path) -> tuple[Any, Lineage | None]:
        watcher = self.watcher
        value = whole = self.values.get(frame)
        trail = watcher.trail(self.feed)
        if path == ():
            return value, trail
        for place in path or ():
            value = _item_at(value, place)
        parts = watcher.parts(self.feed)
        own = parts[path[0]] if path and parts and path[0] < len(parts) else blurred(trail)
        if value is None and watcher.tracker:  # such as the rows of an array
            own = joined([own, blurred(watcher.tracker.trail_of(whole))])
        return value if path else None, own

    def follow_write(self, frame: int) -> None:
        """For the target that was evaluated last, and has by now been written."""
        if frame not in self.writes:
            return
        watcher, (target, write) = self.watcher, self.writes.pop(frame)
        (value, trail), condition = self._part_at(frame, target.path), watcher.condition(self.conditions)
        if write and watcher.tracker:
            write.condition = condition
            watcher.tracker.end_write(
                write, value, trail, watcher.parts(self.feed) if target.path == () else None
            )
        elif target.attribute and target.holder == (None, target.attribute) and not self.augments:
            watcher.trails[target.holder] = joined([trail, condition])
        else:
            watcher.extend(target.holder, joined([trail, condition]))

    def end(self) -> None:
        self.runs += 1
        watcher, frame = self.watcher, id(_getframe(1))
        self.follow_write(frame)
        condition = watcher.condition(self.conditions)
        parts = [self._part_at(frame, path) for _, _, path in self.names]
        self.values.pop(frame, None)
        for (name, variable, _), (value, trail) in zip(self.names, parts, strict=True):
            if watcher.tracker:
                watcher.tracker.bind(name, value)
            watcher.trails[variable] = joined([trail, condition])


def _item_at(value: Any, place: int) -> Any:
    """Only of a plain sequence, where looking runs none of the script's code."""
    return value[place] if type(value) in (tuple, list) and place < len(value) else None


class Target(Unpickled):
    """`owner[key]` or `owner.attribute`, on the left. The owner is not held: pandas counts references."""

    def __init__(self, store: Store, attribute: str | None, path: Path, holder: Variable | None) -> None:
        self.store, self.attribute, self.path, self.holder = store, attribute, path, holder

    def owner(self, owner: Any) -> Any:
        store, frame = self.store, id(_getframe(1))
        if store.writes.get(frame, (self,))[0] is not self:
            store.follow_write(frame)
        tracker = store.watcher.started()
        store.writes[frame] = self, tracker and tracker.begin_write(store, owner, self.attribute)
        return owner

    def key(self, key: Any) -> Any:
        if write := self.store.writes.get(id(_getframe(1)), (self, None))[1]:
            write.key = key
        return key
