"""Archives, nesting, and what happens to nodes that are not understood."""

import json
import random
import zipfile

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.generators.knime import nodes
from pipeproof.generators.knime.config import to_xml
from pipeproof.importers import load_model
from pipeproof.importers.knime import archive, translate
from pipeproof.importers.knime.columns import Kind
from pipeproof.transforms.plan import make_plan
from tests.knime.workflows import PEOPLE, Workflow, handler, missing_value, node

ADULTS = nodes.row_filter([("age", "GT", Kind.INT, 21)], True)
FILTER_FILE = "Row Filter (#3)/settings.xml"


def simple():
    workflow = Workflow()
    workflow.add(ADULTS)
    return workflow


def plan_of(path):
    return make_plan(load_model(path))


def level(name, members, wires):
    listed = {
        f"node_{id}": {"id": id, "node_settings_file": file, "node_type": kind}
        for id, (file, kind) in members.items()
    }
    keys = ("sourceID", "sourcePort", "destID", "destPort")
    connections = {
        f"connection_{place}": dict(zip(keys, wire, strict=True)) for place, wire in enumerate(wires)
    }
    return to_xml("workflow.knime", {"name": name, "nodes": listed, "connections": connections})


@pytest.fixture
def nested(tmp_path):
    """The reader feeds metanode 7, which holds component 4, which holds the filter 3. Filter 9 follows."""
    files = simple().files()
    test, native = files[FILTER_FILE], "NativeNode"
    files |= {
        "workflow.knime": level(
            None,
            {
                1: ("CSV Reader (#1)/settings.xml", native),
                7: ("m/workflow.knime", "MetaNode"),
                9: (FILTER_FILE, native),
            },
            [(1, 1, 7, 0), (7, 0, 9, 1), (1, 0, 9, 0)],
        ),
        "m/workflow.knime": level(
            "Clean", {4: ("c/settings.xml", "SubNode")}, [(-1, 0, 4, 1), (4, 1, -1, 0)]
        ),
        "m/c/settings.xml": to_xml(
            "s", {"workflow-file": "workflow.knime", "virtual-in-ID": 1, "virtual-out-ID": 2}
        ),
        "m/c/workflow.knime": level(
            "Adults",
            {1: ("in", native), 2: ("out", native), 3: ("f/settings.xml", native)},
            [(1, 1, 3, 1), (3, 1, 2, 1)],
        ),
        "m/c/f/settings.xml": test,
    }
    return simple().write(tmp_path / "flow.knwf", files)


def test_nodes_in_metanodes_and_components_are_steps(nested):
    plan = plan_of(nested)
    assert [(step.name, step.source, step.description) for step in plan.steps] == [
        ("row-filter-7-4-3", "csv-reader-1", "Clean > Adults"),
        ("row-filter-9", "row-filter-7-4-3", ""),
    ]
    assert {plan.aliases[id] for id in ("7:4:3", "7:4", "7")} == {"row-filter-7-4-3"}


def test_a_wrong_table_is_blamed_on_its_node(cli, nested, tmp_path):
    (tmp_path / "all.csv").write_text(PEOPLE)
    result = cli("verify", nested, "--table", f"7:4:3={tmp_path / 'all.csv'}", "--format", "json")
    failed = {each["step"] for each in json.loads(result.stdout)["conditions"] if each["status"] == "failed"}
    assert (result.exit_code, failed) == (1, {"row-filter-7-4-3"})


def test_a_folder_is_a_workflow_too(cli, tmp_path):
    with zipfile.ZipFile(simple().write(tmp_path / "flow.knwf")) as packed:
        packed.extractall(tmp_path)
    assert cli("run", tmp_path / "Flow", "-o", tmp_path / "run").exit_code == 0
    assert len((tmp_path / "run/row-filter-3.csv").read_text().splitlines()) == 3


def test_converted_yaml_still_finds_the_data(cli, tmp_path):
    assert cli("convert", simple().write(tmp_path / "flow.knwf"), tmp_path / "out/model.yaml").exit_code == 0
    assert cli("run", tmp_path / "out/model.yaml", "-o", tmp_path / "run").exit_code == 0
    assert (tmp_path / "run/row-filter-3.csv").exists()


@pytest.mark.parametrize(
    ("native", "reason"),
    [
        (node("org.example.PythonScript", {"script": "raise SystemExit"}), "this node is not supported"),
        (missing_value(Int=handler("Novel")), "its method Novel is not supported"),
        (nodes.normalizer(["age"], "ROBUST", 0.0, 1.0), "its setting mode = 'ROBUST' is not supported"),
        (node("preproc.sorter.Sorter", {}), "it has no column to sort by"),
        (nodes.sorter({"height": True}, False), "its input has no column 'height'"),
        (nodes.rule_engine(["$age$ > $${Ilimit}$$ => 1"], "x", False), "uses the flow variable 'limit'"),
        (nodes.rule_engine(['$$ROWID$$ = "a" => 1'], "x", False), "it uses $$ROWID$$"),
        (nodes.math_formula("rand()", "x", False, False), "its expression is not understood at ')'"),
        (nodes.math_formula("$name$ + 1", "x", False, False), "name in its formula is no number"),
        (nodes.math_formula("-" * 5000 + "$age$", "x", False, False), "nested"),
        (nodes.string_manipulation("md5Checksum($name$)", "x", False, Kind.STRING), "function md5Checksum"),
        (
            nodes.row_filter([("name", "REGEX", Kind.STRING, "[a-z&&[^b]]")], True),
            "nests its character classes",
        ),
    ],
)
def test_what_is_not_understood_becomes_a_custom_step_that_says_why(tmp_path, native, reason):
    workflow = Workflow()
    workflow.add(ADULTS, workflow.add(native))
    plan = plan_of(workflow.write(tmp_path / "flow.knwf"))
    (call,), (following,) = (step.calls for step in plan.steps)
    assert (call.definition.name, following.definition.name) == ("custom", "rowFilter")
    assert reason in call.arguments.entries["reason"].text
    assert any(note.startswith("not translated") and reason in note for note in plan.document.notes)


def test_a_flow_variable_makes_a_node_opaque(tmp_path):
    files = simple().files()
    used = to_xml(
        "x", {"variables": {"tree": {"outputMode": {"used_variable": "mode", "exposed_variable": None}}}}
    )
    files[FILTER_FILE] = files[FILTER_FILE].removesuffix("</config>\n") + used.split("\n", 2)[2]
    _, outcomes = translate(simple().write(tmp_path / "flow.knwf", files))
    assert [each.reason for each in outcomes if each.reason] == [
        "the flow variable 'mode' overrides its setting 'outputMode'"
    ]


def test_an_absent_input_and_a_stale_branch_do_not_stop_the_rest(cli, tmp_path):
    workflow = Workflow(lists_columns=False)
    good, absent = workflow.add(ADULTS), workflow.add(nodes.sorter({"id": True}, False), 2)
    stale = workflow.add(nodes.sorter({"height": True}, False))
    files = {name: text for name, text in workflow.files().items() if name != "data/cities.csv"}
    path = workflow.write(tmp_path / "flow.knwf", files)
    assert cli("run", path, "-o", tmp_path / "run").exit_code == 0
    result = cli("verify", path, tmp_path / "run", "--format", "json")
    statuses = {
        (int(each["step"].rpartition("-")[2]), each["status"])
        for each in json.loads(result.stdout)["conditions"]
    }
    assert (result.exit_code, statuses) == (0, {(good, "passed"), (absent, "skipped"), (stale, "skipped")})


def test_a_reader_that_changes_its_table_is_also_a_step(cli, tmp_path):
    workflow = Workflow()
    model = workflow.canvas.nodes[0].native.model
    listed = model["table_spec_config_Internals"]["table_transformation"]["columns"]
    listed["1"]["name"] = "who"
    for place in "2345":
        listed[place]["keep"] = False
    model["limit_rows"] |= {"skip_data_rows": True, "limit_data_rows": True, "max_rows": 1}
    (tmp_path / "raw.csv").write_text("id;name;extra\n1;Ann;x\n2; Bob ;y\n3;Cy;z\n")
    path = workflow.write(tmp_path / "flow.knwf")
    assert cli("run", path, "--table", f"1={tmp_path / 'raw.csv'}", "-o", tmp_path / "run").exit_code == 0
    assert (tmp_path / "run/csv-reader-1.csv").read_text().split() == ["id,who", "2,Bob"]
    assert plan_of(path).aliases["1/1"] == "csv-reader-1"


@pytest.mark.parametrize(
    "location", ["https://example.org/a.csv", "//server/share/a.csv", "/dev/stdin", "sqlite:///a.db"]
)
def test_a_reader_names_no_server_or_device(tmp_path, location):
    workflow = Workflow()
    chosen = workflow.canvas.nodes[0].native.model["settings"]["file_selection"]["path"]
    chosen |= {"file_system_type": "CUSTOM_URL", "path": location}
    assert plan_of(workflow.write(tmp_path / "flow.knwf")).inputs["csv-reader-1"].path is None


def edited(name, old, new):
    return lambda files: files | {name: files[name].replace(old, new)}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda files: files | {"../../evil.txt": "x"}, "leaves the archive's folder"),
        (lambda files: files | {"..\\..\\evil.txt": "x"}, "leaves the archive's folder"),
        (edited("workflow.knime", FILTER_FILE, "../other/settings.xml"), "leaves the workflow's folder"),
        (edited("workflow.knime", FILTER_FILE, "/etc/settings.xml"), "leaves the workflow's folder"),
        (edited("workflow.knime", FILTER_FILE, "gone.xml"), "it lacks 'gone.xml'"),
        (edited("workflow.knime", '"sourceID" type="xint" value="1"', '"sourceID" value="3"'), "in a cycle"),
        (
            edited("workflow.knime", '"sourceID" type="xint" value="1"', '"sourceID" value="x"'),
            "is no number",
        ),
        (edited(FILTER_FILE, "</config>", ""), "not well-formed XML"),
        (edited(FILTER_FILE, "?>", '?><!DOCTYPE a [<!ENTITY b "c">]>'), "a DOCTYPE is not allowed"),
        (lambda files: files | {FILTER_FILE: "<config>" * 200}, "nested more than 100 deep"),
        (lambda files: files | {FILTER_FILE: " " * (33 << 20)}, "larger than the limit of 32 MiB"),
        (
            lambda files: {"workflow.knime": level("m", {1: ("workflow.knime", "MetaNode")}, [])},
            "nested more than 50",
        ),
        (lambda files: {"readme.txt": ""}, "the archive has no workflow.knime"),
        (lambda files: {f"{top}/workflow.knime": "" for top in "ab"}, "holds several workflows"),
    ],
)
def test_a_bad_archive_is_refused(cli, tmp_path, spoil, message):
    result = cli("check", simple().write(tmp_path / "flow.knwf", spoil(simple().files())))
    assert result.exit_code == 2
    assert message in result.stderr and "flow.knwf" in result.stderr
    assert [each.name for each in tmp_path.iterdir()] == ["flow.knwf"]


def test_an_archive_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MOST_UNPACKED", 1 << 20)
    path = simple().write(tmp_path / "flow.knwf", simple().files() | {"data/zeros": bytes(8 << 20)})
    with pytest.raises(PipeproofError, match="expands past the limit"):
        load_model(path)


def test_a_link_out_of_a_folder_is_refused(tmp_path):
    with zipfile.ZipFile(simple().write(tmp_path / "flow.knwf")) as packed:
        packed.extractall(tmp_path)
    (tmp_path / "Flow" / FILTER_FILE).rename(tmp_path / "outside.xml")
    (tmp_path / "Flow" / FILTER_FILE).symlink_to(tmp_path / "outside.xml")
    with pytest.raises(PipeproofError, match="leaves the workflow's folder"):
        load_model(tmp_path / "Flow")


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    whole, rng, refused = simple().write(tmp_path / "flow.knwf").read_bytes(), random.Random(1), 0
    for _ in range(150):
        place = rng.randrange(len(whole))
        rest = rng.choice([b"", bytes([rng.randrange(256)]) + whole[place + 1 :]])
        (tmp_path / "flow.knwf").write_bytes(whole[:place] + rest)
        try:
            translate(tmp_path / "flow.knwf")
        except PipeproofError:
            refused += 1
    assert refused > 100
