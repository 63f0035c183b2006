"""The helpers and imports that generated code may call for, and those that it does."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path


class Definitions:
    def __init__(self) -> None:
        shared = _shared()
        self.helpers: dict[str, str] = dict(shared[0])
        self.imports: dict[str, tuple[str, str]] = dict(shared[1])
        """For each name: the module, and what is taken from it, if not all."""

    @property
    def names(self) -> set[str]:
        return {*self.helpers, *self.imports}

    def hoist(self, source: str) -> str:
        """Takes the functions, classes and imports out of some code, and returns the rest."""
        return _hoist(source, self.helpers, self.imports)

    def needed_by(self, sources: Iterable[str]) -> tuple[str, list[str]]:
        """The import statements, and the helpers."""
        pending, used = [name for source in sources for name in free_names(source)], set()
        while pending:
            if (name := pending.pop()) not in used:
                used.add(name)
                pending += free_names(self.helpers.get(name, ""))
        helpers = [source for name, source in self.helpers.items() if name in used]
        return _import_block({name: each for name, each in self.imports.items() if name in used}), helpers


@cache
def free_names(source: str) -> frozenset[str]:
    """What the definitions in some code read without having bound it."""
    found: set[str] = set()
    for statement in ast.parse(source).body:
        nodes = list(ast.walk(statement))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
        bound |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
        found |= {node.id for node in names} - bound
    return frozenset(found)


@cache
def _shared() -> tuple[dict[str, str], dict[str, tuple[str, str]]]:
    helpers: dict[str, str] = {}
    imports = {name: (name, "") for name in ("argparse", "importlib", "math", "operator", "sys")}
    imports["reduce"] = ("functools", "reduce")
    for path in sorted(Path(__file__).with_name("helpers").glob("*.py")):
        _hoist(path.read_text(encoding="utf-8"), helpers, imports)
    return helpers, imports


def _hoist(source: str, helpers: dict[str, str], imports: dict[str, tuple[str, str]]) -> str:
    lines = source.split("\n")
    body = ast.parse(source).body
    for node in body:
        if isinstance(node, ast.Import):
            imports |= {
                each.asname or each.name.partition(".")[0]: (_aliased(each), "") for each in node.names
            }
        elif isinstance(node, ast.ImportFrom) and not (node.module or "").startswith("pipeproof."):
            imports |= {each.asname or each.name: (node.module or "", _aliased(each)) for each in node.names}
    rest = list(lines)
    for node in body:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            helpers[node.name] = "\n".join(lines[first : node.end_lineno])
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom):
            rest[first : node.end_lineno] = [""] * ((node.end_lineno or 0) - first)
    return "\n".join(line for line in rest if line.strip())


def _aliased(name: ast.alias) -> str:
    return f"{name.name} as {name.asname}" if name.asname else name.name


def _import_block(imports: dict[str, tuple[str, str]]) -> str:
    """In the order that isort gives."""
    sections = []
    for is_standard in (True, False):
        ours = [
            (module, name)
            for module, name in imports.values()
            if (module.split()[0].partition(".")[0] in sys.stdlib_module_names) == is_standard
        ]
        lines = sorted(f"import {module}" for module, name in ours if not name)
        for module in sorted({module for module, name in ours if name}):
            names = (name for each, name in ours if each == module and name)
            lines.append(
                f"from {module} import {', '.join(sorted(names, key=lambda n: (not n.isupper(), n)))}"
            )
        sections.append("\n".join(lines))
    return "\n\n".join(filter(None, sections))
