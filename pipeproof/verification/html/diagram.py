"""Lays a pipeline out as boxes and arrows.

A chain, which most pipelines are, winds like a line of text, so that 200 steps still fit the page's width.
"""

from __future__ import annotations

from dataclasses import dataclass

from pipeproof.texts import counted
from pipeproof.verification.report import Report
from pipeproof.verification.text_report import what_it_does

BOX_WIDTH, BOX_HEIGHT = 140, 62
_GAP_X, _GAP_Y, _MARGIN = 26, 34, 24
_MOST_COLUMNS = 6


@dataclass
class Box:
    name: str
    does: str
    size: str
    status: str
    anchor: str | None
    x: int = 0
    y: int = 0


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    arrows: list[str]
    """SVG paths."""
    width: int
    height: int


def lay_out(report: Report) -> Diagram:
    boxes, edges = _graph(report)
    for place, box in enumerate(boxes):
        row, column = divmod(place, _MOST_COLUMNS)
        box.x, box.y = _MARGIN + column * (BOX_WIDTH + _GAP_X), _MARGIN + row * (BOX_HEIGHT + _GAP_Y)
    arrows = [_route(boxes[start], boxes[end], start % _MOST_COLUMNS) for start, end in edges]
    width = max((box.x for box in boxes), default=0) + BOX_WIDTH + _MARGIN
    return Diagram(boxes, arrows, width, max((box.y for box in boxes), default=0) + BOX_HEIGHT + _MARGIN + 6)


def _graph(report: Report) -> tuple[list[Box], list[tuple[int, int]]]:
    """An input is placed just before the first step that reads it."""
    rows = {table.name: table.rows for table in report.tables}
    faulty = {verdict.step for verdict in report.input_verdicts if verdict.status == "failed"}
    boxes: list[Box] = []
    places: dict[str, int] = {}
    edges = []

    def add_input(name: str) -> None:
        if name not in places:
            places[name] = len(boxes)
            status = "failed" if name in faulty else "input" if name in rows else "skipped"
            boxes.append(
                Box(name, "input", counted(rows[name], "row") if name in rows else "absent", status, None)
            )

    for number, step in enumerate(report.steps, 1):
        for name in step.reads:
            add_input(name)
        edges += [(start, len(boxes)) for start in dict.fromkeys(places[name] for name in step.reads)]
        places |= dict.fromkeys(step.tables, len(boxes))
        sizes = [rows[name] for name in step.tables if name in rows]
        size = (
            "".join(f"{each:,} + " for each in sizes[:-1]) + counted(sizes[-1], "row")
            if sizes
            else "not saved"
        )
        boxes.append(Box(step.name, what_it_does(step), size, step.status, f"step-{number}"))
    for name in rows:
        add_input(name)
    return boxes, edges


def _route(start: Box, end: Box, lane: int) -> str:
    """Along the gaps between boxes, and never through one. Arrows from different boxes keep apart."""
    middle, right = BOX_HEIGHT // 2, start.x + BOX_WIDTH
    if end.y == start.y and end.x == right + _GAP_X:
        return f"M{right} {start.y + middle}H{end.x - 2}"
    below, beside = start.y + BOX_HEIGHT + 7 + 4 * lane, end.x - 9 - 3 * (lane % 4)
    starts_line = end.x == _MARGIN
    entry = end.y + middle + (0 if starts_line else 14)
    return f"M{start.x + BOX_WIDTH // 2} {start.y + BOX_HEIGHT}V{below}H{beside}V{entry}H{end.x - 2}"
