"""The pipeline of model.yaml, written by hand. It has no seed, so every run draws other rows."""

import sys
from pathlib import Path

import pandas as pd

run = Path(sys.argv[1] if len(sys.argv) > 1 else "run")
run.mkdir(parents=True, exist_ok=True)
students = pd.read_csv(Path(__file__).with_name("students.csv"))

anonymous = students.drop(columns=["record_id", "degree_id"])
anonymous.to_csv(run / "anonymous.csv", index=False)

balanced = anonymous.groupby("dropout").sample(anonymous["dropout"].value_counts().min())
balanced.to_csv(run / "balanced.csv", index=False)

train = balanced.groupby("dropout").sample(frac=0.75)
test = balanced.drop(train.index)
train.to_csv(run / "train.csv", index=False)
test.to_csv(run / "test.csv", index=False)
