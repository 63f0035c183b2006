"""A model as a pipe."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.schemaflow.exceptions import Faults, ModelError, WrongSchema, WrongType, located, reported
from pipeproof.schemaflow.pipe import Data, Pipe, Schema
from pipeproof.schemaflow.types import PandasDataFrame, infer_type
from pipeproof.tables.schema import DataType

if TYPE_CHECKING:
    from pipeproof.api.model import Model
    from pipeproof.transforms import schema as model_schema


class ModelPipe(Pipe):
    """Runs a model on pandas frames. Its schemas flow as in `pipeproof check`.

    Args:
        model: What `pipeproof.load` returned, or the path of a model.
        keys: For a table, its key in the data, where that is not its name.
        leaves: The tables that `transform` puts into the data. By default, that of every step.
        fitted: The inputs that `fit` takes and keeps, such as one that steps `learnFrom`.

    An input other than the first is read from its `path` where the data lacks it.
    """

    requirements = frozenset({"pandas"})

    def __init__(
        self,
        model: Model | str | os.PathLike[str],
        *,
        keys: Mapping[str, str] | None = None,
        leaves: Collection[str] | None = None,
        fitted: Collection[str] = (),
    ) -> None:
        from pipeproof.api.model import plan_of
        from pipeproof.schemaflow.frames import to_frame
        from pipeproof.transforms import flow
        from pipeproof.transforms.declarations import declared_schema

        self._plan = plan = plan_of(model)
        computed = [name for name in plan.table_names if name not in plan.inputs]
        _require_known(keys or {}, plan.table_names, "table")
        _require_known(leaves or (), computed, "step's table")
        _require_known(fitted, plan.inputs, "input")
        self._keys = {name: name for name in plan.table_names} | dict(keys or {})
        self._leaves, self._fitted = list(computed if leaves is None else leaves), list(fitted)
        self._declared = {name: declared_schema(each.fields) for name, each in plan.inputs.items()}
        needed = [
            name
            for place, (name, each) in enumerate(plan.inputs.items())
            if name not in fitted and not each.is_optional and not (place and each.path)
        ]
        self.transform_requires = {self._keys[name]: to_frame(self._declared[name]) for name in needed}
        self.fit_requires = {self._keys[name]: to_frame(self._declared[name]) for name in fitted}
        self.fitted_parameters = {name: PandasDataFrame({}) for name in fitted}
        schemas = flow.check(plan, self._declared).schemas
        self.transform_modifies = {self._keys[name]: to_frame(schemas[name]) for name in self._leaves}

    def fit(self, data: Data, parameters: Data | None = None) -> None:
        for name in self._fitted:
            self[name] = data[self._keys[name]].copy()

    def transform(self, data: Data) -> Data:
        """Raises `PipeproofError` where the model does not apply. The results have rows numbered from 0."""
        from pipeproof.execution.run_tables import RunTables
        from pipeproof.generators.pandas.runner import Runner
        from pipeproof.tables.database import Database
        from pipeproof.transforms.library.custom.imports import importing_from

        if self.transform_requires.keys() - data.keys():
            raise WrongSchema(set(self.transform_requires), set(data), ["in transform"])
        given = self._given(data) | {name: self[name] for name in self._fitted}
        with Database() as database, importing_from(self._plan.document.folder):
            tables = RunTables(self._plan, database, None, given)
            runner = Runner(tables, logging.getLogger("schemaflow").warning, keeps_empty_text=True)
            for step in self._plan.steps:
                runner.run(step)
        for name in self._leaves:
            if name not in runner.frames:
                raise PipeproofError(
                    f"the table {name!r} cannot be computed", hint="Leave it out of `leaves`."
                )
        data.update({self._keys[name]: runner.frames[name].reset_index(drop=True) for name in self._leaves})
        return data

    def check_fit(self, data: Schema, parameters: Schema | None = None, raise_: bool = False) -> Faults:
        faults = [each for each in super().check_fit(data, parameters) if not _is_of_column(each)]
        for name in self._fitted if not faults else ():
            key = self._keys[name]
            faults += located(self._input(name, data[key])[1], f"in argument {key!r} of fit")
        return reported(faults, raise_)

    def check_transform(self, data: Schema, raise_: bool = False) -> Faults:
        return reported(self._flow(data)[1], raise_)

    def _transform_schema(self, schema: Schema) -> Data:
        return {**schema, **self._flow(schema)[0]}

    def _given(self, data: Schema) -> Data:
        inputs = (name for name in self._plan.inputs if name not in self._fitted)
        return {name: data[self._keys[name]] for name in inputs if self._keys[name] in data}

    def _flow(self, data: Schema) -> tuple[Schema, Faults]:
        """The types of the tables that it leaves, and what is wrong with the data."""
        from pipeproof.schemaflow.frames import to_frame
        from pipeproof.transforms import flow

        inputs = dict(self._declared)
        faults: Faults = []
        if self.transform_requires.keys() - data.keys():
            faults.append(WrongSchema(set(self.transform_requires), set(data), ["in transform"]))
        for name, frame in self._given(data).items():
            inputs[name], own = self._input(name, frame)
            faults += located(own, f"in argument {self._keys[name]!r} of transform")
        if faults:
            return self.transform_modifies, faults
        try:
            schemas = flow.check(self._plan, inputs).schemas
        except PipeproofError as error:
            errors = getattr(error, "errors", [error])
            return self.transform_modifies, [ModelError(each, ["in transform"]) for each in errors]
        return {self._keys[name]: to_frame(schemas[name]) for name in self._leaves}, []

    def _input(self, name: str, given: Any) -> tuple[model_schema.Schema, Faults]:
        """The schema that loading the frame would give."""
        from pipeproof.schemaflow.dtypes import column_type
        from pipeproof.schemaflow.frames import column_of, to_schema
        from pipeproof.transforms.declarations import declared_field

        declared, entries = self._declared[name], self._plan.inputs[name].fields.entries
        if faults := PandasDataFrame({}).check_schema(given):
            return declared, faults
        if not isinstance(given, PandasDataFrame) and any(given.index.names):
            given = given.head(0).reset_index(
                [each for each in given.index.names if each not in [None, *given]]
            )
        frame = infer_type(given)
        schema = to_schema(frame)
        for column, node in entries.items():
            found, wanted = schema.by_name.get(column), declared.by_name.get(column)
            if found is None and not schema.is_open:
                faults.append(WrongSchema(column, set(schema.names)))
            elif found and wanted and not found.is_blank and not _loads_as(found.type, wanted.type):
                faults.append(WrongType(column_type(wanted.type), frame[column], [f"in column {column!r}"]))
            elif wanted or found:
                schema = schema.with_fields(wanted or declared_field(column_of(column, frame[column]), node))
        return schema, faults


def _loads_as(given: DataType, declared: DataType) -> bool:
    """pandas makes doubles of whole numbers with gaps, and leaves dates as text."""
    if declared.is_temporal:
        return given.is_temporal or given is DataType.STRING
    return given == declared or (given.is_numeric and declared.is_numeric)


def _is_of_column(fault: Exception) -> bool:
    return isinstance(fault, WrongType) and fault.locations[0].startswith("in column")


def _require_known(names: Collection[str], known: Collection[str], noun: str) -> None:
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"It has: {', '.join(known)}."
            raise PipeproofError(f"the model has no {noun} {name!r}", hint=hint)
