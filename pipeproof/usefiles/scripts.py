"""Script files: how they divide into commands, and how a program runs one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeproof.errors import PipeproofError, Position, raise_all
from pipeproof.files import read_text
from pipeproof.usefiles.imports import is_file
from pipeproof.usefiles.model import UseModel
from pipeproof.usefiles.reader import load_model
from pipeproof.usefiles.session import Session

MAX_FAULTS_SHOWN = 20
OPENING = ("open", "read", "readq", "load")
EXITING = ("exit", "quit", "q")

_VERB = re.compile(r"\s*(!!?|\?\??|:|--|//|\w*)")
_ARGUMENTS = re.compile(r"""\s*(?:(-q)\s+)?(?:"(.*)"|'(.*)'|(.*?))\s*""", re.DOTALL)


@dataclass(slots=True)
class Command:
    """`verb` is `!`, `?` or a word, and `position` is where the `rest` starts."""

    verb: str
    rest: str
    position: Position

    @classmethod
    def read(cls, text: str, file: str, line: int) -> Command:
        match = _VERB.match(text)
        assert match
        start = text.rfind("\n", 0, match.end()) + 1
        line += text.count("\n", 0, start)
        shown = text[start:].partition("\n")[0]
        return cls(match[1], text[match.end() :], Position(file, line, match.end() - start + 1, shown))

    @property
    def is_blank(self) -> bool:
        return self.verb in ("--", "//") or not (self.verb or self.rest)

    def path(self, folder: Path) -> tuple[Path, bool]:
        """The file that the command opens, and whether it asks for quiet."""
        match = _ARGUMENTS.fullmatch(self.rest)
        assert match
        name = match[2] or match[3] or match[4]
        if not name:
            raise PipeproofError(f"{self.verb!r} needs the name of a file", self.position)
        paths = [folder / name, folder / name.replace("\\", "/")]
        path = next(filter(is_file, paths), None)
        if path is None:
            raise PipeproofError(f"there is no file {str(paths[0])!r}", self.position)
        return path, bool(match[1]) or self.verb == "readq"


def commands(lines: Iterable[str], file: str) -> Iterator[Command]:
    """A command is one line, or all those between a line with `\\` and a line with `.`."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if line.strip() == "\\":
            block = []
            for _, line in numbered:
                if line.strip() == ".":
                    break
                block.append(line)
            while block and Command.read(block[0], file, number).is_blank:
                number += 1
                del block[0]
            number, line = number + 1, "\n".join(block)
        if not (command := Command.read(line, file, number)).is_blank:
            yield command


def check_nesting(path: Path, outer: Sequence[Path], command: Command) -> None:
    """Scripts have no conditions, so one that opens itself would never end."""
    if any(is_file(each) and path.samefile(each) for each in outer):
        raise PipeproofError(f"{path.name!r} is opened in a cycle", command.position)


def is_model_file(path: Path, text: str) -> bool:
    return path.suffix.lower() == ".use" or bool(
        re.match(r"(?:\s|--[^\n]*+|/\*.*?\*/)*+model\s", text, re.DOTALL)
    )


def run_script(session: Session, path: Path, text: str | None = None) -> list[PipeproofError]:
    """Builds the state that a script describes, and returns the faults of the lines that were rejected.

    Commands that only report, such as `?` and `check`, are passed over. `text` stands in for the file's own.
    """
    faults: list[PipeproofError] = []
    _run(session, path, read_text(path) if text is None else text, faults, [])
    return faults


def _run(session: Session, path: Path, text: str, faults: list[PipeproofError], outer: list[Path]) -> bool:
    """False once the script has said `exit`."""
    for command in commands(text.split("\n"), str(path)):
        try:
            if command.verb.startswith("!"):
                session.execute(command.rest, command.position)
            elif command.verb in ("reset", "undo", "redo"):
                getattr(session, command.verb)()
            elif command.verb in EXITING:
                return False
            elif command.verb in OPENING:
                opened, _ = command.path(path.parent)
                check_nesting(opened, [*outer, path], command)
                if is_model_file(opened, content := read_text(opened)):
                    session.model = load_model(opened)
                    session.reset()
                elif not _run(session, opened, content, faults, [*outer, path]):
                    return False
            elif command.verb not in ("?", "??", ":", "check", "info", "help", "c", "step", "constraints"):
                raise PipeproofError(
                    "this is not a command", command.position, "A statement starts with '!'."
                )
        except PipeproofError as error:
            error.position = error.position or command.position
            faults.append(error)
    return True


def load_session(paths: Sequence[Path], model: UseModel | None = None) -> Session:
    """The state that scripts build, on the model of the one `.use` file among them. Any fault is raised."""
    models = [path for path in paths if path.suffix.lower() == ".use"]
    if len(models) > 1:
        raise PipeproofError("only one .use model can be loaded", Position(str(models[1])))
    session = Session(load_model(models[0]) if models else model or UseModel("empty"))
    for path in paths:
        if path not in models:
            raise_all(run_script(session, path)[:MAX_FAULTS_SHOWN])
    return session
