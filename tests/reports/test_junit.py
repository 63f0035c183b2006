import json
from pathlib import Path

import pytest
from lxml import etree

from tests.reports.samples import AWKWARD, AWKWARD_TEXTS, SECRET, model

STEPS = "  - {name: a, impute: {field: x, value: 0}}\n  - {name: b, mapping: {field: x, map: {0: 5}}}"
RIGHT = {"m.yaml": model(STEPS), "t.csv": "k,x\n1,1\n2,\n", "run/b.csv": "k,x\n1,1\n2,5\n"}
WHOLE = RIGHT | {"run/a.csv": "k,x\n1,1\n2,0\n"}


def junit(cli, *arguments):
    result = cli("verify", *arguments, "--format", "junit")
    return etree.fromstring(result.stdout_bytes), result.exit_code


def test_each_condition_is_a_case(cli, demo):
    root, _ = junit(cli, demo / "model.yaml", demo / "run")
    report = json.loads(cli("verify", demo / "model.yaml", demo / "run", "--format", "json").stdout)
    names = [(case.get("classname"), case.get("name")) for case in root.iter("testcase")]
    assert len(set(names)) == len(report["conditions"]) == int(root.get("tests"))
    assert int(root.get("failures")) == sum(each["status"] == "failed" for each in report["conditions"])
    [failure] = root.xpath("//*[@name='bikes.imputed']/*[@name='post noMissing [temperature]']/failure")
    assert failure.get("message") == "temperature still has missing values (3 rows)"
    assert all(part in failure.text for part in ("Likely cause", "1001", "OCL"))


@pytest.mark.parametrize(
    ("files", "usual", "strict"),
    [
        (WHOLE, 0, 0),
        (RIGHT, 0, 1),
        (WHOLE | {"run/stray.csv": "x\n"}, 0, 1),
        (WHOLE | {"t.csv": "k,x\n1,1\n2,0\n"}, 0, 1),
        (WHOLE | {"run/b.csv": "k,x\n1,1\n2,6\n"}, 1, 1),
        ({"m.yaml": model(STEPS), "t.csv": "x\n1\n", "run/.keep": ""}, 2, 2),
    ],
    ids=["right", "skipped", "stray", "warning", "wrong", "nothing"],
)
def test_it_fails_exactly_where_the_command_does(cli, write, files, usual, strict):
    write(files)
    for flags, wanted in (([], usual), (["--strict"], strict)):
        root, code = junit(cli, "m.yaml", "run", *flags)
        assert (code, bool(root.xpath("//failure | //error"))) == (wanted, wanted != 0)


def test_cells_stay_text(cli, write):
    write(AWKWARD)
    root, _ = junit(cli, "m.yaml", "run")
    text = "".join(root.itertext())
    assert {each.tag for each in root.iter()} <= {"testsuites", "testsuite", "testcase", "failure"}
    assert AWKWARD_TEXTS[3] in text
    assert r"\x1b[2J" in text


def test_private_values_are_masked(cli, write):
    write(SECRET)
    text = cli("verify", "m.yaml", "run", "--format", "junit").stdout
    assert "***" in text
    assert "secret" not in text


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["r.xml"], "<?xml"),
        (["r.HTML"], "<!doctype"),
        (["r.json"], "{"),
        (["r.log"], "step"),
        (["r.html", "--format", "json"], "{"),
    ],
)
def test_the_name_of_the_output_chooses_the_format(cli, write, arguments, start):
    write(WHOLE)
    assert cli("verify", "m.yaml", "run", "-o", *arguments).stdout == ""
    assert Path(arguments[0]).read_text(encoding="utf-8").startswith(start)
