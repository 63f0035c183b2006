"""Makes a trace's folder a run: `pipeline.yaml`, and a file for each of its tables."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pipeproof.files import replacing, write_text
from pipeproof.lineage.recovery.candidates import Candidates
from pipeproof.lineage.recovery.checking import Checked, check
from pipeproof.lineage.recovery.model import Recovered, recover
from pipeproof.lineage.snapshots import Snapshots
from pipeproof.lineage.trace import Trace
from pipeproof.tables.database import Database
from pipeproof.tables.source import digest_of
from pipeproof.tables.sources import table_name
from pipeproof.transforms.plan import Plan

MODEL = "pipeline.yaml"


@dataclass(frozen=True)
class Outcome:
    recovered: Recovered | None
    checked: Checked | None


def complete_run(trace: Trace, plan: Plan | None = None) -> Outcome:
    """With a model, its tables are saved under its names too, so that `verify` can be run again."""
    with Database() as database, tempfile.TemporaryDirectory(prefix="pipeproof-") as scratch:
        snapshots = Snapshots(trace, database)
        checked = check(plan, Candidates(snapshots, Path(scratch))) if plan else None
        # The script may have saved tables of its own here.
        present = {table_name(each.name) for each in trace.folder.iterdir()}
        matched = {n: each for n, each in (checked.matched if checked else {}).items() if n not in present}
        names = {each.node.id: name for name, each in reversed(matched.items()) if not each.is_joined}
        recovered = recover(snapshots, names, [*present, *(plan.table_names if plan else ())])
        tables = {name: each.snapshot.path for name, each in matched.items()}
        _publish(
            trace,
            (recovered.tables if recovered else {}) | tables,
            checked.inputs if checked else {},
            present,
        )
        if recovered:
            write_text(trace.folder / MODEL, recovered.text)
        return Outcome(recovered, checked)


def _publish(
    trace: Trace, tables: Mapping[str, Path], inputs: Mapping[str, object], present: set[str]
) -> None:
    files = {name: Path(str(at)) for name, at in inputs.items() if name not in present} | dict(tables)
    # Listed first, so that a later trace knows them for its own even if this one is broken off.
    trace.add_tables({name: digest_of(path) for name, path in files.items()})
    for name, path in files.items():
        with replacing(
            trace.folder / (name + (path.name.removeprefix(table_name(path.name)) or ".csv"))
        ) as scratch:
            try:
                if not path.resolve().is_relative_to(trace.folder.resolve()):
                    raise OSError  # a user's file may yet change
                os.link(path, scratch)
            except OSError:
                shutil.copyfile(path, scratch)
