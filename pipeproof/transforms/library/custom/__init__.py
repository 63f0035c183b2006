import re
from dataclasses import replace

from pipeproof.metamodel.outline import as_entries
from pipeproof.transforms import parameters as p
from pipeproof.transforms.declarations import declared_column, declared_field
from pipeproof.transforms.definition import Definition, Effect, Order, Parameter, Rows, Use, Write
from pipeproof.transforms.library.custom.pipes import pipe_effect
from pipeproof.transforms.schema import Schema

_ROWS = {"same": Rows.SAME, "some": Rows.DRAWN, "any": Rows.UNKNOWN}
_IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*[:.][^\W\d]\w*")


def _effect(use: Use) -> Effect:
    for key in ("function", "pipe"):
        if use[key] and not _IMPORT_PATH.fullmatch(use[key]):
            raise use.error("this is no import path", key, f"Write it like package.module:{key}.")
    if use["pipe"]:
        use.only_with(False, "a `function`", "into")
        use.one_of("function", "pipe")
    use.only_with(bool(use["pipe"] or use["function"]), "a pipe", "fit", "learnFrom")
    left, written = pipe_effect(use) if use["pipe"] else (use.schema, [])
    added = []
    for name, node in as_entries(use.given.get("adds")).entries.items():
        column = declared_column(name, node)
        added.append(declared_field(replace(column, is_blank=column.type is None), node))
    kept = left.without(use["removes"]) if use["keeps"] == "all" else Schema()
    changed = [use.schema[name] for name in use["changes"]]
    changed += [left[name] for name in written if name not in use["removes"]]
    schema = replace(kept.with_fields(*changed, *added), is_open=kept.is_open or use["open"])
    writes = [
        Write(name, details={"isDeclared": name in use["adds"]})
        for name in dict.fromkeys(field.name for field in [*changed, *added])
    ]
    rows = _ROWS[use["rows"]]
    return Effect(
        schema, writes, rows=rows, order=Order.KEPT if rows is Rows.SAME else Order.FREE, is_opaque=True
    )


DEFINITION = Definition(
    "custom",
    "A step that the model does not look into, such as a learner. Its `pre` and `post` say what must hold.",
    {
        "function": Parameter(
            p.Text(),
            "What generated code calls with the frames, as `package.module:function`. `verify` never does.",
        ),
        "pipe": Parameter(
            p.Text(),
            "A [Pipe](schemaflow.md), as `package.module:Name`. Every command imports it, "
            "to read what it declares.",
        ),
        "fit": Parameter(p.Pairs(p.Text(), p.Text()), "The parameters of a pipe's `fit`.", {}),
        "learnFrom": Parameter(p.TableName(), "Fits a pipe on this table, and not on the input."),
        "with": Parameter(p.ListOf(p.TableName()), "Further tables that it reads.", []),
        "adds": Parameter(p.Declarations(), "The fields that it adds, declared like those of an input.", {}),
        "changes": Parameter(p.FieldNames(), "The fields whose values it may change.", []),
        "removes": Parameter(p.FieldNames(), "The fields that it removes.", []),
        "keeps": Parameter(p.Choice("all", "none"), "Whether the other fields stay, unchanged.", "all"),
        "open": Parameter(p.Flag(), "It may add fields that are not declared.", False),
        "rows": Parameter(
            p.Choice(*_ROWS), "It keeps every row, keeps some, or makes rows of its own.", "same"
        ),
        "into": Parameter(p.ListOf(p.Text()), "The names of its tables, if it leaves several."),
        "reason": Parameter(p.Text(), "Why the step is opaque. The report repeats it."),
    },
    _effect,
    details={"isDeclared": p.Flag.type},
    example='custom: {function: "models:score", adds: {risk: double}}',
)
