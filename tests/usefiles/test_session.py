"""The Python interface."""

import random
import re
from pathlib import Path

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.ocl.printer import NotExpressible
from pipeproof.usefiles import (
    Names,
    Session,
    identifier,
    literal,
    load_session,
    machine,
    plain,
    read_model,
    run_script,
)

MODEL = """model M
enum E { x, y }
abstract class Base end
class A < Base attributes s : String  i : Integer  r : Real  b : Boolean  e : E  o : OclAny
  n : Integer init: 7
operations
  down(n : Integer) : Integer = Set{n}->collect(x | self.down(x + 1))->sum()
  again() begin if true then self.again() end end
end
class B end
dataType Cell operations Cell(next : Cell) end
association R between Base[*] B[*] end
associationclass L between A[*] role la B[*] role lb end
association Loop between B[*] role back B[*] role forth derived = self.forth end
"""


@pytest.fixture(scope="module")
def model():
    return read_model(MODEL)


def test_files_become_objects_and_links(tmp_path):
    (tmp_path / "m.use").write_text(MODEL)
    (tmp_path / "one.soil").write_text(
        "!create a : A\n!a.i := 3\n?a.i\ncheck\nopen two.soil\nexit\n!destroy a"
    )
    (tmp_path / "two.soil").write_text("!new B('b')\n!insert (a, b) into R")

    session = load_session([tmp_path / "one.soil", tmp_path / "m.use"])

    a, b = session.state.objects.values()
    assert (a.cls.name, a.slots, b.position.line) == ("A", {"n": 7, "i": 3}, 1)
    assert [link.objects for link in session.state.links[session.model.associations["R"]].values()] == [
        (a, b)
    ]
    assert session.format(session.evaluate("b.base.oclAsType(A).i")) == "Bag{3} : Bag(Integer)"


def test_rejected_lines_are_returned_and_the_rest_runs(model):
    session = Session(model)

    faults = run_script(session, Path("s.soil"), "!create a : A\n!a.i := 'x'\ncreate b : B\n!a.i := 2")

    assert [each.position.line for each in faults] == [2, 3]
    assert session.evaluate("a.i") == 2


def test_loading_raises_for_a_rejected_line(tmp_path, model):
    (tmp_path / "s.soil").write_text("\n!create a : Nothing")

    with pytest.raises(PipeproofError, match=r"s.soil:2:13: error: there is no class"):
        load_session([tmp_path / "s.soil"], model)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("x := a.down(0)", "more than 2,000 levels"),
        ("a.again()", "more than 2,000 levels"),
        ("x := b.forth", "more than 2,000 levels"),
        ("x := Cell(null); for i in Sequence{1..5000} do x := Cell(x) end", "more than 1,000 levels"),
        ("while true do a.i := 1 end", "has not ended after 6,000 turns"),
        ("begin " * 2000 + "end " * 2000, "more than 1,000 levels"),
    ],
    ids=lambda each: each[:20],
)
def test_what_has_no_end_is_refused_and_taken_back(model, monkeypatch, statement, message):
    monkeypatch.setattr(machine, "MAX_TURNS", 6_000)
    session = Session(model)
    session.execute("create a : A; create b : B")

    with pytest.raises(PipeproofError, match=message):
        session.execute(f"a.i := 5; {statement}")

    assert session.evaluate("a.i") is None


def random_statement(chance):
    def name():
        return chance.choice(["a", "a", "a2", "b", "b", "v", "A1", "new", "set", "Set", "null"])

    values = [
        "'t'",
        r"'\'\u00e9\n'",
        r"'\q'",
        "'a' + 'b'",
        "1",
        "-0",
        "007",
        "2147483648",
        "-1.5e3",
        "1.",
        "true",
    ]
    values += ["null", "E::x", "E::z", "#y", "1 -- one", "a", "1;"]
    cls, space = chance.choice(["A", "B", "Base", "L", "Cell", "R"]), chance.choice(["", " ", "\t"])
    association, value = chance.choice(["R", "R", "L", "Loop", "A"]), chance.choice(values)
    target = f"{chance.choice(['', 'set '])}{name()}.{chance.choice('sirbeoz')}"
    others = [
        f"create {name()} : {cls}",
        f"new {cls}",
        f"new {cls} ('{name()}')",
        f"insert ({name()}, {name()}) into {association}",
        f"{name()} := {name()}",
    ]
    statement = chance.choice([f"{target} := {value}", chance.choice(others)])
    return space + re.sub(r" ?(:=|[,(]| :) ?", rf"{space}\1{space}", statement)


def trace(model, statements):
    session = Session(model)
    for statement in ["create a : A", "create b : B", *statements]:
        try:
            session.execute(statement)
        except PipeproofError as error:
            yield statement, error.message
        yield statement, [(name, each.cls, repr(each.slots)) for name, each in session.state.objects.items()]
        yield statement, [link.name for links in session.state.links.values() for link in links.values()]


def test_plain_statements_do_what_the_parser_would(model, monkeypatch):
    chance = random.Random(3)
    scripts = [[random_statement(chance) for _ in range(40)] for _ in range(40)]
    quick = [list(trace(model, each)) for each in scripts]

    monkeypatch.setattr(plain, "run", lambda *_: False)

    assert quick == [list(trace(model, each)) for each in scripts]


def test_a_generated_script_needs_no_parser(model, monkeypatch):
    monkeypatch.delattr(Session, "execute_parsed")
    lines = [
        "create a:A",
        " new B('b')",
        "a.s:='it\\'s'",
        "set a.r := -1.0E-4",
        "a.e := E::y",
        "insert(a,b) into R",
    ]

    assert run_script(Session(model), Path("s.soil"), "\n".join(f"!{line}" for line in lines)) == []


def test_any_text_gives_a_name_and_a_literal_that_read_back(model):
    chance, session, names = random.Random(5), Session(model), Names()
    pieces = [
        "",
        " ",
        "'",
        "\\",
        "\n",
        "\r",
        "\u2028",
        "é",
        "😀",
        "\0",
        "1",
        "a",
        "--",
        "end",
        "set",
        "self",
        "$",
    ]
    for _ in range(200):
        text = "".join(chance.choices(pieces, k=chance.randint(0, 3)))
        name = names.fresh(text)
        script = f"!create {name} : A\n!{name}.s := {literal(text)}"

        assert script.isascii()
        assert run_script(session, Path("s.soil"), script) == []
        assert session.evaluate(f"{name}.s") == text


def test_spelling():
    assert [identifier(each) for each in ["Zone 4", "1.0", "größe", "end", ""]] == [
        "Zone_4",
        "_1_0",
        "gro_e",
        "end_",
        "_",
    ]
    assert [literal(each) for each in [None, True, 1e-5, -(2**31)]] == [
        "null",
        "true",
        "1.0E-5",
        "(-2147483647 - 1)",
    ]
    with pytest.raises(NotExpressible):
        literal(2**31)
