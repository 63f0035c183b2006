"""A file of the knowledge base, as entries."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path

from pipeproof.files import read_text
from pipeproof.importers.yaml_outline import read_yaml
from pipeproof.lineage.knowledge.entries import ACTIONS, COLUMNS, KINDS, RETURNS, ROLES, ROWS, TYPES, Entry
from pipeproof.metamodel.outline import (
    Entries,
    Node,
    as_choice,
    as_entries,
    as_flag,
    as_items,
    as_number,
    as_text,
)

FORMAT = 1
_KEYS = (
    *("of", "names", "columns", "rows", "does", "kind", "returns", "yields"),
    *("params", "data", "roles", "attribute", "mutates", "live", "lags", "learns"),
)


def read_entries(path: Path) -> Iterator[Entry]:
    root = as_entries(read_yaml(read_text(path), str(path)))
    if (version := root.get("format")) and as_number(version) > FORMAT:
        raise version.error(
            f"this knowledge base has format {as_text(version)}, and this release reads up to {FORMAT}",
            "Upgrade pipeproof.",
        )
    root.allow_only(("format", "calls"), "a knowledge base")
    for group in as_items(root.require("calls", "a knowledge base")):
        yield from _entries(as_entries(group))


def _words(node: Node | None) -> tuple[str, ...]:
    return tuple(word for item in as_items(node) for word in as_text(item).split())


def _entries(group: Entries) -> Iterator[Entry]:
    def choice(key: str, options: Collection[str]) -> str | None:
        node = group.get(key)
        return as_choice(node, options) if node else None

    def flag(key: str, default: bool = False) -> bool:
        node = group.get(key)
        return as_flag(node) if node else default

    group.allow_only(_KEYS, "an entry")
    roles = as_entries(group.get("roles"))
    roles.allow_only(ROLES, "`roles`")
    kind = choice("kind", KINDS)
    for owner in _words(group.require("of", "an entry")):
        is_method = owner in ("estimator", "splitter") or _names_a_class(owner)
        params = _words(group.get("params")) or (() if is_method or kind else ("data",))
        main = ("self",) if is_method else tuple(name.lstrip("*") for name in params[:1])
        for parameter in _words(group.get("data")):
            if parameter not in ("self", *(name.lstrip("*") for name in params)):
                raise group.require("data", "an entry").error(f"{parameter!r} is not among the `params`")
        for name in _words(group.require("names", "an entry")):
            yield Entry(
                name=f"{owner}.{name}",
                columns=choice("columns", COLUMNS) or "unknown",
                rows=choice("rows", ROWS) or ("same" if kind == "transformer" else "unknown"),
                does=choice("does", ACTIONS),
                kind=kind,
                returns=choice("returns", RETURNS) or "same",
                yields=choice("yields", TYPES),
                params=params,
                data=_words(group.get("data")) or main,
                roles={role: as_text(parameter) for role, parameter in roles.entries.items()},
                attribute=flag("attribute"),
                mutates=flag("mutates"),
                live=flag("live"),
                lags=flag("lags"),
                learns=flag("learns", True),
            )


def _names_a_class(owner: str) -> bool:
    last = owner.rpartition(".")[2]
    return last[:1].isupper() or last in ("ndarray", "spmatrix")
