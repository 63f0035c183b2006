"""Nodes that compute a column from an expression."""

from __future__ import annotations

from dataclasses import replace

from pipeproof.importers.knime.columns import NUMBERS, Kind
from pipeproof.importers.knime.expressions import terms
from pipeproof.importers.knime.expressions.formulas import read_formula
from pipeproof.importers.knime.expressions.patterns import java_regex, wildcard_regex
from pipeproof.importers.knime.expressions.rules import outcome, read_rules
from pipeproof.importers.knime.expressions.strings import read_manipulation, replace_matches
from pipeproof.importers.knime.expressions.terms import NULL, Term, cases, term
from pipeproof.importers.knime.settings import Settings, Untranslatable
from pipeproof.importers.knime.translation import Context, Output, derive, translates
from pipeproof.metamodel.outline import parse_number
from pipeproof.ocl.library.strings import regular_expression


def _written(values: dict[str, Term]) -> Output:
    kinds = {name: value.kind for name, value in values.items()}
    return Output([derive(name, value) for name, value in values.items()], kinds=kinds)


def _target(node: Context, name: str, replaces: bool) -> str:
    if not name:
        raise Untranslatable("it does not name the column that it writes")
    if replaces and name not in node.table.columns:
        node.table.need(name)
    if not replaces and name in node.table.columns:
        raise Untranslatable(f"it adds the column {name!r}, which its input already has")
    return name


@translates("rules.engine.RuleEngineNodeFactory")
def rule_engine(node: Context) -> Output:
    value = outcome(read_rules(node.model.texts("rules"), node.table))
    if value.kind is Kind.LONG and node.model.flag("disallowLongOutputForCompatibility", True):
        value = replace(value, kind=Kind.INT)
    if node.model.flag("append-column", True):
        return _written({_target(node, node.table.unique(node.model.text("new-column-name")), False): value})
    return _written({_target(node, node.model.text("replace-column-name"), True): value})


def _formula(node: Context) -> Term:
    value = read_formula(node.model.text("expression"), node.table)
    if node.model.flag("convert_to_int", False):
        return terms.fitting_32_bits(value.call("round", Kind.INT))
    return replace(value, kind=Kind.DOUBLE)


@translates("org.knime.ext.jep.JEPNodeFactory")
def math_formula(node: Context) -> Output:
    value, replaces = _formula(node), node.model.flag("append_column")  # the key says the opposite
    return _written({_target(node, node.model.text("replaced_column"), replaces): value})


@translates("preproc.stringmanipulation.StringManipulationNodeFactory")
def string_manipulation(node: Context) -> Output:
    passes_null, replaces = node.model.flag("insert_missing_as_null", False), node.model.flag("append_column")
    value = read_manipulation(node.model.text("expression"), node.table, passes_null)
    return _written({_target(node, node.model.text("replaced_column"), replaces): value})


@translates("preproc.stringmanipulation.multicolumn.MultiColumnStringManipulationNodeFactory")
def string_manipulation_of_columns(node: Context) -> Output:
    text, passes_null = node.model.text("EXPRESSION"), node.model.flag("Insert missing values as null")
    replaces = node.model.choice("APPEND_OR_REPLACE", {"REPLACE_COLUMNS": True, "APPEND_COLUMNS": False})
    names = node.select("column_selection").names
    if replaces and len(names) > 1 and any(f"${name}$" in text for name in names):
        raise Untranslatable("its expression names a column that it also replaces")
    suffix = "" if replaces else node.model.text("APPEND_COLUMN_SUFFIX")
    values = {name: read_manipulation(text, node.table, passes_null, name) for name in names}
    return _written({_target(node, name + suffix, replaces): value for name, value in values.items()})


@translates("preproc.stringreplacer.StringReplacerNodeFactory")
def string_replacer(node: Context) -> Output:
    model, name = node.model, node.model.text("colName")
    pattern, replacement = model.text("pattern"), model.text("replacement")
    old_type = "REGEX" if model.flag("patternIsRegex", False) else "WILDCARD"
    kinds = {each: each for each in ("LITERAL", "WILDCARD", "REGEX")}
    kind = model.choice("patternType", kinds, old_type if model.flag("findPattern", True) else "LITERAL")
    model.expect("caseSensitive", "true")
    is_plain = kind == "LITERAL" or (kind == "WILDCARD" and not set(pattern) & set("*?\\"))
    if not pattern or (kind != "LITERAL" and not is_plain and model.flag("enableEscaping", False)):
        raise Untranslatable(f"its pattern {pattern!r} is not supported")
    if kind != "REGEX" and set(replacement) & set("$\\"):
        raise Untranslatable(f"its replacement {replacement!r} is read differently by different releases")
    text, everywhere = terms.column(node.table, name).as_text(), model.flag("replaceAllOccurences")
    if everywhere and is_plain:
        value = text.call("replace", Kind.STRING, pattern, replacement)
    elif everywhere and kind == "REGEX":
        value = replace_matches(text, pattern, replacement)
    elif is_plain:
        value = cases([(text.op("=", pattern), term(replacement))], text, Kind.STRING)
    elif not everywhere:
        whole = pattern if kind == "REGEX" else f"(?s:{wildcard_regex(pattern)})"
        if regular_expression(java_regex(whole)).fullmatch("") and kind == "REGEX":
            raise Untranslatable(f"its pattern {pattern!r} also matches an empty text")
        new = replace_matches(text, f"^(?:{whole})\\z", replacement) if kind == "REGEX" else term(replacement)
        value = cases([(terms.matches(text, whole), new)], text, Kind.STRING)
    else:
        raise Untranslatable("it replaces parts of a text by a wildcard pattern")
    is_new = model.flag("createNewCol")
    return _written({_target(node, model.text("newColName") if is_new else name, not is_new): value})


def _constant(text: str, kind: Kind) -> Term:
    number = parse_number(text.strip())
    if kind is Kind.STRING:
        return term(text)
    if kind is Kind.BOOLEAN and text.lower() in ("true", "false"):
        return term(text.lower() == "true")
    if kind in NUMBERS and number is not None and (kind is Kind.DOUBLE or isinstance(number, int)):
        return replace(term(float(number) if kind is Kind.DOUBLE else number), kind=kind)
    raise Untranslatable(f"its value {text!r} of the type {kind} is not supported")


@translates("preproc.constantvalue.ConstantValueColumnNodeFactory")
def constant_value_column(node: Context) -> Output:
    kinds = {kind.name: kind for kind in (Kind.STRING, Kind.BOOLEAN, *NUMBERS)}
    value = _constant(node.model.text("column-value"), node.model.choice("column-type", kinds))
    if replaced := node.model.get("replaced-column"):
        return _written({_target(node, replaced, True): value})
    return _written({_target(node, node.table.unique(node.model.text("new-column-name")), False): value})


@translates("preproc.constantvalue.ConstantValueColumnNodeFactory2")
def constant_value_columns(node: Context) -> Output:
    values: dict[str, Term] = {}
    for each in node.model.parts("newColumnSettings"):
        replaces = each.choice("replaceOrAppend", {"APPEND": False, "REPLACE": True})
        name = each.text("columnNameToReplace" if replaces else "columnNameToAppend")
        values[_target(node, name, replaces)] = _stated_constant(each)
    if not values:
        raise Untranslatable("its setting 'newColumnSettings' is not set")
    return _written(values)


def _stated_constant(column: Settings) -> Term:
    kind = Kind.of_class(column.text("type/cell_class"))
    if kind.type and column.choice("customOrMissingValue", {"MISSING": True, "CUSTOM": False}):
        return replace(NULL, kind=kind)
    return _constant(column.text(column.first_of("customValueParameters/value", "value")), kind)
