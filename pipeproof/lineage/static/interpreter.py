"""Walks through a script's statements as Python would, with descriptions in the place of data."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pipeproof.errors import PipeproofError
from pipeproof.lineage.graph import Graph
from pipeproof.lineage.knowledge import Knowledge
from pipeproof.lineage.scripts import Script, read_script
from pipeproof.lineage.static import branches, calls, constants
from pipeproof.lineage.static.branches import Join, State
from pipeproof.lineage.static.expressions import Expressions
from pipeproof.lineage.static.mentions import Mentions
from pipeproof.lineage.static.recording import Recorder
from pipeproof.lineage.static.tables import Name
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
_LONGEST_COUNT = 300  # a longer `range` is followed once, with an unknown number
_MOST_TURNS = 20_000  # of loops and calls in all; after that, a loop is followed once and a call not at all
_ENDING = ("sys.exit", "builtins.exit", "builtins.quit")


@dataclass
class _Exits:
    """The ways that have left a block early, each with its state, its value and the test that led there."""

    ways: list[tuple[State, Value, Value]] = field(default_factory=list)


class Interpreter(Expressions):
    """Executing a statement gives whether the next one is reached."""

    def __init__(
        self, script: Script, knowledge: Knowledge, mentions: Mentions, folders: tuple[Path, ...]
    ) -> None:
        graph = Graph(str(script.path), traced=False)
        self.recorder = Recorder(script, knowledge, mentions, folders, graph, self.call)
        self.scope = Scope({"__name__": "__main__", "__file__": f"./{script.path.name}"})
        self._callers: list[Scope] = []
        self._active: list[Function] = []
        self._exits: dict[type, _Exits] = {}
        self._tests: list[Value] = []
        self._modules: dict[str, Value] = {}
        self._defined: list[Function] = []
        self._turns = 0

    def run(self, tree: ast.Module) -> None:
        self._block(tree.body)
        # What nothing calls here, a framework may. Callers come first, as they know the arguments.
        mentioned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for function in sorted(self._defined, key=lambda f: getattr(f.node, "name", "") in mentioned):
            if not function.was_called and function.scope.file is None:
                self.call(function, [], {})

    def _block(self, statements: Sequence[ast.stmt]) -> bool:
        for statement in statements:
            rule: Callable[[ast.stmt], bool | None] | None = getattr(
                self, f"_{type(statement).__name__.lower()}", None
            )
            self.recorder.node = statement
            if rule and rule(statement) is False:
                return False
        return True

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
        count = len(targets)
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
        can_enter = len(self._active) < _DEEPEST_CALL and self._turns < _MOST_TURNS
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
        self._turns += 1
        self._active.append(function)
        result = self._within(Scope(variables, function.scope, function.scope.file), run)
        self._active.pop()
        is_generator = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node))
        return self.recorder.unknown_call("yield", {"arguments": args, **kwargs}) if is_generator else result

    # Ways through the code

    def _capture(self, *more: Value) -> State:
        return branches.capture([self.scope, *self._callers, *more])

    def _leave(self, node: ast.Return | ast.Break | ast.Continue) -> bool:
        value = self.evaluate(node.value) if isinstance(node, ast.Return) else None
        if exits := self._exits.get(type(node)):
            tests = [test for test in self._tests if isinstance(test, Data)]
            test = self.recorder.derived("if", tests) if tests else None
            exits.ways.append((self._capture(value), value, test))
        return False

    _return = _break = _continue = _leave

    def _raise(self, node: ast.Raise) -> bool:
        return False

    def _until(self, leaving: type, action: Callable[[], bool]) -> tuple[bool, Value]:
        """Runs an action, and joins the ways that left it by `return`, `break` or `continue` to its end."""
        outer, exits = self._exits, _Exits()
        self._exits = {**outer, leaving: exits}
        goes_on = action()
        self._exits = outer
        if not exits.ways:
            return goes_on, None
        state, value, _ = (self._capture(), None, None) if goes_on else exits.ways.pop()
        for other, returned, test in reversed(exits.ways):
            join = Join(self.recorder, other, state, test)
            state, value = join.state(), join.value(returned, value)
        branches.restore(state)
        return True, value

    def _fork(self, test: Value, first: Callable[[], bool], second: Callable[[], bool]) -> bool:
        node, before = self.recorder.node, self._capture()
        self._tests.append(test)
        after = self._capture() if first() else None
        branches.restore(before)
        goes_on = second()
        self._tests.pop()
        self.recorder.node = node
        if after is not None:
            branches.restore(Join(self.recorder, after, self._capture(), test).state() if goes_on else after)
        return goes_on or after is not None

    def _if(self, node: ast.If) -> bool:
        test = self.evaluate(node.test)
        if (verdict := constants.truth(test)) is not None:
            return self._block(node.body if verdict else node.orelse)
        return self._fork(test, lambda: self._block(node.body), lambda: self._block(node.orelse))

    def _match(self, node: ast.Match) -> bool:
        def from_case(at: int) -> bool:
            if at == len(node.cases):
                return True
            return self._fork(subject, lambda: self._block(node.cases[at].body), lambda: from_case(at + 1))

        subject = self.evaluate(node.subject)
        return from_case(0)

    def items_of(self, value: Value) -> list[Value]:
        items = calls.iterate(self.recorder, value)
        if (isinstance(value, range) and len(items) > _LONGEST_COUNT) or self._turns > _MOST_TURNS:
            return [Unknown()] if constants.is_constant(items) else items[:1]
        self._turns += len(items)
        return items

    def _for(self, node: ast.For) -> bool:
        def turn(item: Value) -> bool:
            self.assign(node.target, item.but(sure=True) if isinstance(item, Name) else item)
            return self._until(ast.Continue, lambda: self._block(node.body))[0]

        def perhaps_turn(item: Value) -> bool:
            self.recorder.node = node
            if isinstance(item, Name) and not item.sure:
                return self._fork(None, lambda: turn(item), lambda: True)
            return turn(item)

        items = self.items_of(self.evaluate(node.iter))
        return self._until(ast.Break, lambda: all(map(perhaps_turn, items)) and self._block(node.orelse))[0]

    def _while(self, node: ast.While) -> bool:
        def turn() -> bool:
            return self._until(ast.Continue, lambda: self._block(node.body))[0]

        def turns() -> bool:
            for _ in range(_LONGEST_COUNT):
                verdict = constants.truth(self.evaluate(node.test))
                self._turns += 1
                if verdict is False:
                    return True
                if verdict is None or isinstance(node.test, ast.Constant) or self._turns > _MOST_TURNS:
                    break
                if not turn():
                    return False
            return turn()

        return self._until(ast.Break, turns)[0]

    def _with(self, node: ast.With) -> bool:
        for item in node.items:
            value = self.evaluate(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, value)
        return self._block(node.body)

    def _try(self, node: ast.Try) -> bool:
        """Follows the way on which nothing fails, and a handler only where the body is sure to raise."""
        goes_on = self._block([*node.body, *node.orelse])
        if not goes_on and node.handlers and isinstance(node.body[-1], ast.Raise):
            goes_on = self._block(node.handlers[0].body)
        return self._block(node.finalbody) and goes_on

    _trystar = _try
