from pathlib import Path

import pytest

PEOPLE = "ssn,city,age,income,target\n" + "".join(
    f"{900 + n},{'ab'[n % 2]},{30 - n},{n * 37 % 11},{n % 2}\n" for n in range(12)
)
SCRIPT = """import pandas as pd
from sklearn.linear_model import Ridge
df = pd.read_csv("people.csv")
df = df[df.city == "a"].sort_values("age")
df["code"] = df.ssn % 7
Ridge().fit(df[["age", "code"]], df.target)
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    """A script that trains on rows 11, 9, 7, 5, 3 and 1 of people.csv, in the current folder."""
    monkeypatch.chdir(tmp_path)
    Path("people.csv").write_text(PEOPLE)
    Path("script.py").write_text(SCRIPT)
    return Path("script.py")


@pytest.fixture
def run(script, traced):
    pytest.importorskip("sklearn")
    return traced(SCRIPT).folder
