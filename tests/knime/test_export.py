import io
import re
import zipfile
from xml.etree import ElementTree

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.execution.run_tables import RunTables
from pipeproof.generators.knime import write_workflow
from pipeproof.importers import load_model
from pipeproof.importers.knime import translate
from pipeproof.importers.knime.archive import open_workflow
from pipeproof.importers.knime.graph import read_graph
from pipeproof.importers.knime.roles import Role
from pipeproof.tables.database import Database
from pipeproof.transforms.plan import make_plan
from pipeproof.verification.verifier import verify
from tests.generators.random_pipelines import plan_of_case, random_case
from tests.pipelines import failures, plan_of, table

SHOP = {
    "t": table(
        id=[1, 2, 3, 4, 5, 6, 6, 8],
        kind=["a", "b", None, "a", 'say "x"', "a", "a", "b"],
        n=[4, None, 7, 100, -3, 5, 5, None],
        x=[1.5, 2.0, None, -4.25, 0.0, 8.0, 8.0, 3.0],
        code=["1", "2.0", None, "007", "12", "3", "3", "-4"],
        day=["1/2/2024", "31/12/2023", None, "5/5/2020", "1/2/2024", "9/9/1999", "9/9/1999", None],
        ok=[True, False, None, True, True, False, False, True],
    ),
    "other": table(id=[1, 2, 2, 9], kind=["a", "c", "a", None], x=[0.5, 1.0, 4.0, None]),
}
CALLS = [
    {"impute": {"field": "n", "using": "interpolation"}},
    {"impute": {"field": ["n", "x"], "using": "previous", "derived": "{field}2"}},
    {"impute": {"field": "n", "using": "mean", "rounding": "halfUp"}},
    {"impute": {"field": "n", "value": 0.5}},
    {"impute": {"field": "ok", "value": False}},
    {"mapping": {"field": "kind", "map": {"a": None, 'say "x"': "z/"}, "mapMissingTo": "?"}},
    {"mapping": {"field": "kind", "map": {"a": 1}, "default": 0, "type": "integer"}},
    {"parseInt": {"field": "code"}},
    {"cast": {"field": "day", "type": "date", "format": "%d/%m/%Y"}},
    {"cast": {"field": "x", "type": "integer", "rounding": "halfAway"}},
    {"cast": {"field": ["n", "x"], "type": "string"}},
    {"replaceOutliers": {"field": ["n", "x"], "multIqr": 0.5}},
    {"replaceOutliers": {"field": "n", "q1": 0, "q3": 5, "using": "missing"}},
    {"discretize": {"field": "x", "bins": {"low": "(-inf, 2]", "high": "(2, inf)"}, "derived": "bin"}},
    {"discretize": {"field": "n", "bins": {"some": "[0, 5]"}, "default": "other"}},
    {"normalize": {"field": "x", "using": "zScore", "learnFrom": "other"}},
    {"oneHot": {"field": "kind", "categories": ["a", "b"], "missing": "missing"}},
    {"derive": {"derived": "y", "expression": "1 / (n / x) + rowNumber"}},
    {"derive": {"derived": "n", "expression": "if x > 0 then n * 2 elseif ok then null else 0 endif"}},
    {"derive": {"derived": "y", "expression": "kind.toUpper() + '-$' + (n + 1).toString()"}},
    {"derive": {"derived": "y", "expression": "not (x <= n) or kind.startsWith('s')"}},
    {"rowFilter": {"field": "n", "drop": {"range": "[5, 100)"}}},
    {"rowFilter": {"keep": {"rows": "[2, 4]"}}},
    {"rowFilter": {"drop": {"where": "Set{'a', 'c'}->includes(kind) implies x < 0"}}},
    {"rename": {"map": {"n": "x", "x": "n"}}},
    {"select": {"field": ["x", "id"]}},
    {"sort": {"by": ["kind", {"field": "x", "descending": True}]}},
    {"deduplicate": {"by": "kind", "orderBy": "x"}},
    {"union": {"with": "other"}},
    {"join": {"with": "other", "on": "id", "how": "full", "leftSuffix": "_left"}},
    {"join": {"with": "other", "on": "kind", "how": "anti"}},
    {
        "aggregate": {
            "by": "kind",
            "compute": {
                "rows": "size",
                "s": {"using": "std", "field": "x"},
                "m": {"using": "max", "field": "x"},
            },
        }
    },
    {"imbalancedTreatment": {"field": "kind"}},
    {"split": {"fraction": 0.5, "stratify": "ok"}},
]


def export(plan, tables, path):
    with Database() as database:
        write_workflow(RunTables(plan, database, None, tables), path)
    return path


def run_imported(cli, workflow):
    """The file that each CSV Writer would leave, by its table's name."""
    document, outcomes = translate(workflow)
    assert [each.reason for each in outcomes if each.reason and each.role is not Role.WRITER] == []
    run, aliases = workflow.with_suffix(""), make_plan(document).aliases
    result = cli("run", workflow, "-o", run, "--format", "parquet")
    assert result.exit_code == 0, result.output
    with open_workflow(workflow) as files:
        paths = {
            id[0]: n.model.get("settings/file_chooser_settings/path/path")
            for id, n in read_graph(files).nodes.items()
        }
    return {path[4:-4]: run / f"{aliases[str(id)]}.parquet" for id, path in paths.items() if path}


def assert_keeps_the_meaning(cli, plan, tables, folder):
    left = run_imported(cli, export(plan, tables, folder / "flow.knwf"))
    assert set(left) == {name for step in plan.steps for name in step.tables}
    report = verify(plan, None, tables | {name: path for name, path in left.items() if path.exists()})
    assert {
        key: count for key, count in failures(report).items() if key[2] not in ("parsable", "convertible")
    } == {}
    return report


@pytest.fixture(scope="module")
def shop():
    steps = [{"name": f"s{place}", "from": "t", **call} for place, call in enumerate(CALLS)]
    return plan_of(steps, inputs=list(SHOP))


@pytest.mark.slow
def test_export_then_import_keeps_the_meaning(cli, shop, tmp_path):
    report = assert_keeps_the_meaning(cli, shop, SHOP, tmp_path)
    assert [step.name for step in report.steps if not step.is_checked] == []


@pytest.mark.slow
def test_the_papers_model_keeps_its_meaning(cli, shared, tmp_path):
    plan = make_plan(load_model(shared / "paper/pipeline.yaml"))
    assert all(step.is_checked for step in assert_keeps_the_meaning(cli, plan, {}, tmp_path).steps)


@pytest.mark.slow
def test_a_random_pipeline_is_refused_or_keeps_its_meaning(cli, tmp_path):
    exported = 0
    for seed in range(300):
        model, tables = random_case(seed)
        plan = plan_of_case(model)
        try:
            export(plan, tables, tmp_path / "trial.knwf")
        except PipeproofError as error:
            assert "cannot be exported" in error.message
            continue
        (tmp_path / str(seed)).mkdir()
        assert_keeps_the_meaning(cli, plan, tables, tmp_path / str(seed))
        exported += 1
    assert exported > 10


def settings_files(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(("settings.xml", "workflow.knime"))]
        return [ElementTree.parse(io.BytesIO(archive.read(name))).getroot() for name in names]


def shapes(element, path=""):
    """Each key with its type. Keys that are numbers, or names from the data, count as one."""
    for child in element:
        key = child.get("key")
        is_free = key.rstrip("0123456789") in ("", "node_", "connection_") or path.endswith(
            "individual_specs"
        )
        is_free |= (
            path == "/model"
            and any(each.get("key") == "binned_columns" for each in element)
            and key != "binned_columns"
        )
        is_free |= any(each.get("key") == "bin_name" for each in child)
        is_free |= path.endswith("dataTypeSettings")
        inner = f"{'/*' if key.startswith('fix') else path}/{'*' if is_free else key}"
        yield inner, child.get("type")
        yield from shapes(child, inner)


def kind_of(root):
    return next((each.get("value") for each in root if each.get("key") == "factory"), root.get("key"))


def test_nodes_have_the_keys_and_types_of_real_files(shop, shared, tmp_path):
    real = {}
    for path in [*shared.glob("knime/workflows/*.knwf"), *shared.glob("knime/runs/*/workflow.knwf")]:
        for root in settings_files(path):
            real.setdefault(kind_of(root), []).append(set(shapes(root)))
    # Any node may have, or lack, an annotation and flow variables.
    notes = {
        each
        for files in real.values()
        for keys in files
        for each in keys
        if re.match("/nodeAnnotation|/variables", each[0])
    }
    real = {kind: [keys - notes for keys in files] for kind, files in real.items()}
    for root in settings_files(export(shop, SHOP, tmp_path / "flow.knwf")):
        ours, theirs = set(shapes(root)) - notes, real[kind_of(root)]
        assert ours - set.union(*theirs) == set(), kind_of(root)
        # What every real node of this kind has, apart from the items of lists and the traces of an execution.
        assert {
            each
            for each in set.intersection(*theirs) - ours
            if "*" not in each[0] and not re.search("typelist/|/ports/.*/", each[0])
        } == set()


def test_nodes_are_annotated_and_apart(shop, tmp_path):
    workflow, *settings = settings_files(export(shop, SHOP, tmp_path / "flow.knwf"))
    bounds = [
        tuple(each.get("value") for each in box)
        for box in workflow.iterfind(".//*[@key='extrainfo.node.bounds']")
    ]
    assert len(set(bounds)) == len(settings)
    assert all(root.find("*[@key='nodeAnnotation']/*[@key='text']").get("value") for root in settings)


def test_the_same_model_gives_the_same_bytes(shop, tmp_path):
    first, second = (export(shop, SHOP, tmp_path / name).read_bytes() for name in ("a.knwf", "b.knwf"))
    assert first == second


def test_steps_that_knime_cannot_do_are_all_refused_by_name(cli, tmp_path):
    (tmp_path / "t.csv").write_text("k,x\na,1\nb,\n")
    (tmp_path / "model.yaml").write_text(
        "pipeproof: 1\ninputs: {t: t.csv}\nsteps:\n"
        "- {name: grouped, impute: {field: x, using: mean, groupBy: k}}\n"
        "- {name: fine, sort: {by: x}}\n"
        "- {name: scored, custom: {}}\n"
    )
    result = cli("generate", "knime", tmp_path / "model.yaml", "-o", tmp_path / "flow.knwf")
    assert result.exit_code == 2
    assert "the step 'grouped' cannot be exported: KNIME has no exact form of `groupBy`" in result.stderr
    assert "the step 'scored' cannot be exported" in result.stderr
    assert "the step 'fine'" not in result.stderr
    assert not (tmp_path / "flow.knwf").exists()


def test_padded_text_is_refused_as_the_reader_would_trim_it(tmp_path):
    with pytest.raises(PipeproofError, match="row 2 of 'k' is blank or padded"):
        export(
            plan_of([{"name": "s", "sort": {"by": "k"}}]), {"t": table(k=["a", " b"])}, tmp_path / "f.knwf"
        )
