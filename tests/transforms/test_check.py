"""`check`, and the faults in a model that every command reports."""

import json

import pytest

HEAD = "pipeproof: 1\ninputs:\n  people: people.csv\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_text("id,age,income,city\n1,30,100.5,Oslo\n2,,200,\n")

    def write_model(text):
        (tmp_path / "m.yaml").write_text(text if text.startswith("pipeproof") else HEAD + text)
        return "m.yaml"

    return write_model


def schemas(cli, model, *options):
    report = json.loads(cli("check", model, "--format", "json", *options).stdout)
    assert report["errors"] == []
    return {
        name: {f["name"]: f["type"] for f in schema["fields"]} for name, schema in report["schemas"].items()
    }


@pytest.mark.parametrize("command", ["check", "verify"])
@pytest.mark.parametrize(
    ("step", "place", "words"),
    [
        ("impute: {field: agee, value: 1}", "6:21", "Did you mean 'age'?"),
        ("impute: {field: age, usng: mean}", "6:26", "Did you mean 'using'?"),
        ("impute: {field: age}", "6:5", "needs `value` or `using`"),
        ("impute: {field: city, using: mean}", "6:21", "needs numbers"),
        ("impute: {field: age, value: old}", "6:33", "expected a whole number"),
        ("impute: {field: age, value: 1, ends: leave}", "6:36", "applies only with"),
        ("imput: {field: age}", "6:5", "Did you mean 'impute'?"),
        ("discretize: {field: age}", "6:5", "needs 'bins'"),
        ('discretize: {field: age, bins: {a: "[0, 1]", b: "[1, 2]"}}', "6:54", "'a' and 'b' overlap"),
        ("discretize: {field: age, bins: {a: [0, 1)}}", "6:", "must be in quotes"),
        ('derive: {derived: z, expression: "age +"}', "6:44", "expected an expression"),
        ('derive: {derived: z, expression: "age + city"}', "6:43", "Integer and String"),
        ('rowFilter: {keep: {where: age}}', "6:31", "must be Boolean"),
        ("rowFilter: {keep: {where: \"id = '1'\"}}", "6:", "Integer and String are never equal"),
        ("cast: {field: city, type: date, format: dd/MM}", "6:45", "no directive"),
        ("join: {with: people, on: id, rightOn: city}", "6:30", "No key would match"),
        ("select: {field: id}\n    from: peple", "7:11", "Did you mean 'people'?"),
        ("select: {field: id}\n    post: {p: 'output->forAll(r | r.age > 1)'}", "7:37", "no field 'age'"),
        ("select: {field: id}\n    conditions: {unchangd: off}", "7:18", "Did you mean 'unchanged'?"),
        ("select: {field: id}\n    tolerate: some", "7:15", "a share such as"),
        ("select: {field: id}\n  - {name: s, select: {field: id}}", "7:5", "already called s"),
        ("select: {field: '${nope}'}", "6:22", "no parameter 'nope'"),
    ],
)  # fmt: skip
def test_a_fault_gets_one_located_message(cli, write, command, step, place, words):
    result = cli(command, write(f"steps:\n  - name: s\n    {step}\n"))

    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith(f"m.yaml:{place}")
    assert words in result.stderr
    assert result.stderr.count(": error: ") == 1


def test_all_faults_come_at_once_and_none_causes_another(cli, write):
    model = write("""params: {least: {type: integer}}
steps:
  - {name: a, removeDataField: {field: [income, nope]}}
  - {name: b, from: people, removeDataField: {field: income}}
  - {name: c, normalize: {field: income}}
  - {name: d, select: {field: [id, x, y]}}
  - {name: e, select: {field: anything}}
  - {name: f, from: g, select: {field: id}}
  - {name: g, select: {field: id}}
  - {name: h, from: people, rowFilter: {keep: {where: "age > ${least}"}}}
""")
    errors = json.loads(cli("check", model, "--format", "json").stdout)["errors"]

    assert [(each["line"], each["message"]) for each in errors] == [
        (4, "the parameter 'least' has no value"),
        (6, "'people' has no field 'nope'"),
        (8, "'b' has no field 'income'"),
        (9, "'c' has no field 'x'"),
        (9, "'c' has no field 'y'"),
        (11, "the steps read each other in a cycle: f -> g -> f"),
    ]
    assert errors[2]["hint"] == "Step 'b' removed it."


def test_selectors_params_and_named_jobs(cli, write):
    model = write("""params: {wanted: income}
jobs:
  fill:
    params: {which: {}, how: mean}
    job:
      - impute: {field: "${which}", using: "${how}"}
steps:
  - {name: filled, use: {job: fill, which: {type: numeric, except: id}}}
  - {name: scaled, normalize: {field: {matches: ^i}, derived: "{field}_01"}}
  - {name: few, select: {field: ["${wanted}", {among: [city, gone]}]}}
""")
    found = schemas(cli, model, "--set", "wanted=id_01")

    assert found["filled"] == {"id": "integer", "age": "double", "income": "double", "city": "string"}
    assert list(found["scaled"])[4:] == ["id_01", "income_01"]
    assert list(found["few"]) == ["id_01", "city"]
    assert "few:\n  income  double\n  city    string\n" in cli("check", model, "--after", "few").stdout


def test_a_parameter_cannot_end_the_ocl_string_that_it_stands_in(cli, write, tmp_path):
    model = write(
        "params: {city: Oslo}\nsteps:\n  - {name: s, rowFilter: {keep: {where: \"city = '${city}'\"}}}"
    )
    (tmp_path / "s.csv").write_text("id,age,income,city\n")

    assert cli("verify", model, "--table", "s=s.csv", "--set", "city=x' or 'a' = 'a").exit_code == 0


def test_what_depends_on_the_data_is_left_to_verify(cli, write, tmp_path):
    model = write("steps:\n  - {name: a, oneHot: {field: city}}\n  - {name: b, select: {field: city_Rome}}\n")
    (tmp_path / "b.csv").write_text("city_Rome\n0\n0\n")
    verified = cli("verify", model, "--table", "b=b.csv")

    assert "Left to verify, as their fields depend on the data: a, b." in cli("check", model).stdout
    assert (verified.exit_code, "'a' has no field 'city_Rome'" in verified.stderr) == (2, True)


def test_declared_fields_serve_where_the_input_is_absent(cli, write):
    text = "pipeproof: 1\ninputs:\n  t: {path: gone.csv, fields: {zip: string}}\nsteps:\n"
    model = write(text + "  - {name: s, normalize: {field: [other, zip]}}")

    assert "'zip' has the type string" in cli("check", model).stderr
    assert "gone.csv: error: cannot read the file" in cli("verify", model).stderr


def test_a_value_for_a_text_field_keeps_its_spelling(cli, write, tmp_path):
    model = write("steps:\n  - {name: s, job: [select: {field: city}, impute: {field: city, value: 007}]}")
    (tmp_path / "run").mkdir()
    (tmp_path / "run/s.csv").write_text("city\nOslo\n007\n")
    (tmp_path / "run/notes.txt").write_text("")
    result = cli("verify", model, "run")

    assert (result.exit_code, cli("verify", model, "run", "--strict").exit_code) == (0, 1)
    assert "notes.txt is no table of the model" in result.stdout


def test_a_column_without_a_value_keeps_its_declaration(cli, write, tmp_path):
    steps = "steps: [{name: a, sort: {by: id}}, {name: b, oneHot: {field: c}}]"
    model = write(
        "pipeproof: 1\ninputs: {t: {path: a.csv, fields: {c: {type: string, values: [x]}}}}\n" + steps
    )
    (tmp_path / "a.csv").write_text("id,c\n1,\n")
    (tmp_path / "b.csv").write_text("id,c_x\n1,0\n")

    assert cli("verify", model, "--table", "a=a.csv", "--table", "b=b.csv").exit_code == 0


@pytest.mark.parametrize(
    ("step", "given", "right", "wrong"),
    [
        ('cast: {field: v, type: date, format: "%m/%d/%Y", default: null}', "01/02/2024 25/02/2024", "2024-01-02 NA", "2024-02-01 2024-02-25"),
        ('cast: {field: v, type: date, format: "%Y%m%d"}', "20240201", "2024-02-01", "2024-01-02"),
        ("cast: {field: v, type: double, decimal: ',', thousands: '.'}", "1.234 2.500", "1234 2500", "1.234 2.5"),
        ("derive: {derived: v, expression: \"v.toDate('%d/%m/%Y')\"}", "01/02/2024", "2024-02-01", "2024-01-02"),
        ("rowFilter: {keep: {rows: [1, 1]}}", "01/02/2024 25/02/2024", "01/02/2024", "02/01/2024"),
    ],
)  # fmt: skip
def test_what_the_model_or_the_input_says_of_a_spelling_is_followed(
    cli, write, tmp_path, step, given, right, wrong
):
    model = write(f"steps:\n  - name: s\n    {step}")
    for name, cells in {"people": given, "right": right, "wrong": wrong}.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(["v", *cells.split(), ""]))

    assert [cli("verify", model, "--table", f"s={name}.csv").exit_code for name in ("right", "wrong")] == [
        0,
        1,
    ]


def test_a_selector_that_picks_no_field_gives_a_warning(cli, write):
    result = cli(
        "verify",
        write("steps: [{name: s, impute: {field: {matches: ^x}, value: 0}}]"),
        "--table",
        "s=people.csv",
        "--strict",
    )

    assert (result.exit_code, "the `field` of impute picks no field" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("step", "given", "saved", "code"),
    [
        ("impute: {field: b, value: 0}", "1, 2,5 ,", "1,0 2,5", 0),
        ("impute: {field: b, value: 0}", "1, 2,5", "1,0 , 2,5 ,", 0),
        ("impute: {field: b, value: 0}", "1, 2,5 ,", "1,0 2,5 ,0", 0),
        ("impute: {field: b, value: 0}\n    dialect: {skipEmptyRows: false}", "1, 2,5", "1,0 2,5 ,", 1),
        ("rowFilter: {field: a, drop: {values: 1}}", "1,3 2,5", ", 2,5", 1),
        ("rowFilter: {field: a, drop: {missing: true}}", ",3 , 2,5", ", 2,5", 1),
    ],
)
def test_empty_rows_are_padding_unless_the_step_could_have_made_them(
    cli, write, tmp_path, step, given, saved, code
):
    model = write(f"steps:\n  - name: s\n    {step}")
    for name, rows in {"people": given, "s": saved}.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(["a,b", *rows.split(), ""]))

    assert cli("verify", model, "--table", "s=s.csv").exit_code == code


def test_a_run_with_nothing_to_check_exits_2(cli, write):
    result = cli("verify", write("steps:\n  - {name: s, select: {field: id}}"))

    assert (result.exit_code, "nothing could be checked" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["-7 div 2"], "-3 : Integer"),
        (["p->select(age > 18).city", "--table", "p=people.csv"], "Sequence{'Oslo'} : Sequence(String)"),
        (["p.income->sum()", "--table", "p=people.csv", "--engine", "interpreter"], "300.5 : Real"),
        (["steps.name", "--model", "m.yaml"], "Sequence{'s'} : Sequence(String)"),
    ],
)
def test_eval(cli, write, arguments, printed):
    write("steps:\n  - {name: s, select: {field: id}}")

    assert cli("eval", *arguments).stdout == f"{printed}\n"


def test_eval_locates_a_fault_and_can_assert(cli, write):
    assert cli("eval", "p.agee", "--table", "p=people.csv").stderr.startswith("<expression>:1:3: error:")
    assert [cli("eval", text, "--assert").exit_code for text in ("1 < 2", "1 > 2", "1 >")] == [0, 1, 2]


@pytest.mark.parametrize(
    "step",
    [
        "rowFilter: {keep: {where: net (mg/l) > 1}}",
        "sort: {by: id}, post: {p: 'output->forAll(r | r.net > 1)'}",
    ],
)
def test_a_name_that_needs_quotes_is_shown_with_them(cli, write, tmp_path, step):
    (tmp_path / "people.csv").write_text("id,net (mg/l)\n1,2\n")
    result = cli("check", write(f"steps:\n  - {{name: s, {step}}}\n"))
    assert "is written _'net (mg/l)'." in result.output
