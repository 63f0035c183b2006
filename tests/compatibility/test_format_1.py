"""The files in format_1/ were written by the first release, and are never written again.

The samples of the further systems lie beside their own tests. docs/compatibility.md lists them all.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

SAMPLES = Path(__file__).with_name("format_1")
WORDING = ("message", "cause", "ocl", "notes")
REPORTS = {
    "check.json": "check model.yaml",
    "verify.json": "verify model.yaml faulty",
    "diff.json": "diff run faulty --model model.yaml",
    "monitor.json": "monitor process.yaml --events events.jsonl --table devices=devices.csv",
}


@pytest.fixture(autouse=True)
def among_the_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "samples"))


def frozen(name):
    return json.loads((SAMPLES / name).read_bytes())


def assert_keeps(new, old, place="the report"):
    """Keys may be added, and sentences reworded."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place} has lost {key!r}"
            if key not in WORDING:
                assert_keeps(new[key], value, f"{place}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_keeps(*pair, f"{place}[{index}]")
    else:
        assert new == old, place


def report(cli, line):
    return json.loads(cli(*line.split(), "--format", "json").stdout)


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_has_all_that_it_had(cli, name):
    assert_keeps(report(cli, REPORTS[name]), frozen(name))


@pytest.mark.parametrize("model", ["model.xmi", "model.soil"])
def test_each_spelling_of_the_model_is_read_whole(cli, model):
    assert_keeps(report(cli, f"verify {model} faulty")["conditions"], frozen("verify.json")["conditions"])
    for source, target in ((model, "read.xmi"), ("model.yaml", "expected.xmi")):
        assert cli("convert", source, target).exit_code == 0
    assert Path("read.xmi").read_text() == Path("expected.xmi").read_text()


def test_a_run_is_verified_with_its_record(cli):
    found = report(cli, "verify model.yaml run")
    assert (found["passed"], found["complete"], found["run"]) == (True, True, frozen("run/run.json"))
    assert {table["name"]: table["fingerprint"] for table in found["tables"]} == found["run"]["tables"]


def test_a_new_run_knows_the_files_of_an_old_one_and_records_as_much(cli):
    assert cli("run", "model.yaml", "-o", "run", "--format", "parquet").exit_code == 0
    assert {path.name for path in Path("run").iterdir()} == {"adults.parquet", "cleaned.parquet", "run.json"}
    assert set(json.loads(Path("run/run.json").read_bytes())) >= set(frozen("run/run.json"))


def test_saved_failures_keep_their_form_and_are_known_to_a_later_run(cli):
    cli("verify", "model.yaml", "faulty", "--failures", "new")
    assert_keeps(json.loads(Path("new/failures.json").read_bytes()), frozen("failures/failures.json"))
    rows = "cleaned-age-imputedMissing.csv"
    assert Path("new", rows).read_bytes() == Path("failures", rows).read_bytes()
    cli("verify", "model.yaml", "run", "--failures", "failures")
    assert not Path("failures", rows).exists()


def test_a_knowledge_base_is_read(cli):
    script = "import forecasts, warehouse\nt = warehouse.fetch('people.csv')\nforecasts.Forecaster().fit(t[['city']], t['age'])"
    Path("fit.py").write_text(script)
    line = "lineage fit.py --tag city=pii"
    assert report(cli, line)["models"] == []
    assert len(report(cli, f"{line} --knowledge knowledge.yaml")["findings"]) == 1


@pytest.mark.parametrize(
    ("name", "old", "new", "line"),
    [
        ("model.yaml", "pipeproof: 1", "pipeproof: 2\nnovel: 1", "check model.yaml"),
        ("process.yaml", "pipeproof: 1", "pipeproof: 2\nnovel: 1", "check process.yaml"),
        ("model.xmi", 'formatVersion="1"', 'formatVersion="2" novel="1"', "check model.xmi"),
        ("model.soil", "formatVersion := 1", "formatVersion := 2", "check model.soil"),
        ("knowledge.yaml", "format: 1", "format: 2", "lineage run --knowledge knowledge.yaml"),
        ("run/run.json", '"format": 1', '"format": 2', "verify model.yaml run"),
        ("run/run.json", '"format": 1', '"format": 2', "diff run faulty"),
        ("run/run.json", '"format": 1', '"format": 2', "run model.yaml -o run"),
        ("failures/failures.json", '"format": 1', '"format": 2', "verify model.yaml run --failures failures"),
    ],
)
def test_a_newer_format_is_refused_and_left_alone(cli, name, old, new, line):
    Path(name).write_text(text := Path(name).read_text().replace(old, new))
    refusal = cli(*line.split())
    assert refusal.exit_code == 2
    assert re.search(rf"{re.escape(name)}\S*: error: .* has format 2", refusal.stderr)
    assert Path(name).read_text() == text
