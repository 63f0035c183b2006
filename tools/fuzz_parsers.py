"""Feeds mutated OCL, .use and SOIL text to the parsers, and runs whatever compiles.

    python tools/fuzz_parsers.py [--seconds N] [--seed N] [ocl|use|soil]...

Anything but a result or an error with a line number is a finding. The seeds are the tests' transcripts
and, where ../shared is present, USE's conformance corpus. Exits with 1 after any finding. Needs POSIX.
"""

from __future__ import annotations

import argparse
import random
import re
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pipeproof.errors import PipeproofError, Position
from pipeproof.files import read_text
from pipeproof.ocl import library
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.dialect import ECLIPSE, STANDARD, USE
from pipeproof.ocl.documents import load_document
from pipeproof.ocl.instances import InstanceWorld
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.model import Model
from pipeproof.ocl.printer import USE_RESERVED, NotExpressible, print_expression
from pipeproof.ocl.values import format_result
from pipeproof.usefiles import Session, read_model, run_script

ROOT = Path(__file__).resolve().parents[1]
CORPUS = ROOT.parent / "shared" / "use" / "corpus"
ORIGIN = Position("fuzz", 1, 1)
LARGEST_SEED = 6_000  # characters
SECONDS_PER_INPUT = 20

TOKEN = re.compile(r"'(?:[^'\\\n]|\\.)*'|\w+|->|::|:=|\.\.|<[>=]|>=|\s+|.", re.DOTALL)
PUNCTUATION = "( ) { } [ ] , ; : :: := . .. -> ?. | = <> < + - * / # @ @pre ' \" \\ /* -- _'x' é 😀 \0"
VALUES = "* 0 -1 2147483647 9999999999 1e999 0.5 '' '(' '\\ud800' self result Set{} Tuple{a=1} OclAny"
WORDS = [
    *sorted(USE_RESERVED),
    *PUNCTUATION.split(),
    *VALUES.split(),
    *sorted({each.name for each in library.DEFINITIONS} | set(library.ITERATORS)),
]


def mutate(text: str, chance: random.Random) -> str:
    """Mostly swaps a word for one of its own sort, which gets past the parser and tries what follows it."""
    tokens = TOKEN.findall(text) or [""]
    for _ in range(chance.choice([1, 1, 1, 2, 4])):
        at = chance.randrange(len(tokens))
        names = [index for index, token in enumerate(tokens) if token[:1].isalnum()] or [at]
        match chance.randrange(8):
            case 0:
                tokens[at] = ""
            case 1:
                tokens.insert(at, f" {chance.choice(WORDS)} ")
            case 2:
                start = chance.randrange(len(tokens))
                tokens[at:at] = tokens[start : start + chance.randint(1, 12)]
            case 3:
                tokens[chance.choice(names)] = chance.choice(WORDS)
            case 4:
                tokens[chance.choice(names)] = chance.choice(VALUES.split())
            case _:
                tokens[chance.choice(names)] = tokens[chance.choice(names)]
    return "".join(tokens)


def seeds() -> Iterator[tuple[str, list[str]]]:
    """Models, each with the lines of a script for it."""
    pairs = [
        (path, path.with_suffix(".cmd")) for path in sorted(ROOT.glob("tests/usefiles/transcripts/*.use"))
    ]
    pairs += [(path, path.with_name("script.cmd")) for path in sorted(CORPUS.glob("*/model.use"))]
    for model, script in pairs:
        if len(text := read_text(model)) <= LARGEST_SEED:
            lines = read_text(script).split("\n") if script.exists() else []
            yield text, [line for line in lines if line.startswith(("!", "?"))][:150]
    for path in sorted(ROOT.glob("tests/ocl/transcripts/*.ocl")):
        yield "model M", [line for line in read_text(path).split("\n") if line.startswith("?")]


class Fuzzer:
    """Each target notes the text that it tries in `text`."""

    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.seeds = list(seeds())
        self.queries = [line[1:] for text, lines in self.seeds if "class" not in text for line in lines]
        self.text = ""

    def ocl(self) -> None:
        dialect = self.chance.choice([STANDARD, ECLIPSE, USE])
        self.text = mutate(self.chance.choice(self.queries), self.chance)
        if self.chance.random() < 0.1:
            rules = (
                f"package p context A def: f(x : Integer) : Real = x inv one('no'): {self.text} endpackage"
            )
            self.text = mutate(
                f"{rules} context A::g() post: n = n@pre context A::n : Real derive: 1", self.chance
            )
            model = read_model("model M class A attributes n : Real operations g() end")
            load_document(self.text, ORIGIN, model, dialect)
            return
        expression, world = (
            compile_expression(self.text, ORIGIN, Model("M"), {}, dialect=dialect),
            InstanceWorld(),
        )
        format_result(Interpreter(world, dialect).evaluate(expression, {}), world)
        with suppress(NotExpressible):
            print_expression(expression, dialect)

    def use(self) -> None:
        text, lines = self.chance.choice(self.seeds)
        self.text = mutate(re.sub(r"--.*", "", text), self.chance)
        self._play(Session(read_model(self.text)), lines[:30])

    def soil(self) -> None:
        text, lines = self.chance.choice(self.seeds)
        lines = [
            line[0] + mutate(line[1:], self.chance) if self.chance.random() < 0.4 else line for line in lines
        ]
        self._play(Session(read_model(text)), lines)

    def _play(self, session: Session, lines: list[str]) -> None:
        for line in lines:
            self.text += f"\n{line}"
            try:
                if line.startswith("?"):
                    session.format(session.evaluate(line[1:], ORIGIN))
                for fault in run_script(session, Path("fuzz"), line):
                    require_place(fault)
            except PipeproofError as error:
                require_place(error)
        list(session.check_structure())
        for invariant in session.model.invariants.values():
            session.check_invariant(invariant)


def require_place(error: PipeproofError) -> None:
    for each in getattr(error, "errors", [error]):
        if not (each.position and each.position.line and str(each)):
            raise AssertionError(f"an error without a place: {each.message}")


def give_up(*_: object) -> None:
    raise TimeoutError(f"no answer after {SECONDS_PER_INPUT} seconds")


def attempt(target: Callable[[], None]) -> str:
    signal.alarm(SECONDS_PER_INPUT)
    try:
        target()
    except PipeproofError as error:
        require_place(error)
        return "refused"
    finally:
        signal.alarm(0)
    return "ran"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("targets", nargs="*", default=["ocl", "use", "soil"], metavar="ocl|use|soil")
    parser.add_argument("--seconds", type=float, default=60, help="for each target")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    signal.signal(signal.SIGALRM, give_up)
    fuzzer, findings = Fuzzer(options.seed), set()
    for name in options.targets:
        outcomes, deadline = Counter[str](), time.monotonic() + options.seconds
        while time.monotonic() < deadline:
            fuzzer.text = ""
            try:
                outcomes[attempt(getattr(fuzzer, name))] += 1
            except Exception as error:
                outcomes["findings"] += 1
                place = traceback.format_tb(error.__traceback__)[-1]
                if place not in findings:
                    findings.add(place)
                    print(f"--- {name}: {error!r}\n{place}{fuzzer.text[-300:]!a}", flush=True)
        print(f"{name}: {dict(outcomes)}", flush=True)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
