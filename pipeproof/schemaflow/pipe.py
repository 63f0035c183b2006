"""A transformation with a state, which declares what it needs and what it leaves."""

# ruff: noqa: RUF012  (a declaration is set on the class, on an instance or as a property)

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pipeproof.schemaflow import ops
from pipeproof.schemaflow.exceptions import (
    Faults,
    MissingRequirement,
    NotDropped,
    NotFittedError,
    SchemaFlowError,
    WrongParameter,
    WrongSchema,
    located,
    reported,
)
from pipeproof.schemaflow.types import DataFrame, Type, as_type, infer_schema, infer_type, is_installed

if TYPE_CHECKING:
    from pipeproof.schemaflow.step import PipeFunction

__all__ = ["Pipe"]

Data = dict[str, Any]
Schema = Mapping[str, Any]
"""By key, a type. The checks take a value in place of any."""


class _Listed(list[SchemaFlowError]):
    """Schemaflow documents `check_requirements` both as a property and as a method."""

    def __call__(self) -> Faults:
        return list(self)


class Pipe:
    """Subclass it, fill in the declarations that apply, and write `fit` and `transform`."""

    requirements: Collection[str] = frozenset()
    """The packages that it needs."""
    fit_requires: Schema = {}
    transform_requires: Schema = {}
    fit_parameters: Schema = {}
    fitted_parameters: Schema = {}
    """What `fit` puts into the state."""
    transform_modifies: Schema = {}
    """By key, its new type or an operation of `ops`."""

    @cached_property
    def state(self) -> Data:
        return {}

    def __getitem__(self, key: str) -> Any:
        if key not in self.state:
            raise NotFittedError(self, key)
        return self.state[key]

    def __setitem__(self, key: str, value: object) -> None:
        self.state[key] = value

    def fit(self, data: Data, parameters: Data | None = None) -> None:
        """Learns the state."""

    def transform(self, data: Data) -> Data:
        return data

    @property
    def check_requirements(self) -> _Listed:
        """The packages that are absent, among its own and those of its types."""
        needs: list[tuple[type, str]] = [(type(self), package) for package in sorted(self.requirements)]
        needs += [(type(each), package) for each in self._types() for package in sorted(each.requirements)]
        return _Listed(
            MissingRequirement(*need) for need in dict.fromkeys(needs) if not is_installed(need[1])
        )

    def check_fit(self, data: Schema, parameters: Schema | None = None, raise_: bool = False) -> Faults:
        """What would be wrong in a call of `fit`. With `raise_`, the first fault is raised."""
        faults = _absent(data, self.fit_requires, "in fit")
        faults += _mistyped(data, self.fit_requires, "in argument {!r} of fit")
        parameters = parameters or {}
        if parameters.keys() != self.fit_parameters.keys():
            faults.append(WrongParameter(set(self.fit_parameters), set(parameters), ["in fit"]))
        faults += _mistyped(parameters, self.fit_parameters, "in parameter {!r} of fit")
        return reported(faults, raise_)

    def check_transform(self, data: Schema, raise_: bool = False) -> Faults:
        """What would be wrong in a call of `transform`. With `raise_`, the first fault is raised."""
        faults = _absent(data, self.transform_requires, "in transform")
        faults += _mistyped(data, self.transform_requires, "in argument {!r} of transform")
        return reported(faults, raise_)

    def check_transform_modifies(self, input_schema: Schema, output_schema: Schema) -> Faults:
        """The ways in which a result is not what `transform_modifies` makes of the input."""
        before = infer_schema(input_schema)
        expected = self._transform_schema(before)
        where, result = "in modified data from transform", "in result {!r} of modified data from transform"
        faults = _absent(output_schema, expected, where) + _mistyped(output_schema, expected, result)
        faults += _undropped(before, expected, output_schema, where)
        for key in self.transform_modifies:
            frames = before.get(key), expected.get(key), infer_type(output_schema.get(key))
            is_edited = isinstance(ops.operations(self.transform_modifies[key])[-1], ops.ModifyDataFrame)
            if is_edited and all(isinstance(each, DataFrame) for each in frames):
                old, new, found = (vars(each)["schema"] for each in frames)
                faults += _undropped(old, new, found, result.format(key))
        return faults

    def transform_schema(self, schema: Schema) -> Data:
        """The schema of what `transform` leaves. Raises if the given one is wrong; never changes it."""
        self.check_transform(schema, True)
        after = self._transform_schema(schema)
        return {key: copy.deepcopy(each) if isinstance(each, Type) else each for key, each in after.items()}

    def as_function(self, parameters: Mapping[str, Any] | None = None) -> PipeFunction:
        """The pipe as a function from pandas frames to a frame, as a `custom` step of a model calls it."""
        from pipeproof.schemaflow.step import PipeFunction

        return PipeFunction(self, parameters or {})

    def _is_fitted(self) -> bool:
        return bool(self.fitted_parameters) and self.fitted_parameters.keys() <= self.state.keys()

    def _transform_schema(self, schema: Schema) -> Data:
        return ops.applied(self.transform_modifies, schema)

    def _check_state(self) -> Faults:
        faults = _absent(self.state, self.fitted_parameters, "in the state after fit")
        return faults + _mistyped(self.state, self.fitted_parameters, "in state {!r} after fit")

    def _types(self) -> Iterator[Type]:
        declarations = self.fit_requires, self.transform_requires, self.fit_parameters, self.fitted_parameters
        for declared in declarations:
            yield from map(as_type, declared.values())
        for modification in self.transform_modifies.values():
            sets = (each for each in ops.operations(modification) if isinstance(each, ops.Set))
            yield from (as_type(each.value_type) for each in sets)


def _absent(data: Schema, required: Schema, location: str) -> Faults:
    return [WrongSchema(set(required), set(data), [location])] if required.keys() - data.keys() else []


def _mistyped(data: Schema, required: Schema, location: str) -> Faults:
    return [
        fault
        for key, declared in required.items()
        if key in data
        for fault in located(as_type(declared).check_schema(data[key]), location.format(key))
    ]


def _undropped(before: Schema, expected: Schema, found: Schema, location: str) -> Faults:
    left = (before.keys() - expected.keys()) & found.keys()
    return [NotDropped(set(expected), set(found), [location])] if left else []
