"""Nodes that give columns another type."""

from __future__ import annotations

from pipeproof.importers.knime.columns import NUMBERS, Kind
from pipeproof.importers.knime.expressions import terms
from pipeproof.importers.knime.expressions.patterns import date_formats
from pipeproof.importers.knime.expressions.terms import NULL, cases
from pipeproof.importers.knime.selections import Selection
from pipeproof.importers.knime.settings import Untranslatable
from pipeproof.importers.knime.translation import Context, Output, derive, on_each, translates


def _cast(selection: Selection, kind: Kind, is_lenient: bool, **arguments: object) -> Output:
    calls = on_each("cast", selection, type=kind.type, **arguments)
    for each in calls if is_lenient else []:
        each["cast"]["default"] = None
    return Output(calls, kinds=dict.fromkeys(selection.known, kind))


@translates(
    "preproc.colconvert.numbertostring2.NumberToString2NodeFactory",
    "preproc.colconvert.numbertostring.NumberToStringNodeFactory",
)
def number_to_string(node: Context) -> Output:
    selection = node.select("include").of({*NUMBERS, Kind.BOOLEAN})
    may_be_double = not selection.of({Kind.DOUBLE}).is_empty
    return _cast(selection, Kind.STRING, False, exponent="java" if may_be_double else None)


@translates(
    "preproc.colconvert.stringtonumber2.StringToNumber2NodeFactory",
    "preproc.colconvert.stringtonumber.StringToNumberNodeFactory",
)
def string_to_number(node: Context) -> Output:
    model = node.model
    kind = Kind.of_class(model.text("parse_type/cell_class", "org.knime.core.data.def.DoubleCell"))
    if kind not in NUMBERS:
        raise Untranslatable(
            f"its setting parse_type = {model.text('parse_type/cell_class')!r} is not supported"
        )
    if kind is Kind.DOUBLE:
        model.expect("generic_parse", "false")
    decimal = model.choice("decimal_separator", {".": None, ",": ","}, ".")
    marks = {"decimal": decimal, "thousands": model.get("thousands_separator") or None}
    whole = {} if kind is Kind.DOUBLE else {"strict": True, "bits": 32 if kind is Kind.INT else 64}
    # Even where it is told to fail on bad text, it makes blank text missing.
    return _cast(_texts(node.select("include")), kind, True, **marks, **whole)


def _texts(selection: Selection) -> Selection:
    """A column that is named as text is taken, even if its file made it look like numbers."""
    return (
        selection if selection.table.is_open and selection.among is not None else selection.of({Kind.STRING})
    )


@translates(
    "org.knime.time.node.convert.stringtodatetime.StringToDateTimeNodeFactory",
    "org.knime.time.node.convert.stringtodatetime.StringToDateTimeNodeFactory2",
)
def string_to_date_and_time(node: Context) -> Output:
    model = node.model
    kinds = {"DATE": Kind.DATE, "TIME": Kind.TIME, "DATE_TIME": Kind.DATE_TIME}
    kinds |= {f"LOCAL_{name}": kind for name, kind in kinds.items()}
    kind = model.choice(model.first_of("typeEnum", "format/temporalType"), kinds)
    formats = date_formats(model.text(model.first_of("date_format", "format/format")))
    has_words = any(word in format for format, _ in formats for word in ("%b", "%B", "%a", "%A", "%p"))
    if has_words and model.text("locale", "") not in ("en", "en-US", "en_US"):
        raise Untranslatable(f"its date format has words in the locale {model.get('locale')!r}")
    modes = {
        "Replace selected columns": True,
        "Append selected columns": False,
        "REPLACE": True,
        "APPEND": False,
    }
    replaces = model.choice(model.first_of("replace_or_append", "appendOrReplace"), modes)
    suffix = "" if replaces else model.text(model.first_of("suffix", "outputColumnSuffix"))
    calls = []
    for name in _texts(node.select("col_select", "columnFilter")).names:
        text = terms.column(node.table, name).as_text()
        branches = [(terms.matches(text, shape), _parsed(text, format, kind)) for format, shape in formats]
        target = name if replaces else node.table.unique(name + suffix)
        calls.append(derive(target, cases(branches, NULL, kind)))
    return Output(calls)


def _parsed(text: terms.Term, format: str, kind: Kind) -> terms.Term:
    parse = {Kind.DATE: "toDate", Kind.TIME: "toTime", Kind.DATE_TIME: "toDateTime"}[kind]
    needed = [] if kind is Kind.TIME else ["Yy", "mbB", "d"]
    needed += [] if kind is Kind.DATE else ["Hp"]
    if not all(any(f"%{letter}" in format for letter in letters) for letters in needed):
        return NULL  # Java does not make up the parts that the text lacks
    if "%y" in format:
        raise Untranslatable("its date format has a year of two digits")
    return text.call(parse, kind, format)
