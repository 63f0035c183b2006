"""The transformations that write fields, as KNIME's nodes."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any

from pipeproof.generators.knime import nodes
from pipeproof.generators.knime.branch import (
    Branch,
    Inexpressible,
    Rule,
    both,
    either,
    literal,
    number,
    outcome,
    reference,
)
from pipeproof.generators.knime.config import Config
from pipeproof.generators.knime.expressions import Compiler
from pipeproof.importers.knime.columns import NUMBERS, TIMES, WHOLE, Kind
from pipeproof.transforms.binding import Application
from pipeproof.transforms.schema import Interval

_HANDLERS = {"mean": "DoubleMean", "median": "MedianNumber", "min": "Min", "max": "Max"}
_HANDLERS |= {"mostFrequent": "MostFrequentValue", "previous": "Previous", "next": "Next"}
_HANDLERS |= {"interpolation": "LinearInterpolation", "midpoint": "AverageInterpolation"}
_FIXED = {Kind.STRING: "String", Kind.INT: "Integer", Kind.DOUBLE: "Double"}
_ROUNDINGS = {"floor": "floor({0})", "ceiling": "ceil({0})", "halfUp": "floor({0} + 0.5)"}
_ROUNDINGS |= {"truncate": "signum({0}) * floor(abs({0}))", "halfAway": "signum({0}) * floor(abs({0}) + 0.5)"}
# `strptime` takes one digit where Java, given two letters, insists on two.
_DATE_FIELDS = {"Y": "yyyy", "m": "M", "d": "d", "H": "H", "M": "m", "S": "s"}
ISO_FORMATS = {
    Kind.DATE: "yyyy-MM-dd",
    Kind.DATE_TIME: "yyyy-MM-dd'T'HH:mm:ss[.SSSSSS]",
    Kind.TIME: "HH:mm:ss[.SSSSSS]",
}


def allow(each: Application, **allowed: Sequence[Any]) -> None:
    """Refuses any other value of these parameters."""
    for name, values in allowed.items():
        value = each.arguments[name]
        if (None if value == [] else value) not in values:
            shown = f"{name}: {str(value).lower() if isinstance(value, bool) else value}"
            raise Inexpressible(
                f"KNIME has no exact form of `{shown if isinstance(value, str | int | float) else name}`"
            )


def _written(each: Application) -> tuple[str, str, Kind]:
    """The field that it reads, the one that it writes, and the type of that."""
    assert each.source
    target = each.effect.writes[0].name
    return each.source.name, target, Kind.of_type(each.effect.schema[target].type)


def _prepared(branch: Branch, each: Application) -> str:
    """A column that a node can then work on in place: with the name and the type of the result."""
    source, target, kind = _written(each)
    branch.copy(source, target, kind)
    return target


def impute(branch: Branch, applications: list[Application]) -> None:
    handlers: dict[str, tuple[str, Config]] = {}
    for each in applications:
        allow(each, of=["missing"], ties=["any", "earliest"], rounding=["none", "halfUp"])
        allow(each, groupBy=[None], learnFrom=[None], orderBy=[None], along=[None])
        using, is_rounded = each.arguments["using"], each.arguments["rounding"] != "none"
        source, target, _ = _written(each)
        if is_rounded and (using == "median" or branch.kinds[source] not in WHOLE):
            raise Inexpressible(f"KNIME does not round the {using} of {source!r}")
        if using in ("interpolation", "midpoint"):
            allow(each, ends=["nearest"])
        if using in ("mean", "median") and not is_rounded:
            branch.copy(source, target)
            branch.kinds[target] = Kind.DOUBLE  # the node itself widens it
        else:
            _prepared(branch, each)
        kind, value = branch.kinds[target], each.arguments["value"]
        if using:
            handlers[target] = "IntegerMean" if using == "mean" and is_rounded else _HANDLERS[using], {}
        elif kind in _FIXED and (kind is not Kind.INT or abs(value) < 2**31):
            handlers[target] = f"Fixed{_FIXED[kind]}Value", {f"fix{_FIXED[kind]}Value": value}
        else:
            cell = reference(target)
            branch.rules(target, [(f"MISSING {cell}", outcome(value, kind)), ("TRUE", cell)], kind)
    if handlers:
        branch.add(nodes.missing_value(handlers))
    arguments = applications[0].arguments
    if arguments["using"] in ("previous", "next") and arguments["ends"] == "nearest":
        other = "Next" if arguments["using"] == "previous" else "Previous"
        branch.add(nodes.missing_value(dict.fromkeys(handlers, (other, {}))))


def mapping(branch: Branch, each: Application) -> None:
    source, target, kind = _written(each)
    cell, old, arguments = reference(source), branch.kinds[source], each.arguments
    if (
        each.effect.details["keepsOthers"]
        and kind.type != old.type
        and not (kind is Kind.DOUBLE and old in WHOLE)
    ):
        if old is Kind.STRING and kind in NUMBERS:
            branch.copy(source, kept := branch.helper())
            _parse(branch, kept, kind)
        elif old in WHOLE and kind is Kind.STRING:
            branch.copy(source, kept := branch.helper())
            branch.add(nodes.number_to_string(kept))
        else:
            raise Inexpressible(f"KNIME cannot keep other values of the type {old} as {kind}")
        otherwise: str | None = reference(kept)
    elif each.effect.details["keepsOthers"]:
        otherwise, kind = branch.reference_as(source, kind), old if old.type == kind.type else kind
    else:
        otherwise = outcome(arguments["default"], kind)
    rules = [
        (f"{cell} = {literal(pair['key'], old)}", outcome(pair["value"], kind)) for pair in arguments["map"]
    ]
    if arguments["mapMissingTo"] is not None or not each.effect.details["keepsOthers"]:
        rules.append((f"MISSING {cell}", outcome(arguments["mapMissingTo"], kind)))
    branch.rules(target, [*rules, ("TRUE", otherwise)], kind)


def within(cell: str, intervals: Sequence[Interval], kind: Kind) -> str:
    def inside(each: Interval) -> str:
        sides = [
            (">=" if each.includesLeft else ">", each.left),
            ("<=" if each.includesRight else "<", each.right),
        ]
        tests = [f"{cell} {symbol} {literal(margin, kind)}" for symbol, margin in sides if margin is not None]
        return both(*tests) if tests else f"NOT MISSING {cell}"

    return either(*map(inside, intervals))


def discretize(branch: Branch, each: Application) -> None:
    source, target, kind = _written(each)
    arguments, old = each.arguments, branch.kinds[source]
    is_plain = kind is Kind.STRING and arguments["default"] is None and arguments["mapMissingTo"] is None
    if is_plain and old in NUMBERS and (target == source or target not in branch.kinds):
        bins = sorted(_bin(bin["key"], interval) for bin in arguments["bins"] for interval in bin["value"])
        edges = [-math.inf, *(edge for low, _, high, _, _ in bins for edge in (low, high)), math.inf]
        # The Binner wants bins that cover all numbers.
        if edges[::2] == edges[1::2] and all(a[3] != b[1] for a, b in itertools.pairwise(bins)):
            branch.add(nodes.numeric_binner(source, [(each[4], *each[:4]) for each in bins], target))
            branch.kinds[target] = kind
            return
    cell = reference(source)
    rules: list[Rule] = [
        (within(cell, bin["value"], old), outcome(bin["key"], kind)) for bin in arguments["bins"]
    ]
    rules += [
        (f"MISSING {cell}", outcome(arguments["mapMissingTo"], kind)),
        ("TRUE", outcome(arguments["default"], kind)),
    ]
    branch.rules(target, rules, kind)


def _bin(label: str, interval: Any) -> tuple[float, bool, float, bool, str]:
    low = -math.inf if interval.left is None else float(interval.left)
    high = math.inf if interval.right is None else float(interval.right)
    return low, not interval.includesLeft, high, not interval.includesRight, label


def _whole(branch: Branch, name: str, rounding: str) -> None:
    """A fraction that is not rounded becomes missing, as 0 / 0 does."""
    if rounding != "none" and rounding not in _ROUNDINGS:
        raise Inexpressible(f"KNIME has no exact form of `rounding: {rounding}`")
    branch.formula(
        name, _ROUNDINGS.get(rounding, "if({0} == floor({0}), {0}, 0 / 0)").format(reference(name)), Kind.INT
    )


def _parse(branch: Branch, name: str, kind: Kind, rounding: str = "none", **marks: str) -> None:
    """Through a double, as KNIME would take `1.0` for no integer."""
    branch.add(nodes.string_to_number(name, Kind.DOUBLE, **marks))
    branch.kinds[name] = Kind.DOUBLE
    if kind is Kind.INT:
        _whole(branch, name, rounding)


def convert(branch: Branch, each: Application) -> None:
    """`cast` and `parseInt`."""
    allow(each, default=[None], mapMissingTo=[None])
    source, target, kind = _written(each)
    arguments, old = each.arguments, branch.kinds[source]
    marks = {"decimal": arguments.get("decimal") or ".", "thousands": arguments.get("thousands") or ""}
    branch.copy(source, target, kind)
    if old.type == kind.type or (old in WHOLE and kind is Kind.DOUBLE):
        return
    if old is Kind.STRING and arguments.get("strict"):
        kind = Kind.INT if arguments["bits"] == 32 else Kind.LONG
        branch.add(nodes.string_to_number(target, kind, **marks))
    elif old is Kind.STRING and kind in NUMBERS:
        _parse(branch, target, kind, arguments["rounding"], **marks)
    elif (old, kind) == (Kind.DOUBLE, Kind.INT):
        _whole(branch, target, arguments["rounding"])
    elif old in NUMBERS and kind is Kind.STRING:
        allow(each, wholeNumbers=["point"] + ["bare"] * (old in WHOLE))
        branch.add(nodes.number_to_string(target))
    elif old is Kind.STRING and kind in TIMES and not each.effect.schema[target].timezone:
        branch.add(nodes.string_to_date_and_time(target, kind, _java_format(arguments["format"], kind)))
    else:
        raise Inexpressible(f"KNIME does not turn the type {old} into {kind} as the model does")
    branch.kinds[target] = kind


def _java_format(format: str | None, kind: Kind) -> str:
    letters = set(re.findall("%(.)", format or ""))
    needed = set("Ymd" * (kind is not Kind.TIME) + "H" * (kind is not Kind.DATE))
    if not format or not needed <= letters <= set(_DATE_FIELDS) or re.search("%.%", format):
        raise Inexpressible("KNIME needs a `format` of numbers with marks between them, such as %d/%m/%Y")
    return re.sub(
        r"%(.)|[^%]+",
        lambda match: _DATE_FIELDS[match[1]] if match[1] else "'" + match[0].replace("'", "''") + "'",
        format,
    )


def replace_outliers(branch: Branch, applications: list[Application]) -> None:
    for each in applications:
        allow(each, using=["closest", "missing"], deviations=[None], learnFrom=[None])
        is_whole = branch.kinds[_written(each)[0]] in WHOLE
        allow(each, rounding=["none", "inward"] if is_whole and each.arguments["q1"] is None else ["none"])
    names, arguments = [_prepared(branch, each) for each in applications], applications[0].arguments
    clips = arguments["using"] == "closest"
    if arguments["q1"] is None:
        groups = arguments["groupBy"] or []
        if set(groups) & set(names):
            raise Inexpressible("it groups by a field that it also changes")
        branch.add(
            nodes.numeric_outliers(names, groups, arguments["multIqr"], arguments["quantileType"], clips)
        )
        return
    reach = arguments["multIqr"] * (arguments["q3"] - arguments["q1"])
    fences = {"<": number(arguments["q1"] - reach), ">": number(arguments["q3"] + reach)}
    for name in names:
        rules = [
            (f"{reference(name)} {side} {fence}", fence if clips else None) for side, fence in fences.items()
        ]
        branch.rules(name, [*rules, ("TRUE", reference(name))], branch.kinds[name])


def normalize(branch: Branch, applications: list[Application]) -> None:
    modes = {"minMax": "MINMAX", "zScore": "Z_SCORE", "decimal": "DECIMALSCALING"}
    for each in applications:
        allow(each, using=list(modes), ddof=[1], ifConstant=["shift"], groupBy=[None])
    arguments = applications[0].arguments
    teacher = (
        branch.tables[arguments["learnFrom"]].fork(branch.annotation) if arguments["learnFrom"] else None
    )
    names = []
    for each in applications:
        source, target, _ = _written(each)
        for table in filter(None, (branch, teacher)):
            table.copy(source, target)
        names.append(target)
    (teacher or branch).add(
        nodes.normalizer(names, modes[arguments["using"]], arguments["min"], arguments["max"])
    )
    if teacher:
        sources = teacher.outlet._replace(port=2), branch.outlet
        branch.outlet = branch.canvas.add(nodes.normalizer_apply(), sources, branch.annotation)
    branch.kinds |= dict.fromkeys(names, Kind.DOUBLE)


def derive(branch: Branch, each: Application) -> None:
    target = each.effect.writes[0].name
    kind = Kind.of_type(each.effect.schema[target].type)
    Compiler(branch).write(target, each.arguments["expression"].written, kind)


def round_numbers(branch: Branch, each: Application) -> None:
    allow(each, digits=[0], rounding=list(_ROUNDINGS))
    name = _prepared(branch, each)
    if branch.kinds[name] is Kind.DOUBLE:
        branch.formula(name, _ROUNDINGS[each.arguments["rounding"]].format(reference(name)))


def one_hot(branch: Branch, each: Application) -> None:
    """By rules, as One to Many takes its categories and their names from the data."""
    assert each.source
    cell, old = reference(each.source.name), branch.kinds[each.source.name]
    kind, yes, no = (
        (Kind.INT, "1", "0") if each.arguments["type"] == "integer" else (Kind.BOOLEAN, "TRUE", "FALSE")
    )
    gaps: list[Rule] = [(f"MISSING {cell}", None)] if each.arguments["missing"] == "missing" else []
    for write in each.effect.writes:
        category = literal(write.details["category"], old)
        test = f"MISSING {cell}" if category is None else f"{cell} = {category}"
        branch.rules(write.name, [*gaps, (test, yes), ("TRUE", no)], kind)
    branch.drop([] if each.arguments["keep"] else [each.source.name])
