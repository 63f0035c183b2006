"""Definitions, the vocabulary of tags, and search.

A version never changes, so what is defined or tagged here is kept beside it, and holds for all versions.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import sqlalchemy as sa

from pipeproof.errors import PipeproofError, did_you_mean
from pipeproof.streams.catalog import schema
from pipeproof.streams.catalog.entries import Element, Tag
from pipeproof.streams.catalog.errors import not_found
from pipeproof.streams.catalog.store import Acting, Reading, Store, route

FIRST_TAGS = {
    "PII": "Identifies a person, alone or together with other data",
    "Confidential": "Only for those who need it for their work",
}


class Glossary(Store):
    @route("GET", "/vocabulary")
    def vocabulary(self) -> list[Tag]:
        """List the tags that may be used."""
        with self._reading() as work:
            tags = [Tag(*row) for row in work.rows(schema.vocabulary)]
        return sorted(tags, key=lambda tag: tag.name.casefold())

    @route("POST", "/vocabulary")
    def add_tag(self, tag: str, definition: str = "") -> None:
        """Add a tag to the vocabulary, or give it another definition."""
        if not (0 < len(tag) <= 64 and tag.isprintable() and tag == tag.strip()):
            raise PipeproofError(f"{tag!r} cannot be a tag", hint="Use 1 to 64 characters, on one line.")
        with self._acting() as work:
            work.require_admin("change the vocabulary")
            if not (known := _spellings(work).get(tag.casefold())):
                work.add(schema.vocabulary, name=tag, definition=definition)
            elif definition:
                work.update(schema.vocabulary, known, definition=definition)

    @route("DELETE", "/vocabulary")
    def remove_tag(self, tag: str) -> None:
        """Remove a tag that nothing carries from the vocabulary."""
        with self._acting() as work:
            work.require_admin("change the vocabulary")
            [tag] = controlled(work, [tag])
            declared = work.execute(sa.select(schema.elements.c.model, schema.elements.c.tags))
            users = {row.model for row in declared if tag in row.tags}
            if users := users | {row.model for row in work.rows(schema.taggings, tag=tag)}:
                raise PipeproofError(f"the tag {tag} is in use, by {', '.join(sorted(users))}")
            work.remove(schema.vocabulary, name=tag)

    @route("PUT", "/models/{model}/definition")
    def define(self, model: str, definition: str, element: str = "") -> None:
        """Define a model or one of its elements. An empty text brings back the model's own definition."""
        with self._acting() as work:
            element = _own_element(work, model, element).name
            work.remove(schema.definitions, model=model, element=element)
            if definition.strip():
                work.add(schema.definitions, model=model, element=element, text=definition.strip())

    @route("POST", "/models/{model}/tags")
    def tag(self, model: str, tag: str, element: str = "") -> None:
        """Tag a model or one of its elements."""
        with self._acting() as work:
            element = _own_element(work, model, element).name
            work.put(schema.taggings, model=model, element=element, tag=controlled(work, [tag])[0])

    @route("DELETE", "/models/{model}/tags")
    def untag(self, model: str, tag: str, element: str = "") -> None:
        """Take off a tag that was added in the catalog."""
        with self._acting() as work:
            found, [tag] = _own_element(work, model, element), controlled(work, [tag])
            if not work.remove(schema.taggings, model=model, element=found.name, tag=tag):
                label = found.name or model
                if tag in found.tags:
                    hint = "Take it out of the file, and register that."
                    raise PipeproofError(f"{label} has the tag {tag} from the model itself", hint=hint)
                raise PipeproofError(f"{label} does not have the tag {tag}")

    @route("GET", "/search")
    def search(self, query: str = "", tag: str | None = None) -> list[Element]:
        """Find channels, and the elements of the latest versions, that have all the words. Best first."""
        with self._reading() as work:
            tags = controlled(work, [tag]) if tag else []
            found = latest_elements(work)
            for row in sorted(work.rows(schema.channels)):
                found.append(
                    Element(row.model, row.version, row.name, "channel", row.transport, row.definition, ())
                )
        words = query.casefold().split()
        if not words and not tags:
            return [each for each in found if each.kind in ("model", "channel")]
        ranked = [(_rank(each, words), each) for each in found if set(tags) <= set(each.tags)]
        return [each for rank, each in sorted(ranked, key=lambda pair: -pair[0]) if rank]


def _rank(element: Element, words: Sequence[str]) -> int:
    """Zero for no match. The names around an element narrow a search, but alone they find nothing."""
    own = re.split(r"\.|::", element.name or element.model, maxsplit=1)[-1].casefold()
    full, said = (
        element.name.casefold(),
        " ".join([element.definition, element.detail, *element.tags]).casefold(),
    )

    def points(word: str) -> int:
        if word in (own, full):
            return 4
        return 2 if word in own else int(word in said or (word in full and word not in around))

    around = f"{element.model.casefold()} {full.removesuffix(own)}"
    if not all(points(word) or word in around for word in words):
        return 0
    return sum(map(points, words)) if words else 1


def _spellings(work: Reading) -> dict[str, str]:
    return {row.name.casefold(): row.name for row in work.rows(schema.vocabulary)}


def controlled(work: Reading, tags: Iterable[str], user: str = "") -> list[str]:
    """The tags as the vocabulary spells them."""
    known, tags = _spellings(work), list(tags)
    for tag in tags:
        if tag.casefold() not in known:
            advice = "An administrator can add it with `pipeproof catalog vocabulary add`."
            hint = " ".join(filter(None, [did_you_mean(tag, known.values()), advice]))
            raise PipeproofError(
                f"the tag {tag!r}{user and f' of {user}'} is not in the vocabulary", hint=hint
            )
    return list(dict.fromkeys(known[tag.casefold()] for tag in tags))


def read_elements(work: Reading, *conditions: sa.ColumnElement[bool]) -> list[Element]:
    table = schema.elements
    rows = sorted(work.execute(table.select().where(*conditions)), key=lambda row: (row.model, row.place))
    defined = {(row.model, row.element): row.text for row in work.rows(schema.definitions)}
    tagged = defaultdict(list)
    for row in sorted(work.rows(schema.taggings)):
        tagged[row.model, row.element].append(row.tag)
    return [
        Element(
            row.model,
            row.version,
            row.name,
            row.kind,
            row.detail,
            defined.get((row.model, row.name), row.definition),
            tuple(dict.fromkeys([*row.tags, *tagged[row.model, row.name]])),
        )
        for row in rows
    ]


def latest_elements(work: Reading) -> list[Element]:
    table, versions = schema.elements, schema.versions
    latest = sa.select(versions.c.model, sa.func.max(versions.c.number)).group_by(versions.c.model)
    return read_elements(work, sa.tuple_(table.c.model, table.c.version).in_(latest))


def index(work: Acting, elements: Iterable[Element]) -> None:
    rows = []
    for place, each in enumerate(elements):
        tags = controlled(work, each.tags, each.name or each.model) if each.tags else []
        rows.append(vars(replace(each, tags=tuple(tags))) | {"place": place})
    work.execute(schema.elements.insert(), rows)


def _own_element(work: Acting, model: str, name: str) -> Element:
    """It may be of any version, since a channel may still use an earlier one."""
    work.require_owner(work.named(schema.models, "model", model), "describe this model")
    elements = sorted(read_elements(work, schema.elements.c.model == model), key=lambda each: each.version)
    named = {each.name: each for each in elements}
    if name in named:
        return named[name]
    short = [each for each in named.values() if re.split(r"\.|::", each.name, maxsplit=1)[-1] == name]
    if len(short) > 1:
        raise PipeproofError(f"{name!r} can mean {' or '.join(each.name for each in short)}")
    if not short:
        raise not_found("element", name, named, f"`pipeproof catalog show {model}` lists them.")
    return short[0]
