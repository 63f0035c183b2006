"""Generating SQL and running it, as a user would."""

import duckdb
import pyarrow.parquet as pq

from pipeproof.execution.run_tables import RunTables
from pipeproof.generators.sql import generate_sql, run_sql
from pipeproof.tables.database import OFFLINE, Database, sql_name


def saved(tables, folder):
    """The paths of Arrow tables, written as Parquet."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / f"{name}.parquet" for name in tables}
    for name, table in tables.items():
        pq.write_table(table, paths[name])
    return paths


def run(plan, tables, folder, suffix=".parquet"):
    folder.mkdir(parents=True, exist_ok=True)
    with Database() as database:
        return run_sql(RunTables(plan, database, None, tables), folder, suffix)


def script(plan, tables, dialect="duckdb", notes=None):
    with Database() as database:
        return generate_sql(
            RunTables(plan, database, None, tables), dialect, (notes if notes is not None else []).append
        )


def executed(text, setup="SELECT 1"):
    """The tables that a script leaves in a new database."""
    with duckdb.connect(config=OFFLINE) as connection:
        connection.execute(setup)
        connection.execute(text)
        names = [name for (name,) in connection.execute("SHOW TABLES").fetchall()]
        return {name: connection.sql(f"FROM {sql_name(name)}").to_arrow_table() for name in names}


def with_model_names(tables, plan, notes):
    """Undoes what the notes say of fields that DuckDB, which ignores case, had to rename."""
    renamed = {}
    for name in (each for step in plan.steps for each in step.tables if each in tables):
        columns = tables[name].column_names
        wanted = [
            next(
                (
                    c[:end]
                    for end in range(len(c))
                    if any(f"in {name!r}, the field {c[:end]!r} is called {c!r}" in n for n in notes)
                ),
                c,
            )
            for c in columns
        ]
        renamed[name] = tables[name].rename_columns(wanted)
    return renamed
