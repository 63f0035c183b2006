"""A comment on a statement names the transformations that it must become."""

import re

import pytest
from ruamel.yaml import YAML

import pipeproof
from pipeproof.lineage.recovery.run import complete_run

START = "import numpy as np, pandas as pd\ndf = pd.read_csv('orders.csv')\n"
EVERYDAY = """
df["amount"] = df["amount"].fillna(df["amount"].median())  # impute
df = df[(df.qty > 1) & ~df.region.isin(["w"])].reset_index(drop=True)  # rowFilter
df["member"] = df["member"].map({"Y": 1, "N": 0})  # mapping
df["odd"] = [hash(each) % 2 for each in df["id"]]  # custom
df = df.merge(pd.read_csv("shops.csv"), on="shop", how="left")  # join
df = df.fillna({"size": 0})  # impute
"""
FIELDS = """
df["region"] = df["region"].fillna(df["region"].mode()[0])  # impute
df["even"] = df["amount"].interpolate(limit_direction="both")  # impute
df["amount"] = df["amount"].fillna(df.groupby("region")["amount"].transform("mean"))  # impute
low, high = df["amount"].quantile([0.25, 0.75])
df["amount"] = df["amount"].clip(low - 1.5 * (high - low), high + 1.5 * (high - low))  # replaceOutliers
df["big"] = np.where(df.amount * df.qty > 200, "big", "small")  # derive
df.loc[df["qty"] > 6, "qty"] = 6  # derive
df["member"] = df["member"].apply(lambda m: 1 if m.lower() == "y" else 0)  # derive
df["band"] = pd.cut(df["qty"], [0, 3, 9], labels=["few", "many"])  # discretize
df = df.assign(logged=lambda d: np.log1p(d.amount).round(2))  # derive round
df["z"] = (df["amount"] - df["amount"].mean()) / df["amount"].std()  # normalize
df = pd.get_dummies(df, columns=["region"], drop_first=True)  # oneHot
"""
TABLES = """
df = df.drop_duplicates(subset=["id"], keep="last")  # deduplicate
df = df.dropna()  # rowFilter
df = df.query("qty < 9 & member == 'Y'").rename(columns={"qty": "n"})  # rowFilter rename
df = df.sort_values("amount", ascending=False)  # sort
totals = df.groupby("region").agg(revenue=("amount", "sum"), orders=("id", "count")).reset_index()  # aggregate
wide = df.pivot_table(index="region", columns="member", values="n", aggfunc="sum")  # pivot
ends = pd.concat([df.head(3), df.tail(2)])  # rowFilter rowFilter union
del df["shop"]  # removeDataField
"""
LEARNING = """
from sklearn import linear_model, model_selection, preprocessing
x = df[["shop", "qty"]]  # select
y = df["member"]  # select
a, b, c, d = model_selection.train_test_split(x, y, test_size=0.3, stratify=y)  # split split
scaler = preprocessing.StandardScaler()
scaled = scaler.fit_transform(a)  # normalize
tested = pd.DataFrame(scaler.transform(b), columns=b.columns)  # normalize
linear_model.LogisticRegression().fit(scaled, c)
"""
AWKWARD = """
df.columns = ["Id", "id", "a b", "${x}", "self", "it's"]
df["${x}"] = df["${x}"].fillna(1)
trace = df[df["self"] > 100]
mixed = df.assign(both=[1, "a"] * 30, nothing=None, lists=[[1]] * 60, span=pd.to_timedelta(df["Id"], "s"))
twice = pd.concat([df, df], axis=1)
after = twice.iloc[:, :2]
none = df[[]]
flipped = df.head(3).T
stats = df.groupby("a b").agg({"self": ["min", "max"]})
df["drawn"] = np.random.default_rng().random(60)
df["endless"] = 1 / (df["id"] - 1)
df["endless"] = df["endless"].replace(np.inf, np.nan)
raise_later = df.sample(frac=2, replace=True)
"""


def recovered(traced, orders, code):
    trace = traced(START + code.lstrip("\n"), orders)
    complete_run(trace)
    result = pipeproof.verify(trace.folder / "pipeline.yaml", trace.folder)
    assert result.passed, str(result)
    return trace, YAML(typ="safe").load(trace.folder / "pipeline.yaml")["steps"]


@pytest.mark.parametrize(
    "code",
    [EVERYDAY, *(pytest.param(each, marks=pytest.mark.slow) for each in (FIELDS, TABLES, LEARNING))],
    ids=["everyday", "fields", "tables", "learning"],
)
def test_statements_become_transformations(traced, orders, code):
    if "sklearn" in code:
        pytest.importorskip("sklearn")
    trace, steps = recovered(traced, orders, code)
    found = {}
    for step in steps:
        calls = step.get("job", [step])
        kinds = [key for call in calls for key in call if key not in ("name", "description", "from")]
        found.setdefault(int(step["description"].split(":")[1]), []).extend(kinds)
    comments = (re.search("# (.*)", line) for line in trace.script_text.split("\n"))
    assert found == {line: each[1].split() for line, each in enumerate(comments, 1) if each}


@pytest.mark.slow
def test_the_model_of_an_awkward_script_verifies(traced, orders):
    _, steps = recovered(traced, orders, AWKWARD)
    assert {"mixed", "flipped", "stats", "raise_later"} <= {step["name"] for step in steps}


def test_a_recovered_model_catches_another_run(traced, orders):
    trace, [step] = recovered(traced, orders, 'df["amount"] = df["amount"].fillna(df["amount"].mean())')
    assert step["impute"] == {"field": "amount", "using": "mean"}
    other = trace.variables["pd"].read_csv("orders.csv").fillna({"amount": 0})
    assert not pipeproof.verify(trace.folder / "pipeline.yaml", trace.folder, tables={"df_2": other}).passed


def test_a_script_that_only_reads_has_a_model_and_one_without_tables_has_none(traced, orders):
    assert len(recovered(traced, orders, "print(df)")[1]) == 1
    assert complete_run(traced("print(1)", run="bare")).recovered is None
