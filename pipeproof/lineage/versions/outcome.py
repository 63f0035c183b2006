"""What a comparison of two traces found, as data and as text. The traces are called left and right."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pipeproof.texts import counted, printable
from pipeproof.verification.text_report import Paint

FORMAT = 1
Kind = Literal["source", "operation", "randomness", "estimator", "parameter", "package", "unknown"]


@dataclass(frozen=True)
class Reason:
    kind: Kind
    message: str
    has_effect: bool | None
    """Whether it made data differ on the way to the model. None where no table tells."""
    line: int | None = None
    """In the right script, unless only the left has it."""


@dataclass
class ModelDiff:
    estimator: str
    lines: tuple[int | None, int | None]
    status: Literal["same", "different", "unknown"] = "same"
    differences: list[str] = field(default_factory=list)
    """In what the learner was given, and in what it learnt."""
    reasons: list[Reason] = field(default_factory=list)


@dataclass
class TraceDiff:
    runs: tuple[str, str]
    models: list[ModelDiff]
    environment: dict[str, dict[str, tuple[Any, Any]]]

    @property
    def exit_code(self) -> int:
        statuses = {each.status for each in self.models}
        return 1 if "different" in statuses else 2 if "unknown" in statuses else 0

    def summary(self) -> str:
        differing = sum(each.status == "different" for each in self.models)
        outcome = ["SAME", "DIFFERENT", "UNKNOWN"][self.exit_code]
        tally = f"{differing or 'none'} {'differ' if differing > 1 else 'differs'}"
        return f"{outcome}: {counted(len(self.models), 'model')} compared, {tally}."

    def to_json(self) -> str:
        def sides(pair: tuple[Any, Any]) -> dict[str, Any]:
            return {"left": pair[0], "right": pair[1]}

        models = [
            {
                "estimator": model.estimator,
                "line": sides(model.lines),
                "status": model.status,
                "differences": model.differences,
                "reasons": [
                    {
                        "kind": each.kind,
                        "line": each.line,
                        "hasEffect": each.has_effect,
                        "message": each.message,
                    }
                    for each in model.reasons
                ],
            }
            for model in self.models
        ]
        content = {"format": FORMAT, "same": self.exit_code == 0, **sides(self.runs), "models": models}
        content |= {
            key: {n: sides(pair) for n, pair in each.items()} for key, each in self.environment.items()
        }
        return json.dumps(content, indent=1, ensure_ascii=False) + "\n"

    def to_text(self, paint: Paint = lambda text, colour: text) -> str:
        lines = [line for model in self.models for line in _lines(model, paint)]
        for section, entries in self.environment.items():
            shown = [f"  {printable(f'{name}: {old} -> {new}')}" for name, (old, new) in entries.items()]
            lines += [f"Differences in {section}", *shown, ""] * bool(shown)
        return "\n".join([*lines, paint(self.summary(), "red" if self.exit_code else "green")]) + "\n"


def _lines(model: ModelDiff, paint: Paint) -> Iterator[str]:
    place = " and ".join(str(line) for line in dict.fromkeys(model.lines) if line)
    verdict = {"same": "is the same", "different": "differs", "unknown": "cannot be compared"}[model.status]
    yield paint(printable(f"{model.estimator} (line {place}) {verdict}"), "bold")
    yield from (f"  {printable(each)}" for each in model.differences)
    causes = [each for each in model.reasons if each.has_effect is not False and model.status != "same"]
    idle = [each for each in model.reasons if each not in causes]
    for title, reasons in (("Because", causes), ("Without effect on it", idle)):
        yield from [f"  {title}:"] * bool(reasons)
        for each in reasons:
            yield f"    {f'line {each.line}: ' if each.line else ''}{printable(each.message)}"
    yield ""
