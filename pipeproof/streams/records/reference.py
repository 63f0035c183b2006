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

Plain = Mapping[str, Any]
Found = list[tuple[Instance, str]]


def reference_violations(model: RecordModel, record: Plain) -> list[tuple[str, str]]:
    """As `(rule, path)`, for a record of plain values, such as `Codec.decode` gives."""
    return _judge(model).violations(record)


class Judge:
    def __init__(self, model: RecordModel) -> None:
        self.model, self.types, self.rules = model, ocl_model(model), compiled_rules(model)
        self.world = InstanceWorld()
        self.interpreter = Interpreter(self.world)

    def violations(self, record: Plain) -> list[tuple[str, str]]:
        found = []
        for instance, path in self.instances(record):
            cls = self.model.class_named[instance.cls.name]
            unfit = (each for each in cls.attributes if not _fits(instance.slots[each.name], each))
            found += [(f"{cls.name}.{each.name}", _below(path, each.name)) for each in unfit]
            broken = (
                each for each in self.model.rules_of(cls) if not self._holds(self.rules[each], instance)
            )
            found += [(each.id, path) for each in broken]
        return found

    def instances(self, record: Plain) -> Found:
        """The objects of a record with their paths, each before those in it. They become the world."""
        found: Found = []
        self._add(record, self.model.root, "", found)
        self.world.objects = [instance for instance, _ in found]
        return found

    def _add(self, record: Plain, declared: str, path: str, found: Found) -> Instance:
        cls = self.model.class_named[record.get(TYPE_KEY, declared)]
        # A Set is put in order by the names of its objects: here, the order of the record.
        instance = Instance(self.types.classes[cls.name], f"{len(found):09}")
        found.append((instance, path))
        for attribute in cls.attributes:
            given, below = record.get(attribute.name), _below(path, attribute.name)
            if attribute.is_many:
                items = enumerate(given or ())
                value: Value = [self._value(v, attribute, instance, f"{below}[{n}]", found) for n, v in items]
            else:
                value = None if given is None else self._value(given, attribute, instance, below, found)
            instance.slots[attribute.name] = value
        return instance

    def _value(self, given: Any, attribute: Attribute, holder: Instance, path: str, found: Found) -> Value:
        if attribute.type in self.types.enums:
            return EnumValue(self.types.enums[attribute.type], given)
        if attribute.type in self.types.classes:
            nested = self._add(given, attribute.type, path, found)
            if attribute.opposite:
                nested.slots[attribute.opposite] = holder
            return nested
        if attribute.type == "double":
            return float(given)
        return given.removesuffix("Z") if attribute.type == "dateTime" else given

    def _holds(self, rule: tree.Expression, instance: Instance) -> bool:
        try:
            return self.interpreter.evaluate(rule, {"self": instance}) is True
        except EvaluationError:
            return False


_judge = lru_cache(maxsize=8)(Judge)


def _fits(value: Any, attribute: Attribute) -> bool:
    values = value if attribute.is_many else [] if value is None else [value]
    repeats = attribute.forbids_repeats and len(set(map(key, values))) < len(values)
    return not repeats and attribute.lower <= len(values) <= (attribute.upper or len(values))


def _below(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
