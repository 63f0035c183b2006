"""From a draft to a record model: chooses the root, and nests in it all that it reaches."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from pipeproof.errors import PipeproofError, did_you_mean, raise_all
from pipeproof.ocl import tree
from pipeproof.ocl.model import Class
from pipeproof.ocl.printer import print_expression
from pipeproof.ocl.types import VOID, CollectionType, Type
from pipeproof.streams.records.checking import check_structure
from pipeproof.streams.records.draft import Draft, Invariant, Link, Note
from pipeproof.streams.records.inlining import standalone
from pipeproof.streams.records.model import Attribute, RecordClass, RecordModel, Rule
from pipeproof.streams.records.rules import attribute_at, compile_rule, ocl_model, walk
from pipeproof.tables.schema import DataType
from pipeproof.transforms.schema import Field
from pipeproof.transforms.times import align_times

_BY_IDENTITY = {
    *("=", "<>", "includes", "excludes", "includesAll", "excludesAll", "count", "indexOf", "excluding"),
    *("excludingAll", "-", "intersection", "symmetricDifference", "asSet", "asOrderedSet", "union"),
}


def record_model(draft: Draft, record: str | None, note: Note) -> RecordModel:
    nest = _Nest(draft, _root(draft, record))
    model = nest.structure()
    check_structure(model, draft.position)
    rules, errors = [], []
    for invariant in draft.invariants:
        cls = model.class_named.get(invariant.rule.context)
        if cls is None or (invariant.only_with and not cls.attribute(invariant.only_with)):
            continue
        try:
            rules.append(nest.rule(invariant, model))
        except PipeproofError as error:
            message = error.message.removeprefix(f"in the rule {invariant.rule.id}: ")
            at = error.position or invariant.position
            errors.append(PipeproofError(f"in the rule {invariant.rule.id}: {message}", at, error.hint))
    raise_all(errors)
    if left := [cls.name for cls in draft.classes if cls.name not in model.class_named]:
        note(f"the record {model.root} holds no {', '.join(left)}, so these and their rules are left out")
    for link in nest.references:
        note(f"{link.name!r} refers to a {link.type} elsewhere in the record, and holds a copy of it")
    model = replace(model, rules=tuple(rules))
    check_structure(model, draft.position)
    return model


def _root(draft: Draft, record: str | None) -> Class:
    named = {cls.name: cls for cls in draft.classes}
    concrete = [cls for cls in draft.classes if not cls.is_abstract]
    if record is not None:
        if record not in named:
            hint = did_you_mean(record, named) or f"There are: {', '.join(named)}."
            raise PipeproofError(f"the model has no class {record!r}", draft.position, hint)
        found = [named[record]]
    else:
        found = [cls for cls, each in draft.classes.items() if each.annotations.has("record")]
        found = found or _outermost(draft, concrete)
    if not found:
        raise PipeproofError("the model has no class that can be a record", draft.position)
    if len(found) > 1:
        choices = ", ".join(cls.name for cls in found)
        hint = "Name it with --record, or mark it in the model as docs/records.md shows."
        raise PipeproofError(f"the record could be any of {choices}", draft.position, hint)
    if found[0].is_abstract:
        hint = "Name one of its subclasses with --record, or nest it in a class of its own."
        raise PipeproofError(f"{found[0]} is abstract, and a record is of one class", draft.position, hint)
    return found[0]


def _outermost(draft: Draft, candidates: list[Class]) -> list[Class]:
    """Each clue narrows the candidates, unless it would leave none."""
    holds = [(cls, each.type) for cls, own in draft.classes.items() for each in own.attributes]
    holds += [(link.first, link.second.name) for link in draft.links if link.is_composition]
    leads = [(link.first, link.second.name) for link in draft.links]

    def is_outside(cls: Class, pairs: list[tuple[Class, str]]) -> bool:
        lineage = cls.lineage()
        return not any(owner not in lineage and part in map(str, lineage) for owner, part in pairs)

    candidates = [cls for cls in candidates if is_outside(cls, holds)] or candidates
    candidates = [cls for cls in candidates if cls.name.lower() == draft.name.lower()] or candidates
    wholes = {link.first for link in draft.links if link.is_composition}
    candidates = [cls for cls in candidates if wholes & set(cls.lineage())] or candidates
    candidates = [cls for cls in candidates if is_outside(cls, leads)] or candidates
    return [cls for cls in candidates if not set(cls.lineage()[1:]) & set(candidates)]


class _Nest:
    def __init__(self, draft: Draft, root: Class) -> None:
        self.draft, self.root = draft, root
        self.named = {cls.name: cls for cls in draft.classes}
        self.attributes = {cls: list(each.attributes) for cls, each in draft.classes.items()}
        self.references: list[Attribute] = []
        self.held = [root]
        """The classes that can have objects in a record."""
        waiting = [link for link in draft.links if not link.is_composition]
        for link in draft.links:
            if link.is_composition:
                self._orient(link.first, link.forward, link.backward)
        self._spread()
        while link_at := next(self._reachable(waiting), None):
            waiting.remove(link_at[0])
            self._follow(*link_at)
            self._spread()

    def _orient(self, owner: Class, attribute: Attribute, back: Attribute | None) -> None:
        self.attributes[owner].append(
            replace(attribute, opposite=back.name if back and not back.is_many else "")
        )

    def _reachable(self, links: list[Link]) -> Iterator[tuple[Link, bool]]:
        for cls in self.held:
            for link in links:
                if link.first in cls.lineage() or (link.backward and link.second in cls.lineage()):
                    yield link, link.first in cls.lineage()

    def _follow(self, link: Link, is_forward: bool) -> None:
        there, back = (link.forward, link.backward) if is_forward else (link.backward, link.forward)
        assert there
        parts = {
            each.second for each in self.draft.links if each.is_composition and each.first in self._kept()
        }
        if (parts | {self.root}) & set(self.named[there.type].lineage()):
            self.references.append(there)
            back = None
        self._orient(link.first if is_forward else link.second, there, back)

    def _spread(self) -> None:
        for cls in self.held:  # grows
            types = {each.type for owner in cls.lineage() for each in self.attributes[owner]}
            reached = (each for each in self.draft.classes if types & set(map(str, each.lineage())))
            self.held += [each for each in reached if each not in self.held]

    def _kept(self) -> list[Class]:
        kept = {owner for cls in self.held for owner in cls.lineage()}
        return [cls for cls in self.draft.classes if cls in kept]

    def structure(self) -> RecordModel:
        raise_all([fault for cls in self._kept() for fault in self.draft.classes[cls].faults])
        classes = tuple(
            RecordClass(
                cls.name,
                tuple(each for owner in reversed(cls.lineage()) for each in self.attributes[owner]),
                tuple(each.name for each in cls.lineage()[1:]),
                cls.is_abstract or cls not in self.held,
                **self.draft.classes[cls].annotations.about,
            )
            for cls in self._kept()
        )
        used = {each.type for cls in classes for each in cls.attributes}
        enumerations = tuple(each for each in self.draft.enumerations if each.name in used)
        return RecordModel(
            self.draft.name, self.root.name, classes, enumerations, **self.draft.annotations.about
        )

    def rule(self, invariant: Invariant, model: RecordModel) -> Rule:
        body = standalone(invariant.body(), invariant.subject, [c for c in self.held if not c.is_abstract])
        for node in walk(body):
            self._check_reach(node, model)

        def field_of(node: tree.Expression) -> Field | None:
            attribute = attribute_at(model, node)
            is_time = attribute and not attribute.is_many and attribute.type in ("date", "dateTime", "time")
            return Field(attribute.name, DataType(attribute.type)) if attribute and is_time else None

        align_times(walk(body), field_of)
        rule = replace(invariant.rule, expression=print_expression(body))
        compile_rule(model, rule)
        return rule

    def _check_reach(self, node: tree.Expression, model: RecordModel) -> None:
        if isinstance(node, tree.FeatureRead):
            owner = ocl_model(model).classes.get(str(node.source.type))
            is_back = attribute_at(model, node) is None
            if not (owner and owner.feature(node.feature.name)) or (
                is_back and self._is_copied(node.source.type)
            ):
                raise PipeproofError(f"{node.feature.name!r} leads out of the record", node.position)
        if isinstance(node, tree.LibraryCall) and node.name in _BY_IDENTITY:
            types = [each.type for each in node.arguments]
            if VOID not in types and any(map(self._is_copied, types)):
                message = f"{node.name!r} compares objects, of which a record holds only copies"
                raise PipeproofError(message, node.position, "Compare their attributes.")

    def _is_copied(self, type: Type) -> bool:
        element = type.element if isinstance(type, CollectionType) else type
        if not isinstance(element, Class) or element not in self.draft.classes:
            return False
        copied = [self.named[each.type] for each in self.references]
        is_related = any(each in element.lineage() or element in each.lineage() for each in copied)
        return is_related or self.draft.classes[element].is_value
