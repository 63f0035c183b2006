"""What the checks of a pipe return or raise. The names, attributes and headlines are Schemaflow's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pipeproof.errors import PipeproofError

__all__ = [
    "MissingRequirement",
    "ModelError",
    "NotDropped",
    "NotFittedError",
    "SchemaFlowError",
    "WrongParameter",
    "WrongSchema",
    "WrongShape",
    "WrongType",
]


class SchemaFlowError(Exception):
    """`locations` says where, from the innermost place outwards."""

    def __init__(self, locations: Iterable[str] | None = None) -> None:
        self.locations = [locations] if isinstance(locations, str) else list(locations or ())

    def __str__(self) -> str:
        return " ".join(self.locations)

    def _contrast(self, headline: str, noun: str, required: object, passed: object) -> str:
        where = " ".join([headline, *self.locations])
        return f"{where}:\nRequired {noun}: {_shown(required)}\nPassed {noun}:   {_shown(passed)}"


class NotFittedError(SchemaFlowError):
    def __init__(self, pipe: object, key: str, locations: Iterable[str] | None = None) -> None:
        super().__init__(locations)
        self.pipe, self.key = pipe, key

    def __str__(self) -> str:
        subject = " ".join([repr(type(self.pipe).__name__), *self.locations])
        return f"The pipe {subject} has no state {self.key!r} until it is fitted"


class MissingRequirement(SchemaFlowError):
    def __init__(self, object_type: type, requirement: str, locations: Iterable[str] | None = None) -> None:
        super().__init__(locations)
        self.object_type, self.requirement = object_type, requirement

    def __str__(self) -> str:
        subject = " ".join([self.object_type.__name__, *self.locations])
        return f"{subject} needs the package {self.requirement!r}, which is not installed"


class WrongSchema(SchemaFlowError):
    """A key or a column is absent."""

    _headline = "Missing arguments"

    def __init__(
        self, expected_columns: Any, passed_columns: Any, locations: Iterable[str] | None = None
    ) -> None:
        super().__init__(locations)
        self.expected_columns, self.passed_columns = expected_columns, passed_columns

    def __str__(self) -> str:
        return self._contrast(self._headline, "arguments", self.expected_columns, self.passed_columns)


class WrongParameter(WrongSchema):
    """`fit` is given other parameters than it declares."""

    _headline = "Incompatible arguments"


class NotDropped(WrongSchema):
    """A result has a key or a column that the pipe declares dropped."""

    _headline = "Arguments that were not dropped"


class ModelError(WrongSchema):
    """A step of a model does not apply to the frames. `error` is what `pipeproof check` would say."""

    def __init__(self, error: PipeproofError, locations: Iterable[str] | None = None) -> None:
        super().__init__(None, None, locations)
        self.error = error

    def __str__(self) -> str:
        return f"{' '.join(['The model does not apply', *self.locations])}:\n{self.error}"


class WrongType(SchemaFlowError):
    def __init__(self, expected_type: Any, base_type: Any, locations: Iterable[str] | None = None) -> None:
        super().__init__(locations)
        self.expected_type, self.base_type = expected_type, base_type

    def __str__(self) -> str:
        return self._contrast("Wrong type", "type", self.expected_type, self.base_type)


class WrongShape(SchemaFlowError):
    def __init__(self, expected_shape: Any, shape: Any, locations: Iterable[str] | None = None) -> None:
        super().__init__(locations)
        self.expected_shape, self.shape = expected_shape, shape

    def __str__(self) -> str:
        return self._contrast("Wrong shape", "shape", self.expected_shape, self.shape)


Faults = list[SchemaFlowError]


def located(faults: Faults, location: str) -> Faults:
    for fault in faults:
        fault.locations.append(location)
    return faults


def reported(faults: Faults, raise_: bool) -> Faults:
    if raise_ and faults:
        raise faults[0]
    return faults


def _shown(value: object) -> str:
    if isinstance(value, set) and value:
        return "{" + ", ".join(sorted(map(repr, value))) + "}"
    return str(value)
