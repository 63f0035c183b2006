import json
import pickle
import subprocess
import sys
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest

import pipeproof

KINDS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
}


def test_importing_the_package_imports_nothing_else():
    code = "import sys; before = set(sys.modules); import pipeproof; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["pipeproof"]


def test_the_public_names():
    assert [getattr(pipeproof, name).__name__ for name in pipeproof.__all__] == pipeproof.__all__
    assert [name for name in dir(pipeproof) if not name.startswith("_")] == pipeproof.__all__
    assert not hasattr(pipeproof, "verfy")


def test_a_model_says_what_it_has(model):
    loaded = pipeproof.load(model)
    assert (loaded.name, loaded.inputs, loaded.steps) == ("people", ("people",), ("filled", "adults"))


@pytest.mark.parametrize("kind", KINDS)
def test_frames_in_memory(model, frames, kind):
    def verify():
        return pipeproof.verify(model, tables={name: KINDS[kind](frame) for name, frame in frames.items()})

    right = verify()
    assert (bool(right), right.complete, right.failures) == (True, True, [])
    frames["filled"].loc[1, "age"] = 1
    wrong = verify()
    [failure] = wrong.failures
    assert not wrong
    assert (failure.step, failure.field, failure.name, failure.violations) == (
        "filled",
        "age",
        "imputedMissing",
        1,
    )
    assert failure.examples == [{"row": 2, "before": None, "expected": 0, "after": 1, "key": {"id": 2}}]


def test_params(model, frames):
    assert not pipeproof.verify(pipeproof.load(model, params={"fill": 3}), tables=frames)


def test_files_give_the_report_of_the_command(cli, model, frames):
    Path("run").mkdir()
    for name, frame in frames.items():
        frame.to_csv(f"run/{name}.csv", index=False, sep=";", na_rep="?")
    result = pipeproof.verify("model.yaml", "run", dialect={"missing": "?", "adults:header": True})
    assert result.passed
    for name in ("r.json", "r.html", "r.xml", "r.txt"):
        result.save(name)
        cli("verify", "model.yaml", "run", "--dialect", "missing=?", "-o", f"cli-{name}")
        assert Path(name).read_bytes() == Path(f"cli-{name}").read_bytes()
    assert len(json.loads(result.render("json"))["conditions"]) == len(set(result.conditions))


def test_the_assertion(model, frames):
    partial = pipeproof.verify(model, tables={name: frames[name] for name in ("people", "adults")})
    partial.assert_passed()
    with pytest.raises(AssertionError, match="the run has no table 'filled'"):
        partial.assert_passed(strict=True)
    with pytest.raises(AssertionError, match="NOTHING CHECKED"):
        pipeproof.verify(model, tables={"people": frames["people"]}).assert_passed()
    with pytest.raises(pipeproof.VerificationError, match="FAILED adults") as caught:
        pipeproof.verify(model, tables=frames | {"adults": frames["filled"]}).assert_passed()
    assert pickle.loads(pickle.dumps(caught.value)).result.failures == caught.value.result.failures


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"tables": {"filed": "x.csv"}}, pipeproof.PipeproofError, "Did you mean 'filled'"),
        ({"tables": {"people": [1]}}, pipeproof.PipeproofError, "list is not a table"),
        ({"run": {"people": [1]}}, TypeError, "tables="),
        ({"run": "nowhere"}, pipeproof.PipeproofError, "cannot read the run"),
        ({"dialect": {"dayfirst": True}}, pipeproof.PipeproofError, "dayFirst"),
        ({"engine": "abacus"}, pipeproof.PipeproofError, "no engine"),
        ({"examples": -1}, ValueError, "0 or more"),
    ],
)
def test_misuse_is_explained(model, arguments, error, message):
    with pytest.raises(error, match=message):
        pipeproof.verify(model, **arguments)


def test_a_faulty_model_is_refused_when_loaded(model):
    model.write_text(model.read_text().replace("impute", "imput"))
    with pytest.raises(pipeproof.PipeproofError, match=r"model\.yaml:7"):
        pipeproof.load(model)
