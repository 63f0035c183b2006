"""A whole pipeline as a script or a notebook."""

from __future__ import annotations

import json
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeproof.execution.run_file import params_of
from pipeproof.execution.run_tables import RunTables
from pipeproof.generators.pandas.code import Code, call, identifier, literal
from pipeproof.generators.pandas.definitions import Definitions
from pipeproof.generators.pandas.families import with_families
from pipeproof.generators.pandas.layout import wrapped
from pipeproof.generators.pandas.readers import reader_of
from pipeproof.generators.pandas.steps import Function, StepWriter, Unimplemented, environment
from pipeproof.tables.locations import is_url, member_of
from pipeproof.texts import prose
from pipeproof.transforms import flow
from pipeproof.transforms.plan import Input

_OWN_NAMES = {"main", "run_pipeline", "read_inputs", "tables", "inputs", "given", "paths", "df"}


@dataclass(frozen=True)
class _Input:
    name: str
    function: str
    source: str
    path: str | None
    is_optional: bool


class Script:
    """Checks the model, and writes its code for a file in `folder`."""

    def __init__(self, tables: RunTables, folder: Path) -> None:
        self.plan, self.folder = tables.plan, folder
        self.notes: list[str] = []
        self.definitions = Definitions()
        loaded = {
            name: tables.load_input(each, may_be_absent=True) for name, each in self.plan.inputs.items()
        }
        views = {
            name: each.view if each else tables.absent_input(self.plan.inputs[name])
            for name, each in loaded.items()
        }
        checked = flow.check(self.plan, {name: view.schema for name, view in views.items()})
        self.schemas = {name: with_families(view.schema) for name, view in views.items()}
        self.functions: dict[str, Function] = {}
        self.skipped: dict[str, str] = {}
        self._write_steps(checked)
        self.taken = self.definitions.names | _OWN_NAMES
        self.names = {step: self._name(step, "_step") for step in self.functions}
        self.inputs: list[_Input] = []
        for name, input in self.plan.inputs.items():
            reader = reader_of(loaded[name], self.schemas[name], input.dialect)
            location = tables.locate(input)
            is_file = (
                isinstance(location, str | os.PathLike)
                and not is_url(location)
                and not member_of(Path(location))
            )
            if problem := reader.problem or (loaded[name] and not is_file and "the script cannot open it"):
                self.notes.append(
                    f"{name}: {problem}. Give it a CSV or Parquet file with --table, or use `run`"
                )
            elif not loaded[name]:
                self.notes.append(f"the input {name!r} is not at hand, so only its declared fields are known")
            self._add_input(input, reader.body, Path(str(location)) if is_file else None)

    def _write_steps(self, checked: flow.Flow) -> None:
        for step in self.plan.steps:
            try:
                function = StepWriter(self.plan, step, self.schemas, self.definitions).write()
            except Unimplemented as reason:
                self.skipped[step.name] = str(reason)
                self.notes.append(f"the step {step.name!r} has no code: {reason}")
                schema = with_families(checked.schemas[step.tables[0]])
            else:
                self.functions[step.name], schema = function, function.schema
            self.schemas |= dict.fromkeys(step.tables, schema)

    def _name(self, name: str, suffix: str = "") -> str:
        is_free = identifier(name, self.taken) == identifier(name) and not identifier(name).endswith("_2")
        chosen = identifier(name, self.taken, "" if is_free or name.endswith("2") else suffix)
        self.taken.add(chosen)
        return chosen

    def _add_input(self, input: Input, body: str, path: Path | None) -> None:
        function = self._name(f"read_{input.name}", "_table")
        source = f"def {function}(path: Path) -> pd.DataFrame:\n{textwrap.indent(body, '    ')}"
        self.inputs.append(
            _Input(input.name, function, source, self._relative(path) if path else None, input.is_optional)
        )

    def _relative(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(path.resolve(), self.folder.resolve())).as_posix()
        except ValueError:  # on another drive
            return path.resolve().as_posix()

    def _calls(self) -> list[str]:
        """A statement for each step. One whose input may be absent is guarded."""
        doubtful = {each.name for each in self.inputs if each.is_optional}
        statements = []
        for step in self.plan.steps:
            function = self.functions.get(step.name)
            if function is None:
                statements.append(
                    f"# {prose(step.name)} is left out: {prose(self.skipped[step.name])}."[:200]
                )
                doubtful.update(step.tables)
                continue
            results = ", ".join(_table(name) for name in step.tables)
            statement = f"{results} = {call(self.names[step.name], *map(_table, function.reads))}"
            if needed := [name for name in dict.fromkeys(function.reads) if name in doubtful]:
                statement = (
                    f"if {' and '.join(f'{literal(name)} in tables' for name in needed)}:\n    {statement}"
                )
                doubtful.update(step.tables)
            statements.append(statement)
        return statements

    def _parts(self, here: str) -> Any:
        seeds = {name: each.seed for name, each in self.functions.items() if each.seed is not None}
        has_custom = any("resolve_name(" in each.body for each in self.functions.values())
        names = {
            "title": self.plan.name,
            "model": self.plan.document.path.name if self.plan.document.path else "a model",
            "here": Code(here),
            "call": call,
            "inputs": self.inputs,
            "calls": Code(textwrap.indent("\n".join(self._calls()), "    ")),
            "facts": {"params": params_of(self.plan), "seeds": seeds},
            "module_folder": self._relative(self.plan.document.folder) if has_custom else None,
        }
        return environment(Path(__file__).parent).get_template("script.py.jinja").make_module(names)

    def text(self) -> str:
        parts = self._parts("Path(__file__).resolve().parent")
        steps = [each.source(self.names[name]) for name, each in self.functions.items()]
        readers = [*(each.source for each in self.inputs), parts.read_inputs()]
        own = [parts.constants(), *steps, parts.run_pipeline(), *readers, parts.main()]
        imports, helpers = self.definitions.needed_by(map(str, own))
        head = f"{parts.docstring().strip()}\n\n{imports}\n\n{own[0].strip()}"
        blocks = [head, *own[1:], "# Helpers", *helpers, 'if __name__ == "__main__":\n    main()']
        return wrapped("\n\n\n".join(str(block).strip() for block in blocks)) + "\n"

    def notebook(self) -> str:
        parts = self._parts("Path.cwd()")
        readers = [*(each.source for each in self.inputs), parts.read_inputs(), parts.load()]
        cells = [("markdown", "## Inputs"), ("code", _joined(readers))]
        for step, statement in zip(self.plan.steps, self._calls(), strict=True):
            function = self.functions.get(step.name)
            shown = [] if statement.startswith(("#", "if")) else [f"{_table(step.tables[0])}.head()"]
            source = [function.source(self.names[step.name])] if function else []
            cells += [
                ("markdown", f"## {_plain(step.name)}"),
                ("code", _joined([*source, "\n".join([statement, *shown])])),
            ]
        cells += [("markdown", "## Save the run"), ("code", str(parts.save()).strip())]
        constants = str(parts.constants()).strip()
        imports, helpers = self.definitions.needed_by(
            [constants, *(text for kind, text in cells if kind == "code")]
        )
        title = f"# {_plain(self.plan.name)}\n\nGenerated by pipeproof. Run it in the folder that it lies in."
        cells[:0] = [("markdown", title), ("code", f"{imports}\n\n{constants}"), ("code", _joined(helpers))]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        content = {
            "cells": [_cell(place, kind, text) for place, (kind, text) in enumerate(cells)],
            "metadata": {"kernelspec": kernel, "language_info": {"name": "python"}},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
        return json.dumps(content, indent=1) + "\n"


def _table(name: str) -> Code:
    return Code(f"tables[{literal(name)}]")


def _joined(blocks: list[Any]) -> str:
    return "\n\n\n".join(str(block).strip() for block in blocks)


def _plain(text: str) -> str:
    """Markdown that shows the text, whatever marks it holds."""
    return "".join(each if each.isalnum() or each == " " else f"&#{ord(each)};" for each in text)


def _cell(place: int, kind: str, text: str) -> dict[str, Any]:
    source = wrapped(text) if kind == "code" else text
    cell: dict[str, Any] = {"cell_type": kind, "id": f"cell-{place}", "metadata": {}}
    return (
        cell
        | {"source": source.splitlines(keepends=True)}
        | ({"execution_count": None, "outputs": []} if kind == "code" else {})
    )
