import shlex
from pathlib import Path

import pytest

from pipeproof import demos


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edit_and_verify(cli, folder, *changes):
    script = folder / "pipeline.py"
    for old, new in changes:
        assert script.read_text().count(old) == 1
        script.write_text(script.read_text().replace(old, new))
    demos.run_script(folder)
    return cli("verify", folder / "model.yaml", folder / "run")


def test_the_demo_names_two_mistakes_and_its_advice_mends_them(cli):
    result = cli("demo")
    assert result.exit_code == 0
    failed = [line for line in result.stdout.splitlines() if line.startswith("FAILED ")]
    assert failed == ["FAILED imputed, temperature", "FAILED binned, minutes"]
    mends = [
        ("interpolate()", 'interpolate(limit_direction="both")'),
        ("labels=", "include_lowest=True, labels="),
    ]
    assert edit_and_verify(cli, Path("pipeproof-demo"), *mends).exit_code == 0


def test_dropout_passes_until_rows_leak(cli):
    result = cli("demo", "dropout", "-o", "here")
    assert (result.exit_code, "PASSED: 3 of 3 steps checked" in result.stdout) == (0, True)
    leak = ("balanced.drop(train.index)", 'balanced.groupby("dropout").sample(frac=0.25)')
    result = edit_and_verify(cli, Path("here"), leak)
    assert (result.exit_code, "leaks into training" in result.stdout) == (1, True)


@pytest.mark.parametrize("name", ["bikes", "dropout"])
def test_the_advice_on_generated_code_works(cli, name):
    demos.write(name, Path())
    advice = demos.advice(Path()).partition("write the code:\n\n")[2].partition("\n\n")[0]
    commands = [shlex.split(line)[1:] for line in advice.splitlines()]
    assert [cli(*each).exit_code for each in commands] == [0, 0, 0]


def test_an_unedited_demo_is_written_again_and_an_edited_one_is_kept(cli):
    demos.write("bikes", Path("d"))
    demos.write("bikes", Path("d"))
    Path("d/pipeline.py").write_text("mine")
    result = cli("demo", "-o", "d")
    assert (result.exit_code, "would overwrite pipeline.py" in result.stderr) == (2, True)
    assert Path("d/pipeline.py").read_text() == "mine"


def test_a_run_of_the_users_is_not_written_into(cli):
    Path("run").mkdir()
    result = cli("demo", "-o", ".")
    assert (result.exit_code, [path.name for path in Path().iterdir()]) == (2, ["run"])


def test_an_unknown_name(cli):
    result = cli("demo", "dropuot")
    assert (result.exit_code, "Did you mean 'dropout'?" in result.stderr) == (2, True)
