"""The outcome of a verification."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from dataclasses import field as default
from typing import Any, Literal

from pipeproof.execution.sampling import CONFIDENCE, bound

FORMAT = 1
Status = Literal["passed", "failed", "warning", "skipped"]
Example = dict[str, Any]


@dataclass
class Verdict:
    """How one condition fared."""

    step: str
    position: int | None
    """The transformation's place in its step. None for what is asked of a whole job."""
    transformation: str
    field: str | None
    kind: str
    name: str
    status: Status = "passed"
    violations: int = 0
    counts_rows: bool = False
    examples: list[Example] = default(default_factory=list)
    target: str | None = None
    """The field that is written."""
    table: str | None = None
    message: str | None = None
    """What is wrong or, where it was skipped, why."""
    cause: str | None = None
    suspects: list[str] = default(default_factory=list)
    """The steps that could have caused it, where earlier tables were not saved."""
    ocl: str | None = None
    interpreted: str | None = None
    """Why it was not compiled to SQL."""
    sampled: int | None = None
    """It held on a sample of this many rows."""

    def as_json(self) -> dict[str, Any]:
        always = (
            "step",
            "position",
            "transformation",
            "field",
            "kind",
            "name",
            "status",
            "violations",
            "examples",
        )
        details = ("target", "table", "message", "cause", "suspects", "interpreted", "sampled")
        entry = {
            key: getattr(self, key) for key in (*always, *details) if key in always or getattr(self, key)
        }
        if self.status in ("failed", "warning"):
            entry |= {"countsRows": self.counts_rows, "ocl": self.ocl}
        return entry


@dataclass
class TableInfo:
    name: str
    source: str
    rows: int
    fields: int
    fingerprint: str | None = None
    notes: list[str] = default(default_factory=list)


@dataclass
class StepReport:
    name: str
    reads: list[str]
    tables: list[str]
    transformations: list[str]
    description: str = ""
    is_checked: bool = False
    """Its table was saved, and could be compared with the model."""
    verdicts: list[Verdict] = default(default_factory=list)

    @property
    def status(self) -> Status:
        statuses = {verdict.status for verdict in self.verdicts}
        if "failed" in statuses:
            return "failed"
        return "skipped" if not self.is_checked else "warning" if "warning" in statuses else "passed"


@dataclass
class Report:
    pipeline: str
    engine: str
    model: str | None = None
    model_fingerprint: str | None = None
    steps: list[StepReport] = default(default_factory=list)
    input_verdicts: list[Verdict] = default(default_factory=list)
    tables: list[TableInfo] = default(default_factory=list)
    warnings: list[str] = default(default_factory=list)
    """About the run as a whole, such as a file that is no table of the model."""
    run: dict[str, Any] | None = None
    """What `run.json` says."""
    sample_seed: int | None = None

    @property
    def conditions(self) -> list[Verdict]:
        return [*self.input_verdicts, *(verdict for step in self.steps for verdict in step.verdicts)]

    def having(self, status: Status) -> list[Verdict]:
        return [verdict for verdict in self.conditions if verdict.status == status]

    @property
    def failures(self) -> list[Verdict]:
        return self.having("failed")

    @property
    def checked_steps(self) -> int:
        return sum(step.is_checked for step in self.steps)

    @property
    def passed(self) -> bool:
        """Something was checked, and nothing failed."""
        return not self.failures and self.checked_steps > 0

    @property
    def complete(self) -> bool:
        return not self.having("skipped") and self.sample is None

    @property
    def sample(self) -> dict[str, Any] | None:
        """The smallest sample that a condition saw, and the share of rows that may still break it."""
        rows = min((each.sampled for each in self.conditions if each.sampled), default=None)
        if rows is None:
            return None
        return {"rows": rows, "seed": self.sample_seed, "bound": bound(rows), "confidence": CONFIDENCE}

    def exit_code(self, strict: bool = False) -> int:
        if not self.failures and not self.checked_steps:
            return 2
        is_blemished = bool(self.having("warning") or self.warnings or not self.complete)
        return int(bool(self.failures) or (strict and is_blemished))

    def as_json(self) -> dict[str, Any]:
        steps = [
            {"name": step.name, "status": step.status, "reads": step.reads, "tables": step.tables}
            for step in self.steps
        ]
        return {
            "format": FORMAT,
            "passed": self.passed,
            "complete": self.complete,
            "sample": self.sample,
            "pipeline": self.pipeline,
            "engine": self.engine,
            "model": {"source": self.model, "fingerprint": self.model_fingerprint},
            "checkedSteps": self.checked_steps,
            "steps": steps,
            "tables": [vars(table) for table in self.tables],
            "warnings": self.warnings,
            "run": self.run,
            "conditions": [verdict.as_json() for verdict in self.conditions],
        }

    def to_json(self) -> str:
        return json.dumps(_finite(self.as_json()), indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _finite(value: Any) -> Any:
    """JSON has no infinity, so it is written as text."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
