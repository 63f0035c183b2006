"""Verify any execution of a data pipeline against OCL contracts.

The names in `__all__` are the public API. Each is imported when first used.
"""

# Type checkers take this name for the one in `typing`, which is slow to import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from pipeproof.api.model import Model, load
    from pipeproof.api.recorder import Recorder, record
    from pipeproof.api.result import Condition, Result, VerificationError
    from pipeproof.api.running import run
    from pipeproof.api.verifying import verify
    from pipeproof.errors import PipeproofError

__all__ = [
    "Condition",
    "Model",
    "PipeproofError",
    "Recorder",
    "Result",
    "VerificationError",
    "load",
    "record",
    "run",
    "verify",
]

_MODULES = {
    "Condition": "api.result",
    "Model": "api.model",
    "PipeproofError": "errors",
    "Recorder": "api.recorder",
    "Result": "api.result",
    "VerificationError": "api.result",
    "load": "api.model",
    "record": "api.recorder",
    "run": "api.running",
    "verify": "api.verifying",
}

if not TYPE_CHECKING:  # so that a misspelt name stays an error to a type checker

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULES:
            raise AttributeError(f"module 'pipeproof' has no attribute {name!r}")
        return getattr(import_module(f"pipeproof.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})
