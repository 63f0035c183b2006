"""OCL as pandas on whole columns. What has no form here is left to `RowPrinter`, one row at a time."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pipeproof.generators.expressions import Binding, Forms, Printed, Printer, Untranslatable, if_chain
from pipeproof.generators.pandas.code import DTYPES, Code, call, identifier, literal
from pipeproof.generators.pandas.row_printer import RowPrinter, as_null_test, python_pattern
from pipeproof.ocl import tree
from pipeproof.ocl.instances import InstanceWorld
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.types import BOOLEAN, INTEGER, REAL, STRING, VOID, Type
from pipeproof.ocl.values import Collection
from pipeproof.tables.schema import DataType
from pipeproof.transforms.expressions import Expression, walk
from pipeproof.transforms.schema import Schema

_TYPES: dict[Type, DataType] = {
    INTEGER: DataType.INTEGER,
    REAL: DataType.DOUBLE,
    BOOLEAN: DataType.BOOLEAN,
    STRING: DataType.STRING,
}
_MOMENTS = (DataType.DATE, DataType.DATE_TIME)
_MAKES_MOMENT = {"toDate": DataType.DATE, "toDateTime": DataType.DATE_TIME, "inZone": DataType.DATE_TIME}
_PARTS = {name: name for name in ("year", "month", "day", "hour", "minute", "second")}
_PARTS |= {"dayOfWeek": "isocalendar().day", "dayOfYear": "day_of_year"}

# An operand is a column, unless it is wanted as: `any` (also a scalar), `fixed` (only a scalar), `pattern`
# (a fixed regular expression), `moments` (a column of dates or times), or `parsed` (also ISO text).
FORMS: Forms = {
    **{name: (f"{{0:any}} {name} {{1:any}}", Binding.COMPARISON) for name in ("<", "<=", ">", ">=")},
    **{name: f'{{0:moments}}.dt.{part}.astype("Int64")' for name, part in _PARTS.items()},
    "=": "same({0}, {1})",
    "<>": ("~same({0}, {1})", Binding.UNARY),
    "isUndefined": '{0:raw}.isna().astype("boolean")',
    "isDefined": '{0:raw}.notna().astype("boolean")',
    "and": ("{0:any} & {1:any}", Binding.AND),
    "or": ("{0:any} | {1:any}", Binding.OR),
    "xor": ("{0:any} ^ {1:any}", Binding.XOR),
    "implies": ("~({0}) | {1:any}", Binding.OR),
    "not": ("~{0}", Binding.UNARY),
    "+": ("{0:any} + {1:any}", Binding.SUM),
    "concat": ("{0:any} + {1:any}", Binding.SUM),
    "-": ("{0:any} - {1:any}", Binding.SUM),
    "*": ("{0:any} * {1:any}", Binding.PRODUCT),
    "/": ("{0:any} / nonzero({1})", Binding.PRODUCT),
    "neg": ("-{0}", Binding.UNARY),
    "div": "quotient({0}, {1})",
    "mod": "remainder({0}, {1})",
    "abs": "{0}.abs()",
    "Real.min": "np.minimum({0:any}, {1:any})",
    "Real.max": "np.maximum({0:any}, {1:any})",
    **dict.fromkeys(("Integer.floor", "Integer.ceil", "Integer.round"), "{0}.copy()"),
    "floor": "whole_numbers(np.floor({0}))",
    "ceil": "whole_numbers(np.ceil({0}))",
    "round": "whole_numbers(round_half_up({0}))",
    "sign": 'np.sign({0}).astype("Int64")',
    "sqrt": "finite(np.sqrt, {0})",
    "pow": "finite(np.power, {0}, {1})",
    "exp": "finite(np.exp, {0})",
    "ln": "finite(np.log, {0})",
    "log10": "finite(np.log10, {0})",
    "Real.toReal": '{0}.astype("Float64")',
    "toText": 'to_text({0}.astype("Float64"))',
    **dict.fromkeys(("Integer.toString", "Boolean.toString", "String.toString"), "to_text({0:raw})"),
    "String.size": "{0}.str.len()",
    "toUpper": '{0}.map(str.upper, na_action="ignore").astype("string")',
    "toLower": '{0}.map(str.lower, na_action="ignore").astype("string")',
    "trim": r'{0}.str.strip(" \t\n\r\f\v")',
    "startsWith": "{0}.str.startswith({1:fixed})",
    "endsWith": "{0}.str.endswith({1:fixed})",
    "contains": "{0}.str.contains({1:fixed}, regex=False)",
    "replace": "{0}.str.replace({1:nonempty}, {2:fixed})",
    "matches": "{0}.str.fullmatch({1:pattern})",
    "toInteger": "digits_to_integers({0})",
    "String.toReal": "to_doubles({0})",
    "toDate/1": "date_of({0:parsed})",
    "toDate/2": "date_of(to_moments({0}, {1:fixed}))",
    "toDateTime/1": "in_utc({0:parsed})",
    "toDateTime/2": "to_moments({0}, {1:fixed})",
    "formatTime": "format_moments({0:moments}, {1:fixed})",
    "inZone": "in_zone(in_utc({0:parsed}), {1:fixed})",
    "plusDays": "plus_days({0:moments}, {1})",
    "daysUntil": '(date_of({1:parsed}) - date_of({0:parsed})).dt.days.astype("Int64")',
    "secondsUntil": '(in_utc({1:moments}) - in_utc({0:moments})).dt.total_seconds().astype("Float64")',
    "includes": "is_among({1}, {0:list})",
    "excludes": ("~is_among({1}, {0:list})", Binding.UNARY),
}


@dataclass(frozen=True)
class Column(Printed):
    type: DataType = DataType.STRING


class ColumnPrinter(Printer):
    language, forms = "pandas", FORMS

    def __init__(self, expression: Expression, schema: Schema, table: Callable[[str], Code]) -> None:
        self.expression, self.schema, self.table = expression, schema, table
        self.lets: list[tree.Let] = []
        self._printed: dict[tuple[tree.Expression, ...], Column] = {}

    def converted(self, node: tree.Expression, type: DataType) -> Printed:
        if node.type is VOID:
            return Printed(call("constant", Code("df"), None, DTYPES[type]))
        printed = self.print(node)
        if DTYPES[printed.type] == DTYPES[type] and type is not DataType.TIME:
            return printed
        if type.is_numeric:
            return Printed(f"{printed.within(Binding.ATOM)}.astype({literal(DTYPES[type])})")
        if type is DataType.STRING:
            return Printed(f"to_text({printed.text})")
        parser = "in_utc" if printed.type in _MOMENTS else "clock_moments"
        form = {DataType.DATE: "date_of({})", DataType.TIME: "time_of({})"}.get(type, "{}")
        return Printed(form.format(f"{parser}({printed.text})"))

    def print(self, node: tree.Expression) -> Column:
        """A node is asked for its type and for its text, which would double the work at each level."""
        key = (node, *self.lets)
        if key not in self._printed:
            self._printed[key] = self._print(node)
        return self._printed[key]

    def _print(self, node: tree.Expression) -> Column:
        type = _TYPES.get(node.type)
        if type is None:
            raise Untranslatable(node, self.language)
        if _is_constant(node):
            return Column(call("constant", Code("df"), _value_of(node), DTYPES[type]), type=type)
        try:
            printed = super().print(node)
        except Untranslatable:
            return Column(self._by_row(node, type), type=type)
        return printed if isinstance(printed, Column) else Column(printed.text, printed.binding, type)

    def call(self, node: tree.LibraryCall) -> Printed:
        node = as_null_test(node)
        first, last = node.arguments[0], node.arguments[-1]
        if node.name in ("=", "<>", "includes", "excludes"):
            ours = getattr(first.type, "element", first.type)
            if ours != last.type and {ours, last.type} != {INTEGER, REAL}:
                raise Untranslatable(node, self.language)
        form = self.form_of(node)
        if _is_constant(last) and (value := _value_of(last)) is not None:
            if node.name in ("=", "<>"):
                form = (
                    "{0}.eq({1:fixed}).fillna(False)"
                    if node.name == "="
                    else "{0}.ne({1:fixed}).fillna(True)"
                )
            elif node.name == "/" and value:
                form = ("{0} / {1:fixed}", Binding.PRODUCT)
        printed = self.apply(form, node.arguments)
        type = self.print(first).type if node.name == "plusDays" else _MAKES_MOMENT.get(node.name)
        if node.type is REAL and node.name in ("min", "max") and first.type is not REAL:
            return Printed(f'{printed.text}.astype("Float64")')
        return Column(printed.text, printed.binding, type) if type else printed

    def operand(self, node: tree.Expression, wanted: str | None) -> Printed:
        value = _value_of(node) if _is_constant(node) else None
        if wanted == "list":
            return Printed(literal(list(value.items)) if isinstance(value, Collection) else self._once(node))
        if (
            wanted in ("any", "fixed", "nonempty", "pattern")
            and value is not None
            and (value or wanted != "nonempty")
        ):
            if wanted == "pattern":
                return Printed(self._pattern(node, str(value)))
            return Printed(literal(value), Binding.UNARY if literal(value).startswith("-") else Binding.ATOM)
        if wanted in ("fixed", "nonempty", "pattern"):
            raise Untranslatable(node, self.language)
        printed = self.print(node)
        if printed.type in _MOMENTS:
            return printed if wanted in ("moments", "parsed", "raw") else Printed(f"to_text({printed.text})")
        if wanted == "moments":
            raise Untranslatable(node, self.language)
        return Printed(f"iso_moments({printed.text})") if wanted == "parsed" else printed

    def _pattern(self, node: tree.Expression, pattern: str) -> str:
        """pandas hands a pattern to Arrow or to `re`, so it may have only what both read alike."""
        if re.search(r"\(\?|\\[^\W\d_]|\\\d|[*+?}]\+|\$|\[\[", pattern):
            raise Untranslatable(node, self.language)
        return literal(f"(?:{python_pattern(pattern)})" if "|" in pattern else python_pattern(pattern))

    def structure(self, node: tree.Expression) -> Printed:
        match node:
            case tree.TuplePart(source=tree.Variable(name="self")):
                type = self.schema[node.name].type
                return Column(
                    f"df[{literal(node.name)}]", type=DataType.STRING if type is DataType.TIME else type
                )
            case tree.Variable() if any(each.name == node.name for each in self.lets):
                place = max(place for place, each in enumerate(self.lets) if each.name == node.name)
                return self._under(self.lets[:place], self.lets[place].value, _TYPES[node.type])
            case tree.Variable(name="rowNumber"):
                return Printed('pd.Series(range(1, len(df) + 1), df.index, "Int64")')
            case tree.Let():
                return self._under([*self.lets, node], node.body, _TYPES[node.type])
            case tree.If():
                return self._choice(node)
        raise Untranslatable(node, self.language)

    def _choice(self, node: tree.If) -> Column:
        """A chain of `else if` is written flat, as Python limits how deep brackets nest."""
        cases, otherwise = if_chain(node)
        branches = [*(then for _, then in cases), otherwise]
        types = {self.print(each).type for each in branches if each.type is not VOID}
        type = types.pop() if len(types) == 1 else _TYPES[node.type]
        pairs = [
            (Code(self.converted(test, DataType.BOOLEAN).text), self._branch(then, type))
            for test, then in cases
        ]
        ending = self._branch(otherwise, type), DTYPES[type]
        if len(pairs) == 1:
            return Column(call("choose", *pairs[0], *ending), type=type)
        listed = Code(f"[{', '.join(f'({test}, {then})' for test, then in pairs)}]")
        return Column(call("choose_first", listed, *ending), type=type)

    def _branch(self, node: tree.Expression, type: DataType) -> Code:
        return literal(_value_of(node)) if _is_constant(node) else Code(self.converted(node, type).text)

    def _under(self, lets: list[tree.Let], node: tree.Expression, type: DataType) -> Column:
        outer, self.lets = self.lets, lets
        try:
            if type is not DataType.DOUBLE:
                return self.print(node)
            printed = self.converted(node, type)
            return Column(printed.text, printed.binding, type)
        finally:
            self.lets = outer

    def _closed(self, node: tree.Expression) -> tree.Expression:
        """Within the `let`s around it that it needs."""
        for each in reversed(self.lets):
            if each.name in tree.free_variables(node):
                node = tree.Let(node.type, each.name, each.value, node)
        return node

    def _once(self, node: tree.Expression) -> str:
        """A value that is the same for all rows."""
        node = self._closed(node)
        if not tree.free_variables(node) <= set(self.expression.tables):
            raise Untranslatable(node, self.language)
        return (
            RowPrinter({}, {name: f"Rows({self.table(name)})" for name in self.expression.tables})
            .print(node)
            .text
        )

    def _by_row(self, node: tree.Expression, type: DataType) -> str:
        node = self._closed(node)
        free, nodes = tree.free_variables(node), list(walk(node))
        tables: dict[str, str] = {}
        for name in (name for name in self.expression.tables if name in free):
            tables[name] = identifier(name, tables.values(), "_rows")
        parts = [each for each in nodes if isinstance(each, tree.TuplePart) and _is_self(each.source)]
        is_whole = sum(map(_is_self, nodes)) > len(parts)
        frame = "df" if is_whole else f"df[{literal(dict.fromkeys(each.name for each in parts).keys())}]"
        if "rowNumber" in free:
            frame += ".assign(rowNumber=range(1, len(df) + 1))"
        body = RowPrinter({"self": "row", "rowNumber": 'row["rowNumber"]'}, tables).print(node).text
        function = Code(f"lambda {', '.join(['row', *tables.values()])}: {body}")
        return call("by_row", Code(frame), DTYPES[type], function, *map(self.table, tables))


def _is_self(node: tree.Expression) -> bool:
    return isinstance(node, tree.Variable) and node.name == "self"


def _is_constant(node: tree.Expression) -> bool:
    return not tree.free_variables(node)


def _value_of(node: tree.Expression) -> Any:
    return node.value if isinstance(node, tree.Literal) else Interpreter(InstanceWorld()).evaluate(node, {})
