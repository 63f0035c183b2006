"""Keeps Lark's analysis of a grammar, and the trees of the package's own OCL, between runs."""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import lark


def load_parser(grammar: str, **options: Any) -> lark.Lark:
    folder = _private_folder()
    if folder is None:
        return lark.Lark(grammar, **options)
    identity = repr((grammar, options["start"], lark.__version__, sys.version_info[:2]))
    path = folder / f"parser-{hashlib.sha256(identity.encode()).hexdigest()[:24]}.lark-cache"
    if os.access(path, os.R_OK):
        return lark.Lark(grammar, cache=str(path), **options)  # Lark rebuilds a damaged file
    scratch = path.with_suffix(f".{os.getpid()}.part")
    parser = lark.Lark(grammar, cache=str(scratch), **options)
    with suppress(OSError):
        scratch.replace(path)
    return parser


def remembered(identity: str, parse: Callable[[], lark.Tree[Any]]) -> lark.Tree[Any]:
    """The tree of a text that is parsed again by every run. `identity` holds the text and its grammar."""
    folder = _private_folder()
    if folder is None:
        return parse()
    digest = hashlib.sha256(repr((identity, lark.__version__, sys.version_info[:2])).encode()).hexdigest()
    path = folder / f"tree-{digest[:24]}.pickle"
    with suppress(Exception):  # an absent or damaged file is made anew
        return cast("lark.Tree[Any]", pickle.loads(path.read_bytes()))
    tree, scratch = parse(), path.with_suffix(f".{os.getpid()}.part")
    with suppress(OSError):
        scratch.write_bytes(pickle.dumps(tree))
        scratch.replace(path)
    return tree


def _private_folder() -> Path | None:
    """The tables are pickled, so they are read only from a folder that nobody else can write to."""
    try:
        base = Path(os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "")
        folder = (base if base.is_absolute() else Path.home() / ".cache") / "pipeproof"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        return None
    return folder
