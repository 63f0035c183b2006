"""The OCL and the structure of any Ecore model, as `check` and `eval --model` see them."""

import json
from pathlib import Path

import pytest

from pipeproof.cli.ecore_files import check_ecore, load_ecore_world
from pipeproof.errors import PipeproofError, Position
from pipeproof.metamodel.ecore import xmlfile
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.dialect import ECLIPSE
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.values import format_value
from tests import emf
from tests.metamodel.ecore_text import (
    ECORE,
    attribute,
    data_type,
    eclass,
    element,
    enum,
    instance,
    ocl,
    operation,
    package,
    reference,
)

MANY = {"upperBound": -1}
DERIVED = {"derived": "true", "volatile": "true", "transient": "true"}
SHOP = instance(
    "Shop",
    element("items", name="pen", price=2, size="big one"),
    element("items", name="ink", price=-1, goesWith="//@items.0"),
    element("items", **{"xsi:type": "m:Gift"}, name="cup", price=6),
)


def shop(*of_item, of_gift=(), others=()):
    return package(
        enum("Size", small="small", big="big one"),
        eclass("Shop", reference("items", "Item", containment="true", **MANY)),
        eclass(
            "Item",
            *of_item,
            attribute("name", "EString"),
            attribute("price", "EInt"),
            attribute("size", "#//Size"),
            reference("goesWith", "Item", **MANY),
        ),
        eclass("Gift", *of_gift, eSuperTypes="#//Item"),
        *others,
    )


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(ecore, xmi=SHOP, rules=None):
        texts = {Path("m.ecore"): ecore, Path("x.xmi"): xmi, Path("r.ocl"): rules}
        return [path for path, text in texts.items() if text and path.write_text(text, encoding="utf-8")]

    return save


def report(paths):
    text, code = check_ecore(paths, "json")
    return json.loads(text) | {"code": code}


def failures(paths):
    found = report(paths)
    assert found["errors"] == []
    assert found["complete"]
    failed = [(c["name"], e["object"], e["message"]) for c in found["conditions"] for e in c["examples"]]
    assert found["code"] == bool(failed) == (not found["passed"])
    return failed


def evaluate(paths, text):
    loaded = load_ecore_world(paths)
    expression = compile_expression(text, Position("<test>"), loaded.model, loaded.types, dialect=ECLIPSE)
    return format_value(Interpreter(loaded.world, ECLIPSE).evaluate(expression, loaded.values), loaded.world)


@pytest.mark.parametrize(
    "source",
    [f"{ECORE}/OCL", f"{ECORE}/OCL/Pivot", f"{ECORE}/OCL/LPG", "http://www.eclipse.org/ocl/examples/OCL"],
)
def test_an_invariant_holds_for_subclasses_too(saved, source):
    assert failures(saved(shop(ocl(source, Cheap="price < 5", Named="name <> null")))) == [
        ("Cheap", "Gift('cup')", "Cheap does not hold")
    ]


def test_the_text_report_names_file_line_and_object(saved):
    assert check_ecore(saved(shop(ocl(Priced="price >= 0")))) == (
        "x.xmi:4: failed: Item('ink'): Priced does not hold [Item::Priced]\n"
        "Checked 1 condition on 4 objects: 1 violation.\n",
        1,
    )


@pytest.mark.parametrize(
    "details",
    [
        {"Priced": "price >= 0", "Priced$message": "name + ' costs ' + price.toString()"},
        {"Priced": "Tuple{message : String = name + ' costs -1', status : Boolean = price >= 0}.status"},
    ],
)
def test_messages(saved, details):
    assert failures(saved(shop(ocl(**details)))) == [("Priced", "Item('ink')", "ink costs -1")]


def test_an_undefined_invariant_fails(saved):
    failed = failures(saved(shop(ocl(Matched="goesWith->first().price > 0"))))
    assert [(name, "undefined" in message) for _, name, message in failed] == [
        ("Item('pen')", True),
        ("Gift('cup')", True),
    ]


def test_an_operation_with_the_signature_of_a_validator_is_an_invariant(saved):
    def priced(body):
        return operation("priced", "EBoolean", ocl(body=body), chain="EDiagnosticChain", context="EMap")

    failed = failures(saved(shop(priced("price >= 0"), of_gift=[priced("price = 0")])))
    assert [name for _, name, _ in failed] == ["Item('ink')", "Gift('cup')"]


def test_an_invariant_of_a_data_type_holds_for_each_value(saved):
    even = data_type("Even", "int", ocl(IsEven="self.mod(2) = 0"))
    metamodel = package(even, eclass("Box", attribute("sizes", "#//Even", **MANY)))
    assert failures(saved(metamodel, instance("Box", "<sizes>2</sizes><sizes>3</sizes>"))) == [
        ("sizes::IsEven", "Box(/)", "sizes is 3: IsEven does not hold")
    ]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("items.doubled", "Sequence{4,-2,12}"),
        ("items.total(3)", "Sequence{6,-3,0}"),
        ("items->first().total('x')", "'x'"),
        ("items->first().factorial(5)", "120"),
        ("items.label", "Sequence{'pen!','ink!','cup!'}"),
        ("items->at(2).partners.name", "Sequence{'pen'}"),
        ("items->select(size = Size::big).name", "Sequence{'pen'}"),
        ("items->select(size = m::Size::small)->size()", "2"),
        ("Item.allInstances()->size()", "3"),
        ("items->first().oclContainer() = self", "true"),
        ("items->first().Shop = self", "true"),
        ("items->first().Item.name", "Bag{'ink'}"),
        ("true or true xor true", "false"),
    ],
)
def test_derived_features_operations_and_navigation(saved, expression, value):
    metamodel = shop(
        operation("total", "EInt", ocl(body="price * n"), n="EInt"),
        operation("total", "EString", ocl(body="text"), text="EString"),
        operation("factorial", "EInt", ocl(body="if n < 2 then 1 else n * factorial(n - 1) endif"), n="EInt"),
        attribute("doubled", "EInt", ocl(derivation="price * 2"), **DERIVED),
        attribute("label", "EString", ocl(initial="name + '!'")),
        reference("partners", "Item", ocl(derivation="goesWith->asSet()"), **DERIVED, **MANY),
        of_gift=[operation("total", "EInt", ocl(body="0"), n="EInt")],
    )
    assert evaluate(saved(metamodel), expression) == value


def test_a_stored_value_wins_over_an_initial_one(saved):
    metamodel = package(eclass("Box", attribute("label", "EString", ocl(initial="'plain'"))))
    assert evaluate(saved(metamodel, instance("Box", label="own")), "label") == "'own'"


def test_multiplicities_ids_and_keys_fail_where_they_fail_in_emf(saved):
    metamodel = package(
        eclass(
            "Box",
            attribute("code", "EString", iD="true"),
            attribute("label", "EString", lowerBound=1),
            attribute("count", "EInt", lowerBound=1),
            attribute("sides", "EInt", unique="false", lowerBound=1, upperBound=2),
            reference("inner", "Box", containment="true", eKeys="#//Box/label", **MANY),
        )
    )
    side = "<sides>1</sides>"

    def boxes(code, label, sides, /, **outer):
        first = element("inner", side, code="a", label="x")
        return instance("Box", side * sides, first, element("inner", side, code=code, label=label), **outer)

    cases = {
        None: boxes("b", "y", 2, label="z"),
        "label is required": boxes("b", "y", 2),
        "sides needs at least 1 value(s), and has 0": boxes("b", "y", 0, label="z"),
        "sides takes at most 2 values, and has 3": boxes("b", "y", 3, label="z"),
        "the id 'a' is already that of Box //@inner.0": boxes("a", "y", 2, label="z"),
        "two of its inner have the key 'x'": boxes("b", "x", 2, label="z"),
    }
    for number, (expected, text) in enumerate(cases.items()):
        assert [each[2] for each in failures(saved(metamodel, text))] == ([expected] if expected else [])
        Path("x.xmi").rename(f"{number}.xmi")
    findings = emf.validate("m.ecore", *(f"{number}.xmi" for number in range(len(cases))))
    assert {Path(each.partition(":")[0]).stem for each in findings} == set("12345")


def test_what_only_java_could_judge_is_skipped_and_said_so(saved):
    metamodel = shop(
        ocl(ECORE, constraints="InJava Taxed"),
        ocl(Taxed="tax > 0"),
        attribute("tax", "EInt", **DERIVED),
    )
    found = report(saved(metamodel))
    assert (found["code"], found["complete"]) == (0, False)
    assert {each["name"]: each["reason"] for each in found["conditions"]} == {
        "InJava": "it has no OCL body",
        "Taxed": "Item::tax is derived, but not in OCL",
    }


def test_a_fault_is_shown_at_its_place_and_the_rest_is_still_checked(saved):
    paths = saved(shop(ocl(Priced="price >= 0", Misspelt="1 < 2 and\n  prise > 0")))
    found = report(paths)
    [error] = found["errors"]
    assert paths[0].read_text().split("\n")[error["line"] - 1][error["column"] - 1 :].startswith("prise")
    assert (found["code"], error["hint"]) == (2, "Did you mean 'price'?")
    assert [each["status"] for each in found["conditions"]] == ["failed", "skipped"]


def test_a_derivation_that_never_ends_is_refused(saved):
    endless = attribute("endless", "EInt", ocl(derivation="endless + 1"), **DERIVED)
    text, code = check_ecore(saved(shop(ocl(Ends="endless > 0"), endless)))
    assert code == 2
    assert "m.ecore" in text.split("\n")[0]
    assert "2,000" in text


RULES = """import 'm.ecore'
package m
context Item
def: isFree : Boolean = price <= 0
def: times(n : Integer) : Integer = price * n
inv NotFree(name + ' is free'): not isFree
inv Taxed: tax = times(2)
context it : Gift
inv Small: it.total(2) < 12 and it.total() = 6
context Item::tax : Integer
derive: price + price
context Item::total() : Integer
body: price
context Item::total(count : Integer) : Integer
pre: count > 0
body: times(count)
endpackage
"""
DECLARED = (
    operation("total", "EInt", n="EInt"),
    operation("total", "EInt"),
    attribute("tax", "EInt", **DERIVED),
)


@pytest.mark.parametrize("text", [RULES, "\ufeff" + RULES.replace("\n", "\r\n\t")])
def test_complete_ocl_adds_rules_definitions_and_bodies(saved, text):
    paths = saved(shop(*DECLARED), rules=text)
    expected = [("NotFree", "Item('ink')", "ink is free"), ("Small", "Gift('cup')", "Small does not hold")]
    assert failures(paths) == failures(paths[::-1]) == failures(paths[1:]) == expected
    assert evaluate(paths, "items.times(10)") == "Sequence{20,-10,60}"


def test_complete_ocl_imports_other_rules(saved):
    Path("base.ocl").write_text("import 'm.ecore' import 'r.ocl' context Item def: low : Boolean = price < 0")
    assert len(failures(saved(shop(), rules="import 'base.ocl' context Item inv High: not low"))) == 1


def test_rules_about_ecore_are_checked_on_the_metamodel(saved):
    rules = f"import '{ECORE}' context EClass inv HasFeatures: eStructuralFeatures->notEmpty()"
    assert [name for _, name, _ in failures(saved(shop(), None, rules))] == ["EClass('Gift')"]


def test_rules_without_a_metamodel_ask_for_it(saved):
    [error] = report(saved(None, None, "context Item inv: true context Shop inv: true"))["errors"]
    assert "Name its .ecore file" in error["hint"]


@pytest.mark.parametrize("uri", ["http://localhost/m.ecore", "file://localhost/m.ecore", "//localhost/m.ocl"])
def test_a_remote_import_or_type_is_refused(saved, monkeypatch, uri):
    monkeypatch.setattr("socket.socket", None)
    for paths in (saved(shop(), rules=f"import '{uri}'"), saved(shop(reference("far", f"{uri}#//Far")))[:1]):
        with pytest.raises(PipeproofError, match="is remote, and is never opened"):
            check_ecore([path for path in paths if path.suffix == ".ocl"] or paths)


def test_entities_in_a_metamodel_are_not_expanded(saved):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    text = shop().replace("\n", f'\n<!DOCTYPE x [<!ENTITY e0 "a">{entities}]>', 1).replace('"Shop"', '"&e9;"')
    with pytest.raises(PipeproofError, match=r"m\.ecore:2: error: a DOCTYPE is not allowed"):
        check_ecore(saved(text))


def test_nesting_is_read_up_to_its_limit(saved):
    metamodel = package(eclass("Box", reference("inner", "Box", containment="true")))

    def nested(depth):
        return saved(metamodel, instance("Box", "<inner>" * (depth - 1) + "</inner>" * (depth - 1)))

    assert report(nested(xmlfile.MAX_DEPTH))["objects"] == xmlfile.MAX_DEPTH
    with pytest.raises(PipeproofError, match="nested more than 200 deep"):
        check_ecore(nested(xmlfile.MAX_DEPTH + 1))


@pytest.mark.parametrize("uri", ["http://localhost/models/m.ecore", "urn:m", "platform:/resource/p/m.ecore"])
def test_a_local_copy_stands_in_for_a_uri(saved, uri):
    assert len(failures(saved(shop(), rules=f"import '{uri}' context Item inv Priced: price >= 0"))) == 1
