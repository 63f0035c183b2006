"""Reading and writing `.ecore` and XMI files."""

import math
import random
import socket
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.metamodel import classes
from pipeproof.metamodel.ecore import objects, writer
from pipeproof.metamodel.ecore.loader import Loader
from tests import emf
from tests.metamodel.ecore_text import attribute, eclass, enum, instance, package, reference

MANY = {"upperBound": -1}
ZOO = package(
    enum("Mood", name="NAME", eLiterals="very calm", default_value="default_value", **{"None": "None"}),
    eclass(
        "Node",
        attribute("id", "EString", iD="true"),
        attribute("text", "EString"),
        attribute("greeting", "EString", defaultValueLiteral="hello", unsettable="true"),
        attribute("count", "EInt"),
        attribute("optional", "EIntegerObject"),
        attribute("unsettable", "EInt", unsettable="true"),
        attribute("big", "ELong"),
        attribute("real", "EDouble"),
        attribute("exact", "EBigDecimal"),
        attribute("flag", "EBooleanObject"),
        attribute("when", "EDate"),
        attribute("mood", "#//Mood"),
        attribute("numbers", "EInt", unique="false", **MANY),
        attribute("listeners", "EString", unique="false", **MANY),
        reference("children", "Node", containment="true", eOpposite="#//Node/parent", **MANY),
        reference("parent", "Node", eOpposite="#//Node/children"),
        reference("likes", "Node", eOpposite="#//Node/likedBy", **MANY),
        reference("likedBy", "Node", eOpposite="#//Node/likes", **MANY),
        reference("left", "Node", eOpposite="#//Node/right"),
        reference("right", "Node", eOpposite="#//Node/left"),
        reference("seen", "Node", **MANY),
    ),
    eclass("Leaf", eSuperTypes="#//Node"),
)
TEXTS = ["", " ", "a b", "<&>\"'", "line\nbreak\r\ttab", "]]>", "é😀", "hello"]
VALUES = {
    "text": TEXTS,
    "greeting": [*TEXTS, None],
    "count": [0, -1, 2**31 - 1],
    "optional": [0, 7],
    "unsettable": [0, 7],
    "big": [2**53 + 1, -(2**63)],
    "real": [0.0, 0.1, 1e300, 5e-324, math.inf, -math.inf, math.nan],
    "exact": [Decimal("0.10"), Decimal("1E+30")],
    "flag": [True, False],
    "mood": ["name", "eLiterals", "default_value", "None"],
}


@pytest.fixture
def load(tmp_path):
    (tmp_path / "m.ecore").write_text(ZOO, encoding="utf-8")

    def run(text, name="x.xmi"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read(tmp_path / name)[0]

    return run


def read(path):
    loader = Loader()
    loader.load(path.with_name("m.ecore"))
    return loader.load(path).roots


def random_model(metamodel, chance):
    nodes = []
    for index in range(chance.randint(1, 8)):
        given = {name: chance.choice(values) for name, values in VALUES.items() if chance.random() < 0.5}
        node = metamodel.getEClassifier(chance.choice(["Node", "Leaf"])).python_class(
            id=chance.choice([None, f"n{index}", f"odd #{index}"]),
            numbers=chance.choices([1, 2], k=chance.randint(0, 3)),
            listeners=chance.choices(TEXTS, k=chance.randint(0, 3)),
        )
        for name, value in given.items():
            setattr(node, name, value)
        if nodes and chance.random() < 0.8:
            chance.choice(nodes).children.append(node)
        nodes.append(node)
    for _ in nodes:
        chance.choice(nodes).likes.append(chance.choice(nodes))
        chance.choice(nodes).seen.append(chance.choice(nodes))
        if len(nodes) > 1:  # EMF loses a one-to-one link from an object to itself
            one, other = chance.sample(nodes, 2)
            one.left = other
    return [node for node in nodes if node.eContainer() is None]


def state(roots):
    index = {each: number for number, each in enumerate(objects.walk(roots))}

    def shown(each, feature):
        values = objects.values(each, feature)
        values = [index[v] if feature.is_reference else repr(getattr(v, "name", v)) for v in values]
        return values, feature.unsettable and objects.is_set(each, feature)

    return [
        {name: shown(each, feature) for name, feature in objects.features_of(each.eClass).items()}
        | {"class": each.eClass.name}
        for each in index
    ]


@pytest.fixture
def random_files(tmp_path, load):
    metamodel = load(instance("Node")).eClass.ePackage
    states = {}
    for seed in range(60):
        roots = random_model(metamodel, random.Random(seed))
        writer.write(tmp_path / f"{seed}.xmi", roots)
        states[tmp_path / f"{seed}.xmi"] = state(roots)
    return states


def test_random_models_come_back_unchanged_with_the_same_bytes(random_files):
    for path, expected in random_files.items():
        roots = read(path)
        assert state(roots) == expected
        assert writer.to_xmi(roots, path) == path.read_text(encoding="utf-8")


def test_random_models_survive_a_trip_through_emf(random_files, tmp_path):
    assert emf.validate(tmp_path / "m.ecore", *random_files) == []
    # EMF itself writes references that it cannot read back when an id holds a space.
    files = [path for path in random_files if "odd" not in path.read_text(encoding="utf-8")]
    assert len(files) > 10
    emf.resave(tmp_path / "m.ecore", *files)
    for path in files:
        assert state(read(path)) == random_files[path]


def test_emf_reads_the_same_instant(load, tmp_path):
    node = load(instance("Node"))
    node.when = datetime(2024, 1, 31, 12, 0, 0, 123456, UTC)
    writer.write(tmp_path / "x.xmi", [node])
    emf.resave(tmp_path / "m.ecore", tmp_path / "x.xmi")
    assert read(tmp_path / "x.xmi")[0].when == datetime(2024, 1, 31, 12, 0, 0, 123000, UTC)


def test_the_emf_judge_finds_faults(tmp_path):
    (tmp_path / "m.ecore").write_text(package(eclass("A", attribute("n", "EString", lowerBound=1))))
    (tmp_path / "x.xmi").write_text(instance("A"))
    (tmp_path / "y.xmi").write_text(instance("A", z=1))
    unreadable, incomplete = emf.validate(*(tmp_path / name for name in ("m.ecore", "x.xmi", "y.xmi")))
    assert "Feature 'z' not found" in unreadable
    assert "required feature 'n'" in incomplete


def test_the_order_of_assignments_does_not_change_the_bytes(tmp_path):
    first, second = classes.Interval(count=1, leftMargin=2), classes.Interval(leftMargin=2, count=1)
    assert writer.to_xmi([first], tmp_path / "x.xmi") == writer.to_xmi([second], tmp_path / "x.xmi")


def test_every_sample_is_read_and_written_again(shared, tmp_path):
    paths = sorted(path for path in (shared / "ecore").rglob("*") if path.suffix in (".ecore", ".xmi"))
    assert len(paths) > 20
    for path in paths:
        loader = Loader()
        document = loader.load(path)
        copy = tmp_path / path.name
        writer.write(copy, document.roots)
        again = Loader(loader.packages if path.suffix == ".xmi" else []).load(copy)
        assert len(list(objects.walk(again.roots))) == len(list(objects.walk(document.roots)))
        assert writer.to_xmi(again.roots, copy) == copy.read_text(encoding="utf-8")


def test_emf_finds_the_same_in_our_copies_of_the_samples(shared, tmp_path):
    originals = sorted((shared / "ecore").rglob("*.ecore"))
    for path in originals:
        writer.write(tmp_path / path.name, Loader().load(path).roots)
    assert emf.validate(*(tmp_path / path.name for path in originals)) == emf.validate(*originals)


def test_each_way_to_name_a_target(load):
    root = load(
        instance(
            "Node",
            '<!-- a comment --><children id="a"/><children xmi:id="b"/><children text="c"/><children/>',
            '<likes xmi:idref="b"/><likes href="#a"/>',
            seen="a b //@children[text='c'] #//@children.3 /",
        )
    )
    assert list(root.seen) == [*root.children, root]
    assert list(root.likes) == [root.children[1], root.children[0]]
    assert list(root.children[0].likedBy) == [root]


def test_references_across_files_keep_their_order_and_identity(load, tmp_path):
    (tmp_path / "other file.xmi").write_text(instance("Node", '<seen href="x.xmi#/"/>', text="far"))
    root = load(instance("Node", '<seen href="other%20file.xmi#/"/><seen href="#/"/>'))
    assert root.seen[0].seen[0] is root
    writer.write(tmp_path / "x.xmi", [root])
    assert [each.text for each in read(tmp_path / "x.xmi")[0].seen] == ["far", None]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_in_another_encoding(load, tmp_path, encoding):
    (tmp_path / "x.xmi").write_text(instance("Node", text="é"), encoding=encoding, newline="\r\n")
    assert read(tmp_path / "x.xmi")[0].text == "é"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not well-formed XML"),
        ("<a/>", "not an EMF model"),
        (instance("Nod"), "Did you mean 'Node'"),
        (instance("Node", cuont=1), "x.xmi:2: error: class Node has no feature 'cuont'"),
        (instance("Node", count=2**31), "not a whole number of 32 bits"),
        (instance("Node", flag="junk"), "not true or false"),
        (instance("Node", mood="name"), "not one of NAME, very calm"),
        (instance("Node", real="inf"), "not a number"),
        (instance("Node", seen="nobody"), "'nobody' refers to nothing"),
        (instance("Node", "<children/>", left="/ //@children.0"), "takes one object, not 2"),
        (instance("Node", '<children left="/"/>', left="/"), "already has the object"),
        (instance("Node", '<children href="#/"/>'), "would contain itself"),
        (instance("Node", '<children xmi:id="a"/>' * 2), "the id 'a' is already used"),
        (instance("Node", '<seen href="gone.xmi#/"/>'), "gone.xmi is not found"),
        (instance("Node", '<seen href="m.ecore#/"/>'), "expected an object of class Node"),
        (instance("Node", "<children>" * 300, "</children>" * 300), "nested more than 200 deep"),
    ],
    ids=lambda value: value[:30] if not value.startswith("<") else "",
)
def test_a_faulty_instance_is_refused(load, text, message):
    with pytest.raises(PipeproofError) as caught:
        load(text)
    assert message in str(caught.value)


def test_entities_are_never_resolved(load, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    doctype = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>\n'
    with pytest.raises(PipeproofError, match="entities are never resolved"):
        load(doctype + instance("Node", "<text>&e;</text>").partition("\n")[2])


def test_remote_locations_are_never_opened(load):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(PipeproofError, match="is remote, and is never opened"):
            load(instance("Node", f'<seen href="{address}/x.xmi#/"/>'))
        located = instance("Node", **{"xsi:schemaLocation": f"urn:far {address}/m.ecore"})
        with pytest.raises(PipeproofError, match="Remote locations are never opened"):
            load(located.replace("urn:m", "urn:far"))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_failed_write_leaves_the_file_as_it_was(load, tmp_path):
    root = load(instance("Node", text="kept"))
    root.text = "bell\a"
    with pytest.raises(PipeproofError, match=r"Node\.text: XML cannot hold"):
        writer.write(tmp_path / "x.xmi", [root])
    assert read(tmp_path / "x.xmi")[0].text == "kept"


def test_a_pipeline_is_read_into_the_generated_classes_and_passes_emf(tmp_path):
    column = classes.Continuous(name="age", dataType="integer", intervals=[classes.Interval(leftMargin=0)])
    table = classes.DataDictionary(name="people", dataFields=[column])
    step = classes.Transformation(name="s", kind="impute", inputPort=[table], field=classes.Field())
    step.field.dataField = column
    pipeline = classes.Pipeline(inputs=[table], steps=[step])
    writer.write(tmp_path / "p.xmi", [pipeline])
    roots = Loader([classes.eClass]).load(tmp_path / "p.xmi").roots
    assert isinstance(roots[0], classes.Pipeline)
    assert state(roots) == state([pipeline])
    assert emf.validate(Path(classes.__file__).with_name("pipeline.ecore"), tmp_path / "p.xmi") == []
