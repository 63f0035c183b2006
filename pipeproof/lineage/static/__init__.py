"""Provenance from the text of a script. Nothing of the script is run or imported."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pipeproof.errors import PipeproofError, Position
from pipeproof.lineage.graph import Graph
from pipeproof.lineage.knowledge import Knowledge
from pipeproof.lineage.overlap import Overlap
from pipeproof.lineage.scripts import Script
from pipeproof.lineage.static import rows
from pipeproof.lineage.static.interpreter import Interpreter
from pipeproof.lineage.static.mentions import Mentions

_MOST_READINGS = 6


@dataclass(frozen=True)
class Reading:
    graph: Graph
    _rows: dict[int, rows.Rows]
    is_cut_short: bool

    def compare_rows(self, first: int, second: int) -> Overlap | None:
        return rows.compare(self._rows[first], self._rows[second])


def read_lineage(script: Script, knowledge: Knowledge, *, opens_data: bool = True) -> Reading:
    """With `opens_data`, the start of each local data file gives its columns."""
    tree, mentions = script.tree, Mentions()
    folders = (script.path.parent, Path()) if opens_data else ()
    for _ in range(_MOST_READINGS):
        interpreter = Interpreter(script, knowledge, mentions, folders)
        try:
            interpreter.run(tree)
        except RecursionError:
            position = Position(str(script.path), interpreter.recorder.line)
            raise PipeproofError(
                "the code nests too deeply to be followed", position, "Trace it instead."
            ) from None
        if interpreter.is_exhausted or not mentions.settle():
            break
    return Reading(interpreter.recorder.graph, interpreter.recorder.rows, interpreter.is_exhausted)
