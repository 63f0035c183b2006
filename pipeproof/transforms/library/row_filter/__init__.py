from pipeproof.metamodel.outline import as_entries
from pipeproof.ocl import tree
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, TupleType
from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Rows, Use

_TESTS = p.Group(
    {
        "range": Parameter(p.Ranges(), "The field is in the interval.", []),
        "values": Parameter(p.ListOf(p.Value("source")), "The field has one of these values.", []),
        "missing": Parameter(p.Flag(), "The field is missing or, with false, is not."),
        "rows": Parameter(p.Ranges(p.ROW_NUMBER), "The number of the row, from 1, is in the interval.", []),
        "where": Parameter(p.RowExpression(BOOLEAN), "The expression is true, and not undefined."),
    }
)


def _effect(use: Use) -> Effect:
    side = use.one_of("keep", "drop")
    written = as_entries(use.given.entries[side])
    written.allow_only(_TESTS.parts, side)
    tests = [name for name in _TESTS.parts if written.get(name)]
    if not tests or (len(tests) > 1 and {"rows", "where"} & set(tests)):
        raise use.error(f"{side} takes one of {', '.join(_TESTS.parts)}", side)
    if tests[0] not in ("rows", "where"):
        if not use.has_source:
            raise use.error(f"`{tests[0]}` needs a `field` to look at")
        use.assume(DataType.DOUBLE if "range" in tests else DataType.STRING)
    if None in use[side]["values"]:
        raise use.error("a missing cell matches no value", side, "Use `missing: true`.")
    where = use[side]["where"]
    is_by_number = "rows" in tests or bool(where and where.uses_row_number)
    use.only_with("rows" in tests, "`rows`", "orderBy")
    edges = [
        {"field": name, "value": float(other.value)}
        for name, other in (where.operands_of("<", "<=", ">", ">=", "=", "<>") if where else [])
        if use.schema[name].is_computed and isinstance(other, tree.Literal) and other.type in (INTEGER, REAL)
    ]
    is_noisy = bool(edges) or ("range" in tests and use.source.is_computed)
    needs_order = is_by_number and not use["orderBy"]
    return Effect(
        use.schema,
        rows=Rows.DEFINED,
        needs_order=needs_order,
        has_doubtful_rows=is_noisy,
        details={"edges": edges},
    )


DEFINITION = Definition(
    "rowFilter",
    "Keeps or drops rows. A missing cell matches no range and no value, so `drop` keeps its row.",
    {
        "field": Parameter(p.FieldNames(), "The fields to look at, one after another."),
        "keep": Parameter(_TESTS, "Keeps the rows that match."),
        "drop": Parameter(_TESTS, "Drops the rows that match."),
        "orderBy": p.ORDER_BY,
    },
    _effect,
    each_field=True,
    details={"edges": p.sequence_of(TupleType((("field", STRING), ("value", REAL))))},
    example='rowFilter: {field: age, keep: {range: "[18, inf)"}}',
)
