"""Every table, for Alembic and for processes that use only some of them but need all their foreign keys."""

from askwell.accounts import tables as accounts
from askwell.budget import tables as budget
from askwell.db import Base
from askwell.endpoint import tables as endpoint
from askwell.goals import tables as goals
from askwell.items import tables as items
from askwell.jobs import tables as jobs
from askwell.labelling import tables as labelling
from askwell.models import tables as models
from askwell.projects import tables as projects
from askwell.review import tables as review
from askwell.suggestions import tables as suggestions
from askwell.themes import tables as themes

__all__ = [
    "Base",
    "accounts",
    "budget",
    "endpoint",
    "goals",
    "items",
    "jobs",
    "labelling",
    "models",
    "projects",
    "review",
    "suggestions",
    "themes",
]
