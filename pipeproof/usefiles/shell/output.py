"""What the shell prints: results on standard output, faults on standard error, in the order they happen."""

from __future__ import annotations

import re
import sys

from pipeproof.errors import PipeproofError
from pipeproof.ocl.limits import EvaluationError
from pipeproof.usefiles.interpreter import Judgement
from pipeproof.usefiles.state import StatementError


class Output:
    def __init__(self, is_quiet: bool = False) -> None:
        self.is_quiet = is_quiet

    def write(self, text: str) -> None:
        if not self.is_quiet:
            sys.stdout.write(text)

    def line(self, text: str = "") -> None:
        self.write(f"{text}\n")

    def complain(self, text: str, always: bool = False) -> None:
        if always or not self.is_quiet:
            sys.stdout.flush()
            print(text, file=sys.stderr, flush=True)

    def fault(self, error: PipeproofError) -> None:
        if not isinstance(error, StatementError | EvaluationError):
            return self.complain(str(error))
        place = f"\n  at {error.position}" if error.position and error.position.line else ""
        self.complain(f"Error: {error.message}{place}")

    def warning(self, warning: PipeproofError) -> None:
        self.complain(f"{warning.position}: warning: {warning.message}")

    def note(self, warning: str) -> None:
        self.line(f"Warning: {warning}")

    def judged(self, judgement: Judgement) -> None:
        kind, broken = f"{judgement.kind}condition", judgement.broken
        if judgement.style == "entered":
            for verdict in judgement.verdicts:
                self.line(f"{kind} `{verdict.condition.name}' is {str(verdict.holds).lower()}")
            return
        label, verb = (
            "Error" if judgement.style == "called" else "Warning",
            "does" if len(broken) == 1 else "do",
        )
        self.line(
            f"[{label}] {counted(len(broken), kind)} in operation call `{judgement.call}' {verb} not hold:"
        )
        for condition in broken:
            self.line(f"  {condition.name}: {one_line(condition.text)}")

    def read_line(self) -> str | None:
        sys.stdout.flush()
        return line.rstrip("\r\n") if (line := sys.stdin.readline()) else None


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def one_line(text: str) -> str:
    """OCL text without its comments and line breaks."""
    return re.sub(r"('(?:[^'\\]|\\.)*')|(?:\s|--.*|//.*)+", lambda match: match[1] or " ", text)
