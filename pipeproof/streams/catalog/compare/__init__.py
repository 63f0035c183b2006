"""Whether a new version of a model could break a consumer of the old one.

It cannot if the old version accepts what the consumer reads of any record that the new one accepts.
"""

from __future__ import annotations

from collections.abc import Sequence

from pipeproof.streams.catalog.compare.changes import Change, Comparison
from pipeproof.streams.catalog.compare.rules import rule_changes
from pipeproof.streams.catalog.compare.structure import structural_changes
from pipeproof.streams.records import RecordModel, subset

__all__ = ["Change", "Comparison", "compare", "compare_view"]


def compare(old: RecordModel, new: RecordModel) -> Comparison:
    return Comparison.of([*structural_changes(old, new), *rule_changes(old, new)])


def compare_view(old: RecordModel, new: RecordModel, paths: Sequence[str]) -> Comparison:
    """For a consumer that reads only these attributes."""
    return compare(subset(old, paths) if paths else old, new)
