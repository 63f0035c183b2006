"""The codec's path for the usual Avro: of the model's own contract, and breaking no rule.

As in `quick`, it raises at the least doubt. The schema is unrolled into code.
"""

from __future__ import annotations

from collections.abc import Iterator

from pipeproof.generators.pandas.code import literal
from pipeproof.streams.libraries.outline import Outline
from pipeproof.streams.libraries.python.quick import bound_checks, indented
from pipeproof.streams.records.model import Attribute, RecordClass, RecordModel

# Each reads `{0}` from `data`, and moves `at` past it.
_READS = {
    "string": [
        "size = data[at]",
        "if size & 129: {0}, at = read_string(data, at)",
        "else: {0} = data[at + 1 : (at := at + 1 + (size >> 1))].decode()",
    ],
    "integer": ["{0}, at = read_long(data, at)"],
    "double": ["[{0}] = unpack_double(data, at)", "at += 8"],
    "boolean": ["{0} = (False, True)[data[at]]", "at += 1"],
    "date": ["{0}, at = read_long(data, at)", "{0} = date_text({0})"],
    "dateTime": ["{0}, at = read_long(data, at)", "{0} = instant_text({0})"],
    "time": ["{0}, at = read_long(data, at)", "{0} = time_text({0})"],
}
_HEADER = """
from struct import Struct
from ._runtime.avro_format import date_text, instant_text, read_index, read_long, read_string, time_text
unpack_double = Struct("<d").unpack_from
"""


def quick_avro_source(library: Outline) -> str:
    """To follow the model's module. `FROM_AVRO` gives a record and the number of bytes that it took."""
    writer = library.model.contract or library.model
    if library.printer.needs_links or any(writer.is_polymorphic(each.name) for each in _held(writer)):
        return "FROM_AVRO = None\n"
    lines = [line for cls in _held(writer) for line in _function(library, writer, cls)]
    return "\n".join([_HEADER, *lines, f"FROM_AVRO = {_name(writer, writer.root)}\n"])


def _held(writer: RecordModel) -> list[RecordClass]:
    types = {writer.root, *(each.type for cls in writer.classes for each in cls.attributes)}
    return [cls for cls in writer.classes if cls.name in types]


def _name(writer: RecordModel, cls: str) -> str:
    return f"avro_{list(writer.class_named).index(cls)}"


def _function(library: Outline, writer: RecordModel, cls: RecordClass) -> Iterator[str]:
    seen = library.model.class_named.get(cls.name)
    seen = seen if seen and not seen.is_abstract else None
    yield f"def {_name(writer, cls.name)}(data, at):"
    entries = []
    for place, attribute in enumerate(cls.attributes):
        yield from indented(_attribute(writer, attribute, f"a{place}"))
        if seen and seen.attribute(attribute.name):
            yield from indented(bound_checks(library, attribute, f"a{place}"))
            entries.append(f"{literal(attribute.name)}: a{place}")
    yield f"    self = {{{', '.join(entries)}}}"
    for rule in library.model.rules_of(seen) if seen else ():
        yield f"    if not ({library.code[rule]}): raise ValueError"
    yield "    return self, at"


def _attribute(writer: RecordModel, attribute: Attribute, value: str) -> Iterator[str]:
    read = _value(writer, attribute.type, "each" if attribute.is_many else value)
    if attribute.is_many:
        yield f"{value} = []"
        yield "while data[at]:"
        yield "    count, at = read_index(data, at)"
        yield f"    if not 0 < count <= len(data) - len({value}): raise ValueError"
        yield "    for _ in range(count):"
        yield from indented(indented([*read, f"{value}.append(each)"]))
        yield "at += 1"
    elif attribute.lower:
        yield from read
    else:
        yield "branch = data[at]; at += 1"
        yield "if branch == 2:"
        yield from indented(read)
        yield "elif branch: raise ValueError"
        yield f"else: {value} = None"


def _value(writer: RecordModel, type: str, value: str) -> list[str]:
    if type in _READS:
        return [line.format(value) for line in _READS[type]]
    if enumeration := writer.enumeration_named.get(type):
        return [f"{value}, at = read_index(data, at)", f"{value} = {literal(enumeration.literals)}[{value}]"]
    return [f"{value}, at = {_name(writer, type)}(data, at)"]
