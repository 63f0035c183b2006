"""The OCL model in which contracts live: the metamodel, `base.ocl`, and a class for each transformation."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeproof.errors import PipeproofError, Position
from pipeproof.files import read_text
from pipeproof.metamodel import classes
from pipeproof.metamodel.ecore.ocl_model import OclModel
from pipeproof.ocl import tree
from pipeproof.ocl.documents import Constraint, load_document
from pipeproof.ocl.model import Class, Feature, Operation
from pipeproof.ocl.types import ANY, BOOLEAN, INTEGER, STRING, Type
from pipeproof.transforms.definition import Definition
from pipeproof.transforms.expressions import walk
from pipeproof.transforms.parameters import SORT_KEYS, sequence_of

_HERE = Path(__file__).parent
# The operations through which a contract reaches rows. Each has a SQL form besides its OCL body.
PRIMITIVES = ("indices", "value", "rank", "javaPlace", "previousDonor", "nextDonor")
_SENTENCE = re.compile(r"\b(Fails|Warns): (.*)", re.DOTALL)


@dataclass(eq=False)
class Condition:
    """A constraint, with the sentence that the `Fails:` or `Warns:` comment above it gives the report."""

    constraint: Constraint
    cls: Class

    @cached_property
    def _comment(self) -> tuple[str, str]:
        match = _SENTENCE.search(self.constraint.comment)
        return (match[1], " ".join(match[2].split())) if match else ("Fails", f"`{self.name}` does not hold")

    @property
    def name(self) -> str:
        return self.constraint.name

    @property
    def sentence(self) -> str:
        return self._comment[1]

    @property
    def only_warns(self) -> bool:
        return self._comment[0] == "Warns"

    @cached_property
    def is_per_field(self) -> bool:
        """Whether it is asked for each written field, and not once."""
        nodes = _reached(self.constraint.body, self.cls)
        return any(isinstance(n, tree.FeatureRead) and n.feature.name in ("target", "result") for n in nodes)

    @cached_property
    def premise(self) -> tree.Expression | None:
        """In `A implies B`, an `A` that the model alone decides. Where it is false there is no condition."""
        body = self.constraint.body
        if not (isinstance(body, tree.LibraryCall) and body.name == "implies"):
            return None
        for node in _reached(body.arguments[0], self.cls):
            if isinstance(node, tree.OperationCall) and node.operation.name in (*PRIMITIVES, "at"):
                return None
            if isinstance(node, tree.FeatureRead) and node.feature.name in ("input", "output", "parts"):
                return None
        return body.arguments[0]


def _reached(body: tree.Expression, cls: Class) -> Iterator[tree.Expression]:
    """The nodes of an expression and of the operations that it calls, on an object of this class."""
    pending, seen = [body], set()
    while pending:
        for node in walk(pending.pop()):
            yield node
            if isinstance(node, tree.OperationCall):
                is_own = node.source.type in cls.lineage()
                operation = cls.operation(node.operation.name) if is_own else node.operation
                if operation and operation.body and operation not in seen:
                    seen.add(operation)
                    pending.append(operation.body)


@dataclass(frozen=True)
class Contract:
    cls: Class
    conditions: list[Condition]


class Contracts:
    """A transformation's contract is read when it is first needed."""

    def __init__(self) -> None:
        self.model = OclModel([classes.eClass]).model
        table, field = self.model.classes["DataDictionary"], self.model.classes["DataField"]
        field.features["original"] = Feature("original", field)
        expression = self._add_class("RowExpression", None, {"tables": sequence_of(table)})
        expression.operations["at"] = Operation("at", [("table", table), ("i", INTEGER)], ANY)
        features = {
            **dict.fromkeys(["input", "output", "origins", "learnFrom"], table),
            **dict.fromkeys(["source", "target", "result", "tie"], field),
            "groupBy": sequence_of(STRING),
            "parts": sequence_of(table),
            "orderBy": SORT_KEYS.ocl_type(self),
            "decidesOrder": BOOLEAN,
        }
        self.base = self._add_class("Contract", self.model.classes["Transformation"], features)
        self.base.operations["validate"] = Operation("validate", [], None)
        for name in ("tables.ocl", "base.ocl"):
            self._load(_HERE / name)
        self._loaded: dict[Definition, Contract] = {}

    def of(self, definition: Definition) -> Contract:
        if definition not in self._loaded:
            features = {
                name: parameter.kind.ocl_type(self)
                for name, parameter in definition.parameters.items()
                if name not in ("field", "derived", *self.base.features)
            }
            path = definition.folder / "contract.ocl"
            self._loaded[definition] = self._contract(
                definition.class_name, {**features, **definition.details}, path
            )
        return self._loaded[definition]

    @cached_property
    def frame(self) -> Contract:
        """What holds of every step."""
        flags = dict.fromkeys(["checksRows", "checksOrder", "isOpen"], BOOLEAN)
        doubts = {"doubtful": sequence_of(self.model.classes["DataField"]), "filters": sequence_of(self.base)}
        return self._contract("Frame", {**flags, **doubts}, _HERE / "frame.ocl")

    def _contract(self, name: str, features: Mapping[str, Type], path: Path) -> Contract:
        if name in self.model.classes:
            raise PipeproofError(f"the name {name} is taken by another class", Position(str(path)))
        cls = self._add_class(name, self.base, features)
        return Contract(cls, [Condition(constraint, cls) for constraint in self._load(path)])

    def _add_class(self, name: str, parent: Class | None, features: Mapping[str, Type]) -> Class:
        declared = {feature: Feature(feature, type) for feature, type in features.items()}
        self.model.classes[name] = Class(name, [parent] if parent else [], declared)
        return self.model.classes[name]

    def _load(self, path: Path) -> list[Constraint]:
        return load_document(read_text(path), Position(str(path), 1, 1), self.model)
