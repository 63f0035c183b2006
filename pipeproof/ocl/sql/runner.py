"""Executes symbolic values on a database, with all the aggregates that are ready for a table in one scan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from pipeproof.ocl.sql import summaries
from pipeproof.ocl.sql.query import Writer
from pipeproof.ocl.sql.symbolic import Choice, Rows, Symbolic, flatten
from pipeproof.ocl.sql.terms import (
    Concatenation,
    Constant,
    Counting,
    Lookup,
    Product,
    Relation,
    Selection,
    Summary,
    Term,
)
from pipeproof.ocl.values import Value, make_collection

_Node = Term | Relation | Selection
_ONE_ROW = Counting(1)
Shortcut = Callable[[Sequence[Term]], Sequence[Term]]
"""Gives terms with the same values that cost less."""


class Connection(Protocol):
    def fetch(self, sql: str) -> list[tuple[Any, ...]]: ...

    def store(self, select_sql: str) -> str: ...


class Runner:
    """Remembers what it has computed, so counting the rows that broke a condition costs no second scan."""

    def __init__(self, connection: Connection, writer: Writer, shortcuts: Sequence[Shortcut] = ()) -> None:
        self._connection = connection
        self._writer = writer
        self._shortcuts = shortcuts

    def values(self, values: Sequence[Symbolic]) -> list[Value]:
        flat = [flatten(value) for value in values if not isinstance(value, Rows | Choice)]
        known = self._scalars([term for terms, _ in flat for term in terms])
        rebuilt = (rebuild(known[term] for term in terms) for terms, rebuild in flat)
        return [self.head(value) if isinstance(value, Rows | Choice) else next(rebuilt) for value in values]

    def decided(self, value: Symbolic) -> Symbolic:
        """The alternative of a choice that the data selects."""
        while isinstance(value, Choice):
            known = self._scalars([guard for guard, _ in value.cases])
            value = next(option for guard, option in value.cases if known[guard])
        return value

    def head(self, value: Symbolic, limit: int | None = None) -> Value:
        """The value, with at most `limit` elements if it ranges over rows."""
        value = self.decided(value)
        if not isinstance(value, Rows):
            return self.values([value])[0]
        selection, rebuild = summaries.selection(value)
        selection = self._prepared(selection)
        sql = self._writer.ordered(selection, [f"c{place}" for place in range(len(selection.values))])
        found = self._connection.fetch(sql if limit is None else f"{sql} LIMIT {limit}")
        return make_collection(value.kind, [rebuild(iter(row)) for row in found])

    def table_sql(self, rows: Rows) -> str:
        """A query for the rows' elements, numbered, with a column `c0`, `c1`, ... for each part."""
        selection = self._prepared(summaries.selection(rows)[0])
        return self._writer.numbered(selection, [f"c{place}" for place in range(len(selection.values))])

    def _cheaper(self, terms: Sequence[Term]) -> Sequence[Term]:
        for shortcut in self._shortcuts:
            terms = shortcut(terms)
        return terms

    def _prepared(self, selection: Selection) -> Selection:
        guard, *rest = self._cheaper([selection.guard, *selection.order, *selection.values])
        keys = len(selection.order)
        selection = Selection(selection.table, guard, tuple(rest[:keys]), tuple(rest[keys:]))
        self._prepare([selection])
        return selection

    def _scalars(self, asked: Sequence[Term]) -> dict[Term, Value]:
        terms = self._cheaper(asked)
        self._prepare(terms)
        known = {term: self._writer.values[term] for term in terms if term in self._writer.values}
        known |= {term: term.value for term in terms if isinstance(term, Constant)}
        if rest := [term for term in dict.fromkeys(terms) if term not in known]:
            sql = self._writer.project(_ONE_ROW, {f"c{place}": term for place, term in enumerate(rest)})
            known.update(zip(rest, self._connection.fetch(sql)[0], strict=True))
        return {original: known[term] for original, term in zip(asked, terms, strict=True)}

    def _prepare(self, nodes: Iterable[_Node]) -> None:
        for stage in self._stages(nodes):
            by_table: defaultdict[Relation, list[Summary]] = defaultdict(list)
            for node in stage:
                if isinstance(node, Summary):
                    by_table[node.table].append(node)
                else:
                    self._writer.names[node] = self._connection.store(self._writer.definition(node))
            most = self._writer.most_summaries
            batches = (some[at : at + most] for some in by_table.values() for at in range(0, len(some), most))
            for group in batches:
                sql = self._writer.aggregate({f"s{place}": summary for place, summary in enumerate(group)})
                self._writer.values.update(zip(group, self._connection.fetch(sql)[0], strict=True))

    def _stages(self, nodes: Iterable[_Node]) -> list[list[Summary | Relation]]:
        """The overall aggregates and derived tables still to compute, each after those that it needs."""
        depths: dict[_Node, int] = {}
        stages: defaultdict[int, list[Summary | Relation]] = defaultdict(list)

        def depth_of(node: _Node) -> int:
            if node in self._writer.values or node in self._writer.names:
                return 0
            if node not in depths:
                depth = max(map(depth_of, _needs(node)), default=0)
                if isinstance(node, Product | Concatenation) or (isinstance(node, Summary) and not node.keys):
                    depth += 1
                    stages[depth].append(node)
                depths[node] = depth
            return depths[node]

        for node in nodes:
            depth_of(node)
        return [stages[depth] for depth in sorted(stages)]


def _needs(node: _Node) -> Sequence[_Node]:
    if isinstance(node, Summary):
        return (*node.operands, node.table, *node.keys, node.guard, *node.arguments)
    if isinstance(node, Lookup):
        return (*node.operands, node.table, node.value)
    if isinstance(node, Selection):
        return (node.table, node.guard, *node.order, *node.values)
    if isinstance(node, Product):
        return (node.left, node.right, *node.left_keys, *node.right_keys)
    if isinstance(node, Concatenation):
        return node.parts
    return node.operands if isinstance(node, Term) else ()
