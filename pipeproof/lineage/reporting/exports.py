"""The graph for other tools: W3C PROV-JSON and OpenLineage."""

from __future__ import annotations

import hashlib
import json
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from pipeproof.extras import import_extra
from pipeproof.lineage.graph import ANY_COLUMN, Lineage, Origin, Source
from pipeproof.lineage.reporting.report import Model, Report
from pipeproof.lineage.tags import is_unnamed

_SPEC = "https://openlineage.io/spec"
_EVENT_TYPES = {"complete": "COMPLETE", "failed": "FAIL", "interrupted": "ABORT"}


def _digest(report: Report) -> str:
    """The same for two exports of one run or script, and different for any other."""
    run = report.trace.run if report.trace else None
    operations = [(each.line, each.code) for each in report.graph.operations]
    return hashlib.sha256(
        json.dumps([report.graph.script, run, operations], default=str).encode()
    ).hexdigest()


def to_prov(report: Report) -> str:
    """Tables, source columns and models are entities, and operations are activities."""
    graph = report.graph
    document = import_extra("prov.model", "lineage").ProvDocument()
    document.add_namespace("pipeproof", "urn:pipeproof:")
    document.add_namespace("run", f"urn:pipeproof:run:{_digest(report)[:16]}:")

    def attributes(
        kind: str, label: object, *more: tuple[str, object], **named: object
    ) -> list[tuple[str, object]]:
        pairs = [(f"pipeproof:{name}", value) for name, value in (*named.items(), *more) if value is not None]
        return [
            ("prov:type", document.valid_qualified_name(f"pipeproof:{kind}")),
            ("prov:label", str(label)),
            *pairs,
        ]

    def tagged(tags: Iterable[str]) -> list[tuple[str, object]]:
        return [("tag", tag) for tag in sorted(tags)]

    sources = {name: f"run:source-{at}" for at, name in enumerate(report.sources)}
    columns = {
        Origin(source, name): f"{sources[source]}-column-{at}"
        for source, names in report.sources.items()
        for at, name in enumerate(names)
    }
    agent = document.agent("run:script", attributes("Script", graph.script, traced=graph.traced))
    fingerprints = {source.name: source.fingerprint for source in graph.sources}
    for name, source_id in sources.items():
        document.entity(source_id, attributes("Source", name, fingerprint=fingerprints.get(name)))
    for origin, column_id in columns.items():
        document.entity(column_id, attributes("Column", origin.column, *tagged(report.tags.of(origin))))
        document.hadMember(sources[origin.source], column_id)
    for frame in graph.frames:
        tags = tagged(report.tags.reaching(frame.columns, report.sources))
        document.entity(
            f"run:frame-{frame.id}", attributes("Table", frame.variable or frame.kind, *tags, rows=frame.rows)
        )
    for source in graph.sources:
        document.wasDerivedFrom(f"run:frame-{source.frame}", sources[source.name])
    for operation in graph.operations:
        details = attributes(
            "Operation", operation.call, line=operation.line, file=operation.file, effect=operation.effect
        )
        activity = document.activity(f"run:operation-{operation.id}", other_attributes=details)
        document.wasAssociatedWith(activity, agent)
        for role, frames in operation.inputs.items():
            for frame_id in frames:
                document.used(activity, f"run:frame-{frame_id}", other_attributes={"prov:role": role})
        for frame_id in operation.outputs:
            document.wasGeneratedBy(f"run:frame-{frame_id}", activity)
    for number, model in enumerate(report.models):
        findings = [
            ("finding", each.rule) for each in report.findings if each.model == model.line and each.certain
        ]
        details = attributes(
            "Model", model.name, *tagged(model.tags), *findings, line=model.line, rows=model.rows
        )
        entity = document.entity(f"run:model-{number}", details)
        document.wasGeneratedBy(entity, f"run:operation-{model.operation.id}")
        for role, lineage in ("feature", model.features), ("label", model.labels):
            for origin in sorted(lineage.origins | lineage.possible):
                how = {"pipeproof:as": role, "pipeproof:certain": origin in lineage.origins}
                document.wasDerivedFrom(entity, columns[origin], other_attributes=how)
    return f"{document.serialize(format='json', indent=2)}\n"


def to_openlineage(report: Report) -> str:
    """One event. Each model is an output whose fields, `features` and `labels`, have column lineage."""
    graph, producer = report.graph, f"urn:pipeproof:{version('pipeproof')}"
    job = Path(graph.script).name
    known = {source.name: source for source in graph.sources}
    datasets = {
        name: _dataset(known.get(name) or Source(name, -1, 0), graph.script) for name in report.sources
    }

    def facet(name: str, release: str, **content: Any) -> dict[str, Any]:
        return {
            "_producer": producer,
            "_schemaURL": f"{_SPEC}/facets/{release}/{name}.json#/$defs/{name}",
            **content,
        }

    def schema(names: Iterable[str]) -> dict[str, Any]:
        return facet("SchemaDatasetFacet", "1-2-0", fields=[{"name": name} for name in names])

    def source_json(source: str) -> dict[str, Any]:
        origins = [Origin(source, name) for name in report.sources[source] if name != ANY_COLUMN]
        facets = {"schema": schema(origin.column for origin in origins if not is_unnamed(origin))}
        tags = [
            {"key": tag, "value": "true", "field": o.column}
            for o in origins
            for tag in sorted(report.tags.of(o))
        ]
        if tags:
            facets["tags"] = facet("TagsDatasetFacet", "1-0-0", tags=tags)
        return {**datasets[source], "facets": facets}

    def input_fields(lineage: Lineage) -> dict[str, Any]:
        def how(origin: Origin) -> dict[str, Any]:
            doubt = {} if origin in lineage.origins else {"description": "possible"}
            return {"type": "DIRECT", "subtype": "TRANSFORMATION", **doubt}

        origins = sorted(lineage.origins | lineage.possible)
        return {
            "inputFields": [
                {**datasets[o.source], "field": o.column, "transformations": [how(o)]} for o in origins
            ]
        }

    def model_json(number: int, model: Model) -> dict[str, Any]:
        fields = {"features": input_fields(model.features), "labels": input_fields(model.labels)}
        facets = {
            "schema": schema(fields),
            "columnLineage": facet("ColumnLineageDatasetFacet", "1-2-0", fields=fields),
        }
        if model.tags:
            facets["tags"] = facet(
                "TagsDatasetFacet", "1-0-0", tags=[{"key": t, "value": "true"} for t in model.tags]
            )
        return {"namespace": "pipeproof", "name": f"{job}/model-{number}", "facets": facets}

    event: dict[str, Any] = {
        "eventTime": _time(report).isoformat(),
        "producer": producer,
        "schemaURL": f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/{'RunEvent' if report.trace else 'JobEvent'}",
        "job": {"namespace": "pipeproof", "name": job},
        "inputs": [source_json(source) for source in report.sources],
        "outputs": [model_json(number, model) for number, model in enumerate(report.models, 1)],
    }
    if report.trace:
        run = uuid.uuid5(uuid.NAMESPACE_OID, _digest(report) + event["eventTime"])
        event |= {"eventType": _EVENT_TYPES.get(report.trace.status, "OTHER"), "run": {"runId": str(run)}}
    return json.dumps(event, indent=2, ensure_ascii=False) + "\n"


def _time(report: Report) -> datetime:
    if report.trace:
        return datetime.fromtimestamp((report.trace.folder / "run.json").stat().st_mtime, UTC)
    return datetime.now(UTC)


def _dataset(source: Source, script: str) -> dict[str, str]:
    """Named as OpenLineage names files and objects, so that it meets the events of other tools."""
    if source.location:
        return {"namespace": "file", "name": source.location}
    if "://" in source.name and " " not in source.name:
        parts = urlsplit(source.name)
        return {"namespace": f"{parts.scheme}://{quote(parts.netloc, ':')}", "name": parts.path.lstrip("/")}
    return {"namespace": "pipeproof", "name": f"{Path(script).name}/{source.name}"}
