"""The demo's files, saved in the ways that people save them, give the report that the clean ones give."""

import json
import re
import sqlite3
from contextlib import closing
from urllib.parse import quote

import duckdb
import pandas as pd
import pytest

from tests.tables.test_databases import PASSWORD, postgres  # noqa: F401

# One table stays clean, so that a cell that is misread in all the others is seen to change.
CLEAN = "encoded"


@pytest.fixture(scope="module")
def frames(demo):
    """With three more fields, which the steps pass on: the demo has no dates, large numbers or accents."""

    def read(path):
        frame = pd.read_csv(path)
        days = pd.Timestamp("2024-01-02") + pd.to_timedelta(frame.trip % 300, unit="D")
        return frame.assign(day=days.dt.date, metres=frame.trip * 1000.25, remark='café, "5 €"; ok')

    return {path.stem: read(path) for path in [demo / "trips.csv", *(demo / "run").glob("*.csv")]}


@pytest.fixture(scope="module")
def clean_report():
    return {}


@pytest.fixture
def agrees(cli, demo, frames, clean_report, tmp_path):
    """Given where each table is, asserts that `verify` says what it says of plain CSV files."""

    def report(locations, model):
        tables = [f"--table={name}={at}" for name, at in locations.items()]
        result = cli("verify", model, *tables, "--format", "json")
        assert result.exit_code == 1, result.output
        assert PASSWORD not in result.output
        return json.loads(result.stdout)["conditions"]

    def plain(name):
        frames[name].to_csv(tmp_path / f"plain-{name}.csv", index=False)
        return tmp_path / f"plain-{name}.csv"

    def agrees(save, model=demo / "model.yaml"):
        if not clean_report:
            clean_report["conditions"] = report({name: plain(name) for name in frames}, demo / "model.yaml")
            failed = {each["step"] for each in clean_report["conditions"] if each["status"] == "failed"}
            assert failed == {"imputed", "binned"}
        locations = {
            name: plain(name) if name == CLEAN else save(frame, tmp_path / name)
            for name, frame in frames.items()
        }
        assert report(locations, model) == clean_report["conditions"]

    return agrees


def text(change=lambda frame: frame, edit=lambda text: text, encoding="utf-8", suffix=".csv", **options):
    def save(frame, stem):
        content = change(frame).to_csv(**{"index": False, "lineterminator": "\n"} | options)
        stem.with_suffix(suffix).write_bytes(edit(content).encode(encoding))
        return stem.with_suffix(suffix)

    return save


def spelled(day="%Y-%m-%d", metres="{}", swap=""):
    marks = str.maketrans(swap, swap[::-1])
    return lambda frame: frame.assign(
        day=[each.strftime(day) for each in frame.day],
        metres=[metres.format(each).translate(marks) for each in frame.metres],
    )


def binary(suffix, write):
    def save(frame, stem):
        write(frame, stem.with_suffix(suffix))
        return stem.with_suffix(suffix)

    return save


def parts(frame, folder):
    folder.mkdir()
    frame[:20].to_parquet(folder / "part-0.parquet", index=False)
    frame[20:].to_parquet(folder / "part-1.parquet", index=False)
    (folder / "_SUCCESS").touch()
    return folder


def in_order(url):
    return f"{url}{'&' if '?' in url else '?'}query={quote('SELECT * FROM t ORDER BY trip')}"


def sqlite(frame, stem):
    with closing(sqlite3.connect(stem)) as connection:
        frame.astype({"day": str}).to_sql("t", connection, index=False)
    return in_order(f"sqlite:///{stem}")


def duck(frame, stem):
    with duckdb.connect(stem.with_suffix(".duckdb")) as connection:
        connection.from_df(frame).create("t")
    return in_order(f"duckdb:///{stem}.duckdb")


FORMS = {
    "tabs in UTF-16": text(sep="\t", encoding="utf-16", suffix=".tsv", lineterminator="\r\n"),
    "bars, a mark and CR": text(sep="|", encoding="utf-8-sig", lineterminator="\r"),
    "German Excel": text(spelled("%d.%m.%Y", "{:,}", ",."), sep=";", decimal=",", encoding="cp1252"),
    "American Excel": text(spelled("%m/%d/%Y", "{:,}"), lineterminator="\r\n"),
    "a sep line and named months": text(spelled("%d-%b-%y"), lambda text: f"sep=;\n{text}", sep=";"),
    "a title, spaced names and blank lines": text(
        lambda frame: frame.add_prefix(" ").add_suffix(" "),
        lambda text: "Trips of 2024\n\n" + re.sub(r"\n(?=\d+5,)", "\n\n", text) + "\n\n",
    ),
    "pandas' index": text(index=True),
    "KNIME's row ids": text(
        lambda frame: frame.rename(index="Row{}".format), index=True, index_label="row ID", quoting=2
    ),
    "R's names and NA": text(
        lambda frame: frame.fillna(dict.fromkeys(["station", "length"], "")).rename(
            index=lambda n: str(n + 1)
        ),
        index=True,
        na_rep="NA",
    ),
    "gzip": binary(".csv.gz", lambda frame, path: frame.to_csv(path, index=False)),
    "Parquet": binary(".parquet", pd.DataFrame.to_parquet),
    "Arrow": binary(".arrow", pd.DataFrame.to_feather),
    "JSON Lines": binary(
        ".jsonl",
        lambda frame, path: frame.astype({"day": str}).to_json(
            path, orient="records", lines=True, double_precision=15
        ),
    ),
    "xlsx": binary(".xlsx", lambda frame, path: frame.to_excel(path, index=False)),
    "SQLite": sqlite,
    "DuckDB": duck,
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_report_of_the_clean_files(agrees, form):
    agrees(FORMS[form])


def test_folders_of_parts_with_a_model_from_notepad(agrees, demo, tmp_path):
    """Part files have no order unless the model says so, and this pipeline interpolates."""
    model = tmp_path / "model.yaml"
    stated = (demo / "model.yaml").read_text().replace(
        "    path:", "    order: same\n    path:"
    ) + "order: same\n"
    model.write_text(stated, encoding="utf-8-sig", newline="\r\n")
    agrees(parts, model)


def test_postgresql(agrees, postgres, monkeypatch):  # noqa: F811
    import psycopg

    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    types = {"i": "bigint", "f": "double precision"}

    def save(frame, stem):
        columns = ", ".join(
            f"{name} {'date' if name == 'day' else types.get(cells.dtype.kind, 'text')}"
            for name, cells in frame.items()
        )
        with psycopg.connect(postgres) as connection:
            connection.execute(f"CREATE TABLE {stem.name} ({columns})")
            with connection.cursor().copy(f"COPY {stem.name} FROM STDIN (FORMAT csv)") as copy:
                copy.write(frame.to_csv(index=False, header=False))
        return in_order(postgres).replace("%20t%20", f"%20{stem.name}%20")

    agrees(save)


def test_an_ambiguous_date_is_refused_until_the_dialect_settles_it(cli, demo, frames, tmp_path):
    (tmp_path / "run").mkdir()
    for name, frame in frames.items():
        day = "2024-02-01" if name == CLEAN else "01/02/2024"
        frame.assign(day=day).to_csv(tmp_path / "run" / f"{name}.csv", index=False)
    refused = cli("verify", demo / "model.yaml", tmp_path / "run")
    assert (refused.exit_code, "--dialect dayFirst=true" in refused.stderr) == (2, True)
    settled = cli("verify", demo / "model.yaml", tmp_path / "run", "--dialect", "dayFirst=true")
    assert re.findall(r"^FAILED (\w+)", settled.stdout, re.MULTILINE) == ["imputed", "binned"]
