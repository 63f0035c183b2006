"""Protocol state machines: a call needs a transition that is enabled before it and fits after it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from pipeproof.ocl.tree import Expression
from pipeproof.ocl.values import Value
from pipeproof.usefiles.interpreter import UseInterpreter
from pipeproof.usefiles.model import StateMachine, Transition, UseOperation
from pipeproof.usefiles.state import Object, StatementError

Enabled: TypeAlias = dict[StateMachine, list[Transition]]


def check_start(interpreter: UseInterpreter, instance: Object) -> None:
    for machine in instance.cls.all_machines():
        if not _holds(interpreter, machine.states[machine.start], {"self": instance}):
            raise StatementError(f"The new object breaks the invariant of `{machine.name}::{machine.start}'.")


def enabled(interpreter: UseInterpreter, operation: UseOperation, arguments: Mapping[str, Value]) -> Enabled:
    """A machine that never mentions the operation has no say in it."""
    instance, found = arguments["self"], {}
    for machine in instance.cls.all_machines():
        if triggered := [each for each in machine.transitions if each.trigger == operation.name]:
            state = interpreter.world.state_of(instance, machine)
            leaving = [each for each in triggered if each.source == state]
            found[machine] = [each for each in leaving if _holds(interpreter, each.guard, arguments)]
            if not found[machine]:
                call = interpreter.describe(operation, arguments)
                raise StatementError(f"In state `{state}', `{machine.name}' has no transition for `{call}'.")
    return found


def fire(
    interpreter: UseInterpreter,
    operation: UseOperation,
    candidates: Enabled,
    arguments: Mapping[str, Value],
    since: int,
) -> None:
    state = interpreter.world.state
    for machine, transitions in candidates.items():
        targets = {
            each.target
            for each in transitions
            if _holds(interpreter, each.postcondition, arguments, since)
            and _holds(interpreter, machine.states[each.target], arguments)
        }
        if len(targets) != 1:
            call = interpreter.describe(operation, arguments)
            fitting = "several transitions fit" if targets else "no transition fits"
            raise StatementError(f"In `{machine.name}', {fitting} the state after `{call}'.")
        state.journal.write(state.protocol_states, (arguments["self"], machine), targets.pop())


def _holds(
    interpreter: UseInterpreter,
    condition: Expression | None,
    arguments: Mapping[str, Value],
    since: int | None = None,
) -> bool:
    return condition is None or interpreter.holds(condition, arguments, since)
