"""Generating a file of checks, and asking it about a run in this process."""

import importlib.util
import random
import sys
from datetime import date, datetime, time, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

from pipeproof.execution.run_tables import RunTables
from pipeproof.generators.checks import generate_checks
from pipeproof.tables.database import Database


def checks(plan, tables, folder):
    with Database() as database:
        text = generate_checks(RunTables(plan, database, None, tables), folder)
    (folder / "test_generated.py").write_text(text, "utf-8")
    spec = importlib.util.spec_from_file_location("generated_checks", folder / "test_generated.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def verdicts(module, folder):
    """As (step, field, name, verdict)."""
    database = module.Database(module.HERE)
    run = module.Run(folder, database)
    found = [
        (step.name, c.field, c.name, verdict)
        for step in module.STEPS
        for c, verdict in run.judge(step).items()
    ]
    database.connection.close()
    return found


def with_status(found, status):
    return {(step, field, name) for step, field, name, verdict in found if verdict.status == status}


def change_one_cell(path, seed):
    """In a Parquet file. Returns whether there was a cell."""
    table, rng = pq.read_table(path), random.Random(seed)
    if not table.num_rows:
        return False
    place, row = rng.randrange(table.num_columns), rng.randrange(table.num_rows)
    cells, type = table.column(place).to_pylist(), table.field(place).type
    cells[row] = None if cells[row] is not None and rng.random() < 0.2 else _another(cells[row], type)
    pq.write_table(table.set_column(place, table.column_names[place], pa.array(cells, type)), path)
    return True


def _another(cell, type):
    if pa.types.is_boolean(type):
        return not cell
    if pa.types.is_string(type):
        return f"{cell}!"
    if pa.types.is_floating(type):
        return abs(cell or 0) * 1.5 + 1e6
    if pa.types.is_time(type):
        return time(1, 2, 3)
    if pa.types.is_temporal(type):
        return (cell or (date if pa.types.is_date(type) else datetime)(2000, 1, 1)) + timedelta(days=4321)
    return (cell or 0) + 1234567
