"""A table of the shape of the paper's, made from a seed, and the run that pandas makes of it.

    python benchmarks/paper_data.py FOLDER ROWS [parquet|csv|mixed] [--spoiled] [--varied]

`mixed` is Parquet from pyarrow, Polars and DuckDB in turn. The model is the paper's, in ../shared.
With `--varied`, the measured fields hardly ever repeat a value.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from peers.steps import BINS, CLIPPED, MAPS, REMOVED

MODEL = Path(__file__).resolve().parents[2] / "shared/paper/pipeline.yaml"
SEED = 2024


def students(rows: int, varied: bool = False) -> pd.DataFrame:
    """With the paper's types, shares of gaps, and numbers of distinct values."""
    random = np.random.default_rng(SEED)

    def skewed(values: object, gaps: float = 0) -> pd.Series:
        pool = pd.Series(values)
        weights = 1 / np.arange(1, len(pool) + 1)
        cells = pool.take(random.choice(len(pool), rows, p=weights / weights.sum())).reset_index(drop=True)
        return cells.mask(random.random(rows) < gaps) if gaps else cells

    def codes(prefix: str, count: int) -> list[str]:
        return [f"{prefix}{number}" for number in range(count)]

    def counts(mean: float) -> np.ndarray:
        return random.poisson(mean, rows)

    table = pd.DataFrame(
        {
            "ETHNICITY": skewed(list("CNBHAOI"), 0.12),
            "TERRITORY": skewed(list("52374618AN")),
            "ACADEMIC_INTEREST_1": skewed(codes("M", 116), 0.47),
            "ACADEMIC_INTEREST_2": skewed(codes("P", 114), 0.68),
            "Enroll": random.integers(0, 2, rows),
            "TOTAL_CONTACTS": counts(3.4) + 1,
            "SELF_INIT_CNTCTS": counts(3.3),
            "TRAVEL_INIT_CNTCTS": counts(0.45),
            "SOLICITED_CNTCTS": counts(0.6),
            "REFERRAL_CNTCTS": counts(0.06),
            "CAMPUS_VISIT": counts(0.14),
            "CONTACT_CODE1": skewed(codes("C", 88), 0.002),
            "IRSCHOOL": skewed([str(code) for code in random.integers(100_000, 999_999, 1767)], 0.08),
            "satscore": skewed(random.normal(115, 15, 100).round() * 10, 0.37),
            "sex": skewed([1.0, 0.0], 0.02),
            "mailq": skewed([1, 5, 2, 4]),
            "telecq": skewed([3.0, 2.0, 4.0, 1.0], 0.59),
            "premiere": skewed([0, 1]),
            "interest": counts(0.17),
            "stuemail": skewed([1, 0]),
            "init_span": np.where(random.random(rows) < 0.001, -100, counts(19)),
            "int1rat": skewed(random.random(127) / 10),
            "int2rat": skewed(random.random(113) / 10),
            "hscrat": skewed(random.random(303) / 5),
            "avg_income": skewed(random.lognormal(10.8, 0.42, 1713).round(), 0.15),
            "distance": skewed(random.lognormal(5.3, 0.9, 1814).round(6), 0.13),
            "Instate": skewed(["Y", "N"]),
        }
    )
    for name in ("satscore", "int1rat", "int2rat", "hscrat", "avg_income", "distance") if varied else ():
        table[name] *= 1 + random.random(rows) / 100
    table.loc[:3, "satscore"] = np.nan
    return table


def run(table: pd.DataFrame, spoiled: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    """A spoiled run has the paper's two faults, and one changed cell."""
    yield "students", table
    fills = dict.fromkeys(["ACADEMIC_INTEREST_1", "ACADEMIC_INTEREST_2"], "Unknown")
    fills |= {name: table[name].mean() for name in ("distance", "avg_income")}
    fills |= {name: table[name].mode()[0] for name in ("sex", "ETHNICITY", "IRSCHOOL")}
    scores = table.satscore.interpolate(limit_direction="forward" if spoiled else "both")
    yield "imputed", (table := table.fillna(fills).assign(satscore=scores))
    yield "filtered", (table := table[~table.init_span.between(-216, -1)].reset_index(drop=True))
    table = table.drop(columns=REMOVED)
    table.loc[len(table) * 3 // 4, "hscrat"] += spoiled
    yield "trimmed", table
    for step, (name, replacements) in MAPS.items():
        yield step, (table := table.assign(**{name: table[name].replace(replacements)}))
    yield "parsed", (table := table.astype({"TERRITORY": "int64", "Instate": "int64"}))
    for name in CLIPPED:
        low, high = table[name].quantile([0.25, 0.75])
        fences = low - 1.5 * (high - low), high + 1.5 * (high - low)
        table = table.assign(**{name: table[name].astype(float).clip(*fences)})
    yield "clipped", table
    for name, (edges, labels) in BINS.items():
        cells = table[name].to_numpy()
        is_shifted = spoiled and name == "TOTAL_CONTACTS"
        place = sum(cells > edge if is_left or is_shifted else cells >= edge for edge, is_left in edges)
        labelled = pd.Series(labels).take(place).reset_index(drop=True).mask(np.isnan(cells))
        table = table.assign(**{f"{name}_binned": labelled})
    yield "binned", table


def write_run(
    folder: Path, rows: int, format: str = "parquet", spoiled: bool = False, varied: bool = False
) -> None:
    """Writes the input, `students`, beside the eight tables of the steps."""
    import duckdb
    import polars

    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, table) in enumerate(run(students(rows, varied), spoiled)):
        path = folder / f"{name}.{'csv' if format == 'csv' else 'parquet'}"
        if format == "csv":
            polars.from_pandas(table).write_csv(path)  # pandas would take minutes
        elif format == "parquet" or number % 3 == 0:
            table.to_parquet(path, index=False)
        elif number % 3 == 1:
            polars.from_pandas(table).write_parquet(path)
        else:
            duckdb.from_arrow(polars.from_pandas(table).to_arrow()).write_parquet(str(path))


if __name__ == "__main__":
    folder, rows, *format = (argument for argument in sys.argv[1:] if not argument.startswith("--"))
    write_run(
        Path(folder), int(rows), *format, spoiled="--spoiled" in sys.argv, varied="--varied" in sys.argv
    )
