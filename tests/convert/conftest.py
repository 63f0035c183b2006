import os
import re
import shlex
import subprocess

import pytest

_ANSWER = re.compile(r"^-> (.*) : \S+$", re.MULTILINE)
_QUIET = re.compile(r"USE version |pipeproof .* compatible with USE|use> |check(ing|ed) |-> |$")


class Shell:
    """USE's shell, which must accept every line of a script and find its state valid."""

    def __init__(self, run):
        self.transcript = run

    def answers(self, model, script, *queries):
        """What the script's queries give, and then these."""
        driver = script.with_name("driver.soil")
        asked = "".join(f"?{query}\n" for query in queries)
        driver.write_text(f"open {script.name}\n{asked}check\n", encoding="utf-8")
        output = self.transcript(model, driver)
        echo = (f"{script.name}> ", f"{driver.name}> ")
        lines = [line for line in output.split("\n") if not line.startswith(echo)]
        assert [line for line in lines if not _QUIET.match(line)] == []
        assert re.search(r"^checked \d+ invariants in .*, 0 failures", output, re.MULTILINE)
        return _ANSWER.findall("\n".join(lines))


@pytest.fixture(params=["pipeproof", "real"])
def use(request, cli):
    """Ours, and the real one where USE_COMMAND starts it."""
    if request.param == "pipeproof":
        return Shell(lambda *files: cli("use", *files, input="").output)
    if not os.environ.get("USE_COMMAND"):
        pytest.skip("set USE_COMMAND to the command that starts USE")

    def run(*files):
        command = [*shlex.split(os.environ["USE_COMMAND"]), *map(str, files)]
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, **options, encoding="utf-8", errors="replace", timeout=900).stdout

    return Shell(run)


@pytest.fixture
def convert(cli):
    """Runs `convert`, which must succeed, and gives its notes."""

    def run(*arguments):
        result = cli("convert", *arguments)
        assert (result.exit_code, result.stdout) == (0, ""), result.stderr
        return result.stderr

    return run
