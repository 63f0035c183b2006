"""Predicts which loans default. It runs without an error, and knows nothing of pipeproof."""

import sys
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

least_age = int(sys.argv[1]) if len(sys.argv) > 1 else 18
loans = pd.read_csv(Path(__file__).with_name("loans.csv"))

loans = loans[loans["age"] >= least_age]
loans["income"] = loans["income"].fillna(40)
loans["burden"] = loans["debt"] / loans["income"]

features = loans.drop(columns=["loan", "branch", "defaulted"])
scaled = StandardScaler().fit_transform(features)
x_train, x_test, y_train, y_test = train_test_split(scaled, loans["defaulted"], random_state=0)

model = LogisticRegression().fit(x_train, y_train)
print(f"accuracy: {model.score(x_test, y_test):.2f}")
