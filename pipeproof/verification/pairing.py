"""Finds which saved row stands for which expected one.

A pairing decides nothing. The contracts check it cell by cell, so a poor one cannot hide a fault.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pipeproof.execution.views import Cells
from pipeproof.ocl.sql.terms import Stored
from pipeproof.tables.database import Database
from pipeproof.tables.schema import DataType

_MOST_COMPARED_CELLS = 100_000_000
_MOST_FETCHED_ROWS = 2_000_000
_MOST_CANDIDATES = 500_000
_TEXT, _WHOLE = "VARCHAR", "HUGEINT"
NO_PAIRS = "SELECT 0::BIGINT AS e, 0::BIGINT AS o WHERE false"


@dataclass(frozen=True)
class Compared:
    type: DataType
    is_written: bool
    is_id: bool
    relative: float
    absolute: float
    loses_empty_text: bool

    @property
    def is_inexact(self) -> bool:
        return bool(self.type.is_inexact or self.relative or self.absolute)

    def normal(self, cell: str, text_type: str = _TEXT, whole_type: str = _WHOLE) -> str:
        """The same SQL type and the same value on both sides."""
        if self.type.is_numeric:
            return f"CAST({cell} AS {'DOUBLE' if self.type.is_inexact else whole_type})"
        text = f"CAST({cell} AS {text_type})"
        return f"nullif({text}, '')" if self.loses_empty_text else text

    def agrees(self, ours: str, theirs: str) -> str:
        same = f"{ours} IS NOT DISTINCT FROM {theirs}"
        if not self.is_inexact:
            return f"({same})"
        limit = f"greatest({self.absolute!r}, 1e-12, {self.relative!r} * least(abs({ours}), abs({theirs})))"
        return f"coalesce({same} OR abs({ours} - {theirs}) <= {limit}, false)"


@dataclass(frozen=True)
class Rules:
    order_counts: bool
    keeps_every_row: bool
    """The step drops and adds none, so rows that are left over are changed ones."""
    is_draw: bool = False
    repeats_rows: bool = False


class Pairing:
    """`expected` and `saved` are queries for `n`, `c0`, `c1`, ...

    The SQL is standard, but for these two types and the methods at the end, which another database overrides.
    """

    text_type, whole_type = _TEXT, _WHOLE

    def __init__(
        self, database: Database, expected: str, saved: str, columns: Sequence[Compared], rules: Rules
    ) -> None:
        self.database, self.columns, self.rules = database, columns, rules
        cells = (each.normal(f"c{i}", self.text_type, self.whole_type) for i, each in enumerate(columns))
        listed = ", ".join(["n", *(f"{cell} AS c{place}" for place, cell in enumerate(cells))])
        self.sides = {
            side: database.store(f"SELECT {listed} FROM ({sql})")
            for side, sql in (("e", expected), ("o", saved))
        }
        self.sizes = {side: self._count(name) for side, name in self.sides.items()}
        self.all = list(range(len(columns)))
        self.inexact = [place for place in self.all if columns[place].is_inexact]
        self.pairs = ""
        self._scratch = list(self.sides.values())

    def best(self) -> Cells | None:
        """For each saved row, the number of its expected one. None where they pair up by place."""
        candidates: list[tuple[tuple[bool, float], str]] = []
        for strategy in self._strategies():
            self.pairs = self._no_pairs()
            self._scratch.append(self.pairs)
            strategy()
            faults, descents = self._faults()
            # A pairing under which only the order is wrong beats all that see another fault.
            candidates.append(((faults > 0, faults + descents), self.pairs))
            if not faults and not descents:
                break
        best = min(candidates, key=lambda candidate: candidate[0])[1]
        is_by_place = self._count(f"{best} WHERE e = o") == self.sizes["e"] == self.sizes["o"]
        name = self.database.store(
            f"SELECT n, e AS c0 FROM {self.sides['o']} LEFT JOIN {best} ON n = o ORDER BY n"
        )
        self.database.drop(*self._scratch)
        return (
            None
            if is_by_place and not self.rules.is_draw
            else Cells(Stored(name, self.sizes["o"]), "c0", DataType.INTEGER)
        )

    def _strategies(self) -> Iterator[Callable[[], None]]:
        if self.sizes["e"] == self.sizes["o"] and not self.rules.is_draw:
            yield self._in_place
        yield self._by_likeness
        if self.rules.order_counts and max(self.sizes.values()) <= _MOST_FETCHED_ROWS:
            yield self._as_subsequence
        if self.inexact:
            yield lambda: self._by_occurrence([place for place in self.all if place not in self.inexact])

    def _count(self, source: str) -> int:
        return int(self.database.fetch(f"SELECT count(*) FROM {source}")[0][0])

    def _left(self, side: str) -> str:
        return f"(SELECT * FROM {self.sides[side]} ANTI JOIN {self.pairs} ON n = {side})"

    def _count_left(self, side: str) -> int:
        if side == "e" and self.rules.repeats_rows:
            return self._count(self._left(side))
        return self.sizes[side] - self._count(self.pairs)

    def _agreements(self) -> str:
        """The number of columns in which the rows `e` and `o` agree."""
        tests = (each.agrees(f"e.c{place}", f"o.c{place}") for place, each in enumerate(self.columns))
        return self._sum_of(["0", *(f"{test}::INTEGER" for test in tests)])

    def _faults(self) -> tuple[float, int]:
        """The cells that differ, counting some for each row without a partner, and the rows out of order."""
        sides = (f"JOIN {name} AS {side} ON {side}.n = p.{side}" for side, name in self.sides.items())
        joined = f"{self.pairs} AS p {' '.join(sides)}"
        [(paired, agreeing)] = self.database.fetch(
            f"SELECT count(*), coalesce(sum({self._agreements()}), 0) FROM {joined}"
        )
        alone = self.sizes["o"] - paired + (0 if self.rules.is_draw else self.sizes["e"] - paired)
        width = len(self.columns)
        must_pair = self.rules.keeps_every_row or self.rules.is_draw or set(self.sizes.values()) == {1}
        weight = width + 1 if must_pair else max(width, 2) / 4
        descents = (
            self._count(f"({self._with_earlier()}) WHERE e < earlier") if self.rules.order_counts else 0
        )
        return paired * width - int(agreeing) + alone * weight, descents

    def _hash(self, places: Sequence[int], roughly: bool = False) -> str:
        cells = [
            f"TRY_CAST(c{place} AS FLOAT)" if roughly and place in self.inexact else f"c{place}"
            for place in places
        ]
        return self._hash_of(["0", *cells])

    def _in_place(self) -> None:
        self._add(f"SELECT n, n FROM {self.sides['e']}")

    def _by_occurrence(self, places: Sequence[int], roughly: bool = False, in_order: bool = False) -> None:
        """Among the rows left, the k-th with some values goes with the k-th on the other side."""
        key = self._hash(places, roughly)
        order = [*(f"c{place}" for place in self.inexact if not in_order), "n"]
        ours, theirs = (f"({self._occurrences(self._left(side), key, order)})" for side in "eo")
        self._add(f"SELECT e.n, o.n FROM {ours} AS e JOIN {theirs} AS o USING (h, k)")

    def _by_likeness(self) -> None:
        """The surest evidence first, each time on the rows that are left."""
        passes = [
            self._by_ids,
            self._same_in_place,
            self._same,
            self._repeats,
            self._by_intact_columns,
            self._by_similarity,
        ]
        for next_pass in passes:
            if self._count_left("o") and (self.rules.repeats_rows or self._count_left("e")):
                next_pass()
        if self.rules.keeps_every_row and self._count_left("o"):
            self._by_occurrence([], in_order=True)

    def _by_ids(self) -> None:
        ids = [place for place in self.all if self.columns[place].is_id]
        distinct = {
            side: f"(SELECT DISTINCT {self._hash(ids)} FROM {name})" for side, name in self.sides.items()
        }
        if ids and all(self._count(distinct[side]) == size for side, size in self.sizes.items()):
            self._by_occurrence(ids)

    def _same_in_place(self) -> None:
        if self.sizes["e"] == self.sizes["o"] and not self.rules.is_draw:
            joined = f"{self._left('e')} AS e JOIN {self._left('o')} AS o USING (n)"
            self._add(f"SELECT n, n FROM {joined} WHERE {self._agreements()} = {len(self.columns)}")

    def _same(self) -> None:
        self._by_occurrence(self.all)
        if self.inexact:
            self._by_occurrence(self.all, roughly=True)

    def _repeats(self) -> None:
        for roughly in (False, True) if self.rules.repeats_rows else ():
            key = self._hash(self.all, roughly)
            firsts = f"(SELECT {key} AS h, min(n) AS e FROM {self.sides['e']} GROUP BY h)"
            self._add(f"SELECT e, n FROM {self._left('o')} JOIN {firsts} ON h = {key}")

    def _by_intact_columns(self) -> None:
        """Where a column is wrong in many rows, the others still tell them apart."""
        fewer = min(map(self._count_left, "eo"))
        passed_on = [place for place in self.all if not self.columns[place].is_written]
        if fewer and 0 < len(passed_on) < len(self.columns):
            self._by_occurrence(passed_on, roughly=True, in_order=self.rules.order_counts)
        left = [self._count_left(side) for side in "eo"]
        if not self._are_few(*left):
            intact = [place for place in self.all if self._shared_values(place) >= 0.9 * min(left)]
            if 2 * len(intact) > len(self.columns) or (intact and self.rules.keeps_every_row):
                self._by_occurrence(intact, roughly=True, in_order=self.rules.order_counts)

    def _shared_values(self, place: int) -> int:
        ours, theirs = (
            f"SELECT {self._hash([place], roughly=True)} FROM {self._left(side)}" for side in "eo"
        )
        return self._count(f"({ours} INTERSECT ALL {theirs})")

    def _are_few(self, ours: int, theirs: int) -> bool:
        return ours * theirs * max(len(self.columns), 4) <= _MOST_COMPARED_CELLS

    def _by_similarity(self) -> None:
        ours = self.sides["e"] if self.rules.repeats_rows else self._left("e")
        size = self.sizes["e"] if self.rules.repeats_rows else self._count_left("e")
        if not self._are_few(size, self._count_left("o")):
            return
        least = 1 if self.rules.keeps_every_row else len(self.columns) // 2 + 1
        scored = (
            f"e.n AS e, o.n AS o, {self._agreements()} AS agreeing FROM {ours} AS e, {self._left('o')} AS o"
        )
        candidates = self.database.fetch(
            f"SELECT e, o FROM (SELECT {scored}) WHERE agreeing >= {least}"
            f" ORDER BY agreeing DESC, abs(e - o), e, o LIMIT {_MOST_CANDIDATES}"
        )
        taken: set[int] = set()
        partners: dict[int, int] = {}
        for expected, saved in candidates:
            if saved not in partners and (self.rules.repeats_rows or expected not in taken):
                partners[saved] = expected
                taken.add(expected)
        self._add_listed([(expected, saved) for saved, expected in partners.items()])

    # DuckDB's own

    def _no_pairs(self) -> str:
        return self.database.store(NO_PAIRS)

    def _add(self, select_sql: str) -> None:
        self.database.execute(f"INSERT INTO {self.pairs} {select_sql}")

    def _add_listed(self, pairs: Sequence[tuple[int, int]]) -> None:
        if pairs:
            ours, theirs = (",".join(str(pair[side]) for pair in pairs) for side in (0, 1))
            self._add(f"SELECT unnest(string_split('{ours}', ',')), unnest(string_split('{theirs}', ','))")

    def _sum_of(self, numbers: Sequence[str]) -> str:
        return f"list_sum([{', '.join(numbers)}])"

    def _hash_of(self, cells: Sequence[str]) -> str:
        return f"hash({', '.join(cells)})"

    def _occurrences(self, rows: str, key: str, order: Sequence[str]) -> str:
        """Each row's `n`, its key as `h`, and as `k` its place among the rows with that key."""
        keys = ", ".join(f"{each} NULLS FIRST" for each in order)
        return (
            f"SELECT n, {key} AS h, row_number() OVER (PARTITION BY {key} ORDER BY {keys}) AS k FROM {rows}"
        )

    def _with_earlier(self) -> str:
        """Each pair's `e`, and that of the pair before it in the saved table."""
        return f"SELECT e, lag(e) OVER (ORDER BY o) AS earlier FROM {self.pairs}"

    def _as_subsequence(self) -> None:
        key = self._hash(self.all, roughly=True)
        ours, theirs = (
            [row[0] for row in self.database.fetch(f"SELECT {key} FROM {name} ORDER BY n")]
            for name in self.sides.values()
        )
        self._add_listed(subsequence_pairs(ours, theirs))


def subsequence_pairs(expected: Sequence[int], saved: Sequence[int]) -> list[tuple[int, int]]:
    """Among equal rows, pairing the k-th with the k-th can make kept rows seem out of order."""
    shorter, longer = sorted([expected, saved], key=len)
    pairs: list[tuple[int, int]] = []
    for place, row in enumerate(longer, 1):
        if len(pairs) < len(shorter) and row == shorter[len(pairs)]:
            pairs.append((len(pairs) + 1, place) if shorter is expected else (place, len(pairs) + 1))
    return pairs
