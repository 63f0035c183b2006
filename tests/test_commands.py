"""What all the commands have in common."""

import inspect
import json
import re
import shutil
from collections import defaultdict

import click
import pytest

import pipeproof
from pipeproof.cli import main, options


def commands_under(command, words=()):
    if not isinstance(command, click.Group):
        yield " ".join(words), command
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from commands_under(command.get_command(context, name), (*words, name))


COMMANDS = dict(commands_under(main))
FLAGS = defaultdict(dict)
for name, command in COMMANDS.items():
    for option in (each for each in command.params if isinstance(each, click.Option)):
        FLAGS[max(option.opts, key=len)][name] = option


SHARED = ["--table", "--set", "--dialect", "--examples", "--master", "--knowledge", "--catalog", "--token", "--record"]  # fmt: skip


@pytest.mark.parametrize("flag", SHARED)
def test_a_shared_flag_is_the_same_everywhere(flag):
    forms = {(o.name, o.metavar, o.help, o.multiple, o.envvar, str(o.default)) for o in FLAGS[flag].values()}
    assert len(FLAGS[flag]) > 1
    assert len(forms) == 1


@pytest.mark.parametrize("flag", ["--memory-limit", "--model", "--run", "--state", "--database", "--channel"])
def test_a_flag_with_a_help_of_its_own_still_takes_the_same_kind_of_value(flag):
    assert len({(o.metavar, o.type.name) for o in FLAGS[flag].values()}) == 1


def test_a_flag_takes_a_value_everywhere_or_nowhere():
    assert [flag for flag, uses in FLAGS.items() if len({o.is_flag for o in uses.values()}) > 1] == []


def test_the_only_short_flag_is_for_the_output():
    spellings = {tuple(o.opts) for uses in FLAGS.values() for o in uses.values()}
    assert {each for each in spellings if len(each) > 1 or "--output" in each} == {("-o", "--output")}


def test_engines_have_the_same_names_everywhere():
    for option in FLAGS["--engine"].values():
        assert "duckdb" in option.type.choices
        assert set(option.type.choices) <= {"duckdb", "interpreter", "spark", "pandas"}


def test_a_report_is_text_by_default_and_can_be_json_and_go_to_a_file():
    for name, option in FLAGS["--format"].items():
        assert name in FLAGS["--output"]
        if name not in ("run", "generate diagram", "catalog export"):  # they write no report
            assert tuple(option.type.choices[:2]) == ("text", "json"), name


def test_every_command_and_flag_says_what_it_is_for():
    assert [name for name, command in COMMANDS.items() if not command.help] == []
    assert [(name, flag) for flag, uses in FLAGS.items() for name, o in uses.items() if not o.help] == []


@pytest.mark.parametrize("name", ["verify", "run"])
def test_a_function_names_its_arguments_as_the_command_does(name):
    flags = {flag[2:].replace("-", "_") for flag, uses in FLAGS.items() if name in uses}
    model, run, *others = inspect.signature(getattr(pipeproof, name)).parameters
    assert (model, run) == ("model", "run")
    assert set(others) - flags == {"tables", "spark"}


@pytest.fixture
def home(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    monkeypatch.delenv("PIPEPROOF_CATALOG", raising=False)
    return tmp_path / "demo"


def keys_in(value):
    if isinstance(value, dict):
        return {*value, *keys_in(list(value.values()))}
    return {key for each in value for key in keys_in(each)} if isinstance(value, list) else set()


@pytest.mark.parametrize("line", ["check model.yaml", "diff run run", "lineage pipeline.py"])
def test_the_name_of_the_output_says_its_format(cli, home, line):
    assert cli(*line.split(), "-o", "report.json").stdout == ""
    assert json.loads((home / "report.json").read_text())["format"] == 1


def test_a_name_that_would_belie_the_file_is_refused_unless_the_format_is_given(cli, home):
    refusal = cli("check", "model.yaml", "-o", "report.html")
    assert (refusal.exit_code, "text, json" in refusal.stderr) == (2, True)
    assert not (home / "report.html").exists()
    assert cli("check", "model.yaml", "-o", "report.html", "--format", "text").exit_code == 0


def test_a_dash_is_standard_output(cli, home):
    assert "no faults" in cli("check", "model.yaml", "-o", "-").stdout


@pytest.mark.parametrize(
    "line",
    [
        "verify model.yaml run -o model.yaml",
        "generate pandas model.yaml -o run/../model.yaml",
        "generate sql model.yaml --table trips=trips.csv -o trips.csv",
        "monitor model.yaml --events trips.csv -o trips.csv --format jsonl",
    ],
)
def test_the_output_never_replaces_an_input(cli, home, demo, line):
    refusal = cli(*line.split())
    assert (refusal.exit_code, "would replace an input" in refusal.stderr) == (2, True)
    for name in ("model.yaml", "trips.csv"):
        assert (home / name).read_bytes() == (demo / name).read_bytes()


def test_the_keys_of_the_catalog_are_spelled_as_those_of_other_reports(cli, home, monkeypatch):
    pytest.importorskip("sqlalchemy", reason="the extra `streams` is absent")
    monkeypatch.setenv("PIPEPROOF_TOKEN", cli("catalog", "init").stdout.strip())
    cli("catalog", "register", "model.yaml", "--record", "trips", "--name", "Trips")
    cli("catalog", "channel", "add", "trips", "Trips", "--transport", "nats://127.0.0.1:4222")
    keys = keys_in(json.loads(cli("catalog", "channel", "list", "--format", "json").stdout))
    assert {"lastUsed", "open", "revoked"} <= keys
    assert [key for key in keys if not re.fullmatch("[a-z][a-zA-Z]*", key)] == []


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("run model.yaml -o new --memory-limit 1GB", "The engine duckdb"),
        ("run model.yaml -o new --engine duckdb --memory-limit much", "like 500MB"),
        ("verfy", "Did you mean 'verify'?"),
        ("generate pands model.yaml", "Did you mean 'pandas'?"),
        ("verify run model.yaml", "pipeproof verify model.yaml run"),
        ("verify model.yaml run/imputed.csv", "--table imputed=run/imputed.csv"),
    ],
)
def test_a_slip_gets_the_line_that_was_meant(cli, home, line, hint):
    refusal = cli(*line.split())
    assert (refusal.exit_code, hint in refusal.stderr) == (2, True)


def test_a_crash_does_not_look_like_a_verdict(home, monkeypatch, capsys):
    monkeypatch.setattr(options, "load_plan", lambda *_: 1 / 0)
    with pytest.raises(SystemExit) as stop:
        main(["check", "model.yaml"])
    assert (stop.value.code, "ZeroDivisionError" in capsys.readouterr().err) == (2, True)
