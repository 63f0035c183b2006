"""What a comparison of two runs found. The runs are called left and right."""

from __future__ import annotations

import json
from dataclasses import dataclass
from dataclasses import field as default
from typing import Any, Literal

FORMAT = 1
Example = dict[str, Any]


@dataclass
class Difference:
    kind: Literal["field", "type", "rows", "values", "order"]
    message: str
    field: str | None = None
    side: Literal["left", "right"] | None = None
    """The run that alone has the field or the rows."""
    rows: int | None = None
    examples: list[Example] = default(default_factory=list)


@dataclass
class TableDiff:
    name: str
    step: str
    rows: tuple[int | None, int | None] = (None, None)
    """None where a run lacks the table."""
    differences: list[Difference] = default(default_factory=list)
    notes: list[str] = default(default_factory=list)
    fields: int = 0
    gaps: int = 0
    """Missing cells, in both runs. Like `fields`, a hint at how early a table comes."""

    @property
    def status(self) -> Literal["same", "different", "skipped"]:
        return "skipped" if None in self.rows else "different" if self.differences else "same"


@dataclass
class RunDiff:
    runs: tuple[str, str]
    tables: list[TableDiff]
    ordered_by: Literal["model", "run.json", "names", "times", "content"]
    environment: dict[str, dict[str, tuple[Any, Any]]] = default(default_factory=dict)
    """For `platform`, `packages`, `params` and `seeds`, the entries of `run.json` that differ."""
    notes: list[str] = default(default_factory=list)

    @property
    def differing(self) -> list[TableDiff]:
        return [table for table in self.tables if table.status == "different"]

    @property
    def compared(self) -> int:
        return sum(table.status != "skipped" for table in self.tables)

    def exit_code(self, strict: bool = False) -> int:
        if not self.compared:
            return 2
        return int(bool(self.differing) or (strict and self.compared < len(self.tables)))

    def to_json(self) -> str:
        first = next(iter(self.differing), None)
        content = {
            "format": FORMAT,
            "same": self.exit_code() == 0,
            "complete": self.compared == len(self.tables),
            **_sides(self.runs),
            "orderedBy": self.ordered_by,
            "first": first and {"step": first.step, "table": first.name, **vars(first.differences[0])},
            "tables": [
                {
                    "name": table.name,
                    "step": table.step,
                    "status": table.status,
                    "rows": _sides(table.rows),
                    "differences": [vars(each) for each in table.differences],
                    "notes": table.notes,
                }
                for table in self.tables
            ],
            **{
                section: {name: _sides(pair) for name, pair in entries.items()}
                for section, entries in self.environment.items()
            },
            "notes": self.notes,
        }
        # JSON has no infinity, so it is written as text.
        finite = json.loads(json.dumps(content), parse_constant=lambda name: str(float(name)))
        return json.dumps(finite, indent=1, ensure_ascii=False) + "\n"


def _sides(pair: tuple[Any, Any]) -> dict[str, Any]:
    return {"left": pair[0], "right": pair[1]}
