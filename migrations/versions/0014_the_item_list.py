"""Indexes and records for the list of items."""

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    pass
