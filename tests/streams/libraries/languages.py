"""The three libraries, built by their own compilers and asked the same questions."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from base64 import b64decode, b64encode
from pathlib import Path
from typing import NamedTuple

import pytest

from pipeproof.streams.libraries import library_files, write_library
from tests.streams.libraries.kit import HERE

DRIVERS = HERE / "drivers"
NODE_PACKAGES = ("typescript@7.1.2", "avsc@5.7.9")
ROOTS = {
    "settlement": "Transaction",
    "view": "Transaction",
    "orders": "Order",
    "awkward": "Record",
    "probe": "Probe",
    "zoned": "Probe",
}


class Read(NamedTuple):
    json: bytes
    avro: bytes
    violations: list


class Refused(NamedTuple):
    path: str
    reason: str


def run(command, lines=(), **options):
    done = subprocess.run(
        list(map(str, command)),
        input="".join(f"{each}\n" for each in lines),
        capture_output=True,
        text=True,
        timeout=900,
        **options,
    )
    assert done.returncode == 0, (done.stdout[-3000:], done.stderr[-3000:])
    return done.stdout.splitlines()


def encoded(*parts):
    return " ".join(b64encode(each.encode() if isinstance(each, str) else each).decode() for each in parts)


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def node_modules():
    """With typescript and avsc, which are installed once for all runs."""
    need("node")
    if given := os.environ.get("PIPEPROOF_NODE_MODULES"):
        return Path(given)
    kept = Path(tempfile.gettempdir()) / f"pipeproof-node-{os.getuid()}"
    if not kept.is_dir():
        need("npm")
        with tempfile.TemporaryDirectory() as scratch:
            (fresh := Path(scratch, "packages")).mkdir()
            command = ["npm", "install", "--prefix", fresh, "--no-audit", "--no-fund", *NODE_PACKAGES]
            if subprocess.run(command, capture_output=True, check=False).returncode:
                pytest.skip("npm could not install typescript and avsc")
            if not kept.is_dir():
                fresh.rename(kept)
    return kept / "node_modules"


def import_library(folder):
    [entry] = folder.glob("*/__init__.py")
    name = f"generated_{abs(hash(folder))}"
    spec = importlib.util.spec_from_file_location(name, entry)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Language:
    def __init__(self, models, folder):
        self.folder = folder
        for name, model in models.items():
            write_library(library_files(model, self.target), folder / name)
        self.build(list(models))

    def ask(self, questions):
        """Each is a model's name, a format, bytes and the writer's schema or ''."""
        lines = [
            f"{self.root(name)} {format} {encoded(data, schema)}" for name, format, data, schema in questions
        ]
        answers = []
        for kind, *parts in (line.split(" ") for line in run(self.command, lines, cwd=self.folder)):
            first, second, *rest = map(b64decode, parts)
            texts = [each.decode() for each in rest]
            violations = list(zip(texts[::3], texts[1::3], texts[2::3], strict=True))
            answers.append(
                Read(first, second, violations)
                if kind == "record"
                else Refused(first.decode(), second.decode())
            )
        assert len(answers) == len(lines)
        return answers


class Python(Language):
    target = "dim-python"

    def build(self, names):
        self.modules = {name: import_library(self.folder / name) for name in names}

    def ask(self, questions):
        return [self._answer(*each) for each in questions]

    def _answer(self, name, format, data, schema):
        library = self.modules[name]
        root = getattr(library, ROOTS[name])
        try:
            record = root.from_json(data) if format == "json" else root.from_avro(data, schema or None)
        except library.RecordError as error:
            return Refused(error.path, error.reason)
        try:
            avro = record.to_avro()
        except library.RecordError:
            avro = b""
        return Read(record.to_json().encode(), avro, list(map(tuple, record.validate())))


class Java(Language):
    target = "dim-java"
    command = ("java", "-XX:TieredStopAtLevel=1", "-cp", "classes", "Driver")

    def build(self, names):
        need("javac")
        sources = [*self.folder.rglob("*.java"), DRIVERS / "Driver.java"]
        run(
            [
                "javac",
                "-J-XX:TieredStopAtLevel=1",
                "-Xlint:all",
                "-Werror",
                "-encoding",
                "ascii",
                "-d",
                self.folder / "classes",
                *sources,
            ]
        )

    def root(self, name):
        [package] = (self.folder / name / "src/main/java").iterdir()
        return f"{package.name}.{ROOTS[name]}"


class TypeScript(Language):
    target = "dim-typescript"
    command = ("node", DRIVERS / "driver.js")

    def build(self, names):
        for name in names:
            run([node_modules() / ".bin/tsc", "-p", self.folder / name])

    def root(self, name):
        return f"{name}#{ROOTS[name]}"
