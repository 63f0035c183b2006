"""The part of a reference after `#`: an id, or a path such as `//@steps.0` or `//Library/books`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from pipeproof.metamodel.ecore import objects, scalars
from pipeproof.metamodel.ecore.builtin import is_a
from pipeproof.metamodel.ecore.objects import Document

_BY_FEATURE = re.compile(r"@([^\[]+?)(?:\.([0-9]{1,9})|\[(.*)\])?")
_KEY = re.compile(r"""([^=,]+)=(?:'([^']*)'|"([^"]*)"|null)""")
_BY_NAME = re.compile(r"(.*?)(?:\.([0-9]{1,9}))?", re.DOTALL)
_PLAIN_ID = re.compile(r"[\w.-]+")


def id_text(instance: Any) -> str | None:
    """The value of the object's ID attribute, as files spell it."""
    attribute = objects.id_attribute_of(instance.eClass)
    if attribute is None or not objects.is_set(instance, attribute):
        return None
    return scalars.spell(attribute.eType, objects.get(instance, attribute))


class Finder:
    """Finds the objects of a document by fragment."""

    def __init__(self, document: Document) -> None:
        self._roots = document.roots
        self._by_id = dict(document.by_xmi_id)
        for instance in objects.walk(document.roots):
            if (text := id_text(instance)) is not None:
                self._by_id.setdefault(text, instance)
        self._groups: dict[tuple[Any, ...], dict[Any, list[Any]]] = {}

    def find(self, fragment: str) -> Any:
        if not fragment.startswith("/"):
            return self._by_id.get(fragment, self._by_id.get(unquote(fragment)))
        root, *segments = fragment[1:].split("/")
        if re.fullmatch("[0-9]{0,9}", root):
            found = _item(self._roots, root)
        else:
            found = _item([each for each in self._roots if _name(each) == unquote(root)], None)
        for segment in segments:
            if found is not None and segment:
                found = (
                    self._by_feature(found, segment) if segment[0] == "@" else self._by_name(found, segment)
                )
        return found

    def _by_feature(self, parent: Any, segment: str) -> Any:
        match = _BY_FEATURE.fullmatch(segment)
        feature = objects.features_of(parent.eClass).get(match[1]) if match else None
        if match is None or feature is None or feature.is_attribute:
            return None
        keys = {key[1]: key[2] if key[3] is None else key[3] for key in _KEY.finditer(match[3] or "")}
        if match[3] is not None and not keys:
            return None
        index = (parent, feature, *keys)
        if index not in self._groups:
            children = objects.values(parent, feature)
            self._groups[index] = _group(children, [tuple(_key(c, key) for key in keys) for c in children])
        wanted = tuple(text and unquote(text) for text in keys.values())
        return _item(self._groups[index].get(wanted, []), match[2])

    def _by_name(self, parent: Any, segment: str) -> Any:
        if (parent,) not in self._groups:
            children = objects.contents(parent)
            self._groups[parent,] = _group(children, [_name(child) for child in children])
        named = self._groups[parent,]
        match = _BY_NAME.fullmatch(segment)
        assert match
        for name, count in ((match[1], match[2]), (segment, None)):
            is_source = name.startswith("%") and name.endswith("%")
            found = _item(named.get(f"%{unquote(name[1:-1])}%" if is_source else unquote(name), []), count)
            if found is not None:
                return found
        return None


def _group(items: list[Any], keys: list[Any]) -> dict[Any, list[Any]]:
    groups: dict[Any, list[Any]] = {}
    for key, item in zip(keys, items, strict=True):
        groups.setdefault(key, []).append(item)
    return groups


def _item(items: list[Any], index: str | None) -> Any:
    return items[int(index or 0)] if int(index or 0) < len(items) else None


def _key(instance: Any, name: str) -> str | None:
    feature = objects.features_of(instance.eClass).get(name)
    values = objects.values(instance, feature) if feature is not None and feature.is_attribute else []
    return scalars.spell(objects.type_of(feature), values[0]) if values else None


def _name(instance: Any) -> str | None:
    if is_a(instance, "EAnnotation"):
        return f"%{instance.source}%"
    return instance.name if is_a(instance, "ENamedElement") else None


def paths(roots: Sequence[Any]) -> dict[Any, str]:
    """The path of every object under these roots, leaving out those that belong to another file."""
    found = {root: "/" if len(roots) == 1 else f"/{index}" for index, root in enumerate(roots)}
    queue = list(found)
    for parent in queue:
        for child, segment in _segments(parent):
            if child not in found and not _belongs_elsewhere(child, parent):
                found[child] = f"{found[parent]}/{segment}"
                queue.append(child)
    return found


def _belongs_elsewhere(child: Any, parent: Any) -> bool:
    origin, parent_origin = objects.origin_of(child), objects.origin_of(parent)
    if origin is None or parent_origin is None or origin.document is parent_origin.document:
        return False
    return child in origin.document.roots


def _segments(parent: Any) -> Iterator[tuple[Any, str]]:
    names = set()
    for feature in objects.containments_of(parent.eClass):
        for index, child in enumerate(objects.values(parent, feature)):
            name = _name(child)
            if name and name.isidentifier() and name not in names and is_a(parent, "EModelElement"):
                yield child, name
            else:
                yield child, f"@{feature.name}.{index}" if feature.many else f"@{feature.name}"
            names.add(name)


def fragments(roots: Sequence[Any]) -> dict[Any, str]:
    """How to refer to each object: by its id where that finds it and no other, else by its path."""
    by_path = paths(roots)
    ids = {each: [xmi_id(each), id_text(each)] for each in by_path}
    uses = Counter(text for texts in ids.values() for text in set(texts))
    return {
        each: next(
            (text for text in ids[each] if text and uses[text] == 1 and _PLAIN_ID.fullmatch(text)), path
        )
        for each, path in by_path.items()
    }


def xmi_id(instance: Any) -> str | None:
    origin = objects.origin_of(instance)
    return origin.xmi_id if origin else None
