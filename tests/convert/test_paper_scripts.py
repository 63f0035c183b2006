"""The authors' 28 sets of scripts load on the exported model, and their calls reach our contracts."""

import re

import pytest

FILES = ("input_model.soil", "output_model.soil", "transformation.soil")


def transcript(use, model, folder, tmp_path):
    """Without the echo."""
    driver = tmp_path / "driver.soil"
    driver.write_text("".join(f"open {folder / name}\n" for name in FILES))
    return [line for line in use.transcript(model, driver).split("\n") if not re.match(r"\S*> ", line)]


def refusals(lines):
    return sum(bool(re.match(r"<input>:|\S+: error: |Error: (?!.*condition)", line)) for line in lines)


@pytest.mark.parametrize(
    "number", [n if n == 1 else pytest.param(n, marks=pytest.mark.slow) for n in range(1, 29)]
)
def test_no_line_is_refused_that_their_own_model_takes(shared, convert, use, tmp_path, number):
    paper = shared / "paper"
    [folder] = (paper / "use/cases").glob(f"{number:02}-*")
    convert(paper / "pipeline.yaml", tmp_path / "model.use")

    ours = transcript(use, tmp_path / "model.use", folder, tmp_path)
    theirs = transcript(use, paper / "use/DataProcessing_PMML.use", folder, tmp_path)

    assert refusals(ours) == refusals(theirs)


@pytest.mark.slow
@pytest.mark.parametrize(("filling", "broken"), [("2.0", []), ("2.5", ["inv_imputedMissing"])])
def test_a_call_checks_the_value_of_a_mean(convert, use, tmp_path, filling, broken):
    for name, last in (("input", ""), ("output", filling)):
        (tmp_path / f"{name}.csv").write_text(f"k,x\n1,1.5\n2,2.5\n3,{last}\n")
        convert(tmp_path / f"{name}.csv", tmp_path / f"{name}_model.soil")
    convert(tmp_path / "input.csv", tmp_path / "model.use")
    (tmp_path / "transformation.soil").write_text("""
!create step : Transformation
!create field : Field
!create mean : NumOperation
!mean.operation := Operation::Mean
!insert (step, table_input) into InputPort
!insert (step, table_output) into OutputPort
!insert (step, field) into ParameterField
!insert (field, table_input_x) into FieldDataField
!step.validateImpute(mean)
""")

    lines = transcript(use, tmp_path / "model.use", tmp_path, tmp_path)

    assert [found[1] for line in lines if (found := re.match(r"  (\w+): (pre|post|inv)_", line))] == broken
    assert refusals(lines) == 0
