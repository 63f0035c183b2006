import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from pipeproof.errors import PipeproofError
from pipeproof.lineage.trace import read_trace

SAMPLE = Path(__file__).parent / "format_1"
FIT = """\
from sklearn.tree import DecisionTreeClassifier
kept = df[df.a > {}].merge(towns)
model = DecisionTreeClassifier(max_depth=2, random_state=0).fit(kept[['a', 'size']], kept.y)
model.predict(kept[['a', 'size']][:5])"""


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "sample")


def test_the_first_format_can_be_read():
    trace = read_trace(SAMPLE)
    (model,) = trace.graph.models
    assert [origin.column for column in model.features for origin in column.lineage.origins] == ["age"]
    assert list(trace.backward(model.feature_frame).by_source["people.csv"]) == [0, 2, 3]


def test_a_newer_format_is_refused(sample):
    (sample / "run.json").write_text(json.dumps({"trace": 2}))
    with pytest.raises(PipeproofError, match="has format 2, and this release reads up to 1"):
        read_trace(sample)


def test_a_journal_cut_anywhere_is_a_graph(sample):
    journal = sample / "trace/graph.jsonl"
    whole, counts = journal.read_bytes(), set()
    for end in range(0, len(whole), 37):
        journal.write_bytes(whole[:end])
        trace = read_trace(sample)
        counts.add(len(trace.graph.history(*range(len(trace.graph.frames)))))
        assert all(trace.backward(frame.id).complete for frame in trace.graph.frames)
    assert len(counts) > 5


def test_a_damaged_journal_names_its_line(sample):
    journal = sample / "trace/graph.jsonl"
    journal.write_text(journal.read_text().replace('{"frame"', '{"frame', 1))
    with pytest.raises(PipeproofError, match=r"graph.jsonl:\d+: error: this trace is damaged"):
        read_trace(sample)


def test_the_parquet_tables_for_other_tools(follow):
    pytest.importorskip("sklearn")
    trace = follow(FIT.format(50))
    columns = pd.read_parquet(trace.folder / "trace/columns.parquet")
    assert columns[["line", "role", "source", "source_column"]].values.tolist() == [
        [7, "feature", "people.csv", "a"],
        [7, "feature", "towns.csv", "size"],
        [7, "label", "people.csv", "y"],
    ]
    rows = pd.read_parquet(trace.folder / "trace/rows/0.parquet").groupby("source").source_row
    assert list(rows.get_group("people.csv") - 1) == list(trace.variables["kept"].n)
    assert list(rows.get_group("towns.csv") - 1) == list(trace.variables["kept"].t)


def test_a_fit_keeps_its_settings_its_uses_and_what_it_learned(follow):
    pytest.importorskip("sklearn")
    first, same, other = (
        follow(FIT.format(limit), run=f"run{limit}").graph.models[0] for limit in (50, 50.5, 70)
    )
    assert (first.variable, first.estimator) == ("model", "sklearn.tree.DecisionTreeClassifier")
    assert (first.parameters["max_depth"], [(use.line, use.method) for use in first.uses]) == (
        2,
        [(8, "predict")],
    )
    assert first.fingerprint == same.fingerprint != other.fingerprint


def test_a_second_trace_replaces_only_the_first(follow):
    folder = follow("more = df.dropna()").folder
    (folder / "notes.txt").write_text("mine")
    trace = follow("pass")
    assert len(list(folder.glob("trace/frames/*"))) == len(trace.graph.frames) == 2
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_query_is_a_source_and_its_connection_is_not_kept(follow):
    trace = follow("import sqlite3\nout = pd.read_sql('select 1 as one', sqlite3.connect(':memory:'))")
    assert trace.graph.sources[-1].name == "select 1 as one"
    assert trace.graph.operations[-1].arguments["con"] == {"$repr": "<hidden>"}


def test_a_users_knowledge_makes_a_call_known(follow, tmp_path):
    extra = tmp_path / "more.yaml"
    extra.write_text("calls:\n  - {of: numpy, names: cbrt sinc, params: x, columns: each, rows: same}\n")
    without, known = (
        follow("out = np.sinc(df.a)", knowledge=files).latest("out").lineage for files in ((), (extra,))
    )
    assert (without.origins, len(without.unknown)) == (frozenset(), 1)
    assert (known.origins, known.unknown) == (without.possible, frozenset())
