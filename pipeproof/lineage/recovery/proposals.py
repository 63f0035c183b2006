"""What the library might call an operation on a frame. Each proposal is verified before it is taken."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pipeproof.lineage.nodes import Node, Opaque
from pipeproof.lineage.recovery import combining, rows
from pipeproof.lineage.recovery.expressions import choice, expression, is_everything, operand
from pipeproof.lineage.recovery.fields import FRAME_METHODS, MOST_CATEGORIES, Call, Fields, together
from pipeproof.lineage.recovery.terms import Unrecognised, field_term, of_query
from pipeproof.lineage.snapshots import Snapshot, Snapshots
from pipeproof.transforms.schema import Schema

# A script may pass what the rules do not foresee, and the step is then `custom`.
UNFORESEEN = (Unrecognised, TypeError, ValueError, LookupError, AttributeError, RecursionError)
_ONLY_COLUMNS = {"drop", "filter", "select_dtypes", "__delitem__", "pop", "reindex", "copy", "reset_index"}
_ONLY_COLUMNS |= {"set_index", "__getitem__", "loc.__getitem__", "iloc.__getitem__", "convert_dtypes"}
_ONLY_NAMES = {"rename", "set_axis", "add_prefix", "add_suffix", "__setattr__", "columns", "rename_axis"}
_ONLY_NAMES |= {
    "values",
    "to_numpy",
    "array",
    "asarray",
    "DataFrame",
    "Series",
    "to_frame",
    "ravel",
    "reshape",
}


@dataclass(frozen=True)
class Proposal:
    source: Node
    calls: list[Call]
    """None at all where the table stays as it is."""


class Proposer:
    def __init__(self, snapshots: Snapshots, node: Node, after: Snapshot) -> None:
        self.snapshots, self.node, self.after = snapshots, node, after

    def proposals(self) -> Iterator[Proposal]:
        """The more telling come first."""
        seen = []
        rules: list[Callable[[], Proposal]] = [
            self._of_rows,
            self._of_columns,
            self._combined,
            self._dummies,
            lambda: self._of_values(is_general=True),
            lambda: self._of_values(is_general=False),
        ]
        for rule in rules if self.node.method else ():
            proposal = None
            with suppress(*UNFORESEEN):
                proposal = rule()
            if proposal and proposal not in seen:
                seen.append(proposal)
                yield proposal

    def _before(self, source: Node) -> Snapshot:
        if (snapshot := self.snapshots.of(source.id)) is None:
            raise Unrecognised
        return snapshot

    def _of_rows(self) -> Proposal:
        source = operand(self.node)
        before = self._before(source)
        return Proposal(source, [*rows.calls_for(self.node, before), *self._selection(before.names)])

    def _of_columns(self) -> Proposal:
        source = operand(self.node)
        before = self._before(source)
        if before.rows != self.after.rows or self.node.method not in _ONLY_COLUMNS | _ONLY_NAMES:
            raise Unrecognised
        if set(self.after.names) <= set(before.names) and not self.after.changed_from(before):
            return Proposal(source, self._selection(before.names))
        return Proposal(source, self._renaming(before.names if self.node.method in _ONLY_NAMES else []))

    def _selection(self, names: list[str]) -> list[Call]:
        gone = [name for name in names if name not in self.after.columns]
        if not gone:
            return []
        is_dropped = self.node.method in ("drop", "__delitem__", "pop")
        return [
            ("removeDataField", {"field": gone}) if is_dropped else ("select", {"field": self.after.names})
        ]

    def _renaming(self, names: list[str]) -> list[Call]:
        """The fields keep their places."""
        pairs = {old: new for old, new in zip(names, self.after.names, strict=True) if old != new}
        return [("rename", {"map": pairs})] if pairs else []

    def _combined(self) -> Proposal:
        return Proposal(*combining.calls_for(self.node, self._before, self.after))

    def _dummies(self) -> Proposal:
        node, source = self.node, operand(self.node)
        if node.method != "get_dummies":
            raise Unrecognised
        before, prefix = self._before(source), node.get("prefix")
        encoded = [name for name in before.names if name not in self.after.columns]
        is_boolean = self.after.table.columns[-1].type == "boolean"
        calls: list[Call] = []
        for place, name in enumerate(encoded):
            own = (
                prefix[place]
                if isinstance(prefix, list)
                else prefix.get(name)
                if isinstance(prefix, dict)
                else prefix
            )
            start = (
                f"{own or '{field}'}{node.get('prefix_sep', default='_')}"
                if own or source.kind == "frame"
                else ""
            )
            details = {
                "categories": before.distinct(name, MOST_CATEGORIES),
                "names": f"{start}{{value}}" if start != "{field}_" else None,
                "dropFirst": node.get("drop_first"),
                "missing": "category" if node.get("dummy_na") else None,
                "type": "boolean" if is_boolean else None,
            }
            calls.append(("oneHot", {"field": name, **{key: each for key, each in details.items() if each}}))
        return Proposal(source, calls)

    def _of_values(self, is_general: bool) -> Proposal:
        node, source = self.node, operand(self.node)
        if node.method.endswith("__setitem__") or node.method in ("assign", "insert", "eval"):
            return Proposal(source, together(self._assigned(Fields(self.snapshots, source, is_general))))
        if node.kind == source.kind == "frame" and node.method in FRAME_METHODS:
            before = self._before(source)
            retyped = [
                name for name, each in self.after.columns.items() if each.type != before.columns[name].type
            ]
            names = dict.fromkeys(
                [*self.after.changed_from(before), *(retyped if node.method == "astype" else ())]
            )
            return Proposal(
                source, together(Fields(self.snapshots, source, is_general).of_table(node, names))
            )
        return self._computed(is_general)

    def _assigned(self, fields: Fields) -> Iterator[Call]:
        node = self.node
        key, value = node.get("key", "column"), node.get("value")
        if node.method == "eval":
            target, _, text = node.get("expr").partition("=")
            yield "derive", {"derived": target.strip(), "expression": of_query(text).text}
            return
        if node.method == "assign":
            results = node.results_of_callbacks()
            for target, each in node.arguments.items():
                if target != "self":
                    yield from fields.assignment(target, results.pop(0) if isinstance(each, Opaque) else each)
            return
        mask, key = key if isinstance(key, tuple) else (slice(None), key)
        if isinstance(key, Node) and node.method == "__setitem__":  # such as the columns of another frame
            key = self.after.changed_from(self._before(fields.table))
        targets = [str(each) for each in (key if isinstance(key, list) else [key])]
        if not is_everything(mask):
            for target in targets:
                kept = field_term(target).text if target in fields.table.names else "null"
                text = f"{choice(mask, value, None).text.removesuffix('null endif')}{kept} endif"
                yield "derive", {"derived": target, "expression": text}
        elif isinstance(value, Node) and len(value.names) == len(targets):
            for target, name in zip(targets, value.names, strict=True):
                yield from fields.assignment(target, value, name)
        else:
            yield from (
                ("derive", {"derived": each, "expression": expression(value).text}) for each in targets
            )

    def _computed(self, is_general: bool) -> Proposal:
        """A series or an array whose columns are each computed from the nearest table."""
        node = self.node
        source = next((each for each in node.lineal() if each.kind == "frame" and each.frame.table), None)
        if source is None or source.frame.row_set != node.frame.row_set:
            raise Unrecognised
        fields, before = Fields(self.snapshots, source, is_general), self._before(source)
        if len(node.names) == 1:
            calls = fields.assignment(self.after.names[-1], node)
            return Proposal(source, [*calls, ("select", {"field": self.after.names})])
        pairs = zip(source.names, node.names, strict=True)
        calls = together(call for old, new in pairs for call in fields.assignment(old, node, new))
        return Proposal(source, [*calls, *self._renaming(before.names)])


def opaque_calls(
    before: Snapshot, schema: Schema, after: Snapshot, details: dict[str, Any]
) -> Iterator[Call]:
    """`custom`, saying as much as the two tables allow, and then less. `schema` is what the model reads."""
    types: dict[str, Any] = {name: {} if each.is_blank else each.type for name, each in after.columns.items()}
    shared = [name for name in after.names if name in before.columns]

    def keeping(changed: list[str], rows: str | None) -> Call:
        changes = [name for name in changed if schema[name].type == types[name]]
        declared = {
            "adds": {
                n: type for n, type in types.items() if n not in shared or (n in changed and n not in changes)
            },
            "changes": changes,
            "removes": [name for name in before.names if name not in after.columns],
            "rows": rows,
        }
        return "custom", {**{key: each for key, each in declared.items() if each}, **details}

    has_its_rows = before.rows == after.rows
    if has_its_rows and len(changed := after.changed_from(before)) < len(shared):
        yield keeping(changed, None)
    if shared and after.rows <= before.rows:
        yield keeping([], "some")
    yield "custom", {"keeps": "none", "adds": types, **({} if has_its_rows else {"rows": "any"}), **details}
    yield "custom", {"keeps": "none", "open": True, "rows": "any", **details}
