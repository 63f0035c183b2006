import importlib
import inspect
import os
import random

import pandas as pd
import pytest

from pipeproof.errors import PipeproofError
from pipeproof.lineage.knowledge import load_knowledge
from pipeproof.lineage.knowledge.entries import ACTIONS, COLUMNS, KINDS, ROWS
from pipeproof.lineage.scripts import read_script
from pipeproof.lineage.static import read_lineage

# Releases that scripts were written for had these.
GONE = {
    *(
        "sklearn.cross_validation",
        "sklearn.grid_search",
        "sklearn.datasets.load_boston",
        "sklearn.preprocessing.Imputer",
    ),
    *("sklearn.linear_model.PassiveAggressiveClassifier", "sklearn.linear_model.PassiveAggressiveRegressor"),
}


def libraries_entries():
    for name in ("sklearn", "imblearn", "xgboost", "lightgbm"):
        pytest.importorskip(name)
    from sklearn.experimental import enable_halving_search_cv, enable_iterative_imputer  # noqa: F401

    for entry in load_knowledge():
        module, _, name = entry.name.rpartition(".")
        is_module = module.islower() and module not in ("estimator", "splitter", "numpy.ndarray")
        if is_module and not GONE & {module, entry.name}:
            yield entry, getattr(importlib.import_module(module), name)


def test_every_function_and_class_exists_and_is_found_by_identity():
    knowledge = load_knowledge()
    lost = [e.name for e, live in libraries_entries() if not e.attribute and not knowledge.of_callable(live)]
    assert lost == []


def test_the_kind_of_each_estimator_is_what_its_methods_say():
    needs = {
        "transformer": ("fit_transform",),
        "sampler": ("fit_resample",),
        "splitter": ("split",),
        "model": ("fit",),
    }
    classes = [
        (entry, live) for entry, live in libraries_entries() if entry.kind in needs and inspect.isclass(live)
    ]
    assert len(classes) > 150
    assert [entry.name for entry, live in classes if not hasattr(live, needs[entry.kind][0])] == []


def test_members_are_found_on_live_objects():
    knowledge, frame = load_knowledge(), pd.DataFrame({"a": ["x"]})
    assert knowledge.of_member(frame.groupby("a"), "sum").columns == "aggregate"
    assert knowledge.of_member(frame.a.str, "lower").columns == "each"
    assert knowledge.of_member(frame, "no_such_method") is None


def test_the_manual_has_every_word(request):
    page = (request.config.rootpath / "docs" / "lineage.md").read_text()
    assert [word for word in (*COLUMNS, *ROWS, *ACTIONS, *KINDS) if f"`{word}`" not in page] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format: 2\ncalls: []\nnew: 1", "1:9: error: this knowledge base has format 2"),
        ("calls:\n- {of: a, names: b, columns: kept}", "Did you mean 'keep'?"),
        ("calls:\n- {of: a, names: b, colums: keep}", "Did you mean 'columns'?"),
        ("calls:\n- {names: b}", "needs 'of'"),
        ("calls:\n- {of: a, names: b, params: x, data: y}", "'y' is not among the `params`"),
    ],
)
def test_a_faulty_file(tmp_path, text, message):
    (tmp_path / "more.yaml").write_text(text)
    with pytest.raises(PipeproofError) as raised:
        load_knowledge([tmp_path / "more.yaml"])
    assert message in str(raised.value)


@pytest.mark.slow
def test_any_call_with_any_arguments_is_read_without_a_fault(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeproof.lineage.static._MOST_READINGS", 2)
    values = [
        *(
            "df",
            "df.a",
            "df.values",
            "df.groupby('a')",
            "df.columns",
            "df.dtypes",
            "df.a.mean()",
            "df.iloc[0]",
            "df[[]]",
        ),
        *(
            "'a'",
            "['a', 'b']",
            "[]",
            "0",
            "-1",
            "None",
            "True",
            "{'a': 'b'}",
            "[df, df.a]",
            "('a', df)",
            "slice(1, None)",
        ),
        *(
            "other",
            "other(df)",
            "lambda x: x",
            "Ridge()",
            "[('a', Ridge())]",
            "[('a', 'drop', [0])]",
            "np.log",
            "[[1]]",
        ),
    ]
    names = [
        "axis",
        "columns",
        "on",
        "index",
        "inplace",
        "usecols",
        "index_col",
        "prefix",
        "like",
        "labels",
        "names",
        "suffixes",
    ]
    chance, lines = random.Random(int(os.environ.get("PIPEPROOF_SEEDS", "0"))), []
    for entry in load_knowledge():
        owner, _, name = entry.name.rpartition(".")
        if entry.kind == "model":
            continue
        for _ in range(1 + 2 * (entry.columns not in ("each", "none"))):
            arguments = [
                *chance.sample(values, chance.randint(0, 3)),
                *(f"{n}={chance.choice(values)}" for n in chance.sample(names, chance.randint(0, 2))),
            ]
            receiver = (
                f"({chance.choice(['Ridge()'] if owner == 'estimator' else values[:9])})"
                if entry.data == ("self",)
                else owner
            )
            call = f"{receiver}.{name}({', '.join(arguments)})"
            call += f".fit_transform({chance.choice(values)})" * bool(entry.kind)
            source = chance.choice(["'a.csv'", "'absent.csv'"])
            key = f"{chance.choice(values)}, {chance.choice(values)}"
            lines.append(
                f"df = pandas.read_csv({source}); df.loc[{key}] = r = {call}; Ridge().fit(r, df[{chance.choice(values)}])"
            )
    (tmp_path / "a.csv").write_text("a,b,c\n1,x,2\n")
    start = "import pandas, numpy, scipy, sklearn, imblearn, xgboost, lightgbm, copy, numpy as np\nfrom sklearn.svm import SVC as Ridge\n"
    (tmp_path / "odd.py").write_text(start + "\n".join(line for line in lines if "datasets" not in line))
    graph = read_lineage(read_script(tmp_path / "odd.py"), load_knowledge()).graph
    assert len(graph.models) > 1000
