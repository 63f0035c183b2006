import json
import subprocess
import sys

import pandas as pd
import pytest

from pipeproof import PipeproofError
from pipeproof.schemaflow import ModelPipe, Pipe, Pipeline
from pipeproof.schemaflow import exceptions as e
from pipeproof.schemaflow.types import PandasDataFrame, infer_schema

MODEL = """pipeproof: 1
inputs:
  orders: {fields: {amount: double}}
steps:
  - name: filled
    impute: {field: amount, using: mean}
  - name: totals
    aggregate: {by: region, compute: {revenue: {using: sum, field: amount}}}
"""
PIPES = """
import numpy as np
from pipeproof.schemaflow import Pipe, Pipeline, ops, types

class Share(Pipe):
    fit_requires = transform_requires = {"x": types.PandasDataFrame({"amount": np.float64})}
    fit_parameters = {"scale": float}
    fitted_parameters = {"total": float}
    transform_modifies = {"x": ops.ModifyDataFrame({"share": ops.Set(np.float64), "region": ops.Drop()})}

    def fit(self, data, parameters=None):
        self["total"] = data["x"]["amount"].sum() / parameters["scale"]

    def transform(self, data):
        data["x"] = data["x"].assign(share=data["x"]["amount"] / self["total"]).drop(columns="region")
        return data

class Guess(Pipe):
    transform_requires = {"x": types.PandasDataFrame({})}
    fit_requires = {"amount": types.Array(float)}
    fitted_parameters = {"mean": float}
    transform_modifies = {"guess": types.Array(float)}

    def fit(self, data, parameters=None):
        self["mean"] = data["amount"].mean()

    def transform(self, data):
        return {**data, "guess": np.full(len(data["x"]), self["mean"])}

both = Pipeline([("share", Share()), Guess()])
"""


def orders():
    return pd.DataFrame({"region": ["n", "s", "n"], "amount": [1.0, None, 3.0]})


def model_in(folder, text):
    (folder / "model.yaml").write_text(text)
    return folder / "model.yaml"


def needing(columns):
    return type("Needs", (Pipe,), {"transform_requires": {"x": PandasDataFrame(columns)}})()


def test_a_model_runs_as_a_pipe_and_leaves_what_it_declares(tmp_path):
    pipe, data = ModelPipe(model_in(tmp_path, MODEL)), {"orders": orders()}
    before = infer_schema(data)
    assert pipe.transform_schema(before)["totals"] == PandasDataFrame({"region": str, "revenue": float})
    result = pipe.transform(data)
    assert result["totals"].to_dict("list") == {"region": ["n", "s"], "revenue": [4.0, 2.0]}
    assert (
        pipe.check_transform_modifies(before, result) == pipe.check_transform(pipe.transform_requires) == []
    )
    assert result["orders"].equals(orders())


def test_schemas_flow_through_a_model_as_in_check(tmp_path):
    pipe = ModelPipe(model_in(tmp_path, MODEL), keys={"orders": "x", "totals": "x"}, leaves=["totals"])

    def faults(given, wanted):
        return Pipeline([pipe, needing(wanted)]).check_transform({"x": given})

    assert faults(orders(), {"revenue": float}) == faults(orders().set_index("region"), {"region": str}) == []
    assert [type(each) for each in faults(orders(), {"amount": float, "region": int})] == [
        e.WrongSchema,
        e.WrongType,
    ]
    assert [type(each) for each in faults(PandasDataFrame({"amount": str}), {})] == [e.WrongType]
    [fault] = faults(orders().rename(columns={"region": "regio"}), {})
    assert "model.yaml:8:21" in str(fault) and "Did you mean 'regio'?" in str(fault)


def test_columns_that_depend_on_the_data_raise_no_alarm(tmp_path):
    model = model_in(tmp_path, "pipeproof: 1\ninputs: {x: {}}\nsteps: [{name: hot, oneHot: {field: region}}]")
    pipeline = Pipeline([ModelPipe(model, keys={"hot": "x"}), needing({"region_n": int})])
    assert pipeline.check_transform({"x": orders()}) == []


def test_fit_keeps_the_table_that_a_model_learns_from(tmp_path):
    steps = "steps: [{name: filled, impute: {field: amount, using: max, learnFrom: train}}]"
    model = model_in(tmp_path, "pipeproof: 1\ninputs: {x: {}, train: {}}\n" + steps)
    pipe = ModelPipe(model, keys={"train": "x"}, fitted=["train"])
    with pytest.raises(e.NotFittedError):
        pipe.transform({"x": orders()})
    pipe.fit({"x": pd.DataFrame({"amount": [9.0]})})
    assert pipe.transform({"x": orders()})["filled"]["amount"].tolist() == [1, 9, 3]
    with pytest.raises(PipeproofError, match="Did you mean 'filled'"):
        ModelPipe(model, leaves=["filed"])


@pytest.fixture
def stepping(tmp_path):
    (tmp_path / "my_pipes.py").write_text(PIPES)
    (tmp_path / "orders.csv").write_text("region,amount\nn,1\ns,3\n")
    (tmp_path / "train.csv").write_text("region,amount\nn,8\n")
    head = "pipeproof: 1\ninputs: {orders: orders.csv, train: train.csv}\nsteps:\n"
    yield lambda custom, rest="": model_in(tmp_path, f"{head}- name: done\n  custom: {custom}\n{rest}")
    sys.modules.pop("my_pipes", None)


@pytest.mark.parametrize(
    ("custom", "saved"),
    [
        ('{pipe: "my_pipes:Share", fit: {scale: 100}}', "amount,share\n1,25.0\n3,75.0\n"),
        ('{pipe: "my_pipes:Guess", learnFrom: train}', "region,amount,guess\nn,1,8.0\ns,3,8.0\n"),
        ('{pipe: "my_pipes:both", fit: {share.scale: 1}}', "amount,share,guess\n1,0.25,2.0\n3,0.75,2.0\n"),
        ('{function: "my_pipes:Guess", adds: {guess: double}}', "region,amount,guess\nn,1,2.0\ns,3,2.0\n"),
    ],
)
def test_a_pipe_runs_as_a_step_and_verifies(cli, tmp_path, stepping, custom, saved):
    model = stepping(custom)
    assert cli("run", model, "-o", tmp_path / "run").exit_code == 0
    assert (tmp_path / "run/done.csv").read_text() == saved
    assert cli("verify", model, tmp_path / "run").exit_code == 0
    (tmp_path / "run/done.csv").write_text(saved.replace("3,", "4,"))
    assert cli("verify", model, tmp_path / "run").exit_code == 1


def test_generated_code_calls_the_pipe(cli, tmp_path, stepping):
    model = stepping('{pipe: "my_pipes:Share", fit: {scale: 100}}')
    assert cli("generate", "pandas", model, "-o", tmp_path / "made.py").exit_code == 0
    subprocess.run([sys.executable, tmp_path / "made.py", tmp_path / "run"], check=True)
    assert pd.read_csv(tmp_path / "run/done.csv")["share"].tolist() == [25, 75]


def test_check_flows_through_a_pipe(cli, stepping):
    share = '{pipe: "my_pipes:Share", fit: {scale: 1}}'
    fields = json.loads(cli("check", stepping(share), "--format", "json").stdout)["schemas"]["done"]["fields"]
    assert fields == [{"name": "amount", "type": "integer"}, {"name": "share", "type": "double"}]
    assert "Step 'done' removed it" in cli("check", stepping(share, "- {name: s, sort: {by: region}}")).stderr


@pytest.mark.parametrize(
    ("custom", "rest", "message"),
    [
        ('{pipe: "my_pipes:Share"}', "", "Incompatible arguments in fit"),
        ('{pipe: "my_pipes:Share", fit: {scale: big}}', "", "Wrong type in parameter 'scale'"),
        ('{pipe: "my_pipes:Guess", with: train}', "", "2 tables"),
        ('{pipe: "my_pipes:Absent"}', "", "cannot load the pipe: AttributeError"),
        ('{pipe: "json:loads"}', "", "is no pipe"),
        ("{fit: {a: 1}}", "", "applies only with a pipe"),
        (
            "{removes: amount}",
            '- {name: s, custom: {pipe: "my_pipes:Share", fit: {scale: 1}}}',
            "Required arguments: amount",
        ),
    ],
)
def test_a_pipe_that_does_not_apply_is_a_fault_of_the_model(cli, stepping, custom, rest, message):
    result = cli("check", stepping(custom, rest))
    assert result.exit_code == 2 and message in result.stderr and "model.yaml:" in result.stderr
