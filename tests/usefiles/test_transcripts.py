"""Runs each `transcripts/NAME.cmd` on `NAME.use`. The `--= ` lines below a command are what it must print.

A fault is written `--= error: TEXT`, with a part of its message. Timings are left out.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

SCRIPTS = pytest.mark.parametrize(
    "script", sorted((Path(__file__).parent / "transcripts").glob("*.cmd")), ids=lambda path: path.stem
)
NOISE = re.compile(r"checking (structure|invariants)\.\.\.|checked |  -> false|$")
FAULT = re.compile(r"^(?:\S+:\d+:\d+: error|Error(?=.*\n  at )): (.*)(?:\n .*)*", re.MULTILINE)
ANSWER = re.compile(r"-> (?!Could not)|checking invariant \(|(pre|post)condition `")


def steps(script, output):
    """Each command with the lines expected and the text printed. The echo of a script divides its output."""
    found = []
    for echoed, printed in re.findall(
        rf"^{script.name}> (.*)\n((?:(?!{script.name}> ).*\n)*)", output, re.MULTILINE
    ):
        if echoed.startswith("--= "):
            found[-1][1].append(echoed[4:])
        elif echoed and not echoed.startswith("--"):
            found.append((echoed, [], printed))
    assert len(found) == len(re.findall(r"^(?!--).+", script.read_text(), re.MULTILINE))
    return found


@SCRIPTS
def test_transcript(cli, script):
    result = cli("use", script.with_suffix(".use"), script)

    for command, expected, printed in steps(script, result.output):
        lines = [line for line in FAULT.sub(r"error: \1", printed).split("\n") if not NOISE.match(line)]
        patterns = [
            re.escape(line).replace(r"error:\ ", "error: .*").replace(r"\.\.\.", ".*") for line in expected
        ]
        assert len(lines) == len(patterns) and all(map(re.match, patterns, lines)), (command, lines)
        assert [line for line in lines if ANSWER.match(line)] == [
            line for line in expected if ANSWER.match(line)
        ]


@pytest.mark.skipif("USE_COMMAND" not in os.environ, reason="USE_COMMAND is not set")
@SCRIPTS
def test_real_use_gives_these_answers(script):
    command = [
        *shlex.split(os.environ["USE_COMMAND"]),
        "-nogui",
        script.with_suffix(".use").name,
        script.name,
    ]
    run = subprocess.run(command, cwd=script.parent, input="", capture_output=True, encoding="utf-8")
    output = re.sub(r"^> (?=[\w.]+> )", "", run.stdout, flags=re.MULTILINE)

    for command, expected, printed in steps(script, output):
        answers = [line for line in printed.split("\n") if ANSWER.match(line)]
        assert answers == [line for line in expected if ANSWER.match(line)], command
