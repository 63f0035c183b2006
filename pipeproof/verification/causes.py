"""The likely cause of a failure, in a line. It never changes a verdict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from pipeproof.errors import PipeproofError
from pipeproof.execution.chain import Chain, Link
from pipeproof.execution.engines import Question, ask
from pipeproof.metamodel.outline import Scalar, spell
from pipeproof.ocl.instances import Instance
from pipeproof.transforms.binding import apply
from pipeproof.transforms.definition import Surroundings, Write
from pipeproof.transforms.parameters import Choice, Flag
from pipeproof.transforms.schema import Deferred
from pipeproof.verification.checks import Check

_MOST_ROWS_FOR_TRIALS = 500_000


class Causes:
    def __init__(self, chain: Chain) -> None:
        self.chain, self.engine = chain, chain.engine
        self._known: dict[Instance, str | None] = {}

    def of(self, check: Check) -> str | None:
        """What the contract recognises; else another meaning of the step that fits; else a common slip."""
        subject = check.subject
        if subject not in self._known:
            cause = self.stated(subject)
            if cause is None and check.compares_cells:
                other = (
                    self._other_meaning(check.link, check.write, subject)
                    if check.link and check.write
                    else None
                )
                cause = other or self._text(ask(subject, "commonCause()"))
            self._known[subject] = cause
        return self._known[subject]

    def stated(self, contract: Instance) -> str | None:
        return self._text(ask(contract, "cause()"))

    def _text(self, question: Question) -> str | None:
        [answer] = self.engine.values([question])
        return answer if isinstance(answer, str) else None

    def _other_meaning(self, link: Link, write: Write, subject: Instance) -> str | None:
        if link.input.size > _MOST_ROWS_FOR_TRIALS:
            return None
        slots = {name: subject.slots[name] for name in ("output", "result", "target")}
        trials = {
            spelled: ask(self.chain.contract(other, write, **slots), "wrongRows()->isEmpty()")
            for spelled, other in self._variants(link)
        }
        own, *answers = self.engine.values([ask(subject, "wrongRows()->isEmpty()"), *trials.values()])
        fitting = [f"`{spelled}`" for spelled, answer in zip(trials, answers, strict=True) if answer is True]
        if own is True or not fitting:
            return None
        return f"The table is what the step would give with {' or '.join(fitting[:3])}."

    def _variants(self, link: Link) -> Iterator[tuple[str, Link]]:
        """The same transformation with one of its choices changed."""
        application, world = link.application, self.chain.world
        call, field = application.call, application.source and Scalar(application.source.name)
        around = Surroundings(world.contracts, {name: view.schema for name, view in world.tables.items()})
        around.discover = lambda table, name: self.chain.categories(link.input, table, name)
        for name, parameter in application.definition.parameters.items():
            kind = parameter.kind
            options = (
                kind.options.values() if isinstance(kind, Choice) else [True, False] * isinstance(kind, Flag)
            )
            for option in (
                each for each in options if each != application.arguments[name] and name != "type"
            ):
                arguments = replace(call.arguments, entries=call.arguments.entries | {name: spell(option)})
                try:
                    other = apply(replace(call, arguments=arguments), field, link.input.schema, around)
                except (PipeproofError, Deferred):
                    continue
                if other.effect.writes == application.effect.writes:
                    yield (
                        f"{name}: {str(option).lower() if isinstance(option, bool) else option}",
                        replace(link, application=other),
                    )
