"""Cheaper ways to the same values, for DuckDB on tables that it scans in order."""
