"""Reading `.use` files."""

import pytest

from pipeproof.errors import ErrorList, PipeproofError
from pipeproof.usefiles import Session, load_model, read_model

TWO = "class A end class B end"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("class A end enum A { x }", "already has 'A'"),
        ("class A < B end class B < A end", "inherit from itself"),
        ("class A attributes from : Integer end", "'from' is reserved"),
        ("class A attributes größe : Integer end", "only ASCII"),
        ("class A attributes n : Intger end", "Did you mean 'Integer'"),
        ("class A attributes n : Real end class B < A attributes n : Real end", "already has an attribute"),
        ("class A operations f(x : Real) end class B < A operations f(x : Integer) end", "does not fit A::f"),
        ("class A operations f() = 1 end", "needs a result type"),
        ("class A operations f() begin x := 1 end end", "declare x : Integer"),
        ("class A attributes n : Real operations f() begin self.n := n end end", "write 'self.'"),
        ("class A operations f() : Real begin result := 'a' end end", "declared as Real"),
        ("class A end association R between A[*] A[*] end", "two roles called 'a'"),
        (f"{TWO} association R between A[2..1] B[*] end", "lower bound is above"),
        (f"{TWO} association R between A[1] B[*] subsets x end", "no end 'x'"),
        ("class A end constraints context A inv: 1", "must be Boolean"),
        ("class A end constraints context A inv x: true inv x: true", "already has an invariant"),
        ("class A operations f(x : Real) end constraints context A::f() pre: true", r"\(x : Real\)"),
        ("class A attributes n : Real operations f() pre: n@pre > 0 end", "only in a postcondition"),
        ("dataType D operations D(x : Real) end dataType E < D operations E(x : Real) end", "passes on"),
        ("class A", "ends too early"),
    ],
)
def test_a_fault_is_named_with_its_place(text, message):
    with pytest.raises(PipeproofError, match=message) as caught:
        read_model(f"model M\n{text}")

    assert (caught.value.position.file, caught.value.position.line) == ("model.use", 2)


def test_independent_faults_are_reported_together():
    with pytest.raises(ErrorList) as caught:
        read_model("model M class A end constraints\ncontext A inv: x\ncontext B inv: true\ncontext A inv: y")

    assert [each.position.line for each in caught.value.errors] == [2, 3, 4]


def test_the_order_is_free_and_most_keywords_are_not_reserved():
    model = read_model(
        """model M
        association R between URLPage[*] Site[1] end
        constraints context Site inv: uRLPage->forAll(class = #role)
        @Note(text="for a plugin")
        class URLPage < Page attributes class : Kind  role : Real derive: 1  aggregation : Real end
        class Site end class Page end enum Kind { role }"""
    )

    assert list(model.classes["URLPage"].attributes) == ["class", "role", "aggregation"]


def test_unnamed_constraints_are_numbered_through_the_model():
    model = read_model(f"model M {TWO} constraints context B inv: true inv x: true context A inv: true")

    assert list(model.invariants) == ["B::inv1", "B::x", "A::inv2"]


def test_imports(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "units.use").write_text("model Units enum Unit { kg } class Scale end")
    (tmp_path / "lib" / "goods.use").write_text(
        'import Unit from "units.use" model Goods class Good attributes unit : Unit constraints inv: true end'
    )
    (tmp_path / "shop.use").write_text('import { Good } from "lib/goods.use" model Shop')
    session = Session(load_model(tmp_path / "shop.use"))

    session.execute("g := new Good; g.unit := Units#Unit::kg")

    assert session.format(session.evaluate("g.unit")) == "Unit::kg : Unit"
    assert list(session.model.invariants) == ["Good::inv1"]
    with pytest.raises(PipeproofError, match="no class 'Scale'"):
        session.execute("new Scale")


@pytest.mark.parametrize(("target", "message"), [("m.use", "in a cycle"), ("absent.use", "there is no file")])
def test_a_bad_import(tmp_path, target, message):
    (tmp_path / "m.use").write_text(f'import * from "{target}" model M')

    with pytest.raises(PipeproofError, match=message):
        load_model(tmp_path / "m.use")
