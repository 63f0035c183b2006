import pandas as pd
import pytest

MODEL = """\
pipeproof: 1
name: people
params: {fill: 0}
inputs:
  people: {fields: {id: {id: true}, age: integer}}
steps:
  - {name: filled, impute: {field: age, value: "${fill}"}}
  - {name: adults, rowFilter: {field: age, keep: {range: "[18, inf)"}}}
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.yaml").write_text(MODEL)
    return tmp_path / "model.yaml"


@pytest.fixture
def frames():
    people = pd.DataFrame({"id": [1, 2, 3, 4], "age": [30, None, 12, 45], "zip": ["007", "", None, "1.10"]})
    filled = people.fillna({"age": 0})
    return {"people": people, "filled": filled, "adults": filled[filled.age >= 18]}
