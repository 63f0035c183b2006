"""Evaluates OCL on a state that changes, with the contracts of queries and of constructors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pipeproof.ocl.dialect import USE
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.model import Class, Feature
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.values import TupleValue, Value, format_value, within_nesting
from pipeproof.usefiles.journal import Snapshot
from pipeproof.usefiles.model import Condition, ConditionKind, UseClass, UseOperation
from pipeproof.usefiles.state import State
from pipeproof.usefiles.world import DataValue, MultiplicityError, UseWorld


@dataclass(frozen=True)
class Verdict:
    condition: Condition
    holds: bool


@dataclass(frozen=True)
class Judgement:
    """The pre- or the postconditions of one call. `style` says how USE reports them."""

    kind: ConditionKind
    call: str
    verdicts: list[Verdict]
    style: str  # "entered", "called" or "queried"

    @property
    def broken(self) -> list[Condition]:
        return [each.condition for each in self.verdicts if not each.holds]


Report = Callable[[Judgement], None]


class UseInterpreter(Interpreter):
    """What it has computed stays valid until the state changes, so one `check` shares its indexes."""

    world: UseWorld

    def __init__(self, state: State, report: Report, with_past: bool = True) -> None:
        super().__init__(UseWorld(state), USE, memoize=True)
        self.world.interpreter = self
        self._journal, self._report = state.journal, report
        self._past = UseInterpreter(state, lambda judgement: None, with_past=False) if with_past else None
        self._version = state.journal.version
        self._is_judging = False

    def refresh(self) -> None:
        if self._version != self._journal.version:
            self._version = self._journal.version
            self.memory.clear()

    def evaluate(self, expression: Expression, variables: Mapping[str, Value]) -> Value:
        self.refresh()
        return super().evaluate(expression, variables)

    def holds(self, expression: Expression, variables: Mapping[str, Value], since: int | None = None) -> bool:
        """Whether a condition is true. `since` is the journal's mark that `@pre` refers to."""
        outer = self.previous, self._is_judging
        self.previous, self._is_judging = None, True
        if since is not None and self._past:
            self.previous, self._past.world.snapshot = self._past, Snapshot(self._journal, since)
            self._past.memory.clear()
            self.memory.clear()
        try:
            return self.evaluate(expression, variables) is True
        except MultiplicityError:
            return False
        finally:
            self.previous, self._is_judging = outer

    def judge(
        self,
        kind: ConditionKind,
        operation: UseOperation,
        variables: Mapping[str, Value],
        style: str,
        since: int | None = None,
    ) -> bool:
        """Evaluates and reports all conditions of one kind."""
        conditions = operation.conditions[kind]
        verdicts = [Verdict(each, self.holds(each.body, variables, since)) for each in conditions]
        all_hold = all(each.holds for each in verdicts)
        if not all_hold or (verdicts and style == "entered"):
            self._report(Judgement(kind, self.describe(operation, variables), verdicts, style))
        return all_hold

    def describe(self, operation: UseOperation, variables: Mapping[str, Value]) -> str:
        names = ["self", *(name for name, _ in operation.parameters)]
        arguments = (f"{name}:{format_value(variables[name], self.world)}" for name in names)
        return f"{operation}({', '.join(arguments)})"

    def redefinition(self, cls: Class, feature: Feature) -> Feature:
        """A subclass cannot redefine an attribute, and the world follows redefined roles itself."""
        return feature

    def method(self, cls: Class, name: str) -> Callable[..., Value]:
        compute = super().method(cls, name)
        operation = cls.operation(name)
        assert isinstance(operation, UseOperation)
        if not any(operation.conditions.values()):
            return compute
        names = ["self", *(parameter for parameter, _ in operation.parameters)]

        def checked(*arguments: Value) -> Value:
            if self._is_judging:  # a postcondition may well call its own query
                return compute(*arguments)
            variables = dict(zip(names, arguments, strict=True))
            self.judge("pre", operation, variables, "queried")
            result = compute(*arguments)
            self.judge("post", operation, variables | {"result": result}, "queried")
            return result

        return checked

    def construct(self, cls: UseClass, arguments: Sequence[Value]) -> DataValue:
        assert cls.constructor
        parts: dict[str, Any] = {
            name: each for (name, _), each in zip(cls.constructor.parameters, arguments, strict=True)
        }
        value: DataValue = within_nesting(DataValue(cls, TupleValue(parts)))
        if not self._is_judging:
            self.judge("pre", cls.constructor, {"self": value, **parts}, "queried")
            self.judge("post", cls.constructor, {"self": value, **parts}, "queried")
        return value
