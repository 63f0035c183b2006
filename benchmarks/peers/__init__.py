"""The paper's checks, written by hand. Run one from `benchmarks/` as `python -m peers.by_polars RUN`."""
