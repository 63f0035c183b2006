"""What a Schemaflow pipe declares, as the effect of a custom step."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from pipeproof.transforms.definition import Use
from pipeproof.transforms.library.custom.imports import importing_from
from pipeproof.transforms.schema import Schema


def pipe_effect(use: Use) -> tuple[Schema, list[str]]:
    """The schema that the pipe leaves, and the fields that it writes. It is neither fitted nor run."""
    position, tables = use.given.entries["pipe"].position, use.around.tables
    try:
        with importing_from(Path(position.file if position else "").parent), redirect_stdout(sys.stderr):
            found = resolve_name(use["pipe"])
            pipe = found() if isinstance(found, type) and hasattr(found, "as_function") else found
    except (Exception, SystemExit) as error:  # the user's own module may raise anything
        raise use.error(f"cannot load the pipe: {type(error).__name__}: {error}", "pipe") from None
    if not hasattr(pipe, "as_function"):
        hint = "A pipe derives from pipeproof.schemaflow.Pipe. For a function, write `function`."
        raise use.error(f"{use['pipe']} is no pipe", "pipe", hint)
    schemas = [use.schema, *(tables[name] for name in use["with"])]
    teacher = tables[use["learnFrom"]] if use["learnFrom"] else None
    parameters = {each["key"]: each["value"] for each in use["fit"]}
    try:
        schema, written = pipe.as_function(parameters).effect(schemas, teacher)
    except Exception as error:
        cause = " ".join(str(error).replace(":\n", ". ").replace("\n", ". ").split())
        raise use.error(f"the pipe does not apply: {cause}", "pipe") from None
    # Nothing says what a written field is made from, so it is private if any that the pipe reads is.
    private = tuple(
        {tag: None for each in schemas for field in each if field.is_private for tag in field.tags}
    )
    fields = (replace(schema[name], tags=private) for name in written)
    return schema.with_fields(*fields), written
