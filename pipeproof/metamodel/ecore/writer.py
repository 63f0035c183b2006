"""Objects to XMI that EMF reads back as the same model. Equal models give equal bytes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pipeproof import files
from pipeproof.errors import PipeproofError, Position
from pipeproof.metamodel.ecore import fragments, objects, scalars
from pipeproof.metamodel.ecore.builtin import is_a
from pipeproof.metamodel.ecore.objects import Document
from pipeproof.metamodel.ecore.xmlfile import MAX_DEPTH, XMI, XSI

_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", '"': "&quot;", "\n": "&#xA;", "\r": "&#xD;", "\t": "&#x9;"}
)
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PREFIX = re.compile(r"(?!xml$|xmlns$|xmi$|xsi$)[A-Za-z_][\w.-]*")


def write(path: Path, roots: Sequence[Any], schema_locations: Mapping[str, str] | None = None) -> None:
    """`schema_locations` maps a namespace to its `.ecore` file, so that Eclipse can open the model."""
    files.write_text(path, to_xmi(roots, path, schema_locations))


def to_xmi(roots: Sequence[Any], path: Path, schema_locations: Mapping[str, str] | None = None) -> str:
    """The text of the file at `path`, to which references into other files are relative."""
    return _Writer(roots, path).text(schema_locations or {})


class _Writer:
    def __init__(self, roots: Sequence[Any], path: Path) -> None:
        self._roots = list(roots)
        self._is_root = set(roots)
        self._path = path
        self._prefixes: dict[str, str] = {}
        self._foreign: dict[Document, dict[Any, str]] = {}
        self._partners: dict[tuple[Any, Any], set[Any]] = {}
        try:
            self._local = fragments.fragments(roots)
        except ValueError as error:
            raise PipeproofError(f"cannot write an id: {error}", Position(str(path))) from None

    def text(self, schema_locations: Mapping[str, str]) -> str:
        if len(self._roots) == 1:
            tag = self._qualified(self._roots[0].eClass)
            attributes, body = self._parts(self._roots[0], 1)
        else:
            tag, attributes = "xmi:XMI", {}
            body = [
                line for root in self._roots for line in self._object(self._qualified(root.eClass), root, 1)
            ]
        header = {"xmi:version": "2.0", "xmlns:xmi": XMI, "xmlns:xsi": XSI}
        header |= {f"xmlns:{prefix}": namespace for namespace, prefix in self._prefixes.items()}
        if schema_locations:
            header["xsi:schemaLocation"] = " ".join(f"{uri} {file}" for uri, file in schema_locations.items())
        return "\n".join(
            ['<?xml version="1.0" encoding="UTF-8"?>', *_tagged(tag, header | attributes, body, 0), ""]
        )

    def _error(self, instance: Any, feature: Any, problem: str) -> PipeproofError:
        return PipeproofError(
            f"cannot write {instance.eClass.name}.{feature.name}: {problem}", Position(str(self._path))
        )

    def _qualified(self, eclass: Any) -> str:
        package = eclass.ePackage
        namespace = package.nsURI or package.name
        if namespace not in self._prefixes:
            prefix = package.nsPrefix if _PREFIX.fullmatch(package.nsPrefix or "") else "model"
            while prefix in self._prefixes.values():
                prefix += "_1"
            self._prefixes[namespace] = prefix
        return f"{self._prefixes[namespace]}:{eclass.name}"

    def _stated_type(self, instance: Any, feature: Any) -> dict[str, str]:
        is_implied = instance.eClass is objects.type_of(feature)
        return {} if is_implied else {"xsi:type": self._qualified(instance.eClass)}

    def _object(self, tag: str, instance: Any, depth: int, stated: dict[str, str] | None = None) -> list[str]:
        if depth >= MAX_DEPTH - 1:
            raise PipeproofError(
                f"objects are nested more than {MAX_DEPTH - 2} deep", Position(str(self._path))
            )
        attributes, body = self._parts(instance, depth + 1)
        return _tagged(tag, (stated or {}) | attributes, body, depth)

    def _parts(self, instance: Any, depth: int) -> tuple[dict[str, str], list[str]]:
        xmi_id = fragments.xmi_id(instance)
        attributes = {} if xmi_id is None else {"xmi:id": xmi_id}
        body: list[str] = []
        for feature in objects.features_of(instance.eClass).values():
            if feature.transient or (feature.is_reference and feature.container):
                continue
            if feature.is_attribute:
                texts = self._texts(instance, feature)
                if feature.many or texts == [None]:
                    body += [_value_element(feature.name, text, depth) for text in texts]
                elif texts and texts[0] is not None:
                    attributes[feature.name] = texts[0]
            elif targets := objects.values(instance, feature):
                self._require_paired(instance, feature, targets)
                if feature.containment or not self._fits_attribute(targets):
                    for target in targets:
                        body += self._target_element(instance, feature, target, depth)
                else:
                    attributes[feature.name] = " ".join(self._words(instance, feature, targets))
        return attributes, body

    def _texts(self, instance: Any, attribute: Any) -> list[str | None]:
        """The values that a reader would not assume by itself. None is a null that replaces a default."""
        datatype = attribute.eType
        try:
            texts = [
                None if v is None else scalars.spell(datatype, v) for v in objects.values(instance, attribute)
            ]
        except ValueError as error:
            raise self._error(instance, attribute, str(error)) from None
        if illegal := _NOT_IN_XML.search("".join(filter(None, texts))):
            raise self._error(instance, attribute, f"XML cannot hold the character {illegal[0]!r}")
        if attribute.many:
            return texts
        default = attribute.get_default_value()
        if not texts:
            return [None] if default is not None and datatype.default_value is None else []
        if attribute.unsettable or attribute.iD:
            return texts if objects.is_set(instance, attribute) else []
        return [] if default is not None and texts == [scalars.spell(datatype, default)] else texts

    def _require_paired(self, instance: Any, feature: Any, targets: list[Any]) -> None:
        opposite = feature.eOpposite
        for target in targets if opposite is not None else []:
            if (target, opposite) not in self._partners:
                self._partners[target, opposite] = set(objects.values(target, opposite))
            if instance not in self._partners[target, opposite]:
                raise self._error(instance, feature, f"the {opposite.name} of its target does not lead back")

    def _fits_attribute(self, targets: list[Any]) -> bool:
        # Split between an attribute and elements, a list would lose its order.
        return is_a(self._roots[0], "EPackage") or all(target in self._local for target in targets)

    def _words(self, instance: Any, feature: Any, targets: list[Any]) -> Iterator[str]:
        for target in targets:
            if target not in self._local:
                yield from self._stated_type(target, feature).values()
            href = self._href(instance, feature, target)
            yield href if is_a(self._roots[0], "EPackage") else href.removeprefix("#")

    def _target_element(self, instance: Any, feature: Any, target: Any, depth: int) -> list[str]:
        stated = self._stated_type(target, feature)
        if feature.containment and target in self._local and target not in self._is_root:
            return self._object(feature.name, target, depth, stated)
        return _tagged(feature.name, stated | {"href": self._href(instance, feature, target)}, [], depth)

    def _href(self, instance: Any, feature: Any, target: Any) -> str:
        if target in self._local:
            return f"#{self._local[target]}"
        origin = objects.origin_of(target)
        if origin is not None:
            document = origin.document
            if document.path is None and origin.xmi_id is not None:
                return f"{document.uri}#{origin.xmi_id}"
            if document not in self._foreign:
                is_replaced = document.path is not None and document.path.resolve() == self._path.resolve()
                self._foreign[document] = {} if is_replaced else fragments.fragments(document.roots)
            if target in self._foreign[document]:
                return f"{self._location(document)}#{self._foreign[document][target]}"
        raise self._error(
            instance, feature, f"it refers to an object of {target.eClass.name} that no file contains"
        )

    def _location(self, document: Document) -> str:
        if document.path is None:
            return document.uri
        return quote(Path(os.path.relpath(document.path, self._path.parent)).as_posix())


def _tagged(tag: str, attributes: dict[str, str], body: list[str], depth: int) -> list[str]:
    indent = "  " * depth
    start = "".join(
        [indent, "<", tag, *(f' {name}="{text.translate(_ESCAPES)}"' for name, text in attributes.items())]
    )
    return [f"{start}>", *body, f"{indent}</{tag}>"] if body else [f"{start}/>"]


def _value_element(tag: str, text: str | None, depth: int) -> str:
    if text is None:
        return _tagged(tag, {"xsi:nil": "true"}, [], depth)[0]
    return f"{'  ' * depth}<{tag}>{text.translate(_ESCAPES).replace(']]>', ']]&gt;')}</{tag}>"
