"""Every change of the state is a write to some dict. Recording those gives rollback, undo and `@pre`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")

_ABSENT: Any = object()

# A dict, a key, and what to put back there.
Entry: TypeAlias = tuple[dict[Any, Any], Hashable, Any]


class Journal:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        # Rises with every change, also with one that takes another back.
        self.version = 0

    def write(self, target: dict[Key, Item], key: Key, value: Item) -> None:
        self.entries.append((target, key, target.get(key, _ABSENT)))
        self.version += 1
        target[key] = value

    def remove(self, target: dict[Key, Any], key: Key) -> None:
        self.entries.append((target, key, target.pop(key)))
        self.version += 1

    def mark(self) -> int:
        return len(self.entries)

    def roll_back(self, mark: int) -> list[Entry]:
        """Takes back all since the mark. Returns what `replay` needs to do it again."""
        undone = []
        while len(self.entries) > mark:
            target, key, value = self.entries.pop()
            undone.append((target, key, target.get(key, _ABSENT)))
            _put(target, key, value)
        self.version += 1
        return undone[::-1]

    def replay(self, undone: Iterable[Entry]) -> None:
        for target, key, value in undone:
            self.entries.append((target, key, target.get(key, _ABSENT)))
            _put(target, key, value)
        self.version += 1


def _put(target: dict[Any, Any], key: Hashable, value: Any) -> None:
    if value is _ABSENT:
        del target[key]
    else:
        target[key] = value


class Snapshot:
    """The dicts as they were at a mark. It costs in proportion to the changes since, not to the state."""

    def __init__(self, journal: Journal, mark: int) -> None:
        self._earlier: dict[int, dict[Hashable, Any]] = {}
        self._copies: dict[int, dict[Any, Any]] = {}
        for target, key, value in journal.entries[mark:]:
            self._earlier.setdefault(id(target), {}).setdefault(key, value)

    def get(self, target: dict[Key, Item], key: Key) -> Item | None:
        value = self._earlier.get(id(target), {}).get(key, target.get(key))
        return None if value is _ABSENT else value

    def whole(self, target: dict[Key, Item]) -> Mapping[Key, Item]:
        if id(target) in self._earlier and id(target) not in self._copies:
            merged: dict[Any, Any] = dict(target)
            merged.update(self._earlier[id(target)])
            self._copies[id(target)] = {key: value for key, value in merged.items() if value is not _ABSENT}
        return self._copies.get(id(target), target)
