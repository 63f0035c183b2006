import json

import numpy as np
import pytest

from pipeproof.lineage.graph import Fit
from pipeproof.lineage.poisoning.effects import Assessment, Poisoning, _effect
from pipeproof.lineage.poisoning.estimators import CannotRebuild, rebuilt

SCRIPT = """
import pandas as pd
from sklearn import compose, linear_model, model_selection, pipeline, preprocessing
df = {read}
df = df[df.age > 32].sort_values("dose")
x, _, y, _ = model_selection.train_test_split(df[["age", "dose"]]{form}, df["{label}"], random_state=0)
{model}.fit(x, y)
"""
PLAIN = {
    "read": "pd.read_csv('all.csv')",
    "form": ".values",
    "label": "ill",
    "model": "linear_model.LogisticRegression()",
}
SCALED = "compose.make_column_transformer((preprocessing.MinMaxScaler(), ['age']), remainder='passthrough')"


@pytest.fixture
def assessed(traced, cli):
    def assess(table, *flags, **parts):
        files = {f"{site}.csv": rows.to_csv(index=False) for site, rows in table.groupby("site")}
        traced(SCRIPT.format(**PLAIN | parts), {**files, "all.csv": table.to_csv(index=False)})
        return cli(
            "lineage", "run", *(flags or ["--poisoning", "site", "--trusted", "a"]), "--format", "json"
        )

    return assess


@pytest.mark.slow
@pytest.mark.parametrize(
    ("poisoned", "parts"),
    [
        ("", {}),
        ("c", {}),
        ("bd", {}),
        ("", {"label": "risk", "model": "linear_model.Ridge()"}),
        ("b", {"label": "risk", "model": "linear_model.Ridge()"}),
        ("d", {"form": "", "model": f"pipeline.make_pipeline({SCALED}, linear_model.RidgeClassifier())"}),
    ],
)
def test_the_poisoned_sources_are_found_and_no_other(assessed, patients, poisoned, parts):
    result = assessed(patients(*poisoned), **parts)
    assert (json.loads(result.stdout)["poisonous"], result.exit_code) == (list(poisoned), int(bool(poisoned)))


def test_harm_that_chance_could_explain_is_doubtful():
    gains = np.array([0.3, -0.2] * 50)  # two standard errors
    effect = _effect("b", np.ones(9, bool), 0.3 + gains, np.full(100, 0.3), least_z=2.7)
    found = Poisoning("site", ["a"], [Assessment("Ridge", 1, effects=[effect])])
    assert found.exit_code == 0 and found.to_text().endswith("until more rows are trusted: b.\n")


def test_files_are_sources(assessed, patients):
    read = "pd.concat([pd.read_csv(f'{site}.csv') for site in 'ac'])"
    result = assessed(patients("c"), "--poisoning", "--trusted", "a.csv", read=read)
    assert json.loads(result.stdout)["poisonous"] == ["c.csv"]


def test_mistakes_are_told(assessed, patients, cli):
    assert "Did you mean 'site'?" in assessed(patients(), "--poisoning", "sit", "--trusted", "a").stderr
    for flags, message in [
        (["run", "--poisoning", "site", "--trusted", "z"], "The sources are: a, b, c, d."),
        (["run", "--poisoning", "site"], "go together"),
        (["script.py", "--poisoning", "site", "--trusted", "a"], "needs the rows of a trace"),
    ]:
        result = cli("lineage", *flags)
        assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("estimator", "parameters"),
    [
        ("collections.OrderedDict", {}),
        ("sklearn.utils.Bunch", {}),
        ("sklearn.preprocessing.FunctionTransformer", {"func": {"$function": "numpy.load"}}),
        (
            "sklearn.feature_selection.SelectKBest",
            {"score_func": {"$function": "sklearn.metrics._base.np.load"}},
        ),
    ],
)
def test_a_trace_cannot_name_other_code(estimator, parameters):
    pytest.importorskip("sklearn")
    with pytest.raises(CannotRebuild):
        rebuilt(Fit(0, 0, 1, "model", estimator, [], [], parameters=parameters))
