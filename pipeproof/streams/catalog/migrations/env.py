"""Alembic runs this, inside the transaction that `database.py` has begun."""

from alembic import context

from pipeproof.streams.catalog.schema import REVISION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=REVISION_TABLE)
context.run_migrations()
