"""The metamodel and all contracts, as a `.use` file."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeproof.generators.use import memos
from pipeproof.generators.use.overrides import Override, query_name
from pipeproof.generators.use.printing import expression_text, member_name, type_text
from pipeproof.generators.use.script import FORMAT, comment
from pipeproof.generators.use.translation import Lacking, body_of, is_user_class, translate
from pipeproof.importers import metamodel
from pipeproof.metamodel.use_structure import class_text, structure
from pipeproof.ocl import tree
from pipeproof.ocl.model import Class, Operation
from pipeproof.ocl.types import CollectionType
from pipeproof.transforms.contracts import Condition, Contract
from pipeproof.transforms.expressions import walk
from pipeproof.transforms.plan import Plan
from pipeproof.usefiles.spelling import identifier

_HERE = Path(__file__).parent
_WIDTH = 104
_WORD = re.compile(r"(?:'(?:[^'\\]|\\.)*'|[^ '])+")
_SELF = {"self": "self"}
_EXTENDED = ("DataDictionary", "DataField", "Transformation")


@dataclass
class _Members:
    attributes: list[str] = field(default_factory=list)
    operations: list[str] = field(default_factory=list)


def to_use(plan: Plan, overrides: Iterable[Override]) -> str:
    contracts = [*map(plan.contracts.of, plan.library.all()), plan.contracts.frame]
    known = plan.contracts.model.classes
    used = {each for contract in contracts for each in _needed(contract)}
    written = _handwritten("support.use") | _handwritten("paper.use")
    members = {name: _members(known[name], known[name].operations.values(), written) for name in _EXTENDED}
    base, expression = plan.contracts.base, known["RowExpression"]
    inherited = [each for each in base.operations.values() if any(each.name == u.name for u in used)]
    paragraphs = [
        f"-- The pipeline metamodel of pipeproof, with its contracts. Format {FORMAT}.",
        *structure(
            metamodel(),
            {name: each.attributes for name, each in members.items()},
            {name: _spaced(each.operations) for name, each in members.items()},
        ),
        _class(expression, _members(expression, expression.operations.values(), written)),
        _class(base, _members(base, inherited, written), is_abstract=True),
        *(_contract(each, written) for each in contracts),
        *map(_override, overrides),
        "constraints",
        *_invariants(),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _handwritten(name: str) -> dict[str, _Members]:
    """The file has `class` blocks like those of a model. Blank lines divide the operations."""
    text = (_HERE / name).read_text(encoding="utf-8")
    blocks = re.findall(r"^class (\w+)\n(?:attributes\n(.*?))?^operations\n(.*?)^end$", text, re.M | re.S)
    return {
        name: _Members(
            textwrap.dedent(attributes).splitlines(), textwrap.dedent(operations).strip().split("\n\n")
        )
        for name, attributes, operations in blocks
    }


def _class(cls: Class, members: _Members, is_abstract: bool = False) -> str:
    return class_text(cls, members.attributes, _spaced(members.operations), is_abstract)


def _spaced(operations: list[str]) -> list[str]:
    return [f"{each}\n" for each in operations[:-1]] + operations[-1:]


def _needed(contract: Contract) -> list[Operation]:
    return memos.reached(contract.cls, [each.constraint.body for each in contract.conditions])


def _members(cls: Class, operations: Iterable[Operation], written: dict[str, _Members]) -> _Members:
    own = written.get(cls.name, _Members())
    members = _Members(list(own.attributes))
    in_ecore = metamodel().model.classes.get(cls.name, Class("")).features
    for feature in cls.features.values():
        if feature.derivation:
            derived = Operation(feature.name, [], feature.type, feature.derivation)
            _add_operation(members, derived, cls, has_memo=False)
        elif feature.name not in in_ecore:
            empty = f" init = {feature.type.kind}{{}}" if isinstance(feature.type, CollectionType) else ""
            members.attributes.append(f"{member_name(feature.name)} : {type_text(feature.type)}{empty}")
    for operation in operations:
        if operation.body and not any(
            re.search(rf"^{operation.name}\(", each, re.M) for each in own.operations
        ):
            _add_operation(members, operation, cls)
    members.operations += own.operations
    if cls.name in ("DataDictionary", "DataField"):
        first = ["self.readCells()"] * (cls.name == "DataField")
        members.operations.append(_prepare([*first, *memos.filling(cls.operations.values(), cls)]))
    return members


def _add_operation(members: _Members, operation: Operation, cls: Class, has_memo: bool = True) -> None:
    assert operation.result
    names = {name: identifier(name.lstrip("$")) for name, _ in operation.parameters}
    body = body_of(operation, cls)
    text = _wrapped(expression_text(body, _SELF | names))
    result = type_text(body.type if is_user_class(cls) and not operation.parameters else operation.result)
    if has_memo and (memo := memos.memo_of(operation, cls)):
        members.attributes.append(memos.declaration(memo, operation, result))
        text = memos.recalling(memo, operation, text.replace("\n", "\n  "))
    parameters = ", ".join(f"{names[name]} : {type_text(type)}" for name, type in operation.parameters)
    head = f"{member_name(operation.name)}({parameters}) : {result} ="
    members.operations.append(_query([operation.comment, _lacks(body)], head, text))


def _query(remarks: Sequence[str], head: str, body: str) -> str:
    lines = [comment(line) for remark in remarks for line in textwrap.wrap(remark, _WIDTH)]
    return "\n".join([*lines, head, textwrap.indent(body, "  ")])


def _lacks(body: tree.Expression) -> str:
    names = sorted({node.name for node in walk(body) if isinstance(node, Lacking)})
    return f"Undefined where it needs what USE lacks: {', '.join(names)}." if names else ""


def _wrapped(text: str) -> str:
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1] and len(lines[-1]) + len(word) >= _WIDTH:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".lstrip()
    return "\n".join(lines)


def _prepare(statements: Sequence[str]) -> str:
    return "\n".join(["prepare()", "begin", *(f"  {each};" for each in statements), "end"])


def _contract(contract: Contract, written: dict[str, _Members]) -> str:
    cls, needed = contract.cls, _needed(contract)
    members = _members(cls, [each for each in cls.operations.values() if each in needed], written)
    for condition in contract.conditions:
        body = translate(condition.constraint.body)
        remark = f"{'Warns' if condition.only_warns else 'Fails'}: {condition.sentence}"
        text = _wrapped(f"({expression_text(body, _SELF)}) = true")
        members.operations.append(_query([remark, _lacks(body)], f"{_name(condition)}() : Boolean =", text))
    members.operations += [_prepare(memos.filling(needed, cls)), *_validation(contract.conditions)]
    return _class(cls, members)


def _name(condition: Condition) -> str:
    return query_name(condition.constraint.kind, condition.name)


def _validation(conditions: Sequence[Condition]) -> list[str]:
    """The verdicts are passed as values, since USE prints every step of a clause that is false."""
    ordered = sorted(conditions, key=lambda each: each.constraint.kind != "pre")
    verdicts = ", ".join(f"self.{_name(each)}()" for each in ordered)
    parameters = ", ".join(f"{_name(each)} : Boolean" for each in ordered)
    clauses = [
        f"post {_name(each)}: {_name(each)}"
        if each.constraint.kind == "inv"
        else f"{each.constraint.kind} {member_name(each.name)}: {_name(each)}"
        for each in ordered
    ]
    return [
        _wrapped(f"validate() begin self.conclude({verdicts}) end"),
        "\n".join([_wrapped(f"conclude({parameters}) begin end"), *clauses]),
    ]


def _override(override: Override) -> str:
    written = override.expression.cls
    cls, members = replace(written, name=override.class_name), _Members()
    for operation in cls.operations.values():
        if operation.name == "at":
            operation = replace(operation, comment=override.expression.text)
        _add_operation(members, operation, cls)
    if override.query:
        members.operations.append(f"{override.query}() : Boolean = self.at(null, null) = true")
    members.operations.append(_prepare(memos.filling(cls.operations.values(), cls)))
    return _class(cls, members)


def _invariants() -> Iterator[str]:
    for snippet in metamodel().snippets():
        if snippet.role == "inv":
            text = _wrapped(expression_text(translate(metamodel().compile(snippet)), _SELF))
            yield f"context {snippet.element.name} inv {snippet.key}:\n{textwrap.indent(text, '  ')}"
