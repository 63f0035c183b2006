"""A pipeline as SQL, compiled from the contracts' own OCL.

`program` turns steps into `statements`, which `script` writes for a database and `running` executes.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from pipeproof.execution.run_tables import RunTables
from pipeproof.generators.sql.dialects import DIALECTS
from pipeproof.generators.sql.program import Program
from pipeproof.generators.sql.running import Executor
from pipeproof.generators.sql.scribe import has_wide_input
from pipeproof.generators.sql.statements import Publish

Note = Callable[[str], None]


def generate_sql(tables: RunTables, dialect: str = "duckdb", note: Note = lambda text: None) -> str:
    """The script. The tables tell it their fields and how they are written, and nothing else."""
    from pipeproof.generators.sql.script import Script

    program = Program(tables, is_run=False)
    inputs = tables.plan.inputs.items()
    program.build({name: tables.load_input(input, may_be_absent=True) for name, input in inputs})
    is_wide = program.executor.scribe.is_wide or has_wide_input(program.statements)
    script = Script(program, DIALECTS[dialect], is_wide=is_wide)
    text = script.text()
    for each in script.notes:
        note(each)
    return text


def run_sql(
    tables: RunTables,
    folder: Path,
    suffix: str,
    note: Note = lambda text: None,
    executor: type[Executor] = Executor,
) -> list[str]:
    """Writes the tables that it computes, such as `imputed.csv`, once it has all. Returns their names."""
    suffix = f".{suffix.removeprefix('.')}"
    program = Program(
        tables, is_run=True, keeps_empty_text=suffix.lower() in (".parquet", ".pq"), executor=executor
    )
    program.build({name: tables.load_input(input) for name, input in tables.plan.inputs.items()})
    program.executor.catch_up()
    published = {
        each.name: each.table
        for each in program.statements
        if isinstance(each, Publish) and each.name not in tables.locations
    }
    for name, table in published.items():
        program.executor.write(table, folder / f"{name}{suffix}")
    for each in program.notes:
        note(each)
    return list(published)
