"""Tracing a script on 1M rows, beside running it plainly. The aim is 1.5 times its CPU time, saving aside.

    python benchmarks/tracing.py [ROWS]

Every process counts, with its start. "Saving" is writing the snapshots, `columns.parquet` and `rows/`; taking
the snapshots and writing the row links count as tracing. Recovering `pipeline.yaml` is in the last line only.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
from pathlib import Path

from measuring import PIPEPROOF, run

REPEATS = 3
DATA = """
import sys, numpy as np, pandas as pd
draw, size = np.random.default_rng(1), int(sys.argv[2])
pd.DataFrame({
    "id": np.arange(size),
    "shop": draw.integers(0, 2000, size),
    "age": draw.integers(12, 90, size),
    "income": np.where(draw.random(size) < 0.05, np.nan, draw.lognormal(10, 0.5, size).round(2)),
    "visits": draw.poisson(4, size),
    "spent": draw.gamma(2, 40, size).round(2),
    "channel": draw.choice(["Web", "Shop", "Phone", None], size, p=[0.5, 0.3, 0.19, 0.01]),
    "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(draw.integers(0, 700, size), "D"),
    "left": draw.integers(0, 2, size),
}).to_csv(f"{sys.argv[1]}/customers.csv", index=False)
shops = pd.DataFrame({"shop": range(2000), "area": draw.integers(50, 900, 2000)})
shops.to_csv(f"{sys.argv[1]}/shops.csv", index=False)
"""
SCRIPT = """
import sys
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

df = pd.read_csv(f"{sys.argv[1]}/customers.csv")
shops = pd.read_csv(f"{sys.argv[1]}/shops.csv")
df = df.dropna(subset=["channel"])
df = df[df["age"] >= 18]
df["income"] = df["income"].fillna(df["income"].median())
df["channel"] = df["channel"].str.lower()
df["month"] = pd.to_datetime(df["day"]).dt.month
df["basket"] = df["spent"] / (df["visits"] + 1)
df["band"] = df["age"].apply(lambda age: min(age // 10, 7))
df.loc[df["spent"] > 400, "spent"] = 400
df = df.merge(shops, on="shop", how="left")
usual = df.groupby("shop", as_index=False).agg(usual=("spent", "mean"))
df = df.merge(usual, on="shop").sort_values("spent")
numbers = ["band", "income", "basket", "month", "area", "usual"]
train, test = train_test_split(df, test_size=0.2, random_state=0)
prepare = make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(), ["channel"]))
model = make_pipeline(prepare, LogisticRegression()).fit(train.drop(columns="left"), train["left"].to_numpy())
model.score(test.drop(columns="left"), test["left"])
"""
TRACE = """
import sys
from pathlib import Path
from pipeproof.lineage.tracing.launch import trace_script
folder = Path(sys.argv[1])
trace = trace_script(folder / "script.py", folder / "run", [str(folder)])
back = trace.graph.models[0].features
assert trace.status == "complete" and not trace.notes and not any(column.lineage.unknown for column in back)
print(trace.saving_seconds)
"""


def main() -> None:
    rows = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch) / "script.py"
        script.write_text(SCRIPT)
        run([sys.executable, "-c", DATA, scratch, rows])
        costs: dict[str, list[tuple[float, float]]] = {}
        for _ in range(REPEATS):
            plain, _ = run([sys.executable, script, scratch])
            traced, saving = run([sys.executable, "-c", TRACE, scratch])
            for name, cost, aside in (
                ("python script.py", plain, 0),
                ("traced, saving aside", traced, float(saving)),
                ("traced and saved", traced, 0),
            ):
                costs.setdefault(name, []).append((cost.cpu - aside, cost.gigabytes))
        for name, flags in (("pipeproof trace --no-tables", ["--no-tables"]), ("pipeproof trace", [])):
            cost, _ = run(
                [*PIPEPROOF, "trace", script, "-o", f"{scratch}/{len(flags)}", *flags, "--", scratch]
            )
            costs[name] = [(cost.cpu, cost.gigabytes)]
    medians = {name: list(map(statistics.median, zip(*each, strict=True))) for name, each in costs.items()}
    print(f"\n{f'tracing {rows:,} rows':<32} {'CPU s':>7} {'ratio':>6} {'peak GB':>8}")
    for name, (cpu, gigabytes) in medians.items():
        print(f"  {name:<30} {cpu:7.2f} {cpu / medians['python script.py'][0]:6.2f} {gigabytes:8.2f}")


if __name__ == "__main__":
    main()
