import json

import pytest

SCRIPT = """
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
df = pd.read_csv("patients.csv")
df = df[df.age >= 20]
df = df.sample(frac=0.9, random_state=0)
x = df[["age", "dose"]].to_numpy()
RandomForestClassifier(2, max_depth=3, random_state=0).fit(x, df["ill"])
"""


@pytest.fixture
def compared(traced, patients, cli):
    def compare(old="", new="", data=lambda table: table, script=SCRIPT):
        traced(script, {"patients.csv": patients().to_csv(index=False)}, run="left")
        traced(script.replace(old, new), {"patients.csv": data(patients()).to_csv(index=False)}, run="right")
        result = cli("diff", "left", "right", "--format", "json")
        [model] = json.loads(result.stdout)["models"]
        assert result.exit_code == (model["status"] == "different")
        return model["status"], [(each["kind"], each["line"], each["hasEffect"]) for each in model["reasons"]]

    return compare


@pytest.mark.parametrize(
    ("old", "new", "status", "reasons"),
    [
        ("import pandas", "# a comment\nimport pandas", "same", []),
        (">= 20", ">= 25", "same", [("operation", 4, False)]),
        (">= 20", ">= 50", "different", [("operation", 4, True)]),
        (">= 20", "> 30", "different", [("operation", 4, True)]),
        ("max_depth=3", "max_depth=1", "different", [("parameter", 7, True)]),
        ('"dose"]', '"dose", "note"]', "different", [("operation", 6, True)]),
        ("x = ", "df = df.dropna()\nx = ", "same", [("operation", 6, False)]),
        ("x = ", "df['dose'] = df['dose'].abs()\nx = ", "different", [("operation", 6, True)]),
    ],
)
def test_a_change_to_the_script(compared, old, new, status, reasons):
    assert compared(old, new) == (status, reasons)


def test_a_change_to_the_data_counts_only_where_it_reaches_the_model(compared, cli):
    assert compared(data=lambda table: table.assign(note=9)) == ("same", [("source", 3, False)])
    assert "note differs in 480 rows; that is gone after" in cli("diff", "left", "right").stdout
    assert compared(data=lambda table: table.assign(dose=-table.dose)) == ("different", [("source", 3, True)])


def test_an_idle_change_is_told_from_the_cause(compared):
    found = compared(">= 20", ">= 25", lambda table: table.assign(ill=~table.ill))
    assert found == ("different", [("source", 3, True), ("operation", 4, False)])


@pytest.mark.parametrize(("seeded", "line"), [("0.9, random_state=0", 5), ("3, random_state=0", 7)])
def test_randomness_is_named(compared, seeded, line):
    script = SCRIPT.replace(seeded, seeded.partition(",")[0])
    assert compared(script=script) == ("different", [("randomness", line, True)])
