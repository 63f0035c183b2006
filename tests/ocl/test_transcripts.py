"""Runs `transcripts/*.ocl`: each `?` line is an expression, and the lines below it are its answers.

An answer is `-> VALUE : Type`, or `error: TEXT` with a part of the message. With `USE`, `standard` or
`Eclipse` before it, it replaces the general one in that dialect. Objects come from `library()`.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from pipeproof.errors import PipeproofError, Position
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.dialect import ECLIPSE, STANDARD, USE
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.printer import print_expression
from pipeproof.ocl.values import format_result
from tests.ocl.library_world import library

FILES = sorted((Path(__file__).parent / "transcripts").glob("*.ocl"))
DIALECTS = pytest.mark.parametrize("dialect", [USE, STANDARD, ECLIPSE], ids=lambda each: each.name)
TRANSCRIPTS = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


def cases(path, dialect):
    for query, below in re.findall(r"^\? (.*)\n((?:[^?\n].*\n)*)", path.read_text("utf-8"), re.MULTILINE):
        answers = dict(re.findall(r"^(?:(\w+) )?((?:->|error:) .*)", below, re.MULTILINE))
        assert answers, f"{query} has no answer"
        if wanted := answers.get(dialect.name) or answers.get(""):
            yield query, wanted


def compiled(text, dialect):
    model, _, variables = library()
    types = {name: each.cls for name, each in variables.items()}
    return compile_expression(text, Position("query"), model, types, dialect=dialect)


def answer(text, dialect):
    _, world, variables = library()
    try:
        return "-> " + format_result(
            Interpreter(world, dialect).evaluate(compiled(text, dialect), variables), world
        )
    except PipeproofError as error:
        assert error.position and error.position.line
        return f"error: {error.message} {error.hint}"


def agrees(got, wanted):
    return got == wanted or (got.startswith("error: ") and wanted.startswith("error: ") and wanted[7:] in got)


@DIALECTS
@TRANSCRIPTS
def test_answers(path, dialect):
    results = [(query, wanted, answer(query, dialect)) for query, wanted in cases(path, dialect)]

    assert [each for each in results if not agrees(each[2], each[1])] == []


@DIALECTS
@TRANSCRIPTS
def test_a_printed_expression_has_the_same_value(path, dialect):
    valid = [(query, wanted) for query, wanted in cases(path, dialect) if wanted.startswith("->")]
    printed = [(print_expression(compiled(query, dialect), dialect), wanted) for query, wanted in valid]

    assert [(text, wanted) for text, wanted in printed if answer(text, dialect) != wanted] == []


@pytest.mark.skipif("USE_COMMAND" not in os.environ, reason="USE_COMMAND is not set")
@pytest.mark.parametrize("path", [each for each in FILES if each.stem not in ("objects", "limits")], ids=str)
def test_real_use_gives_these_answers(path, tmp_path):
    expected = list(cases(path, USE))
    (tmp_path / "m.use").write_text("model M")
    (tmp_path / "s.cmd").write_text("".join(f"?{query}\n" for query, _ in expected), "utf-8")
    command = [*shlex.split(os.environ["USE_COMMAND"]), "-nogui", "m.use", "s.cmd"]
    run = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, encoding="utf-8")

    outputs = re.split(r"^s\.cmd> \?.*\n", run.stdout, flags=re.MULTILINE)[1:]
    for (query, wanted), output in zip(expected, outputs, strict=True):
        assert re.findall(r"^-> .*", output, re.MULTILINE) == [wanted] * wanted.startswith("->"), query
