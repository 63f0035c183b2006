"""`check` and `eval --model` on any Ecore model."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeproof.errors import PipeproofError, Position, raise_all
from pipeproof.metamodel.ecore import builtin, objects
from pipeproof.metamodel.ecore.project import Project
from pipeproof.metamodel.ecore.validation import Rule, Validator
from pipeproof.metamodel.ecore.world import EcoreWorld
from pipeproof.ocl.model import Model
from pipeproof.ocl.types import Type
from pipeproof.ocl.values import Value
from pipeproof.texts import blanked, counted

FORMAT = 1
_SHOWN_PER_RULE = 10


@dataclass(frozen=True)
class LoadedWorld:
    """What an expression in the ECLIPSE dialect needs. `self` is the first root among the instances."""

    model: Model
    world: EcoreWorld
    types: dict[str, Type]
    values: dict[str, Value]


def load_ecore_world(paths: Sequence[Path]) -> LoadedWorld:
    project = Project(paths)
    raise_all(project.faults)
    world = EcoreWorld(project.ocl_model, project.roots)
    roots = [root for document in project.instances for root in document.roots]
    values = {"self": roots[0]} if roots else {}
    types: dict[str, Type] = {name: world.class_of(value) for name, value in values.items()}
    return LoadedWorld(project.ocl_model.model, world, types, values)


def check_ecore(paths: Sequence[Path], format: str = "text") -> tuple[str, int]:
    """The report and the exit code. A file that cannot be loaded raises; faulty OCL is part of the report."""
    check = _Check(Project(paths))
    if format == "json":
        return json.dumps(check.as_json(), indent=2, ensure_ascii=False) + "\n", check.exit_code
    return "".join(f"{line}\n" for line in check.as_lines()), check.exit_code


class _Check:
    def __init__(self, project: Project) -> None:
        self.world = EcoreWorld(project.ocl_model, project.roots)
        self.objects = list(objects.walk(_subjects(project)))
        self.expressions = sum(1 for _ in project.ocl_model.snippets()) + len(project.constraints)
        validator = Validator(self.world, project.constraints)
        validator.check(self.objects)
        self.rules = validator.rules
        self.flaws = [PipeproofError(text, objects.position_of(each)) for each, text in project.loader.faults]
        faults = [
            *project.ocl_model.faults(),
            *project.faults,
            *(rule.fault for rule in self.rules if rule.fault),
        ]
        self.faults = list(dict.fromkeys(faults))
        self.violations = sum(len(rule.violations) for rule in self.rules)
        self.unchecked = [rule for rule in self.rules if rule.skipped or rule.fault]
        self.exit_code = 2 if self.faults else 1 if self.violations or self.flaws else 0

    def as_lines(self) -> Iterator[str]:
        yield from map(str, [*self.flaws, *self.faults])
        for rule in self.rules:
            for each in rule.violations[:_SHOWN_PER_RULE]:
                subject, message = self.world.name_of(each.instance), blanked(each.message)
                yield f"{each.position}: failed: {subject}: {message} [{rule.context}::{rule.name}]"
            if (more := len(rule.violations) - _SHOWN_PER_RULE) > 0:
                yield f"  and {more:,} more for {rule.context}::{rule.name}; --format json lists them all"
        for rule in self.unchecked:
            yield f"{rule.position}: skipped: {_reason(rule)} [{rule.context}::{rule.name}]"
        yield self._summary()

    def _summary(self) -> str:
        problems = [
            counted(count, noun)
            for count, noun in [(len(self.flaws + self.faults), "error"), (self.violations, "violation")]
            if count
        ]
        outcome = " and ".join(problems) or ("all hold" if self.objects else "no errors")
        if not self.objects:
            done = "Found" if self.faults else "Compiled"
            count = "" if self.faults else f"{counted(self.expressions, 'OCL expression')}: "
            return f"{done} {count}{outcome}. There is no instance to check."
        checked = sum(1 for rule in self.rules if rule.checked)
        skipped = f" Skipped {counted(len(self.unchecked), 'condition')}." if self.unchecked else ""
        extent = f"{counted(checked, 'condition')} on {counted(len(self.objects), 'object')}"
        return f"Checked {extent}: {outcome}.{skipped}"

    def as_json(self) -> dict[str, Any]:
        errors = [*self.flaws, *self.faults]
        return {
            "format": FORMAT,
            "passed": self.exit_code == 0,
            "complete": not self.unchecked and not self.faults,
            "objects": len(self.objects),
            "errors": [
                _place(each.position) | {"message": each.message, "hint": each.hint} for each in errors
            ],
            "conditions": [self._condition(rule) for rule in self.rules],
        }

    def _condition(self, rule: Rule) -> dict[str, Any]:
        examples = [
            _place(each.position)
            | {"object": self.world.name_of(each.instance), "path": self.world.path_of(each.instance)}
            | {"message": each.message}
            for each in rule.violations
        ]
        return {
            "context": rule.context,
            "kind": rule.kind,
            "name": rule.name,
            "status": "failed" if examples else "skipped" if _reason(rule) else "passed",
            "reason": _reason(rule),
            "checked": rule.checked,
            "violations": len(examples),
            "examples": examples,
        }


def _subjects(project: Project) -> list[Any]:
    """A metamodel is itself an instance where a rule is about Ecore's classes."""
    ecore_classes = {project.ocl_model.class_of(each) for each in builtin.ecore_package().eClassifiers}
    is_about_ecore = any(each.context in ecore_classes for each in project.constraints)
    documents = [*(project.metamodels if is_about_ecore else []), *project.instances]
    return [root for document in documents for root in document.roots]


def _reason(rule: Rule) -> str | None:
    return "it needs OCL that has an error" if rule.fault else rule.skipped


def _place(position: Position | None) -> dict[str, Any]:
    position = position or Position("")
    return {"file": position.file, "line": position.line, "column": position.column}
