"""A task keeps the suggestion that it was shown with."""

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    pass
