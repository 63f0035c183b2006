"""`generate dim-*`, and the rules that it refuses."""

import io
import json
import shutil
import tarfile
import tomllib
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.streams.libraries import TARGETS, library_archive, library_files
from pipeproof.streams.records import Rule, load_record_model
from tests.streams.libraries import kit

MODEL = kit.HERE.parent / "records/models/settlement.use"
PROBE = load_record_model(kit.HERE / "models/probe.use")
PYTHON, JAVA, TYPESCRIPT = TARGETS


def test_each_package_has_the_version(cli, tmp_path):
    for target in TARGETS:
        assert cli("generate", target, MODEL, "-o", tmp_path / target, "--version", "3.2.1").exit_code == 0
    assert tomllib.loads((tmp_path / PYTHON / "pyproject.toml").read_text())["project"]["version"] == "3.2.1"
    assert ElementTree.parse(tmp_path / JAVA / "pom.xml").findtext("{*}version") == "3.2.1"
    assert json.loads((tmp_path / TYPESCRIPT / "package.json").read_text())["version"] == "3.2.1"


def test_manifests_survive_any_description():
    model = kit.models()["awkward"]
    assert "<b>" in tomllib.loads(library_files(model, PYTHON)["pyproject.toml"])["project"]["description"]
    assert "<b>" in ElementTree.fromstring(library_files(model, JAVA)["pom.xml"]).findtext("{*}description")


@pytest.mark.parametrize(
    ("rule", "targets", "reason"),
    [
        ("Probe.allInstances()->isUnique(i)", TARGETS, "ranges over all records"),
        pytest.param(" + ".join("i" * 70) + " > 0", TARGETS, "more than 60 levels", id="deep"),
        ("c = 'red'", TARGETS, "Colour with String, which are never equal"),
        ("ints->includes(s)", TARGETS, "never equal"),
        ("ints = ints->asSet()", TARGETS, "never equal"),
        ("(if p then 1 else 'a' endif).isDefined()", TARGETS, "OclAny"),
        ("s.matches(t)", TARGETS, "written out in the rule"),
        ("s.matches('(')", TARGETS, "not a regular expression"),
        ("s.replaceAll('a', '$1') = t", TARGETS, "has no group 1"),
        ("s.replaceAll('(a|(b))+', '$2') = t", TARGETS, "is repeated"),
        ("part.oclContainer().isDefined()", TARGETS, "oclContainer"),
        ("part.toString() = s", TARGETS, "'toString' cannot be written"),
        ("x.oclIsTypeOf(Integer)", TARGETS, "'oclIsTypeOf' cannot be written"),
        ("m.inZone('Mars/Olympus') > d", TARGETS, "no time zone"),
        ("s.matches('(a)\\\\1')", (JAVA, TYPESCRIPT), "a back reference"),
        ("s.split('x*')->notEmpty()", (JAVA, TYPESCRIPT), "matches the empty text"),
        ("s.toDate('%d/%m/%Y') = d", (JAVA, TYPESCRIPT), "with a format"),
        ("m.formatTime('%Y') = s", (JAVA, TYPESCRIPT), "'formatTime' cannot be written"),
        ("m.inZone('Europe/Madrid') > d", (TYPESCRIPT,), "'inZone' cannot be written in TypeScript"),
    ],
)
def test_a_rule_that_a_target_cannot_express_fails_by_name(rule, targets, reason):
    model = replace(PROBE, rules=(Rule("Probe", "fine", "i > 0"), Rule("Probe", "hard", rule)))
    for target in TARGETS:
        if target in targets:
            with pytest.raises(PipeproofError, match=f"the rule Probe::hard cannot be generated: .*{reason}"):
                library_files(model, target)
        else:
            assert "Probe::hard" in library_files(model, target)["README.md"]


def test_all_such_rules_are_named_and_nothing_is_written(cli, tmp_path):
    model = tmp_path / "model.use"
    model.write_text(
        "model M class A attributes s : String constraints inv one: s.matches(s) inv two: A.allInstances()->size() = 1 end"
    )
    result = cli("generate", JAVA, model, "-o", tmp_path / "out")
    assert result.exit_code == 2
    assert f"{model}: error: the rule A::one" in result.stderr and "A::two" in result.stderr
    assert not (tmp_path / "out").exists()


def test_generating_again_removes_only_its_own_stale_files(cli, tmp_path):
    cli("generate", JAVA, MODEL, "-o", tmp_path)
    package = tmp_path / "src/main/java/settlements"
    (package / "Mine.java").write_text("mine")
    assert cli("generate", JAVA, MODEL, "-o", tmp_path, "--record", "Party").exit_code == 0
    assert sorted(each.name for each in package.glob("*.java")) == [
        "DimRules.java",
        "Mine.java",
        "Party.java",
    ]


def test_a_folder_from_the_first_release_can_be_generated_into(cli, tmp_path):
    shutil.copy(kit.HERE / "models/manifest-1.json", tmp_path / ".pipeproof-library.json")
    (tmp_path / "README.md").write_text("old")
    assert cli("generate", PYTHON, MODEL, "-o", tmp_path).exit_code == 0
    assert (tmp_path / "README.md").read_text().startswith("# Settlements 1.0.0")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("README.md", "mine", "would be overwritten"),
        (".pipeproof-library.json", "{", "is damaged"),
        (".pipeproof-library.json", '{"format": 2}', "has format 2"),
        (
            ".pipeproof-library.json",
            '{"format": 1, "target": "dim-java", "files": []}',
            "holds a dim-java library",
        ),
    ],
)
def test_what_is_in_the_way_is_left_alone(cli, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    result = cli("generate", PYTHON, MODEL, "-o", tmp_path)
    assert result.exit_code == 2 and message in result.stderr
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {name: text}


def test_a_bad_version_is_refused(cli, tmp_path):
    result = cli("generate", PYTHON, MODEL, "-o", tmp_path, "--version", '1"')
    assert result.exit_code == 2 and "is no version" in result.stderr


def test_an_archive_holds_the_library_and_is_reproducible():
    model = load_record_model(MODEL)
    archive = library_archive(model, TYPESCRIPT, "2.0.0")
    assert archive == library_archive(model, TYPESCRIPT, "2.0.0")
    assert archive.filename == "settlements-typescript-2.0.0.tar.gz"
    with tarfile.open(fileobj=io.BytesIO(archive.content)) as packed:
        found = {each.name.partition("/")[2]: packed.extractfile(each).read().decode() for each in packed}
    assert found == library_files(model, TYPESCRIPT, "2.0.0")
