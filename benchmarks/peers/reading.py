"""No check: each table is read once, by Polars."""

from peers import by_polars, steps

if __name__ == "__main__":
    for path in steps.paths():
        by_polars.scan(path).collect(engine="streaming")
