"""Generates `classes.py` and its type stub from `pipeline.ecore`: `python -m pipeproof.metamodel.codegen`.

Needs the development dependencies. The OCL of the metamodel (rules, operations, derived features) is not
turned into Python: its text is carried along in annotations, and that text is what runs.
"""

from __future__ import annotations

import keyword
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import jinja2
from pyecore import ecore
from pyecoregen.ecore import EcoreGenerator, EcorePackageModuleTask

from pipeproof import files
from pipeproof.errors import PipeproofError, Position
from pipeproof.metamodel.ecore import objects
from pipeproof.metamodel.ecore.loader import load_metamodel

_FOLDER = Path(__file__).parent
_OUTPUTS = ("classes.py", "classes.pyi")
_FLAG_DEFAULTS = {
    "ordered": True,
    "unique": True,
    "unsettable": False,
    "transient": False,
    "derived": False,
    "containment": False,
    "iD": False,
}


def _stored_features(eclass: Any) -> list[Any]:
    return [feature for feature in eclass.eStructuralFeatures if not feature.derived]


def _all_stored_features(eclass: Any) -> list[Any]:
    inherited = [feature for parent in eclass.eSuperTypes for feature in _all_stored_features(parent)]
    return list(dict.fromkeys([*inherited, *_stored_features(eclass)]))


def _arguments(feature: Any) -> Iterator[str]:
    """pyecoregen's own qualifiers drop the bounds and `unsettable`, which reading and writing need."""
    if feature.is_attribute:
        is_own = feature.eType.ePackage is feature.eContainingClass.ePackage
        yield f"eType={'' if is_own else 'ecore.'}{feature.eType.name}"
    if feature.lowerBound:
        yield f"lower={feature.lowerBound}"
    if feature.upperBound != 1:
        yield f"upper={feature.upperBound}"
    for flag, default in _FLAG_DEFAULTS.items():
        if getattr(feature, flag, default) != default:
            yield f"{flag}={not default}"
    if feature.is_attribute and feature.defaultValueLiteral is not None:
        yield f"defaultValueLiteral={feature.defaultValueLiteral!r}"


def _signature(typed: Any) -> str:
    """The arguments that make an operation, or one of its parameters."""
    arguments = [repr(typed.name)]
    if typed.eType is not None:
        is_own = typed.eType.ePackage.nsURI != objects.ECORE_URI
        arguments.append(f"{'' if is_own else 'ecore.'}{typed.eType.name}")
    if typed.upperBound != 1:
        arguments.append(f"upper={typed.upperBound}, ordered={typed.ordered}, unique={typed.unique}")
    return ", ".join(arguments)


def _annotations(element: Any) -> list[str]:
    """All but the documentation, which goes into the stub."""
    kept = (each for each in element.eAnnotations if not each.source.endswith("/GenModel"))
    return [f"{each.source!r}, {dict(each.details)!r}" for each in kept]


def _element_type(feature: Any) -> str:
    if feature.is_reference or isinstance(feature.eType, ecore.EEnum):
        return str(feature.eType.name)
    python_type = feature.eType.eType
    module = python_type.__module__
    return str(python_type.__name__) if module == "builtins" else f"{module}.{python_type.__name__}"


def _attribute_type(feature: Any) -> str:
    element = _element_type(feature)
    if feature.many:
        return f"_Many[{element}]"
    # A required feature is typed as in a valid model, so that its readers need no test for None.
    is_present = feature.lowerBound or (not feature.unsettable and feature.get_default_value() is not None)
    return element if is_present else f"{element} | None"


def _argument_type(feature: Any) -> str:
    element = _element_type(feature)
    return f"Iterable[{element}] | None" if feature.many else f"{element} | None"


def _docstring(element: Any) -> str:
    documentation = " ".join(EcoreGenerator.filter_docstringline(element)[3:-3].split())
    escaped = documentation.replace("\\", "\\\\").replace('"', "'")
    return '"""' + "\n    ".join(textwrap.wrap(escaped, 98)) + '"""' if escaped else ""


class _Task(EcorePackageModuleTask):  # type: ignore[misc]
    def __init__(self, output: str) -> None:
        super().__init__()
        self.output = output
        self.template_name = f"{output}.jinja"

    def relative_path_for_element(self, element: Any) -> str:
        return self.output


class _Generator(EcoreGenerator):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        environment = self.create_environment(trim_blocks=True, lstrip_blocks=True)
        environment.loader = jinja2.FileSystemLoader(_FOLDER / "templates")
        environment.filters.update(
            stored_features=_stored_features,
            all_stored_features=_all_stored_features,
            arguments=lambda feature: ", ".join(_arguments(feature)),
            attribute_type=_attribute_type,
            argument_type=_argument_type,
            signature=_signature,
            annotations=_annotations,
            docstring=_docstring,
            repr=repr,
        )
        self.tasks = [_Task(output) for output in _OUTPUTS]
        for task in self.tasks:
            task.environment = environment


def _tidy(path: Path) -> str:
    ruff = [sys.executable, "-m", "ruff"]
    settings = ["--quiet", "--isolated", "--no-cache", "--line-length=110"]
    first_party = "lint.isort.known-first-party=['pipeproof']"
    fixes = ["--fix-only", "--select=F401,I,RUF022", "--config", first_party]
    subprocess.run([*ruff, "check", *settings, *fixes, path], check=True)
    subprocess.run([*ruff, "format", *settings, path], check=True)
    return path.read_text(encoding="utf-8")


def generate(source: Path) -> dict[str, str]:
    """The text of each generated file, by its name."""
    package = load_metamodel(source)[0]
    for element in package.eAllContents():
        is_generated = isinstance(element, ecore.EClassifier | ecore.EStructuralFeature | ecore.EEnumLiteral)
        if is_generated and keyword.iskeyword(element.name):
            # pyecoregen would rename it in saved files too, and EMF would reject those.
            raise PipeproofError(f"{element.name!r} is a Python keyword", Position(str(source)), "Rename it.")
    with tempfile.TemporaryDirectory() as folder:
        _Generator().generate(package, folder)
        return {output: _tidy(Path(folder, output)) for output in _OUTPUTS}


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a generated file is out of date.")
def main(check: bool) -> None:
    """Generate the Python classes of the pipeline metamodel."""
    try:
        generated = generate(_FOLDER / "pipeline.ecore")
    except PipeproofError as error:
        click.echo(str(error), err=True)
        sys.exit(2)
    for name, text in generated.items():
        path = _FOLDER / name
        if path.exists() and files.read_text(path) == text:
            continue
        if check:
            sys.exit(f"{path} is out of date: run python -m pipeproof.metamodel.codegen")
        files.write_text(path, text)


if __name__ == "__main__":
    main()
