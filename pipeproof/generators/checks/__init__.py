"""A model's contracts as a pytest file that needs only DuckDB."""

from __future__ import annotations

import ast
import inspect
from pathlib import Path
from typing import Any

import jinja2

from pipeproof.execution.run_tables import RunTables
from pipeproof.generators.checks.queries import Query
from pipeproof.generators.checks.suite import Suite, relative_path
from pipeproof.tables.database import SQL_TYPES, WITHOUT_SLOW_OPTIMIZER
from pipeproof.tables.loading.text import MARKERS
from pipeproof.tables.schema import DataType
from pipeproof.verification import pairing


def generate_checks(tables: RunTables, folder: Path, run: Path | None = None) -> str:
    """`folder` is where the file will lie, and `run` what it checks unless PIPEPROOF_RUN says otherwise."""
    suite = Suite(tables, folder)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"python": _python, "arguments": _arguments}
    return environment.get_template("checks.py.jinja").render(
        suite=suite,
        run=run and relative_path(run, folder),
        markers=sorted(MARKERS),
        sql_types=SQL_TYPES,
        setting=WITHOUT_SLOW_OPTIMIZER,
        data_type=inspect.getsource(DataType),
        pairing=_without_imports(inspect.getsource(pairing)),
    )


def _without_imports(source: str) -> str:
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
    return "\n".join(source.split("\n")[imports[-1].end_lineno :]).strip()


def _python(value: Any) -> str:
    """A literal. Whatever text it holds stays text."""
    match value:
        case Query():
            parts = [value.needs, value.sql, *filter(None, [value.otherwise])]
            return f"Query({', '.join(map(_python, parts))})"
        case str():
            return repr(str(value))
        case dict():
            return "{" + ", ".join(f"{_python(key)}: {_python(each)}" for key, each in value.items()) + "}"
        case list() | tuple():
            return f"({', '.join(map(_python, value))}{',' * (len(value) == 1)})"
    return repr(value)


def _arguments(entries: dict[str, Any], *left_out: str) -> str:
    return ", ".join(f"{key}={_python(value)}" for key, value in entries.items() if key not in left_out)
