"""USE reaches the verdicts of `verify` on an exported run, or the export names what it leaves out."""

import json
import os
import re
from collections import Counter
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeproof.generators.use.run import Condition
from pipeproof.generators.use.script import comment
from pipeproof.importers import load_model
from pipeproof.transforms.plan import make_plan
from pipeproof.verification.verifier import verify
from tests.generators import sql_runs
from tests.generators.random_pipelines import plan_of_case, random_case

SEEDS = range(int(os.environ.get("PIPEPROOF_SEEDS", 2)))
HOSTILE = [
    "it's",
    'a "b"',
    "x\ny",
    "a\r\nb",
    "end",
    "self",
    "ñ 𝄞",
    "a\\",
    "-- c",
    "/* d",
    "\\u0041",
    " ",
    "1",
    "\0",
]


class Export:
    def __init__(self, convert, use, model, run, folder, *options):
        self.model, self.script = folder / "model.use", folder / "run.soil"
        convert(model, self.model)
        self.notes = convert(model, self.script, "--run", run, *options)
        self.text = self.script.read_text(encoding="ascii")
        labels = re.findall(r"^(-- .*)\n\?", self.text, re.MULTILINE)
        *answers, cells = use.answers(self.model, self.script, "Data.allInstances()->size()")
        assert set(answers) <= {"true", "false"}
        self.answers = Counter(zip(labels, (each == "true" for each in answers), strict=True))
        self.false = {label.removeprefix("-- ") for label, holds in self.answers if not holds}
        self.left_out = re.findall(r"^-- left out: (.*)", self.text, re.MULTILINE)
        self.cells = int(cells)
        assert not re.search("USE cannot read it|USE's arithmetic", self.notes)

    def agrees_with(self, report):
        verdicts = Counter(
            (
                comment(str(Condition(c.table or c.step, c.field, c.kind, c.name, c.target))),
                c.status == "passed",
            )
            for c in report.conditions
            if c.name != "types" and c.status != "skipped"
        )
        assert self.answers - verdicts == Counter()
        for label, _ in verdicts - self.answers:
            assert any(f"-- {each}".startswith(f"{label}: ") for each in self.left_out), label


@pytest.fixture
def exported(convert, use, tmp_path):
    """Exports steps on the input `t`, with tables given as their columns."""

    def export(steps, *options, has_paths=True, **tables):
        run, model = tmp_path / "run", tmp_path / "model.yaml"
        sql_runs.saved({name: pa.table(columns) for name, columns in tables.items()}, run)
        inputs = {
            name: {"path": f"run/{name}.parquet"} if has_paths else {} for name in "tu" if name in tables
        }
        body = f"\n{steps}" if isinstance(steps, str) else json.dumps(steps, ensure_ascii=False)
        model.write_text(f"pipeproof: 1\ninputs: {json.dumps(inputs)}\nsteps: {body}", encoding="utf-8")
        made = Export(convert, use, model, run, tmp_path, *options)
        if "--rows" not in options:
            made.agrees_with(verify(make_plan(load_model(model)), run))
        return made

    return export


def spoiled(random, table):
    rows = table.to_pylist()
    if len(rows) > 1:
        first, second = random.sample(range(len(rows)), 2)
        name = random.choice(table.column_names)
        rows[first] = random.choice([rows[second], rows[first] | {name: rows[second][name]}, None])
    return pa.Table.from_pylist([row for row in rows if row], table.schema)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_random_pipelines_over_the_whole_library(convert, use, tmp_path, seed):
    random, run = Random(seed), tmp_path / "run"
    model, tables = random_case(seed)
    sql_runs.run(plan_of_case(model), tables, run)
    for path in sorted(run.glob("*.parquet")):
        if random.random() < 0.5:
            pq.write_table(spoiled(random, pq.read_table(path)), path)
    for name, path in sql_runs.saved(tables, run).items():
        model["inputs"][name] |= {"path": str(path)} if seed % 2 else {}
    (tmp_path / "model.yaml").write_text(json.dumps(model, ensure_ascii=False), encoding="utf-8")
    report = verify(plan_of_case(model), run)
    if not report.steps:
        pytest.skip("the case has no step")

    Export(convert, use, tmp_path / "model.yaml", run, tmp_path).agrees_with(report)


@pytest.mark.slow
def test_hostile_names_and_cells(exported):
    names = [each for each in HOSTILE if each.strip(" \0")]
    before = dict.fromkeys(names, (*HOSTILE, None))
    after = {name: [*HOSTILE, "');\n?1"] for name in names} | {"end": [*HOSTILE, "wrong"]}
    steps = [{"name": "new", "impute": {"field": names, "value": "');\n?1"}}]

    export = exported(steps, t=before, new=after)

    assert (export.false, export.left_out) == ({"new: inv imputedMissing of end"}, [])


@pytest.mark.slow
@pytest.mark.parametrize("has_paths", [True, False], ids=["as subclasses", "in the script"])
def test_the_users_own_expressions(exported, has_paths):
    steps = """
  - name: total
    derive: {derived: total, expression: "price * _'how many' + u->select(r | r.end = price)->size()"}
    pre: {cheap: "input->forAll(r | r.price < 1000)", some: "input->size() > 1"}
    post: {grows: "pairs->forAll(p | p.after.total >= p.before.price.abs())"}
  - name: large
    rowFilter: {keep: {where: "total > 3000000000"}}
"""
    t = {"price": [100_000, 2], "how many": [100_000, 3]}
    total = t | {"total": [10**10, 7]}

    export = exported(steps, has_paths=has_paths, t=t, u={"end": [2]}, total=total, large=total)

    assert export.false == {"total: pre cheap", "large: post noValues", "large: post rowCount"}
    assert export.left_out == []
    assert ("class Step_total_derive < RowExpression" in export.model.read_text()) == has_paths
    assert (": Step_total_derive\n" in export.text) == has_paths


@pytest.mark.slow
def test_sums_and_distances_of_integers_do_not_wrap(exported):
    steps = "  - {name: s, impute: {field: x, using: mean}}\n  - {name: n, normalize: {field: y}}"
    t = {"x": [2_000_000_000, 2_000_000_000, None], "y": [-2_000_000_000, 2_000_000_000, 0]}
    s = t | {"x": [2e9] * 3}

    export = exported(steps, t=t, s=s, n=s | {"y": [0, 1, 0.5]})

    assert (export.false, export.left_out) == (set(), [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "before", "after", "reason"),
    [
        ("derive: {derived: x, expression: x.trim()}", [" a"], ["a"], "inv values of x: USE lacks trim"),
        ("derive: {derived: x, expression: x.size()}", ["𝄞"], [1], "inv values of x: USE's size differs"),
        ("parseInt: {field: x}", ["3000000000"], [3 * 10**9], "post parsed of x: an integer is past"),
        ("sort: {by: x}", [2**53 + 1], [2**53 + 1], "unchanged of x: an integer is past USE's range"),
    ],
)
def test_what_use_cannot_evaluate_is_left_out_and_named(exported, step, before, after, reason):
    export = exported(f"  - name: s\n    {step}", t={"x": before}, s={"x": after})

    assert any(reason in each for each in export.left_out)
    assert reason in export.notes


def test_an_edited_cell_changes_the_verdict(exported, use):
    export = exported(
        "  - {name: s, impute: {field: x, using: median}}", t={"x": [1, 3, None]}, s={"x": [1, 3, 2]}
    )
    assert export.false == set()

    export.script.write_text(export.text.replace("Sequence{'1', '3', null}", "Sequence{'1', '5', null}"))

    assert use.answers(export.model, export.script, "s_impute_x.inv_imputedMissing()")[-1] == "false"


FILLED = "  - {name: s, job: [impute: {field: x, using: mean}, rowFilter: {field: y, drop: {values: [2]}}]}"
GAPPY = {"x": [None, 1, 2, 3, 4, 90], "y": [1, 2, 3, 4, 5, 6]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "false"),
    [
        ([20, 2, 3, 4, 90], set()),
        ([20, 2, 3, 4, 91], set()),
        ([1.5, 2, 3, 4, 90], {"s: inv imputedMissing of x"}),
    ],
    ids=["right", "wrong past the cut", "the mean of the first rows"],
)
def test_first_rows_are_judged_by_the_statistics_of_all(exported, cells, false):
    export = exported(FILLED, "--rows", 3, t=GAPPY, s={"x": cells, "y": [1, 3, 4, 5, 6]})

    assert export.false == false
    assert "'90" not in export.text
    assert "?s_impute_x.inv_imputedMissing()" in export.text


@pytest.mark.slow
def test_a_cut_table_raises_no_false_alarm(exported):
    steps = """
  - {name: s, impute: {field: x, using: interpolation}}
  - {name: a, aggregate: {by: k, compute: {n: {field: x, using: sum}}}}
"""
    t = {"x": [1, None, 3, 4], "k": [*"abab"]}

    export = exported(steps, "--rows", 2, t=t, s=t | {"x": [1, 2, 3, 4]}, a={"k": [*"ab"], "n": [4, 6]})

    assert export.false == set()
    assert [each.rpartition(": ")[0] for each in export.left_out] == [
        "s: inv imputedMissing of x",
        "a: inv aggregated of x into n",
    ]


def test_one_step(exported):
    steps = "  - {name: a, sort: {by: x}}\n  - {name: b, rowFilter: {keep: {rows: [1, 1]}}}"

    export = exported(steps, "--step", "b", "--rows", 9, t={"x": [2, 1]}, a={"x": [2, 1]}, b={"x": [2, 1]})

    assert {label.split()[1] for label, _ in export.answers} == {"b:"}
    assert export.false == {"b: post noRows", "b: post rowCount"}


def paper_failures(shared, run):
    expected = json.loads((shared / "paper/runs/expected.json").read_text())[run]
    return {(each["step"], each["name"], each["field"]) for each in expected} | {
        ("clipped", "outliers", "Instate")
    }


def as_failures(export):
    return {re.match(r"(\w+): \w+ (\w+) of (\w+)", label).groups() for label in export.false}


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("run", ["right", "first", "patched"])
@pytest.mark.parametrize("step", ["imputed", "binned"])
def test_the_steps_of_the_paper_that_have_faults(shared, convert, use, tmp_path, run, step):
    paper = shared / "paper"

    export = Export(convert, use, paper / "pipeline.yaml", paper / "runs" / run, tmp_path, "--step", step)

    assert as_failures(export) == {each for each in paper_failures(shared, run) if each[0] == step}
    assert export.left_out == []


@pytest.mark.slow
def test_the_first_rows_of_the_paper(shared, convert, use, tmp_path):
    paper, options = shared / "paper", ["--step", "imputed", "--rows", 20]

    export = Export(convert, use, paper / "pipeline.yaml", paper / "runs/first", tmp_path, *options)

    assert as_failures(export) == {each for each in paper_failures(shared, "first") if each[0] == "imputed"}
    assert export.cells == 20 * 2 * 27
