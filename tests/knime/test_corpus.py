"""Real workflows, and the tables that real KNIME wrote for them."""

import csv
import gzip
import json
import math
import random

import pytest

from pipeproof.importers import load_model
from pipeproof.importers.knime import translate
from pipeproof.importers.knime.archive import open_workflow
from pipeproof.importers.knime.builder import Builder
from pipeproof.importers.knime.graph import read_graph
from pipeproof.importers.knime.roles import Role
from pipeproof.importers.knime.settings import Settings
from pipeproof.transforms.plan import make_plan
from tests.knime.corpus import RUNS, WORKFLOWS, read_case

QUICK = ("height-weight-joiner", "iris-missing-duplicates", "student-score-seeded-partition")
CASES = [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in RUNS or QUICK]


def table_options(tables):
    return [part for id, path in tables.items() for part in ("--table", f"{id}={path}")]


def rows_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    return [row[1:] for row in rows] if rows[0][0] == "RowID" else rows


def is_same(ours, theirs):
    """KNIME's writer leaves out `.0`, and its sums differ in the last digits."""
    try:
        return ours == theirs or math.isclose(float(ours), float(theirs), rel_tol=1e-12)
    except ValueError:
        return False


@pytest.mark.slow
def test_most_nodes_of_the_workflows_are_translated(shared):
    outcomes = [each for name in WORKFLOWS for each in translate(shared / "knime/workflows" / name)[1]]
    changing = [each for each in outcomes if each.role is Role.DATA]
    assert (len(WORKFLOWS), len(changing) > 350) == (21, True)
    assert sum(not each.reason for each in changing) >= 0.8 * len(changing)


@pytest.mark.slow
@pytest.mark.parametrize("name", WORKFLOWS or ["absent"])  # so that `shared` says why it skips
def test_a_workflow_becomes_yaml_that_checks(cli, shared, tmp_path, name):
    assert cli("convert", shared / "knime/workflows" / name, tmp_path / "model.yaml").exit_code == 0
    checked = cli("check", tmp_path / "model.yaml")
    assert checked.exit_code == 0, checked.output


@pytest.mark.slow
def test_spoiled_settings_never_crash_the_import(shared):
    """In each round every node loses a setting, or has one replaced."""
    rng, oddities = random.Random(3), [None, "", "x", "-1", "1e999", "true", "$a$ (", Settings()]
    for name in [*WORKFLOWS] * 6:
        with open_workflow(shared / "knime/workflows" / name) as files:
            workflow = read_graph(files)
            for node in workflow.nodes.values():
                owner = rng.choice([node.model] * 5 + [part for _, part in node.model.walk()][:12])
                if owner.entries:
                    owner.entries[rng.choice(list(owner.entries))] = rng.choice(oddities)
            assert Builder(workflow).outline()["inputs"]


@pytest.mark.parametrize("name", CASES)
def test_knimes_tables_pass(cli, shared, name):
    case = read_case(shared, name)
    result = cli("verify", case.workflow, *table_options(case.sources | case.outputs), "--format", "json")
    assert result.exit_code == 0, result.output
    passed = {each["step"] for each in json.loads(result.stdout)["conditions"] if each["status"] == "passed"}
    plan = make_plan(load_model(case.workflow))
    for step in plan.steps:
        if {plan.aliases[id] for id in case.outputs} & set(step.tables):
            assert step.name in passed
            assert "custom" not in [call.definition.name for call in step.calls]


@pytest.mark.parametrize("name", CASES)
def test_run_reproduces_knimes_tables(cli, shared, tmp_path, name):
    case = read_case(shared, name)
    result = cli("run", case.workflow, *table_options(case.sources), "-o", tmp_path / "run")
    assert result.exit_code == 0, result.output
    aliases = make_plan(load_model(case.workflow)).aliases
    for id, path in case.outputs.items():
        ours, theirs = rows_of(tmp_path / "run" / f"{aliases[id]}.csv"), rows_of(path)
        assert (ours[0], len(ours)) == (theirs[0], len(theirs))
        cells = (pair for rows in zip(ours, theirs, strict=True) for pair in zip(*rows, strict=True))
        assert id in case.drawn or [pair for pair in cells if not is_same(*pair)] == []


@pytest.mark.parametrize("name", CASES)
def test_one_spoiled_cell_fails_its_step(cli, shared, tmp_path, name):
    case = read_case(shared, name)
    id, path = list(case.outputs.items())[-1]
    rows = rows_of(path)
    rows[-1][-1] = "17" if rows[-1][-1] != "17" else "18"
    with (tmp_path / "spoiled.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    tables = case.sources | case.outputs | {id: tmp_path / "spoiled.csv"}
    result = cli("verify", case.workflow, *table_options(tables), "--format", "json")
    failed = {each["step"] for each in json.loads(result.stdout)["conditions"] if each["status"] == "failed"}
    assert result.exit_code == 1
    assert any(step.endswith("-" + id.partition("/")[0].replace(":", "-")) for step in failed)


@pytest.mark.slow
def test_the_table_of_another_quantile_type_is_blamed_on_its_node(cli, shared):
    case = read_case(shared, "paper-model-data-set-flat")
    stale = {"42": case.workflow.with_name("42-numeric-outliers-if-r7.csv.gz"), "14": case.outputs["14"]}
    result = cli("verify", case.workflow, *table_options(case.sources | stale), "--format", "json")
    failed = [each for each in json.loads(result.stdout)["conditions"] if each["status"] == "failed"]
    assert {each["step"] for each in failed} == {"numeric-outliers-42"}
    assert [
        each["violations"]
        for each in failed
        if (each["name"], each["field"]) == ("replacement", "avg_income")
    ] == [206]


@pytest.mark.slow
def test_inputs_inside_the_archive_are_read(cli, shared, tmp_path):
    workflow = shared / "knime/workflows/cdc-cancer-data.knwf"
    assert cli("run", workflow, "-o", tmp_path / "run").exit_code == 0
    assert "15 of 15 steps checked" in cli("verify", workflow, tmp_path / "run").stdout
