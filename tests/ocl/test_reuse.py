"""Repeated searches are linear. Counted in reads of the world, not in seconds."""

import pytest

from pipeproof.errors import Position
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.instances import Instance, InstanceWorld
from pipeproof.ocl.interpreter import Interpreter
from tests.ocl.library_world import bare_model

BOOKS = 300


class CountingWorld(InstanceWorld):
    reads = 0

    def read(self, instance, feature):
        self.reads += 1
        return super().read(instance, feature)


@pytest.mark.parametrize(
    "text",
    [
        "books->forAll(a | books->select(b | b.pages = a.pages)->size() = 1)",
        "books->forAll(a | Book.allInstances()->exists(b | b.title <> '' and a.pages = b.pages))",
        "books->forAll(a | books->reject(b | b.pages < 0)->one(b | b.pages = a.pages))",
        "books->forAll(a | a.pages <= books.pages->max())",
    ],
)
def test_reads_grow_with_the_collection_and_not_with_its_square(text):
    model = bare_model()
    books = [Instance(model.classes["Book"], f"b{n}", {"pages": n, "title": "t"}) for n in range(BOOKS)]
    shelf, world = Instance(model.classes["Shelf"], "shelf", {"books": books}), CountingWorld(books)
    expression = compile_expression(text, Position("query"), model, {"self": shelf.cls})

    assert Interpreter(world).evaluate(expression, {"self": shelf}) is True
    assert world.reads < 10 * BOOKS


def test_nothing_is_remembered_from_one_evaluation_to_the_next():
    model = bare_model()
    shelf = Instance(model.classes["Shelf"], "shelf", {"books": []})
    expression = compile_expression("books->size()", Position("query"), model, {"self": shelf.cls})
    interpreter = Interpreter(InstanceWorld())

    assert interpreter.evaluate(expression, {"self": shelf}) == 0
    shelf.slots["books"].append(Instance(model.classes["Book"], "new"))
    assert interpreter.evaluate(expression, {"self": shelf}) == 1
