"""Generated pandas against the contracts, which were written apart from it.

PIPEPROOF_SEEDS=0:500 tries more than the few that the suite has time for.
"""

import json
import os
import random
import warnings
from datetime import date, datetime, time, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeproof.execution.run_tables import RunTables
from pipeproof.generators.pandas.code import DTYPES
from pipeproof.generators.pandas.running import make_run
from pipeproof.generators.pandas.script import Script
from pipeproof.tables.database import Database
from pipeproof.verification.text_report import render_text
from pipeproof.verification.verifier import verify
from tests.generators.random_pipelines import plan_of_case, random_case

SEEDS = range(*map(int, os.environ.get("PIPEPROOF_SEEDS", "0:3").split(":")))
# Steps whose result the model may leave open.
LEFT_OPEN = ('"split"', '"imbalancedTreatment"', '"any"', '"mostFrequent"')


def saved_inputs(tables, folder):
    for name, table in tables.items():
        pq.write_table(table, folder / f"{name}.parquet")
    return {name: folder / f"{name}.parquet" for name in tables}


def check_script(model, tables, folder):
    plan, inputs = plan_of_case(model), saved_inputs(tables, folder)
    with Database() as database:
        script = Script(RunTables(plan, database, None, inputs), folder)
    assert script.notes == []
    (folder / "script.py").write_text(script.text(), encoding="utf-8")
    module = {"__file__": str(folder / "script.py"), "__name__": "script"}
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", "Mean of empty slice")  # the median of no values, in pandas 2
        exec(compile(script.text(), module["__file__"], "exec"), module)
        results = module["run_pipeline"](module["read_inputs"](inputs))
    for name, frame in results.items():
        known = [field for field in script.schemas[name] if field.name in frame]
        assert {f.name: str(frame[f.name].dtype) for f in known} == {f.name: DTYPES[f.type] for f in known}
    module["save_run"](results, folder / "run", "parquet")
    report = verify(plan, folder / "run", inputs)
    assert not report.failures, render_text(report)


def changed(value, type):
    if value is None:
        examples = [True, 1, 1.5, "x", date(2020, 1, 1), datetime(2020, 1, 1), time(1)]
        return next(each for each in examples if pa.scalar(each).type.id == type.id)
    if isinstance(value, time):
        return value.replace(hour=(value.hour + 1) % 24)
    if isinstance(value, bool):
        return not value
    if isinstance(value, float):
        return value * 2 + 1e6
    return value + ("!" if isinstance(value, str) else timedelta(1) if isinstance(value, date) else 1)


def check_run_and_a_change(model, tables, folder, rng):
    plan, run = plan_of_case(model), folder / "run"
    with Database() as database:
        make_run(RunTables(plan, database, None, tables), run, "pandas", ".parquet", pytest.fail)
    report = verify(plan, run, tables)
    assert not report.failures, render_text(report)
    unsure = {each.step for each in report.conditions if each.status == "skipped" and each.kind == "inv"}
    steps = [
        step["name"]
        for step in model["steps"]
        if not any(word in json.dumps(step) for word in LEFT_OPEN) and step["name"] not in unsure
    ]
    steps = [name for name in steps if pq.read_metadata(run / f"{name}.parquet").num_rows]
    if not steps:
        return
    step = rng.choice(steps)
    table = pq.read_table(run / f"{step}.parquet")
    column, row = rng.randrange(table.num_columns), rng.randrange(table.num_rows)
    cells, field = table.column(column).to_pylist(), table.field(column)
    cells[row] = changed(cells[row], field.type) if cells[row] is None or rng.random() < 0.8 else None
    pq.write_table(table.set_column(column, field, pa.array(cells, field.type)), run / f"{step}.parquet")
    assert step in {each.step for each in verify(plan, run, tables).failures}, (step, field.name, row)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_script_passes(seed, tmp_path):
    check_script(*random_case(seed), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_passes_until_a_cell_changes(seed, tmp_path):
    check_run_and_a_change(*random_case(-seed - 1_000_000), tmp_path, random.Random(seed))
