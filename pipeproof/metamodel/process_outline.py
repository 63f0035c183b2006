"""A process model: from its YAML form to the metamodel's objects, and back."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from pipeproof.errors import Position, raise_all
from pipeproof.metamodel import classes
from pipeproof.metamodel.document import FORMAT_VERSION, Positions, ProcessDocument
from pipeproof.metamodel.from_outline import Builder, check_version
from pipeproof.metamodel.outline import (
    Entries,
    Items,
    Node,
    Scalar,
    as_entries,
    as_flag,
    as_items,
    as_text,
    mismatch,
)
from pipeproof.metamodel.to_outline import Speller

PROCESS_KEYS = ("pipeproof", "process", "description", "object", "references", "invariants", "transitions")
OBJECT_KEYS = ("table", "id", "fields")
REFERENCE_KEYS = ("table", "path", "dialect", "fields")
TRANSITION_KEYS = ("name", "description", "from", "to", "delete", "when", "within", "post")
RULE_KEYS = ("rule", "description", "every", "enabled")


def is_process(root: Node) -> bool:
    keys = root.entries if isinstance(root, Entries) else {}
    return "inputs" not in keys and "steps" not in keys and ("process" in keys or "transitions" in keys)


def process_from_outline(root: Node, path: Path | None = None) -> ProcessDocument:
    builder = _ProcessBuilder(Positions(Position(str(path)) if path else None))
    process = builder.process(check_version(root))
    raise_all(builder.errors)
    return ProcessDocument(process, path, builder.positions)


class _ProcessBuilder(Builder):
    def process(self, root: Entries) -> classes.BusinessProcess:
        self._each(root.allow_only, [(PROCESS_KEYS, "a process model")])
        listed = root.get("transitions") or Items([])
        if not isinstance(listed, Items):
            raise mismatch(listed, "a list of transitions, each starting with `- name:`")
        process = classes.BusinessProcess(
            formatVersion=FORMAT_VERSION,
            name=as_text(root.require("process", "a process model")),
            referenceTables=self._each_entry(self._reference, root.get("references")),
            invariantRules=self._each_entry(self._rule, root.get("invariants")),
            allowedTransitions=self._each(self._transition, ((each,) for each in listed.items)),
        )
        self._copy_text(root, "description", process)
        self._each(self._object, [(process, root.require("object", "a process model"))])
        return self.positions.note(process, root.position)

    def _object(self, process: classes.BusinessProcess, node: Node) -> None:
        entries = as_entries(node)
        entries.allow_only(OBJECT_KEYS, "the object")
        table = classes.DataDictionary(
            name=as_text(entries.get("table") or Scalar(process.name)),
            dataFields=self._each_entry(self._field, entries.require("fields", "the object")),
        )
        process.dataObject = self.positions.note(table, entries.position)
        marked = Items([Scalar(field.name) for field in table.dataFields if field.id])
        id = marked if marked.items and not entries.get("id") else entries.require("id", "the object")
        process.idFields = _texts(id)
        self.positions.note(process, id.position, "idFields")

    def _reference(self, name: Scalar, node: Node) -> classes.DataDictionary:
        entries = Entries({"path": node}) if isinstance(node, Scalar) else as_entries(node)
        entries.allow_only(REFERENCE_KEYS, "a reference table")
        table = classes.DataDictionary(
            name=name.text,
            dataFields=self._each_entry(self._field, entries.get("fields")),
            settings=self._settings(entries, ("table", "dialect")),
        )
        self._copy_text(entries, "path", table)
        return self.positions.note(table, name.position)

    def _transition(self, node: Node) -> classes.ProcessTransition:
        entries = as_entries(node)
        entries.allow_only(TRANSITION_KEYS, "a transition")
        transition = classes.ProcessTransition(
            sources=_texts(entries.get("from")),
            deletes=as_flag(given) if (given := entries.get("delete")) else None,
            postRules=self._each_entry(self._rule, entries.get("post")),
        )
        for key in ("name", "description", "within"):
            self._copy_text(entries, key, transition)
        self._copy_text(entries, "to", transition, "target")
        self._copy_text(entries, "when", transition, "guard")
        return self.positions.note(transition, entries.position)

    def _rule(self, name: Scalar, node: Node) -> classes.ProcessRule:
        entries = Entries({"rule": node}) if isinstance(node, Scalar) else as_entries(node)
        entries.allow_only(RULE_KEYS, "a rule")
        rule = classes.ProcessRule(
            name=name.text, enabled=as_flag(given) if (given := entries.get("enabled")) else None
        )
        self._copy_text(entries, "rule", rule, "expression")
        for key in ("description", "every"):
            self._copy_text(entries, key, rule)
        return self.positions.note(rule, name.position)


def _texts(node: Node | None) -> list[str]:
    return list(dict.fromkeys(map(as_text, as_items(node))))


class ProcessSpeller(Speller):
    def process(self, process: classes.BusinessProcess) -> Entries:
        watched = process.dataObject
        assert watched
        return self._entries(
            process,
            pipeproof=self._scalar(process, "formatVersion", FORMAT_VERSION),
            process=self._scalar(process, "name"),
            description=self._scalar(process, "description"),
            object=self._entries(
                watched,
                table=self._scalar(watched, "name"),
                id=self._some(process, "idFields"),
                fields=self._input(watched).get("fields"),
            ),
            references=self._entries(
                process,
                *((self._scalar(each, "name"), self._input(each)) for each in process.referenceTables),
            ),
            invariants=self._rules(process, process.invariantRules),
            transitions=self._items(process, map(self._transition, process.allowedTransitions)),
        )

    def _some(self, owner: object, feature: str) -> Node:
        texts = [self._scalar(owner, feature, each) for each in getattr(owner, feature)]
        return texts[0] if len(texts) == 1 else self._items(owner, texts)

    def _transition(self, transition: classes.ProcessTransition) -> Entries:
        parts: dict[str, Node] = {
            "name": self._scalar(transition, "name"),
            "description": self._scalar(transition, "description"),
            "from": self._some(transition, "sources"),
            "to": self._scalar(transition, "target"),
            "delete": self._scalar(transition, "deletes"),
            "when": self._scalar(transition, "guard"),
            "within": self._scalar(transition, "within"),
            "post": self._rules(transition, transition.postRules),
        }
        return self._entries(transition, **parts)

    def _rules(self, owner: object, rules: Iterable[classes.ProcessRule]) -> Entries:
        return self._entries(owner, *((self._scalar(rule, "name"), self._rule(rule)) for rule in rules))

    def _rule(self, rule: classes.ProcessRule) -> Node:
        expression = self._scalar(rule, "expression")
        further = {key: self._scalar(rule, key) for key in RULE_KEYS[1:]}
        whole = self._entries(rule, rule=expression, **further)
        return expression if len(whole.entries) == 1 else whole
