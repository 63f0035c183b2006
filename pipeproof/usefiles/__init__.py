"""USE's files, for any model: `.use` models and SOIL scripts."""

from pipeproof.usefiles.model import UseModel
from pipeproof.usefiles.reader import load_model, read_model
from pipeproof.usefiles.scripts import load_session, run_script
from pipeproof.usefiles.session import Session
from pipeproof.usefiles.spelling import Names, identifier, literal
from pipeproof.usefiles.state import Link, Object

__all__ = [
    "Link",
    "Names",
    "Object",
    "Session",
    "UseModel",
    "identifier",
    "literal",
    "load_model",
    "load_session",
    "read_model",
    "run_script",
]
