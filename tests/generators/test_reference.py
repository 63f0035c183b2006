"""The reference page and the JSON Schema, which are both made from the library."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

import pipeproof
from pipeproof.generators import json_schema, reference
from tests.generators.random_pipelines import plan_of_case, random_case


@pytest.fixture(scope="module")
def validator():
    return Draft7Validator(json.loads(json_schema.generate_schema(reference.built_in())))


def parsed(text):
    """As an editor reads it, to which a date is text."""
    return json.loads(json.dumps(YAML(typ="safe", pure=True).load(text), default=str))


def model(*steps, **settings):
    listed = "".join(f"\n- {{name: s{number}, {step}}}" for number, step in enumerate(steps))
    return parsed(f"pipeproof: 1\ninputs: {{t: t.csv}}\nsteps:{listed}") | settings


def faults(validator, document):
    return [error.message for error in validator.iter_errors(document)]


def test_both_files_are_up_to_date():
    stale = [
        path.name for path, text in reference.generated_files().items() if path.read_text("utf-8") != text
    ]
    assert stale == [], "run: python -m pipeproof.generators.reference"


def test_the_page_has_every_parameter_and_condition():
    page = reference.generate_reference(reference.built_in())
    section = page.partition("\n## impute\n")[2].partition("\n## ")[0]
    assert "| `ends` | `nearest`, `leave` | `nearest` |" in section
    assert "| `missing` | pre | Warns: the field has no missing value to fill |" in section
    assert "| `keep` › `where` |" in page


def test_it_is_a_schema(validator):
    Draft7Validator.check_schema(validator.schema)


def test_the_papers_model_is_valid(validator, shared):
    assert faults(validator, parsed((shared / "paper/pipeline.yaml").read_text())) == []


def test_shipped_models_and_examples_are_valid(validator):
    models = [parsed(path.read_text("utf-8")) for path in Path(pipeproof.__file__).parent.rglob("model.yaml")]
    assert models
    for each in [*models, *(model(definition.example) for definition in reference.built_in())]:
        assert faults(validator, each) == []


@pytest.mark.parametrize("seed", range(3))
def test_random_models_are_valid(validator, seed):
    assert faults(validator, random_case(seed)[0]) == []


def test_params_jobs_and_settings_are_valid(validator):
    document = model(
        'impute: {field: a, using: "${how}"}, tolerate: 0.5%, conditions: {noMissing: warning}',
        "use: {job: tidy, column: a}, post: {some: 'output->notEmpty()'}",
        "deduplicate: null, order: any, optional: true",
        params={"how": "mean", "limit": {"type": "integer", "default": 3}},
        jobs={"tidy": {"params": {"column": {"type": "string"}}, "job": [{"round": {"field": "${column}"}}]}},
        dialect={"separator": ";", "dayFirst": True},
    )
    assert plan_of_case(document).errors == []
    assert faults(validator, document) == []


@pytest.mark.parametrize(
    "step",
    [
        "imput: {field: a, value: 1}",
        "impute: {field: a, usnig: mean}",
        "impute: {field: a, using: average}",
        "impute: {value: 1}",
        "split: {fraction: 2}",
        "description: does nothing",
        "sort: {by: a}, select: {field: a}",
        "job: [{job: [{sorted: {by: a}}]}]",
        "sort: {by: a}, order: random",
    ],
)
def test_mistakes_are_invalid(validator, step):
    assert faults(validator, model(step))


def test_a_model_with_a_library_may_use_unknown_transformations(validator):
    assert faults(validator, model("winsorize: {field: a}", library="transforms")) == []


def test_the_command_writes_the_schema(cli):
    assert "transformation.impute" in json.loads(cli("generate", "schema").stdout)["$defs"]
