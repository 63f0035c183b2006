"""What the templates of all targets are given."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2

from pipeproof.errors import PipeproofError, raise_all
from pipeproof.streams.libraries.printer import RulePrinter
from pipeproof.streams.records import Attribute, RecordClass, RecordModel, Rule
from pipeproof.streams.records.avro import avro_schema, plain_names
from pipeproof.streams.records.rules import compiled_rules
from pipeproof.streams.records.serial import fingerprint
from pipeproof.texts import prose

_FOLDER = Path(__file__).parent


@dataclass
class Outline:
    model: RecordModel
    version: str
    printer: RulePrinter
    reserved_types: Iterable[str] = ()
    reserved_members: Iterable[str] = ()

    def __post_init__(self) -> None:
        model = self.model
        self.classes = [each for each in model.classes if not each.is_abstract]
        used = dict.fromkeys(each.type for cls in self.classes for each in cls.attributes)
        self.variants = {name: model.variants(name) for name in used if model.is_polymorphic(name)}
        self.code = self._print_rules()

    def _print_rules(self) -> dict[Rule, str]:
        code, errors = {}, []
        for rule, body in compiled_rules(self.model).items():
            try:
                code[rule] = self.printer.rule(rule, body)
            except PipeproofError as error:
                errors.append(error)
        raise_all(errors)
        return code

    @cached_property
    def names(self) -> dict[str, str]:
        """Of the classes and enumerations, in the target."""
        return plain_names([*self.model.class_named, *self.model.enumeration_named], self.reserved_types)

    @cached_property
    def families(self) -> dict[str, str]:
        """Of the types that stand for a class with its subclasses."""
        names = dict(self.names)
        concrete = [name for name in self.variants if not self.model.class_named[name].is_abstract]
        unions = plain_names((f"Any{names[name]}" for name in concrete), names.values())
        return {
            name: unions[f"Any{names[name]}"] if name in concrete else names[name] for name in self.variants
        }

    def type_name(self, attribute: Attribute, primitives: dict[str, str]) -> str:
        return (
            primitives.get(attribute.type) or self.families.get(attribute.type) or self.names[attribute.type]
        )

    def fields(self, cls: RecordClass) -> list[tuple[str, Attribute]]:
        names = plain_names((each.name for each in cls.attributes), self.reserved_members)
        return [(names[each.name], each) for each in cls.attributes]

    @cached_property
    def words(self) -> list[str]:
        """Of the model's name, for that of the package."""
        plain = plain_names([self.model.name])[self.model.name]
        return re.findall("[a-z0-9]+", re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", plain).lower())

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.model)

    @cached_property
    def avro_schema(self) -> dict[str, Any]:
        """That of the bytes on a channel: for a view, its contract's."""
        return avro_schema(self.model.contract or self.model)

    @cached_property
    def shape(self) -> dict[str, Any]:
        """The structure, for the runtimes that read it as JSON."""

        def entry(field: str, each: Attribute) -> dict[str, Any]:
            bounds = {
                "lower": each.lower,
                "upper": each.upper,
                "many": each.is_many,
                "unique": each.forbids_repeats,
            }
            return {
                "name": each.name,
                "field": field,
                "type": each.type,
                **bounds,
                "opposite": each.opposite,
                "message": _message(each, self.model),
            }

        return {
            "root": self.model.root,
            "classes": {cls.name: [entry(*pair) for pair in self.fields(cls)] for cls in self.classes},
            "variants": {name: [each.name for each in found] for name, found in self.variants.items()},
            "enumerations": {each.name: list(each.literals) for each in self.model.enumerations},
        }

    def render(self, template: str, **given: Any) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_FOLDER),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        filters: dict[str, Callable[..., str]] = {"quoted": self.printer.target.string, "json": json.dumps}
        environment.filters |= {**filters, "prose": prose, "described": described, "message": _message}
        return environment.get_template(f"{template}.jinja").render(library=self, model=self.model, **given)

    def common_files(self, target: str, **given: Any) -> dict[str, str]:
        return {
            "README.md": self.render(f"{target}/README.md", **given),
            "schema.avsc": json.dumps(self.avro_schema, indent=1) + "\n",
        }


def runtime_files(folder: str, suffix: str) -> Iterator[tuple[str, str]]:
    for path in sorted((_FOLDER / folder).glob(f"*{suffix}")):
        yield path.name, path.read_text(encoding="utf-8")


def _message(attribute: Attribute, model: RecordModel) -> str:
    """For a broken multiplicity."""
    if not attribute.is_many:
        return "a value is required"
    are_distinct = attribute.forbids_repeats and attribute.type not in model.class_named
    return f"expected {attribute.multiplicity} values{', all different' * are_distinct}"


def described(element: Any) -> str:
    return prose(element.definition + "".join(f" [{tag}]" for tag in element.tags))
