"""The transformations that choose rows and fields or combine tables, as KNIME's nodes."""

from __future__ import annotations

from collections import Counter
from typing import Any

from pipeproof.generators.knime import nodes
from pipeproof.generators.knime.branch import Branch, Inexpressible, either, literal, reference
from pipeproof.generators.knime.expressions import Compiler
from pipeproof.generators.knime.values import allow, within
from pipeproof.importers.knime.columns import WHOLE, Kind
from pipeproof.transforms.binding import Application

_METHODS = {
    **{"size": "Count", "count": "Count", "missing": "Missing value count", "distinct": "Unique count"},
    **{"sum": "Sum_V2.5.2", "mean": "Mean_V4.6", "median": "Median_V3.4", "min": "Minimum", "max": "Maximum"},
    **{
        "std": "Standard deviation",
        "variance": "Variance",
        "first": "First",
        "last": "Last",
        "firstMode": "Mode",
    },
    **{"concatenate": "Concatenate_V2.4", "concatenateDistinct": "uniqueConcatenate_V2.4"},
}
_COUNTING_GAPS = ("size", "count", "missing", "distinct", "first", "last", "firstMode")
_SUFFIX = " (right)"


def keep_fields(branch: Branch, applications: list[Application]) -> None:
    """`select` and `removeDataField`."""
    branch.drop([name for name in branch.kinds if name not in applications[-1].effect.schema])


def rename(branch: Branch, each: Application) -> None:
    branch.rename({old: new for new, old in each.effect.renamed.items()})


def row_filter(branch: Branch, each: Application) -> None:
    allow(each, orderBy=[None])
    keeps = each.arguments["keep"] is not None
    test = each.arguments["keep" if keeps else "drop"]
    if test["where"]:
        condition = Compiler(branch).test(test["where"].written).holds
    elif test["rows"]:
        from_zero = [i._replace(left=_less(i.left), right=_less(i.right)) for i in test["rows"]]
        condition = within("$$ROWINDEX$$", from_zero, Kind.INT).replace("NOT MISSING $$ROWINDEX$$", "TRUE")
    else:
        assert each.source
        name, kind = each.source.name, branch.kinds[each.source.name]
        if predicates := _predicates(name, kind, test):
            branch.add(nodes.row_filter(predicates, keeps, needs_all=bool(test["range"])))
            return
        cell = reference(name)
        gaps = {None: [], True: [f"MISSING {cell}"], False: [f"NOT MISSING {cell}"]}[test["missing"]]
        equals = (f"{cell} = {literal(value, kind)}" for value in test["values"])
        condition = either(within(cell, test["range"], kind), *equals, *gaps)
    branch.rules(flag := branch.helper(), [(condition, "1"), ("TRUE", "0")], Kind.INT)
    branch.add(nodes.row_filter([(flag, "EQ", Kind.INT, 1)], keeps))


def _less(row: Any) -> Any:
    return None if row is None else row - 1


def _predicates(name: str, kind: Kind, test: dict[str, Any]) -> list[tuple[str, str, Kind, Any]]:
    """For a test that a Row Filter can make by itself."""
    found: list[tuple[str, Any]] = [("EQ", value) for value in test["values"]]
    if test["missing"] is not None:
        found.append(("IS_MISSING" if test["missing"] else "IS_NOT_MISSING", None))
    if test["range"]:
        if found or test["range"][1:]:
            return []
        low, high, has_low, has_high = test["range"][0]
        margins = [("GTE" if has_low else "GT", low), ("LTE" if has_high else "LT", high)]
        found = [(operator, margin) for operator, margin in margins if margin is not None]
    wanted = {Kind.INT: int, Kind.DOUBLE: float, Kind.STRING: str}.get(kind)
    values = [value for _, value in found if value is not None]
    fits = all(type(each) is wanted for each in values) and (
        wanted is not int or all(abs(each) < 2**31 for each in values)
    )
    return [(name, operator, kind, value) for operator, value in found] if fits else []


def sort(branch: Branch, each: Application) -> None:
    keys = each.arguments["by"]
    missing_last = not any(key["missingFirst"] for key in keys)
    if not missing_last and any(key["missingFirst"] == key["descending"] for key in keys):
        raise Inexpressible("KNIME puts missing values last, or takes them as the smallest")
    ascending: dict[str, bool] = {}
    for key in keys:
        ascending.setdefault(key["field"], not key["descending"])
    branch.add(nodes.sorter(ascending, missing_last))


def deduplicate(branch: Branch, each: Application) -> None:
    allow(each, keep=["first", "last", "any"])
    choice, column = "LAST" if each.arguments["keep"] == "last" else "FIRST", None
    if order := each.arguments["orderBy"]:
        if order[1:] or order[0]["missingFirst"] or choice == "LAST":
            raise Inexpressible("KNIME keeps only the first row by one field, with missing values last")
        choice, column = "MAXIMUM" if order[0]["descending"] else "MINIMUM", order[0]["field"]
    branch.add(nodes.duplicate_row_filter(each.effect.details["keys"], choice, column))


def split(branch: Branch, each: Application) -> None:
    allow(each, orderBy=[None])
    arguments, classes = each.arguments, each.arguments["stratify"]
    if classes[1:]:
        raise Inexpressible("KNIME stratifies by one field only")
    method = "First" if arguments["using"] == "first" else "Stratified" if classes else "Random"
    size = arguments["count"] if arguments["fraction"] is None else arguments["fraction"]
    branch.add(
        nodes.partitioning(
            size, method, None if method == "First" else arguments["seed"], [*classes, None][0]
        )
    )


def imbalanced_treatment(branch: Branch, each: Application) -> None:
    allow(each, using=["undersample", "smote"])
    label, arguments = each.effect.details["label"], each.arguments
    if arguments["using"] == "undersample":
        branch.add(nodes.equal_size_sampling(label, arguments["seed"]))
        return
    if branch.kinds[label] is not Kind.STRING or Kind.BOOLEAN in branch.kinds.values():
        raise Inexpressible("KNIME's SMOTE needs a class that is text, and blends booleans")
    branch.add(nodes.smote(label, arguments["neighbours"], arguments["seed"]))
    branch.kinds |= dict.fromkeys(each.effect.details["blended"], Kind.DOUBLE)


def union(branch: Branch, each: Application) -> None:
    tables = [branch, *(branch.tables[name].fork(branch.annotation) for name in each.arguments["with"])]
    kinds = {}
    for field in each.effect.schema:
        holders = [table for table in tables if field.name in table.kinds]
        for table in holders:
            table.copy(field.name, field.name, Kind.of_type(field.type))
        kinds[field.name], *others = {table.kinds[field.name] for table in holders}
        if others:
            raise Inexpressible(f"{field.name!r} would have different types in KNIME's tables")
    for other in tables[1:]:
        branch.add(nodes.concatenate(each.arguments["fields"] == "common"), other.outlet)
    branch.kinds = kinds


def join(branch: Branch, each: Application) -> None:
    allow(each, how=["inner", "left", "right", "full", "anti"], missingKeys=["never"], match=["all"])
    arguments, right = each.arguments, branch.tables[each.arguments["with"]].fork(branch.annotation)
    keys = dict(zip(arguments["on"], each.effect.details["rightKeys"], strict=True))
    if not keys:
        raise Inexpressible("KNIME's Joiner needs a key")
    if any(branch.kinds[ours] is not right.kinds[theirs] for ours, theirs in keys.items()):
        raise Inexpressible("its keys would have different types in KNIME's tables")
    taken = {write.details["taken"]: write.name for write in each.effect.writes if write.source is None}
    filled = {write.source: write.details["taken"] for write in each.effect.writes if write.source}
    if filled and filled != keys:
        raise Inexpressible("KNIME merges all keys of an outer join, or none")
    branch.add(
        nodes.joiner(keys, arguments["how"], [*filled.values(), *taken], _SUFFIX, bool(filled)), right.outlet
    )
    if arguments["how"] == "anti":
        branch.outlet = branch.outlet._replace(port=2)
        return
    final = {old: new for new, old in each.effect.renamed.items()}
    made = {
        name: f"{name}={filled[name]}" if filled.get(name, name) != name else name for name in branch.kinds
    }
    names = {made[name]: final.get(name, name) for name in branch.kinds}
    branch.kinds = {made[name]: kind for name, kind in branch.kinds.items()}
    for name in (name for name in right.kinds if name in taken):
        new = name
        while new in branch.kinds:
            new += _SUFFIX
        branch.kinds[new], names[new] = right.kinds[name], taken[name]
    branch.rename(names)


def aggregate(branch: Branch, each: Application) -> None:
    allow(each, ddof=[1], orderBy=[None])
    arguments, keys = each.arguments, each.arguments["by"]
    if keys and arguments["missingKeys"] == "drop":
        branch.add(nodes.row_filter([(key, "IS_NOT_MISSING", branch.kinds[key], None) for key in keys], True))
    spare = next((name for name in branch.kinds if name not in keys), next(iter(branch.kinds)))
    wanted = {pair["key"]: pair["value"] for pair in arguments["compute"]}
    counts = {}
    for name, value in list(wanted.items()):
        if value["using"] in ("std", "variance") and arguments["singleVariance"] == "missing":
            counts[name] = branch.helper()
            wanted[counts[name]] = {**value, "using": "count"}
    listed, names, seen = [], {}, Counter(keys)
    kinds = {key: branch.kinds[key] for key in keys}
    for name, value in wanted.items():
        using, column = value["using"], spare if value["using"] == "size" else value["field"]
        if using not in _METHODS or not (value["skipMissing"] or using in _COUNTING_GAPS):
            raise Inexpressible(f"KNIME has no exact form of the statistic for {name!r}")
        listed.append(
            (
                column,
                branch.kinds[column],
                _METHODS[using],
                using in ("size", "missing") or not value["skipMissing"],
            )
        )
        made = f"{column}_{seen[column]}" if seen[column] else column
        seen[column] += 1
        if made in kinds:
            raise Inexpressible(f"KNIME would call two columns {made!r}")
        kind = Kind.of_type(each.effect.schema[name].type) if name in each.effect.schema else Kind.INT
        is_long = (
            kind in WHOLE and branch.kinds[column] is Kind.LONG and _METHODS[using].lower()[-5:] != "count"
        )
        names[made], kinds[made] = name, Kind.LONG if is_long else kind
    branch.add(nodes.group_by(keys, listed, arguments["separator"]))
    branch.kinds = kinds
    branch.rename(names)
    for name, count in counts.items():
        branch.rules(name, [(f"{reference(count)} > 1", reference(name))], Kind.DOUBLE)
    for name in (
        name for name, value in wanted.items() if value["using"] == "sum" and arguments["emptySum"] == "zero"
    ):
        zero = literal(0, branch.kinds[name])
        branch.rules(
            name, [(f"MISSING {reference(name)}", zero), ("TRUE", reference(name))], branch.kinds[name]
        )
