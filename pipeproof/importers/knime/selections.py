"""KNIME's column selections: a list of names where the table is known, and else a selector."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

from pipeproof.importers.knime.columns import Kind, Table
from pipeproof.importers.knime.expressions.patterns import java_regex, wildcard_regex
from pipeproof.importers.knime.settings import Settings, Untranslatable
from pipeproof.ocl.library.strings import regular_expression


@dataclass(frozen=True)
class Selection:
    table: Table
    among: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()
    kinds: frozenset[Kind] | None = None
    pattern: str | None = None
    is_inverted: bool = False
    """It takes the names that do not match the pattern."""

    def of(self, kinds: Collection[Kind]) -> Selection:
        return replace(self, kinds=frozenset(kinds) if self.kinds is None else self.kinds & frozenset(kinds))

    def without(self, names: Iterable[str]) -> Selection:
        return replace(self, excluded=tuple(dict.fromkeys([*self.excluded, *names])))

    def _takes(self, name: str) -> bool:
        matches = self.pattern is None or bool(re.search(self.pattern, name)) != self.is_inverted
        return matches and name not in self.excluded and (self.among is None or name in self.among)

    @property
    def known(self) -> list[str]:
        """The selected columns that are known without the data, in the table's order."""
        return [
            name
            for name, column in self.table.columns.items()
            if self._takes(name) and (self.kinds is None or column.kind in self.kinds)
        ]

    @property
    def names(self) -> list[str]:
        """For a node that has to be spelled out column by column."""
        if not self.table.is_open:
            return self.known
        if self.among is None:
            raise Untranslatable("only the data can tell which columns it selects")
        wanted = [name for name in self.among if self._takes(name)]
        return [n for n in wanted if self.kinds is None or self.table.kind(n) in {*self.kinds, Kind.UNKNOWN}]

    @property
    def is_empty(self) -> bool:
        if not self.table.is_open:
            return not self.known
        if self.kinds is not None and self.kinds <= {Kind.LONG, Kind.OTHER}:
            return not self.known
        return self.among is not None and not any(map(self._takes, self.among))

    @property
    def spelled(self) -> Any:
        """As the `field` of a transformation."""
        if self.is_empty:
            return []
        if not self.table.is_open:
            return listed(self.known)
        selector: dict[str, Any] = {} if self.among is None else {"among": list(self.among)}
        excluded, longs = list(self.excluded), []
        if self.kinds is not None:
            # A model has one integer type. A column that only the data names counts as an int.
            types = sorted({str(kind.type) for kind in self.kinds - {Kind.LONG} if kind.type})
            longs = [] if Kind.INT in self.kinds else self.of({Kind.LONG}).known
            if not types:
                return listed(longs)
            selector["type"] = listed(types)
            alike = [n for n, each in self.table.columns.items() if str(each.kind.type or "string") in types]
            excluded += [n for n in alike if self.table.columns[n].kind not in {*self.kinds, Kind.UNKNOWN}]
        exceptions: list[Any] = [{"among": excluded}] if excluded else []
        if self.pattern is not None and self.is_inverted:
            exceptions.append({"matches": self.pattern})
        elif self.pattern is not None:
            selector["matches"] = self.pattern
        selector |= {"except": listed(exceptions)} if exceptions or not selector else {}
        return listed([*longs, selector])


def listed(items: list[Any]) -> Any:
    """One item may stand alone."""
    return items[0] if len(items) == 1 else items


def read_selection(settings: Settings, key: str, table: Table) -> Selection:
    chosen = settings.part(key)
    if "filter-type" in chosen or "enforce_option" in chosen:
        layouts = {"STANDARD": _by_old_lists, "name_pattern": _by_old_pattern, "datatype": _by_old_types}
        return chosen.choice("filter-type", layouts, "STANDARD")(chosen, table)
    if "mode" in chosen:
        modes = {"MANUAL": _by_lists, "WILDCARD": _by_pattern, "REGEX": _by_pattern, "TYPE": _by_types}
        return chosen.choice("mode", modes)(chosen, table)
    if "InclList" in chosen and not chosen.flag("keep_all_columns_selected", False):
        return Selection(table, among=tuple(chosen.texts("InclList")))
    if "InclList" in chosen:
        return Selection(table)
    raise Untranslatable(f"its setting {key!r} is not set")


def _manual(table: Table, included: list[str], excluded: list[str], takes_others: bool) -> Selection:
    if takes_others:
        return Selection(table, excluded=tuple(name for name in excluded if name not in included))
    return Selection(table, among=tuple(included))


def _by_old_lists(chosen: Settings, table: Table) -> Selection:
    takes_others = chosen.choice("enforce_option", {"EnforceExclusion": True, "EnforceInclusion": False})
    return _manual(table, chosen.texts("included_names"), chosen.texts("excluded_names"), takes_others)


def _by_lists(chosen: Settings, table: Table) -> Selection:
    lists = chosen.part("manualFilter")
    included, excluded = lists.texts("manuallySelected"), lists.texts("manuallyDeselected")
    return _manual(table, included, excluded, lists.flag("includeUnknownColumns"))


def _matching(table: Table, pattern: str, is_regex: bool, minds_case: bool, is_inverted: bool) -> Selection:
    regex = f"(?:{java_regex(pattern)})" if is_regex else wildcard_regex(pattern)
    whole = regular_expression(f"{'' if minds_case else '(?i)'}^{regex}$").pattern
    return Selection(table, pattern=whole, is_inverted=is_inverted)


def _by_old_pattern(chosen: Settings, table: Table) -> Selection:
    rule = chosen.part("name_pattern")
    is_regex = rule.choice("type", {"Regex": True, "Wildcard": False})
    flags = rule.flag("caseSensitive"), rule.flag("excludeMatching", False)
    return _matching(table, rule.text("pattern"), is_regex, *flags)


def _by_pattern(chosen: Settings, table: Table) -> Selection:
    rule = chosen.part("patternFilter")
    flags = rule.flag("isCaseSensitive"), rule.flag("isInverted")
    return _matching(table, rule.text("pattern"), chosen.text("mode") == "REGEX", *flags)


def _of_classes(table: Table, classes: list[str]) -> Selection:
    kinds = frozenset(map(Kind.of_class, classes))
    if Kind.OTHER in kinds and any(column.kind is Kind.OTHER for column in table.columns.values()):
        raise Untranslatable("it selects columns by a type that a model cannot state")
    return Selection(table, kinds=kinds - {Kind.OTHER})


def _by_old_types(chosen: Settings, table: Table) -> Selection:
    types = chosen.part("datatype/typelist").entries
    return _of_classes(table, [name for name, is_on in types.items() if is_on == "true"])


def _by_types(chosen: Settings, table: Table) -> Selection:
    return _of_classes(table, chosen.texts("typeFilter/selectedTypes"))
