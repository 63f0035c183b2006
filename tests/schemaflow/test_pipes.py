import copy
import logging
import pickle

import numpy as np
import pandas as pd
import pytest

from pipeproof.schemaflow import exceptions as e
from pipeproof.schemaflow import ops
from pipeproof.schemaflow.pipe import Pipe
from pipeproof.schemaflow.pipeline import Pipeline
from pipeproof.schemaflow.types import Array, List, PandasDataFrame


def declaring(**declarations):
    return type("Declared", (Pipe,), declarations)()


def kinds(faults):
    return [type(each) for each in faults]


class Centre(Pipe):
    fit_requires = transform_requires = transform_modifies = {"x": List(float)}  # noqa: RUF012
    fit_parameters = {"scale": float}  # noqa: RUF012
    fitted_parameters = {"shift": float}  # noqa: RUF012

    def fit(self, data, parameters=None):
        self["shift"] = parameters["scale"] * sum(data["x"]) / len(data["x"])

    def transform(self, data):
        data["x"] = [each - self["shift"] for each in data["x"]]
        return data


class Double(Pipe):
    transform_requires = {"t": PandasDataFrame({"a": float})}  # noqa: RUF012

    def transform(self, data):
        data["t"]["a"] *= 2
        return data


@pytest.mark.parametrize("modifies", [float, ops.Set(float), np.float64])
@pytest.mark.parametrize("start", [1.0, float])
def test_a_scalar_flows_by_its_type(modifies, start):
    first = declaring(transform_requires={"x": float}, transform_modifies={"x": modifies})
    right, wrong = (Pipeline([first, declaring(transform_requires={"x": each})]) for each in (float, str))
    assert right.check_transform({"x": start}) == right.check_fit({"x": start}) == []
    assert issubclass(right.transform_schema({"x": start})["x"], float)
    [fault] = wrong.check_transform({"x": start})
    assert str(fault).startswith("Wrong type in argument 'x' of transform of pipe '1' of Pipeline:")
    with pytest.raises(e.WrongType):
        wrong.transform_schema({"x": start})


def test_a_column_that_is_set_flows_by_its_type():
    first = declaring(transform_modifies={"t": ops.ModifyDataFrame({"b": ops.Set(float), "a": ops.Drop()})})
    for given in (PandasDataFrame({"a": int}), pd.DataFrame({"a": [1]})):
        for wanted, faults in [
            ({"b": float}, []),
            ({"b": str}, [e.WrongType]),
            ({"a": int}, [e.WrongSchema]),
        ]:
            second = declaring(transform_requires={"t": PandasDataFrame(wanted)})
            assert kinds(Pipeline([first, second]).check_transform({"t": given})) == faults


def test_nothing_that_is_given_or_declared_changes():
    sets = declaring(transform_modifies={"u": PandasDataFrame({"a": int}), "n": float, "gone": ops.Drop()})
    edit = ops.ModifyDataFrame({"b": ops.Set(float)})
    pipeline = Pipeline([sets, declaring(transform_modifies={"t": edit, "u": edit})])
    schema = {"t": PandasDataFrame({"a": int}), "gone": int}
    before = copy.deepcopy((schema, sets.transform_modifies))
    pipeline.check_fit(schema), pipeline.check_transform(schema), pipeline.fit_requires
    both = PandasDataFrame({"a": int, "b": float})
    assert pipeline.transform_schema(schema) == {"t": both, "u": both, "n": float}
    for frame in ("t", "u"):
        del sets.transform_schema(schema)[frame]["a"]
    assert (schema, sets.transform_modifies) == before


def test_fit_is_checked():
    pipe = Centre()
    assert pipe.check_fit({"x": [1.0]}, {"scale": 1.0}) == []
    assert kinds(pipe.check_fit({}, {"scael": 1.0})) == [e.WrongSchema, e.WrongParameter]
    with pytest.raises(e.WrongType, match="in parameter 'scale' of fit"):
        pipe.check_fit({"x": List(float)}, {"scale": "1"}, raise_=True)
    with pytest.raises(e.NotFittedError, match="'Centre' has no state 'shift'"):
        pipe.transform({"x": [1.0]})


def test_requirements_are_a_property_and_a_method():
    pipe = declaring(requirements={"json", "ruamel.yaml", "absent_package", "absent_parent.child"})
    pipeline = Pipeline([pipe, Centre()])
    assert pipeline.check_requirements() is not None and Centre().check_requirements == []
    assert [each.requirement for each in pipeline.check_requirements()] == [
        "absent_package",
        "absent_parent.child",
    ]


def test_a_pipeline_requires_what_no_pipe_before_provides():
    first = declaring(
        transform_requires={"t": PandasDataFrame({"a": int})},
        transform_modifies={"t": ops.ModifyDataFrame({"b": ops.Set(float)}), "n": int},
    )
    second = declaring(
        fit_requires={"y": Array(float)},
        transform_requires={"t": PandasDataFrame({"b": float, "c": str}), "n": int, "m": str},
        transform_modifies={"fresh": str, "n": float},
    )
    pipeline = Pipeline([first, second])
    assert pipeline.transform_requires == {"t": PandasDataFrame({"a": int, "c": str}), "m": str}
    assert pipeline.fit_requires == {**pipeline.transform_requires, "y": Array(float)}
    assert pipeline.check_fit(pipeline.fit_requires) == []
    assert pipeline.transform_modifies == {
        "t": first.transform_modifies["t"],
        "n": [int, float],
        "fresh": str,
    }


def test_pipelines_nest_and_each_pipe_sees_the_data_once():
    seen = declaring(fit=lambda self, data: self.state.update(a=data["t"]["a"].tolist()))
    pipeline = Pipeline([("inner", Pipeline([Double(), ("c", Centre())])), seen])
    data, parameters = {"t": pd.DataFrame({"a": [1.0]}), "x": [1.0, 3.0]}, {"inner": {"c": {"scale": 1.0}}}
    assert pipeline.check_fit(data, parameters) == []
    assert kinds(pipeline.check_fit(data)) == [e.WrongParameter]
    pipeline.fit(data, parameters)
    result = pipeline.transform(data)
    assert (seen["a"], result["t"]["a"].tolist(), result["x"]) == ([2.0], [2.0], [-1.0, 1.0])


def test_a_fitted_pipeline_and_a_fault_can_be_pickled():
    pipeline = Pipeline([Centre()])
    pipeline.fit({"x": [2.0]}, {"0": {"scale": 1.0}})
    assert pickle.loads(pickle.dumps(pipeline)).transform({"x": [5.0]}) == {"x": [3.0]}
    [fault] = pipeline.check_transform({"x": 1})
    assert str(pickle.loads(pickle.dumps(fault))) == str(fault)


def test_pipes_are_named():
    with pytest.warns(UserWarning, match="two pipes are called 'a'"):
        assert list(Pipeline([("a", Pipe()), Pipe(), ("a", Pipe())]).pipes) == ["a", "1", "a_2"]
    for faulty in (Pipe(), [1], [("a", 1)], [Pipe]):
        with pytest.raises(TypeError):
            Pipeline(faulty)


def errors_in(caplog):
    return [each.getMessage().partition(":")[0] for each in caplog.records if each.levelno == logging.ERROR]


def test_logging_is_quiet_where_the_declarations_hold(caplog):
    pipeline = Pipeline([Centre()])
    pipeline.logged_fit({"x": [1.0, np.float64(3)]}, {"0": {"scale": 1.0}})
    assert pipeline.logged_transform({"x": []}) == {"x": []}
    assert errors_in(caplog) == []
    assert [each.name for each in caplog.records] == ["schemaflow"] * 6


def test_logging_tells_where_a_declaration_is_belied(caplog):
    liar = declaring(
        fit_requires={"y": int},
        fitted_parameters={"mean": float},
        transform_modifies={"x": List(str), "gone": ops.Drop(), "t": ops.ModifyDataFrame({"a": ops.Drop()})},
    )
    Pipeline([("liar", liar)]).logged_fit({"x": [1, 2], "gone": 1, "t": pd.DataFrame({"a": [1]})})
    assert errors_in(caplog) == [
        "Missing arguments in fit in liar",
        "Missing arguments in the state after fit in liar",
        "Wrong type in result 'x' of modified data from transform in liar",
        "Arguments that were not dropped in modified data from transform in liar",
        "Arguments that were not dropped in result 't' of modified data from transform in liar",
    ]
