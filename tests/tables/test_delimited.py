"""CSV files as people save them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import subprocess
import sys
import zipfile

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.tables import limits
from pipeproof.tables.formats import delimited
from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.sources import open_source

CLEAN = "name,age,score\nZoë,31,1.5\nBo,,2.25\nAl,7,-3.5\n"
CELLS = {"name": ["Zoë", "Bo", "Al"], "age": [31, None, 7], "score": [1.5, 2.25, -3.5]}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def prefixed(*starts):
    return "".join(start + line for start, line in zip(starts, CLEAN.splitlines(True), strict=True))


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", data)
    return buffer.getvalue()


FORMS = {
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in ",;\t|: \x01"},
    **{
        name: CLEAN.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
    **{
        pack.__module__: pack(CLEAN.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress, zipped)
    },
    "decimal comma": GERMAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "sep line": "sep=;\n" + GERMAN,
    "title": "Scores, 2024\n\n" + CLEAN,
    "titles": "Scores\nby age\nin 2024\nfinal\nreally\n" + GERMAN,
    "padded title": "Scores,,\n,,\n" + CLEAN,
    "comment": "# made by a, b, c, d\n" + CLEAN,
    "spaced header": CLEAN.replace("name,age,", "name , age ,"),
    "spaced": CLEAN.replace(",", ", "),
    "spaced, with quotes": CLEAN.replace(",", ", ").replace("age", '"age"').replace(" 31", '"31"'),
    "two marks": "\ufeff\ufeff" + CLEAN,
    "last separator": CLEAN.replace("\n", ",\n"),
    "last separator in rows": CLEAN.replace("5\n", "5,\n"),
    "pandas index": prefixed(",", "0,", "1,", "5,"),
    "pandas index twice": prefixed(",Unnamed: 0,", "0,0,", "1,1,", "2,5,"),
    "knime ids": prefixed('"RowID",', '"Row0",', '"Row1",', '"Row2_Row7",'),
    "r": '"","name","age","score"\n"1","Zoë",31,1.5\n"2","Bo",NA,2.25\n"3","Al",7,-3.5\n',
    "r table": '"name" "age" "score"\n"1" "Zoë" 31 1.5\n"2" "Bo" NA 2.25\n"3" "Al" 7 -3.5\n',
    "single quotes": "'name','age','score'\n'Zoë',31,1.5\n'Bo',,2.25\n'Al',7,-3.5\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_file_reads_as_a_clean_one(load_text, form):
    loaded = load_text(FORMS[form])
    assert (loaded.cells, loaded.types) == (CELLS, ["string", "integer", "double"])


def test_random_text_survives_every_separator_and_line_end(load_text):
    draw = random.Random(2)
    for _ in range(60):
        width, height = draw.randint(1, 4), draw.choice([0, 1, 2, 5, 30])
        names = [
            draw.choice(["a", "a b", 'a"', "a\nb", "a,b", "a;b", "A'"]) + "xyzX"[i] for i in range(width)
        ]
        rows = [
            ["".join(draw.choices("ab \"',;|\t\n\r\\é#", k=draw.randint(0, 4))) for _ in names]
            for _ in range(height)
        ]
        text, separator = io.StringIO(), draw.choice(",;|\t")
        csv.writer(
            text, delimiter=separator, quoting=draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        ).writerows([names, *rows])
        loaded = load_text(text.getvalue(), dict.fromkeys(names, "string"), separator=separator)
        assert (loaded.table.names, loaded.rows) == (
            names,
            [tuple(cell or None for cell in row) for row in rows],
        ), text.getvalue()


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ("x\n1\n\n2\n", {"x": [1, None, 2]}),
        ('x\n"a,b"\n""\n', {"x": ["a,b", None]}),
        ("x\na,b\nc\nd\ne,f\ng,h\n", {"x": ["a,b", "c", "d", "e,f", "g,h"]}),
        ("full name\nAl Bo\nCy Di\n", {"full name": ["Al Bo", "Cy Di"]}),
        ("a,b\n", {"a": [], "b": []}),
        ("a,b\n,\n1,2\n,\n", {"a": [None, 1, None], "b": [None, 2, None]}),
        ("c_Yes,c_yes,n\n1,2,3\n", {"c_Yes": [1], "c_yes": [2], "n": [3]}),
        ("price, EUR;weight, kg\n1,5;2,5\n", {"price, EUR": [1.5], "weight, kg": [2.5]}),
        ("a,b\nx;y,z|w\n", {"a": ["x;y"], "b": ["z|w"]}),
        ('a,b\n5" nail,x\0y\n', {"a": ['5" nail'], "b": ["x\0y"]}),
        ('"a\nb",c\r\n1,2\r\n', {"a\nb": [1], "c": [2]}),
        ('a, b\n1, "x, y"\n', {"a": [1], "b": ["x, y"]}),
        ("a,b\n1, x\n", {"a": [1], "b": [" x"]}),
        ("a,b\n#1,2\n", {"a": ["#1"], "b": [2]}),
        ("a,,b\n1,2,3\n", {"a": [1], "Unnamed: 1": [2], "b": [3]}),
        ("Row ID,a\n1,2\n", {"Row ID": [1], "a": [2]}),
        ('"a","b"\n"NA",1\nNA,2\n"",3\n', {"a": ["NA", None, None], "b": [1, 2, 3]}),
    ],
)
def test_files_that_invite_a_wrong_guess(load_text, text, cells):
    assert load_text(text).cells == cells


@pytest.mark.parametrize(
    ("last", "row"),
    [
        (b"\xe9,2\n", ("é", 2)),
        (b"y,2\r\n", ("y", 2)),
        (b"y\n", ("y", None)),
        (b"y" * 3_000_000 + b",2\n", ("y" * 3_000_000, 2)),
    ],
    ids=["encoding", "line end", "short row", "long cell"],
)
def test_a_surprise_far_into_the_file(load_text, last, row):
    loaded = load_text(b"a,b\n" + (b"x" * 300 + b",1\n") * 1000 + last + b"z,3\n")
    assert (loaded.table.rows, loaded.rows[-2:]) == (1002, [row, ("z", 3)])


def test_rows_keep_their_numbers_when_several_threads_read_them(load, database, tmp_path):
    path = tmp_path / "large.csv"
    late = "CASE WHEN i = 400000 THEN '0.5' ELSE i::VARCHAR END"
    database.execute(
        f"COPY (SELECT i, {late} AS x, repeat('x', 90) AS pad FROM range(1, 400001) t(i)) TO '{path}'"
    )
    table = load(path).table
    assert database.fetch(f"SELECT n, c0, c1 FROM {table.relation} WHERE n <> c0 OR n <> c1") == [
        (400000, 400000, 0.5)
    ]
    table.release()


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (FORMS["title"], "'Scores, 2024' is taken for a title"),
        (FORMS["cp1252"], "Windows-1252"),
        (FORMS["knime ids"], "'RowID' is set aside"),
        ("a,b\n1,2\n3\n", "first on line 3"),
        ("a,b\n1,2\n,\n", "skipEmptyRows"),
        ("a,b\n1,x\n2.5,y\nTotal,z\n", "2 of its 3 values are numbers, but row 3 holds 'Total'"),
        ("a,b\n" + "1,x\n" * 5000 + "#DIV/0!,y\n", "row 5001 holds '#DIV/0!'"),
        ("a,b\n2024-02-03,x\n2024-02-30,y\n", "of type date, but row 2 holds '2024-02-30'"),
        ("a,b\n13/02/2024,x\n02/13/2024,y\n", "row 2 holds '02/13/2024'"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "header=false"),
    ],
    ids=lambda text: text[:20],
)
def test_what_was_assumed_is_noted(load_text, text, note):
    assert note in load_text(text).notes
    assert not load_text(CLEAN).notes


def test_options_override_detection(load_text):
    assert load_text("a,b\n,\n1,2\n").table.empty_rows == 1
    assert load_text("a,b\n,\n1,2\n", skipEmptyRows="true").rows == [(1, 2)]
    assert load_text("1,2\n3,4\n", header="false").cells == {"column1": [1, 3], "column2": [2, 4]}
    assert load_text("x,y\na,b\n1,2\n", skip="1").cells == {"a": [1], "b": [2]}
    assert load_text('a,b\n"x,y"\n', quote="none").rows == [('"x', 'y"')]
    assert load_text('a,b\n"x\\"y",1\n', escape="\\").rows == [('x"y', 1)]
    assert load_text("a\nж\n".encode("cp1251"), encoding="windows-1251").rows == [("ж",)]


def test_row_labels_stay_within_reach(load_text, database):
    table = load_text(FORMS["pandas index"]).table
    assert [column.name for column in table.hidden] == ["Unnamed: 0"]
    assert database.fetch(f"SELECT h0 FROM {table.relation}") == [(0,), (1,), (5,)]
    assert load_text(FORMS["knime ids"], {"RowID": "string", "absent": "date"}).table.names == [
        "RowID",
        *CELLS,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("a,b,a\n1,2,3\n", ":1: error: the header has 2 columns named 'a'"),
        ("a,b\n1,2\n1,2\n1,2,3\n", ":4: error: the row has 3 cells, but the header has 2"),
        ("a,b\n1,2,3\n4,5,6\n", ":2: error: the row has 3 cells"),
        ('a,b\n1,2\n3,"x\n4,5\n', ":3: error: a quote in this row is never closed"),
        ('a,b\n1,"x"y\n', ":2: error: text follows the quote"),
        ("a\néé\n".encode() + b"\xe9\n", ":3: error: this is not utf-8 text"),
        (gzip.compress(CLEAN.encode() * 50)[:-20], "damaged or cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "not a table"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old format"),
        (b"PAR1\x15\0\0", "cannot read"),
        (",".join(f"c{i}" for i in range(limits.MAX_COLUMNS + 1)), "20,001 columns"),
        ("a\n" + "x" * (limits.MAX_LINE_LENGTH + 1), ":2: error: the row is longer than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_is_refused_with_its_place(load_text, content, message):
    with pytest.raises(PipeproofError, match=r"table0\.csv") as refusal:
        load_text(content)
    assert message in str(refusal.value)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, zipped])
def test_expansion_is_limited(load_text, monkeypatch, pack):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1000)
    with pytest.raises(PipeproofError, match="unpacks to more than 200 times"):
        load_text(pack(b"a\n" + b"1\n" * 100_000))


def test_a_path_is_no_pattern(load, tmp_path):
    folder = tmp_path / "k=v"
    folder.mkdir()
    (folder / "it's 1x.csv").write_text("a\n2\n")
    (folder / "it's [1]*.csv").write_text("a\n1\n")
    assert load(folder / "it's [1]*.csv").cells == {"a": [1]}


def test_reading_csv_does_not_import_pandas(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    script = """if True:
        import sys
        from pipeproof.tables import database, profile, sources, writing
        sources.open_source(database.Database(), "t.csv").load()
        sys.exit(bool({"pandas", "pyarrow"} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 0


def test_knimes_own_tables(shared, database):
    checked = 0
    for case in sorted(shared.glob("knime/runs/*/case.json")):
        described = json.loads(case.read_text())
        outputs = [output for step in described["steps"] for output in step["outputs"] or ()]
        for table in [*described["sources"], *outputs[-1:]]:
            if table.get("file"):
                loaded = open_source(database, case.parent / table["file"]).load()
                assert (loaded.rows, len(loaded.columns)) == (table["rows"], table["columns"]), (case, table)
                loaded.release()
                checked += 1
    assert checked > 20


def test_the_papers_table(shared, load):
    loaded = load(shared / "paper/students.csv")
    assert (loaded.table.rows, len(loaded.types)) == (5160, 27)
    assert loaded.rows[0][loaded.table.names.index("int1rat")] == 0.017182745659566852


@pytest.mark.parametrize(
    "odd",
    [
        "7",
        '"7"',
        "",
        '""',
        "1.5",
        "1_0",
        "0x1F",
        "007",
        " 7",
        "NA",
        "9" * 20,
        "1e2",
        '"1\n"',
        '"1,5"',
        "\x01",
    ],
)
@pytest.mark.parametrize("type", [None, DataType.INTEGER, DataType.DOUBLE])
def test_checking_whole_lines_reads_a_late_odd_cell_as_checking_cells_does(load_text, monkeypatch, odd, type):
    text = "a,t,b\r\n" + '1,"x,""y""",2.5\r\n' * 600 + f"{odd},3,4\r\n5,,{odd}\r\n"
    columns = [Column("a", type), Column("b", type and DataType.DOUBLE)]
    by_cells = load_text(text, columns)
    expected = by_cells.types, by_cells.rows, by_cells.table.misfits
    monkeypatch.setattr(delimited, "LEAST_BYTES_BY_LINE", 0)
    proofs, all_match = [], delimited.DelimitedSource._all_match
    monkeypatch.setattr(
        delimited.DelimitedSource, "_all_match", lambda *given: proofs.append(all_match(*given)) or proofs[-1]
    )
    by_lines = load_text(text, columns)
    assert (by_lines.types, by_lines.rows, by_lines.table.misfits) == expected
    assert proofs == [odd in ("7", '"7"', "", '""')]
