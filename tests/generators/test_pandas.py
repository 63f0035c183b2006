"""`generate pandas`: the script, its readers, and code for fields that the data names."""

import ast
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeproof.generators.pandas.layout import wrapped
from tests.generators.random_pipelines import HOSTILE

PEOPLE = "id,size,age,note\n1,S,30,NA\n2,L,,x\n9007199254740993,M,50,\n4,L,20,007\n"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("t.csv").write_text(PEOPLE)


def write_model(steps, head="inputs: {t: {path: t.csv}}"):
    Path("m.yaml").write_text(f"pipeproof: 1\n{head}\nsteps:\n{steps}\n", encoding="utf-8")


def generated(cli, model="m.yaml"):
    result = cli("generate", "pandas", model, "-o", "script.py")
    assert (result.exit_code, "cannot read" in result.stderr) == (0, False), result.stderr
    return runpy.run_path("script.py")


def execute(script, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["script.py", "run", *arguments])
    script["main"]()


def assert_passes(cli, *arguments, model="m.yaml"):
    result = cli("verify", model, "run", *arguments)
    assert (result.exit_code, "skipped" in result.stdout) == (0, False), result.stdout


def assert_is_tidy(path):
    rules = ["--isolated", "--no-cache", "--select", "E,F,W,I,B,UP,SIM,C4,PTH", "--line-length", "100"]
    done = subprocess.run(
        [sys.executable, "-m", "ruff", "check", *rules, path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert "import pipeproof" not in Path(path).read_text() and "from pipeproof" not in Path(path).read_text()


@pytest.mark.slow
def test_the_papers_pipeline(cli, shared, monkeypatch):
    model = shared / "paper" / "pipeline.yaml"
    execute(generated(cli, model), monkeypatch)
    assert_is_tidy("script.py")
    assert cli("verify", model, "run").exit_code == 0


def test_big_integers_codes_and_na_survive(cli, monkeypatch):
    write_model("- {name: s, impute: {field: age, using: median}}")
    execute(generated(cli), monkeypatch)
    assert Path("run/s.csv").read_text() == PEOPLE.replace("0,", "0.0,").replace("L,,", "L,30.0,")
    assert json.loads(Path("run/run.json").read_text())["packages"]["pandas"] == pd.__version__


def test_categories_are_learnt_when_the_script_runs(cli, monkeypatch):
    write_model("""
    - {name: hot, oneHot: {field: size}}
    - {name: named, derive: {derived: big, expression: size_L * age}}
    - {name: scaled, normalize: {field: {matches: ^size_, except: size_L}, using: maxAbs, derived: "{field}_z"}}
    - {name: flags, cast: {field: {type: integer, except: [id, age, big]}, type: boolean}}
    - {name: few, select: {field: [id, {type: [boolean, double]}]}}
    - {name: wide, from: t, pivot: {by: note, columns: size, values: age, using: sum}}
    - {name: filled, impute: {field: {type: numeric}, value: 0}}
    - {name: total, derive: {derived: both, expression: L + 1}}
    """)
    script = generated(cli)
    assert_is_tidy("script.py")
    Path("t.csv").write_text(PEOPLE.replace("S,", "XL,").replace("M,", "XS,"))
    execute(script, monkeypatch)
    names = ["id", "size_L", "size_XL", "size_XS", "size_XL_z", "size_XS_z"]
    assert list(pd.read_csv("run/few.csv")) == names
    assert_passes(cli)


def test_fields_that_may_be_gone(cli, monkeypatch):
    write_model("""
    - {name: dense, removeSparseFields: {percent: 25}}
    - {name: unique, deduplicate: {by: {except: {among: [id, absent]}}}}
    - {name: hot, oneHot: {field: {type: string, except: {matches: ^n}}}}
    - {name: scaled, normalize: {field: {type: numeric, except: [id, {matches: _L$}]}}}
    - {name: beside, from: t, appendFields: {with: t, suffix: " {count}"}}
    """)
    script = generated(cli)
    for table, has_age in [(PEOPLE, False), (PEOPLE.replace("L,,", "L,1,"), True)]:
        Path("t.csv").write_text(table)
        execute(script, monkeypatch)
        assert ("age" in pd.read_csv("run/scaled.csv")) == has_age
        assert_passes(cli)


def test_names_that_depend_on_shared_categories(cli, monkeypatch):
    write_model(
        '- {name: s, oneHot: {field: [size, note], names: "{value}", namesIfShared: "{value}_{field}"}}'
    )
    script = generated(cli)
    for table, name in [(PEOPLE, "L"), (PEOPLE.replace(",x", ",S"), "L_size")]:
        Path("t.csv").write_text(table)
        execute(script, monkeypatch)
        assert name in pd.read_csv("run/s.csv")
        assert_passes(cli)


def test_a_field_of_unknown_type_is_refused_only_where_its_type_matters(cli):
    steps = "- {name: a, custom: {function: 'nowhere:f', open: true}}\n- {name: b, %s}"
    write_model(steps % "removeDataField: {field: extra}")
    assert cli("generate", "pandas", "m.yaml").exit_code == 0
    write_model(steps % "impute: {field: extra, using: mean}")
    result = cli("generate", "pandas", "m.yaml", "-o", "script.py")
    assert (result.exit_code, "Declare their types" in result.stderr) == (2, True)
    assert not Path("script.py").exists()


def test_only_the_script_imports_a_custom_function(cli, monkeypatch):
    Path("scoring_of_test.py").write_text(
        "open('imported', 'w').close()\ndef score(df, other):\n    return df.assign(risk=len(other) / 8)\n"
    )
    write_model("""
    - {name: scored, custom: {function: "scoring_of_test:score", with: t, adds: {risk: double}}}
    - {name: rounded, round: {field: risk}}
    - {name: opaque, custom: {reason: a person does it}}
    - {name: last, sort: {by: id}}
    """)
    script = generated(cli)
    assert not Path("imported").exists()
    execute(script, monkeypatch)
    assert pd.read_csv("run/rounded.csv")["risk"].tolist() == [1] * 4
    assert not Path("run/last.csv").exists()


def test_hostile_text_stays_data(cli, monkeypatch):
    attack = "\"\"\"\n'''\nraise SystemExit(7) # \\"
    names = [*HOSTILE, attack]
    pq.write_table(pa.table({name: [name, None] for name in names}), "t.parquet")
    steps = [
        {"name": '"""+exit(7)+"""', "description": attack, "impute": {"field": names, "value": attack}},
        {
            "name": "pd",
            "mapping": {"field": names, "map": {attack: "{{ 1 }}"}, "derived": attack + "{field}{x}"},
        },
        {"name": "print", "oneHot": {"field": names[-2:], "names": attack + "{field}{value}{"}},
        {"name": "save run", "custom": {"reason": attack}},
    ]
    model = {"pipeproof": 1, "name": attack, "inputs": {"t": {"path": "t.parquet"}}, "steps": steps}
    Path("m.yaml").write_text(json.dumps(model, ensure_ascii=False), encoding="utf-8")
    execute(generated(cli), monkeypatch, "--format", "parquet")
    assert pq.read_table("run/pd.parquet")[attack + "a,b{x}"].to_pylist() == ["a,b", "{{ 1 }}"]
    assert "3 of 4 steps checked" in cli("verify", "m.yaml", "run").stdout
    assert cli("verify", "m.yaml", "run").exit_code == 0


@pytest.mark.parametrize(
    ("name", "content", "declared"),
    [
        ("t.csv", "Report\n\nn ;x;día\n1.234;1.234,5;31.12.2024\nNA;-0,5;01.02.2024\n".encode("cp1252"), "{}"),
        ("t.csv", b',n,x,at\n0,1,1.5,12/31/2024 11:30 PM\n1,-999,?,\n', "{n: {missing: -999}, x: {missing: '?'}}"),
        ("t.txt", "n\tok\tat\n1\tY\t2024-07-01 10:00\n2\tn\t9999-01-01 00:00\n".encode("utf-16"),
         "{ok: boolean, at: {type: dateTime, timezone: Europe/Madrid}}"),
        ("t.csv", b"n,s\n89014103211118510720,a\n,b\n89014103211118510719,c\n", "{}"),
        ("t.csv", b'"","n","s"\n"1",NA,"a"\n"2",2,NA\n', "{}"),
        ("t.csv", "n,x\n1,−0.25\n2,\"1,234.5\"\n".encode(), "{}"),
        ("t.csv", b"n\n1\n\n3\n", "{}"),
        ("t.jsonl", b'{"n": 9007199254740993, "s": "NA"}\n{"s": "", "b": true, "x": 0.1}\n', "{}"),
    ],
)  # fmt: skip
def test_an_input_is_read_as_pipeproof_reads_it(cli, monkeypatch, name, content, declared):
    Path(name).write_bytes(content)
    write_model("- {name: s, sort: {by: n}}", f"inputs: {{t: {{path: {name}, fields: {declared}}}}}")
    execute(generated(cli), monkeypatch, "--format", "parquet")
    assert_passes(cli)


def test_big_integers_beside_a_gap_in_parquet(cli):
    cells = [2**53 + 1, None]
    pq.write_table(pa.table({"n": cells, "u": pa.array(cells, pa.uint64())}), "t.parquet")
    write_model(
        "- {name: s, mapping: {field: n, map: {9007199254740992: 0}}}", "inputs: {t: {path: t.parquet}}"
    )
    script = generated(cli)
    result = script["run_pipeline"](script["read_inputs"](script["PATHS"]))["s"]
    assert result.loc[0].tolist() == [2**53 + 1] * 2


def test_a_stated_dialect(cli, monkeypatch):
    Path("t.csv").write_text('n,s\n 2 ," a "\n?, \n1,?\n')
    write_model(
        "- {name: s, sort: {by: n}}", "inputs: {t: {path: t.csv, dialect: {trim: true, missing: '?'}}}"
    )
    execute(generated(cli), monkeypatch)
    assert Path("run/s.csv").read_text() == "n,s\n1,\n2,a\n,\n"


def test_a_workbook_with_a_title(cli, monkeypatch):
    table = pd.DataFrame({"n": [2, None], "s": ["NA", "b"], "day": pd.to_datetime(["2024-01-02", None])})
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame(columns=["Report"]).to_excel(book, index=False)
        table.to_excel(book, index=False, startrow=2)
    write_model("- {name: s, sort: {by: n}}", "inputs: {t: {path: t.xlsx}}")
    execute(generated(cli), monkeypatch)
    assert_passes(cli)


def test_a_cell_that_does_not_fit_stops_the_script(cli, monkeypatch):
    write_model("- {name: s, sort: {by: age}}")
    script = generated(cli)
    Path("t.csv").write_text(PEOPLE.replace("30", "thirty"))
    with pytest.raises(ValueError, match="'age', which holds 'thirty'"):
        execute(script, monkeypatch)


def test_without_the_input_declared_fields_suffice(cli, monkeypatch):
    write_model(
        "- {name: s, round: {field: {type: numeric}, digits: -1}}", "inputs: {t: {fields: {age: integer}}}"
    )
    execute(generated(cli), monkeypatch, "--table", "t=t.csv")
    assert_passes(cli, "--table", "t=t.csv")


def test_the_notebook_runs_cell_by_cell(cli):
    write_model("- {name: a, impute: {field: age, using: mean}}\n- {name: b, split: {count: 3}}")
    assert cli("generate", "pandas", "m.yaml", "-o", "m.ipynb").exit_code == 0
    namespace = {}
    for cell in json.loads(Path("m.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    assert_is_tidy("m.ipynb")
    assert_passes(cli)


def test_a_users_own_template(cli, monkeypatch):
    folder = Path("mine/squared")
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text(
        "from pipeproof.transforms import parameters as p\n"
        "from pipeproof.transforms.definition import Definition\n"
        "DEFINITION = Definition('squared', 'Squares.', {'field': p.FIELD, 'derived': p.DERIVED},\n"
        "    lambda use: use.write(use.source), each_field=True)\n"
    )
    (folder / "contract.ocl").write_text(
        "context Squared\ndef: expected(i : Integer) : OclAny = source.number(i) * source.number(i)\n"
        "inv squares: judged()->forAll(j | accepts(j))\n"
    )
    write_model("- {name: s, squared: {field: age}}", "library: mine\ninputs: {t: {path: t.csv}}")
    assert "squared has no pandas.py.jinja" in cli("generate", "pandas", "m.yaml").stderr
    (folder / "pandas.py.jinja").write_text("{{ result }} = square({{ colum }})\n")
    assert "'colum' is undefined" in cli("generate", "pandas", "m.yaml").stderr
    (folder / "pandas.py.jinja").write_text(
        "{{ result }} = square({{ column }})\n\ndef square(values):\n    return values * values\n"
    )
    execute(generated(cli), monkeypatch)
    assert_passes(cli)


def test_long_lines_break_outside_strings_and_keep_their_meaning():
    line = (
        "x = f([g(a, b=1) for a in y if a], "
        + ", ".join(['"a, (b # for "'] * 8)
        + ")[k].m(lambda a, b: (a,))"
    )
    assert ast.dump(ast.parse(wrapped(line))) == ast.dump(ast.parse(line))
    assert max(map(len, wrapped(line).split("\n"))) <= 88
