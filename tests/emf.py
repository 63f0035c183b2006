"""Real EMF as a judge of the files that we write. A test that calls it skips where it is not installed."""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

_JARS = [
    Path(os.environ.get("EMF_JARS", "/usr/share/java"), f"eclipse-emf-{name}.jar")
    for name in ("common", "ecore", "ecore-xmi")
]
_QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def validate(ecore, *xmi):
    """EMF's findings on the structure of these files, as `FILE: MESSAGE`. It does not evaluate OCL."""
    return _run("validate", ecore, *xmi)


def resave(ecore, *xmi):
    """Has EMF load the instances and write them again, in place."""
    assert _run("resave", ecore, *xmi) == []


def _run(*arguments):
    if not shutil.which("javac") or not all(jar.is_file() for jar in _JARS):
        pytest.skip("needs a JDK and EMF (Debian: default-jdk-headless libeclipse-emf-ecore-xmi-java)")
    class_path = os.pathsep.join(map(str, [_compiled().name, *_JARS]))
    command = ["java", *_QUICK_START, "-Dfile.encoding=UTF-8", "-cp", class_path, "Emf", *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@cache
def _compiled():
    folder = tempfile.TemporaryDirectory()
    options = [*(f"-J{flag}" for flag in _QUICK_START), "-cp", os.pathsep.join(map(str, _JARS))]
    subprocess.run(["javac", *options, "-d", folder.name, Path(__file__).with_name("Emf.java")], check=True)
    return folder
