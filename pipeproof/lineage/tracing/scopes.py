"""Which variable a name means."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

Variable = tuple["Scope | None", str]


@dataclass(eq=False)
class Scope:
    names: set[str]
    parent: Scope | None

    @staticmethod
    def of(node: ast.AST, parent: Scope | None) -> Scope:
        names, shared = set(), set()
        for each in _own_nodes(node):
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                names.add(each.id)
            elif isinstance(each, ast.arg):
                names.add(each.arg)
            elif isinstance(each, ast.Global | ast.Nonlocal):
                shared.update(each.names)
        return Scope(names - shared, parent)

    def key(self, name: str) -> Variable:
        scope = self
        while scope.parent and name not in scope.names:
            scope = scope.parent
        return scope, name

    def holder(self, node: ast.expr) -> Variable | None:
        """The variable that holds `rows`, `rows[0]` or `self.rows`."""
        while isinstance(node, ast.Subscript):
            node = node.value
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "self":
            return None, node.attr
        return self.key(node.id) if isinstance(node, ast.Name) else None


def bound_names(target: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    waiting = list(ast.iter_child_nodes(node))
    while waiting:
        each = waiting.pop()
        yield each
        if not isinstance(each, _FUNCTIONS + _COMPREHENSIONS):
            waiting += ast.iter_child_nodes(each)
