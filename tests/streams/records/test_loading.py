"""Record models from USE, Ecore and the tables of a pipeline model."""

from pathlib import Path

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.streams.records import dumps, load_record_model, loads, reference_violations
from pipeproof.usefiles import load_model

MODELS = Path(__file__).parent / "models"


@pytest.fixture
def load(tmp_path):
    def read(text, name="model.use", record=None, notes=None):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return load_record_model(tmp_path / name, record, ([] if notes is None else notes).append)

    return read


def outline(model):
    return {each.path: f"{each.attribute.type} {each.attribute.multiplicity}" for each in model.places()}


def rules(model):
    return {each.id: each.expression for each in model.rules}


def test_a_use_model_nests_its_classes():
    model = load_record_model(MODELS / "settlement.use")
    assert outline(model) == {
        **{
            "id": "string 1",
            "type": "TransactionType 1",
            "tradeDate": "date 0..1",
            "booked": "dateTime 0..1",
        },
        **{"quantity": "integer 0..1", "labels": "string 0..3"},
        **{"parties": "Party 1..*", "parties.name": "string 1", "parties.country": "string 0..1"},
        **{
            "settlement": "Settlement 1",
            "settlement.amount": "double 0..1",
            "settlement.discount": "double 0..1",
        },
    }
    assert rules(model)["Settlement::s2"] == "self.discount >= 0 and self.discount <= 1"
    assert rules(model)["Settlement::worthIt"] == "self.amount * (1 - self.discount) > 0"


def test_annotations_and_comments_belong_to_the_element_after_them(load):
    notes = []
    model = load(
        """-- The model.
        model M
        class A attributes x : Integer @PII() y : String -- not @Tag(name="this")
          -- Above an annotation.
          @Meta(tags="One, Two") @Requird()
          z : String
          @Definition(value="Has -- and ) in it") @Date() w : Sequence(String)
        end
        constraints
        -- Above the context.
        context A
          inv first: y <> '@Doc(text="no")'
          @Doc(text="The second.") inv second: x > 0
          inv third: x > 1
        """,
        notes=notes,
    )
    assert model.definition == "The model."
    assert [(each.type, each.definition, each.tags) for each in model.classes[0].attributes] == [
        ("integer", "", ()),
        ("string", "", ("PII",)),
        ("string", "Above an annotation.", ("One", "Two")),
        ("date", "Has -- and ) in it", ()),
    ]
    assert [each.definition for each in model.rules] == ["Above the context.", "The second.", ""]
    assert [each.rpartition("model.use")[2] for each in notes] == [
        ":5: @Requird means nothing in a record model, and is ignored"
    ]


def test_a_model_can_stay_valid_use(load, tmp_path):
    model = load(
        "model M class A attributes @DateTime() at : String constraints inv late: at <= '2024-01-01' end"
    )
    assert load_model(tmp_path / "model.use").classes.keys() == {"A"}
    assert reference_violations(model, {"at": "2024-01-01T00:00:00Z"}) == []
    assert reference_violations(model, {"at": "2024-01-01T00:00:00.1Z"}) == [("A::late", "")]


def test_imports_bring_classes_with_their_annotations(load, tmp_path):
    (tmp_path / "common.use").write_text(
        "model Common class Money attributes @Required() due : Date constraints inv: due.year() > 2000 end"
    )
    model = load('import Money from "common.use"\nmodel M class A attributes price : Money end')
    assert outline(model) == {"price": "Money 0..1", "price.due": "date 1"}
    assert rules(model) == {"Money::inv1": "self.due.year() > 2000"}


def test_inlining_keeps_the_meaning_of_calls(load):
    model = load(
        """model M
        class A attributes n : Integer other : A ns : Sequence(Integer)
        operations
          above(x : Integer) : Boolean = ns->forAll(y | y > x)
          swap(a : Integer, b : Integer) : Integer = a - b
          one() : Integer = 1
        constraints
          inv captured: Sequence{n}->forAll(y | self.above(y))
          inv swapped: let a = 1 in let b = 3 in swap(b, a) = 2
          inv onNothing: other.one().isUndefined() = other.isUndefined()
        end"""
    )
    assert reference_violations(model, {"n": 1, "ns": [2], "other": {"n": 2, "ns": [2]}}) == [
        ("A::captured", "other")
    ]


def test_an_operation_is_that_of_the_objects_own_class():
    model = load_record_model(MODELS.parents[1] / "libraries/models/orders.use")

    def is_within_limit(buyer):
        return ("Order::withinLimit", "") not in reference_violations(
            model, {"buyer": buyer, "lines": [{}] * 3}
        )

    buyers = [{"$type": "Person"}, {"$type": "Company", "employees": 2}, {"$type": "Company", "employees": 3}]
    assert list(map(is_within_limit, buyers)) == [False, False, True]
    counts = [
        n
        for n in range(5)
        if not any("lines" in rule for rule, _ in reference_violations(model, {"lines": [{}] * n}))
    ]
    assert counts == [0, 2, 3]


def test_a_plain_association_is_nested_away_from_the_root(load):
    text = "model M class A end class B end class C end association L between A[0..1] B[*] role bs end"
    notes = []
    assert outline(load(text, record="A", notes=notes)) == {"bs": "B 0..*"}
    assert outline(load(text, record="B")) == {"a": "A 0..1"}
    assert notes == ["the record A holds no C, so these and their rules are left out"]


CROSS = """model M class A end class B attributes k : Integer end
    composition Bs between A[1] B[*] role bs end association Best between A[0..1] role chooser B[1] role best end
    constraints context A inv chosen: """


def test_a_reference_within_the_record_is_a_copy(load):
    notes = []
    assert outline(load(CROSS + "bs.k->includes(best.k)", notes=notes))["best.k"] == "integer 0..1"
    assert "holds a copy" in notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model M", "no class that can be a record"),
        ("model M class A end class B end", "could be any of A, B"),
        ("model M @Record() abstract class A end class B < A end", "A is abstract"),
        (
            "model M class A attributes t : Tuple(a : Integer) end",
            r"model.use:1:28: error: a record cannot hold A\.t",
        ),
        ("model M class A attributes t : Dat end", "no type 'Dat'"),
        ("model M abstract class B end class A attributes b : B end", "has no concrete subclass"),
        (
            'model M class A attributes @Multiplicity(value="many") t : Set(Real) end',
            "'many' is no multiplicity",
        ),
        ('model M class A attributes @Multiplicity(value="1..*") t : Real end', "does not fit the type"),
        ('model M class A attributes @Multiplicity(value="3..2") t : Set(Real) end', r"multiplicity 3\.\.2"),
        ("model M class A attributes n : Integer constraints inv r: m > 0 end", "unknown name 'm'"),
        (
            "model M class A attributes d : Date constraints inv r: d > '31/01/2024' end",
            "A::r: '31/01/2024' is no date",
        ),
        (
            "model M class A operations f() : Boolean = f() constraints inv r: f() end",
            "A::r: 'f' is recursive",
        ),
        ("model M class A end constraints context a, b : A inv r: a = b", "A::r: it is about all objects"),
        (
            "model M class A end class B end association L between A[*] B[1] end constraints context B inv r: a->notEmpty()",
            "B::r: 'a' leads out",
        ),
        (
            "model M class A end class B end associationclass L between A[*] B[1] end @Record() class C < A end",
            "cannot hold L",
        ),
        (CROSS + "bs->includes(best)", "A::chosen: 'includes' compares objects"),
    ],
)
def test_what_is_no_record_model_is_refused(load, text, message):
    with pytest.raises(PipeproofError, match=message):
        load(text)


def test_an_ecore_model():
    notes = []
    model = load_record_model(MODELS / "invoice.ecore", note=notes.append)
    assert outline(model) == {
        **{"email": "string 1", "kind": "Kind 0..1", "issued": "dateTime 0..1", "due": "date 0..1"},
        **{"items": "Item 1..5", "items.price": "double 0..1"},
    }
    email = model.class_named["Invoice"].attribute("email")
    assert (email.definition, email.tags) == ("Where it is sent.", ("PII", "Contact"))
    assert model.rules[0].definition == "A debit has positive items."
    assert notes == ["the constraint Item::inJava has no OCL body, and is not checked"]
    assert (
        reference_violations(
            model, {"email": "a@b", "kind": "debit", "due": "2024-01-31", "items": [{"price": 1}]}
        )
        == []
    )
    assert reference_violations(
        model, {"email": "ab", "kind": "debit", "due": "2024-02-03", "items": [{"price": -1}]}
    ) == [
        ("Invoice::email_hasAt", ""),
        ("Invoice::weekday", ""),
        ("Item::sameSign", "items[0]"),
    ]


def test_real_ecore_files_load_or_are_refused_with_a_reason(shared):
    loaded = 0
    for path in sorted((shared / "ecore/samples").rglob("*.ecore")):
        try:
            model = load_record_model(path)
        except PipeproofError as error:
            assert path.name in str(error)
        else:
            assert loads(dumps(model)) == model
            loaded += 1
    assert loaded >= 5


PIPELINE = """
pipeproof: 1
name: shop
inputs:
  sales:
    path: sales.csv
    fields:
      order id: {id: true}
      email: {type: string, tags: [pii]}
      size: {values: [S, M]}
      price: {type: float, range: "(0, 100]"}
      at: {type: dateTime, range: ["2024-01-01", "2025-01-01"]}
steps:
  - name: with_total
    derive: {derived: total, expression: price * count}
    pre: {counted: "input->forAll(r | r.count > 0)"}
    post:
      large: "output->forAll(r | r.total >= r.price)"
      some: "output->size() > 0"
"""


def test_a_table_of_a_pipeline_model(load, tmp_path):
    (tmp_path / "sales.csv").write_text(
        "order id,email,size,price,at,count\n1,a@b,S,1.5,2024-03-01 12:00,2\n"
    )
    notes = []
    last, first = load(PIPELINE, "model.yaml", notes=notes), load(PIPELINE, "model.yaml", "sales")
    assert (last.root, first.root, first.name) == ("WithTotal", "Sales", "shop_sales")
    assert [each.message for each in first.rules[:2]] == [
        "size is one of 'S', 'M'",
        "price is in (0.0, 100.0]",
    ]
    assert outline(last) == {
        **{"order id": "integer 1", "email": "string 0..1", "size": "string 0..1", "price": "double 0..1"},
        **{"at": "dateTime 0..1", "count": "integer 0..1", "total": "double 0..1"},
    }
    assert last.classes[0].attribute("email").tags == ("pii",)
    assert "'some' of 'with_total' is not about single rows" in notes[1]
    assert rules(last)["WithTotal::large"] == "self.total >= self.price"
    assert (
        reference_violations(first, {"order id": 1, "price": 100, "at": "2025-01-01T00:00:00Z", "count": 1})
        == []
    )
    broken = reference_violations(first, {"size": "L", "price": 0, "at": "2025-01-01T00:00:01Z", "count": 0})
    assert [rule for rule, _ in broken] == [
        "Sales.order id",
        "Sales::size_values",
        "Sales::price_range",
        "Sales::at_range",
        "Sales::with_total_counted",
    ]
    with pytest.raises(PipeproofError, match="Did you mean 'sales'"):
        load(PIPELINE, "model.yaml", "sale")
