"""The answer to `pipeproof lineage`, for a script or a traced run."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.lineage.findings import Finding, Linter, short_name, unknown_learners
from pipeproof.lineage.graph import ANY_COLUMN, Column, Fit, Graph, Lineage, Operation, Origin
from pipeproof.lineage.knowledge import Knowledge
from pipeproof.lineage.overlap import CompareRows
from pipeproof.lineage.scripts import read_script
from pipeproof.lineage.tags import Tags, source_columns

if TYPE_CHECKING:
    from pipeproof.lineage.row_queries import Answer
    from pipeproof.lineage.trace import Trace

FORMAT = 1


@dataclass(eq=False)
class Model:
    """The fits on one line that see the same source columns, as those of a loop do."""

    fits: list[Fit]
    operation: Operation
    features: Lineage
    labels: Lineage
    tags: dict[str, dict[str, bool]]
    rows: int | None
    reached: dict[str, set[int]] = field(default_factory=dict)
    """By tag, the training rows that come from rows with it."""

    @property
    def tagged_rows(self) -> dict[str, int]:
        return {tag: len(rows) for tag, rows in self.reached.items()}

    @property
    def line(self) -> int:
        return self.operation.line

    @property
    def name(self) -> str:
        return ", ".join(dict.fromkeys(short_name(fit.estimator) for fit in self.fits))

    @property
    def reaching(self) -> Lineage:
        return Lineage.union([self.features, self.labels])


@dataclass
class Report:
    graph: Graph
    sources: dict[str, list[str]]
    models: list[Model]
    findings: list[Finding]
    tags: Tags
    notes: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    trace: Trace | None = None

    @property
    def exit_code(self) -> int:
        return int(any(finding.certain for finding in self.findings))

    @property
    def unknown_learners(self) -> list[Operation]:
        return unknown_learners(self.graph)

    def names(self, origins: Iterable[Origin]) -> list[str]:
        """In the order of the sources."""
        wanted = set(origins)
        ordered = (
            name for source, names in self.sources.items() for name in names if (source, name) in wanted
        )
        return list(dict.fromkeys(ordered))

    def unknown(self, model: Model) -> list[Operation]:
        operations = (self.graph.operations[each] for each in sorted(model.reaching.unknown))
        return list({(each.line, each.call): each for each in operations}.values())

    def left_out(self, model: Model) -> list[str]:
        """The columns of the model's sources that do not reach its features."""
        used = model.features.origins | model.features.possible
        sources = {origin.source for origin in used}
        origins = {Origin(source, name) for source in sources for name in self.sources[source]}
        return [name for name in self.names(origins - used) if name not in {ANY_COLUMN, *self.names(used)}]

    def to_json(self) -> str:
        document = {
            "format": FORMAT,
            "script": self.graph.script,
            "traced": self.graph.traced,
            **({"status": self.trace.status} if self.trace else {}),
            "sources": [
                {"name": s.name, "line": s.line, "columns": self.sources[s.name]} for s in self.graph.sources
            ],
            "models": [self._model_json(model) for model in self.models],
            "findings": [_present(asdict(finding)) for finding in self.findings],
            "unknown": [_call_json(each) for each in self.unknown_learners],
            "notes": self.notes,
        }
        if self.answers:
            document["rows"] = [
                {
                    "direction": a.direction,
                    "model": a.model,
                    "source": a.source,
                    "sourceRows": a.source_rows,
                    "trainingRows": a.training_rows,
                    "complete": a.complete,
                }
                for a in self.answers
            ]
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"

    def _model_json(self, model: Model) -> dict[str, Any]:
        def column_json(column: Column) -> dict[str, Any]:
            lineage = column.lineage
            return {
                "name": column.name,
                "from": [origin._asdict() for origin in sorted(lineage.origins)],
                "possiblyFrom": [origin._asdict() for origin in sorted(lineage.possible)],
                "tags": sorted(self.tags.reaching([column], self.sources)),
            }

        features, labels, reaching = (
            self.names(model.features.origins),
            self.names(model.labels.origins),
            model.reaching,
        )
        is_open = any(origin.column == ANY_COLUMN for origin in reaching.origins)
        described = {
            "line": model.line,
            "file": model.operation.file,
            "cell": model.operation.cell,
            "estimator": model.name,
            "features": features,
            "labels": labels,
            "possibleFeatures": [
                name for name in self.names(model.features.possible) if name not in features
            ],
            "possibleLabels": [name for name in self.names(model.labels.possible) if name not in labels],
            "leftOut": self.left_out(model),
            "unknown": [_call_json(each) for each in self.unknown(model)],
            "complete": not (model.features.possible or model.labels.possible or reaching.unknown or is_open),
            "tags": {tag: list(names) for tag, names in model.tags.items()},
            "rows": model.rows,
            "taggedRows": model.tagged_rows or None,
            "inputs": [column_json(column) for column in inputs_of(model.fits[0].features)],
        }
        return _present(described)


def inputs_of(columns: Sequence[Column]) -> list[Column]:
    """Columns without names that have one lineage, such as the words of a text, are shown as one."""
    return list(dict.fromkeys(Column("?", c.lineage) if c.name.isdecimal() else c for c in columns))


def _call_json(operation: Operation) -> dict[str, Any]:
    return _present({"line": operation.line, "file": operation.file, "call": operation.call})


def _present(entries: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value is not None}


def report_on_script(path: Path, knowledge: Knowledge, tags: Tags, *, opens_data: bool = True) -> Report:
    from pipeproof.lineage.static import read_lineage

    if path.suffix.lower() in (".csv", ".tsv", ".yaml", ".yml", ".json", ".parquet", ".xmi"):
        raise PipeproofError("this is not a Python script, a notebook or a traced run", Position(str(path)))
    reading = read_lineage(read_script(path), knowledge, opens_data=opens_data)
    report = _report(reading.graph, knowledge, reading.compare_rows, tags)
    if reading.is_cut_short:
        report.notes.append("the script has too many loops and calls to follow them all: trace it instead")
    used = {
        origin.source
        for model in report.models
        for origin in model.reaching.origins | model.reaching.possible
    }
    for source, names in report.sources.items():
        if ANY_COLUMN in names and source in used:
            report.notes.append(
                f"the columns of {source} were not read, so * stands for those that the script does not name"
            )
    return report


def report_on_trace(trace: Trace, knowledge: Knowledge, tags: Tags) -> Report:
    from pipeproof.lineage.row_queries import compare_rows

    report = _report(trace.graph, knowledge, lambda first, second: compare_rows(trace, first, second), tags)
    report.trace = trace
    report.notes += trace.notes
    if trace.status != "complete":
        report.notes.append(
            f"the script did not finish ({trace.status}), so this covers only what it had done by then"
        )
    return report


def tag_rows(report: Report, trace: Trace, assignment: str) -> None:
    """`[SOURCE:]ROWS=TAG`. A training row has the tags of all the rows that it comes from."""
    from pipeproof.lineage.row_queries import forward

    query, _, tag = assignment.rpartition("=")
    if not (query and tag):
        raise PipeproofError(
            "--tag-rows takes SOURCE:ROWS=TAG", hint="Write it like people.csv:1-20=withdrawn."
        )
    for answer in forward(trace, query):
        for model in (each for each in report.models if each.line == answer.model):
            model.reached.setdefault(tag, set()).update(answer.training_rows)
            if tag.lower() == "pii" and answer.training_rows:
                message = f"Rows of {answer.source} that are tagged pii reach the model."
                at = model.operation
                finding = Finding("pii", model.line, True, message, model.line, (), at.file, at.cell)
                report.findings += [finding] * (finding not in report.findings)


def _report(graph: Graph, knowledge: Knowledge, compare_rows: CompareRows, tags: Tags) -> Report:
    sources = source_columns(graph)
    models: dict[object, Model] = {}
    for fit in graph.models:
        operation = graph.operations[fit.operation]
        features, labels = (Lineage.union(c.lineage for c in some) for some in (fit.features, fit.labels))
        key = operation.file, fit.line, features.origins, features.possible, labels.origins, labels.possible
        if key not in models:
            rows = None if fit.feature_frame is None else graph.frames[fit.feature_frame].rows
            reaching = tags.reaching([*fit.features, *fit.labels], sources)
            models[key] = Model([], operation, features, labels, reaching, rows)
        models[key].fits.append(fit)
    report = Report(
        graph, sources, list(models.values()), Linter(graph, knowledge, compare_rows, tags).findings(), tags
    )
    known = [name for names in sources.values() for name in names]
    for name in tags.unmatched(graph):
        report.notes.append(
            f"no column is called {name!r}, so its tag is unused. {did_you_mean(name, known) or ''}".strip()
        )
    return report
