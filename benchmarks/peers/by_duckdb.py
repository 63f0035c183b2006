"""One SQL query for each step, which sets the expected table beside the saved one."""

from __future__ import annotations

from pathlib import Path

import duckdb

from peers import steps


def scan(path: Path) -> str:
    if path.suffix == ".parquet":
        return f"read_parquet('{path}')"
    return f"read_csv('{path}', types = {dict.fromkeys(steps.text_columns(path), 'VARCHAR')})"


def imputed(table: str) -> str:
    statistics = {
        "distance": "avg",
        "avg_income": "avg",
        "sex": "mode",
        "ETHNICITY": "mode",
        "IRSCHOOL": "mode",
    }
    listed = ", ".join(f"{function}({name})" for name, function in statistics.items())
    fills = dict(zip(statistics, duckdb.sql(f"SELECT {listed} FROM {table}").fetchall()[0], strict=True))
    fills |= dict.fromkeys(["ACADEMIC_INTEREST_1", "ACADEMIC_INTEREST_2"], "Unknown")
    filled = ", ".join(f"coalesce({name}, '{value}') AS {name}" for name, value in fills.items())
    known = "last_value(CASE WHEN satscore IS NOT NULL THEN {n: n, v: satscore} END IGNORE NULLS)"
    around = f"""SELECT *, {known} OVER (ORDER BY n) AS l, {known} OVER (ORDER BY n DESC) AS h
        FROM (SELECT row_number() OVER () AS n, satscore FROM {table})"""
    score = "coalesce(satscore, l.v + (h.v - l.v) * (n - l.n) / (h.n - l.n), l.v, h.v)"
    return f"""SELECT * EXCLUDE (score) REPLACE ({filled}, score AS satscore)
        FROM {table} POSITIONAL JOIN (SELECT {score} AS score FROM ({around}) ORDER BY n)"""


def clipped(table: str) -> str:
    listed = ", ".join(f"quantile_cont({name}, [0.25, 0.75])" for name in steps.CLIPPED)
    quartiles = duckdb.sql(f"SELECT {listed} FROM {table}").fetchall()[0]
    cells = (
        f"CASE WHEN {name} IS NOT NULL THEN least(greatest({name}, {low - 1.5 * (high - low)}::DOUBLE),"
        f" {high + 1.5 * (high - low)}::DOUBLE) END AS {name}"
        for name, (low, high) in zip(steps.CLIPPED, quartiles, strict=True)
    )
    return f"SELECT * REPLACE ({', '.join(cells)}) FROM {table}"


def binned(name: str) -> str:
    edges, labels = steps.BINS[name]
    cases = (
        f"WHEN {name} {'<=' if is_left else '<'} {edge} THEN '{label}'"
        for (edge, is_left), label in zip(edges, labels, strict=False)
    )
    return f"CASE {' '.join(cases)} WHEN {name} IS NOT NULL THEN '{labels[-1]}' END AS {name}_binned"


def expected(step: str, table: str) -> str:
    if step == "filtered":  # numbering first keeps the filter out of the scan, which would misalign the join
        numbered = f"(SELECT *, row_number() OVER () AS n FROM {table})"
        return (
            f"SELECT * EXCLUDE (n) FROM {numbered} WHERE n < 0 OR (init_span BETWEEN -216 AND -1) IS NOT TRUE"
        )
    if step == "trimmed":
        return f"SELECT * EXCLUDE ({', '.join(steps.REMOVED)}) FROM {table}"
    if step in steps.MAPS:
        name, replacements = steps.MAPS[step]
        cases = " ".join(f"WHEN '{old}' THEN '{new}'" for old, new in replacements.items())
        return f"SELECT * REPLACE (CASE {name} {cases} ELSE {name} END AS {name}) FROM {table}"
    if step == "parsed":
        return f"SELECT * REPLACE (TERRITORY::BIGINT AS TERRITORY, Instate::BIGINT AS Instate) FROM {table}"
    if step == "binned":
        return f"SELECT *, {', '.join(map(binned, steps.BINS))} FROM {table}"
    return imputed(table) if step == "imputed" else clipped(table)


def check(step: str, before: Path, after: Path) -> dict[str, int]:
    query = expected(step, scan(before))
    ours = duckdb.sql(query)
    assert set(ours.columns) == set(duckdb.sql(f"FROM {scan(after)}").columns), f"{step} has other fields"
    counts = []
    for name, type in zip(ours.columns, ours.types, strict=True):
        is_far = f" AND (abs(e.{name} - s.{name}) <= 1e-9 * abs(e.{name})) IS NOT TRUE" * (type == "DOUBLE")
        counts.append(f"count_if(e.{name} IS DISTINCT FROM s.{name}{is_far})")
    found = duckdb.sql(f"SELECT {', '.join(counts)} FROM ({query}) AS e POSITIONAL JOIN {scan(after)} AS s")
    return dict(zip(ours.columns, found.fetchall()[0], strict=True))


if __name__ == "__main__":
    steps.main(check)
