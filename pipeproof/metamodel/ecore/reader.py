"""One XMI file to objects. References are only collected here: `loader` resolves them across files."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyecore import ecore

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.metamodel.ecore import objects, scalars, xmlfile
from pipeproof.metamodel.ecore.objects import Document, Origin
from pipeproof.metamodel.ecore.xmlfile import XMI, XSI, Element

_IGNORED_NAMESPACES = (XMI, XSI, "http://www.w3.org/XML/1998/namespace")


@dataclass(slots=True)
class Link:
    """The targets of one reference: objects, and URIs that are yet to be resolved."""

    source: Any
    feature: Any
    targets: list[Any]
    document: Document
    line: int

    def error(self, message: str, hint: str | None = None) -> PipeproofError:
        where = f"{self.source.eClass.name}.{self.feature.name}"
        return PipeproofError(f"{where}: {message}", Position(str(self.document.path), self.line), hint)


class Reader:
    def __init__(self, path: Path, find_package: Callable[[str, Document, Position], Any]) -> None:
        self.document = Document(path)
        self.links: list[Link] = []
        self._find_package = find_package
        self._classes: dict[tuple[str, str], Any] = {}
        top = xmlfile.parse(path)
        if top.tag == "XMI" and "xmi.version" in top.attributes:
            raise self._error(top, "this is XMI 1, and only XMI 2, which EMF writes, can be read")
        locations = top.attributes.get(f"{XSI} schemaLocation", "").split()
        self.document.schema_locations = dict(zip(locations[::2], locations[1::2], strict=False))
        for element in top.children if top.tag == f"{XMI} XMI" else [top]:
            namespace, _, name = element.tag.rpartition(" ")
            if namespace != XMI:
                eclass = self._stated_class(element) or self._class(namespace, name, element)
                self.document.roots.append(self._object(element, eclass))

    def _position(self, element: Element) -> Position:
        return Position(str(self.document.path), element.line)

    def _error(self, element: Element, message: str, hint: str | None = None) -> PipeproofError:
        return PipeproofError(message, self._position(element), hint)

    def _class(self, namespace: str, name: str, element: Element) -> Any:
        if (namespace, name) not in self._classes:
            package = self._find_package(namespace, self.document, self._position(element))
            classes = {each.name: each for each in package.eClassifiers if type(each) is ecore.EClass}
            if name not in classes:
                message = f"package {package.name} has no class {name!r}"
                raise self._error(element, message, did_you_mean(name, classes))
            self._classes[namespace, name] = classes[name]
        return self._classes[namespace, name]

    def _stated_class(self, element: Element) -> Any:
        stated = element.attributes.get(f"{XSI} type") or element.attributes.get(f"{XMI} type")
        if not stated:
            return None
        prefix, _, name = stated.strip().rpartition(":")
        if prefix and prefix not in element.prefixes:
            raise self._error(element, f"the prefix of the type {stated!r} is not declared")
        return self._class(element.prefixes.get(prefix or None) or "", name, element)

    def _object(self, element: Element, eclass: Any) -> Any:
        if eclass.abstract:
            raise self._error(element, f"class {eclass.name} is abstract", "Name a subclass with xsi:type.")
        instance = objects.create(eclass)
        xmi_id = element.attributes.get(f"{XMI} id")
        objects.set_origin(instance, Origin(self.document, element.line, xmi_id))
        if (
            xmi_id is not None
            and (first := self.document.by_xmi_id.setdefault(xmi_id, instance)) is not instance
        ):
            raise self._error(element, f"the id {xmi_id!r} is already used at {objects.position_of(first)}")
        given: dict[Any, list[Any]] = {}
        for name, text in element.attributes.items():
            if not name.startswith(_IGNORED_NAMESPACES):
                feature = self._feature(eclass, name, element)
                given[feature] = self._from_attribute(feature, text, element)
        for child in element.children:
            if not child.tag.startswith(XMI):
                feature = self._feature(eclass, child.tag, child)
                items = given.setdefault(feature, [])
                items += self._from_element(feature, child)
                if len(items) > 1 and not feature.many:
                    raise self._error(
                        child, f"{eclass.name}.{feature.name} takes one value, and this is a second"
                    )
        for feature, items in given.items():
            if feature.is_attribute:
                objects.store(instance, feature, items)
                continue
            self.links.append(Link(instance, feature, items, self.document, element.line))
            if feature.containment:  # so that paths can be followed before references are resolved
                objects.store(instance, feature, [item for item in items if not isinstance(item, str)])
        return instance

    def _feature(self, eclass: Any, qualified_name: str, element: Element) -> Any:
        name = qualified_name.rpartition(" ")[2]
        features = objects.features_of(eclass)
        if name not in features:
            raise self._error(
                element, f"class {eclass.name} has no feature {name!r}", did_you_mean(name, features)
            )
        return features[name]

    def _value(self, feature: Any, text: str, element: Element) -> Any:
        try:
            return scalars.parse(feature.eType, text)
        except ValueError as error:
            raise self._error(element, f"{feature.eContainingClass.name}.{feature.name}: {error}") from None

    def _from_attribute(self, feature: Any, text: str, element: Element) -> list[Any]:
        if feature.is_attribute:
            return [
                self._value(feature, word, element) for word in (text.split() if feature.many else [text])
            ]
        words = text.split()
        # A reference into another file may follow the name of its target's class, as in `ecore:EClass x#//A`.
        return [
            word if "#" in word else f"#{word}"
            for word, following in zip(words, [*words[1:], ""], strict=False)
            if "#" in word or word[0] == "/" or ":" not in word or "#" not in following
        ]

    def _from_element(self, feature: Any, element: Element) -> list[Any]:
        attributes = element.attributes
        if attributes.get(f"{XSI} nil") == "true":
            return [None] if feature.is_attribute and feature.many else []
        if feature.is_attribute:
            if element.children:
                raise self._error(element, f"{feature.name} is an attribute, and cannot hold elements")
            return [self._value(feature, element.text, element)]
        if f"{XMI} idref" in attributes:
            return ["#" + attributes[f"{XMI} idref"]]
        eclass = objects.type_of(feature)
        if feature.containment and "href" in objects.features_of(
            eclass := self._stated_class(element) or eclass
        ):
            return [self._object(element, eclass)]
        if "href" in attributes:
            return [attributes["href"]]
        if not feature.containment:
            raise self._error(element, f"{feature.name} is no containment, so its element needs an href")
        return [self._object(element, eclass)]
