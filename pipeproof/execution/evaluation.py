"""One expression over whole tables, as `eval` asks it."""

from __future__ import annotations

from collections.abc import Mapping

from pipeproof.errors import PipeproofError
from pipeproof.execution.engines import Question, engine_named
from pipeproof.execution.objects import World
from pipeproof.execution.views import Unavailable, View
from pipeproof.metamodel.outline import Scalar
from pipeproof.ocl.values import Value
from pipeproof.tables.database import Database
from pipeproof.tables.sources import Source
from pipeproof.transforms.contracts import Contracts
from pipeproof.transforms.declarations import inferred_field
from pipeproof.transforms.expressions import table_expression
from pipeproof.transforms.schema import Schema, Tolerance


class Tables:
    """Each is a sequence of rows."""

    def __init__(self, database: Database, sources: Mapping[str, Source], engine: str = "duckdb") -> None:
        self.notes: list[str] = []
        self.views: dict[str, View] = {}
        for name, source in sources.items():
            table = source.load()
            self.views[name] = View.of_table(name, table, Schema(tuple(map(inferred_field, table.columns))))
            self.notes += [f"{source.label}: {note}" for note in table.notes]
        self.world = World(Contracts(), self.views, Tolerance())
        self.engine = engine_named(engine)(self.world, database)

    def evaluate(self, text: Scalar) -> Value:
        schemas = {name: view.schema for name, view in self.views.items()}
        expression = table_expression(text, schemas, self.world.contracts.model)
        question = Question(expression.body, {"self": self.world.expression(expression)})
        try:
            value = self.engine.value(question)
        except Unavailable as reason:
            raise PipeproofError(f"cannot evaluate this: {reason}", text.position) from None
        if question in self.engine.interpreted:
            self.notes.append(f"interpreted, not compiled to SQL: {self.engine.interpreted[question]}")
        return value
