"""Names and literals that USE reads, for programs that write `.use` and `.soil` files."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from pipeproof.ocl.dialect import USE
from pipeproof.ocl.printer import USE_RESERVED, print_literal
from pipeproof.ocl.values import Value

# These compile in a model, but not as names in a statement, or not after another attribute.
RESERVED = USE_RESERVED | {"set", "assign", "execute", "openter", "opexit", "init", "derive", "derived"}
_MAX_LENGTH = 60


def literal(value: Value) -> str:
    """ASCII text on one line for a value that holds no object. Raises `NotExpressible` past 32 bits."""
    return print_literal(value, USE)


def identifier(text: str) -> str:
    """A name that resembles any text. Different texts can give the same one: `Names` keeps them apart."""
    letters = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    name = re.sub(r"[^A-Za-z0-9_]+", "_", letters)[:_MAX_LENGTH]
    if name in RESERVED or name in ("self", "result"):
        return f"{name}_"
    return name if name and not name[0].isdigit() else f"_{name}"


class Names:
    """Hands out identifiers, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._numbers: dict[str, int] = {}

    def fresh(self, text: str) -> str:
        name = stem = identifier(text)
        while name in self._taken:
            self._numbers[stem] = self._numbers.get(stem, 1) + 1
            name = f"{stem}_{self._numbers[stem]}"
        self._taken.add(name)
        return name
