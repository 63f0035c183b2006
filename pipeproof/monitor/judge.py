"""Judges the versions of one object: which transition a change is, and what it breaks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Set

from pipeproof.monitor.cells import Misfits, Values, is_valid
from pipeproof.monitor.expressions import Expression
from pipeproof.monitor.process import NEW, TYPE, UNEXPECTED, VALID, WITHIN, Process, Rule, Transition
from pipeproof.monitor.times import ocl_text, report_text
from pipeproof.monitor.violations import Tracked, Violation
from pipeproof.ocl.limits import EvaluationError
from pipeproof.ocl.reuse import Code, Frame
from pipeproof.ocl.values import Value

_Faults = list[tuple[Rule, str]]


class Judge:
    def __init__(self, process: Process, report: Callable[[Violation], None]) -> None:
        self.off: Set[str] = frozenset()
        """What is switched off."""
        self._process, self._report = process, report
        self._by_name = {each.name: each for each in process.transitions}
        leaving = {state: process.leaving(state) for state in (NEW, *process.states)}
        self._moves = {state: [t for t in some if t.target] for state, some in leaving.items()}
        self._deletions = {state: [t for t in some if not t.target] for state, some in leaving.items()}
        self._timed = {state: [t.name for t in some if t.within] for state, some in leaving.items()}
        self._final = {state for state in process.states if process.is_final(state)}
        # In these states a row can become anything.
        self._drifting = tuple(dict.fromkeys(t.sources[0] for t in process.transitions if t.is_blind_loop))
        self._invariants = [rule for rule in process.invariants if not rule.every]
        self._limited = [each for each in process.schema if each.values or each.ranges or each.invalid]
        # Spelling the time is costly, and most changes have no rule that asks for it.
        self._timeless = {
            (state,)
            for state, some in leaving.items()
            if not any(e.uses_now for e in self._expressions(some))
        }

    def _expressions(self, transitions: Sequence[Transition]) -> list[Expression]:
        rules = [*self._invariants, *(rule for each in transitions for rule in each.rules)]
        return [*(each.guard for each in transitions if each.guard), *(rule.expression for rule in rules)]

    def is_closed(self, tracked: Tracked) -> bool:
        return self._final.issuperset(tracked.states)

    def change(self, before: Tracked | None, values: Values, misfits: Misfits, time: int) -> Tracked:
        """The object after a change, which for a new object has nothing before it."""
        if before and before.absorbs(values, misfits):
            return before
        states = before.states if before else (NEW,)
        after = Tracked(values, misfits, (), {}, before.broken if before else ())
        now = None if states in self._timeless else ocl_text(time)
        frame = self._process.frame(values, before.values if before else None, now)
        if before and before.timers:
            self.expire(before, time, after)
        taken, faults = self._choose(self._moves, states, frame, before, after)
        name = taken[0].name if taken else None
        if len(taken) == 1:
            after.states = (taken[0].target or NEW,)
        elif taken:
            after.states = tuple(dict.fromkeys(each.target or NEW for each in taken))
        elif self._process.transitions:
            after.states = self._recover(before, after, frame, time)
        self._start_timers(before, after, name, time)
        if misfits or self._limited:
            self._check_cells(before, after, name, time)
        for rule, fault in faults:
            self._report_rule(rule, fault, name, time, before, after)
        if self._invariants:
            self._check_invariants(self._invariants, frame, name, time, before, after)
        return after

    def adopt(self, values: Values, misfits: Misfits, time: int) -> Tracked:
        """An object whose past is unknown. Its row tells its state, and its deadlines count from now."""
        adopted = Tracked(values, misfits, ())
        frame = self._frame(adopted, None, time)
        fitting = self._states_that_fit(frame) or self._drifting
        adopted.states = fitting or self._process.states
        if (
            self._process.transitions
            and not fitting
            and not self._guards_read_misfit(self._moves, None, adopted)
        ):
            self.unexpected(
                "The adopted object is in no state that a transition leads to.", time, None, adopted
            )
        self._start_timers(None, adopted, None, time)
        self._check_cells(None, adopted, None, time)
        self._check_invariants(self._invariants, frame, None, time, None, adopted)
        return adopted

    def is_in_mid_life(self, values: Values, time: int) -> bool:
        """Whether a row fits some state, but not a new object."""
        frame = self._frame(Tracked(values, {}, ()), None, time)
        if self._first_match(self._moves[NEW], frame):
            return False
        return bool(self._states_that_fit(frame) or self._drifting)

    def delete(self, before: Tracked, time: int) -> None:
        self.expire(before, time, None)
        frame = self._frame(before, before, time)
        taken, faults = self._choose(self._deletions, before.states, frame, before, before)
        for rule, fault in faults:
            self._report_rule(rule, fault, taken[0].name, time, before, None)
        # A state that has a transition for deleting allows no other deletion.
        is_over = any(state in self._final and not self._deletions[state] for state in before.states)
        if not (taken or is_over) and self._process.transitions:
            self.unexpected(f"The object was deleted while {_either(before.states)}.", time, before, None)

    def sweep(self, tracked: Tracked, rules: Sequence[Rule], time: int) -> None:
        self._check_invariants(rules, self._frame(tracked, None, time), None, time, None, tracked)

    def due(self, tracked: Tracked) -> int | None:
        """Its next deadline."""
        running = [
            (self._by_name[name], start) for name, start in tracked.timers.items() if start is not None
        ]
        return min((start + (transition.within or 0) for transition, start in running), default=None)

    def expire(self, tracked: Tracked, time: int, after: Tracked | None) -> None:
        """Reports each deadline that lies before this time, once."""
        for name, start in tracked.timers.items():
            transition = self._by_name[name]
            if start is not None and (due := start + (transition.within or 0)) < time:
                tracked.timers[name] = None
                if transition.deadline_switch not in self.off:
                    message = f"It did not come within {transition.within_text} of {report_text(start)}."
                    self._report(Violation(WITHIN, name, due, message, tracked, after))

    def refit(self, tracked: Tracked, time: int) -> None:
        """Makes an object that was stored under another version of the model fit this one."""
        schema = self._process.schema
        if not tracked.states or not set(tracked.states) <= set(self._moves):
            fitting = self._states_that_fit(self._frame(tracked, None, time))
            tracked.states = fitting or self._process.states
        timed = self._timed[tracked.states[0]] if len(tracked.states) == 1 else []
        tracked.timers = {name: tracked.timers.get(name, time) for name in timed}
        tracked.misfits = {name: cell for name, cell in tracked.misfits.items() if name in schema}
        known = {rule.name for rule in self._process.invariants}
        tracked.broken = tuple(name for name in tracked.broken if name in known)

    def unexpected(self, message: str, time: int, before: Tracked | None, after: Tracked | None) -> None:
        if UNEXPECTED not in self.off:
            self._report(Violation(UNEXPECTED, None, time, message, before, after))

    def _frame(self, after: Tracked, before: Tracked | None, time: int) -> Frame:
        return self._process.frame(after.values, before.values if before else None, ocl_text(time))

    def _first_match(self, transitions: Iterable[Transition], frame: Frame) -> Transition | None:
        for transition in transitions:
            if transition.guard is None or _value(transition.guard.run, frame) is True:
                return transition
        return None

    def _choose(
        self,
        ways: dict[str, list[Transition]],
        states: tuple[str, ...],
        frame: Frame,
        before: Tracked | None,
        after: Tracked,
    ) -> tuple[list[Transition], _Faults]:
        """What the change can be. An object whose state is in doubt gets the benefit of it."""
        sound: list[Transition] = []
        faulty: tuple[list[Transition], _Faults] = [], []
        for state in states:
            if transition := self._first_match(ways[state], frame):
                faults = self._faults(transition.rules, frame, before, after)
                if not faults:
                    sound.append(transition)
                elif not faulty[0] or len(faults) < len(faulty[1]):
                    faulty = [transition], faults
        return (sound, []) if sound else faulty

    def _faults(self, rules: Iterable[Rule], frame: Frame, before: Tracked | None, after: Tracked) -> _Faults:
        faults, has_misfits = [], after.misfits or (before and before.misfits)
        for rule in rules:
            if rule.switch in self.off or (has_misfits and _reads_misfit(rule.expression, before, after)):
                continue
            if (value := _value(rule.expression.run, frame)) is not True:
                faults.append((rule, _fault_text(value)))
        return faults

    def _recover(self, before: Tracked | None, after: Tracked, frame: Frame, time: int) -> tuple[str, ...]:
        """Reports a change that is no transition. It goes on from the row, to blame one fault once."""
        states = before.states if before else (NEW,)
        if not self._guards_read_misfit(states, before, after):
            what = f"No transition from {_either(states)}" if before else "No transition for a new object"
            self.unexpected(f"{what} matches the change.", time, before, after)
        fitting = self._states_that_fit(frame)
        kept = tuple(state for state in states if state in fitting)
        return kept or fitting or (states if before else (NEW, *self._process.states))

    def _guards_read_misfit(self, states: Iterable[str], before: Tracked | None, after: Tracked) -> bool:
        guards = (each.guard for state in states for each in self._moves[state] if each.guard)
        return any(_reads_misfit(guard, before, after) for guard in guards)

    def _states_that_fit(self, frame: Frame) -> tuple[str, ...]:
        """Those that a transition can have led to, as far as the row alone tells."""
        fitting = (
            each.target
            for each in self._process.transitions
            if each.target
            and not each.is_blind_loop
            and all(_value(part, frame) is True for part in each.row_parts)
        )
        return tuple(dict.fromkeys(fitting))

    def _start_timers(
        self, before: Tracked | None, after: Tracked, transition: str | None, time: int
    ) -> None:
        """A change that keeps the state restarts no timer but its own."""
        if before and before.states == after.states:
            after.timers = before.timers | ({transition: time} if transition in before.timers else {})
        elif len(after.states) == 1:
            after.timers = dict.fromkeys(self._timed[after.states[0]], time)

    def _check_cells(self, before: Tracked | None, after: Tracked, transition: str | None, time: int) -> None:
        """A bad cell is reported when it gets that way."""
        for name, cell in after.misfits.items():
            if TYPE not in self.off and not (before and before.misfits.get(name) == cell):
                message = f"The value of {name} is no {self._process.schema[name].type}."
                self._report(Violation(TYPE, transition, time, message, before, after, fields=(name,)))
        for field in self._limited:
            name, value = field.name, after.values[field.name]
            if (
                (not before or before.values[name] != value)
                and not is_valid(value, field)
                and VALID not in self.off
            ):
                message = f"The value of {name} is not among its valid ones."
                self._report(Violation(VALID, transition, time, message, before, after, fields=(name,)))

    def _check_invariants(
        self,
        rules: Sequence[Rule],
        frame: Frame,
        transition: str | None,
        time: int,
        before: Tracked | None,
        after: Tracked,
    ) -> None:
        """One is reported when it stops holding. One with `@pre` is reported on each change."""
        for rule in rules:
            expression = rule.expression
            if rule.switch in self.off or (expression.former_fields and not before):
                continue
            if _reads_misfit(expression, before, after):
                continue
            value = _value(expression.run, frame)
            if value is True:
                if rule.name in after.broken:
                    after.broken = tuple(name for name in after.broken if name != rule.name)
            elif rule.name not in after.broken:
                after.broken += () if expression.former_fields else (rule.name,)
                self._report_rule(rule, _fault_text(value), transition, time, before, after)

    def _report_rule(
        self,
        rule: Rule,
        fault: str,
        transition: str | None,
        time: int,
        before: Tracked | None,
        after: Tracked | None,
    ) -> None:
        expression = rule.expression
        read = expression.fields | expression.former_fields
        fields = tuple(name for name in self._process.schema.names if name in read)
        message = f"{fault} {rule.description}" if rule.description else fault
        self._report(Violation(rule.name, transition, time, message, before, after, expression.text, fields))


def _value(run: Code, frame: Frame) -> Value:
    """One object's data must not stop the monitor, so an error is a value here."""
    try:
        return run(frame)
    except EvaluationError as error:
        return error
    except (OverflowError, RecursionError):
        return EvaluationError("a value is too large")


def _fault_text(value: Value) -> str:
    if isinstance(value, EvaluationError):
        return f"The rule has no value: {value.message}."
    return "The rule does not hold." if value is False else "The rule is undefined, as a value is missing."


def _reads_misfit(expression: Expression, before: Tracked | None, after: Tracked) -> bool:
    """Such a cell has been reported, and what depends on it cannot be judged."""
    if after.misfits and not expression.fields.isdisjoint(after.misfits):
        return True
    return bool(before and before.misfits and not expression.former_fields.isdisjoint(before.misfits))


def _either(states: Iterable[str]) -> str:
    return " or ".join(state or "new" for state in states)
