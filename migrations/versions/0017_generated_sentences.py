"""A project can ask other questions while its generator trains, and has a job that generates at the endpoint."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("projects", sa.Column("while_training", sa.Text(), nullable=False, server_default="wait"))
    op.add_column("projects", sa.Column("stand_in", sa.Text()))
    op.add_column("trainings", sa.Column("seconds_left", sa.Double()))
    op.execute(
        "INSERT INTO jobs (project_id, kind, state, urgent, params, result, runs, failures, kills, updated_at)"
        " SELECT project_id, 'generate_at_endpoint', 'done', false, '{}', '{}', 0, 0, 0, updated_at"
        " FROM jobs WHERE kind = 'generate' ORDER BY id"
    )
