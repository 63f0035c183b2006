"""Walks through a script's statements as Python would, with descriptions in the place of data."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pipeproof.errors import PipeproofError
from pipeproof.lineage.graph import Graph
from pipeproof.lineage.knowledge import Knowledge
from pipeproof.lineage.scripts import Script, read_script
from pipeproof.lineage.static import calls
from pipeproof.lineage.static.flow import Flow
from pipeproof.lineage.static.mentions import Mentions
from pipeproof.lineage.static.recording import Recorder
from pipeproof.lineage.static.tables import levels_of
from pipeproof.lineage.static.values import (
    Arguments,
    Data,
    Estimator,
    Function,
    Imported,
    Member,
    Object,
    Scope,
    Unknown,
    Value,
)

_DEEPEST_CALL = 16
_ENDING = ("sys.exit", "builtins.exit", "builtins.quit")


class Interpreter(Flow):
    def __init__(
        self, script: Script, knowledge: Knowledge, mentions: Mentions, folders: tuple[Path, ...]
    ) -> None:
        super().__init__()
        graph = Graph(str(script.path), traced=False)
        self.recorder = Recorder(script, knowledge, mentions, folders, graph, self.call)
        self.scope = Scope({"__name__": "__main__", "__file__": f"./{script.path.name}"})
        self._active: list[Function] = []
        self._modules: dict[str, Value] = {}
        self._defined: list[Function] = []

    def run(self, tree: ast.Module) -> None:
        self._block(tree.body)
        # What nothing calls here, a framework may. Callers come first, as they know the arguments.
        mentioned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for function in sorted(self._defined, key=lambda f: getattr(f.node, "name", "") in mentioned):
            if not function.was_called and function.scope.file is None:
                self.call(function, [], {})

    # Names

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            scopes = list(self.scope.chain())
            holder = self.scope
            if target.id in self.scope.outer:
                holder = next((scope for scope in scopes[1:] if target.id in scope.variables), scopes[-1])
            holder.variables[target.id] = value
            if isinstance(value, Data):
                self.recorder.name(value, target.id)
        elif isinstance(target, ast.Tuple | ast.List):
            for each, part in zip(target.elts, self._unpacked(value, target.elts), strict=True):
                self.assign(each.value if isinstance(each, ast.Starred) else each, part)
        elif isinstance(target, ast.Attribute):
            calls.set_attribute(self.recorder, self.evaluate(target.value), target.attr, value)
        elif isinstance(target, ast.Subscript):
            owner = self.evaluate(target.value)
            if isinstance(owner, Unknown) and isinstance(value, Data) and isinstance(target.value, ast.Name):
                self.assign(target.value, [value])  # an empty array is being filled
            calls.set_item(self.recorder, owner, self.evaluate(target.slice), value)

    def _unpacked(self, value: Value, targets: list[ast.expr]) -> list[Value]:
        count, value = len(targets), levels_of(value) or value
        if isinstance(value, list | tuple):
            star = next((at for at, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
            if star is not None and len(value) >= count - 1:
                end = len(value) - (count - star - 1)
                return [*value[:star], list(value[star:end]), *value[end:]]
            if len(value) == count:
                return list(value)
        if isinstance(value, Data) and value.table.kind == "row":
            return [calls.get_item(self.recorder, value, at) for at in range(count)]
        if isinstance(value, Data) and value.table.kind == "unknown":
            return [Data(value.table) for _ in targets]
        return [
            value if isinstance(value, Unknown) else self.recorder.unknown_call("unpacking", {"value": value})
            for _ in targets
        ]

    def _assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def _augassign(self, node: ast.AugAssign) -> None:
        old = self.evaluate(node.target)
        new = self.operate(node.op, old, self.evaluate(node.value))
        if isinstance(old, list) and isinstance(new, list):
            old[:], new = new, old
        elif isinstance(old, Data) and isinstance(new, Data):
            old.table, new = new.table, old
        self.assign(node.target, new)

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                calls.delete_item(self.recorder, self.evaluate(target.value), self.evaluate(target.slice))

    def _global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.scope.outer.update(node.names)

    _nonlocal = _global

    def _expr(self, node: ast.Expr) -> bool:
        self.evaluate(node.value)
        function = node.value.func if isinstance(node.value, ast.Call) else None
        is_named = isinstance(function, ast.Name) or (
            isinstance(function, ast.Attribute) and isinstance(function.value, ast.Name)
        )
        if function and is_named and ast.unparse(function).endswith(("exit", "quit")):
            called = self.evaluate(function)
            return not (isinstance(called, Imported) and called.name in _ENDING)
        return True

    # Modules

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self.scope.variables[alias.asname or name] = self._module(name)

    def _importfrom(self, node: ast.ImportFrom) -> None:
        module = self._module(node.module or "")
        for alias in node.names:
            if alias.name == "*" and isinstance(module, Object):
                self.scope.variables.update({n: v for n, v in module.attributes.items() if n[:1] != "_"})
            elif alias.name == "*":
                self.scope.starred.append(node.module or "")
            else:
                name = f"{node.module}.{alias.name}"
                is_own = isinstance(module, Object) and not self.recorder.knowledge.named(name)
                value = calls.attribute(self.recorder, module, alias.name) if is_own else self._module(name)
                self.scope.variables[alias.asname or alias.name] = value

    def _module(self, name: str) -> Value:
        """A module beside the script is read as a part of it, unless the knowledge base describes it."""
        if name not in self._modules:
            self._modules[name] = Imported(name)
            file = f"{name.replace('.', '/')}.py"
            path = self.recorder.script.path.parent / file
            with suppress(PipeproofError, OSError):
                if path.is_file() and not any(e.name.startswith(f"{name}.") for e in self.recorder.knowledge):
                    body = read_script(path).tree.body
                    scope = Scope({"__name__": name, "__file__": f"./{file}"}, file=file)
                    self._modules[name] = Object(scope.variables)
                    self._within(scope, lambda: self._block(body))
        return self._modules[name]

    # Functions and classes

    def _functiondef(self, node: ast.FunctionDef) -> None:
        function = self.scope.variables[node.name] = self._lambda(node)
        for decorator in map(ast.unparse, node.decorator_list):
            if decorator in ("staticmethod", "classmethod", "property"):
                function.binding = decorator
        if self.scope.parent is None:
            self._defined.append(function)

    def _classdef(self, node: ast.ClassDef) -> None:
        parents = [self.evaluate(base) for base in node.bases]
        scope = Scope(parent=self.scope, file=self.scope.file)
        self._within(scope, lambda: self._block(node.body))
        for member in scope.variables.values():
            if isinstance(member, Function):
                member.scope = self.scope
        self.scope.variables[node.name] = Object(scope.variables, parents, is_class=True)

    def _within(self, scope: Scope, action: Callable[[], Value]) -> Value:
        recorder = self.recorder
        outer = self.scope, self._exits, self._tests, recorder.node, recorder.file
        self._callers.append(self.scope)
        self.scope, self._exits, self._tests, recorder.file = scope, {}, [], scope.file
        result = action()
        self.scope, self._exits, self._tests, recorder.node, recorder.file = outer
        self._callers.pop()
        return result

    def call(self, function: Value, args: list[Value], kwargs: Arguments) -> Value:
        if isinstance(function, Imported):
            return calls.call_imported(self.recorder, function.name, args, kwargs)
        if isinstance(function, Member):
            return calls.call_member(self.recorder, function, args, kwargs)
        if isinstance(function, Estimator):
            return calls.call_selector(function, args)
        if isinstance(function, Object) and function.is_class:
            instance = Object({} if function.find("__init__") else dict(kwargs), [function])
            if function.find("__init__"):
                self.call(Member(instance, "__init__"), args, kwargs)
            return instance
        can_enter = len(self._active) < _DEEPEST_CALL and not self.is_exhausted
        if isinstance(function, Function) and can_enter and function not in self._active:
            return self._enter(function, args, kwargs)
        return self.recorder.unknown_call(self.recorder.code.partition("(")[0], {"arguments": args, **kwargs})

    def _enter(self, function: Function, args: list[Value], kwargs: Arguments) -> Value:
        node, parameters = function.node, function.node.args
        positional = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
        names = [*positional, *(each.arg for each in parameters.kwonlyargs)]
        variables = {name: Unknown(name, node.lineno) for name in names} | function.defaults
        variables |= dict(zip(positional, args, strict=False)) | {
            n: v for n, v in kwargs.items() if n in names
        }
        if parameters.vararg:
            variables[parameters.vararg.arg] = tuple(args[len(positional) :])
        if parameters.kwarg:
            variables[parameters.kwarg.arg] = {
                name: value for name, value in kwargs.items() if name not in names
            }

        def run() -> Value:
            if isinstance(node, ast.Lambda):
                return self.evaluate(node.body)
            return self._until(ast.Return, lambda: self._block(node.body))[1]

        function.was_called = True
        self._effort += 1
        self._active.append(function)
        result = self._within(Scope(variables, function.scope, function.scope.file), run)
        self._active.pop()
        return (
            self.recorder.unknown_call("yield", {"arguments": args, **kwargs})
            if _is_generator(node)
            else result
        )


@lru_cache(maxsize=256)
def _is_generator(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node))
