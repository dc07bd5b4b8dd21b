"""Alembic runs this. `screening.cases.database` gives it a connection, in a transaction that covers all steps."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
