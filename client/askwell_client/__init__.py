"""A client for an Askwell server. Only the names in `__all__` are public."""

from askwell_client._client import Client
from askwell_client._http import AskwellError
from askwell_client._project import Project
from askwell_client._replies import Goal, Import, Prediction

__all__ = ["AskwellError", "Client", "Goal", "Import", "Prediction", "Project"]
