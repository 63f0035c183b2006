"""The cases of columns.txt and findings.txt. Running a case judges what reading it gave."""

import json
import re
from pathlib import Path

import pytest

from pipeproof.lineage.knowledge import load_knowledge
from pipeproof.lineage.reporting.report import report_on_script, report_on_trace
from pipeproof.lineage.tags import Tags

FILES = {
    "people.csv": "id,name,city,age,income,target\n"
    + "".join(f"{n},p{n},{'abc'[n % 3]},{20 + n},{n * 37 % 101}.5,{int(n % 4 == 0)}\n" for n in range(40)),
    "cities.csv": "city,size,age\na,1,100\nb,2,200\nc,3,300\n",
}
START = """import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
def split(*tables):
    return train_test_split(*tables, random_state=0)
df = pd.read_csv("people.csv")
X, y, model = df[["age", "income"]], df["target"], Ridge()
"""


def cases(file):
    text = (Path(__file__).parent / file).read_text()
    for name, code, read, traced in re.findall(r"(?ms)^== (.*?)\n(.*?)^->(.*?)\n(?:traced:(.*?)\n)?", text):
        yield pytest.param(False, code, read, "no file" not in name, id=f"read: {name}")
        if not name.startswith("static"):
            yield pytest.param(True, code, traced or read, True, id=f"traced: {name}")


@pytest.fixture
def report(tmp_path, traced):
    def make(code, is_traced, has_files):
        for module in re.findall(r"imblearn|xgboost|lightgbm|sklearn", code) if is_traced else ():
            pytest.importorskip(module)
        if is_traced:
            return json.loads(report_on_trace(traced(code, FILES), load_knowledge(), Tags()).to_json())
        for name, text in {**(FILES if has_files else {}), "script.py": code}.items():
            (tmp_path / name).write_text(text)
        return json.loads(report_on_script(tmp_path / "script.py", load_knowledge(), Tags()).to_json())

    return make


@pytest.mark.parametrize(("is_traced", "code", "expected", "has_files"), list(cases("columns.txt")))
def test_columns(report, is_traced, code, expected, has_files):
    start = START if has_files else START.replace('df[["age", "income"]], df["target"]', "None, None")
    (model,) = report(f"{start}{code}model.fit(X, y)\n", is_traced, has_files)["models"]
    features = {*model["features"], *(f"~{name}" for name in model["possibleFeatures"])}
    labels = {*model["labels"], *(f"~{name}" for name in model["possibleLabels"])}
    assert [features | {"?" for _ in model["unknown"]}, labels] == [
        set(each.split()) for each in expected.split("/")
    ]


@pytest.mark.parametrize(("is_traced", "code", "expected", "has_files"), list(cases("findings.txt")))
def test_findings(report, is_traced, code, expected, has_files):
    line = (START + code).partition("# here")[0].count("\n") + 1
    found = report(START + code, is_traced, has_files)["findings"]
    assert [("~" * (not f["certain"]) + f["rule"], f["line"]) for f in found] == [
        (rule, line) for rule in expected.split()
    ]


@pytest.mark.parametrize("is_traced", [False, True])
@pytest.mark.parametrize(("method", "models"), [("predict", 1), ("transform", 0)])
def test_a_selector_that_predicts_is_a_model(report, is_traced, method, models):
    code = f"from sklearn.feature_selection import RFE\nRFE(model).fit(X, y).{method}(X)\n"
    found = report(START + code, is_traced, True)["models"]
    assert [(each["features"], each["labels"]) for each in found] == [
        (["age", "income"], ["target"])
    ] * models


def test_all_pairs_of_many_columns_do_not_hide_a_later_model(report, tmp_path):
    (tmp_path / "wide.csv").write_text(",".join(f"c{n}" for n in range(300)) + "\n")
    code = """
def train(table):
    model.fit(table, y)
wide = pd.read_csv("wide.csv")
for a in list(wide):
    for b in list(wide)[:300]:
        wide[a + b] = wide[a] * wide[b]
train(X)
train(wide)
"""
    models = report(START + code, False, True)["models"]
    assert models[0]["features"] == ["age", "income"]
    assert len({*models[1]["features"], *models[1]["possibleFeatures"]}) == 300
