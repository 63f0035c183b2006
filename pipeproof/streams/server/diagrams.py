"""Lays out a model, and the lineage of a channel, as boxes and arrows. All text is monospaced."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from pipeproof.streams.catalog.documents import declarer
from pipeproof.streams.catalog.graph import Flow
from pipeproof.streams.records import RecordModel

ROW, HEAD = 20, 30
_CHARACTER, _PADDING, _MARGIN, _GAP = 7.3, 12, 20, 18
_LONGEST_TEXT, _MOST_LITERALS = 44, 12


@dataclass(frozen=True)
class Line:
    text: str
    link: str
    tags: Sequence[str] = ()

    @property
    def mark(self) -> str:
        return shortened(" ".join(self.tags))


@dataclass
class Box:
    title: str
    kind: str
    link: str
    lines: list[Line] = field(default_factory=list)
    x: int = 0
    y: int = 0
    width: int = 0

    @property
    def height(self) -> int:
        return HEAD + ROW * len(self.lines) + 6 * bool(self.lines)

    @property
    def least_width(self) -> int:
        widths = (
            _columns(shortened(each.text)) + _columns(each.mark) + 2 * bool(each.tags) for each in self.lines
        )
        return round(max(_columns(shortened(self.title)) * 1.1, *widths, 8) * _CHARACTER) + 2 * _PADDING

    def level(self, row: int | None = None) -> int:
        """The middle of a line, or of the title."""
        return self.y + (HEAD // 2 if row is None else HEAD + row * ROW + ROW // 2 + 3)


@dataclass(frozen=True)
class Arrow:
    path: str
    kind: str = ""


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"


def of_model(model: RecordModel) -> Diagram:
    """The record is on the left, and each type is one column beyond the first that leads to it."""
    boxes, leads = {}, {}
    for cls in model.classes:
        own = [each for each in cls.attributes if declarer(model, cls, each) == cls.name]
        lines = [
            Line(
                f"{each.name}: {each.type} [{each.multiplicity}]",
                f"#{quote(f'{cls.name}.{each.name}')}",
                each.tags,
            )
            for each in own
        ]
        kind = "record" if cls.name == model.root else "abstract" if cls.is_abstract else "class"
        boxes[cls.name] = Box(cls.name, kind, f"#{quote(cls.name)}", lines)
        farther = {name for parent in cls.ancestors for name in model.class_named[parent].ancestors}
        parents = [(None, name) for name in cls.ancestors if name not in farther]
        leads[cls.name] = [*((row, each.type) for row, each in enumerate(own)), *parents]
    for each in model.enumerations:
        more = len(each.literals) - _MOST_LITERALS
        texts = [*each.literals[:_MOST_LITERALS], *[f"and {more} more"] * (more > 0)]
        link = f"#{quote(each.name)}"
        boxes[each.name] = Box(each.name, "enumeration", link, [Line(text, link) for text in texts])
    columns, placed = [[model.root]], {model.root}
    while len(placed) < len(boxes):
        ahead = [target for name in columns[-1] for _, target in leads.get(name, ())]
        ahead += [name for name in leads if any(row is None and to in columns[-1] for row, to in leads[name])]
        fresh = [name for name in dict.fromkeys(ahead) if name in boxes and name not in placed]
        columns.append(fresh or [name for name in boxes if name not in placed])
        placed.update(columns[-1])
    width, height = _arrange([[boxes[name] for name in column] for column in columns], 64)
    arrows = [
        _arrow(boxes[name], row, boxes[target], None, "inherits" if row is None else "")
        for name, targets in leads.items()
        for row, target in targets
        if target in boxes
    ]
    return Diagram(list(boxes.values()), arrows, width, height)


def of_channel(channel: str, flows: Sequence[Flow]) -> Diagram:
    def applications(names: list[str]) -> dict[str, Box]:
        return {name: Box(name, "application", f"/lineage?of={name}") for name in sorted(set(names))}

    lines = [
        Line(each.attribute.name, f"/lineage?of={quote(each.attribute.id)}", each.attribute.tags)
        for each in flows
    ]
    middle = Box(channel, "record", f"/channels/{channel}", lines)
    providers = applications([name for each in flows for name in each.providers])
    consumers = applications([name for each in flows for name in each.consumers])
    columns = [column for column in ([*providers.values()], [middle], [*consumers.values()]) if column]
    width, height = _arrange(columns, 150)
    for column in columns:  # spread over the whole height
        free = height - 2 * _MARGIN - sum(box.height + _GAP for box in column) + _GAP
        for place, box in enumerate(column, 1):
            box.y += free * place // (len(column) + 1)
    arrows = []
    for row, flow in enumerate(flows):
        kind = "tagged" if flow.attribute.tags else ""
        arrows += [_arrow(providers[name], None, middle, row, kind) for name in flow.providers]
        arrows += [_arrow(middle, row, consumers[name], None, kind) for name in flow.consumers]
    return Diagram([box for column in columns for box in column], arrows, width, height)


def _arrange(columns: Sequence[Sequence[Box]], gap: int) -> tuple[int, int]:
    x, height = _MARGIN, 0
    for column in columns:
        y, width = _MARGIN, max(box.least_width for box in column)
        for box in column:
            box.x, box.y, box.width = x, y, width
            y += box.height + _GAP
        x, height = x + width + gap, max(height, y - _GAP)
    return x - gap + 2 * _MARGIN, height + _MARGIN


def _arrow(start: Box, from_row: int | None, end: Box, to_row: int | None, kind: str) -> Arrow:
    y1, y2 = start.level(from_row), end.level(to_row)
    if start.x == end.x:  # around the right of the column
        x = start.x + start.width
        return Arrow(f"M{x} {y1}C{x + 44} {y1} {x + 44} {y2} {x + 2} {y2}", kind)
    x1, x2 = (start.x + start.width, end.x - 2) if start.x < end.x else (start.x, end.x + end.width + 2)
    return Arrow(f"M{x1} {y1}C{(x1 + x2) // 2} {y1} {(x1 + x2) // 2} {y2} {x2} {y2}", kind)


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)
