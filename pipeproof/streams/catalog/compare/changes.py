"""The result of a comparison."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Literal

from pipeproof.streams.catalog.entries import Entry

Verdict = Literal["breaking", "undecided", "safe"]
VERDICTS: tuple[Verdict, ...] = ("breaking", "undecided", "safe")
_LONGEST_TEXT = 200


@dataclass(frozen=True)
class Change:
    verdict: Verdict
    kind: Literal["attribute", "type", "multiplicity", "literal", "class", "rule"]
    subject: str
    description: str
    example: dict[str, Any] | None = None
    """For a weakened rule, the part that it reads of a record which only the new version accepts."""

    def __str__(self) -> str:
        text = f"{self.subject} {self.description}"
        if self.example is None:
            return text
        return f"{text}, so this passes: {shortened(json.dumps(self.example, ensure_ascii=False))}"


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


@dataclass(frozen=True)
class Comparison(Entry):
    is_safe: bool
    changes: tuple[Change, ...]

    @classmethod
    def of(cls, changes: list[Change]) -> Comparison:
        distinct = {(each.subject, each.description): each for each in changes}.values()
        ordered = sorted(distinct, key=lambda each: VERDICTS.index(each.verdict))
        return cls(all(each.verdict == "safe" for each in changes), tuple(ordered))

    @property
    def summary(self) -> str:
        if self.is_safe:
            return "no change can break a consumer"
        counts = (f"{len(self.having(each))} {each}" for each in VERDICTS if self.having(each))
        return f"a consumer {'can' if self.having('breaking') else 'might'} break: {', '.join(counts)}"

    def having(self, verdict: Verdict) -> list[Change]:
        return [each for each in self.changes if each.verdict == verdict]
