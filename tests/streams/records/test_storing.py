"""The serial form, views and the Avro schema."""

import json
from pathlib import Path

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.streams.records import avro_schema, dumps, fingerprint, load_record_model, loads, subset

MODELS = Path(__file__).parent / "models"
SETTLEMENT = load_record_model(MODELS / "settlement.use")
ORDERS = load_record_model(MODELS.parents[1] / "libraries/models/orders.use")


def paths(model):
    return [each.path for each in model.places()]


def test_a_stored_model_of_format_1_opens_and_keeps_its_text():
    stored = load_record_model(MODELS / "view-1.json")
    assert stored == subset(SETTLEMENT, ["id", "parties.name", "settlement"], "Billing")
    assert dumps(stored) == (MODELS / "view-1.json").read_text()


def test_the_fingerprint_ignores_layout(tmp_path):
    text = (MODELS / "settlement.use").read_text()
    (tmp_path / "spaced.use").write_text(
        "\ufeff" + text.replace("s.discount >= 0", "(discount\n>=0) /* zero */"), newline="\r\n"
    )
    (tmp_path / "changed.use").write_text(text.replace(">= 0", "> 0"))
    assert fingerprint(load_record_model(tmp_path / "spaced.use")) == fingerprint(SETTLEMENT)
    assert fingerprint(load_record_model(tmp_path / "changed.use")) != fingerprint(SETTLEMENT)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format=2), "has format 2"),
        (lambda m: m.pop("format"), "states no format"),
        (lambda m: m.pop("root"), "lacks 'root'"),
        (lambda m: m.update(root="Nothing"), "no concrete class"),
        (lambda m: m.update(colour=1), "unknown key 'colour'"),
        (lambda m: m.update(classes=[1]), "an item of 'classes' is of the wrong type"),
        (lambda m: m["classes"].append(m["classes"][0]), "more than one type is called 'Transaction'"),
        (lambda m: m["classes"][1].update(ancestors=["Party"]), "cannot inherit"),
        (lambda m: m["classes"][1]["attributes"][0].update(type="Text"), "unknown type 'Text'"),
        (lambda m: m["classes"][1]["attributes"][0].update(lower=True), "wrong type"),
        (lambda m: m["rules"][0].update(expression="self.nothing"), "in the rule Transaction::t1"),
        (lambda m: m["rules"][0].update(context="Nothing"), "is of no class"),
    ],
)
def test_a_damaged_stored_model_is_refused(change, message):
    content = json.loads(dumps(SETTLEMENT))
    change(content)
    with pytest.raises(PipeproofError, match=f"upload: error: .*{message}"):
        loads(json.dumps(content), "upload")


def test_a_view_keeps_the_rules_that_it_can_check():
    view = subset(SETTLEMENT, ["type", "parties.name", "settlement.discount"])
    assert paths(view) == ["type", "parties", "parties.name", "settlement", "settlement.discount"]
    assert [each.id for each in view.rules] == ["Transaction::t1", "Settlement::s2"]
    assert subset(view, ["type"]).contract == SETTLEMENT
    assert [each.name for each in subset(SETTLEMENT, ["id"]).classes] == ["Transaction"]


def test_a_view_of_everything_has_every_rule():
    for model in (SETTLEMENT, ORDERS):
        view = subset(model, [each for each in paths(model) if "." not in each])
        assert (view.classes, view.rules) == (model.classes, model.rules)


def test_a_view_into_a_family_of_classes():
    view = subset(ORDERS, ["buyer.name", "buyer.employees"])
    assert paths(view) == ["buyer", "buyer.name", "buyer.employees"]
    assert [each.id for each in view.rules] == ["Party::named", "Order::firms"]
    for path in paths(ORDERS):
        assert loads(dumps(view := subset(ORDERS, [path]))) == view


@pytest.mark.parametrize(
    ("asked", "message"), [(["partis.name"], "Did you mean 'parties.name'"), ([], "at least one")]
)
def test_a_view_of_nothing_is_refused(asked, message):
    with pytest.raises(PipeproofError, match=message):
        subset(SETTLEMENT, asked)


def test_in_avro_only_what_is_optional_can_be_null():
    fields = {each["name"]: each for each in avro_schema(SETTLEMENT)["fields"]}
    assert fields["id"] == {"name": "id", "type": "string"}
    assert fields["tradeDate"] == {
        "name": "tradeDate",
        "type": ["null", {"type": "int", "logicalType": "date"}],
        "default": None,
    }
    assert fields["parties"]["type"]["items"]["fields"][0] == {
        "name": "name",
        "doc": "Legal name",
        "type": "string",
    }
