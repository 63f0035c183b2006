"""pandera on Polars: a schema for each step, over the expected table beside the saved one."""

from __future__ import annotations

import sys
from pathlib import Path

from peers import by_polars, steps

sys.modules["pyspark"] = None  # pandera would spend seconds on importing it, if it is installed


def check(step: str, before: Path, after: Path) -> dict[str, int]:
    import pandera.polars as pa

    both, schema = by_polars.side_by_side(step, before, after)

    def agrees(name: str) -> pa.Check:
        return pa.Check(
            lambda data: data.lazyframe.select(~by_polars.differs(name, schema[name])), ignore_na=False
        )

    columns = {name: pa.Column(dtype, agrees(name), nullable=True) for name, dtype in schema.items()}
    try:
        pa.DataFrameSchema(columns).validate(both.collect(engine="streaming"), lazy=True)
    except pa.errors.SchemaErrors as errors:
        return dict(errors.failure_cases["column"].value_counts().rows())
    return {}


if __name__ == "__main__":
    steps.main(check)
