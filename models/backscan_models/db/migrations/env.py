"""Runs the migrations inside the transaction that `schema.migrate` has opened."""

from alembic import context

from backscan_models.db.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
