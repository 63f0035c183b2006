"""The reference page of the library. Run as a module, this rewrites that page and the shipped schema."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from pipeproof.files import write_text
from pipeproof.generators import json_schema
from pipeproof.transforms import library
from pipeproof.transforms.contracts import Condition, Contracts
from pipeproof.transforms.definition import Definition, Kind, Parameter
from pipeproof.transforms.parameters import Group, ListOf, Pairs

PAGE = Path(__file__).parents[2] / "docs" / "library.md"
_KINDS = ("pre", "post", "inv")


def built_in() -> list[Definition]:
    """Without those that other packages on this machine add."""
    folder = Path(library.__file__).parent
    return [each for each in library.Library().all() if each.folder.parent == folder]


def generate_reference(definitions: Sequence[Definition]) -> str:
    contracts = Contracts()
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"cell": _cell, "default_of": _default, "sentence": _sentence, "parts": _parts}
    return environment.get_template("reference.md.jinja").render(
        definitions=definitions,
        conditions={each.name: _in_order(contracts.of(each).conditions) for each in definitions},
        frame=_in_order(contracts.frame.conditions),
    )


def _in_order(conditions: Sequence[Condition]) -> list[Condition]:
    return sorted(conditions, key=lambda each: _KINDS.index(each.constraint.kind))


def _parts(kind: Kind) -> Mapping[str, Parameter]:
    """The named parts of a parameter, or of each of its items."""
    if isinstance(kind, ListOf | Pairs):
        return _parts(kind.item if isinstance(kind, ListOf) else kind.value)
    return kind.parts if isinstance(kind, Group) else {}


def _cell(text: str) -> str:
    return text.replace("|", r"\|")


def _default(parameter: Parameter) -> str:
    value = parameter.default
    if parameter.required or value in (None, [], {}):
        return "required" * parameter.required
    is_plain = isinstance(value, str) and value.isidentifier()
    return f"`{value if is_plain else json.dumps(value)}`"


def _sentence(condition: Condition) -> str:
    sentence = condition.sentence.replace("{field}", "the field").replace("{target}", "the written field")
    return f"{'Warns' if condition.only_warns else 'Fails'}: {sentence}"


def generated_files() -> dict[Path, str]:
    definitions = built_in()
    return {
        PAGE: generate_reference(definitions),
        json_schema.SHIPPED: json_schema.generate_schema(definitions),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        write_text(path, text)
