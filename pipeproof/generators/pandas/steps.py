"""A step as a function: its calls are bound, and each is rendered with its transformation's template."""

from __future__ import annotations

import itertools
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from pipeproof.errors import PipeproofError, Position
from pipeproof.generators.pandas.code import Code, identifier, literal
from pipeproof.generators.pandas.context import DF, Context
from pipeproof.generators.pandas.definitions import Definitions
from pipeproof.generators.pandas.families import ANY_TEXT, common, is_learnt, plain_name
from pipeproof.generators.pandas.open_schemas import Bound, bind
from pipeproof.metamodel.outline import Entries, Items, Node
from pipeproof.texts import prose
from pipeproof.transforms.binding import Application
from pipeproof.transforms.plan import Call, Plan, Step
from pipeproof.transforms.schema import Deferred, Schema

TEMPLATE = "pandas.py.jinja"
_FIELD = Code("field")
_SUBJECTS = ("field", "derived", "function", "pipe", "with", "columns", "by", "into")


class Unimplemented(Exception):
    """The step has no code. The message says why."""


@dataclass(frozen=True)
class Function:
    step: Step
    parameters: dict[str, str]
    """The name of each table that it reads besides its input, and of its parameter."""
    body: str
    schema: Schema
    seed: int | None

    @property
    def reads(self) -> list[str]:
        return [self.step.source, *self.parameters]

    def source(self, name: str) -> str:
        parameters = ", ".join(f"{each}: pd.DataFrame" for each in ["df", *self.parameters.values()])
        results = ", ".join("pd.DataFrame" for _ in self.step.tables)
        result = f"tuple[{results}]" if self.step.tables[1:] else results
        summary = textwrap.fill(prose(self.step.description or _summary(self.step)), 78)
        docstring = f'"""{summary}\n"""' if "\n" in summary else f'"""{summary}"""'
        body = textwrap.indent(f"{docstring}\n{self.body}", "    ")
        return f"def {name}({parameters}) -> {result}:\n{body}"


def _summary(step: Step) -> str:
    def spelled(node: Node | None) -> str:
        return (
            ", ".join(map(spelled, node.items))
            if isinstance(node, Items)
            else getattr(node, "text", "") or ""
        )

    fields: dict[str, list[str]] = {}
    for call in step.calls:
        named = next(filter(None, map(call.arguments.get, _SUBJECTS)), None)
        fields.setdefault(call.definition.name, []).extend(
            [] if isinstance(named, Entries) else [spelled(named)]
        )
    parts = (f"{kind}: {', '.join(filter(None, names))}".removesuffix(": ") for kind, names in fields.items())
    return textwrap.shorten(f"{'; '.join(parts) or 'A copy'}.", 76, placeholder=" ...")


class _Environment(jinja2.Environment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """`args.values` is the parameter, and not the method of a dict."""
        return (
            obj[attribute] if isinstance(obj, dict) and attribute in obj else super().getattr(obj, attribute)
        )


@cache
def environment(folder: Path) -> jinja2.Environment:
    """`{{ }}` prints a literal of whatever is not code, so that no name or value can become code."""
    made = _Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,  # so that macros and blocks give Markup, which is code
        finalize=lambda value: Markup(literal(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    made.filters |= {
        "code": Code,
        "literal": literal,
        "zip": zip,
        "plain": plain_name,
        "prose": lambda text: Code(prose(text)),
    }
    made.tests["learnt"] = is_learnt
    return made


class StepWriter:
    def __init__(
        self, plan: Plan, step: Step, schemas: Mapping[str, Schema], definitions: Definitions
    ) -> None:
        self.plan, self.step, self.schemas, self.definitions = plan, step, schemas, definitions
        self.parameters: dict[str, str] = {}

    def write(self) -> Function:
        """Raises Unimplemented for a step that is to be skipped."""
        schema, blocks, seed = self.schemas[self.step.source], [], None
        for call in self.step.calls:
            try:
                bindings = self._bind(call, schema)
                blocks.append(self._only_code(call, bindings))
            except PipeproofError as error:
                if self.step.is_optional:
                    raise Unimplemented(f"it is optional, and {error.message}") from None
                raise
            schema = common([each.schema for each in bindings])
            seeds = (each.arguments.get("seed") for each in bindings[0].applications)
            seed = next((each for each in seeds if each is not None), seed)
        lines = "\n".join(filter(None, blocks)).split("\n")
        if any(re.match(r"\s*df(\.loc)?\[.*\] = ", line) for line in lines):
            lines.insert(0, "df = df.copy()")
        ending = (
            f"return {lines.pop()[5:]}"
            if lines[-1].startswith("df = ") and _is_whole(lines[-1])
            else "return df"
        )
        return Function(self.step, self.parameters, "\n".join([*filter(None, lines), ending]), schema, seed)

    def _bind(self, call: Call, schema: Schema) -> list[Bound]:
        try:
            return bind(call, schema, self.step.source, self.schemas, self.plan.contracts)
        except Deferred:
            raise call.arguments.error(
                f"the fields that {call.definition.name} leaves need the data"
            ) from None

    def _table(self, name: str) -> Code:
        if name not in self.parameters:
            self.parameters[name] = identifier(name, self.parameters.values(), "_df")
        return Code(self.parameters[name])

    def _only_code(self, call: Call, bindings: list[Bound]) -> str:
        first, *others = ("\n".join(filter(None, self._blocks(each))) for each in bindings)
        if any(other != first for other in others) or literal(ANY_TEXT)[1:-1] in first:
            message = f"the code for {call.definition.name} depends on fields that only the data tells of"
            hint = "Declare their types, on the input or under `adds`, or give the input with --table."
            raise call.arguments.error(message, hint)
        return first

    def _blocks(self, bound: Bound) -> Iterator[str]:
        """Fields that are treated alike share a loop."""
        if not bound.applications:
            return
        ours = [each for each in bound.applications if not (each.source and is_learnt(each.source.name))]
        theirs: dict[str, list[str]] = {}
        for each in bound.applications:
            if each not in ours and each.source:
                theirs.setdefault(self._render(bound, each, _FIELD), []).append(each.source.name)
        lists = [Code(f"learnt_fields{f'_{place + 1}' if place else ''}") for place in range(len(theirs))]
        for name, families in zip(lists, theirs.values(), strict=True):
            yield f"{name} = {bound.selections['field'].code(DF, families)}"
        fields = [*(each.source.name for each in ours if each.source), *(Code(f"*{name}") for name in lists)]
        yield self._render(bound, bound.applications[0], None, fields)
        for body, group in itertools.groupby(
            ours, lambda each: each.source and self._render(bound, each, _FIELD)
        ):
            alike = list(group)
            if body and len(alike) > 1:
                yield _loop(literal(each.source.name for each in alike if each.source), body)
            else:
                yield from (self._render(bound, each, None) for each in alike)
        yield from (_loop(name, body) for name, body in zip(lists, theirs, strict=True) if body)

    def _render(
        self, bound: Bound, application: Application, variable: Code | None, fields: list[str] | None = None
    ) -> str:
        """The template's body or, given all the call's `fields`, its macro `once`."""
        definition, source = application.definition, application.source
        path = definition.folder / TEMPLATE
        if not path.is_file():
            raise Unimplemented(f"{definition.name} has no {TEMPLATE}")
        context = Context(bound, application, self._table, variable)
        try:
            names = {**context.names(), "skip": _skip, "step": self.step}
            module = environment(definition.folder).get_template(TEMPLATE).make_module(names)
            text = str(module) if fields is None else getattr(module, "once", lambda _: "")(fields)
            text = self.definitions.hoist(str(text))
        except (jinja2.TemplateError, SyntaxError, TypeError, AttributeError) as error:
            line = error.lineno if isinstance(error, jinja2.TemplateSyntaxError) else 0
            raise PipeproofError(f"the template is faulty: {error}", Position(str(path), line)) from error
        if text and fields is None and source and (read := application.input[source.name]).is_blank:
            return f"{context.column} = {context.typed(read, source)}\n{text}"
        return text


def _skip(reason: str) -> None:
    raise Unimplemented(reason)


def _loop(fields: str, body: str) -> str:
    return f"for {_FIELD} in {fields}:\n{textwrap.indent(body, '    ')}"


def _is_whole(line: str) -> bool:
    return not line.endswith(("(", "[", "{", ","))
