"""Judges one step on its own actual input."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from pipeproof.execution.chain import Chain, Link
from pipeproof.execution.engines import ask
from pipeproof.execution.run_tables import Loaded
from pipeproof.execution.views import Cells, Unavailable, View
from pipeproof.ocl.values import Value
from pipeproof.transforms.definition import Rows
from pipeproof.verification.alignment import Alignment, as_column
from pipeproof.verification.causes import Causes
from pipeproof.verification.checks import Check
from pipeproof.verification.examples import MASK, Offences
from pipeproof.verification.listing import Listing
from pipeproof.verification.pairing import Pairing
from pipeproof.verification.report import Verdict

_LEAST_ROWS_SPARED = 20_000
_COULD_BE_MOVED = """
    let due = wrongRows()->collect(j | wanted(j))->select(v | v.isDefined()) in
    let found = result.known(wrongRows()) in
    due->size() = found->size()
    and result.same(result.least(due), result.least(found), 0.0)
    and result.same(result.greatest(due), result.greatest(found), 0.0)"""


@dataclass(frozen=True)
class Failure:
    """A failed condition, while its rows can still be read."""

    verdict: Verdict
    check: Check
    offences: Offences


Observer = Callable[[Failure], None]


class Judge:
    def __init__(
        self,
        chain: Chain,
        input: View,
        links: Sequence[Link],
        examples: int,
        observers: Sequence[Observer],
        has_deviated: bool,
        pairing: type[Pairing] = Pairing,
    ) -> None:
        self.chain, self.step, self.engine = chain, chain.step, chain.engine
        self.input, self.links, self.examples, self.observers = input, links, examples, observers
        self.alignment = Alignment(chain, links, input, pairing)
        self.listing = Listing(chain, links, has_deviated)
        self.causes = Causes(chain)
        self.saved: dict[str, View] = {}
        self.answers: dict[Check, Value | Unavailable] = {}
        """The first verdicts are those of these checks, in this order."""

    def judge(self, saved: dict[str, Loaded]) -> list[Verdict]:
        """`saved` holds those of the step's tables that the run has."""
        views = {name: loaded.view for name, loaded in saved.items()}
        checks, answers = self.answered(views)
        self.saved, self.answers = views, dict(zip(checks, answers, strict=True))
        verdicts = []
        for check, answer in zip(checks, answers, strict=True):
            verdicts.append(self._conclude(check, answer, checks, list(saved)))
            # An absent table's conditions count as skipped, unless its input already rules it out.
            if not saved and verdicts[-1].status != "failed":
                reason = f"the run has no table {self.step.tables[0]!r}"
                verdicts[-1] = replace(
                    check.verdict, status="skipped", message=reason, violations=0, examples=[]
                )
        for name, loaded in saved.items():
            verdicts += (
                self._lenient(each, loaded.table.rows)
                for each in misfit_verdicts(
                    loaded, self.listing.of_step("post", "types", table=name), self.examples
                )
            )
            self._explain_empty_rows(verdicts, loaded)
        for call in self.chain.idle if saved else ():
            name = call.definition.name
            idle = replace(
                self.listing.of_step("pre", "field"), transformation=name, status="warning", violations=1
            )
            verdicts.append(self._lenient(replace(idle, message=f"the `field` of {name} picks no field"), 0))
        return [*verdicts, *self._unchecked()]

    def answered(self, saved: dict[str, View]) -> tuple[list[Check], list[Value | Unavailable]]:
        """Rows are first taken to be in place. Only if that fails is a better pairing looked for."""
        by_place: list[Cells | None] = [None] * len(saved)
        try:
            is_drawn = self.alignment.last_rows is Rows.DRAWN
            in_place = not is_drawn and all(
                view.size == self.alignment.expected.size for view in saved.values()
            )
        except Unavailable:
            return self._ask(saved, by_place)
        if in_place and len(saved) == 1:
            [view] = saved.values()
            self.engine.meet(self.alignment.expected, view, self.alignment.passed_on)
        if in_place or not saved:
            checks, answers = self._ask(saved, by_place)
            failed = [
                check
                for check, answer in zip(checks, answers, strict=True)
                if check.depends_on_pairing and answer is not True and not isinstance(answer, Unavailable)
            ]
            if not failed or self._is_surely_in_place(saved, failed):
                return checks, answers
        try:
            pairings = self.alignment.pair(
                list(saved.values()), len(saved) == 1 and all(map(self._checks_order, saved.values()))
            )
        except Unavailable:
            pairings = by_place
        return (checks, answers) if in_place and not any(pairings) else self._ask(saved, pairings)

    def _is_surely_in_place(self, saved: dict[str, View], failed: Sequence[Check]) -> bool:
        """Spares a large table the search, if most columns match row for row and another's cells are new."""
        if len(saved) != 1:
            return False
        [view] = saved.values()
        if view.size < _LEAST_ROWS_SPARED or 2 * len(self.chain.world.twins) < len(view.columns):
            return False
        subjects = dict.fromkeys(check.subject for check in failed if check.compares_cells)
        could_be_moved = self.engine.values([ask(subject, _COULD_BE_MOVED) for subject in subjects])
        return self._checks_order(view) and any(answer is False for answer in could_be_moved)

    def _ask(
        self, saved: dict[str, View], pairings: Sequence[Cells | None]
    ) -> tuple[list[Check], list[Value | Unavailable]]:
        checks = list(self._checks(saved, dict(zip(saved, pairings, strict=True))))
        for check in checks:
            if self.step.judging.leniency_for(check.verdict.name).severity == "off":
                check.obstacle = "the model switches it off"
            elif not saved and (check.verdict.kind != "pre" or check.only_warns):
                check.obstacle = "its table is absent"
        asked = [check for check in checks if not check.obstacle]
        answers = dict(zip(asked, self.engine.values([check.question for check in asked]), strict=True))
        return checks, [
            answers[check] if check in answers else Unavailable(check.obstacle) for check in checks
        ]

    def _checks(self, saved: dict[str, View], pairings: dict[str, Cells | None]) -> Iterator[Check]:
        alignment, listing, tables = self.alignment, self.listing, self.step.tables
        views = {
            n: saved.get(n) or View.unknown(n, alignment.expected.schema, f"the run has no table {n!r}")
            for n in tables
        }
        aligned = {name: alignment.align(view, pairings.get(name)) for name, view in views.items()}
        parts = [links[-1].output for links, _ in aligned.values() if links]
        yield from listing.of_user("pre", self.input, None, {})
        for name, (links, expected) in aligned.items():
            for position, each in enumerate(links, 1):
                decides_order = each.link is alignment.sorter and not expected.is_ordered
                once = name == tables[0]
                for check in listing.of_link(
                    position, each.link, each.output, once=once, parts=parts, decidesOrder=decides_order
                ):
                    changes_rows = each.link.application.effect.rows is not Rows.SAME
                    if changes_rows and not each.keeps_rows and check.verdict.kind == "post":
                        check.obstacle = "the rows that it leaves were never saved"
                    check.verdict.table = name if len(tables) > 1 and check.compares_cells else None
                    yield check
            pairing = pairings.get(name)
            if len(tables) > 1 and name in saved and self._checks_order(saved[name]):
                # Paired together with the other part, equal rows could seem out of order.
                with suppress(Unavailable):
                    [pairing] = alignment.pair([saved[name]], order_counts=True)
            output = replace(views[name], paired=as_column(pairing))
            checks_order = self._checks_order(views[name])
            yield from listing.of_frame(
                expected, output, alignment.written, alignment.last_rows, checks_order
            )
        yield from listing.of_user(
            "post", self.input, alignment.to_input(views[tables[0]], pairings.get(tables[0])), views
        )

    def _checks_order(self, saved: View) -> bool:
        return self.alignment.expected.is_ordered and self.leaves_order(saved)

    def leaves_order(self, saved: View) -> bool:
        """Whether later steps may rely on the order of the saved table."""
        order = self.step.judging.order
        return order == "same" or self.alignment.sorter is not None or (order is None and saved.is_ordered)

    def _conclude(
        self, check: Check, answer: Value | Unavailable, checks: Sequence[Check], saved: list[str]
    ) -> Verdict:
        verdict = replace(check.verdict, interpreted=self.engine.interpreted.get(check.question))
        if isinstance(answer, Unavailable):
            return replace(verdict, status="skipped", message=str(answer))
        if answer is True:
            return replace(verdict, sampled=self.engine.sampled.get(check.question))
        verdict.status, verdict.message, verdict.violations = (
            "warning" if check.only_warns else "failed",
            check.sentence,
            1,
        )
        try:
            offences = Offences(self.engine, check, saved)
            verdict.violations, verdict.counts_rows = offences.count(), offences.are_rows
            verdict.examples = offences.examples(self.examples)
            if verdict.kind != "pre":
                verdict.cause = self._cause(check, checks)
            for observer in self.observers:
                observer(Failure(verdict, check, offences))
        except Unavailable:
            pass  # the verdict stands without its rows
        subject = check.subject.slots.get("input" if verdict.kind == "pre" else "output")
        return self._lenient(verdict, _size(subject.view if subject else self.input))

    def _cause(self, check: Check, checks: Sequence[Check]) -> str | None:
        if check.link or check.compares_cells:
            return self.causes.of(check)
        if check.verdict.name == "fields" and "checksRows" in check.subject.slots:
            ours, saved = (check.subject.slots[side].view.schema for side in ("input", "output"))
            odd = {"lacks": ours.without(saved.names).names, "also has": saved.without(ours.names).names}
            return " ".join(
                f"It {verb} {', '.join(map(repr, names[:10]))}." for verb, names in odd.items() if names
            )
        if check.verdict.name not in ("rowCount", "order") or "checksRows" not in check.subject.slots:
            return None
        movers = [link for link in self.links if link.application.effect.rows is not Rows.SAME]
        stated = None
        if movers:
            contracts = (each.subject for each in checks if each.link is movers[-1])
            stated = self.causes.stated(
                next(contracts, None) or self.chain.contract(movers[-1], output=check.subject.slots["output"])
            )
        if stated or check.verdict.name == "rowCount" or self.alignment.sorter:
            return stated
        return "The rows were reordered. If their order does not matter, say `order: any`."

    def _lenient(self, verdict: Verdict, rows: int) -> Verdict:
        leniency = self.step.judging.leniency_for(verdict.name)
        if leniency.severity == "off":
            return replace(
                verdict, status="skipped", message="the model switches it off", violations=0, examples=[]
            )
        if verdict.status in ("failed", "warning"):
            if leniency.severity == "warning" or (
                verdict.counts_rows and leniency.tolerates(verdict.violations, rows)
            ):
                verdict.status = "warning"
            elif self.step.judging.conditions.get(verdict.name) and leniency.severity == "error":
                verdict.status = "failed"
        return verdict

    def _explain_empty_rows(self, verdicts: Sequence[Verdict], loaded: Loaded) -> None:
        for verdict in verdicts:
            if verdict.name == "rowCount" and verdict.violations == loaded.table.empty_rows > 0:
                verdict.cause = (
                    "The file has as many empty rows. To leave them out: --dialect skipEmptyRows=true."
                )

    def _unchecked(self) -> Iterator[Verdict]:
        """What an opaque transformation computes, unless the user's own contract speaks of it."""
        for position, link in enumerate(self.links, 1):
            application = link.application
            if application.effect.is_opaque and not self.step.own_conditions("post"):
                reason = (
                    application.arguments.get("reason") or "the step is opaque, and has no `post` of its own"
                )
                name = application.definition.name
                yield Verdict(
                    self.step.name, position, name, None, "inv", "values", "skipped", message=reason
                )


def misfit_verdicts(loaded: Loaded, template: Verdict, examples: int) -> Iterator[Verdict]:
    """One for each field with cells that do not fit its type, or else one that says that all do."""
    for name, count in loaded.table.misfits.items():
        field = loaded.view.schema[name]
        cells = loaded.table.misfit_cells(name, examples)
        yield replace(
            template,
            field=name,
            status="failed",
            violations=count,
            counts_rows=True,
            examples=[{"row": row, "after": MASK if field.is_private else text} for row, text in cells],
            message=f"{name} has cells that do not fit its type, {field.type}",
        )
    if not loaded.table.misfits:
        yield template


def _size(view: View) -> int:
    try:
        return view.size
    except Unavailable:
        return 0
