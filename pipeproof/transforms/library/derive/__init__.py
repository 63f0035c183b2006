from pipeproof.ocl import tree
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, VOID, Type, conforms
from pipeproof.tables.schema import DataType
from pipeproof.transforms import parameters as p
from pipeproof.transforms.definition import Definition, Effect, Parameter, Use
from pipeproof.transforms.expressions import Expression, ocl_type
from pipeproof.transforms.schema import Field
from pipeproof.transforms.times import TIMES_MADE_BY

_TYPES: dict[Type, DataType] = {
    INTEGER: DataType.INTEGER,
    REAL: DataType.DOUBLE,
    BOOLEAN: DataType.BOOLEAN,
    STRING: DataType.STRING,
    VOID: DataType.STRING,
}


def _type_of(node: tree.Expression, use: Use) -> DataType | None:
    """In OCL a date is text, so the field or the call that it comes from has to tell."""
    if (
        isinstance(node, tree.TuplePart)
        and isinstance(node.source, tree.Variable)
        and node.source.name == "self"
    ):
        return use.schema[node.name].type
    if isinstance(node, tree.LibraryCall) and node.name in TIMES_MADE_BY:
        return TIMES_MADE_BY[node.name]
    if isinstance(node, tree.LibraryCall) and node.name in ("plusDays", "inZone"):
        return _type_of(node.arguments[0], use)
    if isinstance(node, tree.If):
        branches = {_type_of(each, use) for each in (node.then, node.otherwise) if each.type is not VOID}
        return branches.pop() if len(branches) == 1 else _TYPES.get(node.type)
    return _TYPES.get(node.type)


def _effect(use: Use) -> Effect:
    expression: Expression = use["expression"]
    actual = expression.written.type
    type = use["type"] or _type_of(expression.written, use)
    if type is None:
        raise use.error(f"a cell holds a number, a text or a Boolean, but this is {actual}", "expression")
    if not conforms(actual, ocl_type(Field("", type))):
        hint = "Add .floor() or .round()." if (actual, type) == (REAL, DataType.INTEGER) else None
        raise use.error(f"the expression is {actual}, which is no {type}", "expression", hint)
    schemas = [use.schema, *(use.around.tables[name] for name in expression.tables)]
    read = [field for schema in schemas for field in schema if field.name in expression.fields]
    if type is DataType.DOUBLE and not use["type"] and any(field.type is DataType.FLOAT for field in read):
        type = DataType.FLOAT
    is_private = any(field.is_private for field in read)
    field = Field(use["derived"], type, tags=("pii",) * is_private, is_computed=type.is_inexact)
    terms = [name for name, _ in expression.operands_of("+", "-") if use.schema[name].type.is_numeric]
    return use.write(field, needs_order=expression.uses_row_number, details={"terms": terms})


DEFINITION = Definition(
    "derive",
    "Computes a field from the others in its row. An undefined result is a missing cell.",
    {
        "derived": Parameter(p.Text(), "The field that it adds or replaces.", required=True),
        "expression": Parameter(p.RowExpression(), "Its value.", required=True),
        "type": Parameter(p.TypeName(), "Its type. By default, that of the expression."),
    },
    _effect,
    details={"terms": p.FieldNames.type},
    example="derive: {derived: total, expression: price * quantity}",
)
