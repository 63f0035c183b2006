"""Three-valued logic. The interpreter skips the right operand where the left one decides."""

from __future__ import annotations

from pipeproof.ocl.library.definitions import operation

# For each operator that can stop early: the left operand that decides it, and the result then.
SHORT_CIRCUITS = {"and": (False, False), "or": (True, True), "implies": (False, True)}


@operation("and(Boolean, Boolean): Boolean", "False if either side is false.", takes_undefined=(0, 1))
def _and(left: bool | None, right: bool | None) -> bool | None:
    return False if left is False or right is False else left and right


@operation("or(Boolean, Boolean): Boolean", "True if either side is true.", takes_undefined=(0, 1))
def _or(left: bool | None, right: bool | None) -> bool | None:
    return True if left or right else None if left is None else right


@operation(
    "implies(Boolean, Boolean): Boolean",
    "True if the left side is false or the right side is true.",
    takes_undefined=(0, 1),
)
def _implies(left: bool | None, right: bool | None) -> bool | None:
    return _or(None if left is None else not left, right)


@operation("xor(Boolean, Boolean): Boolean", "True if exactly one side is true.")
def _xor(left: bool, right: bool) -> bool:
    return left != right


@operation("not(Boolean): Boolean", "The opposite.")
def _not(operand: bool) -> bool:
    return not operand
