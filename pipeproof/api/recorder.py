"""Checks each step of the user's own code as it runs."""

from __future__ import annotations

import copy
import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self, TypeVar

from pipeproof.api.keeping import earlier_tables, imported_packages, keep_frame
from pipeproof.api.model import Model, StrPath, plan_of
from pipeproof.api.result import Result, VerificationError
from pipeproof.api.verifying import options_for, path_of
from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.execution.run_file import recorded_fingerprints, write_run_file
from pipeproof.execution.run_tables import RunTables
from pipeproof.tables.database import Database
from pipeproof.tables.source import digest_of
from pipeproof.tables.sources import find_tables
from pipeproof.transforms.plan import Plan, Step, tables_read
from pipeproof.verification.html.distributions import Distributions
from pipeproof.verification.report import Report
from pipeproof.verification.verifier import Options, Verifier, read_run_file

_Frame = TypeVar("_Frame")


def record(
    model: Model | StrPath,
    run: StrPath | None = None,
    *,
    tables: Mapping[str, object] | None = None,
    keep_going: bool = False,
    seeds: Mapping[str, int] | None = None,
    dialect: Mapping[str, object] | None = None,
    examples: int = 5,
    engine: str = "duckdb",
    memory_limit: str | None = None,
) -> Recorder:
    """Starts a run whose tables are handed over one by one, with `Recorder.step`.

    Args:
        model: What `load` returned, or the path of a model.
        run: A folder in which to keep the tables and `run.json`. An earlier recording there is replaced.
        tables: The model's inputs, by name. One that is not given is read from its `path`.
        keep_going: Do not raise when a step fails. Look at `Recorder.result` afterwards.
        seeds: What to note in `run.json` about the random numbers that the code draws.

    The other arguments are those of `verify`.
    """
    if engine == "spark":
        hint = "Pass the DataFrames to pipeproof.verify."
        raise PipeproofError(
            "a recording is kept on this machine, so it cannot be checked on Spark", hint=hint
        )
    options = options_for(dialect, examples, engine, memory_limit)
    return Recorder(plan_of(model), path_of(run), tables or {}, options, keep_going, seeds or {})


class Recorder:
    """What `record` returns. Use it in a `with` block, or call `close` at the end."""

    def __init__(
        self,
        plan: Plan,
        folder: Path | None,
        inputs: Mapping[str, object],
        options: Options,
        keeps_going: bool,
        seeds: Mapping[str, int],
    ) -> None:
        self._plan, self._options, self._keeps_going = plan, options, keeps_going
        self._seeds = {name: int(seed) for name, seed in seeds.items()}  # JSON has no place for NumPy's
        self._writers = {name: step for step in plan.steps for name in step.tables}
        self._digests: dict[str, str] = {}
        self._verifier: Verifier | None = None
        self._result: Result | None = None
        self._is_closed = False
        with ExitStack() as stack:
            self._folder = folder or Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="pipeproof-"))
            )
            stack.callback(self._stop)
            self._begin(
                {_known(plan.aliases.get(n, n), plan.inputs, "input"): at for n, at in inputs.items()}
            )
            self._resources = stack.pop_all()

    def step(self, name: str, frame: _Frame) -> _Frame:
        """Keeps a pandas, Polars or Arrow frame as the table `name`, checks its step, and returns the frame.

        Raises `VerificationError` if the step fails. A split is checked once all its parts are there.
        A table may be given again, as when a notebook's cell is run twice.
        """
        __tracebackhide__ = True  # pytest then points at the caller
        if self._is_closed:
            raise ValueError("the recorder is closed")
        if isinstance(frame, str | os.PathLike):
            raise TypeError("step takes a frame; files are checked by pipeproof.verify")
        step = self._writers[_known(name, self._writers, "step's table")]
        is_again = name in self._locations
        if self._verifier and any(each.name == step.name for each in self._verifier.report.steps):
            self._stop()
        self._result = None
        for part in (each for each in step.tables if is_again and each != name and each in self._digests):
            del self._digests[part], self._locations[part]  # it belongs to the earlier draw
            (self._folder / f"{part}.parquet").unlink()
        self._keep(name, frame)
        if all(part in self._locations for part in step.tables):
            own = self._verify(step)
            if own.failures and not self._keeps_going:
                shown = Result(own, {})
                raise VerificationError(f"the step {step.name!r} failed\n\n{shown}", self.result)
        return frame

    @property
    def result(self) -> Result:
        """What `verify` says of the tables so far. The steps that are still to come count as skipped."""
        if self._result is None:
            if self._is_closed:
                raise ValueError("the recording was broken off, and has no result")
            self._result = self._conclude()
        return self._result

    def close(self) -> None:
        """Frees the memory. `result` stays."""
        with self._resources:
            try:
                if not self._is_closed:
                    self._result = self.result
            finally:
                self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        __tracebackhide__ = True
        if kind is None:
            self.close()
            if not self._keeps_going:
                self.result.assert_passed()
            return
        self._is_closed |= not issubclass(kind, Exception)  # after Ctrl-C, nothing more is computed
        with suppress(PipeproofError):  # the user's own exception matters more
            self.close()

    def _begin(self, inputs: Mapping[str, object]) -> None:
        frames = {name: at for name, at in inputs.items() if not isinstance(at, str | os.PathLike)}
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise PipeproofError(
                f"cannot make the folder: {error.strerror}", Position(str(self._folder))
            ) from None
        present, _ = find_tables(self._folder, self._plan.inputs)
        # A later `verify` would take the folder's copy of an input, and not the one that was given.
        outdated = [name for name in present if name in inputs and not _is_at(inputs[name], present[name])]
        for path in earlier_tables(self._folder, [*outdated, *self._writers]):
            path.unlink()
        recorded = recorded_fingerprints(self._folder)
        self._digests = {
            name: recorded[name] for name in present if name in recorded and name not in outdated
        }
        self._locations: dict[str, object] = {**present, **inputs}
        for name, frame in frames.items():
            self._keep(name, frame)
        self._started()

    def _keep(self, name: str, frame: object) -> None:
        path = self._locations[name] = keep_frame(frame, name, self._folder)
        self._digests[name] = digest_of(path)
        digests = {each: self._digests[each] for each in self._plan.table_names if each in self._digests}
        write_run_file(self._folder, self._plan, "recorder", imported_packages(), digests, self._seeds)

    def _started(self) -> Verifier:
        if self._verifier is None:
            self._distributions = Distributions(self._plan)
            with ExitStack() as stack:
                database = stack.enter_context(Database(self._options.memory_limit))
                tables = RunTables(self._plan, database, None, self._locations, self._options.dialects)
                self._verifier = Verifier(
                    tables, replace(self._options, observers=[self._distributions.on_failure])
                )
                stack.pop_all()
        self._verifier.tables.locations = dict(self._locations)
        return self._verifier

    def _stop(self) -> None:
        """What was verified is forgotten, and is verified again from the files when it is needed."""
        if self._verifier:
            self._verifier.tables.database.close()
        self._verifier = None

    def _verify(self, step: Step) -> Report:
        """The step, after those that it builds on. Returns a report of it and the inputs alone."""
        verifier, needed = self._started(), {step.name}
        for each in reversed(self._plan.steps):
            if each.name in needed:
                needed.update(self._writers[name].name for name in tables_read(each) if name in self._writers)
        needed -= {each.name for each in verifier.report.steps}
        try:
            reports = [verifier.verify_step(each) for each in self._plan.steps if each.name in needed]
        except BaseException:
            self._stop()
            raise
        return replace(
            verifier.report, steps=[each for each in reports if each.name == step.name or not each.is_checked]
        )

    def _conclude(self) -> Result:
        """The remaining steps are verified on a copy, since their tables may yet come."""
        trial, distributions = copy.copy(self._started()), Distributions(self._plan)
        trial.views, trial.unsaved = dict(trial.views), dict(trial.unsaved)
        trial.report = copy.deepcopy(trial.report)
        trial.options = replace(trial.options, observers=[distributions.on_failure])
        done = {each.name: each for each in trial.report.steps}
        trial.report.steps = [done.get(step.name) or trial.verify_step(step) for step in self._plan.steps]
        trial.report.run = read_run_file(self._folder, trial.report.warnings) if self._digests else None
        return Result(trial.report, self._distributions.panels | distributions.panels)


def _is_at(location: object, path: Path) -> bool:
    return isinstance(location, str | os.PathLike) and Path(location).resolve() == path.resolve()


def _known(name: str, names: Mapping[str, object], noun: str) -> str:
    if name not in names:
        hint = did_you_mean(name, names) or f"It has: {', '.join(names) or 'none'}."
        raise PipeproofError(f"the model has no {noun} {name!r}", hint=hint)
    return name
