"""The codec's path for the usual record: one that is in plain form already, and breaks no rule.

It checks types and rules in one pass, copies nothing, and can write JSON on the way. At the least doubt it
raises, and the library's own code then gives the verdict. So it may be too strict, but never too lenient.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from pipeproof.generators.pandas.code import literal
from pipeproof.ocl import tree
from pipeproof.ocl.model import Class
from pipeproof.ocl.types import VOID, CollectionType, TupleType, Type
from pipeproof.streams.libraries.outline import Outline
from pipeproof.streams.records.model import Attribute, RecordClass
from pipeproof.streams.records.rules import compiled_rules, walk

DOUBTS = (ValueError, LookupError, OverflowError, RecursionError)

_IS_PLAIN = {
    "string": "type({0}) is str and ({0}.isascii() or values.string({0}))",
    "integer": "type({0}) is int and -0x8000000000000000 <= {0} <= 0x7FFFFFFFFFFFFFFF",
    "double": "type({0}) is float and {0} - {0} == 0",
    "boolean": "type({0}) is bool",
    "date": "type({0}) is str and {0} in KNOWN_DATES",
    "dateTime": "type({0}) is str and {0}[:10] in KNOWN_DATES and is_plain_instant({0})",
    "time": "type({0}) is str and values.time({0}) == {0}",
}
_AS_JSON = {"integer": "{0}", "double": "{0}", "boolean": "BOOLEANS[{0}]"}
_BLIND_TO_IDENTITY = (
    "size",
    "isEmpty",
    "notEmpty",
    "isDefined",
    "isUndefined",
    "first",
    "last",
    "at",
    "oclAsSet",
)
_HEADER = """
from json.encoder import encode_basestring as quoted
from ._runtime.values import KNOWN_DATES, is_plain_instant
BOOLEANS = ("false", "true")
"""


def quick_source(library: Outline) -> str:
    """To follow the model's module. `SOUND` only checks a record, and `AS_JSON` also writes it."""
    trees = compiled_rules(library.model).values()
    if library.printer.needs_links or library.variants or any(map(_tells_objects_apart, trees)):
        return "SOUND = AS_JSON = None\n"
    lines = [
        line for cls in library.classes for way in ("sound", "json") for line in _function(library, cls, way)
    ]
    root = library.names[library.model.root]
    return "\n".join([_HEADER, *lines, f"SOUND, AS_JSON = sound_{root}, json_{root}\n"])


def _function(library: Outline, cls: RecordClass, way: str) -> Iterator[str]:
    name, size, is_writing = library.names[cls.name], len(cls.attributes), way == "json"
    yield f"def {way}_{name}(self):"
    yield "    if type(self) is not dict: raise ValueError"
    if is_writing:
        absent: dict[str, object] = {each.name: [] if each.is_many else None for each in cls.attributes}
        yield f"    if len(self) != {size}: self = {{**{literal(absent)}, **self}}"
    yield f"    if len(self) != {size}: raise ValueError"
    for place, attribute in enumerate(cls.attributes):
        yield f"    a{place} = self[{literal(attribute.name)}]"
        yield from indented(_attribute(library, attribute, f"a{place}", way))
    for rule in library.model.rules_of(cls):
        yield f"    if not ({library.code[rule]}): raise ValueError"
    if is_writing:
        keys = (json.dumps(each.name, ensure_ascii=False) for each in cls.attributes)
        parts = [
            f'{literal("," * bool(place) + key + ":")} f"{{a{place}}}"' for place, key in enumerate(keys)
        ]
        yield f'    return "{{" {" ".join(parts)} "}}"'


def _attribute(library: Outline, attribute: Attribute, value: str, way: str) -> Iterator[str]:
    item, type, is_writing = "each" if attribute.is_many else value, attribute.type, way == "json"
    if type in library.model.class_named:
        written = f"{way}_{library.names[type]}({item})"
        checks = [] if is_writing else [written]
    else:
        is_plain = _IS_PLAIN.get(type) or f"type({{0}}) is str and {{0}} in LITERALS_{library.names[type]}"
        checks = [f"if not ({is_plain.format(item)}): raise ValueError"]
        written = _AS_JSON.get(type, "quoted({0})").format(item)
    if attribute.is_many:
        yield f"if type({value}) is not list: raise ValueError"
        yield from ["texts_ = []"] * is_writing
        yield f"for each in {value}:"
        yield from indented(checks + [f'texts_.append(f"{{{written}}}")'] * is_writing)
        yield from _bound_checks(library, attribute, value)
        yield from [f"""{value} = f'[{{",".join(texts_)}}]'"""] * is_writing
        return
    steps = checks + [f"{value} = {written}"] * is_writing
    if attribute.lower:
        yield from steps
    else:
        yield f"if {value} is not None:"
        yield from indented(steps)
        yield from [f'else: {value} = "null"'] * is_writing


def _bound_checks(library: Outline, attribute: Attribute, value: str) -> Iterator[str]:
    faults = {
        f"len({value}) < {attribute.lower}": attribute.lower,
        f"len({value}) > {attribute.upper}": attribute.upper,
        f"{value} and lists.has_repeats({value})": attribute.is_unique
        and attribute.type not in library.model.class_named,
    }
    return (f"if {fault}: raise ValueError" for fault, applies in faults.items() if applies)


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"    {line}" for line in lines)


def _tells_objects_apart(body: tree.Expression) -> bool:
    """One dict in two places is two objects once it is sent, which only a copy shows."""
    for node in walk(body):
        operands = [each.type for each in tree.children(node)]
        match node:
            case tree.LibraryCall(name="=" | "<>") if VOID in operands:
                operands = []
            case tree.LibraryCall(name=name) if name not in _BLIND_TO_IDENTITY:
                pass
            case tree.Iteration(name="isUnique" | "closure"):
                operands = operands[1:]
            case tree.CollectionLiteral():
                pass
            case _:
                operands = []
        if any(map(_holds_objects, operands)):
            return True
    return False


def _holds_objects(type: Type) -> bool:
    if isinstance(type, TupleType):
        return any(_holds_objects(part) for _, part in type.parts)
    return _holds_objects(type.element) if isinstance(type, CollectionType) else isinstance(type, Class)
