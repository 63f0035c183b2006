"""How far an expression may go before it is refused."""

from __future__ import annotations

import sys

from pipeproof.errors import PipeproofError

MAX_NESTING = 1_000  # of an expression, and of a value
MAX_CALL_DEPTH = 2_000
MAX_COLLECTION_SIZE = 5_000_000
MAX_STRING_SIZE = 50_000_000
MAX_INTEGER_DIGITS = 4_000

_TOO_LARGE = 10**MAX_INTEGER_DIGITS
_PYTHON_FRAMES = 30_000


class EvaluationError(PipeproofError):
    """An expression that compiled has no value, not even the undefined one."""


class NotDefinedInOcl(EvaluationError):
    """The model declares an operation or a derived feature, and leaves it to another language."""


def make_room() -> None:
    """Python's default of 1,000 frames is less than the limits above need."""
    if sys.getrecursionlimit() < _PYTHON_FRAMES:
        sys.setrecursionlimit(_PYTHON_FRAMES)


def check_collection_size(size: int) -> None:
    if size > MAX_COLLECTION_SIZE:
        raise EvaluationError(f"a collection would have more than {MAX_COLLECTION_SIZE:,} elements")


def check_integer_size(number: int) -> None:
    if abs(number) >= _TOO_LARGE:
        raise EvaluationError(f"an integer would have more than {MAX_INTEGER_DIGITS:,} digits")


def check_string_size(size: int) -> None:
    if size > MAX_STRING_SIZE:
        raise EvaluationError(f"a string would have more than {MAX_STRING_SIZE:,} characters")
