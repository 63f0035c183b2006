"""Tags on the columns of sources, and how they travel with the values."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pipeproof.lineage.graph import ANY_COLUMN, Column, Graph, Origin

if TYPE_CHECKING:
    from pipeproof.metamodel.document import Document


def is_unnamed(origin: Origin) -> bool:
    """The rest of a source whose file is not at hand, or a column of it that is known by its place."""
    name = origin.column
    return name == ANY_COLUMN or (name[:1] + name[-1:] == "[]" and name[1:-1].lstrip("-").isdecimal())


def source_columns(graph: Graph) -> dict[str, list[str]]:
    """By source, in the order of its columns as far as that is known."""
    columns: dict[str, dict[str, None]] = {source.name: {} for source in graph.sources}
    # Frames share most of their lineages, and an id is much cheaper to hash than they are.
    for lineage in {id(each): each for frame in graph.frames for _, each in frame.columns}.values():
        for origin in sorted(lineage.origins | lineage.possible):
            columns.setdefault(origin.source, {})[origin.column] = None
    return {source: list(names) for source, names in columns.items()}


@dataclass
class Tags:
    by_column: dict[str, set[str]] = field(default_factory=dict)
    """A key is a column's name, in any source, or `SOURCE:COLUMN`."""

    def add(self, column: str, tag: str) -> None:
        self.by_column.setdefault(column, set()).add("pii" if tag.lower() == "pii" else tag)

    def add_model(self, document: Document) -> None:
        """The tags of all the fields that a model declares, by the fields' names."""
        pipeline: Any = document.pipeline
        for each in pipeline.eAllContents():
            for tag in getattr(each, "tags", ()):
                self.add(each.name, tag)

    def of(self, origin: Origin) -> set[str]:
        file = origin.source.rpartition("/")[2]
        keys = (origin.column, f"{origin.source}:{origin.column}", f"{file}:{origin.column}")
        return {tag for key in keys for tag in self.by_column.get(key, ())}

    def reaching(
        self, columns: Iterable[Column], sources: dict[str, list[str]]
    ) -> dict[str, dict[str, bool]]:
        """By tag, the tagged columns that reach these, and whether each is sure to."""
        found: dict[str, dict[str, bool]] = {}

        def note(name: str, tags: Iterable[str], is_sure: bool) -> None:
            for tag in tags:
                names = found.setdefault(tag, {})
                names[name] = names.get(name, False) or is_sure

        known = {name for names in sources.values() for name in names}
        for name, lineage in columns:
            if name not in known:  # a column that the script made may be tagged too
                note(name, self.by_column.get(name, ()), bool(lineage.origins) or not lineage.possible)
            for origin in sorted(lineage.origins | lineage.possible):
                note(origin.column, self.of(origin), origin in lineage.origins)
                if is_unnamed(origin):
                    for unseen in self._unseen(origin.source, sources):
                        note(unseen, self.of(Origin(origin.source, unseen)), False)
        return found

    def _unseen(self, source: str, sources: dict[str, list[str]]) -> list[str]:
        names = (
            key.removeprefix(f"{source}:").removeprefix(f"{source.rpartition('/')[2]}:")
            for key in self.by_column
        )
        return [name for name in names if name not in sources.get(source, ())]

    def unmatched(self, graph: Graph) -> list[str]:
        """The tagged names that no column has or may have."""
        sources = source_columns(graph)
        if any(ANY_COLUMN in names for names in sources.values()):
            return []
        names = {column.name for frame in graph.frames for column in frame.columns}
        origins = [Origin(source, name) for source, some in sources.items() for name in some]
        return [
            key
            for key, tags in self.by_column.items()
            if key not in names and not any(map(Tags({key: tags}).of, origins))
        ]
