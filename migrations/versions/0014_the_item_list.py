"""Indexes for the list of items, actions on many items, and verdicts on likely errors."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_index("ix_predictions_confidence", "predictions", ["sweep_id", "confidence", "item_id", "label_ids"])
    generated = sa.text("origin = 'generated'")
    op.create_index("ix_items_generated", "items", ["project_id"], sqlite_where=generated, postgresql_where=generated)
    op.create_table(
        "bulk_actions",
        sa.Column("id", ID, primary_key=True),
        sa.Column("project_id", ID, sa.ForeignKey("projects.id"), nullable=False, index=True),
        sa.Column("queued_ids", sa.JSON(), nullable=False),
        sa.Column("ruling_ids", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "verdicts",
        sa.Column("ruling_id", ID, sa.ForeignKey("rulings.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("project_id", ID, sa.ForeignKey("projects.id"), nullable=False, index=True),
        sa.Column("old_label", sa.Boolean(), nullable=False),
        sa.Column("label_ids", sa.Text(), nullable=False),
        sa.Column("model_label_ids", sa.Text(), nullable=False),
        sa.Column("label_probability", sa.Double(), nullable=False),
        sa.Column("wrong", sa.Boolean(), nullable=False),
    )
