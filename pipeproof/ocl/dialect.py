"""The three kinds of OCL that pipeproof reads."""

from __future__ import annotations

from dataclasses import dataclass, field


def _precedence(*loosest_first: str) -> dict[str, int]:
    levels = [*loosest_first, "and", "= <>", "< <= > >=", "+ -", "* / div"]
    return {operator: rank for rank, level in enumerate(levels, 1) for operator in level.split()}


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    precedence: dict[str, int] = field(repr=False)
    # USE's restrictions: 32-bit integers, ASCII names, one implicit source, no upcasts, few conversions.
    strict: bool = False


USE = Dialect("USE", _precedence("implies", "or", "xor"), strict=True)
STANDARD = Dialect("standard", _precedence("implies", "or", "xor"))
ECLIPSE = Dialect("Eclipse", _precedence("implies", "xor", "or"))
