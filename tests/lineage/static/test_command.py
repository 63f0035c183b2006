import json
from pathlib import Path

import pytest


@pytest.fixture
def lineage(cli):
    def ask(*arguments, exit_code=0):
        result = cli("lineage", *arguments, "--format", "json")
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout)

    return ask


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_the_json_of_format_1_stays(lineage, script):
    kept = json.loads((Path(__file__).parent / "report-1.json").read_text())
    now = lineage(script, "--tag", "ssn=pii", exit_code=1)
    for key in ("models", "findings", "sources"):
        assert [
            {name: item[name] for name in old} for item, old in zip(now[key], kept[key], strict=True)
        ] == kept[key]


def test_a_script_is_not_run(lineage, script):
    write("beside.py", "open('imported', 'w')")
    write("script.py", "import beside\nopen('ran', 'w')\n" + script.read_text())
    assert lineage(script)["models"][0]["line"] == 8
    assert not Path("ran").exists() and not Path("imported").exists()


@pytest.mark.parametrize("target", ["script", "run"])
def test_pii_reaches_a_model_through_a_derived_column(lineage, request, target):
    target = request.getfixturevalue(target)
    report = lineage(target, "--tag", "ssn=PII", "--tag", "people.csv:age=personal", exit_code=1)
    assert [(f["rule"], f["line"], f["certain"], f["columns"]) for f in report["findings"]] == [
        ("pii", 6, True, ["ssn"])
    ]
    assert report["models"][0]["tags"] == {"pii": ["ssn"], "personal": ["age"]}
    assert lineage(target, "--tag", "city=pii", "--tag", "income=pii")["findings"] == []
    assert lineage(target, "--tag", "code=pii", exit_code=1)["findings"][0]["columns"] == ["code"]


def test_tags_come_from_a_model(lineage, script):
    write(
        "model.yaml",
        "pipeproof: 1\nname: m\ninputs:\n  people:\n    fields:\n      ssn: {type: integer, tags: [pii]}\nsteps: []\n",
    )
    assert lineage(script, "--model", "model.yaml", exit_code=1)["findings"][0]["columns"] == ["ssn"]


def test_a_misspelt_tag_is_noted(cli, script):
    assert "Did you mean 'ssn'?" in cli("lineage", script, "--tag", "SSN=pii").stderr


def test_without_the_file_pii_is_possible_until_it_is_dropped(lineage, script):
    code = "import pandas as pd, xgboost\ndf = pd.read_csv('absent.csv')\nxgboost.XGBRegressor().fit(df.drop(columns={}), df.y)"
    write("a.py", code.format(["y"]))
    assert [f["certain"] for f in lineage("a.py", "--tag", "ssn=pii")["findings"]] == [False]
    lineage("a.py", "--tag", "ssn=pii", "--strict", exit_code=1)
    write("a.py", code.format(["y", "ssn"]))
    assert lineage("a.py", "--tag", "ssn=pii")["findings"] == []


def test_no_data_leaves_files_shut(lineage, script):
    assert "income" in lineage(script)["sources"][0]["columns"]
    assert "income" not in lineage(script, "--no-data")["sources"][0]["columns"]


def test_an_unknown_learner_is_named_and_not_guessed(lineage, script):
    write(
        "a.py",
        "import pandas as pd, deep\ndf = pd.read_csv('people.csv')\ndeep.Net().fit(df[['ssn']], df.target)",
    )
    report = lineage("a.py", "--tag", "ssn=pii")
    assert (report["models"], report["unknown"]) == ([], [{"line": 3, "call": "deep.Net.fit"}])
    assert [(f["rule"], f["certain"]) for f in report["findings"]] == [("pii", False)]


def test_a_notebook_a_module_beside_it_and_a_function_that_nothing_calls(lineage, script):
    write(
        "steps.py",
        "import pandas as pd\ndef load():\n    return pd.read_csv('people.csv').drop(columns='ssn')",
    )
    cells = [
        "%matplotlib inline\nfrom steps import load\nfrom sklearn.svm import *",
        "def main():\n    d = load()\n    SVC().fit(d.iloc[:, :-1], d.target)",
    ]
    write("a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]}))
    (model,) = lineage("a.ipynb")["models"]
    assert (model["line"], model["cell"], model["features"]) == (6, 2, ["city", "age", "income"])


def test_the_users_knowledge_drives_both_sides(lineage, script, traced):
    pytest.importorskip("sklearn")
    code = script.read_text().replace('df[["age", "code"]]', 'signal.detrend(df[["age", "code"]], axis=0)')
    code = "from scipy import signal\n" + code
    write("a.py", code)
    known = Path(
        write(
            "more.yaml",
            "calls:\n- {of: scipy.signal, names: detrend, columns: each, rows: window, returns: array}",
        )
    )
    for unaided in ("a.py", traced(code, run="unaided").folder):
        (model,) = lineage(unaided)["models"]
        assert (model["features"], model["complete"], model["unknown"][0]["line"]) == ([], False, 7)
    for aided in ("a.py", traced(code, knowledge=[known.resolve()]).folder):
        (model,) = lineage(aided, "--knowledge", known)["models"]
        assert (model["features"], model["complete"]) == (["ssn", "age"], True)


def test_rows_backward_and_forward(lineage, cli, run):
    rows = lineage(run, "--backward", "6:1-2", "--forward", "people.csv:1-3", "--forward", "2")["rows"]
    assert [(each["sourceRows"], each["trainingRows"]) for each in rows] == [
        ([9, 11], [1, 2]),
        ([1, 2, 3], [5, 6]),
        ([2], []),
    ]
    assert "training row 1 of line 6 <- people.csv row 11" in cli("lineage", run, "--backward", "1").stdout


def test_tags_on_rows_reach_training_rows(lineage, run):
    tags = ["--tag-rows", "people.csv:1-4=old", "--tag-rows", "3,5=old", "--tag-rows", "2=gone"]
    assert lineage(run, *tags)["models"][0]["taggedRows"] == {"old": 3, "gone": 0}
    (finding,) = lineage(run, "--tag-rows", "1-2=pii", exit_code=1)["findings"]
    assert (finding["rule"], finding["line"]) == ("pii", 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.py", "absent.py: error: cannot read the file"),
        ("people.csv", "not a Python script"),
        (".", "not a trace"),
        ("script.py --tag ssn", "--tag takes COLUMN=TAG"),
        ("script.py --backward 1", "only in a traced run"),
        ("script.py -o script.py", "would replace"),
        ("run --backward 5:1", "The lines with models: 6."),
        ("run --backward 7", "has 6"),
        ("run --forward 0", "Rows count from 1"),
        ("run --forward peple.csv:1", "Did you mean 'people.csv'?"),
        ("run --tag-rows 1", "--tag-rows takes"),
    ],
)
def test_bad_input(cli, run, arguments, message):
    result = cli("lineage", *arguments.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    "code",
    [
        "x = 'a' * 10**12 + '%0999999999999d' % 1 + str(9**9**9)",
        "x = ['a']\nfor i in range(60):\n    x = x + x\n    x += x\n    x = [*x, *x]",
        "x = []\nx.append(x)\nif input():\n    x = [x]\nprint(x == x, {x: x})",
        "def f(n):\n    return f(n) + f(n)\nwhile True:\n    f(1)",
        "for a in range(60):\n for b in range(60):\n  for c in range(60):\n   for d in range(60): pass",
        "import pandas as pd\nd = pd.read_csv('people.csv')\nd[()], d[[]], d.iloc[99, 99], d.loc[:, 'x':], d[{}], d.drop(), d.merge(), pd.concat([])",
    ],
)
def test_odd_code_ends(lineage, script, code):
    assert lineage(write("odd.py", code))["models"] == []
