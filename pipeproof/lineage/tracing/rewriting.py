"""Rewrites a module so that it reports its calls, operators, subscripts and assignments.

    f(x)          becomes   SITE.end(SITE.begin(f, x)())
    df[k] = v     becomes   TARGET.owner(df)[TARGET.key(k)] = STORE.value(v); STORE.end()

`begin` returns a `functools.partial`, so the call is made from the script's own frame, and its warnings and
tracebacks are those of a plain run. Each statement is kept in its plain form too, behind a guard, which is
switched off where a loop teaches nothing new. Sites and guards are constants of the compiled code: the script
sees no new name, and a function that is pickled for another process runs there as it was written.
"""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from types import CodeType
from typing import Any, TypeVar

from pipeproof.lineage.tracing import sites
from pipeproof.lineage.tracing.scopes import Scope, bound_names
from pipeproof.lineage.tracing.watching import Feed, Guard, Place, Site, Watcher, unwarned

_MARK = "\0pipeproof "
# These look at their caller's frame, or tell nothing of the values that they are given.
_PLAIN_CALLS = {"super", "locals", "globals", "vars", "dir", "eval", "exec", "breakpoint", "print", "display"}
_BLIND_CALLS = {"range", "type", "isinstance", "hasattr", "id"}
_COMPILERS = re.compile(r"jit|vectorize|stencil|cfunc|(?:tf|tensorflow)\.function|torch\.compile")
_Node = TypeVar("_Node", bound=ast.AST)


def compile_traced(tree: ast.Module, file: str, place: Callable[[Any], Place], watcher: Watcher) -> CodeType:
    rewriter = _Rewriter(tree, place, watcher)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit * 20)  # a sum of a thousand terms is a tree of that depth
    try:
        module = ast.fix_missing_locations(ast.Module(rewriter.block(tree.body), []))
        with unwarned():
            return _with_constants(compile(module, file, "exec", dont_inherit=True), rewriter.constants)
    finally:
        sys.setrecursionlimit(limit)


def _with_constants(code: CodeType, constants: dict[str, object]) -> CodeType:
    def resolved(each: Any) -> Any:
        if isinstance(each, CodeType):
            return _with_constants(each, constants)
        return constants.get(each, each) if isinstance(each, str) else each

    return code.replace(co_consts=tuple(map(resolved, code.co_consts)))


def _at(node: _Node, model: Any) -> _Node:
    return ast.copy_location(node, model)


class _Rewriter:
    def __init__(self, tree: ast.Module, place: Callable[[Any], Place], watcher: Watcher) -> None:
        self.place, self.watcher = place, watcher
        self.constants: dict[str, object] = {}
        self.scope = Scope.of(tree, None)
        self.guard = Guard(watcher)
        self.guards: list[Guard] = []
        self.feed = Feed()
        self.conditions: list[Feed] = []  # of the `if` statements around
        self.compiled = _names_given_to_compilers(tree)
        self.imported = {
            (alias.asname or alias.name).partition(".")[0]
            for node in ast.walk(tree)
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        }

    def member(self, owner: object, name: str, node: Any) -> ast.expr:
        mark = f"{_MARK}{id(owner)}"
        self.constants[mark] = owner
        found = _at(ast.Attribute(ast.Constant(mark), name, ast.Load()), node)
        found.end_lineno, found.end_col_offset = found.lineno, found.col_offset
        return found

    def hook(self, site: object, name: str, node: Any, *values: ast.expr) -> ast.Call:
        return _at(ast.Call(self.member(site, name, node), list(values), []), node)

    def site(self, kind: Callable[..., Site], node: Any, *details: Any) -> Any:
        site = kind(self.watcher, self.guard, self.place(node), *details)
        self.guard.sites.append(site)
        self.feed.sites.append(site)
        return site

    @contextmanager
    def guarded(self, node: Any) -> Iterator[ast.expr]:
        """Yields the test of a new guard."""
        outer, self.guard = self.guard, Guard(self.watcher)
        self.guards.append(self.guard)
        asks = [self.member(self.guard, "on", node), self.hook(self.guard, "admits", node)]
        yield _at(ast.BoolOp(ast.And(), asks), node)
        self.guard = outer

    def fed(self, node: ast.expr) -> tuple[ast.expr, Feed]:
        """The rewritten expression, and what flows into its value."""
        outer, self.feed = self.feed, Feed()
        parts = node.values if isinstance(node, ast.Dict) else getattr(node, "elts", None)
        if parts and not any(isinstance(part, ast.Starred) for part in parts):
            parts[:], feeds = zip(*map(self.fed, parts), strict=True)
            self.feed = Feed.joining(*feeds)
            self.feed.parts = list(feeds)
        else:
            node = self.expression(node)
        feed, self.feed = self.feed, outer
        return node, feed

    def whole(self, node: ast.expr, wrap: Callable[[ast.expr, Feed], ast.expr] | None = None) -> ast.expr:
        """An expression with a guard of its own."""
        plain = deepcopy(node)
        with self.guarded(node) as test:
            rewritten, feed = self.fed(node)
            self.feed.include(feed)
            self.feed.parts = feed.parts
            rewritten = wrap(rewritten, feed) if wrap else rewritten
            return _at(ast.IfExp(test, rewritten, plain), node) if self.guard.sites else plain

    # Statements

    def block(self, body: Sequence[ast.stmt]) -> list[ast.stmt]:
        rewritten = []
        for node in body:
            self.feed = Feed()
            rewritten.append(self.statement(node))
        return rewritten

    def statement(self, node: ast.stmt) -> ast.stmt:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self.function(node)
            case ast.Assign() | ast.AugAssign() | ast.Delete() | ast.AnnAssign(value=ast.expr()):
                return self.store(node)
            case ast.Return(value=ast.expr() as value):
                node.value = self.whole(value, partial(self.returning, node=value))
            case ast.Expr(value=value) if not isinstance(value, ast.Constant):
                node.value = self.whole(value)
            case ast.For():
                first = len(self.guards)
                node.iter, loop = self.iteration(node.iter, node.target)
                node.body, node.orelse = self.block(node.body), self.block(node.orelse)
                loop.inner = self.guards[first + 1 :]
            case ast.If() | ast.While():
                node.test = self.whole(node.test)
                self.conditions.append(self.feed)
                node.body, node.orelse = self.block(node.body), self.block(node.orelse)
                self.conditions.pop()
            case ast.With():
                for item in node.items:
                    item.context_expr = self.whole(item.context_expr)
                node.body = self.block(node.body)
            case _:
                for part in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                    for name in ("body", "orelse", "finalbody"):
                        if body := getattr(part, name, None):
                            setattr(part, name, self.block(body))
        return node

    @contextmanager
    def inside(self, node: ast.AST) -> Iterator[None]:
        outer = self.scope, self.conditions, self.feed
        self.scope, self.conditions, self.feed = Scope.of(node, self.scope), [], Feed()
        yield
        self.scope, self.conditions, self.feed = outer

    def function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.stmt:
        if node.name in self.compiled or any(_COMPILERS.search(ast.unparse(d)) for d in node.decorator_list):
            return node  # they read the bytecode
        with self.inside(node):
            start = int(ast.get_docstring(node) is not None)
            entry = _at(ast.Expr(self.entry(node)), node)
            node.body = [*node.body[:start], entry, *self.block(node.body[start:])]
        return node

    def entry(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> ast.expr:
        names = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
        with self.guarded(node) as test:
            site = self.site(sites.Entry, node, [self.scope.key(name) for name in names])
            entered = self.hook(site, "enter", node, *(ast.Name(name, ast.Load()) for name in names))
        return _at(ast.IfExp(test, entered, ast.Constant(None)), node)

    def returning(self, value: ast.expr, feed: Feed, node: ast.expr) -> ast.expr:
        return self.hook(
            self.site(sites.Return, node, feed, Feed.joining(*self.conditions)), "leave", node, value
        )

    def iteration(self, values: ast.expr, target: ast.expr) -> tuple[ast.expr, sites.Loop]:
        loops = []
        names = [list(map(self.scope.key, bound_names(part))) for part in getattr(target, "elts", [target])]

        def wrap(new: ast.expr, feed: Feed) -> ast.expr:
            loops.append(self.site(sites.Loop, values, feed, names))
            return self.hook(loops[0], "iterate", values, new)

        return self.whole(values, wrap), loops[0]

    def store(self, node: ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Delete) -> ast.stmt:
        plain = deepcopy(node)
        with self.guarded(node) as test:
            store = self.site(sites.Store, node)
            targets = node.targets if isinstance(node, ast.Assign | ast.Delete) else [node.target]
            if isinstance(node, ast.Delete):
                store.deletes = True
            elif given := node.value:
                if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                    operands = [_at(ast.Name(node.target.id, ast.Load()), node.target), given]
                    value, feed = self.operator(node, f"i{sites.OPERATORS[type(node.op).__name__]}", operands)
                    node = _at(ast.Assign([node.target], value), node)
                else:
                    value, feed = self.fed(given)
                    store.augments = sites.OPERATORS[type(node.op).__name__] if hasattr(node, "op") else None
                store.feed, store.conditions = feed, Feed.joining(*self.conditions)
                node.value = self.hook(store, "value", node, value)
            for target in targets:
                self.target(target, store, ())
            return _at(
                ast.If(test, [node, _at(ast.Expr(self.hook(store, "end", node)), node)], [plain]), node
            )

    def target(self, node: ast.expr, store: sites.Store, path: tuple[int, ...] | None) -> None:
        """`path` leads to this target's part of the value. After a `*` there is none."""
        match node:
            case ast.Name(id=name):
                store.names.append((name, self.scope.key(name), path))
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                for place, part in enumerate(parts):
                    path = None if isinstance(part, ast.Starred) else path
                    self.target(part, store, None if path is None else (*path, place))
            case ast.Starred(value=inner):
                self.target(inner, store, None)
            case ast.Subscript() | ast.Attribute():
                attribute = node.attr if isinstance(node, ast.Attribute) else None
                target = sites.Target(
                    store, attribute, path, self.scope.holder(node if attribute else node.value)
                )
                node.value = self.hook(target, "owner", node, self.expression(node.value))
                if isinstance(node, ast.Subscript):
                    node.slice = self.hook(target, "key", node, self.expression(node.slice))

    # Expressions

    def expression(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                self.feed.names.append(self.scope.key(name))
            case ast.Call():
                return self.call(node)
            case ast.Attribute(attr=name) if not name.startswith("__"):
                if isinstance(node.value, ast.Name) and node.value.id in self.imported:
                    return node
                if holder := self.scope.holder(node):
                    self.feed.names.append(holder)
                owner, feed = self.fed(node.value)
                site = self.site(sites.Attribute, node, [feed], name)
                return self.reported(site, _as_located(node, node), [owner])
            case ast.Subscript(value=owner, slice=key):
                return self.operator(node, "getitem", [owner, key])[0]
            case (
                ast.BinOp(left=left, op=op, right=right)
                | ast.Compare(left=left, ops=[op], comparators=[right])
            ):
                if name := sites.OPERATORS.get(type(op).__name__, ""):
                    return self.operator(node, name, [left, right])[0]
                self.children(node)
            case ast.UnaryOp(op=op, operand=operand) if not isinstance(op, ast.Not):
                if not isinstance(operand, ast.Constant):
                    return self.operator(node, sites.OPERATORS[type(op).__name__], [operand])[0]
            case ast.Lambda(body=body):
                with self.inside(node):
                    entered = self.entry(node)
                    result = self.whole(body, partial(self.returning, node=body))
                    node.body = _at(ast.BoolOp(ast.Or(), [entered, result]), body)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self.comprehension(node)
            case _:
                self.children(node)
        return node

    def children(self, node: ast.expr) -> None:
        for name, child in ast.iter_fields(node):
            if isinstance(child, ast.expr):
                setattr(node, name, self.expression(child))
            elif isinstance(child, list):
                setattr(node, name, [self.expression(c) if isinstance(c, ast.expr) else c for c in child])

    def comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> ast.expr:
        outer, self.feed = self.feed, Feed()
        first, loops = len(self.guards), []
        self.scope = Scope.of(node, self.scope)
        for clause in node.generators:
            if not clause.is_async:
                clause.iter, loop = self.iteration(clause.iter, clause.target)
                loops.append(loop)
        self.feed = Feed()  # what is iterated comes in through the names that it binds
        for name in ("key", "value") if isinstance(node, ast.DictComp) else ("elt",):
            item = getattr(node, name)
            wrap = partial(self.returning, node=item) if isinstance(node, ast.GeneratorExp) else None
            setattr(node, name, self.whole(item, wrap))
        self.scope = self.scope.parent or self.scope
        for loop in loops[:1]:
            loop.inner = self.guards[first + 1 :]
        feed, self.feed = self.feed, outer
        outer.include(feed)
        if isinstance(node, ast.ListComp) and len(node.generators) == len(loops) == 1 and not clause.ifs:
            return self.hook(self.site(sites.Collection, node, feed, loops[0]), "collected", node, node)
        return node

    def operator(self, node: Any, name: str, operands: list[ast.expr]) -> tuple[ast.expr, Feed]:
        values, feeds = zip(*map(self.fed, operands), strict=True)
        site = self.site(sites.Operator, node, list(feeds), name)
        return self.reported(site, node, list(values)), Feed([site])

    def reported(self, site: object, node: Any, values: list[ast.expr], *keywords: ast.keyword) -> ast.expr:
        begun = self.hook(site, "begin", node, *values)
        begun.keywords = list(keywords)
        return self.hook(site, "end", node, _at(ast.Call(begun, [], []), node))

    def call(self, node: ast.Call) -> ast.expr:
        function = node.func
        if isinstance(function, ast.Name) and function.id in _PLAIN_CALLS | _BLIND_CALLS:
            if function.id != "super":
                node.args = [self.fed(each)[0] for each in node.args]
            return node
        plain, feeds = deepcopy(node), []
        if isinstance(function, ast.Attribute):
            holder = self.scope.holder(function.value)
            function.value, feed = self.fed(function.value)
        else:
            holder, (function, feed) = None, self.fed(function)
        feeds.append(feed)
        for place, each in enumerate(node.args):
            node.args[place], feed = self.fed(each)
            feeds.append(feed)
        named = {}
        for keyword in node.keywords:
            keyword.value, named[keyword.arg] = self.fed(keyword.value)
        is_spread = any(isinstance(each, ast.Starred) for each in node.args)
        site = self.site(sites.Call, node, feeds, named, is_spread, holder, Feed.joining(*self.conditions))
        if not isinstance(function, ast.Attribute):
            return self.reported(site, node, [function, *node.args], *node.keywords)
        is_method = not (is_spread or None in named or getattr(function.value, "id", "") in self.imported)
        where = _as_located(node, function) if is_method else node
        if isinstance(function.value, ast.Name) or not ("inplace" in named or function.attr == "update"):
            return self.reported(site, where, [function, *node.args], *node.keywords)
        # pandas warns of `df[c].fillna(0, inplace=True)` by counting references, so none may be added.
        test = self.hook(site, "is_temporary", node, function.value)
        function.value = self.hook(site, "held", node)
        plain.func = deepcopy(function)
        return _at(
            ast.IfExp(test, plain, self.reported(site, where, [function, *node.args], *node.keywords)), node
        )


def _as_located(node: ast.expr, attribute: ast.Attribute) -> ast.expr:
    """In a chain over several lines, Python blames the line of the attribute's name."""
    where = _at(ast.Constant(None), node)
    if attribute.end_lineno and attribute.end_col_offset and attribute.end_lineno != node.lineno:
        where.lineno, where.col_offset = attribute.end_lineno, attribute.end_col_offset - len(attribute.attr)
    return where


def _names_given_to_compilers(tree: ast.Module) -> set[str]:
    return {
        argument.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and _COMPILERS.search(getattr(node.func, "attr", getattr(node.func, "id", "")))
        for argument in node.args
        if isinstance(argument, ast.Name)
    }
