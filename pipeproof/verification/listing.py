"""Lists the conditions of a step: those of each transformation, the frame, and the user's own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pipeproof.errors import PipeproofError
from pipeproof.execution.chain import Chain, Link
from pipeproof.execution.engines import Question
from pipeproof.execution.views import View
from pipeproof.ocl import tree
from pipeproof.ocl.instances import Instance
from pipeproof.ocl.types import BOOLEAN
from pipeproof.transforms.contracts import Condition
from pipeproof.transforms.definition import Rows, Write
from pipeproof.transforms.flow import own_condition
from pipeproof.transforms.schema import Deferred
from pipeproof.verification.checks import Check
from pipeproof.verification.report import Verdict

_KINDS = ("pre", "post", "inv")


class Listing:
    def __init__(self, chain: Chain, links: Sequence[Link], has_deviated: bool) -> None:
        self.chain, self.step, self.world = chain, chain.step, chain.world
        self.has_deviated, self.names = has_deviated, links[-1].result.schema.names if links else []
        kinds = {call.definition.name for call in self.step.calls}
        self.transformation = kinds.pop() if len(kinds) == 1 else "job"
        self.position = 1 if len(links) == 1 else None

    def of_step(self, kind: str, name: str, field: str | None = None, table: str | None = None) -> Verdict:
        table = table if len(self.step.tables) > 1 else None
        return Verdict(self.step.name, self.position, self.transformation, field, kind, name, table=table)

    def of_link(
        self, position: int, link: Link, output: View, *, once: bool = True, **slots: Any
    ) -> Iterator[Check]:
        """Without `once`, only the conditions on written fields."""
        application, saved = link.application, self.world.table(output)
        writes: Sequence[Write | None] = application.effect.writes or [None]
        subjects = [
            self.chain.contract(
                link, write, output=saved, result=saved.find(write.name) if write else None, **slots
            )
            for write in writes
        ]
        whole = subjects[0] if len(subjects) == 1 else self.chain.contract(link, None, output=saved, **slots)
        conditions = self.world.contracts.of(application.definition).conditions
        for condition in sorted(conditions, key=lambda each: _KINDS.index(each.constraint.kind)):
            if not condition.is_per_field:
                pairs = [(writes[0] if len(writes) == 1 else None, whole)] * once
            else:
                pairs = [(write, subject) for write, subject in zip(writes, subjects, strict=True) if write]
            for write, subject in pairs:
                source, target = application.source_of(write), write.name if write else None
                name, kind = application.definition.name, condition.constraint.kind
                verdict = Verdict(
                    self.step.name, position, name, source or target, kind, condition.name, target=target
                )
                if check := self._check(condition, subject, verdict):
                    check.link, check.write, check.obstacle = link, write, link.obstacle
                    check.compares_cells = condition.is_per_field and kind != "pre"
                    check.shown = (source,) if source else ()
                    if check.compares_cells and subject.slots["result"] is None:
                        check.obstacle = f"the table lacks the field {target!r}"
                    yield check

    def of_frame(
        self, expected: View, output: View, written: set[str], rows: Rows, checks_order: bool
    ) -> Iterator[Check]:
        contract, ours, saved = (
            self.world.contracts.frame,
            self.world.table(expected),
            self.world.table(output),
        )
        slots = {
            "input": ours,
            "output": saved,
            "checksRows": rows in (Rows.SAME, Rows.DEFINED),
            "checksOrder": checks_order,
            "isOpen": expected.schema.is_open,
            "filters": [contract for contract, _ in expected.doubts],
            "doubtful": [self.world.numbers(marks, ours) for _, marks in expected.doubts],
        }
        whole = self.world.instance(contract.cls, slots)
        passed_on = [name for name in expected.schema.names if name not in written and name in output.schema]
        for condition in sorted(contract.conditions, key=lambda each: each.is_per_field):
            for name in passed_on * (rows is not Rows.UNKNOWN) if condition.is_per_field else [None]:
                roles = {"source": ours.find(name), "target": ours.find(name), "result": saved.find(name)}
                subject = self.world.instance(contract.cls, slots | roles) if name else whole
                verdict = self.of_step(condition.constraint.kind, condition.name, name, output.name)
                if check := self._check(condition, subject, verdict):
                    check.compares_cells = condition.is_per_field
                    yield check

    def of_user(
        self, kind: str, input: View, output: View | None, saved: Mapping[str, View]
    ) -> Iterator[Check]:
        tables = {**self.world.tables, **saved, "input": replace(input, paired=None)} | (
            {"output": output} if output else {}
        )
        schemas = {name: view.schema for name, view in tables.items()}
        for name, node in self.step.own_conditions(kind).items():
            try:
                expression = own_condition(kind, node, schemas, self.world.contracts)
            except (PipeproofError, Deferred) as problem:
                if isinstance(problem, PipeproofError) and not self._deviates(output):
                    raise
                subject, body = self.world.table(input), tree.Literal(BOOLEAN, None)
                yield Check(
                    self.of_step(kind, name),
                    subject,
                    body,
                    "",
                    obstacle="it names a field that is not at hand",
                )
                continue
            verdict = replace(self.of_step(kind, name), ocl=expression.text)
            sentence = f"`{' '.join(expression.text.split())}` does not hold"
            check = Check(verdict, self.world.expression(expression, tables), expression.body, sentence)
            check.shown = tuple(
                field
                for view in (output or input, *tables.values())
                for field in view.schema.names
                if field in expression.fields
            )
            check.before = input if expression.uses_pairs else None
            yield check

    def _deviates(self, output: View | None) -> bool:
        """Whether a table is not as the model has it, so that a fault in an expression may be the run's."""
        return self.has_deviated or bool(output and any(name not in output.schema for name in self.names))

    def _check(self, condition: Condition, subject: Instance, verdict: Verdict) -> Check | None:
        if (
            condition.premise
            and self.chain.engine.value(Question(condition.premise, {"self": subject})) is not True
        ):
            return None
        verdict.ocl = condition.constraint.text
        names = {"{field}": verdict.field or "", "{target}": verdict.target or verdict.field or ""}
        sentence = " ".join(_filled(word, names) for word in condition.sentence.split(" "))
        return Check(verdict, subject, condition.constraint.body, sentence, condition.only_warns)


def _filled(word: str, names: Mapping[str, str]) -> str:
    return next((word.replace(mark, name) for mark, name in names.items() if mark in word), word)
