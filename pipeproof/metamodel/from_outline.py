"""Builds the metamodel's objects from the YAML form."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from pipeproof.errors import PipeproofError, Position, did_you_mean, raise_all
from pipeproof.metamodel import classes
from pipeproof.metamodel.document import FORMAT_VERSION, Document, Positions
from pipeproof.metamodel.intervals import WrittenInterval, read_intervals
from pipeproof.metamodel.outline import (
    Entries,
    Items,
    Node,
    Scalar,
    as_choice,
    as_entries,
    as_flag,
    as_items,
    as_number,
    as_text,
    mismatch,
    parse_number,
)

_JUDGING = ("order", "tolerance", "severity", "tolerate", "conditions")
MODEL_SETTINGS = ("description", "params", "jobs", "library", "aliases", "dialect", *_JUDGING)
INPUT_SETTINGS = ("description", "dialect", "order", "optional")
STEP_SETTINGS = ("description", "from", "optional", "dialect", "pre", "post", *_JUDGING)
FIELD_KEYS = (
    *("type", "opType", "displayName", "id", "target", "tags"),
    *("values", "range", "missing", "invalid", "timezone", "tolerance"),
)
TYPES = ("string", "integer", "double", "float", "boolean", "date", "dateTime", "time")
OP_TYPES = ("categorical", "ordinal", "continuous")
_Built = TypeVar("_Built")


def from_outline(root: Node, path: Path | None = None) -> Document:
    builder = Builder(Positions(Position(str(path)) if path else None))
    pipeline = builder.pipeline(root)
    raise_all(builder.errors)
    return Document(pipeline, path, builder.positions)


def check_version(root: Node) -> Entries:
    if not isinstance(root, Entries) or not root.get("pipeproof"):
        raise root.error(
            "this is not a pipeproof model", f"A model begins with `pipeproof: {FORMAT_VERSION}`."
        )
    version = root.entries["pipeproof"]
    if as_number(version) != FORMAT_VERSION:
        message = f"the model has format {as_text(version)}, and this release reads format {FORMAT_VERSION}"
        raise version.error(message, "Upgrade pipeproof.")
    return root


def is_continuous_by_default(type: str | None, has_range: bool) -> bool:
    return has_range or type not in (None, "string", "boolean")


class Builder:
    def __init__(self, positions: Positions) -> None:
        self.positions = positions
        self.errors: list[PipeproofError] = []

    def _each(self, build: Callable[..., _Built], arguments: Iterable[tuple[object, ...]]) -> list[_Built]:
        """Builds what it can, so that all faults are reported at once."""
        built = []
        for some in arguments:
            try:
                built.append(build(*some))
            except PipeproofError as error:
                self.errors.append(error)
        return built

    def _each_entry(self, build: Callable[[Scalar, Node], _Built], node: Node | None) -> list[_Built]:
        entries = as_entries(node)
        return self._each(build, ((entries.key(name), value) for name, value in entries.entries.items()))

    def pipeline(self, node: Node) -> classes.Pipeline:
        node = check_version(node)
        self._each(node.allow_only, [(("pipeproof", "name", "inputs", "steps", *MODEL_SETTINGS), "a model")])
        steps = node.get("steps") or Items([])
        if not isinstance(steps, Items):
            raise mismatch(steps, "a list of steps, each starting with `- name:`")
        pipeline = classes.Pipeline(
            formatVersion=FORMAT_VERSION,
            inputs=self._each_entry(self._input, node.get("inputs")),
            steps=self._each(self._step, ((step,) for step in steps.items)),
            settings=self._settings(node, MODEL_SETTINGS),
        )
        self._copy_text(node, "name", pipeline)
        return self.positions.note(pipeline, node.position)

    def _copy_text(self, entries: Entries, key: str, owner: object, feature: str | None = None) -> None:
        if node := entries.get(key):
            setattr(owner, feature or key, as_text(node))
            self.positions.note(owner, node.position, feature or key)

    def _settings(self, entries: Entries, keys: Iterable[str]) -> list[classes.Parameter]:
        return [
            self._parameter(entries.key(key), entries.entries[key]) for key in entries.entries if key in keys
        ]

    def _parameter(self, key: Scalar, node: Node) -> classes.Parameter:
        parameter: classes.Parameter
        if isinstance(node, Scalar):
            parameter = classes.PrimitiveValue(value=node.text)
        elif isinstance(node, Items):
            members = [self._parameter(Scalar(None), item) for item in node.items]
            parameter = classes.ParameterGroup(isList=True, members=members)
        else:
            parameter = classes.ParameterGroup(members=self._each_entry(self._parameter, node))
        parameter.name = key.text
        self.positions.note(parameter, key.position, "name")
        return self.positions.note(parameter, node.position)

    def _input(self, name: Scalar, node: Node) -> classes.DataDictionary:
        is_path = isinstance(node, Scalar) and node.text is not None
        entries = Entries({"path": node}) if is_path else as_entries(node)
        entries.allow_only(("path", "fields", *INPUT_SETTINGS), "an input")
        table = classes.DataDictionary(
            name=name.text,
            dataFields=self._each_entry(self._field, entries.get("fields")),
            settings=self._settings(entries, INPUT_SETTINGS),
        )
        self._copy_text(entries, "path", table)
        return self.positions.note(table, name.position)

    def _field(self, name: Scalar, node: Node) -> classes.DataField:
        entries = field_entries(node)
        type = as_choice(given, TYPES) if (given := entries.get("type")) else None
        field = self._field_of_kind(entries, type)
        field.name = name.text
        if type:
            field.dataType = getattr(classes.DataType, type)
        else:
            field.inferred = True
        for key in ("displayName", "timezone"):
            self._copy_text(entries, key, field)
        for key in ("id", "target"):
            if flag := entries.get(key):
                setattr(field, key, as_flag(flag))
        field.tags = list(dict.fromkeys(map(as_text, as_items(entries.get("tags")))))
        field.validValues = self._values(entries.get("values"))
        field.invalidValues = self._values(entries.get("invalid"))
        field.missingValues = self._values(entries.get("missing"))
        field.relativeTolerance, field.absoluteTolerance = read_tolerance(entries.get("tolerance"))
        return self.positions.note(field, name.position)

    def _field_of_kind(self, entries: Entries, type: str | None) -> classes.DataField:
        ranges, given = entries.get("range"), entries.get("opType")
        by_default = "continuous" if is_continuous_by_default(type, bool(ranges)) else "categorical"
        op_type = (
            as_choice(Scalar(as_text(given).lower(), position=given.position), OP_TYPES)
            if given
            else by_default
        )
        if op_type == "continuous":
            return classes.Continuous(intervals=map(self._interval, read_intervals(ranges) if ranges else []))
        if ranges:
            raise ranges.error(f"a field with opType {op_type} has no range", "List its `values` instead.")
        return classes.Categorical(ordinal=True) if op_type == "ordinal" else classes.Categorical()

    def _values(self, node: Node | None) -> list[classes.ValueField]:
        return [self.positions.note(classes.ValueField(value=as_text(v)), v.position) for v in as_items(node)]

    def _interval(self, written: WrittenInterval) -> classes.Interval:
        interval = classes.Interval(closure=classes.ClosureType.getEEnumLiteral(written.closure))
        for side, margin in (("left", written.left), ("right", written.right)):
            number = parse_number(as_text(margin))
            if number is not None and (isinstance(number, float) or abs(number) <= 2**53):
                setattr(interval, f"{side}Margin", float(number))
            else:
                setattr(interval, f"{side}Text", margin.text)
        return self.positions.note(interval, written.left.position)

    def _step(self, node: Node) -> classes.DataProcessingElement:
        entries = as_entries(node)
        element = self._element(entries, STEP_SETTINGS)
        element.settings = self._settings(entries, STEP_SETTINGS)
        return element

    def _part(self, place: int, node: Node) -> classes.DataProcessingElement:
        entries = as_entries(node)
        element = self._element(entries, ("description",))
        element.settings = self._settings(entries, ("description",))
        element.position = place
        return element

    def _element(self, entries: Entries, settings: tuple[str, ...]) -> classes.DataProcessingElement:
        kind = action_key(entries, settings)
        node = entries.entries[kind]
        element: classes.DataProcessingElement
        if kind == "job":
            if not isinstance(node, Items):
                raise mismatch(
                    node, "a list of transformations", "To use a job by its name, write `use: NAME`."
                )
            parts = self._each(self._part, enumerate(node.items, 1))
            element = classes.Job(
                dopJob=[part for part in parts if isinstance(part, classes.Transformation)],
                jobInput=[part for part in parts if isinstance(part, classes.Job)],
            )
        else:
            arguments = Entries({"job": node}) if kind == "use" and isinstance(node, Scalar) else node
            element = classes.Transformation(
                kind=kind, parameter=self._each_entry(self._parameter, arguments)
            )
            self.positions.note(element, entries.key(kind).position, "kind")
        self._copy_text(entries, "name", element)
        return self.positions.note(element, entries.position)


def field_entries(node: Node) -> Entries:
    """A field's keys, where `age: integer` is short for `age: {type: integer}`."""
    entries = (
        Entries({"type": node}, position=node.position) if isinstance(node, Scalar) else as_entries(node)
    )
    entries.allow_only(FIELD_KEYS, "a field")
    return entries


def read_tolerance(node: Node | None) -> tuple[float | None, float | None]:
    """The relative and the absolute tolerance, where they are given."""
    entries = as_entries(node)
    entries.allow_only(("relative", "absolute"), "a tolerance")
    for given in entries.entries.values():
        if not 0 <= as_number(given) < 1e308:
            raise mismatch(given, "a tolerance of zero or more")
    relative, absolute = (
        float(as_number(n)) if (n := entries.get(key)) else None for key in ("relative", "absolute")
    )
    return relative, absolute


def action_key(entries: Entries, settings: tuple[str, ...]) -> str:
    """The one key of a step that says what it does."""
    keys = [key for key in entries.entries if key != "name" and key not in settings]
    if not keys:
        raise entries.error("a step needs a transformation, such as `impute`, or a `job`")
    if len(keys) > 1:
        raise _surplus_key(entries, keys, settings)
    return keys[0]


def _surplus_key(entries: Entries, keys: list[str], settings: tuple[str, ...]) -> PipeproofError:
    for key in keys:
        if key in STEP_SETTINGS:
            return entries.key(key).error(f"{key!r} belongs on the step, not on a part of its job")
        if hint := did_you_mean(key, ("name", *settings)):
            return entries.key(key).error(f"a step has no key {key!r}", hint)
    action = next((key for key in keys if not isinstance(entries.entries[key], Scalar)), keys[0])
    surplus = next(key for key in keys if key != action)
    hint = f"Indent a parameter under `{action}`, or list several transformations under `job`."
    return entries.key(surplus).error(f"a step that has {action!r} has no key {surplus!r}", hint)
