"""Users' files as typed tables in DuckDB."""
