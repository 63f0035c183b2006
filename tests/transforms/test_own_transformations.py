import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pipeproof
from pipeproof.transforms.library import Library
from tests.pipelines import ENGINES, plan_of

DEFINITION = """
from pipeproof.transforms import Definition, Parameter, parameters

DEFINITION = Definition(
    "capAt",
    "Lowers values to a limit.",
    {"field": parameters.FIELD, "limit": Parameter(parameters.Value(), "The limit.", required=True)},
    lambda use: use.write(use.source),
    each_field=True,
)
"""
CONTRACT = """
context CapAt
def: expected(i : Integer) : OclAny = source.number(i).min(limit.oclAsType(Real))
-- Fails: {field} is not capped
inv capped: judged()->forAll(j | accepts(j))
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "own/cap_at").mkdir(parents=True)
    (tmp_path / "own/cap_at/__init__.py").write_text(DEFINITION)
    (tmp_path / "own/cap_at/contract.ocl").write_text(CONTRACT)
    (tmp_path / "t.csv").write_text("x\n1\n9\n")
    (tmp_path / "run").mkdir()
    return tmp_path


def model(folder, step, settings=""):
    (folder / "m.yaml").write_text(
        f"pipeproof: 1\n{settings}\ninputs: {{t: t.csv}}\nsteps: [{{name: s, {step}}}]"
    )
    return folder / "m.yaml"


def command(folder, *arguments):
    """In a process of its own, which finds the packages in this folder first."""
    return subprocess.run(
        [sys.executable, "-m", "pipeproof", *arguments], cwd=folder, capture_output=True, text=True
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("cell", "code"), [(5, 0), (9, 1)])
def test_a_folder_of_ones_own(cli, project, engine, cell, code):
    (project / "run/s.csv").write_text(f"x\n1\n{cell}\n")
    result = cli(
        "verify",
        model(project, "capAt: {field: x, limit: 5}", "library: own"),
        project / "run",
        "--engine",
        engine,
    )

    assert result.exit_code == code
    assert ("x is not capped (1 row)" in result.stdout) == bool(code)


def test_a_fault_in_ones_own_contract_is_located(cli, project):
    (project / "own/cap_at/contract.ocl").write_text(CONTRACT.replace("limit.", "limt."))
    result = cli("check", model(project, "capAt: {field: x, limit: 5}", "library: own"))

    assert (result.exit_code, "contract.ocl:3:60: error" in result.stderr) == (2, True)


def test_an_entry_point(project):
    (project / "own-1.dist-info").mkdir()
    (project / "own-1.dist-info/METADATA").write_text("Name: own\nVersion: 1\n")
    (project / "own-1.dist-info/entry_points.txt").write_text("[pipeproof.transforms]\ncapAt = own.cap_at\n")
    (project / "run/s.csv").write_text("x\n1\n9\n")

    assert (
        "x is not capped"
        in command(project, "verify", model(project, "capAt: {field: x, limit: 5}"), "run").stdout
    )


def test_editing_a_contract_changes_the_verdict_on_both_engines(cli, project):
    (project / "run/s.csv").write_text("x\n1\n2\n")
    path = model(project, "mapping: {field: x, map: {9: 2}}")
    shutil.copytree(Path(pipeproof.__file__).parent, project / "pipeproof")
    contract = project / "pipeproof/transforms/library/mapping/contract.ocl"
    contract.write_text(contract.read_text().replace("then carried(v) else", "then 0 else"))

    for engine in ENGINES:
        assert cli("verify", path, project / "run", "--engine", engine).exit_code == 0
        assert "(1 row). [mapValue]" in command(project, "verify", path, "run", "--engine", engine).stdout


@pytest.mark.parametrize("definition", Library().all(), ids=lambda each: each.name)
def test_every_contract_compiles_and_has_sentences_and_an_example(definition):
    plan = plan_of(f"- name: s\n  {definition.example}")

    assert [call.definition for call in plan.steps[0].calls] == [definition]
    for condition in plan.contracts.of(definition).conditions:
        assert condition.sentence in " ".join(condition.constraint.comment.split())
