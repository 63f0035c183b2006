"""What a script's text reveals of the columns of sources whose files are not at hand.

Such a source starts as the one column `*`. Whatever the script picks from `*` must be in the source, so the
script is read again with that column spelled out, until nothing more is learned.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from pipeproof.lineage.graph import Lineage, Origin
from pipeproof.lineage.static.tables import REST, Field, Name

_MOST_PLACES = 500


@dataclass
class Mentions:
    # By source, each name with the source to blame, which is "a or b" where a join hides it.
    _names: dict[str, dict[str, str]] = field(default_factory=dict)
    _ends: dict[str, tuple[int, int]] = field(default_factory=dict)
    _new_names: list[tuple[list[tuple[str, ...]], str]] = field(default_factory=list)
    _new_ends: dict[str, tuple[int, int]] = field(default_factory=dict)

    def fields(self, source: str, has_header: bool) -> list[Field]:
        def make(name: Name, blamed: str = source) -> Field:
            return Field(name, Lineage(frozenset([Origin(blamed, str(name))])))

        def placed(places: range) -> list[Field]:
            names = (Name(f"[{at}]" if has_header or at < 0 else at) for at in places)
            return [make(name.but(placeholder=has_header)) for name in names]

        first, last = self._ends.get(source, (0, 0))
        names = self._names.get(source, {})
        if not has_header:
            first = max([first, *(int(n) + 1 for n in names if n.isdecimal() and int(n) < _MOST_PLACES)])
            names = {}
        named = [make(Name(name).but(loose=True), blamed) for name, blamed in names.items()]
        return [*placed(range(first)), *named, make(REST.but(sources=(source,))), *placed(range(-last, 0))]

    def note_name(self, name: str, holders: Iterable[Name]) -> None:
        """It is a column of what one of these stands for."""
        if candidates := [holder.sources for holder in holders if holder.sources]:
            self._new_names.append((candidates, name))

    def note_places(self, rest: Name, first: int, last: int) -> None:
        """So many more columns at each end of `*` are picked by their places."""
        for source in rest.sources if max(first, last) < _MOST_PLACES else ():
            known = self._new_ends.get(source, (0, 0))
            self._new_ends[source] = max(known[0], first), max(known[1], last)

    def settle(self) -> bool:
        """Takes in what was noted during a reading, and says whether any of it is new."""
        learned = False
        for is_plain in (True, False):
            for candidates, name in self._new_names:
                if (len(candidates) == 1) == is_plain:
                    blamed = " or ".join(sources[0] for sources in candidates)
                    for source in candidates[0]:
                        names = self._names.setdefault(source, {})
                        learned |= name not in names
                        names.setdefault(name, source if is_plain else blamed)
            if learned:
                break  # what is now known may leave no doubt about the others
        for source, (first, last) in self._new_ends.items():
            known = self._ends.get(source, (0, 0))
            self._ends[source] = known[0] + first, known[1] + last
            learned |= first + last > 0
        self._new_names, self._new_ends = [], {}
        return learned
