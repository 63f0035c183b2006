"""Lays lineage out as boxes and curves: the way of the tables, and that of the columns of one model."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from pipeproof.lineage.graph import Frame, Graph, Origin
from pipeproof.lineage.reporting.report import Model, Report, inputs_of
from pipeproof.texts import counted

_STATUSES = ("failed", "warning", "passed")
_MOST_BOXES, _MOST_COLUMNS = 150, 60
_WIDTH, _HEIGHT, _GAP_X, _GAP_Y, _MARGIN = 168, 44, 18, 30, 16
_LINE, _LEFT, _MIDDLE, _RIGHT, _SLOT = 24, 16, 400, 784, 220


@dataclass
class Box:
    name: str
    detail: str
    style: str
    x: int = 0
    y: int = 0
    width: int = _WIDTH
    height: int = _HEIGHT
    anchor: str | None = None


@dataclass
class Drawing:
    boxes: list[Box] = field(default_factory=list)
    curves: list[tuple[str, str]] = field(default_factory=list)
    """An SVG path, and its style."""
    omitted: int = 0

    @property
    def width(self) -> int:
        return max((box.x + box.width for box in self.boxes), default=0) + _MARGIN

    @property
    def height(self) -> int:
        return max((box.y + box.height for box in self.boxes), default=0) + _MARGIN


def status_of(report: Report, model: Model) -> str:
    verdicts = [finding.certain for finding in report.findings if finding.model == model.line]
    return "failed" if any(verdicts) else "warning" if verdicts else "passed"


def name_of(models: list[Model]) -> str:
    return models[0].name if len(models) == 1 else counted(len(models), "model")


def frames_of(model: Model) -> list[int]:
    fit = model.fits[0]
    return [frame for frame in (fit.feature_frame, fit.label_frame) if frame is not None]


def draw_tables(report: Report) -> Drawing:
    """Sources, then each table that has a name, then the models. Changes to one name are one box."""
    graph, boxes = report.graph, list[Box]()
    parents: list[set[int]] = []
    shown_as: dict[int, set[int]] = {}
    sources = {graph.frames[source.frame].operation: source for source in graph.sources}
    for frame in _ancestors(graph, [frame for model in report.models for frame in frames_of(model)]):
        operation = graph.operations[frame.operation]
        above = {box for each in _inputs(graph, frame) for box in shown_as[each]}
        is_source = not above and (operation.id in sources or operation.effect.startswith("read"))
        namesake = next(
            (at for at in above if boxes[at].name == frame.variable and boxes[at].style == "table"), None
        )
        if namesake is not None and above <= {namesake, *parents[namesake]}:
            boxes[
                namesake
            ].detail = (
                f"{boxes[namesake].detail.partition(',')[0].partition('–')[0]}–{operation.line}{_size(frame)}"
            )
            above = {namesake}
        elif is_source or (frame.variable and frame.kind != "value") or operation.effect == "unknown":
            name = sources[operation.id].name if operation.id in sources else frame.variable or operation.call
            style = "input" if is_source else "skipped" if operation.effect == "unknown" else "table"
            boxes.append(Box(name.rpartition("/")[2], f"line {operation.line}{_size(frame)}", style))
            parents.append(above)
            above = {len(boxes) - 1}
        shown_as[frame.id] = above
    groups: dict[frozenset[int], list[Model]] = {}
    for model in report.models:
        groups.setdefault(frozenset(box for f in frames_of(model) for box in shown_as[f]), []).append(model)
    for tables, models in groups.items():
        status = min((status_of(report, model) for model in models), key=_STATUSES.index)
        detail = f"line {', '.join(dict.fromkeys(str(model.line) for model in models))}"
        anchor = f"model-{report.models.index(models[0]) + 1}"
        boxes.append(Box(name_of(models), detail, status, anchor=anchor))
        parents.append(set(tables))
    return _layered(boxes[:_MOST_BOXES], parents, max(len(boxes) - _MOST_BOXES, 0))


def _inputs(graph: Graph, frame: Frame) -> list[int]:
    """Of a split of several tables, each part comes from one alone."""
    operation = graph.operations[frame.operation]
    arrays = operation.inputs.get("arrays", [])
    if arrays and len(operation.outputs) in (len(arrays), 2 * len(arrays)):
        return [arrays[operation.outputs.index(frame.id) * len(arrays) // len(operation.outputs)]]
    return [each for group in operation.inputs.values() for each in group if each < frame.id]


def _ancestors(graph: Graph, frames: list[int]) -> list[Frame]:
    found, waiting = set(frames), list(frames)
    while waiting:
        fresh = set(_inputs(graph, graph.frames[waiting.pop()])) - found
        found |= fresh
        waiting += fresh
    return [graph.frames[each] for each in sorted(found)]


def _size(frame: Frame) -> str:
    return "" if frame.rows is None else f", {counted(frame.rows, 'row')}"


def _layered(boxes: list[Box], parents: list[set[int]], omitted: int) -> Drawing:
    layers: list[int] = []
    filled = Counter[int]()
    for at in range(len(boxes)):
        layer = max((layers[parent] + 1 for parent in parents[at]), default=0)
        while filled[layer] == 5:
            layer += 1
        layers.append(layer)
        filled[layer] += 1
    for layer, count in sorted(filled.items()):
        members = [at for at in range(len(boxes)) if layers[at] == layer]
        members.sort(key=lambda at: sum(boxes[p].x for p in parents[at]) / max(len(parents[at]), 1))
        for place, at in enumerate(members):
            boxes[at].x = _MARGIN + (2 * place + 5 - count) * (_WIDTH + _GAP_X) // 2
            boxes[at].y = _MARGIN + layer * (_HEIGHT + _GAP_Y)
    drawing = Drawing(boxes, omitted=omitted)
    for at, box in enumerate(boxes):
        for parent in sorted(parents[at]):
            x, y, end = boxes[parent].x + _WIDTH // 2, boxes[parent].y + _HEIGHT, box.x + _WIDTH // 2
            # A curve that passes a layer swings out, so that it is not hidden behind a box there.
            swing = (
                _WIDTH * 3 // 4 * (1 if end >= x else -1)
                if layers[at] - layers[parent] > 1 and abs(end - x) < _WIDTH
                else 0
            )
            drawing.curves.append(
                (f"M{x} {y}C{x + swing} {y + 22} {end + swing} {box.y - 24} {end} {box.y - 2}", "arrow")
            )
    return drawing


def draw_columns(report: Report, models: list[Model]) -> Drawing:
    """Source columns on the left, what the learners all see in the middle, and they on the right."""
    model = models[0]
    fit, reaching = model.fits[0], model.reaching
    used = reaching.origins | reaching.possible
    sources = {origin.source for origin in used}
    origins = [
        Origin(source, name)
        for source, names in report.sources.items()
        if source in sources
        for name in names
    ]
    flagged = {name for finding in report.findings if finding.model == model.line for name in finding.columns}
    kept = set(
        sorted(
            origins, key=lambda o: (o.column not in flagged, o not in model.labels.origins, o not in used)
        )[:_MOST_COLUMNS]
    )
    features, labels = inputs_of(fit.features), inputs_of(fit.labels)[:_MOST_COLUMNS]
    drawing = Drawing(omitted=len(origins) - len(kept) + max(len(features) - _MOST_COLUMNS, 0))

    def add(name: str, detail: str, style: str, x: int, place: int) -> Box:
        drawing.boxes.append(Box(name, detail, style, x, _MARGIN + place * _LINE, _SLOT, _LINE - 4))
        return drawing.boxes[-1]

    def connect(start: Box, end: Box, style: str) -> None:
        x, y, to = start.x + start.width, start.y + start.height // 2, end.y + end.height // 2
        drawing.curves.append((f"M{x} {y}C{x + 80} {y} {end.x - 80} {to} {end.x} {to}", f"flow {style}"))

    left = {}
    for place, origin in enumerate(each for each in origins if each in kept):
        style = "failed" if origin.column in flagged else "table" if origin in used else "skipped"
        detail = ", ".join(sorted(report.tags.of(origin))) or origin.source.rpartition("/")[2] * (
            len(sources) > 1
        )
        left[origin] = add(origin.column, detail, style, _LEFT, place)
    inputs = [*(("feature", c) for c in features[:_MOST_COLUMNS]), *(("label", c) for c in labels)]
    learner = add(name_of(models), "", status_of(report, model), _RIGHT, max(len(inputs) - 1, 0) // 2)
    for place, (role, (name, lineage)) in enumerate(inputs):
        shown = name if name != "?" else ", ".join(report.names(lineage.origins)) or "unknown"
        box = add(shown, role, "label" if role == "label" else "table", _MIDDLE, place)
        connect(box, learner, role)
        for origin in sorted((lineage.origins | lineage.possible) & kept):
            style = "failed" if origin.column in flagged and role == "feature" else role
            connect(left[origin], box, style if origin in lineage.origins else f"{style} possible")
    return drawing
