"""The TypeScript library of a record model. It has no dependencies, and runs in Node as in a browser."""

from __future__ import annotations

import json
import math

from pipeproof.streams.libraries.outline import Outline, runtime_files
from pipeproof.streams.libraries.patterns import portable_pattern
from pipeproof.streams.libraries.printer import RulePrinter
from pipeproof.streams.libraries.target import Target
from pipeproof.streams.records.model import RecordModel
from pipeproof.texts import prose

# No class can have these names: the language or the generated code has them.
_RESERVED = """any arguments as await bigint boolean break case catch class const continue debugger default
    delete do else enum eval export exports extends false finally for function if implements import in infer
    instanceof interface keyof let never new null number object package private protected public readonly
    require return static string super switch symbol this throw true try type typeof undefined unique unknown
    var void while with yield Object Uint8Array RecordError Violation AVRO_SCHEMA MODEL_FINGERPRINT VERSION"""
_INHERITED = """constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf
    validate toJson toAvro"""
_TYPES = {
    **dict.fromkeys(("string", "date", "dateTime", "time"), "string"),
    **{"integer": "bigint", "double": "number", "boolean": "boolean"},
}
_COMPILER = {
    **{"target": "ES2022", "lib": ["ES2022"], "module": "NodeNext", "types": []},
    **{"strict": True, "declaration": True, "rootDir": "src", "outDir": "dist"},
}


def _pattern(operation: str, pattern: str) -> str:
    portable = portable_pattern(operation, pattern, "TypeScript", r"\u{%x}")
    return (
        f"/^(?:{portable})$/u"
        if operation == "matches"
        else f"/{portable}/{'g' * (operation != 'replaceFirst')}u"
    )


TYPESCRIPT = Target(
    language="TypeScript",
    name=str,
    reference=str,
    function="({variable}: Value) => {body}",
    later="() => {body}",
    items="[{}]",
    null="null",
    true="true",
    false="false",
    integer="{}n".format,
    real=lambda number: repr(number) if math.isfinite(number) else json.dumps(number),
    string=json.dumps,
    pattern=_pattern,
    lacks=frozenset({"dates.parse", "dates.formatTime", "dates.inZone"}),
)


def files(model: RecordModel, version: str) -> dict[str, str]:
    library = Outline(model, version, RulePrinter(TYPESCRIPT, model), _RESERVED.split(), _INHERITED.split())
    name = "-".join(library.words)
    package = {
        **{"name": name, "version": version},
        "description": prose(model.definition or f"Records of the model {model.name}"),
        **{"main": "dist/index.js", "types": "dist/index.d.ts", "files": ["dist", "schema.avsc"]},
        "scripts": {"build": "tsc", "prepack": "tsc"},
        "devDependencies": {"typescript": ">=5"},
    }
    return {
        **library.common_files("typescript", package=name),
        "package.json": json.dumps(package, indent=2) + "\n",
        "tsconfig.json": json.dumps({"compilerOptions": _COMPILER, "include": ["src"]}, indent=2) + "\n",
        "src/index.ts": library.render("typescript/index.ts", types=_TYPES),
        "src/rules.ts": library.render("typescript/rules.ts"),
        **{f"src/runtime/{name}": text for name, text in runtime_files("typescript/runtime", ".ts")},
    }
