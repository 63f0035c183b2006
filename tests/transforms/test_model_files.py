"""Model files as editors save them, past the stated limits, and against the metamodel's own rules."""

import pytest

MODEL = "pipeproof: 1\ninputs: {t: t.csv}\nsteps:\n  - {name: größe, select: {field: x}}\n"
ALIASES = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 10)}]\n" for n in range(9))


def check(cli, folder, content):
    (folder / "m.yaml").write_bytes(content)
    return cli("check", folder / "m.yaml", "--after", "größe")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_marks_and_line_ends_change_nothing(cli, tmp_path, encoding):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n")
    result = check(cli, tmp_path, MODEL.replace("\n", "\r\n").encode(encoding))

    assert result.stdout.startswith("größe:\n  x  integer\n")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MODEL + ALIASES, "expands to more than 1,000,000 values"),
        (f"{MODEL}name: {'[' * 70}{']' * 70}", "nests more than 64 levels"),
        (MODEL.replace("  - ", "\t- "), "Indent with spaces"),
        (MODEL.replace("pipeproof: 1", "pipeproof: 2"), "the model has format 2"),
        (MODEL.replace("{t: t.csv}", "{}"), "needs at least one input"),
        (MODEL.replace("select: {field: x}", "job: []"), "a job needs at least one transformation"),
        (MODEL.replace("t.csv", "{fields: {x: {values: [a], invalid: [a]}}}"), "both valid and invalid"),
    ],
    ids=["aliases", "nesting", "tab", "format", "no input", "empty job", "values"],
)
def test_it_is_refused_with_the_cause(cli, tmp_path, text, words):
    result = check(cli, tmp_path, text.encode())

    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr
