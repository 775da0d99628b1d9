"""A task keeps the suggestion that it was shown with, or that was withheld from it."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("suggestion", sa.Text()))
    op.add_column("tasks", sa.Column("withheld_suggestion", sa.Text()))
    either = sa.text("suggestion IS NOT NULL OR withheld_suggestion IS NOT NULL")
    op.create_index(
        "ix_tasks_suggested", "tasks", ["project_id", "state"], sqlite_where=either, postgresql_where=either
    )
