"""What `eval` evaluates on: tables, a USE model, an Ecore model or a pipeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from pipeproof.cli.dialect_option import check_dialect_tables, dialect_for
from pipeproof.cli.options import note
from pipeproof.errors import PipeproofError, Position
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.dialect import ECLIPSE, STANDARD
from pipeproof.ocl.instances import InstanceWorld
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.model import Model, World
from pipeproof.ocl.values import Value
from pipeproof.tables.dialect import Dialect

ORIGIN = Position("<expression>", 1, 1)


def on_nothing(text: str) -> tuple[Value, World]:
    world = InstanceWorld()
    return Interpreter(world).evaluate(compile_expression(text, ORIGIN, Model(""), {}), {}), world


def on_tables(
    text: str, locations: Mapping[str, object], dialects: Mapping[str | None, Dialect], engine: str
) -> tuple[Value, World]:
    from pipeproof.execution.evaluation import Tables
    from pipeproof.metamodel.outline import Scalar
    from pipeproof.tables.database import Database
    from pipeproof.tables.sources import open_source

    check_dialect_tables(dialects, locations)
    with Database() as database:
        sources = {
            name: open_source(database, at, dialect_for(dialects, name)) for name, at in locations.items()
        }
        tables = Tables(database, sources, engine)
        value = tables.evaluate(Scalar(text, position=ORIGIN))
    for each in tables.notes:
        note(each)
    return value, tables.world


def on_models(text: str, paths: Sequence[Path]) -> tuple[Value, World]:
    suffixes = {path.suffix.lower() for path in paths}
    if ".use" in suffixes:
        from pipeproof.usefiles import load_session

        session = load_session(paths)
        return session.evaluate(text, ORIGIN), session.world
    if len(paths) == 1 and is_pipeline(paths[0]):
        return _on_pipeline(text, paths[0])
    if stray := next((path for path in paths if is_pipeline(path) and path.suffix.lower() != ".xmi"), None):
        hint = (
            "A .soil script needs its .use model beside it: give --model twice."
            if ".soil" in suffixes
            else None
        )
        raise PipeproofError(
            "a pipeline model cannot be combined with other models", Position(str(stray)), hint
        )
    from pipeproof.cli.ecore_files import load_ecore_world

    loaded = load_ecore_world(paths)
    expression = compile_expression(text, ORIGIN, loaded.model, loaded.types, dialect=ECLIPSE)
    return Interpreter(loaded.world, ECLIPSE).evaluate(expression, loaded.values), loaded.world


def is_pipeline(path: Path) -> bool:
    """Whether the file is a pipeline model, and not one of another Ecore metamodel."""
    from pipeproof.files import read_bytes

    if path.suffix.lower() in (".yaml", ".yml", ".soil", ".knwf") or path.is_dir():
        return True
    if path.suffix.lower() in (".ecore", ".ocl"):
        return False
    start = read_bytes(path)[:4096].replace(b"\0", b"")
    return b"urn:pipeproof:pipeline" in start or b"<" not in start[:16]


def _on_pipeline(text: str, path: Path) -> tuple[Value, World]:
    from pipeproof.importers import load_model, metamodel
    from pipeproof.metamodel.ecore.world import EcoreWorld

    pipeline = load_model(path).pipeline
    world = EcoreWorld(metamodel(), [pipeline])
    expression = compile_expression(
        text, ORIGIN, metamodel().model, {"self": world.class_of(pipeline)}, dialect=STANDARD
    )
    return Interpreter(world).evaluate(expression, {"self": pipeline}), world
