"""The pipeline of model.yaml, written by hand. It runs without an error, and has two mistakes."""

import sys
from pathlib import Path

import pandas as pd

run = Path(sys.argv[1] if len(sys.argv) > 1 else "run")
run.mkdir(parents=True, exist_ok=True)
trips = pd.read_csv(Path(__file__).with_name("trips.csv"))

trips["station"] = trips["station"].fillna(trips["station"].mode()[0])
trips["temperature"] = trips["temperature"].interpolate()
trips.to_csv(run / "imputed.csv", index=False)

trips = trips[~(trips["minutes"] < 0)].copy()
trips.to_csv(run / "filtered.csv", index=False)

trips["member"] = trips["member"].map({"Y": 1, "N": 0})
trips.to_csv(run / "encoded.csv", index=False)

q1, q3 = trips["minutes"].quantile([0.25, 0.75])
trips["minutes"] = trips["minutes"].astype(float).clip(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1))
trips.to_csv(run / "clipped.csv", index=False)

trips["length"] = pd.cut(trips["minutes"], [0, 10, 30, float("inf")], labels=["short", "medium", "long"])
trips.to_csv(run / "binned.csv", index=False)
