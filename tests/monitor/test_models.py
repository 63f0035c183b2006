import json
import shutil
import subprocess
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from pipeproof.generators import json_schema
from pipeproof.importers import load_process
from pipeproof.metamodel.to_outline import to_outline
from tests.monitor.rentals import DEMO, DEVICES, MODEL, event, found

FULL = (
    MODEL
    + """  - {name: "drop \\"it\\"", from: [riding, paused], delete: true, description: Why}
references: {zones: zones.csv, devices: {table: fleet, fields: {code: string}}}
invariants:
  positive: {rule: pauseMinutes >= 0, every: 1h30m, enabled: false, description: No debts.}
"""
)


def test_check_accepts_a_process(cli):
    assert cli("check", "p.yaml").stdout == "rental: no faults in 3 states, 4 transitions, 2 rules.\n"
    assert json.loads(cli("check", "p.yaml", "--format", "json").stdout)["finalStates"] == ["finished"]


# fmt: off
FAULTS = [
    ("pauseMinutes > ", "pauseMinute > ", "12:23", "Did you mean 'pauseMinutes'?"),
    ("Minutes@pre", "Minuts@pre", "12:38", "Did you mean 'pauseMinutes'?"),
    ("> pauseMinutes@pre", "+ 1", "12:23", "must be Boolean"),
    ("deviceCode@pre", "5", "10:37", "never equal"),
    ("deviceCode@pre", "Tuple{a = 'x'}.a@pre", "10:54", "applies only to the object"),
    ("to: riding, when: \"status = 'riding'\"}", "to: riding, when: \"status@pre = null\"}", "8:38", "no meaning for a new object"),
    ("from: paused", "from: pause", "11:5", "no transition leads to the state pause"),
    ("name: finish", "name: pause", "13:5", "already called pause"),
    ("to: finished, ", "", "13:5", "either `to` or `delete: true`"),
    ("name: start,", "name: start, from: paused,", "1:1", "no transition makes a new object"),
    ("name: start,", "name: start, within: 1m,", "8:5", "it needs `from`"),
    ("30m", "30", "11:81", "a duration such as 30m"),
    ("30m", "0s", "11:81", "a duration such as 30m"),
    ("within:", "whitin:", "11:73", "Did you mean 'within'?"),
    ("counted:", "unexpected:", "12:13", "the monitor itself reports"),
    ("id: id\n", "id: key\n", "5:7", "has no field 'key'"),
    ("  id: id\n", "", "4:3", "the object needs 'id'"),
    ("status: {type: string}", "status: {}", "6:33", "needs a type"),
    ("status: {type: string}", "status: {type: string, values: [riding, paused, finished]}", "9:61", "status is never 'pause'"),
    ("'finished'", "'pause'", "13:5", "finish is never taken from riding"),
    ("deviceCode = deviceCode@pre", "rentals->notEmpty()", "10:26", "only a periodic rule"),
    ("pipeproof: 1", "pipeproof: 2", "1:12", "Upgrade pipeproof"),
    ("process: rental\n", "", "1:1", "needs 'process'"),
]
# fmt: on


@pytest.mark.parametrize(("old", "new", "place", "message"), FAULTS)
def test_a_fault_is_shown_at_its_place(cli, old, new, place, message):
    assert MODEL.count(old) == 1
    Path("p.yaml").write_text(MODEL.replace(old, new))
    result = cli("check", "p.yaml")
    assert (result.exit_code, result.stderr.partition(": error")[0]) == (2, f"p.yaml:{place}")
    assert message in result.stderr


@pytest.mark.parametrize(
    "command", ["verify p.yaml", "run p.yaml -o r", "generate pandas p.yaml", "generate sql p.yaml"]
)
def test_what_takes_a_pipeline_refuses_a_process(cli, command):
    result = cli(*command.split())
    assert (result.exit_code, "this is a process model" in result.stderr) == (2, True)


def test_the_monitor_refuses_a_pipeline(cli):
    result = cli("monitor", DEMO.with_name("bikes") / "model.yaml", "--events", "e.jsonl")
    assert (result.exit_code, "this is a pipeline model" in result.stderr) == (2, True)


def test_yaml_and_xmi_are_one_model(cli):
    Path("p.yaml").write_text(FULL)
    Path("zones.csv").write_text("zone\n1\n")
    for source, target in (("p.yaml", "away/p.xmi"), ("away/p.xmi", "back.yaml")):
        assert cli("convert", source, target).exit_code == 0
    assert to_outline(load_process(Path("back.yaml"))) == to_outline(load_process(Path("p.yaml")))
    assert "5 transitions, 3 rules" in cli("check", "away/p.xmi").stdout
    assert "cannot be written in this form" in cli("convert", "p.yaml", "p.knwf").stderr


def test_a_model_in_xmi_is_monitored(cli, replay):
    replay(event(0, 7, "pause"))
    cli("convert", "p.yaml", "p.xmi")
    assert found(cli("monitor", "p.xmi", "--events", "e.jsonl", "--format", "json")) == [
        (7, None, "unexpected")
    ]


def test_the_json_schema_knows_processes():
    validator = Draft7Validator(json.loads(json_schema.SHIPPED.read_text("utf-8")))
    texts = [MODEL, MODEL + DEVICES, FULL, (DEMO / "process.yaml").read_text(), MODEL.replace("when:", "if:")]
    assert [validator.is_valid(YAML(typ="safe").load(text)) for text in texts] == [True] * 4 + [False]


def test_the_diagram_has_states_guards_and_deadlines(cli):
    lines = cli("generate", "diagram", "p.yaml").stdout.splitlines()
    assert '    n3((("finished")))' in lines
    assert (
        '    n7["<b>resume</b><br>when status #61; #39;riding#39;<br>within 30m<br>#10003; counted"]' in lines
    )
    assert {"    n2 --> n7", "    n7 --> n1"} <= set(lines)


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is absent")
def test_graphviz_draws_it(cli):
    Path("p.yaml").write_text(FULL)
    Path("zones.csv").write_text("zone\n1\n")
    assert cli("generate", "diagram", "p.yaml", "-o", "p.dot").exit_code == 0
    picture = subprocess.run(["dot", "-Tsvg", "p.dot"], capture_output=True, text=True, check=True).stdout
    assert ("drop &quot;it&quot;" in picture, "every 1h30m (off)" in picture) == (True, True)
