import pytest

from pipeproof.errors import ErrorList, PipeproofError, Position
from pipeproof.ocl.documents import document_imports, load_document
from pipeproof.ocl.instances import Instance, InstanceWorld
from pipeproof.ocl.interpreter import Interpreter
from tests.ocl.library_world import bare_model

ORIGIN = Position("rules.ocl")


def load(text):
    model = bare_model()
    return model, load_document(text, ORIGIN, model)


def book(model, **slots):
    return Instance(model.classes["Book"], "book", slots)


def test_an_invariant_keeps_its_name_comment_message_and_place():
    model, [rule] = load(
        "context b : Book\n  -- A book has pages.\n  inv filled(title + ' is empty'): b.pages > 0"
    )
    interpreter, variables = Interpreter(InstanceWorld()), {"self": book(model, title="Void", pages=0)}

    assert (rule.name, rule.comment, rule.text) == ("filled", "A book has pages.", "b.pages > 0")
    assert str(rule.position) == "rules.ocl:3:3"
    assert interpreter.evaluate(rule.body, variables) is False
    assert interpreter.evaluate(rule.message, variables) == "Void is empty"


def test_a_definition_may_come_after_its_use():
    model, [rule] = load("context Book inv: sheets = 5\ncontext Book def: sheets : Integer = pages div 2")

    assert Interpreter(InstanceWorld()).evaluate(rule.body, {"self": book(model, pages=10)}) is True


def test_a_context_may_rename_the_parameters():
    model, [rule] = load("context Book::lend(n : Integer) : Integer body: n * 2 post: result > n")
    interpreter, this = Interpreter(InstanceWorld()), book(model)

    assert interpreter.call(this, "lend", [7]) == 14
    assert interpreter.evaluate(rule.body, {"self": this, "days": 7, "result": 14}) is True


def test_all_faults_are_reported_with_their_lines():
    with pytest.raises(ErrorList) as caught:
        load("context Book\n inv: pagse > 0\n inv: true\n inv: title")

    assert [each.position.line for each in caught.value.errors] == [2, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("context Bok inv: true", "Did you mean 'Book'"),
        ("context Book def: title : String = ''", "already has 'title'"),
        ("context Novel def: title : Integer = 1", "does not fit Book::title"),
        ("context Book::lend() pre: true", "has 1 parameter"),
        ("context Book::lend(n : Integer) pre: result > 0", "unknown name 'result'"),
    ],
)
def test_faults(text, message):
    with pytest.raises(PipeproofError, match=message):
        load(text)


def test_imports_are_listed_and_not_opened():
    assert document_imports("import 'a.ecore'\nimport b : 'http://example.org/b'", ORIGIN) == [
        "a.ecore",
        "http://example.org/b",
    ]
