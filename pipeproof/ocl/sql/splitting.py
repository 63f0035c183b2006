"""`split`, where only one of the parts is asked for, or their number. SQL has no term for all of them."""

from __future__ import annotations

import re

from pipeproof.ocl import tree
from pipeproof.ocl.library.strings import regular_expression
from pipeproof.ocl.sql import logic
from pipeproof.ocl.sql.terms import Constant, NotCompilableError, Term
from pipeproof.ocl.types import INTEGER, STRING

_READERS = ("size", "first", "last", "at")
_ASSERTION = re.compile(r"\\[bBAZ]|\(\?<?[=!]|(?<![\[\\])\^|(?<!\\)\$")


def split_behind(node: tree.LibraryCall) -> tree.LibraryCall | None:
    """In `text.split(pattern)->first()` and the like, the call of `split`."""
    source = node.arguments[0] if node.name in _READERS else None
    return source if isinstance(source, tree.LibraryCall) and source.name == "split" else None


def read(name: str, text: Term, pattern: Term, *index: Term) -> Term:
    if logic.NULL in (text, pattern, *index):
        return logic.NULL
    if not (isinstance(pattern, Constant) and isinstance(pattern.value, str)):
        raise NotCompilableError("a regular expression depends on the data")
    compiled = regular_expression(pattern.value)
    if compiled.match("") or _ASSERTION.search(compiled.pattern):
        raise NotCompilableError("engines disagree on splitting at empty matches")
    size = logic.apply("splitSize", INTEGER, text, compiled.pattern)
    if name == "size":
        return size
    place = index[0] if index else size if name == "last" else logic.lift(1)
    is_there = logic.all_of(logic.compare(">=", place, logic.lift(1)), logic.compare("<=", place, size))
    return logic.case([(is_there, logic.apply("splitPart", STRING, text, compiled.pattern, place))])
