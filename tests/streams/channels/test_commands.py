import json
import shlex
import shutil
from pathlib import Path

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.streams.channels import local_broker
from pipeproof.streams.channels.consumer import Consumer
from pipeproof.streams.channels.file_sink import FileSink, open_sink
from tests.streams.brokers import NatsServer
from tests.streams.channels.world import Channel, trade


@pytest.fixture
def broker(nats_server):
    return nats_server


@pytest.fixture
def run(cli, channel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    applications = {"publish": "trading", "consume": "ledger", "process": "quality"}
    return lambda name, *more, **options: cli(
        "catalog", name, *channel.arguments(applications[name]), *more, **options
    )


def lines(*records):
    return "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records)


def records_in(text):
    return [json.loads(line) for line in text.splitlines()]


def test_from_lines_to_a_score(run, channel):
    text = b"oops\n" + lines(trade(0), trade(1, discount=2.0), [1]).encode() + b'{"id": "\xe9"}\n'
    result = run("publish", "--format", "json", input=text)
    assert (result.exit_code, json.loads(result.stdout)["rules"]) == (1, {"decoding": 3, "Settlement::s2": 1})
    assert "<stdin>:3: settlement: The discount is between 0 and 1. [Settlement::s2]" in result.stderr
    result = run("consume")
    assert (result.exit_code, records_in(result.stdout)) == (0, [trade(0)])
    assert run("process").stdout == f"{channel.name}: 4 new exceptions stored\n"
    assert channel.score()[:2] == (5, 4)
    assert channel.exceptions()[-1].payload == b'{"id": "\xe9"}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(run, channel, encoding):
    Path("a.jsonl").write_bytes(
        f"\n{lines(trade(0))} \n{lines(trade(1)).strip()}".replace("\n", "\r\n").encode(encoding)
    )
    assert (run("publish", "a.jsonl").exit_code, channel.consume()) == (0, [trade(0), trade(1)])


@pytest.mark.parametrize(
    "text",
    ["id,type\n1,FEE\n", json.dumps([trade(0)]), json.dumps(trade(0), indent=1), f"[\n{lines(trade(0))}]"],
    ids=["csv", "array", "indented", "array of lines"],
)
def test_the_wrong_kind_of_file_leaves_the_score_alone(run, channel, text):
    result = run("publish", input=text)
    assert (result.exit_code, "not JSON Lines" in result.stderr) == (2, True)
    assert channel.process() == (0, 0, {})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["publish", "absent"], "cannot read"),
        (["publish", "--key", "idd"], "Did you mean 'id'"),
        (["consume", "-o", "."], "not a file"),
    ],
)
def test_unusable_arguments(run, arguments, cause):
    result = run(*arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_key_spreads_records_over_partitions(cli, world, kafka_cluster):
    channel = Channel(world, kafka_cluster.url)
    cli(
        "catalog",
        "publish",
        *channel.arguments("trading"),
        "--key",
        "id",
        input=lines(*map(trade, range(20))),
    )
    with channel.client("ledger") as client:
        deliveries = list(client.consumer(channel.name).records())
    assert (len({each.id for each in deliveries}), len({each.partition for each in deliveries})) == (20, 4)
    assert channel.process() == (20, 0, {})


def test_consume_goes_on_where_it_stopped(run, channel):
    channel.publish(map(trade, range(5)))
    channel.bypass([b"?"])
    assert records_in(run("consume", "--limit", 2).stdout) == [trade(0), trade(1)]
    result = run("consume")
    assert (result.exit_code, records_in(result.stdout)) == (1, [trade(2), trade(3), trade(4)])
    assert (run("consume").stdout, len(records_in(run("consume", "--from-start").stdout))) == ("", 5)


def test_a_file_keeps_what_it_held(run, channel):
    Path("out").write_text('{"mine": 1}')
    for number in range(2):
        channel.publish([trade(number)])
        run("consume", "-o", "out")
    assert records_in(Path("out").read_text()) == [{"mine": 1}, trade(0), trade(1)]
    assert [path.name for path in Path().iterdir()] == ["out"]


@pytest.mark.parametrize("moment", ["amid a line", "before the acknowledgement", "after it"])
def test_a_file_gets_each_record_once_wherever_the_consumer_dies(run, channel, monkeypatch, moment):
    def die(*arguments):
        raise KeyboardInterrupt

    def die_writing(sink, data, position, append=FileSink.append):
        sink._file.write(data[:-9])
        die() if data else append(sink, data, position)

    channel.publish(map(trade, range(3)))
    places = {
        "amid a line": (FileSink, "append", die_writing),
        "before the acknowledgement": (Consumer, "acknowledge", die),
        "after it": (FileSink, "finish", die),
    }
    with monkeypatch.context() as patch:
        patch.setattr(*places[moment])
        assert run("consume", "-o", "out").exit_code == 130
    run("consume", "-o", "out")
    assert records_in(Path("out").read_text()) == list(map(trade, range(3)))


def test_one_consumer_at_a_time_writes_a_file(tmp_path):
    with (
        open_sink(tmp_path / "out", "a"),
        pytest.raises(PipeproofError, match="another consumer"),
        open_sink(tmp_path / "out", "a"),
    ):
        pass


def test_the_demo_and_its_advice(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIPEPROOF_CATALOG", "mine.db")
    result = cli("demo", "streams", "-o", "a demo")
    assert result.exit_code == 0
    for shown in ("20 published, 3 sent", "20 delivered, 2 sent", "5 new exceptions", "80.00%"):
        assert shown in result.stdout
    assert not Path("mine.db").exists()
    monkeypatch.chdir("a demo")
    variables = dict(shlex.split(line)[1].split("=", 1) for line in Path("run/env").read_text().splitlines())
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    advice = [
        line.split()[1:]
        for line in result.stdout.splitlines()
        if line.startswith("    pipeproof ") and "serve" not in line
    ]
    server = NatsServer(Path("run/broker"))
    server.port = int(variables["NATS_PORT"])
    with server:
        results = [
            cli(*(variables[word[1:]] if word[0] == "$" else word for word in line)) for line in advice
        ]
    assert [each.exit_code for each in results] == [0, 0, 0, 1, 0, 0, 0]
    assert "83.33%" in results[-1].stdout


def test_the_demo_says_how_to_install_a_broker(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *arguments, **options: None)
    assert local_broker.find_nats_server() is None
    result = cli("demo", "streams", "-o", tmp_path)
    assert (result.exit_code, "apt install nats-server" in result.stderr) == (2, True)
