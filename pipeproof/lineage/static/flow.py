"""The ways through a script: branches, loops and early exits."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from pipeproof.lineage.static import branches, calls, constants
from pipeproof.lineage.static.branches import Join, State
from pipeproof.lineage.static.expressions import Expressions
from pipeproof.lineage.static.tables import Name
from pipeproof.lineage.static.values import Data, Scope, Unknown, Value

_LONGEST_COUNT = 64
# Effort is counted in turns of loops and in calls.
_MOST_FOR_A_COUNT = 200
_MOST_IN_ALL = 50_000
_MOST_COLUMNS_FOR_NAMES = 50_000  # in all the tables that nested loops over names make


@dataclass
class Exits:
    """The ways that have left a block early, each with its state, its value and the test that led there."""

    ways: list[tuple[State, Value, Value]] = field(default_factory=list)


@dataclass
class Nest:
    """Loops over names, one inside the other."""

    most_columns: int
    is_cut: bool = False


class Flow(Expressions):
    """Following a statement gives whether the next one is reached."""

    def __init__(self) -> None:
        self._callers: list[Scope] = []
        self._exits: dict[type, Exits] = {}
        self._tests: list[Value] = []
        self._effort = 0
        self._nest: Nest | None = None

    @property
    def is_exhausted(self) -> bool:
        """From then on a loop is followed once, and a call not at all."""
        return self._effort > _MOST_IN_ALL

    def _block(self, statements: Sequence[ast.stmt]) -> bool:
        for statement in statements:
            rule: Callable[[ast.stmt], bool | None] | None = getattr(
                self, f"_{type(statement).__name__.lower()}", None
            )
            self.recorder.node = statement
            if rule and rule(statement) is False:
                return False
        return True

    def _capture(self, *more: Value) -> State:
        state = branches.capture([self.scope, *self._callers, *more])
        self._effort += len(state) // 50
        return state

    def _leave(self, node: ast.Return | ast.Break | ast.Continue) -> bool:
        value = self.evaluate(node.value) if isinstance(node, ast.Return) else None
        if exits := self._exits.get(type(node)):
            tests = [test for test in self._tests if isinstance(test, Data)]
            test = self.recorder.derived("if", tests) if tests else None
            exits.ways.append((self._capture(value), value, test))
        return False

    _return = _break = _continue = _leave

    def _raise(self, node: ast.Raise) -> bool:
        return False

    def _until(self, leaving: type, action: Callable[[], bool]) -> tuple[bool, Value]:
        """Runs an action, and joins the ways that left it by `return`, `break` or `continue` to its end."""
        outer, exits = self._exits, Exits()
        self._exits = {**outer, leaving: exits}
        goes_on = action()
        self._exits = outer
        if not exits.ways:
            return goes_on, None
        state, value, _ = (self._capture(), None, None) if goes_on else exits.ways.pop()
        for other, returned, test in reversed(exits.ways):
            join = Join(self.recorder, other, state, test)
            state, value = join.state(), join.value(returned, value)
        branches.restore(state)
        return True, value

    def _fork(self, test: Value, first: Callable[[], bool], second: Callable[[], bool]) -> bool:
        node, before = self.recorder.node, self._capture()
        self._tests.append(test)
        after = self._capture() if first() else None
        branches.restore(before)
        goes_on = second()
        self._tests.pop()
        self.recorder.node = node
        if after is not None:
            branches.restore(Join(self.recorder, after, self._capture(), test).state() if goes_on else after)
        return goes_on or after is not None

    def _if(self, node: ast.If) -> bool:
        test = self.evaluate(node.test)
        if (verdict := constants.truth(test)) is not None:
            return self._block(node.body if verdict else node.orelse)
        return self._fork(test, lambda: self._block(node.body), lambda: self._block(node.orelse))

    def _match(self, node: ast.Match) -> bool:
        def from_case(at: int) -> bool:
            if at == len(node.cases):
                return True
            return self._fork(subject, lambda: self._block(node.cases[at].body), lambda: from_case(at + 1))

        subject = self.evaluate(node.subject)
        return from_case(0)

    def items_of(self, value: Value) -> Iterator[Value]:
        """A long or costly count is cut short: one last turn, with an unknown number, stands for the rest."""
        items, start = calls.iterate(self.recorder, value), self._effort
        if len(items) > 1 and all(isinstance(item, str) for item in items):
            yield from self._names_in_turn(items)
            return
        is_count = isinstance(value, range)
        for item in items:
            self._effort += 1
            if is_count and (len(items) > _LONGEST_COUNT or self._effort - start > _MOST_FOR_A_COUNT):
                yield Unknown()
                return
            yield item
            if self.is_exhausted:
                return

    def _names_in_turn(self, names: list[Value]) -> Iterator[Value]:
        """So is one loop over names inside another, as for the products of all pairs of columns."""
        outer = self._nest
        self._nest = nest = outer or Nest(self.recorder.columns_made + _MOST_COLUMNS_FOR_NAMES)
        try:
            for name in names:
                self._effort += 1
                nest.is_cut |= bool(outer) and self.recorder.columns_made > nest.most_columns
                if nest.is_cut or self.is_exhausted:
                    yield Unknown()
                    return
                yield name
        finally:
            self._nest = outer

    def _for(self, node: ast.For) -> bool:
        def turn(item: Value) -> bool:
            self.assign(node.target, item.but(sure=True) if isinstance(item, Name) else item)
            return self._until(ast.Continue, lambda: self._block(node.body))[0]

        def perhaps_turn(item: Value) -> bool:
            self.recorder.node = node
            if isinstance(item, Name) and not item.sure:
                return self._fork(None, lambda: turn(item), lambda: True)
            return turn(item)

        items = self.items_of(self.evaluate(node.iter))
        return self._until(ast.Break, lambda: all(map(perhaps_turn, items)) and self._block(node.orelse))[0]

    def _while(self, node: ast.While) -> bool:
        def turn() -> bool:
            return self._until(ast.Continue, lambda: self._block(node.body))[0]

        def turns() -> bool:
            start = self._effort
            for _ in range(_LONGEST_COUNT):
                is_costly = self.is_exhausted or self._effort - start > _MOST_FOR_A_COUNT
                verdict = constants.truth(self.evaluate(node.test))
                self._effort += 1
                if verdict is False:
                    return True
                if verdict is None or isinstance(node.test, ast.Constant) or is_costly:
                    break
                if not turn():
                    return False
            return turn()

        return self._until(ast.Break, turns)[0]

    def _with(self, node: ast.With) -> bool:
        for item in node.items:
            value = self.evaluate(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, value)
        return self._block(node.body)

    def _try(self, node: ast.Try) -> bool:
        """Follows the way on which nothing fails, and a handler only where the body is sure to raise."""
        goes_on = self._block([*node.body, *node.orelse])
        if not goes_on and node.handlers and isinstance(node.body[-1], ast.Raise):
            goes_on = self._block(node.handlers[0].body)
        return self._block(node.finalbody) and goes_on

    _trystar = _try
