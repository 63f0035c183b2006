"""OCL's standard library. Each operation is declared once, for the checker, the interpreter and the docs."""

from pipeproof.ocl.library import collections, dates, logic, numbers, objects, strings
from pipeproof.ocl.library.definitions import (
    DEFINITIONS,
    Definition,
    candidates,
    has_operation,
    names_for,
    resolve,
)
from pipeproof.ocl.library.iterators import ITERATORS, Iterator

SECTIONS = {
    "Any value": objects,
    "Booleans": logic,
    "Numbers": numbers,
    "Strings": strings,
    "Dates and times": dates,
    "Collections": collections,
}

__all__ = [
    "DEFINITIONS",
    "ITERATORS",
    "SECTIONS",
    "Definition",
    "Iterator",
    "candidates",
    "has_operation",
    "names_for",
    "resolve",
]
