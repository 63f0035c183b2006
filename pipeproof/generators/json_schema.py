"""The JSON Schema of the YAML form, by which editors complete and validate a model."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from pipeproof.metamodel import from_outline, process_outline
from pipeproof.metamodel.document import FORMAT_VERSION
from pipeproof.tables import dialect
from pipeproof.transforms.definition import Definition
from pipeproof.transforms.judging import ORDERS, SEVERITIES
from pipeproof.transforms.parameters import INTERVAL_SCHEMA, SCALAR, Json, parameters_schema

SHIPPED = Path(__file__).parents[1] / "pipeline.schema.json"


def _ref(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


def _key(description: str, *options: Json) -> Json:
    """A key may be left empty, or take its value from a param."""
    return {
        "description": description,
        "anyOf": [*options, {"type": "string", "pattern": r"\$\{"}, {"type": "null"}],
    }


def _object(keys: Sequence[str], *required: str, known: Json | None = None) -> Json:
    properties = {key: (known or _KEYS)[key] for key in keys}
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _named(value: Json) -> Json:
    return {"type": "object", "additionalProperties": value}


def _list(item: Json) -> Json:
    return {"type": "array", "items": item}


_FLAG, _NOTHING, _TYPE = {"type": "boolean"}, {"type": "null"}, {"enum": from_outline.TYPES}
_SOME = SCALAR, _list(SCALAR)
_AMOUNT = {"type": "number", "minimum": 0}
_DIALECT = {
    "type": "object",
    "properties": dict.fromkeys(dialect.OPTIONS, SCALAR)
    | {"format": _key("The format.", {"enum": dialect.FORMATS})},
    "additionalProperties": False,
}
_KEYS: dict[str, Json] = {
    # A model
    "pipeproof": {"description": "The version of the model's format.", "const": FORMAT_VERSION},
    "name": {"description": "A step's name also names its table.", **SCALAR},
    "description": _key("What it is for.", SCALAR),
    "inputs": {"description": "The tables that the pipeline reads.", **_named(_ref("input"))},
    "steps": _key(
        "Each reads the table of the one before it, unless `from` names another.", _list(_ref("step"))
    ),
    "params": _key("Values with defaults, used as ${name} and set with --set.", _named(_ref("param"))),
    "jobs": _key("Jobs that steps can `use` by name.", _named(_ref("namedJob"))),
    "library": _key("Folders that hold your own transformations.", *_SOME),
    "aliases": _key("Other names by which --table takes a table.", _named(SCALAR)),
    "dialect": _key("How files are written, where that cannot be detected.", _DIALECT),
    # How strictly a step is judged
    "order": _key("Whether the order of the rows counts.", {"enum": ORDERS}),
    "tolerance": _key(
        "How far a number may be from the right one.",
        {
            "type": "object",
            "properties": {
                "relative": _key("As a share of it.", _AMOUNT),
                "absolute": _key("As a distance.", _AMOUNT),
            },
            "additionalProperties": False,
        },
    ),
    "severity": _key("What a condition that does not hold gives.", {"enum": SEVERITIES}),
    "tolerate": _key(
        "So many violating rows, or such a share, give only a warning.",
        {"type": "integer", "minimum": 0},
        {"type": "string", "pattern": r"%\s*$", "examples": ["0.5%"]},
    ),
    "conditions": _key("`severity` and `tolerate` for conditions by name.", _named(_ref("condition"))),
    # An input
    "path": _key("Its file, relative to the model, or the URL of a database.", SCALAR),
    "fields": _key("Those that are not declared are inferred.", _named(_ref("field"))),
    "optional": _key("An input may be absent; a step may not apply. What depends on it is skipped.", _FLAG),
    # A field
    "type": _key("The type of its values.", _TYPE),
    "opType": _key("PMML's kind of field.", {"enum": from_outline.OP_TYPES}),
    "displayName": _key("Its name for people.", SCALAR),
    "id": _key("Its values tell the rows apart.", _FLAG),
    "target": _key("It is what a learner predicts.", _FLAG),
    "tags": _key("For selectors. The values of a field tagged `pii` are masked in reports.", *_SOME),
    "values": _key("Its valid values.", *_SOME),
    "range": _key("The interval, or intervals, of its valid values.", INTERVAL_SCHEMA),
    "missing": _key("Further texts that stand for a missing value.", *_SOME),
    "invalid": _key("Values that are invalid.", *_SOME),
    "timezone": _key("The zone of times that state none, such as Europe/Madrid.", SCALAR),
    # A step
    "from": _key("The table that it reads.", SCALAR),
    "pre": _key("Your own conditions on `input`, in OCL.", _named(SCALAR)),
    "post": _key("Your own conditions on `input`, `output` and `pairs`, in OCL.", _named(SCALAR)),
    "job": _key("Transformations that are applied in turn, and leave one table.", _list(_ref("part"))),
    "use": _key(
        "One of the model's `jobs`, with values for its params.",
        SCALAR,
        {"type": "object", "required": ["job"]},
    ),
    # A param
    "default": {"description": "Its value, unless one is given."},
}
_DURATION = {"type": "string", "examples": ["30m", "1h30m", "2d"]}
_PROCESS_KEYS: dict[str, Json] = {
    "process": {"description": "The name of the process.", **SCALAR},
    "object": {"description": "The table that has a row for each object.", "allOf": [_ref("object")]},
    "references": _key("Tables that rules look into.", _named(_ref("reference"))),
    "invariants": _key("Rules for every version of every object.", _named(_ref("rule"))),
    "transitions": _key(
        "The changes that are allowed. The first that matches is taken.", _list(_ref("transition"))
    ),
    # A table
    "table": _key("Its name in the database.", SCALAR),
    "id": _key("The field, or fields, that tell the objects apart.", *_SOME),
    "fields": _key("The columns that are watched, with their types.", _named(_ref("field"))),
    # A transition
    "name": {"description": "Its name in reports.", **SCALAR},
    "from": _key("The state, or states, that it leaves. Without it, the object is new.", *_SOME),
    "to": _key("The state that it leads to.", SCALAR),
    "delete": _key("It is the deletion of the row.", _FLAG),
    "when": _key("The OCL by which a change is known to be this transition.", SCALAR),
    "within": _key("How long an object may wait for it.", _DURATION),
    "post": _key("Rules that must hold after it.", _named(_ref("rule"))),
    # A rule
    "rule": _key("OCL on the fields, with `@pre` and `now()`.", SCALAR),
    "every": _key("It runs this often over all objects, and not on each change.", _DURATION),
    "enabled": _key("False if it starts switched off.", _FLAG),
}


def generate_schema(definitions: Sequence[Definition]) -> str:
    names = [each.name for each in definitions]
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A pipeproof model",
        "if": {"type": "object", "required": ["process"]},
        "then": _ref("process"),
        "else": _ref("pipeline"),
        "$defs": {
            "pipeline": _pipeline(),
            **_process(),
            **_declarations(),
            "step": _element(from_outline.STEP_SETTINGS, names) | {"required": ["name"]},
            "part": _element(("description",), names),
            "knownStep": _known(from_outline.STEP_SETTINGS, names),
            "knownPart": _known(("description",), names),
            **{f"transformation.{each.name}": _transformation(each) for each in definitions},
        },
    }
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


def _pipeline() -> Json:
    return {
        **_object(
            ("pipeproof", "name", "inputs", "steps", *from_outline.MODEL_SETTINGS), "pipeproof", "inputs"
        ),
        # A model with a library of its own has transformations that are not known here.
        "if": {"required": ["library"]},
        "else": {"properties": {"steps": {"items": _ref("knownStep")}}},
    }


def _process() -> Json:
    def keyed(keys: Sequence[str], *required: str) -> Json:
        return _object(keys, *required, known=_KEYS | _PROCESS_KEYS)

    return {
        "process": keyed(process_outline.PROCESS_KEYS, "pipeproof", "process", "object"),
        "object": keyed(process_outline.OBJECT_KEYS, "fields"),
        "reference": {"anyOf": [SCALAR, keyed(process_outline.REFERENCE_KEYS)]},
        "transition": keyed(process_outline.TRANSITION_KEYS, "name"),
        "rule": {"anyOf": [SCALAR, keyed(process_outline.RULE_KEYS, "rule")]},
    }


def _declarations() -> Json:
    input = _object(("path", "fields", *from_outline.INPUT_SETTINGS))
    return {
        "input": {"anyOf": [SCALAR, input, _NOTHING]},
        "field": _key("A type, or the field's keys.", _TYPE, _object(from_outline.FIELD_KEYS)),
        "param": {"anyOf": [{"not": {"type": "object"}}, _object(("type", "default", "description"))]},
        "namedJob": {"anyOf": [_list(_ref("part")), _object(("description", "params", "job"), "job")]},
        "condition": _key(
            "A severity, or both keys.", {"enum": SEVERITIES}, _object(("severity", "tolerate"))
        ),
    }


def _transformation(definition: Definition) -> Json:
    parameters = parameters_schema(definition.parameters)
    return {
        **parameters,
        "description": definition.summary,
        "type": "object" if parameters["required"] else ["object", "null"],
    }


def _element(settings: Sequence[str], names: Sequence[str]) -> Json:
    own = {key: _KEYS[key] for key in ("name", *settings, "job", "use")}
    return {"type": "object", "properties": own | {name: _ref(f"transformation.{name}") for name in names}}


def _known(settings: Sequence[str], names: Sequence[str]) -> Json:
    """It does one thing, and has no other key."""
    return {
        "propertyNames": {"enum": ["name", *settings, "job", "use", *names]},
        "oneOf": [{"required": [name]} for name in ("job", "use", *names)],
        "properties": {"job": {"items": _ref("knownPart")}},
    }
