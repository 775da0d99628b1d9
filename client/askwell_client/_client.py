from collections.abc import Iterable, Mapping
from typing import Any, Self

from askwell_client._http import Api, without_none
from askwell_client._project import Project
from askwell_client._rows import as_json


class Client:
    """`url` is the server's address, as in the browser. `token` is from your account page."""

    def __init__(self, url: str, token: str) -> None:
        self._api = Api(url, token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    def create_project(
        self, name: str, labels: Iterable[str] | Mapping[str, str], *, budget: int, **settings: Any
    ) -> Project:
        """`labels` are names, or names with their descriptions. `settings` are any others of a project."""
        if isinstance(labels, str):
            raise TypeError("Give the labels as a list of names.")
        described = labels if isinstance(labels, Mapping) else dict.fromkeys(labels, "")
        listed = [{"name": label, "description": description} for label, description in described.items()]
        body = {"name": name, "labels": listed, "budget": budget} | settings
        return Project(self._api, self.request("POST", "/projects", body))

    def project(self, project_id: int, /) -> Project:
        return Project(self._api, self.request("GET", f"/projects/{project_id:d}"))

    def request(self, method: str, path: str, json: Any = None, *, params: Mapping[str, Any] | None = None) -> Any:
        """Calls any route that answers in JSON. `path` is what follows /api/v1."""
        return self._api.call(method, path, json=as_json(json), params=without_none(params or {}) or None)
