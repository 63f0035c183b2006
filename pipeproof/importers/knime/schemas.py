"""Follows a table through a step's transformations, which also shows that the library accepts them."""

from __future__ import annotations

from dataclasses import replace

from pipeproof.errors import PipeproofError
from pipeproof.importers.knime.columns import Column, Kind, Table
from pipeproof.importers.knime.settings import Untranslatable
from pipeproof.importers.knime.translation import Output
from pipeproof.metamodel.outline import as_entries, spell
from pipeproof.tables.schema import DataType
from pipeproof.transforms.binding import Application, apply, fields_of
from pipeproof.transforms.contracts import Contracts
from pipeproof.transforms.definition import Rows, Surroundings
from pipeproof.transforms.library import Library
from pipeproof.transforms.plan import Call
from pipeproof.transforms.schema import Deferred, Field, Schema

# These write values of the field's own type, and KNIME keeps its domain.
_FILLING = ("impute", "replaceOutliers", "union")


class Follower:
    def __init__(self) -> None:
        self.library, self.contracts = Library(), Contracts()
        self.known: dict[str, Schema] = {}

    def result(self, name: str, output: Output, source: Table, inputs: list[Table]) -> Table:
        """Only the known columns are followed, so an open table stays open."""
        table = replace(source, name=name, columns=dict(source.columns))
        table.is_open = any(each.is_open for each in inputs)
        self.known |= {each.name: _schema(each) for each in inputs}
        around = Surroundings(self.contracts, self.known, source.name)
        others = {name: column for each in inputs[::-1] for name, column in each.columns.items()}
        for spelled in output.calls:
            ((kind, arguments),) = spelled.items()
            definition = self.library.find(kind)
            assert definition, kind
            call = Call(definition, as_entries(spell(arguments)))
            try:
                schema = _schema(table)
                for field in fields_of(call, schema, around):
                    application = apply(call, field, schema, around)
                    schema = application.effect.schema
                    table.columns = _columns_after(application, table.columns, others, source.name)
                    if _drops_rows(application) and table.domain == "":
                        table.domain = source.name
                table.is_open |= schema.is_open
            except Deferred:
                table.is_open = True
                table.columns = dict(output.columns) if kind == "pivot" else table.columns
            except PipeproofError as error:
                raise Untranslatable(error.message) from None
            if kind == "aggregate" or (kind == "select" and _are_names(arguments["field"])):
                table.is_open = False
        if any(each.is_open and each.name != source.name for each in inputs):
            table.domain = None if table.domain or any(each.domain != "" for each in inputs) else table.domain
        return _finished(table, output)


def _are_names(field: object) -> bool:
    return all(isinstance(each, str) for each in (field if isinstance(field, list) else [field]))


def _finished(table: Table, output: Output) -> Table:
    for name, column in table.columns.items():
        column = replace(column, kind=output.kinds.get(name, column.kind))
        table.columns[name] = Column(column.kind) if output.forgets_domains else column
    table.columns = {n: each for n, each in table.columns.items() if n not in output.dropped} | output.columns
    table.domain = "" if output.forgets_domains else table.domain
    table.is_ordered = table.is_ordered if output.is_ordered is None else output.is_ordered
    return table


def _schema(table: Table) -> Schema:
    return Schema(
        tuple(
            Field(name, column.kind.type or DataType.STRING, is_blank=column.kind is Kind.UNKNOWN)
            for name, column in table.columns.items()
        )
    )


def _drops_rows(application: Application) -> bool:
    keeps_all = application.definition.name in ("sort", "union", "aggregate", "appendFields")
    keeps_all |= application.arguments.get("how") in ("left", "full")
    return application.effect.rows is not Rows.SAME and not keeps_all


def _columns_after(
    application: Application, before: dict[str, Column], others: dict[str, Column], source: str
) -> dict[str, Column]:
    effect, name = application.effect, application.definition.name
    written = {write.name: write for write in effect.writes}
    drops_rows = _drops_rows(application)
    after = {}
    for field in effect.schema:
        old = before.get(effect.renamed.get(field.name, field.name))
        if old and field.name not in written:
            if field.name in effect.renamed:
                old = replace(old, domain="" if old.domain == "" else None)
            after[field.name] = replace(old, domain=source) if drops_rows and old.domain == "" else old
            continue
        write = written.get(field.name)
        taken = write.details.get("taken") if write else None
        origin = others.get(taken) if taken else before.get(write.source or "") if write else None
        kind = Kind.UNKNOWN if field.is_blank else Kind.of_type(field.type)
        if (
            origin
            and (kind, origin.kind) in ((Kind.INT, Kind.LONG), (Kind.STRING, Kind.OTHER))
            and name != "cast"
        ):
            kind = origin.kind
        if name in _FILLING and origin:
            is_open = origin.kind is Kind.UNKNOWN
            after[field.name] = origin if is_open else replace(origin, kind=kind)
        elif taken and origin:
            right = str(application.arguments["with"]) if origin.domain == "" else origin.domain
            after[field.name] = replace(origin, kind=kind, domain=right if taken == field.name else None)
        else:
            after[field.name] = Column(kind)
    return after
