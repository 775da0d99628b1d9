"""A project has themes, and a researcher may be allowed to create projects."""

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    pass
