"""SOIL scripts that build a pipeline or a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pipeproof.metamodel import classes
from pipeproof.metamodel.ecore import objects
from pipeproof.metamodel.use_structure import association_of
from pipeproof.ocl.types import Kind
from pipeproof.ocl.values import make_collection
from pipeproof.usefiles.spelling import Names, literal

FORMAT = 1
_CLASS_NAMES = [each.name for each in classes.eClass.eClassifiers]


def comment(text: str) -> str:
    """On one line of ASCII, whatever the text holds."""
    return "-- " + "".join(each if " " <= each <= "~" else ascii(each)[1:-1] for each in text)


class Script:
    def __init__(self, subject: str) -> None:
        self.lines = [
            comment(f"{subject}, for the model that pipeproof writes as a .use file. Format {FORMAT}.")
        ]
        self._names = Names(_CLASS_NAMES)

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def create(self, label: str, cls: str) -> str:
        """The new object's name, which resembles the label."""
        name = self._names.fresh(label)
        self.lines.append(f"!create {name} : {cls}")
        return name

    def set(self, name: str, attribute: str, expression: str) -> None:
        self.lines.append(f"!{name}.{attribute} := {expression}")

    def insert(self, first: str, second: str, association: str) -> None:
        self.lines.append(f"!insert ({first}, {second}) into {association}")

    def add(self, root: Any, label: str) -> dict[Any, str]:
        """An object of the metamodel with all that it contains. Gives the names of them all."""
        names: dict[Any, str] = {}
        self._add(root, label, names)
        for instance, name in names.items():
            for reference, association in _associations(instance):
                for target in objects.values(instance, reference) * (not reference.containment):
                    self.insert(name, names[target], association)
        return names

    def _add(self, instance: Any, label: str, names: dict[Any, str]) -> str:
        name = names[instance] = self.create(label, instance.eClass.name)
        for attribute in objects.features_of(instance.eClass).values():
            if attribute.is_attribute and (text := _attribute_text(instance, attribute)):
                self.set(name, attribute.name, text)
        for reference, association in _associations(instance):
            for part in objects.values(instance, reference) * reference.containment:
                if isinstance(instance, classes.Pipeline):
                    self.lines.append("")
                own = getattr(part, "name", None) or getattr(part, "kind", None) or reference.name
                start = reference.name.removesuffix("s") if isinstance(instance, classes.Pipeline) else name
                self.insert(name, self._add(part, f"{start}_{own}", names), association)
        return name


def pipeline_script(pipeline: classes.Pipeline) -> Script:
    script = Script("A pipeline")
    script.add(pipeline, "pipeline")
    return script


def table_script(table: classes.DataDictionary, cells: Mapping[str, Iterable[str]]) -> Script:
    """With only the statements and the classes of the paper's scripts. `cells` spells each field's Data."""
    script = Script("A table")
    names = script.add(table, f"table_{table.name}")
    for field in table.dataFields:
        for index, text in enumerate(cells[field.name or ""], 1):
            cell = script.create(f"{names[field][:48]}_data{index}", "Data")
            script.set(cell, "index", str(index))
            script.set(cell, "value", literal(text))
            script.insert(names[field], cell, "DataOfDataField")
    return script


def _associations(instance: Any) -> Sequence[tuple[Any, str]]:
    features = objects.features_of(instance.eClass).values()
    return [(each, name) for each in features if each.is_reference and (name := association_of(each))]


def _attribute_text(instance: Any, attribute: Any) -> str | None:
    """None where it says nothing. A field's type and an interval's closure are always stated."""
    values = objects.values(instance, attribute)
    if not values or attribute.many:
        return literal(make_collection(Kind.ORDERED_SET, values)) if values else None
    if attribute.get_default_value() is None:
        return literal(values[0])
    if attribute.unsettable:
        is_stated = objects.is_set(instance, attribute)
    else:
        is_stated = values[0] != attribute.get_default_value() or isinstance(
            instance, classes.DataField | classes.Interval
        )
    return f"{attribute.eType.name}::{values[0].name}" if is_stated else None
