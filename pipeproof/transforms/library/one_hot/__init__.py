from typing import Any

from pipeproof.ocl.types import ANY
from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use, Write
from pipeproof.transforms.schema import Cell, Field
from pipeproof.transforms.selectors import select_fields


def _categories(use: Use, field: Field, table: str | None) -> list[Cell]:
    if use["categories"] or (field.values and not use["learnFrom"]):
        return list(use["categories"] or field.values)
    earlier = [pair["value"] for pair in use["seenIn"] if pair["key"] == field.name]
    tables = [*earlier, use["learnFrom"] or table]
    seen: list[Any] = [
        cell for each in tables for cell in use.distinct_values(field.name, each, ascending=False)
    ]
    return sorted(set(seen)) if use["categoryOrder"] == "ascending" else list(dict.fromkeys(seen))


def _pattern(use: Use) -> str:
    if use["namesIfShared"]:
        table = use.around.table_name
        siblings = select_fields(use.given.entries["field"], use.around.tables[table], table, {})
        spelled = [
            p.name_for("{value}", "", cell) for each in siblings for cell in _categories(use, each, table)
        ]
        if len(set(spelled)) < len(spelled):
            return str(use["namesIfShared"])
    return str(use["names"])


def _effect(use: Use) -> Effect:
    use.only_with(use["categories"] is None, "learnt categories", "learnFrom", "seenIn", "categoryOrder")
    p.check_learning(use)
    source = use.source
    categories, pattern = _categories(use, source, None), _pattern(use)
    if None in categories:
        raise use.error("a category cannot be null", "categories", "Use `missing: category`.")
    encoded = [*categories[use["dropFirst"] :], *[None] * (use["missing"] == "category")]
    kept = use.schema if use["keep"] else use.schema.without([source.name])
    names = [p.name_for(pattern, source.name, use["missingName"] if c is None else c) for c in encoded]
    p.check_new_names(use, names, kept, "names")
    schema = kept.with_fields(
        *(
            Field(
                name,
                DataType(use["type"]),
                tags=source.tags,
                other_names=p.other_names_for(pattern, source.name, each),
            )
            for name, each in zip(names, encoded, strict=True)
        )
    )
    writes = [Write(name, source.name, {"category": each}) for name, each in zip(names, encoded, strict=True)]
    return Effect(schema, writes, details={"allCategories": categories})


DEFINITION = Definition(
    "oneHot",
    "Replaces a field by one for each category, which says whether the row has it.",
    {
        "field": p.FIELD,
        "categories": Parameter(
            p.ListOf(p.Value("source")),
            "By default, the field's declared `values`, or else those that occur.",
        ),
        "learnFrom": p.LEARN_FROM,
        "seenIn": Parameter(
            p.Pairs(p.Text(), p.TableName()),
            "For a field, an earlier table whose values are categories too.",
            {},
        ),
        "categoryOrder": Parameter(
            p.Choice("ascending", "appearance"), "The order of learnt categories.", "ascending"
        ),
        "dropFirst": Parameter(p.Flag(), "Leaves out the first category.", False),
        "missing": Parameter(
            p.Choice("zeros", "category", "missing"),
            "A missing value gives zeros (pandas), a field of its own (`dummy_na`), or missing cells.",
            "zeros",
        ),
        "missingName": Parameter(p.Text(), "What `{value}` is for the field of missing values.", "nan"),
        "names": Parameter(p.Text(), "How the new fields are named.", "{field}_{value}"),
        "namesIfShared": Parameter(
            p.Text(), "Takes the place of `names` if two of the fields share a category."
        ),
        "type": Parameter(
            p.Choice("integer", "boolean"), "1 and 0, or true and false (`get_dummies`).", "integer"
        ),
        "keep": Parameter(p.Flag(), "Keeps the field too.", False),
    },
    _effect,
    each_field=True,
    details={"category": ANY, "allCategories": p.sequence_of(ANY)},
    example="oneHot: {field: size, learnFrom: train, dropFirst: true}",
)
