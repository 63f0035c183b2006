"""Fields that the data names, so that generated code is right for any data.

They are stood for by a *family*: a field whose name is a pattern, such as `size_*`, and whose type is known.
Families flow through effects like any field. A field that may be absent is a family of at most one member.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from pipeproof.generators.pandas.code import DTYPES, Code, call
from pipeproof.metamodel.outline import Entries, Node, as_items, as_text
from pipeproof.tables.schema import DataType
from pipeproof.transforms.schema import Cell, Field, Schema
from pipeproof.transforms.selectors import select_fields

# Noncharacters, as are the marks that follow ANY_TEXT and keep the families' names apart.
ANY_TEXT = "\ufdd0"
_NO_TEXT = "\U0001fffe" + ANY_TEXT
_MARKS = {type: chr(0xFDD1 + place) for place, type in enumerate(DataType)}
_WILDCARD = re.compile(f"{ANY_TEXT}[\ufdd1-\ufdef]*")
_NAME_TESTS = ("matches", "among")


def is_learnt(value: object) -> bool:
    """Whether a name or a category, or one in a list, stands for those that the data will give."""
    return any(map(is_learnt, value)) if isinstance(value, list) else ANY_TEXT in str(value)


def plain_name(name: str) -> str:
    """That of a field that may be absent is the one that it has if present."""
    return re.sub(f"{_NO_TEXT}[\ufdd1-\ufdef]*", "", name)


def stand_ins(table: str | None, name: str) -> list[Cell]:
    """For learnt categories. Two, as the first may be dropped. They differ between fields."""
    own = "".join(chr(0xFDE0 + int(digit, 16)) for digit in name.encode(errors="replace").hex())
    return [ANY_TEXT + own + mark for mark in "\ufdde\ufddf"]


def with_families(schema: Schema, untyped: Collection[str] = (), doubtful: Collection[str] = ()) -> Schema:
    """Closes a schema. Further fields and `untyped` ones may have any type. `doubtful` ones may be absent."""
    fields = [_perhaps(each) if each.name in doubtful else each for each in schema.without(untyped)]
    patterns = [ANY_TEXT] * schema.is_open + [name + _NO_TEXT for name in untyped]
    fields += (Field(pattern, type) for pattern in patterns for type in DataType)
    marked = (replace(each, name=_WILDCARD.sub(ANY_TEXT + _MARKS[each.type], each.name)) for each in fields)
    return Schema().with_fields(*marked)


def _perhaps(field: Field) -> Field:
    return field if is_learnt(field.name) else replace(field, name=field.name + _NO_TEXT)


def common(schemas: Sequence[Schema]) -> Schema:
    """What is known whichever of these holds."""
    agreed = {
        each.name for each in schemas[0] if all(other.by_name.get(each.name) == each for other in schemas)
    }
    fields = (each if each.name in agreed else _perhaps(each) for schema in schemas for each in schema)
    return with_families(Schema(tuple(fields)))


def _pattern(family: Field) -> str:
    return ".*".join(map(re.escape, _WILDCARD.split(plain_name(family.name))))


def families_of(name: str, schema: Schema) -> list[Field]:
    """Those whose pattern says the most about the name."""
    found = [f for f in schema if is_learnt(f.name) and re.fullmatch(_pattern(f), name, re.DOTALL)]
    plain = [plain_name(each.name) for each in found]
    ranks = [(not is_learnt(each), len(_WILDCARD.sub("", each))) for each in plain]
    return [each for each, rank in zip(found, ranks, strict=True) if rank == max(ranks)]


def settled(schema: Schema, dtypes: Mapping[str, str]) -> Schema:
    """With the fields of a frame that has been computed in place of the families."""
    types = {dtype: type for type, dtype in reversed(DTYPES.items())}

    def field(name: str) -> Field:
        if name in schema:
            return schema[name]
        families = (
            each for each in families_of(name, schema) if dtypes[name] in (DTYPES[each.type], "object")
        )
        return replace(next(families, Field(name, types.get(dtypes[name], DataType.STRING))), name=name)

    return Schema(tuple(map(field, dtypes)))


@dataclass(frozen=True)
class Selection:
    """What remains of a selector for when the code runs."""

    schema: Schema
    matches: str | None = None
    unless: str | None = None
    without: tuple[str, ...] = ()

    @property
    def is_partial(self) -> bool:
        return bool(self.matches or self.unless or self.without)

    def code(self, frame: Code, names: Sequence[str]) -> Code:
        """The members of these families."""
        families = [self.schema[name] for name in names]
        plain = [plain_name(name) for name in names]
        if not is_learnt(plain) and len(set(plain)) == sum(plain_name(n) in plain for n in self.schema.names):
            return call("those_present", frame, plain)
        pattern = f"(?s)^({'|'.join(dict.fromkeys(map(_pattern, families)))})$"
        named = (plain_name(name) for name in self.schema.names if plain_name(name) not in plain)
        others = dict.fromkeys([*(name for name in named if not is_learnt(name)), *self.without])
        without = [name for name in others if re.search(pattern, name)]
        dtypes = dict.fromkeys(DTYPES[each.type] for each in families).keys()
        options = {"without": without, "matches": self.matches, "unless": self.unless}
        return call("fields_like", frame, pattern, dtypes, **{k: v for k, v in options.items() if v})


def select(node: Node, schema: Schema, table: str) -> tuple[list[str], Selection]:
    """The fields and families of a name, a selector or a list of those."""
    names, selections = [], set()
    for item in as_items(node):
        if not isinstance(item, Entries):
            names.append(schema.find(item, table).name)
            continue
        taken = [each for each in schema if _takes(item, each)]
        names += (each.name for each in taken)
        if is_learnt([plain_name(each.name) for each in taken]):
            selections.add(_remainder(item, schema))
    if len(selections) > 1:
        raise node.error("only one selector of a list can take fields that the data names")
    return names, selections.pop() if selections else Selection(schema)


def _takes(selector: Entries, field: Field) -> bool:
    """Of a family: whether it may take some member."""
    field = replace(field, name=plain_name(field.name))
    is_family = is_learnt(field.name)
    if not select_fields(selector.without("except", *_NAME_TESTS * is_family), Schema((field,)), "", {}):
        return False
    for each in as_items(selector.get("except")):
        if not isinstance(each, Entries):
            if as_text(each) == field.name:
                return False
        elif not (is_family and any(map(each.get, _NAME_TESTS))) and _takes(each, field):
            return False
    return True


def _remainder(selector: Entries, schema: Schema) -> Selection:
    without, unless = [], []
    for each in as_items(selector.get("except")):
        if not isinstance(each, Entries):
            without.append(as_text(each))
        elif (test := _name_test(each)) or each.get("except"):
            if not test or each.without(*_NAME_TESTS).entries:
                raise each.error("where the data names fields, `except` selects by name or by type, not both")
            unless.append(test)
    joined = unless[0] if len(unless) == 1 else "|".join(f"(?:{each})" for each in unless)
    return Selection(schema, _name_test(selector), joined, tuple(without))


def _name_test(selector: Entries) -> str | None:
    pattern = as_text(node) if (node := selector.get("matches")) else None
    if not selector.get("among"):
        return pattern
    listed = map(as_text, as_items(selector.get("among")))
    return f"^({'|'.join(re.escape(name) for name in listed if re.search(pattern or '', name))})$"
