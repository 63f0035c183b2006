"""`run.json`: what made a run. It is written last, and says which files are the run's own."""

from __future__ import annotations

import json
import platform
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from pipeproof.errors import Position, refuse_newer
from pipeproof.files import write_text
from pipeproof.metamodel.outline import Entries, Items, Node
from pipeproof.tables.source import digest_of
from pipeproof.transforms.plan import Plan

FORMAT = 1
NAME = "run.json"


def params_of(plan: Plan) -> dict[str, Any]:
    """As they are spelled."""
    return {name: _plain(node) for name, node in plan.params.items()}


def seeds_of(plan: Plan) -> dict[str, int]:
    """By step, for those that draw."""
    seeds = {}
    for step in plan.steps:
        for call in step.calls:
            if parameter := call.definition.parameters.get("seed"):
                given = call.arguments.get("seed")
                seeds[step.name] = int(_plain(given)) if given else parameter.default
    return seeds


def _plain(node: Node) -> Any:
    if isinstance(node, Entries):
        return {name: _plain(item) for name, item in node.entries.items()}
    return [_plain(item) for item in node.items] if isinstance(node, Items) else node.text


def write_run_file(
    folder: Path,
    plan: Plan,
    engine: str,
    packages: Iterable[str],
    fingerprints: Mapping[str, str],
    seeds: Mapping[str, int] | None = None,
) -> None:
    """`seeds` is for code that does not draw with the model's."""
    model = plan.document.path
    content = {
        "format": FORMAT,
        "model": {"name": plan.name, "fingerprint": digest_of(model) if model and model.is_file() else None},
        "engine": engine,
        "platform": f"Python {platform.python_version()} on {platform.platform()}",
        "packages": {name: metadata.version(name) for name in ("pipeproof", *packages)},
        "params": params_of(plan),
        "seeds": seeds_of(plan) if seeds is None else dict(seeds),
        "tables": dict(fingerprints),
    }
    write_text(folder / NAME, json.dumps(content, indent=1) + "\n")


def recorded_fingerprints(folder: Path) -> dict[str, str]:
    """Those of an earlier run in this folder, if there was one."""
    try:
        content = json.loads((folder / NAME).read_bytes())
        refuse_newer("the run", content["format"], FORMAT, Position(str(folder / NAME)))
        return dict(content["tables"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}
