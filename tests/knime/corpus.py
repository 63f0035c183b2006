"""The runs that real KNIME made, in ../shared/knime/runs."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.conftest import SHARED

RUNS = sorted(path.parent.name for path in SHARED.glob("knime/runs/*/case.json"))
WORKFLOWS = sorted(path.name for path in SHARED.glob("knime/workflows/*.knwf"))


@dataclass
class Case:
    workflow: Path
    sources: dict
    """By the id that `--table` takes."""
    outputs: dict
    drawn: set
    """The outputs that a draw without a seed decides."""


def read_case(shared, name):
    folder = shared / "knime/runs" / name
    stated = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    case = Case(folder / "workflow.knwf", {}, {}, set())
    case.sources = {each["node_id"]: folder / each["file"] for each in stated["sources"]}
    for step in stated["steps"]:
        for output in step["outputs"]:
            id = step["node_id"] + (f"/{output['port']}" if output["port"] > 1 else "")
            case.outputs[id] = folder / output["file"]
            if "only" in step["checked"]:
                case.drawn.add(id)
    return case
