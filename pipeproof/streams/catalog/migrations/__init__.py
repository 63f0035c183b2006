"""Alembic's migrations. A released one never changes: add a file to `versions`, and raise `REVISION`."""
