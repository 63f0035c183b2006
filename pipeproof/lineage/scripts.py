"""A script or notebook as Python text."""

from __future__ import annotations

import ast
import json
import re
import warnings
from bisect import bisect_right
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from pipeproof.errors import PipeproofError, Position
from pipeproof.files import read_bytes, read_text

# Magics that only measure or silence the Python that follows them.
_WRAPPERS = "time|timeit|capture|prun"
_WRAPPED_LINE = re.compile(rf"(\s*(?:[\w, ]+=\s*)?)%(?:{_WRAPPERS})\s+(?:-[nr]\s*\d+\s+|-\w\s+)*(.*)")
_MAGIC_LINE = re.compile(r"(\s*)(?:([\w, ]+=\s*)?[%!].*|\?.*|[\w.]+\?\??|(?:pip|conda|ls|cd|cat) .*)\s*")


@dataclass(frozen=True)
class Script:
    """The lines of a notebook count through its code cells."""

    path: Path
    text: str
    cell_starts: tuple[int, ...] = ()
    skipped: tuple[int, ...] = ()  # lines that only IPython can run

    @property
    def tree(self) -> ast.Module:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text, str(self.path))
        except SyntaxError as error:
            position = Position(str(self.path), error.lineno or 0, error.offset or 0, error.text or "")
            raise PipeproofError(f"this is not Python 3: {error.msg}", position) from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise PipeproofError(f"Python cannot read this: {error}", Position(str(self.path))) from None

    def cell_of(self, line: int) -> int | None:
        return bisect_right(self.cell_starts, line) or None


def read_script(path: Path) -> Script:
    if path.suffix.lower() == ".ipynb":
        return _read_notebook(path)
    try:
        text = decode_source(read_bytes(path))  # obeys a `coding` line
    except (SyntaxError, UnicodeDecodeError):
        text = read_text(path)
    return Script(path, read_text(path) if "\0" in text else text)


def _read_notebook(path: Path) -> Script:
    lines: list[str] = []
    starts, skipped = [], []
    for cell in _code_cells(path):
        starts.append(len(lines) + 1)
        written = re.split(r"\r\n?|\n", cell.rstrip("\r\n"))
        for before, after in zip(written, _as_python(written), strict=True):
            lines.append(after)
            if after != before and after.endswith(before.strip()) and "# " in after:
                skipped.append(len(lines))
    return Script(path, "\n".join(lines) + "\n", tuple(starts), tuple(skipped))


def _code_cells(path: Path) -> list[str]:
    try:
        notebook = json.loads(read_text(path))
        cells = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
        return ["".join(c.get("source", c.get("input", ""))) for c in cells if c["cell_type"] == "code"]
    except json.JSONDecodeError as error:
        position = Position(str(path), error.lineno, error.colno)
        raise PipeproofError(f"this notebook is not JSON: {error.msg}", position) from None
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise PipeproofError("this is not a notebook: it has no list of cells", Position(str(path))) from None


def _as_python(written: list[str]) -> list[str]:
    """Line for line. Only what Python rejects is taken for a magic, so `% 2` in a bracket stays."""
    lines = list(written)
    first = next((place for place, line in enumerate(lines) if line.strip()), 0)
    if lines[first].lstrip().startswith("%%"):
        if not re.match(rf"\s*%%(?:{_WRAPPERS})\b", lines[first]):
            return [f"# {line}" for line in lines]
        lines[first] = f"# {lines[first]}"
    elif indent := re.match(r"[ \t]+(?=[^\s#])", lines[first]):
        lines = [line.removeprefix(indent[0]) for line in lines]
    while (place := _first_fault(lines)) is not None:
        if wrapped := _WRAPPED_LINE.fullmatch(lines[place]):
            lines[place] = wrapped[1] + wrapped[2]
        elif magic := _MAGIC_LINE.fullmatch(lines[place]):
            while True:
                line = lines[place].strip()
                lines[place] = f"{magic[1]}{f'{magic[2]}[]' if magic[2] else 'pass'}  # {line}"
                place += 1
                if not line.endswith("\\") or place == len(lines):
                    break
        else:
            break
    return lines


def _first_fault(lines: list[str]) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1
    except (ValueError, RecursionError, MemoryError):
        pass  # `Script.tree` reports it
    return None
