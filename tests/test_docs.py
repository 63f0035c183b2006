"""Runs the examples of README.md and docs/*.md. Each page runs from top to bottom, in a folder of its own.

```console   Each `$ ` line runs in bash, and the lines below it are its output; `...` stands for any text.
             Where no output is shown, the command must succeed. `<!-- $ COMMAND -->` is a hidden one.
```python    Executed. All of a page's blocks share their names.
```pycon     A doctest.
```yaml      Must parse. With a line `pipeproof: 1`, `pipeproof check` must accept it.

After the language, `title="FILE"` writes the block to that file in place of running it, `skip` leaves it
out, and `needs=NAME` skips the rest of the page where that module or program is absent.
"""

import doctest
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"^(?P<fence> *`{3,})(?P<info>[^`\n]*)\n(?P<body>.*?)^(?P=fence)$|^<!-- (?P<hidden>\$ [^\n]*) -->$",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n?", re.MULTILINE)


@dataclass
class Block:
    place: str
    info: str
    body: str

    def option(self, name):
        found = re.search(rf'\b{name}=(?:"([^"]*)"|(\S+))', self.info)
        return found and (found[1] or found[2])


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    for found in BLOCK.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        info, body = ("console", found["hidden"]) if found["hidden"] else (found["info"], found["body"])
        yield Block(f"{page.name}:{line}", info.strip(), textwrap.dedent(body))


def is_shown_by(shown, output):
    shown_lines, lines = (
        [line.rstrip() for line in text.splitlines() if line.strip()] for text in (shown, output)
    )
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown_lines
    )
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in lines)) is not None


class Reader:
    """Does what a reader of the page would."""

    def __init__(self, cli, scratch):
        self.cli, self.scratch = cli, scratch
        self.names = {"__name__": "__main__"}
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        }
        self.status = 0

    def follow(self, block):
        language, *words = block.info.split() or [""]
        needed, title = block.option("needs"), block.option("title")
        if needed and not (shutil.which(needed) or importlib.util.find_spec(needed)):
            pytest.skip(f"{block.place} needs {needed}")
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(block.body, encoding="utf-8")
        if "skip" in words:
            return
        if language == "yaml":
            self.yaml(block, title)
        elif language in ("console", "python", "pycon") and not title:
            getattr(self, language)(block)

    def yaml(self, block, title):
        YAML(typ="safe").load(block.body)
        if re.search(r"^pipeproof: 1\b", block.body, re.MULTILINE):
            path = Path(title or ".example.yaml")
            path.write_text(block.body, encoding="utf-8")
            result = self.cli("check", path)
            assert result.exit_code == 0, f"{block.place}: check refuses the model:\n{result.output}"

    def python(self, block):
        exec(compile(block.body, block.place, "exec"), self.names)

    def pycon(self, block):
        test = doctest.DocTestParser().get_doctest(block.body, self.names, block.place, None, 0)
        report = []
        runner = doctest.DocTestRunner(
            verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        )
        runner.run(test, out=report.append, clear_globs=False)
        self.names = test.globs
        assert not report, "".join(report)

    def console(self, block):
        _, *parts = COMMAND.split(block.body)
        assert parts, f"{block.place}: no line starts with `$ `"
        for command, shown in zip(parts[::2], parts[1::2], strict=True):
            output = self.shell(command)
            is_right = is_shown_by(shown, output) if shown.strip() else self.status == 0
            assert is_right, f"{block.place}: `{command}` exits with {self.status}, and prints:\n{output}"

    def shell(self, command):
        """The folder, the environment and `$?` carry over to the next command."""
        state = self.scratch / "environment"
        script = f"trap 'env -0 > \"{state}\"' EXIT\n(exit {self.status})\n{command}"
        done = subprocess.run(
            ["bash", "-c", script],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=600,
        )
        self.status = done.returncode
        self.environment = dict(entry.split("=", 1) for entry in state.read_text().split("\0") if entry)
        os.chdir(self.environment["PWD"])
        return done.stdout


@pytest.fixture
def read(cli, tmp_path, monkeypatch):
    if not shutil.which("bash"):
        pytest.skip("the examples need bash")
    (tmp_path / "page").mkdir()
    monkeypatch.chdir(tmp_path / "page")
    monkeypatch.syspath_prepend("")

    def read(page):
        reader = Reader(cli, tmp_path)
        for block in blocks_of(page):
            reader.follow(block)

    return read


def has_examples(page):
    return any(
        block.info.partition(" ")[0] in ("console", "python", "pycon", "yaml") for block in blocks_of(page)
    )


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_do_what_the_page_says(read, page):
    read(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "block",
    [
        "```console\n$ echo one\ntwo\n```",
        "```console\n$ echo one; echo two\none\n```",
        "```console\n$ false\n```",
        "<!-- $ false -->",
        "- item\n  ```python\n  assert False\n  ```",
        "```pycon\n>>> 1 + 1\n3\n```",
        "```yaml\npipeproof: 1\nsteps: nonsense\n```",
    ],
)
def test_a_wrong_example_fails(read, tmp_path, block):
    (tmp_path / "page.md").write_text(f"{block}\n")
    with pytest.raises(AssertionError):
        read(tmp_path / "page.md")
