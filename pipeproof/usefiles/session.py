"""A model with its objects: runs statements, evaluates expressions and checks invariants."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pipeproof.errors import PipeproofError, Position
from pipeproof.ocl.limits import EvaluationError
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import Type
from pipeproof.ocl.values import Collection, TupleValue, Value, format_result
from pipeproof.usefiles import plain, structure
from pipeproof.usefiles.checker import UseChecker, Warn, ignore
from pipeproof.usefiles.interpreter import Judgement
from pipeproof.usefiles.journal import Entry
from pipeproof.usefiles.machine import Console, Machine
from pipeproof.usefiles.model import Invariant, UseClass, UseModel
from pipeproof.usefiles.soil import StatementChecker
from pipeproof.usefiles.state import Object, State, StatementError
from pipeproof.usefiles.syntax import parse_query, parse_statement
from pipeproof.usefiles.world import UseWorld

INPUT = Position("<input>")


class Silence:
    """The console of a session that nobody watches."""

    def judged(self, judgement: Judgement) -> None:
        pass

    def note(self, warning: str) -> None:
        pass

    def write(self, text: str) -> None:
        pass

    def read_line(self) -> str | None:
        return None


@dataclass(frozen=True)
class InvariantResult:
    """`holds` is None where the invariant could not be evaluated, for the reason in `fault`."""

    holds: bool | None
    violators: list[Object]
    fault: EvaluationError | None = None


class _VariableTypes(Mapping[str, Type]):
    """A script's variable has the type of the value that it holds."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._frame = machine, machine.frame

    def __getitem__(self, name: str) -> Type:
        if name not in self._frame:
            raise KeyError(name)
        value = self._frame[name]
        declared = self._frame.types.get(name) if isinstance(value, Collection | TupleValue) else None
        return declared or self._machine.type_of(value)

    def __iter__(self) -> Iterator[str]:
        # Only hints ask for all names, and to compare a misspelt one with thousands takes too long.
        return itertools.islice(itertools.chain(self._frame.variables, self._frame.state.objects), 500)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Session:
    def __init__(self, model: UseModel, console: Console | None = None, warn: Warn = ignore) -> None:
        self.model = model
        self._console, self._warn = console or Silence(), warn
        self.reset()

    def reset(self) -> None:
        self.state = State(self.model)
        self.machine = Machine(self.state, self._console)
        self._done: list[int] = []  # the journal's mark before each statement
        self._undone: list[list[Entry]] = []

    @property
    def world(self) -> UseWorld:
        self.machine.interpreter.refresh()
        return self.machine.interpreter.world

    @property
    def variable_types(self) -> Mapping[str, Type]:
        return _VariableTypes(self.machine)

    def _class_of_object(self, name: str) -> UseClass | None:
        return instance.cls if (instance := self.state.objects.get(name)) else None

    def execute(self, text: str, origin: Position = INPUT) -> None:
        """Runs what follows a `!`. A statement that fails leaves the state as it was."""
        mark = self.state.journal.mark()
        try:
            if not plain.run(self.machine, text, origin):
                self.execute_parsed(text, origin)
        except BaseException as error:  # an interrupt, too
            if not (isinstance(error, StatementError) and error.keeps_changes):
                self.state.journal.roll_back(mark)
            if isinstance(error, RecursionError):
                raise StatementError("The calls are nested too deeply.", origin) from None
            if isinstance(error, PipeproofError):
                error.position = error.position or origin
            raise
        finally:
            if self.state.journal.mark() > mark:
                self._done.append(mark)
                self._undone.clear()

    def execute_parsed(self, text: str, origin: Position) -> None:
        syntax = parse_statement(text, origin)
        checker = StatementChecker(
            syntax.source, self.model, self.variable_types, self._warn, objects=self._class_of_object
        )
        self.machine.run(checker.statement(syntax.tree), self.machine.frame)

    def undo(self) -> None:
        if not self._done:
            raise StatementError("Nothing to undo.")
        self._undone.append(self.state.journal.roll_back(self._done.pop()))

    def redo(self) -> None:
        if not self._undone:
            raise StatementError("Nothing to redo.")
        self._done.append(self.state.journal.mark())
        self.state.journal.replay(self._undone.pop())

    def compile(self, text: str, origin: Position = INPUT) -> Expression:
        syntax = parse_query(text, origin)
        checker = UseChecker(
            syntax.source, self.model, self.variable_types, self._warn, objects=self._class_of_object
        )
        return checker.check(syntax.tree)

    def evaluate(self, text: str, origin: Position = INPUT) -> Value:
        """The value of an OCL expression, which sees the objects and the script's variables by name."""
        return self.value_of(self.compile(text, origin))

    def value_of(self, expression: Expression) -> Value:
        self.machine.interpreter.memory.clear()
        return self.machine.interpreter.evaluate(expression, self.machine.frame)

    def format(self, value: Value) -> str:
        """`VALUE : Type`, as USE prints it."""
        return format_result(value, self.world)

    def check_structure(self) -> Iterator[str]:
        """A paragraph for each violation of a multiplicity, a subset or a composition."""
        try:
            yield from structure.violations(self.world)
        except EvaluationError as error:
            yield f"Error: A derived end could not be evaluated: {error.message}."

    def check_invariant(self, invariant: Invariant, find_all: bool = False) -> InvariantResult:
        """Stops at the object that decides it, unless it is to `find_all` that violate it."""
        evaluate, names = self.machine.interpreter.evaluate, invariant.variables
        violators: dict[Object, None] = {}
        is_witnessed = False
        try:
            for objects in itertools.product(self.world.instances(invariant.context), repeat=len(names)):
                holds = evaluate(invariant.body, dict(zip(names, objects, strict=True))) is True
                is_witnessed |= holds
                if not holds:
                    violators[objects[0]] = None
                if holds is invariant.is_existential and not find_all:
                    break
        except EvaluationError as error:
            return InvariantResult(None, [], error)
        holds = is_witnessed if invariant.is_existential else not violators
        return InvariantResult(holds != invariant.is_negated, list(violators))
