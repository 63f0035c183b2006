"""The parsers of `.use` files and of SOIL. Both extend the grammar of OCL."""

from __future__ import annotations

from pathlib import Path

from pipeproof.errors import Position
from pipeproof.ocl.dialect import USE
from pipeproof.ocl.parser import SLASH_COMMENTS, Grammar, Syntax

_FOLDER = Path(__file__).parent
_SOIL = [SLASH_COMMENTS, _FOLDER / "soil.lark"]
_MODELS = Grammar([*_SOIL, _FOLDER / "model.lark"], ["model", "invariant_file"])
_SCRIPTS = Grammar([*_SOIL, _FOLDER / "script.lark"], ["command", "expression"])


def parse_model(text: str, origin: Position) -> Syntax:
    return _MODELS.parse(text, origin, "model", USE)


def parse_invariants(text: str, origin: Position) -> Syntax:
    return _MODELS.parse(text, origin, "invariant_file", USE)


def parse_statement(text: str, origin: Position) -> Syntax:
    return _SCRIPTS.parse(text, origin, "command", USE)


def parse_query(text: str, origin: Position) -> Syntax:
    return _SCRIPTS.parse(text, origin, "expression", USE)
