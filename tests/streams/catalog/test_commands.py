import base64
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from lxml import etree
from ruamel.yaml import YAML

from pipeproof.streams.catalog import ExceptionRecord, Violation
from tests.streams.catalog.models import AWKWARD, ORDERS, edited


@pytest.fixture
def run(cli):
    def run(line, *more, exits=0):
        result = cli("catalog", *line.split(), *more)
        assert result.exit_code == exits, result.output
        return result.output if exits else result.stdout

    return run


def test_from_nothing_to_a_refusal(run, tmp_path, monkeypatch):
    pytest.importorskip("sqlalchemy")
    monkeypatch.chdir(tmp_path)
    for name in ("PIPEPROOF_TOKEN", "PIPEPROOF_CATALOG"):
        monkeypatch.delenv(name, raising=False)
    Path("one.use").write_text(ORDERS)
    Path("two.use").write_text(edited("  code : String\n", ""))
    assert "catalog init" in run("search", exits=2)
    token = run("init").strip()
    assert "needs a token" in run("register one.use", exits=2)
    monkeypatch.setenv("PIPEPROOF_TOKEN", token)
    assert "needs a token" in run("register one.use --token", "", exits=2)  # an unset shell variable
    assert "is empty" in run("register one.use --catalog", "", exits=2)
    assert run("register one.use") == "registered Orders@1\n"
    billing = run("app add billing").strip()
    run("channel add orders Orders --transport nats://127.0.0.1:4222 --open")
    assert run("view add orders id code --token", billing) == "billing reads id, code\n"
    assert "billing: Order.code is removed" in run("register two.use --channel orders", exits=1)
    assert run("register two.use") == "registered Orders@2\n"
    assert "Order.code is removed" in run("compare Orders@1 Orders", exits=1)
    assert "Order.code is added" in run("compare Orders one.use")
    assert run("channel update orders Orders", exits=1).startswith(
        "refused: the new contract of orders breaks the view of billing"
    )
    run("view remove orders --token", billing)
    assert run("channel update orders Orders") == "orders carries Orders@2\n"
    run("app revoke billing")
    assert "revoked" in run("view add orders --token", billing, exits=2)
    run("view add orders --token", run("app rotate billing").strip())


@pytest.mark.parametrize(
    ("line", "shown", "key"),
    [
        ("search --tag pii", "Customer.name", "found"),
        ("show Orders@1", "Customer.name: string [1]  #PII", "elements"),
        ("vocabulary list", "Confidential", "tags"),
        ("app list", "consumer of orders", "applications"),
        ("channel list --idle 7", "never (idle)", "channels"),
        ("channel show orders", "id, customer.name", "channel"),
        ("view list", "id, customer.name", "views"),
        ("lineage id", "billing, mail", "edges"),
        ("scores orders", "Order::fraction", "scores"),
    ],
)
def test_reports_are_text_or_json(run, local, line, shown, key):
    assert shown in run(line)
    report = json.loads(run(line, "--format", "json"))
    assert (report["format"], bool(report[key])) == (1, True)


def test_describing_and_granting(run, local):
    run("vocabulary add Money Amounts")
    run("tag Orders money --on total")
    run("define Orders Gross --on total")
    assert run("search gross").splitlines()[1].split() == [
        "attribute",
        "Order.total",
        "Orders@1",
        "Money",
        "Gross",
    ]
    run("tag Orders money --on total --remove")
    run("vocabulary remove Money")
    run("grant orders stranger provider")
    assert local.stranger.channels_of("provider") == ["orders"]
    run("grant orders stranger provider --remove")
    assert local.stranger.channels_of("provider") == []


def test_scores_and_exceptions(run, local):
    assert "no record" in run("scores --at-least 0.5", exits=2)
    record = ExceptionRecord("m1", "consumer", "mail", (Violation("decoding", "bad \x1b[2J"),), b"\xffsecret")
    local.quality.store_exceptions("orders", [record])
    local.quality.record_count("orders", "stream", 1_000_000)
    assert run("scores --at-least 0.999").splitlines()[1].split() == ["orders", "1,000,000", "1", "99.99%"]
    run("scores --at-least 1", exits=1)
    assert run("exceptions orders").splitlines()[1].split() == [
        "m1",
        "mail",
        "(consumer)",
        "decoding",
        "bad",
        r"\x1b[2J",
    ]
    [stored] = json.loads(run("exceptions orders --format json"))["exceptions"]
    assert base64.urlsafe_b64decode(stored["payload"]) == b"\xffsecret"


def test_lineage_is_exported(run, local):
    run("lineage --tag PII -o pii.graphml")
    graph = etree.parse("pii.graphml")
    names = {node.get("id"): node.find("{*}data[@key='name']").text for node in graph.iter("{*}node")}
    edges = [(names[edge.get("source")], names[edge.get("target")]) for edge in graph.iter("{*}edge")]
    assert edges == [("shop", "customer.name"), ("customer.name", "mail")]
    assert run("lineage --tag PII --format mermaid").count("-->") == 2
    if not shutil.which("dot"):
        pytest.skip("Graphviz is absent")
    drawn = subprocess.run(
        ["dot", "-Tplain"],
        input=run("lineage --tag PII --format dot"),
        capture_output=True,
        text=True,
        check=True,
    )
    assert drawn.stdout.count("\nedge ") == 2


def test_a_contract_keeps_its_types_rules_and_tags(run, local):
    local.shop.define("Orders", "no", "Order.id")
    assert 'description: "no"' in run("export orders")
    contract = YAML().load(run("export orders"))
    [order] = contract["schema"]
    properties = {each["name"]: each for each in order["properties"]}
    assert (contract["version"], contract["servers"][0]["host"]) == ("1.0.0", "127.0.0.1:4222")
    assert [name for name, each in properties.items() if each.get("required")] == ["id", "kind", "lines"]
    assert properties["kind"]["quality"][0]["arguments"]["validValues"] == ["SALE", "REFUND", "GIFT"]
    assert properties["customer"]["properties"][0]["tags"] == ["PII"]
    assert (
        properties["lines"]["items"]["quality"][0]["implementation"]
        == "context Line inv positive: self.quantity > 0"
    )
    assert [each["name"] for each in order["quality"]] == ["Order::fraction", "Order::counted"]
    run("export Orders@1 --format json -o stored.json")
    assert run("compare stored.json Orders") == "no change can break a consumer\n"


@pytest.mark.slow
def test_datacontract_lint_accepts_the_exports(run, local):
    if not shutil.which("datacontract"):
        pytest.skip("datacontract, of datacontract-cli, is not on the PATH")

    def is_valid(text):
        Path("contract.yaml").write_text(text, encoding="utf-8")
        return subprocess.run(["datacontract", "lint", "contract.yaml"], capture_output=True).returncode == 0

    local.admin.upload(AWKWARD)
    local.admin.add_channel("1", "Awkward", "kafka://127.0.0.1:9092,127.0.0.1:9093", "json")
    assert is_valid(run("export orders"))
    assert is_valid(run("export 1"))
    assert not is_valid(run("export orders").replace("logicalType: date", "logicalType: day"))


@pytest.mark.slow
def test_the_library_of_a_view_has_only_its_attributes_and_rules(run, local):
    shutil.unpack_archive(run("library dim-python orders --consumer billing -o dist").strip(), "unpacked")
    sources = "".join(each.read_text() for each in Path("unpacked").rglob("*.py"))
    assert ("Order::fraction" in sources, "Order::counted" in sources) == (True, False)
    assert "Did you mean 'billing'" in run("library dim-python orders --consumer biling", exits=2)


@pytest.mark.slow
def test_the_extra_is_named_and_files_compare_without_it(tmp_path):
    (tmp_path / "model.use").write_text(ORDERS)
    script = "import sys; sys.modules.update(sqlalchemy=None, fastapi=None, z3=None); from pipeproof.cli import main; main()"

    def bare(line):
        return subprocess.run(
            [sys.executable, "-c", script, *line.split()], cwd=tmp_path, capture_output=True, text=True
        )

    for line in ("catalog init", "serve"):
        assert "pip install 'pipeproof[streams]'" in bare(line).stderr
    assert bare("catalog compare model.use model.use").returncode == 0
