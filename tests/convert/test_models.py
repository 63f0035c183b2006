"""YAML, XMI and SOIL are three spellings of one model."""

import itertools
import json
import os
from random import Random

import pytest

from pipeproof.importers import load_model
from pipeproof.metamodel.to_outline import to_outline
from tests import emf

SEEDS = range(int(os.environ.get("PIPEPROOF_SEEDS", 4)))
FORMS = (".yaml", ".xmi", ".soil")
TEXTS = [
    *("a", "N", "no", "null", "~", "true", "007", "1.0", "-3", "1e3", ".inf", "2024-01-02", "", " ", " a ", "a  b"),
    *("it's", '"q"', "a: b", "a #b", "- a", "[x]", "{y}", "a,b", "*a", "&a", "!a", "%a", "|", ">", "<<", "=", "?"),
    *("x\ny", "x\r\ny", "\t", "a\\", "\\n", "é", "𝄞", "\u2028", "\x85", "\xa0", "\ufeff", "<&]]>", "--", "end"),
    *("\n-- The run\n", "$${x}", "k" * 1100),
]  # fmt: skip
MODEL = """pipeproof: 1
name: shop

inputs:
  orders:
    path: data/orders.csv
    fields:
      price: {type: double, range: "[0, inf)"}

steps:
  - name: clean
    job:
      - impute: {field: [price], using: mean}
      - mapping: {field: code, map: {"007": "no", N: 1.5}}
    post:
      some: "output->size() > 0"

  - name: sorted
    from: orders
    sort: {by: price}
"""


def random_model(random):
    def texts(most):
        return random.sample(TEXTS, random.randint(1, most))

    def some(**choices):
        return {key: value for key, value in choices.items() if random.random() < 0.4}

    def value(depth=0):
        kind = random.choice("sssnlm" if depth < 3 else "s")
        if kind in "lm":
            members = {key: value(depth + 1) for key in texts(4)[1:]}
            return members if kind == "m" else list(members.values())
        return random.choice(TEXTS) if kind == "s" else None

    def field():
        listed = texts(6)
        ranges = ["[0, 1e-7)", "(-inf, 0.1]", f"[1, {2**60 + 1}]", "[2024-01-02, inf)"]
        kind = random.choice(
            [{}, {"type": "string", "opType": "ordinal"}, {"type": "integer"}, {"range": ranges}]
        )
        return kind | some(
            displayName=random.choice(TEXTS),
            id=True,
            target=False,
            tags=texts(3),
            values=listed[:2],
            invalid=listed[2:],
            missing=texts(2),
            timezone="Europe/Madrid",
            tolerance={"relative": random.random(), "absolute": 0},
        )

    def action(depth=0):
        if depth < 3 and random.random() < 0.3:
            return {"job": [some(name="part") | action(depth + 1) for _ in texts(3)]}
        return {random.choice(["impute", "derive", "own"]): {key: value() for key in texts(4)[1:]}}

    names = [name for name in texts(7) if name] or ["t"]
    inputs = {
        n: some(path="a b.csv", dialect=value(), fields={f: field() for f in texts(4)}) for n in names[::2]
    }
    steps = [{"name": name} | action() | some(description=value(), post=value()) for name in names[1::2]]
    return {"pipeproof": 1, "inputs": inputs, "steps": steps} | some(
        name=random.choice(TEXTS), params=value()
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_every_way_round_gives_the_same_model_and_the_same_bytes(convert, tmp_path, seed):
    source = tmp_path / "source.yaml"
    text = json.dumps(random_model(Random(seed)), ensure_ascii=False).replace(
        f'"{TEXTS[-1]}":', f'? "{TEXTS[-1]}":'
    )
    source.write_text(text.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0xFEFF)}), "utf-8")
    for form in FORMS:
        convert(source, tmp_path / f"direct{form}")
        assert repr(plain(to_outline(load_model(tmp_path / f"direct{form}")))) == repr(
            plain(to_outline(load_model(source)))
        )

    for first, second in itertools.product(FORMS, FORMS):
        convert(tmp_path / f"direct{first}", tmp_path / f"again{second}")
        again, direct = ((tmp_path / f"{name}{second}").read_bytes() for name in ("again", "direct"))
        assert again == direct, (first, second)


def plain(node):
    """With the order of its keys, which an outline's own equality ignores."""
    if hasattr(node, "entries"):
        return {key: plain(value) for key, value in node.entries.items()}
    return list(map(plain, node.items)) if hasattr(node, "items") else node.text


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model.yaml").write_text(MODEL)
    return tmp_path / "model.yaml"


def test_yaml_is_written_as_a_person_would(convert, model):
    convert(model, model.with_name("again.yaml"))

    assert model.with_name("again.yaml").read_text() == MODEL


def test_use_accepts_what_is_written(convert, use, tmp_path):
    source = tmp_path / "source.yaml"
    source.write_text(
        MODEL.replace("name: shop", f"name: {json.dumps(''.join(TEXTS), ensure_ascii=False)}"), "utf-8"
    )
    for name in ("m.use", "m.soil"):
        convert(source, tmp_path / name)

    answers = use.answers(tmp_path / "m.use", tmp_path / "m.soil", "pipeline.steps->at(2).name")

    assert answers == ["'sorted'"]


@pytest.mark.slow
def test_emf_validates_the_metamodel_and_reads_and_writes_the_same_model(convert, model):
    ecore, xmi, again = (model.with_name(name) for name in ("pipeline.ecore", "model.xmi", "again.yaml"))
    convert(model, ecore)
    convert(model, xmi)

    assert emf.validate(ecore, xmi) == []
    emf.resave(ecore, xmi)
    convert(xmi, again)
    assert again.read_text() == MODEL


def test_the_papers_classes_are_kept_through_soil(convert, tmp_path):
    (tmp_path / "m.soil").write_text("""
!p := new Pipeline; t := new DataDictionary; t.name := 't'; insert (p, t) into PipelineInput
!x := new Continuous; x.name := 'x'; x.dataType := DataType::integer; insert (t, x) into DataDictDataField
!s := new Transformation; s.name := 's'; s.kind := 'mapping'; insert (p, s) into PipelineStep
!f := new Field; insert (s, f) into ParameterField; insert (f, x) into FieldDataField
!m := new Map; m.inValue := '1'; m.outValue := 'one'; insert (s, m) into TransfParam
!d := new DerivedField; d.derived_name := 'y'; d.derived_dataType := DataType::string
!insert (s, d) into DerivedFields
""")
    for source, target in itertools.pairwise(["m.soil", "a.xmi", "b.soil", "c.yaml"]):
        convert(tmp_path / source, tmp_path / target)

    assert "mapping: {field: x, derived: y, type: string, map: {1: one}}" in (tmp_path / "c.yaml").read_text()


@pytest.mark.parametrize("form", FORMS)
def test_paths_lead_to_the_same_files_from_another_folder(convert, cli, tmp_path, form):
    (tmp_path / "a/own").mkdir(parents=True)
    (tmp_path / "a/t.csv").write_text("x\n1\n")
    (tmp_path / "a/m.yaml").write_text(f"""pipeproof: 1
params: {{name: t, folder: {tmp_path / "a"}}}
library: own
inputs: {{t: t.csv, u: "${{name}}.csv", v: "${{folder}}/t.csv"}}
""")
    convert(tmp_path / "a/m.yaml", tmp_path / f"b/c/m{form}")
    convert(tmp_path / f"b/c/m{form}", tmp_path / "a/back.yaml")

    result = cli("check", tmp_path / f"b/c/m{form}")
    assert (result.exit_code, result.stderr) == (0, "")
    assert to_outline(load_model(tmp_path / "a/back.yaml")) == to_outline(load_model(tmp_path / "a/m.yaml"))


def test_an_exported_run_is_a_model_too(convert, model, tmp_path):
    model.write_text("pipeproof: 1\ninputs: {t: t.csv}\nsteps: [{name: s, sort: {by: x}}]")
    for name in "ts":
        (tmp_path / f"{name}.csv").write_text("x\n1\n")

    convert(model, tmp_path / "run.soil", "--run", tmp_path)

    assert to_outline(load_model(tmp_path / "run.soil")) == to_outline(load_model(model))


@pytest.mark.parametrize(
    ("name", "text", "arguments", "message"),
    [
        ("m.yaml", MODEL, ["out.txt"], "out.txt: error: a model cannot be written in this form"),
        ("m.yaml", MODEL, ["m.yaml"], "the target is the source itself"),
        ("m.yaml", MODEL, ["out.xmi", "--rows", "3"], "--rows does not apply"),
        ("m.yaml", MODEL, ["out.soil", "--step", "clean"], "--step needs a run"),
        ("m.yaml", MODEL, ["out.soil", "--run", ".", "--step", "claen"], "Did you mean 'clean'?"),
        ("m.yaml", MODEL.replace("shop", '"\\x01"'), ["out.xmi"], "XML cannot hold the character"),
        ("m.yaml", "steps: 3", ["out.ecore"], "this is not a pipeproof model"),
        ("m.use", "model M", ["out.yaml"], "a .use file cannot be converted"),
        ("m.soil", "!create x : Nothing", ["out.yaml"], "m.soil:1:"),
        ("m.soil", "!create t : DataDictionary", ["out.yaml"], "must create one Pipeline"),
        ("m.soil", "!p := new Pipeline; p.formatVersion := 2", ["out.yaml"], "the model has format 2"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(
    cli, tmp_path, monkeypatch, name, text, arguments, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(text)

    result = cli("convert", name, *arguments)

    assert result.exit_code == 2
    assert message in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, text)]
