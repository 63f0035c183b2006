"""SQL for people to read: named subqueries in place of nested ones, and a line for each computed column."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence

from pipeproof.generators.sql.translation import STATISTICS
from pipeproof.ocl.sql.forms import Forms
from pipeproof.ocl.sql.query import Writer
from pipeproof.texts import printable

WIDTH = 100
_INDENT = "    "
_RESERVED = re.compile(rf"n|part|scan|rowid|[a-z][0-9]+|({'|'.join(STATISTICS.values())})_[0-9]+")


class ReadableWriter(Writer):
    """Its forms must write no line break into a literal, since lines are indented."""

    def __init__(self, forms: Forms) -> None:
        super().__init__(forms)
        self._subqueries: list[str] = []

    def select(self, listed: Sequence[str], source: Sequence[str], *clauses: str) -> str:
        line = f"SELECT {', '.join(listed)}"
        head = line if len(line) <= WIDTH else "SELECT\n" + ",\n".join(_INDENT + x for x in _packed(listed))
        return "\n".join([head, f"FROM {source[0]}", *source[1:], *filter(None, clauses)])

    def subquery(self, sql: str) -> str:
        name = f"q{len(self._subqueries) + 1}"
        self._subqueries.append(f"{name} AS (\n{_INDENT}" + sql.replace("\n", f"\n{_INDENT}") + "\n)")
        return name

    def carried(self, columns: Iterable[str]) -> str:
        return "*"

    def finished(self, select_sql: str) -> str:
        """The query, after the subqueries that were named for it."""
        named, self._subqueries = self._subqueries, []
        return f"WITH {', '.join(named)}\n{select_sql}" if named else select_sql


def _packed(listed: Sequence[str]) -> list[str]:
    """Columns that are only passed on share a line."""
    lines: list[str] = []
    has_room = False
    for item in listed:
        is_bare = " AS " not in item
        if is_bare and has_room and len(lines[-1]) + len(item) < WIDTH - 6:
            lines[-1] += f", {item}"
        else:
            lines.append(item)
        has_room = is_bare
    return lines


def comment(text: str) -> str:
    """No character can end it early, and Spark substitutes no variable in it."""
    shown = printable(text).replace("${", "$ {").replace(";", ",").rstrip("\\")
    return "\n".join(
        f"-- {line}".rstrip("\\") for line in textwrap.wrap(shown, WIDTH, break_on_hyphens=False)
    )


def distinct_names(names: Iterable[str], *, ignores_case: bool = True) -> list[str]:
    """A name that the database would take for an earlier one gets a number."""
    fold = str.lower if ignores_case else str
    wanted = [name.replace("\0", "_") or "_" for name in names]
    reserved, taken, found = set(map(fold, wanted)), set(), []
    for name in wanted:
        free, number = name, 1
        while fold(free) in taken or (number > 1 and fold(free) in reserved):
            number += 1
            free = f"{name}_{number}"
        taken.add(fold(free))
        found.append(free)
    return found


def working_names(fields: Sequence[str]) -> dict[str, str]:
    """For each field a column, as like its name as can be without meeting one that the compiler makes."""
    plain = distinct_names(re.sub(r"[^\w -]", "_", name) for name in fields)
    names = distinct_names(f"_{name}" if _RESERVED.fullmatch(name.lower()) else name for name in plain)
    return dict(zip(fields, names, strict=True))
