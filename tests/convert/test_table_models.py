"""A table as a model, and PMML's data dictionaries."""

import csv
from xml.etree import ElementTree

import pytest

HOSTILE = ["it's", 'a "b"', "x\ny", "end", "Data", "ñ 𝄞", "a\\", "-- c", "1", "a b", "a_b", "${x}", "w" * 200]
PMML = """<PMML version="4.3" xmlns="http://www.dmg.org/PMML-4_3"><Header/><DataDictionary>
<DataField name="size" displayName="Size" optype="ordinal" dataType="string">
<Value value="S"/><Value value="L"/><Value value="XL"/>
<Value value="-" property="invalid"/><Value value="?" property="missing"/></DataField>
<DataField name="age" optype="continuous" dataType="integer">
<Interval closure="closedOpen" leftMargin="0.0" rightMargin="18.0"/><Interval closure="closedOpen" leftMargin="18.0"/>
</DataField>
</DataDictionary></PMML>"""
PEOPLE = "size,age,weight\nS,3,1.5\nS,18,NA\nM,-1,\n?,old,2.5\n,40,2.5\n"


@pytest.fixture
def people(tmp_path):
    (tmp_path / "people.csv").write_text(PEOPLE)
    (tmp_path / "people.pmml").write_text(PMML)
    return tmp_path / "people.csv"


def counts(values):
    return f"{values}->asSequence()->collect(v | v.value + '=' + v.count.toString())"


def dictionary(path):
    """Its fields as plain data, read without the product."""
    fields = ElementTree.parse(path).findall("{*}DataDictionary/{*}DataField")
    margins = ("leftMargin", "rightMargin")
    return [
        (field.attrib, [{k: float(v) if k in margins else v for k, v in each.items()} for each in field])
        for field in fields
    ]


def test_values_and_intervals_are_counted(convert, use, people):
    convert(people, people.with_suffix(".soil"), "--pmml", people.with_suffix(".pmml"))
    convert(people, people.with_suffix(".use"))
    size, age, weight = (f"table_people.getDataField('{name}')" for name in ("size", "age", "weight"))
    expected = {
        "table_people.rows": "5",
        counts(f"{size}.validValues"): "Sequence{'S=2','L=0','XL=0'}",
        counts(f"{size}.invalidValues"): "Sequence{'-=0','M=1'}",
        counts(f"{size}.missingValues"): "Sequence{'?=1','=1'}",
        f"{size}.oclAsType(Categorical).ordinal": "true",
        f"{size}.spellings()": "Sequence{'S','S','M','?',''}",
        counts(f"{age}.invalidValues"): "Sequence{'-1=1','old=1'}",
        f"{age}.oclAsType(Continuous).intervals.count": "Sequence{1,2}",
        f"{weight}.dataType": "DataType::double",
        counts(f"{weight}.missingValues"): "Sequence{'NA=1','=1'}",
        f"{weight}.oclAsType(Continuous).intervals->collect(i | Sequence{{i.leftMargin, i.rightMargin, i.count}})": (
            "Sequence{1.5,2.5,3}"
        ),
    }

    answers = use.answers(people.with_suffix(".use"), people.with_suffix(".soil"), *expected)

    assert dict(zip(expected, answers, strict=True)) == expected


def test_any_name_and_any_cell_arrive_as_they_are(convert, use, tmp_path):
    table = tmp_path / "new.csv"
    with table.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HOSTILE, *([cell] * len(HOSTILE) for cell in HOSTILE)])
    convert(table, tmp_path / "t.soil")
    convert(table, tmp_path / "t.use")
    units = (cell.encode("utf-16-be").hex(" ", 2).split() for cell in HOSTILE)
    texts = (
        "Sequence{" + ", ".join("'" + "".join(f"\\u{unit}" for unit in each) + "'" for each in units) + "}"
    )
    fields = "DataField.allInstances()"

    answers = use.answers(
        tmp_path / "t.use",
        tmp_path / "t.soil",
        f"{fields}.name = {texts}->asBag()",
        f"{fields}->forAll(f | f.spellings() = {texts})",
    )

    assert answers == ["true", "true"]


def test_the_papers_table_loads_on_the_papers_model(shared, convert, use, tmp_path):
    paper = shared / "paper"
    convert(paper / "students.csv", tmp_path / "t.soil", "--rows", 10, "--pmml", paper / "pmml/students.pmml")
    (tmp_path / "ask.soil").write_text("open -q t.soil\n?Data.allInstances()->size()\n")

    output = use.transcript(paper / "use/DataProcessing_PMML.use", tmp_path / "ask.soil")

    assert "-> 270 : Integer" in output
    assert "rror" not in output and "<input>" not in output


@pytest.mark.parametrize("form", [".yaml", ".xmi", ".soil"])
def test_a_dictionary_comes_back_from_a_model(convert, people, form):
    source, back = people.with_suffix(".pmml"), people.with_name("back.pmml")

    convert(source, people.with_suffix(form))
    convert(people.with_suffix(form), back)

    assert dictionary(back) == dictionary(source)


@pytest.mark.parametrize("name", ["students", "binned"])
def test_knimes_dictionaries_come_back(shared, convert, tmp_path, name):
    source = shared / f"paper/pmml/{name}.pmml"

    convert(source, tmp_path / "m.yaml")
    convert(tmp_path / "m.yaml", tmp_path / "back.pmml")

    assert dictionary(tmp_path / "back.pmml") == dictionary(source)


def test_the_dictionary_of_a_table_has_what_its_cells_show(convert, tmp_path):
    (tmp_path / "t.csv").write_text("k,x\nb,2\na,\nb,7\n")

    convert(tmp_path / "t.csv", tmp_path / "t.pmml")

    assert dictionary(tmp_path / "t.pmml") == [
        ({"name": "k", "optype": "categorical", "dataType": "string"}, [{"value": "a"}, {"value": "b"}]),
        (
            {"name": "x", "optype": "continuous", "dataType": "integer"},
            [{"closure": "closedClosed", "leftMargin": 2, "rightMargin": 7}],
        ),
    ]


def test_the_dictionary_after_a_step(convert, people):
    model = people.with_suffix(".yaml")
    model.write_text("pipeproof: 1\ninputs: {t: people.csv}\nsteps: [{name: s, select: {field: [weight]}}]")

    convert(model, people.with_name("s.pmml"), "--step", "s")

    assert dictionary(people.with_name("s.pmml")) == [
        ({"name": "weight", "optype": "continuous", "dataType": "double"}, [])
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE PMML [<!ENTITY e SYSTEM "secret.txt">]>' + PMML.replace("<Header/>", "&e;"), "DOCTYPE"),
        ("<html/>", "not a PMML file"),
        (PMML[:200], "not well-formed"),
        (PMML.replace('"4.3"', '"5.0"'), "has PMML 5.0"),
        (PMML.replace('"integer"', '"integr"'), "bad.pmml:5: error: PMML has no dataType 'integr'"),
        (PMML.replace('"0.0"', '"low"'), "expected a number"),
        (PMML.replace('"age"', '"size"'), "given twice"),
    ],
)
def test_a_bad_dictionary_is_refused(cli, tmp_path, text, message):
    (tmp_path / "secret.txt").write_text("hidden")
    (tmp_path / "bad.pmml").write_text(text)

    result = cli("convert", tmp_path / "bad.pmml", tmp_path / "m.yaml")

    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "m.yaml").exists()
