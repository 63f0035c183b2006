"""The examples that `pipeproof demo` writes out: a folder each, with a README."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from pipeproof import files
from pipeproof.errors import PipeproofError, Position, did_you_mean

DEFAULT = "bikes"
MODEL, SCRIPT, README, RUN = "model.yaml", "pipeline.py", "README.md", "run"
_HOME = Path(__file__).parent


def names() -> list[str]:
    return sorted(readme.parent.name for readme in _HOME.glob(f"*/{README}"))


def write(name: str, folder: Path) -> None:
    """Overwrites nothing but an unedited copy of the same demo."""
    if name not in names():
        hint = did_you_mean(name, names()) or f"The demos are {', '.join(names())}."
        raise PipeproofError(f"there is no demo {name!r}", hint=hint)
    texts = {path.name: files.read_text(path) for path in sorted((_HOME / name).iterdir()) if path.is_file()}
    if obstacle := _obstacle(folder, texts):
        raise PipeproofError(obstacle, Position(str(folder)), "Choose another folder with -o.")
    for file, text in texts.items():
        files.write_text(folder / file, text)


def _obstacle(folder: Path, texts: dict[str, str]) -> str | None:
    if not folder.exists():
        return None
    if not folder.is_dir():
        return "this is a file, and the demo needs a folder"
    for file, text in texts.items():
        if (folder / file).exists() and files.read_bytes(folder / file) != text.encode():
            return f"the demo would overwrite {file}, which differs from its own"
    if (folder / RUN).exists() and not all((folder / file).exists() for file in texts):
        return f"the demo would write into {RUN}, which is not its own"
    return None


def run_script(folder: Path) -> None:
    # -P: a file in the folder, such as pandas.py, must not take the place of a library.
    command = [sys.executable, "-P", SCRIPT, RUN]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise PipeproofError(f"the script failed: {cause}", Position(str(folder / SCRIPT)))


def advice(folder: Path) -> str:
    """The README, after its title."""
    return files.read_text(folder / README).partition("\n\n")[2]
