import json

import pytest

from pipeproof.streams.catalog.compare import compare, compare_view
from tests.streams.catalog.models import ORDERS, STRUCTURE, edited, model_of

pytest.importorskip("z3")


def faults(comparison):
    return [(each.verdict, each.subject) for each in comparison.changes if each.verdict != "safe"]


def with_rules(rules):
    """Those without a context are about an Order."""
    parts = [each.strip() for each in rules.split(";;") if each.strip()]
    contexts = [each.split(" :: ") if " :: " in each else ("Order", each) for each in parts]
    return model_of(
        STRUCTURE + "".join(f"context {cls} inv r{n}: {rule}\n" for n, (cls, rule) in enumerate(contexts))
    )


@pytest.mark.parametrize(
    ("old", "new", "subject", "said"),
    [
        ("  code : String\n", "", "Order.code", "is removed"),
        ("code : String", "coupon : String", "Order.code", "is removed"),
        ("  age : Integer\n", "", "Customer.age", "is removed"),
        ("total : Real", "total : Integer", "Order.total", "from double to integer"),
        ("age : Integer", "age : Real", "Customer.age", "from integer to double"),
        ("placed : Date", "placed : String", "Order.placed", "from date to string"),
        ("code : String", "code : Sequence(String)", "Order.code", "to list of string"),
        ("@Required() id", "id", "Order.id", "weakened from 1 to 0..1"),
        ("Line[1..*]", "Line[*]", "Order.lines", "weakened from 1..* to 0..*"),
        ("lines ordered", "lines", "Order.lines", "no longer ordered"),
        ("GIFT", "GIFT, LOAN", "Kind", "new literal LOAN"),
        ("class Line", "class Firm < Customer end class Line", "Firm", "new kind of Customer"),
        ("  inv counted: count > 0\n", "", "Order::counted", "is removed"),
        ("discount <= 1", "discount <= 1.5", "Order::fraction", "is weakened"),
    ],
)
def test_what_breaks_a_consumer(old, new, subject, said):
    comparison = compare(model_of(ORDERS), model_of(edited(old, new)))
    assert faults(comparison) == [("breaking", subject)]
    assert said in str(comparison.changes[0])
    assert not comparison.is_safe


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("code : String", "code : String note : String", "Order.note is added"),
        ("code : String", "code : String @Required() note : String", "Order.note is added"),
        ("code : String", "@Required() code : String", "tightened from 0..1 to 1"),
        ("Line[1..*]", "Line[2..9]", "tightened from 1..* to 2..9"),
        (", GIFT", "", "no longer has the literal GIFT"),
        ("inv counted", "inv hasItems", "Order::counted is now called Order::hasItems"),
        ("count > 0", "0 < self.count", "Order::counted is reworded"),
        ("count > 0", "count > 5", "Order::counted is changed, and no weaker than before"),
        ("count > 0", "count > 0 inv small: count < 9", "Order::small is added"),
    ],
)
def test_what_is_safe_is_listed_too(old, new, said):
    comparison = compare(model_of(ORDERS), model_of(edited(old, new)))
    assert comparison.is_safe
    [change] = comparison.changes
    assert said in str(change)


def test_layout_order_and_definitions_are_no_change():
    changed = edited(
        "count > 0", "( count\n>0 ) -- why", "SALE, REFUND", "REFUND, SALE", "A fraction", "A share"
    )
    assert compare(model_of(ORDERS), model_of(changed)).changes == ()


EQUIVALENT = [
    ("count > 0", "count >= 1"),
    ("count > 0", "not (count <= 0)"),
    ("discount >= 0 and discount <= 1", "1.0 >= discount;; 0 <= discount"),
    ("kind = #SALE implies count > 0", "kind <> #SALE or count > 0"),
    ("kind = #SALE implies count > 0", "if kind = Kind::SALE then count > 0 else true endif"),
    ("kind <> #GIFT", "kind = #SALE or kind = #REFUND"),
    ("Set{'a', 'b'}->includes(code)", "code = 'b' or code = 'a'"),
    ("code.isDefined()", "code <> null"),
    ("id.size() > 0", "id <> ''"),
    ("labels->notEmpty()", "labels->size() >= 1"),
    ("lines->forAll(l | l.price > 0)", "not lines->exists(each | not (each.price > 0))"),
    ("lines->forAll(l | l.quantity > 0)", "lines->select(quantity <= 0)->isEmpty()"),
    ("lines->forAll(l | l.quantity > 0)", "Line :: quantity > 0"),
    ("lines.quantity->forAll(q | q < count)", "Line :: quantity < owner.count"),
    ("customer.isDefined() implies customer.age >= 18", "Customer :: age > 17"),
    (
        "lines->collect(l | l.price * l.quantity)->sum() = total",
        "let sum = lines->collect(quantity * price)->sum() in total = sum",
    ),
    ("lines->one(quantity > 5)", "lines->select(l | 5 < l.quantity)->size() = 1"),
    ("due >= placed", "placed.daysUntil(due) >= 0"),
    ("placed > '2020-01-31'", "placed >= '2020-02-01'"),
    ("id.matches('[0-9]{2}')", "id.matches('^\\\\d\\\\d$')"),
    ("count.abs() <= 3", "count >= -3 and count <= 3"),
    ("Set{1..5}->includes(count)", "count > 0 and count < 6"),
]
STRONGER = [
    ("discount <= 1", "discount < 0.5"),
    ("total >= 0", "total > 0"),
    ("", "count > 0"),
    ("count > 0 or paid", "count > 0"),
    ("count.isUndefined() or count > 0", "count > 0"),
    ("kind = #SALE implies lines->size() >= 2", "kind <> #GIFT implies lines->size() = 2"),
    ("lines->size() <= 10", "lines->size() <= 7"),
    ("count > 0", "count > customer.age;; Customer :: age >= 0"),
    ("lines->exists(quantity > 1)", "lines->forAll(quantity > 1)"),
    ("lines->forAll(a, b | a.quantity - b.quantity < 10)", "Line :: quantity > 0 and quantity < 9"),
    ("lines.price->sum() > 0", "lines.price->sum() > 10"),
    ("lines->first().quantity > 0", "lines->first().quantity > 1"),
    ("lines->isUnique(quantity) or paid", "lines->isUnique(quantity)"),
    ("Set{'EUR', 'USD', 'GBP'}->includes(code)", "Set{'EUR', 'USD'}->includes(code)"),
    ("code.size() = 3", "Set{'EUR', 'USD'}->includes(code)"),
    ("code.matches('[A-Z]+')", "code.matches('[A-Z]{3}')"),
    ("code.size() <= 255", "code.size() <= 40"),
    ("code.startsWith('A')", "code.startsWith('AB')"),
    ("code = code.toUpper() or paid", "code = code.toUpper()"),
    ("placed.daysUntil(due) <= 30", "due <= placed.plusDays(7)"),
    ("placed.year() >= 2000", "placed.year() >= 2020"),
    ("seen < '2030-01-01T00:00:00'", "seen < '2029-01-01T00:00:00'"),
    ("Line :: price * quantity >= 0", "Line :: price >= 0 and quantity > 0"),
    ("total + discount <= 100", "total <= 99 and discount <= 1"),
    ("count.mod(2) = 0", "count.mod(4) = 0"),
]


@pytest.mark.parametrize(("one", "other"), EQUIVALENT)
def test_a_rule_in_other_words_is_no_break(one, other):
    assert faults(compare(with_rules(one), with_rules(other))) == []
    assert faults(compare(with_rules(other), with_rules(one))) == []


@pytest.mark.parametrize(("weak", "strong"), STRONGER)
def test_a_stronger_rule_is_safe_and_a_weaker_one_breaks(weak, strong):
    assert faults(compare(with_rules(weak), with_rules(strong))) == []
    assert "breaking" in dict(faults(compare(with_rules(strong), with_rules(weak))))


def test_a_weakened_rule_comes_with_a_record_that_only_the_new_version_accepts():
    [change] = compare(with_rules("Customer :: age >= 18"), with_rules("Customer :: age >= 17")).changes
    assert change.example == {"customer": {"age": 17}}


def test_not_a_number_passes_a_negated_comparison():
    [change] = compare(with_rules("total >= 0"), with_rules("not (total < 0)")).changes
    assert (change.verdict, change.example) == ("breaking", {"total": "NaN"})


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("id.matches('(?i)a+')", "id.matches('(?i)aa*')", "may no longer hold"),
        ("total > 0 and total < 9 and total / 3 * 3 = total", "total > 0 and total < 9", "doubles are exact"),
    ],
)
def test_what_cannot_be_decided_is_listed_and_is_not_safe(old, new, said):
    comparison = compare(with_rules(old), with_rules(new))
    assert faults(comparison) == [("undecided", "Order::r0")]
    assert said in str(comparison.changes[0])
    assert not comparison.is_safe


def test_a_multiplicity_can_take_over_from_a_rule():
    old = model_of(ORDERS + "context Order inv coded: code.isDefined() and lines->size() < 4")
    assert compare(old, model_of(edited("code :", "@Required() code :", "Line[1..*]", "Line[1..3]"))).is_safe


def test_a_rule_is_weakened_through_an_operation_that_it_calls():
    old = edited(
        "end\nclass Customer",
        "operations least() : Integer = 3\nend\nclass Customer",
        "count > 0",
        "count > least()",
    )
    assert faults(compare(model_of(old), model_of(edited("= 3", "= 2", text=old)))) == [
        ("breaking", "Order::counted")
    ]
    assert compare(model_of(old), model_of(edited("= 3", "= 4", text=old))).is_safe


def test_a_rule_that_moves_to_a_subclass_no_longer_covers_the_rest():
    both = edited("class Line", "class Firm < Customer attributes vat : String end class Line")
    general, special = (model_of(f"{both} context {cls} inv adult: age > 17") for cls in ("Customer", "Firm"))
    assert faults(compare(general, special)) == [("breaking", "Customer::adult")]
    assert compare(special, general).is_safe
    assert faults(compare(model_of(both), model_of(ORDERS))) == [("breaking", "Firm.vat")]


def test_a_rule_holds_at_every_depth_of_a_recursive_model():
    tree = "model M @Record() class N attributes v : Integer end composition C between N[0..1] role up N[*] role below end constraints context N inv r: "
    assert compare(model_of(tree + "v > 0"), model_of(tree + "v > 1")).is_safe
    top_levels = "up.isUndefined() or up.up.isUndefined() or up.up.up.isUndefined() or up.up.up.up.isUndefined() implies v > 0"
    assert not compare(model_of(tree + "v > 0"), model_of(tree + top_levels)).is_safe


@pytest.mark.parametrize(
    ("view", "old", "new", "broken"),
    [
        (["id"], "  code : String\n", "", []),
        (["id", "code"], "  code : String\n", "", ["Order.code"]),
        (["id"], "GIFT", "GIFT, LOAN", []),
        (["kind"], "GIFT", "GIFT, LOAN", ["Kind"]),
        (["count"], "discount <= 1", "discount <= 2", []),
        (["discount"], "discount <= 1", "discount <= 2", ["Order::fraction"]),
        (["lines.price"], "quantity > 0", "quantity >= 0", []),
        (["lines.price"], "Line[1..*]", "Line[*]", ["Order.lines"]),
        (["customer.name"], "age : Integer", "age : String", []),
    ],
)
def test_a_view_breaks_only_on_what_it_reads(view, old, new, broken):
    assert [
        subject for _, subject in faults(compare_view(model_of(ORDERS), model_of(edited(old, new)), view))
    ] == broken


def test_a_view_is_owed_its_part_of_a_wider_rule():
    old, new = with_rules("count > 0 and total > 0"), with_rules("total > 0")
    assert faults(compare_view(old, new, ["count"])) == [("breaking", "Order::r0")]
    assert compare_view(old, new, ["total"]).is_safe


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.use").write_text(ORDERS)
    (tmp_path / "new.use").write_text(edited("code : String", "note : String"))
    return tmp_path


def test_the_command_needs_no_catalog(cli, files):
    result = cli("catalog", "compare", "old.use", "new.use")
    assert (result.exit_code, result.stdout.splitlines()) == (
        1,
        [
            "breaking   Order.code is removed",
            "safe       Order.note is added",
            "a consumer can break: 1 breaking, 1 safe",
        ],
    )
    assert cli("catalog", "compare", "old.use", "old.use").exit_code == 0
    assert cli("catalog", "compare", "old.use", "new.use", "--view", "id", "--view", "lines").exit_code == 0
    assert cli("catalog", "compare", "old.use", "absent.use").exit_code == 2
    assert cli("catalog", "compare", "old.use", "new.use", "-o", "report.json").exit_code == 1
    report = json.loads((files / "report.json").read_text())
    assert (report["format"], report["safe"], report["changes"][0]["subject"]) == (1, False, "Order.code")
    assert not (files / "catalog.db").exists()


def test_tables_of_pipeline_models_compare(cli, files):
    for name, limit in (("old", 100), ("new", 120)):
        fields = f"{{age: {{type: integer, range: [0, {limit}]}}}}"
        (files / f"{name}.yaml").write_text(
            f"pipeproof: 1\ninputs:\n  people: {{fields: {fields}}}\nsteps:\n  - {{name: sorted, sort: {{by: age}}}}\n"
        )
    assert cli("catalog", "compare", "new.yaml", "old.yaml", "--record", "people").exit_code == 0
    result = cli("catalog", "compare", "old.yaml", "new.yaml", "--record", "people")
    assert (result.exit_code, "People::age_range is weakened" in result.stdout) == (1, True)
