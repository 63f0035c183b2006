"""Spells the metamodel's objects in the YAML form, from generic parameters or the paper's classes."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pipeproof.metamodel import classes
from pipeproof.metamodel.document import FORMAT_VERSION, Document, Positions, ProcessDocument
from pipeproof.metamodel.from_outline import is_continuous_by_default
from pipeproof.metamodel.intervals import WrittenInterval
from pipeproof.metamodel.outline import Entries, Items, Node, Scalar, spell

_Pair = tuple[Scalar, Node]


def to_outline(document: Document | ProcessDocument) -> Entries:
    if isinstance(document, ProcessDocument):
        from pipeproof.metamodel.process_outline import ProcessSpeller

        return ProcessSpeller(document.positions).process(document.process)
    return Speller(document.positions).pipeline(document.pipeline)


def _lower_first(name: str) -> str:
    return name[:1].lower() + name[1:]


def _number_text(number: float) -> str:
    return (
        str(int(number))
        if math.isfinite(number) and number.is_integer() and abs(number) <= 2**53
        else repr(number)
    )


class Speller:
    def __init__(self, positions: Positions) -> None:
        self._positions = positions

    def _scalar(self, owner: Any, feature: str, value: object = None) -> Scalar:
        spelled = spell(getattr(owner, feature) if value is None else value)
        assert isinstance(spelled, Scalar)
        return replace(spelled, position=self._positions.of(owner, feature))

    def _entries(self, owner: Any, /, *pairs: _Pair, **named: Node | None) -> Entries:
        """Keyword entries come first, and are left out where they say nothing."""
        position = self._positions.of(owner)
        given = {
            key: node
            for key, node in named.items()
            if node not in (None, Scalar(None), Items([]), Entries({}))
        }
        entries = {key: node for key, node in given.items() if node}
        for key, node in pairs:
            if key.text is None or key.text in entries:
                raise key.error(
                    "a parameter needs a name" if key.text is None else f"{key.text!r} is given twice"
                )
            entries[key.text] = node
        return Entries(entries, {key.text or "": key.position for key, _ in pairs}, position=position)

    def _items(self, owner: Any, nodes: Iterable[Node]) -> Items:
        return Items(list(nodes), position=self._positions.of(owner))

    def _named(self, owner: Any, name: str, node: Node) -> _Pair:
        return Scalar(name, position=self._positions.of(owner)), node

    def pipeline(self, pipeline: classes.Pipeline) -> Entries:
        inputs = [(self._scalar(table, "name"), self._input(table)) for table in pipeline.inputs]
        return self._entries(
            pipeline,
            *map(self._generic, pipeline.settings),
            self._named(pipeline, "inputs", self._entries(pipeline, *inputs)),
            self._named(pipeline, "steps", self._items(pipeline, map(self._element, pipeline.steps))),
            pipeproof=self._scalar(pipeline, "formatVersion", FORMAT_VERSION),
            name=self._scalar(pipeline, "name"),
        )

    def _input(self, table: classes.DataDictionary) -> Entries:
        fields = self._entries(
            table, *((self._scalar(field, "name"), self._field(field)) for field in table.dataFields)
        )
        last = [self._named(table, "fields", fields)] if table.dataFields else []
        return self._entries(
            table, *map(self._generic, table.settings), *last, path=self._scalar(table, "path")
        )

    def _field(self, field: classes.DataField) -> Entries:
        type = None if field.inferred else field.dataType.name if field.dataType else "string"
        written = field.intervals if isinstance(field, classes.Continuous) else []
        intervals = [self._interval(interval) for interval in written]
        op_type = (
            "ordinal"
            if isinstance(field, classes.Categorical) and field.ordinal
            else field.eClass.name.lower()
        )
        by_default = "continuous" if is_continuous_by_default(type, bool(intervals)) else "categorical"
        tolerances = {side: self._scalar(field, f"{side}Tolerance") for side in ("relative", "absolute")}

        def values(listed: Iterable[classes.ValueField]) -> Items:
            return self._items(field, (self._scalar(value, "value", value.value or "") for value in listed))

        return self._entries(
            field,
            type=self._scalar(field, "dataType", type) if type else None,
            opType=None if op_type == by_default else self._scalar(field, "name", op_type),
            displayName=self._scalar(field, "displayName"),
            id=self._scalar(field, "id"),
            target=self._scalar(field, "target"),
            tags=self._items(field, map(Scalar, field.tags)),
            values=values(field.validValues),
            range=intervals[0] if len(intervals) == 1 else self._items(field, intervals),
            missing=values(field.missingValues),
            invalid=values(field.invalidValues),
            timezone=self._scalar(field, "timezone"),
            tolerance=self._entries(field, **tolerances),
        )

    def _interval(self, interval: classes.Interval) -> Node:
        def margin(text: str | None, number: float | None, unbounded: str) -> Scalar:
            spelled = text or (unbounded if number is None else _number_text(number))
            return Scalar(spelled, position=self._positions.of(interval))

        closure = interval.closure.name if interval.closure else "openOpen"
        left = margin(interval.leftText, interval.leftMargin, "-inf")
        right = margin(interval.rightText, interval.rightMargin, "inf")
        return WrittenInterval(
            left, right, closure.startswith("closed"), closure.endswith("Closed")
        ).spelled()

    def _generic(self, parameter: classes.Parameter) -> _Pair:
        name = self._scalar(parameter, "name")
        if isinstance(parameter, classes.PrimitiveValue):
            return name, self._scalar(parameter, "value")
        if not isinstance(parameter, classes.ParameterGroup):
            raise name.error(
                f"a {parameter.eClass.name} cannot stand here", "Use a PrimitiveValue or a ParameterGroup."
            )
        members = [self._generic(member) for member in parameter.members]
        if parameter.isList:
            return name, self._items(parameter, (node for _, node in members))
        return name, self._entries(parameter, *members)

    def _element(self, element: classes.DataProcessingElement) -> Entries:
        if isinstance(element, classes.Job):
            parts = sorted([*element.dopJob, *element.jobInput], key=lambda part: part.position or math.inf)
            action = self._named(element, "job", self._items(element, map(self._element, parts)))
        else:
            assert isinstance(element, classes.Transformation)
            action = self._scalar(element, "kind"), self._arguments(element)
        settings = [*self._ports(element), *map(self._generic, element.settings)]
        late = [pair for pair in settings if pair[0].text not in ("description", "from")]
        early = [pair for pair in settings if pair[0].text in ("description", "from")]
        return self._entries(element, *early, action, *late, name=self._scalar(element, "name"))

    def _ports(self, element: classes.DataProcessingElement) -> list[_Pair]:
        ports = sorted(element.inputPort, key=lambda port: port.index or 0)
        if not ports or element.pipeline is None or not isinstance(ports[0], classes.DataDictionary):
            return []
        writers = [writer for writer in ports[0].dataProcessingOutput if writer.pipeline is not None]
        return [self._named(element, "from", self._scalar(writers[0] if writers else ports[0], "name"))]

    def _arguments(self, transformation: classes.Transformation) -> Entries:
        generic = (classes.PrimitiveValue, classes.ParameterGroup)
        pairs = [
            self._generic(parameter)
            for parameter in transformation.parameter
            if isinstance(parameter, generic)
        ]
        field, derived = transformation.field, transformation.derivedField
        for special in transformation.mapSpecialValues:
            name = "default" if special.type is classes.SpecialType.Default else "mapMissingTo"
            pairs.append(self._named(special, name, self._scalar(special, "value")))
        for parameter in transformation.parameter:
            pairs += self._typed(parameter, bool(field and field.exclude))
        has_type = (
            derived
            and derived.eIsSet("derived_dataType")
            and transformation.kind in ("mapping", "discretize")
        )
        maps = [entry for entry in transformation.parameter if isinstance(entry, classes.Map)]
        bins = [entry for entry in transformation.parameter if isinstance(entry, classes.DiscretizeBin)]
        return self._entries(
            transformation,
            *pairs,
            field=self._scalar(field.dataField, "name") if field and field.dataField else None,
            derived=self._scalar(derived, "derived_name") if derived else None,
            type=self._scalar(derived, "derived_dataType") if has_type else None,
            map=self._entries(
                transformation, *((self._scalar(m, "inValue"), self._scalar(m, "outValue")) for m in maps)
            ),
            bins=self._entries(
                transformation,
                *((self._scalar(b, "binValue"), self._interval(b.interval)) for b in bins if b.interval),
            ),
        )

    def _typed(self, parameter: classes.Parameter, excludes: bool) -> list[_Pair]:
        if isinstance(parameter, classes.DerivedValue | classes.NumOperation):
            method = parameter.value if isinstance(parameter, classes.DerivedValue) else parameter.operation
            words = {"using": _lower_first(method.name)} if method else {}
            if parameter.imputeValue is classes.ValueImpute.Invalid:
                words["of"] = "invalid"
            return [
                self._named(parameter, key, self._scalar(parameter, "name", word))
                for key, word in words.items()
            ]
        if isinstance(parameter, classes.RowNumber) and parameter.range:
            matching = self._entries(parameter, rows=self._range(parameter.range))
        elif isinstance(parameter, classes.FieldValue):
            ranges = [
                self._range(value) for value in parameter.matchingValue if isinstance(value, classes.Range)
            ]
            has_missing = any(isinstance(value, classes.MissingValues) for value in parameter.matchingValue)
            missing = self._scalar(parameter, "name", True) if has_missing else None
            matching = self._entries(parameter, range=self._items(parameter, ranges), missing=missing)
        else:
            return []
        return [self._named(parameter, "drop" if excludes else "keep", matching)]

    def _range(self, given: classes.Range) -> Node:
        left, right = (
            self._scalar(given, "min", given.min or "-inf"),
            self._scalar(given, "max", given.max or "inf"),
        )
        return WrittenInterval(left, right, not given.excludesMin, not given.excludesMax).spelled()
