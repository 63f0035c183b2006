"""One run of the shell, from its files to its exit code."""

from __future__ import annotations

import io
import sys
from contextlib import suppress
from pathlib import Path

from pipeproof.errors import PipeproofError
from pipeproof.files import read_text
from pipeproof.usefiles.model import UseModel
from pipeproof.usefiles.reader import load_model
from pipeproof.usefiles.shell import info, terminal
from pipeproof.usefiles.shell.commands import Exit, Shell
from pipeproof.usefiles.shell.output import Output


def launch(model_path: Path | None, script: Path | None, *, compile_only: bool, is_quiet: bool) -> int:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # piped lines may be in another encoding
    output = Output(is_quiet)
    if not compile_only and not is_quiet:
        output.line(info.banner())
    try:
        model = load_model(model_path, output.warning) if model_path else UseModel("empty")
        text = read_text(script) if script and not compile_only else ""
    except PipeproofError as error:
        output.complain(str(error), always=True)
        return 1
    if compile_only:
        return 0
    shell = Shell(model, output)
    with suppress(Exit):
        if script:
            shell.run_script(script, text)
        if is_quiet:
            shell.check()
        else:
            terminal.interact(shell)
    return int(is_quiet and (shell.has_missed_a_file or not shell.last_check_passed))
