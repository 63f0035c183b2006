import json
import re
import shutil
import subprocess

import pytest
from lxml import etree

from tests.generators.random_pipelines import HOSTILE

MODEL = """
pipeproof: 1
name: churn
inputs: {people: {fields: {age: double, plan: string}}, plans: {fields: {plan: string}}}
steps:
  - {name: joined, join: {with: plans, on: plan, how: semi}}
  - {name: dealt, split: {fraction: 0.8, into: [train, test]}}
  - name: scaled
    from: test
    job:
      - normalize: {field: age, using: zScore, learnFrom: train}
      - derive: {derived: many, expression: "plans->size() > 1"}
"""
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


@pytest.fixture
def model(tmp_path):
    (tmp_path / "pipeline.yaml").write_text(MODEL)
    return tmp_path / "pipeline.yaml"


def drawn(text, format):
    return subprocess.run(["dot", f"-T{format}"], input=text.encode(), capture_output=True, check=True).stdout


def with_names(tmp_path, names):
    inputs = {name: {} for name in names}
    (tmp_path / "odd.yaml").write_text(
        json.dumps({"pipeproof": 1, "inputs": inputs}, ensure_ascii=False), "utf-8"
    )
    return tmp_path / "odd.yaml"


def test_mermaid_is_the_default(cli, model):
    assert cli("generate", "diagram", model).stdout.splitlines() == [
        "flowchart TD",
        '    n1[("people")]',
        '    n2[("plans")]',
        '    n3["<b>joined</b><br>join (semi)#58; plan"]',
        '    n4["<b>dealt</b><br>split"]',
        '    n5[("train")]',
        '    n6[("test")]',
        '    n7["<b>scaled</b><br>normalize (zScore)#58; age<br>derive#58; many"]',
        "    n1 --> n3",
        '    n2 -.->|"with"| n3',
        "    n3 --> n4",
        "    n4 --> n5",
        "    n4 --> n6",
        "    n6 --> n7",
        '    n5 -.->|"learnFrom"| n7',
        '    n2 -.->|"expression"| n7',
    ]


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        ("a.dot", [], "digraph"),
        ("a.GV", [], "digraph"),
        ("a.mmd", [], "flowchart"),
        ("a.md", [], "```mermaid\nflowchart"),
        ("a.txt", ["--format", "dot"], "digraph"),
    ],
)
def test_the_format_follows_the_extension(cli, model, tmp_path, name, options, start):
    cli("generate", "diagram", model, "-o", tmp_path / name, *options)
    assert (tmp_path / name).read_text().startswith(start)


def test_a_picture_is_refused(cli, model, tmp_path):
    result = cli("generate", "diagram", model, "-o", tmp_path / "a.png")
    assert (result.exit_code, "dot -Tpng" in result.stderr) == (2, True)


def test_the_model_is_checked_first(cli, model):
    model.write_text(MODEL.replace("using: zScore", "using: zScor"))
    result = cli("generate", "diagram", model)
    assert (result.exit_code, result.stdout) == (2, "")


@needs_graphviz
def test_graphviz_sees_the_flow(cli, model):
    graph = json.loads(drawn(cli("generate", "diagram", model, "--format", "dot").stdout, "json"))
    names = [node["label"].partition("\\n")[0] for node in graph["objects"]]
    assert {f"{names[edge['tail']]}>{names[edge['head']]}" for edge in graph["edges"]} == {
        *("people>joined", "plans>joined", "joined>dealt", "dealt>train", "dealt>test"),
        *("test>scaled", "train>scaled", "plans>scaled"),
    }


@needs_graphviz
def test_graphviz_shows_names_as_they_are(cli, tmp_path):
    names = [*HOSTILE, r"\N", "&amp;", "<b>x</b>", '"]; n1 -> n2']
    svg = drawn(cli("generate", "diagram", with_names(tmp_path, names), "--format", "dot").stdout, "svg")
    shown = [each.text.replace("\xa0", " ") for each in etree.fromstring(svg).iter("{*}text")]
    assert shown == [name.replace("\n", " ") for name in names]


def test_mermaid_gets_no_markup_from_a_name(cli, tmp_path):
    names = [*HOSTILE, "<script>", "%%{init: {}}%%", "`**a**`", "_a_", "fa:fa-user"]
    _, *nodes = cli("generate", "diagram", with_names(tmp_path, names)).stdout.splitlines()
    labels = [re.fullmatch(r' +n\d+\[\("((?:[^\W_]|[ ,()]|#\d+;)*)"\)\]', node)[1] for node in nodes]
    decoded = [re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label) for label in labels]
    assert decoded == [name.replace("\n", " ") for name in names]
