"""The verdicts of the OCL interpreter on a record. Every generated library is held to them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pipeproof.ocl import tree
from pipeproof.ocl.instances import Instance, InstanceWorld
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.limits import EvaluationError
from pipeproof.ocl.values import EnumValue, Value, key
from pipeproof.streams.records.model import TYPE_KEY, Attribute, RecordModel
from pipeproof.streams.records.rules import compiled_rules, ocl_model

_rules = lru_cache(maxsize=8)(lambda model: (ocl_model(model), compiled_rules(model)))


def reference_violations(model: RecordModel, record: Mapping[str, Any]) -> list[tuple[str, str]]:
    """As `(rule, path)`, for a record of plain values in their canonical spelling."""
    judge = _Judge(model)
    judge.add(record, model.root, "")
    found = []
    for instance, path in judge.paths.items():
        cls = model.class_named[instance.cls.name]
        for attribute in cls.attributes:
            if not _fits(instance.slots[attribute.name], attribute):
                found.append((f"{cls.name}.{attribute.name}", _below(path, attribute.name)))
        found += [
            (rule.id, path) for rule in model.rules_of(cls) if not judge.holds(judge.rules[rule], instance)
        ]
    return found


class _Judge:
    def __init__(self, model: RecordModel) -> None:
        self.model, (self.types, self.rules) = model, _rules(model)
        self.world = InstanceWorld()
        self.interpreter = Interpreter(self.world)
        self.paths: dict[Instance, str] = {}

    def add(self, record: Mapping[str, Any], declared: str, path: str) -> Instance:
        cls = self.model.class_named[record.get(TYPE_KEY, declared)]
        # A Set is put in order by the names of its objects: here, the order of the record.
        instance = Instance(self.types.classes[cls.name], f"{len(self.paths):09}")
        self.world.objects.append(instance)
        self.paths[instance] = path
        for attribute in cls.attributes:
            given, below = record.get(attribute.name), _below(path, attribute.name)
            if attribute.is_many:
                value = [
                    self._value(v, attribute, instance, f"{below}[{n}]") for n, v in enumerate(given or ())
                ]
            else:
                value = None if given is None else self._value(given, attribute, instance, below)
            instance.slots[attribute.name] = value
        return instance

    def _value(self, given: Any, attribute: Attribute, holder: Instance, path: str) -> Value:
        if attribute.type in self.types.enums:
            return EnumValue(self.types.enums[attribute.type], given)
        if attribute.type in self.types.classes:
            nested = self.add(given, attribute.type, path)
            if attribute.opposite:
                nested.slots[attribute.opposite] = holder
            return nested
        if attribute.type == "double":
            return float(given)
        return given.removesuffix("Z") if attribute.type == "dateTime" else given

    def holds(self, rule: tree.Expression, instance: Instance) -> bool:
        try:
            return self.interpreter.evaluate(rule, {"self": instance}) is True
        except EvaluationError:
            return False


def _fits(value: Any, attribute: Attribute) -> bool:
    values = value if attribute.is_many else [] if value is None else [value]
    repeats = attribute.forbids_repeats and len(set(map(key, values))) < len(values)
    return not repeats and attribute.lower <= len(values) <= (attribute.upper or len(values))


def _below(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
