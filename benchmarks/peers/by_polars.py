"""One streaming query for each step, which sets the expected table beside the saved one."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from peers import steps


def scan(path: Path) -> pl.LazyFrame:
    if path.suffix == ".parquet":
        return pl.scan_parquet(path)
    return pl.scan_csv(path, schema_overrides=dict.fromkeys(steps.text_columns(path), pl.String))


def binned(name: str) -> pl.Expr:
    edges, labels = steps.BINS[name]
    cell = pl.col(name)
    choice = pl.when(cell.is_null()).then(None)
    for (edge, is_left), label in zip(edges, labels, strict=False):
        choice = choice.when(cell <= edge if is_left else cell < edge).then(pl.lit(label))
    return choice.otherwise(pl.lit(labels[-1])).alias(f"{name}_binned")


def clipped(name: str) -> pl.Expr:
    cell = pl.col(name).cast(pl.Float64)
    low, high = (cell.quantile(p, "linear") for p in (0.25, 0.75))
    return cell.clip(low - 1.5 * (high - low), high + 1.5 * (high - low))


def expected(step: str, table: pl.LazyFrame) -> pl.LazyFrame:
    if step == "imputed":
        return table.with_columns(
            pl.col("ACADEMIC_INTEREST_1", "ACADEMIC_INTEREST_2").fill_null("Unknown"),
            *(pl.col(name).fill_null(pl.col(name).mean()) for name in ("distance", "avg_income")),
            *(
                pl.col(name).fill_null(pl.col(name).drop_nulls().mode().first())
                for name in ("sex", "ETHNICITY", "IRSCHOOL")
            ),
            pl.col("satscore").interpolate().forward_fill().backward_fill(),
        )
    if step == "filtered":
        return table.filter(~pl.col("init_span").is_between(-216, -1).fill_null(False))
    if step == "trimmed":
        return table.drop(steps.REMOVED)
    if step in steps.MAPS:
        name, replacements = steps.MAPS[step]
        return table.with_columns(pl.col(name).replace(replacements))
    if step == "parsed":
        return table.with_columns(pl.col("TERRITORY", "Instate").cast(pl.Int64))
    return table.with_columns(map(clipped, steps.CLIPPED) if step == "clipped" else map(binned, steps.BINS))


def differs(name: str, dtype: pl.DataType) -> pl.Expr:
    ours, theirs = pl.col(name), pl.col(f"saved {name}")
    if not dtype.is_float():
        return ours.ne_missing(theirs)
    return ours.ne_missing(theirs) & ~((ours - theirs).abs() <= 1e-9 * ours.abs()).fill_null(False)


def side_by_side(step: str, before: Path, after: Path) -> tuple[pl.LazyFrame, pl.Schema]:
    """A row that only one side has is padded with nulls, and so differs."""
    ours, theirs = expected(step, scan(before)), scan(after)
    schema = ours.collect_schema()
    assert set(schema) == set(theirs.collect_schema()), f"{step} has other fields"
    return pl.concat([ours, theirs.select(pl.all().name.prefix("saved "))], how="horizontal_extend"), schema


def check(step: str, before: Path, after: Path) -> dict[str, int]:
    both, schema = side_by_side(step, before, after)
    counts = both.select(differs(name, dtype).sum() for name, dtype in schema.items())
    return counts.collect(engine="streaming").row(0, named=True)


if __name__ == "__main__":
    steps.main(check)
