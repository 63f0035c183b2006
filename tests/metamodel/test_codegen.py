import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.metamodel import classes, codegen
from pipeproof.metamodel.ecore import objects
from pipeproof.metamodel.ecore.loader import load_metamodel
from tests import emf

PIPELINE = Path(classes.__file__).with_name("pipeline.ecore")


def test_the_generated_files_are_up_to_date():
    for name, text in codegen.generate(PIPELINE).items():
        stored = PIPELINE.with_name(name).read_text(encoding="utf-8")
        assert stored == text, "run python -m pipeproof.metamodel.codegen"


def annotations(element):
    return {each.source: dict(each.details) for each in element.eAnnotations if "GenModel" not in each.source}


def outline(package):
    def typed(each):
        return each.name, getattr(objects.type_of(each), "name", None), each.upperBound, annotations(each)

    def feature(each):
        opposite = each.eOpposite.name if each.is_reference and each.eOpposite else None
        flags = each.lowerBound, each.unique, each.derived, each.transient, objects.is_containment(each)
        return typed(each), opposite, flags

    return {
        each.name: (
            annotations(each),
            [feature(one) for one in objects.features_of(each).values()],
            [(typed(one), [typed(p) for p in one.eParameters]) for one in each.eOperations],
        )
        for each in package.eClassifiers
        if each.eClass.name == "EClass"
    }


def test_the_classes_say_all_that_the_ecore_file_says():
    assert outline(classes.eClass) == outline(load_metamodel(PIPELINE)[0])
    assert "hasInput" in annotations(classes.Pipeline.eClass)[f"{objects.ECORE_URI}/OCL/Pivot"]


def test_operations_and_derived_features_keep_their_ocl(shared, tmp_path, monkeypatch):
    source = shared / "ecore/samples/library-tutorial/Tutorial.ecore"
    (tmp_path / "tutorial.py").write_text(codegen.generate(source)["classes.py"], encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    generated = runpy.run_module("tutorial", alter_sys=True)
    assert outline(generated["eClass"]) == outline(load_metamodel(source)[0])


def test_a_python_keyword_is_refused(tmp_path):
    source = tmp_path / "keyword.ecore"
    source.write_text(PIPELINE.read_text(encoding="utf-8").replace('"displayName"', '"in"'), encoding="utf-8")
    with pytest.raises(PipeproofError, match="'in' is a Python keyword"):
        codegen.generate(source)


def test_the_classes_import_nothing_heavy():
    script = "import sys, pipeproof.metamodel.classes; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"lxml", "jinja2", "lark", "pandas", "pyecoregen"} & set(loaded.split())


def test_emf_accepts_the_metamodel():
    assert emf.validate(PIPELINE) == []


def test_values_are_stored_as_given_or_refused():
    interval = classes.Interval(leftMargin=0, closure="closedOpen", count=0)
    assert (interval.leftMargin, interval.rightMargin, interval.count) == (0.0, None, 0)
    assert interval.closure is classes.ClosureType.closedOpen
    assert classes.Categorical().ordinal is None
    for wrong in ({"count": True}, {"count": 2**40}, {"closure": "ajar"}):
        with pytest.raises(ValueError, match="is not"):
            classes.Interval(**wrong)
    with pytest.raises(TypeError, match="no feature 'size'"):
        classes.Interval(size=1)


def test_an_object_has_one_container():
    interval = classes.Interval()
    first, second = classes.DiscretizeBin(interval=interval), classes.DiscretizeBin(interval=interval)
    assert (first.interval, second.interval, interval.discretizeBin) == (None, interval, second)
