"""Asking "no row does this" of a random sample of the rows.

Only that outermost count is narrowed. Whatever a row is compared with, such as a mean or its neighbours,
still comes from the whole table. So a condition that fails on the sample fails on the table.
"""

from __future__ import annotations

import math
import random
import re
from dataclasses import dataclass
from typing import Self

from pipeproof.errors import PipeproofError
from pipeproof.ocl.sql import logic
from pipeproof.ocl.sql.terms import Apply, Cell, Stored, Summary, Term, substitute
from pipeproof.ocl.types import INTEGER
from pipeproof.tables.database import Database

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Sample:
    size: float
    """A number of rows or, below 1, a share of them."""
    seed: int = 0

    @classmethod
    def of(cls, size: str | float, seed: int = 0) -> Self:
        """From `10000`, `0.01` or `1%`."""
        match = re.fullmatch(
            r"((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?)(%?)", str(size).strip().replace("_", "")
        )
        number = float(match[1]) / (100 if match[2] else 1) if match else 0.0
        if not (match and (0 < number < 1 or (number and number.is_integer() and not match[2]))):
            hint = "Give a number of rows, such as 10000, or a share below 100%, such as 1%."
            raise PipeproofError(f"{str(size)!r} is no size of a sample", hint=hint)
        return cls(number, seed)

    def rows(self, total: int) -> list[int]:
        """Without replacement, so each set of this size is as likely as any other."""
        return sorted(random.Random(self.seed).sample(range(1, total + 1), self.count(total)))

    def count(self, total: int) -> int:
        return min(total, math.ceil(self.size * total if self.size < 1 else self.size))


def bound(sampled: int) -> float:
    """Were a larger share of the rows wrong, so many would show one of them, at the stated confidence."""
    return -math.expm1(math.log(1 - CONFIDENCE) / sampled)


class Sampler:
    def __init__(self, database: Database, sample: Sample) -> None:
        self._database, self.sample = database, sample
        self._tables: dict[int, Stored] = {}

    def narrowed(self, condition: Term, counts: list[int]) -> Term:
        """A condition that this one implies. Adds the size of each sample that it takes to `counts`."""
        match condition:
            case Apply(form="and" | "or" | "isTrue"):
                return condition.with_operands(
                    tuple(self.narrowed(each, counts) for each in condition.operands)
                )
            case Apply(form="same", operands=(Summary(form="count", keys=()) as count, none)):
                total = count.table.size if isinstance(count.table, Stored) else None
                if none is logic.lift(0) and total and self.sample.count(total) < total:
                    counts.append(self.sample.count(total))
                    some = self._table(total)
                    guard = substitute(count.guard, {count.table.row: Cell(INTEGER, (some.row,), "c0")})
                    return logic.same(Summary(INTEGER, (), some, (), guard, "count", ()), none)
        return condition

    def _table(self, total: int) -> Stored:
        if total not in self._tables:
            texts = self._database.store_texts([list(map(str, self.sample.rows(total)))])
            name = self._database.store(f"SELECT n, CAST(c0 AS BIGINT) AS c0 FROM {texts}")
            self._tables[total] = Stored(name, self.sample.count(total))
        return self._tables[total]
