"""A small model with objects, built without any modelling language."""

from functools import cache

from pipeproof.errors import Position
from pipeproof.ocl.documents import load_document
from pipeproof.ocl.instances import Instance, InstanceWorld
from pipeproof.ocl.model import Class, Feature, Model, Operation
from pipeproof.ocl.types import INTEGER, STRING, CollectionType, EnumType, Kind
from pipeproof.ocl.values import EnumValue

DEFINITIONS = """
context Book
  def: label() : String = title
  def: isLong : Boolean = pages > 300
  def: chain(n : Integer) : Integer = if n = 0 then 0 else 1 + chain(n - 1) endif
context Novel
  def: label() : String = title + ' (novel)'
"""


def bare_model():
    genre = EnumType("Genre", ("fact", "fiction"))
    book, shelf = Class("Book"), Class("Shelf")
    novel = Class("Novel", [book])
    features = [
        Feature("title", STRING),
        Feature("pages", INTEGER),
        Feature("genre", genre),
        Feature("sequel", book, is_navigation=True),
    ]
    book.features = {each.name: each for each in features}
    book.operations["lend"] = Operation("lend", [("days", INTEGER)], INTEGER)
    novel.features["hero"] = Feature("hero", STRING)
    shelf.features["books"] = Feature("books", CollectionType(Kind.ORDERED_SET, book), is_navigation=True)
    shelf.features["width"] = Feature("width", INTEGER)
    return Model("Library", {each.name: each for each in (book, novel, shelf)}, {"Genre": genre})


@cache
def library():
    model = bare_model()
    load_document(DEFINITIONS, Position("definitions.ocl"), model)
    book, novel, shelf = model.classes.values()
    fiction = EnumValue(model.enums["Genre"], "fiction")
    atlas = Instance(book, "atlas", {"title": "Atlas", "pages": 80})
    tides = Instance(novel, "tides", {"title": "Tides", "pages": 410, "genre": fiction, "hero": "Ada"})
    shore = Instance(novel, "shore", {"title": "Shore", "genre": fiction, "sequel": tides})
    top = Instance(shelf, "top", {"books": [tides, atlas, shore], "width": 100})
    variables = {each.name: each for each in (atlas, tides, shore, top)}
    return model, InstanceWorld(variables.values()), variables
