"""Pipes in sequence, which are a pipe again."""

from __future__ import annotations

import copy
import logging
import sys
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pipeproof.schemaflow import ops
from pipeproof.schemaflow.exceptions import Faults, SchemaFlowError, located, reported
from pipeproof.schemaflow.pipe import Data, Pipe, Schema
from pipeproof.schemaflow.types import DataFrame, Type, infer_schema

__all__ = ["Pipeline"]

# Schemaflow's users attach a handler to this name, and set no level.
logger = logging.getLogger("schemaflow")
logger.setLevel(logger.level or logging.DEBUG)


class Pipeline(Pipe):
    """Takes a list of pipes or of `(name, pipe)`, or a dict. A pipe with no name has its place, from "0"."""

    def __init__(self, pipes: Mapping[str, Pipe] | Sequence[Pipe | tuple[str, Pipe]]) -> None:
        if not isinstance(pipes, Mapping | list | tuple):
            raise TypeError(f"a pipeline takes a list or a dict of pipes, not a {type(pipes).__name__}")
        self.pipes: OrderedDict[str, Pipe] = OrderedDict()
        for place, item in enumerate(pipes.items() if isinstance(pipes, Mapping) else pipes):
            name, pipe = item if isinstance(item, tuple) and len(item) == 2 else (str(place), item)
            if not (isinstance(name, str) and isinstance(pipe, Pipe)):
                raise TypeError(f"item {place} is neither a pipe nor a name and a pipe: {item!r}")
            while name in self.pipes:
                warnings.warn(f"two pipes are called {name!r}; the later is '{name}_{place}'", stacklevel=2)
                name = f"{name}_{place}"
            self.pipes[name] = pipe

    @property
    def requirements(self) -> set[str]:  # type: ignore[override]
        return {package for pipe in self.pipes.values() for package in pipe.requirements}

    @property
    def fit_requires(self) -> Data:  # type: ignore[override]
        return self._from_outside(lambda pipe: [pipe.fit_requires, pipe.transform_requires])

    @property
    def transform_requires(self) -> Data:  # type: ignore[override]
        return self._from_outside(lambda pipe: [pipe.transform_requires])

    @property
    def fit_parameters(self) -> Data:  # type: ignore[override]
        return {name: pipe.fit_parameters for name, pipe in self.pipes.items() if pipe.fit_parameters}

    @property
    def fitted_parameters(self) -> Data:  # type: ignore[override]
        return {name: pipe.fitted_parameters for name, pipe in self.pipes.items()}

    @property
    def transform_modifies(self) -> Data:  # type: ignore[override]
        """A key that is modified in several ways has a list."""
        changes: dict[str, list[Any]] = {}
        for pipe in self.pipes.values():
            for key, declared in pipe.transform_modifies.items():
                for change in declared if isinstance(declared, list) else [declared]:
                    if changes.setdefault(key, [])[-1:] != [change]:
                        changes[key].append(change)
        return {key: listed[0] if len(listed) == 1 else listed for key, listed in changes.items()}

    def _from_outside(self, needs: Callable[[Pipe], list[Schema]]) -> Data:
        """The keys and columns that some pipe needs, and that no pipe before it sets or drops."""
        required: Data = {}
        replaced: set[str] = set()
        edited: dict[str, set[Any]] = {}
        for pipe in self.pipes.values():
            for key, declared in (entry for schema in needs(pipe) for entry in schema.items()):
                if key in replaced:
                    continue
                first = required.get(key, declared)
                if isinstance(declared, DataFrame) and isinstance(first, DataFrame):
                    columns = {c: t for c, t in declared.schema.items() if c not in edited.get(key, ())}
                    known = first.schema if key in required else {}
                    first = first.with_columns({**known, **columns, **known})
                required[key] = first
            for key, modification in pipe.transform_modifies.items():
                for operation in ops.operations(modification):
                    if isinstance(operation, ops.ModifyDataFrame):
                        edited.setdefault(key, set()).update(operation.ops)
                    else:
                        replaced.add(key)
        return required

    def check_fit(self, data: Schema, parameters: Schema | None = None, raise_: bool = False) -> Faults:
        def check(name: str, pipe: Pipe, schema: Schema) -> Faults:
            faults = pipe.check_fit(schema, (parameters or {}).get(name) or {})
            return faults if isinstance(pipe, Pipeline) else faults + pipe.check_transform(schema)

        return reported(self._check_each(data, check), raise_)

    def check_transform(self, data: Schema | None = None, raise_: bool = False) -> Faults:
        return reported(
            self._check_each(data or {}, lambda _, pipe, given: pipe.check_transform(given)), raise_
        )

    def _check_each(self, schema: Schema, check: Callable[[str, Pipe, Schema], Faults]) -> Faults:
        faults = []
        for name, pipe in self.pipes.items():
            faults += located(check(name, pipe, schema), self._place(name))
            schema = pipe._transform_schema(schema)
        return faults

    def _place(self, name: str) -> str:
        return f"of pipe {name!r} of {type(self).__name__}"

    def transform_schema(self, schema: Schema) -> Data:
        for name, pipe in self.pipes.items():
            try:
                schema = pipe.transform_schema(dict(schema))
            except SchemaFlowError as fault:
                fault.locations.append(self._place(name))
                raise
        return dict(schema)

    def _transform_schema(self, schema: Schema) -> Data:
        for pipe in self.pipes.values():
            schema = pipe._transform_schema(schema)
        return dict(schema)

    def _types(self) -> Iterator[Type]:
        return (each for pipe in self.pipes.values() for each in pipe._types())

    def _is_fitted(self) -> bool:
        stateful = [pipe for pipe in self.pipes.values() if pipe.fitted_parameters]
        return bool(stateful) and all(pipe._is_fitted() for pipe in stateful)

    def _check_state(self) -> Faults:
        return [f for name, p in self.pipes.items() for f in located(p._check_state(), self._place(name))]

    def fit(self, data: Data, parameters: Data | None = None) -> None:
        """Fits each pipe on what those before it leave. `parameters` has a dict for each pipe, by name."""
        data = _detached(data)
        for name, pipe in self.pipes.items():
            _fit(pipe, data, (parameters or {}).get(name))
            data = pipe.transform(data)

    def transform(self, data: Data) -> Data:
        for pipe in self.pipes.values():
            data = pipe.transform(data)
        return data

    def logged_fit(self, data: Data, parameters: Data | None = None) -> None:
        """`fit`, which logs each schema, and as errors where the data or a state belies a declaration."""
        data = _detached(data)
        for name, pipe in self.pipes.items():
            own, schema = (parameters or {}).get(name), infer_schema(data)
            _log("Started fit", name, pipe, schema)
            _log_faults(name, pipe.check_fit(data, own), pipe.check_fit(schema, own))
            _fit(pipe, data, own)
            _log_faults(name, pipe._check_state())
            _log("Ended   fit", name, pipe, f"state={infer_schema(pipe.state)}")
            data = _logged_transform(name, pipe, data)

    def logged_transform(self, data: Data) -> Data:
        """`transform`, which logs each schema, and as errors where the data belies a declaration."""
        for name, pipe in self.pipes.items():
            data = _logged_transform(name, pipe, data)
        return data


def _fit(pipe: Pipe, data: Data, parameters: Data | None) -> None:
    pipe.fit(*([data] if parameters is None else [data, parameters]))


def _detached(data: Data) -> Data:
    """Pipes write into what they are given, and the caller may go on to transform the same data."""
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")

    def detach(value: Any) -> Any:
        if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
            return value.copy(deep=int(pandas.__version__.partition(".")[0]) < 3)  # 3 copies on write
        return copy.copy(value) if type(value) in (list, numpy and numpy.ndarray) else value

    return {key: detach(value) for key, value in data.items()}


def _logged_transform(name: str, pipe: Pipe, data: Data) -> Data:
    before = infer_schema(data)
    _log("Started transform", name, pipe, before)
    _log_faults(name, pipe.check_transform(data), pipe.check_transform(before))
    data = pipe.transform(data)
    if not isinstance(data, Mapping):
        raise TypeError(f"the transform of pipe {name!r} returned {type(data).__name__}, and not the data")
    after = infer_schema(data)
    _log_faults(
        name, pipe.check_transform_modifies(before, data), pipe.check_transform_modifies(before, after)
    )
    _log("Ended   transform", name, pipe, after)
    return data


def _log(event: str, name: str, pipe: Pipe, schema: object) -> None:
    logger.info("%s %r (%s): %s", event, name, type(pipe).__name__, schema)


def _log_faults(name: str, of_values: Faults, of_types: Faults | None = None) -> None:
    """The values decide, since an empty list has no type. Their types say it once, and not for each item."""
    for fault in located((of_types or of_values) if of_values else [], f"in {name}"):
        logger.error("%s", fault)
