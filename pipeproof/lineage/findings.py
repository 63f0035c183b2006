"""The rules of compliance and linting. They read the graph alone, and so serve scripts and traces alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from pipeproof.lineage.graph import ANY_COLUMN, Fit, Graph, Lineage, Operation
from pipeproof.lineage.knowledge import Entry, Knowledge
from pipeproof.lineage.overlap import CompareRows, Overlap
from pipeproof.lineage.tags import Tags, source_columns
from pipeproof.texts import counted

ADVICE = {
    "pii": "Drop it, and all that is computed from it, before the model is fitted.",
    "target-leakage": "Drop the label, and all that is computed from it, from the features.",
    "train-test-overlap": "Split once, before any row is repeated, and fit on the training part alone.",
    "fitted-before-split": "Fit it on the training rows alone, or make it a step of a pipeline.",
}
_LEARNING = ("fit", "train", "fit_generator", "partial_fit", "OLS", "Logit", "GLM", "ols", "logit")


@dataclass(frozen=True)
class Finding:
    rule: str
    line: int
    certain: bool
    message: str
    model: int
    """The line of the model that it harms."""
    columns: tuple[str, ...] = ()
    file: str | None = None
    cell: int | None = None


@dataclass(frozen=True)
class _Test:
    """Rows on which a model is, or is meant to be, judged."""

    frame: int
    line: int
    is_scored: bool
    is_used: bool = True


def short_name(estimator: str) -> str:
    first, *others = estimator.split(" or ")
    return " or ".join([first if first.endswith((".train", ".cv")) else first.rpartition(".")[2], *others])


def unknown_learners(graph: Graph) -> list[Operation]:
    """Unknown calls on data whose names suggest that they train something."""
    unknown = (each for each in graph.operations if each.effect == "unknown" and each.inputs)
    return list({each.line: each for each in unknown if each.call.rpartition(".")[2] in _LEARNING}.values())


def _side_of(split: Operation, frame: int) -> int:
    """A split gives all the parts of its first table, then those of the next."""
    tables = len(split.inputs.get("arrays", [frame]))
    return split.outputs.index(frame) % max(len(split.outputs) // tables, 1)


def _is_named(column: str) -> bool:
    return bool(column.strip("?*0123456789"))


class Linter:
    def __init__(self, graph: Graph, knowledge: Knowledge, compare_rows: CompareRows, tags: Tags) -> None:
        self._graph, self._knowledge, self._tags = graph, knowledge, tags
        self._compare = cache(compare_rows)
        self._sides = cache(self._find_sides)
        self._sources = source_columns(graph)
        metrics = (each for each in graph.operations if each.call.startswith("sklearn.metrics."))
        scored = {frame for each in metrics for group in each.inputs.values() for frame in group}
        self._scored = {operation.id for operation in graph.history(*scored)}

    def findings(self) -> list[Finding]:
        """One for each rule and line, and a certain one rather than another."""
        found: dict[object, Finding] = {}
        for model in self._graph.models:
            for rule in (self._pii, self._leakage, self._overlap, self._fitted_early):
                for finding in rule(model):
                    key = finding.rule, finding.file, finding.line
                    if key not in found or finding.certain > found[key].certain:
                        found[key] = finding
        findings = [*found.values(), *self._pii_in_unknown_learners()]
        return sorted(findings, key=lambda each: (each.file or "", each.line, each.rule))

    def _finding(
        self, rule: str, at: Fit, model: Fit, certain: bool, message: str, columns: Iterable[str] = ()
    ) -> Finding:
        operation = self._graph.operations[at.operation]
        return Finding(
            rule, at.line, certain, message, model.line, tuple(columns), operation.file, operation.cell
        )

    def _entry(self, operation: Operation) -> Entry | None:
        return self._knowledge.named(
            operation.call.replace("DataFrameGroupBy", "GroupBy").replace("SeriesGroupBy", "GroupBy")
        )

    def _pii(self, model: Fit) -> Iterator[Finding]:
        reaching = self._tags.reaching([*model.features, *model.labels], self._sources).get("pii", {})
        sure = [name for name, is_sure in reaching.items() if is_sure]
        if names := sure or list(reaching):
            verb = ("reaches" if len(names) == 1 else "reach") if sure else "may reach"
            yield self._finding(
                "pii", model, model, bool(sure), f"{', '.join(names)}, tagged pii, {verb} the model.", names
            )

    def _pii_in_unknown_learners(self) -> Iterator[Finding]:
        for each in unknown_learners(self._graph):
            columns = [
                c for group in each.inputs.values() for f in group for c in self._graph.frames[f].columns
            ]
            if names := tuple(self._tags.reaching(columns, self._sources).get("pii", ())):
                message = (
                    f"{', '.join(names)}, tagged pii, may be learned from by {each.call}, which is unknown."
                )
                yield Finding("pii", each.line, False, message, each.line, names, each.file, each.cell)

    def _leakage(self, model: Fit) -> Iterator[Finding]:
        features = Lineage.union(column.lineage for column in model.features)
        for label in model.labels:
            whole = {origin for origin in label.lineage.origins if origin.column != ANY_COLUMN}
            sure = whole & features.origins
            if not (shared := sure or whole & features.possible):
                continue
            names = sorted({origin.column for origin in shared})
            carriers = [name for name, its in model.features if (its.origins | its.possible) & shared]
            through = [name for name in dict.fromkeys(carriers) if name not in names and _is_named(name)]
            verb = "also reaches" if sure else "may also reach"
            message = f"The label comes from {', '.join(names)}, which {verb} the features"
            message += f", through {', '.join(through[:5])}." if through else "."
            if is_lagged := self._is_lagged(model, shared):
                message += " It may come from other rows, which is fine if they lie in the past."
            elif sure and sure != whole:
                message += " The label also depends on columns that the features lack."
            is_certain = sure == whole and not is_lagged
            yield self._finding("target-leakage", model, model, is_certain, message, names)

    def _is_lagged(self, model: Fit, origins: Iterable[object]) -> bool:
        """Whether a row's features may have the column's values of other rows only."""
        if model.feature_frame is not None and model.label_frame is not None:
            rows = self._compare(model.feature_frame, model.label_frame)
            if not (rows and rows.all_of_first and rows.all_of_second):
                return True
        if any(label in model.features and _is_named(label.name) for label in model.labels):
            return False
        frames = [frame for frame in (model.feature_frame, model.label_frame) if frame is not None]
        lags = (each for each in self._graph.history(*frames) if (entry := self._entry(each)) and entry.lags)
        return any(
            not self._graph.frames[f].lineage.origins.isdisjoint(origins)
            for each in lags
            for f in each.outputs
        )

    def _find_sides(self, frame: int) -> frozenset[int]:
        """The outputs of splits from which a frame has its rows."""
        sides, seen, waiting = set(), {frame}, [frame]
        while waiting:
            current = self._graph.frames[waiting.pop()]
            operation = self._graph.operations[current.operation]
            if (entry := self._entry(operation)) and entry.rows == "split":
                sides.add(current.id)
            inputs = operation.inputs.get("self") or [f for group in operation.inputs.values() for f in group]
            fresh = {each for each in inputs if each not in seen and self._graph.frames[each].kind != "value"}
            seen |= fresh
            waiting += fresh
        return frozenset(sides)

    def _parts(self, frame: int) -> set[tuple[int, int]]:
        """Each split on the way, and its side. The features and labels of one side are one part."""
        operations = {
            side: self._graph.operations[self._graph.frames[side].operation] for side in self._sides(frame)
        }
        return {(each.id, _side_of(each, side)) for side, each in operations.items()}

    def _reads(self, frame: int) -> set[int]:
        return {each.id for each in self._graph.history(frame) if not each.inputs} | {frame}

    def _tests(self, model: Fit) -> list[_Test]:
        tests = [
            _Test(use.frame, use.line, use.method in ("score", "eval_set") or use.operation in self._scored)
            for use in model.uses
        ]
        parts = set() if model.feature_frame is None else self._parts(model.feature_frame)
        for side in sorted(self._sides(model.feature_frame)) if model.feature_frame is not None else ():
            split = self._graph.operations[self._graph.frames[side].operation]
            other = split.outputs.index(side) ^ 1
            is_rejoined = (
                other >= len(split.outputs) or (split.id, _side_of(split, split.outputs[other])) in parts
            )
            if not is_rejoined:
                tests.append(_Test(split.outputs[other], split.line, is_scored=False, is_used=False))
        return tests

    def _overlap(self, model: Fit) -> Iterator[Finding]:
        if (train := model.feature_frame) is None:
            return
        tests = self._tests(model)
        has_clean_test = any(
            test.is_used and test.is_scored and not self._compare(train, test.frame) for test in tests
        )
        for test in tests:
            overlap = self._compare(train, test.frame)
            if overlap and self._is_meant_as_test(train, test, overlap):
                # A score on all the rows, beside one on rows that were held out, may well be deliberate.
                is_extra = has_clean_test and (overlap.all_of_first or overlap.all_of_second)
                rows = counted(overlap.rows, "row") if overlap.rows else "Rows"
                verb = "may be" if not overlap.certain else "is" if overlap.rows == 1 else "are"
                message = f"{rows} of the test set on line {test.line} {verb} also among the training rows."
                yield self._finding(
                    "train-test-overlap", model, model, overlap.certain and not is_extra, message
                )

    def _is_meant_as_test(self, train: int, test: _Test, overlap: Overlap) -> bool:
        """Scoring the training rows on purpose is no fault, and neither is predicting for every row."""
        ours, theirs = self._parts(train), self._parts(test.frame)
        if overlap.all_of_first and overlap.all_of_second:  # but one file may be read as both sets
            return test.is_scored and not ours and self._reads(train).isdisjoint(self._reads(test.frame))
        if ours and ours == theirs:
            return False
        if overlap.all_of_first:
            return test.is_scored
        return test.is_scored or bool(theirs - ours) or not overlap.all_of_second

    def _fitted_early(self, model: Fit) -> Iterator[Finding]:
        if (train := model.feature_frame) is None:
            return
        upstream = {each.estimator for each in self._graph.history(train) if each.estimator is not None}
        for fit in (self._graph.fits[each] for each in sorted(upstream)):
            if fit.role == "model" or not fit.learns or fit.feature_frame is None:
                continue
            learned, used = (Lineage.union(c.lineage for c in each.features) for each in (fit, model))
            if learned.origins and learned.origins.isdisjoint(used.origins | used.possible):
                continue
            if seen := self._held_out_and_seen(fit, fit.feature_frame, model, train):
                rows, is_certain = seen
                name = short_name(fit.estimator)
                message = f"{name} is fitted on {rows}, and feeds the model on line {model.line}."
                yield self._finding("fitted-before-split", fit, model, is_certain, message)

    def _held_out_and_seen(self, fit: Fit, fitted: int, model: Fit, train: int) -> tuple[str, bool] | None:
        is_unsplit = not self._parts(fitted)
        if is_unsplit and self._graph.operations[model.operation].effect == "crossValidate":
            return ("the rows of every fold", True) if self._compare(fitted, train) else None
        within = self._compare(train, fitted)
        if within and within.all_of_second:
            return None
        for test in self._tests(model):
            trained, seen = self._compare(train, test.frame), self._compare(fitted, test.frame)
            is_held_out = not (trained and (trained.all_of_first or trained.all_of_second))
            # An inner split of the training rows, for tuning, leaves the real test set unseen.
            is_inner = not is_unsplit and self._parts(fitted) < self._parts(train) and within
            # But a score on rows that a sampler has made from their neighbours is far too good.
            is_sampled = fit.role == "sampler" and test.is_scored
            if seen and is_held_out and (is_sampled or not is_inner):
                return f"rows of the test set on line {test.line}", seen.certain and not is_inner
        return None
