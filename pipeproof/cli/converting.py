"""What `convert` does for each kind of source and target."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pipeproof import files
from pipeproof.cli import options
from pipeproof.cli.checking import input_schemas
from pipeproof.cli.dialect_option import check_dialect_tables, dialect_for
from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.execution.run_tables import Loaded, RunTables
from pipeproof.generators.relocation import moved_location, relocate
from pipeproof.importers import ProcessGiven, load_model, well_formed
from pipeproof.importers.pmml import read_pmml
from pipeproof.metamodel import classes
from pipeproof.metamodel.document import FORMAT_VERSION, Document, ProcessDocument
from pipeproof.metamodel.from_outline import from_outline
from pipeproof.metamodel.outline import Entries, Node, Scalar, as_entries, map_scalars, spell
from pipeproof.metamodel.to_outline import to_outline
from pipeproof.tables.database import Database
from pipeproof.tables.dialect import Dialect
from pipeproof.tables.sources import open_source, table_name
from pipeproof.transforms import flow
from pipeproof.transforms.plan import Plan, make_plan

if TYPE_CHECKING:
    from pipeproof.generators.use.overrides import Overrides
    from pipeproof.generators.use.run import RunExport

_MOST_NAMED = 10
_LOCATING = ("--table", "--set", "--dialect")


@dataclass(frozen=True)
class Request:
    source: Path
    target: Path
    run: Path | None
    step: str | None
    rows: int | None
    pmml: Path | None
    tables: Mapping[str, object]
    settings: Sequence[str]
    dialects: Mapping[str | None, Dialect]

    @property
    def is_of_table(self) -> bool:
        if self.source.is_dir():
            return not (self.source / "workflow.knime").is_file()
        return table_name(self.source.name) != self.source.name

    @property
    def given_options(self) -> list[str]:
        values = (self.run, self.step, self.rows, self.pmml, self.tables, self.settings, self.dialects)
        names = ("--run", "--step", "--rows", "--pmml", *_LOCATING)
        return [name for name, value in zip(names, values, strict=True) if value]


def convert(request: Request) -> None:
    kind, writers = ("table", _OF_TABLE) if request.is_of_table else ("model", _OF_MODEL)
    source, target = request.source, request.target
    suffix = target.suffix.lower().replace(".yml", ".yaml")
    if suffix not in writers:
        hint = f"End the name with one of {', '.join(writers)}."
        raise PipeproofError(f"a {kind} cannot be written in this form", Position(str(target)), hint)
    if source.suffix.lower() in (".use", ".ecore", ".ocl"):
        hint = "Give a pipeline model, a .pmml file or a table."
        raise PipeproofError(f"a {source.suffix} file cannot be converted", Position(str(source)), hint)
    write, taken = writers[suffix]
    for option in request.given_options:
        if option not in taken:
            raise PipeproofError(f"{option} does not apply when a {kind} is written as {suffix}")
    if source.exists() and target.exists() and source.samefile(target):
        raise PipeproofError("the target is the source itself", Position(str(target)))
    try:
        write(request)
    except ProcessGiven as given:
        _write_process(given.document, request, suffix)


def _write_process(document: ProcessDocument, request: Request, suffix: str) -> None:
    from pipeproof.generators.yaml_model import to_yaml
    from pipeproof.metamodel.ecore import writer

    old, new = document.folder.resolve(), request.target.parent.resolve()
    for table in document.process.referenceTables:
        if table.path and old != new:
            table.path = moved_location(table.path, table.path, old, new)
    if suffix == ".yaml":
        files.write_text(request.target, to_yaml(document))
    elif suffix == ".xmi":
        writer.write(request.target, [document.process], {classes.nsURI: "pipeline.ecore"})
    elif suffix == ".ecore":
        _copy_metamodel(request.target)
    else:
        hint = "End the name with .yaml, .xmi or .ecore."
        raise PipeproofError("a process cannot be written in this form", Position(str(request.target)), hint)


def _notes(document: Document) -> None:
    for each in document.notes:
        options.note(each)


def _document(request: Request) -> Document:
    if request.is_of_table:
        return _document_of_table(request)
    is_pmml = request.source.suffix.lower() == ".pmml"
    return well_formed(read_pmml(request.source)) if is_pmml else load_model(request.source)


def _moved_document(request: Request) -> Document:
    document = _document(request)
    relocate(document, request.target)
    _notes(document)
    return document


def _plan(request: Request) -> Plan:
    if not request.is_of_table and request.source.suffix.lower() != ".pmml":
        return options.load_plan(request.source, request.settings)
    document = _document(request)
    _notes(document)
    return make_plan(document)


@contextmanager
def _tables(request: Request) -> Iterator[RunTables]:
    dialects = {} if request.is_of_table else request.dialects  # those of a table are in its model
    with Database() as database:
        yield RunTables(_plan(request), database, request.run, request.tables, dialects)


def _document_of_table(request: Request) -> Document:
    """One input. Its fields are as the PMML file declares them, or else have the types of their cells."""
    name = table_name(request.source.name, dialect_for(request.dialects, "")) or "input"
    check_dialect_tables(request.dialects, [name])
    dialect = dialect_for(request.dialects, name)
    with Database() as database:
        columns = open_source(database, request.source, dialect).load().columns
    fields = {each.name: {} if each.is_blank else {"type": each.type} for each in columns}
    input = {"path": request.source.name, "dialect": dialect.as_options() or None, "fields": fields}
    input = {key: value for key, value in input.items() if value}
    root = as_entries(map_scalars(spell({"pipeproof": FORMAT_VERSION, "inputs": {name: input}}), _escaped))
    notes = []
    if request.pmml:
        dictionary = well_formed(read_pmml(request.pmml))
        declared, found = _fields(to_outline(dictionary)), _fields(root)
        if not declared.keys() & found.keys():
            message = f"it declares no column of {request.source}"
            raise PipeproofError(message, Position(str(request.pmml)))
        notes = [*dictionary.notes, *(f"the table has no column {n!r}" for n in declared if n not in found)]
        found.update((each, node) for each, node in declared.items() if each in found)
    return replace(well_formed(from_outline(root, request.source)), notes=notes)


def _escaped(scalar: Scalar) -> Scalar:
    return replace(scalar, text=scalar.text and scalar.text.replace("${", "$${"))


def _fields(root: Entries) -> dict[str, Node]:
    [input] = as_entries(root.get("inputs")).entries.values()
    return as_entries(as_entries(input).get("fields")).entries


def _only_table(tables: RunTables) -> tuple[Loaded, Sequence[classes.DataField]]:
    [input] = tables.plan.inputs.values()
    loaded = tables.load_input(input)
    assert loaded
    for each in loaded.table.notes:
        options.note(f"{loaded.source.label}: {each}")
    return loaded, tables.plan.document.pipeline.inputs[0].dataFields


def _write_yaml(request: Request) -> None:
    from pipeproof.generators.yaml_model import to_yaml

    files.write_text(request.target, to_yaml(_moved_document(request)))


def _write_xmi(request: Request) -> None:
    from pipeproof.metamodel.ecore import writer

    writer.write(request.target, [_moved_document(request).pipeline], {classes.nsURI: "pipeline.ecore"})


def _write_ecore(request: Request) -> None:
    _document(request)
    _copy_metamodel(request.target)


def _copy_metamodel(target: Path) -> None:
    files.write_text(target, files.read_text(Path(classes.__file__).with_name("pipeline.ecore")))


def _write_workflow(request: Request) -> None:
    from pipeproof.generators.knime import write_workflow

    with _tables(request) as tables:
        for each in write_workflow(tables, request.target):
            options.note(each)


def _write_use(request: Request) -> None:
    from pipeproof.generators.use.model import to_use
    from pipeproof.generators.use.overrides import Overrides

    with _tables(request) as tables:
        overrides = Overrides(tables.plan, input_schemas(tables))
    for each in overrides.notes:
        options.note(each)
    files.write_text(request.target, to_use(tables.plan, overrides))


def _write_soil(request: Request) -> None:
    from pipeproof.generators.use.script import pipeline_script

    if not (request.run or request.tables):
        if request.given_options:
            raise PipeproofError(
                f"{request.given_options[0]} needs a run", hint="Give its folder with --run."
            )
        return files.write_text(request.target, pipeline_script(_moved_document(request).pipeline).text())
    from pipeproof.cli.soil_run import export_run
    from pipeproof.generators.use.run import RunExport

    document = _document(request)
    overrides = _usual_overrides(document)
    relocate(document, request.target)
    with _tables(request) as tables:
        export = RunExport(pipeline_script(document.pipeline), overrides, tables.database)
        export_run(export, tables, request.step, request.rows)
    _name_what_is_left_out(export)
    if not export.queries:
        hint = "Give a --run folder that holds the steps' tables."
        raise PipeproofError("no condition can be exported", hint=hint)
    files.write_text(request.target, export.script.text())


def _usual_overrides(document: Document) -> Overrides | None:
    """Those of a `.use` file that was written without any option, so that the script loads on that one."""
    from pipeproof.generators.use.overrides import Overrides

    try:
        with Database() as database:
            tables = RunTables(make_plan(document), database)
            inputs = tables.plan.inputs
            loaded = {name: tables.load_input(each, may_be_absent=True) for name, each in inputs.items()}
            views = {n: each.view if each else tables.absent_input(inputs[n]) for n, each in loaded.items()}
            return Overrides(tables.plan, {name: view.schema for name, view in views.items()})
    except PipeproofError:
        return None


def _name_what_is_left_out(export: RunExport) -> None:
    by_reason: dict[str, list[str]] = {}
    for condition, reason in export.left_out:
        by_reason.setdefault(reason, []).append(str(condition))
    for reason, conditions in by_reason.items():
        for name in conditions[:_MOST_NAMED]:
            options.note(f"left out: {name}: {reason}")
        if more := conditions[_MOST_NAMED:]:
            options.note(f"left out: {len(more):,} more for that reason, which the script names")


def _write_pmml(request: Request) -> None:
    from pipeproof.importers.table_model import declared_dictionary

    with _tables(request) as tables:
        schemas = flow.check(tables.plan, input_schemas(tables)).schemas
    name = request.step or next(iter(schemas))
    if name not in schemas:
        hint = did_you_mean(name, schemas) or f"It has: {', '.join(schemas)}."
        raise PipeproofError(f"the model has no table {name!r}", hint=hint)
    inputs = sorted(tables.plan.document.pipeline.inputs, key=lambda each: each.name == name)
    stated = [field for each in inputs for field in each.dataFields]
    _write_dictionary(declared_dictionary(name, schemas[name], stated), request.target)


def _write_table_pmml(request: Request) -> None:
    from pipeproof.importers.table_model import declared_dictionary, observed_schema

    with _tables(request) as tables:
        loaded, stated = _only_table(tables)
        _write_dictionary(
            declared_dictionary(loaded.view.name, observed_schema(loaded), stated), request.target
        )


def _write_dictionary(dictionary: classes.DataDictionary, target: Path) -> None:
    from pipeproof.generators.pmml import to_pmml

    if not dictionary.dataFields:
        hint = "Declare its fields with their types, or give its file with --table."
        raise PipeproofError(f"no field of {dictionary.name!r} is known", hint=hint)
    notes: list[str] = []
    files.write_text(target, to_pmml(dictionary, notes))
    for each in notes:
        options.note(each)


def _write_table_soil(request: Request) -> None:
    from pipeproof.generators.use.script import table_script
    from pipeproof.importers.table_model import table_model

    with _tables(request) as tables:
        model = table_model(*_only_table(tables), request.rows)
    files.write_text(request.target, table_script(model.dictionary, model.cells).text())


def _write_table(request: Request) -> None:
    from pipeproof.tables.writing import write_table

    with _tables(request) as tables:
        table = _only_table(tables)[0].table
        write_table(table.database, table.relation, table.names, request.target)


# For each extension of a target, what writes it and the options that it takes.
_Writers = dict[str, tuple[Callable[[Request], None], tuple[str, ...]]]
_OF_MODEL: _Writers = {
    ".yaml": (_write_yaml, ()),
    ".xmi": (_write_xmi, ()),
    ".soil": (_write_soil, ("--run", "--step", "--rows", *_LOCATING)),
    ".use": (_write_use, ("--run", *_LOCATING)),
    ".ecore": (_write_ecore, ()),
    ".pmml": (_write_pmml, ("--step", *_LOCATING)),
    ".knwf": (_write_workflow, _LOCATING),
}
_OF_TABLE: _Writers = {
    ".yaml": (_write_yaml, ("--pmml", "--dialect")),
    ".xmi": (_write_xmi, ("--pmml", "--dialect")),
    ".soil": (_write_table_soil, ("--pmml", "--dialect", "--rows")),
    ".use": (_write_use, ("--dialect",)),
    ".pmml": (_write_table_pmml, ("--pmml", "--dialect")),
    ".csv": (_write_table, ("--dialect",)),
}
