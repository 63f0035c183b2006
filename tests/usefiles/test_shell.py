"""The `use` command: flags, exit codes, scripts, and the terminal."""

import os
import re
import select
import subprocess
import sys
from pathlib import Path

import pytest

from pipeproof.usefiles import Session, load_model, read_model
from pipeproof.usefiles.shell.terminal import completions

MODEL = """model M
enum Size { small, large }
class Box attributes weight : Integer  size : Size operations seal() end
association Stack between Box[0..1] role below Box[*] role above end
constraints context Box inv light: weight < 10
"""
GOOD, BAD = "!create b : Box\n!b.weight := 1\n", "!create b : Box\n!b.weight := 11\n"


@pytest.fixture
def use(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.use").write_text(MODEL)

    def run(*flags, script=None, input=None):
        if script is not None:
            Path("s.soil").write_text(script)
        return cli("use", *flags, "m.use", *(["s.soil"] if script is not None else []), input=input)

    return run


@pytest.mark.parametrize("flag", ["-q", "-qv"])
@pytest.mark.parametrize(
    ("script", "code"),
    [
        (GOOD, 0),
        (BAD, 1),
        (GOOD + "!nonsense\n", 0),
        (GOOD + "exit\n", 1),
        (GOOD + "check\n!b.weight := 11\nexit\n", 0),
    ],
)
def test_a_quiet_run_exits_with_the_verdict_of_its_last_check(use, flag, script, code):
    result = use(flag, script=script)

    assert (result.exit_code, result.output) == (code, "")


def test_a_loud_run_echoes_the_script_and_then_reads_its_input(use):
    result = use("-nogui", script=BAD + "check\n", input="?b.weight\n")

    assert result.exit_code == 0
    assert "s.soil> !b.weight := 11\n" in result.stdout
    assert re.search(
        r"^checked 1 invariant in [\d.]+s, 1 failure\.\n-> 11 : Integer\n\Z", result.stdout, re.M
    )


def test_exit_ends_a_loud_run_with_0_whatever_failed(use):
    result = use(script=BAD + "check\nexit\n?1 + 1\n")

    assert result.exit_code == 0
    assert "-> 2" not in result.stdout


def test_compiling(use):
    assert (use("-c").exit_code, use("-c").output) == (0, "")
    Path("m.use").write_text("model M\nclass A < B end")

    assert use("-c").exit_code == 1
    assert use("-c").stderr.startswith("m.use:2:11: error: there is no class 'B'")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-x", "m.use"], "no flag -x"),
        (["-q", "m.use"], "needs a model and a script"),
        (["absent.use"], "absent.use: error: cannot read"),
        (["-q", "m.use", "absent.soil"], "absent.soil: error: cannot read"),
        (["-jfx", "m.use"], "not supported"),
    ],
)
def test_unusable_arguments(use, cli, arguments, message):
    result = cli("use", *arguments)

    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.parametrize(
    ("line", "feature"), [("gen start a.assl p()", "ASSL generator"), ("plugins", "plugins")]
)
def test_what_is_out_of_scope_says_so(use, line, feature):
    assert f"leaves out {'the ' * (feature != 'plugins')}{feature}" in use(input=line).stderr


def test_open_is_relative_to_the_script_and_goes_on_after_a_missing_file(use):
    Path("sub dir").mkdir()
    Path("sub dir/outer.soil").write_text("open absent.soil\nopen inner.soil\nopen outer.soil\n")
    Path("sub dir/inner.soil").write_text(GOOD)

    result = use(script='open "sub dir/outer.soil"\n?b.weight\n')

    assert result.stdout.endswith("-> 1 : Integer\n")
    assert "outer.soil:1:5: error: there is no file" in result.stderr
    assert "'outer.soil' is opened in a cycle" in result.stderr


def test_a_quiet_run_does_not_pass_on_a_script_that_it_could_not_open(use):
    result = use("-q", script="open absent.soil\n")

    assert result.exit_code == 1
    assert "there is no file" in result.stderr


def test_opening_a_model_replaces_the_state(use):
    Path("other.use").write_text("model Other class Box end")

    assert use(script=GOOD + "open other.use\n?Box.allInstances()->size()\n").stdout.endswith(
        "-> 0 : Integer\n"
    )


def test_a_fault_in_a_command_of_several_lines_has_its_own_line(use):
    result = use(script="\\\n?1 +\n  2\n.\n\\\n!x :=\n  nothing\n.\n")

    assert "-> 3 : Integer" in result.stdout
    assert result.stderr.startswith("s.soil:7:3: error: unknown name 'nothing'")


def test_check_names_the_violators_and_takes_further_invariants(use):
    Path("more.invs").write_text("context Box inv odd: weight.mod(2) = 1")

    out = use(
        input=BAD + "constraints -load more.invs\ncheck -d\nconstraints -flags Box::light +d\ncheck\n"
    ).stdout

    assert "Instances of Box violating the invariant:\n  -> Set{b} : Set(Box)" in out
    assert re.findall(r"`Box::(\w+)': (\w+)", out) == [("light", "FAILED"), ("odd", "OK"), ("odd", "OK")]


def test_info(use):
    out = use(
        input=GOOD + "!x := 2\n!openter b seal()\ninfo opstack\ninfo vars\ninfo state\ninfo class Box\n"
    ).stdout

    assert "1. Box::seal(self:b)\n[frame 1]\n  self : Box = b\n[frame 0]\n  x : Integer = 2\n" in out
    assert "Box   :        1                        1\n" in out
    assert out.endswith("operations\n  seal()\nend\n1 object of this class in current state.\n")


@pytest.mark.parametrize("name", ["statements", "contracts", "associations"])
def test_info_model_prints_a_model_that_compiles(cli, name):
    path = Path(__file__).parent / "transcripts" / f"{name}.use"
    lines = cli("use", path, input="info model").stdout.splitlines()

    printed, original = read_model("\n".join(lines[1:-1])), load_model(path)

    for part in ("classes", "enums", "associations", "invariants"):
        assert getattr(printed, part).keys() == getattr(original, part).keys()


@pytest.mark.parametrize(
    ("before", "word", "expected"),
    [
        ("", "che", ["check"]),
        ("info ", "st", ["state"]),
        ("?", "B", ["Box"]),
        ("?Box.", "", ["allInstances()"]),
        ("?1 + box.below.", "w", ["weight"]),
        ("?box.above->", "for", ["forAll"]),
        ("!box.size := Size::", "", ["large", "small"]),
        ("!insert (box, box) into ", "St", ["Stack"]),
        ("check Box::", "", ["light"]),
        ("open m.", "u", ["use"]),
        ("?nothing.", "", []),
    ],
)
def test_completion(use, before, word, expected):
    session = Session(read_model(MODEL))
    session.execute("create box : Box")

    assert completions(session, before, word) == expected


def test_a_terminal_completes_and_remembers(use, tmp_path):
    pty, _ = pytest.importorskip("pty"), pytest.importorskip("readline")

    def converse(keys):
        ours, theirs = pty.openpty()
        command = [sys.executable, "-m", "pipeproof", "use", "m.use"]
        environment = os.environ | {"XDG_STATE_HOME": str(tmp_path), "TERM": "vt100"}
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment):
            screen = b""
            for prompts, typed in enumerate([keys, b"\x04"], 1):
                while screen.count(b"use> ") < prompts and select.select([ours], [], [], 60)[0]:
                    screen += os.read(ours, 4096)
                os.write(ours, typed)
        os.close(ours)
        os.close(theirs)
        return screen

    assert b"-> Size::large : Size" in converse(b"?Size::la\t\n")
    assert b"-> Size::large : Size" in converse(b"\x1b[A\n")
