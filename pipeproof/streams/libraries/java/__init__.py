"""The Java library of a record model. It needs Java 17, and nothing else."""

from __future__ import annotations

import json
import math
import re

from pipeproof.streams.libraries.outline import Outline, runtime_files
from pipeproof.streams.libraries.patterns import portable_pattern
from pipeproof.streams.libraries.printer import RulePrinter
from pipeproof.streams.libraries.target import Target
from pipeproof.streams.records.avro import plain_names
from pipeproof.streams.records.model import Attribute, Enumeration, RecordClass, RecordModel

_KEYWORDS = """abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface long
    native new null package permits private protected public record return sealed short static strictfp
    super switch synchronized this throw throws transient true try var void volatile while yield"""
# The generated classes mention these.
_NAMED = """ArrayList Boolean DimModel DimRecord DimRules Double IllegalArgumentException Instant
    LinkedHashMap List LocalDate LocalTime Long Map Object Override RecordException String Violation
    java"""
_TYPES = {
    **{"string": "String", "integer": "Long", "double": "Double", "boolean": "Boolean"},
    **{"date": "LocalDate", "dateTime": "Instant", "time": "LocalTime"},
}
_LONGEST_CONSTANT = 10_000  # a class file takes 65,535 bytes, and a character up to six


def _string(text: str) -> str:
    if len(text) <= _LONGEST_CONSTANT:
        return json.dumps(text)
    parts = (text[at : at + _LONGEST_CONSTANT] for at in range(0, len(text), _LONGEST_CONSTANT))
    return f'String.join("", {", ".join(map(_string, parts))})'


def _real(number: float) -> str:
    return repr(number) if math.isfinite(number) else f"({math.copysign(1, number)} / 0)"


def _pattern(operation: str, pattern: str) -> str:
    portable = portable_pattern(operation, pattern, "Java", r"\x{%x}")
    return f"java.util.regex.Pattern.compile({_string(portable)})"


JAVA = Target(
    language="Java",
    name=lambda function: function[0].upper() + function[1:],
    reference=lambda function: function[0].upper() + function[1:].replace(".", "::"),
    function="Logic.function({variable} -> {body})",
    later="() -> {body}",
    items="Lists.of(new Object[] {{{}}})",
    null="null",
    true="true",
    false="false",
    integer=lambda n: f"BigInteger.valueOf({n})" if abs(n) < 2**31 else f'new BigInteger("{n}")',
    real=_real,
    string=_string,
    pattern=_pattern,
    lacks=frozenset({"dates.parse", "dates.formatTime"}),
)


class _JavaOutline(Outline):
    def properties(self, cls: RecordClass) -> list[tuple[str, str, Attribute]]:
        """What follows `get`, the type, and the attribute. Related classes agree on the first."""
        related = (
            each for each in self.model.classes if {each.name, *each.ancestors} & {cls.name, *cls.ancestors}
        )
        plain = plain_names(dict.fromkeys(each.name for owner in related for each in owner.attributes))
        taken, names = {"Class"}, {}
        for name, spelled in plain.items():
            names[name] = spelled[0].upper() + spelled[1:]
            while names[name] in taken:
                names[name] += "_"
            taken.add(names[name])
        types = ((each, self.type_name(each, _TYPES)) for each in cls.attributes)
        return [(names[each.name], f"List<{type}>" if each.is_many else type, each) for each, type in types]

    def conversion(self, attribute: Attribute) -> str:
        """From the plain value `$`."""
        type = self.type_name(attribute, _TYPES)
        if attribute.type in self.model.class_named:
            return f"{type}.{'of$' if attribute.type in self.variants else 'build$'}((Map<?, ?>) $)"
        if attribute.type in self.model.enumeration_named:
            return f"{type}.of((String) $)"
        if attribute.type == "integer":
            return "((java.math.BigInteger) $).longValue()"
        return f"({type}) $" if type in ("String", "Double", "Boolean") else f"{type}.parse((String) $)"

    def constants(self, enumeration: Enumeration) -> dict[str, str]:
        return plain_names(enumeration.literals, _KEYWORDS.split())


def files(model: RecordModel, version: str) -> dict[str, str]:
    library = _JavaOutline(model, version, RulePrinter(JAVA, model), [*_KEYWORDS.split(), *_NAMED.split()])
    package = "".join(library.words)
    package += "records" * (package in (*_KEYWORDS.split(), "java"))
    names, sources = library.names, {"DimRules": library.render("java/DimRules.java", package=package)}
    for cls in library.classes:
        sources[names[cls.name]] = library.render("java/Class.java", package=package, cls=cls)
    for each in model.enumerations:
        sources[names[each.name]] = library.render("java/Enum.java", package=package, enumeration=each)
    for name, family in library.families.items():
        sources[family] = library.render("java/Family.java", package=package, cls=model.class_named[name])
    for name, text in runtime_files("java/runtime", ".java"):
        sources[f"runtime/{name.removesuffix('.java')}"] = text.replace("package ", f"package {package}.", 1)
    return {
        **library.common_files("java", package=package),
        "pom.xml": library.render("java/pom.xml", package=package),
        **{f"src/main/java/{package}/{name}.java": _in_ascii(text) for name, text in sources.items()},
    }


def _in_ascii(source: str) -> str:
    """javac 17 reads sources in the platform's encoding."""
    return re.sub(r"[^\0-\177]", lambda match: json.dumps(match[0])[1:-1], source)
