"""Row filters and row splitters. A splitter sends the rows that its filter drops to port 2."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from pipeproof.errors import PipeproofError
from pipeproof.importers.knime.columns import NUMBERS, TIMES, Kind, Table
from pipeproof.importers.knime.expressions import terms
from pipeproof.importers.knime.expressions.rules import read_rules, verdict
from pipeproof.importers.knime.expressions.terms import NULL, Term, joined, term
from pipeproof.importers.knime.settings import Settings, Untranslatable
from pipeproof.importers.knime.translation import Context, Output, call, translates
from pipeproof.metamodel.outline import Scalar
from pipeproof.tables.schema import DataType
from pipeproof.transforms.cells import read_cell
from pipeproof.transforms.schema import Field

_COMPARISONS = {"LT": "<", "LTE": "<=", "GT": ">", "GTE": ">="}
_ROW_NUMBER = Term("rowNumber", Kind.LONG, is_known=True)


@dataclass
class _Test:
    spelled: dict[str, Any]
    field: str | None = None


def _where(condition: Term) -> _Test:
    return _Test({"where": condition.text})


def _filtered(node: Context, test: _Test, includes: bool) -> list[Output]:
    sides = ["keep", "drop"] if includes else ["drop", "keep"]
    is_splitter = "Splitter" in node.node.factory or "2Port" in node.node.factory
    return [
        Output([call("rowFilter", field=test.field, **{side: test.spelled})], ports=(port,))
        for port, side in enumerate(sides[: 1 + is_splitter], 1)
    ]


@translates("rules.engine.RuleEngineFilterNodeFactory", "rules.engine.RuleEngineSplitterNodeFactory")
def rule_based_row_filter(node: Context) -> list[Output]:
    condition = verdict(read_rules(node.model.texts("rules"), node.table))
    return _filtered(node, _where(condition), node.model.flag("include"))


@translates("preproc.filter.row.RowFilterNodeFactory", "preproc.filter.row.RowFilter2PortNodeFactory")
def old_row_filter(node: Context) -> list[Output]:
    rule = node.model.part("rowFilter")
    if rule.get("RowFilter_TypeID") == "RowNumber_RowFilter":
        last = rule.whole("RowRangeEnd")
        rows = f"[{rule.whole('RowRangeStart') + 1}, " + ("inf)" if last < 0 else f"{last + 1}]")
        return _filtered(node, _Test({"rows": rows}), rule.flag("RowRangeInclude"))
    tests = {"RangeVal_RowFilter": _range, "StringComp_RowFilter": _pattern, "MissingVal_RowFilter": _missing}
    read = rule.choice("RowFilter_TypeID", tests)
    return _filtered(node, read(rule, node.table, rule.text("ColumnName")), rule.flag("include"))


def _missing(rule: Settings, table: Table, name: str) -> _Test:
    return _Test({"missing": True}, table.need(name))


def _range(rule: Settings, table: Table, name: str) -> _Test:
    low, high = (_bound(rule.part(side)) for side in ("lowerBound", "upperBound"))
    bounds = {symbol: bound for symbol, bound in ((">=", low), ("<=", high)) if bound}
    if not bounds:
        raise Untranslatable("its range has no bounds")
    kinds = {table.kind(name), *(each.kind for each in bounds.values())}
    if kinds <= {*NUMBERS, Kind.UNKNOWN}:
        left, right = f"[{low.constant}" if low else "(-inf", f"{high.constant}]" if high else "inf)"
        return _Test({"range": f"{left}, {right}"}, name)
    if kinds - {Kind.UNKNOWN} != {Kind.STRING}:
        raise Untranslatable(f"its range does not have the type of {name!r}")
    cell = terms.column(table, name)
    return _where(joined("and", [cell.op(symbol, bound) for symbol, bound in bounds.items()]))


def _bound(cell: Settings) -> Term | None:
    stated = cell.get("datacell")
    if stated is None:
        return None
    kind, key = Kind.of_class(stated), stated.rpartition(".")[2]
    if kind not in {*NUMBERS, Kind.STRING}:
        raise Untranslatable(f"a bound of the type {key} is not supported")
    value = cell.part(stated)
    return term(value.text(key) if kind is Kind.STRING else value.number(key))


def _pattern(rule: Settings, table: Table, name: str) -> _Test:
    pattern, minds_case = rule.text("Pattern"), rule.flag("CaseSensitive")
    text = terms.column(table, name).as_text()
    if rule.flag("isRegExpr", False):
        return _where(terms.matches(text, pattern, "ms" if minds_case else "ims"))
    if rule.flag("hasWildCards", False):
        return _where(terms.like(text, pattern, minds_case))
    if table.kind(name) is Kind.STRING and (minds_case or pattern.lower() == pattern.upper()):
        return _Test({"values": [pattern]}, name)
    return _where(_same_text(text, pattern, minds_case))


def _same_text(text: Term, other: str, minds_case: bool) -> Term:
    if minds_case or other.lower() == other.upper():
        return text.op("=", other)
    return text.call("equalsIgnoreCase", Kind.BOOLEAN, other)


@translates("preproc.filter.row3.RowFilterNodeFactory", "preproc.filter.row3.RowSplitterNodeFactory")
def row_filter(node: Context) -> list[Output]:
    tests = [_predicate(each, node.table) for each in node.model.parts("predicates")]
    if not tests:
        raise Untranslatable("it has no criterion")
    condition = joined(node.model.choice("matchCriteria", {"AND": "and", "OR": "or"}), tests)
    includes = node.model.choice("outputMode", {"MATCHING": True, "NON_MATCHING": False})
    forgets = node.model.choice("domains", {"RETAIN": False, "COMPUTE": True}, "RETAIN")
    return [replace(each, forgets_domains=forgets) for each in _filtered(node, _where(condition), includes)]


def _subject(predicate: Settings, table: Table) -> Term:
    special = predicate.get("columnV2/specialChoice_Internals") or predicate.get("columnV2/specialChoice")
    name = predicate.get("columnV2/regularChoice") or predicate.get("column/selected")
    if name == "<row-numbers>" or (name is None and special == "ROW_NUMBER"):
        return _ROW_NUMBER
    if name in (None, "<row-keys>"):
        raise Untranslatable("it looks at row ids, which a model does not have")
    return terms.column(table, name or "")


def _predicate(predicate: Settings, table: Table) -> Term:
    """Undefined counts as false, which is right as no criterion is negated by itself."""
    cell, operator = _subject(predicate, table), predicate.text("operator")
    plain = {"IS_MISSING": ("=", NULL), "IS_NOT_MISSING": ("<>", NULL)}
    plain |= {"IS_TRUE": ("=", term(True)), "IS_FALSE": ("=", term(False))}
    if operator in plain:
        return cell.op(*plain[operator])
    stated = predicate.part(predicate.first_of("filterValueParameters", "predicateValues/values/0"))
    cases = {
        "CASESENSITIVE": True,
        "CASEINSENSITIVE": False,
        "CASE_SENSITIVE": True,
        "CASE_INSENSITIVE": False,
    }
    key = stated.first_of("stringCaseMatching/caseMatching", "caseSensitivity")
    minds_case = stated.choice(key, cases, "CASESENSITIVE")
    if operator == "REGEX":
        pattern = stated.text(stated.first_of("value", "pattern"))
        return terms.matches(cell.as_text(), pattern, "ms" if minds_case else "ims")
    if operator == "WILDCARD":
        return terms.like(cell.as_text(), stated.text(stated.first_of("value", "pattern")), minds_case)
    if operator == "FIRST_N_ROWS":
        return _ROW_NUMBER.op("<=", stated.whole("value"))
    if operator == "LAST_N_ROWS":
        return _ROW_NUMBER.op(">", terms.row_property(table, "ROWCOUNT").op("-", stated.whole("value")))
    return _comparison(cell, operator, _value(stated, cell), minds_case)


def _comparison(cell: Term, operator: str, value: Term, minds_case: bool) -> Term:
    if cell.kind is Kind.UNKNOWN and value.kind is Kind.STRING:
        cell = cell.as_text()
    if operator in _COMPARISONS:
        return cell.op(_COMPARISONS[operator], value)
    is_loose = isinstance(value.constant, str) and not minds_case
    equal = _same_text(cell, str(value.constant), False) if is_loose else cell.op("=", value)
    differs = equal.prefixed("not ") if is_loose else cell.op("<>", value)
    forms = {
        "EQ": equal,
        "NEQ": terms.where_known(differs, cell),
        "NEQ_MISS": cell.is_missing.op("or", differs),
    }
    if operator not in forms:
        raise Untranslatable(f"its operator {operator} is not supported")
    return forms[operator]


def _value(stated: Settings, cell: Term) -> Term:
    given = stated.get("typeIdentifier/cell_class")
    kind = Kind.of_class(given) if given else cell.kind
    if kind is Kind.UNKNOWN:
        parameters = stated.text("@class", "")
        kind = Kind.STRING if "String" in parameters or "caseSensitivity" in stated else Kind.DOUBLE
    if cell.kind is not Kind.UNKNOWN and kind != cell.kind and not {kind, cell.kind} <= NUMBERS:
        raise Untranslatable(f"it compares {cell.text} with a value of another type")
    if kind in NUMBERS:
        return term(stated.number("value"))
    if kind in TIMES:
        return term(_moment(stated.text("value"), kind))
    if kind is not Kind.STRING:
        raise Untranslatable(f"it compares {cell.text} with a value of the type {kind}")
    return term(stated.text("value"))


def _moment(text: str, kind: Kind) -> str:
    try:
        return str(read_cell(Scalar(text), Field("", DataType(kind.value))))
    except PipeproofError:
        raise Untranslatable(f"its value {text!r} is no {kind}") from None
