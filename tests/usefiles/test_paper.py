"""The authors' 28 verifications, on their own model."""

import json
import re

import pytest

from pipeproof.usefiles import Session, load_model, run_script

FILES = ("input_model.soil", "output_model.soil", "transformation.soil")


@pytest.fixture(scope="module")
def paper(shared):
    return shared / "paper" / "use"


@pytest.fixture(scope="module")
def model(paper):
    return load_model(paper / "DataProcessing_PMML.use")


def case(paper, number):
    [folder] = (paper / "cases").glob(f"{number:02}-*")
    return folder, json.loads((paper / "expected.json").read_text())[folder.name]


@pytest.mark.parametrize("number", range(1, 29))
def test_every_condition_has_the_verdict_of_use(paper, model, number):
    """Each is evaluated by itself, since in a call a false precondition hides the postconditions."""
    folder, expected = case(paper, number)
    session = Session(model)
    for name in FILES:
        run_script(session, folder / name)
    call = re.search(r"!(\w+)\.(validate\w+)\((.*)\)", (folder / FILES[-1]).read_text())
    step = session.evaluate(call[1])
    operation = step.cls.operation(call[2])
    arguments = map(session.evaluate, re.findall(r"Set\{.*?\}|\w+", call[3]))
    variables = {"self": step} | dict(zip(dict(operation.parameters), arguments, strict=True))

    verdicts = {
        f"{kind} {condition.name}": session.machine.interpreter.holds(condition.body, variables)
        for kind, conditions in operation.conditions.items()
        for condition in conditions
    }

    assert verdicts == expected


@pytest.mark.parametrize("number", [1, 2, 18, 21, 27])
def test_the_shell_lists_the_false_conditions(paper, cli, number):
    folder, expected = case(paper, number)
    false = [name.split() for name, holds in expected.items() if not holds]
    shown = [name for kind, name in false if kind == "pre"] or [name for _, name in false]

    script = "".join(f"open -q {folder / name}\n" for name in FILES)
    result = cli("use", paper / "DataProcessing_PMML.use", input=script)

    assert re.findall(r"^  (\w+): ", result.stdout, re.MULTILINE) == shown
