"""The engines that answer questions in OCL about tables."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

from pipeproof.errors import PipeproofError, Position
from pipeproof.execution.objects import World
from pipeproof.execution.primitives import TableInterpreter, sql_forms
from pipeproof.execution.sampling import Sampler
from pipeproof.execution.twins import find_twins
from pipeproof.execution.views import Unavailable, View
from pipeproof.ocl import tree
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.instances import Instance
from pipeproof.ocl.model import Class, Model
from pipeproof.ocl.sql.collections import as_rows
from pipeproof.ocl.sql.compiler import Compiler
from pipeproof.ocl.sql.forms import DUCKDB
from pipeproof.ocl.sql.runner import Runner
from pipeproof.ocl.sql.shortcuts.aligning import AligningWriter
from pipeproof.ocl.sql.shortcuts.neighbours import Neighbours
from pipeproof.ocl.sql.shortcuts.tallies import Tallies
from pipeproof.ocl.sql.symbolic import Symbolic
from pipeproof.ocl.sql.terms import NotCompilableError, Stored, Term, TooCostlyError
from pipeproof.ocl.values import TupleValue, Value
from pipeproof.tables.database import Database, reason_of
from pipeproof.tables.schema import DataType

MOST_INTERPRETED_ROWS = 200_000
_Answer = TypeVar("_Answer")


@dataclass(frozen=True, eq=False)
class Question:
    node: tree.Expression
    scope: Mapping[str, Value] = field(default_factory=dict)
    may_sample: bool = False


def ask(subject: Instance, text: str) -> Question:
    """An expression about an object. It names no type of the model."""
    return Question(_compiled(subject.cls, text), {"self": subject})


@lru_cache(maxsize=512)
def _compiled(cls: Class, text: str) -> tree.Expression:
    return compile_expression(text, Position("<question>"), Model(""), {"self": cls})


class Engine(ABC):
    """It remembers what it has computed, so it serves one step."""

    def __init__(self, world: World, database: Database) -> None:
        self.world, self.database = world, database
        self.interpreted: dict[Question, str] = {}
        """The questions that fell to the interpreter, and why."""
        self.sampler: Sampler | None = None
        self.sampled: dict[Question, int] = {}
        """The conditions that were asked of a sample, and its size."""

    @abstractmethod
    def values(self, questions: Sequence[Question]) -> list[Value | Unavailable]:
        """Questions that are asked together share their scans."""

    @abstractmethod
    def head(self, question: Question, limit: int | None) -> list[Value]:
        """The first elements of a collection."""

    @abstractmethod
    def store(self, question: Question, types: Sequence[DataType]) -> Stored:
        """A sequence of cells, or of tuples of cells, as a relation with `n`, `c0`, `c1`, ..."""

    def meet(self, expected: View, saved: View, names: Sequence[str]) -> None:  # noqa: B027
        """Told which columns of a saved table should be copies, an engine may find that out at once."""

    def release(self) -> None:  # noqa: B027
        """Frees what it has stored for itself. Nothing is asked of it afterwards."""

    def value(self, question: Question) -> Value:
        [answer] = self.values([question])
        if isinstance(answer, Unavailable):
            raise answer
        return answer

    def _typed(self, select_sql: str, types: Sequence[DataType]) -> Stored:
        try:
            name = self.database.store(typed_sql(select_sql, types, cast=self.database.cast))
        except self.database.overflow:
            name = self.database.store(typed_sql(select_sql, types, "HUGEINT", self.database.cast))
        return Stored(name, self.database.fetch(f"SELECT count(*) FROM {name}")[0][0])


def typed_sql(
    select_sql: str,
    types: Sequence[DataType],
    integer: str = "BIGINT",
    cast: Callable[[str, DataType, bool], str] = Database.cast,
) -> str:
    """Cells are never NaN, and times are no longer text."""
    cells = []
    for place, type in enumerate(types):
        cell = cast(f"c{place}", type, integer == "HUGEINT")
        cells.append(
            f"nullif({cell}, CAST('nan' AS DOUBLE)) AS c{place}" if type.is_inexact else f"{cell} AS c{place}"
        )
    return f"SELECT {', '.join(['n', *cells])} FROM ({select_sql})"


def _or_reason(compute: Callable[[], _Answer]) -> _Answer | Unavailable:
    try:
        return compute()
    except Unavailable as reason:
        return reason


class InterpreterEngine(Engine):
    def __init__(self, world: World, database: Database, most_rows: int | None = None) -> None:
        super().__init__(world, database)
        self.interpreter = TableInterpreter(world, database, most_rows)
        self.compiler = Compiler(self.interpreter, sql_forms(world.contracts, database))

    def values(self, questions: Sequence[Question]) -> list[Value | Unavailable]:
        return [_or_reason(lambda each=each: self._evaluate(each)) for each in questions]  # type: ignore[misc]

    def _evaluate(self, question: Question) -> Value:
        # Compiling touches all that a question could need, so both engines skip the same conditions.
        with suppress(NotCompilableError), self.compiler.afresh():
            self.compiler.evaluate(question.node, question.scope)
        return self.interpreter.evaluate(question.node, question.scope)

    def head(self, question: Question, limit: int | None) -> list[Value]:
        return list(self._evaluate(question).items[:limit])

    def store(self, question: Question, types: Sequence[DataType]) -> Stored:
        rows = [
            list(each.parts.values()) if isinstance(each, TupleValue) else [each]
            for each in self.head(question, None)
        ]
        texts = [
            [None if row[place] is None else str(row[place]) for row in rows] for place in range(len(types))
        ]
        try:
            return self._typed(f"SELECT * FROM {self.database.store_texts(texts)}", types)
        except self.database.overflow:
            raise Unavailable("a computed integer has more than 38 digits") from None


class SqlEngine(Engine):
    """Compiles questions to SQL. One that has no SQL form is interpreted, if its tables are small enough."""

    def __init__(self, world: World, database: Database, runner: Runner, most_interpreted_rows: int) -> None:
        super().__init__(world, database)
        self._fallback = InterpreterEngine(world, database, most_interpreted_rows)
        self._compiler = self._fallback.compiler
        self._runner = runner

    def _compile(self, question: Question) -> Symbolic:
        with self._compiler.afresh():
            value = self._compiler.evaluate(question.node, question.scope)
        if self.sampler and question.may_sample and isinstance(value, Term):
            counts: list[int] = []
            value = self.sampler.narrowed(value, counts)
            self.sampled |= {question: min(counts)} if counts else {}
        return value

    def values(self, questions: Sequence[Question]) -> list[Value | Unavailable]:
        compiled = {}
        for question in questions:
            try:
                compiled[question] = self._compile(question)
            except (Unavailable, NotCompilableError):
                continue  # answered alone, below
        try:
            answers = dict(zip(compiled, self._runner.values(list(compiled.values())), strict=True))
        except (Unavailable, NotCompilableError, self.database.refusal):
            answers = {}
        return [answers[each] if each in answers else self._alone(each) for each in questions]

    def _alone(self, question: Question) -> Value | Unavailable:
        return _or_reason(
            lambda: self._answer(question, self._runner.head, lambda: self._fallback.value(question))
        )

    def head(self, question: Question, limit: int | None) -> list[Value]:
        return self._answer(
            question,
            lambda value: list(self._runner.head(value, limit).items[:limit]),
            lambda: self._fallback.head(question, limit),
        )

    def store(self, question: Question, types: Sequence[DataType]) -> Stored:
        return self._answer(
            question,
            lambda value: self._typed(self._runner.table_sql(as_rows(self._runner.decided(value))), types),
            lambda: self._fallback.store(question, types),
        )

    def _answer(
        self, question: Question, run: Callable[[Symbolic], _Answer], interpret: Callable[[], _Answer]
    ) -> _Answer:
        try:
            return run(self._compile(question))
        except TooCostlyError as error:
            raise Unavailable(f"the tables are too large for it: {error}") from None
        except (NotCompilableError, self.database.refusal) as error:
            self.interpreted[question] = reason_of(error)
            self.sampled.pop(question, None)
        try:
            return interpret()
        except Unavailable as reason:
            raise Unavailable(f"{self.interpreted.pop(question)}, and {reason}") from None


class DuckDbEngine(SqlEngine):
    def __init__(self, world: World, database: Database) -> None:
        writer = AligningWriter(DUCKDB)
        self._shortcuts = Neighbours(database, writer), Tallies(database, writer)
        super().__init__(world, database, Runner(database, writer, self._shortcuts), MOST_INTERPRETED_ROWS)

    def meet(self, expected: View, saved: View, names: Sequence[str]) -> None:
        self.world.twins |= find_twins(self.database, expected, saved, names, decodes=not self.sampler)

    def release(self) -> None:
        self.database.drop(*(name for shortcut in self._shortcuts for name in shortcut.stored))


ENGINES: dict[str, Callable[[World, Database], Engine]] = {
    "duckdb": DuckDbEngine,
    "interpreter": InterpreterEngine,
}


def engine_named(name: str) -> Callable[[World, Database], Engine]:
    if name not in ENGINES:
        raise PipeproofError(f"there is no engine {name!r}", hint=f"There are: {', '.join(ENGINES)}.")
    return ENGINES[name]
