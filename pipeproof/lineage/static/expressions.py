"""The value of each kind of expression."""

from __future__ import annotations

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from pipeproof.lineage.static import calls, constants
from pipeproof.lineage.static.branches import Join
from pipeproof.lineage.static.recording import Recorder
from pipeproof.lineage.static.tables import Name, as_name
from pipeproof.lineage.static.values import (
    Arguments,
    Data,
    Flags,
    Function,
    Imported,
    Labels,
    PerColumn,
    Scope,
    Unknown,
    Value,
    data_in,
    is_constant,
)


class Expressions(ABC):
    recorder: Recorder
    scope: Scope

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def call(self, function: Value, args: list[Value], kwargs: Arguments) -> Value: ...

    @abstractmethod
    def items_of(self, value: Value) -> Iterator[Value]: ...

    def evaluate(self, node: ast.expr | None) -> Value:
        if node is None:
            return None
        rule: Callable[[ast.expr], Value] | None = getattr(self, f"_{type(node).__name__.lower()}", None)
        outer, self.recorder.node = self.recorder.node, node
        value = rule(node) if rule else Unknown()
        self.recorder.node = outer
        return value

    def _constant(self, node: ast.Constant) -> Value:
        return node.value if is_constant(node.value) else Unknown()

    def _name(self, node: ast.Name) -> Value:
        for scope in self.scope.chain():
            if node.id in scope.variables:
                return scope.variables[node.id]
        for module in (module for scope in self.scope.chain() for module in reversed(scope.starred)):
            if self.recorder.knowledge.named(f"{module}.{node.id}"):
                return Imported(f"{module}.{node.id}")
        is_builtin = hasattr(builtins, node.id) or node.id == "display"
        return Imported(f"builtins.{node.id}") if is_builtin else Unknown(node.id, node.lineno)

    def _spread(self, nodes: list[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            is_starred = isinstance(node, ast.Starred)
            value = self.evaluate(node.value if isinstance(node, ast.Starred) else node)
            values += calls.iterate(self.recorder, value) if is_starred else [value]
        return values if len(values) <= constants.LONGEST else [Unknown()]

    def _list(self, node: ast.List | ast.Set) -> Value:
        return self._spread(node.elts)

    _set = _list

    def _tuple(self, node: ast.Tuple) -> Value:
        return tuple(self._spread(node.elts))

    def _dict(self, node: ast.Dict) -> Value:
        entries = {}
        for key, value in zip(map(self.evaluate, node.keys), map(self.evaluate, node.values), strict=True):
            entries.update(value if key is None and isinstance(value, dict) else {_hashable(key): value})
        return entries

    def _slice(self, node: ast.Slice) -> Value:
        return slice(*map(self.evaluate, (node.lower, node.upper, node.step)))

    def _joinedstr(self, node: ast.JoinedStr) -> Value:
        fields = [part for part in node.values if isinstance(part, ast.FormattedValue)]
        parts = [self.evaluate(p.value if isinstance(p, ast.FormattedValue) else p) for p in node.values]
        is_plain = all(isinstance(part, str | int) and constants.is_plain(part) for part in parts)
        if is_plain and not any(field.format_spec or field.conversion > 0 for field in fields):
            return "".join(map(str, parts))[: constants.LONGEST]
        return self.recorder.derived("format", parts)

    def _attribute(self, node: ast.Attribute) -> Value:
        return calls.attribute(self.recorder, self.evaluate(node.value), node.attr)

    def _subscript(self, node: ast.Subscript) -> Value:
        return calls.get_item(self.recorder, self.evaluate(node.value), self.evaluate(node.slice))

    def _call(self, node: ast.Call) -> Value:
        if isinstance(node.func, ast.Attribute):
            owner = self.evaluate(node.func.value)
            function = calls.attribute(self.recorder, owner, node.func.attr, is_called=True)
        else:
            function = self.evaluate(node.func)
        args, kwargs = self._spread(node.args), {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                kwargs[keyword.arg] = value
            elif isinstance(value, dict):
                kwargs.update({name: each for name, each in value.items() if isinstance(name, str)})
        return self.call(function, args, kwargs)

    def _lambda(self, node: ast.Lambda | ast.FunctionDef) -> Function:
        positional = [*node.args.posonlyargs, *node.args.args]
        pairs = [
            *zip(reversed(positional), reversed(node.args.defaults), strict=False),
            *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
        ]
        return Function(node, self.scope, {name.arg: self.evaluate(value) for name, value in pairs if value})

    def _namedexpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.evaluate(node.value))
        return value

    def _binop(self, node: ast.BinOp) -> Value:
        return self.operate(node.op, self.evaluate(node.left), self.evaluate(node.right))

    def operate(self, op: ast.AST, left: Value, right: Value) -> Value:
        if isinstance(left, Data) or isinstance(right, Data):
            return calls.operate(self.recorder, op, left, right)
        if isinstance(left, Labels) and any(isinstance(flag, bool) for flag in left):
            flags = (
                right if isinstance(right, Labels) and len(right) == len(left) else [Unknown()] * len(left)
            )
            return Labels(constants.arithmetic(op, a, b) for a, b in zip(left, flags, strict=True))
        return constants.arithmetic(op, left, right)

    def _unaryop(self, node: ast.UnaryOp) -> Value:
        value = self.evaluate(node.operand)
        if isinstance(value, Data):
            return calls.operate(self.recorder, node.op, value)
        if isinstance(node.op, ast.Not):
            return constants.negated(list(value) if isinstance(value, Labels) else value)
        if isinstance(node.op, ast.Invert):
            return constants.negated(value) if isinstance(value, Labels | PerColumn) else Flags()
        return constants.arithmetic(ast.Sub(), 0, value) if isinstance(node.op, ast.USub) else value

    def _boolop(self, node: ast.BoolOp) -> Value:
        decisive, open_ones = isinstance(node.op, ast.Or), []
        for value in map(self.evaluate, node.values):
            if constants.truth(value) is None:
                open_ones.append(value)
            elif constants.truth(value) is decisive:
                return (
                    value
                    if not open_ones or isinstance(value, bool)
                    else self.recorder.derived("or", open_ones)
                )
        return self.recorder.derived("or", open_ones) if open_ones else value

    def _compare(self, node: ast.Compare) -> Value:
        left, *rest = values = [self.evaluate(each) for each in (node.left, *node.comparators)]
        op, right = node.ops[0], rest[0]
        if isinstance(op, ast.Is | ast.IsNot) and right is None:
            return Unknown() if isinstance(left, Unknown) else (left is None) == isinstance(op, ast.Is)
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, Data) and right.table.kind == "frame":
            right = right.table.names
        elif any(isinstance(value, Data) for value in values):
            return calls.operate(self.recorder, op, *values)
        if len(rest) > 1:
            return Unknown()
        if isinstance(op, ast.In | ast.NotIn):
            verdict = constants.contains(right, left, self.recorder.mentions)
        elif isinstance(op, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
            verdict = constants.equal(left, right, self.recorder.mentions)
        else:
            return constants.arithmetic(op, left, right)
        return constants.negated(verdict) if isinstance(op, ast.NotIn | ast.NotEq | ast.IsNot) else verdict

    def _ifexp(self, node: ast.IfExp) -> Value:
        test = self.evaluate(node.test)
        if (verdict := constants.truth(test)) is not None:
            return self.evaluate(node.body if verdict else node.orelse)
        return Join(self.recorder, {}, {}, test).value(self.evaluate(node.body), self.evaluate(node.orelse))

    def _comprehended(self, generators: list[ast.comprehension], is_sure: bool = True) -> Iterator[bool]:
        """Binds the variables for each item in turn, and says whether the item is sure to be there."""
        if not generators:
            yield is_sure
            return
        for item in self.items_of(self.evaluate(generators[0].iter)):
            self.assign(generators[0].target, item.but(sure=True) if isinstance(item, Name) else item)
            verdicts = [constants.truth(self.evaluate(test)) for test in generators[0].ifs]
            if False not in verdicts:
                passes = is_sure and None not in verdicts and (not isinstance(item, Name) or item.sure)
                yield from self._comprehended(generators[1:], passes)

    def _collected(self, generators: list[ast.comprehension], *parts: ast.expr) -> list[list[Value]]:
        outer, self.scope = self.scope, Scope(parent=self.scope, file=self.scope.file)
        rows = []
        for is_sure in self._comprehended(generators):
            first, *rest = map(self.evaluate, parts)
            rows.append(
                [as_name(first).but(sure=False) if isinstance(first, str) and not is_sure else first, *rest]
            )
        self.scope = outer
        return rows

    def _listcomp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> Value:
        return [item for (item,) in self._collected(node.generators, node.elt)]

    _setcomp = _generatorexp = _listcomp

    def _dictcomp(self, node: ast.DictComp) -> Value:
        return {
            _hashable(key): value for key, value in self._collected(node.generators, node.key, node.value)
        }


def _hashable(key: Value) -> Value:
    return Unknown() if isinstance(key, list | dict | slice | tuple) or any(data_in(key)) else key
