"""Prompts, and runs of the language model endpoint."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "endpoint_prompts",
        sa.Column("project_id", ID, sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("template", sa.Text()),
        sa.Column("examples", ID, nullable=False),
    )
    op.create_table(
        "endpoint_runs",
        sa.Column("id", ID, primary_key=True),
        sa.Column("project_id", ID, sa.ForeignKey("projects.id"), nullable=False, index=True),
        sa.Column("source_id", ID, sa.ForeignKey("suggestion_sources.id", ondelete="CASCADE")),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("prompt", sa.JSON(), nullable=False),
        sa.Column("limit", ID, nullable=False),
        sa.Column("total", ID),
        sa.Column("state", sa.String(20), nullable=False),
        sa.Column("labelled", ID, nullable=False),
        sa.Column("failures", sa.JSON(), nullable=False),
        sa.Column("prompt_tokens", ID, nullable=False),
        sa.Column("completion_tokens", ID, nullable=False),
        sa.Column("refused_parameters", sa.JSON(), nullable=False),
        sa.Column("stalls", ID, nullable=False),
        sa.Column("waiting_for", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("published_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "endpoint_calls",
        sa.Column("run_id", ID, sa.ForeignKey("endpoint_runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", ID, primary_key=True),
        sa.Column("item_id", ID, sa.ForeignKey("items.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("state", sa.String(20), nullable=False),
        sa.Column("attempts", ID, nullable=False),
        sa.Column("label_ids", sa.Text()),
        sa.Column("confidence", sa.Double()),
        sa.Column("failure", sa.String(20)),
        sa.Column("reply", sa.Text()),
        sa.Index("ix_endpoint_calls_run_id_state_attempts_position", "run_id", "state", "attempts", "position"),
        sqlite_with_rowid=False,
    )
