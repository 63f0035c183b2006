"""Checks objects against their metamodel: multiplicities, ids, keys and invariants."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from pipeproof.errors import PipeproofError, Position, raise_all
from pipeproof.metamodel.ecore import embedded, fragments, objects
from pipeproof.metamodel.ecore.embedded import Snippet
from pipeproof.metamodel.ecore.ocl_model import OclModel
from pipeproof.metamodel.ecore.world import EcoreWorld
from pipeproof.ocl.dialect import ECLIPSE
from pipeproof.ocl.documents import Constraint, split_message
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.limits import NotDefinedInOcl
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.values import Collection, Value, format_value

RuleKind = Literal["inv", "multiplicity", "id", "key"]


@dataclass(frozen=True)
class Violation:
    """`constraint` names an invariant or a feature, and `context` the class that declares it."""

    instance: Any
    kind: RuleKind
    context: str
    constraint: str
    message: str

    @property
    def position(self) -> Position | None:
        return objects.position_of(self.instance)


@dataclass(eq=False)
class Rule:
    """One condition, and how the objects that it applies to have fared."""

    kind: RuleKind
    context: str
    name: str
    complaint: Callable[[Any], str | None] = field(repr=False)
    position: Position | None = None
    checked: int = 0
    violations: list[Violation] = field(default_factory=list)
    skipped: str | None = None  # why some objects could not be judged
    fault: PipeproofError | None = None  # its OCL does not compile, or runs past a limit

    def apply(self, instance: Any) -> Violation | None:
        try:
            message = self.complaint(instance) if self.fault is None else None
        except NotDefinedInOcl as error:
            self.skipped = error.message
            return None
        except PipeproofError as error:
            self.fault = error
            return None
        self.checked += self.fault is None
        if message is None:
            return None
        self.violations.append(Violation(instance, self.kind, self.context, self.name, message))
        return self.violations[-1]


def validate(ocl_model: OclModel, roots: Iterable[Any]) -> list[Violation]:
    """What does not hold of these objects and their contents, containers first. Faulty OCL is raised."""
    validator = Validator(EcoreWorld(ocl_model, roots))
    violations = validator.check(validator.world.objects)
    raise_all([rule.fault for rule in validator.rules if rule.fault])
    return violations


class Validator:
    """Compiles an invariant when it first meets an object of its class, and a message when one fails."""

    def __init__(self, world: EcoreWorld, constraints: Sequence[Constraint] = ()) -> None:
        self.world = world
        self.interpreter = Interpreter(world, ECLIPSE, memoize=True)
        self._model = world.ocl_model
        self._constraints = [each for each in constraints if each.kind == "inv"]
        self._declared: dict[Any, list[Rule]] = {}
        self._applicable: dict[Any, list[Rule]] = {}
        self._ids: dict[tuple[Any, str], Any] = {}

    @property
    def rules(self) -> list[Rule]:
        """Those of the classes that have been met."""
        return [rule for rules in self._declared.values() for rule in rules]

    def check(self, instances: Iterable[Any]) -> list[Violation]:
        outcomes = (rule.apply(each) for each in instances for rule in self._rules_for(each.eClass))
        return [each for each in outcomes if each is not None]

    def _rules_for(self, eclass: Any) -> list[Rule]:
        if eclass not in self._applicable:
            for owner in objects.lineage(eclass):
                if owner not in self._declared:
                    self._declared[owner] = [*self._structural_rules(owner), *self._invariants(owner)]
            self._applicable[eclass] = [
                rule for each in objects.lineage(eclass) for rule in self._declared[each]
            ]
        return self._applicable[eclass]

    def _structural_rules(self, eclass: Any) -> Iterator[Rule]:
        for each in eclass.eStructuralFeatures:
            rule = partial(Rule, context=eclass.name, name=each.name, position=objects.position_of(each))
            if each.lowerBound > 0 or each.upperBound > 1:
                yield rule("multiplicity", complaint=partial(self._multiplicity, each))
            if each.is_attribute and each.iD:
                yield rule("id", complaint=partial(self._id, each))
            if getattr(each, "key_names", None):
                yield rule("key", complaint=partial(self._keys, each))

    def _invariants(self, eclass: Any) -> Iterator[Rule]:
        for name, position, complaint in self._conditions(eclass):
            yield Rule("inv", eclass.name, name, complaint, position)
        for attribute in (each for each in eclass.eStructuralFeatures if each.is_attribute):
            for name, position, complaint in self._conditions(attribute.eType):
                of_values = partial(self._each_value, attribute, complaint)
                yield Rule("inv", eclass.name, f"{attribute.name}::{name}", of_values, position)
        cls = self._model.class_of(eclass)
        for origin in filter(embedded.is_invariant, eclass.eOperations):
            operation = self._model.operation_of(origin)
            if not any(parent.operation(operation.name) for parent in cls.superclasses):
                yield Rule(
                    "inv", cls.name, origin.name, partial(self._by_call, operation.name), operation.position
                )
        for each in self._constraints:
            if each.context is cls:
                complaint = partial(self._judge, each.name, each.body, each.message)
                yield Rule("inv", cls.name, each.name, complaint, each.position)

    def _conditions(
        self, classifier: Any
    ) -> Iterator[tuple[str, Position | None, Callable[[Any], str | None]]]:
        snippets = {each.key: each for each in embedded.snippets(classifier)}
        for name, each in snippets.items():
            if each.role == "inv":
                yield name, each.position, partial(self._by_snippet, each, snippets.get(f"{name}$message"))
        for name in embedded.declared_constraints(classifier):
            if name not in snippets:
                yield name, objects.position_of(classifier), _written_in_java

    def _by_snippet(self, snippet: Snippet, message: Snippet | None, subject: Value) -> str | None:
        body, inline_message = split_message(self._model.compile(snippet))
        return self._judge(snippet.key, body, message or inline_message, subject)

    def _by_call(self, name: str, instance: Any) -> str | None:
        bodies = (
            each.operations[name].body
            for each in self.world.class_of(instance).lineage()
            if name in each.operations
        )
        body = next(filter(None, bodies), None)
        return self._judge(name, *split_message(body), instance) if body else _written_in_java(instance)

    def _judge(
        self, name: str, body: Expression, message: Expression | Snippet | None, subject: Value
    ) -> str | None:
        verdict = self.interpreter.evaluate(body, {"self": subject})
        if verdict is True:
            return None
        if isinstance(message, Snippet):
            message = self._model.compile(message)
        try:
            text = self.interpreter.evaluate(message, {"self": subject}) if message else None
        except NotDefinedInOcl:
            text = None
        if isinstance(text, str) and text.strip():
            return text.strip()
        return (
            f"{name} does not hold"
            if verdict is False
            else f"{name} is undefined: it may read a missing value"
        )

    def _values(self, instance: Any, feature: Any) -> Sequence[Value]:
        value = self.interpreter.read(instance, feature.name)
        return value.items if isinstance(value, Collection) else [] if value is None else [value]

    def _each_value(
        self, attribute: Any, complaint: Callable[[Any], str | None], instance: Any
    ) -> str | None:
        for value in self._values(instance, attribute):
            if message := complaint(value):
                return f"{attribute.name} is {format_value(value, self.world)}: {message}"
        return None

    def _multiplicity(self, feature: Any, instance: Any) -> str | None:
        count = len(self._values(instance, feature))
        seen = self.world.class_of(instance).feature(feature.name)
        if seen and seen.derivation is None and objects.is_set(instance, feature):
            count = len(objects.values(instance, feature))  # a Set would hide repeated values
        elif seen and seen.derivation is None and feature.unsettable:
            count = 0
        if count < feature.lowerBound:
            needed = f"needs at least {feature.lowerBound} value(s), and has {count}"
            return f"{feature.name} {needed if feature.many else 'is required'}"
        if count > feature.upperBound > 0:
            return f"{feature.name} takes at most {feature.upperBound} values, and has {count}"
        return None

    def _id(self, attribute: Any, instance: Any) -> str | None:
        text = fragments.id_text(instance) if objects.id_attribute_of(instance.eClass) is attribute else None
        origin = objects.origin_of(instance)
        first = self._ids.setdefault((origin and origin.document, text), instance) if text else instance
        if first is instance:
            return None
        return f"the id {text!r} is already that of {first.eClass.name} {self.world.path_of(first)}"

    def _keys(self, reference: Any, instance: Any) -> str | None:
        seen = set()
        for target in self._values(instance, reference):
            key = tuple(self.interpreter.read(target, name) for name in reference.key_names)
            if key in seen:
                shown = ", ".join(format_value(each, self.world) for each in key)
                return f"two of its {reference.name} have the key {shown}"
            seen.add(key)
        return None


def _written_in_java(instance: Any) -> str | None:
    raise NotDefinedInOcl("it has no OCL body")
