"""The shell's commands, whether they come from a script or from the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.files import read_text
from pipeproof.ocl.limits import EvaluationError
from pipeproof.usefiles import scripts
from pipeproof.usefiles.model import UseModel
from pipeproof.usefiles.reader import read_model
from pipeproof.usefiles.scripts import Command
from pipeproof.usefiles.session import Session
from pipeproof.usefiles.shell import checking, info
from pipeproof.usefiles.shell.output import Output

HELP = {
    "?": ("? EXPRESSION", "Evaluate an OCL expression"),
    ":": (": EXPRESSION", "Show its static type"),
    "!": ("! STATEMENT", "Run a SOIL statement: new, :=, insert, delete, destroy, openter, opexit, ..."),
    "\\": ("\\", "Start a command of several lines, which a line with '.' ends"),
    "check": (
        "check [-d] [-v] [Class::name]...",
        "Check the structure and the invariants; -d names the objects",
    ),
    "open": ("open [-q] FILE", "Run a script, or load a .use model"),
    "info": (f"info {'|'.join(info.TOPICS)}", "Show a class (info class NAME), the model or the state"),
    "constraints": (
        "constraints -load FILE|-loaded|-unload|-flags",
        "Add invariants; +d disables, +n negates one",
    ),
    "undo": ("undo", "Take back the last statement"),
    "redo": ("redo", "Run it again"),
    "reset": ("reset", "Remove all objects and variables"),
    "help": ("help [COMMAND]", "Show this"),
    "exit": ("exit", "Leave the shell"),
}
_OUT_OF_SCOPE = {
    "gen": "the ASSL generator",
    "plugins": "plugins",
    "mv": "plugins",
    "modelvalidator": "plugins",
    "genvcg": "the GUI",
    "delay": "the GUI",
    "genmm": "the export of the model as an instance of UML's metamodel",
    "genmonitor": "the generator of Java monitors",
    "coverage": "coverage analysis",
    "net": "commands from a socket",
    "step": "the debugger",
    "reopen": "the list of recent files",
}
# `gen` also has older spellings of what `constraints` does.
_GEN_CONSTRAINTS = ("load", "loaded", "unload", "flags")


class Exit(Exception):
    """The `exit` command, on its way out of any open scripts."""


class Shell:
    def __init__(self, model: UseModel, output: Output) -> None:
        self.output = output
        self.session = Session(model, output, output.warning)
        self.last_check_passed = False
        self.has_missed_a_file = False
        self._open_scripts: list[Path] = []

    def run_script(self, path: Path, text: str, echo: bool = True) -> None:
        lines = text.removesuffix("\n").split("\n")
        self._open_scripts.append(path)
        try:
            self.run_lines(
                self._echoed(lines, path) if echo and not self.output.is_quiet else lines, str(path)
            )
        finally:
            self._open_scripts.pop()

    def _echoed(self, lines: Iterable[str], path: Path) -> Iterator[str]:
        prompt, write = f"{path.name}> ", self.output.write
        for line in lines:
            write(f"{prompt}{line}\n")
            yield line

    def run_lines(self, lines: Iterable[str], file: str) -> None:
        for command in scripts.commands(lines, file):
            try:
                self._run(command)
            except PipeproofError as error:
                self.output.fault(error)

    def check(self, command: Command | None = None) -> None:
        self.last_check_passed = False
        command = command or Command("check", "", Position("<input>"))
        self.last_check_passed = checking.check(self.session, self.output, command)

    @property
    def _folder(self) -> Path:
        return self._open_scripts[-1].parent if self._open_scripts else Path()

    def _run(self, command: Command) -> None:
        session, output = self.session, self.output
        match command.verb:
            case "!" | "!!":
                session.execute(command.rest, command.position)
            case "?" | "??":
                self._query(command)
            case ":":
                output.line(f"-> {session.compile(command.rest, command.position).type}")
            case "check":
                self.check(command)
            case "info":
                output.line("\n".join(info.describe(session, command)))
            case "constraints":
                checking.constraints(session, output, command, self._folder)
            case "gen" if command.rest.strip().partition(" ")[0] in _GEN_CONSTRAINTS:
                self._run(Command("constraints", f"-{command.rest.strip()}", command.position))
            case "undo" | "redo" | "reset":
                getattr(session, command.verb)()
            case "help":
                self._help(command.rest.strip())
            case "c" if not command.rest.strip():
                pass  # it ends the pause that USE makes after a broken contract
            case verb if verb in scripts.OPENING:
                self._open(command)
            case verb if verb in scripts.EXITING:
                raise Exit
            case _:
                raise _unknown(command)

    def _query(self, command: Command) -> None:
        expression = self.session.compile(command.rest, command.position)
        try:
            self.output.line(f"-> {self.session.format(self.session.value_of(expression))}")
        except EvaluationError as error:
            self.output.line(f"-> Could not evaluate. {error.position}: {error.message}")

    def _open(self, command: Command) -> None:
        try:
            path, is_quiet = command.path(self._folder)
            scripts.check_nesting(path, self._open_scripts, command)
            text = read_text(path)
            model = read_model(text, path, self.output.warning) if scripts.is_model_file(path, text) else None
        except PipeproofError as error:
            self.has_missed_a_file = True
            return self.output.complain(str(error), always=True)
        if model:
            self.session.model = model
            self.session.reset()
        else:
            self.run_script(path, text, echo=not is_quiet)

    def _help(self, topic: str) -> None:
        key = topic[0] if topic[:1] in HELP else topic.partition(" ")[0]
        for usage, meaning in [HELP[key]] if key in HELP else HELP.values():
            self.output.line(f"{usage}\n    {meaning}")


def _unknown(command: Command) -> PipeproofError:
    position = command.position
    start = Position(position.file, position.line, position.column - len(command.verb), position.source_line)
    if feature := _OUT_OF_SCOPE.get(command.verb):
        return PipeproofError(f"{command.verb!r} is not supported: pipeproof leaves out {feature}", start)
    hint = did_you_mean(command.verb, HELP) or "A statement starts with '!' and a query with '?'. Try 'help'."
    return PipeproofError(f"unknown command {command.verb or command.rest[:20]!r}", start, hint)
